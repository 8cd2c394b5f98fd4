//! Unwinding by call frame information, with AMD's extensions, which gimli refuses.

mod entries;
mod rules;

use std::rc::Rc;

use machine::{Address, Architecture, Register, Space};
use rustc_hash::FxHashMap;
use symbols::{Error, Location, Machine, Module, Result};

use crate::{RSP, S32, Unwound, known};
use entries::Sections;
use rules::{Cfa, Row, Rule};

/// Keyed by the address of a module's file in this process, which stays mapped.
#[derive(Default)]
pub struct Tables {
    sections: FxHashMap<usize, Sections>,
    rows: FxHashMap<(usize, u64), Option<Result<Rc<Row>>>>,
}

impl Tables {
    /// `None` if the module says nothing about the frame's code.
    pub fn unwind(&mut self, module: &Module, frame: &mut dyn Machine) -> Option<Result<Unwound>> {
        let file = module.image().as_ptr().addr();
        let pc = frame.lookup_pc().wrapping_sub(module.bias());
        let row = self.rows.entry((file, pc)).or_insert_with(|| {
            let sections = self.sections.entry(file).or_insert_with(|| Sections::new(module));
            Some(Row::at(&sections.description(pc)?, pc).map(Rc::new))
        });
        row.clone()?.map_or_else(
            |error| Some(Err(error)),
            |row| Some(apply(&row, row.cfa.as_ref()?, frame)),
        )
    }
}

fn register(frame: &dyn Machine, number: u64) -> Result<Register> {
    let register = frame.architecture().register_from_dwarf(number);
    register
        .ok_or_else(|| Error::Malformed(format!("call frame information names register {number}")))
}

fn address_of(location: &Location) -> Result<Address> {
    location.address().ok_or_else(|| Error::Malformed("a frame address outside memory".into()))
}

fn apply(row: &Row, cfa: &Cfa, frame: &mut dyn Machine) -> Result<Unwound> {
    let cfa = match cfa {
        Cfa::Register { number, offset, space } => {
            let base = frame.register_value(register(frame, *number)?)?;
            Address::new(*space, base.wrapping_add_signed(*offset))
        }
        Cfa::Expression(expression) => address_of(&expression.locate(frame, None)?)?,
    };
    let mut saved = Vec::with_capacity(row.rules.len() + 1);
    for (number, rule) in &row.rules {
        let is_pc = *number == row.return_column;
        let Ok(target) = (if is_pc { Ok(Register::Pc) } else { register(frame, *number) }) else {
            continue;
        };
        // A rule that cannot be followed loses one register, not the frame.
        saved.push((target, locate(rule, cfa, frame).unwrap_or(Location::UNDEFINED)));
    }
    let stack_pointer = match frame.architecture() {
        Architecture::X86_64 => (RSP, cfa.offset),
        Architecture::Amdgcn { wave_size, wave_scaled_stack } => {
            let is_scaled = wave_scaled_stack || cfa.space != Space::PrivateWave;
            (S32, cfa.offset / if is_scaled { 1 } else { wave_size.max(1).into() })
        }
    };
    if saved.iter().all(|(register, _)| *register != stack_pointer.0) {
        saved.push((stack_pointer.0, known(stack_pointer.1)));
    }
    let pc = saved.iter().find(|(register, _)| *register == Register::Pc);
    let return_address = match pc.map(|(_, location)| location.read_number(frame, 8)) {
        None | Some(Err(Error::OptimizedOut)) => None,
        // A signal may well arrive at address 0; nothing returns there.
        Some(read) => Some(read?).filter(|pc| *pc != 0 || row.is_signal_frame),
    };
    Ok(Unwound { cfa, return_address, is_signal_frame: row.is_signal_frame, saved })
}

fn locate(rule: &Rule, cfa: Address, frame: &mut dyn Machine) -> Result<Location> {
    let base = Location::memory(cfa);
    Ok(match rule {
        Rule::Undefined => Location::UNDEFINED,
        Rule::Offset(offset) => base.offset_bytes(*offset),
        Rule::ValueOffset(offset) => known(cfa.offset.wrapping_add_signed(*offset)),
        Rule::Register(number) => Location::register(register(frame, *number)?),
        Rule::Expression(expression) => expression.locate(frame, Some(base))?,
        Rule::ValueExpression(expression) => {
            known(address_of(&expression.locate(frame, Some(base))?)?.offset)
        }
    })
}
