//! Compiles the library that is preloaded into the processes under test.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/preload.c");
    let output = format!("{}/preload.so", env::var("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-s", "-O1", "-Wall", "-Werror", "-o", &output]);
    let status = compiler.args(["src/preload.c", "-ldl"]).status();
    assert!(status.is_ok_and(|status| status.success()), "failed: {compiler:?}");
}
