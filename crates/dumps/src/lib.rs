//! Reads the wave dumps of umr, Mesa and the ROCm debug agent, as people paste them.
//!
//! A [`Reader`] passes over its input once, and keeps only what differs from wave to wave, so a
//! log of any length fits in memory. Every line is offered to each format, since one bug report
//! often has several.
//!
//! `lines` cleans the text, `umr`, `mesa` and `agent` parse it, and `dump` gathers what they find.

/// A regular expression that is compiled when first used.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}

mod agent;
mod dump;
mod lines;
mod mesa;
mod umr;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use dump::{Code, Dump, Format, Function, Group, Loaded, Skipped, Stand};

use dump::Collector;

/// The files of a Mesa hang report that say something about waves.
const MESA_FILES: [&str; 3] = ["umr_waves.log", "pipeline.log", "vm_fault.log"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{}: a folder must be a Mesa hang report, with umr_waves.log or pipeline.log", .0.display())]
    NotAReport(PathBuf),
    #[error("the waves stand at more than {} different places", dump::GROUP_LIMIT)]
    TooManyPlaces,
}

#[derive(Default)]
pub struct Reader(Collector);

impl Reader {
    /// Adds a text file, the folder of a Mesa hang report, or for `-` the standard input.
    /// Says whether it has a wave.
    pub fn add_path(&mut self, path: &Path) -> Result<bool, Error> {
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files =
                MESA_FILES.iter().map(|name| path.join(name)).filter(|it| it.is_file()).collect();
        }
        if files.is_empty() {
            return Err(Error::NotAReport(path.into()));
        }
        self.0.begin_input();
        files.into_iter().try_for_each(|path| {
            let added = match path.to_str() {
                Some("-") => self.add(&mut io::stdin()),
                _ => File::open(&path).and_then(|mut file| self.add(&mut file)),
            };
            added.map_err(|source| Error::Unreadable { path, source })
        })?;
        Ok(self.0.has_wave)
    }

    /// Adds more of the same report.
    pub fn add(&mut self, input: &mut dyn Read) -> io::Result<()> {
        let to = &mut self.0;
        let (mut agent, mut umr, mut mesa) =
            (agent::Parser::default(), umr::Parser::default(), mesa::Parser::default());
        lines::each(input, &mut |raw, is_whole| {
            if agent.is_register_row(raw) {
                return;
            }
            let line = lines::clean(raw);
            if !line.is_empty()
                && !agent.read(&line, to)
                && !umr.read(&line, to)
                && !mesa.read(&line, is_whole, to)
            {
                to.note_if_fault(&line);
            }
        })?;
        agent.finish(to);
        umr.finish(to);
        Ok(())
    }

    pub fn finish(self) -> Result<Dump, Error> {
        self.0.finish().ok_or(Error::TooManyPlaces)
    }
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}
