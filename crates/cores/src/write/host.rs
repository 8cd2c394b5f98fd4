//! The host's part of a core: what the kernel would write, and the GPU memory that it leaves out.

use std::os::unix::ffi::OsStrExt;

use kfd::{Mapping, PAGE};
use machine::Signal;
use target::{Host, Result, Tid};
use zerocopy::{FromZeros, IntoBytes};

use super::Piece;
use crate::elf::{EXECUTABLE, READABLE, WRITABLE, encode_note};
use crate::threads::{self, Process, Status, Thread};

pub struct HostState<'a> {
    pub host: &'a mut dyn Host,
    /// The thread that a debugger selects, and the signal that stopped it.
    pub current: Option<(Tid, Option<Signal>)>,
}

impl HostState<'_> {
    /// The notes, and the memory to save.
    pub(super) fn describe(&mut self) -> Result<(Vec<u8>, Vec<Piece>)> {
        let pid = self.host.pid();
        let read = |name| std::fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let mut process = Process { pid, ..Process::new_zeroed() };
        fill(&mut process.name, read("comm").trim_ascii_end().iter().copied());
        let words = read("cmdline").into_iter().map(|byte| if byte == 0 { b' ' } else { byte });
        fill(&mut process.arguments, words);
        let mut notes = encode_note(threads::PROCESS, process.as_bytes());

        let mut tids = self.host.threads();
        tids.sort_by_key(|&tid| self.current.is_none_or(|(current, _)| tid != current));
        for tid in tids {
            let thread = self.thread(tid)?;
            notes.extend(encode_note(threads::STATUS, thread.status.as_bytes()));
            notes.extend(encode_note(threads::FLOATS, &thread.floats));
            notes.extend(thread.signal.iter().flat_map(|it| encode_note(threads::SIGNAL, it)));
        }
        let mappings = kfd::mappings(pid)?;
        notes.extend(encode_note(threads::AUXILIARY, &read("auxv")));
        notes.extend(encode_note(threads::FILES, &list_files(&mappings)));
        Ok((notes, mappings.iter().filter_map(piece_of).collect()))
    }

    fn thread(&mut self, tid: Tid) -> Result<Thread> {
        let pending = self.current.and_then(|(_, signal)| signal);
        let signal = pending.map_or(0, |it| it.0 as i16);
        let status = Status { tid: tid.0, signal, has_floats: 1, ..Status::new_zeroed() };
        let mut thread =
            Thread { status, floats: [0; 512], signal: self.host.signal_information(tid, pending) };
        for (register, ..) in threads::layout() {
            let bytes = self.host.read_register(tid, register)?;
            if let Some(place) = thread.register(register) {
                place.copy_from_slice(&bytes);
            }
        }
        Ok(thread)
    }
}

/// Leaves a NUL at the end.
fn fill(field: &mut [u8], text: impl Iterator<Item = u8>) {
    field.iter_mut().rev().skip(1).rev().zip(text).for_each(|(place, byte)| *place = byte);
}

fn list_files(mappings: &[Mapping]) -> Vec<u8> {
    let files = || mappings.iter().filter(|mapping| mapping.name.is_absolute());
    let places = files().flat_map(|it| [it.range.start, it.range.end, it.offset / PAGE]);
    let numbers: Vec<_> = [files().count() as u64, PAGE].into_iter().chain(places).collect();
    let names = files().flat_map(|it| it.name.as_os_str().as_bytes().iter().chain(&[0]));
    numbers.as_bytes().iter().chain(names).copied().collect()
}

fn piece_of(mapping: &Mapping) -> Option<Piece> {
    let (name, mut range) = (mapping.name.to_string_lossy(), mapping.range.clone());
    let allows = |letter| mapping.permissions.contains(letter);
    let is_file = mapping.name.is_absolute() && !name.ends_with(" (deleted)");
    let is_blank = !mapping.is_written && (name.is_empty() || name == "[heap]");
    match () {
        () if mapping.is_gpu_memory() => {}
        () if mapping.is_undumpable || !allows('r') => return None,
        () if !is_file || mapping.is_written => {}
        // The first page tells whether a file is still the one that was mapped.
        () if mapping.offset == 0 => range.end = range.start + PAGE,
        () => return None,
    }
    let flags = READABLE
        | if allows('w') { WRITABLE } else { 0 }
        | if allows('x') { EXECUTABLE } else { 0 };
    let touched = Vec::from_iter((!is_blank).then(|| range.clone()));
    Some(Piece { range, flags, touched, is_on_gpu: false })
}
