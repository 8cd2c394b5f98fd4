//! The copy engine.

use sim::{Actor, RuntimeEvent};
use wire::{Copy, Pitched, Source};

use super::{Memory, PAGE, Process, Role, grouped};
use crate::Failure;

/// Far above any real copy; it bounds the time that a wild one takes.
const ROW_LIMIT: u64 = 1 << 26;
const CHUNK: u64 = 1 << 20;

/// Where the bytes of one side of a copy really are.
#[derive(Clone, Copy)]
enum Place {
    Arena(*mut u8),
    Host(Process, u64),
}

impl Memory {
    pub fn copy(&mut self, copy: &Copy, by: Actor) -> Result<(), Failure> {
        let &Copy { width, height, depth, .. } = copy;
        if u64::from(height) * u64::from(depth) > ROW_LIMIT {
            let limit = grouped(ROW_LIMIT);
            return Err(Failure::limit(format!("a copy has more than {limit} rows")));
        }
        if width == 0 || height == 0 {
            return Ok(());
        }
        for (z, y) in (0..depth).flat_map(|z| (0..height).map(move |y| (z, y))) {
            let row = |side: &Pitched| {
                let steps = [side.row.wrapping_mul(y.into()), side.plane.wrapping_mul(z.into())];
                steps.into_iter().fold(side.address, u64::wrapping_add)
            };
            match &copy.from {
                Source::Memory { memory } => {
                    self.copy_row(row(&copy.to), row(memory), width, by)?
                }
                Source::Pattern { word } => self.fill_row(row(&copy.to), *word, width, by)?,
            }
        }
        Ok(())
    }

    fn copy_row(&mut self, to: u64, from: u64, bytes: u64, by: Actor) -> Result<(), Failure> {
        let (target, source) = (self.place(to, bytes, "to")?, self.place(from, bytes, "from")?);
        let (seen_to, seen_from) = (self.if_mapped(to), self.if_mapped(from));
        self.simulator.notify(&RuntimeEvent::Copy { by, to: seen_to, from: seen_from, bytes });
        // SAFETY: `place` has checked that what is in the arena lies wholly inside it.
        let moved = unsafe {
            match (target, source) {
                (Place::Arena(to), Place::Arena(from)) => {
                    to.copy_from(from, bytes as usize);
                    true
                }
                (Place::Arena(to), Place::Host(host, from)) => {
                    host.transfer(from, to, bytes, false)
                }
                (Place::Host(host, to), Place::Arena(from)) => host.transfer(to, from, bytes, true),
                (Place::Host(host, to), Place::Host(_, from)) => chunks(bytes).all(|(at, size)| {
                    let mut buffer = vec![0; size];
                    host.read(from + at, &mut buffer) && host.write(to + at, &buffer)
                }),
            }
        };
        let what = || format!("a copy of {} bytes from {from:#x} to {to:#x}", grouped(bytes));
        if moved { Ok(()) } else { Err(host_failure(&what())) }
    }

    fn fill_row(&mut self, to: u64, word: u32, bytes: u64, by: Actor) -> Result<(), Failure> {
        let target = self.place(to, bytes, "to")?;
        self.simulator.notify(&RuntimeEvent::Copy {
            by,
            to: self.if_mapped(to),
            from: None,
            bytes,
        });
        let pattern = word.to_le_bytes().repeat(bytes.min(CHUNK).div_ceil(4) as usize);
        let filled = chunks(bytes).all(|(at, size)| match target {
            Place::Arena(_) => self.arena.write(to + at, &pattern[..size]).is_some(),
            Place::Host(host, to) => host.write(to + at, &pattern[..size]),
        });
        if filled { Ok(()) } else { Err(host_failure(&format!("a fill at {to:#x}"))) }
    }

    fn if_mapped(&self, address: u64) -> Option<u64> {
        let locked =
            self.locked.range(..=address).next_back().is_some_and(|(_, &end)| address < end);
        (locked || self.arena.contains(address)).then_some(address)
    }

    fn place(&self, address: u64, bytes: u64, side: &str) -> Result<Place, Failure> {
        let end = address.checked_add(bytes);
        let (first_bad, place) = match self.region_at(address) {
            Some((start, region)) => {
                let limit = (start + region.bytes).next_multiple_of(PAGE);
                let place = match region.role {
                    Role::Alias { host } => {
                        self.on_host(host.wrapping_add(address).wrapping_sub(start))
                    }
                    _ => self.arena.pointer(address, bytes).map(Place::Arena),
                };
                (limit, place.filter(|_| end.is_some_and(|end| end <= limit)))
            }
            None if self.arena.contains(address) || end.is_none() => (address, None),
            None => (address, self.on_host(address)),
        };
        place.ok_or_else(|| {
            let near = self.describe(first_bad).map_or_else(String::new, |near| format!(", {near}"));
            let size = grouped(bytes);
            Failure::defect(format!(
                "a copy of {size} bytes {side} {address:#x} reaches unmapped memory at {first_bad:#x}{near}"
            ))
        })
    }

    fn on_host(&self, address: u64) -> Option<Place> {
        self.process.map(|process| Place::Host(process, address))
    }
}

/// Offsets and sizes.
fn chunks(bytes: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..bytes).step_by(CHUNK as usize).map(move |at| (at, (bytes - at).min(CHUNK) as usize))
}

/// Explains the system call that has just failed.
fn host_failure(what: &str) -> Failure {
    let error = std::io::Error::last_os_error();
    match error.raw_os_error() {
        Some(libc::EFAULT) => Failure::defect(format!("{what} reaches unmapped host memory")),
        _ => Failure::limit(format!("{what} cannot reach the program's memory: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_empty_planes_does_nothing() {
        let chip = isa::Family::Gfx90a.chip();
        let config =
            sim::Config { chip, gpus: 1, compute_units: 1, seed: 0, threads: 1, debugger: false };
        let mut memory = Memory::new(config, None, 1 << 40, 1 << 30).unwrap();
        let copy = Copy {
            to: Pitched { address: 0, row: 0, plane: 0 },
            from: Source::Pattern { word: 0 },
            width: 4,
            height: 0,
            depth: u32::MAX,
            after: Vec::new(),
            completion: 0,
        };
        assert_eq!(memory.copy(&copy, Actor::Host), Ok(()));
    }
}
