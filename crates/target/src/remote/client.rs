//! The debugger's side.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use machine::gpu::{
    Agent, Dispatch, DispatchId, Lane, Queue, Resume, Watch, WatchId, Wave, WaveId,
};
use machine::standing::Standing;
use machine::{Address, Register};
use rustix::net::sockopt::socket_peercred;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use serde::de::DeserializeOwned;

use super::{Hello, Request, VERSION, address_of, receive, send};
use crate::{During, Error, Gpu, GpuEvent, Result, Simulator};

const TALKING: &str = "Lost the program's wavedbg run";

pub struct Remote {
    server: UnixStream,
    notifier: OwnedFd,
}

impl Remote {
    /// The GPU of a process that descends from a `wavedbg run`, or `None` for any other process.
    /// Its waves are running.
    pub fn attach(pid: i32) -> Result<Option<Self>> {
        let mut ancestors = std::iter::successors(parent(pid as u32), |&child| parent(child));
        let Some(server) = ancestors.find_map(connect) else { return Ok(None) };
        send(&server, &Hello { version: VERSION.into(), pid }).during(TALKING)?;
        let version: String = receive(&server).during(TALKING)?;
        if version != VERSION {
            return Err(Error::Refused(format!(
                "The program runs under wavedbg {version}, not {VERSION}."
            )));
        }
        let notifier = receive_descriptor(&server).during(TALKING)?;
        Ok(Some(Self { server, notifier }))
    }

    fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        send(&self.server, &request).and_then(|()| receive(&self.server)).during(TALKING)?
    }
}

fn parent(pid: u32) -> Option<u32> {
    crate::status_field(pid, "PPid")?.parse().ok()
}

/// Anyone can take an abstract name, so this checks who answers.
fn connect(pid: u32) -> Option<UnixStream> {
    let server = UnixStream::connect_addr(&address_of(pid).ok()?).ok()?;
    (socket_peercred(&server).ok()?.pid.as_raw_pid() == pid as i32).then_some(server)
}

fn receive_descriptor(from: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(from, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    descriptor.ok_or(io::ErrorKind::UnexpectedEof.into())
}

impl Gpu for Remote {
    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    fn advance(&mut self) -> Result<bool> {
        self.call(Request::Advance)
    }

    /// A lost connection is the next `advance`'s to report.
    fn next_event(&mut self) -> Option<GpuEvent> {
        self.call(Request::NextEvent).ok()?
    }

    fn agents(&mut self) -> Result<Vec<Agent>> {
        self.call(Request::Agents)
    }

    fn queues(&mut self) -> Result<Vec<Queue>> {
        self.call(Request::Queues)
    }

    fn dispatches(&mut self) -> Result<Vec<Dispatch>> {
        self.call(Request::Dispatches)
    }

    fn dispatch(&mut self, id: DispatchId) -> Result<Dispatch> {
        self.call(Request::Dispatch(id))
    }

    fn waves(&mut self) -> Result<Vec<Wave>> {
        self.call(Request::Waves)
    }

    fn wave(&mut self, id: WaveId) -> Result<Wave> {
        self.call(Request::Wave(id))
    }

    fn stop(&mut self, waves: &[WaveId]) -> Result<()> {
        self.call(Request::Stop(waves.into()))
    }

    fn resume(&mut self, waves: &[(WaveId, Resume)]) -> Result<()> {
        self.call(Request::Resume(waves.into()))
    }

    fn allow_new_waves(&mut self, allowed: bool) -> Result<()> {
        self.call(Request::AllowNewWaves(allowed))
    }

    fn set_host_held(&mut self, held: bool) -> Result<()> {
        self.call(Request::SetHostHeld(held))
    }

    fn read_register(&mut self, wave: WaveId, register: Register) -> Result<Vec<u8>> {
        self.call(Request::ReadRegister(wave, register))
    }

    fn write_register(&mut self, wave: WaveId, register: Register, bytes: &[u8]) -> Result<()> {
        self.call(Request::WriteRegister(wave, register, bytes.into()))
    }

    fn read_memory(
        &mut self,
        lane: Option<Lane>,
        address: Address,
        bytes: &mut [u8],
    ) -> Result<()> {
        let read: Vec<u8> = self.call(Request::ReadMemory(lane, address, bytes.len()))?;
        bytes.copy_from_slice(read.get(..bytes.len()).ok_or(Error::Memory(address))?);
        Ok(())
    }

    fn write_memory(&mut self, lane: Option<Lane>, address: Address, bytes: &[u8]) -> Result<()> {
        self.call(Request::WriteMemory(lane, address, bytes.into()))
    }

    fn insert_breakpoint(&mut self, address: u64) -> Result<()> {
        self.call(Request::InsertBreakpoint(address))
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.call(Request::RemoveBreakpoint(address))
    }

    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.call(Request::InsertWatch(id, watch))
    }

    fn remove_watch(&mut self, id: WatchId) -> Result<()> {
        self.call(Request::RemoveWatch(id))
    }

    /// Hanging up is enough: the other side undoes the rest.
    fn detach(self: Box<Self>) -> Result<()> {
        Ok(())
    }

    fn simulator(&mut self) -> Option<&mut dyn Simulator> {
        Some(self)
    }
}

impl Simulator for Remote {
    fn settle(&mut self) -> Result<()> {
        self.call(Request::Settle)
    }

    fn standings(&mut self) -> Result<Vec<Standing>> {
        self.call(Request::Standings)
    }

    fn memory_map(&mut self) -> Result<Vec<device::Extent>> {
        self.call(Request::MemoryMap)
    }

    fn catch_nan(&mut self, wanted: bool) -> Result<()> {
        self.call(Request::CatchNan(wanted))
    }

    fn describe_address(&mut self, address: u64) -> Result<Option<String>> {
        self.call(Request::DescribeAddress(address))
    }
}
