//! Tells an observer about HIP's stream-ordered allocator, which reuses blocks without a word to
//! HSA. These functions stand in front of HIP's own. The program's own pools call
//! the last one, through `wavedbg_pool.h`.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use wire::Request;

use crate::abi::complain;
use crate::runtime::{Runtime, runtime};
use crate::sys;

const SUCCESS: c_int = 0;
const NOT_SUPPORTED: c_int = 801;

/// Whether an observer has been told of a stream-ordered free.
static HAS_FREED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The doorbell that this thread rang last, and the index of the packet.
    pub static LAST_RING: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

/// Calls HIP's function of this name.
macro_rules! forward {
    ($name:literal, $($argument:ident: $type:ty),*) => {{
        static ADDRESS: OnceLock<usize> = OnceLock::new();
        let address = *ADDRESS.get_or_init(|| find_in_hip($name));
        // SAFETY: the address is null, or that of a function with these parameters.
        let function: Option<extern "C" fn($($type),*) -> c_int> = unsafe { std::mem::transmute(address) };
        function.map_or(NOT_SUPPORTED, |function| function($($argument),*))
    }};
}

/// `RTLD_NEXT` would miss a HIP that was loaded privately, as Python's extensions do.
fn find_in_hip(name: &CStr) -> usize {
    /// `library` is a `dl_phdr_info`: an address, then a path.
    extern "C" fn visit(
        library: &[*const c_char; 2],
        _: usize,
        found: &mut *const c_char,
    ) -> c_int {
        // SAFETY: the path is a C string, which lasts while the library is loaded.
        let is_hip = sys::is_hip(unsafe { CStr::from_ptr(library[1]) });
        *found = if is_hip { library[1] } else { ptr::null() };
        is_hip.into()
    }
    let mut path = ptr::null();
    if sys::dl_iterate_phdr(visit, &mut path) == 0 {
        complain(&format!("{} was called, but HIP is not loaded", name.to_string_lossy()));
        return 0;
    }
    // SAFETY: both are C strings, and the library is loaded already.
    unsafe { sys::dlsym(sys::dlopen(path, sys::RTLD_LAZY | sys::RTLD_NOLOAD), name.as_ptr()) }
}

fn observer() -> Option<&'static Runtime> {
    runtime().ok().filter(|runtime| runtime.header.observed.load(Relaxed) != 0)
}

/// None unless someone observes. A call that a graph captures does nothing yet.
fn observer_of(stream: *mut c_void) -> Option<&'static Runtime> {
    let runtime = observer()?;
    let mut capturing = 0;
    let out = &raw mut capturing;
    let status = forward!(c"hipStreamIsCapturing", stream: *mut c_void, out: *mut c_int);
    (status == SUCCESS && capturing == 0).then_some(runtime)
}

fn allocated(status: c_int, out: *mut u64, bytes: u64, stream: *mut c_void) -> c_int {
    if let Some(runtime) = (status == SUCCESS && bytes > 0).then(|| observer_of(stream)).flatten() {
        // SAFETY: HIP has just stored the block's address there.
        let address = unsafe { *out };
        _ = runtime.ask(Request::AllocateBlock { address, bytes, stack: runtime.stack() });
    }
    status
}

#[unsafe(export_name = "hipMallocAsync")]
extern "C" fn allocate(out: *mut u64, bytes: u64, stream: *mut c_void) -> c_int {
    let status = forward!(c"hipMallocAsync", out: *mut u64, bytes: u64, stream: *mut c_void);
    allocated(status, out, bytes, stream)
}

#[unsafe(export_name = "hipMallocFromPoolAsync")]
extern "C" fn allocate_from(out: *mut u64, bytes: u64, pool: usize, stream: *mut c_void) -> c_int {
    let status = forward!(c"hipMallocFromPoolAsync", out: *mut u64, bytes: u64, pool: usize, stream: *mut c_void);
    allocated(status, out, bytes, stream)
}

/// HIP puts a marker in the stream, and that packet is when and where the block is freed.
#[unsafe(export_name = "hipFreeAsync")]
extern "C" fn free(address: u64, stream: *mut c_void) -> c_int {
    LAST_RING.set((0, 0));
    let status = forward!(c"hipFreeAsync", address: u64, stream: *mut c_void);
    let (doorbell, packet) = LAST_RING.get();
    if let Some(runtime) = (status == SUCCESS).then(|| observer_of(stream)).flatten() {
        HAS_FREED.store(true, Relaxed);
        _ = runtime.ask(Request::FreeBlock { address, doorbell, packet, stack: runtime.stack() });
    }
    status
}

/// HIP 5.2 loops for ever here if its pool holds a freed block, which would leave a check
/// without its end. So the pool gives its blocks back first.
#[unsafe(export_name = "hipStreamDestroy")]
extern "C" fn destroy_stream(stream: *mut c_void) -> c_int {
    const HIP_6: c_int = 60_000_000;
    if HAS_FREED.load(Relaxed) && !stream.is_null() {
        let (mut version, mut device, mut pool, keep) = (HIP_6, 0, 0, 0);
        let (to_version, to_device, to_pool) = (&raw mut version, &raw mut device, &raw mut pool);
        if forward!(c"hipRuntimeGetVersion", to_version: *mut c_int) == SUCCESS
            && version < HIP_6
            && forward!(c"hipStreamSynchronize", stream: *mut c_void) == SUCCESS
            && forward!(c"hipGetDevice", to_device: *mut c_int) == SUCCESS
            && forward!(c"hipDeviceGetMemPool", to_pool: *mut usize, device: c_int) == SUCCESS
        {
            _ = forward!(c"hipMemPoolTrimTo", pool: usize, keep: usize);
        }
    }
    forward!(c"hipStreamDestroy", stream: *mut c_void)
}

#[unsafe(no_mangle)]
extern "C" fn wavedbg_pool_event_v1(what: c_int, address: u64, bytes: u64, stream: *mut c_void) {
    const ALLOCATED: c_int = 1;
    const FREED: c_int = 2;
    const FREED_ON_STREAM: c_int = 3;
    let Some(runtime) = observer() else { return };
    let (doorbell, packet) = match what {
        ALLOCATED if bytes > 0 => {
            _ = runtime.ask(Request::AllocateBlock { address, bytes, stack: runtime.stack() });
            return;
        }
        FREED => (0, 0),
        FREED_ON_STREAM if observer_of(stream).is_some() => mark(stream),
        _ => return,
    };
    _ = runtime.ask(Request::FreeBlock { address, doorbell, packet, stack: runtime.stack() });
}

/// Puts a packet in a stream, and returns its doorbell and index.
fn mark(stream: *mut c_void) -> (u64, u64) {
    let mut event = 0;
    let out = &raw mut event;
    LAST_RING.set((0, 0));
    if forward!(c"hipEventCreate", out: *mut usize) == SUCCESS {
        _ = forward!(c"hipEventRecord", event: usize, stream: *mut c_void);
        _ = forward!(c"hipEventDestroy", event: usize);
    }
    LAST_RING.get()
}
