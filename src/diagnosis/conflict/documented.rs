//! What the catalogue says of one pair of instances.

use super::Clash;
use super::link::Strength;
use crate::catalog::{Collection, Meeting, Party, Pointer, Singleton, SingletonCause};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::Cause;
use crate::diagnosis::upstream;
use crate::snapshot::configuration::Form;
use crate::snapshot::{Name, Value};

/// An instance, a run, and what the instance is meant to be then.
pub type Sighting<'a> = (Id, usize, &'a Value);

pub fn party<'a>(estate: &'a Estate, (id, run, value): Sighting<'a>) -> Party<'a> {
    let pointer = move |attribute: &str| match estate.block(id, run).map(|block| block.arguments.get(attribute)) {
        Some(argument) if argument.is_none_or(|argument| argument.form == Form::Null) => Pointer::Unset,
        _ => upstream::pointer(estate, id, run, attribute)
            .filter(|(to, _)| !picks_from_many(estate, (id, run), attribute, *to))
            .map_or(Pointer::Other, |(to, part)| Pointer::To((to.workspace, to.at), part)),
    };
    let kind = &estate.address(id).kind;
    Party {
        kind,
        value: estate.catalog.respell(kind, value),
        identity: (id.workspace, id.at),
        pointer: Box::new(pointer),
    }
}

/// Two arguments that come from one list or map may each take another element of it.
fn picks_from_many(estate: &Estate, (id, run): (Id, usize), argument: &str, to: Id) -> bool {
    let trace = estate.trace(id, run, argument);
    trace.origins.iter().filter_map(|origin| origin.attribute.as_ref()).any(|name| {
        match estate.seen(to, run).wanted().get(name) {
            Value::List(_) | Value::Map(_) => true,
            // Only its name says what an unknown value will be.
            Value::Unknown | Value::Null => name.ends_with('s') && !name.ends_with("ss"),
            _ => false,
        }
    })
}

/// The top-level attribute of a dotted path.
pub fn top(dotted: &str) -> Name {
    dotted.split('.').next().unwrap_or(dotted).into()
}

pub fn of_collection<'a>(entry: &'a Collection, owner: Id, (member, _, value): Sighting) -> Clash<'a> {
    Clash {
        advice: Some(entry.advice()),
        blind: entry.is_blind(value),
        ..Clash::new(owner, member, Cause::SharedOwnership)
    }
}

pub fn of_singleton<'a>(entry: &'a Singleton, owner: Id, (member, _, value): Sighting) -> Clash<'a> {
    let cause =
        if entry.cause == SingletonCause::SharedOwnership { Cause::SharedOwnership } else { Cause::DuplicateOwner };
    Clash { advice: Some(entry.advice()), blind: entry.is_blind(value), ..Clash::new(owner, member, cause) }
}

/// The entry by which the owner's attribute undoes the member, and how firmly the two are joined.
pub fn between<'a>(
    estate: &'a Estate,
    owner: Sighting<'a>,
    member: Sighting<'a>,
    attribute: &str,
) -> Option<(Strength, Clash<'a>)> {
    let (ours, theirs) = (party(estate, owner), party(estate, member));
    let covers =
        |attributes: &[String]| attributes.is_empty() || attributes.iter().any(|name| &*top(name) == attribute);
    let mut collections = estate.catalog.collections.iter().filter(|entry| covers(&entry.owner.attributes));
    let collection =
        collections.find_map(|entry| Some((entry.meeting(&ours, &theirs)?, of_collection(entry, owner.0, member))));
    let singleton = || {
        estate
            .catalog
            .singletons
            .iter()
            .find_map(|entry| Some((entry.meeting(&ours, &theirs)?, of_singleton(entry, owner.0, member))))
    };
    let (meeting, clash) = collection.or_else(singleton)?;
    Some((if meeting == Meeting::Anywhere { Strength::Unique } else { Strength::ByName }, clash))
}
