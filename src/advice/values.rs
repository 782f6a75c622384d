//! Remedies for a value that the API does not keep as it is given, or that the inputs keep switching.

use super::remedy::{Cure, Harmless, Loss, Manual, Remedy};
use super::{access, ignoring, switches};
use crate::compare::{Edit, Spelling, same_set};
use crate::diagnosis::attribute::Role;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Clue, Observed, Part, Recurrence, Shape, Undoer};
use crate::diagnosis::problem::Problem;
use crate::snapshot::Value;
use crate::snapshot::patterns::{Generated, is_host};

pub fn against_api(evidence: &Evidence, problem: &Problem) -> Vec<Remedy> {
    let root = &problem.roots[0];
    let facts = problem
        .facts
        .iter()
        .filter_map(|fact| if let Observed::Recurrence(seen) = &fact.observed { Some(seen) } else { None });
    let seen: Vec<&Recurrence> = facts.collect();
    let mut remedies = switches::for_root(evidence, root);
    if seen.iter().any(|seen| changes_access(evidence, root, seen)) {
        return remedies.into_iter().chain([Remedy::manual(Manual::ReviewAccess)]).collect();
    }
    if let Some(cure) = moved_value(root, &seen) {
        remedies.push(Remedy::safe(Harmless::Move, cure));
    } else if seen.iter().all(|seen| has_a_lasting_form(seen)) {
        let write = |in_place| Cure::WriteLive { instance: root.id, edits: root.edits.clone(), in_place };
        remedies.push(match &seen[0].shape {
            _ if seen.iter().all(|seen| means_the_same(seen)) => Remedy::safe(Harmless::Respelling, write(false)),
            Shape::SetByProvider(setting) if seen.iter().all(|other| other.shape == seen[0].shape) => {
                Remedy::giving_up(Loss::LeftToProvider(root.edits.clone(), setting.clone()), write(false))
            }
            _ => Remedy::giving_up(Loss::DeclaredValues(root.edits.clone()), write(false)),
        });
        remedies.push(Remedy::giving_up(Loss::Inputs(root.edits.clone()), write(true)));
    }
    let is_ignorable = |seen: &&Recurrence| match seen.shape {
        Shape::Masked | Shape::Hidden | Shape::Dropped | Shape::Added | Shape::Stuck => true,
        Shape::NotPrinted => seen.clues.has(Clue::NamedLikeASecret),
        Shape::Rewritten => !has_a_lasting_form(seen),
        _ => false,
    };
    if seen.iter().all(is_ignorable) {
        remedies.extend(ignoring::changes_of(evidence, &problem.roots));
    }
    remedies.push(Remedy::manual(match seen[0].shape {
        Shape::Masked | Shape::Hidden => Manual::UseWriteOnly,
        Shape::Respelled(_)
        | Shape::Rewritten
        | Shape::InSibling(_)
        | Shape::SetByProvider(_)
        | Shape::OfReferent(..) => Manual::WriteAsReturned,
        Shape::NoDifference => Manual::MarkAlike,
        Shape::NotPrinted if seen[0].clues.has(Clue::NamedLikeASecret) => Manual::UseWriteOnly,
        Shape::NotPrinted => Manual::ShowValues,
        Shape::Tainted => Manual::MendProvisioner,
        Shape::Triggered => Manual::NarrowTrigger,
        _ => Manual::TryAnotherVersion,
    }));
    remedies
}

/// Whether adopting or ignoring the live side may let somebody in or shut somebody out. What the apply itself is
/// seen to store is no door that the applies keep closing.
fn changes_access(evidence: &Evidence, root: &Part, seen: &Recurrence) -> bool {
    let last = seen.last();
    let is_the_apis = seen.undoer == Undoer::OwnApply
        && !seen.was_held
        && evidence.changes(root.id).step_at(last.last).is_some_and(|step| !step.prior_is_unseen);
    let attributes = evidence.attributes(root.id, last.last);
    !matches!(
        seen.shape,
        Shape::Respelled(_)
            | Shape::InSibling(_)
            | Shape::SetByProvider(_)
            | Shape::OfReferent(..)
            | Shape::Masked
            | Shape::Hidden
    ) && attributes.role(&last.edit.path) != Role::Tags
        && (access::is_wide_open(&last.edit) || (!is_the_apis && access::may_be_opened(attributes, &last.edit)))
}

