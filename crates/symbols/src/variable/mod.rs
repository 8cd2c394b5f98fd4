//! Works out once how a symbol is located, so that doing it for each lane and frame is quick.

mod entry;
mod gpu;

use std::ops::Range;

use gimli::{DwAt, constants};
use machine::{Address, Architecture, Register};

use crate::dwarf::{Attribute, Die};
use crate::expression::{Context, Expression};
use crate::{Block, Class, ElfSymbol, Error, Location, Machine, Module, Result, Storage, Symbol};
pub(crate) use entry::{Parameter, entry_value};

pub(crate) enum Whereabouts {
    /// The same in every frame; or why it cannot be known.
    Fixed(Result<Location>),
    ThreadLocal(ElfSymbol),
    Computed(Computed),
}

pub(crate) struct Computed {
    /// Each expression with the addresses, in the file, at which it holds.
    choices: Vec<(Range<u64>, Result<Expression>)>,
    frame_base: Option<Expression>,
    kernel_argument: Option<gpu::KernelArgument>,
    promotable: Option<gpu::Promotable>,
}

const EVERYWHERE: Range<u64> = 0..u64::MAX;

impl Whereabouts {
    pub fn of_elf_symbol(storage: &ElfSymbol) -> Self {
        match storage.is_thread_local {
            true => Self::ThreadLocal(storage.clone()),
            false => Self::at(storage.address),
        }
    }

    fn at(address: u64) -> Self {
        Self::Fixed(Ok(Location::memory(Address::global(address))))
    }

    pub fn of(symbol: &Symbol) -> Self {
        let (die, module) = (symbol.die(), symbol.module());
        let code = match symbol.class() {
            Class::Function => symbol.block().map(|block| block.entry()),
            Class::Label => die.address(constants::DW_AT_low_pc).map(|pc| module.loaded(pc)),
            Class::Type | Class::Namespace => None,
            Class::Variable | Class::Parameter | Class::Enumerator => return Self::of_data(symbol),
        };
        code.map_or(Self::Fixed(Ok(Location::UNDEFINED)), Self::at)
    }

    fn of_data(symbol: &Symbol) -> Self {
        let (die, module) = (symbol.die(), symbol.module());
        let size = if module.is_gpu() { symbol.ty().size() } else { 0 };
        let holder = die.having(constants::DW_AT_location);
        if holder.is_none()
            && let Some(bytes) = die.constant(symbol.ty().size())
        {
            return Self::Fixed(Ok(Location::implicit(&bytes)));
        }
        let mut computed = Computed {
            choices: holder.map_or_else(Vec::new, |die| {
                expressions(module, die, constants::DW_AT_location, size)
            }),
            frame_base: symbol.block().and_then(|block| frame_base(&block)),
            kernel_argument: None,
            promotable: gpu::Promotable::of(symbol),
        };
        computed.kernel_argument = gpu::KernelArgument::of(symbol, &computed.choices);
        match computed.fixed(module) {
            Some(Location { storage: Storage::Undefined, .. }) => Self::lost(
                symbol,
                matches!(&computed.choices[..], [(_, Ok(e))] if e.is_undefined()),
            ),
            // AMD's back end gives `__constant__` variables the address 0.
            Some(location) if location.address() == Some(Address::global(0)) => {
                Self::lost(symbol, false)
            }
            Some(location) => Self::Fixed(Ok(location)),
            None => Self::Computed(computed),
        }
    }

    /// For a variable whose debug information gives no usable address.
    fn lost(symbol: &Symbol, is_tagged_shared: bool) -> Self {
        let is_global = symbol.block().is_none();
        let plain = || symbol.die().name().filter(|_| is_global && symbol.is_external());
        let storage =
            symbol.linkage_name().or_else(plain).and_then(|n| symbol.module().elf_symbol(n));
        match storage {
            Some(storage) if !storage.is_code => Self::of_elf_symbol(&storage),
            _ => Self::Fixed(
                gpu::shared_variable(symbol, is_tagged_shared).unwrap_or(Ok(Location::UNDEFINED)),
            ),
        }
    }

    pub fn needs_frame(&self) -> bool {
        matches!(self, Self::Computed(computed) if computed.needs_frame())
    }

