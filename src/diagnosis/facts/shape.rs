//! What a diff looks like, which is most of what can be known of why an API does not keep a value.

use crate::compare::{self, Edit, Spelling};
use crate::diagnosis::changes::{Evidence, Occurrence, Step, Target};
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::patterns::{self, Generated};
use crate::snapshot::{Action, Name, Reason, Value};

#[derive(Clone, PartialEq)]
pub enum Shape {
    /// The two sides mean the same.
    Respelled(Spelling),
    /// The live value looks like a rewriting of the desired one, such as an id for a name.
    Rewritten,
    /// The live value is this attribute of the resource that the argument refers to.
    OfReferent(InstanceId, Name),
    /// The provider's setting of this name gives the same key, and the provider leaves it out when it reads.
    SetByProvider(Name),
    /// The plan says that something changes, and does not print what.
    NotPrinted,
    /// A secret that reads back as asterisks or the like.
    Masked,
    /// A secret that reads back empty.
    Hidden,
    /// The value is live under one name and desired under another beside it.
    InSibling(Name),
    /// The desired value reads back as nothing.
    Dropped,
    /// The live value has something that the configuration never asked for.
    Added,
    /// Two unrelated values.
    Stuck,
    /// An update whose two sides are equal.
    NoDifference,
    /// Only attributes that the provider computes turn unknown.
    Computed,
    Tainted,
    Triggered,
    Vanishes,
    Undeleted,
}

/// `None` for what is asked for by hand, or is only read.
pub fn shape(evidence: &Evidence, id: InstanceId, target: &Target, occurrence: &Occurrence) -> Option<Shape> {
    let step = evidence.changes(id).step_at(occurrence.last)?;
    Some(match (target, step.reason) {
        (_, Reason::Requested) => return None,
        (Target::Creation, _) => Shape::Vanishes,
        (Target::Deletion, _) => Shape::Undeleted,
        (Target::Whole, Reason::Tainted) => Shape::Tainted,
        (Target::Whole, Reason::Triggered) => Shape::Triggered,
        (Target::Whole, _) if matches!(step.action, Action::Read | Action::Other) => return None,
        (Target::Whole, _) if !step.desired.has_unknown() && step.desired.has_hidden() => Shape::NotPrinted,
        (Target::Whole, _) if !step.desired.has_unknown() => Shape::NoDifference,
        (Target::Whole, _) => Shape::Computed,
        _ if occurrence.edit.is_unknown() => Shape::Computed,
        _ if evidence.history(id.workspace).is_printed(step.last) && is_unprinted(&occurrence.edit) => {
            Shape::NotPrinted
        }
        _ => match of_edit(&occurrence.edit, step) {
            shape @ (Shape::Stuck | Shape::Rewritten) => of_referent(evidence, id, occurrence).unwrap_or(shape),
            shape @ (Shape::Dropped | Shape::InSibling(_)) => {
                set_by_provider(evidence, id, &occurrence.edit).unwrap_or(shape)
            }
            shape @ (Shape::Respelled(Spelling::Json) | Shape::Added) => {
                of_document(evidence, id, &occurrence.edit, &shape).unwrap_or(shape)
            }
            shape => shape,
        },
    })
}

fn of_document(evidence: &Evidence, id: InstanceId, edit: &Edit, shape: &Shape) -> Option<Shape> {
    let entry = evidence.catalog.document(&evidence.address(id).resource_type, &edit.path)?;
    if entry.is_text {
        return (*shape != Shape::Added).then_some(Shape::Stuck);
    }
    let is_a_default = |inner: &Edit| {
        let default = inner.path.last().and_then(|name| entry.defaults.get(&**name));
        inner.spelling().is_some()
            || (inner.added.is_empty() && inner.removed.iter().all(|value| Some(value) == default))
    };
    // The order of a document's own elements may count, as that of containers does.
    let names = |side: &[Value]| side.first()?.embedded_json().map(|document| document.at(&["name"]));
    let is_filled_in = edit.inside_json()?.iter().all(is_a_default) && names(&edit.removed) == names(&edit.added);
    (is_filled_in && *shape == Shape::Added).then_some(Shape::Respelled(Spelling::Defaults))
}

/// Both sides are hidden as sensitive, or are masked into the same text.
fn is_unprinted(edit: &Edit) -> bool {
    [&edit.removed, &edit.added].iter().all(|side| side.iter().any(Value::is_known_secret))
}

fn of_referent(evidence: &Evidence, id: InstanceId, occurrence: &Occurrence) -> Option<Shape> {
    let (edit, run) = (&occurrence.edit, occurrence.last);
    let ([live], [desired]) = (&edit.removed[..], &edit.added[..]) else { return None };
    live.text().filter(|text| patterns::is_unique(text))?;
    let trace = evidence.trace(id, run, edit.attribute()?);
    trace.origins.iter().flat_map(|origin| evidence.instances_of(id, origin)).find_map(|other| {
        let attributes = evidence.seen(other, run).live().entries();
        attributes.iter().find(|(_, value)| value == desired)?;
        attributes.iter().find(|(_, value)| value == live).map(|(name, _)| Shape::OfReferent(other, name.clone()))
    })
}

fn set_by_provider(evidence: &Evidence, id: InstanceId, edit: &Edit) -> Option<Shape> {
    let ([_, _], [desired]) = (&edit.path[..], &edit.added[..]) else { return None };
    let providers = evidence.model(id.workspace)?.providers().value();
    let settings = providers.get(crate::catalog::provider_of(&evidence.address(id).resource_type)).entries();
    let has_it = |setting: &Value| [&edit.path[..], &edit.path[1..]].iter().any(|path| setting.at(path) == *desired);
    settings.iter().find(|(_, setting)| has_it(setting)).map(|(name, _)| Shape::SetByProvider(name.clone()))
}

