//! Chooses among overloaded functions, by how far each argument is from its parameter.

use symbols::{FloatFormat, Kind, Method, Type};

use crate::classify::{as_function, is_record, is_signed, is_void, referent};
use crate::value::routes_to_base;
use crate::{Context, Value};

// The costs of conversions. Those within one class differ by small amounts, such as the number of
// steps to a base class.
const QUALIFICATION: u32 = 1;
const PROMOTION: u32 = 100;
const CONVERSION: u32 = 200;
const TO_VOID_POINTER: u32 = 280;
const TO_BOOL: u32 = 300;
const ELLIPSIS: u32 = 500;
/// Not C++, but what someone who types an address means.
const NON_STANDARD: u32 = 10_000;

pub struct Candidate {
    ty: Type,
    is_const: bool,
    is_method: bool,
}

impl Candidate {
    pub fn function(ty: Type) -> Self {
        Self { ty, is_const: false, is_method: false }
    }

    pub fn method(method: &Method) -> Self {
        Self { ty: method.ty.clone(), is_const: method.is_const, is_method: true }
    }

    /// The dearest conversion and the sum of them all; `None` if it cannot take the arguments.
    pub fn cost(&self, object: Option<&Type>, arguments: &[Value]) -> Option<(u32, u32)> {
        let signature = as_function(&self.ty)?;
        let parameters =
            signature.parameters.get(if self.is_method { signature.artificial } else { 0 }..)?;
        let takes_more = signature.is_variadic || !signature.is_prototyped && parameters.is_empty();
        if arguments.len() < parameters.len() || arguments.len() > parameters.len() && !takes_more {
            return None;
        }
        let of_object = match object.map(is_const) {
            Some(true) if !self.is_const => PROMOTION,
            Some(false) if self.is_const => QUALIFICATION,
            _ => 0,
        };
        arguments.iter().enumerate().try_fold((0, of_object), |(worst, sum), (index, argument)| {
            let cost = parameters.get(index).map_or(Some(ELLIPSIS), |ty| cost(ty, argument))?;
            Some((worst.max(cost / PROMOTION), sum + cost))
        })
    }
}

/// The index of the cheapest candidate. `what` names them in a warning.
pub fn best(
    cx: &mut dyn Context,
    candidates: &[Candidate],
    object: Option<&Type>,
    arguments: &[Value],
    what: &str,
) -> Option<usize> {
    let costs = candidates.iter().map(|candidate| candidate.cost(object, arguments));
    let ((_, sum), index) =
        costs.zip(0..).filter_map(|(cost, index)| Some((cost?, index))).min()?;
    if sum >= NON_STANDARD && cx.state().strict_types {
        return None;
    } else if sum >= NON_STANDARD {
        cx.warn(&format!("Using non-standard conversion to match {what} to supplied arguments"));
    }
    Some(index)
}

fn is_const(ty: &Type) -> bool {
    ty.strip_typedefs().qualifiers().is_const
}

fn qualification(to: &Type, from: &Type) -> u32 {
    let [to, from] = [to, from].map(|ty| ty.strip_typedefs().qualifiers());
    match to.union(from) == to {
        true => {
            QUALIFICATION
                * (u32::from(to.is_const != from.is_const)
                    + u32::from(to.is_volatile != from.is_volatile))
        }
        false => PROMOTION,
    }
}

fn to_base(base: &Type, derived: &Type) -> Option<u32> {
    let steps = routes_to_base(derived, base).iter().map(Vec::len).min()?;
    Some(if steps == 0 { 0 } else { CONVERSION + 3 * steps as u32 })
}

fn cost(parameter: &Type, argument: &Value) -> Option<u32> {
    let from = referent(argument.ty());
    let Kind::Reference { target, rvalue, .. } = parameter.strip().kind() else {
        return conversion(parameter, from, argument);
    };
    let is_lvalue = match argument.ty().strip().kind() {
        Kind::Reference { rvalue, .. } => !rvalue,
        _ => argument.address().is_some(),
    };
    let binding = match (*rvalue, is_lvalue) {
        (true, true) => return None,
        (false, false) if !is_const(target) => PROMOTION,
        (false, false) => QUALIFICATION,
        _ => 0,
    };
    Some(conversion(target, from, argument)? + qualification(target, from) + binding)
}

fn conversion(to: &Type, from: &Type, argument: &Value) -> Option<u32> {
    let (to, from) = (to.strip(), from.strip());
    let is_whole = |kind: &Kind| match kind {
        Kind::Enum(enumeration) => !enumeration.is_scoped,
        _ => matches!(kind, Kind::Int { .. } | Kind::Char { .. } | Kind::Bool),
    };
    match (to.kind(), from.kind()) {
        (Kind::Pointer { target, .. }, Kind::Pointer { target: own, .. }) => pointer(target, own),
        (Kind::Pointer { target, .. }, Kind::Array(array)) => pointer(target, &array.element),
        (Kind::Pointer { target, .. }, Kind::Function(_)) => pointer(target, from),
        _ if to == from => Some(0),
        (Kind::Pointer { .. } | Kind::MemberPointer { .. }, Kind::NullPointer) => Some(CONVERSION),
        (Kind::Pointer { .. }, Kind::Int { .. }) => {
            let is_zero =
                argument.known_bytes().is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0));
            Some(if is_zero && argument.location().is_none() {
                CONVERSION + 50
            } else {
                NON_STANDARD
            })
        }
        (Kind::Bool, Kind::Pointer { .. } | Kind::MemberPointer { .. } | Kind::Array(_)) => {
            Some(TO_BOOL)
        }
        (Kind::Bool, kind) if is_whole(kind) || matches!(kind, Kind::Float(_)) => Some(TO_BOOL),
        (Kind::Int { .. }, kind) if is_whole(kind) && to.size() == 4 && is_signed(to) => {
            Some(if from.size() < 4 || matches!(kind, Kind::Enum(_)) {
                PROMOTION
            } else {
                CONVERSION
            })
        }
        (Kind::Float(FloatFormat::Double), Kind::Float(FloatFormat::Single)) => Some(PROMOTION),
        (Kind::Int { .. } | Kind::Char { .. }, kind) if is_whole(kind) => Some(
            CONVERSION
                + u32::from(to.size() < from.size())
                + u32::from(is_signed(to) != is_signed(from)),
        ),
        (Kind::Float(_), Kind::Float(_)) => Some(CONVERSION),
        (Kind::Float(_), kind) if is_whole(kind) => Some(CONVERSION + 5),
        (Kind::Int { .. } | Kind::Char { .. }, Kind::Float(_)) => Some(CONVERSION + 5),
        (Kind::Enum(wanted), kind) if !wanted.is_scoped && is_whole(kind) => Some(ELLIPSIS),
        (Kind::Int { .. }, Kind::Pointer { .. }) => Some(NON_STANDARD),
        (Kind::Record(_), Kind::Record(_)) => to_base(to, from),
        _ => None,
    }
}

fn pointer(to: &Type, from: &Type) -> Option<u32> {
    let base = match () {
        () if to == from => 0,
        () if is_void(to) => TO_VOID_POINTER,
        () if is_void(from) => ELLIPSIS,
        () if is_record(to) => to_base(to, from)?,
        () => return None,
    };
    Some(base + qualification(to, from))
}
