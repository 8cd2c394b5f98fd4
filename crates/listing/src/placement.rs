//! Works out where a file's code was loaded when a dump was taken.

use std::str::FromStr;

use dumps::{Code, Dump, Group, Stand};

use crate::Image;

/// Loaders put a code object at a multiple of this.
const PAGE: u64 = 4096;
/// How far around a PC the dump's code is compared with the file's.
const WINDOW: u64 = 256;
/// How many of the largest groups are searched for.
const SEARCHES: usize = 64;
/// Fewer words than this may agree by chance.
const CONVINCING: usize = 4;

/// `[VMID@]ADDRESS`, the address in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadAddress {
    pub vmid: Option<u32>,
    pub address: u64,
}

impl FromStr for LoadAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected [VMID@]ADDRESS, such as 8@0x7f0000400000";
        let (vmid, address) =
            text.split_once('@').map_or((None, text), |(vmid, rest)| (Some(vmid), rest));
        Ok(Self {
            vmid: vmid.map(str::parse).transpose().map_err(|_| EXPECTED)?,
            address: u64::from_str_radix(address.trim_start_matches("0x"), 16)
                .map_err(|_| EXPECTED)?,
        })
    }
}

/// An image's index, and what was added to its addresses.
type Candidate = (usize, u64);

pub struct Placements<'a> {
    images: &'a [Image],
    /// Each with the VMID that it holds in; `None` for any.
    found: Vec<(Candidate, Option<u32>)>,
    /// The load addresses that have little to go on.
    assumed: Vec<u64>,
}

impl<'a> Placements<'a> {
    /// An image is placed only where the dump agrees with it, and with no other as well.
    pub fn find(dump: &Dump, images: &'a [Image], given: Option<LoadAddress>) -> Self {
        let mut placements = Self { images, found: Vec::new(), assumed: Vec::new() };
        let mut searches = 0;
        for group in &dump.groups {
            let is_elsewhere = given.is_some_and(|given| differ(given.vmid, group.stand.vmid));
            if searches < SEARCHES && !is_elsewhere && placements.locate(&group.stand).is_none() {
                searches += 1;
                let evidence = dump.code_in(
                    group.stand.vmid,
                    group.stand.pc.saturating_sub(WINDOW)..group.stand.pc.saturating_add(WINDOW),
                );
                let search = Search { dump, images, group, evidence };
                let told = search.as_told(given);
                let inferred = || search.by_code().filter(|_| given.is_none());
                let Some(found) = told.or_else(inferred) else { continue };
                if told.is_none() && search.agreement(found) < Some(CONVINCING) {
                    placements.assumed.push(found.1);
                }
                placements.found.push((found, group.stand.vmid));
            }
        }
        placements
    }

    /// A warning, if an image's place is only likely.
    pub fn doubt(&self) -> Option<String> {
        Some(format!(
            "the code is assumed to be loaded at {:#x}, which is the only place that fits the little \
             that the dump shows; --load-address says where it was",
            self.assumed.first()?
        ))
    }

    /// The index of the image that these waves stand in, and their address in it.
    pub fn locate(&self, stand: &Stand) -> Option<(usize, u64)> {
        let in_its_space = self.found.iter().filter(|(_, vmid)| !differ(*vmid, stand.vmid));
        let mut places =
            in_its_space.map(|&((image, bias), _)| (image, stand.pc.wrapping_sub(bias)));
        places.find(|&(image, address)| self.images[image].bytes_at(address).is_some())
    }
}

