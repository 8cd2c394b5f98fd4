//! The simulated GPU, running inside the debugger.

mod checking;
mod detached;
mod history;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use device::{Config, Device, Event, LaunchFile};
use machine::gpu::{
    Agent, CodeObjectId, Dispatch, DispatchId, Lane, Queue, Resume, Watch, WatchId, Wave, WaveId,
};
use machine::standing::Standing;
use machine::{Address, Register};

pub use detached::wait_for_detached;
use detached::{Program, has_gpu_runtime};

use crate::{Error, Gpu, GpuEvent, History, Launch, Result, Simulator};

pub struct Simulated {
    device: Device,
    /// The debugged process. Its children use the device too, unobserved.
    pid: u32,
    /// The process that it was made for, if the debugger has left that for a child.
    ancestor: Option<Program>,
    events: VecDeque<GpuEvent>,
    code_objects: BTreeSet<CodeObjectId>,
    breakpoints: BTreeSet<u64>,
    /// They can be set before the process opens the GPU.
    watches: BTreeMap<WatchId, Watch>,
    catches_nan: bool,
    checking: Option<checking::Checking>,
    seed: u64,
    history_budget: u64,
}

impl Simulated {
    /// A GPU for the program, which is given the environment that finds it. Call `follow` next.
    pub fn for_program(config: &Config, launch: &mut Launch) -> Result<Self> {
        let device = Device::new(config, &launch.program)?;
        let variables = &mut launch.environment;
        let added = device.environment(&|name| {
            variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone())
        });
        variables.retain(|(name, _)| !added.iter().any(|(replaced, _)| replaced == name));
        variables.extend(added);
        Ok(Self { seed: config.seed, ..Self::new(device) })
    }

    pub fn for_launch_file(config: &Config, file: &LaunchFile) -> Result<Self> {
        let mut gpu = Self { seed: config.seed, ..Self::new(Device::launch(config, file)?) };
        gpu.device.set_debugged(Some(Device::LAUNCH));
        Ok(gpu)
    }

    pub(crate) fn new(device: Device) -> Self {
        Self {
            device,
            pid: Device::LAUNCH,
            ancestor: None,
            events: VecDeque::new(),
            code_objects: BTreeSet::new(),
            breakpoints: BTreeSet::new(),
            watches: BTreeMap::new(),
            catches_nan: false,
            checking: None,
            seed: 0,
            history_budget: 0,
        }
    }

    /// Says which process is debugged. The code that it has loaded so far comes as events.
    pub fn follow(&mut self, pid: i32) {
        self.pid = pid as u32;
        self.device.set_debugged(Some(self.pid));
        let client = self.device.client(self.pid).into_iter();
        let loaded: Vec<_> = client.flat_map(|client| client.code_objects()).cloned().collect();
        loaded.into_iter().for_each(|object| self.absorb(Event::CodeLoaded(object)));
    }

    /// Undoes all that the debugger did, and gives the device back.
    pub(crate) fn release(mut self) -> Device {
        self.let_go();
        self.device
    }

    fn let_go(&mut self) {
        if self.history_budget > 0 {
            self.set_budget(0);
        }
        if let Some(client) = self.device.client(self.pid) {
            check::detach(client);
            let simulator = client.simulator();
            self.breakpoints.iter().for_each(|&address| simulator.remove_breakpoint(address));
            self.watches.keys().for_each(|&id| simulator.remove_watch(id));
            simulator.catch_nan(false);
            let waves = simulator.waves().into_iter().map(|wave| (wave.id, Resume::default()));
            simulator.resume(&waves.collect::<Vec<_>>());
        }
        self.device.set_host_held(false);
        self.device.allow_new_waves(true);
        self.device.set_debugged(None);
    }

    fn absorb(&mut self, event: Event) {
        self.tell_checkers(&event);
        let event = match event {
            Event::Connected => {
                for (id, watch) in self.watches.clone() {
                    // A process that had no GPU has no wave, so its watches are global, and fit.
                    _ = self.insert_watch(id, watch);
                }
                _ = self.catch_nan(self.catches_nan);
                if self.history_budget > 0 {
                    self.set_budget(self.history_budget);
                }
                return;
            }
            Event::Disconnected => {
                let gone = std::mem::take(&mut self.code_objects);
                return self.events.extend(gone.into_iter().map(GpuEvent::CodeUnloaded));
            }
            Event::Failed(_) => return self.device.dismiss(self.pid, &event),
            Event::CodeLoaded(object) => {
                self.code_objects.insert(object.id);
                GpuEvent::CodeLoaded(object)
            }
            Event::CodeUnloaded(id) => {
                self.code_objects.remove(&id);
                GpuEvent::CodeUnloaded(id)
            }
            Event::Stopped { wave, reason } => GpuEvent::Stopped { wave, reason },
            Event::SteppedOffEnd(wave) => GpuEvent::SteppedOffEnd(wave),
            Event::CopyWatched(id) => GpuEvent::CopyWatched(id),
            Event::LaunchEnded(status) => GpuEvent::LaunchEnded(status),
        };
        self.events.push_back(event);
    }

    /// `None` until the process opens the GPU.
    fn connected(&mut self) -> Option<&mut sim::Simulator> {
        self.device.client(self.pid).map(|client| client.simulator())
    }

    fn access(
        &mut self,
        address: Address,
        access: impl FnOnce(&mut sim::Simulator) -> std::result::Result<(), sim::Error>,
    ) -> Result<()> {
        let client = self.device.client(self.pid).ok_or(Error::Memory(address))?;
        access(client.simulator()).map_err(|error| match error {
            sim::Error::Memory(at) if client.has_reserved(at.offset) => Error::Unallocated(at),
            other => other.into(),
        })
    }

    /// For requests about a wave, which cannot outlive the connection.
    fn with_waves(&mut self) -> Result<&mut sim::Simulator> {
        self.connected().ok_or(Error::ThreadGone)
    }

    /// For requests that mean nothing until the process opens the GPU.
    fn if_connected<T: Default>(
        &mut self,
        ask: impl FnOnce(&mut sim::Simulator) -> T,
    ) -> Result<T> {
        Ok(self.connected().map(ask).unwrap_or_default())
    }
}

