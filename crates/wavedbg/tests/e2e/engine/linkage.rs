//! Names and calls that go through the linker's and the C++ runtime's machinery.

use testkit::{Build, Compiler};

use crate::wavedbg;

#[test]
fn a_static_hides_a_global_only_in_its_own_file() {
    let part = |name, text, flags: &[&str]| {
        let file = Build::from_text(Compiler::Gcc, name, text).flags(flags).compile();
        file.to_str().unwrap().to_owned()
    };
    let own = "static int lock = 1; int peek() { return lock; }";
    let private = part("private.c", own, &["-c", "-fPIC"]);
    let entry = "int peek(); int enter() { return peek(); }";
    let library = part("entry.c", entry, &["-shared", "-fPIC", &private]);
    let main = "int lock = 9; int enter(); int main() { return enter(); }";
    let program = part("main.c", main, &[&library]);
    let commands = ["start", "break peek", "continue", "print lock", "up", "print lock"];
    wavedbg().batch(program.as_ref(), &commands).assert_prints(&["$1 = 1", "$2 = 9"]);
}

/// Most of libm is like this. The argument must become a float, which only the type can say.
#[test]
fn an_indirect_function_has_the_type_that_its_resolver_returns() {
    let source = r#"
        static float half_of(float x) { return x / 2; }
        extern "C" float (*choose())(float) { return half_of; }
        extern "C" float halve(float) __attribute__((ifunc("choose")));
        int main() { return halve(1); }"#;
    let program = Build::from_text(Compiler::Gxx, "indirect.cpp", source).compile();
    let session = wavedbg().batch(&program, &["whatis halve(1)", "start", "print halve(5)"]);
    session.assert_prints(&["type = float", "$1 = 2.5"]);
}

#[test]
fn a_breakpoint_on_an_indirect_function_catches_its_calls() {
    let source = "#include <cmath>\nint main(int n, char **) { return sin(n) + sin(2 * n); }";
    let program = Build::from_text(Compiler::Gxx, "sines.cpp", source).compile();
    let session = wavedbg().batch(&program, &["break sin", "run", "continue", "continue"]);
    session.assert_prints(&["in sin@plt", "in sin@plt", "exited with code 01]"]);
}

#[test]
fn a_librarys_function_is_known_before_the_run_and_stepped_by_whole_lines() {
    let source = "thread_local int n;\nint bump(int a) {\n  n += a;\n  return n;\n}";
    let build = Build::from_text(Compiler::Gxx, "bump.cpp", source);
    let library = build.flags(&["-shared", "-fPIC"]).compile();
    let source = "int bump(int);\nint main() { return bump(1); }";
    let build = Build::from_text(Compiler::Gxx, "user.cpp", source);
    let program = build.flags(&[library.to_str().unwrap()]).compile();
    let session = wavedbg().batch(&program, &["break bump", "run", "step", "step"]);
    session.assert_prints(&["3\t  n += a;\n4\t  return n;\n5\t}\n"]);
}

#[test]
fn a_step_passes_through_a_thunk() {
    let source = r#"
        struct First { virtual ~First() {} };
        struct Second { virtual int get() = 0; };
        struct Both : First, Second { int held = 4; int get() override { return held; } };
        int ask(Second *second) { return second->get(); }
        int main() { return ask(new Both); }"#;
    let program = Build::from_text(Compiler::Gxx, "thunk.cpp", source).compile();
    let session = wavedbg().batch(&program, &["break ask", "run", "step", "print held"]);
    session.assert_prints(&["Both::get (this=", "$1 = 4"]);
}

#[test]
fn the_exception_is_shown_where_it_is_thrown_and_caught() {
    let source = "struct Failure { int code; };
                  int main() { try { throw Failure{42}; } catch (Failure &failure) {} }";
    let program = Build::from_text(Compiler::Gxx, "throws.cpp", source).compile();
    let show = "print $_exception";
    let commands = ["catch throw", "catch catch", "start", show, "c", show, "c", show];
    let session = wavedbg().batch(&program, &commands);
    session.assert_prints(&["$1 = void", "$2 = {code = 42}", "$3 = {code = 42}"]);
}

#[test]
fn a_function_in_assembly_returns_what_it_is_given() {
    let source = ".text\n.globl stuck\n.type stuck, @function\nstuck:\n.cfi_startproc\nud2\n\
                  .cfi_endproc\n.size stuck, . - stuck\n";
    let object = Build::from_text(Compiler::Gcc, "stuck.s", source).flags(&["-c"]).compile();
    let build =
        Build::from_text(Compiler::Gcc, "main.c", "int stuck(); int main() { return stuck(); }");
    let program = build.flags(&[object.to_str().unwrap()]).compile();
    let session = wavedbg().batch(&program, &["run", "return 3", "signal 0"]);
    session.assert_prints(&["exited with code 03]"]);
}

#[test]
fn a_call_that_throws_leaves_the_program_as_it_was() {
    let source = "int risky(int n) { if (n) throw n; return 5; }\nint main() { return risky(0); }";
    let program = Build::from_text(Compiler::Gxx, "risky.cpp", source).compile();
    let session = wavedbg().batch(&program, &["start", "print risky(1)", "backtrace", "continue"]);
    assert!(session.stderr.contains("entered a std::terminate call"), "{session:?}");
    session.assert_prints(&["#0  main ()", "exited with code 05]"]);
}

#[test]
fn a_stripped_programs_compressed_symbols_name_its_functions() {
    let source = "static int inner() { __builtin_trap(); }\nint main() { return inner(); }";
    let built = Build::from_text(Compiler::Gcc, "inner.c", source).compile();
    let folder = tempfile::tempdir().unwrap();
    let pack = "objcopy --only-keep-debug $0 mini && objcopy -S --keep-symbol inner mini && xz mini \
                && objcopy -S --add-section .gnu_debugdata=mini.xz $0 packed";
    let mut shell = std::process::Command::new("sh");
    assert!(shell.args(["-c", pack]).arg(built).current_dir(&folder).status().unwrap().success());
    let session = wavedbg().batch(&folder.path().join("packed"), &["break inner", "run"]);
    session.assert_prints(&["Breakpoint 1, ", " in inner ()"]);
}
