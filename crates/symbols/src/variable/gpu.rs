//! Locates GPU variables that the debug information has lost or misplaced: kernel arguments,
//! `__shared__` variables, and private arrays that were moved to LDS.

use std::ops::Range;

use codeobj::Kernel;
use gimli::constants;
use machine::{Address, Space};

use crate::dwarf::Die;
use crate::expression::Expression;
use crate::{Block, Class, Error, Location, Machine, Result, Storage, Symbol};

/// A kernel parameter's place in the kernarg segment, which keeps the value it was launched with.
pub(super) struct KernelArgument {
    offset: u64,
    bits: u64,
    /// From this address on, the kernel may have changed the parameter.
    valid_until: u64,
}

fn kernel_of(block: &Block) -> Option<&'static Kernel> {
    let module = block.module();
    module.file.kernel_at(module.linked(block.entry())).filter(|_| block.parent().is_none())
}

fn is_parameter(die: &Die) -> bool {
    die.tag == constants::DW_TAG_formal_parameter
}

impl KernelArgument {
    pub fn of(symbol: &Symbol, choices: &[(Range<u64>, Result<Expression>)]) -> Option<Self> {
        let block = symbol.block().filter(|_| symbol.class() == Class::Parameter)?;
        let metadata = kernel_of(&block)?.metadata.as_ref()?;
        let parameters: Vec<_> =
            block.declarations().iter().copied().filter(is_parameter).collect();
        let arguments: Vec<_> = metadata.arguments.iter().filter(|a| !a.is_hidden()).collect();
        let argument = arguments.get(parameters.iter().position(|die| *die == symbol.die())?)?;
        let ty = symbol.ty();
        if arguments.len() != parameters.len() || u64::from(argument.size) != ty.size() {
            return None;
        }
        let valid_until =
            if ty.is_read_only() { None } else { first_change(choices) }.unwrap_or(u64::MAX);
        Some(Self { offset: argument.offset.into(), bits: ty.size() * 8, valid_until })
    }

    /// Its place in the kernarg segment, if `described` lacks any of it and that place is still right.
    pub fn recover(
        &self,
        described: &Result<Location>,
        pc: u64,
        frame: &mut dyn Machine,
    ) -> Option<Location> {
        let is_lost = |location: &Location| {
            location.address().is_none()
                && location
                    .read(frame, (self.bits / 8) as usize)
                    .is_ok_and(|c| !c.missing.is_empty())
        };
        let is_lost =
            described.as_ref().map_or_else(|error| *error == Error::OptimizedOut, is_lost);
        let segment = frame.kernarg_segment().filter(|_| is_lost && pc < self.valid_until)?;
        Some(Storage::Memory(Address::global(segment.wrapping_add(self.offset))).into())
    }
}

/// Where a location list first shows more than the argument being loaded into scalar registers.
fn first_change(choices: &[(Range<u64>, Result<Expression>)]) -> Option<u64> {
    let mut loaded_until = None;
    for (range, expression) in choices {
        let is_copy = expression.as_ref().is_ok_and(Expression::is_uniform_copy);
        if !is_copy || loaded_until.is_some_and(|end| end != range.start) {
            return Some(loaded_until.unwrap_or(range.start));
        }
        loaded_until = Some(range.end);
    }
    None
}

/// A private variable for which its kernel's LDS has room. LLVM may give each work-item a copy
/// there, and go on describing the address as a private one.
pub(super) struct Promotable {
    size: u64,
    fits_scratch: bool,
}

impl Promotable {
    pub fn of(symbol: &Symbol) -> Option<Self> {
        let kernel = kernel_of(&symbol.block()?.outermost())?;
        let (size, descriptor) = (symbol.ty().size(), &kernel.descriptor);
        let items = u64::from(kernel.metadata.as_ref()?.max_group_items?);
        let fits_scratch = size <= descriptor.private_bytes().into();
        (1..=descriptor.lds_bytes().into())
            .contains(&size.saturating_mul(items))
            .then_some(Self { size, fits_scratch })
    }

    /// Where it really is, given what `expression` says.
    pub fn correct(
        &self,
        described: Location,
        expression: &Expression,
        frame: &mut dyn Machine,
    ) -> Result<Location> {
        let source = expression.vector_source();
        let source = source.and_then(|number| frame.architecture().register_from_dwarf(number));
        let (Some(register), Some(Address { space: Space::PrivateLane, offset })) =
            (source, described.address())
        else {
            return Ok(described);
        };
        // In scratch it has one address in all lanes; in LDS, each lane has its own.
        let lanes = [frame.lane(), frame.lane() ^ 1];
        let [own, neighbour] = lanes.map(|lane| {
            Location::register(register).offset_bytes(4 * i64::from(lane)).read_number(frame, 4)
        });
        Ok(match own?.abs_diff(neighbour?) {
            0 if self.fits_scratch => described,
            distance if self.fits_scratch && !distance.is_multiple_of(self.size) => {
                Location::UNDEFINED
            }
            _ => Location::memory(Address::new(Space::Local, offset)),
        })
    }
}

/// The location of a `__shared__` variable to which upstream LLVM gave no address, or why it has
/// none. `None` if the variable is not known to be one.
pub(super) fn shared_variable(symbol: &Symbol, is_tagged: bool) -> Option<Result<Location>> {
    if !symbol.module().is_gpu() || symbol.class() != Class::Variable {
        return None;
    }
    let (ty, block) = (symbol.ty(), symbol.block());
    let statics = block.as_ref().map(statics_without_address).unwrap_or_default();
    if !is_tagged && (ty.is_read_only() || block.is_some() && !statics.contains(&symbol.die())) {
        return None;
    }
    // A kernel's only variable in LDS fills all that it has.
    let lds_bytes = block.as_ref().and_then(kernel_of).map(|kernel| kernel.descriptor.lds_bytes());
    if lds_bytes.map(u64::from) == Some(ty.size()) && statics.len() <= 1 {
        return Some(Ok(Location::memory(Address::new(Space::Local, 0))));
    }
    let name = symbol.name();
    let cause = "upstream LLVM records none for __shared__ variables (AMD's compiler does)";
    Some(Err(Error::Other(format!(
        "The address of \"{name}\" is unknown: {cause}. x/8fw local#0 shows LDS itself."
    ))))
}

/// LLVM lists a function's static variables before its parameters, and without optimization it
/// locates every variable that is not static.
fn statics_without_address(block: &Block) -> Vec<Die> {
    let function = block.function_block().die();
    let children = function.lineage().flat_map(Die::children).collect::<Vec<_>>();
    let is_unoptimized = function.lineage().all(|die| {
        !die.has(constants::DW_AT_call_all_calls) && !die.has(constants::DW_AT_GNU_all_call_sites)
    }) && !function.unit.tracks_variables();
    let leading = children.iter().position(is_parameter).unwrap_or(0);
    let leading = if is_unoptimized { &children[..] } else { &children[..leading] };
    let lacks_address = |die: &&Die| {
        let has_usable = |name| {
            let expression = super::expression(block.module(), **die, name);
            die.has(name) && !expression.is_some_and(|expression| expression.is_undefined())
        };
        die.tag == constants::DW_TAG_variable
            && !die.has(constants::DW_AT_const_value)
            && !has_usable(constants::DW_AT_location)
    };
    leading.iter().filter(lacks_address).copied().collect()
}
