//! What each AMD GPU is, as data; its decoder and disassembler.
