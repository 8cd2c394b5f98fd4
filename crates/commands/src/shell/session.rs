//! A shell joined to the engine, which is all that a command sees.

use std::rc::Rc;

use engine::{Engine, Focus};
use machine::Address;
use values::Value;

use crate::{Announcer, Error, Result, Shell};

pub struct Session<'a> {
    pub engine: &'a mut Engine,
    pub shell: Rc<Shell>,
}

impl<'a> Session<'a> {
    /// The first session on an engine, with a new shell.
    pub fn start(engine: &'a mut Engine) -> Self {
        let shell = Shell::new();
        shell.add_listener(Rc::new(Announcer));
        engine.add_hooks(Rc::new(crate::breakpoints::Dprintf(shell.clone())));
        crate::support::functions::install(engine, shell.clone());
        crate::stack::functions::install(engine, &shell);
        Self { engine, shell }
    }

    /// Another view of a session, for code that the engine calls.
    pub fn new(engine: &'a mut Engine, shell: Rc<Shell>) -> Self {
        Self { engine, shell }
    }

    /// Fails if the user has pressed Ctrl-C or quit the pager. Long loops call it.
    pub fn check_interrupt(&self) -> Result {
        let interrupted = engine::is_interrupted() || self.shell.sink().is_dismissed();
        if interrupted { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Does `work` with another thread, lane or frame selected.
    pub fn with_focus<T>(
        &mut self,
        focus: Focus,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let shell = self.shell.clone();
        self.engine.with_focus(focus, |engine| work(&mut Session::new(engine, shell)))?
    }

    /// The value of an expression, as an integer.
    pub fn evaluate_integer(&mut self, expression: &str) -> Result<i64> {
        let integer = self.engine.evaluate(expression)?.to_integer(&mut self.engine.context())?;
        // An address keeps its bits.
        Ok(integer as i64)
    }

    /// The address that an expression stands for.
    pub fn evaluate_address(&mut self, expression: &str) -> Result<Address> {
        Ok(self.engine.evaluate(expression)?.to_address(&mut self.engine.context())?)
    }

    /// A value as `print` shows it, with the user's settings.
    pub(crate) fn format_value(&mut self, value: &Value) -> Result<String> {
        let options = self.engine.values.print;
        Ok(values::format_value(&mut self.engine.context(), value, &options)?)
    }

    pub(crate) fn evaluate_truth(&mut self, expression: &str) -> Result<bool> {
        Ok(self.engine.evaluate(expression)?.is_true(&mut self.engine.context())?)
    }

    /// Gives the convenience variable `$name` an integer, or makes it void.
    pub fn set_variable(&mut self, name: &str, value: Option<i32>) {
        self.engine.values.set_variable(name, value.map_or_else(Value::void, Value::int));
    }
}
