//! Serves a program's GPU: memory, queues, signals, the loader and launch files.
//!
//! A [`Device`] is passive: it moves only inside [`Device::advance`]. Each process that opens the
//! GPU becomes a [`Client`], with an address space and a simulator of its own.
//!
//! | Module | Job |
//! |---|---|
//! | `server` | the socket, and the loop over all clients |
//! | `client` | one GPU: its requests, queues, code objects, faults and captures |
//! | `memory` | its address space, and the copy engine |
//! | `hostcall` | printf, assert and `malloc` for waves |
//! | `launch` | reads and checks launch files |
//! | `target`, `config` | which chip to simulate, and how |
//! | `maps`, `uri` | a process's mapped files, and the names of code objects |

mod client;
mod config;
mod error;
mod event;
mod hostcall;
mod launch;
mod maps;
mod memory;
mod server;
mod target;
mod uri;

pub use client::{Client, Foreign, read_dispatch};
pub use config::{Config, Library};
pub use error::{Error, Result};
pub use event::{Event, Failure};
pub use launch::LaunchFile;
pub use maps::{MappedFile, mapped_files};
pub use memory::{Extent, NEAR, distance, grouped, relation};
pub use server::Device;
pub use target::choose_chip;
pub use uri::escaped_path;
