//! A block repeated over a list in which two entries give one object, as a domain and its wildcard do.

use std::collections::BTreeMap;

use super::clash::{Clash, Foresight};
use crate::catalog::Repeated;
use crate::compare::same;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Key, Value};

pub fn find<'a>(evidence: &'a Evidence) -> Vec<Clash<'a>> {
    let mut clashes = Vec::new();
    for entry in &evidence.catalog.repeated {
        let mut blocks: BTreeMap<_, BTreeMap<&Key, InstanceId>> = BTreeMap::new();
        for id in evidence.ids().filter(|id| {
            evidence.address(*id).managed && entry.types.family(&evidence.address(*id).resource_type).is_some()
        }) {
            let address = evidence.address(id);
            if let Some(key) = &address.key {
                blocks.entry((id.workspace, &address.modules, address.block())).or_default().insert(key, id);
            }
        }
        for instances in blocks.values_mut() {
            let parted = by_name(entry, instances).into_iter().filter(|(a, b)| have_parted(evidence, entry, *a, *b));
            clashes.extend(parted.map(|(a, b)| Clash {
                advice: Some(entry.advice()),
                has_parted: true,
                ..Clash::new(a, b, true)
            }));
            instances.retain(|_, id| evidence.current(*id).is_some());
            let duplicates = by_name(entry, instances).into_iter().chain(by_position(evidence, entry, instances));
            for (owner, member) in duplicates.filter(|(a, b)| name_one_object(evidence, entry, *a, *b)) {
                let advice = entry.advice_for(matches!(evidence.address(owner).key, Some(Key::Index(_))));
                clashes.push(Clash {
                    advice: Some(advice),
                    foreseen: Some(Foresight::Known),
                    ..Clash::new(owner, member, true)
                });
            }
        }
    }
    clashes
}

fn by_name(entry: &Repeated, instances: &BTreeMap<&Key, InstanceId>) -> Vec<(InstanceId, InstanceId)> {
    let duplicate = |(key, id): (&&Key, &InstanceId)| match key {
        Key::Name(name) => Some((*instances.get(&Key::Name(name.strip_prefix(&entry.prefix)?.to_owned()))?, *id)),
        Key::Index(_) => None,
    };
    instances.iter().filter_map(duplicate).collect()
}

/// With `count`, each instance takes the list's entry at its own position.
fn by_position(
    evidence: &Evidence,
    entry: &Repeated,
    instances: &BTreeMap<&Key, InstanceId>,
) -> Vec<(InstanceId, InstanceId)> {
    let list =
        instances.get(&Key::Index(0)).and_then(|first| list_behind(evidence, entry, *first, true)).unwrap_or_default();
    let names: Vec<_> = list.elements().iter().map(|element| element.get(&entry.over.field).text()).collect();
    let instance = |at: usize| instances.get(&Key::Index(at as u64)).copied();
    let duplicate = |(at, name): (usize, &Option<&str>)| {
        let plain = (*name)?.strip_prefix(&entry.prefix)?;
        instance(names.iter().position(|other| *other == Some(plain))?).zip(instance(at))
    };
    names.iter().enumerate().filter(|_| names.len() == instances.len()).filter_map(duplicate).collect()
}

/// The list that an instance takes its key attributes from. A local in between may have removed the duplicates.
fn list_behind(evidence: &Evidence, entry: &Repeated, id: InstanceId, directly: bool) -> Option<Value> {
    let (run, _) = evidence.current(id)?;
    entry.key.iter().find_map(|attribute| {
        let trace = evidence.trace(id, run, attribute);
        let origins = trace.origins.iter().filter(|origin| !directly || origin.via.is_empty());
        let list_holder = origins
            .flat_map(|origin| evidence.instances_of(id, origin))
            .find(|other| entry.over.types.family(&evidence.address(*other).resource_type).is_some())?;
        Some(evidence.current(list_holder)?.1.get(&entry.over.attribute).clone())
    })
}

/// One of the two has left the workspace, and they were one object in the last plan that had both.
fn have_parted(evidence: &Evidence, entry: &Repeated, a: InstanceId, b: InstanceId) -> bool {
    let mut together = evidence.plans_of(a).rev().map(|run| [a, b].map(|id| evidence.seen(id, run).desired()));
    let were_one = |[ours, theirs]: [&Value; 2]| {
        entry.key.iter().all(|name| ours.get(name).text().is_some() && ours.get(name) == theirs.get(name))
    };
    evidence.is_gone(a) != evidence.is_gone(b)
        && together.find(|both| both.iter().all(|desired| !desired.is_null())).is_some_and(were_one)
}

fn name_one_object(evidence: &Evidence, entry: &Repeated, a: InstanceId, b: InstanceId) -> bool {
    let (Some((run, ours)), Some((_, theirs))) = (evidence.current(a), evidence.current(b)) else { return false };
    let is_unknown = |name: &String| ours.get(name).has_unknown() && theirs.get(name).has_unknown();
    let may_hide_the_list = || {
        entry.key.iter().any(|name| is_unknown(name) && !evidence.trace(a, run, name).opaque.is_empty())
            && entry.key.iter().all(is_unknown)
    };
    entry.key.iter().all(|name| same(ours.get(name), theirs.get(name)))
        && (!entry.key.iter().any(is_unknown)
            || list_behind(evidence, entry, a, false).is_some()
            || may_hide_the_list())
}
