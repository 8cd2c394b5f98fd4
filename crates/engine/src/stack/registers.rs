//! Registers and memory, as a thread or one of its frames sees them.

use isa::{Chip, Family};
use machine::gpu::{Lane, Wave};
use machine::{Address, Architecture, Register, Space, X86Register};
use symbols::{Location, Machine, Storage};

use crate::context::Context;
use crate::error::refuse;
use crate::threads::Arrival;
use crate::{Engine, Error, Event, Focus, Result, ThreadId};

#[rustfmt::skip]
const HOST_INTEGERS: [X86Register; 16] = {
    use X86Register::{R8, R9, R10, R11, R12, R13, R14, R15, Rax, Rbp, Rbx, Rcx, Rdi, Rdx, Rsi, Rsp};
    [Rax, Rbx, Rcx, Rdx, Rsi, Rdi, Rbp, Rsp, R8, R9, R10, R11, R12, R13, R14, R15]
};

fn host_registers() -> Vec<Register> {
    use X86Register::{Cs, Ds, Eflags, Es, Fs, FsBase, Gs, GsBase, Mxcsr, OrigRax, Ss, St, Xmm};
    let rest = [Eflags, Cs, Ss, Ds, Es, Fs, Gs].into_iter().chain((0..8).map(St));
    let rest = rest.chain((0..16).map(Xmm)).chain([Mxcsr, FsBase, GsBase, OrigRax]);
    let integers = HOST_INTEGERS.into_iter().map(Register::X86);
    integers.chain([Register::Pc]).chain(rest.map(Register::X86)).collect()
}

fn wave_registers(wave: &Wave, has_xnack_mask: bool) -> Vec<Register> {
    use Register::{Exec, FlatScratch, M0, Mode, Pc, Status, TrapStatus, Vcc, XnackMask};
    ((0..wave.vector_registers).map(Register::Vector))
        .chain((0..wave.accumulator_registers).map(Register::Accumulator))
        .chain((0..wave.scalar_registers).map(Register::Scalar))
        .chain([M0, Status, Mode, TrapStatus, FlatScratch])
        .chain(has_xnack_mask.then_some(XnackMask))
        .chain((4..=11).chain([13]).map(Register::Trap))
        .chain([Pc, Exec, Vcc])
        .collect()
}

impl Engine {
    /// The registers that the thread has, in ROCgdb's order; with `None`, the host's.
    pub fn registers(&mut self, thread: Option<ThreadId>) -> Result<Vec<Register>> {
        let Some(thread) = thread else { return Ok(host_registers()) };
        let chip = self.chip_name(thread).and_then(|name| Chip::from_name(&name));
        let has_xnack_mask = chip.is_some_and(|chip| chip.family <= Family::Gfx950);
        let wave = self.threads.get(thread)?.wave();
        Ok(wave.map_or_else(host_registers, |wave| wave_registers(wave, has_xnack_mask)))
    }

