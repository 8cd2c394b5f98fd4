//! The HSA runtime library that is preloaded into the program, in place of AMD's.
//!
//! It is thin: it answers questions about the GPUs, works on signals and queues in shared memory,
//! and passes the rest to the device. Its interface is the C functions of `hsa.h` and
//! `hsa_ext_amd.h`, whose rules for pointers and handles every `unsafe` block here relies on.
//!
//! | Module | Job |
//! |---|---|
//! | `system`, `agents`, `pools` | answer questions |
//! | `memory`, `copies`, `queues`, `signals`, `loader` | the calls that do something |
//! | `missing` | the calls that only refuse |
//! | `blocks`, `yielding` | stand in front of HIP's stream-ordered allocator, and of `sched_yield` |
//! | `runtime`, `service` | the connection to the device, and our own thread |
//! | `abi`, `sys` | C's parameters, and the C library |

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
