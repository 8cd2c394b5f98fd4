//! What the dumps say, with the waves grouped as they are read.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;

use machine::gpu::Slot;

pub(crate) const GROUP_LIMIT: usize = 100_000;
/// Past these, more of the same is dropped.
const CODE_LIMIT: usize = 200_000;
const NOTE_LIMIT: usize = 8;
const NAME_LIMIT: usize = 3;
const LOADED_LIMIT: usize = 1000;
/// In characters, of any one text that is kept.
const TEXT_LIMIT: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Umr,
    Mesa,
    DebugAgent,
    Core,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["umr", "Mesa", "the ROCm debug agent", "a core file"][*self as usize])
    }
}

/// What the waves of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stand {
    pub pc: u64,
    /// Only umr tells it.
    pub vmid: Option<u32>,
    /// A stop reason, or what the status register says. It may be empty.
    pub state: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub stand: Stand,
    pub waves: u64,
    /// What the dump calls the first few.
    pub names: Vec<String>,
    /// The words at the PC, from the first wave's instruction buffer.
    pub fetched: Vec<u32>,
}

/// What a dump shows at one address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub word: Option<u32>,
    /// The instruction that starts here, as the dump spells it.
    pub text: Option<String>,
    /// `FILE:LINE`, and that line if it is given.
    pub source: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    /// The end of the part that the dump shows.
    pub end: u64,
}

/// A code object that was loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loaded {
    pub range: Range<u64>,
    /// Where it lies in its file.
    pub file_offset: Option<u64>,
}

/// Waves that are left out, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    /// With registers that no real wave has.
    pub junk: u64,
    /// In the place of a wave that came before.
    pub repeated: u64,
    pub cut_off: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dump {
    pub formats: BTreeSet<Format>,
    /// The largest first, but for those that a core file shows at fault.
    pub groups: Vec<Group>,
    /// By VMID and address.
    pub code: BTreeMap<(Option<u32>, u64), Code>,
    /// By the address of their entry.
    pub functions: BTreeMap<u64, Function>,
    pub loaded: Vec<Loaded>,
    /// What the driver or the runtime said about the fault.
    pub notes: Vec<String>,
    /// The chip, if the dump names it.
    pub chip: Option<String>,
    /// Whether the waves have the ids of gfx9, rather than of RDNA. `None` if there is no telling.
    pub is_gfx9: Option<bool>,
    pub skipped: Skipped,
}

impl Dump {
    pub fn waves(&self) -> u64 {
        self.groups.iter().map(|group| group.waves).sum()
    }

    /// The code in `range` as the waves of `vmid` see it.
    pub fn code_in(&self, vmid: Option<u32>, range: Range<u64>) -> Vec<(u64, &Code)> {
        let within = |vmid| self.code.range((vmid, range.start)..(vmid, range.end));
        let vmid = if within(vmid).next().is_some() { vmid } else { None };
        within(vmid).map(|(&(_, address), code)| (address, code)).collect()
    }

    /// The function around `pc`, with its entry.
    pub fn function_at(&self, pc: u64) -> Option<(u64, &Function)> {
        let (&entry, function) = self.functions.range(..=pc).next_back()?;
        (pc < function.end).then_some((entry, function))
    }
}

pub(crate) struct Wave {
    pub format: Format,
    pub stand: Stand,
    pub name: String,
    pub slot: Option<Slot>,
    pub fetched: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Collector {
    pub dump: Dump,
    groups: BTreeMap<Stand, Group>,
    /// For each slot, the last wave there: its input, format and PC.
    slots: HashMap<Slot, (usize, Format, u64)>,
    /// Counts the files and folders that were named.
    input: usize,
    /// Whether the last of those has told of a wave.
    pub has_wave: bool,
    overflowed: bool,
}

fn shortened(text: &str) -> String {
    text.chars().take(TEXT_LIMIT).collect()
}

impl Collector {
    pub fn begin_input(&mut self) {
        self.input += 1;
        self.has_wave = false;
    }

