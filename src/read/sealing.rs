//! Replaces every secret by its digest: first those that are marked or named as such, then their copies.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use base64::Engine;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::secrets::{self, MarkTree, Marks};
use super::spellings::spellings;
use super::{KnownSecrets, Recording};
use crate::snapshot::{DigestKey, Name, Rewriter, Value};

/// A shorter secret is sealed only where it is the whole value, as it could occur in other text by chance.
const SHORTEST_FRAGMENT: usize = 8;

pub fn seal(recordings: &mut [Recording], marks: Marks, key: &DigestKey) -> KnownSecrets {
    let mut values = Values::default();
    rewrite(recordings, |block, value| {
        values.insert(block, value);
        None
    });
    let mut values = values.0.into_iter().collect::<Vec<_>>();

    let by_marks = |block: &str, value: &Value| {
        let mut pass = MarkPass { key, found: Vec::new() };
        (pass.resource(value, marks.by_block.get(block)), pass.found)
    };
    let mut found: Vec<Name> = (values.par_iter_mut())
        .flat_map_iter(|((block, _), value)| {
            let (sealed, found) = by_marks(block, value);
            replace(value, sealed);
            found
        })
        .collect();
    let mut loose = MarkPass { key, found: Vec::new() };
    for (name, value, sensitive) in marks.loose_values() {
        loose.value(value, None, if sensitive { Cover::Marked } else { Cover::None }.under(name));
    }
    found.extend(loose.found);

    let copies = CopyPass::new(key, found);
    if !copies.whole.is_empty() {
        values.par_iter_mut().for_each(|(_, value)| replace(value, copies.value(value)));
    }
    let mut digests: HashSet<_> = copies.whole.iter().map(|text| key.digest(text)).collect();
    values.retain(|((_, original), value)| *original != identity(value));
    for (_, value) in &values {
        value.each_leaf(|leaf| {
            if let Value::Secret(sealed) = leaf {
                digests.insert(sealed.exact);
            }
        });
    }
    if !values.is_empty() {
        let sealed: HashMap<_, _> = values.into_iter().collect();
        rewrite(recordings, |block, value| sealed.get(&(block.to_owned(), identity(value))).cloned());
    }
    KnownSecrets::new(key.clone(), digests)
}

fn replace(value: &mut Value, sealed: Option<Value>) {
    if let Some(sealed) = sealed {
        *value = sealed;
    }
}

/// Each distinct object, by its block and its place in memory.
#[derive(Default)]
struct Values(HashMap<(String, usize), Value>);

impl Values {
    fn insert(&mut self, block: &str, value: &Value) {
        if identity(value) != 0 {
            self.0.entry((block.to_owned(), identity(value))).or_insert_with(|| value.clone());
        }
    }
}

fn identity(value: &Value) -> usize {
    match value {
        Value::Map(entries) => entries.as_ptr() as usize,
        _ => 0,
    }
}

fn rewrite(recordings: &mut [Recording], mut change: impl FnMut(&str, &Value) -> Option<Value>) {
    let mut rewriter = Rewriter::default();
    recordings
        .iter_mut()
        .flat_map(|recording| &mut recording.snapshots)
        .for_each(|snapshot| rewriter.rewrite(snapshot, &mut change));
}

/// Why the value at hand is a secret, if it is.
#[derive(Clone, Copy, PartialEq)]
enum Cover {
    None,
    /// It lies under a secret-looking name. Only text is sealed: `password_reuse = 5` is no secret.
    Named,
    Marked,
}

impl Cover {
    fn under(self, name: &str) -> Self {
        match self {
            Cover::Named if secrets::describes_a_secret(name) => Cover::None,
            Cover::None if secrets::is_secret_name(name) => Cover::Named,
            same => same,
        }
    }
}

/// Both passes return `None` for a value that they leave as it is, so that it stays shared.
struct MarkPass<'a> {
    key: &'a DigestKey,
    found: Vec<Name>,
}

