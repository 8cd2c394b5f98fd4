//! Runs the target that `WAVEDBG_TARGET` names. One binary serves all, as it is dear to build.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<&fuzzing::Target> =
    LazyLock::new(|| fuzzing::target(&std::env::var("WAVEDBG_TARGET").expect("WAVEDBG_TARGET")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| (TARGET.run)(input));
