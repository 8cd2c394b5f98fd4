//! What the subcommands share in writing to the terminal.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

/// Writes to the standard output. A reader that has seen enough is no error.
pub fn write_out(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> crate::Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Text from the program may hold control characters, which must not reach a terminal.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(listing::printable).collect::<Vec<_>>().join("\n")
}
