//! The text of `wavedbg disasm`.

use std::io::{Result, Write};
use std::ops::Range;

use codeobj::Kernel;
use commands::Table;
use listing::{Image, Label, Row, Share, Sources, printable};
use symbols::Position;

use super::{Options, Waves};

pub struct Printer<'a> {
    out: &'a mut dyn Write,
    options: &'a Options,
    waves: &'a Waves,
    sources: Sources,
    /// The waves at the instructions printed so far.
    waves_shown: u64,
}

pub fn is_named(label: &Label, text: &str) -> bool {
    label.name.contains(text) || label.title().contains(text)
}

impl<'a> Printer<'a> {
    pub(super) fn new(out: &'a mut dyn Write, options: &'a Options, waves: &'a Waves) -> Self {
        Self { out, options, waves, sources: Sources::default(), waves_shown: 0 }
    }

    pub fn images(&mut self, images: &[Image]) -> Result<()> {
        let has_waves = |index| self.waves.at.keys().any(|&(image, _)| image == index);
        let shown: Vec<_> =
            (0..images.len()).filter(|&index| self.waves.total == 0 || has_waves(index)).collect();
        for (count, &index) in shown.iter().enumerate() {
            let image = &images[index];
            let offset = image.file_offset.filter(|&offset| offset != 0);
            let place = offset
                .map_or(String::new(), |offset| format!(", at offset {offset:#x} in the file"));
            writeln!(
                self.out,
                "{}Code for {}{place}:",
                if count > 0 { "\n" } else { "" },
                image.targets.chip
            )?;
            self.kernels(image)?;
            for piece in image.pieces().into_iter().filter(|_| !self.options.list_only) {
                self.piece(index, image, piece)?;
            }
        }
        let share = Share { waves: self.waves_shown, total: self.waves.total };
        self.out.write_all(if share.waves > 0 { share.summary() } else { String::new() }.as_bytes())
    }

    fn is_wanted(&self, label: Option<&Label>) -> bool {
        self.options
            .function
            .as_ref()
            .is_none_or(|text| label.is_some_and(|label| is_named(label, text)))
    }

    fn kernels(&mut self, image: &Image) -> Result<()> {
        let headings = ["Wave", "SGPRs", "VGPRs", "AGPRs", "LDS", "Scratch", "Spills", "Kernel"];
        let mut table = Table::new(&headings.map(|heading| (heading, heading.len() + 1)));
        for kernel in &image.kernels {
            if self.is_wanted(image.function_at(kernel.entry())) {
                table.row(kernel_row(kernel));
            }
        }
        if table.is_empty() { Ok(()) } else { write!(self.out, "\n{}", table.render()) }
    }

    fn piece(&mut self, index: usize, image: &Image, piece: Range<u64>) -> Result<()> {
        let function = image.function_at(piece.start);
        if !self.is_wanted(function) {
            return Ok(());
        }
        let first = image.labels.partition_point(|label| label.address < piece.start);
        let mut labels = image.labels[first..].iter().peekable();
        let sized = function.filter(|label| label.size > 0);
        let end = sized.map_or(piece.end, |label| label.address.saturating_add(label.size));
        let mut position = None;
        writeln!(self.out)?;
        for row in image.rows(piece) {
            let waves = self.waves.at.get(&(index, row.address)).copied();
            let is_padding =
                row.address >= end && matches!(row.text.as_str(), "s_nop 0" | "s_code_end");
            while let Some(label) = labels.next_if(|label| label.address <= row.address) {
                writeln!(self.out, "{}:", label.title())?;
            }
            if !is_padding || waves.is_some() {
                self.source(&mut position, &row)?;
                self.row(image, function, &row, waves)?;
            }
        }
        Ok(())
    }

    fn source(&mut self, last: &mut Option<Position>, row: &Row) -> Result<()> {
        match &row.position {
            Some(position) if !self.options.no_source && last.as_ref() != Some(position) => {
                *last = Some(position.clone());
                let line = format!(
                    "; {}  {}",
                    Sources::place(position),
                    self.sources.line(position).trim()
                );
                writeln!(self.out, "{}", line.trim_end())
            }
            _ => Ok(()),
        }
    }

    fn row(
        &mut self,
        image: &Image,
        function: Option<&Label>,
        row: &Row,
        waves: Option<u64>,
    ) -> Result<()> {
        let words: Vec<_> = row.words.iter().map(|word| format!("{word:08x}")).collect();
        let mut text = row.text.clone();
        if let Some(target) = row.branch_target {
            let is_own = image.function_at(target).map(|label| label.address)
                == function.map(|label| label.address);
            let place = image.describe(target).filter(|_| !is_own);
            text += &format!(
                "  # {target:#x}{}",
                place.map_or(String::new(), |place| format!(" <{place}>"))
            );
        }
        if let Some(waves) = waves {
            self.waves_shown += waves;
            text = Share { waves, total: self.waves.total }.after(&text);
        }
        writeln!(self.out, "{:#10x}:  {:26}\t{text}", row.address, words.join(" "))
    }
}

fn kernel_row(kernel: &Kernel) -> Vec<String> {
    let Kernel { name, descriptor, metadata, .. } = kernel;
    let told = |count: fn(&codeobj::KernelMetadata) -> u32| {
        metadata.as_ref().map_or("?".into(), |m| count(m).to_string())
    };
    let stack = if descriptor.uses_dynamic_stack() { "+" } else { "" };
    vec![
        descriptor.wave_size().to_string(),
        told(|metadata| metadata.scalar_registers),
        told(|metadata| metadata.vector_registers),
        told(|metadata| metadata.accumulator_registers),
        descriptor.lds_bytes().to_string(),
        format!("{}{stack}", descriptor.private_bytes()),
        told(|metadata| metadata.scalar_spills.saturating_add(metadata.vector_spills)),
        printable(&symbols::demangle(name).unwrap_or_else(|| name.clone())),
    ]
}
