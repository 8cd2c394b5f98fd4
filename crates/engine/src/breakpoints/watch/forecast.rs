//! Says whether a stop could be a hit, without counting it or changing what is watched.

use machine::gpu::Access;
use machine::{Address, LaneMask};
use values::Value;

use super::{Reading, Standpoint, is_same, read};
use crate::breakpoints::hits::Condition;
use crate::{BreakpointId, Engine, Result, ThreadId};

/// A watchpoint, just before an instruction.
pub struct Glimpse {
    id: BreakpointId,
    seen: Seen,
    is_condition_met: bool,
}

enum Seen {
    Value(Option<Value>, Vec<(Address, u64)>),
    Hidden,
    Gone,
}

impl Engine {
    pub(crate) fn has_sites(&self) -> bool {
        !self.breakpoints.traps.sites.is_empty()
    }

    pub(crate) fn has_site_at(&self, pc: u64) -> bool {
        self.breakpoints.traps.sites.contains_key(&pc)
    }

    /// Whether anything but code can stop a wave.
    pub(crate) fn watches_anything(&self) -> bool {
        self.breakpoints.traps.catch_nan || !self.enabled_watchers().is_empty()
    }

    fn enabled_watchers(&self) -> Vec<BreakpointId> {
        self.breakpoints.those(|it| it.watcher.is_some() && it.public.options.enabled)
    }

    /// Whether a breakpoint at the wave's PC has its condition met.
    pub(crate) fn could_break(&mut self, thread: ThreadId) -> Result<bool> {
        let (pc, lanes) = (self.pc(thread)?, self.active_lanes(thread)?);
        for (id, index) in self.breakpoints.traps.sites.get(&pc).cloned().unwrap_or_default() {
            let record = self.breakpoints.get(id)?;
            let Some(site) = record.sites.list.get(index) else { continue };
            if record.public.options.thread.is_some_and(|only| only != thread) {
                continue;
            }
            let (function, condition) = (site.function.clone(), site.condition.clone());
            if condition.is_none() || lanes.is_empty() {
                return Ok(true);
            }
            if let Some(function) = &function {
                self.hide_entered_inlines(thread, Some(&function.full_name()))?;
            }
            let focus = self.focus_of(thread)?;
            let chosen = self.lanes_where(id, &Condition::Parsed(condition), focus, lanes);
            self.set_hidden_frames(thread, 0)?;
            if !chosen.is_ok_and(LaneMask::is_empty) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `lanes` are those that are about to make an access, if the instruction is known to.
    pub(crate) fn glimpse_watchers(
        &mut self,
        thread: ThreadId,
        lanes: Option<LaneMask>,
    ) -> Result<Vec<Glimpse>> {
        let is_access = lanes.is_some();
        let lanes = lanes.map_or_else(|| self.active_lanes(thread), Ok)?;
        let mut glimpses = Vec::new();
        for id in self.enabled_watchers() {
            let Some(watcher) = &self.breakpoints.get(id)?.watcher else { continue };
            if !is_access && !watcher.is_stepped {
                continue;
            }
            let (condition, visitor) = (watcher.condition.clone(), self.focus_of(thread)?);
            let focus = match condition.as_ref().and_then(|condition| condition.block()) {
                Some(block) => self.frame_executing(visitor, block),
                None => Some(visitor),
            };
            let is_condition_met = focus.filter(|_| !lanes.is_empty()).is_none_or(|focus| {
                let chosen = self.lanes_where(id, &Condition::Parsed(condition), focus, lanes);
                !chosen.is_ok_and(LaneMask::is_empty)
            });
            glimpses.push(Glimpse { id, seen: self.see(id, thread), is_condition_met });
        }
        Ok(glimpses)
    }

    /// Just after the instruction.
    pub(crate) fn could_any_watcher_stop(&mut self, thread: ThreadId, before: &[Glimpse]) -> bool {
        before.iter().any(|Glimpse { id, seen, is_condition_met }| {
            let sees_reads = self.breakpoints.get(*id).is_ok_and(|it| it.access() != Access::Write);
            match (seen, self.see(*id, thread)) {
                (Seen::Gone, _) => true,
                (Seen::Value(old, old_place), Seen::Value(new, place)) => {
                    let has_changed = !is_same(old.as_ref(), new.as_ref());
                    *old_place != place || *is_condition_met && (has_changed || sees_reads)
                }
                _ => false,
            }
        })
    }

    fn see(&mut self, id: BreakpointId, visitor: ThreadId) -> Seen {
        let watcher = self.breakpoints.get(id).ok().and_then(|record| record.watcher.as_ref());
        let Some((subject, owner)) = watcher.map(|it| (it.subject.clone(), it.owner)) else {
            return Seen::Hidden;
        };
        match self.standpoint(owner, self.focus_of(visitor).ok()) {
            Standpoint::In(focus) => {
                let Reading { value, contents, .. } = read(&subject, self.context_or_files(focus));
                Seen::Value(value, contents)
            }
            Standpoint::Hidden => Seen::Hidden,
            Standpoint::Gone => Seen::Gone,
        }
    }
}
