//! Core files of GPU programs, in AMD's format.
//!
//! A core has memory, and notes. The host's notes give its threads. The `AMDGPU` note gives only the
//! queues: the waves are in memory, in each queue's save area. ROCm's runtime writes the GPU's part
//! to a file of its own, and a debugger writes both parts to one.
//!
//! `read` opens a core and `write` saves one. They share the container (`elf`), the host's notes
//! (`threads`) and a note of our own (`faults`).

mod elf;
mod faults;
mod read;
mod threads;
mod write;

pub use elf::is_core;
pub use read::{Core, Search};
pub use write::{GpuState, HostState, write};
