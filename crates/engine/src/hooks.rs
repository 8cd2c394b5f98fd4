//! How the engine calls the layers above it.

use std::rc::Rc;

use symbols::Type;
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

    /// What a script computes in place of the method `name` of a class, if one does.
    fn call_method(
        &self,
        _engine: &mut Engine,
        _object: &Value,
        _name: &str,
        _arguments: &[Value],
    ) -> values::Result<Option<Value>> {
        Ok(None)
    }

    /// The shorter name that a script gives a type, if one does.
    fn type_alias(&self, _engine: &mut Engine, _ty: &Type) -> Option<String> {
        None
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
