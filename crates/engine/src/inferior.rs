//! A program that runs: its host process and its GPU behind one set of calls.

use machine::gpu::{Lane, Resume, WaveId};
use machine::{Address, Register, Space};
use target::{Error, Gpu, Host, Result, Simulator, Tid};

/// A thread as its back end knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Native {
    Host(Tid),
    Wave(WaveId),
}

#[derive(Default)]
pub struct Inferior {
    /// A launch file has none.
    pub host: Option<Box<dyn Host>>,
    pub gpu: Option<Box<dyn Gpu>>,
    pub attached: bool,
    /// The files that stand in for a process.
    pub cores: Vec<std::path::PathBuf>,
    /// What the GPU has agreed to.
    pub precise: Vec<target::Precision>,
    /// Whether a parent runs on by itself, and may outlive the child that is debugged.
    pub has_left_parent: bool,
}

impl Inferior {
    pub fn is_live(&self) -> bool {
        self.host.is_some() || self.gpu.is_some()
    }

    pub fn host(&mut self) -> Result<&mut (dyn Host + 'static)> {
        self.host.as_deref_mut().ok_or(Error::ThreadGone)
    }

    pub fn gpu(&mut self) -> Result<&mut (dyn Gpu + 'static)> {
        self.gpu.as_deref_mut().ok_or(Error::ThreadGone)
    }

    pub fn simulator(&mut self) -> Option<&mut dyn Simulator> {
        self.gpu.as_mut()?.simulator()
    }

    pub fn stop(&mut self, threads: &[Native]) -> Result<()> {
        let (host, waves) = split(threads.iter().map(|&thread| (thread, ())));
        if !waves.is_empty() {
            self.gpu()?.stop(&waves.iter().map(|(wave, ())| *wave).collect::<Vec<_>>())?;
        }
        if !host.is_empty() {
            self.host()?.stop(&host.iter().map(|(thread, ())| *thread).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    pub fn resume(&mut self, threads: Vec<(Native, Resume)>) -> Result<()> {
        let (host, waves) = split(threads.into_iter());
        if !waves.is_empty() {
            self.gpu()?.resume(&waves)?;
        }
        if !host.is_empty() {
            self.host()?.resume(&host)?;
        }
        Ok(())
    }

    pub fn read_register(&mut self, thread: Native, register: Register) -> Result<Vec<u8>> {
        match thread {
            Native::Host(thread) => self.host()?.read_register(thread, register),
            Native::Wave(wave) => self.gpu()?.read_register(wave, register),
        }
    }

    pub fn write_register(
        &mut self,
        thread: Native,
        register: Register,
        bytes: &[u8],
    ) -> Result<()> {
        match thread {
            Native::Host(thread) => self.host()?.write_register(thread, register, bytes),
            Native::Wave(wave) => self.gpu()?.write_register(wave, register, bytes),
        }
    }

    pub fn read_memory(&mut self, lane: Option<Lane>, at: Address, bytes: &mut [u8]) -> Result<()> {
        self.access(lane, at, |side| match side {
            Side::Host(host) => host.read_memory(at.offset, bytes),
            Side::Gpu(gpu) => gpu.read_memory(lane, at, bytes),
        })
    }

    pub fn write_memory(&mut self, lane: Option<Lane>, at: Address, bytes: &[u8]) -> Result<()> {
        self.access(lane, at, |side| match side {
            Side::Host(host) => host.write_memory(at.offset, bytes),
            Side::Gpu(gpu) => gpu.write_memory(lane, at, bytes),
        })
    }

    /// Global memory is whatever either side has mapped. The GPU goes first, since the host may
    /// have only reserved the addresses of device memory.
    fn access(
        &mut self,
        lane: Option<Lane>,
        at: Address,
        mut access: impl FnMut(Side) -> Result<()>,
    ) -> Result<()> {
        let is_global = at.resolve_generic().space == Space::Global;
        let on_gpu = match self.gpu.as_deref_mut() {
            Some(gpu) if is_global || lane.is_some() => access(Side::Gpu(gpu)),
            _ => Err(Error::Memory(at)),
        };
        if let Err(Error::Unallocated(at)) = on_gpu {
            return Err(Error::Memory(at));
        }
        let is_elsewhere = !matches!(on_gpu, Ok(()) | Err(Error::Refused(_)));
        match self.host.as_deref_mut() {
            Some(host) if is_global && is_elsewhere => access(Side::Host(host)),
            _ => on_gpu,
        }
    }

    pub fn set_trap(&mut self, address: u64, on_gpu: bool, present: bool) -> Result<()> {
        match (on_gpu, present) {
            (false, true) => self.host()?.insert_breakpoint(address),
            (false, false) => self.host()?.remove_breakpoint(address),
            (true, true) => self.gpu()?.insert_breakpoint(address),
            (true, false) => self.gpu()?.remove_breakpoint(address),
        }
    }
}

enum Side<'a> {
    Host(&'a mut dyn Host),
    Gpu(&'a mut dyn Gpu),
}

type BySide<T> = (Vec<(Tid, T)>, Vec<(WaveId, T)>);

fn split<T>(threads: impl Iterator<Item = (Native, T)>) -> BySide<T> {
    let (mut host, mut waves) = (Vec::new(), Vec::new());
    for (thread, detail) in threads {
        match thread {
            Native::Host(thread) => host.push((thread, detail)),
            Native::Wave(wave) => waves.push((wave, detail)),
        }
    }
    (host, waves)
}
