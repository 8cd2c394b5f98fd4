//! Asks history where a value came from.

use machine::gpu::{Dispatch, Lane};
use machine::{Address, Register};
use symbols::{Class, Piece, Storage, Type};
use target::{Float, LinkKind, Origin, Place, Source};
use values::Value;
use values::classify::{is_integer, is_number, is_scalar};

use crate::error::refuse;
use crate::{Engine, Result};

/// A value's past, with what the debug information adds to it.
#[derive(Clone, Debug)]
pub struct Provenance {
    pub origin: Origin,
    /// If that is where the chain ends.
    pub argument: Option<KernelArgument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KernelArgument {
    /// Its position counts from 1.
    Declared { position: usize, name: Option<String> },
    /// One that the runtime supplies, such as `hidden_block_count_x`.
    Hidden(String),
}

impl Engine {
    /// Follows a value of the selected lane back through history.
    pub fn origin(&mut self, value: &Value) -> Result<Provenance> {
        self.history_span()?;
        self.check_stopped()?;
        let Some(lane) = self.lane_of(self.selection) else {
            return refuse("Only a wave's values have a history. Select a wave.");
        };
        let (lane, place) = self.followed_place(value, lane)?;
        let mut origin = self.history()?.origin(lane, place, &crate::take_interrupt)?;
        point_at_starts(&mut origin, value.ty());
        let argument = match &origin.source {
            Source::KernelArgument { dispatch, offset } => self.kernel_argument(dispatch, *offset),
            _ => None,
        };
        Ok(Provenance { origin, argument })
    }

    /// Where an address lies among the GPU's allocations, if that is known.
    pub fn describe_address(&mut self, address: Address) -> Option<String> {
        self.inferior.simulator()?.describe_address(address.offset).ok()?
    }

    /// Where the part of a number is that says most about it, and in which lane.
    fn followed_place(&mut self, value: &Value, mut lane: Lane) -> Result<(Lane, Place)> {
        let ty = value.ty().strip();
        if !(1..=8).contains(&ty.size()) || !(is_scalar(ty) || is_number(ty)) {
            return refuse("Only one number can be followed: name a member or an element.");
        }
        let Some(location) = value.location() else {
            return refuse("That value is in no register and no memory: name a variable.");
        };
        // A float has its exponent last, and an integer its changing bits first.
        let byte = if is_float(ty) { ty.size() - 1 } else { 0 };
        let mut location = location.offset_bytes(byte as i64);
        let (focus, mut real) = (self.focus()?, self.level(self.focus()?)?.real);
        loop {
            let Some(Piece { location: part, .. }) = location.pieces(8).into_iter().next() else {
                return refuse("That value has been optimized out.");
            };
            let register = match part.storage {
                Storage::Memory(address) => return Ok((lane, Place::Memory(address))),
                Storage::Register(register) => register,
                Storage::Undefined => return refuse("That value has been optimized out."),
                _ => {
                    return refuse(
                        "That value is in no register and no memory: the debug information gives it.",
                    );
                }
            };
            if let Some((saver, home)) = self.register_home(focus.thread, real, register)? {
                (real, location) = (saver, home.offset_bits(part.bit_offset));
                continue;
            }
            if matches!(register, Register::Vector(_) | Register::Accumulator(_)) {
                lane.index = (part.bit_offset / 32) as u32;
            }
            return Ok((lane, Place::Register(register)));
        }
    }

    /// What a dispatch's kernel takes, from its metadata.
    pub(super) fn kernel_arguments(&self, dispatch: &Dispatch) -> Option<Vec<codeobj::Argument>> {
        let module = self.program().module_at(dispatch.entry)?;
        let kernels =
            codeobj::CodeObject::parse(module.image()).and_then(|it| it.kernels()).ok()?;
        let descriptor = dispatch.descriptor.wrapping_sub(module.bias());
        let kernel = kernels.into_iter().find(|it| it.descriptor_address == descriptor)?;
        Some(kernel.metadata?.arguments)
    }

    fn kernel_argument(&self, dispatch: &Dispatch, offset: u64) -> Option<KernelArgument> {
        let holds = |it: &codeobj::Argument| offset.wrapping_sub(it.offset.into()) < it.size.into();
        let arguments = self.kernel_arguments(dispatch)?.into_iter();
        let (index, argument) = arguments.enumerate().find(|(_, it)| holds(it))?;
        if argument.is_hidden() {
            return Some(KernelArgument::Hidden(argument.kind));
        }
        let body = self.program().block_at(dispatch.entry).map(|block| block.outermost());
        let symbols = body.map(|body| body.symbols()).unwrap_or_default();
        let parameter = symbols.iter().filter(|it| it.class() == Class::Parameter).nth(index);
        let name = parameter.map(|it| it.name().to_owned()).filter(|name| !name.is_empty());
        Some(KernelArgument::Declared { position: index + 1, name: name.or(argument.name) })
    }
}

fn is_float(ty: &Type) -> bool {
    is_number(ty) && !is_integer(ty)
}

/// A float is followed by its last byte or word, but the user knows it by its first.
fn point_at_starts(origin: &mut Origin, asked: &Type) {
    let mut size = if is_float(asked) { asked.size() } else { 1 };
    let align = |at: &mut Address, size: u64| at.offset -= at.offset % size;
    for link in &mut origin.links {
        size = link.value.map_or(size, |it| if it.float == Some(Float::Double) { 8 } else { 1 });
        if let LinkKind::Loaded(at) | LinkKind::Stored(at) = &mut link.kind {
            align(at, size);
        }
    }
    if let Source::BeforeDispatch(at) | Source::Uninitialized(at) = &mut origin.source {
        align(at, size);
    }
}