    pub fn is_nowhere(&self) -> bool {
        matches!(self, Self::Fixed(Ok(Location { storage: Storage::Undefined, .. })))
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Fixed(Ok(Location { storage: Storage::Implicit(_), .. })))
    }

    pub fn address(&self) -> Option<Address> {
        match self {
            Self::Fixed(Ok(location)) => location.address(),
            _ => None,
        }
    }

    pub fn locate(&self, symbol: &Symbol, frame: &mut dyn Machine) -> Result<Location> {
        let location = match self {
            Self::Fixed(location) => location.clone(),
            Self::ThreadLocal(storage) => {
                let address = frame.thread_local(&storage.module, storage.address)?;
                Ok(Location::memory(Address::global(address)))
            }
            Self::Computed(computed) => computed.locate(symbol, frame),
        };
        match location {
            Err(Error::OptimizedOut) => Ok(Location::UNDEFINED),
            other => other,
        }
    }

    pub fn describe(&self, symbol: &Symbol) -> String {
        match (self, self.address(), symbol.class()) {
            (_, Some(address), Class::Function) => format!("a function at address {address}"),
            (_, Some(address), Class::Label) => format!("a label at address {address}"),
            (_, Some(address), _) => format!("static storage at address {address}"),
            (_, _, Class::Type | Class::Namespace) => "a typedef".into(),
            (Self::Fixed(Err(_)), ..) => "a variable in LDS at an unknown address".into(),
            (Self::Fixed(_), ..) if self.is_constant() => "constant".into(),
            (Self::Fixed(_), ..) => "optimized out".into(),
            (Self::Computed(computed), ..) if computed.needs_frame() => {
                computed.describe(symbol.module())
            }
            _ => format!("a thread-local variable in `{}'", symbol.module().name()),
        }
    }
}

impl Computed {
    fn needs_frame(&self) -> bool {
        let varies = |(range, expression): &(Range<u64>, Result<Expression>)| {
            *range != EVERYWHERE || expression.as_ref().is_ok_and(Expression::needs_frame)
        };
        self.kernel_argument.is_some() || self.choices.iter().any(varies)
    }

    /// The location, if it can be had without a running program.
    fn fixed(&self, module: &Module) -> Option<Location> {
        let context = Context { module: Some(module), ..Context::default() };
        match &self.choices[..] {
            _ if self.needs_frame() => None,
            [(_, Ok(expression))] => match expression.evaluate(&mut NoProgram, &context, None) {
                Err(Error::OptimizedOut) => Some(Location::UNDEFINED),
                other => other.ok(),
            },
            [] => Some(Location::UNDEFINED),
            _ => None,
        }
    }

    fn locate(&self, symbol: &Symbol, frame: &mut dyn Machine) -> Result<Location> {
        let (module, block) = (symbol.module(), symbol.block());
        let pc = module.linked(frame.lookup_pc());
        // LLVM ends a range just after a call that overwrites the register. While a wave is in that
        // call, which is when its lookup address is odd, only what holds afterwards can be trusted.
        let is_clobbered = module.is_gpu()
            && pc % 2 == 1
            && !self.choices.iter().any(|(range, _)| range.contains(&pc.wrapping_add(1)));
        let holds =
            |range: &Range<u64>| *range == EVERYWHERE || range.contains(&pc) && !is_clobbered;
        let context = Context {
            module: Some(module),
            block: block.as_ref(),
            frame_base: self.frame_base.as_ref(),
            callers: 0,
        };
        let location = match self.choices.iter().find(|(range, _)| holds(range)) {
            Some((_, Ok(expression))) => {
                let described = expression.evaluate(frame, &context, None);
                match &self.promotable {
                    Some(variable) => {
                        described.and_then(|at| variable.correct(at, expression, frame))
                    }
                    None => described,
                }
            }
            Some((_, Err(error))) => Err(error.clone()),
            None => Ok(Location::UNDEFINED),
        };
        let argument = self.kernel_argument.as_ref();
        argument.and_then(|argument| argument.recover(&location, pc, frame)).map_or(location, Ok)
    }

