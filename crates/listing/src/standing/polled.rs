//! Names the memory that a wave spins on.

use codeobj::CodeObject;
use machine::gpu::Dispatch;
use machine::standing::Polled;
use machine::{Address, Space};
use symbols::{Class, Program};

use super::Memory;

pub fn name(
    program: &Program,
    dispatch: &Dispatch,
    polled: &Polled,
    memory: &mut dyn Memory,
) -> String {
    let address = polled.address;
    let named = static_local(program, polled)
        .or_else(|| global(program, address))
        .or_else(|| argument(program, dispatch, address, memory));
    named.unwrap_or_else(|| {
        let place =
            (address.space == Space::Global).then(|| memory.describe(address.offset)).flatten();
        format!("{address}{}", place.map_or(String::new(), |place| format!(" ({place})")))
    })
}

fn within(name: &str, offset: u64) -> String {
    if offset == 0 { format!("`{name}`") } else { format!("byte {offset} of `{name}`") }
}

/// A `static` or `__shared__` variable of a function that the wave is in.
fn static_local(program: &Program, polled: &Polled) -> Option<String> {
    let pcs =
        [polled.load_pc].into_iter().chain(polled.calls.iter().map(|call| call.wrapping_sub(4)));
    let blocks =
        pcs.flat_map(|pc| std::iter::successors(program.block_at(pc), |block| block.parent()));
    let mut variables =
        blocks.flat_map(|block| block.symbols()).filter(|symbol| symbol.class() == Class::Variable);
    variables.find_map(|variable| {
        let start = variable.address().filter(|start| start.space == polled.address.space)?;
        let offset = polled.address.offset.checked_sub(start.offset)?;
        (offset < variable.ty().size()).then(|| within(variable.name(), offset))
    })
}

fn global(program: &Program, address: Address) -> Option<String> {
    let symbol =
        program.elf_symbol_at(address.offset).filter(|_| address.space == Space::Global)?;
    let offset = address.offset.checked_sub(symbol.address)?;
    (offset < symbol.size).then(|| within(&symbol.name(), offset))
}

/// The kernel's argument that points at the address.
fn argument(
    program: &Program,
    dispatch: &Dispatch,
    address: Address,
    memory: &mut dyn Memory,
) -> Option<String> {
    let module = program.module_at(dispatch.entry).filter(|_| address.space == Space::Global)?;
    let kernels = CodeObject::parse(module.image()).ok()?.kernels().ok()?;
    let kernel = kernels
        .into_iter()
        .find(|kernel| kernel.entry().wrapping_add(module.bias()) == dispatch.entry)?;
    let (index, argument) =
        kernel.metadata?.arguments.into_iter().enumerate().find(|(_, argument)| {
            let (mut value, at) = ([0; 8], dispatch.kernarg.wrapping_add(argument.offset.into()));
            argument.kind == "global_buffer"
                && memory.read(at, &mut value)
                && u64::from_le_bytes(value) == address.offset
        })?;
    let name = argument.name.map(|name| name.trim_end_matches(".coerce").into()).or_else(|| {
        let symbols = program.function_at(dispatch.entry)?.block()?.symbols();
        Some(
            symbols
                .iter()
                .filter(|symbol| symbol.class() == Class::Parameter)
                .nth(index)?
                .name()
                .to_owned(),
        )
    })?;
    Some(format!("`*{name}`"))
}
