//! Conflicts that the catalogue foresees from the latest values, even in a plan that has no ids yet.

use std::collections::{BTreeMap, BTreeSet};

use super::clash::{Clash, Foresight};
use super::documented::{self, Sighting, party, top};
use super::observed;
use crate::catalog::{Collection, JoinIndex, Meeting, Party, Singleton, SingletonCause, Types, Unset};
use crate::compare::{same, without};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::configuration::Form;
use crate::snapshot::{Action, Address, Name};

/// Enough to tie any number of owners of one object into one finding.
const MOST_RIVALS: usize = 8;

pub fn find<'a>(evidence: &'a Evidence) -> Vec<Clash<'a>> {
    let mut by_kind: BTreeMap<&str, Vec<InstanceId>> = BTreeMap::new();
    for id in evidence.ids().filter(|id| evidence.address(*id).managed) {
        by_kind.entry(&evidence.address(id).resource_type).or_default().push(id);
    }
    let present = |types: &Types| {
        by_kind
            .iter()
            .filter(|(resource_type, _)| types.family(resource_type).is_some())
            .flat_map(|(_, ids)| ids)
            .copied()
            .collect::<Vec<_>>()
    };
    let sight = |ids: Vec<InstanceId>| -> (Vec<Sighting>, Vec<Party>) {
        let sightings = ids.into_iter().filter_map(|id| Sighting::latest(evidence, id));
        sightings.map(|sighting| (sighting, party(evidence, sighting))).unzip()
    };
    let mut clashes = Vec::new();
    for entry in &evidence.catalog.collections {
        let (owners, members) = (present(&entry.owner.types), present(&entry.member.types));
        if owners.is_empty() || members.is_empty() {
            continue;
        }
        let ((owners, ours), (members, theirs)) = (sight(owners), sight(members));
        let index = JoinIndex::new(entry.joins(), &theirs);
        for (owner, party) in owners.into_iter().zip(&ours) {
            let met_by = |party: &Party| -> BTreeSet<usize> {
                let meets = |at: &usize| {
                    entry
                        .meeting(party, &theirs[*at])
                        .is_some_and(|meeting| holds(evidence, meeting, owner, members[*at]))
                };
                let is_unlisted = |at: &usize| {
                    !entry.lists(party, &theirs[*at]) || lists_only_others(evidence, entry, owner, members[*at])
                };
                index.candidates(party).into_iter().filter(meets).filter(is_unlisted).collect()
            };
            let mut met = met_by(party);
            let by_new_id = as_made(evidence, owner).map(|made| met_by(&made)).unwrap_or_default();
            met.extend(by_new_id.into_iter().filter(|at| members[*at].id.workspace != owner.id.workspace));
            let met: Vec<Sighting> = met.into_iter().map(|at| members[at]).collect();
            if !is_shown_unmanaged(evidence, entry, owner, &met) {
                clashes.extend(met.into_iter().filter_map(|member| collection(evidence, entry, owner, member)));
            }
        }
    }
    for entry in &evidence.catalog.singletons {
        let (sightings, parties) = sight(present(&entry.types));
        let index = JoinIndex::new(entry.joins(), &parties);
        for (at, party) in parties.iter().enumerate() {
            let meets = |other: &usize| {
                entry
                    .meeting(party, &parties[*other])
                    .is_some_and(|meeting| holds(evidence, meeting, sightings[at], sightings[*other]))
            };
            let met = index.candidates(party).into_iter().filter(|other| *other != at).filter(meets).take(MOST_RIVALS);
            clashes.extend(met.filter_map(|other| singleton(evidence, entry, sightings[at], sightings[other])));
        }
    }
    clashes
}

/// A new object with the id that only the state after its creation has, and by which other workspaces know it.
fn as_made<'a>(evidence: &'a Evidence, sighting: Sighting<'a>) -> Option<Party<'a>> {
    let id = evidence.seen(sighting.id, sighting.run).state.as_ref()?.value.get("id");
    let planned = party(evidence, sighting);
    let filled =
        |name: &Name, desired: &crate::snapshot::Value| (&**name == "id" && desired.has_unknown()).then(|| id.clone());
    Some(Party { value: planned.value.map_entries(|name, desired| (None, filled(name, desired)))?, ..planned })
}

/// In a plan with no ids yet: the owner's list and the member refer to different instances of one type.
fn lists_only_others(evidence: &Evidence, entry: &Collection, owner: Sighting, member: Sighting) -> bool {
    let sources = |Sighting { id, run, value }: Sighting, attribute: &str| {
        let trace = evidence.trace(id, run, attribute);
        let instances: BTreeSet<InstanceId> =
            trace.origins.iter().flat_map(|origin| evidence.instances_of(id, origin)).collect();
        let is_whole = value.get(attribute).has_unknown()
            && trace.opaque.is_empty()
            && trace.origins.iter().all(|origin| Address::parse(&origin.block).is_some_and(|block| block.managed));
        (is_whole && !instances.is_empty()).then_some(instances)
    };
    let both =
        entry.listed.as_ref().and_then(|listed| sources(owner, &listed.owner).zip(sources(member, &listed.member)));
    both.is_some_and(|(ours, theirs)| {
        let kinds: BTreeSet<_> = ours.iter().chain(&theirs).map(|id| &evidence.address(*id).resource_type).collect();
        kinds.len() == 1 && ours.is_disjoint(&theirs)
    })
}

