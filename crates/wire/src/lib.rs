//! What the preloaded runtime and the device share: messages, and the layout of shared memory.
//!
//! This crate and `hsa` are compiled a second time, by `rustc` alone, into the library that is
//! loaded into every program. So they have no dependencies.
//!
//! `message` declares the requests and replies, `codec` turns them into bytes, and `shared` lays out
//! what both processes touch in the arena.

mod codec;
mod message;
mod shared;

pub use codec::{FRAME_HEADER, Wire, frame, frame_size};
pub use message::{
    Copy, External, Located, Pitched, Pool, Reply, Request, Source, Status, Symbol, SymbolKind,
    Welcome,
};
pub use shared::{Header, Mail, MailKind, Queue, Signal, condition_holds, now};

/// The variable that names the device's socket, in the abstract namespace.
pub const SOCKET_VARIABLE: &str = "WAVEDBG_SOCKET";

/// The arena's start and size are multiples of this, as AMD's device-side `malloc` needs.
pub const ARENA_ALIGNMENT: u64 = 2 << 20;
/// The most address space that an arena may take. Only the pages touched cost memory.
pub const ARENA_LIMIT: u64 = 1 << 40;
/// The memory that each GPU has.
pub const GPU_MEMORY: u64 = 64 << 30;
/// The most packets that a queue may hold.
pub const QUEUE_LIMIT: u32 = 1 << 17;
