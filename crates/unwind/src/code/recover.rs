//! Reads the caller's registers from where the facts say that they are.

use isa::slot;
use machine::{Address, LaneMask, Register, Space};
use symbols::{Error, Location, Machine, Piece, Result, Storage};

use super::facts::{Base, Coverage, Facts, Holder, STACK_POINTER, Value};
use crate::{S32, Unwound, known};

const RETURN_ADDRESS: u8 = 30;
const LAST_SCALAR: u8 = 105;

struct Recovery<'a> {
    facts: &'a Facts,
    frame: &'a mut dyn Machine,
    stack_scale: u32,
    wave_size: u32,
    /// The stack pointer on entry.
    stack_pointer: u32,
    /// The lanes that were active on entry.
    entry_mask: LaneMask,
}

pub fn caller(facts: &Facts, stack_scale: u32, frame: &mut dyn Machine) -> Result<Unwound> {
    let wave_size = frame.architecture().wave_size();
    let entry_mask = LaneMask::default();
    let mut recovery =
        Recovery { facts, frame, stack_scale, wave_size, stack_pointer: 0, entry_mask };
    let lost = |what| Error::Other(format!("the {what} was not saved"));
    recovery.stack_pointer = recovery.entry_stack_pointer().ok_or_else(|| lost("stack pointer"))?;
    recovery.entry_mask = recovery.entry_mask();
    let [low, high] = [0, 1].map(|word| recovery.entry_scalar(RETURN_ADDRESS + word));
    let pc = words(low.zip(high).ok_or_else(|| lost("return address")).map(<[_; 2]>::from)?);
    let return_address = Some(pc.read_number(recovery.frame, 8)?);
    let mut saved = vec![
        (Register::Pc, pc),
        (S32, known(recovery.stack_pointer.into())),
        (Register::Exec, known(recovery.entry_mask.0)),
    ];
    recovery.add_changed_registers(&mut saved);
    let cfa = recovery.scratch(recovery.stack_pointer, 0);
    Ok(Unwound { cfa, return_address, is_signal_frame: false, saved })
}

fn words(locations: impl IntoIterator<Item = Location>) -> Location {
    let pieces = locations.into_iter().map(|location| Piece { location, bits: 32 });
    Storage::Composite(pieces.collect()).into()
}

fn scalar_location(register: u8) -> Option<Location> {
    let half =
        |whole, first: u8| Location::register(whole).offset_bytes(4 * i64::from(register - first));
    Some(match register {
        0..=LAST_SCALAR => Location::register(Register::Scalar(register.into())),
        _ if register & !1 == slot::VCC => half(Register::Vcc, slot::VCC),
        _ if register & !1 == slot::EXEC => half(Register::Exec, slot::EXEC),
        _ => return None,
    })
}

