//! The text of source lines, for listings that are made outside the debugger.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use symbols::{Position, Program, SourceFile};

/// The largest source file that is read.
const FILE_LIMIT: u64 = 64 << 20;

#[derive(Default)]
pub struct Sources {
    files: HashMap<PathBuf, Vec<String>>,
}

impl Sources {
    /// `NAME:LINE`, without the file's folder.
    pub fn place(position: &Position) -> String {
        let name = position.file.name();
        format!("{}:{}", printable(name.rsplit('/').next().unwrap_or(name)), position.line)
    }

    /// Empty if the file or the line is missing.
    pub fn line(&mut self, position: &Position) -> &str {
        let lines =
            self.files.entry(position.file.path().into()).or_insert_with(|| lines(&position.file));
        let index = (position.line as usize).checked_sub(1);
        index.and_then(|index| lines.get(index)).map_or("", String::as_str)
    }
}

/// Looks where the file was compiled, and then in the current folder.
fn lines(file: &SourceFile) -> Vec<String> {
    let read = |path: &Path| {
        path.metadata().ok().filter(|facts| facts.is_file() && facts.len() <= FILE_LIMIT)?;
        std::fs::read(path).ok()
    };
    let bytes = file.embedded_text().map(<[u8]>::to_vec).or_else(|| read(file.path()));
    let bytes = bytes.or_else(|| read(file.path().file_name()?.as_ref())).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(printable).collect()
}

/// The innermost line that is not in a header of the compiler or of HIP, given a PC and the return
/// addresses of its calls, innermost first. Failing that, the innermost line.
pub fn user_position(program: &Program, pc: u64, calls: &[u64]) -> Option<Position> {
    let pcs = [pc].into_iter().chain(calls.iter().map(|address| address.wrapping_sub(4)));
    let positions = pcs.flat_map(|pc| {
        let line = program.line_at(pc).map(|line| line.position());
        line.into_iter().chain(program.frames_at(pc).into_iter().filter_map(|frame| frame.position))
    });
    let mut positions = positions.filter(|position| position.line != 0).peekable();
    let innermost = positions.peek().cloned();
    positions.find(|position| !is_in_system_header(position)).or(innermost)
}

pub fn is_in_system_header(position: &Position) -> bool {
    is_system_header(&position.file.path().to_string_lossy())
}

pub fn is_system_header(path: &str) -> bool {
    const SYSTEM: [&str; 7] = [
        "/usr/include/",
        "/opt/rocm",
        "/include/hip/",
        "/include/c++/",
        "/clang/",
        "/ockl/",
        "/ocml/",
    ];
    SYSTEM.iter().any(|part| path.contains(part))
}

/// Text from a file, without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}
