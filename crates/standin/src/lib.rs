//! A stand-in for the debugging interface of AMD's kernel driver, so that AMD's real debugger
//! library can be run without a GPU. It is for tests, and is not part of the product.
//!
//! A [`StandIn`] serves the processes that it gave its [`StandIn::environment`] to. They preload
//! `preload.c`, which turns `/dev/kfd` into a socket in a private folder. The stand-in plays three
//! parts: the driver (`ioctl.rs`), the GPU and its trap handler (`queue.rs`, on the simulator), and
//! the runtime's list of code objects (`process.rs`).

mod ioctl;
mod memory;
mod process;
mod queue;

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::{fs, io};

use device::{Config, Device, Event, Library};
use isa::Family;
use kfd::{AgentEntry, Area};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};
use tempfile::TempDir;
use zerocopy::IntoBytes;

use self::memory::Memory;
use self::process::Process;

// These are as in preload.c.
const FOLDER_VARIABLE: &str = "WAVEDBG_STAND_IN";
const START_RUNTIME: u64 = 1;
const WRITE_MAPS: u64 = 2;
const DRIVER_MEMORY: u64 = 1 << 40;

const PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const GET_VERSION: u64 = 0x8008_4b01;
const DEBUG_TRAP: u64 = 0xc020_4b26;

/// An error that is no `Errno` is a fault of the stand-in's, or of its user's, and ends it.
type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub struct StandIn {
    device: Device,
    agents: Vec<AgentEntry>,
    folder: TempDir,
    listener: OwnedFd,
    /// Each with the process that opened it.
    connections: Vec<(OwnedFd, u32)>,
    processes: BTreeMap<u32, Process>,
}

impl StandIn {
    /// A machine with these GPUs, which are gfx90a unless a chip is named.
    pub fn new(config: &Config) -> Result<Self> {
        let chip = config.chip.unwrap_or(Family::Gfx90a.chip());
        let libraries = [("stand-in", PRELOAD)].into_iter().chain(config.library.0.iter().copied());
        let library = Library(libraries.collect::<Vec<_>>().leak());
        let device =
            Device::new(&Config { chip: Some(chip), library, ..*config }, "/dev/null".as_ref())?;
        let describe = |agent: &machine::gpu::Agent| {
            AgentEntry::new(agent, chip, Area::xccs_for(chip, agent.max_waves as usize))
        };
        let agents: Vec<_> = device.agents(0).iter().map(describe).collect();

        let folder = tempfile::tempdir()?;
        // The first node is the processor.
        for (node, agent) in [AgentEntry::default()].iter().chain(&agents).enumerate() {
            let node = folder.path().join(format!("sys/class/kfd/kfd/topology/nodes/{node}"));
            let (version, capability) = (agent.gfx_version, agent.capability);
            fs::create_dir_all(&node)?;
            fs::write(
                node.join("properties"),
                format!("gfx_target_version {version}\ncapability {capability}\n"),
            )?;
        }
        let listener = net::socket_with(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        net::bind(&listener, &SocketAddrUnix::new(folder.path().join("kfd"))?)?;
        net::listen(&listener, 16)?;
        let (connections, processes) = Default::default();
        Ok(Self { device, agents, folder, listener, connections, processes })
    }

    /// The variables that put a child of this process, and its descendants, on the machine.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let mut variables = self.device.environment(&|name| std::env::var_os(name));
        variables.push((FOLDER_VARIABLE.into(), self.folder.path().into()));
        variables
    }

    /// Serves until `done` becomes readable.
    pub fn serve(mut self, done: impl AsFd) -> Result<()> {
        loop {
            let is_busy = self.work()?;
            let notifier = self.device.notifier();
            let fixed = [done.as_fd(), notifier, self.listener.as_fd()];
            let all = fixed.into_iter().chain(self.connections.iter().map(|it| it.0.as_fd()));
            let mut waits: Vec<_> =
                all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            _ = poll(&mut waits, is_busy.then_some(&Timespec::default()));
            let ready: Vec<_> = waits.iter().map(|wait| !wait.revents().is_empty()).collect();
            if ready[0] {
                return Ok(());
            }
            for index in (0..self.connections.len()).rev().filter(|index| ready[index + 3]) {
                self.converse(index)?;
            }
            if ready[2] {
                let connection = net::accept_with(&self.listener, SocketFlags::CLOEXEC)?;
                let pid = net::sockopt::socket_peercred(&connection)?.pid.as_raw_pid();
                self.connections.push((connection, pid as u32));
            }
        }
    }

