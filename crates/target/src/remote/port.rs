//! The side that has the device.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use device::Device;
use rustix::net::sockopt::socket_peercred;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::geteuid;

use super::{Hello, Request, VERSION, address_of, buffer, receive, send};
use crate::{During, Gpu, Result, Simulated, Simulator};

/// Where a debugger can ask for this process's device. It is readable when one does.
pub struct Port(UnixListener);

impl Port {
    pub fn open() -> Result<Self> {
        let listen = || {
            let listener = UnixListener::bind_addr(&address_of(std::process::id())?)?;
            listener.set_nonblocking(true).map(|()| Self(listener))
        };
        listen().during("Cannot listen for a debugger")
    }

    /// If a debugger is asking, lends it the device until it detaches or dies.
    pub fn serve(&self, device: Device) -> Device {
        let Ok((debugger, _)) = self.0.accept() else { return device };
        let peer = socket_peercred(&debugger);
        if !peer.is_ok_and(|peer| peer.uid == geteuid() || peer.uid.is_root()) {
            return device;
        }
        let mut gpu = Simulated::new(device);
        // However the talk ends, the program goes on without its debugger.
        _ = converse(&debugger, &mut gpu);
        gpu.release()
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn converse(debugger: &UnixStream, gpu: &mut Simulated) -> io::Result<()> {
    let hello: Hello = receive(debugger)?;
    send(debugger, &VERSION)?;
    if hello.version != VERSION {
        return Ok(());
    }
    gpu.follow(hello.pid);
    send_descriptor(debugger, gpu.notifier())?;
    loop {
        answer(debugger, gpu, receive(debugger)?)?;
    }
}

fn send_descriptor(to: &UnixStream, descriptor: BorrowedFd) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let descriptors = [descriptor];
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(to, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

fn answer(to: &UnixStream, gpu: &mut Simulated, request: Request) -> io::Result<()> {
    match request {
        Request::Advance => send(to, &gpu.advance()),
        Request::NextEvent => send(to, &Result::Ok(gpu.next_event())),
        Request::Agents => send(to, &gpu.agents()),
        Request::Queues => send(to, &gpu.queues()),
        Request::Dispatches => send(to, &gpu.dispatches()),
        Request::Dispatch(id) => send(to, &gpu.dispatch(id)),
        Request::Waves => send(to, &gpu.waves()),
        Request::Wave(id) => send(to, &gpu.wave(id)),
        Request::Stop(waves) => send(to, &gpu.stop(&waves)),
        Request::Resume(waves) => send(to, &gpu.resume(&waves)),
        Request::AllowNewWaves(allowed) => send(to, &gpu.allow_new_waves(allowed)),
        Request::SetHostHeld(held) => send(to, &gpu.set_host_held(held)),
        Request::ReadRegister(wave, register) => send(to, &gpu.read_register(wave, register)),
        Request::WriteRegister(wave, register, bytes) => {
            send(to, &gpu.write_register(wave, register, &bytes))
        }
        Request::ReadMemory(lane, address, length) => {
            let mut bytes = buffer(length)?;
            send(to, &gpu.read_memory(lane, address, &mut bytes).map(|()| bytes))
        }
        Request::WriteMemory(lane, address, bytes) => {
            send(to, &gpu.write_memory(lane, address, &bytes))
        }
        Request::InsertBreakpoint(address) => send(to, &gpu.insert_breakpoint(address)),
        Request::RemoveBreakpoint(address) => send(to, &gpu.remove_breakpoint(address)),
        Request::InsertWatch(id, watch) => send(to, &gpu.insert_watch(id, watch)),
        Request::RemoveWatch(id) => send(to, &gpu.remove_watch(id)),
        Request::Settle => send(to, &gpu.settle()),
        Request::CatchNan(wanted) => send(to, &gpu.catch_nan(wanted)),
        Request::MemoryMap => send(to, &gpu.memory_map()),
        Request::Standings => send(to, &gpu.standings()),
        Request::DescribeAddress(address) => send(to, &gpu.describe_address(address)),
    }
}
