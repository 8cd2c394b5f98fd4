//! Threads, waves and lanes, and which of them a request is about.

use std::fmt;

use machine::gpu::{Dim3, Dispatch, Wave};
use machine::{Architecture, LaneMask};
use target::Tid;

/// The number that the user sees. Host threads and waves count in one sequence, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A thread, one of its lanes and one of that lane's frames. A host thread has only lane 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Focus {
    pub thread: ThreadId,
    pub lane: u32,
    /// The innermost frame is 0.
    pub level: usize,
}

impl Focus {
    #[must_use]
    pub fn at_level(self, level: usize) -> Self {
        Self { level, ..self }
    }

    #[must_use]
    pub fn in_lane(self, lane: u32) -> Self {
        Self { lane, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadState {
    Stopped,
    Running,
    /// Only the selected thread outlives its end.
    Exited,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ThreadKind {
    Host {
        pid: i32,
        tid: Tid,
        /// Its `pthread_t`, which it has once the C library has set it up.
        handle: Option<u64>,
    },
    Wave {
        wave: Wave,
        dispatch: Dispatch,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub id: ThreadId,
    pub kind: ThreadKind,
    pub state: ThreadState,
    /// The name that the user gave it, or else its own.
    pub name: Option<String>,
    /// Whether `name` came from the user.
    pub renamed: bool,
    /// The lane that it remembers as current.
    pub lane: u32,
}

impl Thread {
    /// Its remembered lane and innermost frame.
    pub fn focus(&self) -> Focus {
        Focus { thread: self.id, lane: self.lane, level: 0 }
    }

    pub fn wave(&self) -> Option<&Wave> {
        match &self.kind {
            ThreadKind::Host { .. } => None,
            ThreadKind::Wave { wave, .. } => Some(wave),
        }
    }

    pub fn dispatch(&self) -> Option<&Dispatch> {
        match &self.kind {
            ThreadKind::Host { .. } => None,
            ThreadKind::Wave { dispatch, .. } => Some(dispatch),
        }
    }

    pub fn architecture(&self) -> Architecture {
        self.wave().map_or(Architecture::X86_64, |wave| wave.architecture)
    }

    /// The lanes that have a work-item; none on a host thread.
    pub fn used_lanes(&self) -> LaneMask {
        self.wave().map(Wave::used_lanes).unwrap_or_default()
    }

    /// `Thread 0x7ffff6fe5500 (LWP 33)`, `process 33` or `AMDGPU Wave 1:1:1:1 (0,0,0)/0`.
    pub fn target_id(&self) -> String {
        match &self.kind {
            ThreadKind::Host { tid, handle: Some(handle), .. } => {
                format!("Thread {handle:#x} (LWP {})", tid.0)
            }
            ThreadKind::Host { pid, tid, .. } if *pid == tid.0 => format!("process {pid}"),
            ThreadKind::Host { tid, .. } => format!("LWP {}", tid.0),
            ThreadKind::Wave { wave, dispatch } => {
                let (path, group) = (wave_path(wave, dispatch), commas(wave.group));
                format!("AMDGPU Wave {path} ({group})/{}", wave.index_in_group)
            }
        }
    }

    /// `AMDGPU Lane 1:1:1:1/5 (0,0,0)[5,0,0]`; for a host thread, its own target id.
    pub fn lane_target_id(&self, lane: u32) -> String {
        let ThreadKind::Wave { wave, dispatch } = &self.kind else { return self.target_id() };
        let (group, item) = (commas(wave.group), commas(wave.work_item(lane)));
        format!("AMDGPU Lane {}/{lane} ({group})[{item}]", wave_path(wave, dispatch))
    }
}

fn wave_path(wave: &Wave, dispatch: &Dispatch) -> String {
    format!("{}:{}:{}:{}", dispatch.agent.0, dispatch.queue.0, dispatch.id.0, wave.id.0)
}

pub(crate) fn commas([x, y, z]: Dim3) -> String {
    format!("{x},{y},{z}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneState {
    Active,
    Inactive,
    /// Beyond the work-group's last work-item.
    Unused,
    Running,
}

/// A work-item of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkItem {
    /// Its position in the whole grid, flattened with x fastest.
    Flat(u64),
    InGroup {
        group: Dim3,
        item: Dim3,
    },
}
