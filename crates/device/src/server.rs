//! The device as its user drives it.
#![allow(unused)]

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::Path;

use machine::gpu::Agent;

use crate::{Client, Config, Event, LaunchFile, Result};

pub struct Device {}

impl Device {
    /// The client that a launch file is, in place of a process id.
    pub const LAUNCH: u32 = 0;

    /// A device for `program` and its children. Fails if it has GPU code, but none that suits.
    pub fn new(config: &Config, program: &Path) -> Result<Self> {
        todo!()
    }
    /// A device whose one client is a launch file. Its dispatch starts in the second `advance`.
    pub fn launch(config: &Config, file: &LaunchFile) -> Result<Self> {
        todo!()
    }
    /// The variables to set for the program. `inherited` gives what it would otherwise get.
    pub fn environment(
        &self,
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Vec<(OsString, OsString)> {
        todo!()
    }
    /// Says which process a debugger is looking at, whether or not it has connected yet.
    pub fn set_debugged(&mut self, pid: Option<u32>) {
        todo!()
    }
    /// Whether the debugger holds that process's threads, so that none can print for a wave.
    pub fn set_host_held(&mut self, held: bool) {
        todo!()
    }
    /// Whether that process's new waves may start.
    pub fn allow_new_waves(&mut self, allowed: bool) {
        todo!()
    }
    /// Becomes readable when `advance` has work again.
    pub fn notifier(&self) -> BorrowedFd<'_> {
        todo!()
    }
    /// Works for about a millisecond, or until there is an event, and says whether there is more
    /// to do at once.
    pub fn advance(&mut self) -> Result<bool> {
        todo!()
    }
    /// An event, with the id of the process whose it is.
    pub fn next_event(&mut self) -> Option<(u32, Event)> {
        todo!()
    }
    /// Does with an event what happens without a debugger: a fault or failure aborts the process.
    pub fn dismiss(&mut self, pid: u32, event: &Event) {
        todo!()
    }
    /// The GPUs, which are there before the process opens them.
    pub fn agents(&self, pid: u32) -> Vec<Agent> {
        todo!()
    }
    /// None until the process opens the GPU.
    pub fn client(&mut self, pid: u32) -> Option<&mut Client> {
        todo!()
    }
    pub fn clients(&mut self) -> impl Iterator<Item = &mut Client> {
        std::iter::empty()
    }
}
