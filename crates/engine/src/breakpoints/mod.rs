//! The list of breakpoints, watchpoints and catchpoints, and changes to it.

mod catch;
mod footprint;
mod hits;
mod sites;
mod traps;
mod watch;

use std::collections::BTreeMap;

use self::catch::Catcher;
pub use self::footprint::Footprint;
use self::sites::Sites;
use self::traps::Traps;
pub use self::watch::Trigger;
use self::watch::Watcher;
use crate::error::refuse;
use crate::{
    Breakpoint, BreakpointId, BreakpointKind, BreakpointOptions, Disposition, Engine, Error, Event,
    Hit, HitDetail, NewBreakpoint, Result, ThreadId,
};

#[derive(Default)]
pub struct Breakpoints {
    records: BTreeMap<BreakpointId, Record>,
    last_shown: i32,
    last_hidden: i32,
    last_watch: u64,
    pub traps: Traps,
    /// Whether watched values may have changed without the program's doing.
    pub watches_are_stale: bool,
}

struct Record {
    public: Breakpoint,
    sites: Sites,
    watcher: Option<Watcher>,
    catcher: Catcher,
}

impl Breakpoints {
    fn get(&self, id: BreakpointId) -> Result<&Record> {
        self.records.get(&id).ok_or_else(|| no_such(id))
    }

    fn get_mut(&mut self, id: BreakpointId) -> Result<&mut Record> {
        self.records.get_mut(&id).ok_or_else(|| no_such(id))
    }

    fn those(&self, test: impl Fn(&Record) -> bool) -> Vec<BreakpointId> {
        self.records.values().filter(|it| test(it)).map(|record| record.public.id).collect()
    }
}

fn no_such(id: BreakpointId) -> Error {
    Error::Refused(format!("No breakpoint number {id}."))
}

impl Engine {
    pub fn add_breakpoint(&mut self, new: NewBreakpoint) -> Result<Breakpoint> {
        let NewBreakpoint { kind, options, allow_pending, force_condition, hidden } = new;
        if let Some(thread) = options.thread {
            self.threads.get(thread)?;
        }
        let id = BreakpointId(0);
        let public =
            Breakpoint { id, kind, options, locations: Vec::new(), hit_count: 0, hardware: false };
        let mut record =
            Record { public, sites: Sites::default(), watcher: None, catcher: Catcher::default() };
        match record.public.kind.clone() {
            BreakpointKind::Code { location } | BreakpointKind::Dprintf { location, .. } => {
                record.sites = self.anchor(&location, allow_pending)?;
                if let BreakpointKind::Code { location } | BreakpointKind::Dprintf { location, .. } =
                    &mut record.public.kind
                    && let Some(line) = record.sites.line_with_file()
                {
                    *location = line;
                }
            }
            BreakpointKind::Watch { expression, by_location, .. } => {
                record.watcher = Some(self.new_watcher(&expression, by_location)?);
            }
            BreakpointKind::Catch(catch) => record.catcher = Catcher::new(&catch)?,
        }
        self.locate(&mut record);
        self.bind_condition(&mut record, force_condition)?;
        self.arm_new_watcher(&mut record)?;

        let list = &mut self.breakpoints;
        let counter = if hidden { &mut list.last_hidden } else { &mut list.last_shown };
        *counter += if hidden { -1 } else { 1 };
        record.public.id = BreakpointId(*counter);
        let breakpoint = record.public.clone();
        list.records.insert(breakpoint.id, record);
        self.tell_of(&breakpoint, Event::BreakpointCreated);
        self.breakpoints_changed();
        Ok(breakpoint)
    }

    /// The user's, by ascending number.
    pub fn breakpoints(&self) -> Vec<Breakpoint> {
        let shown = self.breakpoints.records.range(BreakpointId(1)..);
        shown.map(|(_, record)| record.public.clone()).collect()
    }

    /// Those that scripts and front ends have made for themselves, from -1 down.
    pub fn hidden_breakpoints(&self) -> Vec<Breakpoint> {
        let hidden = self.breakpoints.records.range(..BreakpointId(0)).rev();
        hidden.map(|(_, record)| record.public.clone()).collect()
    }

    /// "No breakpoint number N." if there is none.
    pub fn breakpoint(&self, id: BreakpointId) -> Result<&Breakpoint> {
        Ok(&self.breakpoints.get(id)?.public)
    }

    pub fn delete_breakpoint(&mut self, id: BreakpointId) -> Result<()> {
        let mut record = self.breakpoints.records.remove(&id).ok_or_else(|| no_such(id))?;
        if let Some(watcher) = &mut record.watcher {
            watcher.disarm(&mut self.inferior);
        }
        self.tell_of(&record.public, Event::BreakpointDeleted);
        self.breakpoints_changed();
        Ok(())
    }

    /// A new condition must be valid at one location at least, unless `force_condition`.
    pub fn change_breakpoint(
        &mut self,
        id: BreakpointId,
        options: BreakpointOptions,
        force_condition: bool,
    ) -> Result<()> {
        if let Some(thread) = options.thread {
            self.threads.get(thread)?;
        }
        self.edit(id, |engine, record| {
            let old = std::mem::replace(&mut record.public.options, options);
            if old.condition == record.public.options.condition {
                return Ok(());
            }
            engine.bind_condition(record, force_condition).inspect_err(|_| {
                record.public.options = old;
                _ = engine.bind_condition(record, true);
            })
        })??;
        self.modified(id);
        self.breakpoints_changed();
        Ok(())
    }

