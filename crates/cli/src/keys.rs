//! From a terminal's bytes to editing actions, with Emacs's bindings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    /// Back to a space.
    FieldLeft,
    Start,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Insert(char),
    Move(Motion),
    /// Removes the text that the motion passes.
    Delete(Motion),
    /// Ctrl-D: the end of input on an empty line.
    DeleteOrEnd,
    Yank,
    Transpose,
    Older,
    Newer,
    Search,
    Cancel,
    Complete,
    ClearScreen,
    Suspend,
    Enter,
    // The full-screen interface gives these meanings of its own.
    AltLeft,
    AltRight,
    AltUp,
    AltDown,
    PageUp,
    PageDown,
}

const ESCAPE: u8 = 0x1b;

/// Gathers the bytes of one key.
#[derive(Default)]
pub struct Decoder(Vec<u8>);

impl Decoder {
    /// `None` until a key is complete, and for keys that mean nothing.
    pub fn feed(&mut self, byte: u8) -> Option<Key> {
        self.0.push(byte);
        let key = match self.0[..] {
            [ESCAPE] | [ESCAPE, b'[' | b'O'] | [ESCAPE, b'[', .., b' '..=b'?'] => return None,
            [ESCAPE, ref sequence @ ..] => escaped(sequence),
            [control @ (..b' ' | 0x7f)] => controlled(control ^ 0x40),
            _ => match str::from_utf8(&self.0) {
                Ok(text) => text.chars().next().map(Key::Insert),
                Err(error) if error.error_len().is_none() => return None,
                Err(_) => None,
            },
        };
        self.0.clear();
        key
    }
}

/// The key for Ctrl and `letter`.
fn controlled(letter: u8) -> Option<Key> {
    Some(match letter {
        b'A' => Key::Move(Motion::Start),
        b'B' => Key::Move(Motion::Left),
        b'D' => Key::DeleteOrEnd,
        b'E' => Key::Move(Motion::End),
        b'F' => Key::Move(Motion::Right),
        b'G' => Key::Cancel,
        b'H' | b'?' => Key::Delete(Motion::Left),
        b'I' => Key::Complete,
        b'J' | b'M' => Key::Enter,
        b'K' => Key::Delete(Motion::End),
        b'L' => Key::ClearScreen,
        b'N' => Key::Newer,
        b'P' => Key::Older,
        b'R' => Key::Search,
        b'T' => Key::Transpose,
        b'U' => Key::Delete(Motion::Start),
        b'W' => Key::Delete(Motion::FieldLeft),
        b'Y' => Key::Yank,
        b'Z' => Key::Suspend,
        _ => return None,
    })
}

fn escaped(sequence: &[u8]) -> Option<Key> {
    Some(match sequence {
        b"[A" | b"OA" => Key::Older,
        b"[B" | b"OB" => Key::Newer,
        b"[C" | b"OC" => Key::Move(Motion::Right),
        b"[D" | b"OD" => Key::Move(Motion::Left),
        b"[H" | b"OH" | b"[1~" | b"[7~" => Key::Move(Motion::Start),
        b"[F" | b"OF" | b"[4~" | b"[8~" => Key::Move(Motion::End),
        b"[3~" => Key::Delete(Motion::Right),
        b"b" | b"[1;5D" => Key::Move(Motion::WordLeft),
        b"f" | b"[1;5C" => Key::Move(Motion::WordRight),
        b"[1;3A" => Key::AltUp,
        b"[1;3B" => Key::AltDown,
        b"[1;3C" => Key::AltRight,
        b"[1;3D" => Key::AltLeft,
        b"[5~" => Key::PageUp,
        b"[6~" => Key::PageDown,
        b"d" => Key::Delete(Motion::WordRight),
        b"\x7f" | b"\x08" => Key::Delete(Motion::WordLeft),
        _ => return None,
    })
}
