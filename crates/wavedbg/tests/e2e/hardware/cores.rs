//! Cores that we write, and cores that others do.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use testkit::{Build, Compiler, line_of};

use super::{SOURCE, examine, program, wavedbg_with_library};
use crate::wavedbg;

const EACH_THREAD: [&str; 6] = [
    "print $_dispatch_pos",
    "info all-registers",
    "x/128xw local#0",
    "x/4096xw private_wave#0",
    "lane apply 7 -q frame apply all -q info locals",
    "backtrace",
];

/// All that is shown after a mark, but for what the driver and its trap handler own.
fn state(output: &str) -> Vec<&str> {
    let lines = output.split_once("STATE\n").expect(output).1.lines();
    lines.filter(|line| !line.starts_with("ttmp") && !line.starts_with("flat_scratch")).collect()
}

fn all_three_readers_agree(chip: &str, waves: usize) {
    let (folder, program) = (tempfile::tempdir().unwrap(), program(chip));
    let core = folder.path().join("core");
    let each = EACH_THREAD.map(|command| format!("thread apply all -ascending -q -s {command}"));
    let show = ["echo STATE\\n", "print total"].into_iter().chain(each.iter().map(String::as_str));
    let show: Vec<_> = show.collect();
    let (stop, save) =
        (format!("break {}", line_of(SOURCE, "// store")), format!("gcore {}", core.display()));
    let live = wavedbg().args(&["--device", "sim"]);
    let live = live.batch(&program, &[&[&stop, "run", &save, "thread 1"], &show[..]].concat());
    let ours = examine(wavedbg(), &program, &core, &show);
    let amds =
        examine(wavedbg_with_library().args(&["--device", "hardware"]), &program, &core, &show);

    let expected = state(&live.stdout);
    assert_eq!(expected.iter().filter(|line| line.starts_with("exec ")).count(), waves);
    assert!(expected.contains(&"own = {71, 3, 3071}"), "{}", live.stdout);
    assert!(expected.iter().any(|line| line.starts_with("private_wave#0x3ff0:")));
    // A save area has a few scalar registers more than the kernel asked for.
    let name = |line: &str| line.split(' ').next().unwrap_or_default().to_owned();
    let names: HashSet<_> = expected.iter().map(|line| name(line)).collect();
    let is_spare = |line: &str| line.starts_with('s') && !names.contains(&name(line));
    for (reader, finished) in [("wavedbg", ours), ("AMD's library", amds)] {
        assert!(!finished.stderr.contains("core"), "{}", finished.stderr);
        let read: Vec<_> =
            state(&finished.stdout).into_iter().filter(|line| !is_spare(line)).collect();
        let difference = expected.iter().zip(&read).find(|(live, read)| live != read);
        assert_eq!((difference, read.len()), (None, expected.len()), "as {reader} reads it");
    }
}

#[test]
fn amds_library_reads_our_cores_of_cdna() {
    ["gfx908", "gfx90a", "gfx942"].into_iter().for_each(|chip| all_three_readers_agree(chip, 8));
}

#[test]
fn amds_library_reads_our_cores_of_rdna() {
    all_three_readers_agree("gfx1030", 8);
    all_three_readers_agree("gfx1100", 12);
    all_three_readers_agree("gfx1201", 12);
}

