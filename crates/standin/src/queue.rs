//! A queue as hardware has it: its waves go to memory when it is suspended, and come back from
//! there, with whatever a debugger has changed, when it is resumed.

use std::collections::HashMap;

use device::Client;
use kfd::{AgentEntry, Area, Control, PACKET_BYTES, PAGE, QueueState, Saved, Trap};
use machine::gpu::{self, Dispatch, Lane, Resume, Wave, WaveId};
use machine::{Address, Register, Signal, Space};
use sim::{Actor, Backing, Mapping, RuntimeEvent, Simulator};

use crate::Result;
use crate::memory::Memory;

/// The exception that every queue starts with.
const NEW: u64 = 1 << 30;
const SAVE_AREA_BYTES: u32 = 256 << 20;

pub struct Queue {
    pub record: gpu::Queue,
    pub area: Area,
    pub exceptions: u64,
    pub is_suspended: bool,
    /// What the simulator does not keep of each wave.
    controls: HashMap<WaveId, Control>,
    /// The waves in the save areas, in order. Those that have not run since have `true`.
    saved: Vec<(Wave, bool)>,
    /// The simulator's copy of the instructions that a debugger has moved out of line.
    moved_code: Box<[u64]>,
}

impl Queue {
    pub fn new(client: &mut Client, record: gpu::Queue, base: u64, xccs: u32) -> Result<Self> {
        let area = Area { chip: client.chip(), base, xccs, bytes_per_xcc: SAVE_AREA_BYTES };
        let range = area.debugger_memory();
        let (address, bytes) = (range.start, range.end - range.start);
        let mut moved_code: Box<[u64]> = vec![0; bytes as usize / 8].into();
        let backing = Backing::Direct(moved_code.as_mut_ptr().cast());
        let mapping = Mapping { address, bytes, backing, writable: true, host_writable: false };
        // SAFETY: the box lives until `remove` unmaps it, or until the client has disconnected and
        // so runs nothing more. Only the simulator touches it.
        unsafe { client.simulator().map(mapping) }?;
        client.simulator().load_code(address, bytes);
        let (controls, saved) = Default::default();
        Ok(Self { record, area, exceptions: NEW, is_suspended: false, controls, saved, moved_code })
    }

    pub fn remove(self, simulator: &mut Simulator) {
        simulator.unmap(self.area.debugger_memory().start);
        drop(self.moved_code);
    }

    /// With its registers brought up to date, unless it is halted.
    fn control(
        &mut self,
        simulator: &mut Simulator,
        wave: &Wave,
        dispatch: &Dispatch,
    ) -> Result<&mut Control> {
        let slot = (dispatch.packet % (self.record.ring_bytes / PACKET_BYTES)) as u32;
        let at_launch = || Control::at_launch(self.area.chip, wave, slot);
        let control = self.controls.entry(wave.id).or_insert_with(at_launch);
        if !control.is_halted() {
            control.refresh(simulator, wave.id)?;
        }
        Ok(control)
    }

    pub fn trap(&mut self, simulator: &mut Simulator, id: WaveId, trap: Trap) -> Result<()> {
        let wave = simulator.wave(id)?;
        let dispatch = simulator.dispatch(wave.dispatch).ok_or("a wave has no dispatch")?;
        self.control(simulator, &wave, &dispatch)?.enter_handler(trap);
        self.exceptions |= trap.exception();
        Ok(())
    }

    pub fn suspend(
        &mut self,
        client: &mut Client,
        memory: &Memory,
        agent: &AgentEntry,
    ) -> Result<()> {
        if std::mem::replace(&mut self.is_suspended, true) {
            return Ok(());
        }
        // A debugger may write the scratch memory of a halted wave while the queue runs.
        let simulator = client.simulator();
        for ((wave, _), saved) in self.read_back(memory, agent)?.iter().filter(|it| it.0.1) {
            if simulator.wave(wave.id).is_ok() {
                restore_memory(simulator, memory, wave, saved, Space::PrivateWave)?;
            }
        }
        let (dispatches, waves) = (simulator.dispatches(), simulator.waves());
        let mut residents = Vec::new();
        for wave in &waves {
            let is_its = |it: &&Dispatch| (it.id, it.queue) == (wave.dispatch, self.record.id);
            if let Some(dispatch) = dispatches.iter().find(is_its) {
                simulator.stop(&[wave.id]);
                residents.push((wave, dispatch, self.control(simulator, wave, dispatch)?.clone()));
            }
        }
        self.controls.retain(|id, _| simulator.wave(*id).is_ok());
        self.saved = residents.iter().map(|(wave, ..)| ((*wave).clone(), true)).collect();
        let mut sink = |address, bytes: &[u8]| {
            memory.put(address, bytes).map_err(|_| target::Error::Memory(Address::global(address)))
        };
        Ok(self.area.save(&self.record, &residents, simulator, &mut sink)?)
    }

