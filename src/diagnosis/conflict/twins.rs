//! Two addresses for one object, on any resource type, where no plan shows a fight.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Clash;
use crate::diagnosis::conduct::Applied;
use crate::diagnosis::diff::{names, same};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence};
use crate::diagnosis::wording;
use crate::snapshot::looks::{self, Generated};
use crate::snapshot::{Action, Value};

/// A value that more resources share names no one object.
const MOST_HOLDERS: usize = 32;

pub fn find<'a>(estate: &Estate) -> Vec<Clash<'a>> {
    let mut clashes = Vec::new();
    let twin = |owner, member, link| Clash {
        link: Some(link),
        standing: Some(Confidence::Likely),
        ..Clash::new(owner, member, Cause::DuplicateOwner)
    };
    for workspace in 0..estate.workspace_count() {
        let current = estate
            .ids_in(workspace)
            .filter(|id| estate.address(*id).managed)
            .filter_map(|id| Some((id, estate.current(id)?.1)));
        let current: Vec<(Id, &Value)> = current.collect();
        let mut by_id: HashMap<(&str, &str), (Id, &Value)> = HashMap::default();
        for (id, value) in &current {
            let Some(remote_id) = value.get("id").text().filter(|text| names_an_object(text, value)) else { continue };
            let (first, theirs) = *by_id.entry((&estate.address(*id).kind, remote_id)).or_insert((*id, value));
            let on_one_provider = || estate.share_provider(first, *id).unwrap_or(looks::is_unique(remote_id));
            if first != *id && agree(value, theirs) && on_one_provider() {
                clashes.push(twin(first, *id, format!("Both have the id {}.", wording::brief(value.get("id")))));
            }
        }
        let failing: Vec<_> = current.iter().filter(|(id, _)| keeps_failing(estate, *id)).collect();
        let mut existing: HashMap<_, Vec<(Id, &Value)>> = HashMap::default();
        for (id, value) in current.iter().filter(|(_, value)| !failing.is_empty() && value.get("id").text().is_some()) {
            texts(estate, *id, value).for_each(|key| existing.entry(key).or_default().push((*id, value)));
        }
        for (id, value) in failing {
            let rare = texts(estate, *id, value)
                .filter_map(|key| existing.get(&key))
                .filter(|holders| holders.len() <= MOST_HOLDERS);
            let same_kind: BTreeMap<Id, &Value> = rare.flatten().copied().collect();
            let is_refused = estate.conduct(*id).steps.iter().any(|step| step.applied == Applied::FailedAsDuplicate);
            let mut holders = same_kind.into_iter().filter(|(other, theirs)| {
                estate.share_provider(*other, *id) != Some(false) && would_be(value, theirs, is_refused)
            });
            if let (Some((holder, _)), None) = (holders.next(), holders.next()) {
                clashes.push(twin(holder, *id, "One asks for the very object that the other holds.".to_owned()));
            }
        }
    }
    clashes
}

/// Each attribute that holds text, with the resource's type.
pub fn texts<'a>(
    estate: &Estate<'a>,
    id: Id,
    value: &'a Value,
) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> + use<'a> {
    let kind = &*estate.address(id).kind;
    value
        .entries()
        .iter()
        .filter_map(move |(name, value)| Some((kind, &**name, value.text().filter(|text| !text.is_empty())?)))
}

/// Whether an id can only be that of a remote object. Local resources use a hash, a time, a number or a constant.
fn names_an_object(id: &str, resource: &Value) -> bool {
    let is_made_up =
        matches!(looks::generated(id), Some(Generated::Time | Generated::Hash)) || id.parse::<f64>().is_ok();
    let is_the_result = resource.get("result").text() == Some(id);
    !is_made_up && !is_the_result && (looks::is_unique(id) || key_attributes(id, resource).next().is_some())
}

/// The attributes that an id is made of.
fn key_attributes<'a>(id: &'a str, resource: &'a Value) -> impl Iterator<Item = &'a str> {
    let is_part = move |value: &Value| value.text().is_some_and(|text| text.len() > 2 && id.contains(text));
    resource.entries().iter().filter(move |(name, value)| &**name != "id" && is_part(value)).map(|(name, _)| &**name)
}

/// Flags aside, which say how to manage an object more often than which.
fn agree(ours: &Value, theirs: &Value) -> bool {
    names(ours, theirs).into_iter().map(|name| [ours.get(name), theirs.get(name)]).all(|[one, other]| {
        same(one, other) || [one, other].iter().any(|value| value.has_unknown() || matches!(value, Value::Bool(_)))
    })
}

/// Its creation is planned again after a failure, or has been left behind while others of its block were created.
fn keeps_failing(estate: &Estate, id: Id) -> bool {
    let steps = &estate.conduct(id).steps;
    let is_waiting = steps
        .last()
        .is_some_and(|step| step.action == Action::Create && !step.applied.is_proven() && step.stored.is_null());
    is_waiting
        && estate.plan_after(id, steps[steps.len() - 1].run).is_none()
        && (steps.iter().any(|step| step.applied.has_failed())
            || (steps.len() > 1 && steps.iter().all(|step| step.action == Action::Create && !step.applied.is_proven())))
}

fn would_be(wanted: &Value, existing: &Value, is_refused: bool) -> bool {
    let id = existing.get("id").text().unwrap_or_default();
    let keys: Vec<_> = key_attributes(id, existing).collect();
    let has_its_keys = !keys.is_empty() && keys.iter().all(|name| same(wanted.get(name), existing.get(name)));
    // The id holds nothing but its attributes and separators, so equal attributes must give the same id.
    let rest = keys
        .iter()
        .filter_map(|name| existing.get(name).text())
        .fold(id.to_owned(), |rest, part| rest.replace(part, ""));
    let is_all_keys = !rest.contains(char::is_alphanumeric);
    match is_refused {
        true => {
            has_its_keys
                || agree(wanted, existing)
                || (wanted.get("name").text().is_some() && wanted.get("name") == existing.get("name"))
        }
        false => has_its_keys && is_all_keys && agree(wanted, existing),
    }
}
