//! Commands on matrix instructions.

use crate::Shell;

pub(crate) fn register(_shell: &Shell) {}
