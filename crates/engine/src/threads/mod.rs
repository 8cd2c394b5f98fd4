//! Lists and selects threads, waves and lanes.

mod name;
mod table;

use std::rc::Rc;

use machine::gpu::{Agent, Dispatch, Queue, Wave, WaveId};
use machine::{Architecture, LaneMask, Register, X86Register};
use rustc_hash::FxHashSet;
use target::Tid;

use self::table::Kernel;
pub use self::table::{Arrival, Body, Threads};
use crate::error::refuse;
use crate::inferior::Native;
use crate::{
    Engine, Error, Event, Focus, LaneState, Result, Thread, ThreadId, ThreadKind, ThreadState,
};

/// Waves that stop unseen, at a false condition, may leave this many stale entries.
const LEAST_PRUNED: usize = 4096;

impl Engine {
    /// By ascending number. This is when new waves get their numbers.
    pub fn threads(&mut self) -> Result<Vec<Thread>> {
        self.update_waves()?;
        self.announce_threads()?;
        self.threads.those(|_| true).into_iter().map(|id| self.thread(id)).collect()
    }

    pub fn thread(&mut self, id: ThreadId) -> Result<Thread> {
        self.refresh_host_thread(id)?;
        let pid = self.pid().unwrap_or_default();
        let entry = self.threads.get(id)?;
        let (kind, own_name) = match &entry.body {
            Body::Host { tid, handle, name } => {
                (ThreadKind::Host { pid, tid: *tid, handle: *handle }, name)
            }
            Body::Wave(wave, kernel) => {
                let dispatch = kernel.dispatch.clone();
                (ThreadKind::Wave { wave: wave.clone(), dispatch }, &kernel.wave_name)
            }
        };
        let state = match (entry.exited, entry.running) {
            (true, _) => ThreadState::Exited,
            (false, true) => ThreadState::Running,
            (false, false) => ThreadState::Stopped,
        };
        let name = entry.given_name.as_ref().or(own_name.as_ref()).cloned();
        Ok(Thread { id, kind, state, name, renamed: entry.given_name.is_some(), lane: entry.lane })
    }

    /// A thread can rename itself, and the first one gets its handle only after it starts.
    fn refresh_host_thread(&mut self, id: ThreadId) -> Result<()> {
        let entry = self.threads.get_mut(id)?;
        if let (Body::Host { tid, handle, name }, Some(host)) =
            (&mut entry.body, &mut self.inferior.host)
        {
            *name = host.thread_name(*tid).or(name.take());
            if handle.is_none() && !entry.executing {
                let base = host.read_register(*tid, Register::X86(X86Register::FsBase));
                *handle = base.ok().map(|bytes| crate::number(&bytes)).filter(|&base| base != 0);
            }
        }
        Ok(())
    }

    /// Whether there has ever been a second thread in this run, so that stops name theirs.
    pub fn is_threaded(&self) -> bool {
        self.threads.has_had_several()
    }

    pub fn rename_thread(&mut self, id: ThreadId, name: Option<String>) -> Result<()> {
        self.threads.get_mut(id)?.given_name = name;
        Ok(())
    }

    pub fn selection(&self) -> Option<Focus> {
        self.selection
    }

    /// The selection, or "No thread selected."
    pub fn focus(&self) -> Result<Focus> {
        self.selection.ok_or(Error::NoThread)
    }

    /// Checks that the thread, lane and frame exist. The thread remembers the lane.
    pub fn select(&mut self, focus: Focus) -> Result<()> {
        let previous = self.selection;
        self.select_keeping_exited(focus)?;
        if let Some(left) = previous.map(|it| it.thread).filter(|&left| left != focus.thread)
            && self.threads.get(left).is_ok_and(|entry| entry.exited)
        {
            self.threads.remove(left, false);
        }
        Ok(())
    }

