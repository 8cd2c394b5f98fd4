//! The connection to the client: lines in, records out.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use commands::{Input, Result, Session, Sink, Stream, bail};

use crate::record::quoted;

const LONGEST_LINE: usize = 64 << 20;

pub struct Channel {
    input: File,
    output: File,
    received: RefCell<Vec<u8>>,
    /// How much of that is known to hold no line end.
    searched: Cell<usize>,
    is_closed: Cell<bool>,
    /// Console or log text that waits for the end of its line.
    unfinished: RefCell<(Stream, String)>,
}

impl Channel {
    pub fn new(input: File, output: File) -> Self {
        let unfinished = RefCell::new((Stream::Output, String::new()));
        Self {
            input,
            output,
            received: RefCell::default(),
            searched: Cell::new(0),
            is_closed: Cell::new(false),
            unfinished,
        }
    }

    /// `None` once the client has gone.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        (!self.is_closed.get()).then(|| self.input.as_fd())
    }

    /// Reads once, which waits unless the descriptor is readable.
    pub fn receive(&self) -> Result {
        let mut chunk = [0; 1 << 16];
        let mut received = self.received.borrow_mut();
        match (&self.input).read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => self.is_closed.set(true),
            Ok(length) => received.extend(&chunk[..length]),
        }
        if received.len() > LONGEST_LINE {
            self.is_closed.set(true);
            received.clear();
            self.searched.set(0);
            bail!("An MI command is longer than {LONGEST_LINE} bytes.");
        }
        Ok(())
    }

    /// The next whole line that has been received.
    pub fn next_line(&self) -> Option<String> {
        let mut received = self.received.borrow_mut();
        let last = received.len().checked_sub(1).filter(|_| self.is_closed.get());
        let start = self.searched.replace(received.len());
        let end = (start..received.len()).find(|&index| received[index] == b'\n').or(last)?;
        self.searched.set(0);
        let line: Vec<u8> = received.drain(..=end).collect();
        Some(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).into())
    }

    pub fn send(&self, record: impl Display) {
        self.flush();
        self.write_line(record);
    }

    pub fn prompt(&self) {
        self.send("(gdb) ");
    }

    /// One write, so that the program's output cannot land inside a record.
    fn write_line(&self, line: impl Display) {
        if (&self.output).write_all(format!("{line}\n").as_bytes()).is_err() {
            self.is_closed.set(true);
        }
    }
}

impl Sink for Channel {
    fn is_machine(&self) -> bool {
        true
    }

    fn write(&self, stream: Stream, text: &str) {
        if self.unfinished.borrow().0 != stream {
            self.flush();
            self.unfinished.borrow_mut().0 = stream;
        }
        for piece in text.split_inclusive('\n') {
            self.unfinished.borrow_mut().1.push_str(piece);
            if piece.ends_with('\n') {
                self.flush();
            }
        }
    }

    fn flush(&self) {
        let (stream, text) = &mut *self.unfinished.borrow_mut();
        if !text.is_empty() {
            let mark = if *stream == Stream::Output { '~' } else { '&' };
            self.write_line(format_args!("{mark}{}", quoted(std::mem::take(text))));
        }
    }
}

/// For the lines of `define`, `commands` and the like.
impl Input for Channel {
    fn read_line(&self, _: &mut Session, prompt: &str) -> Result<Option<String>> {
        self.send(format_args!("~{}", quoted(prompt)));
        loop {
            match self.next_line() {
                None if !self.is_closed.get() => self.receive()?,
                line => {
                    line.iter().for_each(|line| self.write(Stream::Error, &format!("{line}\n")));
                    return Ok(line);
                }
            }
        }
    }

    fn is_terminal(&self) -> bool {
        false
    }
}
