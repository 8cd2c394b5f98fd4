//! Builds the HSA runtime library that the binary embeds and preloads into programs.
//!
//! Cargo cannot make it: a `cdylib` takes no version script of ours, and HIP imports every symbol
//! with a version. `wire` and `hsa` have no dependencies, so `rustc` alone compiles them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The name that HIP links with.
const LIBRARY: &str = "libhsa-runtime64.so.1";
/// The name that OpenMP passes to `dlopen`: an empty library that depends on the real one.
const ALIAS: &str = "libhsa-runtime64.so";

/// The version script. What stands in for another library's function has that function's version.
const EXPORTS: &str = "
    ROCR_1 { global: hsa_*; local: *; };
    GLIBC_2.2.5 { global: sched_yield; };
    WAVEDBG_1 { global: wavedbg_pool_event_v1; };
    hip_4.2 { global: hipStreamDestroy; };
    hip_5.1 { global: hipMallocAsync; hipMallocFromPoolAsync; hipFreeAsync; };
";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(variable("OUT_DIR"));
    run(&out, compile("wire").arg("--crate-type=rlib"));
    run(&out, compile("hsa").args(["--crate-type=staticlib", "--extern=wire=libwire.rlib"]));
    fs::write(out.join("exports"), EXPORTS).expect("OUT_DIR");
    let archive = ["-Wl,--whole-archive", "libhsa.a", "-Wl,--no-whole-archive"];
    let options = ["-Wl,--version-script=exports,--gc-sections,-z,defs", "-static-libgcc"];
    run(&out, link(LIBRARY).args(archive).args(options).args(["-pthread", "-ldl"]));
    run(&out, link(ALIAS).args(["-nostdlib", "-Wl,--no-as-needed", LIBRARY]));
    fs::remove_file(out.join("libhsa.a")).expect("OUT_DIR");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn compile(name: &str) -> Command {
    let root = variable(&format!("DEP_WAVEDBG_{}_ROOT", name.to_uppercase()));
    println!("cargo::rerun-if-changed={root}/src");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args([&format!("{root}/src/lib.rs"), "--crate-name", name, "--edition=2024"]);
    rustc.args(["--target", &variable("TARGET"), "--cap-lints=allow", "-Cpanic=abort"]);
    // A debugger must be able to unwind a thread that waits in the library.
    rustc.args(["-Copt-level=1", "-Ccodegen-units=1", "-Cforce-unwind-tables=yes"]);
    rustc
}

/// Stripped, so that none of its names competes with the program's in the debugger.
fn link(name: &str) -> Command {
    let mut linker = Command::new(env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into()));
    linker.args(["-shared", "-s", "-o", name, &format!("-Wl,-soname,{name}")]);
    linker
}

fn run(folder: &Path, command: &mut Command) {
    let status = command.current_dir(folder).status();
    assert!(status.is_ok_and(|status| status.success()), "failed: {command:?}");
}
