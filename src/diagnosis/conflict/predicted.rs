//! Conflicts that the catalogue foresees from the latest values, even in a plan that has no ids yet.

use std::collections::{BTreeMap, BTreeSet};

use super::documented::{self, Sighting, party, top};
use super::{Clash, observed};
use crate::catalog::{Collection, Joiner, Meeting, Party, Singleton, SingletonCause, Types, Unset};
use crate::diagnosis::diff::{same, without};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::Confidence;
use crate::snapshot::configuration::Form;
use crate::snapshot::{Action, Address, Name};

/// Enough to tie any number of owners of one object into one finding.
const MOST_RIVALS: usize = 8;

pub fn find<'a>(estate: &'a Estate) -> Vec<Clash<'a>> {
    let mut by_kind: BTreeMap<&str, Vec<Id>> = BTreeMap::new();
    for id in estate.ids().filter(|id| estate.address(*id).managed) {
        by_kind.entry(&estate.address(id).kind).or_default().push(id);
    }
    let present = |types: &Types| {
        by_kind
            .iter()
            .filter(|(kind, _)| types.family(kind).is_some())
            .flat_map(|(_, ids)| ids)
            .copied()
            .collect::<Vec<_>>()
    };
    let sight = |ids: Vec<Id>| -> (Vec<Sighting>, Vec<Party>) {
        let sightings = ids.into_iter().filter_map(|id| estate.current(id).map(|(run, value)| (id, run, value)));
        sightings.map(|sighting| (sighting, party(estate, sighting))).unzip()
    };
    let mut clashes = Vec::new();
    for entry in &estate.catalog.collections {
        let (owners, members) = (present(&entry.owner.types), present(&entry.member.types));
        if owners.is_empty() || members.is_empty() {
            continue;
        }
        let ((owners, ours), (members, theirs)) = (sight(owners), sight(members));
        let joiner = Joiner::new(entry.joins(), &theirs);
        for (owner, party) in owners.into_iter().zip(&ours) {
            let met_by = |party: &Party| -> BTreeSet<usize> {
                let meets = |at: &usize| {
                    entry
                        .meeting(party, &theirs[*at])
                        .is_some_and(|meeting| holds(estate, meeting, owner, members[*at]))
                };
                let is_unlisted = |at: &usize| {
                    !entry.lists(party, &theirs[*at]) || lists_only_others(estate, entry, owner, members[*at])
                };
                joiner.candidates(party).into_iter().filter(meets).filter(is_unlisted).collect()
            };
            let mut met = met_by(party);
            let by_new_id = as_made(estate, owner).map(|made| met_by(&made)).unwrap_or_default();
            met.extend(by_new_id.into_iter().filter(|at| members[*at].0.workspace != owner.0.workspace));
            let met: Vec<Sighting> = met.into_iter().map(|at| members[at]).collect();
            if !is_shown_unmanaged(estate, entry, owner, &met) {
                clashes.extend(met.into_iter().filter_map(|member| collection(estate, entry, owner, member)));
            }
        }
    }
    for entry in &estate.catalog.singletons {
        let (sightings, parties) = sight(present(&entry.types));
        let joiner = Joiner::new(entry.joins(), &parties);
        for (at, party) in parties.iter().enumerate() {
            let meets = |other: &usize| {
                entry
                    .meeting(party, &parties[*other])
                    .is_some_and(|meeting| holds(estate, meeting, sightings[at], sightings[*other]))
            };
            let met = joiner.candidates(party).into_iter().filter(|other| *other != at).filter(meets).take(MOST_RIVALS);
            clashes.extend(met.filter_map(|other| singleton(estate, entry, sightings[at], sightings[other])));
        }
    }
    clashes
}

/// A new object with the id that only the state after its creation has, and by which other workspaces know it.
fn as_made<'a>(estate: &'a Estate, sighting: Sighting<'a>) -> Option<Party<'a>> {
    let id = estate.seen(sighting.0, sighting.1).state.as_ref()?.value.get("id");
    let planned = party(estate, sighting);
    let filled =
        |name: &Name, wanted: &crate::snapshot::Value| (&**name == "id" && wanted.has_unknown()).then(|| id.clone());
    Some(Party { value: planned.value.map_entries(|name, wanted| (None, filled(name, wanted)))?, ..planned })
}

