//! Showing the line being edited, by writing only what has changed.

use commands::visible_width;
use unicode_width::UnicodeWidthChar;

/// Each method returns the text to write to the terminal.
pub struct Screen {
    /// Where lines wrap. `None` on a dumb terminal, which can only write and backspace.
    columns: Option<usize>,
    /// `None` while the line is not shown.
    prompt: Option<String>,
    text: String,
    /// A byte offset into `text`.
    cursor: usize,
    /// Whether other output has left its last line unfinished.
    mid_line: bool,
}

impl Screen {
    pub fn new(columns: Option<usize>) -> Self {
        Self { columns, prompt: None, text: String::new(), cursor: 0, mid_line: false }
    }

    pub fn show(&mut self, prompt: &str, text: &str, cursor: usize) -> String {
        let mut output = String::new();
        if self.prompt.as_deref() != Some(prompt) {
            output += &self.erase();
            output += if std::mem::take(&mut self.mid_line) { "\n" } else { "" };
            output += prompt;
            self.prompt = Some(prompt.into());
        }
        let common = self.text.chars().zip(text.chars()).take_while(|(old, new)| old == new);
        let same = common.map(|(letter, _)| letter.len_utf8()).sum();
        if text != self.text {
            let (old_end, is_appended) = (self.position(self.text.len()), same == self.text.len());
            output += &self.move_to(same);
            (self.text, self.cursor) = (text.into(), text.len());
            output += &text[same..].replace('\t', " ");
            let (_, column) = self.position(self.cursor);
            if column == 0 && same < text.len() {
                // A terminal stays on a full row until it has more to write.
                output += " \r";
            }
            if !is_appended {
                output += &self.clear_rest(old_end.1.saturating_sub(column));
            }
        }
        output + &self.move_to(cursor)
    }

    /// Leaves the line as it is, and goes to the next.
    pub fn finish(&mut self) -> String {
        let output = self.move_to(self.text.len()) + "\n";
        self.forget();
        output
    }

    /// The line is no longer on the terminal, and the next `show` writes all of it.
    pub fn forget(&mut self) {
        *self = Self::new(self.columns);
    }

    /// Takes the line away before other output. On a dumb terminal the output follows it instead.
    pub fn make_way_for(&mut self, output: &str) -> String {
        if self.columns.is_none() || output.is_empty() {
            return String::new();
        }
        let erasure = self.erase();
        self.mid_line = !output.ends_with('\n');
        erasure
    }

    fn erase(&mut self) -> String {
        if self.prompt.is_none() {
            return String::new();
        }
        let ((row, _), (_, end)) = (self.position(self.cursor), self.position(self.text.len()));
        self.forget();
        format!("{}\r{}", "\x1b[A".repeat(row), self.clear_rest(end))
    }

    /// Blanks what follows the cursor, which on a dumb terminal is `width` columns.
    fn clear_rest(&self, width: usize) -> String {
        if self.columns.is_some() {
            "\x1b[J".into()
        } else {
            " ".repeat(width) + &"\x08".repeat(width)
        }
    }

    /// The row and column at which the text from `offset` on starts.
    fn position(&self, offset: usize) -> (usize, usize) {
        let columns = self.columns.unwrap_or(usize::MAX);
        let start = self.prompt.as_deref().map_or(0, visible_width);
        self.text[..offset].chars().fold(
            (start / columns, start % columns),
            |(row, column), letter| {
                let width = letter.width().unwrap_or(1);
                match column + width {
                    end if end < columns => (row, end),
                    end if end == columns => (row + 1, 0),
                    _ => (row + 1, width),
                }
            },
        )
    }

    fn move_to(&mut self, offset: usize) -> String {
        let from = std::mem::replace(&mut self.cursor, offset);
        let ((from_row, from_column), (row, column)) = (self.position(from), self.position(offset));
        let up = "\x1b[A".repeat(from_row.saturating_sub(row));
        let down = "\x1b[B".repeat(row.saturating_sub(from_row));
        let across = match column.checked_sub(from_column) {
            None => "\x08".repeat(from_column - column),
            Some(steps) if self.columns.is_some() => "\x1b[C".repeat(steps),
            Some(_) => self.text.get(from..offset).unwrap_or_default().into(),
        };
        up + &down + &across
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dumb_terminal_gets_an_echo_and_backspaces() {
        let mut screen = Screen::new(None);
        assert_eq!(screen.show("> ", "ab", 2), "> ab");
        assert_eq!(screen.show("> ", "abc", 3), "c");
        assert_eq!(screen.show("> ", "ac", 1), "\x08\x08c \x08\x08");
        assert_eq!(screen.finish(), "c\n");
    }

    #[test]
    fn a_wrapped_line_is_erased_from_its_first_row() {
        let mut screen = Screen::new(Some(4));
        assert_eq!(screen.show("> ", "ab", 2), "> ab \r");
        assert_eq!(screen.make_way_for("news\n"), "\x1b[A\r\x1b[J");
        assert_eq!(screen.show("> ", "a", 1), "> a");
    }
}
