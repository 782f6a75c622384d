//! Keeps each distinct entry once. Nearly all of a plan is the same as the night before, so an entry is
//! parsed only when the hash of its bytes is new.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::fault::Fault;
use super::secrets::Marks;
use crate::snapshot::configuration::Module;
use crate::snapshot::{Change, DigestKey, Resource, Value};

pub struct Pool<'a> {
    pub key: &'a DigestKey,
    pub changes: Memo<Arc<Change>>,
    pub resources: Memo<Arc<Resource>>,
    /// A raw state's entry holds every instance of a block.
    pub blocks: Memo<Arc<[Arc<Resource>]>>,
    pub configurations: Memo<Arc<Module>>,
    values: Memo<Value>,
    marks: Mutex<Marks>,
    warnings: Mutex<Vec<String>>,
}

impl<'a> Pool<'a> {
    pub fn new(key: &'a DigestKey) -> Self {
        Self {
            key,
            changes: Memo::default(),
            resources: Memo::default(),
            blocks: Memo::default(),
            configurations: Memo::default(),
            values: Memo::default(),
            marks: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    pub fn value(&self, raw: Option<&RawValue>) -> Result<Value, Fault> {
        let Some(raw) = raw else { return Ok(Value::Null) };
        self.values.get_or_parse("", raw, || Ok(serde_json::from_str(raw.get())?))
    }

    /// A mask of unknown or sensitive parts. Most mark nothing and need no parsing.
    pub fn mask(&self, raw: Option<&RawValue>) -> Result<Value, Fault> {
        self.value(raw.filter(|raw| raw.get().contains("true")))
    }

    pub fn marks(&self) -> MutexGuard<'_, Marks> {
        lock(&self.marks)
    }

    pub fn into_marks(self) -> Marks {
        std::mem::take(&mut self.marks())
    }

    pub fn warn(&self, warning: String) {
        lock(&self.warnings).push(warning);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut *lock(&self.warnings));
        warnings.sort();
        warnings
    }
}

pub struct Memo<T>(Mutex<HashMap<u128, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// `context` is whatever else the result depends on.
    pub fn get_or_parse<E>(&self, context: &str, raw: &RawValue, parse: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let hash = xxh3_128_with_seed(raw.get().as_bytes(), xxhash_rust::xxh3::xxh3_64(context.as_bytes()));
        if let Some(known) = lock(&self.0).get(&hash) {
            return Ok(known.clone());
        }
        let parsed = parse()?;
        Ok(lock(&self.0).entry(hash).or_insert(parsed).clone())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
