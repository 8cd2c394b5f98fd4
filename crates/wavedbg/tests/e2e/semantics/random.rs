//! Random programs give the host's results, on every target, optimised or not, and with each of
//! the host's vector extensions.

use std::fs;
use std::process::Command;

use alu::Cpu;
use testkit::{Build, Compiler};

use super::code_object;
use super::generator::{ITEMS, RESULTS, TYPES, program};
use crate::wavedbg;

/// With contraction, the two compilers may round in different places.
const FLAGS: [&str; 3] = ["-g0", "-std=c++20", "-ffp-contract=off"];

fn on_host(source: &str) -> Vec<u8> {
    let build = Build::from_text(Compiler::Clang, "random.cpp", source).flags(&FLAGS);
    let program = build.flags(&["-fexcess-precision=16"]).compile();
    Command::new(program).output().expect("the program starts").stdout
}

fn on_gpu(source: &str, chip: &str, flags: &[&str], cpu: Cpu) -> Vec<u8> {
    let code = code_object("random.cpp", source, chip, &[&FLAGS, flags].concat());
    let folder = tempfile::tempdir().unwrap();
    let (launch, saved) = (folder.path().join("random.toml"), folder.path().join("results.npy"));
    let count = ITEMS * RESULTS;
    let text = format!(
        "version = 1\ncode = {code:?}\ngrid = 1\nblock = {ITEMS}\n\
         [[argument]]\ntype = \"u64\"\ncount = {count}\nsave = {saved:?}\n"
    );
    fs::write(&launch, text).unwrap();
    let done = wavedbg().env("WAVEDBG_CPU", format!("{cpu:?}")).arg("run").arg(launch).finish();
    assert_eq!(done.status, 0, "{code:?}: {}", done.stderr);
    let array = fs::read(saved).unwrap();
    array[array.len() - 8 * count..].to_vec()
}

/// Each target gets a program of its own. `WAVEDBG_SEEDS=N` tries N on each instead of one.
fn check(test: &str, chip: &str, flags: &[&str]) {
    let rounds = std::env::var("WAVEDBG_SEEDS").map_or(1, |rounds| rounds.parse().unwrap());
    let first_seed =
        test.bytes().fold(0, |seed, byte| (seed * 31 + u64::from(byte)) % 99_991) * 1000;
    let mut failures = Vec::new();
    for seed in first_seed..first_seed + rounds {
        let source = program(seed);
        let expected = on_host(&source);
        assert_eq!(expected.len(), 8 * ITEMS * RESULTS);
        let ways = Cpu::available().iter().flat_map(|&cpu| [("-O0", cpu), ("-O2", cpu)]);
        for (level, cpu) in ways {
            let results = on_gpu(&source, chip, &[&[level], flags].concat(), cpu);
            let wrong =
                results.chunks(8).zip(expected.chunks(8)).position(|(ours, theirs)| ours != theirs);
            failures.extend(wrong.map(|at| {
                let (item, part, kind) =
                    (at / RESULTS, at % RESULTS / TYPES.len(), TYPES[at % TYPES.len()]);
                let way = format!("seed {seed} at {level} on {cpu:?}");
                format!("{way}: work-item {item} has a wrong {kind} in part{part}")
            }));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! targets {
    ($($test:ident: $chip:literal $(, $flags:ident)?;)*) => {
        $(#[test]
        fn $test() {
            check(stringify!($test), $chip, &[&[][..] $(, $flags)?].concat());
        })*
    };
}

const WAVE64: &[&str] = &["-mwavefrontsize64"];
/// 16-bit values in both halves of registers, as newer compilers keep them on gfx12.
const HALVES: &[&str] = &["-Xclang", "-target-feature", "-Xclang", "+real-true16"];

targets! {
    gfx9_generic: "gfx9-generic";
    gfx906: "gfx906";
    gfx908: "gfx908";
    gfx90a: "gfx90a";
    gfx942: "gfx942";
    gfx950: "gfx950";
    gfx1030: "gfx1030";
    gfx1030_wave64: "gfx1030", WAVE64;
    gfx1100: "gfx1100";
    gfx1100_wave64: "gfx1100", WAVE64;
    gfx1151: "gfx1151";
    gfx1151_wave64: "gfx1151", WAVE64;
    gfx1201: "gfx1201";
    gfx1201_wave64: "gfx1201", WAVE64;
    gfx1200_halves: "gfx1200", HALVES;
}
