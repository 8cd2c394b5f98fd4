//! Commands that set a stopped program going.

use engine::{Direction, FrameKind, Motion, Request, StepUnit, WorkItem};
use machine::gpu::Dim3;
use values::Value;

use super::{command, require_process, signals, split_background};
use crate::stack::{self, Show};
use crate::{Class, Command, Result, Session, Shell, bail, complete, out, outln};

/// A command that takes a final `&`, and gives the request that it stands for.
type Mover = fn(&mut Session, &str, Direction) -> Result<Option<Request>>;

pub(super) fn register(shell: &Shell) {
    register_reversible(shell);
    let add = |name, mover: Mover, aliases, help| {
        shell.add(moving(name, mover, None, help).aliases(aliases).completer(complete::location));
    };
    add(
        "until",
        until,
        &["u"],
        "Run to a later line, or to a location in this frame.\nUsage: until [LOCATION]\n\
         Without LOCATION it is like \"next\", but does not stop after a jump back, so it finishes\n\
         a loop. It also stops when the frame returns.",
    );
    add(
        "advance",
        advance,
        &[],
        "Run to a location, in any frame.\nUsage: advance LOCATION\n\
         It also stops when the current frame returns.",
    );
    add(
        "jump",
        jump,
        &["j"],
        "Continue from another place.\nUsage: jump LOCATION\nA wave jumps with all its lanes.",
    );
    let help = "Continue, and deliver a signal.\nUsage: signal SIGNAL\n\
                \"signal 0\" continues without the signal that the thread stopped with.";
    shell.add(moving("signal", signal, None, help).completer(signals::complete).no_repeat());
    let help = "Select the lane of a work-item, running on until its wave exists.\n\
                Usage: work-item NUMBER\n       work-item (GX,GY,GZ)[X,Y,Z]\n\
                NUMBER counts through the whole grid, x fastest. The second form names a work-group\n\
                and a position in it. On the way, the dispatch's other waves pass their breakpoints.";
    shell.add(moving("work-item", work_item, None, help).no_repeat());
    let help = "Make the selected frame return now.\nUsage: return [VALUE]\n\
                The rest of the function does not run. The program stays stopped, in the caller.\n\
        In a wave, every lane that made the call returns VALUE.";
    shell.add(
        Command::new("return", Class::Stack, force_return, help).completer(complete::expression),
    );
}

fn register_reversible(shell: &Shell) {
    let add =
        |name: &str, mover: Mover, aliases, reverse_aliases, [help, reverse_help]: [&str; 2]| {
            shell.add(moving(name, mover, None, help).aliases(aliases));
            let name = format!("reverse-{name}");
            shell.add(
                moving(&name, mover, Some(Direction::Reverse), reverse_help)
                    .aliases(reverse_aliases),
            );
        };
    add(
        "continue",
        proceed,
        &["c", "cont", "fg"],
        &["rc"],
        [
            "Let the program run on.\nUsage: continue [-a] [N] [&]\n\
         With N, the breakpoint that it stopped at next stops it on its Nth hit. In non-stop mode\n\
         only the current thread runs, unless -a is given. With \"&\", the prompt comes back at once.",
            "Run the GPU backwards to a breakpoint, a watchpoint or the start of the dispatch.",
        ],
    );
    add(
        "step",
        |session, count, _| steps(session, count, StepUnit::Line, true),
        &["s"],
        &["rs"],
        [
            "Run to another source line, entering calls.\nUsage: step [N]\n\
         On a wave, code in which the current lane is inactive is passed over.",
            "Go back to the start of the previous source line, entering calls.\nUsage: reverse-step [N]",
        ],
    );
    add(
        "next",
        |session, count, _| steps(session, count, StepUnit::Line, false),
        &["n"],
        &["rn"],
        [
            "Run to another source line, passing over calls.\nUsage: next [N]\n\
         On a wave, code in which the current lane is inactive is passed over too.",
            "Go back to the start of the previous source line, passing over calls.\nUsage: reverse-next [N]",
        ],
    );
    add(
        "stepi",
        |session, count, _| steps(session, count, StepUnit::Instruction, true),
        &["si"],
        &["rsi"],
        [
            "Execute one instruction.\nUsage: stepi [N]\n\
         On a wave, it goes on until the current lane is active.",
            "Undo one instruction.\nUsage: reverse-stepi [N]",
        ],
    );
    add(
        "nexti",
        |session, count, _| steps(session, count, StepUnit::Instruction, false),
        &["ni"],
        &["rni"],
        [
            "Execute one instruction, or a whole call.\nUsage: nexti [N]",
            "Undo one instruction, or a whole call.\nUsage: reverse-nexti [N]",
        ],
    );
    add(
        "finish",
        finish,
        &["fin"],
        &[],
        [
            "Run until the selected frame returns, and print its result.",
            "Go back to just before the selected frame was called.",
        ],
    );
}

