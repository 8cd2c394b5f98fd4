//! The ELF container: segments of memory, and notes.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use machine::reason;

/// 64-bit and little-endian.
const MAGIC: [u8; 7] = *b"\x7fELF\x02\x01\x01";
const CORE: u16 = 4;
const X86_64: u16 = 62;
const AMDGPU: u16 = 224;
const AMDGPU_HSA: u8 = 64;
const LOAD: u32 = 1;
const NOTE: u32 = 4;
/// In place of the number of segments, which is then in the first section's header.
const TOO_MANY: u16 = 0xffff;
const SECTION_BYTES: usize = 64;
const SECTION_INFO: usize = 44;
const MOST_SEGMENTS: u64 = 1 << 22;
const MOST_NOTE_BYTES: u64 = 256 << 20;

pub const READABLE: u32 = 4;
pub const WRITABLE: u32 = 2;
pub const EXECUTABLE: u32 = 1;

/// A note's owner and type.
pub type NoteKind = (&'static str, u32);
pub const GPU_STATE: NoteKind = ("AMDGPU", 33);

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct FileHeader {
    magic: [u8; 7],
    os_abi: [u8; 9],
    kind: u16,
    machine: u16,
    version: u32,
    entry: u64,
    segments_at: u64,
    sections_at: u64,
    flags: u32,
    own_bytes: u16,
    segment_bytes: u16,
    segments: u16,
    section_bytes: u16,
    sections: u16,
    section_names: u16,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Segment {
    kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    physical: u64,
    /// How much of it the file should hold.
    pub stored: u64,
    pub bytes: u64,
    alignment: u64,
}

impl Segment {
    pub fn of_memory(address: u64, bytes: u64, flags: u32, offset: u64) -> Self {
        let (physical, alignment) = (0, 1);
        Self { kind: LOAD, flags, offset, address, physical, stored: bytes, bytes, alignment }
    }
}

fn header_of(file: &File) -> Option<FileHeader> {
    let mut header = FileHeader::new_zeroed();
    file.read_exact_at(header.as_mut_bytes(), 0).ok()?;
    (header.magic == MAGIC && header.kind == CORE).then_some(header)
}

pub fn is_core(path: &Path) -> bool {
    kfd::open_regular(path).is_ok_and(|file| header_of(&file).is_some())
}

/// One core file.
pub struct Part {
    pub file: File,
    pub length: u64,
    /// The length that its segments call for.
    pub full_length: u64,
    /// By ascending address.
    pub segments: Vec<Segment>,
    /// Each with its owner and type.
    notes: Vec<(Vec<u8>, u32, Vec<u8>)>,
}

impl Part {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = kfd::open_regular(path).map_err(reason)?;
        let length = file.metadata().map_err(reason)?.len();
        let header = header_of(&file).ok_or("it is not a core dump")?;
        if ![X86_64, AMDGPU].contains(&header.machine) {
            return Err("it is the core of neither an x86-64 program nor an AMD GPU".into());
        }
        let read = |offset: u64, bytes: u64| {
            let mut part = vec![0; bytes.min(length.saturating_sub(offset)) as usize];
            file.read_exact_at(&mut part, offset).map(|()| part).map_err(reason)
        };
        let count = match header.segments {
            TOO_MANY => {
                let info = read(header.sections_at.saturating_add(SECTION_INFO as u64), 4)?;
                u32::read_from_bytes(&info).map_or(MOST_SEGMENTS, u64::from)
            }
            count => count.into(),
        };
        let table =
            read(header.segments_at, count.min(MOST_SEGMENTS) * size_of::<Segment>() as u64)?;
        let all =
            table.chunks(size_of::<Segment>()).filter_map(|it| Segment::read_from_bytes(it).ok());
        let (mut segments, mut notes, mut full_length) = (Vec::new(), Vec::new(), length);
        let mut room = MOST_NOTE_BYTES;
        for segment in
            all.filter(|segment| [LOAD, NOTE].contains(&segment.kind) && segment.stored > 0)
        {
            full_length = full_length.max(segment.offset.saturating_add(segment.stored));
            if segment.kind == LOAD {
                segments.push(segment);
            } else {
                let bytes = read(segment.offset, segment.stored.min(room))?;
                room -= bytes.len() as u64;
                let mut rest = &bytes[..];
                notes.extend(std::iter::from_fn(|| take_note(&mut rest)));
            }
        }
        segments.sort_by_key(|segment| segment.address);
        Ok(Self { file, length, full_length, segments, notes })
    }

    /// In the file's order.
    pub fn notes(&self, owner: &str) -> impl Iterator<Item = (u32, &[u8])> {
        let owned = self.notes.iter().filter(move |note| note.0 == owner.as_bytes());
        owned.map(|(_, kind, body)| (*kind, &body[..]))
    }

    pub fn note(&self, (owner, kind): NoteKind) -> Option<&[u8]> {
        self.notes(owner).find(|note| note.0 == kind).map(|note| note.1)
    }
}

fn take_note(rest: &mut &[u8]) -> Option<(Vec<u8>, u32, Vec<u8>)> {
    let [owner_bytes, body_bytes, kind] =
        <[u32; 3]>::read_from_bytes(rest.split_off(..12)?).ok()?;
    let mut take = |bytes: u32| {
        let taken = rest.get(..bytes as usize)?;
        *rest = rest.get(taken.len().next_multiple_of(4)..).unwrap_or_default();
        Some(taken)
    };
    let owner = take(owner_bytes)?.split(|&byte| byte == 0).next().filter(|it| !it.is_empty())?;
    Some((owner.into(), kind, take(body_bytes)?.into()))
}

pub fn encode_note((owner, kind): NoteKind, body: &[u8]) -> Vec<u8> {
    let mut note = [owner.len() as u32 + 1, body.len() as u32, kind].as_bytes().to_vec();
    for part in [&[owner.as_bytes(), &[0]].concat(), body] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}

/// All that comes before the memory. Its length does not depend on what the segments say.
pub fn encode_start(has_host: bool, notes: &[u8], segments: &[Segment]) -> Vec<u8> {
    let count = segments.len() + 1;
    let table_end = size_of::<FileHeader>() + count * size_of::<Segment>();
    let mut header = FileHeader {
        magic: MAGIC,
        kind: CORE,
        machine: if has_host { X86_64 } else { AMDGPU },
        version: 1,
        segments_at: size_of::<FileHeader>() as u64,
        own_bytes: size_of::<FileHeader>() as u16,
        segment_bytes: size_of::<Segment>() as u16,
        segments: count.min(TOO_MANY.into()) as u16,
        ..FileHeader::new_zeroed()
    };
    header.os_abi[0] = if has_host { 0 } else { AMDGPU_HSA };
    let mut section = Vec::new();
    if header.segments == TOO_MANY {
        section.resize(SECTION_BYTES, 0);
        section[SECTION_INFO..][..4].copy_from_slice((count as u32).as_bytes());
        (header.sections_at, header.sections) = (table_end as u64, 1);
        header.section_bytes = SECTION_BYTES as u16;
    }
    let (offset, stored) = ((table_end + section.len()) as u64, notes.len() as u64);
    let of_notes = Segment { kind: NOTE, offset, stored, alignment: 4, ..Segment::new_zeroed() };
    [header.as_bytes(), of_notes.as_bytes(), segments.as_bytes(), &section, notes].concat()
}
