//! Calls functions of the program for expressions.

use std::rc::Rc;

use machine::{Address, Register, Signal, Space, X86Register};
use symbols::{Location, Type};
use unwind::Unwound;
use values::Value;

use super::judge::Verdict;
use super::plan::{Goal, Plan};
use super::reports::Report;
use crate::error::refuse;
use crate::stack::is_deeper;
use crate::threads::Arrival;
use crate::{Cause, Engine, Error, Event, Focus, Result, Stop, ThreadId, interrupt};

/// What a thread was doing when the debugger called a function in it.
pub struct CallRecord {
    /// A trap there tells that the function has returned.
    pub return_address: u64,
    /// A trap at `std::terminate` tells that the function threw, and nothing caught it.
    pub terminate: Option<u64>,
    /// Leads a backtrace from the call to where the thread stood.
    pub unwound: Rc<Unwound>,
    /// As it is after the return.
    stack_pointer: u64,
    registers: Vec<(Register, Vec<u8>)>,
    arrival: Arrival,
    signal: Option<Signal>,
    hidden_frames: usize,
    report: Option<Report>,
    /// Whether the expression still waits for it.
    is_awaited: bool,
    has_returned: bool,
    has_thrown: bool,
}

/// A function that an expression waits for.
pub struct Calling {
    pub thread: ThreadId,
    /// Whether the other threads' stops wait for its return.
    pub is_alone: bool,
    /// Whether the kernels that it launches run. Beside stopped waves they would not be alone.
    pub starts_waves: bool,
}

fn points_into_wave(argument: &Value) -> bool {
    let pointer = values::classify::space_of(argument.ty()).zip(argument.known_bytes());
    pointer.is_some_and(|(space, bytes)| {
        // To the host's compiler every pointer is global, a flat one into LDS included.
        let space = if space == Space::Global { Space::Generic } else { space };
        Address::new(space, crate::number(bytes)).resolve_generic().space != Space::Global
    })
}

impl Engine {
    pub(crate) fn call(
        &mut self,
        focus: Focus,
        function: u64,
        returns: &Type,
        arguments: &[Value],
    ) -> Result<Value> {
        let entry = self.threads.get(focus.thread)?;
        let is_wave = entry.wave().is_some();
        // A wave's copy makes its calls, so a watchpoint can have one made just before it goes on.
        if entry.executing || entry.running && !is_wave {
            return Err(Error::ThreadRunning);
        }
        // A host thread runs the host's functions for a wave.
        let thread = if is_wave { self.threads.host_threads().next() } else { Some(focus.thread) };
        let Some(thread) = thread.filter(|_| !self.is_gpu_code(function)) else {
            return match is_wave {
                true => self.call_on_wave(focus, function, returns, arguments),
                false => refuse("A host thread cannot call a function of the GPU."),
            };
        };
        if self.threads.get(thread)?.running {
            return refuse("The host's first thread would make this call, but it is running.");
        }
        self.check_not_held_back(Some(thread))?;
        for argument in arguments {
            argument.fetch(&mut self.context_at(focus))?;
            if is_wave && points_into_wave(argument) {
                return refuse(
                    "The GPU's code lacks this function, and the host's cannot reach LDS or private memory.",
                );
            }
        }
        let caller = self.thread(thread)?;
        self.enter_call(thread, function, returns, arguments)?;
        let depth = self.threads.get(thread)?.calls.len();
        let event = |is_over| Event::Call { thread: caller.clone(), function, is_over };
        self.events.push_back(event(false));
        let outcome = self.run_call(thread);
        self.events.push_back(event(true));
        if let Err(error) = outcome {
            self.leave_call(thread, depth)?;
            return Err(error);
        }
        let record =
            self.threads.get_mut(thread).ok().and_then(|entry| entry.calls.get_mut(depth - 1));
        if record
            .is_none_or(|record| !std::mem::take(&mut record.is_awaited) || !record.has_returned)
        {
            return Err(self.abandon_call(thread, depth, function));
        }
        let value = self.returned_value(self.focus_of(thread)?, returns);
        self.leave_call(thread, depth)?;
        value?.ok_or_else(|| Error::Refused("The function's result cannot be found.".into()))
    }