/// Without a `direction` of its own, it follows `set exec-direction`.
fn moving(name: &str, mover: Mover, direction: Option<Direction>, help: &str) -> Command {
    let handler = move |session: &mut Session, arguments: &str| {
        require_process(session)?;
        let is_set_to_reverse = session.shell.text("exec-direction") == "reverse";
        let direction = match (direction, is_set_to_reverse) {
            (Some(_), true) => {
                bail!("Already in reverse mode. Use the forward command or 'set exec-dir forward'.")
            }
            (Some(direction), false) => direction,
            (None, true) => Direction::Reverse,
            (None, false) => Direction::Forward,
        };
        let (arguments, background) = split_background(arguments);

        let Some(request) = mover(session, arguments, direction)? else { return Ok(()) };
        session.flush();
        Ok(session.engine.resume(Request { direction, background, ..request })?)
    };
    command(name, handler, help)
}

fn chat(session: &Session, text: impl std::fmt::Display) {
    if session.is_interactive() {
        outln!(session, "{text}");
    }
}

fn proceed(session: &mut Session, arguments: &str, _: Direction) -> Result<Option<Request>> {
    let (all_threads, count) =
        arguments.strip_prefix("-a").map_or((false, arguments), |rest| (true, rest.trim()));
    if all_threads && !session.engine.settings.non_stop {
        bail!("`-a' is meaningless in all-stop mode.");
    }
    if all_threads && !count.is_empty() {
        bail!("Can't resume all threads and specify a proceed count simultaneously.");
    }
    if !all_threads {
        session.engine.check_resumable()?;
    }
    if !count.is_empty() {
        ignore_hits(session, count)?;
    }
    chat(session, "Continuing.");
    Ok(Some(Request { all_threads, ..Motion::Continue.into() }))
}

fn ignore_hits(session: &mut Session, count: &str) -> Result {
    let ignore_count =
        u32::try_from(session.evaluate_integer(count)?.saturating_sub(1)).unwrap_or(0);
    let hits = session.engine.last_stop().map(|stop| stop.hits().to_vec()).unwrap_or_default();
    if hits.is_empty() {
        chat(session, "Not stopped at any breakpoint; argument ignored.");
    }
    for id in hits.iter().map(|hit| hit.breakpoint.id) {
        if session.engine.breakpoint(id).is_err() {
            continue;
        }
        let news = crate::breakpoints::set_ignore_count(session, id, ignore_count)?;
        if session.is_interactive() {
            out!(session, "{news}  ");
        }
    }
    Ok(())
}

fn steps(
    session: &mut Session,
    count: &str,
    unit: StepUnit,
    into_calls: bool,
) -> Result<Option<Request>> {
    let count = if count.is_empty() { 1 } else { session.evaluate_integer(count)? };
    let count = count.clamp(0, u32::MAX.into()) as u32;
    Ok((count > 0).then(|| Motion::Step { unit, into_calls, count }.into()))
}

fn finish(session: &mut Session, arguments: &str, direction: Direction) -> Result<Option<Request>> {
    if !arguments.is_empty() {
        bail!("The \"finish\" command does not take any arguments.");
    }
    let frame = session.engine.selected_frame()?;
    let has_caller = session.engine.frame(frame.focus.at_level(frame.focus.level + 1)).is_ok();
    if has_caller && session.is_interactive() {
        session.write(match direction {
            Direction::Forward => "Run till exit from ",
            Direction::Reverse => "Run back to call of ",
        });
        stack::print_frame(session, &frame, Show::Numbered)?;
    }
    Ok(Some(Motion::Finish.into()))
}

fn until(_: &mut Session, location: &str, _: Direction) -> Result<Option<Request>> {
    let motion =
        if location.is_empty() { Motion::UntilNextLine } else { Motion::Until(location.into()) };
    Ok(Some(motion.into()))
}

fn advance(_: &mut Session, location: &str, _: Direction) -> Result<Option<Request>> {
    if location.is_empty() {
        bail!("Argument required (a location).");
    }
    Ok(Some(Motion::Advance(location.into()).into()))
}