    fn describe(&self, module: &Module) -> String {
        let architecture = match module.is_gpu() {
            true => Architecture::Amdgcn { wave_size: 64, wave_scaled_stack: true },
            false => Architecture::X86_64,
        };
        let one = |expression: &Result<Expression>| {
            let expression = expression.as_ref().ok();
            let register = expression.and_then(|e| architecture.register_from_dwarf(e.register()?));
            match (register, expression.and_then(Expression::frame_offset)) {
                (Some(register), _) => format!("a variable in ${register}"),
                (_, Some(offset)) => format!("a variable at frame base offset {offset}"),
                _ => "a variable with a complex DWARF expression".into(),
            }
        };
        let ranged = |(range, expression): &(Range<u64>, Result<Expression>)| {
            let (start, end) = (module.loaded(range.start), module.loaded(range.end));
            format!("  Range {start:#x}-{end:#x}: {}\n", one(expression))
        };
        match &self.choices[..] {
            [] => "a kernel argument, read from the kernarg segment".into(),
            [(range, expression)] if *range == EVERYWHERE => one(expression),
            choices => {
                format!("multi-location:\n{}", choices.iter().map(ranged).collect::<String>())
            }
        }
    }
}

/// The expression or location list in an attribute.
fn expressions(
    module: &Module,
    die: Die,
    name: DwAt,
    size: u64,
) -> Vec<(Range<u64>, Result<Expression>)> {
    let decode = |bytes| Expression::of_variable(bytes, die.unit, module.is_gpu(), size);
    let Some((value, unit)) = die.attribute(name).zip(die.unit.reader()) else { return Vec::new() };
    if let Some(expression) = value.exprloc_value() {
        return vec![(EVERYWHERE, decode(expression.0.slice()))];
    }
    let entries = match unit.attr_locations(value) {
        Ok(entries) => entries.into_iter().flatten(),
        Err(error) => return vec![(EVERYWHERE, Err(error.into()))],
    };
    let mut choices = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) => {
                choices.push((entry.range.begin..entry.range.end, decode(entry.data.0.slice())))
            }
            Err(error) => {
                choices.push((EVERYWHERE, Err(error.into())));
                break;
            }
        }
    }
    choices
}

/// The expression in an attribute that is no list.
fn expression(module: &Module, die: Die, name: DwAt) -> Option<Expression> {
    let (range, expression) = expressions(module, die, name, 8).pop()?;
    expression.ok().filter(|_| range == EVERYWHERE)
}

fn frame_base(block: &Block) -> Option<Expression> {
    expression(block.module(), block.outermost().die(), constants::DW_AT_frame_base)
}

/// Evaluates an attribute that gives a number, in a frame of the block's function.
fn compute(
    block: &Block,
    die: Die,
    name: DwAt,
    frame: &mut dyn Machine,
    callers: u32,
) -> Option<u64> {
    let base = frame_base(block);
    let module = Some(block.module());
    let context = Context { module, block: Some(block), frame_base: base.as_ref(), callers };
    expression(block.module(), die, name)?.compute(frame, &context).ok()
}

/// An array's bound that is an expression, or the value of a variable.
pub(crate) fn bound(block: &Block, die: Die, name: DwAt, frame: &mut dyn Machine) -> Option<u64> {
    if let Attribute::Exprloc(_) = die.attribute(name)? {
        return compute(block, die, name, frame, 0);
    }
    let variable = Symbol::new(block.module(), die.reference(name)?, Some(block.clone()));
    variable.location(frame).ok()?.read_number(frame, variable.ty().size().min(8) as usize).ok()
}

/// Stands for a program that is not running.
struct NoProgram;

impl Machine for NoProgram {
    fn architecture(&self) -> Architecture {
        Architecture::X86_64
    }

    fn lane(&self) -> u32 {
        0
    }

    fn lookup_pc(&self) -> u64 {
        0
    }

    fn read_register(&mut self, _: Register, _: usize, _: &mut [u8]) -> Result<()> {
        Err(Error::Other("No registers.".into()))
    }

    fn read_memory(&mut self, address: Address, _: &mut [u8]) -> Result<()> {
        Err(Error::Memory(address))
    }
}
