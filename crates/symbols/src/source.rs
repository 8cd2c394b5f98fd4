//! Source files, and places in them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A cheap handle; equal if the paths are.
#[derive(Clone, Debug)]
pub struct SourceFile(Rc<Names>);

#[derive(Debug)]
struct Names {
    name: String,
    path: PathBuf,
    directory: Option<&'static str>,
    text: Option<&'static [u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: SourceFile,
    pub line: u32,
}

/// One row of a line table. Code that the compiler gives no line belongs to the row before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub file: SourceFile,
    pub line: u32,
    pub range: Range<u64>,
    pub is_statement: bool,
}

impl SourceFile {
    pub(crate) fn new(
        name: String,
        path: PathBuf,
        directory: Option<&'static str>,
        text: Option<&'static [u8]>,
    ) -> Self {
        Self(Rc::new(Names { name, path: path.components().collect(), directory, text }))
    }

    /// As the compiler recorded it, and as stops show it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name, after the compilation directory if it is relative.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn compilation_directory(&self) -> Option<&str> {
        self.0.directory
    }

    /// The text, when the debug information holds it.
    pub fn embedded_text(&self) -> Option<&'static [u8]> {
        self.0.text
    }

    /// Whether a user means this file by `wanted`: the end of its path, or another way to it.
    pub fn is_named(&self, wanted: &str) -> bool {
        let wanted = Path::new(wanted);
        let is_same_file = || {
            let real = |path: &Path| path.canonicalize().ok();
            real(wanted).is_some_and(|wanted| Some(wanted) == real(self.path()))
        };
        wanted.file_name() == self.path().file_name()
            && (self.path().ends_with(wanted) || wanted == Path::new(self.name()) || is_same_file())
    }
}

impl PartialEq for SourceFile {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || self.path().as_os_str() == other.path().as_os_str()
    }
}

impl Eq for SourceFile {}

impl Line {
    pub fn position(&self) -> Position {
        Position { file: self.file.clone(), line: self.line }
    }
}
