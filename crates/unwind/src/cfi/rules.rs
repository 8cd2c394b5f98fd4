//! Runs call frame instructions up to an address, giving the rules that hold there.

use gimli::{DwCfa, Reader, constants};
use machine::Space;
use symbols::{Error, Expression, Result};

use super::entries::{Bytes, Common, Description, block};

const DW_CFA_LLVM_DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
const DW_CFA_LLVM_DEF_ASPACE_CFA_SF: DwCfa = DwCfa(0x31);
const MOST_REMEMBERED: usize = 64;

#[derive(Clone)]
pub enum Cfa {
    Register { number: u64, offset: i64, space: Space },
    Expression(Expression),
}

#[derive(Clone)]
pub enum Rule {
    Undefined,
    Offset(i64),
    ValueOffset(i64),
    Register(u64),
    Expression(Expression),
    ValueExpression(Expression),
}

#[derive(Clone, Default)]
pub struct Row {
    /// `None` where the entry is empty, as upstream LLVM leaves it on the GPU.
    pub cfa: Option<Cfa>,
    /// By DWARF register number. A register with no rule keeps its value.
    pub rules: Vec<(u64, Rule)>,
    pub return_column: u64,
    pub is_signal_frame: bool,
}

struct Interpreter {
    common: Common,
    row: Row,
    initial: Row,
    remembered: Vec<Row>,
    address: u64,
}

fn malformed(what: &str) -> Error {
    Error::Malformed(format!("{what} in call frame information"))
}

fn expression(input: &mut Bytes) -> Result<Expression> {
    Expression::of_frame(block(input)?.slice())
}

impl Row {
    pub fn at(description: &Description, pc: u64) -> Result<Self> {
        let common = description.common;
        let Common { return_column, is_signal_frame, .. } = common;
        let mut interpreter = Interpreter {
            common,
            row: Self { return_column, is_signal_frame, ..Self::default() },
            initial: Self::default(),
            remembered: Vec::new(),
            address: description.range.start,
        };
        interpreter.run(common.instructions, pc)?;
        interpreter.initial = interpreter.row.clone();
        interpreter.run(description.instructions, pc)?;
        Ok(interpreter.row)
    }
}

impl Interpreter {
    fn run(&mut self, mut input: Bytes, pc: u64) -> Result<()> {
        while !input.is_empty() && self.address <= pc {
            let byte = input.read_u8()?;
            let operand = u64::from(byte & 0x3f);
            match DwCfa(byte & 0xc0) {
                constants::DW_CFA_advance_loc => self.advance(operand),
                constants::DW_CFA_offset => {
                    let offset = self.unsigned_offset(&mut input)?;
                    self.set(operand, Some(Rule::Offset(offset)));
                }
                constants::DW_CFA_restore => self.set(operand, self.initial_rule(operand)),
                _ => self.extended(DwCfa(byte), &mut input)?,
            }
        }
        Ok(())
    }

    fn extended(&mut self, opcode: DwCfa, input: &mut Bytes) -> Result<()> {
        match opcode {
            constants::DW_CFA_nop => {}
            constants::DW_CFA_GNU_args_size => drop(input.read_uleb128()?),
            constants::DW_CFA_set_loc => self.address = input.read_u64()?,
            constants::DW_CFA_advance_loc1 => self.advance(input.read_u8()?.into()),
            constants::DW_CFA_advance_loc2 => self.advance(input.read_u16()?.into()),
            constants::DW_CFA_advance_loc4 => self.advance(input.read_u32()?.into()),
            constants::DW_CFA_remember_state if self.remembered.len() < MOST_REMEMBERED => {
                self.remembered.push(self.row.clone());
            }
            constants::DW_CFA_restore_state => {
                self.row = self.remembered.pop().ok_or_else(|| malformed("no state to restore"))?;
            }
            _ => match self.frame_address(opcode, input)? {
                Some(cfa) => self.row.cfa = Some(cfa),
                None => {
                    let number = input.read_uleb128()?;
                    let rule = self.rule(opcode, number, input)?;
                    self.set(number, rule);
                }
            },
        }
        Ok(())
    }

