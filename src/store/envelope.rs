//! What every object has around its JSON: a signature, a format version, compression and a checksum.

use std::io::{BufWriter, Read};

use serde::Serialize;

const SIGNATURE: &[u8] = b"tfflap\0";
const VERSION: u8 = 1;
const MOST_BYTES: u64 = 1 << 30;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("is damaged, and was left out. Record its file again, restore it from a backup, or delete it")]
    Damaged,
    #[error("is in store format {0}, and this tfflap knows only format {VERSION}. Upgrade tfflap")]
    Newer(u8),
}

impl From<serde_json::Error> for Fault {
    fn from(_: serde_json::Error) -> Self {
        Fault::Damaged
    }
}

pub fn close(document: &impl Serialize) -> Result<Vec<u8>, String> {
    let write = || -> std::io::Result<_> {
        let mut encoder = zstd::Encoder::new([SIGNATURE, &[VERSION]].concat(), 6)?;
        encoder.include_checksum(true)?;
        let mut buffered = BufWriter::new(encoder);
        serde_json::to_writer(&mut buffered, document)?;
        buffered.into_inner()?.finish()
    };
    write().map_err(|error| format!("an object cannot be encoded: {error}"))
}

pub fn open(bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    let compressed = match bytes.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first) {
        Some((&VERSION, rest)) => rest,
        Some((&version, _)) if version > VERSION => return Err(Fault::Newer(version)),
        _ => return Err(Fault::Damaged),
    };
    let mut json = Vec::new();
    match zstd::Decoder::with_buffer(compressed).and_then(|decoder| decoder.take(MOST_BYTES).read_to_end(&mut json)) {
        Ok(size) if (size as u64) < MOST_BYTES => Ok(json),
        _ => Err(Fault::Damaged),
    }
}
