//! The value that a parameter had on entry, from what the caller's debug information says it passed.

use gimli::constants;

use crate::Machine;
use crate::dwarf::Die;
use crate::expression::Context;

/// A caller may itself pass on a value that it was given.
const MOST_CALLERS: u32 = 8;

#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    InRegister(u64),
    Declared(Die),
}

pub(crate) fn entry_value(
    frame: &mut dyn Machine,
    context: &Context,
    parameter: Parameter,
) -> Option<u64> {
    let callee = context.block.filter(|_| context.callers < MOST_CALLERS)?.outermost();
    let module = callee.module();
    let mut caller = frame.caller()?;
    let block = module.block_at(caller.lookup_pc())?;
    let return_address = module.linked(caller.lookup_pc()).wrapping_add(1);
    let (_, call) = block.body.calls.iter().find(|(pc, _)| *pc == return_address)?;
    // After a tail call, the caller's arguments were for another function.
    let target = call.reference(constants::DW_AT_call_origin).or_else(|| call.origin())?;
    if (target.name(), target.linkage_name()) != (callee.die().name(), callee.die().linkage_name())
    {
        return None;
    }
    let passed = call.children().into_iter().find(|passed| match parameter {
        Parameter::InRegister(register) => {
            let location = super::expression(module, *passed, constants::DW_AT_location);
            location.and_then(|location| location.register()) == Some(register)
        }
        Parameter::Declared(die) => {
            passed.reference(constants::DW_AT_call_parameter).or_else(|| passed.origin())
                == Some(die)
        }
    })?;
    let names = [constants::DW_AT_call_value, constants::DW_AT_GNU_call_site_value];
    let name = names.into_iter().find(|name| passed.has(*name))?;
    super::compute(&block, passed, name, &mut *caller, context.callers + 1)
}
