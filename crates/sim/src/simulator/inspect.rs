//! Reading and writing the state of the GPU, for a debugger.

use alu::{Exceptions, Mode, Registers};
use isa::{Generation, slot};
use machine::gpu::{self, Dispatch, DispatchId, Lane, WaveId};
use machine::{Address, Register, Space};

use super::Simulator;
use crate::group::{Group, Shared, Wave};
use crate::history::{Edit, Entry};
use crate::kernel::Kernel;
use crate::memory::{Patch, Tense};
use crate::{Error, Result, WaveView, execute};

/// Where a register is kept.
enum Home {
    Pc,
    Row(u16),
    Slots(u8),
    Status,
    Mode,
    Exceptions,
    FlatScratch,
    /// It reads as zero, and ignores writes.
    Nowhere,
}

impl Home {
    fn of(register: Register, kernel: &Kernel) -> Result<Self> {
        let is_gfx9 = kernel.chip.generation == Generation::Gfx9;
        Ok(match register {
            Register::Pc => Self::Pc,
            Register::Vector(n) if n < kernel.vector_registers => Self::Row(n),
            Register::Accumulator(n) if n < kernel.accumulator_registers => {
                Self::Row(Registers::FIRST_ACCUMULATOR + n)
            }
            Register::Scalar(n) if n < kernel.scalar_registers => Self::Slots(n as u8),
            Register::Trap(n @ 0..16) => Self::Slots(slot::TTMP + n as u8),
            Register::Exec => Self::Slots(slot::EXEC),
            Register::Vcc => Self::Slots(slot::VCC),
            Register::M0 => Self::Slots(slot::M0),
            Register::Status => Self::Status,
            Register::Mode => Self::Mode,
            Register::TrapStatus => Self::Exceptions,
            Register::FlatScratch if is_gfx9 && !kernel.chip.has_architected_flat_scratch() => {
                Self::Slots(slot::FLAT_SCRATCH)
            }
            Register::FlatScratch => Self::FlatScratch,
            Register::XnackMask if is_gfx9 => Self::Slots(slot::XNACK_MASK),
            Register::XnackMask => Self::Nowhere,
            _ => return Err(Error::NoRegister(register)),
        })
    }
}

impl WaveView<'_> {
    /// All lanes of a register, as little-endian bytes.
    pub fn register(&self, register: Register) -> Result<Vec<u8>> {
        let (registers, kernel) = (&self.wave.registers, self.group.kernel());
        let mut bytes = match Home::of(register, kernel)? {
            Home::Row(row) => {
                registers.row(row).iter().flat_map(|lane| lane.to_le_bytes()).collect()
            }
            Home::Pc => self.wave.pc.to_le_bytes().to_vec(),
            Home::Slots(first) => registers.pair(first).to_le_bytes().to_vec(),
            Home::Status => execute::status(self.wave, self.group).to_le_bytes().to_vec(),
            Home::Mode => registers.mode.0.to_le_bytes().to_vec(),
            Home::Exceptions => vec![registers.exceptions.0],
            Home::FlatScratch => self.wave.flat_scratch.to_le_bytes().to_vec(),
            Home::Nowhere => Vec::new(),
        };
        bytes.resize(kernel.architecture().register_size(register), 0);
        Ok(bytes)
    }
}

impl Simulator {
    /// The unfinished dispatches, but for internal ones.
    pub fn dispatches(&self) -> Vec<Dispatch> {
        let dispatcher = self.dispatcher();
        let launches = dispatcher.dispatches.iter().map(|running| &running.kernel.launch);
        launches.filter(|launch| !launch.internal).map(|launch| launch.dispatch.clone()).collect()
    }

    pub fn dispatch(&self, id: DispatchId) -> Option<Dispatch> {
        self.dispatcher().find(id).map(|running| running.kernel.dispatch().clone())
    }

    /// The resident waves by ascending id, but for internal ones.
    pub fn waves(&self) -> Vec<gpu::Wave> {
        self.wave_views().filter(|wave| !wave.is_internal()).map(|wave| wave.describe()).collect()
    }

    pub fn wave(&self, id: WaveId) -> Result<gpu::Wave> {
        Ok(self.view(id)?.describe())
    }

