//! The GPUs of one process.
//!
//! To reach a wave, the library suspends its whole queue, which is slow. So queues are left
//! suspended from the first such request until the event loop has nothing more to look at.

mod capture;
mod code;
mod describe;
mod events;
mod memory;
mod motion;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use machine::gpu::{
    Agent, Dispatch, DispatchId, Lane, Queue, Resume, Watch, WatchId, Wave, WaveId,
};
use machine::{Address, Register, Space};
use rustix::event::{EventfdFlags, eventfd};
use target::{Error, Gpu, GpuEvent, Host, Precision, Result};

use self::code::{Breakpoint, Code};
use self::describe::{Kernel, Known};
use self::memory::Watched;
use crate::api::{self, Api, Handle, Started, Status};
use crate::client::Client;
use crate::hooked::Hooked;

pub struct Hardware {
    api: &'static Api,
    process: Attached,
    /// What the debugger has asked for, to be asked again of a new program.
    precisions: Vec<Precision>,
    events: VecDeque<GpuEvent>,
    /// The notifier while we are not attached. It never becomes readable.
    silence: OwnedFd,
    /// These two must outlive the attachment.
    client: Rc<Client>,
    _started: Started,
}

/// All that ends when the process becomes another program.
#[derive(Default)]
struct Attached {
    handle: Handle,
    /// `None` if attaching to the new program has failed.
    notifier: Option<RawFd>,
    holds_queues: bool,
    agents: Vec<Agent>,
    kernels: HashMap<DispatchId, Rc<Kernel>>,
    waves: BTreeMap<WaveId, Known>,
    code: BTreeMap<Handle, Code>,
    breakpoints: BTreeMap<u64, Breakpoint>,
    watches: BTreeMap<WatchId, Watched>,
    /// Changes of code that the debugger has yet to see. The runtime waits meanwhile.
    unseen: Vec<Handle>,
    /// Waves that wait for room to step over a breakpoint in.
    waiting: Vec<(WaveId, Resume)>,
}

impl Hardware {
    /// The host must be stopped. Use the one that comes back in its place.
    pub fn attach(host: Box<dyn Host>) -> Result<(Box<dyn Host>, Self)> {
        let client = Rc::new(Client { host: Some(host).into(), ..Client::default() });
        let hardware = Self::new(client.clone())?;
        Ok((Box::new(Hooked::new(hardware.api, client)?), hardware))
    }

    /// The waves of a core file, from its `AMDGPU` note and its memory.
    pub fn for_core(note: Vec<u8>, memory: Rc<dyn kfd::Memory>) -> Result<Self> {
        Self::new(Rc::new(Client { core: Some((note, memory)), ..Client::default() }))
    }

    fn new(client: Rc<Client>) -> Result<Self> {
        let api = Api::get()
            .map_err(|why| Error::Refused(format!("Cannot load AMD's debugger library: {why}")))?;
        let (process, precisions, events) = Default::default();
        let silence =
            eventfd(0, EventfdFlags::CLOEXEC).map_err(|error| Error::Refused(error.to_string()))?;
        let mut hardware =
            Self { api, process, precisions, events, silence, client, _started: api.start()? };
        hardware.connect()?;
        Ok(hardware)
    }

    fn connect(&mut self) -> Result<()> {
        let client = Rc::as_ptr(&self.client).cast();
        // SAFETY: the callbacks take a `Client`, and this one lives until we have detached.
        unsafe { (self.api.process_attach)(client, &mut self.process.handle) }.check()?;
        self.process.notifier = Some(api::process::NOTIFIER.ask(self.api, self.process.handle)?);
        self.process.agents = self.describe_agents()?;
        self.precisions.clone().into_iter().try_for_each(|it| self.set_precise(it, true))?;
        self.take_events()
    }

    /// Takes out all that would trap a wave, and lets every wave go.
    fn disconnect(&mut self) -> Result<()> {
        let tidied =
            if self.is_core() || self.client.has_execed.get() { Ok(()) } else { self.tidy() };
        let process = std::mem::take(&mut self.process);
        self.events.extend(process.code.values().map(|code| GpuEvent::CodeUnloaded(code.id)));
        process.unseen.iter().for_each(|&event| _ = (self.api.event_processed)(event));
        (self.api.process_detach)(process.handle).check().and(tidied)
    }

