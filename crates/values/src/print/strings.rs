//! Reads strings from the program's memory.

use machine::Address;
use symbols::Type;

use super::{PrintOptions, Spelling};
use crate::classify::{as_array, is_integer, pointee, spelling};
use crate::error::{Error, Result, fail};
use crate::{Context, Value};

/// Even an unlimited read gives up after this many characters.
const LONGEST: usize = 1 << 24;
/// Reads stay within blocks of this size, so that they rarely fail for what lies past the end.
const BLOCK: usize = 64;

enum End {
    Zero,
    Limit,
    Unreadable(Address),
}

/// At most `limit` units of `width` bytes.
fn read_units(
    cx: &mut dyn Context,
    start: Address,
    width: usize,
    limit: usize,
    stops_at_zero: bool,
) -> (Vec<u8>, End) {
    let wanted = limit.min(LONGEST) * width;
    let (mut bytes, mut block) = (Vec::new(), BLOCK);
    while bytes.len() < wanted {
        let at = start.wrapping_add(bytes.len() as u64);
        let length =
            (block - at.offset as usize % block).next_multiple_of(width).min(wanted - bytes.len());
        let mut more = vec![0; length];
        if cx.read_memory(at, &mut more).is_err() {
            if length == width {
                return (bytes, End::Unreadable(at));
            }
            block = 1;
            continue;
        }
        let zero =
            more.chunks(width).position(|unit| stops_at_zero && unit.iter().all(|&byte| byte == 0));
        bytes.extend(&more[..zero.map_or(length, |count| count * width)]);
        if zero.is_some() {
            return (bytes, End::Zero);
        }
    }
    (bytes, End::Limit)
}

fn spelling_of(element: &Type) -> Option<Spelling> {
    let width = element.size() as usize;
    let is_unit = is_integer(element) && matches!(width, 1 | 2 | 4);
    spelling(element).or(is_unit.then_some(Spelling { width, prefix: "" }))
}

/// The quoted string of `length` characters, or up to a zero, and the address that follows it.
pub fn format_string_at(
    cx: &mut dyn Context,
    element: &Type,
    address: Address,
    length: Option<u64>,
    options: &PrintOptions,
) -> (String, Address) {
    let spelling = spelling_of(element).unwrap_or(Spelling::NARROW);
    let limit = options.most_characters().min(length.map_or(usize::MAX, |length| length as usize));
    let (bytes, end) = read_units(cx, address, spelling.width, limit, length.is_none());
    let after = address.wrapping_add(bytes.len() as u64);
    let text = |is_cut| spelling.string(&bytes, is_cut, options);
    match end {
        End::Zero => (text(false), after.wrapping_add(spelling.width as u64)),
        End::Limit => {
            let goes_on = |cx| !read_units(cx, after, spelling.width, 1, true).0.is_empty();
            (text(length.map_or_else(|| goes_on(cx), |length| length > limit as u64)), after)
        }
        End::Unreadable(at) => {
            let read = if bytes.is_empty() { String::new() } else { text(false) };
            (format!("{read}<error: {}>", Error::Memory(at)), after)
        }
    }
}

impl Value {
    /// The code units of a character array or of what a pointer points to: `length` of them, or
    /// those before a zero.
    pub fn string_bytes(&self, cx: &mut dyn Context, length: Option<usize>) -> Result<Vec<u8>> {
        Ok(self.string(cx, length)?.1)
    }

    /// A string up to its zero. What is not a character becomes U+FFFD.
    pub fn to_text(&self, cx: &mut dyn Context) -> Result<String> {
        let (spelling, bytes) = self.string(cx, None)?;
        Ok(spelling.decode(&bytes))
    }

    fn string(&self, cx: &mut dyn Context, length: Option<usize>) -> Result<(Spelling, Vec<u8>)> {
        let value = self.follow_reference(cx)?;
        let array = as_array(value.ty());
        let element = array.map(|array| &array.element).or(pointee(value.ty()));
        let Some(spelling) = element.and_then(spelling_of) else {
            fail!(
                "Trying to read string with inappropriate type `{}'",
                super::type_name(value.ty(), cx.language())
            )
        };
        let count = array
            .and_then(|array| array.count)
            .filter(|&count| count > 0)
            .map(|count| count as usize);
        let is_held = !value.is_lazy() && (length <= count || value.address().is_none());
        if array.is_some() && count.is_some() && is_held {
            let bytes = value.bytes(cx)?;
            let zero = || spelling.units(bytes).position(|unit| unit == 0);
            let end = length.or_else(zero).unwrap_or(usize::MAX).saturating_mul(spelling.width);
            return Ok((spelling, bytes[..end.min(bytes.len())].into()));
        }
        let address = value.to_address(cx)?;
        match read_units(
            cx,
            address,
            spelling.width,
            length.or(count).unwrap_or(LONGEST),
            length.is_none(),
        ) {
            (_, End::Unreadable(at)) => Err(Error::Memory(at)),
            (bytes, _) => Ok((spelling, bytes)),
        }
    }
}
