//! Commands that run the program, and the text of its stops.

use engine::Event;

use crate::{Session, Shell};

pub(crate) fn register(_shell: &Shell) {}

pub fn announce(_session: &mut Session, _event: &Event) {}
