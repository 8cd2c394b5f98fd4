//! The careful interpreter: one instruction, with its breakpoint and its observers.

use machine::gpu::StopReason;

use super::action::{Action, Rare};
use super::code::{Code, Site, Source};
use super::{Context, Exit};
use crate::observe::{Observers, Step, Synchronisation, WaveView};
use crate::transfer::MemoryAccess;

impl Context<'_> {
    pub(super) fn step(
        &mut self,
        code: &mut Code,
        source: &Source,
        observers: Option<&mut Observers>,
    ) -> Option<Exit> {
        let pc = self.wave.pc;
        let may_break = !self.wave.control.over_breakpoint && !self.group.kernel().launch.internal;
        if may_break && source.breakpoints.contains(&pc) {
            return Some(Exit::Stopped(Box::new(StopReason::Breakpoint)));
        }
        let site = code.site(pc, source);
        match observers {
            Some(observers) => self.step_observed(site, observers),
            None => self.execute(site, false),
        }
    }

    #[inline]
    fn execute(&mut self, site: &Site, is_announced: bool) -> Option<Exit> {
        let outcome = self.perform(&site.action, || site.next, 0);
        let exit = self.conclude(outcome, self.wave.pc, site.next);
        let (control, will_retry) =
            (&mut self.wave.control, matches!(exit, Some(Exit::Unprepared(_))));
        (control.over_breakpoint, control.announced) = (will_retry, will_retry && is_announced);
        exit
    }

    fn step_observed(&mut self, site: &Site, observers: &mut Observers) -> Option<Exit> {
        let Observers { list, accesses } = observers;
        accesses.clear();
        match &site.action {
            Action::Transfer(transfer) => transfer.accesses(&self.wave.registers, accesses),
            Action::ScalarTransfer(transfer) => {
                accesses.push(transfer.access(&self.wave.registers))
            }
            _ => {}
        }
        let (pc, steps) = (self.wave.pc, self.steps);
        let Some(step) = self.view(pc, site, accesses) else { return self.execute(site, false) };
        if !self.wave.control.announced {
            // Every observer sees every step, whichever of them stops the wave.
            let stop =
                list.iter_mut().filter_map(|each| each.before(&step)).reduce(|first, _| first);
            if let Some(reason) = stop {
                let control = &mut self.wave.control;
                (control.over_breakpoint, control.announced) = (true, true);
                return Some(Exit::Stopped(Box::new(reason)));
            }
        }
        let exit = self.execute(site, true);
        if self.steps == steps || self.wave.held.is_some() {
            return exit;
        }
        let step = self.view(pc, site, accesses)?;
        let stop = list.iter_mut().filter_map(|each| each.after(&step)).reduce(|first, _| first);
        // What ends a turn by itself writes no register and no memory, so has nothing to report.
        exit.or(stop.map(|reason| Exit::Stopped(Box::new(reason))))
    }

    /// Tells observers that the instruction at `pc`, which had to wait, is done.
    pub(super) fn tell_released(
        &mut self,
        pc: u64,
        code: &mut Code,
        observers: &mut Observers,
    ) -> Option<Exit> {
        let step = self.view(pc, code.site(pc, &self.source()), &[])?;
        let stops = observers.list.iter_mut().filter_map(|each| each.after(&step));
        stops.reduce(|first, _| first).map(|reason| Exit::Stopped(Box::new(reason)))
    }

    #[inline(always)]
    fn view<'b>(
        &'b self,
        pc: u64,
        site: &'b Site,
        accesses: &'b [MemoryAccess],
    ) -> Option<Step<'b>> {
        let (synchronisation, permute) = match &site.action {
            Action::Barrier => (Some(Synchronisation::Barrier), None),
            Action::Rare(Rare::SignalBarrier { .. }) => {
                (Some(Synchronisation::BarrierSignal), None)
            }
            Action::Rare(Rare::WaitForBarrier) => (Some(Synchronisation::BarrierWait), None),
            Action::Rare(Rare::Sync(_)) => (Some(Synchronisation::Grid), None),
            Action::Rare(Rare::Fence) => (Some(Synchronisation::Cache), None),
            Action::Rare(Rare::Permute(permute)) => (None, Some(permute)),
            _ => (None, None),
        };
        Some(Step {
            wave: WaveView::new(self.wave, self.group, self.memory),
            pc,
            instruction: site.instruction.as_ref()?,
            site: site.number,
            time: self.clock + self.steps,
            accesses,
            synchronisation,
            permute,
        })
    }
}
