//! The functions and constants of `amd-dbgapi.h` that we use.

use std::ffi::{CStr, OsString, c_char, c_void};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use libloading::Library;
use target::{Error, Result};
use zerocopy::{FromBytes, IntoBytes};

use crate::client::Callbacks;

/// Names the library's file, in place of the usual places.
pub const LIBRARY_VARIABLE: &str = "WAVEDBG_DBGAPI";
const LIBRARY_NAME: &str = "librocm-dbgapi.so.0";
/// The header that we follow. Later minor versions stay compatible with it.
const VERSION: [u32; 2] = [0, 77];

/// Any of the library's handles, each of which is a structure of one number.
pub type Handle = u64;
pub const NO_LANE: u32 = u32::MAX;
pub const GLOBAL_SPACE: Handle = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(i32);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const ERROR: Self = Self(-1);
    pub const NOT_AVAILABLE: Self = Self(-4);
    pub const NOT_SUPPORTED: Self = Self(-5);
    pub const ILLEGAL_INSTRUCTION: Self = Self(-13);
    pub const PROCESS_EXITED: Self = Self(-17);
    pub const INVALID_DISPATCH: Self = Self(-20);
    pub const INVALID_WAVE: Self = Self(-21);
    pub const WAVE_STOPPED: Self = Self(-23);
    pub const OUTSTANDING_STOP: Self = Self(-24);
    pub const NO_STEPPING_BUFFER: Self = Self(-27);
    pub const NO_WATCHPOINT: Self = Self(-31);
    pub const MEMORY_ACCESS: Self = Self(-37);
    pub const NO_REGISTER: Self = Self(-44);

    pub fn check(self) -> Result<()> {
        match self {
            Self::SUCCESS => Ok(()),
            Self::INVALID_WAVE | Self::INVALID_DISPATCH | Self::PROCESS_EXITED => {
                Err(Error::ThreadGone)
            }
            Self::NO_WATCHPOINT => Err(Error::NoWatchSlot),
            _ => {
                let lines = [format!("AMD's debugger library failed: {}.", self.text())];
                Err(Error::Refused([&lines[..], &take_log()].concat().join("\n")))
            }
        }
    }

    fn text(self) -> String {
        let mut text = std::ptr::null();
        match Api::get().map(|api| (api.get_status_string)(self, &mut text)) {
            // SAFETY: on success the library gives a constant string.
            Ok(Self::SUCCESS) => unsafe { CStr::from_ptr(text) }.to_string_lossy().into(),
            _ => format!("status {}", self.0),
        }
    }
}

/// The library's warnings, until they are shown.
static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn log(line: String) {
    LOG.lock().unwrap_or_else(PoisonError::into_inner).push(line);
}

pub fn take_log() -> Vec<String> {
    std::mem::take(&mut LOG.lock().unwrap_or_else(PoisonError::into_inner))
}

macro_rules! functions {
    ($($name:ident: $type:ty;)*) => {
        /// Those that take only numbers and references are safe: the library checks every handle.
        pub struct Api {
            $(pub $name: $type,)*
            pub version: [u32; 3],
            _library: Library,
        }

        impl Api {
            /// # Safety
            /// The library must be of a version that has these signatures.
            unsafe fn bind(library: Library, version: [u32; 3]) -> std::result::Result<Self, String> {
                Ok(Self {
                    // SAFETY: the caller's promise.
                    $($name: unsafe { symbol(&library, concat!("amd_dbgapi_", stringify!($name))) }?,)*
                    version,
                    _library: library,
                })
            }
        }
    };
}

type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void) -> Status;
pub type List = extern "C" fn(Handle, &mut usize, &mut *mut Handle, Option<&mut u32>) -> Status;

