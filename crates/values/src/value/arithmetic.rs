//! C's operators on numbers, pointers, vectors and complex numbers.

use std::cmp::Ordering;

use symbols::{Kind, Type};

use super::Value;
use crate::classify::{
    as_array, as_vector, float_layout, is_integer, is_number, is_signed, pointee,
};
use crate::error::{Result, fail};
use crate::float::{Layout, Real};
use crate::{Builtin, Context, registers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Binary {
    Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight, And, Or, Xor,
    Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Negate,
    Complement,
}

impl Binary {
    pub(crate) fn symbol(self) -> &'static str {
        let symbols =
            ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="];
        symbols[self as usize]
    }

    pub fn is_comparison(self) -> bool {
        self as usize >= Self::Equal as usize
    }

    fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::NotEqual, |order| match self {
            Self::Equal => order.is_eq(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
            _ => order.is_ne(),
        })
    }
}

/// The size and signedness of an integer in arithmetic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    size: u64,
    is_unsigned: bool,
}

impl Rank {
    fn of(ty: &Type) -> Self {
        match ty.size() {
            ..4 => Self { size: 4, is_unsigned: false },
            size => Self { size: size.min(16).next_power_of_two(), is_unsigned: !is_signed(ty) },
        }
    }

    fn wrap(self, number: i128) -> i128 {
        let spare = 128 - 8 * self.size;
        if self.is_unsigned {
            ((number << spare) as u128 >> spare) as i128
        } else {
            number << spare >> spare
        }
    }

    fn value(self, number: i128) -> Value {
        let ty = match (self.size, self.is_unsigned) {
            (4, false) => Builtin::Int,
            (4, true) => Builtin::UnsignedInt,
            (8, false) => Builtin::Long,
            (8, true) => Builtin::UnsignedLong,
            (_, false) => Builtin::Int128,
            (_, true) => Builtin::UnsignedInt128,
        };
        Value::from_integer(ty.ty(), number)
    }
}

fn is_whole(ty: &Type) -> bool {
    is_integer(ty) || registers::is_flags(ty)
}

fn is_complex(ty: &Type) -> bool {
    matches!(ty.strip().kind(), Kind::Complex(_))
}

/// The floating-point type in which two numbers meet, if either has one.
fn common_float<'a>(left: &'a Type, right: &'a Type) -> Option<(&'a Type, Layout)> {
    let floats = [right, left].into_iter().filter_map(|ty| Some((ty.strip(), float_layout(ty)?)));
    floats.max_by_key(|(ty, _)| ty.size()).filter(|_| is_number(left) && is_number(right))
}

impl Value {
    /// A comparison gives an `int`.
    pub fn binary(&self, cx: &mut dyn Context, op: Binary, other: &Self) -> Result<Self> {
        if op.is_comparison() {
            return Ok(Self::int(self.compare(cx, op, other)?.into()));
        }
        if is_whole(&self.ty) && is_whole(&other.ty) {
            return integers(cx, op, self, other);
        }
        let (left, right) = (self.decay(cx)?, other.decay(cx)?);
        let types = [&left.ty, &right.ty];
        if types.iter().all(|ty| is_whole(ty)) {
            integers(cx, op, &left, &right)
        } else if let Some((ty, layout)) = common_float(&left.ty, &right.ty) {
            let [a, b] = reals(cx, layout, [&left, &right])?;
            let result = match op {
                Binary::Add => a.plus(b),
                Binary::Subtract => a.plus(b.negated()),
                Binary::Multiply => a.times(b),
                Binary::Divide => a.over(b),
                _ => fail!("Integer-only operation on floating point number."),
            };
            Ok(Self::from_integer(ty.clone(), layout.encode(result) as i128))
        } else if types.iter().any(|ty| as_vector(ty).is_some()) {
            vectors(cx, op, &left, &right)
        } else if types.iter().any(|ty| is_complex(ty)) {
            complexes(cx, op, &left, &right)
        } else {
            pointers(cx, op, &left, &right)
        }
    }

