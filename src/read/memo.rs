//! Remembers what a piece of JSON was parsed into, by the hash of its bytes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_128;

pub struct Memo<T>(Mutex<HashMap<u128, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get_or_parse<E>(&self, raw: &RawValue, parse: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.by_hash(xxh3_128(raw.get().as_bytes()), parse)
    }

    /// The hash must cover all that the result depends on.
    pub fn by_hash<E>(&self, hash: u128, parse: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if let Some(known) = lock(&self.0).get(&hash) {
            return Ok(known.clone());
        }
        let parsed = parse()?;
        Ok(lock(&self.0).entry(hash).or_insert(parsed).clone())
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