    fn enter_call(
        &mut self,
        thread: ThreadId,
        function: u64,
        returns: &Type,
        arguments: &[Value],
    ) -> Result<()> {
        // Nothing executes a program's entry point a second time.
        let return_address = self.files.executable.as_ref().ok_or(Error::NotRunning)?.entry();
        let mut registers = Vec::new();
        for register in self.registers(Some(thread))? {
            registers.push((register, self.live_register(thread, register)?.to_vec()));
        }
        let setup = crate::abi::host::prepare_call(
            self.stack_pointer(thread)?,
            return_address,
            returns,
            arguments,
        )?;
        self.inferior.write_memory(None, Address::global(setup.stack_pointer), &setup.stack)?;
        let stack_pointer = setup.stack_pointer + 8;
        let unwound = Rc::new(Unwound {
            cfa: Address::global(stack_pointer + 8),
            return_address: Some(self.pc(thread)?),
            is_signal_frame: false,
            saved: registers.iter().map(|(it, bytes)| (*it, Location::implicit(bytes))).collect(),
        });
        let catches = self.settings.unwind_on_exception;
        let terminate = self.host_functions("_ZSt9terminatev").take(catches.into()).next();
        let entry = self.threads.get_mut(thread)?;
        entry.calls.push(CallRecord {
            return_address,
            terminate,
            unwound,
            stack_pointer,
            registers,
            arrival: entry.arrival,
            signal: entry.signal.take(),
            hidden_frames: entry.hidden_frames,
            report: entry.report.take(),
            is_awaited: true,
            has_returned: false,
            has_thrown: false,
        });
        entry.arrival = Arrival::Moved;
        self.breakpoints.traps.are_stale = true;
        for (register, bytes) in setup.registers {
            self.set_live_register(thread, register, 0, &bytes)?;
        }
        // The kernel must not take the call for a system call to restart.
        self.set_live_number(thread, Register::X86(X86Register::OrigRax), u64::MAX)?;
        self.set_live_number(thread, Register::Pc, function)
    }

    /// Pumps the loop until the function returns, or the program stops or ends. The host's other
    /// threads run meanwhile, since they may hold a lock that it needs; stopped waves stay.
    fn run_call(&mut self, thread: ThreadId) -> Result<()> {
        let is_alone = self.settings.non_stop
            || self.control.is_judging
            || self.control.is_busy
            || self.settings.scheduler_locking == crate::SchedulerLocking::On;
        let starts_waves = !is_alone && !self.threads.any(|entry| entry.wave().is_some());
        let is_free = |it: &ThreadId| {
            self.threads
                .get(*it)
                .is_ok_and(|entry| entry.signal.is_none() && entry.report.is_none())
        };
        let lent: Vec<_> = self
            .threads
            .host_threads()
            .filter(|it| *it == thread || (!is_alone && is_free(it)))
            .collect();
        let plan = self.control.plans.remove(&thread);
        let interruptions = self.control.interruptions;
        self.control.resumed_from = self.control.resumed_from.or(self.selection);
        self.control.calling.push(Calling { thread, is_alone, starts_waves });
        let was_condition_calling = self.control.is_condition_calling;
        self.control.is_condition_calling |= self.control.is_judging;
        let waited = lent
            .into_iter()
            .try_for_each(|it| self.mark_running(it))
            .and_then(|()| self.wait_for_call(thread, interruptions));
        self.control.calling.pop();
        self.control.is_condition_calling = was_condition_calling;
        if self.control.interruptions == interruptions {
            let is_lent =
                |it: &ThreadId| *it == thread || !(self.control.is_flowing || self.control.is_busy);
            self.pause(&self.threads.host_threads().filter(is_lent).collect::<Vec<_>>())?;
            if starts_waves {
                self.stop_everything()?;
            }
            if let Some(plan) = plan {
                self.set_plan(thread, plan);
            }
        }
        self.tell_conditions().and(waited)
    }

    fn wait_for_call(&mut self, thread: ThreadId, interruptions: u64) -> Result<()> {
        while self.control.interruptions == interruptions {
            let entry = self.threads.get(thread).ok().filter(|entry| !entry.exited);
            // A thread that exits the process is gone before the process is.
            if entry.map_or(self.threads.count() > 0 && !self.control.is_ending(), |it| !it.running)
            {
                break;
            }
            if interrupt::take_interrupt() {
                self.pause(&[thread])?;
                self.report_stop(thread, Cause::Signal(Signal::INT))?;
            } else if !self.turn()? {
                self.wait(&[], true)?;
            }
        }
        Ok(())
    }

