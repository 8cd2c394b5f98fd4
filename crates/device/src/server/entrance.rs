//! How programs find the device: a socket, and libraries to preload. Nothing here has a name in a
//! file system, so nothing is left behind, however wavedbg ends.

use std::ffi::OsString;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::net::sockopt::socket_peercred;
use rustix::process::geteuid;

use crate::Library;

pub struct Entrance {
    pub listener: UnixListener,
    name: String,
    libraries: Vec<File>,
    /// Clients open its other end, and the kernel kills them when this one closes.
    lifeline: PipeWriter,
    /// Clients write to it to wake the device. With no writer of our own it would read as ended.
    pub bell: (PipeReader, PipeWriter),
}

impl Entrance {
    pub fn open(library: Library) -> io::Result<Self> {
        let name = format!("wavedbg-{:016x}", RandomState::new().hash_one(()));
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        listener.set_nonblocking(true)?;
        let libraries = library.0.iter().copied().map(sealed_file).collect::<Result<_, _>>()?;
        let bell = io::pipe()?;
        // A client could empty it between our poll and our read.
        rustix::io::ioctl_fionbio(&bell.0, true)?;
        Ok(Self { listener, name, libraries, lifeline: io::pipe()?.1, bell })
    }

    pub fn lifeline(&self) -> u32 {
        self.lifeline.as_raw_fd() as u32
    }

    pub fn environment(
        &self,
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Vec<(OsString, OsString)> {
        let prepend = |name: &str, ours: String| {
            let mut value = OsString::from(ours);
            if let Some(theirs) = inherited(name).filter(|theirs| !theirs.is_empty()) {
                value.extend([":".into(), theirs]);
            }
            (name.into(), value)
        };
        let path = |file: &File| format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        vec![
            (wire::SOCKET_VARIABLE.into(), self.name.clone().into()),
            prepend("LD_PRELOAD", self.libraries.iter().map(path).collect::<Vec<_>>().join(":")),
            // AddressSanitizer otherwise refuses to start after any preloaded library.
            prepend("ASAN_OPTIONS", "verify_asan_link_order=0".into()),
        ]
    }

    /// A new connection and its process, unless it is another user's.
    pub fn accept(&self) -> Option<(UnixStream, u32)> {
        let (socket, _) = self.listener.accept().ok()?;
        let peer = socket_peercred(&socket).ok().filter(|peer| peer.uid == geteuid())?;
        socket.set_nonblocking(true).ok()?;
        Some((socket, peer.pid.as_raw_pid() as u32))
    }
}

fn sealed_file((name, bytes): (&str, &[u8])) -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let mut file = File::from(fs::memfd_create(name, flags)?);
    file.write_all(bytes)?;
    fs::fcntl_add_seals(
        &file,
        SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL,
    )?;
    Ok(file)
}
