//! Memory in every address space, and watchpoints on it.

use kfd::Memory;
use machine::gpu::{Access, Lane, Watch, WatchId, WaveId};
use machine::{Address, Space};
use target::{Error, Result};

use super::Hardware;
use crate::api::{self, GLOBAL_SPACE, Handle, NO_LANE, Status};

/// The longest instruction that a breakpoint can be.
const LONGEST_TRAP: u64 = 8;

pub struct Watched {
    /// One watch register covers only an aligned power of two.
    pub handles: Vec<Handle>,
    address: u64,
    /// As we last saw it.
    value: Vec<u8>,
}

impl Hardware {
    /// The GPU's global memory is the process's, in which the host hides its own breakpoints.
    pub(super) fn read(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        let Address { space: Space::Global, offset } = address.resolve_generic() else {
            self.hold_queues(true)?;
            let (api, process) = (self.api, self.process.handle);
            return self.transfer(
                lane,
                address,
                bytes.len(),
                |[wave, space, at], index, done, size| {
                    // SAFETY: the size is that of the rest of the bytes.
                    unsafe {
                        (api.read_memory)(
                            process,
                            wave,
                            index,
                            space,
                            at,
                            size,
                            bytes[done..].as_mut_ptr(),
                        )
                    }
                },
            );
        };
        let read = self.client.read(offset, bytes);
        for (at, original) in self.originals(offset, bytes.len()) {
            bytes[at] = *original;
        }
        read
    }

    pub(super) fn write(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &[u8],
    ) -> Result<()> {
        let Address { space: Space::Global, offset } = address.resolve_generic() else {
            return self.write_through_library(lane, address, bytes);
        };
        self.client.host()?.write_memory(offset, bytes)?;
        self.originals(offset, bytes.len()).for_each(|(at, original)| *original = bytes[at]);
        let near = self.process.breakpoints.range(near(offset, bytes.len()));
        let traps: Vec<_> = near.map(|(&at, breakpoint)| (at, breakpoint.trap.clone())).collect();
        traps.into_iter().try_for_each(|(at, trap)| self.write_code(at, &trap))
    }

    /// The bytes that breakpoints have replaced in a range, each with its index in that range.
    fn originals(&mut self, address: u64, bytes: usize) -> impl Iterator<Item = (usize, &mut u8)> {
        let all = self.process.breakpoints.range_mut(near(address, bytes));
        let all = all.flat_map(|(&start, breakpoint)| (start..).zip(&mut breakpoint.original));
        all.map(move |(at, byte)| (at.wrapping_sub(address) as usize, byte))
            .filter(move |(index, _)| *index < bytes)
    }

    pub(super) fn write_through_library(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &[u8],
    ) -> Result<()> {
        let (api, process) = (self.api, self.process.handle);
        self.transfer(lane, address, bytes.len(), |[wave, space, at], index, done, size| {
            // SAFETY: the size is that of the rest of the bytes.
            unsafe {
                (api.write_memory)(process, wave, index, space, at, size, bytes[done..].as_ptr())
            }
        })
    }

    /// The library may move fewer bytes than it is asked to. `some` gets the wave, the space and
    /// the address, then the lane, how many bytes are done, and how many are left.
    fn transfer(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: usize,
        mut some: impl FnMut([u64; 3], u32, usize, &mut u64) -> Status,
    ) -> Result<()> {
        let (mut wave, mut index, mut space) = (0, NO_LANE, GLOBAL_SPACE);
        if address.space != Space::Global {
            let lane = lane.ok_or(Error::Memory(address))?;
            let (architecture, number) =
                (self.known(lane.wave)?.kernel.architecture, address.space.dwarf_number());
            (self.api.dwarf_address_space_to_address_space)(architecture, number, &mut space)
                .check()?;
            (wave, index) = (lane.wave.0, lane.index);
        }
        let mut done = 0;
        while done < bytes {
            let (at, mut size) = (address.wrapping_add(done as u64), (bytes - done) as u64);
            match some([wave, space, at.offset], index, done, &mut size) {
                Status::SUCCESS if size > 0 => done += size as usize,
                Status::SUCCESS | Status::MEMORY_ACCESS => return Err(Error::Memory(at)),
                status => return status.check(),
            }
        }
        Ok(())
    }

    /// A watch register covers more than is asked for. A write nearby leaves the value as it was,
    /// but a read nearby could not be told from the real thing.
    pub(super) fn watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        const STORES_AND_ATOMICS: u32 = 2;
        let address = watch.address.offset;
        if watch.access != Access::Write {
            return Err(Error::NoWatchSlot);
        }
        let (api, mut handles) = (self.api, Vec::new());
        let (mut at, end) = (address, address.saturating_add(watch.bytes));
        let mut cover = || {
            while at < end {
                let mut handle = 0;
                (api.set_watchpoint)(
                    self.process.handle,
                    at,
                    end - at,
                    STORES_AND_ATOMICS,
                    &mut handle,
                )
                .check()?;
                handles.push(handle);
                let size = api::watchpoint::SIZE.ask(api, handle)?;
                at = api::watchpoint::ADDRESS.ask(api, handle)?.saturating_add(size);
            }
            Ok(())
        };
        if let Err(error) = cover() {
            handles.into_iter().for_each(|handle| _ = (api.remove_watchpoint)(handle));
            return Err(error);
        }
        let mut value = vec![0; watch.bytes as usize];
        _ = self.client.read(address, &mut value);
        self.process.watches.insert(id, Watched { handles, address, value });
        Ok(())
    }

    /// Of the watches that a wave has triggered, one whose value has changed if there is one.
    pub(super) fn triggered_watch(&mut self, wave: WaveId) -> Result<Option<WatchId>> {
        let [count, first] = api::wave::WATCHPOINTS.ask(self.api, wave.0)?;
        // SAFETY: the answer is a count and a list, which is ours to free.
        let handles = unsafe { api::take(first as *mut Handle, count) };
        let mut triggered = None;
        for (&id, watched) in &mut self.process.watches {
            if watched.handles.iter().any(|handle| handles.contains(handle)) {
                let old = watched.value.clone();
                _ = self.client.read(watched.address, &mut watched.value);
                if old != watched.value {
                    return Ok(Some(id));
                }
                triggered = triggered.or(Some(id));
            }
        }
        Ok(triggered)
    }
}

/// The addresses of the breakpoints that may reach into a range.
fn near(address: u64, bytes: usize) -> std::ops::Range<u64> {
    address.saturating_sub(LONGEST_TRAP)..address.saturating_add(bytes as u64)
}