#[test]
fn run_saves_a_sparse_core_that_names_the_fault() {
    let (folder, program) = (tempfile::tempdir().unwrap(), program("gfx90a"));
    let core = folder.path().join("gpucore");
    let run = wavedbg()
        .args(&["run", "--threads", "1", "--core"])
        .arg(&core)
        .arg(&program)
        .arg("fault")
        .finish();
    assert_eq!(run.status, 66, "{}", run.stderr);
    let file = fs::metadata(&core).unwrap();
    assert!(
        file.blocks() * 512 < file.len() / 2,
        "{} blocks for {} bytes",
        file.blocks(),
        file.len()
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    let store = format!("tiles.hip:{}", line_of(SOURCE, "// store"));
    let commands = ["vm-disasm $pc 8", "up", "print own", "continue", "set var item = 1"];
    let opened = examine(wavedbg(), &program, &core, &commands);
    opened.assert_prints(&[
        "(1,0,0)/1) stopped because of SIGSEGV.\n",
        "Invalid 4-byte write by lanes [0-31], the first at 0x0.\n",
        &store,
        "[  1 waves (",
        "{64, 1, 1064}",
    ]);
    assert!(
        opened.stderr.ends_with("not being run.\nA core file cannot be changed or run.\n"),
        "{}",
        opened.stderr
    );
    wavedbg().arg("triage").arg(&core).finish().assert_prints(&[
        "from a core file",
        "SIGSEGV",
        &store,
        "flat_store_dword",
    ]);
}

/// Makes every note of one owner into nobody's.
fn without_notes(core: &[u8], owner: &str) -> Vec<u8> {
    let (mut core, name) = (core.to_vec(), [owner.as_bytes(), &[0]].concat());
    let number = |at: usize| u64::from_le_bytes(core[at..at + 8].try_into().unwrap()) as usize;
    for at in number(64 + 8)..number(64 + 8) + number(64 + 32) {
        if core[at..].starts_with(&name) {
            core[at] = b'X';
        }
    }
    core
}

#[test]
fn the_two_cores_of_a_crash_need_no_merging() {
    let (folder, program) = (tempfile::tempdir().unwrap(), program("gfx942"));
    let at = |name: &str| folder.path().join(name);
    let live = wavedbg().current_dir(folder.path()).args(&["--device", "sim"]);
    live.batch(&program, &["run fault", "continue", "gcore both"])
        .assert_prints(&["SIGSEGV", "SIGABRT"]);

    let gdb = Command::new("gdb")
        .args(["-nx", "-batch", "-ex", "thread apply all backtrace"])
        .arg(&program)
        .arg(at("both"))
        .output();
    let gdb = String::from_utf8(gdb.unwrap().stdout).unwrap();
    assert!(gdb.contains("terminated with signal SIGABRT") && gdb.contains("abort ("), "{gdb}");

    let both = fs::read(at("both")).unwrap();
    fs::write(at("crash"), without_notes(&both, "AMDGPU")).unwrap();
    let mut gpu = without_notes(&both, "CORE");
    fs::write(at("crash.gpu"), &gpu).unwrap();
    for name in ["crash", "crash.gpu"] {
        let commands = ["up", "print own[1]", "thread apply all -q -s frame function main"];
        examine(wavedbg(), &program, &at(name), &commands).assert_prints(&[
            "Reading the other half",
            "Program terminated with signal SIGABRT, Aborted.\n",
            "stopped because of SIGSEGV.\n",
            "$1 = 1\n",
            "in main (",
        ]);
    }

    // The runtime's core lacks the list of code objects, and each queue's ring and indices.
    let note = gpu.windows(8).position(|it| it == b"AMDGPU\0\0").unwrap() + 8;
    gpu[note + 40..][..8].fill(0);
    for queue in 0..usize::from(gpu[note + 32]) {
        gpu[note + 56 + 120 + 64 * queue + 8..][..24].fill(0);
    }
    fs::write(at("alone"), gpu).unwrap();
    let alone = examine(wavedbg(), &program, &at("alone"), &["up", "print own[1]", "x/dw local#8"]);
    alone.assert_prints(&[
        "(1,0,0)/1) stopped because of SIGSEGV.\n",
        "in tiles (",
        "$1 = 1\n",
        "1002\n",
    ]);
    assert!(alone.stderr.contains("no dispatch packet in the core"), "{}", alone.stderr);
}

#[test]
fn gdbs_core_of_a_host_program_is_read_after_the_program_has_moved() {
    let source = "__thread int own = 5; const char *word = \"fixed\";\n\
                  int crash(double ratio) { own++; return *(volatile int *)8; }\n\
                  int main(void) { return crash(0.5); }";
    let built = Build::from_text(Compiler::Gcc, "crash.c", source).compile();
    let folder = tempfile::tempdir().unwrap();
    let (program, root) = (folder.path().join("crash"), folder.path().join("root"));
    fs::copy(built, &program).unwrap();
    let mut gdb = Command::new("gdb");
    gdb.current_dir(&folder).args(["-nx", "-batch", "-ex", "run", "-ex", "gcore core", "crash"]);
    assert!(gdb.output().unwrap().status.success());

    let moved = root.join(program.strip_prefix("/").unwrap());
    fs::create_dir_all(moved.parent().unwrap()).unwrap();
    fs::rename(&program, &moved).unwrap();
    assert!(Command::new("mkfifo").arg(&program).status().unwrap().success());
    let open = || wavedbg().current_dir(folder.path()).args(&["-nx", "-batch", "core"]);
    let lost = open().finish();
    assert!(lost.stderr.contains("Name the program before the core"), "{}", lost.stderr);

    let commands = ["backtrace", "print own", "print word", "info sharedlibrary"];
    let commands: Vec<_> = commands.into_iter().flat_map(|command| ["-ex", command]).collect();
    open().args(&["-iex", "set sysroot root"]).args(&commands).finish().assert_prints(&[
        "Program terminated with signal SIGSEGV, Segmentation fault.\n",
        "in crash (ratio=0.5) at crash.c:2\n",
        "in main () at crash.c:3\n",
        "$1 = 6\n",
        "\"fixed\"\n",
        "libc.so.6",
    ]);
    let search = format!("set solib-search-path /nowhere:{}", moved.parent().unwrap().display());
    let found = open().args(&["-iex", &search, "-ex", "print own", "-ex", "detach"]).finish();
    found.assert_prints(&["$1 = 6\nNo core file now.\n"]);
}

#[test]
fn a_constant_that_the_host_has_set_is_no_change_to_the_code() {
    let source = r#"
        #include <hip/hip_runtime.h>
        __constant__ int factor;
        __global__ void scale(int *cell) { *cell = factor; }
        int main() {
          int six = 6;
          hipMemcpyToSymbol(HIP_SYMBOL(factor), &six, sizeof six);
          scale<<<1, 1>>>(nullptr);
          return hipDeviceSynchronize();
        }"#;
    let program =
        Build::from_text(Compiler::HipClang22, "set.hip", source).arch("gfx942").compile();
    let folder = tempfile::tempdir().unwrap();
    let core = folder.path().join("core");
    wavedbg().batch(&program, &["run", &format!("gcore {}", core.display())]);
    let session = examine(wavedbg(), &program, &core, &["backtrace", "print factor"]);
    session.assert_prints(&["scale (cell=", "$1 = 6"]);
}
