//! The command window: what has been printed, and the line being typed.

use std::collections::VecDeque;

use cli::Line;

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
    pub input: Line,
    /// How many rows the window is scrolled back.
    pub scroll: usize,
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

    /// Starts a line, and returns the one that it interrupts.
    pub fn begin(&mut self, prompt: &str, line: Line) -> (Option<String>, Line) {
        (self.prompt.replace(prompt.into()), std::mem::replace(&mut self.input, line))
    }

    /// Ends the line being typed, and returns its text.
    pub fn end(&mut self, (outer_prompt, outer_line): (Option<String>, Line)) -> String {
        let text = std::mem::replace(&mut self.input, outer_line).editor.text().to_owned();
        let prompt = std::mem::replace(&mut self.prompt, outer_prompt).unwrap_or_default();
        self.print(&format!("{prompt}{text}\n"));
        text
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
