//! Finds the entry of `.eh_frame` or `.debug_frame` that describes an address.

use std::cell::OnceCell;
use std::ops::Range;

use gimli::{EndianSlice, Error, LittleEndian, Reader, Result};
use symbols::Module;

pub type Bytes = EndianSlice<'static, LittleEndian>;

/// `.eh_frame_hdr` as every linker writes it: version 1, then the encodings of its fields.
const USUAL_HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

/// Addresses here are the file's own.
pub struct Sections {
    module: Module,
    exceptions: Section,
    /// The address of `.eh_frame_hdr`, and its sorted pairs of code and entry, relative to that.
    search_table: Option<(u64, &'static [[u8; 8]])>,
    debug: OnceCell<Section>,
}

struct Section {
    bytes: &'static [u8],
    /// Where `.eh_frame` is loaded; `None` for `.debug_frame`.
    address: Option<u64>,
    /// The first address that each entry describes, and its offset; sorted.
    index: OnceCell<Vec<(u64, usize)>>,
}

/// What the descriptions of many functions share.
#[derive(Clone, Copy)]
pub struct Common {
    pub code_alignment: u64,
    pub data_alignment: i64,
    pub return_column: u64,
    pub is_signal_frame: bool,
    pub instructions: Bytes,
    pointer_encoding: u8,
    has_augmentation_data: bool,
}

pub struct Description {
    pub common: Common,
    pub range: Range<u64>,
    pub instructions: Bytes,
}

impl Sections {
    pub fn new(module: &Module) -> Self {
        let module = module.at(0);
        let address = |name| module.section(name).map(|section| section.range.start);
        let header = module.section_bytes(".eh_frame_hdr");
        let pairs = header.get(12..).filter(|_| header.starts_with(&USUAL_HEADER));
        Self {
            exceptions: Section::new(
                module.section_bytes(".eh_frame"),
                Some(address(".eh_frame").unwrap_or(0)),
            ),
            search_table: address(".eh_frame_hdr").zip(pairs.map(|pairs| pairs.as_chunks().0)),
            debug: OnceCell::new(),
            module,
        }
    }

    pub fn description(&self, pc: u64) -> Option<Description> {
        let offset = match self.search_table {
            Some((base, pairs)) => self.search(base, pairs, pc),
            None => self.exceptions.offset_for(pc),
        };
        self.exceptions.covering(offset, pc).or_else(|| {
            let debug = self
                .debug
                .get_or_init(|| Section::new(self.module.section_bytes(".debug_frame"), None));
            debug.covering(debug.offset_for(pc), pc)
        })
    }

    fn search(&self, base: u64, pairs: &[[u8; 8]], pc: u64) -> Option<usize> {
        let half = |pair: &[u8; 8], shift: u32| {
            base.wrapping_add_signed(((u64::from_le_bytes(*pair) >> shift) as i32).into())
        };
        let pair = pairs[..pairs.partition_point(|pair| half(pair, 0) <= pc)].last()?;
        half(pair, 32).checked_sub(self.exceptions.address?)?.try_into().ok()
    }
}

impl Section {
    fn new(bytes: &'static [u8], address: Option<u64>) -> Self {
        Self { bytes, address, index: OnceCell::new() }
    }

    fn covering(&self, offset: Option<usize>, pc: u64) -> Option<Description> {
        self.description(offset?).ok().filter(|description| description.range.contains(&pc))
    }

    fn offset_for(&self, pc: u64) -> Option<usize> {
        let index = self.index.get_or_init(|| {
            let next = |offset: &usize| {
                self.entry(*offset).ok().map(|entry| self.offset_of(entry) + entry.len())
            };
            let offsets = std::iter::successors(Some(0), next);
            let starts =
                offsets.filter_map(|at| Some((self.description(at).ok()?.range.start, at)));
            let mut index: Vec<_> = starts.collect();
            index.sort_unstable();
            index
        });
        Some(index[..index.partition_point(|(start, _)| *start <= pc)].last()?.1)
    }

    fn offset_of(&self, part: Bytes) -> usize {
        part.offset_from(Bytes::new(self.bytes, LittleEndian))
    }

    /// What follows an entry's length.
    fn entry(&self, offset: usize) -> Result<Bytes> {
        let mut input = Bytes::new(self.bytes, LittleEndian);
        input.skip(offset)?;
        let (length, _) = input.read_initial_length()?;
        input.split(length)
    }

    fn common(&self, offset: usize) -> Result<Common> {
        let mut input = self.entry(offset)?;
        input.skip(4)?;
        let version = input.read_u8()?;
        let augmentation = input.read_null_terminated_slice()?.slice();
        if version >= 4 {
            // The sizes of addresses and of segment selectors.
            input.skip(2)?;
        }
        let mut common = Common {
            code_alignment: input.read_uleb128()?,
            data_alignment: input.read_sleb128()?,
            return_column: if version == 1 {
                input.read_u8()?.into()
            } else {
                input.read_uleb128()?
            },
            is_signal_frame: augmentation.contains(&b'S'),
            instructions: input,
            pointer_encoding: 0,
            has_augmentation_data: augmentation.starts_with(b"z"),
        };
        if common.has_augmentation_data {
            let mut data = block(&mut common.instructions)?;
            for letter in augmentation {
                match letter {
                    b'R' => common.pointer_encoding = data.read_u8()?,
                    b'L' => data.skip(1)?,
                    b'P' => drop(data.read_u8().and_then(|encoding| number(&mut data, encoding))?),
                    _ => {}
                }
            }
        }
        Ok(common)
    }

    fn description(&self, offset: usize) -> Result<Description> {
        let mut input = self.entry(offset)?;
        let (here, link) = (self.offset_of(input), input.read_u32()? as usize);
        let common = match self.address {
            Some(_) => here.checked_sub(link).filter(|_| link != 0),
            None => Some(link),
        };
        let common = self.common(common.ok_or(Error::NoUnwindInfoForAddress)?)?;
        let is_relative = common.pointer_encoding & 0x70 == 0x10;
        let place = self.address.unwrap_or(0).wrapping_add(self.offset_of(input) as u64);
        let start = number(&mut input, common.pointer_encoding)?;
        let start = if is_relative { start.wrapping_add(place) } else { start };
        let range = start..start.saturating_add(number(&mut input, common.pointer_encoding)?);
        if common.has_augmentation_data {
            block(&mut input)?;
        }
        Ok(Description { common, range, instructions: input })
    }
}

/// Bytes that follow their count.
pub fn block(input: &mut Bytes) -> Result<Bytes> {
    let length = input.read_uleb128()?;
    input.split(length.try_into().unwrap_or(usize::MAX))
}

/// A number in the format that the low bits of a `DW_EH_PE` encoding name.
fn number(input: &mut Bytes, encoding: u8) -> Result<u64> {
    Ok(match encoding & 0x0f {
        0x01 => input.read_uleb128()?,
        0x02 => input.read_u16()?.into(),
        0x03 => input.read_u32()?.into(),
        0x09 => input.read_sleb128()?.cast_unsigned(),
        0x0a => i64::from(input.read_i16()?).cast_unsigned(),
        0x0b => i64::from(input.read_i32()?).cast_unsigned(),
        _ => input.read_u64()?,
    })
}
