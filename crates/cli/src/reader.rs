//! Reading one line, while the program goes on.

use std::io::{IsTerminal, stdin};
use std::os::fd::AsFd;

use commands::{Error, Input, Result, Session, Stream, bail};
use engine::Wake;

use crate::Console;
use crate::completion::Response;
use crate::editor::Editor;
use crate::keys::Key;
use crate::line::{Effect, Line};
use crate::screen::Screen;
use crate::terminal::{self, RawMode};

const LONGEST_LINE: usize = 1 << 20;

impl Input for Console {
    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>> {
        let is_command = self.wants_command.take();
        let (heading, prompt) =
            prompt.split_at(prompt.rfind('\n').map_or(0, |newline| newline + 1));
        terminal::write(Stream::Output, heading);
        let edits = self.is_terminal() && session.shell.boolean("editing");
        let line = match edits.then(RawMode::enter).flatten() {
            Some(mode) => {
                let columns = terminal::size().map_or(80, |size| size.columns.into());
                let outer = self.screen.replace(Some(Screen::new(self.is_ansi.then_some(columns))));
                let line = self.edit(session, prompt, is_command, &mode);
                self.screen.replace(outer);
                line
            }
            None => {
                terminal::write(Stream::Output, if self.is_batch { "" } else { prompt });
                read_plain_line(&mut || next_byte(session, is_command, &|| ()))
            }
        };
        self.pager.restart();
        line
    }

    fn is_terminal(&self) -> bool {
        !self.is_batch && stdin().is_terminal()
    }
}

/// Waits for a byte. If `pumps`, events are handled meanwhile, each followed by `redraw`.
fn next_byte(session: &mut Session, pumps: bool, redraw: &dyn Fn()) -> Result<Option<u8>> {
    while pumps && !terminal::has_input(0) {
        let result = match session.pump(Some(stdin().as_fd())) {
            Ok(Wake::Interrupt) => return Err(Error::Interrupted),
            Ok(_) => session.run_breakpoint_commands(),
            Err(error) => return Err(error),
        };
        if let Err(error) = result {
            session.report(error);
        }
        if session.shell.exit_status().is_some() {
            return Ok(None);
        }
        redraw();
    }
    terminal::read_byte()
}

/// A line from a file or a pipe, or one that the terminal itself has let the user edit.
pub fn read_plain_line(
    next_byte: &mut dyn FnMut() -> Result<Option<u8>>,
) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    loop {
        match next_byte()? {
            None if bytes.is_empty() => return Ok(None),
            None | Some(b'\n') => break,
            // The rest of it must not be taken for another command.
            Some(_) if bytes.len() == LONGEST_LINE => {
                terminal::abandon();
                bail!("A line of input is longer than {LONGEST_LINE} bytes.");
            }
            Some(byte) => bytes.push(byte),
        }
    }
    let line = String::from_utf8_lossy(&bytes);
    Ok(Some(line.trim_start_matches('\u{feff}').trim_end_matches('\r').into()))
}

impl Console {
    fn draw(&self, change: impl FnOnce(&mut Screen) -> String) {
        let output = self.screen.borrow_mut().as_mut().map(change).unwrap_or_default();
        terminal::write(Stream::Output, &output);
    }

    fn edit(
        &self,
        session: &mut Session,
        prompt: &str,
        is_command: bool,
        mode: &RawMode,
    ) -> Result<Option<String>> {
        let mut line = Line::new(session, is_command);
        let show = |editor: &Editor| {
            let search = editor.search_prompt();
            self.draw(|screen| {
                screen.show(search.as_deref().unwrap_or(prompt), editor.text(), editor.cursor())
            });
        };
        loop {
            show(&line.editor);
            let byte = next_byte(session, is_command, &|| show(&line.editor));
            let Some(byte) = byte.inspect_err(|_| self.draw(|screen| self.abandon(screen)))? else {
                return Ok(None);
            };
            match line.feed(session, byte) {
                Some(Effect::EndOfInput) => return Ok(None),
                Some(Effect::Pressed(Key::Enter)) => break,
                Some(Effect::Completed(Response::InPlace(text))) => {
                    terminal::write(Stream::Output, text)
                }
                Some(Effect::Completed(Response::List(lines))) => {
                    self.draw(|screen| screen.finish() + &lines)
                }
                Some(Effect::Pressed(Key::ClearScreen)) if self.is_ansi => {
                    self.draw(|screen| screen.finish() + "\x1b[H\x1b[2J")
                }
                Some(Effect::Pressed(Key::Suspend)) => {
                    self.draw(Screen::finish);
                    mode.suspend();
                }
                _ => {}
            }
        }
        show(&line.editor);
        self.draw(Screen::finish);
        Ok(Some(line.editor.text().into()))
    }

    /// After Ctrl-C, `Quit` follows on the same row.
    fn abandon(&self, screen: &mut Screen) -> String {
        screen.finish().replace('\n', if self.is_ansi { "^C" } else { "" })
    }
}
