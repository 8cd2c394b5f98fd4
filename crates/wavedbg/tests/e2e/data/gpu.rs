//! Expressions in a wave: built-in variables, address spaces, narrow numbers and all lanes at once.

use testkit::{Build, Compiler, Finished};

use super::break_at;
use crate::wavedbg;

const SOURCE: &str = "tests/programs/data/kernel.hip";

/// Runs commands in lane 33 of the kernel's own frame, while it is calling a lambda.
fn in_kernel(compiler: Compiler, commands: &[&str]) -> Finished {
    let program = Build::new(compiler, SOURCE).arch("gfx90a").compile();
    let stop = break_at(SOURCE, "// in the lambda");
    let start = ["set breakpoint pending on", &stop, "run", "lane 33", "up 2"];
    wavedbg().batch(&program, &[&start, commands].concat())
}

/// Each command must print the text beside it, after any `$N = `.
#[track_caller]
fn assert_answers(compiler: Compiler, dialogue: &[(&str, &str)]) {
    let commands: Vec<_> =
        dialogue.iter().flat_map(|(command, _)| ["echo \\n>", command]).collect();
    let done = in_kernel(compiler, &commands);
    let answers: Vec<_> = done.stdout.split("\n>").skip(1).collect();
    assert_eq!(answers.len(), dialogue.len());
    for ((command, expected), answer) in dialogue.iter().zip(answers) {
        let value = answer.strip_prefix('$').and_then(|rest| Some(rest.split_once(" = ")?.1));
        let answer = value.unwrap_or(answer).trim_end();
        assert!(answer == *expected || *expected == "*", "{command}: {answer}\n{}", done.stderr);
    }
}

#[test]
fn every_compiler_gives_the_same_answers() {
    for compiler in [Compiler::Hipcc, Compiler::HipClang22, Compiler::HipAmd7] {
        assert_answers(
            compiler,
            &[
                ("print threadIdx", "{x = 33, y = 0, z = 0}"),
                ("print blockDim", "{x = 48, y = 2, z = 1}"),
                ("print gridDim.y * warpSize + blockIdx.y", "128"),
                ("print Items", "96"),
                ("whatis Item", "type = int"),
                ("print particle", "{tag = 133, position = {x = 16.5, y = -2.25}}"),
                ("print particle.position = {1, 2}", "{x = 1, y = 2}"),
                ("print narrow + brain", "99.5"),
                ("print/x narrow = 1.25", "0x3d00"),
                ("print weights", "{0.5, 1.5}"),
                ("print ((short *) $_dynamic_shared)[5]", "-5"),
                ("print host_number", "1234"),
                ("down", "*"),
                ("print *shared@2", "{1033, 1034}"),
                ("print own == &kernel::squares[1]", "true"),
                ("print *(own = &particle.tag)", "133"),
                ("down", "*"),
                ("print lane * factor + particle.tag", "232"),
                ("thread 1", "*"),
                ("frame function main", "*"),
                ("print counter", "7"),
                ("print threadIdx", "<unavailable>"),
            ],
        );
    }
}

#[test]
fn every_address_space_is_read_and_written() {
    assert_answers(
        Compiler::HipAmd7,
        &[
            ("print &tile[1]", "(int *) local#0x4"),
            ("print generic#&tile[1]", "(void *) generic#0x1000000000004"),
            ("print *(int *) generic#0x1000000000004 = 5", "5"),
            ("x/3dw local#0", "local#0x0:\t1000\t5\t1002"),
            ("print totals", "{0.25, 1.25}"),
            ("print {short} local#0 = 0x3e00", "15872"),
            ("x/fh local#0", "local#0x0:\t1.5"),
            ("print *(int *) (long) &squares[1]", "1089"),
            ("print $row = (long) private_lane#&squares[1] % 0x10000 * 64", "*"),
            ("print *(int *) private_wave#$row@4", "{0, 1, 4, 9}"),
            ("print {int} private_wave#($row + 4 * 33) = -7", "-7"),
            ("print squares", "{33, -7, -1}"),
            ("print $second = &squares[1]", "*"),
            ("lane apply 5 -q print *$second", "25"),
            ("print *(int *) global#&host_number += 1", "1235"),
            ("find /w tile, +sizeof tile, 1005", "local#0x14\n1 pattern found."),
        ],
    );
}