    /// A wave that has hit a breakpoint stands past it until we have seen that.
    fn tidy(&mut self) -> Result<()> {
        if self.process.breakpoints.is_empty() && self.process.waves.is_empty() {
            return Ok(());
        }
        self.allow_new_waves(false)?;
        let waves: Vec<_> = self.waves()?.into_iter().map(|wave| wave.id).collect();
        self.stop(&waves)?;
        let addresses: Vec<_> = self.process.breakpoints.keys().copied().collect();
        addresses.into_iter().try_for_each(|address| self.remove_breakpoint(address))
    }

    fn is_core(&self) -> bool {
        self.client.core.is_some()
    }

    fn hold_queues(&mut self, held: bool) -> Result<()> {
        if self.is_core() || std::mem::replace(&mut self.process.holds_queues, held) == held {
            return Ok(());
        }
        (self.api.process_set_progress)(self.process.handle, held.into()).check()
    }

    /// Comes before every change.
    fn prepare_change(&mut self) -> Result<()> {
        if self.is_core() {
            return Err(Error::Refused("A core file cannot be changed or run.".into()));
        }
        self.hold_queues(true)
    }
}

impl Drop for Hardware {
    fn drop(&mut self) {
        if self.process.handle != 0 {
            _ = self.disconnect();
        }
    }
}

