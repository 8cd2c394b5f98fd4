//! Whether compiled programs compute on the simulated GPU what they compute on the host.

mod generator;
mod matrix;
mod random;

use testkit::{Build, Compiler};

use crate::wavedbg;

/// Builds one source file into a code object, with no runtime and no device library.
fn code_object(name: &str, text: &str, chip: &str, flags: &[&str]) -> std::path::PathBuf {
    let target =
        ["-target", "amdgcn-amd-amdhsa", &format!("-mcpu={chip}"), "-nogpulib", "-nostdlib"];
    Build::from_text(Compiler::Clang, name, text).flags(&target).flags(flags).compile()
}

#[test]
fn the_device_math_library_keeps_its_bounds() {
    let source = "tests/programs/semantics/libm-ulps.hip";
    let builds = [Build::hip(source), Build::new(Compiler::HipClang22, source).arch("gfx1201")];
    for build in builds {
        let program = build.flags(&["-g0", "-O2", "-std=c++17"]).compile();
        let done = wavedbg().arg("run").arg(program).finish();
        assert_eq!((done.status, done.stdout.as_str()), (0, "ok\n"), "{}", done.stderr);
    }
}

#[test]
fn an_unknown_vector_extension_is_refused() {
    let done = wavedbg().env("WAVEDBG_CPU", "neon").args(&["run", "true"]).finish();
    assert_eq!(done.status, 125);
    assert!(done.stderr.contains("WAVEDBG_CPU=neon: this processor runs portable"), "{done:?}");
}
