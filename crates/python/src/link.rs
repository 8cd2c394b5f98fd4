//! The child process, and the lines of JSON that pass to and from it.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value as Json;

use crate::package;

/// How often a wait for Python looks for Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);
/// How many of those a script has to end in, once it is told to.
const GRACE: u32 = 40;
/// A script that ignores Ctrl-C this often is killed.
const MOST_INTERRUPTS: u32 = 3;

pub struct Link {
    child: Child,
    socket: BufReader<UnixStream>,
}

pub fn interpreter() -> String {
    std::env::var("WAVEDBG_PYTHON").unwrap_or_else(|_| "python3".into())
}

impl Link {
    pub fn start() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let descriptor = theirs.as_raw_fd();
        let mut command = Command::new(interpreter());
        command.args(["-c", package::BOOTSTRAP, &descriptor.to_string()]);
        // In a group of its own it sees only the Ctrl-C that is meant for it, not the program's.
        command.stdin(Stdio::null()).process_group(0);
        let prepare = move || {
            // SAFETY: both calls are async-signal-safe, and take no pointers.
            let failed = unsafe {
                libc::fcntl(descriptor, libc::F_SETFD, 0) < 0
                    || libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) < 0
            };
            if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        };
        // SAFETY: `prepare` allocates nothing and takes no lock.
        let child = unsafe { command.pre_exec(prepare) }.spawn()?;
        drop(theirs);
        let mut link = Self { child, socket: BufReader::new(ours) };
        link.send(&package::MODULES.iter().copied().collect())?;
        Ok(link)
    }

    pub fn send(&mut self, message: &Json) -> io::Result<()> {
        self.socket.get_mut().write_all(format!("{message}\n").as_bytes())
    }

    /// Passes Ctrl-C on while it waits.
    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let (mut line, mut interrupts) = (Vec::new(), 0);
        loop {
            match self.socket.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => return Ok(line),
                Ok(_) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                // A process that a script forked may hold the socket open.
                Err(_) if self.child.try_wait()?.is_some() => {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                Err(_) if engine::take_interrupt() => {
                    interrupts += 1;
                    let signal =
                        if interrupts < MOST_INTERRUPTS { libc::SIGINT } else { libc::SIGKILL };
                    // SAFETY: the child has not been reaped, so the id is still its own.
                    unsafe { libc::kill(self.child.id().cast_signed(), signal) };
                }
                Err(_) => {}
            }
        }
    }

    /// Lets it end as a Python program does, flushing its files, and says how it ended.
    pub fn finish(mut self) -> String {
        let _ = self.socket.get_ref().shutdown(std::net::Shutdown::Both);
        for _ in 0..GRACE * 25 {
            if let Ok(Some(status)) = self.child.try_wait() {
                return status.to_string();
            }
            std::thread::sleep(PATIENCE / 25);
        }
        let _ = self.child.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}
