//! From a file's bytes to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::fault::Fault;

pub const MOST_BYTES: u64 = 1 << 30;

/// Reads a file, or standard input, into `buffer`, which the caller reuses from file to file.
pub fn load<'a>(path: Option<&Path>, buffer: &'a mut Vec<u8>) -> Result<Cow<'a, str>, Fault> {
    match path {
        Some(path) => fill(buffer, path.metadata()?.len(), File::open(path)?)?,
        None => fill(buffer, 0, io::stdin().lock())?,
    }
    // Measured before it is kept, so that a small file cannot take all the memory.
    let size = decompressor(buffer)?.map(|plain| io::copy(&mut plain.take(MOST_BYTES + 1), &mut io::sink()));
    if let Some(size) = size.transpose().map_err(|_| Fault::Compression)? {
        let compressed = std::mem::take(buffer);
        decompressor(&compressed)?.into_iter().try_for_each(|plain| fill(buffer, size, plain))?;
    }
    Ok(encoding_rs::UTF_8.decode(buffer).0)
}

fn decompressor(bytes: &[u8]) -> io::Result<Option<Box<dyn Read + '_>>> {
    Ok(match bytes {
        [0x1f, 0x8b, ..] => Some(Box::new(flate2::bufread::MultiGzDecoder::new(bytes))),
        // pzstd starts with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => {
            Some(Box::new(zstd::Decoder::with_buffer(bytes)?))
        }
        _ => None,
    })
}

/// `size` is as far as it is known: a pipe has none.
fn fill(buffer: &mut Vec<u8>, size: u64, source: impl Read) -> Result<(), Fault> {
    buffer.clear();
    if size <= MOST_BYTES {
        buffer.try_reserve_exact(size as usize + 1).map_err(io::Error::from)?;
    }
    if size > MOST_BYTES || source.take(MOST_BYTES + 1).read_to_end(buffer)? as u64 > MOST_BYTES {
        Err(Fault::TooLarge)
    } else {
        Ok(())
    }
}
