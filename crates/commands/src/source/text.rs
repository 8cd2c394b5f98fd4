//! The text of source files, from disk or from the debug information.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use rustix::io::Errno;
use symbols::SourceFile;

use super::paths;
use crate::{Error, Session};

const LARGEST_FILE: u64 = 256 << 20;

/// By recorded path.
#[derive(Default)]
pub(super) struct Cache(HashMap<PathBuf, Rc<Source>>);

pub(super) struct Source {
    /// Where it was found on disk.
    pub path: Option<PathBuf>,
    modified: Option<SystemTime>,
    /// Or why there are none: `t.c: No such file or directory.`
    pub lines: Result<Rc<[String]>, String>,
}

impl Cache {
    pub fn clear(session: &Session) {
        session.shell.state::<Self>().borrow_mut().0.clear();
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

impl Source {
    /// Text that the compiler embedded is what it compiled, so that beats any file.
    pub fn of(session: &Session, file: &SourceFile) -> Rc<Self> {
        let cache = session.shell.state::<Cache>();
        let is_current =
            |source: &&Rc<Self>| source.modified == source.path.as_deref().and_then(modified);
        if let Some(source) = cache.borrow().0.get(file.path()).filter(is_current) {
            return source.clone();
        }
        let path = paths::find(session, file);
        let lines = match file.embedded_text() {
            Some(bytes) => Ok(split_lines(bytes)),
            None => read_lines(path.as_deref())
                .map_err(|error| Error::file(file.name(), &error).to_string()),
        };
        let source = Rc::new(Self { modified: path.as_deref().and_then(modified), path, lines });
        cache.borrow_mut().0.insert(file.path().into(), source.clone());
        source
    }
}

fn read_lines(path: Option<&Path>) -> io::Result<Rc<[String]>> {
    Ok(split_lines(&read_file(path.ok_or(Errno::NOENT)?)?))
}

/// A file of source or of commands. It may be a pipe or a device, which has no size to go by.
pub(crate) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other(format!("larger than {} MiB", LARGEST_FILE >> 20)));
    }
    Ok(bytes)
}

/// Control characters become `^X`, so that a file cannot drive the terminal.
fn split_lines(bytes: &[u8]) -> Rc<[String]> {
    let text = String::from_utf8_lossy(bytes);
    let printable = |line: &str| {
        line.chars().fold(String::with_capacity(line.len()), |mut shown, c| {
            match c.is_ascii_control() && c != '\t' {
                true => shown.extend(['^', char::from(c as u8 ^ 0x40)]),
                false => shown.push(c),
            }
            shown
        })
    };
    text.trim_start_matches('\u{feff}').lines().map(printable).collect()
}

/// Where the file is, or else where it should be.
pub fn full_name(session: &Session, file: &SourceFile) -> PathBuf {
    Source::of(session, file)
        .path
        .clone()
        .unwrap_or_else(|| paths::substituted(session, file.path()))
}

/// The file's lines, without their ends.
pub fn text(session: &Session, file: &SourceFile) -> Option<Rc<[String]>> {
    Source::of(session, file).lines.clone().ok()
}

/// One line, or what to show in its place.
pub fn line_text(session: &Session, file: &SourceFile, line: u32) -> Result<String, String> {
    let lines = Source::of(session, file).lines.clone()?;
    let text = lines.get((line as usize).wrapping_sub(1)).cloned();
    text.ok_or_else(|| out_of_range(file, line, lines.len()))
}

pub(super) fn out_of_range(file: &SourceFile, line: u32, count: usize) -> String {
    format!("Line number {line} out of range; {} has {count} lines.", file.name())
}

/// The file's path without looking for it, for long lists.
pub(super) fn recorded_name(session: &Session, file: &SourceFile) -> String {
    paths::substituted(session, file.path()).to_string_lossy().into_owned()
}
