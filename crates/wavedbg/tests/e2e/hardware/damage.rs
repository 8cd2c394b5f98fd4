//! Cores that are cut off or corrupt.

use std::fs;
use std::path::Path;

use testkit::Finished;

use crate::wavedbg;

fn demo_core(folder: &Path) -> Vec<u8> {
    let commands =
        ["demo", "-nx", "-batch", "-ex", "break mean", "-ex", "continue", "-ex", "gcore whole"];
    wavedbg().current_dir(folder).args(&commands).finish().assert_prints(&["Saved corefile whole"]);
    fs::read(folder.join("whole")).unwrap()
}

fn open(folder: &Path, core: &[u8]) -> Finished {
    fs::write(folder.join("core"), core).unwrap();
    let commands = [
        "backtrace",
        "print first",
        "print in[0]",
        "info threads",
        "info dispatches",
        "info lanes",
        "info registers",
    ];
    let commands: Vec<_> = commands.into_iter().flat_map(|command| ["-ex", command]).collect();
    wavedbg().current_dir(folder).args(&["-nx", "-batch", "-c", "core"]).args(&commands).finish()
}

/// Where the segment with the lowest address, which has the save areas, lies in the file.
fn added_memory(core: &[u8]) -> std::ops::Range<usize> {
    let number = |at: usize| u64::from_le_bytes(core[at..at + 8].try_into().unwrap()) as usize;
    number(120 + 8)..number(120 + 8) + number(120 + 32)
}

#[test]
fn a_core_that_is_cut_off_shows_what_it_has() {
    let folder = tempfile::tempdir().unwrap();
    let core = demo_core(folder.path());
    open(folder.path(), &core).assert_prints(&["mean (", "in blur (", "$1 = 0\n", "$2 = 1\n"]);

    let cut = open(folder.path(), &core[..added_memory(&core).end]);
    cut.assert_prints(&["mean (", "in blur (", "$1 = 0\n", "(0,0,0)/1"]);
    for message in ["is cut off after", "Cannot access memory at address"] {
        assert!(cut.stderr.contains(message), "{}", cut.stderr);
    }
    let cut = open(folder.path(), &core[..added_memory(&core).start]);
    assert!(cut.stderr.contains("missing or damaged, and"), "{}", cut.stderr);
    for length in [10, 130] {
        assert_eq!(open(folder.path(), &core[..length]).status, 125);
    }
}

#[test]
fn no_damage_makes_the_debugger_crash() {
    let folder = tempfile::tempdir().unwrap();
    let core = demo_core(folder.path());
    // The headers and notes, then the queue's record and its save area, past the code object.
    let code_end = core.windows(9).rposition(|it| it == b"memory://").unwrap();
    let places = (0..1024).chain(code_end..added_memory(&core).end).filter(|&at| core[at] != 0);
    let (places, mut random) = (Vec::from_iter(places.take(400)), fastrand::Rng::with_seed(9));
    for _ in 0..60 {
        let mut damaged = core.clone();
        for _ in 0..3 {
            let at = places[random.usize(..places.len())] + random.usize(..4);
            damaged[at] = if random.bool() { 0xff } else { random.u8(..) };
        }
        let status = open(folder.path(), &damaged).status;
        assert!([0, 1, 125].contains(&status), "{status}");
    }
}
