//! What outlives one expression: the value history, convenience variables and settings.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use symbols::Language;

use crate::error::{Result, fail};
use crate::{PrintOptions, TypeOptions, Value, convenience};

pub struct State {
    pub print: PrintOptions,
    pub print_types: TypeOptions,
    /// `None` follows the frame.
    pub language: Option<Language>,
    pub input_radix: u32,
    /// The most bytes that one value may hold.
    pub max_value_size: u64,
    pub overload_resolution: bool,
    pub may_call_functions: bool,
    /// Whether C++ calls refuse a number in place of a pointer.
    pub strict_types: bool,
    /// The user's own, by name, as they would follow `#define`.
    pub macros: BTreeMap<String, String>,
    history: Vec<Value>,
    /// Each with its place in the order of creation.
    variables: FxHashMap<Rc<str>, (usize, Value)>,
}

impl Default for State {
    fn default() -> Self {
        let mut state = Self {
            print: PrintOptions::default(),
            print_types: TypeOptions::default(),
            language: None,
            input_radix: 10,
            max_value_size: 65536,
            overload_resolution: true,
            may_call_functions: true,
            strict_types: true,
            macros: BTreeMap::new(),
            history: Vec::new(),
            variables: FxHashMap::default(),
        };
        convenience::declare(&mut state);
        state
    }
}

impl State {
    /// `$1` is the first. [`Value::record`] adds to it.
    pub fn history(&self) -> &[Value] {
        &self.history
    }

    pub(crate) fn push_history(&mut self, value: Value) -> usize {
        self.history.push(value);
        self.history.len()
    }

    /// `$N` for a positive number, `$$N` for its negative.
    pub fn history_value(&self, number: i64) -> Result<Value> {
        let last = self.history.len() as i64;
        match if number > 0 { number } else { last.saturating_add(number) } {
            ..=0 if number == 0 => Ok(Value::void()),
            ..=0 if last == 0 => fail!("The history is empty."),
            ..=0 if last == 1 => fail!("There is only one value in the history."),
            ..=0 => fail!("History does not go back to $${}.", number.unsigned_abs()),
            wanted if wanted > last => fail!("History has not yet reached ${wanted}."),
            wanted => Ok(self.history[wanted as usize - 1].clone()),
        }
    }

    /// A convenience variable that has been set. Its name has no `$`.
    pub fn variable(&self, name: &str) -> Option<&Value> {
        self.variables.get(name).map(|(_, value)| value)
    }

    /// The value should have been [fetched](Value::fetch).
    pub fn set_variable(&mut self, name: &str, value: Value) {
        let order = self.variables.len();
        match self.variables.get_mut(name) {
            Some(variable) => variable.1 = value,
            None => _ = self.variables.insert(name.into(), (order, value)),
        }
    }

    /// The newest first.
    pub(crate) fn variable_names(&self) -> Vec<Rc<str>> {
        let mut names: Vec<_> = self.variables.keys().cloned().collect();
        names.sort_by_key(|name| std::cmp::Reverse(self.variables[name].0));
        names
    }

    /// Makes `$name(...)` call [`crate::Context::call_convenience`].
    pub fn declare_function(&mut self, name: &str) {
        self.set_variable(name, convenience::function(name));
    }
}
