//! The plain data that the engine takes and returns.

pub mod breakpoint;
pub mod event;
pub mod frame;
pub mod request;
pub mod settings;
pub mod thread;
