//! The stack machine that turns an expression into a location.

use machine::{Address, Architecture, Register, Space};

use super::{Expression, Number, Numeric, Operation};
use crate::dwarf::Die;
use crate::variable::{self, Parameter};
use crate::{Block, Error, Location, Machine, Module, Piece, Result, Storage, Symbol};

/// Expressions can loop, and build ever larger composites.
const MOST_STEPS: usize = 10_000;
const MOST_PIECES: u64 = 1024;
const LONGEST_PIECE: u64 = 1 << 32;

/// What an expression's addresses and offsets are relative to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context<'a> {
    pub module: Option<&'a Module>,
    pub block: Option<&'a Block>,
    pub frame_base: Option<&'a Expression>,
    /// How many callers have been asked for the value of a parameter on entry.
    pub callers: u32,
}

#[derive(Clone)]
enum Item {
    Number(Number),
    Location(Location),
    /// A composite to which more pieces may be added.
    Pieces(Vec<Piece>),
}

struct Evaluator<'a> {
    frame: &'a mut dyn Machine,
    context: &'a Context<'a>,
    stack: Vec<Item>,
}

fn malformed(what: &str) -> Error {
    Error::Malformed(format!("{what} in a DWARF expression"))
}

impl Expression {
    pub(crate) fn evaluate(
        &self,
        frame: &mut dyn Machine,
        context: &Context,
        initial: Option<Location>,
    ) -> Result<Location> {
        let stack = initial.into_iter().map(Item::Location).collect();
        let mut evaluator = Evaluator { frame, context, stack };
        let mut next = 0;
        for _ in 0..MOST_STEPS {
            let Some(operation) = self.0.get(next) else {
                return match evaluator.stack.is_empty() {
                    true => Ok(Location::UNDEFINED),
                    false => evaluator.pop_location(),
                };
            };
            next += 1;
            match *operation {
                Operation::Jump { target, is_conditional } => {
                    if !is_conditional || evaluator.pop_number()?.bits != 0 {
                        next = target;
                    }
                }
                _ => evaluator.apply(operation)?,
            }
        }
        Err(malformed("an endless loop"))
    }

    /// Evaluates an expression that gives a number rather than a place.
    pub(crate) fn compute(&self, frame: &mut dyn Machine, context: &Context) -> Result<u64> {
        let location = self.evaluate(frame, context, None)?;
        match (location.address(), &location.storage) {
            (Some(address), _) => Ok(address.offset),
            (None, Storage::Implicit(bytes)) => location.read_number(frame, bytes.len()),
            (None, _) => location.read_number(frame, 8),
        }
    }
}

