//! The profile's summary, as text.

use std::io::{Result, Write};

use commands::Table;
use listing::counted;
use profiler::{Counts, TRACE_LIMIT, line_bytes};

use super::report::{self, HEADINGS, Report};

/// The most rows of each table and list.
const ROWS: usize = 10;
const COLLISIONS: usize = 2;
/// Names and source lines are cut to this.
const TEXT_WIDTH: usize = 70;

pub fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    if report.functions.is_empty() {
        return writeln!(out, "wavedbg: no kernel ran, so there is nothing to count");
    }
    let launches = report.functions.iter().filter_map(|function| function.launches);
    let (dispatches, waves) = launches.fold((0, 0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
    let (chip, waves) = (report.functions[0].chip, counted(waves, "wave"));
    let dispatches = format!("{dispatches} dispatch{}", if dispatches == 1 { "" } else { "es" });
    writeln!(
        out,
        "wavedbg: profile on {chip}: {dispatches}, {waves}, {} wave-instructions",
        report.total.executions
    )?;
    table(
        out,
        "Function",
        report.functions.iter().map(|function| (&function.counts, function.name.clone())).collect(),
    )?;
    let lines = report.busiest_lines().into_iter();
    table(
        out,
        "Line",
        lines.map(|line| (&line.counts, format!("{}  {}", line.place, line.text))).collect(),
    )?;
    conflicts(report, out)?;
    scattered(report, out)?;
    addresses(report, out)
}

fn table(out: &mut dyn Write, subject: &str, rows: Vec<(&Counts, String)>) -> Result<()> {
    let headings: Vec<_> =
        HEADINGS.iter().chain([&subject]).map(|&heading| (heading, heading.len() + 1)).collect();
    let mut table = Table::new(&headings);
    for (counts, title) in rows.iter().take(ROWS) {
        let cut = if title.chars().count() > TEXT_WIDTH { "..." } else { "" };
        let title = format!("{title:.TEXT_WIDTH$}{cut}").trim_end().into();
        table.row(report::cells(counts).into_iter().chain([title]).collect());
    }
    if !table.is_empty() {
        write!(out, "\n{}", table.render())?;
    }
    more(out, rows.len())
}

fn more(out: &mut dyn Write, count: usize) -> Result<()> {
    if count > ROWS {
        writeln!(out, "... and {} more; --html and --json have them all", count - ROWS)
    } else {
        Ok(())
    }
}

fn conflicts(report: &Report, out: &mut dyn Write) -> Result<()> {
    let worst = report.worst(report::lost_lds_cycles);
    if worst.is_empty() && report.total.lds.cycles > 0 {
        let rule = if report.total.is_assumed { ", by rules that are in part assumed" } else { "" };
        writeln!(out, "\nNo LDS bank conflicts{rule}.")?;
    } else if !worst.is_empty() {
        writeln!(out, "\nLDS bank conflicts:")?;
    }
    for (function, instruction) in worst.iter().take(ROWS) {
        let counts = &instruction.counts;
        writeln!(
            out,
            "  {}: {}\n    {}",
            report.place(function, instruction),
            instruction.text,
            report::conflict(counts)
        )?;
        let collisions =
            counts.worst_lds.iter().map(|access| access.describe_collisions("    ", COLLISIONS));
        out.write_all(collisions.collect::<String>().as_bytes())?;
    }
    more(out, worst.len())
}

fn scattered(report: &Report, out: &mut dyn Write) -> Result<()> {
    let worst = report.worst(report::extra_global_lines);
    if !worst.is_empty() {
        writeln!(out, "\nGlobal accesses that touch more cache lines than their bytes need:")?;
    }
    for (function, instruction) in worst.iter().take(ROWS) {
        let Counts { global_lines, ideal_global_lines, .. } = instruction.counts;
        writeln!(out, "  {}: {}", report.place(function, instruction), instruction.text)?;
        writeln!(
            out,
            "    {global_lines} lines of {} bytes against an ideal {ideal_global_lines}",
            line_bytes(function.chip)
        )?;
    }
    more(out, worst.len())
}

fn addresses(report: &Report, out: &mut dyn Write) -> Result<()> {
    let Some([x, y, z]) = report.traced_group else { return Ok(()) };
    let mut traced =
        report.instructions().filter(|(_, instruction)| !instruction.trace.is_empty()).peekable();
    if traced.peek().is_none() {
        return writeln!(out, "\nNo work-group ({x},{y},{z}) touched LDS.");
    }
    writeln!(out, "\nLDS addresses of work-group ({x},{y},{z}), by lane; - is an inactive lane:")?;
    for (function, instruction) in traced {
        writeln!(out, "{}: {}", report.place(function, instruction), instruction.text)?;
        for traced in &instruction.trace {
            let addresses = traced
                .access
                .by_lane()
                .map(|address| address.map_or("-".into(), |a| a.to_string()));
            let addresses = addresses.collect::<Vec<String>>().join(", ");
            writeln!(
                out,
                "  dispatch {} wave {}: {{{addresses}}}",
                traced.dispatch.0, traced.wave
            )?;
        }
    }
    if report.untraced > 0 {
        writeln!(out, "... and {} more accesses: the limit is {TRACE_LIMIT}", report.untraced)?;
    }
    Ok(())
}
