//! The HSA runtime library that is preloaded into the program.
