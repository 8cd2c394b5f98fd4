//! What a thread is on its way to. A plan is data: each stop of the thread moves it on.

use symbols::Type;

use super::judge::Verdict;
use super::step::Step;
use crate::stack::is_deeper;
use crate::{Cause, Engine, Place, Result, Returned, ThreadId};

pub struct Plan {
    pub goal: Goal,
    /// Where it runs freely to. A step that has none is taken by single instructions.
    pub waypoints: Vec<Waypoint>,
}

pub enum Goal {
    Step(Box<Step>),
    /// A function that returns this type has returned.
    Finish(Option<Type>),
    /// One of these is reached.
    Location(Vec<Place>),
}

#[derive(Clone, Copy)]
pub struct Waypoint {
    pub address: u64,
    pub depth: Depth,
    pub role: Role,
}

/// Tells the right call of a function from those that it makes of itself.
#[derive(Clone, Copy)]
pub enum Depth {
    Any,
    /// No deeper than this stack pointer.
    StackPointer(u64),
    /// No deeper than the frame with this canonical frame address.
    Frame(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The place that the user named, or the body of a function that is stepped into.
    Destination,
    Return,
    /// Where a signal handler returns to.
    Interrupted,
    /// In the run-time library, where an exception or a long jump is about to land.
    Escape(Escape),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escape {
    Catch,
    LongJump,
}

impl Plan {
    pub fn is_single_stepping(&self) -> bool {
        self.waypoints.is_empty()
    }
}

impl Engine {
    /// The traps that the engine needs for itself.
    pub(crate) fn planned_traps(&self) -> Vec<u64> {
        let waypoints = self.control.plans.values().flat_map(|plan| &plan.waypoints);
        let callers =
            self.control.calling.iter().map(|it| it.thread).chain(self.threads.host_threads());
        let calls = callers.filter_map(|thread| self.threads.get(thread).ok()?.calls.last());
        (waypoints.map(|waypoint| waypoint.address))
            .chain(calls.flat_map(|call| call.terminate.into_iter().chain([call.return_address])))
            .chain(self.control.seek.as_ref().map(|seek| seek.address))
            .collect()
    }

    pub(super) fn set_plan(&mut self, thread: ThreadId, plan: Plan) {
        self.breakpoints.traps.are_stale |= !plan.waypoints.is_empty();
        self.control.plans.insert(thread, plan);
    }

    pub(super) fn advance_plan(&mut self, thread: ThreadId, has_executed: bool) -> Result<Verdict> {
        let Some(plan) = self.control.plans.get(&thread) else { return Ok(Verdict::GoOn) };
        let reached = match plan.is_single_stepping() {
            true if has_executed => None,
            true => return Ok(Verdict::GoOn),
            false => match self.waypoint_reached(thread)? {
                None => return Ok(Verdict::GoOn),
                reached => reached,
            },
        };
        let pc = self.pc(thread)?;
        let Some(plan) = self.control.plans.remove(&thread) else { return Ok(Verdict::GoOn) };
        let asked_for = match &plan.goal {
            Goal::Location(places) => places.iter().find(|place| place.address == pc),
            Goal::Step(_) | Goal::Finish(_) => None,
        };
        self.hide_entered_inlines(thread, asked_for.and_then(|place| place.function.as_deref()))?;
        self.breakpoints.traps.are_stale |= reached.is_some();
        let cause = match (plan.goal, reached) {
            (goal, Some(Role::Escape(escape))) => {
                return self
                    .follow_escape(thread, Plan { goal, ..plan }, escape)
                    .map(|()| Verdict::GoOn);
            }
            (Goal::Step(step), _) => return self.advance_step(thread, *step, reached),
            (Goal::Finish(Some(ty)), _) if !self.is_diverged(thread)? => {
                Cause::Finished(self.returned(thread, ty)?)
            }
            (Goal::Finish(_), _) => Cause::Finished(None),
            (Goal::Location(_), _) => Cause::LocationReached,
        };
        if self.is_diverged(thread)? {
            return self.step_until_active(thread, cause).map(|()| Verdict::GoOn);
        }
        Ok(Verdict::Stop(cause))
    }

    fn waypoint_reached(&mut self, thread: ThreadId) -> Result<Option<Role>> {
        let (pc, architecture) = (self.pc(thread)?, self.threads.get(thread)?.architecture());
        let Some(plan) = self.control.plans.get(&thread) else { return Ok(None) };
        let needs_lane = matches!(plan.goal, Goal::Location(_));
        let here: Vec<_> = plan.waypoints.iter().filter(|it| it.address == pc).copied().collect();
        for Waypoint { depth, role, .. } in here {
            let is_too_deep = match depth {
                Depth::Any => false,
                Depth::StackPointer(limit) => {
                    is_deeper(architecture, self.stack_pointer(thread)?, limit)
                }
                Depth::Frame(limit) => is_deeper(
                    architecture,
                    self.frame(self.focus_of(thread)?)?.id.stack.offset,
                    limit,
                ),
            };
            let is_passed = needs_lane && role == Role::Destination && self.is_diverged(thread)?;
            if !is_too_deep && !is_passed {
                return Ok(Some(role));
            }
        }
        Ok(None)
    }

    pub(super) fn returned(&mut self, thread: ThreadId, ty: Type) -> Result<Option<Returned>> {
        if values::classify::is_void(&ty) {
            return Ok(None);
        }
        let focus = self.focus_of(thread)?;
        Ok(Some(match self.returned_value(focus, &ty)? {
            Some(value) => {
                Returned::Value { history: value.record(&mut self.context_at(focus))?, value }
            }
            None => Returned::Unknown(ty),
        }))
    }

    /// A signal that does not stop the program must not end a step in its handler either.
    pub(super) fn let_handler_run(&mut self, thread: ThreadId) -> Result<()> {
        if self.control.plans.get(&thread).is_some_and(Plan::is_single_stepping) {
            let depth = Depth::StackPointer(self.stack_pointer(thread)?);
            let here = Waypoint { address: self.pc(thread)?, depth, role: Role::Interrupted };
            self.control.plans.entry(thread).and_modify(|plan| plan.waypoints.push(here));
            self.breakpoints.traps.are_stale = true;
        }
        Ok(())
    }

    /// If so, the step goes on as if nothing had happened.
    pub(super) fn is_back_from_handler(&mut self, thread: ThreadId) -> Result<bool> {
        let plan = self.control.plans.get(&thread);
        let is_back = plan
            .is_some_and(|plan| plan.waypoints.iter().any(|it| it.role == Role::Interrupted))
            && self.waypoint_reached(thread)? == Some(Role::Interrupted);
        if is_back {
            self.control.plans.entry(thread).and_modify(|plan| plan.waypoints.clear());
            self.breakpoints.traps.are_stale = true;
        }
        Ok(is_back)
    }
}