    /// Whether `self OP other` holds.
    pub fn compare(&self, cx: &mut dyn Context, op: Binary, other: &Self) -> Result<bool> {
        if is_whole(&self.ty) && is_whole(&other.ty) {
            let rank = Rank::of(&self.ty).max(Rank::of(&other.ty));
            let (a, b) = (rank.wrap(self.bits(cx)?), rank.wrap(other.bits(cx)?));
            let order = if rank.is_unsigned { (a as u128).cmp(&(b as u128)) } else { a.cmp(&b) };
            return Ok(op.holds(Some(order)));
        }
        if let Some((_, layout)) = common_float(&self.ty, &other.ty) {
            let [a, b] = reals(cx, layout, [self, other])?;
            return Ok(op.holds(a.compare(b)));
        }
        let (left, right) = (self.follow_reference(cx)?, other.follow_reference(cx)?);
        if is_number(&left.ty) && is_number(&right.ty) {
            return left.compare(cx, op, &right);
        }
        let is_equality = matches!(op, Binary::Equal | Binary::NotEqual);
        let is_held = |value: &Self| as_array(&value.ty).is_some() && value.address().is_none();
        let is_equal = if is_equality && is_held(&left) && is_held(&right) {
            left.bytes(cx)? == right.bytes(cx)?
        } else {
            let (left, right) = (left.decay(cx)?, right.decay(cx)?);
            match address_order(cx, &left, &right)? {
                Some(order) => return Ok(op.holds(Some(order))),
                None if is_equality => left.equals(cx, &right)?,
                None => fail!("Invalid type combination in ordering comparison."),
            }
        };
        Ok(is_equal == (op == Binary::Equal))
    }

    fn equals(&self, cx: &mut dyn Context, other: &Self) -> Result<bool> {
        if let (Some(a), Some(b)) = (self.complex_parts(), other.complex_parts()) {
            return Ok(a[0].compare(cx, Binary::Equal, &b[0])?
                && a[1].compare(cx, Binary::Equal, &b[1])?);
        }
        let kind = |value: &Self| std::mem::discriminant(value.ty.strip().kind());
        if matches!(self.ty.strip().kind(), Kind::MemberPointer { .. }) && is_integer(&other.ty) {
            return Ok(self.bytes(cx)? == other.convert(cx, &self.ty)?.bytes(cx)?);
        } else if kind(self) != kind(other) || self.ty.size() != other.ty.size() {
            fail!("Invalid type combination in equality test.");
        }
        Ok(self.bytes(cx)? == other.bytes(cx)?)
    }

    pub fn unary(&self, cx: &mut dyn Context, op: Unary) -> Result<Self> {
        let value = self.follow_reference(cx)?;
        if is_whole(&value.ty) {
            let number = value.bits(cx)?;
            let result = match op {
                Unary::Plus => number,
                Unary::Negate => number.wrapping_neg(),
                Unary::Complement => !number,
            };
            let keeps_type =
                value.ty.size() >= 4 && matches!(value.ty.strip().kind(), Kind::Int { .. });
            return Ok(match keeps_type {
                true => Self::from_integer(value.ty.strip().clone(), result),
                false => Rank::of(&value.ty).value(result),
            });
        }
        if let Some(vector) = as_vector(&value.ty) {
            let each = |cx: &mut dyn Context, index| value.index(cx, index)?.unary(cx, op);
            return Self::vector_of(cx, &value.ty, &vector.element, &each);
        }
        match (op, float_layout(&value.ty), value.complex_parts()) {
            (Unary::Plus, _, Some(_)) => value.detached(cx),
            (Unary::Negate, Some(layout), _) => {
                let negated = layout.encode(value.to_real(cx)?.negated());
                Ok(Self::from_integer(value.ty, negated as i128))
            }
            (_, None, Some([real, imaginary])) => {
                let real = if op == Unary::Negate { real.unary(cx, op)? } else { real };
                let imaginary = imaginary.unary(cx, Unary::Negate)?;
                Self::complex(cx, &real, &imaginary)
            }
            (Unary::Plus, ..) => fail!("Argument to positive operation not a number."),
            (Unary::Negate, ..) => fail!("Argument to negate operation not a number."),
            _ => fail!("Argument to complement operation not an integer, boolean."),
        }
    }

