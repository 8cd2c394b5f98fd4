//! Running several lines: a file, a user-defined command, or the body of a block.

use std::rc::Rc;

use crate::{Error, Result, Session, Shell, bail};

/// A command that passes itself `$arg0$arg0` would fill memory long before it nested too deep.
const LONGEST_SUBSTITUTION: usize = 1 << 20;

/// Lines being executed, from which a command takes its block.
pub(super) struct Script {
    lines: Rc<[String]>,
    /// How many have been read.
    position: usize,
    /// Those of the user-defined command that the lines belong to.
    arguments: Option<Rc<[String]>>,
}

/// A jump that ends each script up to the innermost loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Jump {
    Break,
    Continue,
}

impl Shell {
    /// The next line of the innermost script.
    pub(super) fn next_script_line(&self) -> Option<String> {
        let mut scripts = self.scripts.borrow_mut();
        let script = scripts.last_mut()?;
        let line = script.lines.get(script.position)?.clone();
        script.position += 1;
        Some(line)
    }

    pub(crate) fn replace_jump(&self, jump: Option<Jump>) -> Option<Jump> {
        self.jump.replace(jump)
    }

    fn script_arguments(&self) -> Option<Rc<[String]>> {
        self.scripts.borrow().last()?.arguments.clone()
    }

    /// Inside a user-defined command, replaces `$argc` and `$argN`.
    pub(crate) fn substitute_arguments(&self, line: &str) -> Result<String> {
        let Some(arguments) = self.script_arguments() else { return Ok(line.into()) };
        let mut pieces = line.split("$arg");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            let number = &piece[..piece.len() - rest.len()];
            if let Some(rest) = piece.strip_prefix('c') {
                text += &format!("{}{rest}", arguments.len());
            } else if number.is_empty() {
                text += &format!("$arg{rest}");
            } else if let Some(argument) = number.parse().ok().and_then(|n: usize| arguments.get(n))
            {
                text += &format!("{argument}{rest}");
            } else {
                bail!("Missing argument {number} in user function.");
            }
            if text.len() > line.len() + LONGEST_SUBSTITUTION {
                bail!("Arguments may add at most {LONGEST_SUBSTITUTION} bytes to a line.");
            }
        }
        Ok(text)
    }
}

impl Session<'_> {
    /// Runs text of any number of lines, blocks included, up to the first error.
    pub fn execute_script(&mut self, text: &str) -> Result {
        let lines = text.lines().map(String::from).collect();
        self.execute_lines(lines, 0, None, &|| false).map_err(|(_, error)| error)
    }

    /// Runs the lines of a block of the running script.
    pub(crate) fn execute_body(&mut self, lines: Rc<[String]>) -> Result {
        self.execute_nested(lines, self.shell.script_arguments())
    }

    /// Runs a block's or a user-defined command's lines.
    pub(crate) fn execute_nested(
        &mut self,
        lines: Rc<[String]>,
        arguments: Option<Rc<[String]>>,
    ) -> Result {
        self.shell.nesting.update(|depth| depth + 1);
        let result = self.execute_lines(lines, 0, arguments, &|| false);
        self.shell.nesting.update(|depth| depth - 1);
        result.map_err(|(_, error)| error)
    }

    /// Runs lines until `is_over`, or up to the first error, which comes with its line's number.
    pub(crate) fn execute_lines(
        &mut self,
        lines: Rc<[String]>,
        skipped: usize,
        arguments: Option<Rc<[String]>>,
        is_over: &dyn Fn() -> bool,
    ) -> std::result::Result<(), (usize, Error)> {
        self.shell.scripts.borrow_mut().push(Script { lines, position: skipped, arguments });
        let result = self.execute_innermost_script(is_over);
        let position = self.shell.scripts.borrow_mut().pop().map_or(0, |script| script.position);
        result.map_err(|error| (position, error))
    }

    fn execute_innermost_script(&mut self, is_over: &dyn Fn() -> bool) -> Result {
        while self.shell.jump.get().is_none() && self.shell.exit_status().is_none() && !is_over() {
            let Some(line) = self.read_line("")? else { break };
            self.check_interrupt()?;
            let line = self.shell.substitute_arguments(&line)?;
            self.execute_as(&line, false)?;
        }
        Ok(())
    }
}
