//! The annotated shaders and the stray waves of a Mesa hang report.

use crate::dump::{Collector, Wave};
use crate::umr::{slot, slot_name};
use crate::{Code, Format, Stand, hex};

#[derive(Default)]
pub struct Parser {
    shader: Option<String>,
    source: Option<String>,
    /// The address of the last instruction, which the next waves stand at.
    pc: Option<u64>,
    /// The last address of any kind.
    latest: u64,
}

impl Parser {
    /// Says whether the line was Mesa's.
    pub fn read(&mut self, line: &str, is_whole: bool, to: &mut Collector) -> bool {
        let instruction = pattern!(concat!(
            r"(?:^|[ :\]|>])((?:(?:[sv]|ds|lds|t?buffer|flat|global|scratch|image)_\w+|exp(?:ort)?)(?: [^;\[]|[^;])*?) ?",
            r"(?:;([[:xdigit:] ]*))?\[ ?PC ?= ?0x([[:xdigit:]]{1,16}) ?, ?off ?= ?(\d{1,9})"
        ));
        let wave = pattern!(r"SE(\d\d?) SH(\d\d?) CU(\d\d?) SIMD(\d\d?) WAVE(\d\d?) EXEC(.*)");
        if let Some(found) = wave.captures(line) {
            self.add_wave(&found, line.contains("^ SE") || line.contains("^SE"), is_whole, to);
        } else if let Some(found) =
            line.contains("off").then(|| instruction.captures(line)).flatten()
        {
            self.add_instruction(&found, to);
        } else if let Some(found) =
            pattern!(r"((?:[A-Z][a-z]+ )+Shader(?: as \w+)?) - annotated disassembly")
                .captures(line)
        {
            *self = Self { shader: Some(found[1].into()), ..Self::default() };
        } else if let Some(found) = pattern!(r"// 0x[[:xdigit:]]+ (\S+:\d+):\d+").captures(line) {
            self.source = found[1].rsplit('/').next().map(Into::into);
        } else {
            return false;
        }
        true
    }

    fn add_instruction(&mut self, found: &regex::Captures, to: &mut Collector) {
        let pc = hex(&found[3]).unwrap_or(0);
        let source = self.source.clone().map(|place| (place, String::new()));
        to.add_code(None, pc, Code { word: None, text: Some(found[1].into()), source });
        let words = found.get(2).map_or("", |words| words.as_str()).split_whitespace();
        for (word, offset) in words.map_while(hex).zip((0..).step_by(4)) {
            to.add_code(
                None,
                pc.wrapping_add(offset),
                Code { word: Some(word as u32), ..Code::default() },
            );
        }
        if let Some(shader) = &self.shader {
            to.add_function(shader, pc.wrapping_sub(found[4].parse().unwrap_or(0)), pc);
        }
        (self.pc, self.latest) = (Some(pc), pc);
    }

    fn add_wave(
        &mut self,
        found: &regex::Captures,
        follows_instruction: bool,
        is_whole: bool,
        to: &mut Collector,
    ) {
        let own = pattern!(r"PC ?= ?(?:0x)?([[:xdigit:]]{1,16})")
            .captures(&found[6])
            .and_then(|pc| hex(&pc[1]));
        // The PC ends its line and has no fixed width, so a cut leaves it shorter than the others.
        let digits = |pc: u64| pc.checked_ilog(16);
        let own = own.filter(|&pc| is_whole || pc % 4 == 0 && digits(pc) >= digits(self.latest));
        let Some(pc) = own.or(self.pc.filter(|_| follows_instruction)) else {
            return to.dump.skipped.cut_off += 1;
        };
        self.latest = pc;
        // Mesa writes zeros where umr gives it no instruction.
        let words =
            pattern!(r"INST\d* ?= ?([[:xdigit:]]{8})(?: ([[:xdigit:]]{8}))?").captures(&found[6]);
        let words = words.iter().flat_map(|words| words.iter().skip(1).flatten());
        let mut fetched: Vec<_> =
            words.filter_map(|word| Some(hex(word.as_str())? as u32)).collect();
        if fetched.first() == Some(&0) {
            fetched.clear();
        }
        let (stand, slot) = (Stand { pc, vmid: None, state: String::new() }, slot(found));
        to.add_wave(Wave {
            format: Format::Mesa,
            stand,
            name: slot_name(slot, true),
            slot: Some(slot),
            fetched,
        });
    }
}
