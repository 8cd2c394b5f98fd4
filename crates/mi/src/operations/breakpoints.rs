//! Breakpoints, watchpoints and catchpoints.

use commands::{Result, bail};
use engine::{
    Breakpoint, BreakpointId, BreakpointKind, Catch, Disposition, ExceptionEvent, NewBreakpoint,
    ThreadId,
};
use machine::gpu::Access;
use symbols::Spec;

use super::{Call, Operation, Quiet};
use crate::describe::{self, Dialect};
use crate::record::{Fields, field, list, quoted};
use crate::request::{Arguments, Options};

const fn operation(name: &'static str, run: fn(&mut Call) -> Result<Fields>) -> Operation {
    super::operation(name, run).quiet(Quiet::Breakpoints)
}

pub const OPERATIONS: &[Operation] = &[
    operation("break-insert", insert),
    operation("dprintf-insert", insert_dprintf),
    operation("break-watch", watch),
    operation("break-list", |call| table(call, &[])),
    operation("break-info", |call| table(call, &call.request.arguments()?.words)),
    operation("break-commands", set_commands),
    operation("break-condition", set_condition),
    operation("break-after", |call| call.console("ignore")),
    operation("break-delete", |call| call.console("delete")),
    operation("break-enable", |call| call.console("enable")),
    operation("break-disable", |call| call.console("disable")),
    operation("fix-multi-location-breakpoint-output", |call| {
        call.mi.dialect.update(|dialect| Dialect { nests_locations: true, ..dialect });
        Ok(Fields::default())
    }),
    operation("fix-breakpoint-script-output", |call| {
        call.mi.dialect.update(|dialect| Dialect { lists_scripts: true, ..dialect });
        Ok(Fields::default())
    }),
    operation("catch-throw", |call| catch_exception(call, ExceptionEvent::Throw)),
    operation("catch-rethrow", |call| catch_exception(call, ExceptionEvent::Rethrow)),
    operation("catch-catch", |call| catch_exception(call, ExceptionEvent::Catch)),
    operation("catch-load", |call| catch_library(call, Catch::Load)),
    operation("catch-unload", |call| catch_library(call, Catch::Unload)),
];

const EXPLICIT: [&str; 4] = ["--source", "--function", "--label", "--line"];
const INSERT_OPTIONS: &[&str] = &[
    "-t",
    "-h",
    "-f",
    "-d",
    "-a",
    "-c=",
    "-i=",
    "-p=",
    "--force-condition",
    "--qualified",
    "--source=",
    "--function=",
    "--label=",
    "--line=",
];

fn insert(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(INSERT_OPTIONS)?;
    let location = take_location(&mut arguments, &options)?;
    if !arguments.words.is_empty() {
        let after = if EXPLICIT.iter().any(|it| options.has(it)) {
            "explicit location"
        } else {
            "<location>"
        };
        return Err(arguments.error(&format!("Garbage following {after}")));
    }
    add(call, BreakpointKind::Code { location }, &arguments, &options)
}

fn insert_dprintf(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(INSERT_OPTIONS)?;
    let location = take_location(&mut arguments, &options)?;
    let Some((format, values)) = arguments.words.split_first() else {
        return Err(arguments.error("Missing <format>"));
    };
    let format = values.iter().fold(quoted(format).to_string(), |text, value| text + "," + value);
    add(call, BreakpointKind::Dprintf { location, format }, &arguments, &options)
}

/// The location as the console would take it.
fn take_location(arguments: &mut Arguments, options: &Options) -> Result<String> {
    let qualified = if options.has("--qualified") { "-qualified " } else { "" };
    let explicit: Vec<String> = EXPLICIT
        .iter()
        .filter_map(|option| {
            let value = options.value(option)?;
            let quote = if value.contains(' ') { "'" } else { "" };
            Some(format!("{} {quote}{value}{quote}", &option[1..]))
        })
        .collect();
    if explicit.len() == 1 && options.has("--source") {
        return Err(arguments.error("--source option requires --function, --label, or --line"));
    } else if !explicit.is_empty() {
        return Ok(format!("{qualified}{}", explicit.join(" ")));
    } else if arguments.words.is_empty() {
        return Err(arguments.error("Missing <location>"));
    }
    let location = arguments.words.remove(0);
    if location.starts_with('*') {
        return Ok(location);
    }
    match Spec::parse(&location)?.1.trim() {
        "" => Ok(format!("{qualified}{location}")),
        garbage => bail!("Garbage '{garbage}' at end of location"),
    }
}