#[test]
fn memory_goes_to_a_file_and_back() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let name = file.path().display();
    let dump = format!("dump binary memory {name} tile tile+2");
    let append = format!("append value {name} lane");
    let mistake = format!("dump memory {name} 0 8");
    let restore = format!("restore {name} binary squares");
    let done = in_kernel(Compiler::HipAmd7, &[&dump, &append, &mistake, &restore, "print squares"]);
    done.assert_prints(&["= {1000, 1001, 33}\n"]);
    assert_eq!(std::fs::read(&file).unwrap(), [1000, 1001, 33].map(i32::to_le_bytes).concat());
}

#[test]
fn what_cannot_be_known_says_why() {
    for compiler in [Compiler::Hipcc, Compiler::HipClang22] {
        let done =
            in_kernel(compiler, &["print tile", "print *(int *) local#0x100000", "print lane"]);
        assert!(
            done.stderr.contains("The address of \"tile\" is unknown: upstream LLVM"),
            "{done:?}"
        );
        assert!(done.stderr.contains("Cannot access memory at address local#0x100000"));
        done.assert_prints(&["$1 = 33\n"]);
    }
}

#[test]
fn a_kernels_only_shared_variable_needs_no_address() {
    let source = "#include <hip/hip_runtime.h>
__global__ void kernel(int *out) {
  __shared__ int only[4];
  only[threadIdx.x] = threadIdx.x + 7; __syncthreads();
  out[threadIdx.x] = only[3 - threadIdx.x];
}
int main() { int *out; hipMalloc(&out, 16); kernel<<<1, 4>>>(out); hipDeviceSynchronize(); }";
    let program =
        Build::from_text(Compiler::HipClang22, "only.hip", source).arch("gfx90a").compile();
    let commands = ["set breakpoint pending on", "break only.hip:5", "run", "print only"];
    wavedbg().batch(&program, &commands).assert_prints(&["$1 = {7, 8, 9, 10}\n"]);
}

#[test]
fn all_lanes_are_shown_at_once() {
    let folded = "Lanes  Value
0-7    0  1  2  3  4  5  6  7
8-31   9  (inactive)
32-39  9
40-47  9  (inactive)
48-55  0  0  1  1  2  2  3  3  (inactive)
56-63  4  4  5  5  6  6  7  7  (inactive)";
    let pairs = "Lanes  Value\n0-7    {2, 1}\n8-31   {2, 1}  (inactive)\n32-39  {2, 1}\n40-63  {2, 1}  (inactive)";
    assert_answers(
        Compiler::HipClang22,
        &[
            ("lane print lane < 8 ? lane : lane < 48 ? 9 : threadIdx.x / 2", folded),
            ("lane print/f16 0x3c004000", pairs),
            ("frame 0", "*"),
            ("lane apply all -all -q -s set var $v9[$_lane] = 0x3f804000", ""),
            ("lane print/bf16 $v9", pairs),
            ("print (__hip_fp8_e4m3) 1.3", "1.25"),
            ("print/x (__hip_fp8_e5m2) 1.3", "0x3d"),
        ],
    );
}

#[test]
fn the_hosts_libraries_do_not_lend_their_names_to_a_kernel() {
    // LLVM, which HIP loads, has a method called `scale`, and libm a private table called `d`.
    let program = Build::hip("tests/programs/editors/scale.hip").compile();
    let done = wavedbg().batch(&program, &["break scale", "run", "print factor", "print d"]);
    done.assert_prints(&["$1 = 3"]);
    assert!(done.stderr.contains("No symbol \"d\""), "{}{}", done.stdout, done.stderr);
}

#[test]
fn a_lambda_can_be_called_in_a_lane() {
    for compiler in [Compiler::Hipcc, Compiler::HipClang22] {
        let call = "print scaled(5) - particle.tag == 5 * lane && lane != 0";
        assert_answers(compiler, &[("down", "*"), (call, "true")]);
    }
}

#[test]
fn outlandish_expressions_are_refused() {
    let deep = format!("whatis {}1{}", "typeof(".repeat(10_000), ")".repeat(10_000));
    let huge = "print *(char (*)[4][9223372036854775807]) 0 = {1, 2, 3, 4}";
    for (command, message) in [(&*deep, "nested more than"), (huge, "max-value-size")] {
        let done = wavedbg().args(&["-nx", "-batch", "-ex", command]).finish();
        assert!(done.status == 1 && done.stderr.contains(message), "{done:?}");
    }
}
