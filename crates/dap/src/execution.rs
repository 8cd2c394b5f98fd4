//! Starting, resuming and leaving the program.

use std::collections::BTreeMap;
use std::path::PathBuf;

use commands::Result;
use engine::{Direction, Motion, Request, Start, StepUnit, ThreadId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::Call;
use crate::breakpoints::FILTERS;

pub fn initialize(call: &mut Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Arguments {
        lines_start_at1: Option<bool>,
        columns_start_at1: Option<bool>,
    }
    let arguments: Arguments = call.arguments()?;
    call.adapter.first_line.set(arguments.lines_start_at1.unwrap_or(true).into());
    call.adapter.first_column.set(arguments.columns_start_at1.unwrap_or(true).into());
    let filters = FILTERS.map(|(filter, label, _)| json!({ "filter": filter, "label": label }));
    Ok(json!({
        "exceptionBreakpointFilters": filters,
        "supportsCompletionsRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsConfigurationDoneRequest": true,
        "supportsDataBreakpoints": true,
        "supportsDisassembleRequest": true,
        "supportsEvaluateForHovers": true,
        "supportsFunctionBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsInstructionBreakpoints": true,
        "supportsLogPoints": true,
        "supportsModulesRequest": true,
        "supportsReadMemoryRequest": true,
        "supportsSetExpression": true,
        "supportsSetVariable": true,
        "supportsStepBack": true,
        "supportsSteppingGranularity": true,
        "supportsTerminateRequest": true,
        "supportsValueFormattingOptions": true,
        "supportsWriteMemoryRequest": true,
        "supportTerminateDebuggee": true,
    }))
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Configuration {
    program: Option<PathBuf>,
    args: Vec<String>,
    cwd: Option<PathBuf>,
    env: BTreeMap<String, String>,
    stop_on_entry: bool,
    stop_at_beginning_of_main_subprogram: bool,
    /// Console commands to run once the program is loaded.
    init_commands: Vec<String>,
    pid: Option<i32>,
    core_file: Option<PathBuf>,
}

fn configure(call: &mut Call) -> Result<Configuration> {
    let configuration: Configuration = call.arguments()?;
    if let Some(program) = &configuration.program {
        call.session
            .engine
            .load_program(&configuration.cwd.clone().unwrap_or_default().join(program))?;
    }
    configuration.init_commands.iter().try_for_each(|line| call.session.execute_as(line, false))?;
    Ok(configuration)
}

pub fn launch(call: &mut Call) -> Result<Value> {
    let configuration = configure(call)?;
    if call.session.engine.program_path().is_none() {
        commands::bail!("The launch configuration has no \"program\".");
    }
    let launch = &mut call.session.engine.settings.launch;
    if !configuration.args.is_empty() {
        let quoted =
            configuration.args.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''")));
        launch.arguments = quoted.collect::<Vec<_>>().join(" ");
    }
    launch.directory = configuration.cwd;
    launch.environment.retain(|(name, _)| !configuration.env.keys().any(|it| name == it.as_str()));
    launch
        .environment
        .extend(configuration.env.into_iter().map(|(name, value)| (name.into(), value.into())));
    call.adapter.pending_start.set(Some(
        match (configuration.stop_on_entry, configuration.stop_at_beginning_of_main_subprogram) {
            (true, _) => Start::AtFirstInstruction,
            (false, true) => Start::AtMain,
            (false, false) => Start::Run,
        },
    ));
    Ok(Value::Null)
}

pub fn attach(call: &mut Call) -> Result<Value> {
    match configure(call)? {
        Configuration { core_file: Some(core), .. } => {
            call.session.open_core(&[core])?;
            call.session.announce_selection();
        }
        Configuration { pid: Some(pid), .. } => call.session.engine.attach(pid)?,
        _ => commands::bail!("The attach configuration has no \"pid\" or \"coreFile\"."),
    }
    Ok(Value::Null)
}

pub fn configuration_done(call: &mut Call) -> Result<Value> {
    if let Some(start) = call.adapter.pending_start.take() {
        // Clients show no error of this request, and would wait for ever.
        if let Err(error) = call.session.engine.start(start, true) {
            call.session.report(&error);
            call.adapter.sender.event("terminated", Value::Null);
            return Err(error.into());
        }
    }
    Ok(Value::Null)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnThread {
    thread_id: u32,
    granularity: Option<String>,
    #[serde(default)]
    single_thread: bool,
}

fn go(
    call: &mut Call,
    direction: Direction,
    motion: impl FnOnce(StepUnit) -> Motion,
) -> Result<Value> {
    let arguments: OnThread = call.arguments()?;
    let engine = &mut call.session.engine;
    let unit = if arguments.granularity.as_deref() == Some("instruction") {
        StepUnit::Instruction
    } else {
        StepUnit::Line
    };
    let motion = motion(unit);
    // The client may know only a thread that has ended, and can still ask to continue.
    match engine
        .thread(ThreadId(arguments.thread_id))
        .and_then(|thread| engine.select(thread.focus()))
    {
        Err(error) if motion != Motion::Continue => return Err(error.into()),
        _ => {}
    }
    let all_threads = !arguments.single_thread && motion == Motion::Continue;
    engine.resume(Request { motion, direction, all_threads, background: true })?;
    Ok(json!({ "allThreadsContinued": all_threads || !engine.settings.non_stop }))
}

pub fn resume(call: &mut Call) -> Result<Value> {
    go(call, Direction::Forward, |_| Motion::Continue)
}

pub fn reverse_continue(call: &mut Call) -> Result<Value> {
    go(call, Direction::Reverse, |_| Motion::Continue)
}

pub fn next(call: &mut Call) -> Result<Value> {
    go(call, Direction::Forward, |unit| Motion::Step { unit, into_calls: false, count: 1 })
}

pub fn step_back(call: &mut Call) -> Result<Value> {
    go(call, Direction::Reverse, |unit| Motion::Step { unit, into_calls: false, count: 1 })
}

pub fn step_in(call: &mut Call) -> Result<Value> {
    go(call, Direction::Forward, |unit| Motion::Step { unit, into_calls: true, count: 1 })
}

pub fn step_out(call: &mut Call) -> Result<Value> {
    go(call, Direction::Forward, |_| Motion::Finish)
}

pub fn pause(call: &mut Call) -> Result<Value> {
    call.session.engine.interrupt(true)?;
    Ok(Value::Null)
}

pub fn terminate(call: &mut Call) -> Result<Value> {
    call.session.engine.kill()?;
    Ok(Value::Null)
}

pub fn disconnect(call: &mut Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Arguments {
        terminate_debuggee: Option<bool>,
    }
    let arguments: Arguments = call.arguments()?;
    call.session.shell.request_exit(0);
    let engine = &mut call.session.engine;
    match arguments.terminate_debuggee.unwrap_or(!engine.was_attached()) {
        _ if !engine.is_live() => {}
        true => engine.kill()?,
        false => engine.detach()?,
    }
    Ok(Value::Null)
}