functions! {
    get_status_string: extern "C" fn(Status, &mut *const c_char) -> Status;
    initialize: unsafe extern "C" fn(&Callbacks) -> Status;
    finalize: extern "C" fn() -> Status;
    set_log_level: extern "C" fn(u32);
    get_architecture: extern "C" fn(u32, &mut Handle) -> Status;
    architecture_get_info: GetInfo;
    dwarf_address_space_to_address_space: extern "C" fn(Handle, u64, &mut Handle) -> Status;
    register_get_info: GetInfo;

    process_attach: unsafe extern "C" fn(*const c_void, &mut Handle) -> Status;
    process_detach: extern "C" fn(Handle) -> Status;
    process_get_info: GetInfo;
    process_set_progress: extern "C" fn(Handle, u32) -> Status;
    process_set_wave_creation: extern "C" fn(Handle, u32) -> Status;
    set_memory_precision: extern "C" fn(Handle, u32) -> Status;
    set_alu_exceptions_precision: extern "C" fn(Handle, u32) -> Status;

    process_next_pending_event: extern "C" fn(Handle, &mut Handle, &mut u32) -> Status;
    event_get_info: GetInfo;
    event_processed: extern "C" fn(Handle) -> Status;
    report_breakpoint_hit: extern "C" fn(Handle, usize, &mut u32) -> Status;

    process_code_object_list: List;
    process_agent_list: List;
    process_queue_list: List;
    process_dispatch_list: List;
    process_wave_list: List;
    code_object_get_info: GetInfo;
    agent_get_info: GetInfo;
    queue_get_info: GetInfo;
    dispatch_get_info: GetInfo;
    wave_get_info: GetInfo;
    queue_packet_list: extern "C" fn(Handle, &mut u64, &mut u64, &mut u64, Option<&mut *mut u8>) -> Status;

    wave_stop: extern "C" fn(Handle) -> Status;
    wave_resume: extern "C" fn(Handle, u32, u32) -> Status;
    displaced_stepping_start: unsafe extern "C" fn(Handle, *const u8, &mut Handle) -> Status;
    displaced_stepping_complete: extern "C" fn(Handle, Handle) -> Status;
    set_watchpoint: extern "C" fn(Handle, u64, u64, u32, &mut Handle) -> Status;
    remove_watchpoint: extern "C" fn(Handle) -> Status;
    watchpoint_get_info: GetInfo;

    wave_register_list: extern "C" fn(Handle, &mut usize, &mut *mut Handle) -> Status;
    read_register: unsafe extern "C" fn(Handle, Handle, u64, u64, *mut u8) -> Status;
    write_register: unsafe extern "C" fn(Handle, Handle, u64, u64, *const u8) -> Status;
    read_memory: unsafe extern "C" fn(Handle, Handle, u32, Handle, u64, &mut u64, *mut u8) -> Status;
    write_memory: unsafe extern "C" fn(Handle, Handle, u32, Handle, u64, &mut u64, *const u8) -> Status;
}

/// # Safety
/// `T` must be the symbol's type, and not be used once the library is gone.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> std::result::Result<T, String> {
    // SAFETY: the caller's promise.
    unsafe { library.get::<T>(name.as_bytes()) }
        .map(|it| *it)
        .map_err(|_| format!("it lacks {name}"))
}

impl Api {
    /// The error is why there is none.
    pub fn get() -> std::result::Result<&'static Self, &'static str> {
        static API: OnceLock<std::result::Result<Api, String>> = OnceLock::new();
        API.get_or_init(Self::load).as_ref().map_err(String::as_str)
    }

    fn load() -> std::result::Result<Self, String> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let in_rocm = |root: OsString| PathBuf::from(root).join("lib").join(LIBRARY_NAME);
        let roots = variable("ROCM_PATH").into_iter().chain(["/opt/rocm".into()]);
        let path = variable(LIBRARY_VARIABLE).map(PathBuf::from);
        let path = path.or_else(|| roots.map(in_rocm).find(|path| path.exists()));
        let path = path.unwrap_or_else(|| LIBRARY_NAME.into());
        // SAFETY: the library is the user's own choice, and its initialisers are theirs to trust.
        let library = unsafe { Library::new(&path) }.map_err(|error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        })?;
        let named = |why| format!("{}: {why}", path.display());
        let [mut major, mut minor, mut patch] = [0; 3];
        // SAFETY: this one function is the same in every version.
        unsafe {
            type Get = unsafe extern "C" fn(&mut u32, &mut u32, &mut u32);
            let get: Get = symbol(&library, "amd_dbgapi_get_version").map_err(named)?;
            get(&mut major, &mut minor, &mut patch);
        }
        if major != VERSION[0] || minor < VERSION[1] {
            let [wanted_major, wanted_minor] = VERSION;
            return Err(named(format!(
                "it is version {major}.{minor}, and wavedbg needs {wanted_major}.{wanted_minor} \
                 (ROCm 6.3) or a later {wanted_major}.x"
            )));
        }
        // SAFETY: the version has been checked.
        unsafe { Self::bind(library, [major, minor, patch]) }.map_err(named)
    }

    /// The file that the loader took it from.
    pub fn path(&self) -> PathBuf {
        // SAFETY: all zeros make a `Dl_info`, and the name in one lives as long as its library.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            match libc::dladdr(self.finalize as *const c_void, &mut found) {
                0 => LIBRARY_NAME.into(),
                _ => CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned().into(),
            }
        }
    }

    /// The library can be in use only once at a time.
    pub fn start(&'static self) -> Result<Started> {
        const WARNINGS: u32 = 2;
        // SAFETY: the callbacks are a constant.
        unsafe { (self.initialize)(&Callbacks::OURS) }.check()?;
        (self.set_log_level)(WARNINGS);
        Ok(Started(self))
    }
}

