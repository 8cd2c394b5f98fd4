//! `wavedbg disasm` on each kind of file. `llvm-objdump` and `llvm-readelf` are the judges.

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use testkit::{Build, Compiler, Finished};

use super::shader;
use crate::wavedbg;

const SOURCE: &str = r#"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((global)) void gather(float *out, int at) {
  __attribute__((shared)) volatile float tile[100];
  volatile float own[30];
  *out = tile[at] + own[at]; // ESCAPE[2J adds
}
"#;

fn build(flags: &[&str]) -> std::path::PathBuf {
    let build = Build::from_text(Compiler::Clang, "gather.hip", &SOURCE.replace("ESCAPE", "\x1b"));
    build.arch("gfx90a").flags(&["-O2", "-nogpuinc", "-nogpulib"]).flags(flags).compile()
}

fn disasm(options: &[&str], file: &Path) -> Finished {
    wavedbg().arg("disasm").args(options).arg(file).finish()
}

fn tool(command: &[&str], file: &Path) -> String {
    let output = Command::new(command[0]).args(&command[1..]).arg(file).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn captured(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect()
}

#[test]
fn every_container_gives_llvms_instructions_and_figures() {
    let object = build(&["--cuda-device-only", "--no-gpu-bundle-output", "-c"]);
    let mut expected = captured(r"\n\t(.*?) *//", &tool(&["llvm-objdump-22", "-d"], &object));
    expected.truncate(expected.iter().position(|text| text == "s_endpgm").unwrap() + 1);
    let notes = tool(&["llvm-readelf-22", "--notes"], &object);
    let figure = |name| captured(&format!(r"\.{name}: +(\d+)"), &notes).remove(0);
    let [scalars, vectors, scratch] =
        ["sgpr_count", "vgpr_count", "private_segment_fixed_size"].map(figure);
    let row = format!("64 {scalars} {vectors} 0 400 {scratch} 0 gather(float*, int)");

    let containers = [
        &["--offload-arch=gfx1100", "-c", "--cuda-device-only"][..],
        &["--offload-arch=gfx1100", "-c", "--cuda-device-only", "--offload-compress"],
        &["-shared", "-fPIC", "-no-hip-rt"],
    ];
    for file in containers.map(build).iter().chain([&object]) {
        let listed = disasm(&["--arch", "gfx90a"], file);
        assert_eq!(captured(r"0x\w+:  .*\t(.*)", &listed.stdout), expected, "{listed:#?}");
        let rows =
            listed.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        assert_eq!(rows.filter(|line| *line == row).count(), 1, "{row} in {listed:#?}");
        listed.assert_prints(&["; gather.hip:7  *out = tile[at] + own[at]; // \u{fffd}[2J adds\n"]);
        assert!(!listed.stdout.contains("gfx1100"));
    }
    let both = disasm(&["--list"], &build(containers[1])).stdout;
    assert!(
        both.contains("Code for gfx1100")
            && both.contains("Code for gfx90a")
            && !both.contains("s_endpgm")
    );
}

#[test]
fn an_executable_is_listed_by_function() {
    let listed = disasm(&["--function", "patient", "--no-source"], &super::optimised_hangs());
    listed.assert_prints(&[
        "Code for gfx1100, at offset 0x",
        "\npatient(int volatile*):\n",
        "\ts_endpgm\n",
    ]);
    assert!(
        !listed.stdout.contains("stuck") && !listed.stdout.contains("hangs.hip"),
        "{listed:#?}"
    );
}

#[test]
fn raw_code_and_hex_words_need_only_a_chip() {
    let folder = tempfile::tempdir().unwrap();
    let raw = folder.path().join("code.bin");
    fs::write(&raw, [0xff, 0, 0x80, 0xbe, 0x34, 0x12, 0, 0, 0, 0, 0xb0, 0xbf]).unwrap();
    let from_raw = disasm(&["--arch", "gfx1100"], &raw);
    from_raw.assert_prints(&[
        "0x0:  be8000ff 00001234 ",
        "\ts_mov_b32 s0, 0x1234\n",
        "0x8:  bfb00000 ",
        "\ts_endpgm\n",
    ]);
    let words = wavedbg()
        .args(&["disasm", "--arch=gfx1100", "-"])
        .input("0xBE8000FF, 0x00001234\r\nbfb00000\r\n");
    assert_eq!(words.finish().stdout, from_raw.stdout);
}

#[test]
fn a_dumps_waves_are_counted_in_the_file() {
    let code = shader("gfx906");
    let symbols = tool(&["llvm-readelf-22", "--symbols"], &code);
    let entry = u64::from_str_radix(&captured(r": (\w+) .* stuck\n", &symbols)[0], 16).unwrap();
    let row = |(wave, (vmid, offset, word)): (usize, (u32, u64, u32))| {
        let (pc, id) = (0x40_0000 + entry + offset, vmid << 20 | wave as u32);
        format!(
            "0 0 0 0 {wave} 00012000 00007f00 {pc:08x} {word:08x} 00000000 ffffffff ffffffff {id:08x}\n"
        )
    };
    let waves =
        [(8, 16, 0xbf8a_0000), (8, 12, 0xbf82_ffff), (8, 16, 0xbf8a_0000), (3, 16, 0x7e00_0280)];
    let heading =
        "SE SH CU SIMD WAVE# WAVE_STATUS PC_HI PC_LO INST_DW0 INST_DW1 EXEC_HI EXEC_LO HW_ID\n";
    let dump = heading.to_owned() + &waves.into_iter().enumerate().map(row).collect::<String>();
    for options in [&[][..], &["--load-address", "8@0x7f0000400000"]] {
        let listed = wavedbg()
            .args(&["disasm", "--waves", "-"])
            .args(options)
            .arg(&code)
            .input(&dump)
            .finish();
        listed.assert_prints(&[
            "spin:\n",
            "\ts_branch 65535",
            "\t[  1 waves ( 25 %)]\nwait:\n",
            &format!("\t{:60}\t[  2 waves ( 50 %)]\n", "s_barrier"),
            "\t3 waves in this shader (out of 4 active waves)\n",
        ]);
        let doubt = "the code is assumed to be loaded at 0x7f0000400000";
        assert_eq!(listed.stderr.contains(doubt), options.is_empty(), "{listed:#?}");
    }
}

#[test]
fn what_cannot_be_listed_says_why() {
    let (code, folder) = (shader("gfx906"), tempfile::tempdir().unwrap());
    let file = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    let cut = file("cut", &fs::read(&code).unwrap()[..300]);
    let failures = [
        (&[][..], Path::new("/bin/true"), "it has no AMD GPU code"),
        (&[], &folder.path().join("missing"), "No such file"),
        (&[], &file("empty", b""), "it is empty"),
        (&[], &file("words", b"bf810000"), "give --arch"),
        (&[], &cut, "cut: "),
        (&["--arch", "gfx90a"], &file("prose", b"bf810000\nhello"), "line 2: \"hello\""),
        (&["--arch", "gfx1100"], &code, "no code for gfx1100, only for gfx906"),
        (&["--arch", "gfx5"], &code, "unknown chip"),
        (&["--function", "nothing"], &code, "no function's name holds"),
    ];
    for (options, file, expected) in failures {
        let failed = disasm(options, file);
        assert!(failed.stderr.contains(expected), "{expected:?} in {failed:#?}");
        assert_eq!((failed.status, failed.stdout.as_str()), (125, ""));
    }
}
