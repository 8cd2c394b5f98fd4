//! Findings as data, and the JSON file that holds them.

mod merge;
mod sarif;
mod suppress;
mod text;

use machine::gpu::Dim3;
use serde::{Deserialize, Serialize};

pub use suppress::Suppressions;

use crate::Kind;

const VERSION: u64 = 1;

/// A kind, and the lines of each stack.
pub(crate) type Identity = (Kind, Vec<Vec<String>>);

/// What one or more processes came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// The ranks of the processes, if they had any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<u32>,
    /// How many kernel launches were checked.
    #[serde(default)]
    pub dispatches: u64,
    /// How many hits the suppressions silenced.
    #[serde(default)]
    pub suppressed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// How often a lane hit it.
    pub count: u64,
    /// The `--seed` with which it was found.
    #[serde(default)]
    pub seed: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<u32>,
    /// The first is where it was noticed.
    pub places: Vec<Place>,
}

/// An instruction of a kernel, or a call by the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub what: String,
    /// Of the innermost frame that is not in a header of HIP or the compiler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_group: Option<Dim3>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_item: Option<Dim3>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    /// The innermost first, inlined functions included.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub function: String,
    /// From the symbol, where there is no debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Report {
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Versioned<'a> {
            version: u64,
            #[serde(flatten)]
            report: &'a Report,
        }
        let text = serde_json::to_string_pretty(&Versioned { version: VERSION, report: self });
        text.expect("a report has only strings and numbers") + "\n"
    }

    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let text = text.trim_start_matches('\u{feff}');
        let not_one = |error| format!("not a report of wavedbg check: {error}");
        match serde_json::from_str::<Versioned>(text).map_err(not_one)?.version {
            VERSION => serde_json::from_str(text).map_err(not_one),
            other => Err(format!(
                "the report has version {other}, and this wavedbg reads version {VERSION}"
            )),
        }
    }
}

impl Finding {
    pub(crate) fn new(kind: Kind, message: String, places: Vec<Place>) -> Self {
        Self { kind, message, variable: None, count: 0, seed: 0, ranks: Vec::new(), places }
    }

    /// Equal for findings of one kind on the same source lines, in whichever order.
    pub(crate) fn identity(&self) -> Identity {
        let stack = |place: &Place| place.stack.iter().map(Frame::location).collect();
        // An atomic that is a loop uses unwritten data several times, and the loop's end may be
        // described only as a line of HIP's header.
        let is_hips = |place: &Place| place.file.as_deref().is_some_and(listing::is_system_header);
        let drops_hips = self.kind == Kind::Uninitialized && !self.places.iter().all(is_hips);
        let places = self.places.iter().filter(|place| !(drops_hips && is_hips(place)));
        let mut stacks: Vec<Vec<String>> = places.map(stack).collect();
        stacks.sort();
        stacks.dedup();
        (self.kind, stacks)
    }
}

impl Place {
    pub(crate) fn of(what: String) -> Self {
        Self { what, ..Self::default() }
    }

    /// The waves of the runtime's own kernels are not named.
    pub(crate) fn by_wave(self, group: Dim3, index: u32) -> Self {
        let is_known = !self.stack.is_empty();
        Self { work_group: is_known.then_some(group), wave: is_known.then_some(index), ..self }
    }

    pub(crate) fn is_on_line_of(&self, other: &Self) -> bool {
        self.line.is_some() && (&self.file, self.line) == (&other.file, other.line)
    }
}

impl Frame {
    /// `FILE:LINE`, or else `SYMBOL+OFFSET`.
    fn location(&self) -> String {
        match (&self.file, self.line, self.offset) {
            (Some(file), Some(line), _) => format!("{file}:{line}"),
            (_, _, Some(offset)) => format!("{}+{offset:#x}", self.function),
            _ => self.function.clone(),
        }
    }
}
