//! The few parts of the C library that `std` lacks, for x86-64 Linux.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};

pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const MAP_PRIVATE: c_int = 2;
pub const MAP_FIXED: c_int = 0x10;
pub const MAP_ANONYMOUS: c_int = 0x20;
pub const MAP_NORESERVE: c_int = 0x4000;
pub const MAP_FAILED: u64 = u64::MAX;
pub const MADV_DONTDUMP: c_int = 16;
pub const RLIMIT_AS: c_int = 9;
pub const F_SETFL: c_int = 4;
pub const F_SETOWN: c_int = 8;
pub const F_SETSIG: c_int = 10;
pub const W_OK: c_int = 2;
pub const O_NONBLOCK: c_int = 0o4000;
pub const O_ASYNC: c_int = 0o20000;
pub const RTLD_LAZY: c_int = 1;
pub const RTLD_NOLOAD: c_int = 4;
pub const SYS_SCHED_YIELD: c_long = 24;
pub const SIGKILL: c_int = 9;

type LibraryVisitor = extern "C" fn(&[*const c_char; 2], usize, &mut *const c_char) -> c_int;
type ForkHandler = Option<extern "C" fn()>;

unsafe extern "C" {
    pub fn mmap(address: u64, size: u64, access: c_int, flags: c_int, fd: c_int, at: i64) -> u64;
    pub fn madvise(address: u64, size: u64, advice: c_int) -> c_int;
    pub safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
    pub fn fcntl(fd: c_int, command: c_int, ...) -> c_int;
    pub fn access(path: *const c_char, wanted: c_int) -> c_int;
    pub fn close(fd: c_int) -> c_int;
    pub safe fn pthread_atfork(
        before: ForkHandler,
        parent: ForkHandler,
        child: ForkHandler,
    ) -> c_int;
    pub fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    /// `info` is a `Dl_info`, which begins with the name of the file.
    pub fn dladdr(address: usize, info: &mut [*const c_char; 4]) -> c_int;
    pub fn syscall(number: c_long, ...) -> c_long;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> usize;
    pub safe fn dl_iterate_phdr(visit: LibraryVisitor, found: &mut *const c_char) -> c_int;
    pub fn backtrace(frames: *mut u64, capacity: c_int) -> c_int;
    pub fn fwrite(bytes: *const u8, size: usize, count: usize, stream: *mut c_void) -> usize;
    pub fn fflush(stream: *mut c_void) -> c_int;
    pub static mut stdout: *mut c_void;
    pub static mut stderr: *mut c_void;
}

pub fn is_hip(library: &CStr) -> bool {
    library.to_string_lossy().contains("libamdhip64")
}