    fn select_keeping_exited(&mut self, focus: Focus) -> Result<()> {
        if focus.lane >= self.threads.get(focus.thread)?.architecture().wave_size() {
            return refuse(format!("Lane {} does not exist on this thread.", focus.lane));
        }
        if focus.level > 0 {
            self.level(focus)?;
        }
        self.threads.get_mut(focus.thread)?.lane = focus.lane;
        self.selection = Some(focus);
        Ok(())
    }

    /// Does `work` with `focus` selected, and then restores the selection and the thread's lane.
    pub fn with_focus<T>(&mut self, focus: Focus, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let (previous, lane) = (self.selection, self.threads.get(focus.thread)?.lane);
        self.select_keeping_exited(focus)?;
        let result = work(self);
        if let Ok(entry) = self.threads.get_mut(focus.thread) {
            entry.lane = lane;
        }
        // The work may have ended the frame, the thread or the whole program.
        if let Some(previous) = previous
            && self.select_keeping_exited(previous).is_err()
        {
            _ = self.select_keeping_exited(previous.at_level(0));
        }
        Ok(result)
    }

    /// A thread's remembered lane and innermost frame.
    pub(crate) fn focus_of(&self, thread: ThreadId) -> Result<Focus> {
        Ok(Focus { thread, lane: self.threads.get(thread)?.lane, level: 0 })
    }

    /// The state of each lane of a wave, unused ones included; none for a host thread.
    pub fn lanes(&mut self, thread: ThreadId) -> Result<Vec<LaneState>> {
        let entry = self.threads.get(thread)?;
        let Some(wave) = entry.wave().filter(|_| !entry.exited) else { return Ok(Vec::new()) };
        let (used, size) = (wave.used_lanes(), wave.architecture.wave_size());
        let active = if entry.running { None } else { Some(self.active_lanes(thread)?) };
        let state = |lane| match active {
            _ if !used.contains(lane) => LaneState::Unused,
            None => LaneState::Running,
            Some(active) if active.contains(lane) => LaneState::Active,
            Some(_) => LaneState::Inactive,
        };
        Ok((0..size).map(state).collect())
    }

    /// A host thread has lane 0.
    pub fn active_lanes(&mut self, thread: ThreadId) -> Result<LaneMask> {
        match self.threads.get(thread)?.wave().map(Wave::used_lanes) {
            Some(used) => Ok(LaneMask(self.live_number(thread, Register::Exec)? & used.0)),
            None => Ok(LaneMask::first(1)),
        }
    }

    /// Whether steps pass over the code here, because the thread's lane does not execute it.
    pub(crate) fn is_diverged(&mut self, thread: ThreadId) -> Result<bool> {
        let lane = self.threads.get(thread)?.lane;
        Ok(self.settings.lane_divergence && !self.active_lanes(thread)?.contains(lane))
    }

    pub fn agents(&mut self) -> Result<Vec<Agent>> {
        Ok(self.inferior.gpu.as_mut().map_or(Ok(Vec::new()), |gpu| gpu.agents())?)
    }

    pub fn queues(&mut self) -> Result<Vec<Queue>> {
        Ok(self.inferior.gpu.as_mut().map_or(Ok(Vec::new()), |gpu| gpu.queues())?)
    }

    pub fn dispatches(&mut self) -> Result<Vec<Dispatch>> {
        Ok(self.inferior.gpu.as_mut().map_or(Ok(Vec::new()), |gpu| gpu.dispatches())?)
    }

    /// The demangled name with its parameter types.
    pub fn kernel_name(&self, dispatch: &Dispatch) -> Option<String> {
        self.program().elf_symbol_at(dispatch.entry).map(|symbol| symbol.name())
    }

    /// Of the selected thread.
    pub fn architecture(&self) -> Architecture {
        let entry = self.selection.and_then(|focus| self.threads.get(focus.thread).ok());
        entry.map_or(Architecture::X86_64, table::Entry::architecture)
    }

