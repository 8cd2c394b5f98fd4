//! Each kind of defect is found on its line, and correct code is left alone.

use regex::{Captures, Regex};
use serde_json::Value;
use testkit::{Build, Compiler, repository};

use super::{assert_says, check};

const DEFECTS: &str = "tests/programs/check/defects.hip";
const IDIOMS: &str = "tests/programs/check/idioms.hip";

/// Each way in which the compilers express stacks, fences and waits.
const BUILDS: [(Compiler, &str, &str); 5] = [
    (Compiler::Hipcc, "gfx90a", "-O0"),
    (Compiler::Hipcc, "gfx90a", "-O2"),
    (Compiler::HipClang22, "gfx942", "-O2"),
    (Compiler::HipClang22, "gfx1100", "-O0"),
    (Compiler::HipClang22, "gfx1201", "-O2"),
];

/// Compares the findings with the source's comments: `// finds KIND` or `// finds KIND: TEXT`.
#[track_caller]
fn assert_finds_what_is_marked(source: &str, build: Build) {
    let (finished, findings) = check(&[], &build.compile(), &[]);
    let text = std::fs::read_to_string(repository(source)).unwrap();
    let marks = text.lines().zip(1..).filter_map(|(line, number)| {
        let mark = line.split_once("// finds ")?.1;
        let (kind, words) = mark.split_once(": ").unwrap_or((mark, ""));
        Some((number, kind, words))
    });
    let marks: Vec<(u64, &str, &str)> = marks.collect();
    let file = source.rsplit('/').next().unwrap();
    let matches = |finding: &Value, &(line, kind, words): &(u64, &str, &str)| {
        let mut frames = finding["places"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| it["stack"].as_array().unwrap());
        finding["kind"] == kind
            && finding["message"].as_str().unwrap().contains(words)
            && frames.any(|it| {
                it["line"] == line && it["file"].as_str().is_some_and(|it| it.ends_with(file))
            })
    };
    let missed: Vec<_> =
        marks.iter().filter(|mark| !findings.iter().any(|it| matches(it, mark))).collect();
    let extra = findings.iter().filter(|it| !marks.iter().any(|mark| matches(it, mark)));
    let extra: Vec<_> = extra.map(|it| (&it["message"], &it["places"][0]["line"])).collect();
    assert!(
        missed.is_empty() && extra.is_empty(),
        "missed {missed:?}\nextra {extra:?}\n{}",
        finished.stderr
    );
    assert_eq!(finished.status, 66, "{}", finished.stderr);
}

#[test]
fn every_defect_is_found_on_its_lines() {
    for (compiler, chip, level) in BUILDS {
        println!("{compiler:?} {chip} {level}");
        assert_finds_what_is_marked(
            DEFECTS,
            Build::new(compiler, DEFECTS).arch(chip).flags(&[level]),
        );
    }
}

#[test]
fn correct_idioms_are_left_alone_on_any_schedule() {
    for ((compiler, chip, level), seed) in BUILDS.into_iter().zip(["0", "1", "0", "2", "3"]) {
        println!("{compiler:?} {chip} {level}");
        let program = Build::new(compiler, IDIOMS).arch(chip).flags(&[level]).compile();
        assert_says(&check(&["--seed", seed], &program, &[]).0, 0, &["wavedbg: no findings in "]);
    }
}

#[test]
fn waits_and_wait_states_are_counted_exactly() {
    let source = "tests/programs/check/assembly.hip";
    assert_finds_what_is_marked(source, Build::hip(source).flags(&["-O1"]));
}

/// The compiler is the judge: its own wait states are enough, and one fewer is not.
#[test]
fn matrix_instructions_need_the_wait_states_that_the_compiler_gives() {
    let nop = Regex::new(r"s_nop (\d+)").unwrap();
    let launch = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    for chip in ["gfx908", "gfx90a", "gfx942", "gfx950"] {
        let target =
            ["--target=amdgcn-amd-amdhsa", &format!("-mcpu={chip}"), "-nogpulib", "-g0", "-O2"];
        let build = Build::new(Compiler::Clang, "tests/programs/check/products.cl");
        let exact = std::fs::read_to_string(build.flags(&target).flags(&["-S"]).compile()).unwrap();
        let hasty = nop.replace_all(&exact, |found: &Captures| match found[1].parse().unwrap() {
            0 => String::new(),
            count => format!("s_nop {}", count - 1u32),
        });
        let kernels: Vec<_> =
            exact.lines().filter_map(|it| it.trim().strip_prefix(".amdhsa_kernel ")).collect();
        assert!(kernels.len() >= 8);
        for (text, status, words) in
            [(&exact[..], 0, "no findings"), (&hasty, 66, "after an MFMA wrote it")]
        {
            let code =
                Build::from_text(Compiler::Clang, "products.s", text).flags(&target).compile();
            for kernel in &kernels {
                println!("{chip} {kernel}");
                let buffers = "[[argument]]\ntype = 'u8'\ncount = 8192\nfill = 0\n".repeat(2);
                let text = format!(
                    "version = 1\ncode = {code:?}\nkernel = '{kernel}'\ngrid = 1\nblock = 64\n{buffers}"
                );
                std::fs::write(&launch, text).unwrap();
                assert_says(&check(&[], launch.path(), &[]).0, status, &[words]);
            }
        }
    }
}
