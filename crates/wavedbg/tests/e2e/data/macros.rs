//! Preprocessor macros in expressions.

use testkit::{Build, Compiler, Wavedbg};

use super::break_at;
use crate::wavedbg;

const SOURCE: &str = "tests/programs/data/macros.c";

#[test]
fn macros_mean_what_they_mean_in_gdb() {
    let stop = format!("{} if n == TILE - 1", break_at(SOURCE, "// in twice"));
    let commands = r#"run
print AREA
print -NEGATIVE
print MAX(n, MAX(3, cell1))
print SPELL(TILE)
print NAME(a  "b\n")
print JOIN(cell, 1)
print INT_MAX
print __LINE__
printf "%d %d\n", MAX(1, 2), TILE
macro expand CALL(f)
macro expand self
info macro AREA
info macro -all NEGATIVE
up
print AREA
macro define TILE 2
print AREA
macro list
macro undef TILE
print AREA"#;
    let commands: Vec<_> = [stop.as_str()].into_iter().chain(commands.lines()).collect();
    for flags in [&["-g3"][..], &["-g3", "-gdwarf-4"], &["-g3", "-gdwarf-4", "-gstrict-dwarf"]] {
        let program = Build::new(Compiler::Gcc, SOURCE).flags(flags).compile();
        let [ours, theirs] = [wavedbg(), Wavedbg::new("gdb")].map(|debugger| {
            let output = debugger.batch(&program, &commands).stdout;
            output.split_once("$1 = ").map(|(_, shown)| shown.to_owned())
        });
        assert!(
            ours.as_ref().is_some_and(|it| it.starts_with("256\n$2 = 1\n$3 = 15\n")),
            "{ours:?}"
        );
        assert_eq!(ours, theirs);
    }
}

#[test]
fn a_kernel_has_the_macros_of_its_own_compilation() {
    let source = r#"
        #include <hip/hip_runtime.h>
        #ifdef __HIP_DEVICE_COMPILE__
        #define CHOSEN (threadIdx.x == 5)
        #endif
        __global__ void fill(int *cell) { *cell = 1; }
        int main() { int *cell; hipMalloc(&cell, 4); fill<<<1, 8>>>(cell); hipDeviceSynchronize(); }"#;
    let build = Build::from_text(Compiler::Hipcc, "chosen.hip", source).arch("gfx90a");
    let program = build.flags(&["-fdebug-macro"]).compile();
    let commands = [
        "break fill if CHOSEN",
        "run",
        "print hipThreadIdx_x + (cell == NULL || NAN == NAN || 1 > INFINITY)",
        "complete p CHOS",
        "info macros",
    ];
    let session = wavedbg().batch(&program, &commands);
    session.assert_prints(&[
        "with lane 5",
        "$1 = 5\np CHOSEN\n",
        "#define CHOSEN (threadIdx.x == 5)",
    ]);
}

#[test]
fn a_macro_that_explodes_is_refused() {
    let nested = |depth| format!("print {}1{}", "TWO(".repeat(depth), ")".repeat(depth));
    let commands =
        ["macro define TWO(x) x + x", &nested(3), &nested(60), &nested(200), "p TWO(1, 2)"];
    let session = wavedbg().batch(&Build::new(Compiler::Gcc, SOURCE).compile(), &commands);
    session.assert_prints(&["$1 = 8"]);
    let errors = "Expanding the macros takes more than 262144 steps.\n\
                  Macro calls are nested more than 100 levels deep.\n\
                  Wrong number of arguments to macro `TWO' (expected 1, got 2).\n";
    assert_eq!(session.stderr, errors);
}
