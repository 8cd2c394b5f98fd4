//! What a GPU can do that remembers its past.

use std::ops::Range;

use machine::gpu::{Lane, OtherAccess, WaveId};
use sim::{Call, Footprint, Hit, Moment, Origin, Place, Span};

use crate::Result;

/// While an earlier moment is on show, all of `Gpu` speaks of that moment. Resumed waves then do
/// what they did before, unseen by the host, until they are at the present again.
pub trait History {
    /// How many bytes history may take. With 0, which it is at first, none is kept.
    fn set_budget(&mut self, bytes: u64);
    /// There is history only while a dispatch is unfinished.
    fn span(&mut self) -> Option<Span>;
    fn is_in_past(&mut self) -> bool;
    /// Shows another moment. All waves are then stopped, and may be other waves than before.
    fn travel(&mut self, to: Moment) -> Result<()>;

    /// The first instruction of any wave at or after a moment.
    fn next_instruction(&mut self, from: Moment) -> Option<(Moment, WaveId)>;
    /// How many calls a wave is in.
    fn call_depth(&mut self, wave: WaveId) -> Result<u32>;
    /// Up to `most` of a wave's last instructions before a moment, oldest first; none only where
    /// the wave or history begins. Any moment may be on show afterwards.
    fn trail(&mut self, wave: WaveId, before: Moment, most: u64) -> Result<Vec<Footprint>>;
    /// The breakpoints, watchpoints and NaNs that waves met, and every step of those that are
    /// `stepped`, oldest first. Any moment may be on show afterwards.
    fn stops(&mut self, within: Range<Moment>, stepped: &[WaveId]) -> Result<Vec<Hit>>;

    /// When an instruction of a wave last touched an address, and in which lane.
    fn last_access(&mut self, wanted: OtherAccess) -> Result<Option<(Moment, Lane)>>;
    /// Where the value that a lane has in `place` came from.
    fn origin(&mut self, lane: Lane, place: Place, give_up: &dyn Fn() -> bool) -> Result<Origin>;
    /// Runs a function in one lane of a copy of its wave, and gives that lane's `v0` to `v31`.
    fn call(&mut self, call: &Call, give_up: &dyn Fn() -> bool) -> Result<Vec<u32>>;
}
