//! C and C++ expressions, their values, and how values print.