/// Whether a match by name can be trusted: another account or region may use the same names.
fn holds(
    evidence: &Evidence,
    meeting: Meeting,
    Sighting { id: a, value: ours, .. }: Sighting,
    Sighting { id: b, value: theirs, .. }: Sighting,
) -> bool {
    let differs = |name: &str| {
        ours.get(name)
            .text()
            .zip(theirs.get(name).text())
            .is_some_and(|(one, other)| !one.is_empty() && !other.is_empty() && one != other)
    };
    let same_type = evidence.address(a).resource_type == evidence.address(b).resource_type;
    let is_a_copy = evidence.address(a) == evidence.address(b) && ours == theirs;
    match meeting {
        _ if a == b || is_a_copy || (same_type && differs("arn")) => false,
        Meeting::Anywhere => true,
        _ if differs("region") => false,
        _ if a.workspace != b.workspace => evidence.share_scope(a, b),
        Meeting::ByName => evidence.share_provider(a, b).unwrap_or(
            evidence.address(a).modules == evidence.address(b).modules && !same_type
                || evidence.address(a).block() == evidence.address(b).block()
                || !same(ours, theirs),
        ),
        Meeting::ByProvider => evidence.share_provider(a, b) == Some(true),
    }
}

/// An argument set to a null variable looks set once the provider has filled it in. An owner that keeps one
/// member that it does not list will keep the next.
fn is_shown_unmanaged(
    evidence: &Evidence,
    entry: &Collection,
    Sighting { id: owner, run, value }: Sighting,
    members: &[Sighting],
) -> bool {
    let attributes: Vec<Name> = entry.owner.attributes.iter().map(|name| top(name)).collect();
    let may_be_null = |name: &Name| {
        let argument = evidence.block(owner, run).and_then(|block| block.arguments.get(&**name));
        let written = evidence.model_of(owner, run).and_then(|model| model.argument(evidence.address(owner), name));
        let is_open =
            written.is_some_and(|value| value.is_unknown() || value.is_presumed() || value.value().is_empty());
        argument.is_none_or(|argument| {
            (!argument.references.is_empty() || (is_open && argument.form == Form::Other))
                && has_dynamic_form(evidence, owner, run, name)
        }) && same(value.get(name), evidence.seen(owner, run).live().get(name))
    };
    entry.unset == Unset::Unmanaged
        && !attributes.is_empty()
        && attributes.iter().all(may_be_null)
        && members.iter().any(|member| {
            member.id.workspace == owner.workspace && is_tolerated(evidence, owner, run, &attributes, *member)
        })
}

/// Whether the member's configuration gives any of the attributes through which it would conflict.
fn takes_part(evidence: &Evidence, entry: &Collection, Sighting { id: member, run, .. }: Sighting) -> bool {
    let attributes = &entry.member.attributes;
    attributes.is_empty()
        || evidence.block(member, run).is_none_or(|block| {
            let is_given = |name: &Name| block.arguments.get(&**name).is_some_and(|given| given.form != Form::Null);
            attributes
                .iter()
                .map(|name| top(name))
                .any(|name| is_given(&name) && !evidence.attributes(member, run).is_unset(&[name]))
        })
}

