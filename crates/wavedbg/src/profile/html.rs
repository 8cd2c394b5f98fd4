//! The profile as one page, with no script and nothing to fetch.

use std::fmt;
use std::io::{Result, Write};

use analysis::profile::{Counts, LdsAccess};

use super::report::{self, Function, HEADINGS, Instruction, Report};

/// The most lane-by-bank pictures, and the most lines in the table of the busiest.
const PICTURES: usize = 48;
const LINES: usize = 25;
/// In pixels: one lane of one bank, and the margin that holds the axes' numbers.
const CELL: u32 = 8;
const MARGIN: u32 = 44;

/// Text that stays text.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => fmt::Write::write_char(f, character),
        })
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    let (program, style) = (Escaped(&report.program), include_str!("page.css"));
    writeln!(
        out,
        "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
         <title>Profile of {program}</title>\n<style>\n{style}</style>\n<h1>Profile of {program}</h1>"
    )?;
    let Some(first) = report.functions.first() else { return writeln!(out, "<p>No kernel ran.") };
    writeln!(
        out,
        "<p>{} wave-instructions on a simulated {}. These are counts, not times. Coalescing is the \
         fewest cache lines that could hold the bytes accessed, over the lines touched.",
        report.total.executions, first.chip
    )?;
    let functions = report.functions.iter().enumerate().map(|(index, function)| {
        Row::new(&function.counts, format!("<a href=#f{index}>{}</a>", Escaped(&function.name)))
    });
    writeln!(out, "<h2>Functions</h2>")?;
    table(out, "Function", functions.collect())?;
    if !report.lines.is_empty() {
        let lines = report.busiest_lines().into_iter().take(LINES);
        let lines = lines.map(|line| {
            Row::new(
                &line.counts,
                format!("{} &nbsp;{}", Escaped(&line.place), Escaped(&line.text)),
            )
        });
        writeln!(out, "<h2>Busiest lines</h2>")?;
        table(out, "Line", lines.collect())?;
    }
    pictures(report, out)?;
    writeln!(out, "<h2>Instructions that ran</h2>")?;
    report
        .functions
        .iter()
        .enumerate()
        .try_for_each(|(index, function)| listing(report, index, function, out))
}

/// Its `heading` and `title` are HTML.
struct Row<'a> {
    heading: Option<String>,
    id: Option<String>,
    counts: &'a Counts,
    title: String,
}

impl<'a> Row<'a> {
    fn new(counts: &'a Counts, title: String) -> Self {
        Self { heading: None, id: None, counts, title }
    }
}

fn table(out: &mut dyn Write, subject: &str, rows: Vec<Row>) -> Result<()> {
    let hottest = rows.iter().map(|row| row.counts.executions).max().unwrap_or(0).max(1);
    writeln!(out, "<div class=scroll><table>\n<tr><th>{}<th>{subject}", HEADINGS.join("<th>"))?;
    for Row { heading, id, counts, title } in rows {
        if let Some(heading) = heading {
            writeln!(out, "<tr class=source><td colspan=4><td>{heading}")?;
        }
        let [executions, lanes, coalescing, lds] = report::cells(counts);
        let heat = 0.75 * counts.executions as f64 / hottest as f64;
        let cell = |is_bad| if is_bad { "<td class=bad>" } else { "<td>" };
        writeln!(
            out,
            "<tr{}><td class=heat style=--heat:{heat:.2}>{executions}{}{lanes}{}{coalescing}{}{lds}<td>{title}",
            id.map_or(String::new(), |id| format!(" id={id}")),
            cell(counts.active_lanes * 2 < counts.lanes),
            cell(counts.ideal_global_lines * 2 < counts.global_lines),
            cell(counts.lds.ways > 1),
        )?;
    }
    writeln!(out, "</table></div>")
}

