//! How the engine calls the layers above it.

use crate::{BreakpointId, Engine};

/// Each method runs with the thread and lane in question selected, and may use the engine freely
/// except to resume the program. Every registered `Hooks` is asked in turn.
pub trait Hooks {
    /// Whether a hit counts. Asked once for a wave, before the condition.
    fn should_stop(&self, _engine: &mut Engine, _breakpoint: BreakpointId) -> bool {
        true
    }

    /// Prints a dprintf's `format`, which is what `printf` takes.
    fn dprintf(&self, _engine: &mut Engine, _format: &str) {}
}
