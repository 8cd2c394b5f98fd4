//! Brings the ways of addressing to one form: a 32-bit value for each lane, added to an origin.

use alu::{LANES, Registers};
use machine::{Address, Space};

use super::Shape;
use crate::transfer::buffer::Buffer;
use crate::transfer::{Addressing, Transfer};

pub(super) enum Origin {
    /// The values are unsigned, and must not exceed `most`.
    Global {
        base: u64,
        most: i64,
    },
    Local(u32),
    Private(u32),
}

pub(super) struct Addresses<'a> {
    pub values: &'a [u32; LANES],
    /// The high words of pointers. The origin holds only if all active lanes have the same.
    pub high: Option<&'a [u32; LANES]>,
    pub origin: Origin,
}

impl<'a> Addresses<'a> {
    #[inline(always)]
    pub fn of(
        transfer: &Transfer,
        shape: &Shape,
        registers: &'a Registers,
        active_lane: usize,
    ) -> Option<Self> {
        let row = |row: Option<u16>| row.map_or(&[0; LANES], |row| registers.row(row));
        let anywhere = |base| Origin::Global { base, most: u32::MAX.into() };
        let (values, origin) = match transfer.addressing {
            Addressing::Local { row } => (registers.row(row), Origin::Local(0)),
            Addressing::Based { base, row } => {
                (registers.row(row?), anywhere(registers.pair(base)))
            }
            Addressing::Scratch { scalar, row: number } => {
                (row(number), Origin::Private(scalar.read(registers)))
            }
            Addressing::Pointer { row, generic } => {
                let high = registers.row(row + 1);
                let base = u64::from(high[active_lane]) << 32;
                let space = || Address::new(Space::Generic, base).resolve_generic().space;
                let origin = match if generic { space() } else { Space::Global } {
                    Space::Local => Origin::Local(0),
                    Space::PrivateLane => Origin::Private(0),
                    _ => anywhere(base),
                };
                return Some(Self { values: registers.row(row), high: Some(high), origin });
            }
            Addressing::Buffer { slot, scalar, index: None, row: number } => {
                let buffer = Buffer::at(registers, slot, transfer.generation);
                let scalar_offset = scalar.read(registers);
                let origin = match buffer.private_origin(scalar_offset, transfer.wave_size) {
                    Some(origin) => Origin::Private(origin),
                    None if shape.offset < 0 => return None,
                    None => Origin::Global {
                        base: buffer.base() + u64::from(scalar_offset),
                        most: buffer.raw_size(scalar_offset)? as i64
                            - i64::from(shape.offset)
                            - i64::from(shape.extent),
                    },
                };
                (row(number), origin)
            }
            _ => return None,
        };
        Some(Self { values, high: None, origin })
    }
}
