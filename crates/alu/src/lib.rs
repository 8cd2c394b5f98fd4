//! What each arithmetic instruction computes, over all lanes at once.

mod mode;
mod registers;

pub use mode::{Exceptions, Mode};
pub use registers::{LANES, Registers, Row};
