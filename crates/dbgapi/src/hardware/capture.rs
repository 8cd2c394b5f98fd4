//! Saves a dispatch that has not run yet, for the simulator to run.

use std::ops::Range;
use std::path::{Path, PathBuf};

use kfd::{Mapping, Memory, PAGE};
use machine::Address;
use machine::gpu::DispatchId;
use target::{Error, Foreign, Gpu, Result};

use super::Hardware;
use crate::api;

/// Hardware that preloads a kernel's arguments starts this far past its entry.
const PRELOADED_ENTRY: u64 = 256;
/// In a kernel's descriptor.
const ARGUMENT_BYTES: u64 = 8;

impl Hardware {
    pub(super) fn capture(&mut self, id: DispatchId, folder: &Path) -> Result<PathBuf> {
        let dispatch = self.dispatch(id)?;
        let waves: Vec<_> = self.waves()?.into_iter().filter(|wave| wave.dispatch == id).collect();
        let mut is_at_start =
            waves.iter().any(|wave| wave.group == [0; 3] && wave.index_in_group == 0);
        for wave in &waves {
            let offset = api::wave::PC.ask(self.api, wave.id.0)?.wrapping_sub(dispatch.entry);
            is_at_start &= [0, PRELOADED_ENTRY].contains(&offset)
                && !self.known(wave.id)?.kernel.has_run.get();
        }
        if !is_at_start || self.is_core() {
            return Err(Error::Refused(
                "A physical GPU keeps no history, so it can save a dispatch only before any of its \
                 waves has run.\nStop it there with \"catch dispatch\" or \"break *KERNEL\"."
                    .into(),
            ));
        }
        let agent = self.process.agents.iter().find(|agent| agent.id == dispatch.agent);
        let chip = agent.map(|agent| agent.chip.clone()).unwrap_or_default();
        let code =
            self.process.code.values().find(|code| code.range.contains(&dispatch.descriptor));
        let (uri, image) =
            code.map(|it| (it.uri.clone(), it.range.clone())).ok_or(Error::ThreadGone)?;
        let elf = self.read_code(&uri).map_err(Error::Refused)?;
        let image = image.start..image.end.next_multiple_of(PAGE);
        let memory = self.reachable_memory(dispatch.descriptor, dispatch.kernarg, &image)?;
        let foreign = Foreign { chip: &chip, dispatch: &dispatch, elf: &elf, image, memory };
        let mut read =
            |address, bytes: &mut [u8]| self.read(None, Address::global(address), bytes).is_ok();
        Ok(foreign.save(folder, &mut read)?)
    }

    /// All of the GPU's own memory. Nothing says which of the host's the GPU has mapped, so this
    /// takes the parts that hold the arguments, or that an argument points into.
    fn reachable_memory(
        &self,
        descriptor: u64,
        arguments: u64,
        image: &Range<u64>,
    ) -> Result<Vec<(Range<u64>, bool)>> {
        let memory: &dyn Memory = &*self.client;
        let bytes: u32 = memory.get(descriptor + ARGUMENT_BYTES)?;
        let words =
            (0..u64::from(bytes) / 8).map_while(|index| memory.get(arguments + 8 * index).ok());
        let pointers: Vec<u64> = words.chain([arguments]).collect();
        let is_wanted = |mapping: &Mapping| {
            let is_reached = pointers.iter().any(|pointer| mapping.range.contains(pointer));
            mapping.is_gpu_memory()
                || (is_reached && mapping.permissions.starts_with('r') && !mapping.is_undumpable)
        };
        let pid = self.client.host()?.pid();
        let around_image = |mapping: Mapping| {
            let Range { start, end } = mapping.range;
            [start..end.min(image.start), start.max(image.end)..end]
                .map(|part| (part, mapping.is_gpu_memory()))
        };
        let parts = kfd::mappings(pid)?.into_iter().filter(is_wanted).flat_map(around_image);
        Ok(parts.filter(|(part, _)| !part.is_empty()).collect())
    }
}
