//! Catchpoints: exceptions, dispatches, libraries, forks, execs, signals, system calls and NaNs.

use machine::gpu::DispatchId;
use machine::{Address, LaneMask, Register, X86Register};
use regex::Regex;
use rustc_hash::FxHashSet;
use symbols::{Module, Type};

use super::Record;
use super::hits::{Condition, Encounter};
use super::sites::Site;
use crate::files::Changes;
use crate::{
    BreakpointId, BreakpointKind, Catch, Engine, Error, ExceptionEvent, Hit, HitDetail, Library,
    Result, ThreadId,
};

/// In the Itanium C++ ABI's `__cxa_exception`, how far the type's `type_info` pointer lies before
/// the header that the unwinder passes around.
const TYPE_BEFORE_UNWIND_HEADER: u64 = 80;
/// The thrown object follows that header.
const UNWIND_HEADER_BYTES: u64 = 32;
const LONGEST_TYPE_NAME: u64 = 4096;

#[derive(Default)]
pub struct Catcher {
    pattern: Option<Regex>,
    /// The dispatches that it has caught.
    caught: FxHashSet<DispatchId>,
}

impl Catcher {
    pub fn new(catch: &Catch) -> Result<Self> {
        let compile =
            |text| Regex::new(text).map_err(|_| Error::Refused(format!("Invalid regexp: {text}")));
        Ok(Self {
            pattern: catch.pattern().map(compile).transpose()?,
            caught: FxHashSet::default(),
        })
    }

    pub fn forget_dispatches(&mut self) {
        self.caught.clear();
    }

    fn matches(&self, name: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(name))
    }
}

impl Record {
    fn enabled_catch(&self) -> Option<&Catch> {
        match &self.public.kind {
            BreakpointKind::Catch(catch) if self.public.options.enabled => Some(catch),
            _ => None,
        }
    }
}

fn runtime_function(event: ExceptionEvent) -> &'static str {
    match event {
        ExceptionEvent::Throw => "__cxa_throw",
        ExceptionEvent::Rethrow => "__cxa_rethrow",
        ExceptionEvent::Catch => "__cxa_begin_catch",
    }
}

fn kernel_entries(module: &Module) -> Vec<u64> {
    let kernels = codeobj::CodeObject::parse(module.image()).and_then(|code| code.kernels());
    kernels.unwrap_or_default().iter().map(|it| it.entry().wrapping_add(module.bias())).collect()
}

impl Engine {
    pub(super) fn catch_sites(&self, catch: &Catch, catcher: &Catcher) -> Vec<Site> {
        let modules = self.program().modules().iter();
        let addresses: Vec<u64> = match catch {
            Catch::Exception(event, _) => self.host_functions(runtime_function(*event)).collect(),
            Catch::Dispatch(_) => {
                let name = |entry| self.program().elf_symbol_at(entry).map(|it| it.name());
                let entries = modules.filter(|module| module.is_gpu()).flat_map(kernel_entries);
                entries.filter(|&entry| catcher.matches(&name(entry).unwrap_or_default())).collect()
            }
            _ => Vec::new(),
        };
        addresses.into_iter().map(|address| self.site_at(address)).collect()
    }

    /// Each definition of a function in the host's modules.
    pub(crate) fn host_functions(&self, name: &str) -> impl Iterator<Item = u64> {
        let modules = self.program().modules().iter().filter(|module| !module.is_gpu());
        modules.filter_map(move |module| module.elf_symbol(name)).map(|symbol| symbol.address)
    }

    /// What a thread at one of a catchpoint's sites is doing, if the catchpoint cares.
    pub(super) fn caught_in_code(
        &mut self,
        id: BreakpointId,
        catch: &Catch,
        thread: ThreadId,
    ) -> Result<Option<HitDetail>> {
        if let Catch::Exception(event, pattern) = catch {
            // A type that cannot be named might be the one.
            let name = pattern.as_ref().and_then(|_| self.exception_type(*event, thread).ok());
            let catcher = &self.breakpoints.get(id)?.catcher;
            return Ok(name
                .is_none_or(|name| catcher.matches(&name))
                .then_some(HitDetail::Exception));
        }
        let Some(dispatch) = self.threads.get(thread)?.dispatch().cloned() else { return Ok(None) };
        let is_first = self.breakpoints.get_mut(id)?.catcher.caught.insert(dispatch.id);
        let name =
            || self.kernel_name(&dispatch).unwrap_or_else(|| format!("{:#x}", dispatch.entry));
        Ok(is_first.then(|| HitDetail::Dispatch { kernel: name() }))
    }

    /// The type's name and the address of the exception, for a thread at a throw or a catch.
    pub(crate) fn exception(&mut self, thread: ThreadId) -> Result<Option<(String, u64)>> {
        let pc = self.pc(thread)?;
        let events = [(ExceptionEvent::Throw, 0), (ExceptionEvent::Catch, UNWIND_HEADER_BYTES)];
        let is_at = |event| self.host_functions(runtime_function(event)).any(|entry| entry == pc);
        let Some((event, offset)) = events.into_iter().find(|(event, _)| is_at(*event)) else {
            return Ok(None);
        };
        let argument = self.live_number(thread, Register::X86(X86Register::Rdi))?;
        Ok(Some((self.exception_type(event, thread)?, argument.wrapping_add(offset))))
    }

