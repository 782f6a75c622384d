//! Keeps each distinct entry once. Nearly all of a plan is the same as the night before, so an entry is
//! parsed only when the hash of its bytes is new.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::value::RawValue;

use super::fault::Fault;
use super::memo::{Memo, lock};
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
        self.values.get_or_parse(raw, || Ok(serde_json::from_str(raw.get())?))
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
