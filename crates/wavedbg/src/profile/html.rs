//! The profile as one page, with no script and nothing to fetch.

use std::fmt;
use std::io::{Result, Write};

use profiler::{Counts, LdsAccess};

use super::report::{self, Function, HEADINGS, Instruction, Line, Report};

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
    writeln!(out, "<p class=note>On a simulated {}. These are counts, not times.", first.chip)?;
    let banks = if report.total.lds.cycles > 0 { "<a href=#banks>LDS banks</a>, or " } else { "" };
    writeln!(out, "Skip to {banks}<a href=#listing>the instructions</a>.")?;
    totals(&report.total, out)?;
    let functions = report.functions.iter().enumerate().map(|(index, function)| {
        Row::new(&function.counts, format!("<a href=#f{index}>{}</a>", Escaped(&function.name)))
    });
    writeln!(out, "<h2>Functions</h2>")?;
    table(out, "Function", report.total.executions, functions)?;
    let lines = report.busiest_lines();
    if let Some(busiest) = lines.first() {
        let rows = lines.iter().take(LINES).map(|line| Row::new(&line.counts, source(line)));
        writeln!(out, "<h2>Busiest lines</h2>")?;
        table(out, "Line", busiest.counts.executions, rows)?;
    }
    pictures(report, out)?;
    writeln!(out, "<h2 id=listing>Instructions that ran</h2>")?;
    let hottest = report.instructions().map(|(_, each)| each.counts.executions).max().unwrap_or(0);
    for (index, function) in report.functions.iter().enumerate() {
        writeln!(out, "<h3 id=f{index}>{}</h3>", Escaped(&function.name))?;
        table(out, "Instruction", hottest, listing(report, index, function))?;
    }
    Ok(())
}

fn totals(counts: &Counts, out: &mut dyn Write) -> Result<()> {
    const MEANINGS: [&str; 4] = [
        "instructions, each run by one wave",
        "on average",
        "the cache lines needed, over those touched",
        "more than the ideal means bank conflicts",
    ];
    writeln!(out, "<dl class=totals>")?;
    let cells = report::cells(counts).into_iter().zip(classes(counts));
    for ((heading, meaning), (cell, class)) in HEADINGS.iter().zip(MEANINGS).zip(cells) {
        writeln!(out, "<div><dt>{heading}<dd><b{class}>{cell}</b><dd class=note>{meaning}</div>")?;
    }
    writeln!(out, "</dl>")
}

/// For each of the cells, the attribute that marks it as wasteful.
fn classes(counts: &Counts) -> [&'static str; 4] {
    let wasteful = [
        false,
        counts.active_lanes * 2 < counts.lanes,
        counts.ideal_global_lines * 2 < counts.global_lines,
        counts.lds.ways > 1,
    ];
    wasteful.map(|is_bad| if is_bad { " class=bad" } else { "" })
}

fn source(line: &Line) -> String {
    format!("<span class=place>{}</span> {}", Escaped(&line.place), Escaped(&line.text))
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

/// A row with `hottest` executions has the full colour.
fn table<'a>(
    out: &mut dyn Write,
    subject: &str,
    hottest: u64,
    rows: impl Iterator<Item = Row<'a>>,
) -> Result<()> {
    writeln!(out, "<div class=sheet><table>\n<tr><th>{}<th>{subject}", HEADINGS.join("<th>"))?;
    for Row { heading, id, counts, title } in rows {
        if let Some(heading) = heading {
            writeln!(out, "<tr class=source><td colspan=4><td>{heading}")?;
        }
        let [executions, rest @ ..] = report::cells(counts);
        let heat = 0.7 * counts.executions as f64 / hottest.max(1) as f64;
        let id = id.map_or(String::new(), |id| format!(" id={id}"));
        write!(out, "<tr{id}><td class=heat style=--heat:{heat:.2}>{executions}")?;
        for (cell, class) in rest.iter().zip(&classes(counts)[1..]) {
            write!(out, "<td{class}>{}", if cell == "-" { "" } else { cell })?;
        }
        writeln!(out, "<td>{title}")?;
    }
    writeln!(out, "</table></div>")
}

fn listing<'a>(
    report: &Report,
    index: usize,
    function: &'a Function,
) -> impl Iterator<Item = Row<'a>> {
    let mut last_line = None;
    function.instructions.iter().map(move |Instruction { offset, text, line, counts, .. }| {
        let new_line = line.filter(|&line| last_line.replace(line) != Some(line));
        Row {
            heading: new_line.map(|line| source(&report.lines[line])),
            id: counts.worst_lds.as_ref().map(|_| format!("f{index}-{offset}")),
            ..Row::new(counts, format!("<span class=offset>+{offset}</span> {}", Escaped(text)))
        }
    })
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
        "<h2 id=banks>LDS banks</h2>\n<p class=note>The worst access of each instruction, the most wasteful first. \
         <span class=bad>Red</span> lanes want different words of one bank in one phase, and <span class=good>blue</span> \
         ones do not collide. Every other phase is shaded. Point at a lane for its address.\n<div class=pictures>"
    )?;
    for &(function, instruction) in accesses.iter().take(PICTURES) {
        let Some(access) = &instruction.counts.worst_lds else { continue };
        let index =
            report.functions.iter().position(|each| std::ptr::eq(each, function)).unwrap_or(0);
        writeln!(
            out,
            "<figure><figcaption><b class={}>{}</b><br><a href=#f{index}-{}><code>{}</code></a><br><code>{}</code></figcaption>",
            if instruction.counts.lds.ways > 1 { "bad" } else { "good" },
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
            "<path d=M{0},0v{height} /><text x={0} y=-4>{1}{lane}</text>",
            lane * CELL,
            if lane == 0 { "lane " } else { "" }
        )?;
    }
    for bank in (0..banks).step_by(8) {
        writeln!(
            out,
            "<path d=M0,{}h{width} /><text x=-4 y={} text-anchor=end>{}{bank}</text>",
            bank * CELL,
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
