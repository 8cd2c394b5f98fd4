//! Commands on machine code and registers.

use crate::Shell;

pub(crate) fn register(_shell: &Shell) {}
