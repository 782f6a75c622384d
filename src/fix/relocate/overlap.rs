//! Finds a standalone resource that declares the same entry as an inline block.

use super::pairing::Entry;
use crate::catalog::Move;
use crate::fix::refusal::{Move as Why, Refusal};
use crate::fix::sites::Sites;
use crate::report::finding::Finding;
use crate::snapshot::Value;

/// That no entry would then be declared twice.
pub fn check(how: &Move, finding: &Finding, attribute: &str, entries: &[Entry], sites: &Sites) -> Result<(), Refusal> {
    for own in entries.chunk_by(|a, b| a.owner.id == b.owner.id) {
        let members = members((finding, own[0].owner_id()), (attribute, &how.parent), sites);
        if let Some((twin, _)) =
            members.iter().find(|(_, member)| own.iter().any(|entry| may_be_twins(how, entry, member)))
        {
            return Err(Why::Twin((*twin).to_owned()).into());
        }
    }
    Ok(())
}

/// The standalone resources that add to one attribute of an owner, and their planned values.
fn members<'a>(
    (finding, owner_id): (&Finding, Option<&str>),
    (attribute, parent): (&str, &str),
    sites: &Sites<'a>,
) -> Vec<(&'a str, &'a Value)> {
    let is_member = |kind: &str, value: &Value| {
        let entries = sites
            .fleet
            .catalog
            .collections
            .iter()
            .filter(|entry| entry.owner.attributes.iter().any(|name| name == attribute));
        entries.map(|entry| &entry.member).any(|side| side.types.family(kind).is_some() && side.when.holds(value))
    };
    // One that the owner lists too is never revoked, so the finding may not name it.
    let points_at_owner = |address: &str, value: &Value| match value.get(parent).text().zip(owner_id) {
        Some((named, own)) => named == own,
        None => finding.roots.iter().any(|root| root.address == address),
    };
    let planned = sites.all_desired().map(|(address, value)| (address.as_str(), &address.resource_type, value));
    planned
        .filter(|(address, kind, value)| points_at_owner(address, value) && is_member(kind, value))
        .map(|(address, _, value)| (address, value))
        .collect()
}

/// A value that is unknown or sensitive may be the same as any other.
fn may_be_twins(how: &Move, inline: &Entry, member: &Value) -> bool {
    let values = |entry: &Value, name: &String| -> Vec<Value> {
        let names = [name].into_iter().chain(how.rename.get(name)).chain(how.aliases.get(name).into_iter().flatten());
        names.flat_map(|name| entry.get(name).elements().to_vec()).collect()
    };
    let is_hidden = |value: &Value| value.has_unknown() || value.has_secret();
    let agree = |a: &Value, b: &Value| {
        let [x, y] = [a, b].map(|value| value.scalar_text().unwrap_or_default().to_lowercase());
        is_hidden(a) || is_hidden(b) || x == y || how.synonyms.iter().any(|all| all.contains(&x) && all.contains(&y))
    };
    // A flag stands for the owner itself.
    let itself = inline.owner_id().map_or(Value::Unknown, |id| Value::Text(id.into()));
    let targets = |entry: &Value| -> Vec<Value> {
        let all = how.parts.iter().flatten().flat_map(|name| values(entry, name)).filter(|value| !value.is_blank());
        all.map(|value| if value == Value::Bool(true) { itself.clone() } else { value }).collect()
    };
    let (ours, theirs) = (targets(inline.element), targets(member));
    // Before a create, a provider leaves unknown the targets that are not set.
    let is_set = |value: &&Value| !value.has_unknown() || theirs.iter().all(Value::has_unknown);
    let first = |entry, name| values(entry, name).into_iter().next().unwrap_or_default();
    let mut identity = how.import.iter().filter(|piece| how.shared.contains(piece));
    identity.all(|name| agree(&first(inline.element, name), &first(member, name)))
        && theirs.iter().filter(is_set).any(|target| ours.iter().any(|other| agree(target, other)))
}