fn listing(report: &Report, index: usize, function: &Function, out: &mut dyn Write) -> Result<()> {
    let mut last_line = None;
    let rows =
        function.instructions.iter().map(|Instruction { offset, text, line, counts, .. }| {
            let new_line = line
                .filter(|&line| last_line.replace(line) != Some(line))
                .map(|line| &report.lines[line]);
            Row {
                heading: new_line
                    .map(|line| format!("{} &nbsp;{}", Escaped(&line.place), Escaped(&line.text))),
                id: counts.worst_lds.as_ref().map(|_| format!("f{index}-{offset}")),
                ..Row::new(counts, format!("+{offset} &nbsp;{}", Escaped(text)))
            }
        });
    writeln!(out, "<h3 id=f{index}>{}</h3>", Escaped(&function.name))?;
    table(out, "Instruction", rows.collect())
}

fn pictures(report: &Report, out: &mut dyn Write) -> Result<()> {
    let mut accesses = report.worst(|counts| counts.lds.cycles);
    accesses.sort_by_key(|(_, instruction)| {
        std::cmp::Reverse(report::lost_lds_cycles(&instruction.counts))
    });
    if accesses.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "<h2>LDS banks</h2>\n<p>The worst access of each instruction, the most wasteful first. Red lanes \
         want different words of one bank in one phase; every other phase is shaded.\n<div class=pictures>"
    )?;
    for &(function, instruction) in accesses.iter().take(PICTURES) {
        let Some(access) = &instruction.counts.worst_lds else { continue };
        let index =
            report.functions.iter().position(|each| std::ptr::eq(each, function)).unwrap_or(0);
        writeln!(
            out,
            "<figure><figcaption><b>{}</b><br><a href=#f{index}-{}><code>{}</code></a><br><code>{}</code></figcaption>",
            report::conflict(&instruction.counts),
            instruction.offset,
            Escaped(&report.place(function, instruction)),
            Escaped(&instruction.text),
        )?;
        picture(access, out)?;
        writeln!(out, "<pre>{}</pre></figure>", access.describe_collisions("", 4))?;
    }
    writeln!(out, "</div>")?;
    if accesses.len() > PICTURES {
        writeln!(
            out,
            "<p>{} more instructions use LDS; the listing has their counts.",
            accesses.len() - PICTURES
        )?;
    }
    Ok(())
}

/// Lanes run across, and banks down.
fn picture(access: &LdsAccess, out: &mut dyn Write) -> Result<()> {
    let (banks, lanes) = (access.banks(), access.wave_size);
    let (width, height, top) = (lanes * CELL, banks * CELL, 2 * CELL);
    writeln!(
        out,
        "<svg role=img aria-label=\"The banks of each lane\" width={0} viewBox=\"-{MARGIN} -{top} {0} {1}\">",
        width + MARGIN + 1,
        height + top + 1
    )?;
    for lane in access.phases().skip(1).step_by(2).flat_map(|phase| phase.iter()) {
        writeln!(out, "<rect class=phase x={} width={CELL} height={height} />", lane * CELL)?;
    }
    for lane in (0..lanes).step_by(8) {
        writeln!(
            out,
            "<text x={} y=-4>{}{lane}</text>",
            lane * CELL,
            if lane == 0 { "lane " } else { "" }
        )?;
    }
    for bank in (0..banks).step_by(8) {
        writeln!(
            out,
            "<text x=-4 y={} text-anchor=end>{}{bank}</text>",
            (bank + 1) * CELL,
            if bank == 0 { "bank " } else { "" }
        )?;
    }
    let collisions = access.collisions();
    for lane in access.lanes.iter() {
        for bank in access.words(lane).map(|word| word % banks) {
            let collides =
                collisions.iter().any(|each| each.bank == bank && each.lanes.contains(lane));
            writeln!(
                out,
                "<rect class={} x={} y={} width={3} height={3}><title>lane {lane}: address {4}, bank {bank}</title></rect>",
                if collides { "collides" } else { "free" },
                lane * CELL,
                bank * CELL,
                CELL - 1,
                access.addresses[lane as usize],
            )?;
        }
    }
    writeln!(out, "<rect class=frame width={width} height={height} /></svg>")
}
