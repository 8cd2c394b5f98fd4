//! Executables: the code objects that the device has loaded, and their symbols.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::fs::File;
use std::io::{Read, Seek};
use std::num::NonZeroU64;
use std::os::fd::BorrowedFd;
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use wire::{External, Reply, Request, Status, SymbolKind};

use crate::abi::{Answer, Out, Result, status, succeeded};
use crate::agents::Agent;
use crate::runtime::{lock, runtime};

/// A code object that is not loaded yet. Only the device reads it, so it is just an address here.
struct Reader {
    address: u64,
    bytes: u64,
    /// What the address points at, unless that is the program's own memory.
    _contents: Vec<u8>,
}

impl Reader {
    fn owning(contents: Vec<u8>) -> Box<Self> {
        let (address, bytes) = (contents.as_ptr() as u64, contents.len() as u64);
        Box::new(Self { address, bytes, _contents: contents })
    }
}

#[derive(Default)]
struct Executable(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    frozen: bool,
    externals: Vec<External>,
    images: Vec<u64>,
    /// By name and agent. Boxed, since their addresses are their handles.
    symbols: BTreeMap<(String, u64), Box<Symbol>>,
}

struct Symbol {
    agent: Agent,
    loaded: wire::Symbol,
}

fn given<T>(handle: Option<T>) -> Result<T> {
    handle.ok_or(Status::INVALID_ARGUMENT)
}

