//! The host's stacks.

use device::{MappedFile, mapped_files};
use symbols::{Module, Program};

use super::{Atlas, frames};
use crate::Place;

impl Atlas {
    /// From the program's call into HIP out to `main`. None if no frame is left.
    pub fn host_place(&self, return_addresses: &[u64], what: &str) -> Option<Place> {
        let files = mapped_files(self.pid);
        let (mut program, mut stack) = (Program::default(), Vec::new());
        for pc in return_addresses.iter().map(|address| address.wrapping_sub(1)) {
            let Some(file) = files.iter().find(|file| file.addresses.contains(&pc)) else {
                continue;
            };
            if !file.exists() || file.path.to_string_lossy().contains("/libamdhip64") {
                continue;
            }
            if program.module_at(pc).is_none() {
                module_of(file, &files).into_iter().for_each(|module| program.add(module));
            }
            stack.extend(frames(&program, pc));
            if stack.last().is_some_and(|(frame, _)| frame.function == "main") {
                break;
            }
        }
        (!stack.is_empty()).then(|| self.with_stack(what, stack))
    }
}

fn module_of(file: &MappedFile, files: &[MappedFile]) -> Option<Module> {
    let module = Module::open(&file.path).ok()?;
    let before = files
        .iter()
        .filter(|it| it.path == file.path && it.addresses.start <= file.addresses.start);
    let first = before.rev().find(|it| it.offset == 0)?;
    Some(module.at(if module.is_position_independent() { first.addresses.start } else { 0 }))
}
