//! `bt` at every instruction of a kernel, against the calls that the simulator saw it make.

use std::path::Path;

use device::{Config, Device, Event, LaunchFile};
use machine::gpu::StopReason;
use regex::Regex;
use sim::{Observer, Step};
use testkit::{Build, Compiler};

use crate::wavedbg;

const LAUNCH: &str = r#"version = 1
code = "calls"
kernel = "kernel"
grid = [1]
block = [6]
argument = [{ type = "i32", count = 6 }, { type = "i32", value = 77 }]
"#;

const SCRIPT: &str = "catch dispatch
run
maint set lane-divergence-support off
while 1
  printf \"at %#lx\\n\", $pc
  backtrace
  stepi
end
";

/// For each instruction, its address and then the return addresses, innermost first.
#[derive(Default)]
struct Stacks(Vec<Vec<u64>>);

impl Observer for Stacks {
    fn before(&mut self, step: &Step) -> Option<StopReason> {
        self.0.push([step.pc].into_iter().chain(step.wave.calls().iter().rev().copied()).collect());
        None
    }
}

fn true_stacks(launch: &Path) -> Vec<Vec<u64>> {
    let config = Config::default();
    let mut device = Device::launch(&config, &LaunchFile::open(launch, &config).unwrap()).unwrap();
    device.clients().next().unwrap().simulator().add_observer(Stacks::default());
    loop {
        device.advance().unwrap();
        match device.next_event() {
            Some((_, Event::LaunchEnded(Ok(())))) => break,
            Some((_, event @ (Event::Stopped { .. } | Event::Failed(_)))) => panic!("{event:?}"),
            _ => {}
        }
    }
    device.clients().next().unwrap().simulator().remove_observer::<Stacks>().unwrap().0
}

fn assert_unwinds(compiler: Compiler, chip: &str, level: &str) {
    let build = Build::new(compiler, "tests/programs/stack/calls.hip").arch(chip).flags(&[level]);
    let folder = tempfile::tempdir().unwrap();
    let launch = folder.path().join("launch.toml");
    std::fs::copy(build.compile(), folder.path().join("calls")).unwrap();
    std::fs::write(&launch, LAUNCH).unwrap();
    std::fs::write(folder.path().join("script"), SCRIPT).unwrap();

    let expected = true_stacks(&launch);
    assert!(expected.iter().any(|stack| stack.len() >= 5));
    let done = wavedbg().current_dir(folder.path()).batch(&launch, &["source script"]);
    let stops: Vec<_> = done.stdout.split("\nat ").skip(1).collect();
    assert_eq!(stops.len(), expected.len(), "{}", done.stderr);

    // A frame that a function is inlined into has no address of its own.
    let address = Regex::new(r"\A0x(\w+)|\n#[1-9]\d* +0x(\w+) in ").unwrap();
    let marker = Regex::new(r"\n#[1-9].*marker=([^,)]*)").unwrap();
    for (stop, expected) in stops.into_iter().zip(expected) {
        let number = |(_, [digits]): (_, [&str; 1])| u64::from_str_radix(digits, 16).unwrap();
        let shown: Vec<_> =
            address.captures_iter(stop).map(|found| number(found.extract())).collect();
        assert_eq!(shown, expected, "{stop}");
        for found in marker.captures_iter(stop) {
            assert!(
                &found[1] == "77" || level != "-O0" && &found[1] == "<optimized out>",
                "{stop}"
            );
        }
    }
}

#[test]
fn clang_15_has_no_call_frame_information() {
    assert_unwinds(Compiler::Hipcc, "gfx90a", "-O0");
    assert_unwinds(Compiler::Hipcc, "gfx1030", "-O2");
}

#[test]
fn clang_22_has_no_call_frame_information() {
    assert_unwinds(Compiler::HipClang22, "gfx942", "-O0");
    assert_unwinds(Compiler::HipClang22, "gfx1201", "-O2");
}

#[test]
fn code_from_amds_compiler_unwinds_too() {
    assert_unwinds(Compiler::HipAmd10, "gfx90a", "-O2");
}
