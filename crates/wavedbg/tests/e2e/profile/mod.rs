//! `wavedbg profile` and `info lds`, against figures that are worked out from the kernels' source.

mod page;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::{Build, Compiler, Finished, line_of};

use crate::wavedbg;

const SOURCE: &str = "tests/programs/waves/banks.hip";
/// Each with its wave size.
const CHIPS: [(&str, u64); 2] = [("gfx942", 64), ("gfx1100", 32)];

fn program() -> PathBuf {
    let build = Build::new(Compiler::HipClang22, SOURCE).flags(&["-O2"]);
    CHIPS.iter().fold(build, |build, (chip, _)| build.arch(chip)).compile()
}

/// The run, and the file that it wrote for the last of the options.
fn profile(chip: &str, options: &[&str]) -> (Finished, String) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report");
    fs::write(&file, "an older and longer report ".repeat(100_000)).unwrap();
    let run = wavedbg()
        .args(&["profile", "--arch", chip])
        .args(options)
        .arg(&file)
        .arg(program())
        .finish();
    assert_eq!((run.status, run.stdout.as_str()), (3, "finished\n"), "{run:#?}");
    (run, fs::read_to_string(file).unwrap())
}

fn counts(chip: &str, options: &[&str]) -> (Finished, Value) {
    let (run, text) = profile(chip, &[options, &["--json"]].concat());
    (run, serde_json::from_str(&text).unwrap())
}

/// A function's instructions that have some member.
fn instructions<'a>(report: &'a Value, function: &str, member: &str) -> Vec<&'a Value> {
    let mut functions = report["functions"].as_array().unwrap().iter();
    let function =
        functions.find(|each| each["name"].as_str().unwrap().contains(function)).unwrap();
    function["instructions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|each| !each[member].is_null())
        .collect()
}

#[test]
fn a_transpose_conflicts_32_ways_on_its_column_until_it_is_padded() {
    let [row, column] = ["// row", "// column"].map(|marker| line_of(SOURCE, marker));
    for (chip, wave_size) in CHIPS {
        let (run, report) = counts(chip, &[]);
        let costs = |function| {
            let cost = |each: &Value| {
                let lds = &each["lds"];
                json!([
                    each["line"],
                    each["executions"],
                    lds["ways"],
                    lds["cycles"],
                    lds["ideal_cycles"]
                ])
            };
            instructions(&report, function, "lds").into_iter().map(cost).collect::<Value>()
        };
        // Each 32 of the 1024 lanes are one phase.
        let waves = 1024 / wave_size;
        assert_eq!(costs("<32>"), json!([[row, waves, 1, 32, 32], [column, waves, 32, 1024, 32]]));
        assert_eq!(costs("<33>"), json!([[row, waves, 1, 32, 32], [column, waves, 1, 32, 32]]));
        let worst = &instructions(&report, "<32>", "lds")[1]["lds"]["worst"];
        let lanes: Value = (0..32).collect();
        assert_eq!(
            worst["collisions"][0],
            json!({"phase": 0, "bank": 0, "cycles": 32, "lanes": lanes})
        );

        let (_, conflicts) =
            run.stderr.split_once("LDS bank conflicts:\n  void transpose<32>").unwrap();
        let lines: Vec<_> = conflicts.lines().collect();
        assert!(lines[0].contains(&format!(" at banks.hip:{column}: ds_")), "{run:#?}");
        assert_eq!(lines[1], "    32-way conflict: 1024 cycles against an ideal 32");
        assert_eq!(lines[2], "    bank 0: lanes 0-31 take 32 cycles in phase 0");
        assert!(!conflicts.contains("<33>"), "{run:#?}");
    }
}

#[test]
fn lanes_and_cache_lines_are_counted_by_instruction_and_by_line() {
    let line = line_of(SOURCE, "strided");
    for (chip, wave_size) in CHIPS {
        let (run, report) = counts(chip, &[]);
        let waves = 64 / wave_size;
        let [load, store] = instructions(&report, "scatter", "global")[..] else {
            panic!("{report}")
        };
        assert_eq!([&load["line"], &load["executions"]], [&json!(line), &json!(waves)]);
        assert_eq!(load["active_lanes"], wave_size as f64 / 4.0);
        assert_eq!(load["global"], json!({"lines": 16, "ideal_lines": waves}));
        assert_eq!(store["global"], json!({"lines": waves, "ideal_lines": waves}));
        let total =
            report["lines"].as_array().unwrap().iter().find(|each| each["line"] == line).unwrap();
        assert_eq!(total["global"], json!({"lines": 16 + waves, "ideal_lines": 2 * waves}));
        assert!(run.stderr.contains(&format!("16 lines of 128 bytes against an ideal {waves}\n")));
    }
}

/// For each LDS instruction of `forms` that uses the banks, each access of one wave, by lane.
fn addresses_in_forms(group: u64, wave: u64, wave_size: u64) -> Vec<Vec<Value>> {
    let by_lane = |address: &dyn Fn(u64, u64) -> Option<u64>| -> Value {
        (0..wave_size)
            .map(|lane| address(lane, 16 * (wave * wave_size + lane) + 4096 * group))
            .collect()
    };
    let at = |offsets: &[u64]| {
        offsets.iter().map(|offset| by_lane(&|_, at| Some(at + offset))).collect()
    };
    vec![
        at(&[8, 2048 + 8, 4096 + 8]),
        at(&[3]),
        at(&[0]),
        at(&[4, 12]),
        at(&[2 * 64 * 8, 4 * 64 * 8]),
        vec![by_lane(&|lane, at| (lane % 2 == 1).then_some(at))],
        at(&[4]),
        vec![by_lane(&|lane, _| Some(64 + 4 + 4 * lane))],
    ]
}

