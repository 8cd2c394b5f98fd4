//! Findings for people to read, in the manner of a compiler's errors.

use std::fmt::{self, Write};
use std::path::Path;

use listing::{counted, printable};

use super::{Finding, Frame, Place, Report};

/// A stack is cut to this many frames.
const FRAME_LIMIT: usize = 12;

/// A path from the current folder, if it lies below that.
pub(super) fn relative(path: &str) -> &str {
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    here.and_then(|here| Path::new(path).strip_prefix(here).ok()?.to_str()).unwrap_or(path)
}

/// `0-3, 7`.
fn runs(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

impl Place {
    fn location(&self) -> String {
        match (&self.file, self.line, self.stack.first()) {
            (Some(file), Some(line), _) => format!("{}:{line}", relative(file)),
            (_, _, Some(frame)) => frame.location(),
            _ => "wavedbg".into(),
        }
    }

    fn actor(&self) -> Option<String> {
        let ([x, y, z], wave) = self.work_group.zip(self.wave)?;
        let wave = match self.work_item.zip(self.lane) {
            Some(([x, y, z], lane)) => {
                format!("work-item [{x},{y},{z}] (wave {wave}, lane {lane})")
            }
            None => format!("wave {wave}"),
        };
        Some(format!("{wave} of work-group ({x},{y},{z})"))
    }

    /// All but its heading. `shown` is a kernel that has been named already.
    fn details(&self, shown: Option<&String>, lines: &mut Vec<String>) {
        let mut add = |label: &str, text: String| lines.push(format!("{label:>11} | {text}"));
        if let Some((line, source)) = self.line.zip(self.source.clone()) {
            add(&line.to_string(), source);
        }
        self.instruction.iter().for_each(|text| add("instruction", text.clone()));
        self.actor().into_iter().for_each(|actor| add("by", actor));
        self.kernel
            .iter()
            .filter(|it| Some(*it) != shown)
            .for_each(|kernel| add("kernel", kernel.clone()));
        if self.stack.len() > 1 {
            for (number, frame) in self.stack.iter().enumerate().take(FRAME_LIMIT) {
                add(&format!("#{number}"), frame.describe());
            }
            if self.stack.len() > FRAME_LIMIT {
                add("...", counted((self.stack.len() - FRAME_LIMIT) as u64, "more frame"));
            }
        }
    }
}

impl Frame {
    fn describe(&self) -> String {
        match self.file.as_ref().zip(self.line) {
            Some((file, line)) => format!("{} at {}:{line}", self.function, relative(file)),
            None => self.location(),
        }
    }
}

impl Finding {
    fn location(&self) -> String {
        self.places.first().map_or_else(|| "wavedbg".into(), Place::location)
    }
}

/// Whole lines.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut lines =
            vec![format!("{}: error: {} [{}]", self.location(), self.message, self.kind)];
        let kernel = self.places.first().and_then(|first| first.kernel.as_ref());
        for (index, place) in self.places.iter().enumerate() {
            if index > 0 || place.stack.is_empty() {
                lines.push(format!("{}: note: {}", place.location(), place.what));
            }
            place.details(kernel.filter(|_| index > 0), &mut lines);
        }
        if self.seed != 0 {
            lines.push(format!("wavedbg: note: --seed {} reproduces this", self.seed));
        }
        lines.iter().try_for_each(|line| writeln!(f, "{}", printable(line)))
    }
}

impl Report {
    /// The totals, and a line for each finding.
    pub fn summary(&self) -> String {
        let found = match self.findings.len() {
            0 => "no findings".into(),
            count => counted(count as u64, "finding"),
        };
        let mut text = format!(
            "{found} in {} kernel launch{}",
            self.dispatches,
            if self.dispatches == 1 { "" } else { "es" }
        );
        if self.ranks.len() > 1 {
            _ = write!(text, " by {} ranks", self.ranks.len());
        }
        if self.suppressed > 0 {
            _ = write!(text, "; {} suppressed", counted(self.suppressed, "hit"));
        }
        text.push('\n');
        for finding in &self.findings {
            let ranks = match finding.ranks.len() {
                0 => String::new(),
                count => format!(
                    ", in rank{} {}",
                    if count == 1 { "" } else { "s" },
                    runs(&finding.ranks)
                ),
            };
            let hits = format!(
                "{} hit{}",
                device::grouped(finding.count),
                if finding.count == 1 { "" } else { "s" }
            );
            _ = writeln!(
                text,
                "  {:<14} {}: {hits}{ranks}",
                finding.kind,
                printable(&finding.location())
            );
        }
        text
    }
}