impl Gpu for Simulated {
    fn notifier(&self) -> BorrowedFd<'_> {
        self.device.notifier()
    }

    fn advance(&mut self) -> Result<bool> {
        if let Some(event) = self.look_for_hang() {
            self.absorb(event);
            return Ok(true);
        }
        Ok(self.device.advance()?)
    }

    fn next_event(&mut self) -> Option<GpuEvent> {
        while self.events.is_empty() {
            match self.device.next_event()? {
                (pid, event) if pid == self.pid => self.absorb(event),
                (pid, event) => self.device.dismiss(pid, &event),
            }
        }
        self.events.pop_front()
    }

    fn agents(&mut self) -> Result<Vec<Agent>> {
        Ok(self.device.agents(self.pid))
    }

    fn queues(&mut self) -> Result<Vec<Queue>> {
        Ok(self.device.client(self.pid).map(|client| client.queues()).unwrap_or_default())
    }

    fn dispatches(&mut self) -> Result<Vec<Dispatch>> {
        self.if_connected(|simulator| simulator.dispatches())
    }

    fn dispatch(&mut self, id: DispatchId) -> Result<Dispatch> {
        self.with_waves()?.dispatch(id).ok_or(Error::ThreadGone)
    }

    fn waves(&mut self) -> Result<Vec<Wave>> {
        self.if_connected(|simulator| simulator.waves())
    }

    fn wave(&mut self, id: WaveId) -> Result<Wave> {
        Ok(self.with_waves()?.wave(id)?)
    }

    fn stop(&mut self, waves: &[WaveId]) -> Result<()> {
        self.if_connected(|simulator| simulator.stop(waves))
    }

    fn resume(&mut self, waves: &[(WaveId, Resume)]) -> Result<()> {
        self.if_connected(|simulator| simulator.resume(waves))
    }

    fn allow_new_waves(&mut self, allowed: bool) -> Result<()> {
        self.device.allow_new_waves(allowed);
        Ok(())
    }

    fn set_host_held(&mut self, held: bool) -> Result<()> {
        self.device.set_host_held(held);
        Ok(())
    }

    fn read_register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        Ok(self.with_waves()?.read_register(wave, register)?)
    }

    fn write_register(&mut self, wave: WaveId, register: Register, bytes: &[u8]) -> Result<()> {
        Ok(self.with_waves()?.write_register(wave, register, bytes)?)
    }

    fn read_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        self.access(address, |simulator| simulator.read_memory(lane, address, bytes))
    }

    fn write_memory(&mut self, lane: Option<Lane>, address: Address, bytes: &[u8]) -> Result<()> {
        self.access(address, |simulator| simulator.write_memory(lane, address, bytes))
    }

    fn insert_breakpoint(&mut self, address: u64) -> Result<()> {
        self.connected()
            .ok_or(Error::Memory(Address::global(address)))?
            .insert_breakpoint(address)?;
        self.breakpoints.insert(address);
        Ok(())
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.breakpoints.remove(&address);
        self.if_connected(|simulator| simulator.remove_breakpoint(address))
    }

    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        if let Some(simulator) = self.connected() {
            simulator.insert_watch(id, watch)?;
        }
        self.watches.insert(id, watch);
        Ok(())
    }

    fn remove_watch(&mut self, id: WatchId) -> Result<()> {
        self.watches.remove(&id);
        self.if_connected(|simulator| simulator.remove_watch(id))
    }

    fn save_dispatch(&mut self, id: DispatchId, folder: &Path) -> Result<PathBuf> {
        Ok(self.device.client(self.pid).ok_or(Error::ThreadGone)?.save_dispatch(id, folder)?)
    }

    fn detach(self: Box<Self>) -> Result<()> {
        let program = self.ancestor.unwrap_or_else(|| Program {
            pid: self.pid,
            had_gpu_runtime: has_gpu_runtime(self.pid),
        });
        detached::serve(self.release(), program)
    }

    fn simulator(&mut self) -> Option<&mut dyn Simulator> {
        Some(self)
    }
}

