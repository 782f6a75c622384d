//! A block repeated over a list in which two entries give one object, as a domain and its wildcard do.

use std::collections::BTreeMap;

use super::Clash;
use crate::catalog::Repeated;
use crate::diagnosis::diff::same;
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence};
use crate::snapshot::{Key, Value};

pub fn find<'a>(estate: &'a Estate) -> Vec<Clash<'a>> {
    let mut clashes = Vec::new();
    for entry in &estate.catalog.repeated {
        let mut blocks: BTreeMap<_, BTreeMap<&Key, Id>> = BTreeMap::new();
        for id in estate
            .ids()
            .filter(|id| estate.address(*id).managed && entry.types.family(&estate.address(*id).kind).is_some())
        {
            let address = estate.address(id);
            if let Some(key) = &address.key {
                blocks.entry((id.workspace, &address.modules, address.block())).or_default().insert(key, id);
            }
        }
        for instances in blocks.values_mut() {
            let parted = by_name(entry, instances).into_iter().filter(|(a, b)| have_parted(estate, entry, *a, *b));
            clashes.extend(parted.map(|(a, b)| Clash {
                advice: Some(entry.advice()),
                has_parted: true,
                ..Clash::new(a, b, Cause::DuplicateOwner)
            }));
            instances.retain(|_, id| estate.current(*id).is_some());
            let twins = by_name(entry, instances).into_iter().chain(by_position(estate, entry, instances));
            for (owner, member) in twins.filter(|(a, b)| name_one_object(estate, entry, *a, *b)) {
                let advice = entry.advice_for(matches!(estate.address(owner).key, Some(Key::Index(_))));
                clashes.push(Clash {
                    advice: Some(advice),
                    standing: Some(Confidence::Likely),
                    ..Clash::new(owner, member, Cause::DuplicateOwner)
                });
            }
        }
    }
    clashes
}

fn by_name(entry: &Repeated, instances: &BTreeMap<&Key, Id>) -> Vec<(Id, Id)> {
    let twin = |(key, id): (&&Key, &Id)| match key {
        Key::Name(name) => Some((*instances.get(&Key::Name(name.strip_prefix(&entry.prefix)?.to_owned()))?, *id)),
        Key::Index(_) => None,
    };
    instances.iter().filter_map(twin).collect()
}

/// With `count`, each instance takes the list's entry at its own position.
fn by_position(estate: &Estate, entry: &Repeated, instances: &BTreeMap<&Key, Id>) -> Vec<(Id, Id)> {
    let list =
        instances.get(&Key::Index(0)).and_then(|first| list_behind(estate, entry, *first, true)).unwrap_or_default();
    let names: Vec<_> = list.elements().iter().map(|element| element.get(&entry.over.field).text()).collect();
    let instance = |at: usize| instances.get(&Key::Index(at as u64)).copied();
    let twin = |(at, name): (usize, &Option<&str>)| {
        let plain = (*name)?.strip_prefix(&entry.prefix)?;
        instance(names.iter().position(|other| *other == Some(plain))?).zip(instance(at))
    };
    names.iter().enumerate().filter(|_| names.len() == instances.len()).filter_map(twin).collect()
}

/// The list that an instance takes its key attributes from. A local in between may have removed the duplicates.
fn list_behind(estate: &Estate, entry: &Repeated, id: Id, directly: bool) -> Option<Value> {
    let (run, _) = estate.current(id)?;
    entry.key.iter().find_map(|attribute| {
        let trace = estate.trace(id, run, attribute);
        let origins = trace.origins.iter().filter(|origin| !directly || origin.via.is_empty());
        let list_holder = origins
            .flat_map(|origin| estate.instances_of(id, origin))
            .find(|other| entry.over.types.family(&estate.address(*other).kind).is_some())?;
        Some(estate.current(list_holder)?.1.get(&entry.over.attribute).clone())
    })
}

/// One of the two has left the workspace, and they were one object in the last plan that had both.
fn have_parted(estate: &Estate, entry: &Repeated, a: Id, b: Id) -> bool {
    let mut together = estate.plans_of(a).rev().map(|run| [a, b].map(|id| estate.seen(id, run).wanted()));
    let were_one = |[ours, theirs]: [&Value; 2]| {
        entry.key.iter().all(|name| ours.get(name).text().is_some() && ours.get(name) == theirs.get(name))
    };
    estate.is_gone(a) != estate.is_gone(b)
        && together.find(|both| both.iter().all(|wanted| !wanted.is_null())).is_some_and(were_one)
}

fn name_one_object(estate: &Estate, entry: &Repeated, a: Id, b: Id) -> bool {
    let (Some((run, ours)), Some((_, theirs))) = (estate.current(a), estate.current(b)) else { return false };
    let is_unknown = |name: &String| ours.get(name).has_unknown() && theirs.get(name).has_unknown();
    let may_hide_the_list = || {
        entry.key.iter().any(|name| is_unknown(name) && !estate.trace(a, run, name).opaque.is_empty())
            && entry.key.iter().all(is_unknown)
    };
    entry.key.iter().all(|name| same(ours.get(name), theirs.get(name)))
        && (!entry.key.iter().any(is_unknown) || list_behind(estate, entry, a, false).is_some() || may_hide_the_list())
}
