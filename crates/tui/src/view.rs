//! What the windows show, gathered from the engine.

use std::collections::HashMap;

use commands::{Session, code, source};
use engine::{Frame, LaneState, ThreadState};
use machine::Register;
use symbols::Position;
use values::{Context, PrintOptions};

use crate::choices::{Choices, Layout};

/// How many instructions are listed on each side of the current one.
const INSTRUCTIONS_AROUND: usize = 200;

#[derive(Default)]
pub struct View {
    pub listings: Vec<Listing>,
    /// Empty on a host thread.
    pub lanes: Vec<LaneState>,
    pub lane: usize,
    pub watches: Vec<Watch>,
    pub status: String,
}

#[derive(Default)]
pub struct Listing {
    pub title: String,
    pub rows: Vec<Row>,
    /// The row to keep in view.
    pub centre: usize,
}

pub struct Row {
    /// A line number or an address.
    pub label: String,
    pub text: String,
    pub is_current: bool,
    pub has_breakpoint: bool,
    /// How many stopped waves stand here.
    pub waves: usize,
}

pub struct Watch {
    pub expression: String,
    /// One for each lane, or just one on a host thread.
    pub texts: Vec<String>,
}

impl View {
    pub fn of(session: &mut Session) -> Self {
        let frame = session.engine.selected_frame().ok();
        let choices = session.shell.state::<Choices>();
        let (layout, mut expressions) = (choices.borrow().layout, choices.borrow().watches.clone());
        let waves = waves_by_pc(session);
        let source =
            source_listing(session, frame.as_ref(), &waves).filter(|_| layout != Layout::Assembly);
        let wants_assembly = layout != Layout::Source || source.is_none();
        let assembly = frame
            .as_ref()
            .filter(|_| wants_assembly)
            .map(|it| assembly_listing(session, it, &waves));
        let listings = source.into_iter().chain(assembly).collect();
        let status = status(session, frame.as_ref());
        let Some(frame) = frame else { return Self { listings, status, ..Self::default() } };

        let lanes = session.engine.lanes(frame.focus.thread).unwrap_or_default();
        if expressions.is_empty() {
            expressions =
                variables::in_scope(&frame).iter().map(|symbol| symbol.name().into()).collect();
        }
        let watches =
            expressions.into_iter().map(|it| watch(session, &frame, &lanes, it)).collect();
        Self { listings, lanes, lane: frame.focus.lane as usize, watches, status }
    }
}

fn waves_by_pc(session: &mut Session) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    for thread in
        session.engine.threads().unwrap_or_default().iter().filter(|it| it.wave().is_some())
    {
        if let Ok(Some(Ok(pc))) = session
            .engine
            .read_register(thread.focus(), Register::Pc)
            .map(|it| it.map(TryInto::try_into))
        {
            *counts.entry(u64::from_le_bytes(pc)).or_default() += 1;
        }
    }
    counts
}

fn breakpoint_places(session: &Session) -> Vec<engine::Place> {
    let enabled = session.engine.breakpoints().into_iter().filter(|it| it.options.enabled);
    enabled.flat_map(|it| it.locations).filter(|it| it.enabled).map(|it| it.place).collect()
}

fn source_listing(
    session: &mut Session,
    frame: Option<&Frame>,
    waves: &HashMap<u64, usize>,
) -> Option<Listing> {
    let centre = match frame {
        Some(frame) => frame.source.clone()?,
        None => session.engine.default_source()?,
    };
    let line_here =
        |position: Option<Position>| position.filter(|it| it.file == centre.file).map(|it| it.line);
    let breakpoints: Vec<u32> =
        breakpoint_places(session).into_iter().filter_map(|it| line_here(it.source)).collect();
    // A wave in an inlined function counts at the innermost line that is in this file.
    let mut counts = HashMap::<u32, usize>::new();
    for (&pc, &count) in waves {
        if let Some(line) =
            session.engine.program().frames_at(pc).into_iter().find_map(|it| line_here(it.position))
        {
            *counts.entry(line).or_default() += count;
        }
    }
    let text = source::text(session, &centre.file)?;
    let rows = text.iter().zip(1..).map(|(text, line)| Row {
        label: line.to_string(),
        text: text.clone(),
        is_current: frame.is_some() && line == centre.line,
        has_breakpoint: breakpoints.contains(&line),
        waves: counts.get(&line).copied().unwrap_or(0),
    });
    Some(Listing {
        title: centre.file.name().into(),
        rows: rows.collect(),
        centre: centre.line.saturating_sub(1) as usize,
    })
}

fn assembly_listing(session: &mut Session, frame: &Frame, waves: &HashMap<u64, usize>) -> Listing {
    let breakpoints = breakpoint_places(session);
    let start = code::instructions_before(session, frame.pc, INSTRUCTIONS_AROUND);
    let first = code::instruction_at(session, start).ok();
    let instructions =
        std::iter::successors(first, |it| code::instruction_at(session, it.end()).ok());
    let rows = instructions.take(2 * INSTRUCTIONS_AROUND).map(|it| Row {
        label: it.symbol.map_or_else(
            || format!("{:#x}", it.address),
            |(_, offset)| format!("{:#x} <+{offset}>", it.address),
        ),
        text: it.text,
        is_current: it.address == frame.pc,
        has_breakpoint: breakpoints.iter().any(|place| place.address == it.address),
        waves: waves.get(&it.address).copied().unwrap_or(0),
    });
    let rows: Vec<Row> = rows.collect();
    let centre = rows.iter().position(|row| row.is_current).unwrap_or(0);
    Listing { title: frame.name.clone().unwrap_or_else(|| "??".into()), rows, centre }
}

fn watch(session: &mut Session, frame: &Frame, lanes: &[LaneState], expression: String) -> Watch {
    let parsed = values::Expression::parse(&mut session.engine.context(), &expression);
    let in_lane = |lane: usize| {
        let cx = &mut session.engine.context_at(frame.focus.in_lane(lane as u32));
        let options = PrintOptions {
            pretty_structures: false,
            pretty_arrays: false,
            elements: 16,
            ..cx.state().print
        };
        let text = match &parsed {
            _ if lanes.get(lane) == Some(&LaneState::Unused) => Ok(String::new()),
            Ok(parsed) => {
                parsed.evaluate(cx).and_then(|value| values::format_bare(cx, &value, &options))
            }
            Err(_) => Ok("<not in scope>".into()),
        };
        text.unwrap_or_else(|error| format!("<{error}>"))
    };
    Watch { texts: (0..lanes.len().max(1)).map(in_lane).collect(), expression }
}

fn status(session: &mut Session, frame: Option<&Frame>) -> String {
    let thread =
        session.engine.selection().and_then(|focus| session.engine.thread(focus.thread).ok());
    let Some(thread) = thread else { return "No process".into() };
    let place = match (frame, thread.state) {
        (Some(frame), _) => {
            format!("in {} at {:#x}", frame.name.as_deref().unwrap_or("??"), frame.pc)
        }
        (None, ThreadState::Running) => "running".into(),
        (None, _) => "exited".into(),
    };
    format!("Thread {}: {} {place}", thread.id, thread.lane_target_id(thread.lane))
}
