//! When two values are one, whatever their order and their blank members.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::snapshot::{Name, Value};

/// Matching the elements of two lists tries every pair.
pub const LONGEST_LIST: usize = 200;

/// A hash that ignores order and blank members, and takes `443` and `"443"` as one.
pub fn fingerprint(value: &Value) -> u64 {
    let hasher = FixedState::default();
    let members = match value {
        Value::List(elements) => elements
            .iter()
            .map(fingerprint)
            .filter(|hash| *hash != 0)
            .map(|hash| hasher.hash_one(hash))
            .fold(0, u64::wrapping_add),
        Value::Map(entries) => {
            let hashes = entries.iter().map(|(name, value)| (name, fingerprint(value)));
            hashes.filter(|(_, hash)| *hash != 0).map(|entry| hasher.hash_one(entry)).fold(0, u64::wrapping_add)
        }
        _ if value.is_blank() => 0,
        _ => return value.scalar_text().map_or_else(|| hasher.hash_one(value), |text| hasher.hash_one(text)),
    };
    if members == 0 { 0 } else { hasher.hash_one(members) }
}

pub fn same(a: &Value, b: &Value) -> bool {
    a == b || fingerprint(a) == fingerprint(b)
}

pub fn same_set(a: &[Value], b: &[Value]) -> bool {
    std::ptr::eq(a, b) || a == b || (a.len() == b.len() && without(a, b).is_empty())
}

/// The elements of `all` that `others` does not hold, counting repeats.
pub fn without<'a>(all: &'a [Value], others: &[Value]) -> Vec<&'a Value> {
    let mut counts: HashMap<u64, usize> = HashMap::default();
    others.iter().for_each(|other| *counts.entry(fingerprint(other)).or_default() += 1);
    let is_extra = |value: &&Value| {
        counts.get_mut(&fingerprint(value)).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    };
    all.iter().filter(is_extra).collect()
}

/// The keys of either map, in order.
pub fn names<'a>(a: &'a Value, b: &'a Value) -> Vec<&'a Name> {
    let mut names: Vec<_> = a.entries().iter().chain(b.entries()).map(|(name, _)| name).collect();
    names.sort();
    names.dedup();
    names
}

/// Whether `later` can be `earlier` once its unknown parts are known.
pub fn may_become(earlier: &Value, later: &Value) -> bool {
    match (earlier, later) {
        _ if *earlier == Value::Unknown || same(earlier, later) => true,
        (Value::Map(_), Value::Map(_)) => {
            let is_computed = |name: &str| *later.get(name) == Value::Unknown;
            names(earlier, later)
                .into_iter()
                .all(|name| is_computed(name) || may_become(earlier.get(name), later.get(name)))
        }
        (Value::List(before), Value::List(after)) => {
            let left = without(after, before);
            before.len() == after.len()
                && left.len() <= LONGEST_LIST
                && left.iter().all(|element| before.iter().any(|other| may_become(other, element)))
        }
        _ => false,
    }
}
