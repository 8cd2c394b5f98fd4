//! Proves a deadlock: no wave can move, and the host only waits.

use std::fs;
use std::path::Path;

use sim::Verdict;
use wire::Header;

use super::Client;
use crate::maps::mapped_files;

/// Two of these are equal only if no signal changed and no thread woke between them.
#[derive(PartialEq, Eq)]
pub struct Stillness {
    wakeups: u32,
    /// For each thread that waits for another, its `/proc` line that counts its sleeps.
    sleeps: Vec<String>,
}

impl Client {
    /// Call it every so often. It takes two calls to be sure, since threads are seen one by one.
    pub fn is_deadlocked(&mut self) -> bool {
        let now = self.stillness().filter(|_| match self.memory.simulator.verdict() {
            Verdict::Moving => false,
            Verdict::AwaitsHost => !self.may_be_written_from_outside(),
            Verdict::Deadlocked => true,
        });
        let before = std::mem::replace(&mut self.stillness, now);
        before.is_some() && before == self.stillness
    }

    /// Whether the host's memory can change while all its threads wait: by another process, or by
    /// the handler of a signal that programs send on purpose.
    fn may_be_written_from_outside(&self) -> bool {
        if self.memory.process.is_none() {
            return false;
        }
        let (files, arena) = (mapped_files(self.pid), self.memory.arena.base());
        let ours = files.iter().find(|file| file.addresses.contains(&arena)).map(|file| &file.path);
        let status = fs::read(format!("/proc/{}/status", self.pid)).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
        let caught = caught.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
        let sent = [libc::SIGALRM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGCHLD, libc::SIGIO];
        let mut sent = sent.into_iter().chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
        files.iter().any(|file| file.is_shared && Some(&file.path) != ours)
            || sent.any(|signal| caught >> (signal - 1) & 1 != 0)
    }

    /// None if any thread might still do something.
    fn stillness(&self) -> Option<Stillness> {
        let wakeups = self.memory.arena.header().ticket();
        let mut sleeps = Vec::new();
        if self.memory.process.is_some() {
            for thread in fs::read_dir(format!("/proc/{}/task", self.pid)).ok()? {
                sleeps.extend(self.sleeps_of(&thread.ok()?.path())?);
            }
        }
        Some(Stillness { wakeups, sleeps })
    }

    /// None unless the thread waits for the GPU or for another thread of its process.
    fn sleeps_of(&self, thread: &Path) -> Option<Option<String>> {
        let call = fs::read_to_string(thread.join("syscall")).ok()?;
        let (number, arguments) = call.split_once(" 0x")?;
        let hex = |text: &str| u64::from_str_radix(text.trim(), 16).ok();
        let arguments: Vec<u64> = arguments.split(" 0x").map(hex).collect::<Option<_>>()?;
        let &[word, operation, _, timeout, _, channels, ..] = &arguments[..] else { return None };
        if number.parse() != Ok(libc::SYS_futex) {
            return None;
        }
        if word == self.memory.arena.base() {
            return (timeout == 0 || channels as u32 & Header::PATIENT != 0).then_some(None);
        }
        let is_private = operation as i32 & libc::FUTEX_PRIVATE_FLAG != 0;
        let is_shared = || mapped_files(self.pid).iter().any(|file| file.addresses.contains(&word));
        if timeout != 0 || (!is_private && is_shared()) {
            return None;
        }
        let status = fs::read_to_string(thread.join("status")).ok()?;
        status.lines().find(|line| line.starts_with("voluntary_ctxt")).map(|line| Some(line.into()))
    }
}