#[test]
fn every_lanes_address_is_given_for_every_form_and_round() {
    for (chip, wave_size) in CHIPS {
        let (run, report) = counts(chip, &["--lds-addresses", "1,0,0"]);
        let traced = instructions(&report, "forms", "lds_addresses");
        for wave in 0..128 / wave_size {
            let of_wave = |instruction: &&Value| -> Vec<Value> {
                let accesses = instruction["lds_addresses"].as_array().unwrap().iter();
                accesses
                    .filter(|each| each["wave"] == wave)
                    .map(|each| each["addresses"].clone())
                    .collect()
            };
            let expected = addresses_in_forms(1, wave, wave_size);
            assert_eq!(traced.iter().map(of_wave).collect::<Vec<_>>(), expected);
            for addresses in expected.concat() {
                let text = addresses.to_string().replace("null", "-").replace(',', ", ");
                let line =
                    format!("  dispatch 4 wave {wave}: {{{}}}\n", text.trim_matches(['[', ']']));
                assert!(run.stderr.contains(&line), "{line} in {run:#?}");
            }
        }
        assert!(instructions(&report, "transpose", "lds_addresses").is_empty());
    }
}

#[test]
fn info_lds_gives_the_same_for_the_instruction_at_the_pc() {
    for (chip, wave_size) in CHIPS {
        let report = counts(chip, &[]).1;
        let mut commands =
            vec!["info lds".to_owned(), "break forms".into(), "run".into(), "delete".into()];
        commands.push("set scheduler-locking on".into());
        for instruction in instructions(&report, "forms", "lds") {
            let stop = format!("tbreak *forms + {} if $_thread == $first", instruction["offset"]);
            commands.extend([&stop, "continue", "echo <cut>", "info lds"].map(Into::into));
        }
        commands.insert(3, "set $first = $_thread".into());
        let commands: Vec<_> = commands.iter().map(String::as_str).collect();
        let run = wavedbg().args(&["--arch", chip]).batch(&program(), &commands);
        let addresses = |text: &str| -> Vec<u64> {
            let numbers =
                text.split("local#0x").skip(1).map(|rest| rest.split(' ').next().unwrap());
            numbers.map(|number| u64::from_str_radix(number, 16).unwrap()).collect()
        };
        let mut expected = addresses_in_forms(0, 0, wave_size);
        expected[0].truncate(1);
        let active = |accesses: Vec<Value>| -> Vec<u64> {
            accesses
                .iter()
                .flat_map(|lanes| lanes.as_array().unwrap())
                .filter_map(Value::as_u64)
                .collect()
        };
        let shown: Vec<_> = run.stdout.split("<cut>").skip(1).map(addresses).collect();
        assert_eq!(shown, expected.into_iter().map(active).collect::<Vec<_>>(), "{run:#?}");
        let phases = wave_size / 32;
        run.assert_prints(&[
            "Lane  Phase  Address        Banks\n0     0      local#0x8      2\n1     0      local#0x18     6\n",
            &format!("4-way conflict: {} cycles against an ideal {phases}, by the assumed rule for {chip}.\n", 4 * phases),
            "  bank 2: lanes 0 8 16 24 take 4 cycles in phase 0\n",
            "0     0      local#0x0      0 1 2 3\n",
            &format!("No conflict: {0} cycles against an ideal {0}, by the measured rule", 4 * phases),
        ]);
        assert!(run.stderr.starts_with("No thread selected."), "{run:#?}");
    }
}

#[test]
fn the_json_is_as_in_the_sample() {
    let folder = tempfile::tempdir().unwrap();
    let source = "tests/programs/waves/stride.s";
    let flags = ["-g0", "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-mcpu=gfx1100"];
    let code = Build::new(Compiler::Clang, source).flags(&flags).compile();
    let launch = format!("version = 1\ncode = {code:?}\ngrid = 1\nblock = 4\n");
    fs::write(folder.path().join("stride.toml"), launch).unwrap();
    let options = ["profile", "--lds-addresses", "--json", "out.json", "stride.toml"];
    let run = wavedbg().current_dir(folder.path()).args(&options).finish();
    assert_eq!(run.status, 0, "{run:#?}");
    let [written, sample] =
        [folder.path().join("out.json"), testkit::repository("tests/programs/waves/stride.json")]
            .map(|path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap());
    assert_eq!(written, sample);
}

#[test]
fn a_mistake_costs_no_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy("/bin/true", folder.path().join("app")).unwrap();
    fs::write(folder.path().join("old.html"), "kept").unwrap();
    let mistakes = [
        (&["--json", "app", "/bin/true"][..], "app: it is a program"),
        (&["--json", "new.json", "--html", "old.html", "./missing"], "missing"),
        (&["--html", "no/page.html", "./app"], "no/page.html: No such file"),
        (&["--lds-addresses=first", "./app"], "takes a work-group such as 1,0,0"),
    ];
    for (arguments, expected) in mistakes {
        let run = wavedbg().current_dir(folder.path()).arg("profile").args(arguments).finish();
        assert!(run.status == 125 && run.stderr.contains(expected), "{run:#?}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    assert_eq!(fs::read_to_string(folder.path().join("old.html")).unwrap(), "kept");
    let idle = wavedbg().current_dir(folder.path()).args(&["profile", "./app"]).finish();
    assert_eq!(
        (idle.status, &*idle.stderr),
        (0, "wavedbg: no kernel ran, so there is nothing to count\n")
    );
}