/// An order may be a priority, `ALL` takes in what is added later, and a full name holds an account.
fn means_the_same(seen: &Recurrence) -> bool {
    matches!(seen.shape, Shape::Respelled(spelling)
        if !matches!(spelling, Spelling::Order | Spelling::All | Spelling::FullName | Spelling::Defaults)
            && (!seen.is_in_tags || matches!(spelling, Spelling::EmptyMembers | Spelling::Json)))
}

/// Where all that differs is that the API reports one argument's value under the name beside it.
fn moved_value(root: &Part, seen: &[&Recurrence]) -> Option<Cure> {
    let edit_of = |seen: &Recurrence| seen.last().edit.clone();
    let (from, to) = seen.iter().find_map(|seen| match &seen.shape {
        Shape::InSibling(sibling) if edit_of(seen).removed.is_empty() => Some((edit_of(seen), sibling.clone())),
        _ => None,
    })?;
    let is_its_other_half = |edit: &Edit| edit.path.last() == Some(&to) && same_set(&edit.removed, &from.added);
    let is_a_sibling = from.path.len() == 1 || root.edits.iter().any(is_its_other_half);
    (is_a_sibling && root.edits.iter().all(|edit| edit.path == from.path || is_its_other_half(edit)))
        .then_some(Cure::MoveValue { instance: root.id, from, to })
}

/// Whether writing what is live would stay right: it is the same after each apply, and no digest or mask of the value.
fn has_a_lasting_form(seen: &Recurrence) -> bool {
    let live = &seen.last().edit.removed;
    let is_constant = seen.streak.windows(2).all(|pair| pair[0].edit.removed == pair[1].edit.removed);
    match seen.shape {
        Shape::Respelled(_) | Shape::InSibling(_) | Shape::SetByProvider(_) | Shape::OfReferent(..) => true,
        // One plan does not show that a digest, an address or a document is the same next time, or that it is the
        // API's.
        _ if seen.is_assumed
            && live.iter().any(|value| {
                value.look().is_some()
                    || value.embedded_json().is_some()
                    || value.text().is_some_and(|text| is_host(text.trim_end_matches("/32")))
            }) =>
        {
            false
        }
        Shape::Dropped | Shape::Added => is_constant,
        Shape::Rewritten | Shape::Stuck => {
            is_constant && live.iter().all(|value| value.look() != Some(Generated::Hash))
        }
        _ => false,
    }
}

pub fn against_alternation(evidence: &Evidence, problem: &Problem, variables: &[String]) -> Vec<Remedy> {
    let changes = problem.roots.iter().flat_map(|root| root.edits.iter().map(|edit| (root.id, edit)));
    // Only a variable can be overruled here. Another branch has source of its own.
    let pinned = |(id, edit): (_, &Edit)| {
        let (run, desired) = evidence.current(id)?;
        let value = Some(desired.at(&edit.path)).filter(|value| !value.is_null() && !matches!(value, Value::Map(_)))?;
        // A document is made by a template or a function, which a literal would throw away.
        value.text().is_none_or(|text| !text.contains(['\n', '{'])).then_some(())?;
        let is_an_input = !evidence.trace(id, run, edit.attribute()?).variables.is_empty();
        is_an_input.then(|| {
            (
                id,
                Edit {
                    removed: vec![value.clone()].into(),
                    added: vec![value].into(),
                    of_elements: false,
                    ..edit.clone()
                },
            )
        })
    };
    let differs_in_line_ends = |(_, edit): (_, &Edit)| match (&edit.removed[..], &edit.added[..]) {
        ([live], [desired]) => {
            live.text().zip(desired.text()).is_some_and(|(a, b)| a.replace('\r', "") == b.replace('\r', ""))
        }
        _ => false,
    };
    if changes.clone().next().is_some() && changes.clone().all(differs_in_line_ends) {
        return vec![Remedy::manual(Manual::OneLineEnding)];
    }
    let pins: Option<Vec<_>> = changes.map(pinned).collect();
    let pin = pins.filter(|pins| pins.len() >= problem.roots.len()).map(|pins| {
        Remedy::giving_up(Loss::Inputs(pins.iter().map(|(_, edit)| edit.clone()).collect()), Cure::Pin(pins))
    });
    pin.into_iter().chain([Remedy::manual(Manual::OnePipeline(variables.to_vec()))]).collect()
}