impl Recovery<'_> {
    fn read(&mut self, location: &Location) -> Option<u32> {
        location.read_number(self.frame, 4).ok().map(|word| word as u32)
    }

    /// The row of scratch that lies `offset` of a lane's bytes past a stack address.
    fn scratch(&self, stack_address: u32, offset: i32) -> Address {
        let in_lane = (stack_address / self.stack_scale).wrapping_add_signed(offset);
        Address::new(Space::PrivateWave, u64::from(in_lane) * u64::from(self.wave_size))
    }

    fn location(&self, holder: Holder) -> Location {
        match holder {
            Holder::Register(register) => Location::register(register),
            Holder::Slot(Base::Aligned { add, mask }, offset) => {
                let aligned = self.stack_pointer.wrapping_add_signed(add) & mask.cast_unsigned();
                Location::memory(self.scratch(aligned, offset))
            }
            Holder::Slot(_, offset) => Location::memory(self.scratch(self.stack_pointer, offset)),
        }
    }

    /// Every place that holds a wanted value, the most trusted first.
    fn copies(&self, is_wanted: impl Fn(Value) -> bool) -> Vec<Kept> {
        let mut copies = Vec::new();
        for (holder, contents) in &self.facts.holders {
            let uniform = contents.uniform.zip(self.entry_mask.lowest());
            let lanes = contents.lanes.iter().map(|(lane, value)| (*value, u32::from(*lane)));
            for (value, lane) in lanes.chain(uniform).filter(|(value, _)| is_wanted(*value)) {
                let location = self.location(*holder).offset_bytes(4 * i64::from(lane));
                copies.push(Kept {
                    value,
                    location,
                    is_doubtful: contents.has_crossed_call,
                    is_in_lane: true,
                });
            }
        }
        for register in 0..super::facts::SLOTS as u8 {
            let value = self.facts.scalar(register).filter(|value| is_wanted(*value));
            if let Some((value, location)) =
                value.and_then(|value| Some((value, scalar_location(register)?)))
            {
                let is_doubtful = self.facts.crossed_call >> register & 1 != 0;
                copies.push(Kept { value, location, is_doubtful, is_in_lane: false });
            }
        }
        copies.sort_by_key(|copy| copy.is_doubtful);
        copies
    }

    fn entry_stack_pointer(&mut self) -> Option<u32> {
        // The stack, frame and base pointers.
        (STACK_POINTER..=STACK_POINTER + 2).find_map(|register| {
            match self.facts.scalar(register)? {
                Value::Sum(Base::Entry(STACK_POINTER), offset) => Some(
                    self.read(&scalar_location(register)?)?.wrapping_sub(offset.cast_unsigned()),
                ),
                _ => None,
            }
        })
    }

    /// Code that turns lanes off keeps masks to turn them on again, so together those have all the
    /// lanes that came in.
    fn entry_mask(&mut self) -> LaneMask {
        let mut mask = 0;
        for half in 0..(self.wave_size / 32) as u8 {
            let copies =
                self.copies(|value| value != Value::ZERO && value.is_within_entry_mask(half));
            let exact = copies.iter().position(|c| !c.is_doubtful && c.value != Value::Lanes(half));
            let exact = exact.and_then(|index| self.read(&copies[index].location));
            let word = exact.unwrap_or_else(|| {
                // Scalar registers that a callee was free to change would add lanes at random.
                let is_kept = |copy: &&Kept| !copy.is_doubtful || copy.is_in_lane;
                copies
                    .iter()
                    .filter(is_kept)
                    .filter_map(|c| self.read(&c.location))
                    .fold(0, |a, b| a | b)
            });
            mask |= u64::from(word) << (32 * half);
        }
        LaneMask(mask)
    }

    fn entry_scalar(&mut self, register: u8) -> Option<Location> {
        let copies = self.copies(|value| value == Value::entry(register));
        copies.into_iter().map(|copy| copy.location).find(|location| self.read(location).is_some())
    }

    fn entry_vector(&self, register: Register) -> Location {
        let copies = self.facts.holders.iter().filter_map(|(holder, contents)| {
            let (original, coverage) = contents.entry.filter(|_| !contents.has_crossed_call)?;
            (original == register).then_some((*holder, coverage))
        });
        let Some((holder, coverage)) = copies.min_by_key(|(_, coverage)| *coverage as u8) else {
            return Location::UNDEFINED;
        };
        let (copy, own) = (self.location(holder), Location::register(register));
        let lane = |lane: u32| match (coverage, self.entry_mask.contains(lane)) {
            (Coverage::ActiveOnEntry, false) => own.offset_bytes(4 * i64::from(lane)),
            (Coverage::InactiveOnEntry, true) => Location::UNDEFINED,
            _ => copy.offset_bytes(4 * i64::from(lane)),
        };
        if coverage == Coverage::All { copy.clone() } else { words((0..self.wave_size).map(lane)) }
    }

    fn add_changed_registers(&mut self, saved: &mut Vec<(Register, Location)>) {
        for register in (0..=LAST_SCALAR).filter(|register| *register != STACK_POINTER) {
            if self.facts.scalar(register) != Some(Value::entry(register)) {
                let location = self.entry_scalar(register).unwrap_or(Location::UNDEFINED);
                saved.push((Register::Scalar(register.into()), location));
            }
        }
        for (holder, contents) in &self.facts.holders {
            match *holder {
                Holder::Register(register) if contents.entry != Some((register, Coverage::All)) => {
                    saved.push((register, self.entry_vector(register)));
                }
                _ => {}
            }
        }
    }
}

/// A place that holds a scalar value.
struct Kept {
    value: Value,
    location: Location,
    is_doubtful: bool,
    is_in_lane: bool,
}
