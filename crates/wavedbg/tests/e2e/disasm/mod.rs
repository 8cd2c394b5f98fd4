//! Where the waves are: `vm-disasm`, `disassemble /w`, `info waves`, hangs and `wavedbg disasm`.

mod files;
mod hangs;
mod umr_view;

use std::path::PathBuf;

use testkit::{Build, Compiler};

const SHADER: &str = "tests/programs/waves/shader.s";

/// A code object with a kernel in which one wave spins and the rest wait at a barrier.
fn shader(chip: &str) -> PathBuf {
    let flags = ["-target", "amdgcn-amd-amdhsa", "-nogpulib", &format!("-mcpu={chip}")];
    Build::new(Compiler::Clang, SHADER).flags(&flags).compile()
}

/// The HIP program whose kernels hang, optimised, for gfx1100.
pub fn optimised_hangs() -> PathBuf {
    Build::new(Compiler::HipClang22, hangs::SOURCE).arch("gfx1100").flags(&["-O2"]).compile()
}