fn add(
    call: &mut Call,
    kind: BreakpointKind,
    arguments: &Arguments,
    options: &Options,
) -> Result<Fields> {
    if options.has("-a") {
        return Err(arguments.error("Tracepoints are not supported"));
    }
    let mut new = NewBreakpoint::from(kind);
    new.force_condition = options.has("--force-condition");
    new.options.enabled = !options.has("-d");
    new.options.disposition =
        if options.has("-t") { Disposition::Delete } else { Disposition::Keep };
    new.options.condition = options.value("-c").map(String::from);
    new.options.ignore_count =
        options.value("-i").map_or(Ok(0), |count| arguments.number(count))?;
    new.options.thread =
        options.value("-p").map(|id| arguments.number(id).map(ThreadId)).transpose()?;
    let added = match call.session.engine.add_breakpoint(new.clone()) {
        Err(engine::Error::NotFound(why)) if options.has("-f") => {
            call.session.report(why);
            call.session.engine.add_breakpoint(NewBreakpoint { allow_pending: true, ..new })
        }
        added => added,
    };
    let added = added?;
    // The record says it all, but the console must learn which breakpoint is the latest.
    call.session.capture(|session| commands::breakpoints::mention(session, &added));
    Ok(describe::breakpoint(call.session, &added, call.mi.dialect.get()))
}

fn watch(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(&["-r", "-a"])?;
    let [expression] = arguments.exactly("[-r | -a] EXPRESSION")?;
    let access = match (options.has("-a"), options.has("-r")) {
        (true, _) => Access::ReadWrite,
        (false, true) => Access::Read,
        (false, false) => Access::Write,
    };
    let added = call
        .session
        .engine
        .add_breakpoint(BreakpointKind::Watch { expression, access, by_location: false }.into())?;
    Ok(describe::watchpoint(&added).map(|(_, fields)| fields).unwrap_or_default())
}

fn catch_exception(call: &mut Call, event: ExceptionEvent) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(&["-t", "-r="])?;
    let catch = Catch::Exception(event, options.value("-r").map(String::from));
    add(call, BreakpointKind::Catch(catch), &arguments, &options)
}

fn catch_library(call: &mut Call, catch: fn(Option<String>) -> Catch) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let options = arguments.take_options(&["-t", "-d"])?;
    let [pattern] = arguments.exactly("[-t] [-d] REGEXP")?;
    add(call, BreakpointKind::Catch(catch(Some(pattern))), &arguments, &options)
}

fn set_commands(call: &mut Call) -> Result<Fields> {
    let arguments = call.request.arguments()?;
    let Some((number, lines)) = arguments.words.split_first() else {
        return Err(arguments.usage("BKPT [COMMAND...]"));
    };
    let id = BreakpointId(arguments.number(number)?);
    call.session.engine.breakpoint(id)?;
    call.session.execute_script(&format!("commands {id}\n{}\nend", lines.join("\n")))?;
    Ok(Fields::default())
}

fn set_condition(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let force = if arguments.take_options(&["--force"])?.has("--force") { "-force " } else { "" };
    if arguments.words.is_empty() {
        return Err(arguments.error("Missing the <number> argument"));
    }
    call.execute(&format!("condition {force}{}", arguments.words.join(" ")))
}

fn table(call: &mut Call, numbers: &[String]) -> Result<Fields> {
    const COLUMNS: [(u8, i8, &str, &str); 6] = [
        (7, -1, "number", "Num"),
        (14, -1, "type", "Type"),
        (4, -1, "disp", "Disp"),
        (3, -1, "enabled", "Enb"),
        (18, -1, "addr", "Address"),
        (40, 2, "what", "What"),
    ];
    let header = COLUMNS.map(|(width, alignment, name, heading)| {
        field("width", width)
            .text("alignment", alignment)
            .text("col_name", name)
            .text("colhdr", heading)
            .tuple()
    });
    let is_wanted = |it: &Breakpoint| numbers.is_empty() || numbers.contains(&it.id.to_string());
    let rows: Vec<Breakpoint> =
        call.session.engine.breakpoints().into_iter().filter(is_wanted).collect();
    let body = rows.iter().fold(Fields::default(), |body, it| {
        body.and(describe::breakpoint(call.session, it, call.mi.dialect.get()))
    });
    let table = field("nr_rows", rows.len())
        .text("nr_cols", COLUMNS.len())
        .item("hdr", list(header))
        .item("body", body.list());
    Ok(table.tuple().into_field("BreakpointTable"))
}
