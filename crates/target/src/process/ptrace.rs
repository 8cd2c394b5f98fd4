//! The ptrace and wait calls, made safe. They work only on the thread that began tracing.

use std::io;
use std::mem::{MaybeUninit, offset_of};

use libc::{c_int, c_uint, user_fpregs_struct, user_regs_struct};
use machine::Signal;

use crate::{During, Error, Result, Tid};

/// What `waitpid` says of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    Killed(Signal),
    /// About to receive a signal.
    Signal(Signal),
    /// One of `PTRACE_EVENT_*`.
    Event(c_int),
    Syscall,
    /// No longer ours: an exec in another thread took its place.
    Vanished,
}

/// The thread's next status, if it has one.
pub fn poll(thread: Tid) -> Option<Status> {
    wait_with(thread, libc::WNOHANG)
}

pub fn wait(thread: Tid) -> Status {
    wait_with(thread, libc::WUNTRACED).unwrap_or(Status::Vanished)
}

/// Waits for the stop that `go` is to cause. An interrupt that came too late for the thread's last
/// stop can come first, and then it has to go again.
pub fn wait_after(thread: Tid, go: impl Fn() -> Result<()>) -> Result<Status> {
    loop {
        go()?;
        match wait(thread) {
            Status::Event(libc::PTRACE_EVENT_STOP) => {}
            status => return Ok(status),
        }
    }
}

fn wait_with(thread: Tid, flags: c_int) -> Option<Status> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let found = unsafe { libc::waitpid(thread.0, &mut status, flags | libc::__WALL) };
    Some(match found {
        0 => return None,
        -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {
            return wait_with(thread, flags);
        }
        -1 => Status::Vanished,
        _ if libc::WIFEXITED(status) => Status::Exited(libc::WEXITSTATUS(status)),
        _ if libc::WIFSIGNALED(status) => Status::Killed(Signal(libc::WTERMSIG(status))),
        _ if status >> 16 != 0 => Status::Event(status >> 16),
        _ if libc::WSTOPSIG(status) == libc::SIGTRAP | 0x80 => Status::Syscall,
        _ => Status::Signal(Signal(libc::WSTOPSIG(status))),
    })
}

/// # Safety
/// Where `request` takes `address` or `data` as a pointer, it must be valid for that use.
unsafe fn call(request: c_uint, thread: Tid, address: usize, data: usize) -> Result<i64> {
    // SAFETY: the caller's promise. The raw call, unlike libc's, returns peeked words in `data`.
    let result = unsafe { libc::syscall(libc::SYS_ptrace, request, thread.0, address, data) };
    if result != -1 {
        return Ok(result);
    }
    match io::Error::last_os_error() {
        error if error.raw_os_error() == Some(libc::ESRCH) => Err(Error::ThreadGone),
        error => Err(error).during("ptrace"),
    }
}

/// A request whose arguments are plain numbers.
fn command(request: c_uint, thread: Tid, address: usize, data: usize) -> Result<()> {
    // SAFETY: every caller below passes a request that reads and writes none of our memory.
    unsafe { call(request, thread, address, data) }.map(drop)
}

/// # Safety
/// `request` must write at most one `T` through `data`, and any bytes must make a valid `T`.
unsafe fn get<T>(request: c_uint, thread: Tid, address: usize) -> Result<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller's promise.
    unsafe {
        call(request, thread, address, value.as_mut_ptr() as usize)?;
        Ok(value.assume_init())
    }
}

pub fn seize(thread: Tid, kill_with_us: bool) -> Result<()> {
    let options = libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACEVFORKDONE
        | libc::PTRACE_O_TRACEEXEC
        | libc::PTRACE_O_TRACEEXIT
        | libc::PTRACE_O_TRACESYSGOOD
        | if kill_with_us { libc::PTRACE_O_EXITKILL } else { 0 };
    command(libc::PTRACE_SEIZE, thread, 0, options as usize)
}

pub fn interrupt(thread: Tid) -> Result<()> {
    command(libc::PTRACE_INTERRUPT, thread, 0, 0)
}

pub fn resume(thread: Tid, step: bool, signal: Option<Signal>) -> Result<()> {
    let request = if step { libc::PTRACE_SINGLESTEP } else { libc::PTRACE_CONT };
    command(request, thread, 0, signal.map_or(0, |signal| signal.0 as usize))
}

pub fn run_to_syscall(thread: Tid, signal: Option<Signal>) -> Result<()> {
    command(libc::PTRACE_SYSCALL, thread, 0, signal.map_or(0, |signal| signal.0 as usize))
}

/// Which end of a system call the thread is stopped at.
pub fn is_leaving_syscall(thread: Tid) -> Result<bool> {
    // SAFETY: the request writes at most as many bytes as `address` says. The first is the kind.
    let kind: u8 = unsafe { get(libc::PTRACE_GET_SYSCALL_INFO, thread, 1) }?;
    Ok(kind == libc::PTRACE_SYSCALL_INFO_EXIT)
}

pub fn detach(thread: Tid, signal: Option<Signal>) -> Result<()> {
    command(libc::PTRACE_DETACH, thread, 0, signal.map_or(0, |signal| signal.0 as usize))
}

