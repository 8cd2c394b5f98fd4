//! Where further lines come from: scripts, blocks that close with `end`, and questions.

use std::rc::Rc;

use crate::{Block, Error, Result, Session, SettingValue, Shell, bail, out, outln, words};

/// How deep blocks may nest.
const MAX_NESTING: usize = 254;

/// A front end's source of lines that a command asks for.
pub trait Input {
    /// Shows `prompt` and reads a line, without its newline. `None` is the end of input.
    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>>;

    /// Whether a person is there to answer questions.
    fn is_terminal(&self) -> bool;

    /// A child process is about to write to the terminal.
    fn lend_screen(&self) {}

    /// It has ended. With `lingers`, the user has yet to read what it wrote.
    fn take_screen_back(&self, _lingers: bool) {}
}

/// The input until a front end sets its own.
pub(super) struct NoInput;

impl Input for NoInput {
    fn read_line(&self, _: &mut Session, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn is_terminal(&self) -> bool {
        false
    }
}

impl Shell {
    /// Returns the input that was in use.
    pub fn replace_input(&self, input: Rc<dyn Input>) -> Rc<dyn Input> {
        self.input.replace(input)
    }

    /// The kind of block that `line` opens.
    pub(crate) fn block_opened_by(&self, line: &str) -> Block {
        match self.registry.borrow().find(line) {
            Ok(found) if found.command.block != Block::TextWhenBare => found.command.block,
            Ok(found) if found.arguments.trim().is_empty() => Block::Text,
            _ => Block::None,
        }
    }
}

impl Session<'_> {
    /// Reads a line from the running script or else from the user. A backslash at its end joins
    /// the next line to it.
    pub fn read_line(&mut self, mut prompt: &str) -> Result<Option<String>> {
        let mut whole: Option<String> = None;
        loop {
            let input = self.shell.input.borrow().clone();
            let in_script = !self.shell.scripts.borrow().is_empty();
            let line = if in_script {
                self.shell.next_script_line()
            } else {
                input.read_line(self, prompt)?
            };
            let Some(line) = line else { return Ok(whole) };
            let start = line.strip_suffix('\\');
            whole.get_or_insert_default().push_str(start.unwrap_or(&line));
            if start.is_none() {
                return Ok(whole);
            }
            prompt = "";
        }
    }

    /// Does `work` while a child process may use the terminal.
    pub(crate) fn with_plain_screen(
        &mut self,
        lingers: bool,
        work: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let input = self.shell.input.borrow().clone();
        self.flush();
        input.lend_screen();
        let result = work(self);
        input.take_screen_back(lingers && self.is_interactive());
        result
    }

    /// `read_block`, after telling a person who has to type it what it is for.
    pub(crate) fn ask_for_block(&mut self, request: &str, block: Block) -> Result<Vec<String>> {
        let is_typed =
            self.shell.scripts.borrow().is_empty() && self.shell.input.borrow().is_terminal();
        if is_typed {
            outln!(self, "{request}\nEnd with a line saying just \"end\".");
        }
        self.read_block(block)
    }

    /// Reads the lines up to the matching `end`, from the running script or else from the user.
    /// Commands come trimmed and without comments; text comes as it was written.
    pub fn read_block(&mut self, block: Block) -> Result<Vec<String>> {
        self.read_nested_block(block, 0)
    }

    /// The same, with the prompt indented by `indent`.
    pub(crate) fn read_nested_block(&mut self, block: Block, indent: usize) -> Result<Vec<String>> {
        let mut open = vec![block];
        let mut lines = Vec::new();
        while let Some(&innermost) = open.last() {
            let prompt = format!("{:1$}>", "", indent + open.len() - 1);
            let line = self.read_line(&prompt)?.unwrap_or_else(|| "end".into());
            let trimmed = line.trim();
            if trimmed == "end" {
                open.pop();
                lines.extend(open.last().map(|_| trimmed.to_owned()));
            } else if innermost != Block::Commands {
                lines.push(line);
            } else if let "if" | "while" | "define" = trimmed {
                bail!("{trimmed} command requires an argument.");
            } else if !trimmed.is_empty() && !trimmed.starts_with('#') {
                open.extend(
                    Some(self.shell.block_opened_by(trimmed)).filter(|&b| b != Block::None),
                );
                lines.push(trimmed.into());
            }
            if open.len() > MAX_NESTING {
                bail!("Control nesting too deep!");
            }
        }
        Ok(lines)
    }

    /// Asks `QUESTION (y or n) `. Without a terminal, or with `confirm` off, the answer is yes.
    pub fn query(&mut self, question: &str) -> Result<bool> {
        if self.shell.boolean("confirm") { self.ask(question, None) } else { Ok(true) }
    }

    /// Asks `QUESTION (y or [n]) `, or `([y] or n) `.
    pub(crate) fn query_with_default(&mut self, question: &str, default: bool) -> Result<bool> {
        if self.shell.boolean("confirm") { self.ask(question, Some(default)) } else { Ok(default) }
    }

    /// Asks if the user typed the command, and fails with `refusal` on a no.
    pub fn confirm(&mut self, question: &str, refusal: &str) -> Result {
        if !self.is_interactive() || self.query(question)? {
            Ok(())
        } else {
            Err(Error::new(refusal))
        }
    }

    fn ask(&mut self, question: &str, default: Option<bool>) -> Result<bool> {
        let choices = match default {
            None => "y or n",
            Some(true) => "[y] or n",
            Some(false) => "y or [n]",
        };
        let assumed = default.unwrap_or(true);
        let assumption =
            format!("[answered {}; input not from terminal]", if assumed { 'Y' } else { 'N' });
        let input = self.shell.input.borrow().clone();
        let waits = match self.shell.setting("interactive-mode").map(|it| it.value(self)) {
            Some(SettingValue::Boolean(is_on)) => is_on,
            _ => input.is_terminal(),
        };
        if !waits {
            outln!(self, "{question} ({choices}) {assumption}");
            return Ok(assumed);
        }
        loop {
            let Some(answer) = input.read_line(self, &format!("{question} ({choices}) "))? else {
                out!(self, "EOF {assumption}\n");
                return Ok(assumed);
            };
            match (words::split_first(&answer).0.chars().next(), default) {
                (Some('y' | 'Y'), _) => return Ok(true),
                (Some('n' | 'N'), _) => return Ok(false),
                (None, Some(default)) => return Ok(default),
                _ => outln!(self, "Please answer {choices}."),
            }
        }
    }
}
