//! The debugger's prompt.
//!
//! The line editor is our own, fed a key at a time from the engine's event loop. rustyline would
//! not do: it neither echoes nor completes on a dumb terminal, where scripts that drive GDB rely on
//! both, and its blocking read cannot be called off when a stop in the background runs commands that
//! ask a question or quit.

mod completion;
mod editor;
mod history;
mod keys;
mod line;
mod pager;
mod reader;
mod screen;
mod terminal;

use std::cell::{Cell, RefCell};
use std::io::IsTerminal;
use std::rc::{Rc, Weak};

use commands::{Class, Command, Session, SettingValue, Shell, Sink, Stream, outln};

use history::History;
use pager::Pager;
use screen::Screen;

pub use completion::Response;
pub use keys::Key;
pub use line::{Effect, Line};
pub use terminal::{RawMode, has_input, read_byte};

/// How many lines `show commands` lists.
const COMMANDS_SHOWN: usize = 10;

/// The standard streams, as a session's input and output.
pub struct Console {
    shell: Weak<Shell>,
    /// Nobody is watching: no prompts, questions, paging or colour.
    is_batch: bool,
    /// Whether the output is a terminal that understands ANSI escapes.
    is_ansi: bool,
    /// Whether the next line that is read is a command, for which the program need not wait.
    wants_command: Cell<bool>,
    /// The line being edited, as the terminal shows it.
    screen: RefCell<Option<Screen>>,
    pager: Pager,
    size: Cell<Option<terminal::Size>>,
}

impl Console {
    /// Makes the standard streams the session's.
    pub fn install(session: &Session, is_batch: bool) -> Rc<Self> {
        let is_dumb = std::env::var("TERM").map_or(true, |name| name == "dumb" || name.is_empty());
        let console = Rc::new(Self {
            shell: Rc::downgrade(&session.shell),
            is_batch,
            is_ansi: !is_dumb && std::io::stdout().is_terminal(),
            wants_command: Cell::new(false),
            screen: RefCell::default(),
            pager: Pager::default(),
            size: Cell::new(None),
        });
        let shell = &session.shell;
        shell.replace_sink(console.clone());
        shell.replace_input(console.clone());
        if !is_batch {
            console.follow_size(shell);
        }
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            shell.store("style enabled", SettingValue::Boolean(false));
        }
        let show = |session: &mut Session, _: &str| {
            let lines = session.shell.state::<History>().borrow().lines().to_vec();
            for (index, line) in
                lines.iter().enumerate().skip(lines.len().saturating_sub(COMMANDS_SHOWN))
            {
                outln!(session, "{:5}  {line}", index + 1);
            }
            Ok(())
        };
        shell.add(Command::new(
            "show commands",
            Class::Status,
            show,
            "Show the last commands that were typed.",
        ));
        console
    }

    /// Reads and runs commands until the user quits. Before each prompt, `take_over` may have the
    /// terminal for as long as it likes.
    pub fn serve(&self, session: &mut Session, take_over: fn(&mut Session) -> commands::Result) {
        let goes_on =
            |session: &Session| session.shell.exit_status().is_none() && !terminal::is_abandoned();
        while goes_on(session) {
            take_over(session).unwrap_or_else(|error| session.report(error));
            if !goes_on(session) {
                break;
            }
            self.follow_size(&session.shell);
            let result = match read_command(session, &self.wants_command) {
                Ok(Some(line)) => session.execute_typed(&line),
                Ok(None) => self.quit_at_end_of_input(session),
                Err(error) => Err(error),
            };
            self.pager.restart();
            if let Err(error) = result {
                session.report(error);
            }
        }
        if let Err(error) = session.shell.state::<History>().borrow().save(&session.shell) {
            session.warn(error);
        }
    }

    fn quit_at_end_of_input(&self, session: &mut Session) -> commands::Result {
        if session.shell.exit_status().is_some() {
            return Ok(());
        }
        if std::io::stdin().is_terminal() {
            outln!(session, "quit");
        }
        let result = session.execute_typed("quit");
        // Only a person at a terminal can go on after the end of input.
        if !std::io::stdin().is_terminal() && session.shell.exit_status().is_none() {
            session.shell.request_exit(0);
        }
        result
    }

    /// Takes `height` and `width` from the terminal whenever its size has changed.
    fn follow_size(&self, shell: &Shell) {
        let Some(size) = terminal::size() else { return };
        let previous = self.size.replace(Some(size));
        for (name, new, old) in [
            ("height", size.rows, previous.map(|size| size.rows)),
            ("width", size.columns, previous.map(|size| size.columns)),
        ] {
            // A number that the user has set stays.
            if shell.limit(name) == old.map(usize::from) {
                shell.store(name, SettingValue::Integer(new.into()));
            }
        }
    }
}

/// Prompts for a command, and adds it to the history. `wants_command` is set for the session's
/// input to take, after the prompt hooks, which may ask questions of their own.
pub fn read_command(
    session: &mut Session,
    wants_command: &Cell<bool>,
) -> commands::Result<Option<String>> {
    let history = session.shell.state::<History>();
    history.borrow_mut().load_once(&session.shell);
    session.tell_listeners(&|listener, session| listener.before_prompt(session));
    wants_command.set(true);
    let line = session.read_line(&session.shell.text("prompt"))?;
    if let Some(line) = &line {
        history.borrow_mut().add(&session.shell, line);
    }
    Ok(line)
}

impl Sink for Console {
    fn write(&self, stream: Stream, text: &str) {
        if let Some(screen) = self.screen.borrow_mut().as_mut() {
            terminal::write(Stream::Output, &screen.make_way_for(text));
            terminal::write(stream, text);
        } else if let Some(shell) = self.shell.upgrade().filter(|_| !self.is_batch) {
            self.pager.write(&shell, stream, text);
        } else {
            terminal::write(stream, text);
        }
    }

    fn shows_colour(&self) -> bool {
        self.is_ansi && !self.is_batch
    }

    fn is_dismissed(&self) -> bool {
        self.pager.is_dismissed() || terminal::is_abandoned()
    }
}
