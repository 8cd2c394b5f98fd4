//! What a report says, its formats, and the options that choose what is in it.

use std::fs;

use serde_json::{Value, json};
use testkit::{Build, Compiler, repository};

use super::{assert_says, at, check, read_json, scenes, scenes_with};

#[test]
fn many_hits_are_one_finding_and_survive_a_crash() {
    let (finished, findings) =
        check(&["--seed", "7", "--only", "out-of-bounds"], &scenes(), &["crash"]);
    let heading = "error: write of 4 bytes just past the end of `out`, an allocation of 512 bytes [out-of-bounds]";
    let allocated = format!("{}: note: allocated here", at("allocates out"));
    #[rustfmt::skip]
    assert_says(&finished, 66, &[
        &at("fill"), heading, "out[threadIdx.x] = threadIdx.x;", "global_store_dword",
        "work-item [128,0,0] (wave 2, lane 0)", "fill(int*)", &allocated, "--seed 7 reproduces this",
        "1 finding in 1 kernel launch\n", "2,000 hits",
    ]);
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!(
        [&finding["count"], &finding["seed"], &finding["variable"]],
        [&json!(2000), &json!(7), &json!("out")]
    );
}

#[test]
fn without_debug_information_a_place_is_a_symbol_and_an_offset() {
    let (finished, _) = check(&[], &scenes_with("-g0"), &["overrun"]);
    assert_says(
        &finished,
        66,
        &["fill(int*)+0x", "error: write of 4 bytes", "global_store_dword", "main+0x"],
    );
}

#[test]
fn a_use_after_free_names_the_free_and_the_allocation() {
    let (finished, _) = check(&[], &scenes(), &["freed"]);
    let (freed, allocated) =
        (at("frees out") + ": note: freed here", at("allocates out") + ": note: allocated");
    assert_says(
        &finished,
        66,
        &[&at("fill"), "a freed allocation", &freed, &allocated, "ends the program"],
    );
    let (finished, _) = check(&[], &scenes(), &["streams"]);
    assert_says(
        &finished,
        66,
        &[&at("twice"), "[use-after-free]", &at("frees too soon"), "1 finding"],
    );
}

#[test]
fn a_generic_pointer_below_lds_is_described_by_where_it_came_from() {
    let (finished, _) = check(&[], &scenes(), &["below"]);
    assert_says(
        &finished,
        66,
        &[&at("shift"), "read of 4 bytes, 4 bytes before the start of the work-group's LDS"],
    );
}

#[test]
fn a_pool_marks_its_blocks() {
    let (finished, _) = check(&[], &scenes(), &["pool"]);
    #[rustfmt::skip]
    assert_says(&finished, 66, &[
        &at("fill"), "just past the end of `out`, a pool's block of 40 bytes", &at("allocates a block"),
        &at("twice"), "a pool's freed block", &at("frees the block"), "2 findings", "1 hit\n", "10 hits\n",
    ]);
    assert_eq!(crate::wavedbg().arg("run").arg(scenes()).arg("pool").finish().status, 0);
}

#[test]
fn a_hang_names_the_spin_and_those_who_wait_for_it() {
    let (finished, findings) = check(&[], &scenes(), &["hang"]);
    assert_says(
        &finished,
        66,
        &[&at("spin"), "[hang]", &at("waits for the spin"), "1 wave waiting at a barrier"],
    );
    assert_eq!(findings.len(), 1);
}

#[test]
fn the_status_is_the_programs_unless_nothing_was_checked() {
    assert_says(&check(&[], &scenes(), &["clean"]).0, 3, &["no findings in 1 kernel launch"]);
    assert_says(&check(&[], &scenes(), &["idle"]).0, 125, &["no kernel ran"]);
    assert_says(&check(&[], "true".as_ref(), &[]).0, 125, &["no kernel ran"]);
    assert_says(&check(&["--skip", "race,hang"], &scenes(), &["race"]).0, 0, &["no findings"]);
}

/// Leaves out what depends on the machine and the compiler.
fn portable(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.remove("instruction");
            if let Some(Value::String(file)) = fields.get_mut("file") {
                *file = file.rsplit('/').next().unwrap().into();
            }
            fields.values_mut().for_each(portable);
        }
        Value::Array(items) => items.iter_mut().for_each(portable),
        _ => {}
    }
}