fn of_edit(edit: &Edit, step: &Step) -> Shape {
    let is_masked = |value: &Value| {
        value.text().is_some_and(|text| text.contains("***") || text.to_lowercase().contains("redacted"))
    };
    // A mask that is in the id too was put there by whoever shared the plan.
    let is_masked_by_the_api = edit.removed.iter().any(is_masked)
        && !edit.added.is_empty()
        && !edit.added.iter().chain([step.live.get("id")]).any(is_masked);
    let reads_as_nothing = edit.removed.iter().all(Value::is_blank);
    let is_rewritten = |(live, desired): (&Value, &Value)| live.text().zip(desired.text()).is_some_and(is_rewriting);
    if let Some(spelling) = edit.spelling() {
        Shape::Respelled(spelling)
    } else if is_masked_by_the_api {
        Shape::Masked
    } else if let Some(sibling) = sibling(edit, step) {
        Shape::InSibling(sibling)
    } else if reads_as_nothing
        && !(edit.added.is_empty() && edit.removed.iter().any(|live| !matches!(live, Value::List(_))))
    {
        if edit.added.iter().any(Value::is_known_secret) { Shape::Hidden } else { Shape::Dropped }
    } else if edit.added.iter().all(Value::is_blank) {
        Shape::Added
    } else if let Some(inner) = inside_json(edit) {
        inner
    } else if edit.removed.iter().zip(edit.added.iter()).all(is_rewritten) {
        Shape::Rewritten
    } else {
        Shape::Stuck
    }
}

/// A document that only gains members, or only loses them, has the shape of those members.
fn inside_json(edit: &Edit) -> Option<Shape> {
    let mut others = edit.inside_json()?;
    others.retain(|edit| edit.spelling().is_none());
    Some(match () {
        _ if others.iter().all(|edit| edit.added.is_empty()) => Shape::Added,
        _ if others.iter().all(|edit| edit.removed.is_empty()) => Shape::Dropped,
        _ => Shape::Stuck,
    })
}

fn is_rewriting((live, desired): (&str, &str)) -> bool {
    /// A shorter text is part of another by chance.
    const SHORTEST_PART: usize = 3;
    let (live_text, desired_text) = (live.to_lowercase(), desired.to_lowercase());
    let is_id = |text: &str| patterns::is_unique(text) || patterns::is_qualified(text);
    // A project or a team has a number and a name.
    let is_number_of = |number: &str, name: &str| {
        number.len() > 5 && number.bytes().all(|byte| byte.is_ascii_digit()) && name.starts_with(char::is_alphabetic)
    };
    let is_hash = |text: &str| patterns::generated(text) == Some(Generated::Hash);
    // A name with more letters or words is another name. With a version, size or domain it is the same one.
    let is_part_of = |part: &str, whole: &str| {
        let is_an_edge =
            |letter: Option<char>| letter.is_none_or(|letter| !letter.is_alphanumeric() && !"_-".contains(letter));
        part.len() >= SHORTEST_PART
            && whole.split_once(part).is_some_and(|(before, after)| {
                is_an_edge(before.chars().next_back()) && is_an_edge(after.chars().next())
            })
    };

    // `arn:aws:kms:…:alias/a` and `arn:aws:kms:…:key/b` are of one service, and name things of two sorts.
    let sorts = [live, desired].map(|text| {
        text.split_once('/').and_then(|(start, _)| start.rsplit_once(':')).filter(|_| text.starts_with("arn:"))
    });
    let is_an_alias = matches!(sorts, [Some((service, sort)), Some((same, other))] if service == same && sort != other);
    let is_spelled_out =
        desired.len() >= SHORTEST_PART && live_text.starts_with(&desired_text) && live.chars().all(char::is_alphabetic);
    is_spelled_out
        || is_part_of(&live_text, &desired_text)
        || is_part_of(&desired_text, &live_text)
        || is_an_alias
        || is_id(live) != is_id(desired)
        || is_number_of(live, desired)
        || is_number_of(desired, live)
        || is_hash(live)
        || is_hash(desired)
}

fn sibling(edit: &Edit, step: &Step) -> Option<Name> {
    /// More changing members than a block has are the keys of a map.
    const MOST_SIBLINGS: usize = 256;
    let (name, parent) = edit.path.split_last()?;
    // Within one element, the same value leaves one member and enters another.
    let is_a_half = (edit.added.is_empty() || edit.removed.is_empty())
        && edit.added.iter().chain(edit.removed.iter()).all(|value| !matches!(value, Value::Bool(_)));
    let is_its_other_half = |other: &&Edit| {
        other.path.split_last().is_some_and(|(sibling, outer)| sibling != name && outer == parent)
            && compare::same_set(&other.removed, &edit.added)
            && compare::same_set(&other.added, &edit.removed)
    };
    let near = &step.edits[step.edits.partition_point(|other| other.path[..] < *parent)..];
    let within = near
        .iter()
        .take(if is_a_half { MOST_SIBLINGS } else { 0 })
        .find(is_its_other_half)
        .and_then(|other| other.path.last());
    let (attribute, rest) = edit.path.split_first()?;
    let are_ids = edit.added.iter().all(|value| value.text().is_some_and(patterns::is_unique));
    let may_be_elsewhere = !edit.added.is_empty() && (are_ids || (!rest.is_empty() && edit.removed.is_empty()));
    let holds_it = |(other, value): &&(Name, Value)| {
        may_be_elsewhere && other != attribute && compare::without(&edit.added, value.at(rest).elements()).is_empty()
    };
    within.or_else(|| step.live.entries().iter().find(holds_it).map(|(name, _)| name)).cloned()
}
