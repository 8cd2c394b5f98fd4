//! The code around a PC: from the program if it is at hand, and else from the dump.

use dumps::{Dump, Group};
use isa::{Chip, Family};
use listing::{Image, Placements, Sources, Target};

/// How many instructions are shown on each side of a PC.
const BEFORE: usize = 4;
const AFTER: usize = 2;
/// Enough for those.
const REACH: u64 = 64;

pub struct Evidence<'a> {
    dump: &'a Dump,
    images: &'a [Image],
    placements: Placements<'a>,
    sources: Sources,
    /// The chip, if the user or the dump names it.
    chip: Option<&'static Chip>,
    /// The chip that words were decoded for, only because of the dump's layout.
    pub assumed_chip: Option<&'static Chip>,
}

#[derive(Default)]
pub struct Excerpt {
    /// The function's name, and its entry in the dump's addresses.
    pub function: Option<(String, u64)>,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub address: u64,
    pub text: String,
    /// `FILE:LINE`, and that line.
    pub source: Option<(String, String)>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        dump: &'a Dump,
        images: &'a [Image],
        placements: Placements<'a>,
        chip: Option<&'static Chip>,
    ) -> Self {
        let chip = chip.or_else(|| Chip::from_name(dump.chip.as_ref()?));
        Self { dump, images, placements, sources: Sources::default(), chip, assumed_chip: None }
    }

    pub fn around(&mut self, group: &Group) -> Excerpt {
        let pc = group.stand.pc;
        let mut excerpt = match self.placements.locate(&group.stand) {
            Some((image, address)) => {
                self.in_image(&self.images[image], address, pc.wrapping_sub(address))
            }
            None => self.in_dump(group),
        };
        let here = excerpt.lines.partition_point(|line| line.address < pc);
        excerpt.lines.truncate(here + 1 + AFTER);
        excerpt.lines.drain(..here.saturating_sub(BEFORE));
        excerpt
    }

    fn in_image(&mut self, image: &Image, address: u64, bias: u64) -> Excerpt {
        let function = image.function_at(address);
        // Instructions can only be told apart from a start that is known.
        let start = image.pieces().into_iter().find(|piece| piece.contains(&address));
        let range = start.map_or(address..address, |piece| {
            piece.start..piece.end.min(address.saturating_add(REACH))
        });
        let rows = image.rows(range).filter(|row| row.address.saturating_add(REACH) >= address);
        let lines = rows.map(|row| Line {
            address: row.address.wrapping_add(bias),
            text: row.text,
            source: image
                .user_position_at(row.address)
                .map(|at| (Sources::place(&at), self.sources.line(&at).trim().into())),
        });
        Excerpt {
            lines: lines.collect(),
            function: function.map(|label| (label.title(), label.address.wrapping_add(bias))),
        }
    }

    fn in_dump(&mut self, group: &Group) -> Excerpt {
        let pc = group.stand.pc;
        let function =
            self.dump.function_at(pc).map(|(entry, function)| (function.name.clone(), entry));
        let code =
            self.dump.code_in(group.stand.vmid, pc.saturating_sub(REACH)..pc.saturating_add(REACH));
        let spelt = code.iter().filter_map(|&(address, code)| {
            Some(Line { address, text: code.text.clone()?, source: code.source.clone() })
        });
        let mut lines: Vec<_> = spelt.collect();
        if lines.iter().all(|line| line.address != pc) {
            // Words before the PC may start in the middle of an instruction, so they are left out.
            let from_pc =
                code.iter().skip_while(|(address, _)| *address < pc).zip((0..).step_by(4));
            let words: Vec<_> = from_pc
                .map_while(|(&(address, code), offset)| {
                    code.word.filter(|_| address - pc == offset)
                })
                .collect();
            lines = if words.is_empty() {
                self.decode(pc, &group.fetched, 1)
            } else {
                self.decode(pc, &words, 1 + AFTER)
            };
        }
        Excerpt { function, lines }
    }

    fn decode(&mut self, pc: u64, words: &[u32], count: usize) -> Vec<Line> {
        let Some(first) = words.first() else { return Vec::new() };
        // The gfx9 chips share nearly all their encodings; the generations of RDNA do not.
        let assumed =
            (self.chip.is_none() && self.dump.is_gfx9 == Some(true)).then(|| Family::Gfx906.chip());
        self.assumed_chip = self.assumed_chip.or(assumed);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let decoded =
            self.chip.or(assumed).into_iter().flat_map(|chip| Target::of(chip).decode(pc, &bytes));
        let known = decoded
            .take(count)
            .map_while(|decoded| Some((decoded.address, decoded.instruction.ok()?)));
        let mut lines: Vec<_> = known
            .map(|(address, known)| Line { address, text: known.to_string(), source: None })
            .collect();
        if lines.is_empty() {
            lines.push(Line { address: pc, text: format!(".long {first:#010x}"), source: None });
        }
        lines
    }
}
