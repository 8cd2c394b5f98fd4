//! The terminal user interface: code, lanes and values above the command line.
//!
//! `choices` has the commands. `screen` owns the terminal and reads keys; after each command it
//! gathers a `view` from the engine, which `draw` lays out above the `console`. `companions` wake
//! the event loop for the program's output and for a change of size.

mod choices;
mod companions;
mod console;
mod draw;
mod screen;
mod view;

pub use choices::register;
pub use screen::serve;
