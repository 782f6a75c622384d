//! Two addresses for one object, on any resource type, where no plan shows what either removes.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::clash::{Clash, Foresight};
use super::documented::Sighting;
use super::link::Link;
use super::observed::{self, FEWEST_TURNS};
use crate::compare::{names, same};
use crate::diagnosis::changes::{Applied, Evidence, Target};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::objects;
use crate::snapshot::patterns::{self, Generated};
use crate::snapshot::{Action, Name, Value};

/// A value that more resources share names no one object.
const MOST_HOLDERS: usize = 32;

pub fn find<'a>(evidence: &'a Evidence) -> Vec<Clash<'a>> {
    let mut clashes = across_workspaces(evidence);
    for workspace in 0..evidence.workspace_count() {
        let managed = evidence.ids_in(workspace).filter(|id| evidence.address(*id).managed);
        let current: Vec<Sighting> = managed.filter_map(|id| Sighting::latest(evidence, id)).collect();
        // Only something that has been missing, or is, can be the other's duplicate by more than its id or name.
        let is_created =
            |id: InstanceId| evidence.changes(id).series.iter().any(|series| series.target == Target::Creation);
        let kinds: foldhash::HashSet<_> = current
            .iter()
            .filter(|Sighting { id, .. }| is_created(*id))
            .map(|Sighting { id, .. }| &evidence.address(*id).resource_type)
            .collect();
        let mut holders: foldhash::HashMap<(&str, &Name, &str), Vec<Sighting>> = Default::default();
        for each @ Sighting { id, value, .. } in &current {
            let resource_type = &evidence.address(*id).resource_type;
            for (name, text) in
                texts(value).filter(|(name, _)| matches!(&***name, "id" | "name") || kinds.contains(resource_type))
            {
                holders.entry((resource_type, name, text)).or_default().push(*each);
            }
        }
        let shared: BTreeMap<_, _> = holders.iter().filter(|(_, all)| all.len() > 1).collect();
        for ((_, name, text), all) in shared {
            let link = || Some(Link::Agree(vec![Name::clone(name)], Value::Text((*text).into())));
            let by_identity = all[1..].iter().filter_map(|other| by_identity(evidence, name, all[0], *other));
            clashes
                .extend(by_identity.chain(vanish_in_turn(evidence, all)).map(|clash| Clash { link: link(), ..clash }));
        }
        for failing @ Sighting { id, value, .. } in
            current.iter().filter(|Sighting { id, .. }| keeps_waiting(evidence, *id))
        {
            let lists = texts(value)
                .filter_map(|(name, text)| holders.get(&(&*evidence.address(*id).resource_type, name, text)));
            let others = lists.filter(|all| all.len() <= MOST_HOLDERS).flatten().map(|other| (other.id, other.value));
            clashes
                .extend(by_refusal(evidence, *failing, others.collect()).or_else(|| by_printed_id(evidence, *failing)));
        }
    }
    clashes
}

/// Two states that hold one object by its full name. The same address in both is a state that was copied or renamed.
fn across_workspaces<'a>(evidence: &'a Evidence) -> Vec<Clash<'a>> {
    let (mut first_holders, mut clashes) = (foldhash::HashMap::<_, (InstanceId, &Value)>::default(), Vec::new());
    let managed = evidence.ids().filter(|id| evidence.workspace_count() > 1 && evidence.address(*id).managed);
    for (id, value) in managed.filter_map(|id| Some((id, evidence.current_in_full(id)?.1))) {
        let Some(name) = objects::full_name(value) else { continue };
        let (first, theirs) =
            *first_holders.entry((&evidence.address(id).resource_type, name, value.get("id"))).or_insert((id, value));
        if first.workspace != id.workspace && evidence.address(first).local() != evidence.address(id).local() {
            clashes.push(Clash {
                link: Some(Link::Agree(vec!["id".into()], value.get("id").clone())),
                foreseen: Some(Foresight::Known),
                attributes: differing(theirs, value).into_iter().cloned().collect(),
                ..Clash::new(first, id, true)
            });
        }
    }
    clashes
}