fn differ(one: Option<u32>, other: Option<u32>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

struct Search<'a> {
    dump: &'a Dump,
    images: &'a [Image],
    group: &'a Group,
    evidence: Vec<(u64, &'a Code)>,
}

impl Search<'_> {
    /// Goes by what the user or the dump says of addresses and names.
    fn as_told(&self, given: Option<LoadAddress>) -> Option<Candidate> {
        let pc = self.group.stand.pc;
        let everywhere = |bias| (0..self.images.len()).map(move |image| (image, bias));
        if let Some(given) = given {
            return self.best(&mut everywhere(given.address), 0);
        }
        let loaded = self.dump.loaded.iter().find(|loaded| loaded.range.contains(&pc));
        let by_offset = loaded.and_then(|loaded| {
            let is_it = |&(image, _): &Candidate| {
                loaded.file_offset.is_some() && self.images[image].file_offset == loaded.file_offset
            };
            self.best(&mut everywhere(loaded.range.start).filter(is_it), 0)
        });
        by_offset
            .or_else(|| self.best(&mut self.by_name().into_iter(), 0))
            .or_else(|| {
                self.best(
                    &mut everywhere(loaded?.range.start),
                    usize::from(!self.evidence.is_empty()),
                )
            })
            .or_else(|| self.best(&mut everywhere(0), 0))
    }

    /// Goes by the words and instructions that the dump shows. If it shows nothing at all, the
    /// place must be the only one possible.
    fn by_code(&self) -> Option<Candidate> {
        let Self { dump, group, evidence, .. } = self;
        let is_blank = evidence.is_empty() && group.fetched.is_empty() && dump.functions.is_empty();
        self.best(&mut self.by_alignment(), usize::from(!is_blank))
    }

    /// Where the functions that the dump names would put each image.
    fn by_name(&self) -> Vec<Candidate> {
        let pc = self.group.stand.pc;
        let functions = &self.dump.functions;
        let nearest =
            functions.range(..=pc).next_back().into_iter().chain(functions.range(pc..).next());
        let mut candidates = Vec::new();
        for (entry, function) in nearest {
            for (index, image) in self.images.iter().enumerate() {
                let named = image
                    .labels
                    .iter()
                    .filter(|l| l.name == function.name || l.title() == function.name);
                candidates.extend(named.map(|label| (index, entry.wrapping_sub(label.address))));
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// Every place that the loader's alignment allows.
    fn by_alignment(&self) -> impl Iterator<Item = Candidate> {
        let pc = self.group.stand.pc;
        self.images.iter().enumerate().flat_map(move |(index, image)| {
            let step = if image.is_linked() { PAGE } else { 4 };
            image.sections.iter().flat_map(move |(start, bytes)| {
                let offsets =
                    (pc.wrapping_sub(*start) % step..bytes.len() as u64).step_by(step as usize);
                offsets.map(move |offset| (index, pc.wrapping_sub(*start).wrapping_sub(offset)))
            })
        })
    }

    /// The candidate that agrees best with the dump, in `needed` things at least, unless it is a tie.
    fn best(
        &self,
        candidates: &mut dyn Iterator<Item = Candidate>,
        needed: usize,
    ) -> Option<Candidate> {
        let (mut best, mut top) = (None, None);
        for candidate in candidates {
            let score = self.agreement(candidate).filter(|&score| score >= needed);
            if score >= top {
                best = (score > top).then_some(candidate);
                top = score;
            }
        }
        best
    }

    /// How many words and instructions agree. `None` if more than a few do not: a dump may come
    /// from another LLVM, or start in the middle of an instruction.
    fn agreement(&self, (image, bias): Candidate) -> Option<usize> {
        let image = &self.images[image];
        let bytes = |address: u64| image.bytes_at(address.wrapping_sub(bias));
        let word = |address| bytes(address)?.first_chunk().map(|word| u32::from_le_bytes(*word));
        let at_pc = word(self.group.stand.pc)?;
        // The instruction buffer of a wave that was not halted may be stale, so it never disagrees.
        let (mut agree, mut disagree) =
            (usize::from(self.group.fetched.first() == Some(&at_pc)), 0);
        for &(address, code) in &self.evidence {
            let Some(rest) = bytes(address) else { continue };
            let same = match (code.word, &code.text) {
                (Some(shown), _) => word(address) == Some(shown),
                (None, Some(text)) => isa::decode(image.targets.chip, 64, rest)
                    .is_ok_and(|ours| text.split(' ').next() == Some(ours.mnemonic())),
                (None, None) => continue,
            };
            *(if same { &mut agree } else { &mut disagree }) += 1;
            if disagree * 8 > self.evidence.len() {
                return None;
            }
        }
        let others = self.dump.groups.iter().take(SEARCHES).filter(|other| {
            agree > 0
                && other.stand != self.group.stand
                && !differ(other.stand.vmid, self.group.stand.vmid)
                && other.fetched.first().is_some_and(|&first| word(other.stand.pc) == Some(first))
        });
        (disagree * 8 <= agree).then(|| agree + others.count())
    }
}
