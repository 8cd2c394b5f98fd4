//! One client's conversation: runs its commands, and says when it may send more.

use std::cell::{Cell, RefCell};
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use commands::{Error, Peer, Result, Session, SettingValue, Sink, Stream, bail};
use engine::{Focus, ThreadId};

use crate::channel::Channel;
use crate::describe::Dialect;
use crate::objects::Objects;
use crate::operations::{self, Call, Operation, Quiet};
use crate::record::{Fields, field};
use crate::request::{Request, split_token};

pub struct Interface {
    pub dialect: Cell<Dialect>,
    pub channel: Rc<Channel>,
    pub objects: RefCell<Objects>,
    /// The token of the command that still owes its result record.
    owed: RefCell<Option<String>>,
    /// The news that the running command's own result makes needless.
    pub quiet: Cell<Quiet>,
    /// Whether the program was last resumed by an MI operation, rather than from a console.
    pub was_resumed_by_operation: Cell<bool>,
    /// Whether the running command leaves the program running, instead of waiting for a stop.
    pub returns_at_once: Cell<bool>,
    /// Whether the client has asked for Python's frame filters.
    pub filters_frames: Cell<bool>,
    is_executing: Cell<bool>,
    has_prompted: Cell<bool>,
}

impl Interface {
    pub fn new(version: u8, channel: Channel) -> Self {
        Self {
            dialect: Cell::new(Dialect::of(version)),
            channel: Rc::new(channel),
            objects: RefCell::default(),
            owed: RefCell::default(),
            quiet: Cell::default(),
            was_resumed_by_operation: Cell::new(false),
            returns_at_once: Cell::new(false),
            filters_frames: Cell::new(false),
            is_executing: Cell::new(false),
            has_prompted: Cell::new(false),
        }
    }

    /// Writes the running command's result record, unless it has one. Says whether it did.
    pub fn answer(&self, class: &str, fields: Fields) -> bool {
        let Some(token) = self.owed.take() else { return false };
        self.channel.send(format_args!("{token}^{class}{fields}"));
        true
    }

    /// Answers `^done` and prompts now, before the events that the running command has caused.
    pub fn finish_early(&self) {
        self.answer("done", Fields::default());
        self.channel.prompt();
        self.has_prompted.set(true);
    }

    fn execute(&self, session: &mut Session, line: &str) {
        let (token, command) = split_token(line);
        self.owed.replace(Some(token.into()));
        let shell = session.shell.clone();
        let previous =
            (shell.replace_sink(self.channel.clone()), shell.replace_input(self.channel.clone()));
        let result = match command.strip_prefix('-') {
            Some(request) => self.run_operation(session, request),
            None => {
                self.channel.write(Stream::Error, &format!("{command}\n"));
                self.run_console(session, command).map(|()| Fields::default())
            }
        };
        shell.replace_sink(previous.0);
        shell.replace_input(previous.1);
        session.deliver_events();
        self.quiet.take();

        if shell.exit_status().is_some() {
            self.answer("exit", Fields::default());
            return;
        }
        match result.and_then(|fields| {
            session.wait().and_then(|()| session.run_breakpoint_commands()).map(|()| fields)
        }) {
            Ok(fields) => _ = self.answer("done", fields),
            Err(error) => {
                // Even a command that has answered `^running` must say that it failed.
                self.owed.replace(Some(token.into()));
                self.answer("error", error_fields(&error));
            }
        }
        if !self.has_prompted.take() {
            self.channel.prompt();
        }
    }

    pub fn run_console(&self, session: &mut Session, command: &str) -> Result {
        self.was_resumed_by_operation.set(false);
        self.returns_at_once.set(command.trim_end().ends_with('&'));
        session.execute_as(command, true).inspect_err(|error| session.report(error))
    }

    pub fn run_operation(&self, session: &mut Session, line: &str) -> Result<Fields> {
        let request = Request::parse(line)?;
        let operation = operations::find(&session.shell, request.operation)?;
        self.quiet.set(operation.quiet);
        let Some(language) = request.language else {
            return self.run_in_focus(session, operation, &request);
        };
        let Some(setting) = session.shell.setting("language") else {
            bail!("No language can be set.")
        };
        let previous = setting.value(session);
        let set = |session: &mut Session, value: SettingValue| {
            let quiet = self.quiet.replace(Quiet::Settings);
            let result = setting.set(session, value);
            self.quiet.set(quiet);
            result
        };
        let wanted = setting.kind().parse(session, language).ok();
        let Some(wanted) = wanted.filter(|_| !matches!(language, "auto" | "local")) else {
            bail!("Invalid --language argument: {language}")
        };
        set(session, wanted)?;
        let result = self.run_in_focus(session, operation, &request);
        set(session, previous).and(result)
    }

    fn run_in_focus(
        &self,
        session: &mut Session,
        operation: &Operation,
        request: &Request,
    ) -> Result<Fields> {
        let run = |session: &mut Session| (operation.run)(&mut Call { mi: self, session, request });
        match requested_focus(session, request)? {
            None => run(session),
            Some(focus) if operation.moves_selection => {
                session.engine.select(focus)?;
                run(session)
            }
            Some(focus) => session.with_focus(focus, run),
        }
    }
}

/// What `--thread`, `--lane` and `--frame` make of the selection.
fn requested_focus(session: &mut Session, request: &Request) -> Result<Option<Focus>> {
    let base = match request.thread {
        Some(id) => match session.engine.thread(ThreadId(id)) {
            Ok(thread) => thread.focus(),
            Err(_) => bail!("Invalid thread id: {id}"),
        },
        None if request.lane.is_none() && request.frame.is_none() => return Ok(None),
        None => session.engine.focus()?,
    };
    let focus = request.lane.map_or(base, |lane| base.in_lane(lane).at_level(0));
    let Some(level) = request.frame else { return Ok(Some(focus)) };
    match session.engine.frame(focus.at_level(level)) {
        Err(engine::Error::NoFrame(_)) => bail!("Invalid frame id: {level}"),
        frame => Ok(Some(frame?.focus)),
    }
}

pub fn error_fields(error: &Error) -> Fields {
    let is_undefined = matches!(error, Error::Cause(cause) if cause.is::<operations::Undefined>());
    field("msg", error).optional("code", is_undefined.then_some("undefined-command"))
}

impl Peer for Interface {
    /// Nothing is read while a command runs, which without `mi-async` is until the program stops.
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.channel.descriptor().filter(|_| !self.is_executing.get())
    }

    fn serve(&self, session: &mut Session) {
        self.is_executing.set(true);
        if let Err(error) = self.channel.receive() {
            self.channel.send(format_args!("^error{}", error_fields(&error)));
        }
        while let Some(line) =
            self.channel.next_line().filter(|_| session.shell.exit_status().is_none())
        {
            self.execute(session, &line);
        }
        self.is_executing.set(false);
    }
}
