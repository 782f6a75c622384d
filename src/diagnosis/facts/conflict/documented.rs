//! What the catalogue says of one pair of instances.

use super::clash::Clash;
use super::link::Strength;
use crate::catalog::{Collection, Meeting, Party, Pointer, Singleton, SingletonCause, Unset};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::changes::upstream;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::configuration::Form;
use crate::snapshot::{Name, Value};

/// An instance, a run, and what the instance is meant to be then.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub id: InstanceId,
    pub run: usize,
    pub value: &'a Value,
}

impl<'a> Sighting<'a> {
    pub fn latest(evidence: &'a Evidence, id: InstanceId) -> Option<Self> {
        evidence.current_in_full(id).map(|(run, value)| Self { id, run, value })
    }
}

pub fn party<'a>(evidence: &'a Evidence, Sighting { id, run, value }: Sighting<'a>) -> Party<'a> {
    let pointer = move |attribute: &str| match evidence.block(id, run).map(|block| block.arguments.get(attribute)) {
        Some(argument) if argument.is_none_or(|argument| argument.form == Form::Null) => Pointer::Unset,
        _ => upstream::pointer(evidence, id, run, attribute)
            .filter(|(to, _)| !picks_from_many(evidence, (id, run), attribute, *to))
            .map_or(Pointer::Other, |(to, part)| Pointer::To(to, part)),
    };
    let resource_type = &evidence.address(id).resource_type;
    Party {
        resource_type,
        value: evidence.catalog.respell(resource_type, &evidence.for_catalog(value)),
        identity: id,
        scope: evidence.scope(id).map_or(id.workspace as u64, |scope| scope.digest),
        pointer: Box::new(pointer),
    }
}

/// Two arguments that come from one list or map may each take another element of it.
fn picks_from_many(evidence: &Evidence, (id, run): (InstanceId, usize), argument: &str, to: InstanceId) -> bool {
    let trace = evidence.trace(id, run, argument);
    let mut referred = trace.origins.iter().filter_map(|origin| origin.attribute.as_ref());
    referred.any(|name| evidence.attributes(to, run).is_plural(name, evidence.seen(to, run).desired().get(name)))
}

/// The top-level attribute of a dotted path.
pub fn top(dotted: &str) -> Name {
    dotted.split('.').next().unwrap_or(dotted).into()
}

pub fn of_collection<'a>(
    evidence: &Evidence,
    entry: &'a Collection,
    owner: InstanceId,
    Sighting { id: member, value, .. }: Sighting,
) -> Clash<'a> {
    Clash {
        advice: Some(entry.advice()),
        blind: entry.is_blind(&evidence.for_catalog(value)),
        yields_if_unset: entry.unset == Unset::Unmanaged,
        ..Clash::new(owner, member, false)
    }
}

pub fn of_singleton<'a>(
    evidence: &Evidence,
    entry: &'a Singleton,
    owner: InstanceId,
    Sighting { id: member, value, .. }: Sighting,
) -> Clash<'a> {
    let is_one_object = entry.cause == SingletonCause::DuplicateOwner;
    Clash {
        advice: Some(entry.advice()),
        blind: entry.is_blind(&evidence.for_catalog(value)),
        ..Clash::new(owner, member, is_one_object)
    }
}

/// The entry by which the owner's attribute undoes the member, and how firmly the two are joined.
pub fn between<'a>(
    evidence: &'a Evidence,
    owner: Sighting<'a>,
    member: Sighting<'a>,
    attribute: &str,
) -> Option<(Strength, Clash<'a>)> {
    let (ours, theirs) = (party(evidence, owner), party(evidence, member));
    let covers =
        |attributes: &[String]| attributes.is_empty() || attributes.iter().any(|name| &*top(name) == attribute);
    let mut collections = evidence.catalog.collections.iter().filter(|entry| covers(&entry.owner.attributes));
    let collection = collections
        .find_map(|entry| Some((entry.meeting(&ours, &theirs)?, of_collection(evidence, entry, owner.id, member))));
    let singleton =
        || {
            evidence.catalog.singletons.iter().find_map(|entry| {
                Some((entry.meeting(&ours, &theirs)?, of_singleton(evidence, entry, owner.id, member)))
            })
        };
    let (meeting, clash) = collection.or_else(singleton)?;
    Some((if meeting == Meeting::Anywhere { Strength::Unique } else { Strength::ByName }, clash))
}
