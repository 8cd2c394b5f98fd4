//! A live process, controlled with ptrace.

mod blocked_interrupt;
mod control;
mod fork;
mod linker;
mod memory;
mod notifier;
mod ptrace;
mod registers;
mod start;
mod status;
mod terminal;
mod watch;
mod witness;

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use libc::user_regs_struct;
use machine::gpu::{Resume, Watch, WatchId};
use machine::{Register, Signal};

pub use self::blocked_interrupt::INTERRUPT_CHECK;
use self::control::unless_gone;
use self::fork::Child;
pub use self::linker::{Linker, Words};
use self::memory::Memory;
use self::notifier::Notifier;
use self::terminal::Terminal;
use self::watch::DebugRegisters;
use crate::{During, Error, Host, HostEvent, HostStop, Launch, Library, Result, Tid};

pub struct Process {
    id: Tid,
    was_started_by_us: bool,
    /// In order of creation. Empty once the process has ended or been let go.
    threads: Vec<Thread>,
    events: VecDeque<HostEvent>,
    /// Threads that stopped for our own reasons, and still count as running.
    to_resume: Vec<(Tid, Resume)>,
    memory: Memory,
    /// The traps that were asked for, which leaves out the linker's hook.
    breakpoints: HashSet<u64>,
    debug_registers: DebugRegisters,
    traces_syscalls: bool,
    linker: Linker,
    notifier: Notifier,
    terminal: Option<Terminal>,
    next_interrupt_check: Instant,
    has_passed_interrupt: bool,
    /// The process that made this one with `vfork`, while the two share their memory.
    waiting_parent: Option<Box<Self>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stopped,
    Running,
    /// Running, but to stay put at its next stop.
    Stopping,
    /// It will never stop again. The first thread stays so until all the others have ended.
    Exiting,
}

struct Thread {
    id: Tid,
    state: State,
    stepping: bool,
    /// Cached while it is stopped.
    registers: Option<user_regs_struct>,
    is_receiving_signal: bool,
    /// The last signal that was reported. A call from the prompt can come before its delivery, and
    /// the handler must still get its address and sender.
    received: Option<(Signal, ptrace::SignalInformation)>,
    /// A signal that we sent for it to receive, which is no news when it arrives.
    sent_signal: Option<Signal>,
    /// It stands on a trap that must not be reported again.
    must_pass_trap: bool,
    /// The PC and stack pointer of a breakpoint that it left for a signal handler.
    returns_to: Option<(u64, u64)>,
    /// What it has just forked.
    child: Option<Child>,
    /// The signals that it blocks, while we have unblocked SIGINT.
    own_mask: Option<u64>,
}

impl Thread {
    fn new(id: Tid, state: State) -> Self {
        Self {
            id,
            state,
            stepping: false,
            registers: None,
            is_receiving_signal: false,
            received: None,
            sent_signal: None,
            must_pass_trap: false,
            returns_to: None,
            child: None,
            own_mask: None,
        }
    }

    fn set_running(&mut self, stepping: bool) {
        (self.state, self.stepping, self.registers) = (State::Running, stepping, None);
    }
}

impl Process {
    /// Starts the program, stopped before its first instruction.
    pub fn spawn(launch: &Launch) -> Result<Self> {
        let id = start::spawn(launch)?;
        let mut process =
            Self::new(id, true).inspect_err(|_| ptrace::signal_process(id, Signal::KILL))?;
        process.threads.push(Thread::new(id, State::Stopped));
        process.terminal = rustix::process::Pid::from_raw(id.0)
            .filter(|_| launch.terminal.is_none())
            .map(Terminal::new);
        process.plant_linker_hook()?;
        Ok(process)
    }

