//! The profile as JSON. `docs/profile.md` describes the members.

use std::io::{Result, Write};

use profiler::{Collision, Counts, LdsAccess, line_bytes};
use serde_json::{Value, json};

use super::report::{self, Function, Instruction, Report};

const VERSION: u32 = 1;

pub fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    let lines = report.busiest_lines().into_iter().map(|line| {
        with_counts(
            json!({"file": line.path, "line": line.number, "text": line.text}),
            &line.counts,
        )
    });
    let whole = json!({
        "version": VERSION,
        "program": report.program,
        "functions": report.functions.iter().map(|each| function(report, each)).collect::<Value>(),
        "lines": lines.collect::<Value>(),
        "traced_work_group": report.traced_group,
        "untraced_accesses": report.untraced,
    });
    serde_json::to_writer(&mut *out, &with_counts(whole, &report.total))?;
    writeln!(out)
}

fn with_counts(mut object: Value, counts: &Counts) -> Value {
    object["executions"] = counts.executions.into();
    object["active_lanes"] = report::average_lanes(counts).into();
    if counts.global_lines > 0 {
        object["global"] =
            json!({"lines": counts.global_lines, "ideal_lines": counts.ideal_global_lines});
    }
    if counts.lds.cycles > 0 {
        object["lds"] = json!({
            "cycles": counts.lds.cycles,
            "ideal_cycles": counts.lds.ideal_cycles,
            "ways": counts.lds.ways,
            "assumed": counts.is_assumed,
        });
    }
    object
}

fn function(report: &Report, function: &Function) -> Value {
    let object = json!({
        "name": function.name,
        "chip": function.chip.name,
        "cache_line_bytes": line_bytes(function.chip),
        "dispatches": function.launches.map(|(dispatches, _)| dispatches),
        "waves": function.launches.map(|(_, waves)| waves),
        "instructions": function.instructions.iter().map(|each| instruction(report, each)).collect::<Value>(),
    });
    with_counts(object, &function.counts)
}

fn instruction(report: &Report, instruction: &Instruction) -> Value {
    let line = instruction.line.map(|line| &report.lines[line]);
    let object = json!({
        "offset": instruction.offset,
        "text": instruction.text,
        "file": line.map(|line| &line.path),
        "line": line.map(|line| line.number),
    });
    let mut object = with_counts(object, &instruction.counts);
    if let Some(worst) = &instruction.counts.worst_lds {
        object["lds"]["worst"] = worst_access(worst);
    }
    if !instruction.trace.is_empty() {
        let accesses = instruction.trace.iter().map(|traced| {
            let addresses: Value = traced.access.by_lane().collect();
            json!({"dispatch": traced.dispatch.0, "wave": traced.wave, "addresses": addresses})
        });
        object["lds_addresses"] = accesses.collect();
    }
    object
}

fn worst_access(access: &LdsAccess) -> Value {
    let collision = |Collision { phase, bank, lanes, cycles }| json!({"phase": phase, "bank": bank, "cycles": cycles, "lanes": lanes.iter().collect::<Value>()});
    json!({
        "banks": access.banks(),
        "bytes": access.bytes,
        "addresses": access.by_lane().collect::<Value>(),
        "collisions": access.collisions().into_iter().map(collision).collect::<Value>(),
    })
}
