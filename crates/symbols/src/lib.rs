//! Symbols and DWARF: lines, types, scopes and locations.
