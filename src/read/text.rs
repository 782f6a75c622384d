//! From a file's bytes to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::fault::Fault;

pub const MOST_BYTES: u64 = 1 << 30;

/// Reads a file, or standard input, into `buffer`, which the caller reuses from file to file.
pub fn load<'a>(path: Option<&Path>, buffer: &'a mut Vec<u8>) -> Result<Cow<'a, str>, Fault> {
    buffer.clear();
    let source: Box<dyn Read> = match path {
        Some(path) => {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            if size > MOST_BYTES {
                return Err(Fault::TooLarge);
            }
            buffer.reserve_exact(size as usize + 1);
            Box::new(file)
        }
        None => Box::new(io::stdin().lock()),
    };
    let mut source = BufReader::new(source);
    let plain: Box<dyn Read> = match source.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(source)?),
        _ => Box::new(source),
    };
    match plain.take(MOST_BYTES + 1).read_to_end(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Fault::Truncated),
        Err(error) => Err(error.into()),
        Ok(size) if size as u64 > MOST_BYTES => Err(Fault::TooLarge),
        Ok(_) => Ok(encoding_rs::UTF_8.decode(buffer).0),
    }
}
