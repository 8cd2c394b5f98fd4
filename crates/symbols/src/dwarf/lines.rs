//! A unit's source files and line table, thinned as GDB thins it so that steps stop at the same places.

use std::path::Path;

use gimli::{FileEntry, IncompleteLineProgram, LineProgramHeader};

use super::{Attribute, Slice, Unit, text};
use crate::SourceFile;
use crate::elf::File;

#[derive(Default)]
pub(crate) struct LineTable {
    /// Sorted by address. Each sequence ends with a row of line 0.
    pub rows: Vec<Row>,
    /// Sorted.
    pub prologue_ends: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub address: u64,
    pub line: u32,
    pub file: u16,
    pub is_statement: bool,
}

/// Gathers the rows of one sequence.
#[derive(Default)]
struct Sequence {
    rows: Vec<Row>,
    start: Option<u64>,
    line_has_discriminator: bool,
}

impl Sequence {
    fn add(&mut self, row: Row, discriminator: u64) {
        self.start.get_or_insert(row.address);
        // Code of no line counts as part of the line before.
        if row.line == 0 {
            return;
        }
        let last = self.rows.last();
        let is_same_line = last.is_some_and(|last| (last.file, last.line) == (row.file, row.line));
        self.line_has_discriminator =
            discriminator != 0 || is_same_line && self.line_has_discriminator;
        let hides_statement = !row.is_statement
            && last
                .is_some_and(|l| l.is_statement && l.address == row.address && l.file != row.file);
        if !(hides_statement || is_same_line && self.line_has_discriminator) {
            self.rows.push(row);
        }
    }

    fn end(mut self, address: u64) -> Option<Vec<Row>> {
        self.rows.retain(|row| row.address < address);
        let end = Row { address, line: 0, ..*self.rows.last()? };
        self.rows.push(end);
        super::is_live(&(self.start?..address)).then_some(self.rows)
    }
}

impl LineTable {
    fn read(program: IncompleteLineProgram<Slice>) -> Self {
        let (mut sequences, mut prologue_ends) = (Vec::new(), Vec::new());
        let mut sequence = Sequence::default();
        let mut rows = program.rows();
        while let Ok(Some((_, row))) = rows.next_row() {
            if row.end_sequence() {
                sequences.extend(std::mem::take(&mut sequence).end(row.address()));
                continue;
            }
            let line = row.line().and_then(|line| line.get().try_into().ok()).unwrap_or(0);
            let file = row.file_index().try_into().unwrap_or(u16::MAX);
            let address = row.address();
            sequence
                .add(Row { address, line, file, is_statement: row.is_stmt() }, row.discriminator());
            if row.prologue_end() && sequence.start > Some(1) {
                prologue_ends.push(address);
            }
        }
        sequences.sort_by_key(|rows| rows[0].address);
        sequences.dedup_by_key(|rows| rows[0].address);
        let mut rows = sequences.concat();
        rows.sort_by_key(|row| row.address);
        prologue_ends.sort_unstable();
        Self { rows, prologue_ends }
    }

    /// LLVM reads an aperture's base once for a whole block, at the first line that needs it, and may
    /// credit that to a later line. A breakpoint on the later line would then stop too soon.
    fn drop_aperture_reads(&mut self, file: &File) {
        let reads_aperture = |row: &Row| {
            // A scalar operation on `src_shared_base` or `src_private_base`.
            matches!(file.bytes_at(row.address), Some([0xeb | 0xed, _, 0x80..=0xff, 0xbe, ..]))
        };
        let is_stray = |[before, row, after]: &&[Row; 3]| {
            before.line == after.line && (1..row.line).contains(&before.line) && reads_aperture(row)
        };
        let strays: Vec<_> =
            self.rows.array_windows().filter(is_stray).map(|rows| rows[1].address).collect();
        self.rows.retain(|row| strays.binary_search(&row.address).is_err());
    }

    /// The row that describes the address, and where the next one starts.
    pub fn at(&self, address: u64) -> Option<(Row, u64)> {
        let (before, after) =
            self.rows.split_at(self.rows.partition_point(|r| r.address <= address));
        let last = before.last().filter(|last| last.line != 0)?;
        let same =
            before.iter().rev().take_while(|row| row.address == last.address && row.line != 0);
        let best = same.into_iter().find(|row| row.is_statement).unwrap_or(last);
        Some((*best, after.first()?.address))
    }
}

impl Unit {
    fn line_program(&self) -> Option<IncompleteLineProgram<Slice>> {
        let summary = self.summary();
        let slice = |text: &'static str| Slice::new(text.as_bytes(), gimli::LittleEndian);
        let (directory, name) = (summary.directory.map(slice), Some(slice(summary.name)));
        let size = self.header.address_size();
        self.dwarf.sections.debug_line.program(summary.line_program?, size, directory, name).ok()
    }

    pub fn lines(&self) -> &LineTable {
        self.lines.get_or_init(|| {
            let mut table = self.line_program().map(LineTable::read).unwrap_or_default();
            if self.dwarf.file.is_gpu() {
                table.drop_aperture_reads(self.dwarf.file);
            }
            table
        })
    }

    fn line_string(&self, value: Attribute) -> Option<Slice> {
        self.dwarf.sections.attr_line_string(value).ok()
    }

    /// Numbered as the line table numbers them. The first is the unit's own.
    pub fn files(&self) -> &[SourceFile] {
        self.files.get_or_init(|| {
            let Some(program) = self.line_program() else { return Vec::new() };
            let header = program.header();
            let entries = (0..).map_while(|index| header.file(index));
            entries.map(|entry| self.source_file(header, entry)).collect()
        })
    }

    pub fn file(&self, index: u64) -> Option<SourceFile> {
        self.files().get(usize::try_from(index).ok()?).cloned()
    }

    /// Whether one of its files has this last component; much quicker than [`Self::files`].
    pub fn has_file_named(&self, base: &str) -> bool {
        let has_base = |name: &str| name.rsplit('/').next() == Some(base);
        if let Some(files) = self.files.get() {
            return files.iter().any(|file| has_base(file.name()));
        }
        self.line_program().is_some_and(|program| {
            let names = program.header().file_names().iter().map(FileEntry::path_name);
            names.filter_map(|name| self.line_string(name)).map(text).any(has_base)
        })
    }

    fn source_file(
        &self,
        header: &LineProgramHeader<Slice>,
        entry: &FileEntry<Slice>,
    ) -> SourceFile {
        let summary = self.summary();
        let string = |value| self.line_string(value).map_or("", text);
        let is_implied = entry.directory_index() == 0 && header.version() < 5;
        let folder = entry.directory(header).filter(|_| !is_implied).map_or("", string);
        let name = Path::new(folder).join(string(entry.path_name()));
        let root = Path::new(summary.directory.unwrap_or_default());
        // Directory 0 is the compilation directory itself, which need not be absolute.
        let path = if root == Path::new(folder) { name.clone() } else { root.join(&name) };
        let name = match root.join(summary.name) == path {
            true => summary.name.into(),
            false => name.to_string_lossy().into_owned(),
        };
        let embedded = entry.source().and_then(|source| self.line_string(source));
        let embedded = embedded.map(|source| source.slice()).filter(|source| !source.is_empty());
        SourceFile::new(name, path, summary.directory, embedded)
    }
}
