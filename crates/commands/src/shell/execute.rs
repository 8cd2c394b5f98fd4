//! Running one line, with its hooks and repetition.

use std::cell::{Cell, RefCell};

use super::registry::join;
use crate::{Class, Command, Result, Session, bail, outln, words};

/// How deep commands may run each other.
const MAX_DEPTH: usize = 4000;
/// How much of the main thread's 8 MiB of stack they may take. The count alone will not do, since a
/// level's size depends on the command and on the build.
const STACK_BUDGET: usize = 6 << 20;

#[derive(Default)]
pub(super) struct Execution {
    interactive: Cell<bool>,
    depth: Cell<usize>,
    /// Where on the stack the outermost command ran.
    stack_top: Cell<usize>,
    /// What an empty line runs.
    repeat: RefCell<String>,
    /// What it ran before the running command was typed.
    previous: RefCell<String>,
    /// The name of the command that the user typed, while it runs.
    typed: RefCell<Option<String>>,
    repeating: Cell<bool>,
    /// Whether the engine has called up, so that its request cannot be waited for.
    in_hook: Cell<bool>,
    /// Whether the running command leaves its events for after the prompt.
    postpones_events: Cell<bool>,
    /// The commands whose hooks are running, and so do not run again.
    hooked: RefCell<Vec<String>>,
}

impl Execution {
    /// In bytes, below the outermost caller so far.
    fn stack_in_use(&self) -> usize {
        let marker = 0u8;
        let here = std::ptr::from_ref(std::hint::black_box(&marker)).addr();
        self.stack_top.update(|top| top.max(here));
        self.stack_top.get() - here
    }
}

