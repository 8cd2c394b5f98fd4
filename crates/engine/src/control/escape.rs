//! Follows exceptions and long jumps, which leave a function without returning from it.

use machine::{Address, Register, X86Register};

use super::plan::{Depth, Escape, Goal, Plan, Role, Waypoint};
use crate::{Engine, Result, ThreadId};

const ESCAPES: [(&str, Escape); 3] = [
    ("__cxa_begin_catch", Escape::Catch),
    // The C library's `_longjmp` and `siglongjmp` are other names for the first of these.
    ("longjmp", Escape::LongJump),
    ("__longjmp_chk", Escape::LongJump),
];

/// Where glibc keeps the stack pointer and the PC in a `jmp_buf`. Both are XORed with a guard,
/// found this far from the thread pointer, and then rotated left.
const SAVED_STACK_POINTER: u64 = 48;
const SAVED_PC: u64 = 56;
const POINTER_GUARD: u64 = 0x30;
const ROTATION: u32 = 17;

impl Engine {
    /// The waypoints of a thread that is to run until a call returns.
    pub(super) fn ways_back(&self, thread: ThreadId, back: Waypoint) -> Result<Vec<Waypoint>> {
        let mut waypoints = vec![back];
        if self.threads.get(thread)?.wave().is_none() {
            for (name, escape) in ESCAPES {
                let watch =
                    |address| Waypoint { address, depth: Depth::Any, role: Role::Escape(escape) };
                waypoints.extend(self.host_functions(name).map(watch));
            }
        }
        Ok(waypoints)
    }

    /// If the thread is about to land outside the call that the plan waits for, waits there too.
    pub(super) fn follow_escape(
        &mut self,
        thread: ThreadId,
        mut plan: Plan,
        escape: Escape,
    ) -> Result<()> {
        let back = plan.waypoints.iter().find(|waypoint| waypoint.role == Role::Return).copied();
        if let (Some(back), Ok((address, stack_pointer))) = (back, self.landing(thread, escape)) {
            // The waypoint's depth is what tells whether the landing is outside.
            plan.waypoints.push(Waypoint { address, ..back });
            let is_outside = match back.depth {
                Depth::StackPointer(limit) => stack_pointer >= limit,
                Depth::Any | Depth::Frame(_) => false,
            };
            if let (true, Goal::Finish(returns)) = (is_outside, &mut plan.goal) {
                *returns = None;
            }
        }
        self.set_plan(thread, plan);
        Ok(())
    }

    /// The PC and stack pointer that the thread will go on with. It stands at the function's entry.
    fn landing(&mut self, thread: ThreadId, escape: Escape) -> Result<(u64, u64)> {
        if escape == Escape::Catch {
            let stack_pointer = self.stack_pointer(thread)?;
            return Ok((self.read_word(stack_pointer)?, stack_pointer.wrapping_add(8)));
        }
        let buffer = self.live_number(thread, Register::X86(X86Register::Rdi))?;
        let thread_pointer = self.live_number(thread, Register::X86(X86Register::FsBase))?;
        let guard = self.read_word(thread_pointer.wrapping_add(POINTER_GUARD))?;
        let mut saved = |offset| -> Result<u64> {
            Ok(self.read_word(buffer.wrapping_add(offset))?.rotate_right(ROTATION) ^ guard)
        };
        let landing = (saved(SAVED_PC)?, saved(SAVED_STACK_POINTER)?);
        // Another C library would give nonsense, which must not become a trap.
        match self.program().function_range(landing.0) {
            Some(_) => Ok(landing),
            None => Err(target::Error::Memory(Address::global(landing.0)).into()),
        }
    }
}
