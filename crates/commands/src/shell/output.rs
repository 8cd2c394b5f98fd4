//! Where text goes.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use super::style::uncoloured;
use crate::{Session, Shell};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    /// Errors and warnings.
    Error,
}

/// A front end's destination for text.
pub trait Sink {
    fn write(&self, stream: Stream, text: &str);

    /// Called before another process may write to the same place.
    fn flush(&self) {}

    /// Whether the text may hold ANSI colours.
    fn shows_colour(&self) -> bool {
        false
    }

    /// Whether a program reads the text, and not a person.
    fn is_machine(&self) -> bool {
        false
    }

    /// Whether the user has asked to see no more of this command's output.
    fn is_dismissed(&self) -> bool {
        false
    }

    /// Whether the text is kept for a command to use, and so stays out of the log.
    fn captures(&self, _stream: Stream) -> bool {
        false
    }
}

/// The sink until a front end sets its own.
pub(super) struct Discard;

impl Sink for Discard {
    fn write(&self, _: Stream, _: &str) {}
}

/// Keeps the output and lets errors through.
struct Capture {
    text: RefCell<String>,
    errors: Rc<dyn Sink>,
}

impl Sink for Capture {
    fn write(&self, stream: Stream, text: &str) {
        match stream {
            Stream::Output => self.text.borrow_mut().push_str(text),
            Stream::Error => self.errors.write(stream, text),
        }
    }

    fn captures(&self, stream: Stream) -> bool {
        stream == Stream::Output
    }
}

impl Shell {
    pub fn sink(&self) -> Rc<dyn Sink> {
        self.sink.borrow().clone()
    }

    /// Returns the sink that was in use.
    pub fn replace_sink(&self, sink: Rc<dyn Sink>) -> Rc<dyn Sink> {
        self.sink.replace(sink)
    }

    pub fn write(&self, stream: Stream, text: &str) {
        let sink = self.sink();
        if let Some(log) = self.log.borrow().as_ref().filter(|_| !sink.captures(stream)) {
            log.write(&uncoloured(text).collect::<String>());
            if log.redirects {
                return;
            }
        }
        sink.write(stream, text);
    }
}

impl Session<'_> {
    /// Writes to the output; `out!` and `outln!` format first.
    pub fn write(&self, text: &str) {
        self.shell.write(Stream::Output, text);
    }

    /// Writes `warning: MESSAGE` and a newline.
    pub fn warn(&self, message: impl Display) {
        self.report(format_args!("warning: {message}"));
    }

    /// Writes a line to the error stream.
    pub fn report(&self, message: impl Display) {
        self.shell.write(Stream::Error, &format!("{message}\n"));
    }

    pub fn flush(&self) {
        self.shell.sink().flush();
    }

    /// Runs `work`, and returns what it would have printed.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, String) {
        let capture = Rc::new(Capture { text: RefCell::default(), errors: self.shell.sink() });
        let previous = self.shell.replace_sink(capture.clone());
        let result = work(self);
        self.shell.replace_sink(previous);
        (result, capture.text.take())
    }
}

/// `print!` to a session's output.
#[macro_export]
macro_rules! out {
    ($session:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $session.write(&text)
    }};
}

/// `println!` to a session's output.
#[macro_export]
macro_rules! outln {
    ($session:expr) => {
        $session.write("\n")
    };
    ($session:expr, $($format:tt)*) => {{
        let text = format!($($format)*) + "\n";
        $session.write(&text)
    }};
}
