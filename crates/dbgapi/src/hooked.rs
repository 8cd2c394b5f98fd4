//! The host, with the library's own breakpoints kept from the debugger.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;

use machine::gpu::{Resume, Watch, WatchId};
use machine::{Register, Signal};
use target::{Error, Host, HostEvent, HostStop, Library, Result, Tid};
use zerocopy::FromBytes;

use crate::api::Api;
use crate::client::Client;

pub struct Hooked {
    api: &'static Api,
    client: Rc<Client>,
    pid: i32,
    notifier: OwnedFd,
}

impl Hooked {
    pub fn new(api: &'static Api, client: Rc<Client>) -> Result<Self> {
        let host = client.host()?;
        let (pid, notifier) = (host.pid(), host.notifier().try_clone_to_owned());
        drop(host);
        Ok(Self {
            api,
            client,
            pid,
            notifier: notifier.map_err(|it| Error::Refused(it.to_string()))?,
        })
    }

    /// Tells the library if a thread has come to a hook. Returns the event, unless it must wait.
    fn screen(&mut self, thread: Tid, reason: HostStop) -> Result<Option<HostEvent>> {
        const HALT: u32 = 2;
        let pc = self.read_register(thread, Register::Pc).unwrap_or_default();
        let pc = u64::read_from_bytes(&pc).unwrap_or(0);
        let hook = self.client.hooks.borrow().get(&pc).copied();
        let Some(hook) = hook else { return Ok(Some(HostEvent::Stopped { thread, reason })) };
        let is_ours =
            reason == HostStop::Breakpoint && !self.client.breakpoints.borrow().contains(&pc);
        let reason = if is_ours { HostStop::LibrariesChanged } else { reason };
        let (event, mut action) = (HostEvent::Stopped { thread, reason }, 0);
        (self.api.report_breakpoint_hit)(hook, thread.0 as usize, &mut action).check()?;
        if action == HALT {
            self.client.held.borrow_mut().insert(thread, event);
            return Ok(None);
        }
        Ok(Some(event))
    }
}

impl Host for Hooked {
    fn pid(&self) -> i32 {
        self.pid
    }

    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<HostEvent>> {
        if let Some(event) = self.client.released.borrow_mut().pop_front() {
            return Ok(Some(event));
        }
        loop {
            let event = self.client.host()?.next_event()?;
            match event {
                Some(HostEvent::Stopped {
                    thread,
                    reason: reason @ (HostStop::Breakpoint | HostStop::Step),
                }) => match self.screen(thread, reason)? {
                    None => continue,
                    event => return Ok(event),
                },
                Some(HostEvent::Stopped { reason: HostStop::Exec, .. }) => {
                    self.client.hooks.take();
                    self.client.breakpoints.take();
                    self.client.held.take();
                    self.client.has_execed.set(true);
                }
                Some(HostEvent::ThreadExited(thread)) => {
                    _ = self.client.held.borrow_mut().remove(&thread)
                }
                _ => {}
            }
            return Ok(event);
        }
    }

    fn threads(&self) -> Vec<Tid> {
        self.client.host().map(|host| host.threads()).unwrap_or_default()
    }

    fn thread_name(&self, thread: Tid) -> Option<String> {
        self.client.host().ok()?.thread_name(thread)
    }

    fn stop(&mut self, threads: &[Tid]) -> Result<()> {
        self.client.host()?.stop(threads)
    }

    fn resume(&mut self, threads: &[(Tid, Resume)]) -> Result<()> {
        let (held, released) = (self.client.held.borrow(), self.client.released.borrow());
        let has_event = |tid: Tid| {
            let is_its = |it: &_| matches!(it, HostEvent::Stopped { thread, .. } if *thread == tid);
            held.values().chain(released.iter()).any(is_its)
        };
        let free: Vec<_> = threads.iter().copied().filter(|(tid, _)| !has_event(*tid)).collect();
        self.client.host()?.resume(&free)
    }

    fn read_register(&mut self, thread: Tid, register: Register) -> Result<Vec<u8>> {
        self.client.host()?.read_register(thread, register)
    }

    fn write_register(&mut self, thread: Tid, register: Register, bytes: &[u8]) -> Result<()> {
        self.client.host()?.write_register(thread, register, bytes)
    }

    fn signal_information(&mut self, thread: Tid, pending: Option<Signal>) -> Option<Vec<u8>> {
        self.client.host().ok()?.signal_information(thread, pending)
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.client.host()?.read_memory(address, bytes)
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.client.host()?.write_memory(address, bytes)
    }

    fn insert_breakpoint(&mut self, address: u64) -> Result<()> {
        self.client.host()?.insert_breakpoint(address)?;
        self.client.breakpoints.borrow_mut().insert(address);
        Ok(())
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.client.breakpoints.borrow_mut().remove(&address);
        if self.client.hooks.borrow().contains_key(&address) {
            return Ok(());
        }
        self.client.host()?.remove_breakpoint(address)
    }

    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.client.host()?.insert_watch(id, watch)
    }

    fn remove_watch(&mut self, id: WatchId) -> Result<()> {
        self.client.host()?.remove_watch(id)
    }

    fn executable(&mut self) -> Result<Library> {
        self.client.host()?.executable()
    }

    fn libraries(&mut self) -> Result<Vec<Library>> {
        self.client.host()?.libraries()
    }

    fn thread_local(&mut self, thread: Tid, library: &Library, offset: u64) -> Result<u64> {
        self.client.host()?.thread_local(thread, library, offset)
    }

    fn lend_terminal(&mut self, lent: bool) {
        if let Ok(mut host) = self.client.host() {
            host.lend_terminal(lent);
        }
    }

    fn detach(self: Box<Self>, signals: Vec<(Tid, Signal)>) -> Result<()> {
        self.client.host.take().map_or(Ok(()), |host| host.detach(signals))
    }
}