    fn exception_type(&mut self, event: ExceptionEvent, thread: ThreadId) -> Result<String> {
        let type_info = match event {
            ExceptionEvent::Throw => self.live_number(thread, Register::X86(X86Register::Rsi))?,
            ExceptionEvent::Catch => {
                let header = self.live_number(thread, Register::X86(X86Register::Rdi))?;
                self.read_word(header.wrapping_sub(TYPE_BEFORE_UNWIND_HEADER))?
            }
            ExceptionEvent::Rethrow => {
                let current = self.host_functions("__cxa_current_exception_type").next();
                let (focus, pointer) = (self.focus_of(thread)?, Type::void().pointer());
                let value = self.call(focus, current.ok_or(Error::NoStack)?, &pointer, &[])?;
                value.to_address(&mut self.context_at(focus))?.offset
            }
        };
        let start = self.read_word(type_info.wrapping_add(8))?;
        let mut mangled = String::new();
        for index in 0..LONGEST_TYPE_NAME {
            let mut byte = [0];
            self.read_memory_as(None, Address::global(start.wrapping_add(index)), &mut byte)?;
            match byte {
                [0] => break,
                [letter] => mangled.push(letter.into()),
            }
        }
        // As a function's parameter, any type can be demangled.
        let function = symbols::demangle(&format!("_Z1f{}", mangled.trim_start_matches('*')));
        let name = function.as_deref().and_then(|it| it.strip_prefix("f(")?.strip_suffix(')'));
        Ok(name.map_or(mangled.clone(), str::to_owned))
    }

    pub(crate) fn read_word(&mut self, address: u64) -> Result<u64> {
        let mut word = [0; 8];
        self.read_memory_as(None, Address::global(address), &mut word)?;
        Ok(u64::from_le_bytes(word))
    }

    pub(crate) fn catchpoints_on(&self, event: &Catch) -> Vec<BreakpointId> {
        self.breakpoints.those(|record| record.enabled_catch().is_some_and(|it| it.covers(event)))
    }

    /// The catchpoints on `event` that stop the thread.
    pub(crate) fn catch_hits(
        &mut self,
        thread: ThreadId,
        event: &Catch,
        lanes: Option<LaneMask>,
        detail: &HitDetail,
    ) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for id in self.catchpoints_on(event) {
            hits.extend(self.catch_hit(id, thread, lanes, detail.clone())?);
        }
        Ok(hits)
    }

    pub(crate) fn catches_libraries(&self) -> bool {
        let mut catches = self.breakpoints.records.values().filter_map(Record::enabled_catch);
        catches.any(|catch| matches!(catch, Catch::Load(_) | Catch::Unload(_)))
    }

    pub(crate) fn library_hits(&mut self, thread: ThreadId, changes: &Changes) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for id in self.breakpoints.those(|_| true) {
            let Ok(record) = self.breakpoints.get(id) else { continue };
            let libraries = match record.enabled_catch() {
                Some(Catch::Load(_)) => &changes.loaded,
                Some(Catch::Unload(_)) => &changes.unloaded,
                _ => continue,
            };
            if libraries.iter().any(|Library { name, .. }| record.catcher.matches(name)) {
                hits.extend(self.catch_hit(
                    id,
                    thread,
                    None,
                    HitDetail::Libraries(libraries.clone()),
                )?);
            }
        }
        Ok(hits)
    }

    fn catch_hit(
        &mut self,
        id: BreakpointId,
        thread: ThreadId,
        lanes: Option<LaneMask>,
        detail: HitDetail,
    ) -> Result<Option<Hit>> {
        let focus = self.focus_of(thread)?;
        self.count_hit(Encounter { id, focus, lanes, condition: Condition::Here, detail })
    }

    /// Those that a back end must look out for.
    pub(super) fn arm_catchpoints(&mut self) -> Result<()> {
        let catches = || self.breakpoints.records.values().filter_map(Record::enabled_catch);
        let wanted = catches().any(|it| *it == Catch::Nan);
        let wants_syscalls = catches().any(|it| matches!(it, Catch::Syscalls(_)));
        if let Some(host) = self
            .inferior
            .host
            .as_mut()
            .filter(|_| wants_syscalls != self.breakpoints.traps.catch_syscalls)
        {
            host.trace_syscalls(wants_syscalls)?;
            self.breakpoints.traps.catch_syscalls = wants_syscalls;
        }
        if wanted != self.breakpoints.traps.catch_nan {
            self.simulator("catch a NaN")?.catch_nan(wanted)?;
            self.breakpoints.traps.catch_nan = wanted;
        }
        Ok(())
    }
}