impl Simulator for Simulated {
    fn settle(&mut self) -> Result<()> {
        self.if_connected(sim::Simulator::settle)
    }

    fn standings(&mut self) -> Result<Vec<Standing>> {
        self.if_connected(sim::Simulator::standings)
    }

    fn follow_child(&mut self, pid: i32) -> Result<()> {
        let budget = self.history_budget;
        self.let_go();
        self.breakpoints.clear();
        self.absorb(Event::Disconnected);
        // The parent runs on already, but the child is a stopped copy of it.
        let had_gpu_runtime = has_gpu_runtime(pid as u32);
        self.ancestor.get_or_insert(Program { pid: self.pid, had_gpu_runtime });
        self.follow(pid);
        self.set_budget(budget);
        Ok(())
    }

    fn check(&mut self, wanted: bool) -> Result<()> {
        self.set_checking(wanted);
        Ok(())
    }

    fn catch_nan(&mut self, wanted: bool) -> Result<()> {
        self.catches_nan = wanted;
        self.if_connected(|simulator| simulator.catch_nan(wanted))
    }

    fn history(&mut self) -> Option<&mut dyn History> {
        Some(self)
    }

    fn memory_map(&mut self) -> Result<Vec<device::Extent>> {
        Ok(self.device.client(self.pid).map(|client| client.memory_map()).unwrap_or_default())
    }

    fn describe_address(&mut self, address: u64) -> Result<Option<String>> {
        Ok(self.device.client(self.pid).and_then(|client| client.describe_address(address)))
    }
}

impl From<sim::Error> for Error {
    fn from(error: sim::Error) -> Self {
        match error {
            sim::Error::Memory(address) => Self::Memory(address),
            sim::Error::NoWave(_) => Self::ThreadGone,
            sim::Error::NoRegister(register) => Self::Register(register),
            other => Self::Refused(other.to_string()),
        }
    }
}

impl From<device::Error> for Error {
    fn from(error: device::Error) -> Self {
        Self::Refused(error.to_string())
    }
}