    /// `i386:x86-64` or `amdgcn:gfx90a`.
    pub fn architecture_name(&mut self, thread: Option<ThreadId>) -> String {
        match thread.and_then(|thread| self.chip_name(thread)) {
            Some(chip) => format!("amdgcn:{chip}"),
            None => "i386:x86-64".into(),
        }
    }

    pub(crate) fn chip_name(&mut self, thread: ThreadId) -> Option<String> {
        let agent = self.threads.get(thread).ok()?.dispatch()?.agent;
        Some(self.agents().ok()?.into_iter().find(|it| it.id == agent)?.chip)
    }

    pub(crate) fn add_host_thread(&mut self, tid: Tid) -> Result<ThreadId> {
        let id = self.threads.add(Body::Host { tid, handle: None, name: None }, false);
        self.announce(id)?;
        Ok(id)
    }

    /// The number of a wave, which is taken to have been running if it is new.
    pub(crate) fn number_wave(&mut self, id: WaveId) -> Result<ThreadId> {
        if let Some(known) = self.threads.find(Native::Wave(id)) {
            return Ok(known);
        }
        if self.threads.count() > self.threads.prune_above.max(LEAST_PRUNED) {
            self.update_waves()?;
            return self.number_wave(id);
        }
        let wave = self.inferior.gpu()?.wave(id)?;
        self.add_wave(wave)
    }

    fn add_wave(&mut self, wave: Wave) -> Result<ThreadId> {
        let kernel = match self.threads.kernels.get(&wave.dispatch) {
            Some(kernel) => kernel.clone(),
            None => {
                let dispatch = self.inferior.gpu()?.dispatch(wave.dispatch)?;
                let wave_name = self.kernel_name(&dispatch).map(|name| name::wave_name(&name));
                let kernel = Rc::new(Kernel { dispatch, wave_name });
                self.threads.kernels.insert(wave.dispatch, kernel.clone());
                kernel
            }
        };
        Ok(self.threads.add(Body::Wave(wave, kernel), true))
    }

    /// Numbers the waves that have appeared, and drops those that have vanished.
    pub(crate) fn update_waves(&mut self) -> Result<()> {
        let Some(gpu) = &mut self.inferior.gpu else { return Ok(()) };
        let waves = gpu.waves()?;
        let resident: FxHashSet<WaveId> = waves.iter().map(|wave| wave.id).collect();
        for wave in waves {
            if self.threads.find(Native::Wave(wave.id)).is_none() {
                self.add_wave(wave)?;
            }
        }
        let is_gone = |wave: &Wave| !resident.contains(&wave.id);
        for id in self.threads.those(|entry| entry.wave().is_some_and(is_gone)) {
            self.remove_thread(id)?;
        }
        self.threads.kernels.retain(|_, kernel| Rc::strong_count(kernel) > 1);
        self.threads.prune_above = 2 * self.threads.count();
        Ok(())
    }

    pub(crate) fn announce_threads(&mut self) -> Result<()> {
        self.threads
            .those(|entry| !entry.announced)
            .into_iter()
            .try_for_each(|id| self.announce(id))
    }

    pub(crate) fn announce(&mut self, id: ThreadId) -> Result<()> {
        if !std::mem::replace(&mut self.threads.get_mut(id)?.announced, true) {
            let thread = self.thread(id)?;
            self.events.push_back(Event::ThreadCreated(thread));
        }
        Ok(())
    }

    pub(crate) fn remove_thread(&mut self, id: ThreadId) -> Result<()> {
        if self.threads.get(id)?.announced {
            let thread = Thread { state: ThreadState::Exited, ..self.thread(id)? };
            self.events.push_back(Event::ThreadExited(thread));
        }
        self.threads.remove(id, self.selection.is_some_and(|focus| focus.thread == id));
        self.drop_plan(id);
        self.drop_breakpoints_of(id);
        Ok(())
    }
}
