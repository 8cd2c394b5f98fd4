//! The command interpreter: what it remembers, and how a line becomes a call.

pub(crate) mod apply;
pub(crate) mod command;
pub mod complete;
pub(crate) mod error;
pub(crate) mod events;
mod execute;
pub(crate) mod filter;
pub(crate) mod input;
pub(crate) mod numbers;
pub(crate) mod options;
pub(crate) mod output;
pub(crate) mod registry;
pub(crate) mod script;
pub(crate) mod session;
pub(crate) mod setting;
pub(crate) mod style;
pub(crate) mod table;
pub mod words;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::support::logging::Log;
use crate::{Command, Input, Listener, Peer, Setting, Sink};
use registry::Registry;

/// Everything is in small cells that no one holds across a call, so a command can run others.
pub struct Shell {
    pub(crate) registry: RefCell<Registry>,
    settings: RefCell<BTreeMap<String, Rc<Setting>>>,
    sink: RefCell<Rc<dyn Sink>>,
    input: RefCell<Rc<dyn Input>>,
    scripts: RefCell<Vec<script::Script>>,
    listeners: RefCell<Vec<Rc<dyn Listener>>>,
    states: RefCell<Vec<Rc<dyn Any>>>,
    execution: execute::Execution,
    exit_status: Cell<Option<i32>>,
    /// How many blocks and user-defined commands are running.
    nesting: Cell<usize>,
    jump: Cell<Option<script::Jump>>,
    peers: RefCell<Vec<Rc<dyn Peer>>>,
    pub(crate) log: RefCell<Option<Log>>,
}

impl Shell {
    /// A shell with all built-in commands, and neither input nor output yet.
    fn new() -> Rc<Self> {
        let shell = Self {
            registry: RefCell::default(),
            settings: RefCell::default(),
            sink: RefCell::new(Rc::new(output::Discard)),
            input: RefCell::new(Rc::new(input::NoInput)),
            scripts: RefCell::default(),
            listeners: RefCell::default(),
            states: RefCell::default(),
            execution: execute::Execution::default(),
            exit_status: Cell::new(None),
            nesting: Cell::new(0),
            jump: Cell::new(None),
            peers: RefCell::default(),
            log: RefCell::default(),
        };
        crate::register(&shell);
        Rc::new(shell)
    }

    /// Adds a command, in place of any with the same name.
    pub fn add(&self, command: Command) {
        self.registry.borrow_mut().add(command);
    }

    /// The command that a line would run.
    pub fn find(&self, line: &str) -> crate::Result<Rc<Command>> {
        Ok(self.registry.borrow().find(line)?.command)
    }

    /// The one `T` of this shell: what a family of commands remembers between calls.
    pub fn state<T: Default + 'static>(&self) -> Rc<RefCell<T>> {
        let known = self.states.borrow().iter().find_map(|state| state.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let state = Rc::<RefCell<T>>::default();
            self.states.borrow_mut().push(state.clone());
            state
        })
    }

    /// Ends every running script, and tells the front end to leave.
    pub fn request_exit(&self, status: i32) {
        self.exit_status.set(Some(status));
    }

    /// Set once the user has quit, or the debugger has been told to terminate.
    pub fn exit_status(&self) -> Option<i32> {
        self.exit_status.get().or(engine::is_terminated().then_some(1))
    }
}