/// In a plan with no ids yet: the owner's list and the member refer to different instances of one type.
fn lists_only_others(estate: &Estate, entry: &Collection, owner: Sighting, member: Sighting) -> bool {
    let sources = |(id, run, value): Sighting, attribute: &str| {
        let trace = estate.trace(id, run, attribute);
        let instances: BTreeSet<Id> = trace.origins.iter().flat_map(|origin| estate.instances_of(id, origin)).collect();
        let is_whole = value.get(attribute).has_unknown()
            && trace.opaque.is_empty()
            && trace.origins.iter().all(|origin| Address::parse(&origin.block).is_some_and(|block| block.managed));
        (is_whole && !instances.is_empty()).then_some(instances)
    };
    let both =
        entry.listed.as_ref().and_then(|listed| sources(owner, &listed.owner).zip(sources(member, &listed.member)));
    both.is_some_and(|(ours, theirs)| {
        let kinds: BTreeSet<_> = ours.iter().chain(&theirs).map(|id| &estate.address(*id).kind).collect();
        kinds.len() == 1 && ours.is_disjoint(&theirs)
    })
}

/// Whether a match by name can be trusted: another account or region may use the same names.
fn holds(estate: &Estate, meeting: Meeting, (a, _, ours): Sighting, (b, _, theirs): Sighting) -> bool {
    let differs = |name: &str| {
        ours.get(name)
            .text()
            .zip(theirs.get(name).text())
            .is_some_and(|(one, other)| !one.is_empty() && !other.is_empty() && one != other)
    };
    let same_kind = estate.address(a).kind == estate.address(b).kind;
    let is_a_copy = estate.address(a) == estate.address(b) && ours == theirs;
    match meeting {
        _ if a == b || is_a_copy || (same_kind && differs("arn")) => false,
        Meeting::Anywhere => true,
        _ if a.workspace != b.workspace || differs("region") => false,
        Meeting::ByName => estate.share_provider(a, b).unwrap_or(
            estate.address(a).modules == estate.address(b).modules && !same_kind
                || estate.address(a).block() == estate.address(b).block()
                || !same(ours, theirs),
        ),
        Meeting::ByProvider => estate.share_provider(a, b) == Some(true),
    }
}

/// An argument set to a null variable looks set once the provider has filled it in. An owner that keeps one
/// member that it does not list will keep the next.
fn is_shown_unmanaged(
    estate: &Estate,
    entry: &Collection,
    (owner, run, value): Sighting,
    members: &[Sighting],
) -> bool {
    let attributes: Vec<Name> = entry.owner.attributes.iter().map(|name| top(name)).collect();
    let may_be_null = |name: &Name| {
        let argument = estate.block(owner, run).and_then(|block| block.arguments.get(&**name));
        argument.is_none_or(|argument| !argument.references.is_empty() && has_dynamic_form(estate, owner, run, name))
            && same(value.get(name), estate.seen(owner, run).live().get(name))
    };
    entry.unset == Unset::Unmanaged
        && !attributes.is_empty()
        && attributes.iter().all(may_be_null)
        && members.iter().any(|member| {
            member.0.workspace == owner.workspace && is_tolerated(estate, owner, run, &attributes, *member)
        })
}

/// Whether the member's configuration gives any of the attributes through which it would fight.
fn takes_part(estate: &Estate, entry: &Collection, (member, run, _): Sighting) -> bool {
    let attributes = &entry.member.attributes;
    attributes.is_empty()
        || estate.block(member, run).is_none_or(|block| {
            attributes.iter().filter_map(|name| block.arguments.get(&*top(name))).any(|given| given.form != Form::Null)
        })
}

