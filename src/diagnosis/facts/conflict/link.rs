//! Whether two resources are about the same remote object, judged from their values alone.

use std::collections::BTreeMap;

use crate::compare::same;
use crate::diagnosis::attribute::{Attributes, Role};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Name, Path, Value, patterns};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// They are of one type and differ in one key, which may still mean overlapping things.
    Kindred,
    /// They agree on something, and differ in a name. Only their timing can tie them.
    Suggestive,
    /// They agree on names, which another account may use too.
    ByName,
    /// They share an id that no other object has.
    Unique,
}

#[derive(Clone)]
pub enum Link {
    /// Both have this value here.
    Agree(Path, Value),
    /// An argument of the child is the parent's id or name.
    Refers {
        child: InstanceId,
        argument: Path,
        parent: InstanceId,
        handle: Value,
    },
    /// Both have this value, each under a name of its own.
    UnderOtherNames(Value, [Path; 2]),
    Indistinguishable,
    /// One is to be created with the keys of the object that the other holds.
    AsksForIt,
}

/// A resource's attributes, with a lone nested block standing for its members, as `metadata` does for the name in it.
pub struct Keys<'a> {
    id: InstanceId,
    attributes: Attributes<'a>,
    pub values: BTreeMap<Path, &'a Value>,
}

impl<'a> Keys<'a> {
    pub fn of(evidence: &'a Evidence, id: InstanceId, run: usize, resource: &'a Value) -> Self {
        let mut values = BTreeMap::new();
        for (name, value) in resource.entries() {
            match value {
                Value::List(blocks) if matches!(&blocks[..], [Value::Map(_)]) => {
                    values.extend(
                        blocks[0].entries().iter().map(|(inner, value)| (vec![name.clone(), inner.clone()], value)),
                    );
                }
                _ => drop(values.insert(vec![name.clone()], value)),
            }
        }
        Self { id, attributes: evidence.attributes(id, run), values }
    }

    fn get(&self, path: &Path) -> &'a Value {
        self.values.get(path).copied().unwrap_or(&Value::Null)
    }
}

fn strength(value: &Value) -> Strength {
    if value.text().is_some_and(patterns::is_unique) { Strength::Unique } else { Strength::ByName }
}

