//! How the engine calls the layers above it.

use std::rc::Rc;

use values::{Printer, Value};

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

    /// The pretty-printer that applies to the value.
    fn printer(
        &self,
        _engine: &mut Engine,
        _value: &Value,
    ) -> values::Result<Option<Rc<dyn Printer>>> {
        Ok(None)
    }
}