#[test]
fn the_files_are_as_their_samples() {
    let (folder, program) = (tempfile::tempdir().unwrap(), scenes());
    let [json, sarif] = ["report.json", "report.sarif"].map(|name| folder.path().join(name));
    let command = crate::wavedbg()
        .current_dir(program.parent().unwrap())
        .args(&["check", "--json"])
        .arg(&json);
    assert_eq!(command.arg("--sarif").arg(&sarif).arg(&program).arg("race").finish().status, 66);
    let [mut written, mut sample] =
        [json, repository("tests/programs/check/report.json")].map(|it| read_json(&it));
    [&mut written, &mut sample].into_iter().for_each(portable);
    assert_eq!(written, sample);

    let log = read_json(&sarif);
    let result = &log["runs"][0]["results"][0];
    let rule =
        &log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&log["version"], &result["ruleId"], &rule["id"]], ["2.1.0", "race", "race"]);
    let place = |list: &str| {
        let place = &result[list][0]["physicalLocation"];
        format!(
            "{}:{}",
            place["artifactLocation"]["uri"].as_str().unwrap(),
            place["region"]["startLine"]
        )
    };
    assert_eq!(
        [place("locations"), place("relatedLocations")],
        [at("rotate reads"), at("rotate writes")]
    );
}

#[test]
fn suppressions_silence_only_what_they_match() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sample = fs::read_to_string(repository("tests/programs/check/suppressions.toml")).unwrap();
    fs::write(&file, format!("\u{feff}{}", sample.replace("race", "Race").replace('\n', " \r\n")))
        .unwrap();
    let options = ["--suppressions", file.path().to_str().unwrap()];
    assert_says(
        &check(&options, &scenes(), &["race"]).0,
        0,
        &["no findings", "128 hits suppressed"],
    );
    assert_says(&check(&options, &scenes(), &["overrun"]).0, 66, &["[out-of-bounds]"]);
}

#[test]
fn bad_options_and_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let refuses = |arguments: &[&str], why| {
        assert_says(
            &crate::wavedbg().current_dir(folder.path()).args(arguments).finish(),
            125,
            &[why],
        );
    };
    let program = folder.path().join("app");
    fs::copy("/bin/true", &program).unwrap();
    refuses(&["check", "--json", "app", "true"], "app: it is a program");
    assert_eq!(fs::read(program).unwrap(), fs::read("/bin/true").unwrap());
    refuses(
        &["check", "--only", "races", "true"],
        "unknown kind \"races\"; the kinds are out-of-bounds,",
    );
    refuses(&["check", "--only", "race", "--skip", "race", "true"], "leave nothing to look for");
    refuses(&["check", "--json", "no/report.json", "true"], "no/report.json: No such file");
    refuses(&["check", "--json", "%q.json", "true"], "comes r, p or %");
    for (text, why) in [
        ("[[suppress]]\nkind = 'race'", "must start with `version = 1`"),
        ("version = 2", "it has version 2"),
        ("version = 1\n[[suppress]]\nreason = 'all'", "rule 1 would silence everything"),
        ("version = 1\n[[suppress]]\nfiel = 'a.hip'", "unknown field `fiel`"),
    ] {
        fs::write(folder.path().join("known.toml"), text).unwrap();
        refuses(&["check", "--suppressions", "known.toml", "true"], why);
    }
    for (text, why) in [("", "a.json: not a report"), (r#"{"version": 9}"#, "has version 9")] {
        fs::write(folder.path().join("a.json"), text).unwrap();
        refuses(&["triage", "a.json"], why);
    }
}

#[test]
fn an_atomics_loop_is_one_finding_and_a_device_variable_has_its_name() {
    let source = r#"
        #include <hip/hip_runtime.h>
        __device__ int table[6] = {1};
        __global__ void add(float *sum, int at) {
          atomicAdd(sum, threadIdx.x);
          table[at] = 1;
        }
        int main() {
          float *sum;
          hipMalloc(&sum, sizeof *sum);
          add<<<1, 64>>>(sum, 8);
          return hipDeviceSynchronize();
        }"#;
    let build = Build::from_text(Compiler::Hipcc, "add.hip", source).arch("gfx90a");
    let (_, findings) = check(&[], &build.flags(&["-O2"]).compile(), &[]);
    let found: Vec<_> = findings.iter().map(|it| [&it["kind"], &it["variable"]]).collect();
    assert_eq!(json!(found), json!([["uninitialized", "sum"], ["out-of-bounds", "table"]]));
}

#[test]
fn wide_stores_race_only_if_they_differ_where_they_overlap() {
    let source = r#"
        #include <hip/hip_runtime.h>
        __global__ void tile(int *cells, int step) {
          int i = blockIdx.x;
          cells[i] = i + 1;
          cells[i + 1] = i + 1 + step;
        }
        int main(int count, char **) {
          int *cells;
          hipMalloc(&cells, 64);
          tile<<<2, 1>>>(cells, count);
          return hipDeviceSynchronize();
        }"#;
    let build = Build::from_text(Compiler::Hipcc, "tile.hip", source).arch("gfx90a");
    let program = build.flags(&["-O2"]).compile();
    let found = [&[][..], &["differently"]].map(|words| check(&[], &program, words).1.len());
    assert_eq!(found, [0, 1]);
}
