//! Keeps the traps in the program equal to those that are wanted.

use rustc_hash::FxHashMap;
use symbols::Module;

use super::Record;
use crate::error::refuse;
use crate::inferior::Inferior;
use crate::{BreakpointId, Engine, Result};

#[derive(Default)]
pub struct Traps {
    /// Each with whether it is in GPU code.
    inserted: FxHashMap<u64, bool>,
    /// The enabled sites at each address, by index in their breakpoint.
    pub(super) sites: FxHashMap<u64, Vec<(BreakpointId, usize)>>,
    pub(super) catch_nan: bool,
    pub(super) catch_syscalls: bool,
    pub are_stale: bool,
}

impl Traps {
    /// The module is being unmapped.
    pub fn forget_in(&mut self, inferior: &mut Inferior, module: &Module) {
        for (address, on_gpu) in self.inserted.extract_if(|address, _| module.contains(*address)) {
            _ = inferior.set_trap(address, on_gpu, false);
        }
    }
}

impl Record {
    fn enabled_sites(&self) -> impl Iterator<Item = (usize, u64)> {
        let is_enabled = |index: usize| {
            let location = self.public.locations.get(index);
            self.public.options.enabled
                && location.is_none_or(|it| it.enabled && it.condition_error.is_none())
        };
        let sites = self.sites.list.iter().map(|site| site.address).enumerate();
        sites.filter(move |(index, _)| is_enabled(*index))
    }
}

impl Engine {
    pub(super) fn sync_traps(&mut self) -> Result<()> {
        let mut sites: FxHashMap<u64, Vec<_>> = FxHashMap::default();
        let mut own = self.planned_traps();
        for (id, record) in &self.breakpoints.records {
            for (index, address) in record.enabled_sites() {
                sites.entry(address).or_default().push((*id, index));
            }
            own.extend(record.watcher.as_ref().and_then(|watcher| watcher.scope_exit()));
        }
        let is_wanted = |address: &u64| sites.contains_key(address) || own.contains(address);
        let inserted = &mut self.breakpoints.traps.inserted;
        for (address, on_gpu) in inserted.extract_if(|address, _| !is_wanted(address)) {
            _ = self.inferior.set_trap(address, on_gpu, false);
        }
        let mut failures = Vec::new();
        for &address in sites.keys().chain(&own) {
            if self.breakpoints.traps.inserted.contains_key(&address) {
                continue;
            }
            let on_gpu = self.inferior.host.is_none() || self.is_gpu_code(address);
            match self.inferior.set_trap(address, on_gpu, true) {
                Ok(()) => _ = self.breakpoints.traps.inserted.insert(address, on_gpu),
                Err(error) => {
                    let id = sites.get(&address).map_or(BreakpointId(0), |sites| sites[0].0);
                    failures.push(format!("Cannot insert breakpoint {id}.\n{error}\n"));
                }
            }
        }
        self.breakpoints.traps.sites = sites;
        if !failures.is_empty() {
            failures.sort();
            return refuse(format!("Warning:\n{}\nCommand aborted.", failures.concat()));
        }
        self.breakpoints.traps.are_stale = false;
        Ok(())
    }
}
