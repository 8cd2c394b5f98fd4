//! Reads what a struct, class or union holds.

use gimli::{Reader, constants};

use super::{Attribute, Die, TypeReader};
use crate::{
    Access, Base, BaseOffset, Bits, Field, Members, Method, NestedType, StaticField,
    TemplateArgument, Type, names,
};

pub(super) fn read(record: Die) -> Members {
    let mut members = Members::default();
    let convention = record.number(constants::DW_AT_calling_convention);
    members.passed_by_reference =
        convention.map(|code| code == u64::from(constants::DW_CC_pass_by_reference.0));
    for die in record.flat_children() {
        let name = || names::canonical(die.name().unwrap_or_default()).into_owned();
        let ty = || TypeReader::default().type_of(die);
        let access = access(die, record);
        match die.tag {
            constants::DW_TAG_inheritance => {
                members.bases.push(Base { ty: ty(), access, offset: base_offset(die) });
            }
            constants::DW_TAG_member if !die.is_declaration() => {
                members.fields.push(field(die, ty(), access));
            }
            // clang describes a class's vtable as a static member.
            constants::DW_TAG_variable if die.flag(constants::DW_AT_artificial) => {}
            constants::DW_TAG_member | constants::DW_TAG_variable => {
                let (ty, position) = (ty(), members.fields.len());
                let constant = die.constant(ty.size());
                members.statics.push(StaticField { name: name(), ty, access, constant, position });
            }
            // A definition that stands beside its declaration is no second method.
            constants::DW_TAG_subprogram if die.origin().is_none() => {
                members.methods.push(method(die, name(), access));
            }
            constants::DW_TAG_template_type_parameter
            | constants::DW_TAG_template_value_parameter => {
                let ty = ty();
                let value = die.constant(ty.size());
                members.template_arguments.push(TemplateArgument { name: name(), ty, value });
            }
            _ if die.is_tagged() || die.tag == constants::DW_TAG_typedef => {
                let ty = TypeReader::default().read(die);
                members.nested.push(NestedType { name: name(), ty, access });
            }
            _ => {}
        }
    }
    members
}

fn access(member: Die, record: Die) -> Access {
    match member.attribute(constants::DW_AT_accessibility) {
        Some(Attribute::Accessibility(constants::DW_ACCESS_private)) => Access::Private,
        Some(Attribute::Accessibility(constants::DW_ACCESS_protected)) => Access::Protected,
        None if record.tag == constants::DW_TAG_class_type => Access::Private,
        _ => Access::Public,
    }
}

/// An attribute that is a number, or an expression of one operation with that number as its operand.
fn operand(die: Die, name: gimli::DwAt) -> Option<u64> {
    match die.attribute(name)? {
        Attribute::Exprloc(mut expression) => match gimli::DwOp(expression.0.read_u8().ok()?) {
            constants::DW_OP_plus_uconst | constants::DW_OP_constu => {
                expression.0.read_uleb128().ok()
            }
            _ => None,
        },
        other => other.udata_value(),
    }
}

fn base_offset(die: Die) -> BaseOffset {
    // A virtual base's expression is `dup, deref, CONSTANT, minus, deref, plus`.
    let slot = || {
        let expression = die.attribute(constants::DW_AT_data_member_location)?.exprloc_value()?;
        let mut operations = expression.operations(die.unit.encoding());
        while let Some(operation) = operations.next().ok()? {
            if let gimli::Operation::UnsignedConstant { value } = operation {
                return Some(BaseOffset::Virtual(value.cast_signed().wrapping_neg()));
            }
        }
        None
    };
    let fixed = operand(die, constants::DW_AT_data_member_location).map(BaseOffset::Fixed);
    fixed.or_else(slot).unwrap_or(BaseOffset::Fixed(0))
}

fn field(die: Die, ty: Type, access: Access) -> Field {
    let size = die.number(constants::DW_AT_bit_size);
    let bytes = operand(die, constants::DW_AT_data_member_location).unwrap_or(0);
    // Before DWARF 4, bits are counted from the top of a storage unit.
    let from_top = || {
        let offset = die.attribute(constants::DW_AT_bit_offset)?;
        let offset =
            offset.udata_value().or_else(|| Some(offset.sdata_value()?.cast_unsigned()))?;
        let storage = die.number(constants::DW_AT_byte_size).unwrap_or_else(|| ty.size());
        Some(storage.wrapping_mul(8).wrapping_sub(offset).wrapping_sub(size?))
    };
    let within = die.number(constants::DW_AT_data_bit_offset).or_else(from_top).unwrap_or(0);
    let bit = bytes.wrapping_mul(8).wrapping_add(within);
    Field {
        name: die.name().unwrap_or_default().into(),
        ty,
        offset: bit / 8,
        bits: size.map(|size| Bits { offset: bit % 8, size: size.min(128) }),
        access,
        is_artificial: die.flag(constants::DW_AT_artificial),
    }
}

fn method(die: Die, name: String, access: Access) -> Method {
    let signature = TypeReader::default().signature(die);
    let this = signature.parameters.first().filter(|_| signature.artificial > 0);
    let object = this.and_then(|this| this.strip().target()).map(Type::qualifiers);
    Method {
        name,
        linkage_name: die.linkage_name().map(String::from),
        access,
        is_static: object.is_none(),
        is_const: object.is_some_and(|object| object.is_const),
        is_volatile: object.is_some_and(|object| object.is_volatile),
        is_virtual: die.number(constants::DW_AT_virtuality).is_some_and(|code| code != 0),
        vtable_slot: operand(die, constants::DW_AT_vtable_elem_location),
        is_artificial: die.flag(constants::DW_AT_artificial),
        ty: Type::function(signature),
    }
}