    /// All lanes, as the frame sees it. `None` if a callee overwrote it without saving it.
    pub fn read_register(&mut self, focus: Focus, register: Register) -> Result<Option<Vec<u8>>> {
        self.level(focus)?;
        let mut frame = self.context_at(focus);
        let mut bytes = vec![0; frame.architecture().register_size(register)];
        match frame.read_register(register, 0, &mut bytes) {
            Ok(()) => Ok(Some(bytes)),
            Err(symbols::Error::OptimizedOut) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn write_register(&mut self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        self.level(focus)?;
        Ok(self.context_at(focus).write_register(register, 0, bytes)?)
    }

    /// The registers that a frame has saved for its caller, and where: for `info frame`.
    pub fn saved_registers(&mut self, focus: Focus) -> Result<Vec<(Register, Address)>> {
        let unwound = self.unwound_at(focus)?;
        let saved = unwound.saved.iter();
        let mut saved: Vec<_> = saved.filter_map(|(it, at)| Some((*it, at.address()?))).collect();
        saved.sort_by_key(|&(register, _)| (register == Register::Pc, register));
        Ok(saved)
    }

    /// As the selected lane sees it. Without a process, it reads the executable.
    pub fn read_memory(&mut self, address: Address, bytes: &mut [u8]) -> Result<()> {
        self.read_memory_as(self.selection, address, bytes)
    }

    pub fn write_memory(&mut self, address: Address, bytes: &[u8]) -> Result<()> {
        self.write_memory_as(self.selection, address, bytes)
    }

    pub(crate) fn read_memory_as(
        &mut self,
        focus: Option<Focus>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        if self.is_live() {
            let lane = self.lane_of(focus);
            return Ok(self.inferior.read_memory(lane, address, bytes)?);
        }
        let module =
            self.program().module_at(address.offset).filter(|_| address.space == Space::Global);
        let module = module.ok_or(target::Error::Memory(address))?;
        // What a segment has beyond its part of the file starts as zeros.
        let stored = module.bytes_at(address.offset).unwrap_or_default();
        for (index, byte) in bytes.iter_mut().enumerate() {
            let at = address.wrapping_add(index as u64);
            let zero = || module.contains(at.offset).then_some(0);
            *byte = stored.get(index).copied().or_else(zero).ok_or(target::Error::Memory(at))?;
        }
        Ok(())
    }

    pub(crate) fn write_memory_as(
        &mut self,
        focus: Option<Focus>,
        address: Address,
        bytes: &[u8],
    ) -> Result<()> {
        let lane = self.lane_of(focus);
        self.inferior.write_memory(lane, address, bytes)?;
        self.events.push_back(Event::MemoryChanged { focus, address, bytes: bytes.len() });
        self.written();
        Ok(())
    }

    pub(crate) fn lane_of(&self, focus: Option<Focus>) -> Option<Lane> {
        let focus = focus?;
        Some(Lane { wave: self.threads.get(focus.thread).ok()?.wave()?.id, index: focus.lane })
    }

    /// The user changed the program's state.
    pub(crate) fn written(&mut self) {
        self.generation += 1;
        self.breakpoints.watches_are_stale = true;
    }

    /// A register of the innermost frame.
    pub(crate) fn live_register(&mut self, thread: ThreadId, register: Register) -> Result<&[u8]> {
        let known = &self.cache(thread)?.registers;
        let index = known.iter().position(|(it, _)| *it == register).unwrap_or(known.len());
        if index == known.len() {
            let bytes =
                self.inferior.read_register(self.threads.get(thread)?.native(), register)?;
            self.cache(thread)?.registers.push((register, bytes));
        }
        Ok(&self.cache(thread)?.registers[index].1)
    }

    pub(crate) fn live_number(&mut self, thread: ThreadId, register: Register) -> Result<u64> {
        self.live_register(thread, register).map(crate::number)
    }

    pub(crate) fn pc(&mut self, thread: ThreadId) -> Result<u64> {
        self.live_number(thread, Register::Pc)
    }

    pub(crate) fn stack_pointer(&mut self, thread: ThreadId) -> Result<u64> {
        self.live_number(thread, stack_pointer_of(self.threads.get(thread)?.architecture()))
    }

    /// Changes part of a register of the innermost frame.
    pub(crate) fn set_live_register(
        &mut self,
        thread: ThreadId,
        register: Register,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        let mut whole = self.live_register(thread, register)?.to_vec();
        let Some(part) = whole.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len()))
        else {
            return refuse(format!("Register ${register} is too small for this value."));
        };
        if part == bytes {
            return Ok(());
        }
        part.copy_from_slice(bytes);
        let entry = self.threads.get_mut(thread)?;
        self.inferior.write_register(entry.native(), register, &whole)?;
        if register == Register::Pc {
            (entry.arrival, entry.hidden_frames) = (Arrival::Moved, 0);
        }
        self.generation += 1;
        Ok(())
    }

    pub(crate) fn set_live_number(
        &mut self,
        thread: ThreadId,
        register: Register,
        number: u64,
    ) -> Result<()> {
        let size = self.threads.get(thread)?.architecture().register_size(register).min(8);
        self.set_live_register(thread, register, 0, &number.to_le_bytes()[..size])
    }

    /// Where a real frame's register is: at a location in the frame that saved it, or with `None`
    /// still in the register itself.
    pub(crate) fn register_home(
        &mut self,
        thread: ThreadId,
        real: usize,
        register: Register,
    ) -> Result<Option<(usize, Location)>> {
        let reals = &self.cache(thread)?.reals;
        if register == Register::Pc && real > 0 {
            let pc = reals.get(real).ok_or(Error::NoFrame(real))?.pc;
            return Ok(Some((0, Location::implicit(&pc.to_le_bytes()))));
        }
        for (index, inner) in reals.iter().enumerate().take(real).rev() {
            let Some(Ok(unwound)) = &inner.unwound else { return Err(Error::NoFrame(real)) };
            let location = unwound.location(register);
            if location.bit_offset != 0
                || !matches!(location.storage, Storage::Register(it) if it == register)
            {
                return Ok(Some((index, location)));
            }
        }
        Ok(None)
    }

    /// Unwinds out to a real frame, as is needed again after every write.
    pub(crate) fn reach_real(&mut self, focus: Focus, real: usize) -> Result<Context<'_>> {
        let levels = &self.cache(focus.thread)?.levels;
        let mut index = levels.partition_point(|level| level.real < real);
        loop {
            let level = self.level(focus.at_level(index))?;
            if level.real == real {
                return Ok(Context::in_real_frame(
                    self,
                    focus.thread,
                    focus.lane,
                    real,
                    level.lookup_pc,
                ));
            }
            index += 1;
        }
    }
}

/// Whether it is one that the places of a frame's variables are reckoned from.
pub fn is_frame_register(register: Register) -> bool {
    use X86Register::{Rbp, Rsp};
    matches!(register, Register::X86(Rbp | Rsp) | Register::Scalar(32..=34))
}

fn stack_pointer_of(architecture: Architecture) -> Register {
    match architecture {
        Architecture::X86_64 => Register::X86(X86Register::Rsp),
        Architecture::Amdgcn { .. } => Register::Scalar(32),
    }
}
