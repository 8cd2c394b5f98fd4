//! Core files and the hardware back end, judged by AMD's real debugger library and by GDB.

mod back_end;
mod cores;
mod damage;

use std::path::{Path, PathBuf};

use testkit::{Build, Compiler, Finished, Wavedbg};

const SOURCE: &str = "crates/wavedbg/src/self_test/tiles.hip";

fn program(chip: &str) -> PathBuf {
    // One target has the wave size that is not its usual one.
    let flags: &[&str] = if chip == "gfx1030" { &["-mwavefrontsize64"] } else { &[] };
    Build::new(Compiler::HipClang22, SOURCE).arch(chip).flags(flags).compile()
}

/// The debugger, with AMD's library from where `tools/toolchain/install-dbgapi` puts it.
fn wavedbg_with_library() -> Wavedbg {
    let home = || PathBuf::from(std::env::var_os("HOME").unwrap()).join(".cache");
    let cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from);
    let library = cache.join("wavedbg-toolchain/dbgapi/with-dependencies.so");
    assert!(library.exists(), "run tools/install");
    crate::wavedbg().env(dbgapi::LIBRARY_VARIABLE, library)
}

/// Runs commands on a core.
fn examine(debugger: Wavedbg, program: &Path, core: &Path, commands: &[&str]) -> Finished {
    debugger.arg("-c").arg(core).batch(program, commands)
}
