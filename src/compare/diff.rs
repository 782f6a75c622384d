//! What differs between two values: leaf by leaf, and collections by the elements removed and added.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

use super::sameness::{names, same, same_set, without};
use super::spelling::{Spelling, spelling};
use crate::snapshot::{Name, Path, Value};

/// All that changes at one path.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    pub path: Path,
    /// Shared, as each of a thousand rivals may refer to one edit of a thousand elements.
    pub removed: Arc<Vec<Value>>,
    pub added: Arc<Vec<Value>>,
    /// The values are elements of a collection, not the whole value at the path.
    pub of_elements: bool,
    /// The desired elements of longer lists that it lies in, each with the length of its list's path.
    pub within: Vec<(usize, Value)>,
}

impl Edit {
    pub fn attribute(&self) -> Option<&Name> {
        self.path.first()
    }

    pub fn is_unknown(&self) -> bool {
        self.added.iter().any(Value::has_unknown)
    }

    pub fn same_as(&self, other: &Edit) -> bool {
        same_set(&self.removed, &other.removed) && same_set(&self.added, &other.added)
    }

    /// The edits within, where both sides are JSON documents.
    pub fn inside_json(&self) -> Option<Vec<Edit>> {
        let ([live], [desired]) = (&self.removed[..], &self.added[..]) else { return None };
        Some(diff(&live.embedded_json()?, &desired.embedded_json()?))
    }

    /// One of the edits within, with its path from the resource on.
    pub fn descend(&self, inner: &Edit) -> Edit {
        let deeper = inner.within.iter().map(|(depth, element)| (depth + self.path.len(), element.clone()));
        let within = self.within.iter().cloned().chain(deeper).collect();
        Edit { path: [&self.path[..], &inner.path[..]].concat(), within, ..inner.clone() }
    }

    /// How the two sides mean the same, if they do.
    pub fn spelling(&self) -> Option<Spelling> {
        match (&self.removed[..], &self.added[..]) {
            ([], _) | (_, []) => None,
            ([live], [desired]) => spelling(live, desired),
            (live, desired) => spelling(&Value::List(live.into()), &Value::List(desired.into())),
        }
    }
}

/// The edits from `from` to `to`, in path order. Null, empty, `false` and `0` all count as the same.
pub fn diff(from: &Value, to: &Value) -> Vec<Edit> {
    let mut differ = Differ::default();
    differ.compare(from, to);
    differ.edits.into_values().collect()
}

/// The top-level attributes that differ at all. For a change in which [`diff`] finds nothing.
pub fn strict_diff(from: &Value, to: &Value) -> Vec<Edit> {
    let whole = |value: &Value| if value.is_null() { Vec::new() } else { vec![value.clone()] };
    let differing = names(from, to).into_iter().map(|name| (name, from.get(name), to.get(name)));
    differing
        .filter(|(_, from, to)| from != to && !(from.is_empty() && to.is_empty()) && !to.has_unknown())
        .map(|(name, from, to)| Edit {
            path: vec![name.clone()],
            removed: whole(from).into(),
            added: whole(to).into(),
            ..Edit::default()
        })
        .collect()
}

