//! Starts, attaches to, follows and ends a program.

use std::path::PathBuf;

use target::Simulated;
use values::Value;

use super::Control;
use crate::error::refuse;
use crate::inferior::{Inferior, Native};
use crate::threads::Threads;
use crate::{
    BreakpointKind, Catch, Cause, Disposition, End, Engine, Error, Event, NewBreakpoint, Result,
    Start, ThreadId,
};

impl Engine {
    /// Whether a program has been started or attached to, and has not ended.
    pub fn is_live(&self) -> bool {
        self.inferior.is_live()
    }

    pub fn was_attached(&self) -> bool {
        self.inferior.attached
    }

    pub fn pid(&self) -> Option<i32> {
        self.inferior.host.as_ref().map(|host| host.pid())
    }

    /// Kills the program first if it is live.
    pub fn start(&mut self, start: Start, background: bool) -> Result<()> {
        let Some(program) = self.files.path.clone() else {
            return refuse(
                "No executable file specified.\nUse the \"file\" or \"exec-file\" command.",
            );
        };
        if self.is_live() {
            self.kill()?;
        }
        if let Some(first_stop) = self.first_stop(start) {
            self.add_breakpoint(first_stop)?;
        }
        self.reset_hit_counts();
        let config = self.settings.device;
        self.inferior = match &self.files.launch_file {
            Some(file) => {
                let gpu = Simulated::for_launch_file(&config, file)?;
                Inferior { gpu: Some(Box::new(gpu)), ..Inferior::default() }
            }
            None => self.spawn(target::Launch { program, ..self.settings.launch.clone() })?,
        };
        let threads = self.adopt()?;
        match threads.first() {
            Some(&first) if start == Start::AtFirstInstruction => {
                self.control.resumed_from = self.selection;
                self.report_stop(first, Cause::Paused)
            }
            _ => self.release(&threads, None, background),
        }
    }

    /// The temporary breakpoint that `start` and a launch file's `starti` stop at.
    pub fn first_stop(&self, start: Start) -> Option<NewBreakpoint> {
        let kernel = self.files.launch_file.as_ref().map(|file| file.kernel().to_owned());
        let kind = match (start, kernel) {
            (Start::AtMain, Some(location)) => BreakpointKind::Code { location },
            (Start::AtMain, None) => BreakpointKind::Code { location: "-qualified main".into() },
            (Start::AtFirstInstruction, Some(_)) => BreakpointKind::Catch(Catch::Dispatch(None)),
            (Start::AtFirstInstruction, None) | (Start::Run, _) => return None,
        };
        let mut first_stop = NewBreakpoint::from(kind);
        first_stop.options.disposition = Disposition::Delete;
        Some(first_stop)
    }

    pub fn attach(&mut self, pid: i32) -> Result<()> {
        if self.is_live() {
            return refuse("A program is being debugged already.");
        }
        self.inferior = self.seize(pid)?;
        let threads = self.adopt()?;
        self.control.is_flowing = self.settings.non_stop;
        self.control.resumed_from = self.selection;
        self.report_stop(*threads.first().ok_or(Error::NoThread)?, Cause::Attached)
    }

    /// Takes in a new inferior, whose host threads are stopped.
    pub(super) fn adopt(&mut self) -> Result<Vec<ThreadId>> {
        self.events.push_back(Event::Started { pid: self.pid() });
        self.generation += 1;
        self.tell_history_budget();
        self.tell_precision();
        let adopted =
            self.set_checking(self.settings.checks).and_then(|()| self.adopt_threads_and_files());
        if adopted.is_err() {
            self.end_run(if self.was_attached() { End::Detached } else { End::Killed })?;
        }
        adopted
    }

    fn adopt_threads_and_files(&mut self) -> Result<Vec<ThreadId>> {
        let tids = self.inferior.host.as_ref().map(|host| host.threads()).unwrap_or_default();
        let threads = tids.into_iter().map(|tid| self.add_host_thread(tid));
        let threads = threads.collect::<Result<Vec<_>>>()?;
        self.selection = threads.first().map(|&first| self.focus_of(first)).transpose()?;
        self.adopt_image()?;
        self.gather_reports()?;
        Ok(threads)
    }

    fn adopt_image(&mut self) -> Result<()> {
        self.forget_armed_traps();
        if let Some(host) = &mut self.inferior.host {
            let executable = host.executable()?;
            self.place_executable(&executable)?;
            self.update_libraries()?;
        }
        self.rebind_breakpoints();
        Ok(())
    }