    /// Takes over a running process, and stops all its threads.
    pub fn attach(pid: i32) -> Result<Self> {
        let folder = format!("/proc/{pid}/task");
        fs::metadata(&folder).map_err(|_| Error::Refused("ptrace: No such process.".into()))?;
        let mut process = Self::new(Tid(pid), false)?;
        ptrace::seize(process.id, false)?;
        process.threads.push(Thread::new(process.id, State::Running));
        // A thread that we have not seized yet may make more, so look until none is new.
        loop {
            process.halt(&process.thread_ids())?;
            let known = process.threads.len();
            for entry in fs::read_dir(&folder).during(&folder)?.flatten() {
                let Ok(id) = entry.file_name().to_string_lossy().parse().map(Tid) else { continue };
                if process.thread(id).is_err() && ptrace::seize(id, false).is_ok() {
                    process.threads.push(Thread::new(id, State::Running));
                }
            }
            if process.threads.len() == known {
                break;
            }
        }
        // It may have been in the middle of an exec until now. What came before is no news.
        process.events.retain(|event| {
            use {HostEvent::*, HostStop::Exec};
            !matches!(event, ThreadCreated(_) | Stopped { reason: Exec, .. })
        });
        process.memory.lift_traps_in(&process.memory);
        process.adopt_new_image()?;
        Ok(process)
    }

    fn new(id: Tid, was_started_by_us: bool) -> Result<Self> {
        Ok(Self {
            id,
            was_started_by_us,
            threads: Vec::new(),
            events: VecDeque::new(),
            to_resume: Vec::new(),
            memory: Memory::open(id)?,
            breakpoints: HashSet::new(),
            debug_registers: DebugRegisters::default(),
            traces_syscalls: false,
            linker: Linker::find(id)?,
            notifier: Notifier::new()?,
            terminal: None,
            next_interrupt_check: Instant::now(),
            has_passed_interrupt: false,
            waiting_parent: None,
        })
    }

    fn adopt_new_image(&mut self) -> Result<()> {
        self.memory = Memory::open(self.id)?;
        self.linker = Linker::find(self.id)?;
        self.breakpoints.clear();
        self.debug_registers = DebugRegisters::default();
        self.plant_linker_hook()
    }

    fn plant_linker_hook(&mut self) -> Result<()> {
        self.linker.hook.map_or(Ok(()), |hook| self.memory.insert_trap(hook))
    }

    fn thread_ids(&self) -> Vec<Tid> {
        let living = self.threads.iter().filter(|thread| thread.state != State::Exiting);
        living.map(|thread| thread.id).collect()
    }

    fn thread(&mut self, id: Tid) -> Result<&mut Thread> {
        self.threads.iter_mut().find(|thread| thread.id == id).ok_or(Error::ThreadGone)
    }

    fn registers(&mut self, id: Tid) -> Result<&mut user_regs_struct> {
        let cache = &mut self.thread(id)?.registers;
        Ok(match cache {
            Some(registers) => registers,
            None => cache.insert(ptrace::registers(id)?),
        })
    }

    fn set_debug_registers(&mut self, wanted: DebugRegisters) -> Result<()> {
        self.while_halted(|process| {
            let load = |registers: &DebugRegisters| {
                process
                    .thread_ids()
                    .into_iter()
                    .try_for_each(|id| unless_gone(registers.load_into(id)))
            };
            load(&wanted).inspect_err(|_| _ = load(&process.debug_registers))?;
            process.debug_registers = wanted;
            Ok(())
        })
    }

    fn let_go(&mut self, mut signals: Vec<(Tid, Signal)>) -> Result<()> {
        self.stop(&self.thread_ids())?;
        while let Some(event) = self.next_event()? {
            if let HostEvent::Stopped { thread, reason: HostStop::Signal(signal) } = event {
                signals.push((thread, signal));
            }
        }
        self.memory.lift_traps_in(&self.memory);
        self.free_parent()?;
        for Thread { id, child, is_receiving_signal, .. } in std::mem::take(&mut self.threads) {
            child.map_or(Ok(()), |child| unless_gone(ptrace::detach(child.id, None)))?;
            let signal =
                signals.iter().find(|(thread, _)| *thread == id).map(|&(_, signal)| signal);
            unless_gone(DebugRegisters::default().load_into(id))?;
            // After a call, the thread is no longer in the middle of the signal's delivery.
            if let Some(signal) = signal.filter(|_| !is_receiving_signal) {
                ptrace::signal_thread(self.id, id, signal);
            }
            unless_gone(ptrace::detach(id, signal.filter(|_| is_receiving_signal)))?;
        }
        Ok(())
    }