impl Evaluator<'_> {
    fn pop(&mut self) -> Result<Item> {
        self.stack.pop().ok_or_else(|| malformed("an empty stack"))
    }

    fn pop_number(&mut self) -> Result<Number> {
        match self.pop()? {
            Item::Number(number) => Ok(number),
            Item::Location(Location { storage: Storage::Undefined, .. }) => {
                Err(Error::OptimizedOut)
            }
            Item::Location(location) => {
                location.address().map(address_number).ok_or_else(|| malformed("a missing value"))
            }
            Item::Pieces(_) => Err(malformed("a missing value")),
        }
    }

    fn pop_location(&mut self) -> Result<Location> {
        Ok(match self.pop()? {
            Item::Number(number) => Location::memory(address_in(number.space, number.bits)),
            Item::Location(location) => location,
            Item::Pieces(pieces) => Storage::Composite(pieces.into()).into(),
        })
    }

    fn pop_space(&mut self) -> Result<Space> {
        let number = self.pop_number()?.bits;
        Space::from_dwarf(number).ok_or_else(|| malformed(&format!("address space {number}")))
    }

    fn apply(&mut self, operation: &Operation) -> Result<()> {
        let depth = self.stack.len();
        let below =
            |count: usize| depth.checked_sub(count).ok_or_else(|| malformed("an empty stack"));
        let item = match *operation {
            Operation::Nothing => return Ok(()),
            Operation::Drop => return self.pop().map(drop),
            Operation::Swap | Operation::Rotate => {
                let start = below(if matches!(operation, Operation::Swap) { 2 } else { 3 })?;
                self.stack[start..].rotate_right(1);
                return Ok(());
            }
            Operation::Pick(index) => self.stack[below(usize::from(index) + 1)?].clone(),
            Operation::Piece { bits, offset } => Item::Pieces(self.add_piece(bits, offset)?),
            _ => match self.number(operation)? {
                Some(number) => Item::Number(number),
                None => Item::Location(self.location(operation)?),
            },
        };
        self.stack.push(item);
        Ok(())
    }

    /// Carries out the operation if it is one that gives a number.
    fn number(&mut self, operation: &Operation) -> Result<Option<Number>> {
        Ok(Some(match *operation {
            Operation::Constant(number) => number,
            // The linker leaves at 0 what it has discarded.
            Operation::Address(0) => return Err(Error::OptimizedOut),
            Operation::Address(address) => Number::generic(
                self.context.module.map_or(address, |module| module.loaded(address)),
            ),
            Operation::RegisterValue { register, offset, numeric } => {
                let size = self.frame.architecture().register_size(self.register(register)?);
                let numeric = self.typed(numeric, if size == 8 { 8 } else { 4 });
                Number::new(self.register_value(register)?.wrapping_add_signed(offset), numeric)
            }
            Operation::PrivateAddress { register, offset } => {
                address_number(self.private_address(register)?.wrapping_add(offset.cast_unsigned()))
            }
            Operation::FrameOffset(offset) => {
                address_number(self.frame_base()?.wrapping_add(offset.cast_unsigned()))
            }
            Operation::CallFrameAddress => address_number(self.frame.cfa()?),
            Operation::ThreadLocal => {
                let module =
                    self.context.module.ok_or_else(|| malformed("thread-local storage"))?;
                let offset = self.pop_number()?.bits;
                Number::generic(self.frame.thread_local(module, offset)?)
            }
            Operation::Lane => Number::generic(self.frame.lane().into()),
            Operation::Unary(unary) => self.pop_number()?.unary(unary),
            Operation::Binary(binary) => {
                let right = self.pop_number()?;
                self.pop_number()?.binary(binary, right)?
            }
            Operation::AddConstant(constant) => {
                self.pop_number()?.binary(super::Binary::Add, Number::generic(constant))?
            }
            Operation::Convert(numeric) => self.pop_number()?.convert(numeric),
            Operation::Reinterpret(numeric) => Number::new(self.pop_number()?.bits, numeric),
            Operation::Read { size, numeric, in_space } => self.read(size, numeric, in_space)?,
            Operation::EntryValue(ref inner) => self.entry_value(inner)?,
            Operation::EntryParameter(die) => self
                .on_entry(Parameter::Declared(die.ok_or(Error::OptimizedOut)?), Numeric::Generic)?,
            _ => return Ok(None),
        }))
    }

    fn location(&mut self, operation: &Operation) -> Result<Location> {
        Ok(match *operation {
            Operation::Register(number) | Operation::EntryRegister(number) => {
                Location::register(self.register(number)?)
            }
            Operation::LaneRegister(number) => {
                // As a piece, so that a larger variable cannot run on into the next lane.
                Storage::Composite([Piece { location: self.in_lane(number)?, bits: 32 }].into())
                    .into()
            }
            Operation::StackValue => {
                let number = self.pop_number()?;
                let generic = address_in(number.space, number.bits).to_generic();
                let bytes = generic.map_or(number.bits, |address| address.offset).to_le_bytes();
                Location::implicit(&bytes[..number.numeric.size().into()])
            }
            Operation::Implicit(bytes) => Location::implicit(bytes),
            Operation::ImplicitPointer { variable, offset } => {
                self.implicit_pointer(variable, offset)
            }
            Operation::InSpace => {
                let space = self.pop_space()?;
                Location::memory(address_in(space, self.pop_number()?.bits))
            }
            Operation::RegisterInSpace { register, offset } => {
                let offset = self.register_value(register)?.wrapping_add_signed(offset);
                Location::memory(address_in(self.pop_space()?, offset))
            }
            Operation::OffsetBytes => {
                let bytes = self.pop_number()?.bits.cast_signed();
                self.pop_location()?.offset_bytes(bytes)
            }
            Operation::OffsetConstant(bytes) => {
                self.pop_location()?.offset_bytes(bytes.cast_signed())
            }
            Operation::OffsetBits => {
                let bits = self.pop_number()?.bits;
                self.pop_location()?.offset_bits(bits)
            }
            Operation::EndPieces => self.pop_location()?,
            Operation::Extend { bits, count } => {
                let location = self.pop_location()?;
                composite(bits, count, |_| location.clone())?
            }
            Operation::SelectPieces { bits, count } => {
                let mask = self.pop_number()?.bits;
                let (one, zero) = (self.pop_location()?, self.pop_location()?);
                composite(bits, count, |index| {
                    let is_set = mask.unbounded_shr(index as u32) & 1 != 0;
                    if is_set { &one } else { &zero }.offset_bits(index * bits)
                })?
            }
            _ => Location::UNDEFINED,
        })
    }

    fn add_piece(&mut self, bits: u64, offset: u64) -> Result<Vec<Piece>> {
        let location = match self.stack.last() {
            None | Some(Item::Pieces(_)) => Location::UNDEFINED,
            Some(_) => self.pop_location()?.offset_bits(offset),
        };
        let mut pieces = match self.stack.pop_if(|item| matches!(item, Item::Pieces(_))) {
            Some(Item::Pieces(pieces)) => pieces,
            _ => Vec::new(),
        };
        pieces.extend(location.pieces(bits));
        check_size(bits, pieces.len() as u64)?;
        Ok(pieces)
    }

    fn register(&self, number: u64) -> Result<Register> {
        let register = self.frame.architecture().register_from_dwarf(number);
        register
            .ok_or_else(|| Error::Other(format!("Unable to access DWARF register number {number}")))
    }

    /// The register, or the current lane's part of it if it has lanes.
    fn in_lane(&self, number: u64) -> Result<Location> {
        let register = self.register(number)?;
        let has_lanes = matches!(register, Register::Vector(_) | Register::Accumulator(_));
        let lane = if has_lanes { self.frame.lane() } else { 0 };
        Ok(Location::register(register).offset_bytes(4 * i64::from(lane)))
    }

    fn register_value(&mut self, number: u64) -> Result<u64> {
        match self.register(number)? {
            Register::Vector(_) | Register::Accumulator(_) => {
                self.in_lane(number)?.read_number(self.frame, 4)
            }
            register => self.frame.register_value(register),
        }
    }

    fn private_address(&mut self, number: u64) -> Result<Address> {
        let scale = match (self.frame.architecture(), self.register(number)?) {
            (
                Architecture::Amdgcn { wave_size, wave_scaled_stack: true },
                Register::Scalar(32..=34),
            ) => wave_size.max(1),
            _ => 1,
        };
        Ok(Address::new(Space::PrivateLane, self.register_value(number)? / u64::from(scale)))
    }

    fn frame_base(&mut self) -> Result<Address> {
        let is_host = self.frame.architecture() == Architecture::X86_64;
        let Some(base) = self.context.frame_base else {
            // A kernel without a frame pointer has its frame at the start of private memory.
            let start = Address::new(Space::PrivateLane, 0);
            return if is_host { Err(malformed("no frame base")) } else { Ok(start) };
        };
        match base.register() {
            Some(register) if is_host => Ok(Address::global(self.register_value(register)?)),
            Some(register) => self.private_address(register),
            None => {
                let context = Context { frame_base: None, ..*self.context };
                let location = base.evaluate(self.frame, &context, None)?;
                location.address().ok_or_else(|| malformed("a frame base outside memory"))
            }
        }
    }

    /// The type of `size` bytes that are said to be `numeric`.
    fn typed(&self, numeric: Numeric, size: u8) -> Numeric {
        let is_gpu = self.frame.architecture() != Architecture::X86_64;
        if is_gpu && size == 4 && numeric == Numeric::Generic { Numeric::Word } else { numeric }
    }

    fn read(&mut self, size: u8, numeric: Numeric, in_space: bool) -> Result<Number> {
        let numeric = self.typed(numeric, size);
        let location = match in_space {
            true => {
                let offset = self.pop_number()?.bits;
                Location::memory(address_in(self.pop_space()?, offset))
            }
            false => self.pop_location()?,
        };
        let number = Number::new(location.read_number(self.frame, size.into())?, numeric);
        let is_private = location.address().is_some_and(|at| at.space == Space::PrivateLane);
        // Upstream LLVM follows a pointer kept in a frame with no word of its space. It is a private
        // one, to an argument passed by reference or to the result.
        let space = if is_private && size == 8 { Space::PrivateLane } else { Space::Global };
        Ok(Number { space, ..number })
    }

    fn implicit_pointer(&self, variable: Option<Die>, offset: i64) -> Location {
        let (Some(die), Some(block)) = (variable, self.context.block) else {
            return Location::UNDEFINED;
        };
        // The entry may be the abstract original of a variable in this copy of the function.
        let scopes = std::iter::successors(Some(block.clone()), Block::parent);
        let mut visible = scopes.flat_map(|scope| scope.declarations());
        let die = visible.find(|copy| copy.origin() == Some(die)).copied().unwrap_or(die);
        let target = Symbol::new(block.module(), die, Some(block.clone()));
        Storage::ImplicitPointer { target, offset }.into()
    }

    fn entry_value(&mut self, inner: &Expression) -> Result<Number> {
        match *inner.0 {
            [Operation::Register(register)] => {
                self.on_entry(Parameter::InRegister(register), Numeric::Generic)
            }
            [Operation::RegisterValue { register, offset: 0, numeric }] => {
                self.on_entry(Parameter::InRegister(register), numeric)
            }
            _ => Err(Error::OptimizedOut),
        }
    }

    fn on_entry(&mut self, parameter: Parameter, numeric: Numeric) -> Result<Number> {
        let value = variable::entry_value(self.frame, self.context, parameter);
        Ok(Number::new(value.ok_or(Error::OptimizedOut)?, numeric))
    }
}

fn address_number(address: Address) -> Number {
    Number { space: address.space, ..Number::generic(address.offset) }
}

fn address_in(space: Space, bits: u64) -> Address {
    Address::new(space, if space.pointer_size() == 4 { bits & 0xffff_ffff } else { bits })
}

fn check_size(bits: u64, count: u64) -> Result<()> {
    match bits > LONGEST_PIECE || count > MOST_PIECES {
        true => Err(malformed("a composite that is too large")),
        false => Ok(()),
    }
}

fn composite(bits: u64, count: u64, part: impl Fn(u64) -> Location) -> Result<Location> {
    check_size(bits, count)?;
    let pieces: Vec<_> = (0..count).flat_map(|index| part(index).pieces(bits)).collect();
    check_size(bits, pieces.len() as u64)?;
    Ok(Storage::Composite(pieces.into()).into())
}
