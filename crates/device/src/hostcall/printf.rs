//! Formats a device printf call. Its format and arguments come as one message: a number takes
//! eight bytes, and a string is padded to a multiple of eight.

use std::ffi::{CStr, CString, c_int};

/// A wider field is cut to this.
const WIDTH_LIMIT: i64 = 1 << 16;
/// The text ends once it is this much longer than its message.
const GROWTH_LIMIT: usize = 16 << 20;

pub fn format(message: &[u8]) -> Vec<u8> {
    let (mut arguments, mut text) = (Arguments(message), Vec::new());
    let mut format = arguments.string().map_or(&[][..], CStr::to_bytes);
    while let Some((&byte, rest)) = format.split_first()
        && text.len() < message.len() + GROWTH_LIMIT
    {
        format = rest;
        match byte {
            b'%' => match convert(&mut format, &mut arguments) {
                Some(converted) => text.extend(converted),
                None => break,
            },
            _ => text.push(byte),
        }
    }
    text
}

struct Arguments<'a>(&'a [u8]);

impl<'a> Arguments<'a> {
    fn word(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn string(&mut self) -> Option<&'a CStr> {
        let string = CStr::from_bytes_until_nul(self.0).ok()?;
        self.0.split_off(..(string.count_bytes() + 1).next_multiple_of(8))?;
        Some(string)
    }
}

fn take_while<'a>(format: &mut &'a [u8], among: &[u8]) -> &'a [u8] {
    let count = format.iter().take_while(|byte| among.contains(byte)).count();
    format.split_off(..count).unwrap_or_default()
}

/// A width or a precision: digits, or a star and an argument.
fn field(format: &mut &[u8], arguments: &mut Arguments) -> Option<c_int> {
    let number = if take_while(format, b"*").is_empty() {
        let digit = |sum: i64, byte: &u8| (sum * 10 + i64::from(byte - b'0')).min(WIDTH_LIMIT);
        take_while(format, b"0123456789").iter().fold(0, digit)
    } else {
        (arguments.word()? as i32).into()
    };
    Some(number.clamp(-WIDTH_LIMIT, WIDTH_LIMIT) as c_int)
}

/// One conversion, from just after its `%`. The C library gets a specification that is rebuilt
/// here, so that the types always match. None if it is malformed, or lacks its argument.
fn convert(format: &mut &[u8], arguments: &mut Arguments) -> Option<Vec<u8>> {
    let flags = take_while(format, b"-+ #0'");
    let width = field(format, arguments)?;
    let precision =
        if take_while(format, b".").is_empty() { -1 } else { field(format, arguments)? };
    let length = take_while(format, b"hlLqjzt");
    let conversion = *format.split_off_first()?;
    let length: &[u8] = match (conversion, length) {
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"" | b"h" | b"hh") => length,
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => b"ll",
        _ => b"",
    };
    let specification = CString::new([b"%", flags, b"*.*", length, &[conversion]].concat()).ok()?;
    macro_rules! print {
        ($value:expr) => {{
            let value = $value;
            // SAFETY: the specification takes two integers and then a value of this type.
            printed(|out, size| unsafe {
                libc::snprintf(out, size, specification.as_ptr(), width, precision, value)
            })
        }};
    }
    match conversion {
        b'%' => Some(b"%".to_vec()),
        b'n' => arguments.word().map(|_| Vec::new()),
        b's' => print!(arguments.string()?.as_ptr()),
        b'p' => print!(arguments.word()? as *const u8),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if length == b"ll" => print!(arguments.word()?),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' => print!(arguments.word()? as c_int),
        b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
            print!(f64::from_bits(arguments.word()?))
        }
        _ => None,
    }
}

/// Calls `snprintf` twice: for the size, and for the text.
fn printed(print: impl Fn(*mut libc::c_char, usize) -> c_int) -> Option<Vec<u8>> {
    let mut text = vec![0; usize::try_from(print(std::ptr::null_mut(), 0)).ok()? + 1];
    print(text.as_mut_ptr().cast(), text.len());
    text.pop();
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn string(text: &str) -> Vec<u8> {
        let mut bytes = text.as_bytes().to_vec();
        bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
        bytes
    }

    fn formatted(parts: &[Vec<u8>]) -> String {
        String::from_utf8(format(&parts.concat())).unwrap()
    }

    #[test]
    fn conversions_follow_c() {
        let word = |value: u64| value.to_le_bytes().to_vec();
        let parts = [
            string("%d|%ld|%-10.3s|%*.2f|%#hhx|%c|100%%"),
            word(u32::MAX.into()),
            word(1 << 40),
            string("a long string"),
            word(7),
            word(2.5f64.to_bits()),
            word(0x1ff),
            word(65),
        ];
        assert_eq!(formatted(&parts), "-1|1099511627776|a l       |   2.50|0xff|A|100%");
    }

    #[test]
    fn bad_formats_end_the_text() {
        assert_eq!(formatted(&[string("a %s b")]), "a ");
        assert_eq!(formatted(&[string("a %1$n b"), vec![1; 8]]), "a ");
        assert_eq!(formatted(&[string("%99999999999d"), vec![0; 8]]).len(), 1 << 16);
        assert_eq!(formatted(&[b"unended!".to_vec()]), "");
    }

    #[test]
    fn wide_fields_cannot_take_all_memory() {
        let text = formatted(&[string(&"%65536d".repeat(1000)), vec![0; 8000]]);
        assert!((GROWTH_LIMIT..GROWTH_LIMIT + (1 << 17)).contains(&text.len()));
    }
}
