//! The work-groups that one of several threads takes from the dispatcher at a time.
//!
//! A short group ends sooner than a lock can move between cores. A batch's groups have their room
//! on the GPU from the moment that it is taken, so those that wait for each other still all run.

use super::dispatcher::{Dispatcher, Room};
use crate::Event;
use crate::group::Placement;

#[derive(Default)]
pub(super) struct Batch {
    /// The first `started` hold what `Group::start` left there. They are dropped together, since
    /// all threads count references to the same kernel.
    places: Vec<Placement>,
    started: usize,
    /// Of groups that have ended.
    vacated: Vec<Room>,
}

impl Batch {
    pub fn is_used_up(&self) -> bool {
        self.started == self.places.len()
    }

    /// Whether it holds room that no resident group is using.
    pub fn is_open(&self) -> bool {
        !self.is_used_up() || !self.vacated.is_empty()
    }

    /// Takes half a fair share, of the GPU and of the groups that are left.
    pub fn take(&mut self, dispatcher: &mut Dispatcher, allows_new_waves: bool, threads: u32) {
        self.places.clear();
        self.started = 0;
        let most_groups = dispatcher.waiting() / u64::from(2 * threads);
        let mut waves_left = dispatcher.capacity() / (2 * threads);
        while let Some(place) = dispatcher.admit(allows_new_waves) {
            waves_left = waves_left.saturating_sub(place.slots.count_ones());
            self.places.push(place);
            if waves_left == 0 || self.places.len() as u64 >= most_groups {
                break;
            }
        }
    }

    pub fn next_place(&mut self) -> Option<&mut Placement> {
        let place = self.places.get_mut(self.started)?;
        self.started += 1;
        Some(place)
    }

    pub fn vacate(&mut self, room: Room) {
        self.vacated.push(room);
    }

    /// Returns the room of the groups that have ended.
    pub fn give_back(&mut self, dispatcher: &mut Dispatcher, events: &mut Vec<Event>) {
        let last = self.vacated.drain(..).filter(|room| dispatcher.vacate(*room));
        events.extend(last.map(|room| Event::DispatchDone(room.dispatch)));
    }
}
