//! Names the cause of a recurring change from the shape of its diff.

use crate::diagnosis::diff::{self, Edit, same, same_set};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::tracks::{Aim, Track};
use crate::snapshot::{Action, Name, Reason, Value, looks};

#[derive(Clone, PartialEq)]
pub enum Shape {
    /// The two sides mean the same, and differ in this way.
    SameMeaning(&'static str),
    /// The live value looks like a rewriting of the wanted one, such as an id for a name.
    Rewritten,
    /// A secret that reads back empty or masked.
    Hidden,
    /// The wanted value is already in this other attribute.
    InSister(Name),
    /// The wanted value reads back as nothing.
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
}

pub fn shape(estate: &Estate, id: Id, track: &Track) -> Option<Shape> {
    let (step, edit) = (estate.conduct(id).step_at(track.last().run)?, &track.last().edit);
    Some(match (&track.aim, step.reason) {
        (Aim::Deletion, _) | (_, Reason::Requested) => return None,
        (Aim::Creation, _) => Shape::Vanishes,
        (Aim::Whole, Reason::Tainted) => Shape::Tainted,
        (Aim::Whole, Reason::Triggered) => Shape::Triggered,
        (Aim::Whole, _) if step.action == Action::Read => return None,
        (Aim::Whole, _) if !step.wanted.has_unknown() => Shape::NoDifference,
        (Aim::Whole, _) => Shape::Computed,
        _ if edit.is_unknown() => Shape::Computed,
        _ => of_edit(edit, &step.live),
    })
}

fn of_edit(edit: &Edit, live: &Value) -> Shape {
    let is_masked = |value: &Value| {
        value.text().is_some_and(|text| text.contains("***") || text.to_lowercase().contains("redacted"))
    };
    let reads_as_nothing = edit.removed.iter().all(Value::is_blank);
    if let Some(way) = edit.equivalence() {
        Shape::SameMeaning(way)
    } else if edit.removed.iter().any(is_masked)
        || (reads_as_nothing && edit.added.iter().any(|value| matches!(value, Value::Secret(_))))
    {
        Shape::Hidden
    } else if let Some(sister) = sister(edit, live) {
        Shape::InSister(sister)
    } else if reads_as_nothing {
        Shape::Dropped
    } else if edit.added.iter().all(Value::is_blank) {
        Shape::Added
    } else if let Some(inner) = inside_json(edit) {
        inner
    } else if edit
        .removed
        .iter()
        .zip(&edit.added)
        .all(|(live, wanted)| live.text().zip(wanted.text()).is_some_and(is_rewriting))
    {
        Shape::Rewritten
    } else {
        Shape::Stuck
    }
}

/// A document that only gains members, or only loses them, has the shape of those members.
fn inside_json(edit: &Edit) -> Option<Shape> {
    let ([live], [wanted]) = (&edit.removed[..], &edit.added[..]) else { return None };
    let edits = diff::diff(&live.embedded_json()?, &wanted.embedded_json()?);
    let others: Vec<_> = edits.iter().filter(|edit| edit.equivalence().is_none()).collect();
    match () {
        _ if others.iter().all(|edit| edit.added.is_empty()) => Some(Shape::Added),
        _ if others.iter().all(|edit| edit.removed.is_empty()) => Some(Shape::Dropped),
        _ => Some(Shape::Stuck),
    }
}

fn is_rewriting((live, wanted): (&str, &str)) -> bool {
    let (live_text, wanted_text) = (live.to_lowercase(), wanted.to_lowercase());
    let is_id = |text: &str| looks::is_unique(text) || looks::is_qualified(text);
    let is_hash = |text: &str| looks::generated(text) == Some(looks::Generated::Hash);
    let contains =
        wanted.len() >= 3 && live.len() >= 3 && (live_text.contains(&wanted_text) || wanted_text.contains(&live_text));
    contains || is_id(live) != is_id(wanted) || is_hash(live) || is_hash(wanted)
}

fn sister(edit: &Edit, live: &Value) -> Option<Name> {
    let (attribute, rest) = edit.path.split_first()?;
    let are_ids = edit.added.iter().all(|value| value.text().is_some_and(looks::is_unique));
    let is_map_entry = !rest.is_empty() && edit.removed.is_empty();
    let holds_it = |other: &Value| diff::without(&edit.added, other.at(rest).elements()).is_empty();
    let mut others = live
        .entries()
        .iter()
        .filter(|(name, _)| name != attribute && !edit.added.is_empty() && (are_ids || is_map_entry));
    others.find(|(_, other)| holds_it(other)).map(|(name, _)| name.clone())
}

/// Whether an earlier plan was content with the value now live, or found the value now wanted in place.
/// Then someone made this edit, in the configuration or by hand.
pub fn was_settled(estate: &Estate, id: Id, track: &Track) -> bool {
    let (path, last) = (track.path(), estate.seen(id, track.last().run));
    let (live, wanted) = (last.live().at(path), last.wanted().at(path));
    let strictly = |a: &Value, b: &Value| a == b || (same(a, b) && !same(&live, &wanted));
    let earlier = estate.plans_of(id).take_while(|run| *run < track.last().run).map(|run| estate.seen(id, run));
    earlier.into_iter().any(|seen| {
        let held = !seen.live().is_null() && strictly(&seen.live().at(path), &wanted);
        // An argument that is left out is planned as nothing, whatever the API then fills in.
        let asked_for_live = !seen.wanted().is_null() && strictly(&seen.wanted().at(path), &live);
        held || asked_for_live
    })
}

/// Whether every attempt found the same live value, and no plan ever found the wanted one.
pub fn never_moves(estate: &Estate, id: Id, track: &Track) -> bool {
    let first = track.attempts[0].run;
    let held = track.attempts.iter().any(|attempt| attempt.quiet_before > 0) || {
        let wanted = estate.seen(id, first).wanted().at(track.path());
        let earlier = estate.plans_of(id).take_while(|run| *run < first).map(|run| estate.seen(id, run).live());
        earlier.into_iter().any(|live| !live.is_null() && same(&live.at(track.path()), &wanted))
    };
    !held && track.pairs().all(|(a, b)| same_set(&a.edit.removed, &b.edit.removed))
}

/// Whether something else drifts along with the change, as a version or a modification time does when someone writes.
pub fn has_writer_marks(estate: &Estate, id: Id, track: &Track) -> bool {
    let later_steps = track.attempts[1..].iter().filter_map(|attempt| estate.conduct(id).step_at(attempt.run));
    let mut later_steps = later_steps.peekable();
    later_steps.peek().is_some()
        && later_steps.all(|step| {
            let is_bystander = |edit: &Edit| {
                !edit.removed.is_empty() && !edit.added.is_empty() && {
                    let wanted = step.wanted.at(&edit.path);
                    wanted.has_unknown() || wanted == step.live.at(&edit.path)
                }
            };
            diff::diff(&step.stored, &step.live).iter().any(is_bystander)
        })
}
