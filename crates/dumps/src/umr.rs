//! umr's three layouts for waves: the old table, and the old and the current blocks of registers.

use std::collections::{BTreeMap, HashMap};

use machine::gpu::Slot;

use crate::dump::{Collector, Wave};
use crate::{Code, Format, Stand, hex};

/// The columns of a table whose heading is missing, as far as they matter.
const GFX9_COLUMNS: &str = "STATUS PC_HI PC_LO INST_DW0 INST_DW1 EXEC_HI EXEC_LO HW_ID";
const GFX10_COLUMNS: &str = "STATUS PC_HI PC_LO INST_DW0 EXEC_HI EXEC_LO HW_ID1 HW_ID2";
/// A gfx10 row has fewer words than this, and a gfx9 row does not.
const GFX9_ROW_LENGTH: usize = 18;
/// What a read of a register gives when it fails.
const FAILED_READS: [u32; 2] = [0xbebe_beef, 0xffff_ffff];

#[derive(Default)]
pub struct Parser {
    /// The table's register columns.
    columns: Option<Vec<String>>,
    open: Option<Registers>,
    has_waves: bool,
    /// The counts in an annotated disassembly, by VMID and PC.
    annotations: BTreeMap<(u32, u64), u64>,
}

struct Registers {
    slot: Slot,
    is_gfx9: bool,
    values: HashMap<String, u32>,
}

/// The same name for a register in each layout.
fn register_name(name: &str) -> String {
    let name = name.to_ascii_uppercase();
    name.trim_start_matches("IXSQ_").trim_start_matches("SQ_").trim_start_matches("WAVE_").into()
}

/// From five numbers, of which the first is capture 1.
pub fn slot(found: &regex::Captures) -> Slot {
    let [engine, array, unit, simd, wave] = [1, 2, 3, 4, 5].map(|n| found[n].parse().unwrap_or(0));
    Slot { engine, array, unit, simd, wave }
}

pub fn slot_name(slot: Slot, is_gfx9: bool) -> String {
    let Slot { engine, array, unit, simd, wave } = slot;
    let (arrays, units) = if is_gfx9 { ("sh", "cu") } else { ("sa", "wgp") };
    format!("se{engine}.{arrays}{array}.{units}{unit}.simd{simd}.wave{wave}")
}

impl Parser {
    /// Says whether the line was umr's.
    pub fn read(&mut self, line: &str, to: &mut Collector) -> bool {
        self.read_code(line, to) || self.read_table(line, to) || self.read_block(line, to)
    }

    pub fn finish(mut self, to: &mut Collector) {
        self.close(to);
        for (&(vmid, pc), &waves) in self.annotations.iter().filter(|_| !self.has_waves) {
            to.dump.formats.insert(Format::Umr);
            to.add_waves(
                Stand { pc, vmid: Some(vmid), state: String::new() },
                waves,
                None,
                Vec::new(),
            );
        }
    }

    fn read_code(&mut self, line: &str, to: &mut Collector) -> bool {
        let code = pattern!(concat!(
            r"pgm ?\[ ?(\d{1,4}) ?@ ?(?:0x)?([[:xdigit:]]{1,16})(?: ?\+ ?0x([[:xdigit:]]{1,8}))? ?\]",
            r" ?= ?(?:0x)?([[:xdigit:]]{8}) ?(.*?) ?(?:\[se\d.*?)?(?:\[ ?(\d{1,9}) waves \(.*)?$"
        ));
        let Some(found) = line.contains("pgm").then(|| code.captures(line)).flatten() else {
            return false;
        };
        let number = |index| found.get(index).and_then(|digits| hex(digits.as_str())).unwrap_or(0);
        let (vmid, address) = (found[1].parse().unwrap_or(0), number(2).wrapping_add(number(3)));
        let text = Some(found[5].to_owned()).filter(|text| text.starts_with(char::is_alphabetic));
        to.add_code(Some(vmid), address, Code { word: Some(number(4) as u32), text, source: None });
        if let Some(waves) = found.get(6).and_then(|count| count.as_str().parse().ok())
            && self.annotations.len() <= crate::dump::GROUP_LIMIT
        {
            self.annotations.insert((vmid, address), waves);
        }
        true
    }

    fn read_table(&mut self, line: &str, to: &mut Collector) -> bool {
        if let Some(found) = pattern!(r"SE S[HA] (?:CU|WGP) SIMD WAVE# (.*)").captures(line) {
            self.columns = Some(found[1].split(' ').map(register_name).collect());
            return true;
        }
        let row = pattern!(
            r"(?:^|[^0-9A-Za-z])(\d\d?) (\d\d?) (\d\d?) (\d\d?) (\d\d?) ([[:xdigit:]]{8}(?: .*)?)$"
        );
        let Some(found) = row.captures(line) else { return false };
        let words = found[6].split(' ').map_while(|word| hex(word).filter(|_| word.len() == 8));
        let words: Vec<u32> = words.map(|word| word as u32).collect();
        let usual = if words.len() < GFX9_ROW_LENGTH { GFX10_COLUMNS } else { GFX9_COLUMNS };
        let columns =
            self.columns.get_or_insert_with(|| usual.split(' ').map(Into::into).collect());
        let is_gfx9 = columns.iter().any(|column| column == "HW_ID");
        let values = columns.iter().cloned().zip(words).collect();
        self.close(to);
        self.open = Some(Registers { slot: slot(&found), is_gfx9, values });
        self.close(to);
        true
    }

