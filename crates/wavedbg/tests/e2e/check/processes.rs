//! Child processes, and the ranks of an MPI job on this machine.

use std::process::Command;

use super::{assert_says, at, check, read_json, scenes};

#[test]
fn children_are_checked_and_one_that_faults_spares_the_rest() {
    let (script, program) = ("\"$0\" freed; \"$0\" race; \"$0\" race; true", scenes());
    let (finished, findings) =
        check(&[], "sh".as_ref(), &["-c", script, program.to_str().unwrap()]);
    assert_says(
        &finished,
        66,
        &["(scenes):\n", "[use-after-free]", "[race]", "2 findings in 3 kernel launches"],
    );
    assert_eq!(findings[1]["count"], 256);
}

#[test]
fn each_process_can_have_a_report_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let script = "\"$0\" race & echo $!; wait; SLURM_PROCID=5 \"$0\" clean & echo $!; wait";
    let command = crate::wavedbg().current_dir(folder.path());
    let command = command.args(&["check", "--json", "%r/%p%%.json", "sh", "-c", script]);
    let finished = command.arg(scenes()).finish();
    let counts = finished.stdout.lines().zip([0, 5]).map(|(pid, rank)| {
        let report = read_json(&folder.path().join(format!("{rank}/{pid}%.json")));
        report["findings"].as_array().unwrap().len()
    });
    assert_eq!(counts.collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn each_rank_writes_a_report_and_triage_merges_them() {
    let folder = tempfile::tempdir().unwrap();
    let mut mpirun = Command::new("timeout");
    mpirun.args(["300", "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "4"]);
    // All ranks are to finish, though some exit with a finding; and all of it stays on this machine.
    mpirun.args(["--mca", "orte_abort_on_non_zero_status", "0", "--mca", "plm", "isolated"]);
    mpirun.args(["--mca", "oob_tcp_if_include", "lo"]);
    mpirun
        .args([env!("CARGO_BIN_EXE_wavedbg"), "check", "--json", "rank%r.json"])
        .arg(scenes())
        .arg("ranks");
    let output = mpirun.current_dir(&folder).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("wavedbg: in rank 3:"), "{stderr}");

    let names = ["rank0.json", "rank1.json", "rank2.json", "rank3.json"];
    let counts = names
        .map(|name| read_json(&folder.path().join(name))["findings"].as_array().unwrap().len());
    assert_eq!(counts, [0, 1, 0, 1]);
    let merged = crate::wavedbg().current_dir(folder.path()).arg("triage").args(&names).finish();
    let heading = "4 reports: 1 finding in 4 kernel launches by 4 ranks";
    merged.assert_prints(&[
        heading,
        &at("fill"),
        "2 hits, in ranks 1, 3",
        "just past the end of `out`",
    ]);
}
