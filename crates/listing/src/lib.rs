//! Disassembly annotated with waves and source.
