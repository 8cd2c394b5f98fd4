//! Generates the instruction tables.

fn main() {}
