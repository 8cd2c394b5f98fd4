//! The code objects, and the breakpoints in them.

use std::ops::Range;

use kfd::Uri;
use machine::Address;
use machine::gpu::{AgentId, CodeObject, CodeObjectId};
use target::{Error, GpuEvent, Result};

use super::Hardware;
use crate::api::{self, Handle};

pub struct Code {
    pub id: CodeObjectId,
    pub uri: String,
    pub range: Range<u64>,
    /// `EF_AMDGPU_MACH`.
    machine: u32,
}

pub struct Breakpoint {
    pub original: Vec<u8>,
    pub trap: Vec<u8>,
    /// How many waves are executing the instruction in its own place, so that the trap is out.
    pub passers: usize,
}

impl Hardware {
    /// Follows the runtime's list.
    pub(super) fn update_code(&mut self) -> Result<()> {
        let handles = self.list(self.api.process_code_object_list)?;
        let process = &mut self.process;
        for (_, code) in process.code.extract_if(.., |handle, _| !handles.contains(handle)) {
            process.breakpoints.retain(|address, _| !code.range.contains(address));
            self.events.push_back(GpuEvent::CodeUnloaded(code.id));
        }
        for handle in handles {
            if !self.process.code.contains_key(&handle) {
                let code = self.load_code(handle)?;
                self.process.code.insert(handle, code);
            }
        }
        Ok(())
    }

    fn load_code(&mut self, handle: Handle) -> Result<Code> {
        let uri = String::from(api::code_object::URI_NAME.ask(self.api, handle)?);
        let load_bias = api::code_object::LOAD_ADDRESS.ask(self.api, handle)?;
        let (id, agent) = (CodeObjectId(handle), AgentId(1));
        let read = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            let image = self.read_code(&uri)?;
            let object = codeobj::CodeObject::parse(&image)?;
            Ok((object.image_size()?, object.flags() & 0xff, image))
        };
        let (bytes, machine, event) = match read() {
            Ok((bytes, machine, image)) => (
                bytes,
                machine,
                GpuEvent::CodeLoaded(CodeObject { id, agent, uri: uri.clone(), load_bias, image }),
            ),
            Err(why) => (0, 0, GpuEvent::Warning(format!("Cannot read the GPU code {uri}: {why}"))),
        };
        self.events.push_back(event);
        Ok(Code { id, uri, range: load_bias..load_bias.saturating_add(bytes), machine })
    }

    pub(super) fn read_code(&self, uri: &str) -> std::result::Result<Vec<u8>, String> {
        let uri = Uri::parse(uri).ok_or("its name has no known form")?;
        uri.read(&*self.client).map_err(|error| error.to_string())
    }

    pub(super) fn plant(&mut self, address: u64) -> Result<()> {
        if self.process.breakpoints.contains_key(&address) {
            return Ok(());
        }
        let mut all = self.process.code.values();
        let code = all.find(|code| code.range.contains(&address) && address.is_multiple_of(4));
        let machine = code.ok_or(Error::Memory(Address::global(address)))?.machine;
        let mut architecture = 0;
        (self.api.get_architecture)(machine, &mut architecture).check()?;
        let trap = self.trap_instruction(architecture)?;
        let mut original = vec![0; trap.len()];
        self.read(None, Address::global(address), &mut original)?;
        self.write_code(address, &trap)?;
        self.process.breakpoints.insert(address, Breakpoint { original, trap, passers: 0 });
        Ok(())
    }

    pub(super) fn trap_instruction(&self, architecture: Handle) -> Result<Vec<u8>> {
        let size = api::architecture::BREAKPOINT_INSTRUCTION_SIZE.ask(self.api, architecture)?;
        let first = api::architecture::BREAKPOINT_INSTRUCTION.ask(self.api, architecture)?;
        // SAFETY: the answer is a copy of the instruction, which is ours to free.
        Ok(unsafe { api::take(first as *mut u8, size as usize) })
    }

    /// Waves see new instructions only after their queue has been suspended, as listing them does.
    pub(super) fn write_code(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.prepare_change()?;
        self.list(self.api.process_wave_list)?;
        self.write_through_library(None, Address::global(address), bytes)
    }
}