    /// The function did not return. Says what became of it.
    fn abandon_call(&mut self, thread: ThreadId, depth: usize, function: u64) -> Error {
        let name = self.place(function);
        let name = name
            .function
            .or(name.symbol.map(|(name, _)| name))
            .unwrap_or_else(|| format!("at {function:#x}"));
        let abandoned = format!(
            "Evaluation of the expression containing the function\n({name}) will be abandoned."
        );
        let stays =
            format!("{abandoned}\nWhen the function is done executing, GDB will silently stop.");
        let signal = self.last_stop().and_then(|stop| match stop.cause {
            Cause::Signal(signal) if stop.thread.id == thread => Some(signal),
            _ => None,
        });
        let signalled =
            "The program being debugged was signaled while in a function called from GDB.";
        let is_elsewhere = self.last_stop().is_some_and(|stop| stop.thread.id != thread);
        let calls = self.threads.get(thread).map_or(&[][..], |entry| &entry.calls);
        Error::Refused(match signal {
            _ if calls.get(depth - 1).is_some_and(|call| call.has_thrown) => {
                if let Err(error) = self.leave_call(thread, depth) {
                    return error;
                }
                format!(
                    "The program being debugged entered a std::terminate call, most likely\n\
                     caused by an unhandled C++ exception.  GDB blocked this call in order\n\
                     to prevent the program from being terminated, and has restored the\n\
                     context to its original state before the call.\n\
                     To change this behaviour use \"set unwind-on-terminating-exception off\".\n\
                     Evaluation of the expression containing the function ({name})\n\
                     will be abandoned."
                )
            }
            _ if !self.threads.get(thread).is_ok_and(|entry| !entry.exited) => {
                format!(
                    "The program being debugged exited while in a function called from GDB.\n{abandoned}"
                )
            }
            _ if is_elsewhere => format!(
                "The current thread has changed while making a function call from GDB.\n{stays}"
            ),
            Some(signal) if self.settings.unwind_on_signal => {
                if let Some(Event::Stopped(Stop { thread, .. })) =
                    self.events.pop_back_if(|it| matches!(it, Event::Stopped(_)))
                {
                    self.events.push_back(Event::SignalPassed { thread, signal });
                }
                if let Err(error) = self.leave_call(thread, depth) {
                    return error;
                }
                format!(
                    "{signalled}\nGDB has restored the context to what it was before the call.\n\
                     To change this behavior use \"set unwindonsignal off\".\n{abandoned}"
                )
            }
            Some(_) => format!(
                "{signalled}\nGDB remains in the frame where the signal was received.\n\
                 To change this behavior use \"set unwindonsignal on\".\n{stays}"
            ),
            None => format!(
                "The program being debugged stopped while in a function called from GDB.\n{stays}"
            ),
        })
    }

    /// Puts the thread back as it was before its call at `depth`, which counts from 1.
    fn leave_call(&mut self, thread: ThreadId, depth: usize) -> Result<()> {
        let entry = self.threads.get_mut(thread)?;
        let Some(record) =
            entry.calls.drain(depth.saturating_sub(1).min(entry.calls.len())..).next()
        else {
            return Ok(());
        };
        for (register, bytes) in &record.registers {
            self.set_live_register(thread, *register, 0, bytes)?;
        }
        self.set_hidden_frames(thread, record.hidden_frames)?;
        let entry = self.threads.get_mut(thread)?;
        (entry.arrival, entry.signal, entry.report) =
            (record.arrival, record.signal, record.report);
        self.breakpoints.traps.are_stale = true;
        Ok(())
    }

    pub(super) fn leave_finished_call(&mut self) -> Result<()> {
        let Some(thread) = self.control.finished_call.take() else { return Ok(()) };
        self.leave_call(thread, self.threads.get(thread)?.calls.len())
    }

    pub(super) fn judge_return_from_call(
        &mut self,
        thread: ThreadId,
        pc: u64,
    ) -> Result<Option<Verdict>> {
        let Some(call) = self.threads.get_mut(thread)?.calls.last_mut() else { return Ok(None) };
        if call.is_awaited && call.terminate == Some(pc) {
            call.has_thrown = true;
            return Ok(Some(Verdict::Stay));
        }
        if call.return_address != pc {
            return Ok(None);
        }
        let stack_pointer = self.stack_pointer(thread)?;
        let entry = self.threads.get_mut(thread)?;
        // A long jump may have left later calls unfinished.
        let architecture = entry.architecture();
        let is_over =
            |call: &CallRecord| !is_deeper(architecture, stack_pointer, call.stack_pointer);
        let Some(index) = entry.calls.iter().position(is_over) else { return Ok(None) };
        if entry.calls[index].is_awaited {
            entry.calls[index].has_returned = true;
            return Ok(Some(Verdict::Stay));
        }
        entry.calls.truncate(index + 1);
        if let Some(Plan { goal: Goal::Finish(Some(ty)), .. }) = self.control.plans.get(&thread) {
            let returned = self.returned(thread, ty.clone())?;
            self.control.finished_call = Some(thread);
            return Ok(Some(Verdict::Stop(Cause::Finished(returned))));
        }
        self.leave_call(thread, index + 1)?;
        Ok(Some(Verdict::Stop(Cause::CallReturned)))
    }

    /// After frames were popped, forgets the calls among them, and ends one that was returned to.
    pub(super) fn drop_popped_calls(&mut self, thread: ThreadId) -> Result<()> {
        let (pc, stack_pointer) = (self.pc(thread)?, self.stack_pointer(thread)?);
        let calls = &mut self.threads.get_mut(thread)?.calls;
        let kept = calls.iter().take_while(|call| call.stack_pointer >= stack_pointer).count();
        let is_back_before_call =
            calls.get(kept).is_some_and(|it| it.unwound.return_address == Some(pc));
        if is_back_before_call {
            return self.leave_call(thread, kept + 1);
        }
        calls.truncate(kept);
        if calls.last().is_some_and(|call| call.return_address == pc) {
            self.leave_call(thread, kept)?;
        }
        Ok(())
    }
}
