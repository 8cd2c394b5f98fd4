//! A note of our own, which other readers pass over. It keeps what the simulator knows of a bad
//! access and hardware does not: the address, and the lanes.

use machine::gpu::{Access, Dim3, Fault};
use machine::{Address, LaneMask, Space};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::elf::NoteKind;

/// The type ends in the version. Binutils would take a small one for a note of the kernel's.
pub const FAULTS: NoteKind = ("wavedbg", 0x5744_0001);
const ACCESSES: [Access; 3] = [Access::Read, Access::Write, Access::ReadWrite];

/// A wave, as its save area knows it: its queue, its packet's slot, its work-group and its number.
pub type Identity = (u32, (u32, Dim3, u32));

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Entry {
    queue: u32,
    slot: u32,
    group: Dim3,
    index_in_group: u32,
    /// Its number in DWARF.
    space: u16,
    access: u16,
    bytes: u32,
    offset: u64,
    lanes: u64,
}

/// Nothing for any other kind of fault.
pub fn encode((queue, (slot, group, index_in_group)): Identity, fault: &Fault) -> Vec<u8> {
    let &Fault::Memory { address, access, bytes, lanes } = fault else { return Vec::new() };
    let access = ACCESSES.iter().position(|&it| it == access).unwrap_or(0) as u16;
    let (space, offset, lanes) = (address.space.dwarf_number() as u16, address.offset, lanes.0);
    Entry { queue, slot, group, index_in_group, space, access, bytes, offset, lanes }
        .as_bytes()
        .into()
}

pub fn decode(note: &[u8]) -> impl Iterator<Item = (Identity, Fault)> {
    note.chunks(size_of::<Entry>()).filter_map(|bytes| {
        let entry = Entry::read_from_bytes(bytes).ok()?;
        let fault = Fault::Memory {
            address: Address::new(Space::from_dwarf(entry.space.into())?, entry.offset),
            access: *ACCESSES.get(usize::from(entry.access))?,
            bytes: entry.bytes,
            lanes: LaneMask(entry.lanes),
        };
        Some(((entry.queue, (entry.slot, entry.group, entry.index_in_group)), fault))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_stays_as_it_is() {
        let sample: [u32; 12] = [2, 7, 1, 0, 0, 3, 0x1_0003, 4, 0x200, 0, 0xf0, 1];
        let (address, lanes) = (Address::new(Space::Local, 0x200), LaneMask(0x1_0000_00f0));
        let fault = Fault::Memory { address, access: Access::Write, bytes: 4, lanes };
        let wave = (2, (7, [1, 0, 0], 3));
        assert_eq!(encode(wave, &fault), sample.as_bytes());
        assert_eq!(Vec::from_iter(decode(sample.as_bytes())), [(wave, fault)]);
    }
}