    fn read_block(&mut self, line: &str, to: &mut Collector) -> bool {
        let id = pattern!(
            r"se(\d\d?)\.s[ha](\d\d?)\.(?:cu|wgp)(\d\d?)\.simd(\d\d?)\.wave(\d\d?)(?:$|[^\]\d])"
        );
        if let Some(found) = id.captures(line) {
            self.close(to);
            self.open = Some(Registers {
                slot: slot(&found),
                is_gfx9: found[0].contains(".cu"),
                values: HashMap::new(),
            });
            return true;
        }
        if let Some(found) = pattern!(r"(gfx[[:xdigit:]]{3,4})\.reg").captures(line) {
            to.dump.chip = Some(found[1].into());
        }
        let Some(open) = &mut self.open else { return false };
        let cell = pattern!(concat!(
            r"(?i-u)\b((?:ixSQ_|SQ_)?(?:WAVE_)?(?:STATUS|STATE_PRIV|PC_(?:LO|HI)|EXEC_(?:LO|HI)|HW_ID[12]?|INST_DW[01]))",
            r" ?(?:: ?|\[ ?)([[:xdigit:]]{8})\b"
        ));
        let mut is_ours = false;
        for found in cell.captures_iter(line) {
            open.values
                .entry(register_name(&found[1]))
                .or_insert(hex(&found[2]).unwrap_or(0) as u32);
            is_ours = true;
        }
        is_ours
    }

    fn close(&mut self, to: &mut Collector) {
        let Some(registers) = self.open.take() else { return };
        self.has_waves = true;
        match registers.wave() {
            None => to.dump.skipped.cut_off += 1,
            Some(_) if registers.is_junk() => to.dump.skipped.junk += 1,
            Some(wave) => {
                to.dump.is_gfx9 = Some(registers.is_gfx9);
                to.add_wave(wave);
            }
        }
    }
}

impl Registers {
    fn get(&self, name: &str) -> Option<u32> {
        self.values.get(name).copied()
    }

    /// `None` if a register that places the wave is missing.
    fn wave(&self) -> Option<Wave> {
        let pc = u64::from(self.get("PC_HI")?) << 32 | u64::from(self.get("PC_LO")?);
        let vmid = match self.get("HW_ID") {
            Some(id) => id >> 20 & 15,
            None => self.get("HW_ID2")? >> 24 & 15,
        };
        Some(Wave {
            format: Format::Umr,
            stand: Stand { pc, vmid: Some(vmid), state: self.state().into() },
            name: slot_name(self.slot, self.is_gfx9),
            slot: Some(self.slot),
            fetched: ["INST_DW0", "INST_DW1"]
                .into_iter()
                .map_while(|name| self.get(name))
                .collect(),
        })
    }

    /// `HALT` is left out, since umr halts the waves itself.
    fn state(&self) -> &'static str {
        const IN_BARRIER: u32 = 1 << 12;
        const TRAP: u32 = 1 << 14;
        const FATAL_HALT: u32 = 1 << 23;
        // gfx12, which has `STATE_PRIV`, moved the barrier's bit out of the status.
        let has_barrier_bit = self.get("STATE_PRIV").is_none();
        match self.get("STATUS").unwrap_or(0) {
            status if status & FATAL_HALT != 0 => "fatal halt",
            status if status & TRAP != 0 => "trap pending",
            status if status & IN_BARRIER != 0 && has_barrier_bit => "in barrier",
            _ => "",
        }
    }

    /// A wave that ends or moves during the read leaves zeros and other registers' values.
    fn is_junk(&self) -> bool {
        let value = |name| self.get(name).unwrap_or(0);
        let (high, low) = (value("PC_HI"), value("PC_LO"));
        let is_address = low.is_multiple_of(4)
            && (high, low) != (0, 0)
            && !(0x1_0000..0xffff_8000).contains(&high);
        let failed = ["STATUS", "HW_ID", "HW_ID1", "HW_ID2"]
            .iter()
            .any(|name| FAILED_READS.contains(&value(name)));
        let is_zeroed = value("HW_ID") | value("HW_ID1") | value("HW_ID2") == 0
            && (self.slot != Slot::default()
                || value("EXEC_LO") | value("EXEC_HI") == 0
                || value("INST_DW0") == 0);
        !is_address || failed || is_zeroed || self.get("STATUS") == Some(0)
    }
}
