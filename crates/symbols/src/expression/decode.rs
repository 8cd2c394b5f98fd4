//! Decodes an expression's bytes. gimli knows the standard operations; AMD's are read here.

use gimli::{DieReference, Encoding, Operation as Standard, Reader, UnitOffset, constants};

use super::{Binary, Expression, Number, Numeric, Operation, Unary};
use crate::dwarf::{Slice, Unit};
use crate::{Error, Result};

const DW_OP_LLVM_USER: u8 = 0xe9;
const DEEPEST_NESTING: u32 = 4;

struct Decoder {
    input: Slice,
    length: usize,
    encoding: Encoding,
    unit: Option<&'static Unit>,
    depth: u32,
}

pub(super) fn all(
    bytes: &'static [u8],
    encoding: Encoding,
    unit: Option<&'static Unit>,
    depth: u32,
) -> Result<Vec<Operation>> {
    let input = Slice::new(bytes, gimli::LittleEndian);
    let mut decoder = Decoder { input, length: bytes.len(), encoding, unit, depth };
    let (mut operations, mut starts) = (Vec::new(), vec![0]);
    while !decoder.input.is_empty() {
        operations.push(decoder.next()?);
        starts.push(decoder.position());
    }
    for operation in &mut operations {
        if let Operation::Jump { target, .. } = operation {
            let index = starts.binary_search(target);
            *target = index.map_err(|_| Error::Malformed("a branch into an operation".into()))?;
        }
    }
    Ok(operations)
}

impl Decoder {
    fn position(&self) -> usize {
        self.length - self.input.len()
    }

    fn next(&mut self) -> Result<Operation> {
        match self.input.first() {
            Some(&DW_OP_LLVM_USER) => {
                self.input.skip(1)?;
                let code = self.input.read_uleb128()?;
                self.heterogeneous(code)
            }
            // The first encoding of the same operations, in the same order.
            Some(&code @ (0xe1..=0xe8 | 0xea..=0xec)) => {
                self.input.skip(1)?;
                self.heterogeneous(u64::from(code) - if code < 0xea { 0xdf } else { 0xe0 })
            }
            _ => {
                let operation = Standard::parse(&mut self.input, self.encoding)?;
                self.standard(operation)
            }
        }
    }

    fn heterogeneous(&mut self, code: u64) -> Result<Operation> {
        let input = &mut self.input;
        Ok(match code {
            1 => Operation::Nothing,
            2 => Operation::InSpace,
            3 => Operation::Lane,
            4 => Operation::OffsetBytes,
            5 => Operation::OffsetConstant(input.read_uleb128()?),
            6 => Operation::OffsetBits,
            7 => Operation::EntryRegister(input.read_uleb128()?),
            8 => Operation::Undefined,
            9 => Operation::RegisterInSpace {
                register: input.read_uleb128()?,
                offset: input.read_sleb128()?,
            },
            10 => Operation::EndPieces,
            11 => Operation::Extend { bits: input.read_uleb128()?, count: input.read_uleb128()? },
            12 => Operation::SelectPieces {
                bits: input.read_uleb128()?,
                count: input.read_uleb128()?,
            },
            _ => {
                return Err(Error::Other(format!(
                    "Unhandled DWARF operation DW_OP_LLVM_user {code}"
                )));
            }
        })
    }

