//! The debugger's prompt.
