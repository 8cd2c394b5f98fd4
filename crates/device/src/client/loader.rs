//! Loads code objects into a client's memory.

use std::collections::BTreeMap;

use isa::Chip;
use machine::gpu::{AgentId, CodeObject, CodeObjectId};
use sim::{Actor, RuntimeEvent};
use wire::{Status, Symbol, SymbolKind};

use crate::memory::{Memory, Role};

/// HIP's own copy and fill kernels begin with this.
const INTERNAL_PREFIX: &str = "__amd_rocclr_";

#[derive(Default)]
pub struct Loader {
    /// By address.
    images: BTreeMap<u64, Image>,
    /// By the address of the descriptor.
    kernels: BTreeMap<u64, Kernel>,
    shown: u64,
}

struct Image {
    bytes: u64,
    /// None for the runtime's own.
    object: Option<CodeObject>,
}

pub struct Kernel {
    pub name: String,
    pub is_internal: bool,
    /// Where its arguments have the buffer for printf and other calls to the host.
    pub hostcall_offset: Option<u32>,
}

pub struct Order<'a> {
    pub elf: Vec<u8>,
    pub uri: String,
    pub gpu: u32,
    /// Where it must go, if anywhere.
    pub address: Option<u64>,
    /// The addresses of the symbols that it needs from elsewhere.
    pub externals: &'a dyn Fn(&str) -> Option<u64>,
}

pub struct Loaded {
    pub address: u64,
    pub symbols: Vec<Symbol>,
    pub object: Option<CodeObject>,
}

pub struct Refusal {
    pub status: Status,
    pub why: String,
}

impl From<codeobj::Error> for Refusal {
    fn from(error: codeobj::Error) -> Self {
        let is_undefined = matches!(error, codeobj::Error::Undefined(_));
        let status =
            if is_undefined { Status::VARIABLE_UNDEFINED } else { Status::INVALID_CODE_OBJECT };
        Self { status, why: error.to_string() }
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self { status, why: "there is no room for the code object".into() }
    }
}

impl Loader {
    pub fn load(
        &mut self,
        memory: &mut Memory,
        chip: &Chip,
        order: Order,
    ) -> Result<Loaded, Refusal> {
        let code = codeobj::CodeObject::parse(&order.elf)?;
        if !Chip::from_elf_flags(code.flags()).is_some_and(|target| chip.runs(target)) {
            let why = format!("the code object is not for {chip}");
            return Err(Refusal { status: Status::INCOMPATIBLE_ARGUMENTS, why });
        }
        let (kernels, segments, bytes) = (code.kernels()?, code.segments()?, code.image_size()?);
        let address = memory.allocate_at(order.address, Role::Image, bytes, Vec::new())?;
        if let Err(error) = lay_out(memory, &code, address, order.externals) {
            memory.release(address, Vec::new());
            return Err(error.into());
        }
        for segment in segments.iter().filter(|segment| segment.executable) {
            memory.simulator.load_code(address + segment.address, segment.size);
        }
        let symbols = exported(&code, &kernels, &segments, address);
        let is_internal = kernels.iter().any(|kernel| kernel.name.starts_with(INTERNAL_PREFIX));
        for kernel in kernels {
            let mut arguments = kernel.metadata.iter().flat_map(|metadata| &metadata.arguments);
            let hostcall = arguments.find(|argument| argument.kind == "hidden_hostcall_buffer");
            let hostcall_offset = hostcall.map(|argument| argument.offset);
            let entry = Kernel { name: kernel.name, is_internal, hostcall_offset };
            self.kernels.insert(address + kernel.descriptor_address, entry);
        }
        let object = (!is_internal).then(|| {
            self.shown += 1;
            let (id, agent) = (CodeObjectId(self.shown), AgentId(u64::from(order.gpu) + 1));
            CodeObject { id, agent, uri: order.uri, load_bias: address, image: order.elf }
        });
        self.images.insert(address, Image { bytes, object: object.clone() });
        Ok(Loaded { address, symbols, object })
    }

    /// Returns the code object's id, if it was one of the user's.
    pub fn unload(
        &mut self,
        memory: &mut Memory,
        address: u64,
    ) -> Result<Option<CodeObjectId>, Status> {
        let image = self.images.remove(&address).ok_or(Status::INVALID_ARGUMENT)?;
        self.kernels.extract_if(address..address + image.bytes, |_, _| true).for_each(drop);
        memory.release(address, Vec::new());
        Ok(image.object.map(|object| object.id))
    }

    pub fn kernel(&self, descriptor: u64) -> Option<&Kernel> {
        self.kernels.get(&descriptor)
    }

    pub fn code_objects(&self) -> impl Iterator<Item = &CodeObject> {
        self.images.values().filter_map(|image| image.object.as_ref())
    }
}

fn lay_out(
    memory: &mut Memory,
    code: &codeobj::CodeObject,
    address: u64,
    externals: &dyn Fn(&str) -> Option<u64>,
) -> codeobj::Result<()> {
    let bytes = code.image_size()?;
    let mut image = vec![0; bytes as usize];

    code.load(&mut image, address, externals)?;
    let written = RuntimeEvent::Copy { by: Actor::Host, to: Some(address), from: None, bytes };
    memory.simulator.notify(&written);
    // Large zeroed variables should cost nothing until they are touched.
    for (page, at) in image.chunks(4096).zip((address..).step_by(4096)) {
        if page != &[0; 4096][..page.len()] {
            memory.arena.write(at, page);
        }
    }
    Ok(())
}

fn exported(
    code: &codeobj::CodeObject,
    kernels: &[codeobj::Kernel],
    segments: &[codeobj::Segment],
    bias: u64,
) -> Vec<Symbol> {
    let symbol =
        |name, address: u64, kind| Symbol { name, address: address.wrapping_add(bias), kind };
    let kernels = kernels.iter().map(|kernel| {
        let descriptor = &kernel.descriptor;
        let kind = SymbolKind::Kernel {
            kernarg_bytes: descriptor.kernarg_bytes(),
            lds_bytes: descriptor.lds_bytes(),
            private_bytes: descriptor.private_bytes(),
            dynamic_stack: descriptor.uses_dynamic_stack(),
        };
        symbol(format!("{}.kd", kernel.name), kernel.descriptor_address, kind)
    });
    let variables =
        code.symbols().into_iter().filter(codeobj::Symbol::is_variable).map(|variable| {
            let holds =
                |it: &&codeobj::Segment| variable.address.wrapping_sub(it.address) < it.size;
            let constant = segments.iter().find(holds).is_some_and(|segment| !segment.writable);
            let kind = SymbolKind::Variable { bytes: variable.size, constant };
            symbol(variable.name.into(), variable.address, kind)
        });
    kernels.chain(variables).collect()
}
