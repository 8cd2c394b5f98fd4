//! The connection to the device, and the arena that comes with it.

use std::ffi::CString;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use wire::{ARENA_ALIGNMENT, ARENA_LIMIT, Header, Reply, Request, Status, Welcome, Wire};

use crate::abi::{Result, complain, status};
use crate::service::Service;
use crate::sys;

/// Null before `hsa_init`, and again in a forked child. A runtime is never freed.
static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
static USERS: AtomicU32 = AtomicU32::new(0);

/// Tried first, so that addresses are the same from run to run.
const PREFERRED_BASE: u64 = 0x7000_0000_0000;

pub struct Runtime {
    /// What the device has said about its GPUs.
    pub machine: Welcome,
    pub header: &'static Header,
    pub service: Service,
    /// Signals to reuse.
    pub spare_signals: Mutex<Vec<u64>>,
    connection: Connection,
    arena: Arena,
    lifeline: File,
    bell: File,
}

struct Arena {
    file: File,
    base: u64,
    bytes: u64,
}

pub fn runtime() -> Result<&'static Runtime> {
    // SAFETY: the pointer is null or came from a leaked box.
    unsafe { RUNTIME.load(SeqCst).as_ref() }.ok_or(Status::NOT_INITIALIZED)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runtime {
    fn connect() -> io::Result<Self> {
        let name = std::env::var(wire::SOCKET_VARIABLE).map_err(io::Error::other)?;
        let socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        let connection = Connection { socket, writing: Mutex::new(()), asking: Mutex::new(()) };
        let (base, bytes) = reserve_addresses()?;
        let Reply::Welcome { welcome } = connection.ask(&Request::Open { base, bytes })? else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        let path = |fd| format!("/proc/{}/fd/{fd}", welcome.pid);
        let file = OpenOptions::new().read(true).write(true).open(path(welcome.arena))?;
        let arena = Arena { file, base, bytes };
        arena.map(sys::MAP_SHARED)?;
        Ok(Self {
            // SAFETY: the arena starts with a header, and stays mapped for good.
            header: unsafe { &*(base as *const Header) },
            lifeline: die_with_pipe(&path(welcome.lifeline))?,
            // As a reader too, so that a write never raises SIGPIPE.
            bell: (OpenOptions::new().read(true).write(true).custom_flags(sys::O_NONBLOCK))
                .open(path(welcome.bell))?,
            service: Service::default(),
            spare_signals: Mutex::default(),
            machine: welcome,
            connection,
            arena,
        })
    }

    pub fn ask(&self, request: Request) -> Result<Reply> {
        match self.connection.ask(&request).unwrap_or_else(|error| lost(&error)) {
            Reply::Refused { status } => Err(status),
            reply => Ok(reply),
        }
    }

    pub fn ask_number(&self, request: Request) -> Result<u64> {
        let Reply::Number { number } = self.ask(request)? else { return Err(Status::ERROR) };
        Ok(number)
    }

    pub fn tell(&self, request: Request) {
        self.connection.send(&request).unwrap_or_else(|error| lost(&error));
    }

    /// This takes no lock: the host often stops right here, as its kernel hits a breakpoint, and
    /// the user may then call HIP from the prompt.
    pub fn wake_device(&self) {
        _ = (&self.bell).write(&[0]); // If the pipe is full, the device is awake.
    }

    /// Wakes the device if it sleeps until a `change` of this kind.
    pub fn nudge(&self, change: u32) {
        let wants = &self.header.device_wants;
        if wants.load(SeqCst) & change != 0 && wants.swap(0, SeqCst) != 0 {
            self.wake_device();
        }
    }

    /// Sleeps as `Header::sleep` does, for work that the device may be holding back until now.
    pub fn await_gpu(&self, ticket: u32, channels: u32, deadline: Option<u64>) {
        self.header.waiters.fetch_add(1, SeqCst);
        if self.header.observed.load(Relaxed) != 0 {
            self.nudge(Header::SIGNALS);
        }
        self.header.sleep(ticket, channels, deadline);
        self.header.waiters.fetch_sub(1, SeqCst);
    }

    /// The calling thread's return addresses, if anyone wants them.
    pub fn stack(&self) -> Vec<u64> {
        if self.header.observed.load(Relaxed) == 0 {
            return Vec::new();
        }
        let mut frames = [0; 48];
        // SAFETY: the capacity given is the array's.
        let depth = unsafe { sys::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
        frames[..depth as usize].to_vec()
    }
}

fn lost(error: &io::Error) -> ! {
    complain(&format!("the program lost its connection to the simulated GPU: {error}"));
    std::process::abort()
}

struct Connection {
    socket: UnixStream,
    /// Apart from `asking`, so that a copy never waits for another thread's reply.
    writing: Mutex<()>,
    asking: Mutex<()>,
}

impl Connection {
    fn send(&self, request: &Request) -> io::Result<()> {
        let _writing = lock(&self.writing);
        (&self.socket).write_all(&wire::frame(request))
    }

    fn ask(&self, request: &Request) -> io::Result<Reply> {
        let _asking = lock(&self.asking);
        self.send(request)?;
        let mut header = [0; wire::FRAME_HEADER];
        (&self.socket).read_exact(&mut header)?;
        let mut body = vec![0; wire::frame_size(header)];
        (&self.socket).read_exact(&mut body)?;
        Reply::take(&mut &body[..]).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}

/// The start and size of an aligned range that nothing else will be mapped in.
fn reserve_addresses() -> io::Result<(u64, u64)> {
    let mut limits = [u64::MAX; 2];
    sys::getrlimit(sys::RLIMIT_AS, &mut limits);
    let bytes = (limits[0] / 4).min(ARENA_LIMIT).next_multiple_of(ARENA_ALIGNMENT);
    let flags = sys::MAP_PRIVATE | sys::MAP_ANONYMOUS | sys::MAP_NORESERVE;
    // SAFETY: without MAP_FIXED, no existing mapping is touched.
    match unsafe { sys::mmap(PREFERRED_BASE, bytes + ARENA_ALIGNMENT, 0, flags, -1, 0) } {
        sys::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok((start.next_multiple_of(ARENA_ALIGNMENT), bytes)),
    }
}

impl Arena {
    fn map(&self, sharing: i32) -> io::Result<()> {
        let (flags, fd) = (sharing | sys::MAP_FIXED | sys::MAP_NORESERVE, self.file.as_raw_fd());
        // SAFETY: the range was reserved for this file, and keeps its contents if mapped again.
        unsafe {
            if sys::mmap(self.base, self.bytes, sys::PROT_READ_WRITE, flags, fd, 0) != self.base {
                return Err(io::Error::last_os_error());
            }
            // A core dump would otherwise write out every untouched page.
            sys::madvise(self.base, self.bytes, sys::MADV_DONTDUMP);
        }
        Ok(())
    }
}

/// Has the kernel kill this process when the pipe's writer is gone, even while it is stopped.
fn die_with_pipe(path: &str) -> io::Result<File> {
    let pipe = OpenOptions::new().read(true).custom_flags(sys::O_NONBLOCK).open(path)?;
    let owner = std::process::id() as i32;
    for (command, value) in
        [(sys::F_SETOWN, owner), (sys::F_SETSIG, sys::SIGKILL), (sys::F_SETFL, sys::O_ASYNC)]
    {
        // SAFETY: each of these commands takes an integer.
        if unsafe { sys::fcntl(pipe.as_raw_fd(), command, value) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(pipe)
}

/// A child has no GPU until it calls `hsa_init`. It keeps a private view of the arena, because
/// HIP's exit handlers still touch that, and must not disturb the parent's queues.
extern "C" fn forget_in_child() {
    let Ok(parents) = runtime() else { return };
    RUNTIME.store(ptr::null_mut(), SeqCst);
    USERS.store(0, SeqCst);
    let _ = parents.arena.map(sys::MAP_PRIVATE);
    let files = [&parents.arena.file, &parents.lifeline, &parents.bell].map(File::as_raw_fd);
    for fd in files.into_iter().chain([parents.connection.socket.as_raw_fd()]) {
        // SAFETY: the runtime that owns them can no longer be reached, and is never dropped.
        unsafe { sys::close(fd) };
    }
}

/// HIP compiles its copy kernels there, and crashes without a word if it cannot.
fn check_temporary_folder() {
    let folder = std::env::temp_dir();
    let Ok(path) = CString::new(folder.as_os_str().as_encoded_bytes()) else { return };
    // SAFETY: the path is a C string.
    if !path.is_empty() && unsafe { sys::access(path.as_ptr(), sys::W_OK) } != 0 {
        complain(&format!("{} is not writable, which HIP needs; set TMPDIR", folder.display()));
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    static STARTING: Mutex<()> = Mutex::new(());
    static FORK_HANDLER: Once = Once::new();
    let _starting = lock(&STARTING);
    if runtime().is_err() {
        let started = Runtime::connect().and_then(|connected| {
            let runtime: &'static Runtime = Box::leak(Box::new(connected));
            RUNTIME.store(ptr::from_ref(runtime).cast_mut(), SeqCst);
            Service::start(runtime)
        });
        if let Err(error) = started {
            // When the device refuses a program, it says why itself.
            if error.kind() != io::ErrorKind::Unsupported {
                complain(&format!("cannot open the simulated GPU: {error}"));
            }
            return Status::OUT_OF_RESOURCES;
        }
        check_temporary_folder();
        FORK_HANDLER.call_once(|| _ = sys::pthread_atfork(None, None, Some(forget_in_child)));
    }
    USERS.fetch_add(1, SeqCst);
    Status::SUCCESS
}

/// The connection stays, for the next `hsa_init` and for threads that are still on their way out.
#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    status(|| {
        let users = USERS.fetch_update(SeqCst, SeqCst, |users| users.checked_sub(1));
        users.map(drop).map_err(|_| Status::NOT_INITIALIZED)
    })
}
