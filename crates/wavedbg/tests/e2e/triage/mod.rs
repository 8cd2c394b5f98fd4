//! `wavedbg triage`. Each file in `tests/dumps` has three waves at a barrier and one in a loop.

mod pasted;

use std::fs;
use std::process::Command;

use regex::Regex;
use testkit::{Finished, line_of, repository};

use crate::wavedbg;

const SAMPLES: [&str; 5] = [
    "umr-table.txt",
    "umr-old-bits.txt",
    "umr-current.txt",
    "mesa-pipeline.log",
    "debug-agent.log",
];

fn sample(name: &str) -> String {
    fs::read_to_string(repository("tests/dumps").join(name)).unwrap()
}

fn triage(text: &str) -> Finished {
    wavedbg().args(&["triage", "-"]).input(text).finish()
}

/// With one space for each run of them.
fn squeezed(text: &str) -> String {
    Regex::new("[ \t]+").unwrap().replace_all(text, " ").into()
}

#[test]
fn umrs_three_layouts_give_one_screen() {
    for (name, unit) in SAMPLES.into_iter().zip(["sh0.cu1", "sh0.cu1", "sa0.wgp1"]) {
        let names = [1, 2, 3].map(|simd| format!("se0.{unit}.simd{simd}.wave0")).join(", ");
        let expected = format!(
            "4 waves in 2 groups, from umr.

Waves Share PC State Instruction
3 75% 8@0x7f0000401010 in barrier s_barrier
1 25% 8@0x7f000040100c s_branch 65535

At 8@0x7f0000401010 ({names}):
 0x7f0000401000: v_readfirstlane_b32 s2, v0
 0x7f0000401004: s_cmp_eq_u32 s2, 0
 0x7f0000401008: s_cbranch_scc0 1
 0x7f000040100c: s_branch 65535 [ 1 waves ( 25 %)]
=> 0x7f0000401010: s_barrier [ 3 waves ( 75 %)]
 0x7f0000401014: s_endpgm
"
        );
        let run = triage(&sample(name));
        assert_eq!((run.status, squeezed(&run.stdout)), (0, expected));
    }
}

#[test]
fn a_dump_without_code_is_decoded_from_its_instruction_words() {
    let bare =
        Regex::new(".*pgm.*\n").unwrap().replace_all(&sample("umr-table.txt"), "").into_owned();
    let text = squeezed(&triage(&bare).stdout);
    assert!(text.contains("3 75% 8@0x7f0000401010 in barrier s_barrier\n"), "{text}");
    assert!(
        text.ends_with("decoded for gfx906, which is assumed; --arch names the chip.\n"),
        "{text}"
    );
}

#[test]
fn a_mesa_report_counts_each_wave_once() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("pipeline.log", sample("mesa-pipeline.log")),
        ("umr_waves.log", format!("UMR GFX waves:\n\n{}", sample("umr-old-bits.txt"))),
        ("vm_fault.log", "VM fault report.\n\nFailing VM page: 0x00801000\n".into()),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let joined = files.map(|(name, text)| format!("========== {name} ==========\n{text}")).concat();
    let run = wavedbg().arg("triage").arg(folder.path()).finish();
    assert_eq!(triage(&joined).stdout, run.stdout);
    Finished { stdout: squeezed(&run.stdout), ..run }.assert_prints(&[
        "5 waves in 3 groups, from umr and Mesa.\nFailing VM page: 0x00801000\n",
        "\n3 60% 8@0x7f0000401010 in barrier Compute Shader+16 stuck.comp:21 s_barrier\n",
        "1 20% 8@0x7f000040100c Compute Shader+12 stuck.comp:14 s_branch 65535\n",
        "1 20% 0x7f0000609000 s_endpgm\n",
    ]);
}

#[test]
fn an_agents_log_is_grouped_by_stop_reason() {
    let run = triage(&sample("debug-agent.log"));
    Finished { stdout: squeezed(&run.stdout), ..run }.assert_prints(&[
        "4 waves in 2 groups, from the ROCm debug agent.\nMemory access fault by GPU node-4 ",
        "\n3 75% 0x7f0000401010 stopped stuck(int*)+16 stuck.hip:21 s_barrier\n",
        "1 25% 0x7f000040100c MEMORY_VIOLATION stuck(int*)+12 stuck.hip:14 s_branch 65535\n",
        "; stuck.hip:21 __syncthreads();\n=> 0x7f0000401010: s_barrier [ 3 waves ( 75 %)]\n",
        "--precise-memory",
    ]);
}

#[test]
fn a_listing_alone_shows_its_waves() {
    let agents =
        "Disassembly:\n    0x1000:    s_nop 0\n => 0x1004:    s_trap 2\nEnd of disassembly.\n";
    assert!(squeezed(&triage(agents).stdout).contains("\n1 100% 0x1004 s_trap 2\n"));
    let umrs = " *  pgm[1@0x1000 + 0x8   ] = 0xbf8a0000\ts_barrier\t[  3 waves ( 75 %)]\n";
    assert!(squeezed(&triage(umrs).stdout).contains("\n3 100% 1@0x1008 s_barrier\n"));
}

