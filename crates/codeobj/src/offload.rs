//! LLVM's offload binaries, in which OpenMP programs carry their device code.

use crate::Result;
use crate::bytes::Fields;

pub const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];

pub struct Image<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
}

/// The image in the offload binary that `data` starts with, and that binary's size.
pub fn image(data: &[u8]) -> Result<(Image<'_>, u64)> {
    const WHAT: &str = "offload binary";
    /// The image's place follows the entry's kinds, flags and string table.
    const IMAGE_FIELDS: u64 = 24;
    let mut header = Fields::new(WHAT, data, 8);
    let (size, entry) = (header.number(8)?, header.number(8)?);
    let mut entry = Fields::new(WHAT, header.slice(0, size)?, entry.saturating_add(IMAGE_FIELDS));
    let (offset, image_size) = (entry.number(8)?, entry.number(8)?);
    Ok((Image { offset, bytes: entry.slice(offset, image_size)? }, size))
}
