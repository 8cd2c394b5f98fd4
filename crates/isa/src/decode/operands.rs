//! Reads one operand from an instruction's words.

use std::fmt;

use crate::table::{Condition, Field, Form, OperandRule, Row, Words};
use crate::{Encoding, Generation, InlineFloat, Operand, Place, Special, slot};

/// In a nine-bit source, the code of `v0`.
const FIRST_VECTOR: u32 = 256;
const LITERAL: u32 = 255;

/// An instruction's words, with all that is needed to read them.
#[derive(Clone)]
pub(crate) struct Encoded {
    pub row: &'static Row,
    pub words: Words,
    pub generation: Generation,
    pub wave64: bool,
}

pub(crate) enum Value {
    Absent,
    Off,
    Whole(Operand),
    Half { operand: Operand, high: bool },
    List(Vec<Operand>),
}

impl Encoded {
    /// `None` if the operand is invalid.
    pub fn value(&self, rule: &OperandRule) -> Option<Value> {
        let switches = rule.field.map_or(&[][..], |field| &field.switches);
        let index = switches.iter().rev().fold(usize::from(self.wave64), |index, switch| {
            index * 2 + usize::from(switch.holds(&self.words))
        });
        Some(match &rule.forms[index % rule.forms.len()] {
            Form::Invalid => return None,
            Form::Absent => Value::Absent,
            Form::Off => Value::Off,
            Form::Vcc(dwords) => Value::Whole(Operand::new(Place::Scalar(slot::VCC), *dwords)),
            Form::Literal => Value::Whole(Operand::new(self.literal()?, 1)),
            Form::List(widths) => Value::List(self.list(rule.field?, widths)?),
            form => self.in_field(rule, rule.field?, form)?,
        })
    }

    fn in_field(&self, rule: &OperandRule, field: &Field, form: &Form) -> Option<Value> {
        let dwords = match *form {
            Form::Scalar(dwords) | Form::Vector(dwords) | Form::Accumulator(dwords) => dwords,
            _ => 1,
        };
        let mut code = field.bits.get(&self.words) * field.scale;
        if self.row.format.encoding == Encoding::Vopd && field.scale == 2 {
            code |= !self.words[1] >> 24 & 1;
        }
        let is_source = field.bits.width() == 9;
        let is_scalar_form = matches!(form, Form::Scalar(_));
        let is_vector = if is_source { code >= FIRST_VECTOR } else { !is_scalar_form };
        let is_set = |bit: &Option<Condition>| bit.as_ref().is_some_and(|b| b.holds(&self.words));
        let operand = |place| Operand {
            place,
            dwords,
            neg: rule.neg && is_set(&field.neg),
            abs: rule.abs && is_set(&field.abs),
            sext: (rule.sext && is_set(&field.sext)) || (rule.neg_is_sext && is_set(&field.neg)),
        };
        if !is_vector {
            let scalars = rule.scalars || is_scalar_form;
            return Some(Value::Whole(operand(self.scalar_source(rule, code, dwords, scalars)?)));
        }
        let number = code as u8;
        number.checked_add(dwords - 1)?;
        Some(match form {
            Form::Scalar(_) => return None,
            Form::Accumulator(_) => Value::Whole(operand(Place::Accumulator(number))),
            Form::Half if field.high.is_some() => {
                Value::Half { operand: operand(Place::Vector(number)), high: is_set(&field.high) }
            }
            Form::Half => {
                Value::Half { operand: operand(Place::Vector(number & 127)), high: number > 127 }
            }
            _ => Value::Whole(operand(Place::Vector(number))),
        })
    }

    fn list(&self, field: &Field, widths: &[u8]) -> Option<Vec<Operand>> {
        let numbers = [&field.bits].into_iter().chain(&field.then);
        let operands = numbers.zip(widths).map(|(bits, &dwords)| {
            let number = bits.get(&self.words) as u8;
            number.checked_add(dwords - 1).map(|_| Operand::new(Place::Vector(number), dwords))
        });
        operands.collect()
    }

    fn literal(&self) -> Option<Place> {
        self.words.get(self.row.format.size / 4).copied().map(Place::Literal)
    }

    fn scalar_source(
        &self,
        rule: &OperandRule,
        code: u32,
        dwords: u8,
        scalars: bool,
    ) -> Option<Place> {
        let constants = rule.constants.is_some();
        Some(match code {
            0..128 if scalars => self.scalar_register(code as u8, dwords)?,
            128..=192 if constants => Place::Integer((code - 128) as i8),
            193..=208 if constants => Place::Integer(-((code - 192) as i8)),
            240..=248 if constants => Place::Float(InlineFloat::ALL[code as usize - 240]),
            LITERAL if rule.literal => self.literal()?,
            254 if dwords == 1 => Place::Special(Special::LdsDirect),
            _ if !scalars && !constants => return None,
            235 => Place::Special(Special::SharedBase),
            236 => Place::Special(Special::SharedLimit),
            237 => Place::Special(Special::PrivateBase),
            238 => Place::Special(Special::PrivateLimit),
            239 => Place::Special(Special::PopsExitingWaveId),
            251 => Place::Special(Special::Vccz),
            252 => Place::Special(Special::Execz),
            253 => Place::Special(Special::Scc),
            _ => return None,
        })
    }

    fn scalar_register(&self, code: u8, dwords: u8) -> Option<Place> {
        let (m0, null) = if self.generation >= Generation::Gfx11 { (125, 124) } else { (124, 125) };
        let general =
            if self.generation == Generation::Gfx9 { slot::FLAT_SCRATCH } else { slot::VCC };
        // The hardware ignores the low bits of a group's first register.
        let aligned = code & !(dwords.next_power_of_two().min(4) - 1);
        let (first, fits) = match code {
            _ if code == null => return Some(Place::Null),
            _ if code == m0 => (slot::M0, dwords == 1),
            _ if code < general => (aligned, aligned + dwords <= slot::VCC),
            slot::TTMP..slot::M0 => (aligned, aligned + dwords <= slot::M0),
            _ => (code, dwords <= 2 && aligned == code),
        };
        fits.then_some(Place::Scalar(first))
    }
}

impl PartialEq for Encoded {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.row, other.row) && self.words == other.words
    }
}

impl Eq for Encoded {}

impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:08x?}", self.row.mnemonic, self.words)
    }
}