    pub fn add_wave(&mut self, wave: Wave) {
        let Wave { format, mut stand, name, slot, fetched } = wave;
        self.has_wave = true;
        self.dump.formats.insert(format);
        if let Some(slot) = slot {
            let known = self.slots.get(&slot).copied();
            // Mesa's report has the same waves twice: in its own words, and in umr's, which say more.
            match known.filter(|&(input, _, pc)| input == self.input || pc == stand.pc) {
                Some((_, Format::Umr, _)) if format == Format::Mesa => return,
                Some((_, Format::Mesa, pc)) if format == Format::Umr => self.withdraw(pc),
                Some((input, ..)) if input == self.input => return self.dump.skipped.repeated += 1,
                _ => {}
            }
            self.slots.insert(slot, (self.input, format, stand.pc));
        }
        stand.state = shortened(&stand.state);
        self.add_waves(stand, 1, Some(name), fetched);
    }

    /// Takes back one of Mesa's waves.
    fn withdraw(&mut self, pc: u64) {
        let stand = Stand { pc, vmid: None, state: String::new() };
        if let Entry::Occupied(mut group) = self.groups.entry(stand) {
            group.get_mut().waves -= 1;
            if group.get().waves == 0 {
                group.remove();
            }
        }
    }

    pub fn add_waves(&mut self, stand: Stand, waves: u64, name: Option<String>, fetched: Vec<u32>) {
        self.has_wave = true;
        if self.groups.len() == GROUP_LIMIT && !self.groups.contains_key(&stand) {
            self.overflowed = true;
            return;
        }
        let empty =
            |stand: &Stand| Group { stand: stand.clone(), waves: 0, names: Vec::new(), fetched };
        let group = self.groups.entry(stand).or_insert_with_key(empty);
        group.waves += waves;
        group.names.extend(name.filter(|_| group.names.len() < NAME_LIMIT));
    }

    /// Keeps what is new about this address.
    pub fn add_code(&mut self, vmid: Option<u32>, address: u64, code: Code) {
        if self.dump.code.len() < CODE_LIMIT {
            let known = self.dump.code.entry((vmid, address)).or_default();
            known.word = known.word.or(code.word);
            known.text = known.text.take().or(code.text.as_deref().map(shortened));
            let source = code.source.map(|(place, line)| (shortened(&place), shortened(&line)));
            known.source = known.source.take().or(source);
        }
    }

    /// Notes that the function at `entry` reaches at least as far as `address`.
    pub fn add_function(&mut self, name: &str, entry: u64, address: u64) {
        if self.dump.functions.len() < LOADED_LIMIT || self.dump.functions.contains_key(&entry) {
            let new = || Function { name: shortened(name), end: 0 };
            let function = self.dump.functions.entry(entry).or_insert_with(new);
            function.end = function.end.max(address.saturating_add(4));
        }
    }

    pub fn add_loaded(&mut self, loaded: Loaded) {
        if self.dump.loaded.len() < LOADED_LIMIT && !self.dump.loaded.contains(&loaded) {
            self.dump.loaded.push(loaded);
        }
    }

    pub fn note_if_fault(&mut self, line: &str) {
        let lead_in = pattern!(concat!(
            r"(?:OFFLOAD ERROR: memory|Memory) access fault by GPU.*|Queue error ?[(:].*",
            r"|System event \(.*|(?:Faulting|Failing VM) page: .*"
        ));
        if let Some(note) = lead_in.find(line).map(|found| shortened(found.as_str()))
            && self.dump.notes.len() < NOTE_LIMIT
            && !self.dump.notes.contains(&note)
        {
            self.dump.notes.push(note);
        }
    }

    pub fn finish(mut self) -> Option<Dump> {
        // umr knows no source lines, but Mesa may have given them for the same code.
        let mut in_vmids = self.dump.code.split_off(&(Some(0), 0));
        for (&(_, address), code) in &mut in_vmids {
            let same = self.dump.code.get(&(None, address)).filter(|it| it.word == code.word);
            code.source = same.and_then(|same| same.source.clone());
        }
        self.dump.code.append(&mut in_vmids);
        self.dump.groups = self.groups.into_values().collect();
        self.dump.groups.sort_by_key(|group| std::cmp::Reverse(group.waves));
        (!self.overflowed).then_some(self.dump)
    }
}
