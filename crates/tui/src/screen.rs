//! Owns the terminal while the interface is on: reads keys, takes all text, and redraws.
//!
//! Keys come through `cli`, a byte at a time. crossterm must never read the terminal, not even for
//! the cursor's position: it reads ahead, and keeps what was typed for the plain prompt.

use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;

use cli::{Effect, Key, Line, RawMode, Response};
use commands::{Error, Input, Result, Session, Sink, Stream};
use engine::Wake;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::style::Print;
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{SynchronizedUpdate, cursor, execute};
use ratatui::{DefaultTerminal, Terminal};

use crate::choices::Choices;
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
    /// Others may have written on it: the program, or the terminal's echo during a command.
    is_soiled: Cell<bool>,
    is_open: Cell<bool>,
    wants_command: Cell<bool>,
}

/// If the interface is enabled, runs commands until the user leaves it or the debugger.
pub fn serve(session: &mut Session) -> Result {
    let choices = session.shell.state::<Choices>();
    if !choices.borrow().is_enabled {
        return Ok(());
    }
    let result = run(session);
    choices.borrow_mut().is_enabled = false;
    result
}

fn run(session: &mut Session) -> Result {
    session.flush();
    let screen = Rc::new(Screen {
        terminal: RefCell::new(Terminal::new(CrosstermBackend::new(io::stdout()))?),
        console: RefCell::default(),
        view: RefCell::default(),
        code_scroll: Cell::new(0),
        is_stale: Cell::new(true),
        is_soiled: Cell::new(true),
        is_open: Cell::new(false),
        wants_command: Cell::new(false),
    });
    screen.open()?;
    let shell = session.shell.clone();
    let previous = (shell.replace_sink(screen.clone()), shell.replace_input(screen.clone()));
    let result = screen.converse(session);
    shell.replace_sink(previous.0);
    shell.replace_input(previous.1);
    result
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.close();
    }
}

impl Screen {
    fn open(&self) -> io::Result<()> {
        self.is_open.set(true);
        self.is_soiled.set(true);
        execute!(io::stdout(), EnterAlternateScreen)
    }

    fn close(&self) {
        if self.is_open.take() {
            _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show); // It may have hung up.
        }
    }

    fn converse(&self, session: &mut Session) -> Result {
        let choices = session.shell.state::<Choices>();
        while choices.borrow().is_enabled && session.shell.exit_status().is_none() {
            let done = match cli::read_command(session, &self.wants_command) {
                Ok(_) if session.shell.exit_status().is_some() => break,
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

    fn look(&self, session: &mut Session) {
        let view = View::of(session);
        self.view.replace(view);
    }

    fn redraw(&self) -> io::Result<()> {
        if !self.is_open.get() {
            return Ok(());
        }
        let (view, console) = (self.view.borrow(), self.console.borrow());
        let mut terminal = self.terminal.borrow_mut();
        self.is_stale.set(false);
        io::stdout().sync_update(|_| {
            if self.is_soiled.take() {
                // `Terminal::clear` would ask where the cursor is.
                let area = terminal.size()?.into();
                terminal.resize(area)?;
            }
            terminal
                .draw(|frame| draw::all(frame, &view, self.code_scroll.get(), &console))
                .map(drop)
        })?
    }

    /// What a key does besides editing the line.
    fn press(&self, session: &mut Session, key: Key, mode: &RawMode) -> Result {
        let scroll_code = |rows| self.code_scroll.set(self.code_scroll.get() + rows);
        match key {
            Key::ClearScreen => self.is_soiled.set(true),
            Key::Suspend => {
                self.close();
                mode.suspend();
                self.open()?;
            }
            Key::AltLeft => self.move_lane(session, -1)?,
            Key::AltRight => self.move_lane(session, 1)?,
            Key::AltUp => self.console.borrow_mut().scroll += 3,
            Key::AltDown => {
                let scroll = &mut self.console.borrow_mut().scroll;
                *scroll = scroll.saturating_sub(3);
            }
            Key::PageUp => scroll_code(-10),
            Key::PageDown => scroll_code(10),
            _ => {}
        }
        Ok(())
    }

    /// Whether the line ends with Enter, and not with the end of input.
    fn edit(&self, session: &mut Session) -> Result<bool> {
        // Commands run with the terminal as the program and a shell expect it.
        let Some(mode) = RawMode::enter() else { return Ok(false) };
        self.is_soiled.set(true);
        self.look(session);
        let mut seen = session.engine.generation();
        loop {
            while cli::has_input(0) {
                let Some(byte) = cli::read_byte()? else { return Ok(false) };
                // Completion may print, so the console cannot stay borrowed.
                let mut line = std::mem::take(&mut self.console.borrow_mut().input);
                let effect = line.feed(session, byte);
                self.console.borrow_mut().input = line;
                match effect {
                    Some(Effect::EndOfInput) => return Ok(false),
                    Some(Effect::Pressed(Key::Enter)) => return Ok(true),
                    Some(Effect::Pressed(key)) => self.press(session, key, &mode)?,
                    Some(Effect::Completed(Response::List(lines))) => {
                        self.write(Stream::Output, &lines)
                    }
                    Some(Effect::Completed(Response::InPlace(_))) | None => {}
                }
            }
            self.redraw()?;
            match session.pump(Some(io::stdin().as_fd())) {
                Ok(Wake::Interrupt) => return Err(Error::Interrupted),
                turn => turn
                    .and_then(|_| session.run_breakpoint_commands())
                    .unwrap_or_else(|error| session.report(error)),
            }
            if session.shell.exit_status().is_some() {
                return Ok(false);
            }
            // The program may have stopped or gone on in the background.
            if std::mem::replace(&mut seen, session.engine.generation()) != seen
                || self.is_stale.get()
            {
                self.look(session);
            }
        }
    }

    fn move_lane(&self, session: &mut Session, by: i32) -> Result {
        let lanes = self.view.borrow().lanes.len() as i32;
        if let Some(focus) = session.engine.selection().filter(|_| lanes > 0) {
            session
                .engine
                .select(focus.in_lane((focus.lane as i32 + by).rem_euclid(lanes) as u32))?;
        }
        self.look(session);
        Ok(())
    }
}

impl Input for Screen {
    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>> {
        let (heading, prompt) = prompt.split_at(prompt.rfind('\n').map_or(0, |at| at + 1));
        self.write(Stream::Output, heading);
        // A stop in the background may ask a question in the middle of a command's line.
        let line = Line::new(session, self.wants_command.take());
        let outer = self.console.borrow_mut().begin(prompt, line);
        let ended = self.edit(session);
        let text = self.console.borrow_mut().end(outer);
        Ok(ended?.then_some(text))
    }

    fn is_terminal(&self) -> bool {
        true
    }

    fn lend_screen(&self) {
        self.close();
    }

    fn take_screen_back(&self, lingers: bool) {
        if lingers {
            _ = execute!(io::stdout(), Print("--Type <RET> to return to the TUI--"));
            while cli::read_byte().is_ok_and(|byte| byte.is_some_and(|byte| byte != b'\n')) {}
        }
        _ = self.open(); // A broken terminal is the next read's to report.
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
