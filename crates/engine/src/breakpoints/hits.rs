//! Decides whether a thread that has met a breakpoint stops, and for which lanes.

use std::rc::Rc;

use machine::LaneMask;
use values::Expression;

use crate::{BreakpointId, BreakpointKind, Engine, Focus, Hit, HitDetail, Result, ThreadId};

/// A breakpoint that a thread has met, before its restrictions are applied.
pub struct Encounter {
    pub id: BreakpointId,
    /// Where its condition is evaluated. The lane is any.
    pub focus: Focus,
    /// `None` on a host thread.
    pub lanes: Option<LaneMask>,
    pub condition: Condition,
    pub detail: HitDetail,
}

pub enum Condition {
    /// As bound to the site or the watchpoint, if there is one.
    Parsed(Option<Rc<Expression>>),
    /// To be parsed where the thread stands.
    Here,
}

impl Engine {
    /// The breakpoints at the thread's PC that stop it.
    pub(crate) fn code_hits(&mut self, thread: ThreadId, pc: u64) -> Result<Vec<Hit>> {
        let Some(sites) = self.breakpoints.traps.sites.get(&pc).cloned() else {
            return Ok(Vec::new());
        };
        let lanes = self.lanes_in_action(thread)?;
        if self.settings.lane_divergence && lanes.is_some_and(LaneMask::is_empty) {
            return Ok(Vec::new());
        }
        let (mut hits, mut shown) = (Vec::new(), usize::MAX);
        for (id, index) in sites {
            // A hook may have changed the breakpoints.
            let Ok(record) = self.breakpoints.get(id) else { continue };
            let Some(site) = record.sites.list.get(index).filter(|site| site.address == pc) else {
                continue;
            };
            let (function, mut condition) =
                (site.function.clone(), Condition::Parsed(site.condition.clone()));
            let mut detail =
                HitDetail::Code { location: (record.sites.list.len() > 1).then_some(index + 1) };
            if let BreakpointKind::Catch(catch) = record.public.kind.clone() {
                let Some(caught) = self.caught_in_code(id, &catch, thread)? else { continue };
                (detail, condition) = (caught, Condition::Here);
            }
            match &function {
                Some(function) => self.hide_entered_inlines(thread, Some(&function.full_name()))?,
                None => self.set_hidden_frames(thread, 0)?,
            }
            let focus = self.focus_of(thread)?;
            if let Some(hit) = self.count_hit(Encounter { id, focus, lanes, condition, detail })? {
                shown = shown.min(self.threads.get(thread)?.hidden_frames);
                hits.push(hit);
            }
        }
        if !hits.is_empty() {
            self.set_hidden_frames(thread, shown)?;
        }
        Ok(hits)
    }

    /// A wave's active lanes.
    pub(crate) fn lanes_in_action(&mut self, thread: ThreadId) -> Result<Option<LaneMask>> {
        let is_wave = self.threads.get(thread)?.wave().is_some();
        is_wave.then(|| self.active_lanes(thread)).transpose()
    }

    /// Applies the thread restriction, the hooks, the condition and the ignore count, in ROCgdb's
    /// order.
    pub(super) fn count_hit(&mut self, encounter: Encounter) -> Result<Option<Hit>> {
        let Encounter { id, focus, lanes, condition, detail } = encounter;
        if self.breakpoint(id)?.options.thread.is_some_and(|only| only != focus.thread) {
            return Ok(None);
        }
        let lane = lanes.filter(|it| !it.contains(focus.lane)).and_then(LaneMask::lowest);
        let focus = focus.in_lane(lane.unwrap_or(focus.lane));
        let hooks = self.hooks.clone();
        let all_agree = |engine: &mut Self| hooks.iter().all(|it| it.should_stop(engine, id));
        if !self.with_focus(focus, all_agree)? {
            return Ok(None);
        }
        let candidates = lanes.filter(|it| !it.is_empty()).unwrap_or(LaneMask(1 << focus.lane));
        let chosen = self.lanes_where(id, &condition, focus, candidates).unwrap_or_else(|error| {
            self.notice(format!("Error in testing breakpoint condition {id}:\n{error}"));
            candidates
        });
        let Some(first) = chosen.lowest() else { return Ok(None) };

        let Ok(record) = self.breakpoints.get_mut(id) else { return Ok(None) };
        let ignore_count = &mut record.public.options.ignore_count;
        let is_ignored = *ignore_count > 0;
        *ignore_count = ignore_count.saturating_sub(1);
        record.public.hit_count = record.public.hit_count.saturating_add(1);
        let breakpoint = record.public.clone();
        self.modified(id);
        if is_ignored {
            return Ok(None);
        }
        if let BreakpointKind::Dprintf { format, .. } = &breakpoint.kind {
            let focus = focus.in_lane(if chosen.contains(focus.lane) { focus.lane } else { first });
            self.with_focus(focus, |engine| {
                hooks.iter().for_each(|it| it.dprintf(engine, format))
            })?;
            return Ok(None);
        }
        Ok(Some(Hit { breakpoint, lanes: lanes.map(|lanes| LaneMask(lanes.0 & chosen.0)), detail }))
    }

    pub(super) fn lanes_where(
        &mut self,
        id: BreakpointId,
        condition: &Condition,
        focus: Focus,
        lanes: LaneMask,
    ) -> Result<LaneMask> {
        let text = || self.breakpoint(id).ok()?.options.condition.clone();
        let expression = match condition {
            Condition::Parsed(expression) => expression.clone(),
            Condition::Here => match text() {
                Some(text) => Some(Rc::new(Expression::parse(&mut self.context_at(focus), &text)?)),
                None => None,
            },
        };
        let Some(expression) = expression else { return Ok(lanes) };
        let mut context = self.context_at(focus);
        let mut chosen = LaneMask::default();
        for lane in lanes.iter() {
            context.set_lane(lane);
            chosen.0 |= u64::from(expression.is_true(&mut context)?) << lane;
        }
        Ok(chosen)
    }
}
