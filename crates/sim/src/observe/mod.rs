//! Watching execution from outside: for checkers, profiles and watchpoints.
//!
//! With no observer, nothing here costs anything. With any, waves run one instruction at a time,
//! on one thread.

mod float;
mod nan;
mod runtime;
mod view;
mod watch;

use std::any::Any;

use machine::gpu::{DispatchId, StopReason};

pub use float::Float;
pub(crate) use nan::NanCatcher;
pub use runtime::{Actor, Allocation, AllocationKind, RuntimeEvent};
pub use view::{Step, Synchronisation, WaveView};
pub(crate) use watch::Watches;

use crate::{Launch, MemoryAccess};

/// Sees all that happens on the GPU, the runtime's internal kernels included.
pub trait Observer: Any + Send {
    /// Whether it is to see the past replayed. If not, it sees each thing happen once.
    fn sees_replays(&self) -> bool {
        false
    }

    /// Whether `after` is to be called for every instruction. If not, it is sure to be called only
    /// for those that synchronise.
    fn sees_results(&self) -> bool {
        true
    }

    fn runtime(&mut self, _event: &RuntimeEvent) {}
    fn dispatch_began(&mut self, _launch: &Launch) {}
    /// Also when it is aborted.
    fn dispatch_ended(&mut self, _dispatch: DispatchId) {}

    /// A group's waves begin together and in order, so wave 0 also announces the group and its
    /// fresh LDS. An observer that is added late is told of the waves that are already resident.
    fn wave_began(&mut self, _wave: &WaveView) {}
    /// An instruction is about to run, or to fault. A reason stops the wave on it, and when the
    /// wave is resumed it runs with no second call.
    fn before(&mut self, _step: &Step) -> Option<StopReason> {
        None
    }

    /// The instruction is done; a reason stops the wave after it. Other waves run between the
    /// two calls only if the instruction waits, as a barrier does, or if the wave was stopped.
    fn after(&mut self, _step: &Step) -> Option<StopReason> {
        None
    }
}

#[derive(Default)]
pub(crate) struct Observers {
    pub list: Vec<Box<dyn Observer>>,
    /// Those of the current instruction, kept for the sake of their storage.
    pub accesses: Vec<MemoryAccess>,
}

impl Observers {
    /// Itself, unless there is nobody to tell.
    pub fn active(&mut self) -> Option<&mut Self> {
        (!self.list.is_empty()).then_some(self)
    }

    /// Takes out those that must not see replays.
    pub fn take_single_pass(&mut self) -> Self {
        Self {
            list: self.list.extract_if(.., |each| !each.sees_replays()).collect(),
            ..Self::default()
        }
    }

    pub fn each(&mut self, mut tell: impl FnMut(&mut dyn Observer)) {
        self.list.iter_mut().for_each(|observer| tell(observer.as_mut()));
    }

    pub fn get<T: Observer>(&mut self) -> Option<&mut T> {
        self.list.iter_mut().find_map(|each| (each.as_mut() as &mut dyn Any).downcast_mut())
    }

    pub fn remove<T: Observer>(&mut self) -> Option<T> {
        let index = self.list.iter().position(|each| (each.as_ref() as &dyn Any).is::<T>())?;
        (self.list.remove(index) as Box<dyn Any>).downcast().ok().map(|observer| *observer)
    }
}
