//! The numbered threads. A wave has an entry only once it has been stopped or listed.

use std::collections::BTreeMap;
use std::rc::Rc;

use machine::gpu::{Dispatch, DispatchId, Wave, WaveId};
use machine::{Architecture, Signal};
use rustc_hash::FxHashMap;
use target::Tid;

use crate::breakpoints::Footprint;
use crate::control::{CallRecord, Fork, Report};
use crate::inferior::Native;
use crate::stack::Cache;
use crate::{Error, Result, ThreadId};

#[derive(Default)]
pub struct Threads {
    entries: FxHashMap<ThreadId, Entry>,
    numbers: FxHashMap<Native, ThreadId>,
    /// The numbers that the user has seen for waves that are gone, and may return with the past.
    former: FxHashMap<WaveId, ThreadId>,
    /// In order of creation.
    host: BTreeMap<ThreadId, Tid>,
    pub kernels: FxHashMap<DispatchId, Rc<Kernel>>,
    highest: u32,
    /// The size past which the table is searched for waves that have vanished.
    pub prune_above: usize,
}

/// What the waves of one dispatch share.
pub struct Kernel {
    pub dispatch: Dispatch,
    pub wave_name: Option<String>,
}

pub enum Body {
    Host { tid: Tid, handle: Option<u64>, name: Option<String> },
    Wave(Wave, Rc<Kernel>),
}

/// How a stopped thread came to its PC, which decides whether a breakpoint there stops it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Arrival {
    /// It was stopped from outside.
    #[default]
    Paused,
    /// The breakpoints there have had their say.
    Judged,
    /// Its PC was written.
    Moved,
}

pub struct Entry {
    pub body: Body,
    pub given_name: Option<String>,
    pub lane: u32,
    /// Whether the front end has heard of it.
    pub announced: bool,
    pub exited: bool,
    /// Whether it is meant to run, which is what the user sees.
    pub running: bool,
    /// Whether it does run.
    pub executing: bool,
    /// Why it stopped, until that is judged.
    pub report: Option<Report>,
    pub arrival: Arrival,
    /// What it stopped with, to be delivered when it goes on.
    pub signal: Option<Signal>,
    /// The signal of a wave's latest fault, which is the only one that it can be given.
    pub fault: Option<Signal>,
    /// How many inlined calls begin at its PC and count as not yet entered.
    pub hidden_frames: usize,
    /// The functions that the debugger has called in it, the innermost last.
    pub calls: Vec<CallRecord>,
    /// The child that waits for it to go on.
    pub fork: Option<Fork>,
    /// Of the instruction that it was last stepped over for a watchpoint's sake.
    pub footprint: Footprint,
    pub cache: Cache,
}

impl Entry {
    /// After an exec.
    pub fn start_afresh(&mut self) {
        self.calls.clear();
        if let Body::Host { handle, .. } = &mut self.body {
            *handle = None;
        }
    }

    pub fn native(&self) -> Native {
        match &self.body {
            Body::Host { tid, .. } => Native::Host(*tid),
            Body::Wave(wave, _) => Native::Wave(wave.id),
        }
    }

    pub fn wave(&self) -> Option<&Wave> {
        match &self.body {
            Body::Host { .. } => None,
            Body::Wave(wave, _) => Some(wave),
        }
    }

    pub fn dispatch(&self) -> Option<&Dispatch> {
        match &self.body {
            Body::Host { .. } => None,
            Body::Wave(_, kernel) => Some(&kernel.dispatch),
        }
    }

    pub fn architecture(&self) -> Architecture {
        self.wave().map_or(Architecture::X86_64, |wave| wave.architecture)
    }
}

impl Threads {
    pub fn add(&mut self, body: Body, running: bool) -> ThreadId {
        let former =
            if let Body::Wave(wave, _) = &body { self.former.remove(&wave.id) } else { None };
        self.highest += u32::from(former.is_none());
        let id = former.unwrap_or(ThreadId(self.highest));
        let entry = Entry {
            body,
            given_name: None,
            lane: self.entries.get(&id).map_or(0, |exited| exited.lane),
            announced: false,
            exited: false,
            running,
            executing: running,
            report: None,
            arrival: Arrival::Paused,
            signal: None,
            fault: None,
            hidden_frames: 0,
            calls: Vec::new(),
            fork: None,
            footprint: Footprint::default(),
            cache: Cache::default(),
        };
        if let Native::Host(tid) = entry.native() {
            self.host.insert(id, tid);
        }
        self.numbers.insert(entry.native(), id);
        self.entries.insert(id, entry);
        id
    }

    /// With `keep`, the entry stays behind as that of a thread that has exited.
    pub fn remove(&mut self, id: ThreadId, keep: bool) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        if !entry.exited {
            self.numbers.remove(&entry.native());
            self.host.remove(&id);
            self.former.extend(entry.wave().filter(|_| entry.announced).map(|wave| (wave.id, id)));
        }
        (entry.exited, entry.running, entry.executing, entry.report) = (true, false, false, None);
        if !keep {
            self.entries.remove(&id);
        }
    }

    /// Forgets what the ids of a GPU that is gone stood for.
    pub fn forget_gpu(&mut self) {
        self.kernels.clear();
        self.former.clear();
    }

    /// The thread goes on as the only one of a forked child.
    pub fn move_to_child(&mut self, id: ThreadId, child: Tid) -> Result<()> {
        let entry = self.get_mut(id)?;
        let parent = entry.native();
        entry.body = Body::Host { tid: child, handle: None, name: None };
        self.numbers.remove(&parent);
        self.numbers.insert(Native::Host(child), id);
        self.host.insert(id, child);
        Ok(())
    }

    pub fn get(&self, id: ThreadId) -> Result<&Entry> {
        self.entries.get(&id).ok_or(Error::UnknownThread(id))
    }

    pub fn get_mut(&mut self, id: ThreadId) -> Result<&mut Entry> {
        self.entries.get_mut(&id).ok_or(Error::UnknownThread(id))
    }

    pub fn find(&self, native: Native) -> Option<ThreadId> {
        self.numbers.get(&native).copied()
    }

    /// The living threads that pass the test, by ascending number.
    pub fn those(&self, test: impl Fn(&Entry) -> bool) -> Vec<ThreadId> {
        let living = self.entries.iter().filter(|(_, entry)| !entry.exited && test(entry));
        let mut ids: Vec<_> = living.map(|(id, _)| *id).collect();
        ids.sort_unstable();
        ids
    }

    pub fn any(&self, test: impl Fn(&Entry) -> bool) -> bool {
        self.entries.values().any(|entry| !entry.exited && test(entry))
    }

    pub fn host_threads(&self) -> impl Iterator<Item = ThreadId> {
        self.host.keys().copied()
    }

    pub fn is_host_running(&self) -> bool {
        self.host_threads().any(|id| self.entries[&id].running)
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    pub fn has_had_several(&self) -> bool {
        self.highest > 1 || self.host.is_empty()
    }
}