    fn kill(&mut self) -> Result<()> {
        ptrace::signal_process(self.id, Signal::KILL);
        let children: Vec<_> = self.threads.iter_mut().filter_map(|it| it.child.take()).collect();
        for Child { id, .. } in children {
            ptrace::signal_process(id, Signal::KILL);
            self.threads.push(Thread::new(id, State::Stopped));
        }
        self.collect()?;
        while !self.threads.is_empty() {
            self.notifier.wait();
            self.collect()?;
        }
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.threads.is_empty() {
            _ = if self.was_started_by_us { self.kill() } else { self.let_go(Vec::new()) };
        }
    }
}

impl Host for Process {
    fn pid(&self) -> i32 {
        self.id.0
    }

    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<HostEvent>> {
        unless_gone(self.look_for_interrupt())?;
        if self.events.is_empty() && self.notifier.clear() {
            self.collect()?;
        }
        while !self.to_resume.is_empty() {
            let threads = std::mem::take(&mut self.to_resume);
            self.release(&threads)?;
        }
        Ok(self.events.pop_front())
    }

    fn threads(&self) -> Vec<Tid> {
        self.thread_ids()
    }

    fn thread_name(&self, thread: Tid) -> Option<String> {
        let name = fs::read(format!("/proc/{}/task/{}/comm", self.id.0, thread.0)).ok()?;
        Some(String::from_utf8_lossy(&name).trim_end_matches('\n').into())
    }

    fn stop(&mut self, threads: &[Tid]) -> Result<()> {
        self.halt(threads)?;
        self.to_resume.retain(|(id, _)| !threads.contains(id));
        Ok(())
    }

    fn resume(&mut self, threads: &[(Tid, Resume)]) -> Result<()> {
        self.release(threads)
    }

    fn read_register(&mut self, thread: Tid, register: Register) -> Result<Vec<u8>> {
        registers::read(thread, self.registers(thread)?, register)
    }

    fn write_register(&mut self, thread: Tid, register: Register, bytes: &[u8]) -> Result<()> {
        let general = *self.registers(thread)?;
        self.thread(thread)?.registers = None;
        registers::write(thread, general, register, bytes)
    }

    fn signal_information(&mut self, thread: Tid, pending: Option<Signal>) -> Option<Vec<u8>> {
        let received = self.thread(thread).ok()?.received.filter(|it| Some(it.0) == pending);
        received.map(|it| it.1).or_else(|| ptrace::signal_information(thread).ok()).map(Vec::from)
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.memory.read(address, bytes)
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.memory.write(address, bytes)
    }

    fn insert_breakpoint(&mut self, address: u64) -> Result<()> {
        self.memory.insert_trap(address)?;
        self.breakpoints.insert(address);
        Ok(())
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.breakpoints.remove(&address);
        if self.linker.hook != Some(address) {
            self.memory.remove_trap(address);
        }
        Ok(())
    }

    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.set_debug_registers(self.debug_registers.with(id, watch)?)
    }

    fn remove_watch(&mut self, id: WatchId) -> Result<()> {
        self.set_debug_registers(self.debug_registers.without(id))
    }

    fn trace_syscalls(&mut self, wanted: bool) -> Result<()> {
        self.while_halted(|process| {
            process.traces_syscalls = wanted;
            Ok(())
        })
    }

    fn executable(&mut self) -> Result<Library> {
        Ok(self.linker.executable.clone())
    }

    fn libraries(&mut self) -> Result<Vec<Library>> {
        Ok(self.linker.libraries(&self.memory))
    }

    fn thread_local(&mut self, thread: Tid, library: &Library, offset: u64) -> Result<u64> {
        let thread_pointer = self.registers(thread)?.fs_base;
        self.linker.thread_local(&self.memory, thread_pointer, library, offset)
    }

    fn follow_child(&mut self, parent: Tid) -> Result<Tid> {
        self.become_child(parent)
    }

    fn lend_terminal(&mut self, lent: bool) {
        if let Some(terminal) = &mut self.terminal {
            terminal.lend(lent);
        }
    }

    fn detach(mut self: Box<Self>, signals: Vec<(Tid, Signal)>) -> Result<()> {
        self.let_go(signals)
    }
}
