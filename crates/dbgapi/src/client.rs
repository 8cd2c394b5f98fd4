//! What the library calls back for, and what the GPU and the host share.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::{CStr, c_char, c_void};
use std::rc::Rc;

use target::{Error, Host, HostEvent, Result, Tid};

use crate::api::{self, Handle, Status};

#[derive(Default)]
pub struct Client {
    /// `None` for a core file, and once the host has been let go.
    pub host: RefCell<Option<Box<dyn Host>>>,
    /// A core file's `AMDGPU` note and memory.
    pub core: Option<(Vec<u8>, Rc<dyn kfd::Memory>)>,
    /// The library's breakpoints in the host, by address.
    pub hooks: RefCell<HashMap<u64, Handle>>,
    /// The debugger's own, which may be at the same addresses.
    pub breakpoints: RefCell<HashSet<u64>>,
    /// Threads that wait at a hook until the library lets them go, each with its event.
    pub held: RefCell<HashMap<Tid, HostEvent>>,
    pub released: RefCell<VecDeque<HostEvent>>,
    /// The process has become another program, which the library must attach to afresh.
    pub has_execed: Cell<bool>,
}

impl Client {
    /// The library may call back, so this must not be held over a call of it.
    pub fn host(&self) -> Result<RefMut<'_, Box<dyn Host>>> {
        RefMut::filter_map(self.host.borrow_mut(), Option::as_mut).map_err(|_| Error::ThreadGone)
    }

    pub fn release(&self, thread: Tid) {
        self.released.borrow_mut().extend(self.held.borrow_mut().remove(&thread));
    }
}

impl kfd::Memory for Client {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        match &self.core {
            Some((_, memory)) => memory.read(address, bytes),
            None => self.host()?.read_memory(address, bytes),
        }
    }
}

/// `amd_dbgapi_callbacks_t`. The `Client` is the one that was given to `process_attach`.
#[repr(C)]
pub struct Callbacks {
    allocate_memory: unsafe extern "C" fn(usize) -> *mut c_void,
    deallocate_memory: unsafe extern "C" fn(*mut c_void),
    client_process_get_info: unsafe extern "C" fn(&Client, u32, usize, *mut c_void) -> Status,
    insert_breakpoint: extern "C" fn(&Client, u64, Handle) -> Status,
    remove_breakpoint: extern "C" fn(&Client, Handle) -> Status,
    xfer_global_memory: unsafe extern "C" fn(&Client, u64, &mut u64, *mut u8, *const u8) -> Status,
    log_message: unsafe extern "C" fn(u32, *const c_char),
}

impl Callbacks {
    pub const OURS: Self = Self {
        allocate_memory: libc::malloc,
        deallocate_memory: libc::free,
        client_process_get_info: describe,
        insert_breakpoint: insert_hook,
        remove_breakpoint: remove_hook,
        xfer_global_memory: transfer,
        log_message: log,
    };
}

/// `amd_dbgapi_core_state_data_t`.
#[repr(C)]
struct CoreState {
    is_little_endian: u32,
    bytes: usize,
    first: *mut u8,
}

unsafe extern "C" fn describe(client: &Client, query: u32, size: usize, to: *mut c_void) -> Status {
    const PID: u32 = 1;
    const CORE_STATE: u32 = 2;
    match (query, client.host().map(|host| host.pid()), &client.core) {
        // SAFETY: the library has room for the type that it asks for, as its size confirms.
        (PID, Ok(pid), _) if size == size_of::<i32>() => unsafe { to.cast::<i32>().write(pid) },
        // SAFETY: as above. The library frees the copy.
        (CORE_STATE, _, Some((note, _))) if size == size_of::<CoreState>() => unsafe {
            let first = libc::malloc(note.len()).cast::<u8>();
            if first.is_null() {
                return Status::ERROR;
            }
            first.copy_from(note.as_ptr(), note.len());
            to.cast::<CoreState>().write(CoreState {
                is_little_endian: 1,
                bytes: note.len(),
                first,
            });
        },
        _ => return Status::NOT_AVAILABLE,
    }
    Status::SUCCESS
}

extern "C" fn insert_hook(client: &Client, address: u64, hook: Handle) -> Status {
    if client.host().and_then(|mut host| host.insert_breakpoint(address)).is_err() {
        return Status::ERROR;
    }
    client.hooks.borrow_mut().insert(address, hook);
    Status::SUCCESS
}

extern "C" fn remove_hook(client: &Client, hook: Handle) -> Status {
    for (address, _) in client.hooks.borrow_mut().extract_if(|_, known| *known == hook) {
        if !client.breakpoints.borrow().contains(&address) {
            // It fails only if the process has gone, and its breakpoints with it.
            _ = client.host().and_then(|mut host| host.remove_breakpoint(address));
        }
    }
    Status::SUCCESS
}

/// The library reads a live process by itself, and asks us only if that fails.
unsafe extern "C" fn transfer(
    client: &Client,
    address: u64,
    size: &mut u64,
    read: *mut u8,
    _written: *const u8,
) -> Status {
    let Some((_, memory)) = client.core.as_ref().filter(|_| !read.is_null()) else {
        return Status::MEMORY_ACCESS;
    };
    let mut bytes = vec![0; *size as usize];
    match memory.read(address, &mut bytes) {
        Ok(()) => {}
        Err(Error::Memory(end)) if end.offset > address => *size = end.offset - address,
        Err(_) => return Status::MEMORY_ACCESS,
    }
    // SAFETY: the library has room for the size that it asked for, which has not grown.
    unsafe { read.copy_from(bytes.as_ptr(), *size as usize) };
    Status::SUCCESS
}

unsafe extern "C" fn log(_level: u32, message: *const c_char) {
    // SAFETY: the library passes a string that lasts for the call.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    api::log(format!("amd-dbgapi: {}", message.trim_start_matches("warning: ")));
}
