//! Finds where a step backwards ends, from the instructions that its wave has executed.
//!
//! A step forwards ends at the first statement of another line. So a step backwards ends at the
//! first of the latest run of statements that share a line: each then undoes the other.

use std::rc::Rc;

use machine::gpu::WaveId;
use rustc_hash::FxHashMap;
use symbols::{Block, Position};
use target::{Footprint, Moment};

use crate::error::refuse;
use crate::instruction::Effect;
use crate::{Engine, Focus, FrameId, FrameKind, Motion, Result, StepUnit};

/// How many footprints are asked for at once: few at first, since most steps are short.
const SHORTEST_TRAIL: u64 = 1 << 10;
const LONGEST_TRAIL: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Destination {
    pub moment: Moment,
    pub wave: Option<WaveId>,
    /// `None` where history, or the wave, begins.
    pub step: Option<StepEnd>,
    pub may_pass_breakpoint: bool,
}

#[derive(Clone, Copy)]
pub struct StepEnd {
    pub hidden_frames: usize,
    /// The frame that the step began in.
    pub left: Option<FrameId>,
}

pub struct Walk {
    wave: WaveId,
    /// The lane that must be active for an instruction to count.
    lane: Option<u32>,
    left: Option<FrameId>,
    pace: Pace,
    /// The footprints from here on have been seen.
    seen: Moment,
    trail_length: u64,
    has_passed_breakpoint: bool,
    spots: FxHashMap<u64, Rc<Spot>>,
}

/// What the debug information says about an instruction.
struct Spot {
    /// Its real function, and then each one that is inlined there.
    scopes: Vec<Scope>,
    has_line: bool,
    starts_statement: bool,
    has_breakpoint: bool,
}

#[derive(Clone, PartialEq)]
struct Scope {
    function: Block,
    line: Option<Position>,
    is_skipped: bool,
}

/// What is sought, and how far the search has come.
struct Pace {
    aim: Aim,
    into_calls: bool,
    /// How many steps follow this one.
    remaining: u32,
    /// The current frame: how many calls deep it is, and its part of `Spot::scopes`.
    depth: u32,
    functions: Vec<Block>,
    /// The earliest statement so far of the line that is being undone.
    statement: Option<Statement>,
}

#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Instruction,
    Line,
    /// The last instruction before the current frame began.
    Caller,
    /// The frame is left, but the lane was inactive there.
    ActiveLane,
}

struct Statement {
    end: End,
    depth: u32,
    scope: Option<Scope>,
    /// Whether the line has code just before it.
    is_mid_line: bool,
}

/// A moment, and how many of the inlined frames there are not shown.
type End = (Moment, usize);

impl Engine {
    pub(super) fn begin_walk(&mut self, motion: &Motion, now: Moment) -> Result<Walk> {
        let Some(lane) = self.lane_of(self.selection) else {
            return refuse("The host program cannot go back. Select a wave.");
        };
        let mut focus = self.focus()?;
        let (aim, into_calls, count) = match *motion {
            Motion::Step { unit, into_calls, count } => {
                focus = focus.at_level(0);
                (
                    if unit == StepUnit::Line { Aim::Line } else { Aim::Instruction },
                    into_calls,
                    count,
                )
            }
            _ if self.frame(focus.at_level(focus.level + 1)).is_ok() => (Aim::Caller, false, 1),
            _ => return refuse("\"finish\" not meaningful in the outermost frame."),
        };
        let remaining = count.saturating_sub(1);
        let mut pace =
            Pace { aim, into_calls, remaining, depth: 0, functions: Vec::new(), statement: None };
        // A wave that has ended has no frame, and goes back to its kernel's last line.
        let left = match self.threads.get(focus.thread)?.exited {
            true => None,
            false => Some(self.enter_frame(&mut pace, lane.wave, focus)?),
        };
        Ok(Walk {
            wave: lane.wave,
            lane: self.settings.lane_divergence.then_some(lane.index),
            left,
            pace,
            seen: now,
            trail_length: SHORTEST_TRAIL,
            has_passed_breakpoint: false,
            spots: FxHashMap::default(),
        })
    }

    fn enter_frame(&mut self, pace: &mut Pace, wave: WaveId, focus: Focus) -> Result<FrameId> {
        let (frame, real) = (self.frame(focus)?, self.level(focus)?.real);
        pace.depth = self.history()?.call_depth(wave)?.saturating_sub(real as u32);
        let shown = if frame.kind == FrameKind::Inline { frame.id.inline_depth + 1 } else { 1 };
        pace.functions = self.spot(frame.lookup_pc).functions(shown);
        Ok(frame.id)
    }

    /// Looks at one more stretch of the wave's trail.
    pub(super) fn walk_further(&mut self, walk: &mut Walk) -> Result<Option<Destination>> {
        let trail = self.history()?.trail(walk.wave, walk.seen, walk.trail_length)?;
        walk.trail_length = (walk.trail_length * 8).min(LONGEST_TRAIL);
        if trail.is_empty() {
            let statement = walk.pace.statement.take().filter(|_| walk.pace.remaining == 0);
            return Ok(Some(walk.destination(statement.map(|it| it.end))));
        }
        let activity = self.activity(&trail, walk.lane);
        for (footprint, is_active) in trail.iter().zip(activity).rev() {
            let pc = footprint.pc;
            let spot = walk.spots.entry(pc).or_insert_with(|| Rc::new(self.spot(pc))).clone();
            walk.seen = footprint.moment;
            walk.has_passed_breakpoint |= spot.has_breakpoint;
            if let Some(end) = walk.pace.undo(footprint, &spot, is_active) {
                return Ok(Some(walk.destination(Some(end))));
            }
        }
        Ok(None)
    }

