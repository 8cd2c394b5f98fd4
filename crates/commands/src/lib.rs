//! GDB's command language and its text.
