//! The variables that addresses belong to.

use std::ops::Range;

use machine::{Address, Architecture, Register, Space};
use symbols::{Block, Class, Error, Kind, Machine};

use super::Atlas;
use super::calls::StackFrame;
use crate::site::Now;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub range: Range<u64>,
    /// An array or a record.
    pub is_aggregate: bool,
}

/// As much of a frame as a variable in memory needs.
struct Bases(StackFrame, Architecture);

impl Machine for Bases {
    fn architecture(&self) -> Architecture {
        self.1
    }

    fn lane(&self) -> u32 {
        0
    }

    fn lookup_pc(&self) -> u64 {
        self.0.pc
    }

    fn read_register(
        &mut self,
        register: Register,
        offset: usize,
        into: &mut [u8],
    ) -> symbols::Result<()> {
        let value = match register {
            Register::Scalar(slot) if slot == u16::from(StackFrame::STACK_POINTER) => {
                self.0.stack_pointer
            }
            Register::Scalar(slot) if slot == u16::from(StackFrame::FRAME_POINTER) => {
                self.0.frame_pointer
            }
            _ => return Err(Error::OptimizedOut),
        };
        let bytes = value.to_le_bytes();
        into.copy_from_slice(bytes.get(offset..offset + into.len()).ok_or(Error::OptimizedOut)?);
        Ok(())
    }

    fn read_memory(&mut self, _: Address, _: &mut [u8]) -> symbols::Result<()> {
        Err(Error::OptimizedOut)
    }
}

impl Atlas {
    /// Those in LDS or in private memory that are in scope in any of the running wave's frames.
    pub fn variables(&self, now: &Now, space: Space) -> Vec<Variable> {
        let architecture = now.step.wave.describe().architecture;
        let mut variables = Vec::new();
        for frame in now.calls.frames(now.step).take(super::CALL_LIMIT) {
            let innermost = self.with_program(|program| program.block_at(frame.pc));
            let symbols =
                std::iter::successors(innermost, Block::parent).flat_map(|block| block.symbols());
            for symbol in
                symbols.filter(|it| matches!(it.class(), Class::Variable | Class::Parameter))
            {
                let location = symbol.location(&mut Bases(frame, architecture)).ok();
                let address = location.and_then(|it| it.address()).map(Address::resolve_generic);
                let Some(Address { offset, .. }) = address.filter(|it| it.space == space) else {
                    continue;
                };
                let ty = symbol.ty();
                variables.push(Variable {
                    name: symbol.name().into(),
                    range: offset..offset.saturating_add(ty.size()),
                    is_aggregate: matches!(ty.strip().kind(), Kind::Array(_) | Kind::Record(_)),
                });
            }
        }
        variables
    }

    /// The variable of a code object that lies at an address, or ends just before it.
    pub fn global_variable(&self, address: u64) -> Option<Variable> {
        const REACH: u64 = 64;
        (address.saturating_sub(REACH)..=address).rev().find_map(|address| {
            let symbol = self.with_program(|program| program.elf_symbol_at(address))?;
            let range = symbol.address..symbol.address + symbol.size;
            // The compiler ends the variables with a byte that names the compilation.
            let is_own = !symbol.is_code && !symbol.linkage_name.starts_with("__hip_cuid_");
            (is_own && range.contains(&address)).then(|| Variable {
                name: symbol.name(),
                range,
                is_aggregate: true,
            })
        })
    }

    /// The kernel's parameter that points into an allocation, and nearest below an address.
    pub fn parameter_into(
        &self,
        now: &Now,
        allocation: &Range<u64>,
        address: u64,
    ) -> Option<String> {
        let (wave, dispatch) = (&now.step.wave, now.step.wave.dispatch());
        let body = self.with_program(|program| program.block_at(dispatch.entry))?.outermost();
        let module = body.module();
        let kernels = codeobj::CodeObject::parse(module.image()).ok()?.kernels().ok()?;
        let descriptor = dispatch.descriptor.wrapping_sub(module.bias());
        let metadata =
            kernels.into_iter().find(|it| it.descriptor_address == descriptor)?.metadata?;
        let arguments: Vec<_> = metadata.arguments.iter().filter(|it| !it.is_hidden()).collect();
        let mut parameters = body.symbols();
        parameters.retain(|symbol| symbol.class() == Class::Parameter);
        if parameters.len() != arguments.len() {
            return None;
        }
        let pointers = parameters.iter().zip(arguments).filter_map(|(parameter, argument)| {
            let (mut value, at) = ([0; 8], dispatch.kernarg.wrapping_add(argument.offset.into()));
            let is_read = argument.size == 8 && wave.read(0, Address::global(at), &mut value);
            Some((parameter, u64::from_le_bytes(value)))
                .filter(|(_, it)| is_read && allocation.contains(it))
        });
        let nearest =
            pointers.min_by_key(|(_, pointer)| (*pointer > address, pointer.abs_diff(address)))?;
        Some(nearest.0.name().into())
    }
}