/// The library, while it is initialised.
pub struct Started(pub &'static Api);

impl Drop for Started {
    fn drop(&mut self) {
        _ = (self.0.finalize)();
    }
}

/// One of the questions that can be asked about a handle. `T` is the answer's type.
pub struct Query<T>(fn(&Api) -> GetInfo, u32, PhantomData<T>);

impl<T: FromBytes + IntoBytes> Query<T> {
    /// `None` if the library does not know.
    pub fn try_ask(&self, api: &Api, handle: Handle) -> Result<Option<T>> {
        let mut value = T::new_zeroed();
        let bytes = value.as_mut_bytes();
        // SAFETY: the library is told how much room there is, and any bytes make a `T`.
        match unsafe { self.0(api)(handle, self.1, bytes.len(), bytes.as_mut_ptr().cast()) } {
            Status::NOT_AVAILABLE => Ok(None),
            status => status.check().map(|()| Some(value)),
        }
    }

    pub fn ask(&self, api: &Api, handle: Handle) -> Result<T> {
        let unknown = || Error::Refused("AMD's debugger library has no such information.".into());
        self.try_ask(api, handle)?.ok_or_else(unknown)
    }
}

/// A string that the library has allocated for us.
#[derive(FromBytes, IntoBytes)]
#[repr(transparent)]
pub struct Text(usize);

impl From<Text> for String {
    fn from(text: Text) -> Self {
        // SAFETY: a `Text` comes only from a query that succeeded, and is ours to free.
        unsafe {
            String::from_utf8_lossy(&take(text.0 as *mut u8, libc::strlen(text.0 as _))).into()
        }
    }
}

/// # Safety
/// The library must have allocated `count` items at `first`, and given them to us.
pub unsafe fn take<T: Copy>(first: *mut T, count: usize) -> Vec<T> {
    // SAFETY: the caller's promise. The library allocates through our callback, with `malloc`.
    unsafe {
        let items =
            if count == 0 { &[] } else { std::slice::from_raw_parts(first, count) }.to_vec();
        libc::free(first.cast());
        items
    }
}

/// The handles that `function` lists.
pub fn list(function: impl FnOnce(&mut usize, &mut *mut Handle) -> Status) -> Result<Vec<Handle>> {
    let (mut count, mut first) = (0, std::ptr::null_mut());
    function(&mut count, &mut first).check()?;
    // SAFETY: that is what each of the library's listing functions gives.
    Ok(unsafe { take(first, count) })
}

/// Each module is named after the header's prefix, and each constant after the rest of the name.
macro_rules! queries {
    ($($module:ident, $function:ident { $($name:ident = $number:literal: $type:ty,)* })*) => {$(
        pub mod $module {
            use super::*;
            $(pub const $name: Query<$type> = Query(|api| api.$function, $number, PhantomData);)*
        }
    )*};
}

queries! {
    architecture, architecture_get_info {
        NAME = 1: Text,
        BREAKPOINT_INSTRUCTION_SIZE = 5: u64,
        BREAKPOINT_INSTRUCTION = 6: usize,
        BREAKPOINT_INSTRUCTION_PC_ADJUST = 7: u64,
    }
    register, register_get_info { NAME = 2: Text, SIZE = 3: u64, }
    process, process_get_info { NOTIFIER = 1: i32, }
    event, event_get_info { WAVE = 3: Handle, CLIENT_THREAD = 5: usize, RUNTIME_STATE = 6: u32, }
    code_object, code_object_get_info { URI_NAME = 2: Text, LOAD_ADDRESS = 3: u64, }
    watchpoint, watchpoint_get_info { ADDRESS = 2: u64, SIZE = 3: u64, }
    agent, agent_get_info {
        NAME = 2: Text,
        ARCHITECTURE = 3: Handle,
        PCI_DOMAIN = 5: u16,
        PCI_SLOT = 6: u16,
        EXECUTION_UNIT_COUNT = 9: usize,
        MAX_WAVES_PER_EXECUTION_UNIT = 10: usize,
        OS_ID = 11: u64,
    }
    queue, queue_get_info {
        AGENT = 1: Handle,
        TYPE = 4: u32,
        ADDRESS = 7: u64,
        SIZE = 8: u64,
        OS_ID = 9: u64,
    }
    dispatch, dispatch_get_info {
        QUEUE = 1: Handle,
        AGENT = 2: Handle,
        OS_QUEUE_PACKET_ID = 5: u64,
        BARRIER = 6: u32,
        ACQUIRE_FENCE = 7: u32,
        RELEASE_FENCE = 8: u32,
        GRID_DIMENSIONS = 9: u32,
        WORKGROUP_SIZES = 10: [u16; 3],
        GRID_SIZES = 11: [u32; 3],
        PRIVATE_SEGMENT_SIZE = 12: u64,
        GROUP_SEGMENT_SIZE = 13: u64,
        KERNEL_ARGUMENT_SEGMENT_ADDRESS = 14: u64,
        KERNEL_DESCRIPTOR_ADDRESS = 15: u64,
        KERNEL_CODE_ENTRY_ADDRESS = 16: u64,
        KERNEL_COMPLETION_ADDRESS = 17: u64,
    }
    wave, wave_get_info {
        STATE = 1: u32,
        STOP_REASON = 2: u32,
        WATCHPOINTS = 3: [usize; 2],
        DISPATCH = 5: Handle,
        QUEUE = 6: Handle,
        AGENT = 7: Handle,
        ARCHITECTURE = 9: Handle,
        PC = 10: u64,
        EXEC_MASK = 11: u64,
        WORKGROUP_COORD = 12: [u32; 3],
        WAVE_NUMBER_IN_WORKGROUP = 13: u32,
        LANE_COUNT = 14: usize,
    }
}
