//! The log of the ROCm debug agent.

use std::collections::BTreeMap;

use crate::dump::{Collector, GROUP_LIMIT, Wave};
use crate::{Code, Format, Loaded, Stand, hex};

#[derive(Default)]
pub struct Parser {
    /// Between a wave's heading and its code.
    in_registers: bool,
    listing: Option<Listing>,
    has_headings: bool,
    /// How many listings mark each PC. People often paste a listing without its wave.
    marked: BTreeMap<u64, u64>,
}

/// Where a function's disassembly has got to.
#[derive(Default)]
struct Listing {
    /// The agent may know none.
    function: Option<String>,
    pc: Option<u64>,
    /// What stood before the heading: a log's prefix, which the next lines have too.
    prefix: String,
    file_offset: Option<u64>,
    file: String,
    source: Option<(String, String)>,
}

impl Parser {
    /// A quick test for the rows of hex words that make up nearly all of a log.
    pub fn is_register_row(&self, raw: &[u8]) -> bool {
        self.in_registers
            && matches!(raw.last_chunk::<9>(), Some([b' ', word @ ..]) if word.iter().all(u8::is_ascii_hexdigit))
            && (raw.contains(&b'[') || raw.contains(&b':'))
            && !raw.contains(&b'=')
    }

    /// Says whether the line was the agent's.
    pub fn read(&mut self, line: &str, to: &mut Collector) -> bool {
        if let Some(found) = pattern!(r"wave_(\d{1,20}) ?: ?pc ?= ?(.*)").captures(line) {
            (self.in_registers, self.has_headings, self.listing) = (true, true, None);
            if wave(&found[1], &found[2], to).is_none() {
                to.dump.skipped.cut_off += 1;
            }
        } else if let Some(found) =
            pattern!(r"(\d{1,9}) wavefront\(s\) found in @PC: ?0x([[:xdigit:]]{1,16})")
                .captures(line)
        {
            let stand = Stand { pc: hex(&found[2]).unwrap_or(0), vmid: None, state: String::new() };
            to.dump.formats.insert(Format::DebugAgent);
            to.add_waves(stand, found[1].parse().unwrap_or(0), None, Vec::new());
        } else if let Some(found) =
            pattern!(r"^(.*)Disassembly(?: for function (.*))?:$").captures(line)
        {
            let (prefix, function) =
                (found[1].into(), found.get(2).map(|name| name.as_str().into()));
            self.in_registers = false;
            self.listing = Some(Listing { function, prefix, ..Listing::default() });
        } else if self.listing.is_some() && line.contains("End of disassembly") {
            self.listing = None;
        } else {
            let Some(listing) = &mut self.listing else { return false };
            let is_ours = listing.read(line, to);
            if let Some(pc) = listing.pc.take().filter(|_| self.marked.len() <= GROUP_LIMIT) {
                *self.marked.entry(pc).or_default() += 1;
            }
            return is_ours;
        }
        true
    }

    pub fn finish(self, to: &mut Collector) {
        for (pc, waves) in self.marked.into_iter().filter(|_| !self.has_headings) {
            to.dump.formats.insert(Format::DebugAgent);
            to.add_waves(Stand { pc, vmid: None, state: String::new() }, waves, None, Vec::new());
        }
    }
}

/// `rest` follows `pc=`. Without the state at its end, the line was cut off.
fn wave(number: &str, rest: &str, to: &mut Collector) -> Option<()> {
    let found = pattern!(
        r"^0x([[:xdigit:]]{1,16}) (.*)\( ?(?:stopped(?: ?, ?reason ?:([^)]*))?|(running)) ?\)"
    )
    .captures(rest)?;
    let pc = hex(&found[1])?;
    let state = found.get(3).or(found.get(4)).map_or("stopped", |state| state.as_str());
    let stand = Stand { pc, vmid: None, state: state.replace(' ', "") };
    let name = format!("wave_{number}");
    to.add_wave(Wave { format: Format::DebugAgent, stand, name, slot: None, fetched: Vec::new() });
    if let Some(kernel) =
        pattern!(r"kernel_code_entry ?= ?0x([[:xdigit:]]{1,16}) <(.*)>").captures(&found[2])
    {
        // The PC may be in a function that the kernel calls, so only the entry is known to be its.
        hex(&kernel[1]).inspect(|&entry| to.add_function(&kernel[2], entry, entry));
    }
    Some(())
}

impl Listing {
    fn read(&mut self, line: &str, to: &mut Collector) -> bool {
        let instruction = pattern!(
            r"(=> ?)?\b0x([[:xdigit:]]{1,16}) ?(?:< ?([+-]\d{1,9}) ?> ?)?: ?([a-z]\w*_[^#]+|exp[^#]*)"
        );
        if let Some(found) = instruction.captures(line) {
            let address = hex(&found[2]).unwrap_or(0);
            self.pc = found.get(1).map(|_| address);
            let code = Code {
                word: None,
                text: Some(found[4].trim_end().into()),
                source: self.source.clone(),
            };
            to.add_code(None, address, code);
            let offset = found.get(3).and_then(|offset| offset.as_str().parse::<i64>().ok());
            if let Some((function, offset)) = self.function.as_ref().zip(offset) {
                to.add_function(function, address.wrapping_add_signed(-offset), address);
            }
        } else if let Some(found) =
            pattern!(r"code object: (\w+):.*offset=(0x)?([[:xdigit:]]+)").captures(line)
        {
            let offset =
                if found.get(2).is_some() { hex(&found[3]) } else { found[3].parse().ok() };
            self.file_offset = offset.filter(|_| &found[1] == "file");
        } else if let Some(found) =
            pattern!(r"loaded at: \[ ?0x([[:xdigit:]]+) ?[-,] ?0x([[:xdigit:]]+) ?\]")
                .captures(line)
        {
            let range = hex(&found[1]).unwrap_or(0)..hex(&found[2]).unwrap_or(0);
            to.add_loaded(Loaded { range, file_offset: self.file_offset });
        } else {
            return self.read_source(self.without_prefix(line));
        }
        true
    }

    fn read_source(&mut self, line: &str) -> bool {
        let (first, text) = line.split_once(' ').unwrap_or((line, ""));
        if let Ok(number) = first.parse::<u32>() {
            let text = if text.ends_with(": No such file or directory.") { "" } else { text };
            self.source = Some((format!("{}:{number}", self.file), text.into()));
        } else if let Some(file) = line.strip_suffix(':').filter(|file| file.contains(['.', '/'])) {
            self.file = file.rsplit('/').next().unwrap_or(file).into();
        } else {
            return false;
        }
        true
    }

    /// Prefixes differ, as times do, but they have the same number of words.
    fn without_prefix<'a>(&self, line: &'a str) -> &'a str {
        let (words, joined) = (self.prefix.matches(' ').count(), self.prefix.rsplit(' ').next());
        let rest = line.splitn(words + 1, ' ').nth(words).unwrap_or_default();
        rest.get(joined.map_or(0, str::len)..).unwrap_or_default().trim_start()
    }
}