    pub fn view(&self, id: WaveId) -> Result<WaveView<'_>> {
        let (group, index) = self.worker.locate(id).ok_or(Error::NoWave(id))?;
        let Group { shared, waves, .. } = &*self.worker.groups[group];
        Ok(WaveView::new(&waves[index as usize], shared, &self.surroundings.memory))
    }

    fn wave_mut(&mut self, id: WaveId) -> Result<(&mut Wave, &mut Shared)> {
        let (group, index) = self.worker.locate(id).ok_or(Error::NoWave(id))?;
        let Group { shared, waves, saved, .. } = &mut *self.worker.groups[group];
        *saved = None;
        Ok((&mut waves[index as usize], shared))
    }

    /// The return addresses of the calls that the wave is in, innermost first.
    pub fn call_stack(&self, id: WaveId) -> Result<Vec<u64>> {
        Ok(self.view(id)?.wave.call_stack())
    }

    /// All lanes of a register, as little-endian bytes.
    pub fn read_register(&self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        self.view(wave)?.register(register)
    }

    /// In the past this discards the future, or fails if that cannot be taken back.
    pub fn write_register(&mut self, wave: WaveId, register: Register, bytes: &[u8]) -> Result<()> {
        if self.read_register(wave, register)? == bytes {
            return Ok(());
        }
        self.edit(Edit::Register { wave, register, bytes: bytes.to_vec() })
    }

    fn set_register(&mut self, wave: WaveId, register: Register, bytes: &[u8]) -> Result<()> {
        let (wave, group) = self.wave_mut(wave)?;
        let home = Home::of(register, group.kernel())?;
        let size = group.kernel().architecture().register_size(register);
        if bytes.len() != size {
            return Err(Error::RegisterSize { register, size });
        }
        let words: Vec<u32> =
            bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let value = u64::from(words[0]) | u64::from(words.get(1).copied().unwrap_or(0)) << 32;
        let registers = &mut wave.registers;
        match home {
            Home::Row(row) => registers.row_mut(row)[..words.len()].copy_from_slice(&words),
            Home::Slots(first) => {
                registers.scalars_mut()[first.into()..][..words.len()].copy_from_slice(&words);
            }
            // The other bits of STATUS follow from the rest of the state.
            Home::Status => registers.scc = value & 1 != 0,
            Home::Mode => registers.mode = Mode(words[0]),
            Home::Exceptions => registers.exceptions = Exceptions(bytes[0] & 0x7f),
            Home::FlatScratch => wave.flat_scratch = value,
            Home::Pc if value != wave.pc => {
                (wave.pc, wave.held) = (value, None);
                // The debugger has made functions return.
                let returned = wave.calls.iter().rposition(|&address| address == value);
                wave.calls.truncate(returned.unwrap_or(wave.calls.len()));
                (wave.control.over_breakpoint, wave.control.announced) = (false, false);
                group.barrier.waiting &= !(1 << wave.index);
            }
            Home::Pc | Home::Nowhere => {}
        }
        Ok(())
    }

    /// Every space but the global one needs a lane.
    pub fn read_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        if let Address { space: Space::Global, offset } = address.resolve_generic() {
            return self.surroundings.memory.read(offset, bytes).map_err(|at| refused(address, at));
        }
        let lane = lane.ok_or(Error::Memory(address))?;
        let exists = self.view(lane.wave)?.read(lane.index, address, bytes);
        exists.then_some(()).ok_or(Error::Memory(address))
    }

    /// In the past this discards the future, or fails if that cannot be taken back.
    pub fn write_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &[u8],
    ) -> Result<()> {
        self.read_memory(lane, address, &mut vec![0; bytes.len()])?;
        let (address, bytes) = (address.resolve_generic(), bytes.to_vec());
        self.edit(match lane {
            Some(lane) if address.space != Space::Global => Edit::Own { lane, address, bytes },
            _ => Edit::Global(Patch { address: address.offset, bytes }),
        })
    }

    /// Makes a change to the present, and logs it.
    fn edit(&mut self, edit: Edit) -> Result<()> {
        self.discard_future()?;
        self.log_copies();
        if let Edit::Global(Patch { address, bytes }) = &edit {
            self.forget_code_in(*address, bytes.len() as u64);
        }
        self.apply(&edit)?;
        self.log(Entry::Edit(Box::new(edit)));
        if self.surroundings.memory.take_exposure().is_some() {
            self.expose("the debugger has since written memory that the host can read");
        }
        self.surroundings.memory.look_again();
        self.tend_history();
        Ok(())
    }

    pub(crate) fn apply(&mut self, edit: &Edit) -> Result<()> {
        match edit {
            Edit::Register { wave, register, bytes } => self.set_register(*wave, *register, bytes),
            Edit::Own { lane, address, bytes } => {
                let (wave, group) = self.wave_mut(lane.wave)?;
                let exists = wave.write_own(&mut group.lds, lane.index, *address, bytes);
                exists.then_some(()).ok_or(Error::Memory(*address))
            }
            Edit::Global(Patch { address, bytes }) => {
                let (memory, refused) =
                    (&mut self.surroundings.memory, |at| Error::Memory(Address::global(at)));
                let patches =
                    memory.prepare_range(*address, bytes.len() as u64).map_err(refused)?;
                if let (Some(recording), Tense::Recording) = (&mut self.recording, memory.tense()) {
                    recording.log_patches(patches, &mut self.worker.clock);
                }
                memory.write(*address, bytes).map_err(refused)
            }
        }
    }
}

fn refused(asked: Address, at: u64) -> Error {
    Error::Memory(Address::new(asked.space, at))
}