impl Gpu for Hardware {
    fn notifier(&self) -> BorrowedFd<'_> {
        match self.process.notifier {
            // SAFETY: the library keeps it open until we detach, which needs `&mut self`.
            Some(notifier) => unsafe { BorrowedFd::borrow_raw(notifier) },
            None => self.silence.as_fd(),
        }
    }

    fn advance(&mut self) -> Result<bool> {
        if self.client.has_execed.get() {
            _ = self.disconnect();
            self.client.has_execed.set(false);
            self.connect()?;
        }
        if self.events.is_empty() {
            for event in std::mem::take(&mut self.process.unseen) {
                (self.api.event_processed)(event).check()?;
            }
        }
        self.take_events()?;
        let waiting = std::mem::take(&mut self.process.waiting);
        if !waiting.is_empty() {
            self.resume(&waiting)?;
        }
        let has_more = !self.events.is_empty() || !self.process.unseen.is_empty();
        self.hold_queues(has_more)?;
        Ok(has_more)
    }

    fn next_event(&mut self) -> Option<GpuEvent> {
        self.events.extend(api::take_log().into_iter().map(GpuEvent::Warning));
        self.events.pop_front()
    }

    fn agents(&mut self) -> Result<Vec<Agent>> {
        Ok(self.process.agents.clone())
    }

    fn queues(&mut self) -> Result<Vec<Queue>> {
        self.hold_queues(true)?;
        self.describe_queues()
    }

    fn dispatches(&mut self) -> Result<Vec<Dispatch>> {
        self.hold_queues(true)?;
        let handles = self.list(self.api.process_dispatch_list)?;
        handles.into_iter().map(|handle| self.dispatch(DispatchId(handle))).collect()
    }

    fn dispatch(&mut self, id: DispatchId) -> Result<Dispatch> {
        let known = self.process.kernels.get(&id).map(|kernel| kernel.dispatch.clone());
        known.map_or_else(|| describe::dispatch(self.api, id.0), Ok)
    }

    fn waves(&mut self) -> Result<Vec<Wave>> {
        self.hold_queues(true)?;
        let handles = self.list(self.api.process_wave_list)?;
        let Attached { waves, kernels, .. } = &mut self.process;
        waves.retain(|id, known| known.motion.is_awaited() || handles.binary_search(&id.0).is_ok());
        kernels.retain(|_, kernel| Rc::strong_count(kernel) > 1);
        handles.into_iter().map(|handle| self.wave(WaveId(handle))).collect()
    }

    fn wave(&mut self, id: WaveId) -> Result<Wave> {
        Ok(self.known(id)?.wave.clone())
    }

    fn stop(&mut self, waves: &[WaveId]) -> Result<()> {
        if self.is_core() { Ok(()) } else { self.stop_waves(waves) }
    }

    fn resume(&mut self, waves: &[(WaveId, Resume)]) -> Result<()> {
        self.prepare_change()?;
        waves.iter().try_for_each(|&(wave, resume)| unless_gone(self.resume_wave(wave, resume)))
    }

    fn allow_new_waves(&mut self, allowed: bool) -> Result<()> {
        if self.is_core() {
            return Ok(());
        }
        self.hold_queues(true)?;
        (self.api.process_set_wave_creation)(self.process.handle, (!allowed).into()).check()
    }

    fn set_host_held(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn set_precise(&mut self, what: Precision, wanted: bool) -> Result<()> {
        let set = match what {
            Precision::Memory => self.api.set_memory_precision,
            Precision::Arithmetic => self.api.set_alu_exceptions_precision,
        };
        self.prepare_change()?;
        match set(self.process.handle, wanted.into()) {
            Status::NOT_SUPPORTED => return Err(Error::Refused("This GPU cannot do so.".into())),
            status => status.check()?,
        }
        self.precisions.retain(|&other| other != what);
        self.precisions.extend(wanted.then_some(what));
        Ok(())
    }

    fn read_register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        self.hold_queues(true)?;
        let (handle, size) = self.known(wave)?.kernel.register(register)?;
        let mut bytes = vec![0; size as usize];
        // SAFETY: there is room for the size that we give.
        match unsafe { (self.api.read_register)(wave.0, handle, 0, size, bytes.as_mut_ptr()) } {
            Status::NO_REGISTER => Err(Error::Register(register)),
            status => status.check().map(|()| bytes),
        }
    }

    fn write_register(&mut self, wave: WaveId, register: Register, bytes: &[u8]) -> Result<()> {
        self.prepare_change()?;
        let (handle, _) = self.known(wave)?.kernel.register(register)?;
        // SAFETY: we give the size of the bytes.
        match unsafe {
            (self.api.write_register)(wave.0, handle, 0, bytes.len() as u64, bytes.as_ptr())
        } {
            Status::NO_REGISTER => Err(Error::Register(register)),
            status => status.check(),
        }
    }

    fn read_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        self.read(lane, address, bytes)
    }

    fn write_memory(&mut self, lane: Option<Lane>, address: Address, bytes: &[u8]) -> Result<()> {
        self.prepare_change()?;
        self.write(lane, address, bytes)
    }

    fn insert_breakpoint(&mut self, address: u64) -> Result<()> {
        if self.is_core() { Ok(()) } else { self.plant(address) }
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        match self.process.breakpoints.remove(&address) {
            Some(breakpoint) => self.write_code(address, &breakpoint.original),
            None => Ok(()),
        }
    }

    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.prepare_change()?;
        if watch.address.resolve_generic().space != Space::Global {
            return Err(Error::NoWatchSlot);
        }
        self.watch(id, watch).inspect_err(|_| {
            self.warn("The GPU can watch only writes, in four places. This watchpoint sees only the host.")
        })
    }

    fn remove_watch(&mut self, id: WatchId) -> Result<()> {
        let Some(watched) = self.process.watches.remove(&id) else { return Ok(()) };
        self.prepare_change()?;
        // The library cannot name a wave's watchpoint once that is gone, so no stop may be unread.
        self.list(self.api.process_wave_list)?;
        self.take_events()?;
        watched.handles.into_iter().try_for_each(|it| (self.api.remove_watchpoint)(it).check())
    }

    fn save_dispatch(&mut self, id: DispatchId, folder: &Path) -> Result<PathBuf> {
        self.capture(id, folder)
    }

    fn detach(mut self: Box<Self>) -> Result<()> {
        let handed_over = if self.is_core() { Ok(()) } else { self.hand_over_faults() };
        self.disconnect().and(handed_over)
    }
}

fn unless_gone(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::ThreadGone) => Ok(()),
        other => other,
    }
}
