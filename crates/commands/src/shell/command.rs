//! What a command is.

use std::rc::Rc;

use crate::{Completions, Result, Session};

pub(crate) type Handler = Rc<dyn Fn(&mut Session, &str) -> Result>;
pub(crate) type Completer = Rc<dyn Fn(&mut Session, &str) -> Completions>;

/// The topic under which `help` lists a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Breakpoints,
    Data,
    Files,
    Gpu,
    Internals,
    Obscure,
    Running,
    Stack,
    Status,
    Support,
    TextUserInterface,
    UserDefined,
}

/// Whether the lines after a command, up to `end`, belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    None,
    /// They are commands, and may open blocks of their own.
    Commands,
    /// They are plain text.
    Text,
    /// They are plain text, unless the command has arguments: `python`.
    TextWhenBare,
}

#[derive(Clone)]
pub struct Command {
    pub(crate) name: String,
    pub(crate) class: Class,
    pub(crate) help: String,
    /// A bare prefix has none.
    pub(crate) handler: Option<Handler>,
    pub(crate) completer: Option<Completer>,
    pub(crate) aliases: Vec<&'static str>,
    pub(crate) repeats: bool,
    pub(crate) block: Block,
    pub(crate) is_prefix: bool,
}

impl Command {
    /// `name` has its prefixes: `info line`. The handler gets the trimmed arguments.
    /// The first line of `help` is a sentence that stands alone in lists.
    pub fn new(
        name: &str,
        class: Class,
        handler: impl Fn(&mut Session, &str) -> Result + 'static,
        help: &str,
    ) -> Self {
        Self {
            handler: Some(Rc::new(handler)),
            is_prefix: false,
            ..Self::prefix(name, class, help)
        }
    }

    /// A command that only holds subcommands. Any other command may have some too.
    pub fn prefix(name: &str, class: Class, help: &str) -> Self {
        Self {
            name: name.into(),
            class,
            help: help.into(),
            handler: None,
            completer: None,
            aliases: Vec::new(),
            repeats: true,
            block: Block::None,
            is_prefix: true,
        }
    }

    /// Other full names. A unique start of a name needs none.
    #[must_use]
    pub fn aliases(mut self, names: &[&'static str]) -> Self {
        self.aliases.extend(names);
        self
    }

    /// The completer gets the arguments as far as the cursor; `complete` has the usual ones.
    #[must_use]
    pub fn completer(
        mut self,
        completer: impl Fn(&mut Session, &str) -> Completions + 'static,
    ) -> Self {
        self.completer = Some(Rc::new(completer));
        self
    }

    /// An empty line does not run it again.
    #[must_use]
    pub fn no_repeat(mut self) -> Self {
        self.repeats = false;
        self
    }

    /// Declares that the handler calls `Session::read_block`.
    #[must_use]
    pub fn block(mut self, block: Block) -> Self {
        self.block = block;
        self.no_repeat()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn summary(&self) -> &str {
        self.help.lines().next().unwrap_or_default()
    }
}
