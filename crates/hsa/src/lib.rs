//! The HSA runtime library that is preloaded into the program, in place of AMD's.
//!
//! It is thin: it answers questions about the GPUs, works on signals and queues in shared memory,
//! and passes the rest to the device. Its interface is the C functions of `hsa.h` and
//! `hsa_ext_amd.h`, whose rules for pointers and handles every `unsafe` block here relies on.

/// Exports one C function under several names, one for each memory order. All are sequentially
/// consistent here.
macro_rules! export {
    ($stem:literal [$($order:literal)*] $parameters:tt -> $result:ty $body:block) => {$(
        const _: () = {
            #[unsafe(export_name = concat!($stem, "_", $order))]
            extern "C" fn exported $parameters -> $result $body
        };
    )*};
}

mod abi;
mod agents;
mod blocks;
mod copies;
mod loader;
mod memory;
mod missing;
mod pools;
mod queues;
mod runtime;
mod service;
mod signals;
mod sys;
mod system;
mod yielding;
