//! Pausing the output after each screenful.

use std::cell::Cell;

use commands::{Shell, Stream, visible_width};

use crate::{reader, terminal};

const PROMPT: &str = "--Type <RET> for more, q to quit, c to continue without paging--";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Wish {
    #[default]
    Page,
    Continue,
    Quit,
}

/// What it knows holds for one command.
#[derive(Default)]
pub struct Pager {
    rows: Cell<usize>,
    column: Cell<usize>,
    wish: Cell<Wish>,
}

impl Pager {
    pub fn restart(&self) {
        self.rows.set(0);
        self.column.set(0);
        self.wish.set(Wish::Page);
    }

    pub fn is_dismissed(&self) -> bool {
        self.wish.get() == Wish::Quit
    }

    pub fn write(&self, shell: &Shell, stream: Stream, text: &str) {
        let height = shell
            .limit("height")
            .filter(|_| shell.boolean("pagination") && stream == Stream::Output);
        let Some(height) = height.filter(|_| self.wish.get() != Wish::Continue) else {
            return terminal::write(stream, text);
        };
        let width = shell.limit("width").unwrap_or(usize::MAX);
        for line in text.split_inclusive('\n') {
            if self.wish.get() == Wish::Page
                && self.rows.get() >= height.max(2) - 1
                && terminal::is_foreground()
            {
                self.pause();
            }
            if self.is_dismissed() {
                return;
            }
            terminal::write(stream, line);
            self.column.set(self.column.get() + visible_width(line.trim_end_matches('\n')));
            if line.ends_with('\n') {
                self.rows.set(self.rows.get() + self.column.take().div_ceil(width).max(1));
            }
        }
    }

    fn pause(&self) {
        terminal::write(Stream::Output, PROMPT);
        let answer = reader::read_plain_line(&mut terminal::read_byte).ok().flatten();
        self.rows.set(0);
        self.wish.set(match answer.as_deref().map(str::trim_start) {
            Some(answer) if answer.starts_with('c') => Wish::Continue,
            Some(answer) if !answer.starts_with('q') => Wish::Page,
            _ => Wish::Quit,
        });
    }
}