    fn vector_of(
        cx: &mut dyn Context,
        ty: &Type,
        element: &Type,
        each: &dyn Fn(&mut dyn Context, i64) -> Result<Self>,
    ) -> Result<Self> {
        let count = super::checked_size(cx, ty)? as u64 / element.size().max(1);
        let elements = (0..count as i64).map(|index| each(cx, index)?.convert(cx, element));
        let elements = elements.collect::<Result<Vec<_>>>()?;
        Ok(Self::array(cx, &elements)?.retyped(ty.clone()))
    }

    pub(crate) fn complex(cx: &mut dyn Context, real: &Self, imaginary: &Self) -> Result<Self> {
        let part = real.ty.strip();
        let name = format!("_Complex {}", part.name().unwrap_or_default());
        let ty = Type::new(Some(&name), 2 * part.size(), Kind::Complex(part.clone()));
        let parts = [real.clone(), imaginary.convert(cx, part)?];
        Ok(Self::array(cx, &parts)?.retyped(ty))
    }
}

/// Both operands, rounded to the format in which they meet.
fn reals(cx: &mut dyn Context, layout: Layout, operands: [&Value; 2]) -> Result<[Real; 2]> {
    let mut rounded =
        |value: &Value| value.to_real(cx).map(|real| layout.decode(layout.encode(real)));
    Ok([rounded(operands[0])?, rounded(operands[1])?])
}

fn integers(cx: &mut dyn Context, op: Binary, left: &Value, right: &Value) -> Result<Value> {
    if matches!(op, Binary::ShiftLeft | Binary::ShiftRight) {
        return shift(cx, op, left, right);
    }
    let rank = Rank::of(&left.ty).max(Rank::of(&right.ty));
    let (a, b) = (rank.wrap(left.bits(cx)?), rank.wrap(right.bits(cx)?));
    let result = match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide | Binary::Remainder if b == 0 => fail!("Division by zero"),
        Binary::Divide if rank.is_unsigned => (a as u128 / b as u128) as i128,
        Binary::Divide => a.wrapping_div(b),
        Binary::Remainder if rank.is_unsigned => (a as u128 % b as u128) as i128,
        Binary::Remainder => a.wrapping_rem(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        _ => a ^ b,
    };
    let is_bool = |value: &Value| matches!(value.ty.strip().kind(), Kind::Bool);
    if matches!(op, Binary::And | Binary::Or | Binary::Xor) && is_bool(left) && is_bool(right) {
        return Ok(Value::from_integer(left.ty.strip().clone(), result));
    }
    Ok(rank.value(result))
}

fn shift(cx: &mut dyn Context, op: Binary, left: &Value, right: &Value) -> Result<Value> {
    let rank = Rank::of(&left.ty);
    let (number, count) = (left.bits(cx)?, right.bits(cx)?);
    let side = if op == Binary::ShiftLeft { "left" } else { "right" };
    if !(0..i128::from(rank.size * 8)).contains(&count) {
        let fault = if count < 0 { "is negative" } else { ">= width of type" };
        cx.warn(&format!("{side} shift count {fault}"));
        return Ok(rank.value(-i128::from(op == Binary::ShiftRight && number < 0)));
    }
    Ok(rank.value(match op {
        Binary::ShiftLeft => number << count,
        _ if rank.is_unsigned => (number as u128 >> count) as i128,
        _ => number >> count,
    }))
}

fn pointers(cx: &mut dyn Context, op: Binary, left: &Value, right: &Value) -> Result<Value> {
    match (op, pointee(&left.ty), pointee(&right.ty)) {
        (Binary::Add, None, Some(_)) if is_integer(&left.ty) => pointers(cx, op, right, left),
        (Binary::Add | Binary::Subtract, Some(_), None) if is_integer(&right.ty) => {
            let count = right.bits(cx)?;
            left.advance(cx, if op == Binary::Add { count } else { count.wrapping_neg() })
        }
        (Binary::Subtract, Some(_), Some(_)) => {
            let stride = left.stride(cx)?;
            if stride != right.stride(cx)? {
                fail!(
                    "First argument of `-' is a pointer and second argument is neither\n\
                     an integer nor a pointer of the same type."
                );
            }
            let [a, b] = [left.to_address(cx)?, right.to_address(cx)?].map(|a| a.resolve_generic());
            if a.space != b.space {
                fail!("Cannot subtract pointers into different address spaces.");
            }
            let bytes = a.offset.wrapping_sub(b.offset) as i64;
            Ok(Value::from_integer(Builtin::Long.ty(), i128::from(bytes) / i128::from(stride)))
        }
        _ => fail!("Argument to arithmetic operation not a number or boolean."),
    }
}

