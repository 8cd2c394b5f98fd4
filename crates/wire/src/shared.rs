//! The structures in the arena that both processes use. All their fields are atomic, and any
//! bits are valid, since neither side may rely on the other.

use std::ffi::{c_int, c_long};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU8, AtomicU32, AtomicU64};

use crate::Status;

/// The start of the arena.
#[repr(C)]
pub struct Header {
    /// A futex that counts wake-ups. Each sleeper gives a set of channels, so that a signal wakes
    /// few of the threads that do not wait for it.
    wakeups: AtomicU32,
    /// What the sleeping device wants to be woken for: `DOORBELLS`, `SIGNALS` or both.
    pub device_wants: AtomicU32,
    /// Nonzero if an observer wants host stacks, and the completions that the host sees.
    pub observed: AtomicU32,
    /// How many of the host's threads are waiting for the GPU.
    pub waiters: AtomicU32,
    pub mail: Mail,
}

impl Header {
    pub const DOORBELLS: u32 = 1;
    pub const SIGNALS: u32 = 2;

    /// The channel of the runtime's own thread.
    pub const SERVICE_CHANNEL: u32 = 1 << 31;
    /// Woken when that thread has called a handler.
    pub const HANDLED_CHANNEL: u32 = 1 << 30;
    /// Never woken. It marks a sleep after which, if nothing has changed, the thread only sleeps
    /// again. The device sees that in `/proc` when it looks for a deadlock.
    pub const PATIENT: u32 = 1 << 29;
    pub const SIGNAL_CHANNELS: u32 = Self::PATIENT - 1;

    pub fn channel_of(signal: u64) -> u32 {
        1 << (signal / size_of::<Signal>() as u64 % u64::from(Self::SIGNAL_CHANNELS.count_ones()))
    }

    /// To be read before looking at what one waits for, and then given to `sleep`.
    pub fn ticket(&self) -> u32 {
        self.wakeups.load(SeqCst)
    }

    /// Sleeps until a wake-up on one of `channels` or until `deadline`, or for less.
    pub fn sleep(&self, ticket: u32, channels: u32, deadline: Option<u64>) {
        let deadline = deadline.map(|time| [time / NANOSECONDS, time % NANOSECONDS]);
        self.futex(FUTEX_WAIT_BITSET, ticket, deadline.as_ref(), channels);
    }

    pub fn wake(&self, channels: u32) {
        self.wakeups.fetch_add(1, SeqCst);
        self.futex(FUTEX_WAKE_BITSET, i32::MAX as u32, None, channels);
    }

    fn futex(&self, operation: c_int, value: u32, deadline: Option<&[u64; 2]>, channels: u32) {
        let deadline = deadline.map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the kernel only reads the word and the time, which both outlive the call.
        unsafe { syscall(SYS_FUTEX, &self.wakeups, operation, value, deadline, 0usize, channels) };
    }
}

/// One message at a time from the device to the runtime's own thread.
#[repr(C)]
pub struct Mail {
    state: AtomicU32,
    kind: AtomicU32,
    subject: AtomicU64,
    size: AtomicU32,
    text: [AtomicU8; Self::CAPACITY],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MailKind {
    /// Write the text to the program's standard output or error, in order with its own.
    Print { stderr: bool },
    /// Write out what the program's streams have buffered: it is about to be killed.
    Flush,
    /// Print the text and fail as ROCr does. The subject is the queue, or the address at fault.
    Fault { status: Status, subject: u64 },
}

impl Mail {
    pub const CAPACITY: usize = 32 << 10;
    const EMPTY: u32 = 0;
    const POSTED: u32 = 1;
    const TAKEN: u32 = 2;

    /// Whether the last message has been dealt with.
    pub fn is_empty(&self) -> bool {
        self.state.load(SeqCst) == Self::EMPTY
    }