/// The thread or process that a clone or fork event made.
pub fn new_child(thread: Tid) -> Result<Tid> {
    // SAFETY: the request writes one unsigned long.
    unsafe { get::<u64>(libc::PTRACE_GETEVENTMSG, thread, 0) }.map(|id| Tid(id as i32))
}

/// The `si_code` of the signal that the thread is stopped with.
pub fn signal_code(thread: Tid) -> Result<c_int> {
    // SAFETY: the request writes one `siginfo_t`.
    unsafe { get::<libc::siginfo_t>(libc::PTRACE_GETSIGINFO, thread, 0) }.map(|info| info.si_code)
}

/// A `siginfo_t`, which starts with the signal's number.
pub type SignalInformation = [u8; size_of::<libc::siginfo_t>()];

pub fn signal_information(thread: Tid) -> Result<SignalInformation> {
    // SAFETY: the request writes one `siginfo_t`.
    unsafe { get(libc::PTRACE_GETSIGINFO, thread, 0) }
}

pub fn set_signal_information(thread: Tid, information: &SignalInformation) -> Result<()> {
    // SAFETY: the request reads one `siginfo_t`.
    unsafe { call(libc::PTRACE_SETSIGINFO, thread, 0, information.as_ptr() as usize) }.map(drop)
}

/// Whether the thread has trapped, and was interrupted before it could say so.
pub fn has_pending_trap(thread: Tid) -> bool {
    is_pending_from_kernel(thread, Signal::TRAP, 0)
}

/// Whether a SIGINT from the terminal waits for any thread of the process.
pub fn has_pending_interrupt(thread: Tid) -> bool {
    /// `PTRACE_PEEKSIGINFO_SHARED`.
    const SHARED: u32 = 1;
    is_pending_from_kernel(thread, Signal::INT, SHARED)
}

fn is_pending_from_kernel(thread: Tid, signal: Signal, flags: u32) -> bool {
    const MOST: usize = 16;
    let range = libc::ptrace_peeksiginfo_args { off: 0, flags, nr: MOST as i32 };
    let range = std::ptr::from_ref(&range) as usize;
    // SAFETY: the request reads `range`, and writes at most `MOST` records.
    let pending =
        unsafe { get::<[libc::siginfo_t; MOST]>(libc::PTRACE_PEEKSIGINFO, thread, range) };
    pending.is_ok_and(|all| all.iter().any(|info| info.si_signo == signal.0 && info.si_code > 0))
}

pub fn signal_mask(thread: Tid) -> Result<u64> {
    // SAFETY: the request writes as many bytes as `address` says.
    unsafe { get(libc::PTRACE_GETSIGMASK, thread, size_of::<u64>()) }
}

pub fn set_signal_mask(thread: Tid, mask: u64) -> Result<()> {
    let mask = std::ptr::from_ref(&mask) as usize;
    // SAFETY: the request reads as many bytes as `address` says.
    unsafe { call(libc::PTRACE_SETSIGMASK, thread, size_of::<u64>(), mask) }.map(drop)
}

pub fn registers(thread: Tid) -> Result<user_regs_struct> {
    // SAFETY: the request writes this struct.
    unsafe { get(libc::PTRACE_GETREGS, thread, 0) }
}

pub fn set_registers(thread: Tid, registers: &user_regs_struct) -> Result<()> {
    // SAFETY: the request reads this struct.
    unsafe { call(libc::PTRACE_SETREGS, thread, 0, std::ptr::from_ref(registers) as usize) }
        .map(drop)
}

/// The image that `fxsave` writes.
pub type FloatRegisters = [u8; size_of::<user_fpregs_struct>()];

pub fn float_registers(thread: Tid) -> Result<FloatRegisters> {
    // SAFETY: the request writes a `user_fpregs_struct`, which has this size.
    unsafe { get(libc::PTRACE_GETFPREGS, thread, 0) }
}

pub fn set_float_registers(thread: Tid, image: &FloatRegisters) -> Result<()> {
    // SAFETY: the request reads a `user_fpregs_struct`, which has this size.
    unsafe { call(libc::PTRACE_SETFPREGS, thread, 0, image.as_ptr() as usize) }.map(drop)
}

fn debug_register_offset(number: usize) -> usize {
    offset_of!(libc::user, u_debugreg) + 8 * number
}

pub fn debug_register(thread: Tid, number: usize) -> Result<u64> {
    // SAFETY: the request writes one word.
    unsafe { get(libc::PTRACE_PEEKUSER, thread, debug_register_offset(number)) }
}

pub fn set_debug_register(thread: Tid, number: usize, value: u64) -> Result<()> {
    command(libc::PTRACE_POKEUSER, thread, debug_register_offset(number), value as usize)
}

pub fn signal_process(process: Tid, signal: Signal) {
    // SAFETY: no memory is involved.
    unsafe { libc::kill(process.0, signal.0) };
}

pub fn signal_thread(process: Tid, thread: Tid, signal: Signal) {
    // SAFETY: no memory is involved.
    unsafe { libc::syscall(libc::SYS_tgkill, process.0, thread.0, signal.0) };
}