/// How a pointer compares with another or with an integer; `None` for other operands.
fn address_order(cx: &mut dyn Context, left: &Value, right: &Value) -> Result<Option<Ordering>> {
    let is_pointer = |value: &Value| pointee(&value.ty).is_some();
    let is_null = |value: &Value| matches!(value.ty.strip().kind(), Kind::NullPointer);
    if ![left, right]
        .iter()
        .all(|value| is_pointer(value) || is_null(value) || is_integer(&value.ty))
    {
        return Ok(None);
    }
    if is_null(left) || is_null(right) {
        return Ok(Some(left.is_true(cx)?.cmp(&right.is_true(cx)?)));
    }
    let (a, b) = (left.to_address(cx)?, right.to_address(cx)?);
    let key = |address: machine::Address| address.to_generic().unwrap_or(address);
    let is_same_kind = is_pointer(left) && is_pointer(right);
    Ok(Some(if is_same_kind { key(a).cmp(&key(b)) } else { a.offset.cmp(&b.offset) }))
}

fn vectors(cx: &mut dyn Context, op: Binary, left: &Value, right: &Value) -> Result<Value> {
    let ty = if as_vector(&left.ty).is_some() { &left.ty } else { &right.ty };
    let shape = as_vector(ty).expect("one operand is a vector");
    let form = |ty: &Type| (ty.size(), is_signed(ty), float_layout(ty));
    for operand in [left, right] {
        if let Some(own) = as_vector(&operand.ty) {
            if own.count != shape.count || form(&own.element) != form(&shape.element) {
                fail!("Cannot perform operation on vectors with different types");
            }
        } else if !is_number(&operand.ty) {
            fail!("Argument to operation must be a number or boolean.");
        } else if shape.element.size() < operand.ty.size()
            && !operand.convert(cx, &shape.element)?.compare(cx, Binary::Equal, operand)?
        {
            fail!("conversion of scalar to vector involves truncation");
        }
    }
    let at = |cx: &mut dyn Context, operand: &Value, index| match as_vector(&operand.ty) {
        Some(_) => operand.index(cx, index),
        None => operand.convert(cx, &shape.element),
    };
    Value::vector_of(cx, ty, &shape.element, &|cx, index| {
        let other = at(cx, right, index)?;
        at(cx, left, index)?.binary(cx, op, &other)
    })
}

fn complexes(cx: &mut dyn Context, op: Binary, left: &Value, right: &Value) -> Result<Value> {
    use Binary::{Add, Divide, Multiply, Subtract};
    let (Some([a, b]), Some([c, d])) = (left.complex_parts(), right.complex_parts()) else {
        fail!("Argument to complex arithmetic operation not supported.")
    };
    // `p * q JOIN r * s`.
    let mut products = |[p, q]: [&Value; 2], join, [r, s]: [&Value; 2]| {
        let second = r.binary(cx, Multiply, s)?;
        p.binary(cx, Multiply, q)?.binary(cx, join, &second)
    };
    let (real, imaginary) = match op {
        Add | Subtract => (a.binary(cx, op, &c)?, b.binary(cx, op, &d)?),
        Multiply => (products([&a, &c], Subtract, [&b, &d])?, products([&a, &d], Add, [&b, &c])?),
        Divide => {
            let norm = products([&c, &c], Add, [&d, &d])?;
            let real = products([&a, &c], Add, [&b, &d])?;
            let imaginary = products([&b, &c], Subtract, [&a, &d])?;
            (real.binary(cx, Divide, &norm)?, imaginary.binary(cx, Divide, &norm)?)
        }
        _ => fail!("Invalid binary operation on numbers."),
    };
    Value::complex(cx, &real, &imaginary)
}
