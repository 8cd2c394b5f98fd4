//! The counts with their code and source, which each output renders.

use std::collections::BTreeMap;

use isa::Chip;
use listing::{Image, Label, Sources};
use machine::gpu::Dim3;
use profiler::{Counts, Traced};

use super::collect::Object;

pub struct Report {
    pub program: String,
    pub total: Counts,
    /// Those that ran, the busiest first.
    pub functions: Vec<Function>,
    /// Those that have code which ran.
    pub lines: Vec<Line>,
    pub traced_group: Option<Dim3>,
    /// The accesses that the trace had no room for.
    pub untraced: u64,
}

pub struct Function {
    pub name: String,
    pub chip: &'static Chip,
    /// A kernel's dispatches and waves.
    pub launches: Option<(u64, u64)>,
    /// Of its own instructions, without its callees'.
    pub counts: Counts,
    /// Those that ran, by address.
    pub instructions: Vec<Instruction>,
}

pub struct Instruction {
    /// From the start of its function.
    pub offset: u64,
    pub text: String,
    /// An index into the report's lines.
    pub line: Option<usize>,
    pub counts: Counts,
    /// By dispatch and wave, and then in the order of execution.
    pub trace: Vec<Traced>,
}

pub struct Line {
    pub path: String,
    pub number: u32,
    /// `NAME:NUMBER`.
    pub place: String,
    pub text: String,
    pub counts: Counts,
}

/// Gives each source line its index.
#[derive(Default)]
struct Lines {
    sources: Sources,
    indices: BTreeMap<(String, u32), usize>,
    lines: Vec<Line>,
}

impl Lines {
    fn add(&mut self, image: &Image, address: u64, counts: &Counts) -> Option<usize> {
        let position = image.user_position_at(address)?;
        let (path, number) = (position.file.path().to_string_lossy().into_owned(), position.line);
        let index = *self.indices.entry((path.clone(), number)).or_insert_with(|| {
            let (place, text) =
                (Sources::place(&position), self.sources.line(&position).trim().into());
            self.lines.push(Line { path, number, place, text, counts: Counts::default() });
            self.lines.len() - 1
        });
        self.lines[index].counts.add(counts);
        Some(index)
    }
}

impl Report {
    pub fn new(
        program: String,
        objects: Vec<Object>,
        traced_group: Option<Dim3>,
        untraced: u64,
    ) -> Self {
        let mut lines = Lines::default();
        let mut functions: Vec<_> =
            objects.into_iter().flat_map(|object| functions(object, &mut lines)).collect();
        functions.sort_by_key(|function| std::cmp::Reverse(function.counts.executions));
        let mut total = Counts::default();
        functions.iter().for_each(|function| total.add(&function.counts));
        Self { program, total, functions, lines: lines.lines, traced_group, untraced }
    }

    pub fn instructions(&self) -> impl Iterator<Item = (&Function, &Instruction)> {
        self.functions
            .iter()
            .flat_map(|function| function.instructions.iter().map(move |each| (function, each)))
    }

    /// The instructions that waste the most of something, and at least some.
    pub fn worst(&self, waste: fn(&Counts) -> u64) -> Vec<(&Function, &Instruction)> {
        let mut wasteful: Vec<_> =
            self.instructions().filter(|(_, each)| waste(&each.counts) > 0).collect();
        wasteful.sort_by_key(|(_, each)| std::cmp::Reverse(waste(&each.counts)));
        wasteful
    }

    /// The most executed first.
    pub fn busiest_lines(&self) -> Vec<&Line> {
        let mut lines: Vec<_> = self.lines.iter().collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.counts.executions));
        lines
    }

    /// `NAME+OFFSET at FILE:LINE`.
    pub fn place(&self, function: &Function, instruction: &Instruction) -> String {
        let line = instruction
            .line
            .map_or(String::new(), |line| format!(" at {}", self.lines[line].place));
        format!("{}+{}{line}", function.name, instruction.offset)
    }
}

fn functions(object: Object, lines: &mut Lines) -> Vec<Function> {
    let Object { image, instructions, kernels, mut trace } = object;
    trace.sort_by_key(|traced| (traced.pc, traced.dispatch, traced.wave));
    let mut trace = trace.into_iter().peekable();
    let mut functions: BTreeMap<u64, Function> = BTreeMap::new();
    for (address, counts) in instructions {
        let label = image.function_at(address);
        let entry = label.map_or(0, |label| label.address);
        let function = functions.entry(entry).or_insert_with(|| Function {
            name: label.map_or("??".into(), Label::title),
            chip: image.targets.chip,
            launches: kernels.get(&entry).copied(),
            counts: Counts::default(),
            instructions: Vec::new(),
        });
        function.counts.add(&counts);
        function.instructions.push(Instruction {
            offset: address - entry,
            text: image.rows(address..address + 1).map(|row| row.text).collect(),
            line: lines.add(&image, address, &counts),
            counts,
            trace: std::iter::from_fn(|| trace.next_if(|traced| traced.pc == address)).collect(),
        });
    }
    functions.into_values().collect()
}

pub fn lost_lds_cycles(counts: &Counts) -> u64 {
    counts.lds.cycles - counts.lds.ideal_cycles
}

pub fn extra_global_lines(counts: &Counts) -> u64 {
    counts.global_lines - counts.ideal_global_lines
}

pub fn average_lanes(counts: &Counts) -> f64 {
    counts.active_lanes as f64 / counts.executions.max(1) as f64
}

/// The columns that the terminal and the page share.
pub const HEADINGS: [&str; 4] = ["Executions", "Active lanes", "Coalescing", "LDS cycles/ideal"];

pub fn cells(counts: &Counts) -> [String; 4] {
    let wave_size = counts.lanes / counts.executions.max(1);
    let coalescing = (counts.ideal_global_lines * 100).checked_div(counts.global_lines);
    let lds = match counts.lds {
        lds if lds.cycles == 0 => "-".into(),
        lds if lds.ways == 1 => format!("{}/{}", lds.cycles, lds.ideal_cycles),
        lds => format!("{}/{} ({}-way)", lds.cycles, lds.ideal_cycles, lds.ways),
    };
    [
        counts.executions.to_string(),
        format!("{:.1} of {wave_size}", average_lanes(counts)),
        coalescing.map_or("-".into(), |percent| format!("{percent}%")),
        lds,
    ]
}

/// "32-way conflict: 2048 cycles against an ideal 64 (assumed rule)".
pub fn conflict(counts: &Counts) -> String {
    let profiler::Cost { cycles, ideal_cycles, ways } = counts.lds;
    let rule = if counts.is_assumed { " (assumed rule)" } else { "" };
    match ways {
        0 | 1 => format!("no conflict: {cycles} cycles{rule}"),
        _ => format!("{ways}-way conflict: {cycles} cycles against an ideal {ideal_cycles}{rule}"),
    }
}
