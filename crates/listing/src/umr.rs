//! umr's view of a shader: one line for each word, with the waves that stand there.

use machine::gpu::Slot;

use crate::{Census, Decoded, Target};

/// This many end markers in a row are padding, and so end a shader.
const MARKERS_AT_END: usize = 5;

/// The size of the shader that `code` starts with; `code` reaches to the end of its mapping.
/// `None` if it has no end marker.
pub fn shader_size(target: Target, code: &[u8], stop_at_first: bool) -> Option<usize> {
    let needed = if stop_at_first { 1 } else { MARKERS_AT_END };
    let (mut last, mut in_a_row) = (None, 0);
    for Decoded { address, instruction, .. } in target.decode(0, code) {
        if instruction.is_ok_and(|known| matches!(known.op.name(), "s_endpgm" | "s_code_end")) {
            (last, in_a_row) = (Some(address as usize + 4), in_a_row + 1);
        } else {
            in_a_row = 0;
        }
        if in_a_row == needed {
            return last.map(|end| end - 4 * (needed - 1));
        }
    }
    last
}

pub struct View<'a> {
    pub target: Target,
    pub vmid: u32,
    /// Where the shader starts.
    pub base: u64,
    /// The address to mark.
    pub pc: Option<u64>,
    pub census: &'a Census,
    /// Whether to say where on the chip each wave is.
    pub name_waves: bool,
}

impl View<'_> {
    /// The lines for `size` bytes at `offset` in the shader. `code` starts there too, and may go
    /// on, so that an instruction which the end cuts in two still has its text.
    pub fn lines<'a>(
        &'a self,
        offset: u64,
        code: &'a [u8],
        size: usize,
    ) -> impl Iterator<Item = String> {
        let start = self.base.wrapping_add(offset);
        let words = self.target.decode(start, code).flat_map(|decoded| {
            let texts = [decoded.assembly()].into_iter().chain(std::iter::repeat(";;".into()));
            decoded.words().zip(texts).collect::<Vec<_>>()
        });
        let addresses = (0..size as u64).step_by(4).map(move |within| start.wrapping_add(within));
        let body = addresses
            .clone()
            .zip(words)
            .map(|(address, (word, text))| self.line(address, word, &text));
        let summary = self.census.share(self.vmid, addresses).map(|share| share.summary());
        body.chain(["End of disassembly.\n".into()]).chain(summary)
    }

    fn line(&self, address: u64, word: u32, text: &str) -> String {
        let Self { vmid, base, .. } = *self;
        let mark = if self.pc == Some(address) { '*' } else { ' ' };
        let offset = address.wrapping_sub(base);
        let mut line =
            format!(" {mark}  pgm[{vmid}@{base:#x} + 0x{offset:<4x}] = {word:#010x}\t{text:<60}\t");
        for Slot { engine, array, unit, simd, wave } in self.census.slots(vmid, address) {
            if self.name_waves {
                line += &format!("[se{engine}.sh{array}.cu{unit}.simd{simd}.wave{wave}] ");
            }
        }
        line.extend(self.census.share(vmid, [address]).map(|share| share.to_string()));
        line + "\n"
    }
}

#[cfg(test)]
mod tests {
    use isa::Chip;

    use super::*;

    const NOP: u32 = 0xbf80_0000;
    const CODE_END: u32 = 0xbf9f_0000;
    /// Each chip with its `s_endpgm`, its `s_barrier`, and an `s_mov_b32 s0` that takes a literal.
    const CHIPS: [(&str, u32, u32, u32); 2] = [
        ("gfx90a", 0xbf81_0000, 0xbf8a_0000, 0xbe80_00ff),
        ("gfx1100", 0xbfb0_0000, 0xbfbd_0000, 0xbe80_00ff),
    ];

    fn target(chip: &str) -> Target {
        Target::of(Chip::from_name(chip).unwrap())
    }

    fn bytes(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn words_in(chip: &str, words: &[u32], stop_at_first: bool) -> Option<usize> {
        shader_size(target(chip), &bytes(words), stop_at_first).map(|size| size / 4)
    }

    #[test]
    fn the_end_is_found_as_umr_finds_it() {
        for (chip, end, _, mov) in CHIPS {
            let padded = [NOP, end, NOP, end, end, end, end, end, NOP, end];
            assert_eq!(words_in(chip, &padded, false), Some(4));
            assert_eq!(words_in(chip, &padded, true), Some(2));
            assert_eq!(words_in(chip, &[end, end, end, end, NOP, end, NOP, NOP], false), Some(6));
            assert_eq!(words_in(chip, &[mov, end, end, end, end, end, NOP, end], false), Some(8));
            assert_eq!(words_in(chip, &[mov, end, NOP, end], true), Some(4));
            assert_eq!(words_in(chip, &[NOP, mov, end], false), None);
        }
    }

    #[test]
    fn markers_are_the_chips_own() {
        let (old, new) = (CHIPS[0].1, CHIPS[1].1);
        let code = [old, new, CODE_END, CODE_END, CODE_END, CODE_END, NOP];
        assert_eq!(words_in("gfx1100", &code, true), Some(2));
        assert_eq!(words_in("gfx1100", &code, false), Some(2));
        assert_eq!(words_in("gfx90a", &code, false), Some(1));
    }

    #[test]
    fn waves_count_by_vmid_and_pc() {
        for (chip, end, barrier, mov) in CHIPS {
            let mut census = Census::default();
            let slot = |wave| Slot { unit: 1, simd: 2, wave, ..Slot::default() };
            census.add(1, 0x40_1010, slot(0));
            census.add(2, 0x40_1010, slot(1));
            census.add(1, 0x40_1010, slot(2));
            let (target, pc) = (target(chip), Some(0x40_1010));
            let view =
                View { target, vmid: 1, base: 0x40_1000, pc, census: &census, name_waves: true };
            let text: String = view.lines(8, &bytes(&[mov, 0x1234, barrier, end]), 12).collect();
            let expected = format!(
                "    pgm[1@0x401000 + 0x8   ] = 0xbe8000ff\t{:60}\t\n    \
                 pgm[1@0x401000 + 0xc   ] = 0x00001234\t{:60}\t\n \
                 *  pgm[1@0x401000 + 0x10  ] = {barrier:#x}\t{:60}\t\
                 [se0.sh0.cu1.simd2.wave0] [se0.sh0.cu1.simd2.wave2] [  2 waves ( 66 %)]\n\
                 End of disassembly.\n\t2 waves in this shader (out of 3 active waves)\n",
                "s_mov_b32 s0, 0x1234", ";;", "s_barrier",
            );
            assert_eq!(text, expected);
        }
    }
}
