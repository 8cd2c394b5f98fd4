//! The careful interpreter: one instruction, with its breakpoint and its observers.

use machine::gpu::StopReason;

use super::action::{Action, Rare};
use super::code::{Code, Site, Source};
use super::{Context, Exit, Outcome};
use crate::observe::{Observer, Observers, Step, WaveView};
use crate::transfer::MemoryAccess;

impl Context<'_> {
    pub(super) fn step(&mut self, code: &mut Code, source: &Source) -> Option<Exit> {
        self.breakpoint(source).or_else(|| self.execute(code.site(self.wave.pc, source), false))
    }

    /// Runs a wave that is not waiting to the end of its turn.
    pub(super) fn run_observed(
        &mut self,
        code: &mut Code,
        source: &Source,
        limit: u64,
        observers: &mut Observers,
    ) -> Exit {
        let tells_results = observers.list.iter().any(|each| each.sees_results());
        while self.steps < limit {
            if let Some(exit) = self.breakpoint(source) {
                return exit;
            }
            let site = code.site(self.wave.pc, source);
            if let Some(exit) = self.step_observed(site, observers, tells_results) {
                return exit;
            }
        }
        Exit::TimeUp
    }

    #[inline(always)]
    fn breakpoint(&self, source: &Source) -> Option<Exit> {
        let is_hit = !source.breakpoints.is_empty()
            && !self.wave.control.over_breakpoint
            && !self.group.kernel().launch.internal
            && source.breakpoints.contains(&self.wave.pc);
        is_hit.then(|| Exit::Stopped(Box::new(StopReason::Breakpoint)))
    }

    #[inline(always)]
    fn execute(&mut self, site: &Site, is_announced: bool) -> Option<Exit> {
        let pc = self.wave.pc;
        // The common outcome has its own arms, so that it is never built and matched.
        let exit = match &site.action {
            Action::Nothing => self.conclude(Outcome::Next, pc, site.next),
            Action::Alu(sequence) if self.wave.registers.mode.enabled().is_empty() => {
                sequence.run(&mut self.wave.registers);
                self.conclude(Outcome::Next, pc, site.next)
            }
            _ => self.execute_any(site),
        };
        let (control, will_retry) =
            (&mut self.wave.control, matches!(exit, Some(Exit::Unprepared(_))));
        (control.over_breakpoint, control.announced) = (will_retry, will_retry && is_announced);
        exit
    }

    #[inline(never)]
    fn execute_any(&mut self, site: &Site) -> Option<Exit> {
        let outcome = self.perform(&site.action, || site.next, 0);
        self.conclude(outcome, self.wave.pc, site.next)
    }

    #[inline(always)]
    fn step_observed(
        &mut self,
        site: &Site,
        observers: &mut Observers,
        tells_results: bool,
    ) -> Option<Exit> {
        let Observers { list, accesses } = observers;
        accesses.clear();
        match &site.action {
            Action::Transfer(transfer) => transfer.accesses(&self.wave.registers, accesses),
            Action::ScalarTransfer(transfer) => transfer.accesses(&self.wave.registers, accesses),
            _ => {}
        }
        let (pc, steps) = (self.wave.pc, self.steps);
        let Some(step) = self.view(pc, site, accesses) else { return self.execute(site, false) };
        if !self.wave.control.announced
            && let Some(stop) = tell(list, |each| each.before(&step))
        {
            let control = &mut self.wave.control;
            (control.over_breakpoint, control.announced) = (true, true);
            return Some(stop);
        }
        let exit = self.execute(site, true);
        let is_wanted = tells_results || site.synchronisation.is_some();
        if !is_wanted || self.steps == steps || self.wave.held.is_some() {
            return exit;
        }
        let step = self.view(pc, site, accesses)?;
        // What ends a turn by itself writes no register and no memory, so has nothing to report.
        exit.or(tell(list, |each| each.after(&step)))
    }

    /// Tells observers that the instruction at `pc`, which had to wait, is done.
    pub(super) fn tell_released(
        &mut self,
        pc: u64,
        code: &mut Code,
        observers: &mut Observers,
    ) -> Option<Exit> {
        let step = self.view(pc, code.site(pc, &self.source()), &[])?;
        tell(&mut observers.list, |each| each.after(&step))
    }

    #[inline(always)]
    fn view<'b>(
        &'b self,
        pc: u64,
        site: &'b Site,
        accesses: &'b [MemoryAccess],
    ) -> Option<Step<'b>> {
        let permute = match &site.action {
            Action::Rare(Rare::Permute(permute)) => Some(permute),
            _ => None,
        };
        Some(Step {
            wave: WaveView::new(self.wave, self.group, self.memory),
            pc,
            instruction: site.instruction.as_ref()?,
            site: site.number,
            time: self.clock + self.steps,
            accesses,
            synchronisation: site.synchronisation,
            permute,
        })
    }
}

/// Every observer is told, whichever of them is the first to stop the wave.
#[inline(always)]
fn tell(
    observers: &mut [Box<dyn Observer>],
    call: impl Fn(&mut dyn Observer) -> Option<StopReason>,
) -> Option<Exit> {
    let mut first = None;
    for observer in observers {
        if let Some(reason) = call(observer.as_mut()) {
            std::hint::cold_path();
            first.get_or_insert_with(|| Box::new(reason));
        }
    }
    first.map(Exit::Stopped)
}
