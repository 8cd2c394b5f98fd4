//! Values as bytes: fixed-width and little-endian, with a length before each list and message.

pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    /// Takes a value from the front of `input`. None if the bytes are not one.
    fn take(input: &mut &[u8]) -> Option<Self>;
}

/// The bytes before a message, which hold its size.
pub const FRAME_HEADER: usize = 4;

pub fn frame(message: &impl Wire) -> Vec<u8> {
    let mut bytes = vec![0; FRAME_HEADER];
    message.put(&mut bytes);
    let size = (bytes.len() - FRAME_HEADER) as u32;
    bytes[..FRAME_HEADER].copy_from_slice(&size.to_le_bytes());
    bytes
}

pub fn frame_size(header: [u8; FRAME_HEADER]) -> usize {
    u32::from_le_bytes(header) as usize
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Wire for $number {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }
            fn take(input: &mut &[u8]) -> Option<Self> {
                let (bytes, rest) = input.split_first_chunk()?;
                *input = rest;
                Some(Self::from_le_bytes(*bytes))
            }
        }
    )*};
}
numbers!(u8, u32, u64);

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(u8::take(input)? != 0)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        (0..u32::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        self.as_bytes().to_vec().put(out);
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::take(input)?).ok()
    }
}

/// Declares a struct that is sent field by field.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }
            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(input)?,)* })
            }
        }
    };
}

/// Declares an enum that is sent as its variant's number and then that variant's fields.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$variant_doc:meta])* $tag:literal $variant:ident $({ $($field:ident: $type:ty),* })?,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_doc])* $variant $({ $($field: $type),* })?,)* }

        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $({ $($field),* })? => {
                        out.push($tag);
                        $($($field.put(out);)*)?
                    }
                )*}
            }
            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(match u8::take(input)? {
                    $($tag => Self::$variant $({ $($field: Wire::take(input)?),* })?,)*
                    _ => return None,
                })
            }
        }
    };
}

pub(crate) use {choice, record};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{External, Request};

    #[test]
    fn a_message_comes_back_whole_or_not_at_all() {
        let externals = vec![External { name: "größe".into(), address: 7 }];
        let request = Request::Load { gpu: 1, address: 1 << 40, bytes: 99, externals };
        let bytes = frame(&request);
        let (header, body) = bytes.split_first_chunk().unwrap();
        assert_eq!(frame_size(*header), body.len());
        assert_eq!(Request::take(&mut &body[..]), Some(request));
        assert!((0..body.len()).all(|cut| Request::take(&mut &body[..cut]).is_none()));
    }
}