fn text(name: *const c_char) -> Result<String> {
    given((!name.is_null()).then(|| {
        // SAFETY: the caller passed a C string.
        unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()
    }))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_create_from_memory(
    address: Option<NonZeroU64>,
    bytes: u64,
    out: Out<Box<Reader>>,
) -> Status {
    status(|| {
        out.set(Box::new(Reader { address: given(address)?.get(), bytes, _contents: Vec::new() }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_create_from_file(fd: i32, out: Out<Box<Reader>>) -> Status {
    status(|| {
        // SAFETY: the caller's descriptor stays open during the call.
        let fd = given((fd >= 0).then(|| unsafe { BorrowedFd::borrow_raw(fd) }))?;
        let mut contents = Vec::new();
        let read = fd.try_clone_to_owned().map(File::from).and_then(|mut file| {
            file.rewind()?;
            file.read_to_end(&mut contents)
        });
        given(read.ok())?;
        out.set(Reader::owning(contents))
    })
}

/// Unlike a reader, the result outlives the program's buffer.
#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_deserialize(
    buffer: Option<NonNull<u8>>,
    bytes: usize,
    _options: usize,
    out: Out<Box<Reader>>,
) -> Status {
    status(|| {
        // SAFETY: the caller passed a buffer of that size.
        let contents = unsafe { NonNull::slice_from_raw_parts(given(buffer)?, bytes).as_ref() };
        out.set(Reader::owning(contents.to_vec()))
    })
}

export!("hsa_code_object" ["destroy" "reader_destroy"] (reader: Option<Box<Reader>>) -> Status {
    status(|| given(reader).map(drop))
});

export!("hsa_executable" ["create" "create_alt"] (
    _profile: u32, _mode: u32, _options: usize, out: Out<Box<Executable>>
) -> Status {
    status(|| out.set(Box::default()))
});

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(executable: Option<Box<Executable>>) -> Status {
    status(|| {
        let images = std::mem::take(&mut lock(&given(executable)?.0).images);
        images.into_iter().try_for_each(|image| runtime()?.ask(Request::Unload { image }).map(drop))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_global_variable_define(
    executable: Option<&Executable>,
    name: *const c_char,
    address: u64,
) -> Status {
    status(|| {
        lock(&given(executable)?.0).externals.push(External { name: text(name)?, address });
        Ok(())
    })
}

export!("hsa_executable" ["agent_global_variable_define" "readonly_variable_define"] (
    executable: Option<&Executable>, _: Agent, name: *const c_char, address: u64
) -> Status {
    hsa_executable_global_variable_define(executable, name, address)
});

/// Returns the image's address.
fn load(executable: &Executable, agent: Agent, reader: &Reader) -> Result<u64> {
    let mut contents = lock(&executable.0);
    let &Reader { address, bytes, .. } = reader;
    let externals = contents.externals.clone();
    let request = Request::Load { gpu: agent.gpu()?, address, bytes, externals };
    let Reply::Loaded { image, symbols } = runtime()?.ask(request)? else {
        return Err(Status::ERROR);
    };
    contents.images.push(image);
    for loaded in symbols {
        let entry = contents.symbols.entry((loaded.name.clone(), agent.0));
        entry.or_insert_with(|| Box::new(Symbol { agent, loaded }));
    }
    Ok(image)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object(
    executable: Option<&Executable>,
    agent: Agent,
    reader: Option<&Reader>,
    _options: usize,
    optional_out: Out<u64>,
) -> Status {
    status(|| {
        load(given(executable)?, agent, given(reader)?).map(|image| _ = optional_out.set(image))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_code_object(
    executable: Option<&Executable>,
    agent: Agent,
    reader: Option<&Reader>,
) -> Status {
    status(|| load(given(executable)?, agent, given(reader)?).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_freeze(executable: Option<&Executable>) -> Status {
    status(|| given(executable).map(|executable| lock(&executable.0).frozen = true))
}

/// Loading has checked all that there is to check.
#[unsafe(no_mangle)]
extern "C" fn hsa_executable_validate(_: usize, errors: Out<u32>) -> Status {
    status(|| errors.set(0))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_validate_alt(_: usize, _options: usize, errors: Out<u32>) -> Status {
    status(|| errors.set(0))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_info(
    executable: Option<&Executable>,
    attribute: u32,
    answer: Answer,
) -> Status {
    status(|| match attribute {
        1 | 3 => answer.set(0u32), // base profile; default rounding
        2 => answer.set(u32::from(lock(&given(executable)?.0).frozen)),
        _ => Err(Status::INVALID_ARGUMENT),
    })
}

impl Symbol {
    fn handle(&self) -> u64 {
        ptr::from_ref(self) as u64
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_symbol_by_name(
    executable: Option<&Executable>,
    name: *const c_char,
    agent: Option<&Agent>,
    out: Out<u64>,
) -> Status {
    status(|| {
        let contents = lock(&given(executable)?.0);
        let (first, last) = agent.map_or((0, u64::MAX), |agent| (agent.0, agent.0));
        let name = text(name)?;
        let found = contents.symbols.range((name.clone(), first)..=(name, last)).next();
        out.set(found.ok_or(Status::INVALID_SYMBOL_NAME)?.1.handle())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_symbol(
    executable: Option<&Executable>,
    _module: usize,
    name: *const c_char,
    agent: Agent,
    _convention: i32,
    out: Out<u64>,
) -> Status {
    hsa_executable_get_symbol_by_name(executable, name, Some(&agent), out)
}

impl Executable {
    /// A copy of the handles, so that a callback may use the executable.
    fn symbols(&self, agent: Option<Agent>) -> Vec<u64> {
        let contents = lock(&self.0);
        let all = contents.symbols.values();
        all.filter(|it| agent.is_none_or(|agent| agent == it.agent)).map(|it| it.handle()).collect()
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_symbols(
    executable: Option<&Executable>,
    visitor: Option<extern "C" fn(&Executable, u64, *mut c_void) -> Status>,
    data: *mut c_void,
) -> Status {
    status(|| {
        let (executable, visitor) = given(executable.zip(visitor))?;
        let mut symbols = executable.symbols(None).into_iter();
        symbols.try_for_each(|symbol| succeeded(visitor(executable, symbol, data)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_agent_symbols(
    executable: Option<&Executable>,
    agent: Agent,
    visitor: Option<extern "C" fn(&Executable, Agent, u64, *mut c_void) -> Status>,
    data: *mut c_void,
) -> Status {
    status(|| {
        let (executable, visitor) = given(executable.zip(visitor))?;
        let mut symbols = executable.symbols(Some(agent)).into_iter();
        symbols.try_for_each(|symbol| succeeded(visitor(executable, agent, symbol, data)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_symbol_get_info(
    symbol: Option<&Symbol>,
    attribute: u32,
    answer: Answer,
) -> Status {
    use SymbolKind::{Kernel, Variable};
    status(|| {
        let Symbol { agent, loaded } = given(symbol)?;
        match (attribute, &loaded.kind) {
            (0, kind) => answer.set(u32::from(matches!(kind, Kernel { .. }))),
            (1, _) => answer.set(loaded.name.len() as u32),
            (2, _) => answer.set_all(loaded.name.as_bytes()),
            (3, _) | (6, Variable { .. }) => answer.set(0u32), // no module; allocated on the agent
            (4, _) => Ok(()),                                  // the module's name
            (5, _) => answer.set(1u32),                        // program linkage
            (17, _) => answer.set(true),                       // it is a definition
            (20, _) => answer.set(*agent),
            (21 | 22, _) => answer.set(loaded.address),
            (7, &Variable { constant, .. }) => answer.set(u32::from(constant)), // segment
            (9, &Variable { bytes, .. }) => answer.set(bytes as u32),
            (10, &Variable { constant, .. }) => answer.set(constant),
            (11, &Kernel { kernarg_bytes, .. }) => answer.set(kernarg_bytes),
            (12, Kernel { .. }) => answer.set(16u32), // their alignment
            (13, &Kernel { lds_bytes, .. }) => answer.set(lds_bytes),
            (14, &Kernel { private_bytes, .. }) => answer.set(private_bytes),
            (15, &Kernel { dynamic_stack, .. }) => answer.set(dynamic_stack),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}
