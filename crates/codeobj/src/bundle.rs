//! Clang's offload bundles, plain and compressed.

use std::io::Read;

use crate::bytes::Fields;
use crate::{Error, Result, SIZE_LIMIT};

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";

pub struct Entry<'a> {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    pub id: String,
    pub offset: u64,
    pub bytes: &'a [u8],
}

/// The entries of the bundle that `data` starts with, and that bundle's size.
pub fn entries(data: &[u8]) -> Result<(Vec<Entry<'_>>, u64)> {
    let mut fields = Fields::new("offload bundle", data, 0);
    if fields.bytes(MAGIC.len() as u64)? != MAGIC {
        return Err(Error::damaged("offload bundle", "its signature is missing"));
    }
    let (mut entries, mut end) = (Vec::new(), 0);
    for _ in 0..fields.number(8)? {
        let (offset, size, id_size) = (fields.number(8)?, fields.number(8)?, fields.number(8)?);
        let id = String::from_utf8_lossy(fields.bytes(id_size)?).into_owned();
        entries.push(Entry { id, offset, bytes: fields.slice(offset, size)? });
        end = end.max(offset + size);
    }
    // Entries that share bytes would let a small file claim any amount of memory.
    if entries.iter().map(|entry| entry.bytes.len() as u64).sum::<u64>() > end {
        return Err(Error::damaged("offload bundle", "its entries overlap"));
    }
    Ok((entries, end.max(fields.position())))
}

/// The plain form of the compressed bundle that `data` starts with, and its compressed size.
/// `spent` is what earlier bundles of the same file have taken of the limit.
pub fn decompress(data: &[u8], spent: u64) -> Result<(Vec<u8>, u64)> {
    const WHAT: &str = "compressed bundle";
    let mut fields = Fields::new(WHAT, data, COMPRESSED_MAGIC.len() as u64);
    let (version, method) = (fields.number(2)?, fields.number(2)?);
    let (total, plain_size) = match version {
        1 => (data.len() as u64, fields.number(4)?),
        2 => (fields.number(4)?, fields.number(4)?),
        3 => (fields.number(8)?, fields.number(8)?),
        _ => return Err(Error::Unsupported(format!("version {version} of compressed bundles"))),
    };
    let _hash = fields.number(8)?;
    let needed = plain_size.saturating_add(spent);
    if needed > SIZE_LIMIT {
        return Err(Error::TooLarge { what: "decompressing the GPU code", bytes: needed });
    }
    let packed = fields.bytes(total.saturating_sub(fields.position()))?;
    let decoder: Box<dyn Read> = match method {
        0 => Box::new(flate2::read::ZlibDecoder::new(packed)),
        1 => Box::new(
            ruzstd::decoding::StreamingDecoder::new_with_max_window_size(packed, SIZE_LIMIT)
                .map_err(|error| Error::damaged(WHAT, error))?,
        ),
        _ => return Err(Error::Unsupported(format!("bundle compression method {method}"))),
    };
    let mut plain = Vec::new();
    decoder
        .take(plain_size + 1)
        .read_to_end(&mut plain)
        .map_err(|why| Error::damaged(WHAT, why))?;
    if plain.len() as u64 != plain_size {
        return Err(Error::damaged(WHAT, "its size is not the one in its header"));
    }
    Ok((plain, fields.position()))
}
