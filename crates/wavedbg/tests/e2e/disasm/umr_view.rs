//! The exact text of `vm-disasm`. The words are those of each chip's manual.

use std::fs;

use regex::Regex;
use testkit::Finished;

use crate::wavedbg;

struct Chip {
    name: &'static str,
    wave_size: u32,
    end: u32,
    sleep: u32,
    /// The kernel's words, up to its `s_endpgm`.
    kernel: [u32; 5],
    /// Where the third wave goes: a unit has four SIMDs on gfx9, and two on gfx11.
    third_slot: &'static str,
}

const CHIPS: [Chip; 2] = [
    Chip {
        name: "gfx906",
        wave_size: 64,
        end: 0xbf81_0000,
        sleep: 0xbf8e_0000,
        kernel: [0x7e04_0500, 0xbf06_8002, 0xbf84_0001, 0xbf82_ffff, 0xbf8a_0000],
        third_slot: "simd2.wave0",
    },
    Chip {
        name: "gfx1100",
        wave_size: 32,
        end: 0xbfb0_0000,
        sleep: 0xbf83_0000,
        kernel: [0x7e04_0500, 0xbf06_8002, 0xbfa1_0001, 0xbfa0_ffff, 0xbfbd_0000],
        third_slot: "simd0.wave1",
    },
];

const KERNEL: [&str; 6] = [
    "v_readfirstlane_b32 s2, v0",
    "s_cmp_eq_u32 s2, 0",
    "s_cbranch_scc0 1",
    "s_branch 65535",
    "s_barrier",
    "s_endpgm",
];
const END: &str = "End of disassembly.\n";

impl Chip {
    /// What each command prints once the first wave spins, with the shader's address as `BASE`.
    /// The kernel's argument is a buffer that holds a little shader.
    fn debug<const N: usize>(&self, waves: u32, commands: [&str; N]) -> ([String; N], Finished) {
        let folder = tempfile::tempdir().unwrap();
        let (launch, code) = (folder.path().join("launch.toml"), super::shader(self.name));
        let (block, Self { end, sleep, .. }) = (waves * self.wave_size, self);
        let buffer =
            format!("[[argument]]\ntype = 'u32'\nvalues = [{end}, {sleep}, {end}, {sleep}]");
        let text = format!("version = 1\ncode = {code:?}\ngrid = 1\nblock = {block}\n{buffer}");
        fs::write(&launch, text).unwrap();
        let start = ["break stuck", "run", "delete", "break *spin", "continue"];
        let commands = commands.iter().flat_map(|command| ["echo <cut>", command]);
        let run = wavedbg().batch(&launch, &start.into_iter().chain(commands).collect::<Vec<_>>());
        let text = Regex::new("@0x[0-9a-f]+").unwrap().replace_all(&run.stdout, "@BASE");
        let parts: Vec<String> = text.split("<cut>").skip(1).map(Into::into).collect();
        (parts.try_into().unwrap_or_else(|_| panic!("{run:#?}")), run)
    }

    /// The kernel's lines, with the texts that follow its spin and its barrier.
    fn kernel(&self, vmid: u32, [spin, barrier]: [&str; 2]) -> Vec<String> {
        let words = self.kernel.into_iter().chain([self.end]).zip(KERNEL).enumerate();
        let lines = words.map(|(index, (word, text))| match index {
            3 if vmid == 1 => line(vmid, 12, word, text).replacen("  ", " *", 1) + spin + "\n",
            4 => line(vmid, 16, word, text) + barrier + "\n",
            _ => line(vmid, 4 * index, word, text) + "\n",
        });
        lines.collect()
    }
}

fn line(vmid: u32, offset: usize, word: u32, text: &str) -> String {
    format!("    pgm[{vmid}@BASE + 0x{offset:<4x}] = 0x{word:08x}\t{text:60}\t")
}

/// A shader with no wave in it.
fn empty(rows: &[(u32, &str)]) -> String {
    let lines =
        rows.iter().enumerate().map(|(index, &(word, text))| line(1, 4 * index, word, text));
    lines.map(|line| line + "\n").collect::<String>() + END
}

