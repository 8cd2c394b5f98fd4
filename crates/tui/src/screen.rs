//! Owns the terminal while the interface is on: reads keys, takes all text, and redraws.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use commands::{Error, Input, Result, Session, Sink, Stream, bail};
use engine::Wake;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use crate::choices::Choices;
use crate::companions::Companions;
use crate::console::Console;
use crate::draw;
use crate::view::View;

struct Screen {
    terminal: RefCell<DefaultTerminal>,
    console: RefCell<Console>,
    view: RefCell<View>,
    /// How many rows the code is scrolled from its current line.
    code_scroll: Cell<isize>,
    is_stale: Cell<bool>,
}

/// Runs commands until the user leaves the interface or the debugger.
pub fn run(session: &mut Session) -> Result {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        bail!("Cannot enable the TUI when input or output is not a terminal");
    }
    Companions::attach(session)?;
    session.flush();
    let screen = Rc::new(Screen {
        terminal: RefCell::new(ratatui::try_init()?),
        console: RefCell::default(),
        view: RefCell::default(),
        code_scroll: Cell::new(0),
        is_stale: Cell::new(true),
    });
    let shell = session.shell.clone();
    let previous = (shell.replace_sink(screen.clone()), shell.replace_input(screen.clone()));
    let result = keep_signal_keys().map_err(Error::from).and_then(|()| screen.converse(session));
    shell.replace_sink(previous.0);
    shell.replace_input(previous.1);
    ratatui::restore();
    result
}

/// Raw mode switches Ctrl-C off, and it must work while no key is being read.
fn keep_signal_keys() -> io::Result<()> {
    let mut modes = tcgetattr(io::stdin())?;
    modes.local_modes.insert(LocalModes::ISIG);
    Ok(tcsetattr(io::stdin(), OptionalActions::Now, &modes)?)
}

impl Screen {
    fn converse(&self, session: &mut Session) -> Result {
        let choices = session.shell.state::<Choices>();
        while choices.borrow().is_enabled && session.shell.exit_status().is_none() {
            let prompt = session.shell.text("prompt");
            let done = match self.read_line(session, &prompt) {
                Ok(line) => session.execute_typed(line.as_deref().unwrap_or("quit")),
                Err(Error::Interrupted) => Err(Error::Interrupted),
                Err(broken) => return Err(broken),
            };
            if let Err(error) = done {
                session.report(error);
            }
            self.code_scroll.set(0);
        }
        Ok(())
    }

    fn look(&self, session: &mut Session) -> Result {
        let view = View::of(session);
        self.view.replace(view);
        // A program that started before the interface still writes straight to the terminal.
        if session.engine.is_live()
            && !session.shell.state::<Companions>().borrow().has_program(session)
        {
            self.terminal.borrow_mut().clear()?;
        }
        Ok(())
    }

    fn redraw(&self) -> io::Result<()> {
        let (view, console) = (self.view.borrow(), self.console.borrow());
        self.is_stale.set(false);
        self.terminal
            .borrow_mut()
            .draw(|frame| draw::all(frame, &view, self.code_scroll.get(), &console))
            .map(drop)
    }

    /// `Some` ends the line: with its text, or with `None` for the end of input.
    fn press(&self, session: &mut Session, key: KeyEvent) -> Result<Option<Option<String>>> {
        let line = self.console.borrow().input.value().to_owned();
        let scroll_code = |rows| self.code_scroll.set(self.code_scroll.get() + rows);
        match (key.modifiers, key.code) {
            (_, KeyCode::Enter) | (KeyModifiers::CONTROL, KeyCode::Char('j')) => {
                return Ok(Some(Some(self.console.borrow_mut().enter())));
            }
            (KeyModifiers::CONTROL, KeyCode::Char('d')) if line.is_empty() => {
                return Ok(Some(None));
            }
            (KeyModifiers::CONTROL, KeyCode::Char('l')) => self.terminal.borrow_mut().clear()?,
            (_, KeyCode::Tab) => {
                let found = session.complete(&line);
                self.console.borrow_mut().complete(&found);
            }
            (KeyModifiers::ALT, KeyCode::Left) => self.move_lane(session, -1)?,
            (KeyModifiers::ALT, KeyCode::Right) => self.move_lane(session, 1)?,
            (KeyModifiers::ALT, KeyCode::Up) => self.console.borrow_mut().scroll += 3,
            (KeyModifiers::ALT, KeyCode::Down) => {
                let scroll = &mut self.console.borrow_mut().scroll;
                *scroll = scroll.saturating_sub(3);
            }
            (_, KeyCode::PageUp) => scroll_code(-10),
            (_, KeyCode::PageDown) => scroll_code(10),
            _ => self.console.borrow_mut().edit(key),
        }
        Ok(None)
    }

    fn move_lane(&self, session: &mut Session, by: i32) -> Result {
        let lanes = self.view.borrow().lanes.len() as i32;
        if let Some(focus) = session.engine.selection().filter(|_| lanes > 0) {
            session
                .engine
                .select(focus.in_lane((focus.lane as i32 + by).rem_euclid(lanes) as u32))?;
        }
        self.look(session)
    }
}

impl Input for Screen {
    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>> {
        self.console.borrow_mut().prompt = Some(prompt.into());
        self.look(session)?;
        let mut seen = session.engine.generation();
        loop {
            while event::poll(Duration::ZERO)? {
                if let Event::Key(key) = event::read()?
                    && let Some(line) = self.press(session, key)?
                {
                    return Ok(line);
                }
            }
            self.redraw()?;
            match session.pump(Some(io::stdin().as_fd())) {
                Ok(Wake::Interrupt) => {
                    self.console.borrow_mut().enter();
                    return Err(Error::Interrupted);
                }
                turn => turn
                    .and_then(|_| session.run_breakpoint_commands())
                    .unwrap_or_else(|error| session.report(error)),
            }
            // The program may have stopped or gone on in the background.
            if std::mem::replace(&mut seen, session.engine.generation()) != seen
                || self.is_stale.get()
            {
                self.look(session)?;
            }
        }
    }

    fn is_terminal(&self) -> bool {
        true
    }
}

impl Sink for Screen {
    fn write(&self, _: Stream, text: &str) {
        self.console.borrow_mut().print(text);
        self.is_stale.set(true);
    }

    fn flush(&self) {
        if self.is_stale.get() {
            _ = self.redraw(); // A broken terminal is the next read's to report.
        }
    }
}