fn texts(value: &Value) -> impl Iterator<Item = (&Name, &str)> {
    value.entries().iter().filter_map(|(name, value)| Some((name, value.text().filter(|text| !text.is_empty())?)))
}

/// The two share this attribute, and that may make them one object.
fn by_identity<'a>(
    evidence: &Evidence,
    shared: &str,
    Sighting { id: a, run, value: ours }: Sighting,
    Sighting { id: b, value: theirs, .. }: Sighting,
) -> Option<Clash<'a>> {
    let remote_id = ours.get("id").text().filter(|text| shared == "id" && names_an_object(text, ours));
    let is_on_one_provider = evidence.share_provider(a, b).unwrap_or(remote_id.is_some_and(patterns::is_unique));
    if !is_on_one_provider {
        return None;
    }
    let apart = LazyCell::new(|| differing(ours, theirs));
    let is_content = |name: &&Name| {
        let is_document = |value: &Value| value.text().is_some_and(|text| text.contains(['\n', '{']));
        !evidence.attributes(a, run).may_locate(std::slice::from_ref(name)) || is_document(ours.get(name))
    };
    // Had a refresh found both as they are desired, they would be two objects.
    let is_unchecked =
        |id: InstanceId| !evidence.instance(id).is_planned(run) || evidence.seen(id, run).action() == Action::Create;
    let has_only_its_name = || {
        let is_configured = |name: &Name| evidence.attributes(a, run).is_configured(std::slice::from_ref(name));
        let is_named_by_it = match remote_id {
            Some(id) => ours.get("name").text() == Some(id),
            None => {
                shared == "name"
                    && ours.get("id").has_unknown()
                    && !ours.entries().iter().any(|(name, value)| value.has_unknown() && is_configured(name))
            }
        };
        let has_content = |name: &&Name| {
            !ours.get(name).is_blank() && ours.get(name).text().is_some_and(|text| text.contains(['\n', '{']))
        };
        is_named_by_it
            && is_unchecked(a)
            && is_unchecked(b)
            && apart.iter().all(is_content)
            && (remote_id.is_some() || apart.iter().any(has_content))
    };
    let foreseen = match () {
        _ if remote_id.is_some() && apart.is_empty() && !ours.has_hidden() && !theirs.has_hidden() => Foresight::Known,
        _ if has_only_its_name() => Foresight::ByName,
        _ => return None,
    };
    Some(Clash {
        foreseen: Some(foreseen),
        attributes: apart.iter().copied().cloned().collect(),
        ..Clash::new(a, b, true)
    })
}

/// Whether an id can only be that of a remote object. Local resources use a hash, a time, a number or a constant.
fn names_an_object(id: &str, resource: &Value) -> bool {
    let is_made_up =
        matches!(patterns::generated(id), Some(Generated::Time | Generated::Hash)) || id.parse::<f64>().is_ok();
    let is_the_result = resource.get("result").text() == Some(id);
    !is_made_up && !is_the_result && (patterns::is_unique(id) || key_attributes(id, resource).next().is_some())
}

/// The attributes that an id is made of. A letter or two are part of it by chance.
fn key_attributes<'a>(id: &'a str, resource: &'a Value) -> impl Iterator<Item = (&'a Name, &'a str)> {
    texts(resource)
        .filter(move |(name, text)| &***name != "id" && (*text == id || (text.len() > 2 && id.contains(text))))
}

/// Flags aside, which say how to manage an object more often than which.
fn differing<'a>(ours: &'a Value, theirs: &'a Value) -> Vec<&'a Name> {
    let differs = |name: &&Name| {
        let sides @ [one, other] = [ours.get(name), theirs.get(name)];
        !same(one, other)
            && !sides.iter().any(|value| value.has_unknown() || matches!(value, Value::Bool(_) | Value::Hidden))
    };
    names(ours, theirs).into_iter().filter(differs).collect()
}