#[test]
fn each_way_of_finding_the_end() {
    for chip in &CHIPS {
        let ([five, literal, early, object, first, mapping, sized], run) = chip.debug(
            4,
            [
                "vm-disasm stuck",
                "vm-disasm literal",
                "vm-disasm -early-term literal",
                "vm-disasm last",
                "vm-disasm -early-term last",
                "vm-disasm *(long *) ((long) $s1 << 32 | (unsigned) $s0)",
                "vm-disasm literal 4",
            ],
        );
        let kernel = chip.kernel(1, ["[  1 waves ( 25 %)]", "[  3 waves ( 75 %)]"]).concat();
        let summary = "\t4 waves in this shader (out of 4 active waves)\n";
        assert_eq!(five, kernel + END + summary, "{run:#?}");

        let (end, moves) = ((chip.end, "s_endpgm"), format!("s_mov_b32 s0, {:#x}", chip.end));
        let (moves, operand) = ((0xbe80_00ff, moves.as_str()), (chip.end, ";;"));
        let sleep = (chip.sleep + 1, "s_sleep 1");
        assert_eq!(literal, empty(&[moves, operand, end, end, end, end, sleep, end]));
        assert_eq!(early, empty(&[moves, operand, end]));
        assert_eq!(object, empty(&[end, (chip.sleep + 2, "s_sleep 2"), end]));
        assert_eq!(first, empty(&[end]));
        assert_eq!(mapping, empty(&[end, (chip.sleep, "s_sleep 0"), end]), "{run:#?}");
        assert_eq!(sized, empty(&[moves]));
    }
}

#[test]
fn waves_are_named_and_counted_in_their_own_vmid() {
    for chip in &CHIPS {
        let ([bits, offset, elsewhere], run) = chip.debug(
            3,
            ["vm-disasm -bits stuck", "vm-disasm -offset 16 1@stuck", "vm-disasm 2@stuck"],
        );
        let spin = "[se0.sh0.cu0.simd0.wave0] [  1 waves ( 33 %)]";
        let barrier = &format!(
            "[se0.sh0.cu0.simd1.wave0] [se0.sh0.cu0.{}] [  2 waves ( 66 %)]",
            chip.third_slot
        );
        let summary =
            |waves| format!("{END}\t{waves} waves in this shader (out of 3 active waves)\n");
        assert_eq!(bits, chip.kernel(1, [spin, barrier]).concat() + &summary(3), "{run:#?}");
        assert_eq!(offset, chip.kernel(1, ["", "[  2 waves ( 66 %)]"])[4..].concat() + &summary(2));
        assert_eq!(elsewhere, chip.kernel(2, ["", ""]).concat() + END);
        assert!(run.stderr.contains("its waves are in VMID 1"), "{run:#?}");
    }
}

#[test]
fn mistakes_are_named() {
    let mistakes = [
        ("vm-disasm", "Usage: vm-disasm"),
        ("vm-disasm -loud stuck", "Usage: vm-disasm"),
        ("vm-disasm -offset 24 stuck", "past the end of the shader, which has 24 bytes"),
        ("vm-disasm $pc + 2", "must be multiples of 4"),
        ("vm-disasm stuck 0x7fffffff", "The size must be from 0 to"),
        ("vm-disasm 16", "Cannot access memory at address 0x10"),
        ("vm-disasm (char *) last + 12", "No s_endpgm or s_code_end follows"),
        ("info waves 1", "does not take any arguments"),
    ];
    let (printed, run) = CHIPS[0].debug(1, mistakes.map(|(command, _)| command));
    assert_eq!(printed.concat(), "");
    let errors: Vec<_> = run.stderr.lines().rev().take(mistakes.len()).collect();
    for ((_, expected), error) in mistakes.iter().rev().zip(errors) {
        assert!(error.contains(expected), "{expected:?} in {run:#?}");
    }
}