fn collection<'a>(
    evidence: &'a Evidence,
    entry: &'a Collection,
    Sighting { id: owner, run, value }: Sighting,
    member: Sighting,
) -> Option<Clash<'a>> {
    let mut clash = documented::of_collection(evidence, entry, owner, member);
    // A plan that only saw the member still has the owner's block, which may have changed since.
    let latest = if owner.workspace == member.id.workspace { run.max(member.run) } else { run };
    let block = evidence.block(owner, latest).or_else(|| evidence.block(owner, run));
    let has_source = block.is_some_and(|block| block.place.is_some());
    let settings = &evidence
        .configuration(owner.workspace, run)
        .filter(|_| evidence.instance(owner).is_planned(run))?
        .provider_settings;
    if entry.unless_provider_sets.as_ref().is_some_and(|setting| settings.contains_key(setting))
        || !takes_part(evidence, entry, member)
    {
        return None;
    }
    // The state cannot say whether an attribute is set: a provider fills it in from the remote object.
    let is_set = |name: &Name| match block.and_then(|block| block.arguments.get(&**name)).map(|argument| argument.form)
    {
        Some(Form::Null) => false,
        _ if evidence.attributes(owner, run).is_unset(std::slice::from_ref(name)) => false,
        Some(Form::Empty | Form::Constant) => true,
        Some(Form::Other) => {
            !value.get(name).is_empty()
                && (*value.get(name) != crate::snapshot::Value::Unknown
                    || !has_dynamic_form(evidence, owner, run, name))
        }
        // A dynamic block is missing from a plan's configuration, but a new resource shows what it makes.
        None => {
            !has_source
                && evidence.seen(owner, run).action() == Action::Create
                && !value.get(name).elements().iter().all(|element| element.entries().is_empty())
        }
    };
    let is_ignored =
        |name: &str| block.is_some_and(|block| entry.is_ignored(&block.ignore_changes, name, value, member.value));
    let enforced = entry.owner.attributes.iter().filter(|name| !is_ignored(name)).map(|name| top(name));
    clash.attributes = enforced.filter(|name| entry.unset == Unset::Empty || is_set(name)).collect();
    let is_sure = has_source
        || entry.owner.attributes.is_empty()
        || !entry.usually_ignored && clash.attributes.iter().any(is_set);
    if clash.attributes.is_empty() && !entry.owner.attributes.is_empty() {
        return None;
    }
    clash.losses = observed::losses(evidence, member.id, |loss| loss.drifted && loss.edit.path.is_empty());
    let was_lost =
        clash.losses.iter().any(|loss| loss.last == member.run) && !evidence.seen(owner, run).live().is_null();
    clash.losses.retain(|_| was_lost);
    clash.foreseen = Some(if is_sure || was_lost { Foresight::Known } else { Foresight::UnlessIgnored });
    (clash.blind || !is_tolerated(evidence, owner, run, &clash.attributes, member)).then_some(clash)
}

/// Blocks that are wholly unknown in a new resource are left to the provider, as when a dynamic block makes none.
fn has_dynamic_form(evidence: &Evidence, id: InstanceId, run: usize, attribute: &str) -> bool {
    evidence.trace(id, run, attribute).origins.is_empty()
}

/// Whether the owner has seen the member in place and planned nothing against it.
fn is_tolerated(
    evidence: &Evidence,
    owner: InstanceId,
    run: usize,
    attributes: &[Name],
    Sighting { id: member, run: member_run, .. }: Sighting,
) -> bool {
    let contests = |name: Option<&Name>| attributes.is_empty() || name.is_some_and(|name| attributes.contains(name));
    let objects = evidence.changes(owner).series.iter().any(|series| {
        series.last().last == run
            && (series.path().is_empty() || contests(series.path().first()) && !series.last().edit.removed.is_empty())
    });
    let has_looked = match owner.workspace == member.workspace {
        true => run >= member_run,
        false => evidence
            .changes(member)
            .steps
            .last()
            .is_none_or(|step| evidence.time(member.workspace, step.last) < evidence.time(owner.workspace, run)),
    };
    evidence.seen(member, member_run).action() == Action::NoOp
        && has_looked
        && evidence.history(owner.workspace).is_refreshed(run)
        && !objects
}

fn singleton<'a>(
    evidence: &Evidence,
    entry: &'a Singleton,
    Sighting { id: owner, run, value: ours }: Sighting,
    member: Sighting,
) -> Option<Clash<'a>> {
    let mut clash = documented::of_singleton(evidence, entry, owner, member);
    let theirs = member.value;
    let has_more = |name: &Name| !without(theirs.get(name).elements(), ours.get(name).elements()).is_empty();
    let differs = |name: &Name| match () {
        _ if clash.blind => has_more(name) || entry.claims_everything(theirs),
        _ if entry.others_add && !entry.revokes(&evidence.for_catalog(theirs)) => {
            has_more(name) || theirs.get(name).has_unknown()
        }
        _ => !same(ours.get(name), theirs.get(name)) || ours.get(name).has_unknown(),
    };
    let is_ignored = |name: &Name| evidence.block(owner, run).is_some_and(|block| block.ignores(&[name]));
    clash.attributes =
        entry.attributes.iter().map(|name| top(name)).filter(|name| differs(name) && !is_ignored(name)).collect();
    clash.foreseen = Some(Foresight::Known);
    if entry.cause == SingletonCause::DuplicateOwner {
        // Once either side stops writing, the other has the last word.
        let gives_way = |id: InstanceId, run: usize| {
            evidence.block(id, run).is_some_and(|block| {
                !entry.attributes.is_empty() && entry.attributes.iter().all(|name| block.ignores(&[top(name)]))
            })
        };
        return (!gives_way(owner, run) && !gives_way(member.id, member.run)).then_some(clash);
    }
    let is_at_peace = !clash.blind
        && evidence.instance(owner).is_planned(run)
        && is_tolerated(evidence, owner, run, &clash.attributes, member)
        && evidence.seen(owner, run).action() == Action::NoOp;
    (entry.revokes(&evidence.for_catalog(ours)) && !clash.attributes.is_empty() && !is_at_peace).then_some(clash)
}
