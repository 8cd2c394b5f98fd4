//! GDB's machine interface.