    /// Text beyond the capacity is dropped.
    pub fn post(&self, kind: MailKind, text: &[u8]) {
        let (code, subject) = match kind {
            MailKind::Print { stderr } => (stderr.into(), 0),
            MailKind::Flush => (2, 0),
            MailKind::Fault { status, subject } => (status.0, subject),
        };
        self.text.iter().zip(text).for_each(|(place, &byte)| place.store(byte, Relaxed));
        self.size.store(text.len() as u32, Relaxed);
        self.kind.store(code, Relaxed);
        self.subject.store(subject, Relaxed);
        self.state.store(Self::POSTED, SeqCst);
    }

    /// Claims the posted message, as either side may. Call `finish` once it is dealt with.
    pub fn take(&self) -> Option<(MailKind, Vec<u8>)> {
        self.state.compare_exchange(Self::POSTED, Self::TAKEN, SeqCst, SeqCst).ok()?;
        let kind = match self.kind.load(Relaxed) {
            code @ (0 | 1) => MailKind::Print { stderr: code == 1 },
            2 => MailKind::Flush,
            code => MailKind::Fault { status: Status(code), subject: self.subject.load(Relaxed) },
        };
        let text = self.text.iter().take(self.size.load(Relaxed) as usize);
        Some((kind, text.map(|byte| byte.load(Relaxed)).collect()))
    }

    pub fn finish(&self) {
        self.state.store(Self::EMPTY, SeqCst);
    }
}

/// An `amd_signal_t`, whose address is the signal's handle. Device code reads it too.
#[repr(C, align(64))]
pub struct Signal {
    pub kind: AtomicI64,
    pub value: AtomicI64,
    mailbox_address: AtomicU64,
    event: AtomicU64,
    /// When the work that completed it began and ended.
    pub started: AtomicU64,
    pub ended: AtomicU64,
    mailbox: AtomicU64,
    /// Nonzero if the device wants to hear when the host sees the completion.
    pub unseen: AtomicU32,
}

impl Signal {
    pub const USER: i64 = 1;
    pub const DOORBELL: i64 = -1;

    pub fn reset(&self, handle: u64, kind: i64, value: i64) {
        self.kind.store(kind, Relaxed);
        // Device code raises an interrupt only for a signal that has a mailbox.
        self.mailbox_address.store(handle + std::mem::offset_of!(Self, mailbox) as u64, Relaxed);
        self.event.store(1, Relaxed);
        self.unseen.store(0, Relaxed);
        self.value.store(value, SeqCst);
    }
}

/// Evaluates an `hsa_signal_condition_t`. None if it is not one.
pub fn condition_holds(condition: u32, value: i64, other: i64) -> Option<bool> {
    [value == other, value != other, value < other, value >= other].get(condition as usize).copied()
}

/// An `amd_queue_t`, which begins with an `hsa_queue_t`, and then its doorbell.
#[repr(C, align(64))]
pub struct Queue {
    pub kind: AtomicU32,
    pub features: AtomicU32,
    pub ring: AtomicU64,
    pub doorbell_handle: AtomicU64,
    pub packets: AtomicU64,
    pub id: AtomicU64,
    _before_write_index: [AtomicU64; 2],
    pub write_index: AtomicU64,
    /// The high halves of the LDS and private apertures.
    pub apertures: [AtomicU32; 2],
    _before_read_index: [AtomicU64; 7],
    pub read_index: AtomicU64,
    _rest: [AtomicU64; 15],
    pub doorbell: Signal,
}

const _: () = {
    assert!(std::mem::offset_of!(Queue, write_index) == 0x38);
    assert!(std::mem::offset_of!(Queue, read_index) == 0x80);
    assert!(size_of::<Signal>() == 64);
};

/// The monotonic clock in nanoseconds, which is HSA's system time.
pub fn now() -> u64 {
    let mut time = [0; 2];
    // SAFETY: two 64-bit words are a `timespec`.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] * NANOSECONDS + time[1]
}

const NANOSECONDS: u64 = 1_000_000_000;
const CLOCK_MONOTONIC: c_int = 1;
const SYS_FUTEX: c_long = 202;
const FUTEX_WAIT_BITSET: c_int = 9;
const FUTEX_WAKE_BITSET: c_int = 10;

unsafe extern "C" {
    fn clock_gettime(clock: c_int, time: *mut [u64; 2]) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}
