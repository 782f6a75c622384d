//! Whether two resources are about the same remote object, judged from their values alone.

use crate::diagnosis::diff::{names, same};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::wording;
use crate::snapshot::{Name, Value, looks};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// They agree on something, and differ in a name. Only their timing can tie them.
    Suggestive,
    /// They agree on names, which another account may use too.
    ByName,
    /// They share an id that no other object has.
    Unique,
}

pub struct Link {
    pub strength: Strength,
    pub words: String,
}

/// Attributes by which others refer to an object.
const HANDLES: [&str; 5] = ["id", "arn", "self_link", "name", "url"];
/// Attributes that a whole estate can share.
const SCOPES: [&str; 7] = ["region", "location", "account_id", "owner_id", "tenant_id", "subscription_id", "type"];

/// Bookkeeping, in which two resources for one object still differ.
fn is_incidental(name: &str) -> bool {
    let stamps = ["etag", "fingerprint", "revision", "version", "_at", "_time", "timestamp", "modified", "updated"];
    matches!(name, "id" | "timeouts" | "tags_all") || stamps.iter().any(|stamp| name.ends_with(stamp))
}

fn is_label(name: &str) -> bool {
    matches!(name, "name" | "description" | "comment" | "display_name" | "title" | "label" | "tags" | "labels")
}

/// `a` is the one that removes something.
pub fn between(estate: &Estate, (a, ours): (Id, &Value), (b, theirs): (Id, &Value)) -> Option<Link> {
    let is_contested = |name: &Name| {
        let fought_over = |id: Id| {
            estate.conduct(id).tracks.iter().any(|track| {
                track.path().first() == Some(name)
                    && track.attempts.iter().any(|attempt| attempt.drifted || attempt.after_apply)
            })
        };
        fought_over(a) || fought_over(b)
    };
    let same_kind = estate.address(a).kind == estate.address(b).kind;
    let (mut shared, mut differing) = (Vec::new(), Vec::new());
    for name in names(ours, theirs).into_iter().filter(|name| !is_incidental(name)) {
        let (one, other) = (ours.get(name), theirs.get(name));
        let is_flag = [one, other].iter().any(|value| matches!(value, Value::Bool(_)));
        let is_one_sided = !same_kind && (one.is_blank() || other.is_blank());
        if is_flag || is_one_sided || one.has_unknown() || other.has_unknown() || (one.is_blank() && other.is_blank()) {
            continue;
        }
        match same(one, other)
            || one.text().zip(other.text()).is_some_and(|(one, other)| looks::names_same_object(one, other))
        {
            true if !SCOPES.contains(&&**name) => shared.push((name, one)),
            false if !is_contested(name) => differing.push(name),
            _ => {}
        }
    }
    if differing.iter().any(|name| SCOPES[..6].contains(&&***name)) {
        return None;
    }
    let strength =
        |value: &Value| if value.text().is_some_and(looks::is_unique) { Strength::Unique } else { Strength::ByName };
    let agreement = |weakest: Strength| {
        let (name, value) =
            shared.iter().max_by_key(|(name, value)| (strength(value), !is_label(name), value.text().is_some()))?;
        Some(Link {
            strength: strength(value).min(weakest),
            words: format!("Both have {name} = {}.", wording::brief(value)),
        })
    };
    let only_labels_differ = differing.iter().all(|name| is_label(name) || &***name == "arn" && !same_kind);
    if !same_kind {
        // An owner names many things that it does not fight with, such as the very role that it revokes.
        let named_by_owner =
            || reference(estate, (b, theirs), (a, ours)).map(|link| Link { strength: Strength::Suggestive, ..link });
        let siblings = || agreement(Strength::Unique).filter(|_| only_labels_differ);
        return reference(estate, (a, ours), (b, theirs))
            .or_else(siblings)
            .or_else(named_by_owner)
            .or_else(|| under_other_names(ours, theirs));
    }
    let id = ours.get("id");
    if id.text().is_some_and(|id| id.len() > 1)
        && id == theirs.get("id")
        && (strength(id) == Strength::Unique || !differing.iter().any(|name| &***name == "arn"))
    {
        return Some(Link { strength: strength(id), words: format!("Both have the id {}.", wording::brief(id)) });
    }
    match () {
        _ if differing.is_empty() => agreement(Strength::Unique)
            .or(Some(Link { strength: Strength::Suggestive, words: "Nothing tells their objects apart.".to_owned() })),
        _ if only_labels_differ => agreement(Strength::Suggestive),
        _ => None,
    }
}

/// Two types often have different names for the object that both belong to.
fn under_other_names(ours: &Value, theirs: &Value) -> Option<Link> {
    let is_key = |name: &str| !is_incidental(name) && !is_label(name) && !SCOPES.contains(&name);
    let mut keys =
        ours.entries().iter().filter(|(name, value)| is_key(name) && value.text().is_some_and(|text| text.len() > 1));
    keys.find_map(|(name, value)| {
        let (other, _) = theirs
            .entries()
            .iter()
            .find(|(other, held)| other != name && is_key(other) && held.elements().contains(value))?;
        Some(Link {
            strength: Strength::Suggestive,
            words: format!("One has {} as {name}, and the other in {other}.", wording::brief(value)),
        })
    })
}

/// One of the child's own arguments is the parent's id or name.
fn reference(estate: &Estate, (parent, of_parent): (Id, &Value), (child, of_child): (Id, &Value)) -> Option<Link> {
    let handles = HANDLES.iter().filter_map(|name| of_parent.get(name).text()).filter(|handle| handle.len() > 1);
    let links = handles.flat_map(|handle| {
        let names_it = move |value: &Value| value.text().is_some_and(|text| looks::names_same_object(text, handle));
        let arguments = of_child
            .entries()
            .iter()
            .filter(move |(name, value)| &**name != "description" && value.elements().iter().any(names_it));
        arguments.map(move |(name, value)| Link {
            strength: if looks::is_unique(handle) && value.elements().iter().any(|each| each.text() == Some(handle)) {
                Strength::Unique
            } else {
                Strength::ByName
            },
            words: format!(
                "{name} of {} is {}, which is {}.",
                estate.address(child),
                wording::shorten(handle, 60),
                estate.address(parent)
            ),
        })
    });
    links.max_by_key(|link| (link.strength, !link.words.starts_with("id ")))
}
