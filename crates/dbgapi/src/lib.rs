//! Physical AMD GPUs, through AMD's `librocm-dbgapi`, which is loaded when first needed.
//!
//! The library talks to the kernel driver. It leaves the host to us, and needs a breakpoint there,
//! on the function that the runtime calls when it loads code. So [`Hardware::attach`] takes the
//! host, and gives back one that keeps those stops to itself.
//!
//! `api` declares the library's functions, and `client` our callbacks. `hardware` is the GPU, `hooked`
//! is that host, and `probe` says whether this machine has a GPU that can be debugged.

mod api;
mod client;
mod hardware;
mod hooked;
mod probe;

pub use api::LIBRARY_VARIABLE;
pub use hardware::Hardware;
pub use probe::{FoundGpu, Installation, Presence, probe};
