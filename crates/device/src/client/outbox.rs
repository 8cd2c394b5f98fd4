//! What the device has to say through the program: text that waves print, and faults.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};

use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use wire::{Header, Mail, MailKind};

use crate::memory::{Memory, Process};

#[derive(Default)]
pub struct Outbox {
    waiting: VecDeque<(MailKind, Vec<u8>)>,
    /// Whether the last message posted was text.
    posted_text: bool,
}

impl Outbox {
    pub fn push(&mut self, kind: MailKind, text: &[u8]) {
        match self.waiting.back_mut() {
            Some((last @ MailKind::Print { .. }, pending))
                if *last == kind && pending.len() + text.len() <= Mail::CAPACITY =>
            {
                pending.extend(text);
            }
            _ if text.is_empty() => self.waiting.push_back((kind, Vec::new())),
            _ => self.waiting.extend(text.chunks(Mail::CAPACITY).map(|part| (kind, part.to_vec()))),
        }
    }

    /// Passes messages on, and says whether all have arrived. The program's own thread prints
    /// text, which keeps it in order with what the program has buffered, unless `directly`.
    pub fn deliver(&mut self, memory: &Memory, directly: bool) -> bool {
        let header = memory.arena.header();
        if directly {
            if let Some(unread) = self.posted_text.then(|| header.mail.take()).flatten() {
                self.waiting.push_front(unread);
                header.mail.finish();
            }
            while let Some((MailKind::Print { stderr }, text)) = self.waiting.front() {
                // As with the program's own printf, a closed stream loses the text.
                _ = stream(memory.process, *stderr).and_then(|fd| File::from(fd).write_all(text));
                self.waiting.pop_front();
            }
        }
        if let Some((kind, text)) = self.waiting.pop_front_if(|_| header.mail.is_empty()) {
            self.posted_text = matches!(kind, MailKind::Print { .. });
            header.mail.post(kind, &text);
            header.wake(Header::SERVICE_CHANNEL);
        }
        self.waiting.is_empty() && (directly || header.mail.is_empty())
    }
}

/// The process's standard output or error; ours if there is no process, or no way to get its.
fn stream(process: Option<Process>, stderr: bool) -> io::Result<OwnedFd> {
    let theirs = process.and_then(|Process(pid)| {
        let process = pidfd_open(Pid::from_raw(pid as i32)?, PidfdFlags::empty()).ok()?;
        pidfd_getfd(process, 1 + i32::from(stderr), PidfdGetfdFlags::empty()).ok()
    });
    match theirs {
        Some(fd) => Ok(fd),
        None if stderr => io::stderr().as_fd().try_clone_to_owned(),
        None => io::stdout().as_fd().try_clone_to_owned(),
    }
}
