//! AMD's HIP and LLVM's OpenMP on our HSA library, and that library called directly.

use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::{Build, Compiler, line_of, repository};

use super::{FAULTS, assert_says, faults, run};
use crate::wavedbg;

const FEATURES: &str = "tests/programs/run/features.hip";

fn assert_all_parts_work(program: &Path) {
    let finished = run(&["--gpus", "2"], program, &[]);
    let parts = "copies streams events graphs variables registered pitched peers forks heap \
                 cooperative modules threads endurance";
    let expected: String = parts.split(' ').map(|part| format!("{part} ok\n")).collect();
    assert_eq!((finished.stdout, finished.stderr, finished.status), (expected, String::new(), 0));
}

#[test]
fn hip_5_works() {
    assert_all_parts_work(&Build::hip(FEATURES).flags(&["-O1", "-g0", "-std=c++17"]).compile());
}

#[test]
fn hip_6_works() {
    let build = Build::new(Compiler::HipClang22, FEATURES).arch("gfx942");
    assert_all_parts_work(
        &build.flags(&["-O1", "-g0", "-lhiprtc", "--offload-compress"]).compile(),
    );
}

#[test]
fn openmp_offloads() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("offload");
    let mut clang = Command::new("clang-19");
    clang.args(["-O2", "-fopenmp", "--offload-arch=gfx906", "-nogpulib", "-lomptarget.devicertl"]);
    clang.arg("-Wl,-rpath,/usr/lib/llvm-19/lib").arg(repository("tests/programs/run/offload.c"));
    assert!(clang.arg("-o").arg(&program).status().unwrap().success());
    let sum: i64 = (0..300).map(|i| 3 * i * i).sum();
    assert_eq!(run(&[], &program, &[]).stdout, format!("last 268203, sum {sum}, on the host 0\n"));
}

/// Under `run`, HIP's listener prints. Under the debugger we do, and HIP is the judge.
#[test]
fn the_debugger_prints_what_hip_prints() {
    let by_hip = run(&[], &faults(), &["print"]).stdout;
    assert_eq!(by_hip.lines().count(), 4, "{by_hip}");
    wavedbg().batch(&faults(), &["run print"]).assert_prints(&[&by_hip, "exited normally"]);

    let after = format!("advance {}", line_of(FAULTS, "// the assertion"));
    let commands = ["break speak", "run print", "set scheduler-locking on", &after, "echo held\\n"];
    let from_waves: Vec<&str> = by_hip.lines().filter(|line| line.starts_with("lane")).collect();
    let finished = wavedbg().batch(&faults(), &commands);
    finished.assert_prints(&[from_waves[0], from_waves[1], "// the assertion", "held"]);
}

fn direct_caller() -> PathBuf {
    let build = Build::new(Compiler::Gcc, "tests/programs/run/runtime.c");
    build.flags(&["-D_GNU_SOURCE", "-lhsa-runtime64"]).compile()
}

#[test]
fn a_call_that_we_lack_fails_and_is_named_once() {
    let hip_7 = [
        "hsa_executable_get_info",
        "hsa_queue_load_write_index_scacquire",
        "hsa_ext_image_create_v2",
        "hsa_ext_sampler_create_v2",
        "hsa_amd_memory_get_preferred_copy_engine",
        "hsa_amd_memory_async_batch_copy",
        "hsa_amd_agent_set_async_scratch_limit",
        "hsa_amd_enable_logging",
        "hsa_amd_portable_export_dmabuf_v2",
        "hsa_amd_vmem_address_reserve_align",
        "hsa_amd_ais_file_read",
        "hsa_amd_queue_intercept_create",
    ];
    let arguments = [&["missing"][..], &hip_7, &["hsa_nothing"]].concat();
    let finished = run(&["--arch", "gfx1201"], &direct_caller(), &arguments);
    assert_eq!(finished.stdout, "gfx1201\n0x1000\n0x1000\n0x1003\nno hsa_nothing\n");
    let named = "wavedbg: the simulated GPU does not support hsa_amd_ipc_memory_create\n";
    assert_eq!(finished.stderr, named);
}

#[test]
fn a_deserialized_code_object_outlives_its_buffer() {
    let flags = ["--cuda-device-only", "--no-gpu-bundle-output", "-c"];
    let object = Build::new(Compiler::HipClang22, "tests/programs/engine/fade.hip");
    let object = object.arch("gfx90a").flags(&flags);
    let finished = run(&[], &direct_caller(), &["deserialize", object.compile().to_str().unwrap()]);
    assert_eq!(finished.stdout, "gfx90a\n0\n", "{finished:#?}");
}

#[test]
fn nothing_from_the_program_is_trusted() {
    let misuse = |what| run(&[], &direct_caller(), &[what]);
    let overrun = ["a copy of 8,000 bytes to", "3,996 bytes past the end of a 100-byte allocation"];
    assert_says(&misuse("copy"), 66, &overrun);
    assert_says(&misuse("kernel"), 66, &["a dispatch names 0x40, which is no loaded kernel"]);
    assert_says(&misuse("signal"), 66, &["0x8 is used as a signal"]);
    assert_says(&misuse("packet"), 125, &["cannot run a packet with header 0x0009"]);
    let babbled = misuse("babble");
    assert_eq!((babbled.status, babbled.stdout.as_str()), (0, "gfx90a\n"), "{babbled:#?}");
}
