//! Attaching to a program whose GPU lives in another process: a `wavedbg run`.
//!
//! That process lends its device for as long as the debugger stays. The device then moves only
//! when asked to, just as one inside the debugger does.

mod client;
mod port;

use std::io::{self, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use machine::gpu::{DispatchId, Lane, Resume, Watch, WatchId, WaveId};
use machine::{Address, Register};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use client::Remote;
pub use port::Port;

/// Both ends must be the same release.
const VERSION: &str = env!("CARGO_PKG_VERSION");
const LARGEST_MESSAGE: usize = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Hello {
    version: String,
    pid: i32,
}

/// A method of `Gpu` or `Simulator`. The reply is that method's result.
#[derive(Serialize, Deserialize)]
enum Request {
    Advance,
    NextEvent,
    Agents,
    Queues,
    Dispatches,
    Dispatch(DispatchId),
    Waves,
    Wave(WaveId),
    Stop(Vec<WaveId>),
    Resume(Vec<(WaveId, Resume)>),
    AllowNewWaves(bool),
    SetHostHeld(bool),
    ReadRegister(WaveId, Register),
    WriteRegister(WaveId, Register, Vec<u8>),
    ReadMemory(Option<Lane>, Address, usize),
    WriteMemory(Option<Lane>, Address, Vec<u8>),
    InsertBreakpoint(u64),
    RemoveBreakpoint(u64),
    InsertWatch(WatchId, Watch),
    RemoveWatch(WatchId),
    Settle,
    Standings,
    MemoryMap,
    DescribeAddress(u64),
    CatchNan(bool),
}

/// An abstract name leaves no file behind.
fn address_of(server_pid: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("wavedbg-port-{server_pid}"))
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    stream.write_all(&[&bytes.len().to_le_bytes()[..], &bytes].concat())
}

fn receive<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    stream.read_exact(&mut length)?;
    let mut bytes = buffer(usize::from_le_bytes(length))?;
    stream.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

fn buffer(length: usize) -> io::Result<Vec<u8>> {
    if length > LARGEST_MESSAGE {
        return Err(io::Error::other(format!("a message of {length} bytes is too large")));
    }
    Ok(vec![0; length])
}