    /// `location` counts from 1.
    pub fn enable_location(
        &mut self,
        id: BreakpointId,
        location: usize,
        enabled: bool,
    ) -> Result<()> {
        let record = self.breakpoints.get_mut(id)?;
        let index = location.wrapping_sub(1);
        let Some(shown) = record.public.locations.get_mut(index) else {
            return refuse(format!("Bad breakpoint location number '{location}'"));
        };
        if enabled && shown.condition_error.is_some() {
            return refuse(format!(
                "Breakpoint {id}'s condition is invalid at location {location}, cannot enable."
            ));
        }
        shown.enabled = enabled;
        record.sites.remember_enabled(index, enabled);
        self.modified(id);
        self.breakpoints_changed();
        Ok(())
    }

    pub fn set_hit_count(&mut self, id: BreakpointId, count: u32) -> Result<()> {
        if std::mem::replace(&mut self.breakpoints.get_mut(id)?.public.hit_count, count) != count {
            self.modified(id);
        }
        Ok(())
    }

    /// Works on a record while it is out of the list, so that the engine can be used meanwhile.
    fn edit<T>(
        &mut self,
        id: BreakpointId,
        work: impl FnOnce(&mut Self, &mut Record) -> T,
    ) -> Result<T> {
        let mut record = self.breakpoints.records.remove(&id).ok_or_else(|| no_such(id))?;
        let result = work(self, &mut record);
        self.breakpoints.records.insert(id, record);
        self.breakpoints.traps.are_stale = true;
        Ok(result)
    }

    fn modified(&mut self, id: BreakpointId) {
        if let Ok(breakpoint) = self.breakpoint(id).cloned() {
            self.tell_of(&breakpoint, Event::BreakpointModified);
        }
    }

    fn tell_of(&mut self, breakpoint: &Breakpoint, event: fn(Breakpoint) -> Event) {
        if breakpoint.id.0 > 0 {
            self.events.push_back(event(breakpoint.clone()));
        }
    }

    /// Threads that run in the background meet the change at once.
    fn breakpoints_changed(&mut self) {
        (self.breakpoints.traps.are_stale, self.breakpoints.watches_are_stale) = (true, true);
        if self.is_anything_running()
            && !self.control.is_ending()
            && let Err(error) = self.arm_breakpoints()
        {
            self.warn(error.to_string());
        }
    }

    /// Brings the program's traps and watches up to date, before it moves.
    pub(crate) fn arm_breakpoints(&mut self) -> Result<()> {
        if std::mem::take(&mut self.breakpoints.watches_are_stale) {
            self.refresh_watchers();
        }
        if self.breakpoints.traps.are_stale {
            self.arm_catchpoints()?;
            self.sync_traps()?;
        }
        Ok(())
    }

    /// Deletes or disables what has had its stop.
    pub(crate) fn dispose_of(&mut self, hits: &[Hit]) {
        for Hit { breakpoint, detail, .. } in hits {
            let Ok(current) = self.breakpoint(breakpoint.id) else { continue };
            let mut options = current.options.clone();
            // It may have been deleted meanwhile, which leaves nothing to do.
            _ = match (options.disposition, detail) {
                (Disposition::Delete, _) | (_, HitDetail::OutOfScope) => {
                    self.delete_breakpoint(breakpoint.id)
                }
                (Disposition::Disable(stops), _) => {
                    options.disposition = Disposition::Disable(stops.saturating_sub(1));
                    options.enabled = stops > 1;
                    self.change_breakpoint(breakpoint.id, options, true)
                }
                (Disposition::Keep, _) => Ok(()),
            };
        }
    }

    /// Deletes the watchpoints that mean nothing without a thread's frames, registers or scratch.
    pub(crate) fn drop_watchpoints_of(&mut self, thread: ThreadId) {
        let is_watching =
            |record: &Record| record.watcher.as_ref().is_some_and(|it| it.thread() == Some(thread));
        for id in self.breakpoints.those(is_watching) {
            if !self.control.is_ending() {
                if self.edit(id, Self::outlive_wave).unwrap_or(false) {
                    self.modified(id);
                    continue;
                }
                self.notice(format!(
                    "\nWatchpoint {id} deleted because the program has left the block in\n\
                     which its expression is valid."
                ));
            }
            _ = self.delete_breakpoint(id);
        }
    }

    /// Deletes what means nothing without a thread that has ended.
    pub(crate) fn drop_breakpoints_of(&mut self, thread: ThreadId) {
        self.drop_watchpoints_of(thread);
        for id in self.breakpoints.those(|record| record.public.options.thread == Some(thread)) {
            self.notice(format!(
                "Thread-specific breakpoint {id} deleted - thread {thread} no longer in the \
                 thread list."
            ));
            _ = self.delete_breakpoint(id);
        }
    }

    /// A new program, or a new image of one, has no traps in it.
    pub(crate) fn forget_armed_traps(&mut self) {
        self.breakpoints.traps = Traps::default();
        self.breakpoints.traps.are_stale = true;
    }

    /// Once the symbols of a new program are in place.
    pub(crate) fn rebind_breakpoints(&mut self) {
        for id in self.breakpoints.those(|_| true) {
            _ = self.edit(id, |engine, record| {
                record.catcher.forget_dispatches();
                engine.rebind_watcher(record);
            });
        }
        self.breakpoints.watches_are_stale = true;
    }

    pub(crate) fn reset_hit_counts(&mut self) {
        for id in self.breakpoints.those(|_| true) {
            _ = self.set_hit_count(id, 0);
        }
    }
}
