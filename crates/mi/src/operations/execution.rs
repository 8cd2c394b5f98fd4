//! Starting, resuming and leaving the program.

use commands::{Result, bail, words};
use engine::{Direction, Motion, Request, Start, StepUnit};

use super::{Call, Operation};
use crate::describe;
use crate::record::Fields;

const fn operation(name: &'static str, run: fn(&mut Call) -> Result<Fields>) -> Operation {
    super::operation(name, run).selecting()
}

pub const OPERATIONS: &[Operation] = &[
    operation("exec-run", run),
    operation("exec-continue", |call| resume(call, |_, _| Ok(Motion::Continue))),
    operation("exec-finish", |call| resume(call, |_, _| Ok(Motion::Finish))),
    operation("exec-next", |call| step(call, StepUnit::Line, false)),
    operation("exec-step", |call| step(call, StepUnit::Line, true)),
    operation("exec-next-instruction", |call| step(call, StepUnit::Instruction, false)),
    operation("exec-step-instruction", |call| step(call, StepUnit::Instruction, true)),
    operation("exec-until", |call| resume(call, until)),
    operation("exec-jump", |call| resume(call, jump)),
    operation("exec-return", force_return),
    operation("exec-abort", |call| call.execute("kill")),
    operation("exec-arguments", |call| call.console("set args")).quiet(super::Quiet::Settings),
    super::operation("exec-interrupt", interrupt),
    operation("target-attach", |call| call.console("attach")),
    operation("target-detach", |call| call.execute("detach")),
    operation("target-select", select_target),
];

/// Notes that an operation resumes the program, and says whether it does so in the background.
fn prepare_to_resume(call: &Call) -> bool {
    let shell = &call.session.shell;
    call.mi.was_resumed_by_operation.set(true);
    call.mi.returns_at_once.set(shell.boolean("mi-async"));
    call.mi.returns_at_once.get()
}

fn run(call: &mut Call) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let start = if arguments.take_options(&["--start"])?.has("--start") {
        Start::AtMain
    } else {
        Start::Run
    };
    if let Some(word) = arguments.words.first() {
        bail!("Invalid argument: {word}");
    }
    call.session.engine.start(start, prepare_to_resume(call))?;
    Ok(Fields::default())
}

/// `motion` gets the arguments after `--reverse`.
fn resume(
    call: &mut Call,
    motion: impl FnOnce(&mut Call, &str) -> Result<Motion>,
) -> Result<Fields> {
    let mut arguments = call.request.arguments()?;
    let direction =
        if arguments.take_flag("--reverse") { Direction::Reverse } else { Direction::Forward };
    let motion = motion(call, &arguments.words.join(" "))?;
    let request = Request {
        motion,
        direction,
        all_threads: call.request.all_threads,
        background: prepare_to_resume(call),
    };
    call.session.engine.resume(request)?;
    Ok(Fields::default())
}

fn step(call: &mut Call, unit: StepUnit, into_calls: bool) -> Result<Fields> {
    resume(call, |call, count| {
        let count =
            if count.is_empty() { 1 } else { call.session.evaluate_integer(count)?.try_into()? };
        Ok(Motion::Step { unit, into_calls, count })
    })
}

fn until(_: &mut Call, location: &str) -> Result<Motion> {
    Ok(if location.is_empty() { Motion::UntilNextLine } else { Motion::Until(location.into()) })
}

fn jump(call: &mut Call, location: &str) -> Result<Motion> {
    if words::split_first(location).0.is_empty() {
        bail!("Argument required (starting address).");
    }
    match &call.session.engine.resolve_location(location)?[..] {
        [place] => Ok(Motion::Jump(place.address)),
        _ => bail!("Unreasonable jump request"),
    }
}

fn force_return(call: &mut Call) -> Result<Fields> {
    call.console("return")?;
    let focus = call.session.engine.focus()?;
    Ok(describe::current_frame(call.session, focus))
}

fn interrupt(call: &mut Call) -> Result<Fields> {
    call.session.engine.interrupt(call.request.all_threads)?;
    // The stops that follow belong after this command's prompt.
    call.mi.finish_early();
    Ok(Fields::default())
}

fn select_target(call: &mut Call) -> Result<Fields> {
    // Programs run natively whether or not that was asked for.
    if call.request.text.trim() != "native" {
        call.console("target")?;
    }
    let focus = call.session.engine.selection();
    let frame = focus.map(|focus| crate::describe::current_frame(call.session, focus));
    call.mi.answer("connected", frame.unwrap_or_default());
    Ok(Fields::default())
}
