//! One line of input, from the terminal's bytes to its text, wherever it is drawn.

use commands::Session;

use crate::completion::{self, Response};
use crate::editor::Editor;
use crate::history::History;
use crate::keys::{Decoder, Key};

#[derive(Default)]
pub struct Line {
    pub editor: Editor,
    decoder: Decoder,
    /// A command, and not the answer to a question or a line of a block.
    is_command: bool,
    follows_tab: bool,
}

/// What is left to do after a key, for whoever draws the line.
pub enum Effect {
    /// The key has edited the line, if it is one that edits.
    Pressed(Key),
    Completed(Response),
    EndOfInput,
}

impl Line {
    pub fn new(session: &Session, is_command: bool) -> Self {
        let history = session.shell.state::<History>().borrow().lines().to_vec();
        Self { editor: Editor::new(history), is_command, ..Self::default() }
    }

    /// `None` until the bytes make a key.
    pub fn feed(&mut self, session: &mut Session, byte: u8) -> Option<Effect> {
        let key = match self.decoder.feed(byte)? {
            Key::DeleteOrEnd if self.editor.text().is_empty() => return Some(Effect::EndOfInput),
            // Indentation, most likely pasted.
            Key::Complete if !self.is_command && self.editor.text().trim().is_empty() => {
                Key::Insert('\t')
            }
            key => key,
        };
        self.editor.press(key);
        let before = self.editor.cursor();
        let effect = match key {
            Key::Complete => {
                Effect::Completed(completion::complete(session, &mut self.editor, self.follows_tab))
            }
            _ => Effect::Pressed(key),
        };
        self.follows_tab = key == Key::Complete && self.editor.cursor() == before;
        Some(effect)
    }
}