fn overlap(one: &[Name], other: &[Name]) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// `ours` is the one that removes something, at the path `removed`.
pub fn between(evidence: &Evidence, ours: &Keys, theirs: &Keys, removed: &[Name]) -> Option<(Strength, Link)> {
    let is_contested = |path: &Path| {
        let mut series = [ours.id, theirs.id].into_iter().flat_map(|id| &evidence.changes(id).series);
        series.any(|series| {
            !series.path().is_empty()
                && overlap(series.path(), path)
                && series.occurrences.iter().any(|each| each.drifted || each.follows_a_write())
        })
    };
    let (same_type, id) =
        (evidence.address(ours.id).resource_type == evidence.address(theirs.id).resource_type, vec!["id".into()]);
    let role = |path: &Path| ours.attributes.role(path);
    let (mut shared, mut differing) = (Vec::new(), Vec::new());
    let paths = ours.values.keys().chain(theirs.values.keys().filter(|path| !ours.values.contains_key(*path)));
    for path in paths.filter(|path| **path != id && role(path) != Role::Bookkeeping) {
        let sides @ [one, other] = [ours.get(path), theirs.get(path)];
        let blanks = sides.iter().filter(|value| value.is_blank()).count();
        if blanks > usize::from(same_type)
            || sides.iter().any(|value| matches!(value, Value::Bool(_)) || value.has_unknown())
        {
            continue;
        }
        match same(one, other)
            || one.text().zip(other.text()).is_some_and(|(one, other)| patterns::names_same_object(one, other))
        {
            // The content that a rival is suspected for cannot also be the link to it.
            true if !same_type && overlap(path, removed) && strength(one) != Strength::Unique => {}
            true if !matches!(role(path), Role::Scope | Role::Kind) => shared.push((path, one)),
            false if !is_contested(path) => differing.push(path),
            _ => {}
        }
    }
    let is_label = |path: &Path| matches!(role(path), Role::Label | Role::Tags);
    let differs_in = |desired: Role| differing.iter().any(|path| role(path) == desired);
    let agreement = |weakest: Strength| {
        let (path, value) =
            shared.iter().max_by_key(|(path, value)| (strength(value), !is_label(path), value.text().is_some()))?;
        Some((strength(value).min(weakest), Link::Agree(Path::clone(path), Value::clone(value))))
    };
    let keys_apart: Vec<_> =
        differing.iter().filter(|path| !is_label(path) && (same_type || role(path) != Role::Identity)).collect();
    let (own_id, has_its_id) = (ours.get(&id), ours.get(&id) == theirs.get(&id));
    match keys_apart[..] {
        _ if differs_in(Role::Scope) => None,
        _ if !same_type => reference(ours, theirs)
            .or_else(|| agreement(Strength::Unique).filter(|_| keys_apart.is_empty()))
            // An owner names many things that it does not conflict with, such as the very role that it revokes.
            .or_else(|| reference(theirs, ours).map(|(_, link)| (Strength::Suggestive, link)))
            .or_else(|| under_other_names(ours, theirs)),
        _ if has_its_id
            && own_id.text().is_some_and(|id| id.len() > 1)
            && (strength(own_id) == Strength::Unique || !differs_in(Role::Identity)) =>
        {
            Some((strength(own_id), Link::Agree(id, own_id.clone())))
        }
        [] if differing.is_empty() => {
            agreement(Strength::Unique).or(Some((Strength::Suggestive, Link::Indistinguishable)))
        }
        [] => agreement(Strength::Suggestive),
        [only] if strength(ours.get(only)) != Strength::Unique => agreement(Strength::Kindred),
        _ => None,
    }
}

/// Two types often have different names for the object that both belong to.
fn under_other_names(ours: &Keys, theirs: &Keys) -> Option<(Strength, Link)> {
    let is_key = |keys: &Keys, path: &Path| match keys.attributes.role(path) {
        Role::Content => true,
        role => role == Role::Identity && &*path[0] != "id",
    };
    let mut own = ours
        .values
        .iter()
        .filter(|(path, value)| is_key(ours, path) && value.text().is_some_and(|text| text.len() > 1));
    own.find_map(|(path, value)| {
        let holds_it = |(other, held): &(&Path, &&Value)| {
            *other != path && is_key(theirs, other) && held.elements().contains(value)
        };
        let (other, _) = theirs.values.iter().find(holds_it)?;
        Some((Strength::Suggestive, Link::UnderOtherNames(Value::clone(value), [path.clone(), other.clone()])))
    })
}

fn reference(parent: &Keys, child: &Keys) -> Option<(Strength, Link)> {
    let handles = parent.values.iter().filter(|(path, _)| parent.attributes.is_handle(path));
    let handles = handles.filter_map(|(_, value)| Some((*value, value.text().filter(|text| text.len() > 1)?)));
    let links = handles.flat_map(|(handle, text)| {
        let names_it = move |value: &Value| value.text().is_some_and(|other| patterns::names_same_object(other, text));
        let arguments = child.values.iter().filter(move |(path, value)| {
            (child.attributes.role(path) != Role::Label || child.attributes.is_handle(path))
                && value.elements().iter().any(names_it)
        });
        arguments.map(move |(path, value)| {
            let strength = if value.elements().contains(handle) { strength(handle) } else { Strength::ByName };
            let link =
                Link::Refers { child: child.id, argument: path.clone(), parent: parent.id, handle: handle.clone() };
            (strength, child.attributes.role(path) != Role::Identity, link)
        })
    });
    links.max_by_key(|(strength, is_argument, _)| (*strength, *is_argument)).map(|(strength, _, link)| (strength, link))
}
