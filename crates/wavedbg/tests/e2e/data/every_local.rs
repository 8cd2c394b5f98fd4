//! Every variable of every frame in every lane, against the values that the kernel itself stored.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use testkit::{Build, Compiler};

use super::break_at;

use crate::wavedbg;

const SOURCE: &str = "tests/programs/data/locals.hip";
const STOPS: [&str; 5] = ["kernel", "inlined function", "unused values", "callee", "branch"];
const LOST: &str = "<optimized out>";

/// A work-item, and the name of one of its variables.
type Key = (u32, String);

struct Run {
    stored: BTreeMap<Key, String>,
    shown: Vec<(Key, String)>,
}

fn script() -> String {
    let at_stop = |place| {
        let stop = break_at(SOURCE, &format!("// stop in the {place}"));
        format!(
            "{stop}\ncommands\nsilent\n\
             lane apply all -active frame apply all -q info args -q\n\
             lane apply all -active frame apply all -q info locals -q\n\
             continue\nend\n"
        )
    };
    format!("set breakpoint pending on\n{}run > stored\n", STOPS.map(at_stop).concat())
}

fn run(compiler: Compiler, chip: &str, level: &str) -> Run {
    let program = Build::new(compiler, SOURCE).arch(chip).flags(&["-std=c++17", level]).compile();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("script"), script()).unwrap();
    let done = wavedbg().current_dir(folder.path()).batch(&program, &["source script"]);
    done.assert_prints(&["exited normally"]);

    let heading = Regex::new(r"^Lane \d+ .*\[(\d+),0,0\]\):$").unwrap();
    let (mut item, mut shown) = (0, Vec::new());
    for line in done.stdout.lines() {
        if let Some(found) = heading.captures(line) {
            item = found[1].parse().unwrap();
        } else if let Some((name, value)) = line.split_once(" = ") {
            shown.push(((item, name.into()), value.replace("generic#", "")));
        }
    }
    let entry = |line: &str| {
        let (item, rest) = line.strip_prefix("stored ")?.split_once(' ')?;
        let (name, value) = rest.split_once(" = ")?;
        Some(((item.parse().ok()?, name.into()), value.into()))
    };
    let stored = std::fs::read_to_string(folder.path().join("stored")).unwrap();
    let stored: BTreeMap<_, _> = stored.lines().map(|line| entry(line).unwrap()).collect();
    assert!(stored.len() > 70 * 25);
    Run { stored, shown }
}

/// Whether `shown` is `stored`, with any parts of it lost.
fn agrees(shown: &str, stored: &str) -> bool {
    let Some((known, after)) = shown.split_once(LOST) else { return shown == stored };
    let Some(rest) = stored.strip_prefix(known) else { return false };
    let mut depth = 0;
    let ends_part = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth < 0 || depth == 0 && c == ','
    };
    agrees(after, &rest[rest.find(ends_part).unwrap_or(rest.len())..])
}

impl Run {
    /// Asserts that nothing is wrong, and gives the variables that were ever shown whole.
    fn checked(&self) -> BTreeSet<&Key> {
        let mut wrong = BTreeMap::new();
        for (key, shown) in &self.shown {
            let stored = self.stored.get(key).map_or("never stored", String::as_str);
            if !agrees(shown, stored) {
                wrong.entry(&key.1).or_insert(format!("item {}: {shown}, not {stored}", key.0));
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
        self.shown.iter().filter(|(_, shown)| !shown.contains(LOST)).map(|(key, _)| key).collect()
    }
}

fn all_are_right(compiler: Compiler, chip: &str) {
    let run = run(compiler, chip, "-O0");
    assert_eq!(run.shown.iter().find(|(_, shown)| shown.contains(LOST)), None);
    let whole = run.checked();
    assert_eq!(run.stored.keys().find(|key| !whole.contains(key)), None);
}

fn all_are_right_or_lost(compiler: Compiler, chip: &str) {
    let run = run(compiler, chip, "-O2");
    let whole = run.checked();
    let names: BTreeSet<_> = whole.iter().map(|(_, name)| name.as_str()).collect();
    let computed = if chip == "gfx90a" { "quotient" } else { "colour" };
    // The kernel's arguments can always be had. The rest are in a register, in LDS and in neither.
    for name in ["records", "seed", "launch", "gain", "item", "table", computed] {
        assert!(names.contains(name), "{name} is not among {names:?}");
    }
}

#[test]
fn clang_15() {
    all_are_right(Compiler::Hipcc, "gfx90a");
}

#[test]
fn clang_15_optimized() {
    all_are_right_or_lost(Compiler::Hipcc, "gfx90a");
}

#[test]
fn clang_22() {
    all_are_right(Compiler::HipClang22, "gfx90a");
}

#[test]
fn clang_22_optimized() {
    all_are_right_or_lost(Compiler::HipClang22, "gfx90a");
}

#[test]
fn clang_22_in_waves_of_32() {
    all_are_right(Compiler::HipClang22, "gfx1100");
    all_are_right_or_lost(Compiler::HipClang22, "gfx1100");
}

#[test]
fn rocm_7() {
    all_are_right(Compiler::HipAmd7, "gfx90a");
}

#[test]
fn rocm_7_optimized() {
    all_are_right_or_lost(Compiler::HipAmd7, "gfx90a");
}

#[test]
fn rocm_10() {
    all_are_right(Compiler::HipAmd10, "gfx90a");
}

#[test]
fn rocm_10_optimized() {
    all_are_right_or_lost(Compiler::HipAmd10, "gfx90a");
}
