//! The command window: what has been printed, and the line being typed.

use std::collections::VecDeque;

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

const KEPT_LINES: usize = 2000;
/// Text that has no newline is ended once it has this many bytes, so that it can be dropped too.
const LONGEST_LINE: usize = 1 << 16;

#[derive(Default)]
pub struct Console {
    pub lines: VecDeque<String>,
    /// Printed text that has no newline yet.
    pub unfinished: String,
    /// Shown only while a line is being read.
    pub prompt: Option<String>,
    pub input: Input,
    /// How many rows the window is scrolled back.
    pub scroll: usize,
    history: Vec<String>,
    /// How many lines back in the history the input came from.
    recalled: usize,
}

impl Console {
    pub fn print(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            self.unfinished.push_str(piece.trim_end_matches('\n'));
            if piece.ends_with('\n') || self.unfinished.len() >= LONGEST_LINE {
                self.lines.push_back(std::mem::take(&mut self.unfinished));
            }
        }
        self.lines.drain(..self.lines.len().saturating_sub(KEPT_LINES));
        self.scroll = 0;
    }

    /// Ends the line being typed, and returns it.
    pub fn enter(&mut self) -> String {
        let line = self.input.value_and_reset();
        let prompt = self.prompt.take().unwrap_or_default();
        self.print(&format!("{prompt}{line}\n"));
        if !line.is_empty() && self.history.last() != Some(&line) {
            self.history.push(line.clone());
        }
        self.recalled = 0;
        line
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Up => self.recall((self.recalled + 1).min(self.history.len())),
            KeyCode::Down => self.recall(self.recalled.saturating_sub(1)),
            _ => _ = self.input.handle_event(&Event::Key(key)),
        }
    }

    fn recall(&mut self, back: usize) {
        self.recalled = back;
        self.input =
            self.history.get(self.history.len() - back).cloned().unwrap_or_default().into();
    }

    /// Extends the input by what the sorted candidates share, and lists them if there are several.
    pub fn complete(&mut self, found: &commands::Completions) {
        let Some(common) = variables::common_prefix(&found.candidates) else { return };
        let end = if found.candidates.len() == 1 && !common.ends_with('/') { " " } else { "" };
        self.input = format!("{}{common}{end}", &self.input.value()[..found.start]).into();
        if found.candidates.len() > 1 {
            self.print(&(found.candidates[..found.candidates.len().min(100)].join("  ") + "\n"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_without_newlines_does_not_pile_up_in_one_line() {
        let mut console = Console::default();
        (0..LONGEST_LINE + 1).for_each(|_| console.print("."));
        assert_eq!((console.lines.len(), console.unfinished.as_str()), (1, "."));
    }
}
