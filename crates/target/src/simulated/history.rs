//! The simulated GPU's history.

use std::ops::Range;

use machine::gpu::{Lane, OtherAccess, WaveId};
use sim::{Call, Footprint, Hit, Moment, Origin, Place, Span};

use super::Simulated;
use crate::{Error, History, Result};

impl History for Simulated {
    fn set_budget(&mut self, bytes: u64) {
        self.history_budget = bytes;
        if let Some(simulator) = self.connected() {
            simulator.set_history_budget(bytes);
        }
    }

    fn span(&mut self) -> Option<Span> {
        self.connected()?.history()
    }

    fn is_in_past(&mut self) -> bool {
        self.connected().is_some_and(|simulator| simulator.is_in_past())
    }

    fn travel(&mut self, to: Moment) -> Result<()> {
        Ok(self.with_waves()?.travel(to)?)
    }

    fn next_instruction(&mut self, from: Moment) -> Option<(Moment, WaveId)> {
        self.connected()?.next_instruction(from)
    }

    fn call_depth(&mut self, wave: WaveId) -> Result<u32> {
        Ok(self.with_waves()?.view(wave)?.calls().len() as u32)
    }

    fn trail(&mut self, wave: WaveId, before: Moment, most: u64) -> Result<Vec<Footprint>> {
        Ok(self.with_waves()?.trail(wave, before, most)?)
    }

    fn stops(&mut self, within: Range<Moment>, stepped: &[WaveId]) -> Result<Vec<Hit>> {
        Ok(self.with_waves()?.stops(within, stepped)?)
    }

    fn last_access(&mut self, wanted: OtherAccess) -> Result<Option<(Moment, Lane)>> {
        Ok(self.with_waves()?.last_access(wanted)?)
    }

    fn origin(&mut self, lane: Lane, place: Place, give_up: &dyn Fn() -> bool) -> Result<Origin> {
        Ok(self.with_waves()?.origin(lane, place, give_up)?)
    }

    fn call(&mut self, call: &Call, give_up: &dyn Fn() -> bool) -> Result<Vec<u32>> {
        Ok(self.device.client(self.pid).ok_or(Error::ThreadGone)?.call(call, give_up)?)
    }
}
