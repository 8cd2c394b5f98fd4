//! The line being typed, and what each key does to it.

use crate::keys::{Key, Motion};

#[derive(Default)]
pub struct Editor {
    text: String,
    /// A byte offset into `text`.
    cursor: usize,
    history: Vec<String>,
    /// Which line of the history is shown; one past its end for the new line.
    recalled: usize,
    /// The new line, while an old one is shown.
    draft: String,
    /// The last words that were deleted.
    killed: String,
    /// What Ctrl-R looks for.
    search: Option<String>,
}

impl Editor {
    pub fn new(history: Vec<String>) -> Self {
        Self { recalled: history.len(), history, ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// What stands in place of the prompt during a search.
    pub fn search_prompt(&self) -> Option<String> {
        let pattern = self.search.as_ref()?;
        let failed = if self.text.contains(pattern) { "" } else { "failed " };
        Some(format!("({failed}reverse-i-search)`{pattern}': "))
    }

    /// Replaces the text from `start` to the cursor.
    pub fn replace(&mut self, start: usize, text: &str) {
        self.text.replace_range(start..self.cursor, text);
        self.cursor = start + text.len();
    }

    /// Keys that need the terminal or the session only end a search.
    pub fn press(&mut self, key: Key) {
        if self.press_in_search(key) {
            return;
        }
        match key {
            Key::Insert(letter) => self.replace(self.cursor, letter.encode_utf8(&mut [0; 4])),
            Key::Move(motion) => self.cursor = self.destination(motion),
            Key::Delete(motion) => self.delete(motion),
            Key::DeleteOrEnd => self.delete(Motion::Right),
            Key::Yank => self.replace(self.cursor, &self.killed.clone()),
            Key::Transpose => self.transpose(),
            Key::Older => self.recall(self.recalled.saturating_sub(1)),
            Key::Newer => self.recall(self.history.len().min(self.recalled + 1)),
            Key::Search => self.search = Some(String::new()),
            Key::AltLeft => self.press(Key::Move(Motion::WordLeft)),
            Key::AltRight => self.press(Key::Move(Motion::WordRight)),
            Key::AltUp | Key::AltDown | Key::PageUp | Key::PageDown => {}
            Key::Cancel | Key::Complete | Key::ClearScreen | Key::Suspend | Key::Enter => {}
        }
    }

    /// Whether the search took the key.
    fn press_in_search(&mut self, key: Key) -> bool {
        let Some(mut pattern) = self.search.take() else { return false };
        let mut end = self.history.len().min(self.recalled + 1);
        match key {
            Key::Insert(letter) => pattern.push(letter),
            Key::Delete(Motion::Left) => drop(pattern.pop()),
            Key::Search => end = self.recalled,
            Key::Cancel => {
                self.recall(self.history.len());
                return true;
            }
            _ => return false,
        }
        if let Some(index) = self.history[..end].iter().rposition(|line| line.contains(&pattern)) {
            self.recall(index);
            self.cursor = self.text.rfind(&pattern).unwrap_or(self.cursor);
        }
        self.search = Some(pattern);
        true
    }

    fn recall(&mut self, index: usize) {
        if self.recalled == self.history.len() {
            self.draft.clone_from(&self.text);
        }
        self.text.clone_from(self.history.get(index).unwrap_or(&self.draft));
        (self.recalled, self.cursor) = (index, self.text.len());
    }

    fn destination(&self, motion: Motion) -> usize {
        let (before, after) = self.text.split_at(self.cursor);
        let (in_word, outside) = (char::is_alphanumeric, |letter: char| !letter.is_alphanumeric());
        match motion {
            Motion::Left => self.cursor - before.chars().next_back().map_or(0, char::len_utf8),
            Motion::Right => self.cursor + after.chars().next().map_or(0, char::len_utf8),
            Motion::WordLeft => before.trim_end_matches(outside).trim_end_matches(in_word).len(),
            Motion::WordRight => {
                self.text.len()
                    - after.trim_start_matches(outside).trim_start_matches(in_word).len()
            }
            Motion::FieldLeft => before.trim_end().trim_end_matches(|letter| letter != ' ').len(),
            Motion::Start => 0,
            Motion::End => self.text.len(),
        }
    }

    fn delete(&mut self, motion: Motion) {
        let other = self.destination(motion);
        let range = self.cursor.min(other)..self.cursor.max(other);
        self.cursor = range.start;
        let removed: String = self.text.drain(range).collect();
        if !matches!(motion, Motion::Left | Motion::Right) && !removed.is_empty() {
            self.killed = removed;
        }
    }

    fn transpose(&mut self) {
        self.cursor = self.destination(Motion::Right);
        let swapped: String = self.text[..self.cursor].chars().rev().take(2).collect();
        self.replace(self.cursor - swapped.len(), &swapped);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::Decoder;

    fn typed(input: &str) -> String {
        let history = ["break main", "print a", "backtrace"].map(String::from);
        let (mut editor, mut decoder) = (Editor::new(history.into()), Decoder::default());
        input.bytes().filter_map(|byte| decoder.feed(byte)).for_each(|key| editor.press(key));
        editor.text
    }

    #[test]
    fn keys_edit_the_line() {
        assert_eq!(typed("p éx\x1b[D\x7fy"), "p yx");
        assert_eq!(typed("one two\x17\x01\x19 \x05!"), "two one !");
        assert_eq!(typed("a.bc d\x1bb\x1b[1;5D\x1bd"), "a. d");
        assert_eq!(typed("a b c\x1b[1;3D\x1b[1;3D\x1b[1;3C\x1b[5~!"), "a b! c");
        assert_eq!(typed("pirnt\x02\x02\x02\x14\x1b[24~"), "print");
    }

    #[test]
    fn old_lines_can_be_recalled_and_searched() {
        assert_eq!(typed("\x1b[A\x1b[A"), "print a");
        assert_eq!(typed("new\x10\x0e\x0e"), "new");
        assert_eq!(typed("\x12b\x12\x05 if x"), "break main if x");
        assert_eq!(typed("new\x12pri\x07"), "new");
    }
}
