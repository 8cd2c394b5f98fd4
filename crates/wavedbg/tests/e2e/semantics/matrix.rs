//! `info matrix`.

use std::fs;

use super::code_object;
use crate::wavedbg;

#[test]
fn info_matrix_shows_the_operands_and_the_coming_result() {
    let source = fs::read_to_string(testkit::repository("tests/programs/semantics/product.cpp"));
    let code = code_object("product.cpp", &source.unwrap(), "gfx90a", &["-O2"]);
    let folder = tempfile::tempdir().unwrap();
    let launch = folder.path().join("product.toml");
    let argument = "[[argument]]\ntype = \"f32\"\ncount = 256\nfill = 100";
    fs::write(&launch, format!("version = 1\ncode = {code:?}\ngrid = 1\nblock = 64\n{argument}\n"))
        .unwrap();

    let early = wavedbg().batch(&launch, &["break product", "run", "info matrix x", "info matrix"]);
    assert!(early.stderr.contains("\"x\" is not -layout, A, B, C or D."), "{early:?}");
    let advice = early.stderr.split_once("To reach the next one: ").expect(&early.stderr).1.trim();

    let commands = ["break product", "run", advice, "info matrix", "info matrix -layout B"];
    let done = wavedbg().batch(&launch, &commands);
    let words: Vec<_> = done.stdout.split_whitespace().collect();
    let squeezed = testkit::Finished { stdout: words.join(" "), ..done };
    squeezed.assert_prints(&[
        "v_mfma_f32_16x16x4f32 ",
        "D (16x16) = A (16x4) * B (4x16) + C A: f32, in v",
        " 0 1 2 3 0: 0 0.5 1 1.5 1: 1 1.5 2 2.5 ",
        "B: f32",
        " 3: -3 -2 -1 0 1 2 ",
        "C: f32",
        " 15: 100 100 ",
        "after this instruction",
        // D[i][j] = 100 + 4ij - 6i + 3j - 7.
        " 0: 93 96 99 ",
        " 5: 63 86 109 ",
        "B: f32",
        "[16] v",
        "[63]",
    ]);
}
