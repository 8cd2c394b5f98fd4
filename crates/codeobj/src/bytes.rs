//! Checked little-endian reading of a container's header.

use crate::{Error, Result};

pub struct Fields<'a> {
    /// The container's name, for errors.
    what: &'static str,
    data: &'a [u8],
    position: u64,
}

impl<'a> Fields<'a> {
    pub fn new(what: &'static str, data: &'a [u8], position: u64) -> Self {
        Self { what, data, position }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Bytes anywhere in the container.
    pub fn slice(&self, offset: u64, size: u64) -> Result<&'a [u8]> {
        let rest = self.data.get(offset as usize..);
        rest.and_then(|rest| rest.get(..size as usize))
            .ok_or_else(|| Error::damaged(self.what, "it ends too soon"))
    }

    pub fn bytes(&mut self, size: u64) -> Result<&'a [u8]> {
        let bytes = self.slice(self.position, size)?;
        self.position += size;
        Ok(bytes)
    }

    /// An unsigned number of up to eight bytes.
    pub fn number(&mut self, size: u64) -> Result<u64> {
        Ok(self.bytes(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
