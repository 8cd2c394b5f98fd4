//! Disassembly annotated with waves and source.
//!
//! `gpu` and `x86` give instructions as text. An [`Image`] is the code in a file (`elf`, `hex`) with
//! its `source`, and `placement` finds where a dump had it loaded. `umr` lists a shader with a
//! `census` of its waves, and `standing` says in words what the waves are doing.

mod census;
mod elf;
mod gpu;
mod hex;
mod image;
mod placement;
mod source;
mod standing;
pub mod umr;
pub mod x86;

pub use census::{Census, Share};
pub use gpu::{Decoded, Target, Targets};
pub use image::{Image, Label, Row};
pub use placement::{LoadAddress, Placements};
pub use source::{Sources, is_in_system_header, is_system_header, printable, user_position};
pub use standing::{Memory, Resident, waves_report};

/// An instruction as GDB writes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    /// In bytes.
    pub size: usize,
    pub text: String,
    /// An address that ends the text, and that is to be followed by its symbol.
    pub reference: Option<u64>,
}

/// `1 wave`, `2 waves`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
