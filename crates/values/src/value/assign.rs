//! Assignment.

use symbols::Type;

use super::{Data, Place, Value};
use crate::Context;
use crate::classify::{as_array, is_reference, is_void};
use crate::error::{Result, fail};

impl Value {
    /// `self = source`. Returns the value that is there afterwards.
    pub fn assign(&self, cx: &mut dyn Context, source: &Self) -> Result<Self> {
        if let Place::Variable { name, bit_offset: None } = &self.place {
            let source = source.clone();
            source.fetch(cx)?;
            cx.state_mut().set_variable(name, source.clone());
            return Ok(source.in_variable(name.clone()));
        }
        if self.is_read_only {
            fail!("Left operand of assignment is not a modifiable lvalue.");
        }
        if is_reference(&self.ty) {
            return self.follow_reference(cx)?.assign(cx, source);
        }
        let converted = source.fitted(cx, &self.ty)?;
        let bytes = converted.bytes(cx)?;
        let bits = self.bit_size.map_or(bytes.len() as u64 * 8, u64::from);
        let mut stored = Data::sized(bytes, bytes.len());
        if self.bit_size.is_some() {
            if !matches!(converted.bits(cx)? >> (bits.clamp(1, 127) - 1), -1..=1) {
                cx.warn(&format!("Value does not fit in {bits} bits."));
            }
            stored = stored.bit_field(0, bits, &self.ty);
        }
        match &self.place {
            Place::Program(location) => location.write_bits(cx, bytes, bits)?,
            Place::Variable { name, bit_offset: Some(at) } => patch(cx, name, *at, bytes, bits)?,
            _ => fail!("Left operand of assignment is not an lvalue."),
        }
        Ok(Self { data: stored.into(), ..self.clone() })
    }

    /// Converted for storing in a `ty`. A short array fills the start of a longer one.
    pub(crate) fn fitted(&self, cx: &mut dyn Context, ty: &Type) -> Result<Self> {
        let source = self.follow_reference(cx)?;
        let (Some(to), Some(from)) = (as_array(ty), as_array(&source.ty)) else {
            if is_void(&source.ty) {
                fail!("Invalid cast.");
            }
            return source.convert(cx, ty);
        };
        if to.is_vector && from.is_vector || source.location().is_some() {
            return source.convert(cx, ty);
        }
        let count = from.count.unwrap_or(0);
        let is_text = from.element.size() == 1 && source.bytes(cx)?.last() == Some(&0);
        let room = to.count.unwrap_or(count);
        if count - u64::from(is_text) > room {
            fail!("Too many array elements");
        }
        let mut bytes = Vec::with_capacity(super::checked_size(cx, ty)?);
        for index in 0..count.min(room) {
            bytes.extend(source.index(cx, index as i64)?.convert(cx, &to.element)?.bytes(cx)?);
        }
        Ok(Self::from_bytes(ty.clone(), &bytes))
    }
}

/// Overwrites some bits of a convenience variable.
fn patch(cx: &mut dyn Context, name: &str, at: u64, source: &[u8], bits: u64) -> Result<()> {
    let whole = cx.state().variable(name).cloned().unwrap_or_else(Value::void);
    let mut bytes = whole.bytes(cx)?.to_vec();
    overwrite_bits(&mut bytes, at, source, bits)?;
    cx.state_mut().set_variable(name, Value::from_bytes(whole.ty, &bytes));
    Ok(())
}

/// Puts the first `bits` bits of `source` at bit `at` of `bytes`.
pub fn overwrite_bits(bytes: &mut [u8], at: u64, source: &[u8], bits: u64) -> Result<()> {
    if at.saturating_add(bits) > bytes.len() as u64 * 8 {
        fail!("The member lies outside the value that holds it.");
    }
    for (to, from) in (at as usize..).zip(0..bits as usize) {
        let bit = source.get(from / 8).map_or(0, |byte| byte >> (from % 8) & 1);
        bytes[to / 8] = bytes[to / 8] & !(1 << (to % 8)) | bit << (to % 8);
    }
    Ok(())
}