    /// Whether the lane took part in each instruction, as the source has it.
    fn activity(&self, trail: &[Footprint], lane: Option<u32>) -> Vec<bool> {
        let is_on = |footprint: &Footprint| lane.is_none_or(|lane| footprint.exec.contains(lane));
        let (mut previous, mut is_borrowed) = (None, false);
        let is_active = |footprint: &Footprint| {
            if let Some(switch) = previous.replace(*footprint).filter(|it| !is_on(it)) {
                is_borrowed =
                    is_on(footprint) && self.gpu_effect(switch.pc) == Effect::BorrowsLanes;
            }
            is_on(footprint) && !is_borrowed
        };
        trail.iter().map(is_active).collect()
    }

    fn spot(&self, pc: u64) -> Spot {
        let (program, entry) = (self.program(), self.function_entry(pc));
        let scopes = program.frames_at(pc).into_iter().rev().map(|frame| Scope {
            is_skipped: self.settings.is_skipped(&frame),
            function: frame.block.function_block(),
            line: frame.position,
        });
        let row = program.line_at(pc);
        let is_prologue = || (entry..program.after_prologue(entry)).contains(&pc);
        Spot {
            scopes: scopes.collect(),
            has_line: row.is_some(),
            starts_statement: row.is_some_and(|row| {
                row.range.start == pc && row.is_statement && !self.is_stray_copy(&row)
            }) && !is_prologue(),
            has_breakpoint: self.has_site_at(pc),
        }
    }
}

impl Walk {
    fn destination(&self, end: Option<End>) -> Destination {
        Destination {
            moment: end.map_or(self.seen, |(moment, _)| moment),
            wave: Some(self.wave),
            step: end.map(|(_, hidden_frames)| StepEnd { hidden_frames, left: self.left }),
            may_pass_breakpoint: self.has_passed_breakpoint,
        }
    }
}

impl Spot {
    fn functions(&self, count: usize) -> Vec<Block> {
        self.scopes.iter().take(count).map(|scope| scope.function.clone()).collect()
    }

    /// How many of its scopes are those of a frame. The real function always counts.
    fn shared_with(&self, functions: &[Block]) -> usize {
        let pairs = self.scopes.iter().zip(functions);
        pairs.take_while(|(scope, function)| scope.function == **function).count().max(1)
    }

    fn end(&self, footprint: &Footprint, shown: usize) -> End {
        (footprint.moment, self.scopes.len().saturating_sub(shown))
    }
}

impl Pace {
    /// Takes in the next older instruction, and gives the end of the last step once it is known.
    fn undo(&mut self, footprint: &Footprint, spot: &Spot, is_active: bool) -> Option<End> {
        let is_call = footprint.depth < self.depth;
        if is_call {
            (self.depth, self.functions) = (footprint.depth, spot.functions(usize::MAX));
        }
        match self.aim {
            Aim::Line => self.undo_line(footprint, spot, is_active),
            _ if footprint.depth > self.depth && !self.into_calls => None,
            Aim::Instruction => {
                is_active.then_some((footprint.moment, 0)).and_then(|it| self.count(it))
            }
            Aim::Caller | Aim::ActiveLane => {
                let shown = spot.shared_with(&self.functions);
                if is_call || shown < self.functions.len() {
                    self.aim = Aim::ActiveLane;
                }
                (self.aim == Aim::ActiveLane && is_active).then(|| spot.end(footprint, shown))
            }
        }
    }

    fn undo_line(&mut self, footprint: &Footprint, spot: &Spot, is_active: bool) -> Option<End> {
        if let Some(Statement { end, .. }) = self.statement.take_if(|it| it.depth > self.depth) {
            return self.count(end);
        }
        if !is_active || footprint.depth > self.depth && !self.enter_callee(footprint, spot) {
            return None;
        }
        let shared = spot.shared_with(&self.functions);
        let entered =
            spot.scopes.iter().skip(shared).take_while(|it| self.into_calls && !it.is_skipped);
        let shown = shared + entered.count();
        let (scope, depth) = (spot.scopes.get(shown - 1), footprint.depth);
        let is_same_line = |it: &Statement| it.depth == depth && it.scope.as_ref() == scope;
        if !spot.starts_statement {
            if let Some(statement) = self.statement.as_mut().filter(|it| it.depth == depth) {
                statement.is_mid_line = is_same_line(statement);
            }
            return None;
        }
        self.functions = spot.functions(shown);
        let (end, scope) = (spot.end(footprint, shown), scope.cloned());
        let later = self.statement.take().filter(|it| !is_same_line(it));
        self.statement = Some(Statement { end, depth, scope, is_mid_line: false });
        self.count(later?.end)
    }

    /// Goes into a function by its return, if steps are to enter it.
    fn enter_callee(&mut self, footprint: &Footprint, spot: &Spot) -> bool {
        let is_wanted = spot.has_line && spot.scopes.first().is_none_or(|it| !it.is_skipped);
        let enters = self.into_calls && footprint.depth == self.depth + 1 && is_wanted;
        if enters {
            (self.depth, self.functions) = (footprint.depth, spot.functions(1));
            // What follows a return in the middle of a line is no place to stop.
            self.statement.take_if(|statement| statement.is_mid_line);
        }
        enters
    }

    /// A step has ended.
    fn count(&mut self, end: End) -> Option<End> {
        let is_last = self.remaining == 0;
        self.remaining = self.remaining.saturating_sub(1);
        is_last.then_some(end)
    }
}