#[test]
fn the_program_gives_symbols_and_source_lines() {
    const LOADED_AT: u64 = 0x7f00_0040_0000;
    let (program, folder) = (crate::disasm::optimised_hangs(), tempfile::tempdir().unwrap());
    let bytes = fs::read(&program).unwrap();
    let [embedded] = &codeobj::embedded(&bytes).unwrap()[..] else { panic!("one code object") };
    let (object, offset) = (folder.path().join("object"), embedded.offset.unwrap());
    fs::write(&object, &embedded.bytes).unwrap();
    let listing = Command::new("llvm-objdump-22").arg("-d").arg(object).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let found = Regex::new(r"(?s)(\w+) <_Z5stucki>:.*?flat_load_b32[^/]*// (\w+): (\w+)").unwrap();
    let found = found.captures(&listing).unwrap().extract().1;
    let [entry, load, word] = found.map(|digits| u64::from_str_radix(digits, 16).unwrap());
    let pc = LOADED_AT + load;

    let wave = |kernel: &str| format!("wave_1: pc={pc:#x} {kernel}(stopped)\n");
    let dumps = [
        wave(""),
        wave(&format!("(kernel_code_entry={:#x} <stuck(int)>) ", LOADED_AT + entry)),
        wave("")
            + &format!(
                "Disassembly:\ncode object: file:///app#offset={offset}&size=1\nloaded at: [{LOADED_AT:#x}-{:#x}]\n",
                LOADED_AT + 0x10000
            ),
        format!(
            "se0.sa0.wgp0.simd0.wave0\nixSQ_WAVE_PC_LO: {:08x} | ixSQ_WAVE_PC_HI: 00007f00 | \
             ixSQ_WAVE_HW_ID2: 08000102 |\npgm[8@{pc:#x} + 0x0 ] = {word:#010x}\n",
            pc as u32
        ),
    ];
    let with_program = |dump: &str| {
        wavedbg().args(&["triage", "-", "--program"]).arg(&program).input(dump).finish()
    };
    let line = line_of("tests/programs/waves/hangs.hip", "// spins");
    for (dump, is_assumed) in dumps.iter().zip([true, false, false, true]) {
        let run = with_program(dump);
        assert_eq!(run.stderr.contains("is assumed to be loaded"), is_assumed, "{run:#?}");
        Finished { stdout: squeezed(&run.stdout), ..run }.assert_prints(&[
            &format!(" stuck(int)+{} hangs.hip:{line} flat_load_b32 ", load - entry),
            &format!(
                "; hangs.hip:{line} while (flag == 0) {{}} // spins\n=> {pc:#x}: flat_load_b32 "
            ),
        ]);
    }
    let foreign = with_program(&sample("umr-table.txt"));
    assert!(foreign.stderr.contains("cannot be placed in this code"), "{foreign:#?}");
    assert_eq!(foreign.stdout, triage(&sample("umr-table.txt")).stdout);
}

#[test]
fn many_places_still_fit_one_screen() {
    let wave =
        |number: u64| format!("wave_{number}: pc={:#x} (running)\n", 0x1000 + number % 50 * 4);
    let log: String = (0..200).map(wave).collect();
    let brief = triage(&log).stdout;
    assert!(
        brief.lines().count() < 24 && brief.contains("and 160 waves in 40 more groups"),
        "{brief}"
    );
    let all = wavedbg().args(&["triage", "--all", "-"]).input(&log).finish().stdout;
    assert_eq!(all.matches("running").count(), 50);
}

#[test]
fn a_file_with_no_waves_says_so_and_fails() {
    let fault = "Memory access fault by GPU node-1 (Agent handle: 0x10) on address 0x1000.";
    for text in ["", "No active waves!\n", "1 2 3\n\u{0}\u{7f}", fault] {
        let run = triage(text);
        assert!(run.stderr.starts_with("wavedbg: no waves in -."), "{run:#?}");
        assert_eq!((run.status, run.stdout.as_str()), (125, ""));
        assert_eq!(run.stderr.contains(fault), text == fault);
    }
    for (path, why) in [("/no/such/file", "No such file"), ("/usr", "must be a Mesa hang report")] {
        let run = wavedbg().args(&["triage", path]).finish();
        assert!(run.status == 125 && run.stderr.contains(why), "{run:#?}");
    }
}

#[test]
fn a_file_with_no_waves_is_named_among_others() {
    let log = repository("tests/dumps/debug-agent.log");
    let done = wavedbg().arg("triage").arg(log).arg("/dev/null").finish();
    assert_eq!((done.status, &*done.stderr), (0, "wavedbg: warning: no waves in /dev/null\n"));
}
