//! Stopping and resuming waves, and what makes them stop.

use machine::gpu::{Resume, Watch, WatchId, WaveId};
use machine::{Address, Space};

use super::Simulator;
use crate::observe::{NanCatcher, Watches};
use crate::{Error, Event, Result};

impl Simulator {
    pub fn set_debugger(&mut self, attached: bool) {
        self.surroundings.debugger = attached;
    }

    /// Holds waves, with no event. Those that have ended are passed over.
    pub fn stop(&mut self, waves: &[WaveId]) {
        self.is_flowing = false;
        for id in waves {
            if let Some((group, index)) = self.worker.locate(*id) {
                self.worker.groups[group].stopped |= 1 << index;
            }
        }
    }

    /// `over_breakpoint` lasts until the wave has executed its instruction, however often it is
    /// stopped meanwhile. A wave that is stepped goes before all others.
    pub fn resume(&mut self, waves: &[(WaveId, Resume)]) {
        for &(id, resume) in waves {
            let Some((group, index)) = self.worker.locate(id) else { continue };
            let group = &mut self.worker.groups[group];
            let wave = &mut group.waves[index as usize];
            let control = &mut wave.control;
            let signal = resume.signal.filter(|_| self.past.is_none());
            if let (Some(fault), Some(_)) = (control.fault.take(), signal) {
                control.halted = true;
                let dispatch = group.shared.kernel().dispatch().id;
                self.events.push_back(Event::FaultDelivered { wave: id, dispatch, fault: *fault });
            }
            if control.halted {
                continue;
            }
            control.stepping = resume.step;
            // A wave that waits in an instruction is past that one's breakpoint already.
            control.over_breakpoint |= resume.over_breakpoint && wave.held.is_none();
            group.stopped &= !(1 << index);
            if resume.step && self.past.is_none() {
                self.policy.urgent.push(id);
            }
        }
    }

    pub fn allow_new_waves(&mut self, allowed: bool) {
        self.is_flowing |= allowed && !self.allows_new_waves;
        self.allows_new_waves = allowed;
    }

    /// Runs the resumed waves until each stops, waits, ends or uses up a bounded slice.
    /// In the past it does nothing.
    pub fn settle(&mut self) {
        if self.past.is_some() {
            return;
        }
        self.log_copies();
        let (mut shift, policy, _) = self.shift();
        policy.settle(&mut shift);
        self.surroundings.memory.look_again();
        self.tend_history();
        self.events.extend(self.worker.events.drain(..));
    }

    /// Breakpoints are kept beside the code, and never show in memory.
    pub fn insert_breakpoint(&mut self, address: u64) -> Result<()> {
        if !self.surroundings.memory.has_code(address, 1) || !address.is_multiple_of(4) {
            return Err(Error::Memory(Address::global(address)));
        }
        if self.surroundings.breakpoints.insert(address) {
            self.each_code(|code| code.forget_blocks_at(address));
        }
        Ok(())
    }

    pub fn remove_breakpoint(&mut self, address: u64) {
        if self.surroundings.breakpoints.remove(&address) {
            self.each_code(|code| code.forget_blocks_at(address));
        }
    }

    /// Global memory need not be mapped yet. Any other space needs an owner.
    pub fn insert_watch(&mut self, id: WatchId, mut watch: Watch) -> Result<()> {
        watch.address = watch.address.resolve_generic();
        if watch.address.space != Space::Global && watch.owner.is_none() {
            return Err(Error::Memory(watch.address));
        }
        self.change_watches(|watches| watches.push((id, watch)));
        Ok(())
    }

    pub fn remove_watch(&mut self, id: WatchId) {
        self.change_watches(|watches| watches.retain(|(other, _)| *other != id));
    }

    fn change_watches(&mut self, change: impl FnOnce(&mut Vec<(WatchId, Watch)>)) {
        let mut watches = self.observers.remove::<Watches>().unwrap_or_default();
        change(&mut watches.0);
        if !watches.0.is_empty() {
            self.add_observer(watches);
        }
    }

    /// Whether to stop a wave just after an instruction makes a NaN of operands that are not NaNs.
    pub fn catch_nan(&mut self, on: bool) {
        self.observers.remove::<NanCatcher>();
        if on {
            self.add_observer(NanCatcher::default());
        }
    }
}