fn collection<'a>(
    estate: &Estate,
    entry: &'a Collection,
    (owner, run, value): Sighting,
    member: Sighting,
) -> Option<Clash<'a>> {
    let mut clash = documented::of_collection(entry, owner, member);
    let block = estate.block(owner, run);
    let has_source = block.is_some_and(|block| block.place.is_some());
    let settings = &estate
        .configuration(owner.workspace, run)
        .filter(|_| estate.instance(owner).is_planned(run))?
        .provider_settings;
    if entry.unless_provider_sets.as_ref().is_some_and(|setting| settings.contains_key(setting))
        || !takes_part(estate, entry, member)
    {
        return None;
    }
    // The state cannot say whether an attribute is set: a provider fills it in from the remote object.
    let is_set = |name: &Name| match block.and_then(|block| block.arguments.get(&**name)).map(|argument| argument.form)
    {
        Some(Form::Null) => false,
        Some(Form::Empty | Form::Constant) => true,
        Some(Form::Other) => {
            !value.get(name).is_empty()
                && (*value.get(name) != crate::snapshot::Value::Unknown || !has_dynamic_form(estate, owner, run, name))
        }
        // A dynamic block is missing from a plan's configuration, but a new resource shows what it makes.
        None => {
            !has_source
                && estate.seen(owner, run).action() == Action::Create
                && !value.get(name).elements().iter().all(|element| element.entries().is_empty())
        }
    };
    let is_ignored =
        |name: &str| block.is_some_and(|block| entry.is_ignored(&block.ignore_changes, name, value, member.2));
    let enforced = entry.owner.attributes.iter().filter(|name| !is_ignored(name)).map(|name| top(name));
    clash.attributes = enforced.filter(|name| entry.unset == Unset::Empty || is_set(name)).collect();
    let is_sure = has_source
        || entry.owner.attributes.is_empty()
        || !entry.usually_ignored && clash.attributes.iter().any(is_set);
    if clash.attributes.is_empty() && !entry.owner.attributes.is_empty() {
        return None;
    }
    clash.losses = observed::losses(estate, member.0, |attempt| attempt.drifted && attempt.edit.path.is_empty());
    let was_lost = clash.losses.contains(&member.1) && !estate.seen(owner, run).live().is_null();
    clash.losses.retain(|_| was_lost);
    clash.standing = Some(if is_sure || was_lost { Confidence::Likely } else { Confidence::Possible });
    (clash.blind || !is_tolerated(estate, owner, run, &clash.attributes, member)).then_some(clash)
}

/// Blocks that are wholly unknown in a new resource are left to the provider, as when a dynamic block makes none.
fn has_dynamic_form(estate: &Estate, id: Id, run: usize, attribute: &str) -> bool {
    estate.trace(id, run, attribute).origins.is_empty()
}

/// Whether the owner has seen the member in place and planned nothing against it.
fn is_tolerated(
    estate: &Estate,
    owner: Id,
    run: usize,
    attributes: &[Name],
    (member, member_run, _): Sighting,
) -> bool {
    let contests = |name: Option<&Name>| attributes.is_empty() || name.is_some_and(|name| attributes.contains(name));
    let objects = estate.conduct(owner).tracks.iter().any(|track| {
        track.last().run == run
            && (track.path().is_empty() || contests(track.path().first()) && !track.last().edit.removed.is_empty())
    });
    let has_looked = match owner.workspace == member.workspace {
        true => run >= member_run,
        false => estate
            .conduct(member)
            .steps
            .last()
            .is_none_or(|step| estate.time(member.workspace, step.run) < estate.time(owner.workspace, run)),
    };
    estate.seen(member, member_run).action() == Action::NoOp
        && has_looked
        && estate.history(owner.workspace).is_refreshed(run)
        && !objects
}

fn singleton<'a>(
    estate: &Estate,
    entry: &'a Singleton,
    (owner, run, ours): Sighting,
    member: Sighting,
) -> Option<Clash<'a>> {
    let mut clash = documented::of_singleton(entry, owner, member);
    let theirs = member.2;
    let has_more = |name: &Name| !without(theirs.get(name).elements(), ours.get(name).elements()).is_empty();
    let differs = |name: &Name| match () {
        _ if clash.blind => has_more(name) || entry.claims_everything(theirs),
        _ if entry.others_add && !entry.revokes(theirs) => has_more(name) || theirs.get(name).has_unknown(),
        _ => !same(ours.get(name), theirs.get(name)) || ours.get(name).has_unknown(),
    };
    let is_ignored = |name: &Name| estate.block(owner, run).is_some_and(|block| block.ignores(&[name]));
    clash.attributes =
        entry.attributes.iter().map(|name| top(name)).filter(|name| differs(name) && !is_ignored(name)).collect();
    clash.standing = Some(Confidence::Likely);
    if entry.cause == SingletonCause::DuplicateOwner {
        // Once either side stops writing, the other has the last word.
        let gives_way = |id: Id, run: usize| {
            estate.block(id, run).is_some_and(|block| {
                !entry.attributes.is_empty() && entry.attributes.iter().all(|name| block.ignores(&[top(name)]))
            })
        };
        return (!gives_way(owner, run) && !gives_way(member.0, member.1)).then_some(clash);
    }
    let is_at_peace = !clash.blind
        && estate.instance(owner).is_planned(run)
        && is_tolerated(estate, owner, run, &clash.attributes, member)
        && estate.seen(owner, run).action() == Action::NoOp;
    (entry.revokes(ours) && !clash.attributes.is_empty() && !is_at_peace).then_some(clash)
}