    fn standard(&self, operation: Standard<Slice>) -> Result<Operation> {
        let constant = |bits| Operation::Constant(Number::generic(bits));
        let jump = |distance: i16, is_conditional| Operation::Jump {
            target: self.position().wrapping_add_signed(distance.into()),
            is_conditional,
        };
        Ok(match operation {
            Standard::UnsignedConstant { value } => constant(value),
            Standard::SignedConstant { value } => constant(value.cast_unsigned()),
            Standard::TypedLiteral { base_type, value } => {
                let bits = value.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
                Operation::Constant(Number::new(bits, self.numeric(base_type)?))
            }
            Standard::Address { address } => Operation::Address(address),
            Standard::AddressIndex { index } => Operation::Address(self.indexed(index)?),
            Standard::ConstantIndex { index } => constant(self.indexed(index)?),
            Standard::Register { register } => Operation::Register(register.0.into()),
            Standard::RegisterOffset { register, offset, base_type } => Operation::RegisterValue {
                register: register.0.into(),
                offset,
                numeric: self.numeric(base_type)?,
            },
            Standard::FrameOffset { offset } => Operation::FrameOffset(offset),
            Standard::CallFrameCFA => Operation::CallFrameAddress,
            Standard::TLS => Operation::ThreadLocal,
            Standard::Deref { base_type, size, space } => {
                Operation::Read { size, numeric: self.numeric(base_type)?, in_space: space }
            }
            Standard::Pick { index } => Operation::Pick(index),
            Standard::Drop => Operation::Drop,
            Standard::Swap => Operation::Swap,
            Standard::Rot => Operation::Rotate,
            Standard::Nop | Standard::Uninitialized => Operation::Nothing,
            Standard::Abs => Operation::Unary(Unary::Abs),
            Standard::Neg => Operation::Unary(Unary::Negate),
            Standard::Not => Operation::Unary(Unary::Not),
            Standard::PlusConstant { value } => Operation::AddConstant(value),
            Standard::Convert { base_type } => Operation::Convert(self.numeric(base_type)?),
            Standard::Reinterpret { base_type } => Operation::Reinterpret(self.numeric(base_type)?),
            Standard::Skip { target } => jump(target, false),
            Standard::Bra { target } => jump(target, true),
            Standard::StackValue => Operation::StackValue,
            Standard::ImplicitValue { data } => Operation::Implicit(data.slice()),
            Standard::ImplicitPointer { value, byte_offset } => Operation::ImplicitPointer {
                variable: self.unit.and_then(|unit| unit.die_in_section(value.0)),
                offset: byte_offset,
            },
            Standard::EntryValue { expression } if self.depth < DEEPEST_NESTING => {
                let inner = all(expression.slice(), self.encoding, self.unit, self.depth + 1)?;
                Operation::EntryValue(Expression(inner.into()))
            }
            Standard::ParameterRef { offset } => {
                Operation::EntryParameter(self.unit.and_then(|unit| unit.die(offset.0)))
            }
            Standard::Piece { size_in_bits, bit_offset } => {
                Operation::Piece { bits: size_in_bits, offset: bit_offset.unwrap_or(0) }
            }
            Standard::Call { offset: DieReference::UnitRef(_) | DieReference::DebugInfoRef(_) } => {
                return Err(Error::Other("Unhandled DWARF operation DW_OP_call".into()));
            }
            other => Operation::Binary(binary(&other).ok_or(Error::OptimizedOut)?),
        })
    }

    fn indexed(&self, index: gimli::DebugAddrIndex) -> Result<u64> {
        let unit = self.unit.and_then(Unit::reader);
        Ok(unit
            .ok_or_else(|| Error::Malformed("an address index in no unit".into()))?
            .address(index)?)
    }

    /// Numbers wider than 64 bits are not computed with.
    fn numeric(&self, base_type: UnitOffset) -> Result<Numeric> {
        if base_type.0 == 0 {
            return Ok(Numeric::Generic);
        }
        let die = self.unit.and_then(|unit| unit.die(base_type.0)).ok_or(Error::OptimizedOut)?;
        let encoding = die.number(constants::DW_AT_encoding).unwrap_or(0);
        match (gimli::DwAte(encoding as u8), die.number(constants::DW_AT_byte_size)) {
            (constants::DW_ATE_float, Some(size @ (4 | 8))) => Ok(Numeric::Float(size as u8)),
            (constants::DW_ATE_float, _) => Err(Error::OptimizedOut),
            (constants::DW_ATE_signed | constants::DW_ATE_signed_char, Some(size @ 1..=8)) => {
                Ok(Numeric::Signed(size as u8))
            }
            (_, Some(size @ 1..=8)) => Ok(Numeric::Unsigned(size as u8)),
            _ => Err(Error::OptimizedOut),
        }
    }
}

fn binary(operation: &Standard<Slice>) -> Option<Binary> {
    Some(match operation {
        Standard::Plus => Binary::Add,
        Standard::Minus => Binary::Subtract,
        Standard::Mul => Binary::Multiply,
        Standard::Div => Binary::Divide,
        Standard::Mod => Binary::Modulo,
        Standard::And => Binary::And,
        Standard::Or => Binary::Or,
        Standard::Xor => Binary::Xor,
        Standard::Shl => Binary::ShiftLeft,
        Standard::Shr => Binary::ShiftRight,
        Standard::Shra => Binary::ShiftRightSigned,
        Standard::Eq => Binary::Equal,
        Standard::Ne => Binary::Unequal,
        Standard::Lt => Binary::Less,
        Standard::Le => Binary::LessOrEqual,
        Standard::Gt => Binary::Greater,
        Standard::Ge => Binary::GreaterOrEqual,
        _ => return None,
    })
}
