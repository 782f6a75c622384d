//! Remedies for a value that the API does not keep as it is given, or that the inputs keep switching.

use super::ignoring;
use super::remedy::{Cure, Manual, Remedy};
use crate::compare::Edit;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Observed, Part, Recurrence, Shape};
use crate::diagnosis::problem::Problem;
use crate::snapshot::Value;
use crate::snapshot::looks::Generated;

pub fn against_api(evidence: &Evidence, problem: &Problem) -> Vec<Remedy> {
    let root = &problem.roots[0];
    let facts = problem
        .facts
        .iter()
        .filter_map(|fact| if let Observed::Recurrence(seen) = &fact.observed { Some(seen) } else { None });
    let seen: Vec<&Recurrence> = facts.collect();
    let mut remedies = switches(evidence, root);
    if seen.iter().all(|seen| has_a_lasting_form(seen)) {
        let loses_nothing =
            seen.iter().all(|seen| matches!(seen.shape, Shape::Respelled(_) | Shape::Added | Shape::InSister(_)));
        let write = |in_place| Cure::WriteLive { instance: root.id, edits: root.edits.clone(), in_place };
        remedies.extend([Remedy::safe_if(loses_nothing, write(false)), Remedy::giving_up(write(true))]);
    }
    let is_ignorable = |seen: &&Recurrence| match seen.shape {
        Shape::Masked | Shape::Hidden | Shape::Dropped | Shape::Added | Shape::Stuck => true,
        Shape::Rewritten => !has_a_lasting_form(seen),
        _ => false,
    };
    if seen.iter().all(is_ignorable) {
        remedies.extend(ignoring::changes_of(evidence, &problem.roots));
    }
    remedies.push(Remedy::manual(match seen[0].shape {
        Shape::Masked | Shape::Hidden => Manual::UseWriteOnly,
        Shape::Respelled(_) | Shape::Rewritten | Shape::InSister(_) => Manual::WriteAsReturned,
        Shape::NoDifference => Manual::MarkAlike,
        Shape::Tainted => Manual::MendProvisioner,
        Shape::Triggered => Manual::NarrowTrigger,
        _ => Manual::TryAnotherVersion,
    }));
    remedies
}

/// Whether writing what is live would stay right: it is the same after each apply, and no digest or mask of the value.
fn has_a_lasting_form(seen: &Recurrence) -> bool {
    let live = &seen.spell[seen.spell.len() - 1].edit.removed;
    let is_constant = seen.spell.windows(2).all(|pair| pair[0].edit.removed == pair[1].edit.removed);
    match seen.shape {
        Shape::Respelled(_) | Shape::InSister(_) => true,
        Shape::Dropped | Shape::Added => is_constant,
        Shape::Rewritten | Shape::Stuck => {
            is_constant && live.iter().all(|value| value.look() != Some(Generated::Hash))
        }
        _ => false,
    }
}

/// The catalogue's cures for what this root keeps changing.
pub fn switches(evidence: &Evidence, root: &Part) -> Vec<Remedy> {
    let Some((_, wanted)) = evidence.current(root.id) else { return Vec::new() };
    let (kind, wanted) = (&evidence.address(root.id).kind, evidence.for_catalog(wanted));
    let paths: Vec<_> = root.edits.iter().map(|edit| edit.path.clone()).collect();
    let cures = evidence.catalog.cures.iter().enumerate().filter(|(_, cure)| cure.is_for(kind, &wanted, &paths));
    let switch = |cure| Cure::Switch { cure, instances: vec![root.id] };
    cures.map(|(at, cure)| Remedy::safe_if(cure.gives_up.is_none(), switch(at))).collect()
}

pub fn against_alternation(evidence: &Evidence, problem: &Problem, variables: &[String]) -> Vec<Remedy> {
    let changes = problem.roots.iter().flat_map(|root| root.edits.iter().map(|edit| (root.id, edit)));
    // Only a variable can be overruled here. Another branch has source of its own.
    let pinned = |(id, edit): (_, &Edit)| {
        let (run, wanted) = evidence.current(id)?;
        let value = Some(wanted.at(&edit.path)).filter(|value| !value.is_null() && !matches!(value, Value::Map(_)))?;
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
    let pins: Option<Vec<_>> = changes.map(pinned).collect();
    let pin = pins.filter(|pins| pins.len() >= problem.roots.len()).map(|pins| Remedy::giving_up(Cure::Pin(pins)));
    pin.into_iter().chain([Remedy::manual(Manual::OnePipeline(variables.to_vec()))]).collect()
}
