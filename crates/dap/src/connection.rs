//! The protocol's framing, and the capture of everything else that is written to our streams.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex, PoisonError};

use commands::{Sink, Stream};
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::{Value, json};

const LARGEST_MESSAGE: usize = 64 << 20;

/// Reads requests from what was standard input.
pub struct Receiver {
    input: File,
}

/// Writes to what was standard output.
#[derive(Clone)]
pub struct Sender(Arc<Mutex<Outgoing>>);

struct Outgoing {
    output: File,
    sequence: u64,
    captured: Captured,
}

/// What the program writes, with its category. These never block.
type Captured = Vec<(&'static str, Arc<File>)>;

/// Takes the standard streams for the protocol. The program inherits terminals of ours instead,
/// so its output comes line by line, as events.
pub fn open() -> io::Result<(Receiver, Sender)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?.into();
    let output = io::stdout().as_fd().try_clone_to_owned()?.into();
    let (stdout, stderr) = (target::Pty::open()?, target::Pty::open()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(stdout.program_side)?;
    rustix::stdio::dup2_stderr(stderr.program_side)?;
    let captured =
        vec![("stdout", Arc::new(stdout.our_side)), ("stderr", Arc::new(stderr.our_side))];
    let (receiver, sender) = over(input, output, captured.clone());

    // On a thread, because the simulator prints too, and would otherwise wait for itself.
    let forwarder = sender.clone();
    std::thread::spawn(move || {
        loop {
            let mut waits: Vec<_> =
                captured.iter().map(|(_, file)| PollFd::new(file, PollFlags::IN)).collect();
            _ = poll(&mut waits, None);
            forwarder.0.lock().unwrap_or_else(PoisonError::into_inner).forward_captured();
        }
    });
    Ok((receiver, sender))
}

pub fn over(input: File, output: File, captured: Captured) -> (Receiver, Sender) {
    (Receiver { input }, Sender(Arc::new(Mutex::new(Outgoing { output, sequence: 0, captured }))))
}

impl Receiver {
    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.input.as_fd()
    }

    /// Reads one message and no further, so the descriptor stays readable if there are more.
    pub fn receive(&self) -> io::Result<Vec<u8>> {
        let mut header = Vec::new();
        while !header.ends_with(b"\r\n\r\n") && header.len() < 1024 {
            let mut byte = [0];
            (&self.input).read_exact(&mut byte)?;
            header.extend(byte);
        }
        let header = String::from_utf8_lossy(&header).to_ascii_lowercase();
        let length = header
            .lines()
            .find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
        let Some(length @ ..=LARGEST_MESSAGE) = length else {
            return Err(io::Error::other(format!(
                "a message needs a Content-Length of at most {LARGEST_MESSAGE}"
            )));
        };
        let mut body = vec![0; length];
        (&self.input).read_exact(&mut body)?;
        Ok(body)
    }
}

impl Sender {
    /// What the program has printed by now goes first.
    pub fn send(&self, message: Value) {
        let mut outgoing = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        outgoing.forward_captured();
        outgoing.write(message);
    }

    pub fn event(&self, name: &str, body: Value) {
        self.send(event(name, body));
    }
}

impl Sink for Sender {
    fn write(&self, _: Stream, text: &str) {
        self.event("output", json!({ "category": "console", "output": text }));
    }
}

impl Outgoing {
    fn write(&mut self, mut message: Value) {
        self.sequence += 1;
        message["seq"] = self.sequence.into();
        let body = without_nulls(message).to_string();
        // A client that has gone is noticed by the reading side.
        _ = self
            .output
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    fn forward_captured(&mut self) {
        for (category, file) in self.captured.clone() {
            let mut bytes = Vec::new();
            _ = file.take(1 << 20).read_to_end(&mut bytes);
            if !bytes.is_empty() {
                self.write(event(
                    "output",
                    json!({ "category": category, "output": String::from_utf8_lossy(&bytes) }),
                ));
            }
        }
    }
}

fn event(name: &str, body: Value) -> Value {
    json!({ "type": "event", "event": name, "body": body })
}

/// The protocol's optional fields are absent, never null. `dataId` is the exception.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let present =
                fields.into_iter().filter(|(name, value)| !value.is_null() || name == "dataId");
            present.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        other => other,
    }
}
