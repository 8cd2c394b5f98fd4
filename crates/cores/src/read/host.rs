//! The host's threads and libraries, as a core has them.

use std::ffi::OsStr;
use std::io::{PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use kfd::Memory;
use machine::gpu::{Resume, Watch, WatchId};
use machine::{Register, Signal, X86Register};
use target::{Error, Host, HostEvent, Library, Linker, Result, Tid};
use zerocopy::FromBytes;

use super::files::Finder;
use super::memory::{Image, MappedFile};
use super::unchangeable;
use crate::elf::Part;
use crate::threads::{self, Process, Status, Thread};

pub struct Notes {
    pub pid: i32,
    pub command: String,
    pub files: Vec<MappedFile>,
    threads: Vec<Thread>,
    auxiliary: Vec<u8>,
}

impl Notes {
    pub fn read(part: &Part) -> Self {
        let mut all: Vec<Thread> = Vec::new();
        for (kind, body) in part.notes(threads::OWNER) {
            match (Status::read_from_prefix(body), body.try_into(), all.last_mut()) {
                (Ok((status, _)), ..) if kind == threads::STATUS.1 => all.push(Thread {
                    status: Status { has_floats: 0, ..status },
                    floats: [0; 512],
                    signal: None,
                }),
                (.., Some(thread))
                    if kind == threads::SIGNAL.1 && body.len() == size_of::<libc::siginfo_t>() =>
                {
                    thread.signal = Some(body.into())
                }
                (_, Ok(floats), Some(thread)) if kind == threads::FLOATS.1 => {
                    (thread.floats, thread.status.has_floats) = (floats, 1)
                }
                _ => {}
            }
        }
        let process = part.note(threads::PROCESS).and_then(|it| Process::read_from_bytes(it).ok());
        let arguments = process.iter().flat_map(|it| it.arguments).take_while(|&byte| byte != 0);
        let printable = arguments.map(|byte| if byte.is_ascii_control() { b'?' } else { byte });
        Self {
            pid: process.as_ref().map_or(all.first().map_or(0, |it| it.status.tid), |it| it.pid),
            command: String::from_utf8_lossy(&printable.collect::<Vec<_>>()).trim_end().into(),
            files: part.note(threads::FILES).and_then(mapped_files).unwrap_or_default(),
            threads: all,
            auxiliary: part.note(threads::AUXILIARY).unwrap_or_default().into(),
        }
    }

    pub fn signal(&self) -> Option<Signal> {
        Some(Signal(self.threads.first()?.status.signal.into())).filter(|signal| signal.0 > 0)
    }

    /// The file that holds the entry point.
    pub fn executable(&self) -> Option<PathBuf> {
        let entry = Linker::auxiliary(&self.auxiliary, libc::AT_ENTRY);
        self.files.iter().find(|file| file.range.contains(&entry)).map(|file| file.name.clone())
    }
}

fn mapped_files(note: &[u8]) -> Option<Vec<MappedFile>> {
    let ([count, page], rest) = <[u64; 2]>::read_from_prefix(note).ok()?;
    let (places, names) = rest.split_at_checked(usize::try_from(count).ok()?.checked_mul(24)?)?;
    let file = |(place, name): (&[u8], &[u8])| {
        let [start, end, pages] = <[u64; 3]>::read_from_bytes(place).ok()?;
        let name = OsStr::from_bytes(name.strip_suffix(b" (deleted)").unwrap_or(name)).into();
        Some(MappedFile { range: start..end, offset: pages.checked_mul(page)?, name, found: None })
    };
    places.chunks(24).zip(names.split(|&byte| byte == 0)).map(file).collect()
}

pub struct SavedHost {
    notes: Notes,
    memory: Rc<Image>,
    linker: Linker,
    /// A notifier that never becomes readable.
    silence: (PipeReader, PipeWriter),
}

impl SavedHost {
    pub fn new(notes: Notes, memory: &Rc<Image>, finder: Rc<Finder>) -> Result<Self> {
        let name = finder.executable.clone().unwrap_or_else(|| "the executable".into());
        let path = finder.search.program.clone().or_else(|| finder.find(&name));
        let path = path.ok_or_else(|| {
            Error::Refused(format!(
                "Cannot find {}. Name the program before the core.",
                name.display()
            ))
        })?;
        let find = Box::new(move |name: &_, load_bias| finder.find_library(name, load_bias));
        Ok(Self {
            linker: Linker::new(&notes.auxiliary, &path, path.clone(), find)?,
            notes,
            memory: memory.clone(),
            silence: std::io::pipe().map_err(|error| Error::Refused(error.to_string()))?,
        })
    }
}

impl Host for SavedHost {
    fn pid(&self) -> i32 {
        self.notes.pid
    }

    fn notifier(&self) -> BorrowedFd<'_> {
        self.silence.0.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<HostEvent>> {
        Ok(None)
    }

    fn threads(&self) -> Vec<Tid> {
        self.notes.threads.iter().map(|thread| Tid(thread.status.tid)).collect()
    }

    fn thread_name(&self, _: Tid) -> Option<String> {
        None
    }

    fn stop(&mut self, _: &[Tid]) -> Result<()> {
        Ok(())
    }

    fn resume(&mut self, _: &[(Tid, Resume)]) -> Result<()> {
        unchangeable()
    }

    fn read_register(&mut self, tid: Tid, register: Register) -> Result<Vec<u8>> {
        let thread = self.notes.threads.iter_mut().find(|thread| thread.status.tid == tid.0);
        let bytes = thread.ok_or(Error::ThreadGone)?.register(register);
        bytes.map(|bytes| bytes.to_vec()).ok_or(Error::Register(register))
    }

    fn write_register(&mut self, _: Tid, _: Register, _: &[u8]) -> Result<()> {
        unchangeable()
    }

    fn signal_information(&mut self, tid: Tid, _: Option<Signal>) -> Option<Vec<u8>> {
        self.notes.threads.iter().find(|thread| thread.status.tid == tid.0)?.signal.clone()
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.memory.read(address, bytes)
    }

    fn write_memory(&mut self, _: u64, _: &[u8]) -> Result<()> {
        unchangeable()
    }

    fn insert_breakpoint(&mut self, _: u64) -> Result<()> {
        Ok(())
    }

    fn remove_breakpoint(&mut self, _: u64) -> Result<()> {
        Ok(())
    }

    fn insert_watch(&mut self, _: WatchId, _: Watch) -> Result<()> {
        Ok(())
    }

    fn remove_watch(&mut self, _: WatchId) -> Result<()> {
        Ok(())
    }

    fn executable(&mut self) -> Result<Library> {
        Ok(self.linker.executable.clone())
    }

    fn libraries(&mut self) -> Result<Vec<Library>> {
        Ok(self.linker.libraries(&*self.memory))
    }

    fn thread_local(&mut self, tid: Tid, library: &Library, offset: u64) -> Result<u64> {
        let pointer = self.read_register(tid, Register::X86(X86Register::FsBase))?;
        let pointer = u64::read_from_bytes(&pointer).unwrap_or(0);
        self.linker.thread_local(&*self.memory, pointer, library, offset)
    }

    fn lend_terminal(&mut self, _: bool) {}

    fn detach(self: Box<Self>, _: Vec<(Tid, Signal)>) -> Result<()> {
        Ok(())
    }
}