impl Session<'_> {
    /// Runs a line that the user typed at the prompt. An empty one repeats the last.
    pub fn execute_typed(&mut self, line: &str) -> Result {
        let shell = self.shell.clone();
        let execution = &shell.execution;
        self.deliver_events();
        if let Some(line) = line.strip_prefix("server ") {
            // An editor's own command: it is asked nothing, and leaves the user's repetition alone.
            return self.execute_as(line, false);
        }
        let repeating = line.trim().is_empty();
        let line = if repeating { execution.repeat.borrow().clone() } else { line.to_owned() };
        let command = shell.find(&line).ok();
        let repeats = command.as_ref().is_none_or(|command| command.repeats);
        let previous = execution.repeat.replace(if repeats { line.clone() } else { String::new() });
        execution.previous.replace(previous);
        execution.typed.replace(command.map(|command| command.name.clone()));
        execution.repeating.set(repeating);
        // A front end may run its own prompt inside a command.
        let depth = execution.depth.take();
        let result = self.execute_as(&line, true);
        execution.depth.set(depth);
        execution.typed.take();
        execution.repeating.set(false);
        result
    }

    /// Runs one command. `interactive` says whether it talks as to a person: see `is_interactive`.
    pub fn execute_as(&mut self, line: &str, interactive: bool) -> Result {
        self.as_interactive(interactive, &|session| session.execute(line))
    }

    /// Does `work` with `is_interactive` answering `interactive`.
    pub fn as_interactive(
        &mut self,
        interactive: bool,
        work: &dyn Fn(&mut Session) -> Result,
    ) -> Result {
        let previous = self.shell.execution.interactive.replace(interactive);
        let result = work(self);
        self.shell.execution.interactive.set(previous);
        result
    }

    /// Runs a script for one of the engine's `Hooks`, while the program's run is still under way.
    pub fn execute_in_hook(&mut self, text: &str) -> Result {
        let previous = self.shell.execution.in_hook.replace(true);
        let result = self.execute_script(text);
        self.shell.execution.in_hook.set(previous);
        result
    }

    /// Runs one command, as interactive as the command that is running.
    pub fn execute(&mut self, line: &str) -> Result {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let depth = self.shell.execution.depth.get();
        if depth >= MAX_DEPTH || self.shell.execution.stack_in_use() > STACK_BUDGET {
            bail!("Commands are nested more than {depth} deep.");
        }
        if self.shell.boolean("trace-commands") {
            outln!(self, "{}{line}", "+".repeat(self.shell.nesting.get() + 1));
        }
        self.shell.execution.depth.set(depth + 1);
        let result = self.dispatch(line);
        self.shell.execution.depth.set(depth);
        if depth == 0 && result.is_err() {
            // If Ctrl-C was the cause, it has now had its effect.
            engine::take_interrupt();
        }
        result
    }

    fn dispatch(&mut self, line: &str) -> Result {
        let found = self.shell.registry.borrow().find(line)?;
        let command = &found.command;
        let warning = self.shell.registry.borrow_mut().take_warning(&found);
        warning.inspect(|warning| outln!(self, "{warning}"));
        let arguments = match command.name.as_str() {
            // A prompt usually ends with a space, and a space starts another word to complete.
            "set prompt" | "complete" => found.arguments,
            // `eval` may have put a newline there.
            "echo" => found.arguments.trim_end_matches([' ', '\t']),
            _ => found.arguments.trim_end(),
        };
        self.run_hook("hook", &command.name)?;
        let called = self.call(command, &join(&found.defaults, arguments));
        if self.shell.execution.in_hook.get() || self.shell.execution.postpones_events.take() {
            called?;
        } else {
            called.and(self.wait())?;
            self.run_breakpoint_commands()?;
        }
        self.run_hook("hookpost", &command.name)
    }

    /// Runs a command's handler alone, without hooks or waiting.
    pub(crate) fn call(&mut self, command: &Command, arguments: &str) -> Result {
        match &command.handler {
            Some(handler) => handler(self, arguments),
            None => match words::split_first(&command.name) {
                ("show", prefix) => {
                    self.show_settings(prefix);
                    Ok(())
                }
                _ => {
                    if command.class == Class::UserDefined {
                        outln!(
                            self,
                            "\"{}\" must be followed by the name of a subcommand.",
                            command.name
                        );
                    }
                    crate::support::help(self, &command.name)
                }
            },
        }
    }

    /// Runs the user's `KIND-NAME` command, if there is one: `run_hook("hook", "stop")`.
    pub fn run_hook(&mut self, kind: &str, name: &str) -> Result {
        let (prefix, word) = name.rsplit_once(' ').unwrap_or(("", name));
        let hook = self.shell.registry.borrow().get(&join(prefix, &format!("{kind}-{word}")));
        let shell = self.shell.clone();
        let hooked = &shell.execution.hooked;
        let Some(hook) = hook.filter(|_| !hooked.borrow().iter().any(|other| other == name)) else {
            return Ok(());
        };
        hooked.borrow_mut().push(name.into());
        let result = self.call(&hook, "");
        hooked.borrow_mut().pop();
        result
    }

    /// The command that the user typed before this one, which an empty line now runs again.
    pub(crate) fn previous_command(&self) -> Result<String> {
        let execution = &self.shell.execution;
        let previous = execution.previous.borrow().clone();
        execution.repeat.replace(previous.clone());
        if previous.is_empty() {
            bail!("No previous command to relaunch");
        }
        Ok(previous)
    }

    /// Whether the user gave the running command directly. Then it may ask and chat.
    pub fn is_interactive(&self) -> bool {
        self.shell.execution.interactive.get()
    }

    /// Whether the running command comes from an empty line.
    pub fn is_repeating(&self) -> bool {
        self.shell.execution.repeating.get()
    }

    /// Makes an empty line run the typed command with these arguments: `list` goes on with none.
    pub fn repeat_with(&self, arguments: &str) {
        let execution = &self.shell.execution;
        if let (1, Some(name)) = (execution.depth.get(), &*execution.typed.borrow()) {
            execution.repeat.replace(join(name, arguments));
        }
    }

    /// Has the events of a typed command follow the next prompt, as if they came by themselves.
    pub fn postpone_events(&self) {
        let execution = &self.shell.execution;
        let is_typed = execution.depth.get() == 1 && execution.typed.borrow().is_some();
        execution.postpones_events.set(is_typed);
    }

    /// Makes an empty line do nothing.
    pub fn dont_repeat(&self) {
        self.shell.execution.repeat.take();
    }
}
