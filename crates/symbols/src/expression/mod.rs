//! DWARF expressions, for the host and the GPU, with AMD's extensions for heterogeneous debugging.
//!
//! The stack holds locations as well as numbers, as those extensions require. Upstream LLVM's GPU
//! expressions cannot be taken literally; `dialect` rewrites them into ones that can.

mod decode;
mod dialect;
mod evaluate;
mod number;

use std::rc::Rc;

use gimli::Encoding;

use crate::dwarf::{Die, Unit};
use crate::{Location, Machine, Result};
pub(crate) use evaluate::Context;
use number::{Binary, Number, Numeric, Unary};

/// A decoded expression.
#[derive(Clone)]
pub struct Expression(Rc<[Operation]>);

#[derive(Clone)]
enum Operation {
    Constant(Number),
    /// An address in the file, to which the module's bias is added.
    Address(u64),
    Register(u64),
    /// The current lane's part of a register.
    LaneRegister(u64),
    /// The number in a register, plus an offset.
    RegisterValue {
        register: u64,
        offset: i64,
        numeric: Numeric,
    },
    /// The address in the current lane's private memory that a register holds, plus an offset.
    PrivateAddress {
        register: u64,
        offset: i64,
    },
    FrameOffset(i64),
    CallFrameAddress,
    ThreadLocal,
    Lane,
    Pick(u8),
    Drop,
    Swap,
    Rotate,
    Nothing,
    Unary(Unary),
    Binary(Binary),
    AddConstant(u64),
    Convert(Numeric),
    Reinterpret(Numeric),
    /// Reads `size` bytes, in the space that the stack names if `in_space`.
    Read {
        size: u8,
        numeric: Numeric,
        in_space: bool,
    },
    /// To the operation with this index.
    Jump {
        target: usize,
        is_conditional: bool,
    },
    StackValue,
    Implicit(&'static [u8]),
    ImplicitPointer {
        variable: Option<Die>,
        offset: i64,
    },
    EntryValue(Expression),
    /// The value on entry of the parameter with this entry.
    EntryParameter(Option<Die>),
    Undefined,
    InSpace,
    RegisterInSpace {
        register: u64,
        offset: i64,
    },
    OffsetBytes,
    OffsetConstant(u64),
    OffsetBits,
    Piece {
        bits: u64,
        offset: u64,
    },
    EndPieces,
    Extend {
        bits: u64,
        count: u64,
    },
    SelectPieces {
        bits: u64,
        count: u64,
    },
    /// In call frame information: where the register was on entry.
    EntryRegister(u64),
}

impl Expression {
    /// An expression of call frame information, which always means what it says.
    pub fn of_frame(bytes: &'static [u8]) -> Result<Self> {
        let encoding = Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 5 };
        Ok(Self(decode::all(bytes, encoding, None, 0)?.into()))
    }

    /// The location of a variable of `size` bytes.
    pub(crate) fn of_variable(
        bytes: &'static [u8],
        unit: &'static Unit,
        is_gpu: bool,
        size: u64,
    ) -> Result<Self> {
        let mut operations = decode::all(bytes, unit.encoding(), Some(unit), 0)?;
        if is_gpu {
            dialect::make_literal(&mut operations, size);
        }
        Ok(Self(operations.into()))
    }

    /// Evaluates an expression of call frame information, starting with `initial` on the stack.
    pub fn locate(&self, frame: &mut dyn Machine, initial: Option<Location>) -> Result<Location> {
        self.evaluate(frame, &Context::default(), initial)
    }

    pub(crate) fn needs_frame(&self) -> bool {
        self.0.iter().any(|operation| {
            matches!(
                operation,
                Operation::Register(_)
                    | Operation::LaneRegister(_)
                    | Operation::RegisterValue { .. }
                    | Operation::PrivateAddress { .. }
                    | Operation::RegisterInSpace { .. }
                    | Operation::FrameOffset(_)
                    | Operation::CallFrameAddress
                    | Operation::Lane
                    | Operation::EntryValue(_)
                    | Operation::EntryParameter(_)
                    | Operation::ImplicitPointer { .. }
            )
        })
    }

    pub(crate) fn is_undefined(&self) -> bool {
        self.0
            .iter()
            .all(|operation| matches!(operation, Operation::Undefined | Operation::Nothing))
    }

    /// The register, if the expression is nothing else.
    pub(crate) fn register(&self) -> Option<u64> {
        match *self.0 {
            [Operation::Register(register) | Operation::LaneRegister(register)] => Some(register),
            _ => None,
        }
    }

    /// The vector register that it starts from, if it does.
    pub(crate) fn vector_source(&self) -> Option<u64> {
        match *self.0.first()? {
            Operation::Register(register) | Operation::PrivateAddress { register, .. } => {
                dialect::is_vector(register).then_some(register)
            }
            _ => None,
        }
    }

    /// The offset from the frame base, if the expression is nothing else.
    pub(crate) fn frame_offset(&self) -> Option<i64> {
        let mut operations = self.0.iter().filter(|other| !matches!(other, Operation::Nothing));
        match (operations.next(), operations.next()) {
            (Some(Operation::FrameOffset(offset)), None) => Some(*offset),
            _ => None,
        }
    }

    /// Whether it only names registers that all lanes share, in whole or in pieces.
    pub(crate) fn is_uniform_copy(&self) -> bool {
        let is_scalar = |number: &u64| !dialect::is_vector(*number);
        self.0.iter().all(|operation| match operation {
            Operation::Register(register) => is_scalar(register),
            other => matches!(other, Operation::Piece { .. } | Operation::EndPieces),
        })
    }
}
