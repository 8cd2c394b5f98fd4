//! AMD GPU code objects, and the containers that compilers put them in.
//!
//! - `container` finds the code objects in a file, inside a `bundle` or an `offload` binary, whose
//!   headers `bytes` reads.
//! - `elf` reads and loads one code object. Each kernel has a `descriptor`, and most have `metadata`.

mod bundle;
mod bytes;
mod container;
mod descriptor;
mod elf;
mod metadata;
mod offload;

pub use container::{Embedded, embedded};
pub use descriptor::Descriptor;
pub use elf::{CodeObject, Kernel, Segment, Symbol};
pub use metadata::{Argument, KernelMetadata};

/// The most bytes that a bundle may decompress to, or a code object occupy once loaded.
pub const SIZE_LIMIT: u64 = 2 << 30;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not an AMD GPU code object")]
    NotACodeObject,
    #[error("the code object is not linked: link it with `ld.lld -shared`")]
    NotLinked,
    #[error("the code object needs the symbol `{0}`, which nothing defines")]
    Undefined(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{what} needs {bytes} bytes, and the limit is {SIZE_LIMIT}")]
    TooLarge { what: &'static str, bytes: u64 },
    #[error("damaged {what}: {why}")]
    Damaged { what: &'static str, why: String },
}

impl Error {
    fn damaged(what: &'static str, why: impl ToString) -> Self {
        Self::Damaged { what, why: why.to_string() }
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::damaged("ELF file", error)
    }
}
