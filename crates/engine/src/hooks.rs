//! How the engine calls the layers above it.

use values::{Pretty, PrintOptions, Value};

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

    /// Calls a function that was declared in `Engine::values`, or gives `None` for another's.
    fn call_convenience(
        &self,
        _engine: &mut Engine,
        _name: &str,
        _arguments: &[Value],
    ) -> values::Result<Option<Value>> {
        Ok(None)
    }

    /// What a pretty-printer makes of the value, with at most `max_children` children.
    fn pretty(
        &self,
        _engine: &mut Engine,
        _value: &Value,
        _options: &PrintOptions,
        _max_children: usize,
    ) -> values::Result<Option<Pretty>> {
        Ok(None)
    }
}
