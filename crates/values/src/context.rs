//! All that expressions and printing need from the debugger around them.

use std::any::Any;
use std::rc::Rc;

use machine::Address;
use machine::gpu::{Dispatch, Wave};
use symbols::{Language, Machine, Program, Scope, Symbol, Type};

use crate::{Result, State, Value};

/// One frame of one lane, or the program's files alone when nothing runs.
pub trait Context: Machine {
    fn program(&self) -> &Program;

    fn state(&self) -> &State;

    fn state_mut(&mut self) -> &mut State;

    /// Where names are looked up from: the frame's innermost block, or without a frame, the
    /// default source position.
    fn scope(&mut self) -> Scope;

    /// Whether there is a thread, and so a frame and registers.
    fn has_frame(&self) -> bool;

    /// The thread's number, or 0.
    fn thread_number(&self) -> u32;

    fn thread_count(&mut self) -> usize;

    /// `None` unless the thread is a wave.
    fn wave(&mut self) -> Option<&Wave>;

    fn dispatch(&mut self) -> Option<&Dispatch>;

    /// The `siginfo_t` of the signal that a host thread stopped with.
    fn signal_information(&mut self) -> Option<Vec<u8>>;

    /// The C++ exception that a host thread is about to throw or catch.
    fn exception(&mut self) -> Option<Value>;

    /// [`Value::of_symbol`] in the nearest frame, from this one outwards, that executes the
    /// variable's block. `None` if there is no such frame.
    fn outer_variable(&mut self, symbol: &Symbol) -> Result<Option<Value>>;

    /// Calls a function of the program. The arguments have the types that it takes: references are
    /// addresses, and so is a class that [`crate::is_passed_by_reference`]. If the result is such a
    /// class, the callee builds it in memory, and the value should be located there.
    fn call(&mut self, function: u64, returns: &Type, arguments: &[Value]) -> Result<Value>;

    /// Calls a convenience function that was added with [`State::declare_function`].
    fn call_convenience(&mut self, name: &str, arguments: &[Value]) -> Result<Value>;

    /// The pretty-printer that takes this value, if any does.
    fn printer(&mut self, _value: &Value) -> Result<Option<Rc<dyn Printer>>> {
        Ok(None)
    }

    /// What a script computes in place of the method `name` of a class, if one does.
    fn call_method(
        &mut self,
        _object: &Value,
        _name: &str,
        _arguments: &[Value],
    ) -> Result<Option<Value>> {
        Ok(None)
    }

    /// The shorter name that a script gives a type, if one does.
    fn type_alias(&mut self, _ty: &Type) -> Option<String> {
        None
    }

    /// Hands `work` the debugger that this is a view of, with this frame selected.
    fn with_owner(&mut self, _work: &mut dyn FnMut(&mut dyn Any)) {}

    /// Shows the user `warning: MESSAGE`.
    fn warn(&mut self, message: &str);

    /// Whether the user wants long work abandoned.
    fn is_interrupted(&mut self) -> bool {
        false
    }

    /// The language that is set, else the frame's, else `main`'s.
    fn language(&mut self) -> Language {
        let scope = self.scope();
        self.language_in(&scope)
    }

    fn language_in(&self, scope: &Scope) -> Language {
        let of_main = || self.program().lookup("main", scope).map(|main| main.language());
        let of_block = || scope.block.as_ref().map(symbols::Block::language);
        self.state().language.or_else(of_block).or_else(of_main).unwrap_or(Language::C)
    }
}

/// A pretty-printer for one value.
pub trait Printer {
    fn hint(&self, cx: &mut dyn Context) -> Option<Hint>;

    /// What stands before the children, or in place of the value.
    fn summary(&self, cx: &mut dyn Context) -> Result<Option<Shown>>;

    fn has_children(&self) -> bool;

    /// The first `limit` children, with their names.
    fn children(&self, cx: &mut dyn Context, limit: usize) -> Result<Vec<(String, Shown)>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    Array,
    /// The children are keys and values in turn.
    Map,
    /// The summary is quoted.
    String,
}

#[derive(Clone, Debug)]
pub enum Shown {
    Text(String),
    Value(Value),
    /// Characters that are read only as far as they are shown: `length` of them, or up to a zero.
    LazyString {
        address: Address,
        element: Type,
        length: Option<u64>,
    },
}