    /// Waves go too: the GPU of the process's successor numbers its own from 1.
    pub(super) fn remove_threads_but(&mut self, survivor: ThreadId) -> Result<()> {
        for other in self.threads.those(|_| true).into_iter().filter(|it| *it != survivor) {
            self.remove_thread(other)?;
        }
        self.threads.forget_gpu();
        Ok(())
    }

    /// Gives the new program's path.
    pub(super) fn follow_exec(&mut self, thread: ThreadId) -> Result<PathBuf> {
        self.remove_threads_but(thread)?;
        self.drop_plan(thread);
        self.drop_watchpoints_of(thread);
        self.threads.get_mut(thread)?.start_afresh();
        let host = self.inferior.host()?;
        let (pid, program) = (host.pid(), host.executable()?.path);
        self.events.push_back(Event::Execed { pid, program: program.clone() });
        self.files.path = None;
        self.adopt_image()?;
        Ok(program)
    }

    pub fn detach(&mut self) -> Result<()> {
        if self.inferior.host.is_none() {
            return if self.is_live() {
                refuse("A launch file has no process to detach from.")
            } else {
                Err(Error::NotRunning)
            };
        }
        self.end_run(End::Detached)
    }

    pub fn kill(&mut self) -> Result<()> {
        if !self.is_live() {
            return Err(Error::NotRunning);
        }
        // A process that was attached to is only let go when it is dropped.
        if let Some(pid) =
            self.pid().filter(|_| self.was_attached()).and_then(rustix::process::Pid::from_raw)
        {
            _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
        }
        self.end_run(End::Killed)
    }

    /// What the host's threads would be given if they were resumed.
    fn signals_owed(&self) -> Vec<(target::Tid, machine::Signal)> {
        let owed = self.threads.host_threads().filter_map(|thread| {
            let entry = self.threads.get(thread).ok()?;
            let signal = match entry.report {
                Some(super::Report::Signal(signal)) => signal,
                _ => entry.signal?,
            };
            let Native::Host(tid) = entry.native() else { return None };
            self.settings.signal_policy(signal).pass.then_some((tid, signal))
        });
        owed.collect()
    }

    pub(super) fn end_run(&mut self, end: End) -> Result<()> {
        let pid = self.pid();
        let signals = self.signals_owed();
        self.control.ending = Some(end);
        self.selection = None;
        for thread in self.threads.those(|_| true) {
            self.remove_thread(thread)?;
        }
        let Inferior { mut host, gpu, has_left_parent, .. } = std::mem::take(&mut self.inferior);
        if let Some(host) = &mut host {
            host.lend_terminal(false);
        }
        let released = match end {
            End::Detached => {
                let gpu = gpu.map_or(Ok(()), |gpu| gpu.detach());
                host.map_or(Ok(()), |host| host.detach(signals)).and(gpu)
            }
            _ => {
                drop(host);
                // The parent may have ended already, and then needs no GPU.
                _ = gpu.filter(|_| has_left_parent).map(|gpu| gpu.detach());
                Ok(())
            }
        };
        self.threads = Threads::default();
        self.control = Control {
            interruptions: self.control.interruptions + 1,
            is_judging: self.control.is_judging,
            ..Control::default()
        };
        self.generation += 1;
        self.unload_code_objects();
        let (code, signal) = match end {
            End::Exited(status) => (Value::int(status), Value::void()),
            End::Signalled(signal) => (Value::void(), Value::int(signal.0)),
            End::Killed | End::Detached => (Value::void(), Value::void()),
        };
        self.values.set_variable("_exitcode", code);
        self.values.set_variable("_exitsignal", signal);
        self.events.push_back(Event::Ended { pid, end });
        Ok(released?)
    }

    pub fn set_checking(&mut self, wanted: bool) -> Result<()> {
        if self.is_live() && (wanted || self.settings.checks) {
            self.simulator("look for defects")?.check(wanted)?;
        }
        self.settings.checks = wanted;
        Ok(())
    }

    /// For what only a simulated GPU can do.
    pub fn simulator(&mut self, purpose: &str) -> Result<&mut dyn target::Simulator> {
        let way = match self.is_on_hardware() {
            true => {
                "\nRun the program with \"--device sim\", or use \"save dispatch\" at a kernel's entry."
            }
            false => "",
        };
        let refusal = || Error::Refused(format!("Only a simulated GPU can {purpose}.{way}"));
        self.inferior.simulator().ok_or_else(refusal)
    }
}
