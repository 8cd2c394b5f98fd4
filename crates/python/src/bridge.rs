//! Calls into Python, and serves the calls that come back meanwhile.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::{Rc, Weak};

use commands::{Error, Result, Session, Shell, bail};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::api;
use crate::handles::Handles;
use crate::link::{self, Link};

/// Each level takes much of the stack.
const DEEPEST_NESTING: u32 = 60;

#[derive(Default)]
pub struct Python {
    pub shell: OnceCell<Weak<Shell>>,
    link: RefCell<Option<Link>>,
    /// Counts the processes started. What an earlier one registered is dead.
    incarnation: Cell<u32>,
    depth: Cell<u32>,
    interests: RefCell<Interests>,
    pub handles: RefCell<Handles>,
    /// The printer objects that Python may forget, which it is told when next asked for one.
    pub dropped_printers: RefCell<Vec<u32>>,
    /// How many of the engine's hooks are running, during which the program must not be resumed.
    pub hooks: Cell<u32>,
    /// Counts the runs of the program, each of which numbers its threads afresh.
    pub runs: Cell<u32>,
}

/// What scripts have registered, so that Python is not asked in vain.
#[derive(Default, Deserialize)]
pub struct Interests {
    pub printers: Reach,
    pub type_printers: Reach,
    pub xmethods: Reach,
    pub frame_filters: bool,
    /// The breakpoints that have a `stop` method.
    pub stops: Vec<i32>,
    pub events: Vec<String>,
}

/// The types that the registered extensions of one kind may be for.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    #[default]
    None,
    StandardLibrary,
    All,
}

#[derive(Deserialize)]
struct Message {
    call: Option<String>,
    /// The arguments of a call, or else the result of ours.
    #[serde(default)]
    data: Json,
    /// The kind of exception, and its text.
    raise: Option<(String, String)>,
    /// Handles that Python no longer holds.
    #[serde(default)]
    free: Vec<u32>,
    interests: Option<Interests>,
}

impl Python {
    pub fn of(session: &Session) -> Rc<Self> {
        let python = session.shell.state::<Rc<Self>>().borrow().clone();
        python.shell.get_or_init(|| Rc::downgrade(&session.shell));
        python
    }

    pub fn is_running(&self) -> bool {
        self.link.borrow().is_some()
    }

    pub fn incarnation(&self) -> u32 {
        self.incarnation.get()
    }

    pub fn interests(&self) -> Ref<'_, Interests> {
        self.interests.borrow()
    }

    pub fn start(self: &Rc<Self>, session: &mut Session) -> Result {
        if self.is_running() {
            return Ok(());
        }
        let link = Link::start().map_err(|error| {
            let cause = Error::file(link::interpreter(), &error);
            Error::new(format!(
                "Python scripting needs Python 3.9 or later, on PATH or in WAVEDBG_PYTHON.\n{cause}"
            ))
        })?;
        self.link.replace(Some(link));
        self.incarnation.set(self.incarnation() + 1);
        self.call(session, "greet", json!([])).map(drop)
    }

    /// Ends the process, if there is one, and says how it ended.
    pub fn stop(&self) -> Option<String> {
        self.interests.take();
        self.handles.take();
        self.dropped_printers.take();
        self.link.take().map(Link::finish)
    }

    pub fn call(
        self: &Rc<Self>,
        session: &mut Session,
        name: &str,
        arguments: Json,
    ) -> Result<Json> {
        if self.depth.get() >= DEEPEST_NESTING {
            bail!("Calls between Python and the debugger nest more than {DEEPEST_NESTING} deep.");
        }
        self.depth.update(|depth| depth + 1);
        let result = self.converse(session, json!({ "call": name, "data": arguments }));
        self.depth.update(|depth| depth - 1);
        result
    }

    /// As [`Self::call`], for something that the process of that `incarnation` registered.
    pub fn call_back(
        self: &Rc<Self>,
        incarnation: u32,
        session: &mut Session,
        name: &str,
        arguments: Json,
    ) -> Result<Json> {
        if incarnation != self.incarnation() || !self.is_running() {
            bail!("The Python process that defined this has ended. Load its script again.");
        }
        self.call(session, name, arguments)
    }

    fn converse(self: &Rc<Self>, session: &mut Session, mut outgoing: Json) -> Result<Json> {
        let incarnation = self.incarnation();
        loop {
            let message = self.exchange(incarnation, &outgoing)?;
            self.handles.borrow_mut().free(&message.free);
            if let Some(interests) = message.interests {
                self.interests.replace(interests);
            }
            outgoing = match (message.call, message.raise) {
                (Some(name), _) => match api::serve(session, self, &name, message.data) {
                    Ok(result) => json!({ "data": result }),
                    Err(error) => json!({ "raise": exception(&error) }),
                },
                (None, Some((kind, _))) if kind == "KeyboardInterrupt" => {
                    return Err(Error::Interrupted);
                }
                (None, Some((_, text))) => return Err(Error::new(text)),
                (None, None) => return Ok(message.data),
            };
        }
    }

    fn exchange(&self, incarnation: u32, outgoing: &Json) -> Result<Message> {
        let received = match &mut *self.link.borrow_mut() {
            Some(link) if incarnation == self.incarnation() => {
                link.send(outgoing).and_then(|()| link.receive())
            }
            _ => bail!("Python has ended."),
        };
        match received.ok().and_then(|line| serde_json::from_slice(&line).ok()) {
            Some(message) => Ok(message),
            None => {
                let how = self.stop().unwrap_or_default();
                bail!(
                    "Python has ended ({how}). It will start afresh, without its scripts, when next used."
                )
            }
        }
    }
}

/// The name of the Python exception that stands for an error, and its text.
fn exception(error: &Error) -> (&'static str, String) {
    let text = error.to_string();
    let kind = match error {
        Error::Interrupted => "KeyboardInterrupt",
        Error::Cause(cause) if let Some(api::Raise(kind, _)) = cause.downcast_ref() => kind,
        _ if text == "Quit" => "KeyboardInterrupt",
        _ if text.starts_with("Cannot access memory") => "MemoryError",
        _ => "error",
    };
    (kind, text)
}