/// What only one side has, and [`diff`] passes over as blank: a block with nothing set, or a map's key with an empty
/// text. A provider may plan an update for either.
pub fn blank_edits(from: &Value, to: &Value) -> Vec<Edit> {
    fn walk(from: &Value, to: &Value, is_in_a_map: bool, path: &mut Path, found: &mut Vec<Edit>) {
        let edit = |removed: &[Value], added: &[Value], of_elements| Edit {
            path: path.clone(),
            removed: removed.to_vec().into(),
            added: added.to_vec().into(),
            of_elements,
            within: Vec::new(),
        };
        let is_listed = matches!(from, Value::List(_)) || matches!(to, Value::List(_));
        match (from.elements(), to.elements()) {
            _ if from == to => {}
            (gone @ [Value::Map(_)], new @ []) | (gone @ [], new @ [Value::Map(_)])
                if is_listed && from.is_blank() && to.is_blank() =>
            {
                found.push(edit(gone, new, true))
            }
            (gone @ [Value::Text(_)], []) if is_in_a_map && from.is_empty() => found.push(edit(gone, &[], false)),
            ([from @ Value::Map(_)], [to @ Value::Map(_)]) => {
                let is_a_map = !is_listed && !path.is_empty();
                for name in names(from, to) {
                    path.push(name.clone());
                    walk(from.get(name), to.get(name), is_a_map, path, found);
                    path.pop();
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(from, to, false, &mut Vec::new(), &mut found);
    found
}

/// Pairing leftover elements tries every pair, so past this many pairs they stay removed and added.
const MOST_PAIRS: usize = 2500;

#[derive(Default)]
struct Differ {
    path: Path,
    within: Vec<(usize, Value)>,
    edits: BTreeMap<Path, Edit>,
}

impl Differ {
    fn compare(&mut self, from: &Value, to: &Value) {
        match (from, to) {
            _ if from == to => {}
            (Value::Map(_), Value::Map(_) | Value::Null) | (Value::Null, Value::Map(_)) => {
                for name in names(from, to) {
                    self.path.push(name.clone());
                    self.compare(from.get(name), to.get(name));
                    self.path.pop();
                }
            }
            (Value::List(_), Value::List(_) | Value::Null) | (Value::Null, Value::List(_)) => {
                self.compare_elements(from.elements(), to.elements());
            }
            _ if same(from, to) => {}
            _ => self.record(from, to, false),
        }
    }

    fn compare_elements(&mut self, from: &[Value], to: &[Value]) {
        if let ([from @ Value::Map(_)], [to @ Value::Map(_)]) = (from, to) {
            return self.compare(from, to);
        }
        let (removed, added) = (without(from, to), without(to, from));
        if removed.is_empty() && added.is_empty() {
            // A set's order follows its values, so the order counts only if no element was respelled.
            let exact = |list: &[Value]| {
                list.iter().map(|each| FixedState::default().hash_one(each)).fold(0, u64::wrapping_add)
            };
            if from != to && exact(from) == exact(to) {
                self.record(&Value::List(from.into()), &Value::List(to.into()), false);
            }
            return;
        }
        let mut scores = Vec::new();
        if removed.len() * added.len() <= MOST_PAIRS {
            for (old_at, old) in removed.iter().enumerate() {
                scores.extend(
                    added.iter().enumerate().filter_map(|(new_at, new)| Some((likeness(old, new)?, old_at, new_at))),
                );
            }
        }
        scores.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
        let [mut removed, mut added] = [removed, added].map(|side| side.into_iter().map(Some).collect::<Vec<_>>());
        for (_, old_at, new_at) in scores {
            if let (Some(old), Some(new)) = (removed[old_at], added[new_at]) {
                (removed[old_at], added[new_at]) = (None, None);
                self.within.push((self.path.len(), new.clone()));
                self.compare(old, new);
                self.within.pop();
            }
        }
        removed.into_iter().flatten().for_each(|old| self.record(old, &Value::Null, true));
        added.into_iter().flatten().for_each(|new| self.record(&Value::Null, new, true));
    }

    fn record(&mut self, from: &Value, to: &Value, of_elements: bool) {
        if from.is_blank() && to.is_blank() {
            return;
        }
        let edit =
            self.edits.entry(self.path.clone()).or_insert_with(|| Edit { path: self.path.clone(), ..Edit::default() });
        edit.of_elements |= of_elements;
        edit.within.extend_from_slice(&self.within);
        Arc::make_mut(&mut edit.removed).extend(Some(from).filter(|value| !value.is_empty()).cloned());
        Arc::make_mut(&mut edit.added).extend(Some(to).filter(|value| !value.is_empty()).cloned());
    }
}

pub fn are_alike(old: &Value, new: &Value) -> bool {
    likeness(old, new).is_some()
}

/// By how much two blocks are more alike than different, if they are: then they are one element, edited.
fn likeness(old: &Value, new: &Value) -> Option<usize> {
    let (mut alike, mut different) = (0, 0);
    for name in names(old, new) {
        match (old.get(name), new.get(name)) {
            (old, new) if *new == Value::Unknown || (old.is_blank() && new.is_blank()) => {}
            (old, new) if same(old, new) || spelling(old, new).is_some() => alike += 1,
            // An API may report a value under another name than it was given.
            (from, to) if to.is_blank() && has_gained(new, old, from) => {}
            (from, to) if from.is_blank() && has_gained(old, new, to) => alike += 1,
            _ => different += 1,
        }
    }
    (alike > different || (alike > 0 && different == 1)).then(|| 1 + alike - different)
}

/// Whether `block` has the value under a name that `other` leaves blank.
fn has_gained(block: &Value, other: &Value, value: &Value) -> bool {
    let mut members = block.entries().iter().filter(|_| !matches!(value, Value::Bool(_) | Value::Number(_)));
    members.any(|(name, own)| same(own, value) && other.get(name).is_blank())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::path_text;

    fn edits(from: &str, to: &str) -> Vec<String> {
        let [from, to] = [from, to].map(|text| serde_json::from_str(text).unwrap());
        let show = |edit: Edit| {
            format!(
                "{} {} {}",
                path_text(&edit.path),
                Value::List(edit.removed[..].into()),
                Value::List(edit.added[..].into())
            )
        };
        diff(&from, &to).into_iter().map(show).collect()
    }

    #[test]
    fn null_and_empty_are_no_change() {
        assert_eq!(
            edits(r#"{"a": null, "b": [{"c": 0}, {"d": 1}]}"#, r#"{"a": [], "b": [{"d": 1, "e": ""}, {}]}"#),
            [""; 0]
        );
    }

    #[test]
    fn an_element_that_stays_may_be_respelled() {
        let from =
            r#"{"rule": [{"port": 443, "protocol": "tcp", "cidr": "b"}, {"port": 80, "protocol": "6", "cidr": "a"}]}"#;
        let to = r#"{"rule": [{"port": 80, "protocol": "tcp", "cidr": "a"}]}"#;
        assert_eq!(
            edits(from, to),
            [r#"rule [{ cidr = "b", port = 443, protocol = "tcp" }] []"#, r#"rule.protocol ["6"] ["tcp"]"#]
        );
    }

    #[test]
    fn a_new_order_is_an_edit() {
        assert_eq!(edits(r#"{"a": [1, 2]}"#, r#"{"a": [2, 1]}"#), ["a [[1, 2]] [[2, 1]]"]);
    }
}