fn jump(session: &mut Session, location: &str, _: Direction) -> Result<Option<Request>> {
    if location.is_empty() {
        bail!("Argument required (starting address).");
    }
    let pc = session.engine.selected_frame()?.lookup_pc;
    let mut places = session.engine.resolve_location(location)?;
    let program = session.engine.program();
    let function = program.function_at(pc);
    let is_here = |place: &engine::Place| program.function_at(place.address) == function;
    if places.iter().any(is_here) {
        places.retain(is_here);
    }
    let [place] = &places[..] else { bail!("Unreasonable jump request") };
    if place.on_gpu != (session.engine.architecture() != machine::Architecture::X86_64) {
        bail!("A thread cannot jump between the host's code and the GPU's.");
    }
    if let Some(function) = function.as_ref().filter(|_| !is_here(place)) {
        let line = place.source.as_ref().map_or(0, |source| source.line);
        if !session
            .query(&format!("Line {line} is not in `{}'.  Jump anyway?", function.full_name()))?
        {
            bail!("Not confirmed.");
        }
    }
    chat(session, format_args!("Continuing at {:#x}.", place.address));
    Ok(Some(Motion::Jump(place.address).into()))
}

fn signal(session: &mut Session, name: &str, _: Direction) -> Result<Option<Request>> {
    let signal = signals::parse_one(session, name)?;
    match signal {
        Some(signal) => chat(session, format_args!("Continuing with signal {signal}.")),
        None => chat(session, "Continuing with no signal."),
    }
    Ok(Some(Motion::Signal(signal).into()))
}

fn work_item(session: &mut Session, text: &str, _: Direction) -> Result<Option<Request>> {
    let parts = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(']')?.split_once(')'));
    let item = match parts
        .and_then(|(group, item)| Some((group, item.trim_start().strip_prefix('[')?)))
    {
        Some((group, item)) => {
            WorkItem::InGroup { group: position(session, group)?, item: position(session, item)? }
        }
        None if text.is_empty() => bail!("Argument required (a number, or (GX,GY,GZ)[X,Y,Z])."),
        None => match u64::try_from(session.evaluate_integer(text)?) {
            Ok(flat) => WorkItem::Flat(flat),
            Err(_) => bail!("negative value"),
        },
    };
    let Some(focus) = session.engine.find_work_item(item)? else {
        return Ok(Some(Motion::WorkItem(item).into()));
    };
    session.engine.select(focus)?;
    session.execute(&format!("lane {}", focus.lane)).map(|()| None)
}

/// Coordinates that are left out are 0.
fn position(session: &mut Session, text: &str) -> Result<Dim3> {
    let mut position = [0; 3];
    for (index, part) in text.split(',').enumerate() {
        match (position.get_mut(index), u32::try_from(session.evaluate_integer(part)?)) {
            (Some(coordinate), Ok(number)) => *coordinate = number,
            _ => bail!("A position is up to three numbers, from 0 up: {text}"),
        }
    }
    Ok(position)
}

fn force_return(session: &mut Session, expression: &str) -> Result {
    let frame = session.engine.selected_frame()?;
    if frame.kind == FrameKind::Inline {
        bail!("Can not force return from an inlined function.");
    }
    let value = if expression.is_empty() { None } else { result(session, &frame, expression)? };
    let name =
        frame.function.as_ref().map_or("selected stack frame".into(), symbols::Symbol::full_name);
    session.confirm(&format!("Make {name} return now?"), "Not confirmed")?;
    session.engine.force_return(value)?;
    if session.is_interactive() {
        let caller = session.engine.selected_frame()?;
        stack::print_frame(session, &caller, Show::Selected)?;
    }
    Ok(())
}

/// The value as the frame's function would return it.
fn result(session: &mut Session, frame: &engine::Frame, expression: &str) -> Result<Option<Value>> {
    let value = session.engine.evaluate(expression)?;
    match frame.function.as_ref().and_then(|function| function.ty().target().cloned()) {
        // Assembly says nothing of its result.
        Some(ty) if matches!(ty.kind(), symbols::Kind::Unknown) => Ok(Some(value)),
        Some(ty) if values::classify::is_void(&ty) => Ok(None),
        Some(ty) => Ok(Some(value.cast(&mut session.engine.context(), &ty)?)),
        None if expression.starts_with('(') => Ok(Some(value)),
        None => bail!(
            "Return value type not available for selected stack frame.\n\
             Please use an explicit cast of the value to return."
        ),
    }
}