impl MarkPass<'_> {
    fn resource(&mut self, value: &Value, tree: Option<&MarkTree>) -> Option<Value> {
        let cover = if tree.is_some_and(|tree| tree.marked) { Cover::Marked } else { Cover::None };
        self.block(value, tree, cover, false)
    }

    fn value(&mut self, value: &Value, tree: Option<&MarkTree>, cover: Cover) -> Option<Value> {
        let cover = if tree.is_some_and(|tree| tree.marked) { Cover::Marked } else { cover };
        match value {
            // A sensitive map's keys are its author's data, while those of a block in a list are the schema's.
            Value::Map(_) => self.block(value, tree, cover, cover == Cover::Marked),
            Value::List(_) => value.map_elements(|element| match element {
                Value::Map(_) => self.block(element, tree, cover, false),
                _ => self.value(element, tree, cover),
            }),
            Value::Text(text) if secrets::is_placeholder(text) => None,
            Value::Text(text) => {
                let inside = value.embedded_json().and_then(|document| self.value(&document, None, cover));
                if cover == Cover::None && inside.is_none() && !secrets::holds_a_credential(text) {
                    return None;
                }
                self.found.push(text.clone());
                sealed(self.key, value)
            }
            Value::Number(digits) if cover == Cover::Marked || (cover == Cover::Named && digits.len() >= 6) => {
                self.found.push(digits.clone());
                sealed(self.key, value)
            }
            Value::Bool(_) if cover == Cover::Marked => sealed(self.key, value),
            _ => None,
        }
    }

    fn block(&mut self, block: &Value, tree: Option<&MarkTree>, cover: Cover, hide_keys: bool) -> Option<Value> {
        // As in a container's environment: `{ name = "DB_PASSWORD", value = ... }`.
        let names_its_value =
            || ["name", "key"].iter().any(|field| block.get(field).text().is_some_and(secrets::is_secret_name));
        block.map_entries(|name, value| {
            if value.is_empty() && !hide_keys {
                return (None, None);
            }
            let cover = if cover == Cover::None && &**name == "value" && names_its_value() {
                Cover::Named
            } else {
                cover.under(name)
            };
            if hide_keys && secrets::is_secret_key(name) {
                self.found.push(name.clone());
            }
            let sealed = self.value(value, tree.and_then(|tree| tree.children.get(name)), cover);
            (hide_keys.then(|| sealed_key(self.key, name)).flatten(), sealed)
        })
    }
}

struct CopyPass<'a> {
    key: &'a DigestKey,
    whole: HashSet<Name>,
    fragments: Option<AhoCorasick>,
}

impl<'a> CopyPass<'a> {
    fn new(key: &'a DigestKey, found: Vec<Name>) -> Self {
        let distinct: HashSet<Name> = found.into_iter().map(|text| Name::from(text.trim())).collect();
        let whole: HashSet<Name> = distinct.into_iter().filter(|text| !secrets::is_too_common(text)).collect();
        let long = whole.iter().filter(|text| text.len() >= SHORTEST_FRAGMENT);
        let spellings: HashSet<_> = long.flat_map(|text| spellings(text)).collect();
        let fragments = AhoCorasick::builder().ascii_case_insensitive(true).build(spellings).ok();
        Self { key, whole, fragments }
    }

    fn holds_secret(&self, text: &str) -> bool {
        // Without the automaton nothing can be ruled out, so everything long enough is sealed.
        let within = |bytes: &[u8]| self.fragments.as_ref().is_none_or(|fragments| fragments.is_match(bytes));
        let encoded = || base64::engine::general_purpose::STANDARD.decode(text).is_ok_and(|bytes| within(&bytes));
        self.whole.contains(text.trim()) || (text.len() >= SHORTEST_FRAGMENT && (within(text.as_bytes()) || encoded()))
    }

    fn value(&self, value: &Value) -> Option<Value> {
        // The top-level names are the schema's, so they are never sealed.
        value.map_entries(|_, value| (None, self.inner(value)))
    }

    fn inner(&self, value: &Value) -> Option<Value> {
        match value {
            Value::Text(text) | Value::Number(text) if self.holds_secret(text) => sealed(self.key, value),
            Value::List(_) => value.map_elements(|element| self.inner(element)),
            Value::Map(_) => value.map_entries(|name, value| {
                (self.holds_secret(name).then(|| sealed_key(self.key, name)).flatten(), self.inner(value))
            }),
            _ => None,
        }
    }
}

pub fn sealed(key: &DigestKey, value: &Value) -> Option<Value> {
    let mut sealed = key.seal(value.scalar_text()?);
    if let Some(document) = value.embedded_json() {
        // Lets a reformatted document be recognised as the same one.
        sealed.token = key.token_of_text(&document.to_string());
    }
    Some(Value::Secret(Arc::new(sealed)))
}

fn sealed_key(key: &DigestKey, name: &str) -> Option<Name> {
    (!name.starts_with(Value::SEALED_KEY)).then(|| format!("{}{:032x}", Value::SEALED_KEY, key.digest(name)).into())
}
