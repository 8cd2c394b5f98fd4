//! Turns HIP's busy waits into sleeps.
//!
//! HIP 6 waits for a stream by calling `sched_yield` in a loop, until one of its signal handlers
//! has run. That would take a core from the simulator, and hide a deadlock. Every other caller of
//! `sched_yield` gets just what the C library gives.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr;

use wire::Header;

use crate::runtime::runtime;
use crate::sys;

/// A loop that ends within this many turns was waiting for a lock, not for the GPU.
const TURNS_AWAKE: u64 = 32;
/// In nanoseconds: a longer pause between two calls starts a new loop.
const PAUSE: u64 = 1_000_000;
/// Not all that HIP waits for wakes us. Each sleep is longer than the last, up to a limit.
const SLEEP_STEP: u64 = 20_000;
const SLEEP_LIMIT: u64 = 10_000_000;

#[derive(Clone, Copy)]
struct Loop {
    caller: usize,
    is_hip: bool,
    turns: u64,
    returned_at: u64,
    /// From before the caller last looked at what it waits for.
    ticket: u32,
}

thread_local! {
    static LOOP: Cell<Option<Loop>> = const { Cell::new(None) };
}

// SAFETY: it passes its return address to a function that is otherwise called the same way.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn sched_yield() -> c_int {
    std::arch::naked_asm!(".cfi_startproc", "mov rdi, [rsp]", "jmp {}", ".cfi_endproc", sym yield_for)
}

extern "C" fn yield_for(caller: usize) -> c_int {
    let Ok(runtime) = runtime() else { return really_yield() };
    let known = LOOP.get().filter(|last| last.caller == caller);
    let ongoing = known.filter(|last| wire::now() - last.returned_at < PAUSE);
    let turns = ongoing.map_or(0, |last| last.turns + 1);
    let is_hip =
        known.is_some_and(|last| last.is_hip) || (turns == TURNS_AWAKE && is_in_hip(caller));
    match ongoing.filter(|_| is_hip && turns > TURNS_AWAKE) {
        Some(last) => {
            let deadline = wire::now() + ((turns - TURNS_AWAKE) * SLEEP_STEP).min(SLEEP_LIMIT);
            runtime.await_gpu(
                last.ticket,
                Header::HANDLED_CHANNEL | Header::PATIENT,
                Some(deadline),
            );
        }
        None => _ = really_yield(),
    }
    LOOP.set(Some(Loop {
        caller,
        is_hip,
        turns,
        returned_at: wire::now(),
        ticket: runtime.header.ticket(),
    }));
    0
}

fn really_yield() -> c_int {
    // SAFETY: the call has no arguments.
    unsafe { sys::syscall(sys::SYS_SCHED_YIELD) as c_int }
}

fn is_in_hip(address: usize) -> bool {
    let mut info = [ptr::null(); 4];
    // SAFETY: on success, the first field is a C string.
    unsafe { sys::dladdr(address, &mut info) != 0 && sys::is_hip(CStr::from_ptr(info[0])) }
}
