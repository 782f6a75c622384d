//! Where the digest key comes from.

use std::io::{self, Write};
use std::path::Path;

use crate::snapshot::DigestKey;

const VARIABLE: &str = "TFFLAP_KEY";

/// `directory` is that of a local store, which may keep a key of its own.
pub fn find(directory: Option<&Path>, access: Access) -> Result<DigestKey, String> {
    let given = std::env::var(VARIABLE).unwrap_or_default();
    if !given.trim().is_empty() {
        return Ok(DigestKey::from_secret(given.trim().as_bytes()));
    }
    let Some(file) = directory.map(|directory| directory.join("key")) else {
        return Err(format!(
            "a store in S3 needs {VARIABLE}, the key under which secrets are digested. Make one with `openssl rand \
             -hex 32`, and give every job the same"
        ));
    };
    let mut fresh = [0; 32];
    getrandom::fill(&mut fresh).map_err(|error| format!("the system gives no random numbers: {error}"))?;
    if access == Access::Write && !file.exists() {
        // A CI service gives a secret that was never made as empty, and the job's cache would then hold the key.
        if std::env::var_os(VARIABLE).is_some() {
            return Err(format!(
                "{VARIABLE} is set but empty. Give it a key from `openssl rand -hex 32`, or unset it to keep one \
                 inside the store"
            ));
        }
        write_once(&file, hex::encode(fresh).as_bytes())
            .map_err(|error| format!("{}: cannot be written: {error}", file.display()))?;
    }
    match std::fs::read(&file) {
        Ok(secret) if secret.trim_ascii().is_empty() => Err(format!(
            "{}: is empty, and under an empty key anyone can test guesses at the secrets. Restore it from a backup, \
             set {VARIABLE}, or delete it to have a new one made",
            file.display()
        )),
        Ok(secret) => Ok(DigestKey::from_secret(secret.trim_ascii())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(DigestKey::from_secret(&fresh)),
        Err(error) => Err(format!("{}: cannot be read: {error}", file.display())),
    }
}

/// Makes a private file at one stroke. Of several writers, the first wins.
pub fn write_once(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Makes a local store, and its key, if there is none.
    Write,
}
