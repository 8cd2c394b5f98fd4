//! The gdb module for Python scripts.
