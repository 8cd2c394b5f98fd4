//! Commands that drive the checkers.

use crate::Shell;

pub(crate) fn register(_shell: &Shell) {}