    /// Lets the GPU work for a moment, and says whether it has more to do. It takes the device's
    /// events before anything else happens, so a list of code objects is never behind.
    fn work(&mut self) -> Result<bool> {
        let is_busy = self.device.advance()?;
        let mut has_hit = false;
        while let Some((pid, event)) = self.device.next_event() {
            let is_trap = matches!(event, Event::Stopped { .. });
            let (Some(process), Some(client)) =
                (self.processes.get_mut(&pid), self.device.client(pid))
            else {
                self.device.dismiss(pid, &event);
                continue;
            };
            match event {
                Event::Disconnected => _ = self.processes.remove(&pid),
                _ if unless_gone(process.absorb(client, &event, &self.agents))? == Some(false) => {
                    self.device.dismiss(pid, &event)
                }
                // On hardware a wave's neighbours are close behind it.
                _ if is_trap && !std::mem::replace(&mut has_hit, true) => {
                    client.simulator().settle()
                }
                _ => {}
            }
        }
        Ok(is_busy)
    }

    fn converse(&mut self, index: usize) -> Result<()> {
        let ((connection, pid), mut message) = (&self.connections[index], [0u64; 2]);
        if !matches!(net::recv(connection, message.as_mut_bytes(), RecvFlags::empty()), Ok((16, _)))
        {
            self.connections.remove(index);
            return Ok(());
        }
        let (pid, [request, address]) = (*pid, message);
        let answer = Memory::of(pid).and_then(|caller| match request {
            GET_VERSION => caller.put(address, &kfd::Snapshot::DRIVER_VERSION).map(|()| Some(0)),
            DEBUG_TRAP => self.debug_trap((pid, &caller), address).map(Some),
            WRITE_MAPS => self.write_maps(caller.get::<u64>(address)? as u32).map(|()| Some(0)),
            START_RUNTIME => {
                let reply = self.connections[index].0.try_clone()?;
                self.start_runtime(pid, caller.get(address)?, reply).map(|()| None)
            }
            _ => Err(Errno::NOTTY.into()),
        });
        let result = match answer.map_err(|error| error.downcast::<Errno>()) {
            Ok(result) => result,
            Err(Ok(errno)) => Some(-errno.raw_os_error()),
            Err(Err(error)) => return Err(error),
        };
        result.inspect(|&result| reply(&self.connections[index].0, result));
        Ok(())
    }

    /// The runtime waits for its reply until a debugger has seen it start.
    fn start_runtime(&mut self, pid: u32, [base, hook]: [u64; 2], reply: OwnedFd) -> Result<()> {
        let client = self.device.client(pid).ok_or(Errno::SRCH)?;
        let process = self.processes.entry(pid).or_default();
        process.start_runtime(client, (base, hook), reply)
    }

    /// The process's mappings, with the GPU's memory mapped as the driver maps it.
    fn write_maps(&mut self, pid: u32) -> Result<()> {
        use io::Write;
        let extents = self.device.client(pid).ok_or(Errno::SRCH)?.memory_map();
        let mut text = fs::read(format!("/proc/{pid}/smaps")).map_err(|_| Errno::SRCH)?;
        let own = kfd::mappings(pid as i32)?;
        let is_shared =
            |address| own.iter().any(|it| it.range.contains(address) && it.is_undumpable);
        for range in extents.iter().map(|it| &it.range).filter(|it| is_shared(&it.start)) {
            let (start, end) = (range.start, range.end);
            writeln!(text, "{start:x}-{end:x} rw-s 0 00:05 1 /dev/dri/renderD128\nVmFlags: io dd")?;
        }
        Ok(fs::write(self.folder.path().join("smaps"), text)?)
    }
}

fn reply(connection: &OwnedFd, result: i32) {
    // The process may have been killed meanwhile.
    _ = net::send(connection, result.as_bytes(), SendFlags::NOSIGNAL);
}

fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.downcast_ref() == Some(&Errno::SRCH) => Ok(None),
        result => result.map(Some),
    }
}