/// Each of the only two that hold some value takes the other's write for its own deletion.
fn vanish_in_turn<'a>(evidence: &'a Evidence, holders: &[Sighting]) -> Vec<Clash<'a>> {
    let [Sighting { id: a, .. }, Sighting { id: b, .. }] = *holders else { return Vec::new() };
    let [ours, theirs] = [a, b].map(|id| observed::losses(evidence, id, |loss| loss.edit.path.is_empty()));
    let by_run: BTreeMap<usize, bool> =
        ours.iter().map(|loss| (loss.first, true)).chain(theirs.iter().map(|loss| (loss.first, false))).collect();
    let mut order: Vec<_> = by_run.values().collect();
    order.dedup();
    let are_at_odds = ours.iter().any(|one| theirs.iter().any(|other| one.overlaps(other)));
    if are_at_odds || order.len() < FEWEST_TURNS || evidence.share_provider(a, b) == Some(false) {
        return Vec::new();
    }
    vec![Clash { losses: theirs, ..Clash::new(a, b, true) }, Clash { losses: ours, ..Clash::new(b, a, true) }]
}

/// Its creation is planned again, or has failed.
fn keeps_waiting(evidence: &Evidence, id: InstanceId) -> bool {
    evidence.changes(id).series.iter().any(|series| {
        let last = series.last();
        let is_waiting =
            series.target == Target::Creation && series.is_current && !last.drifted && !last.applied.is_proven();
        is_waiting && (last.failures > 0 || (series.occurrences.len() == 1 && last.plans > 1))
    })
}

fn by_refusal<'a>(
    evidence: &Evidence,
    Sighting { id, value: desired, .. }: Sighting,
    others: BTreeMap<InstanceId, &Value>,
) -> Option<Clash<'a>> {
    let is_refused = evidence.changes(id).steps.iter().any(|step| step.applied == Applied::FailedAsDuplicate);
    let would_be_it = |(other, existing): &(InstanceId, &Value)| {
        let Some(remote_id) = existing.get("id").text() else { return false };
        let keys: Vec<_> = key_attributes(remote_id, existing).collect();
        let has_its_keys = !keys.is_empty() && keys.iter().all(|(name, _)| same(desired.get(name), existing.get(name)));
        // The id holds nothing but its attributes and separators, so equal attributes must give the same id.
        let rest = keys.iter().fold(remote_id.to_owned(), |rest, (_, part)| rest.replace(part, ""));
        let has_its_name = desired.get("name").text().is_some() && desired.get("name") == existing.get("name");
        let agrees = differing(desired, existing).is_empty();
        evidence.share_provider(*other, id) != Some(false)
            && if is_refused {
                has_its_keys || agrees || has_its_name
            } else {
                has_its_keys && agrees && !rest.contains(char::is_alphanumeric)
            }
    };
    let [(holder, _)] = others.into_iter().filter(would_be_it).collect::<Vec<_>>()[..] else { return None };
    Some(Clash { link: Some(Link::AsksForIt), foreseen: Some(Foresight::Known), ..Clash::new(holder, id, true) })
}

/// Of the holder, printed plans may show only the id. That is enough if it is made of just what was refused.
fn by_printed_id<'a>(evidence: &Evidence, Sighting { id, value: desired, .. }: Sighting) -> Option<Clash<'a>> {
    evidence.changes(id).steps.iter().find(|step| step.applied == Applied::FailedAsDuplicate)?;
    let is_it = |other: &InstanceId| {
        let existing = evidence.current(*other).map(|(_, value)| value).filter(|value| value.has_hidden());
        existing.and_then(|value| value.get("id").text()).is_some_and(|remote_id| {
            let rest =
                key_attributes(remote_id, desired).fold(remote_id.to_owned(), |rest, (_, part)| rest.replace(part, ""));
            rest.len() < remote_id.len() && !rest.contains(char::is_alphanumeric)
        })
    };
    let mut of_its_kind = evidence
        .ids_in(id.workspace)
        .filter(|other| evidence.address(*other).resource_type == evidence.address(id).resource_type);
    let holder = of_its_kind.find(|other| *other != id && is_it(other))?;
    Some(Clash { link: Some(Link::AsksForIt), foreseen: Some(Foresight::Known), ..Clash::new(holder, id, true) })
}
