//! Replaces every secret by its digest: first those that are marked or named as such, then their copies.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use base64::Engine;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Recording;
use super::secrets::{self, MarkTree, Marks};
use crate::snapshot::{Change, Content, DigestKey, Name, Resource, Value};

/// A shorter secret is sealed only where it is the whole value, as it could occur in other text by chance.
const SHORTEST_FRAGMENT: usize = 8;

/// The digests of all secrets seen, so that other text can be checked without holding them.
pub struct KnownSecrets {
    pub key: DigestKey,
    digests: HashSet<u128>,
}

impl KnownSecrets {
    /// Whether showing this text could give a secret away.
    pub fn covers(&self, text: &str) -> bool {
        let known = |part: &str| self.digests.contains(&self.key.digest(part));
        let mut words = text.split(|letter: char| letter.is_whitespace() || "\"'=:@,;&".contains(letter));
        known(text) || words.any(known) || secrets::holds_a_credential(text)
    }
}

pub fn seal(recordings: &mut [Recording], marks: Marks, key: &DigestKey) -> KnownSecrets {
    let mut values = Values::default();
    for_each_value(recordings, |block, value| values.insert(block, value));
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
        rewrite(recordings, &values.into_iter().collect());
    }
    KnownSecrets { key: key.clone(), digests }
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

type Lists<'a> = (Vec<&'a mut Arc<Change>>, &'a mut [Arc<Resource>]);

fn lists(recordings: &mut [Recording]) -> impl Iterator<Item = Lists<'_>> {
    let snapshots = recordings.iter_mut().flat_map(|recording| &mut recording.snapshots);
    snapshots.filter_map(|snapshot| match &mut snapshot.content {
        Content::Plan(plan) => Some((plan.changes.iter_mut().chain(&mut plan.drift).collect(), &mut plan.prior[..])),
        Content::State(state) => Some((Vec::new(), &mut state.resources[..])),
        Content::Log(_) => None,
    })
}

fn for_each_value(recordings: &mut [Recording], mut visit: impl FnMut(&str, &Value)) {
    let mut seen = HashSet::default();
    for (changes, resources) in lists(recordings) {
        for change in changes.iter().filter(|change| seen.insert(Arc::as_ptr(change) as usize)) {
            visit(change.address.block(), &change.before);
            visit(change.address.block(), &change.after);
        }
        for resource in resources.iter().filter(|resource| seen.insert(Arc::as_ptr(resource) as usize)) {
            visit(resource.address.block(), &resource.value);
        }
    }
}

fn rewrite(recordings: &mut [Recording], sealed: &HashMap<(String, usize), Value>) {
    /// The original is kept so that its place in memory, which is the key, is not reused.
    fn renew<T>(memo: &mut HashMap<usize, (Arc<T>, Arc<T>)>, entry: &mut Arc<T>, make: impl FnOnce(&T) -> T) {
        let known = memo.entry(Arc::as_ptr(entry) as usize).or_insert_with(|| (entry.clone(), Arc::new(make(entry))));
        *entry = known.1.clone();
    }
    let lookup = |block: &str, value: &Value| sealed.get(&(block.to_owned(), identity(value))).unwrap_or(value).clone();
    let (mut known_changes, mut known_resources) = (HashMap::default(), HashMap::default());
    for (changes, resources) in lists(recordings) {
        for change in changes {
            renew(&mut known_changes, change, |old| {
                let block = old.address.block();
                Change { before: lookup(block, &old.before), after: lookup(block, &old.after), ..old.clone() }
            });
        }
        for resource in resources {
            renew(&mut known_resources, resource, |old| Resource {
                value: lookup(old.address.block(), &old.value),
                ..old.clone()
            });
        }
    }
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
            Value::List(elements) => map_elements(elements, |element| match element {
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
        map_entries(block.entries(), |name, value| {
            if value.is_empty() && !hide_keys {
                return (None, None);
            }
            let cover = if cover == Cover::None && &**name == "value" && names_its_value() {
                Cover::Named
            } else {
                cover.under(name)
            };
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
        let spellings = long.flat_map(|text| {
            let quoted = serde_json::Value::from(&**text).to_string();
            let in_json = quoted[1..quoted.len() - 1].to_owned();
            let in_go_json = in_json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
            [text.to_string(), in_json, in_go_json]
        });
        let fragments = AhoCorasick::new(spellings.collect::<HashSet<_>>()).ok();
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
        map_entries(value.entries(), |_, value| (None, self.inner(value)))
    }

    fn inner(&self, value: &Value) -> Option<Value> {
        match value {
            Value::Text(text) | Value::Number(text) if self.holds_secret(text) => sealed(self.key, value),
            Value::List(elements) => map_elements(elements, |element| self.inner(element)),
            Value::Map(entries) => map_entries(entries, |name, value| {
                (self.holds_secret(name).then(|| sealed_key(self.key, name)).flatten(), self.inner(value))
            }),
            _ => None,
        }
    }
}

fn sealed(key: &DigestKey, value: &Value) -> Option<Value> {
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

fn map_elements(elements: &[Value], mut change: impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
    let mut changed: Option<Vec<Value>> = None;
    for (at, element) in elements.iter().enumerate() {
        if let Some(new) = change(element) {
            changed.get_or_insert_with(|| elements.to_vec())[at] = new;
        }
    }
    changed.map(|elements| Value::List(elements.into()))
}

fn map_entries(
    entries: &[(Name, Value)],
    mut change: impl FnMut(&Name, &Value) -> (Option<Name>, Option<Value>),
) -> Option<Value> {
    let mut changed: Option<Vec<(Name, Value)>> = None;
    for (at, (name, value)) in entries.iter().enumerate() {
        let (new_name, new_value) = change(name, value);
        if new_name.is_some() || new_value.is_some() {
            changed.get_or_insert_with(|| entries.to_vec())[at] =
                (new_name.unwrap_or_else(|| name.clone()), new_value.unwrap_or_else(|| value.clone()));
        }
    }
    changed.map(Value::map)
}