    /// The new rule for the frame's address, if the instruction is about that.
    fn frame_address(&self, opcode: DwCfa, input: &mut Bytes) -> Result<Option<Cfa>> {
        let (mut number, mut offset, mut space) = match self.row.cfa {
            Some(Cfa::Register { number, offset, space }) => (number, offset, space),
            _ => (0, 0, Space::Global),
        };
        match opcode {
            constants::DW_CFA_def_cfa_expression => {
                return Ok(Some(Cfa::Expression(expression(input)?)));
            }
            constants::DW_CFA_def_cfa_register => number = input.read_uleb128()?,
            constants::DW_CFA_def_cfa_offset => offset = input.read_uleb128()?.cast_signed(),
            constants::DW_CFA_def_cfa_offset_sf => offset = self.signed_offset(input)?,
            constants::DW_CFA_def_cfa | DW_CFA_LLVM_DEF_ASPACE_CFA => {
                (number, offset) = (input.read_uleb128()?, input.read_uleb128()?.cast_signed());
            }
            constants::DW_CFA_def_cfa_sf | DW_CFA_LLVM_DEF_ASPACE_CFA_SF => {
                (number, offset) = (input.read_uleb128()?, self.signed_offset(input)?);
            }
            _ => return Ok(None),
        }
        if matches!(opcode, DW_CFA_LLVM_DEF_ASPACE_CFA | DW_CFA_LLVM_DEF_ASPACE_CFA_SF) {
            space = Space::from_dwarf(input.read_uleb128()?)
                .ok_or_else(|| malformed("an unknown space"))?;
        }
        Ok(Some(Cfa::Register { number, offset, space }))
    }

    fn rule(&self, opcode: DwCfa, number: u64, input: &mut Bytes) -> Result<Option<Rule>> {
        Ok(Some(match opcode {
            constants::DW_CFA_same_value => return Ok(None),
            constants::DW_CFA_restore_extended => return Ok(self.initial_rule(number)),
            constants::DW_CFA_undefined => Rule::Undefined,
            constants::DW_CFA_offset_extended => Rule::Offset(self.unsigned_offset(input)?),
            constants::DW_CFA_offset_extended_sf => Rule::Offset(self.signed_offset(input)?),
            constants::DW_CFA_val_offset => Rule::ValueOffset(self.unsigned_offset(input)?),
            constants::DW_CFA_val_offset_sf => Rule::ValueOffset(self.signed_offset(input)?),
            constants::DW_CFA_register => Rule::Register(input.read_uleb128()?),
            constants::DW_CFA_expression => Rule::Expression(expression(input)?),
            constants::DW_CFA_val_expression => Rule::ValueExpression(expression(input)?),
            _ => return Err(malformed(&format!("instruction {:#x}", opcode.0))),
        }))
    }

    fn advance(&mut self, distance: u64) {
        self.address =
            self.address.saturating_add(distance.saturating_mul(self.common.code_alignment));
    }

    fn unsigned_offset(&self, input: &mut Bytes) -> Result<i64> {
        Ok(input.read_uleb128()?.cast_signed().wrapping_mul(self.common.data_alignment))
    }

    fn signed_offset(&self, input: &mut Bytes) -> Result<i64> {
        Ok(input.read_sleb128()?.wrapping_mul(self.common.data_alignment))
    }

    fn initial_rule(&self, number: u64) -> Option<Rule> {
        self.initial.rules.iter().find(|(other, _)| *other == number).map(|(_, rule)| rule.clone())
    }

    fn set(&mut self, number: u64, rule: Option<Rule>) {
        self.row.rules.retain(|(other, _)| *other != number);
        self.row.rules.extend(rule.map(|rule| (number, rule)));
    }
}