    pub fn resume(
        &mut self,
        client: &mut Client,
        memory: &Memory,
        agent: &AgentEntry,
    ) -> Result<()> {
        if !std::mem::replace(&mut self.is_suspended, false) {
            return Ok(());
        }
        self.refetch_code(client, memory)?;
        let simulator = client.simulator();
        for (index, ((wave, _), saved)) in self.read_back(memory, agent)?.into_iter().enumerate() {
            if simulator.wave(wave.id).is_err() {
                continue;
            }
            let is_halted = saved.control.is_halted();
            restore_registers(simulator, memory, &wave, &saved)?;
            restore_memory(simulator, memory, &wave, &saved, Space::PrivateWave)?;
            if saved.ordinal == 0 {
                restore_memory(simulator, memory, &wave, &saved, Space::Local)?;
            }
            if !is_halted {
                let step = saved.control.is_stepping();
                simulator.resume(&[(wave.id, Resume { step, ..Resume::default() })]);
            }
            self.saved[index].1 = is_halted;
            self.controls.insert(wave.id, saved.control);
        }
        Ok(())
    }

    /// Hands the faults of its waves to the runtime.
    pub fn fail(&self, simulator: &mut Simulator) {
        for (&wave, _) in self.controls.iter().filter(|(_, control)| control.fault(true).is_some())
        {
            simulator.resume(&[(wave, Resume { signal: Some(Signal::ABRT), ..Resume::default() })]);
        }
    }

    fn read_back(&self, memory: &Memory, agent: &AgentEntry) -> Result<Vec<((Wave, bool), Saved)>> {
        if self.saved.is_empty() {
            return Ok(Vec::new());
        }
        let entry = self.area.entry(&self.record, agent.gpu_id);
        let state = QueueState::read(memory, self.area.chip, agent, &entry);
        if state.waves.len() != self.saved.len() {
            return Err("a save area has been damaged".into());
        }
        Ok(self.saved.iter().cloned().zip(state.waves).collect())
    }

    /// Hardware empties its instruction caches only now, so a debugger must not rely on more.
    fn refetch_code(&self, client: &mut Client, memory: &Memory) -> Result<()> {
        let range = self.area.debugger_memory();
        let mut moved = vec![0; (range.end - range.start) as usize];
        memory.fill(range.start, &mut moved)?;
        client.simulator().write_memory(None, Address::global(range.start), &moved)?;
        let starts: Vec<_> = client.code_objects().map(|object| object.load_bias).collect();
        for extent in client.memory_map().into_iter().filter(|it| starts.contains(&it.range.start))
        {
            let (to, bytes) = (Some(extent.range.start), extent.range.end - extent.range.start);
            client.simulator().notify(&RuntimeEvent::Copy {
                by: Actor::Host,
                to,
                from: None,
                bytes,
            });
        }
        Ok(())
    }
}

fn restore_registers(
    simulator: &mut Simulator,
    memory: &Memory,
    wave: &Wave,
    saved: &Saved,
) -> Result<()> {
    // A halted wave may be parked, and its control words are kept until it runs.
    let of_control = Control::REGISTERS.into_iter().filter(|_| !saved.control.is_halted());
    for register in saved.record.registers().chain(of_control) {
        if register == Register::FlatScratch && saved.control.chip.has_architected_flat_scratch() {
            continue;
        }
        match simulator.write_register(wave.id, register, &saved.register(memory, register)?) {
            // A save area has some to spare.
            Err(sim::Error::NoRegister(_)) => {}
            written => written?,
        }
    }
    Ok(())
}

/// Writes the pages that differ.
fn restore_memory(
    simulator: &mut Simulator,
    memory: &Memory,
    wave: &Wave,
    saved: &Saved,
    space: Space,
) -> Result<()> {
    let dispatch = simulator.dispatch(wave.dispatch).ok_or("a wave has no dispatch")?;
    let size = match space {
        Space::Local => dispatch.lds_bytes,
        _ => dispatch.private_bytes * saved.record.lanes,
    };
    let (lane, start) = (Some(Lane { wave: wave.id, index: 0 }), Address::new(space, 0));
    let (mut old, mut new) = (vec![0; size as usize], vec![0; size as usize]);
    simulator.read_memory(lane, start, &mut old)?;
    saved.read(memory, 0, start, &mut new)?;
    let pages = old.chunks(PAGE as usize).zip(new.chunks(PAGE as usize));
    for ((_, new), page) in pages.zip(0..).filter(|((old, new), _)| old != new) {
        simulator.write_memory(lane, start.wrapping_add(page * PAGE), new)?;
    }
    Ok(())
}
