//! Finds the recipe for each kind of remedy.

use std::collections::{BTreeMap, BTreeSet};

use super::recipe::Recipe;
use super::refusal::Refusal;
use super::site::{Edit, Instance};
use super::sites::Sites;
use super::steps::Step;
use super::{absorb, filter, flag, ignore, once, relocate, rename, switch, write};
use crate::advice::{Cure, Safety};
use crate::catalog::PatchEdit;
use crate::report::finding::{Advice, Cause, Finding, Verdict};

pub fn recipe(finding: &Finding, advice: &Advice, sites: &Sites) -> Result<Recipe, Refusal> {
    let mut recipe = of_cure(finding, advice, sites)?;
    let has_lost =
        finding.verdict == Verdict::FlipFlop && matches!(finding.cause, Cause::SharedOwnership | Cause::DuplicateOwner);
    for root in finding.roots.iter().filter(|_| has_lost) {
        if recipe.steps.iter().all(|step| step.workspace != root.workspace) {
            let text = "Apply here too, which puts back whatever the last apply elsewhere removed.";
            recipe.steps.push(Step::apply_again(&root.workspace, text));
        }
    }
    Ok(recipe)
}

fn of_cure(finding: &Finding, advice: &Advice, sites: &Sites) -> Result<Recipe, Refusal> {
    let catalog = sites.fleet.catalog;
    let roots = || {
        finding
            .roots
            .iter()
            .map(|root| sites.of(&Instance { workspace: root.workspace.clone(), address: root.address.clone() }))
            .collect::<Result<Vec<_>, _>>()
    };
    match &advice.cure {
        Cure::MoveOut { owner, attributes, patch } => match &catalog.patches[*patch].edit {
            PatchEdit::Move(how) => relocate::recipe(how, finding, &sites.editable(*owner)?, attributes, sites),
            _ => Err(Refusal::Catalogue),
        },
        Cure::Share { patch, entry } => match &catalog.patches[*patch].edit {
            PatchEdit::Set { argument, value, again, restore } => {
                flag::recipe(&roots()?, (argument, value), (again, restore), |value| {
                    catalog.singletons[*entry].is_blind(value)
                })
            }
            _ => Err(Refusal::Catalogue),
        },
        Cure::DropKeys { entry } => filter::recipe(&catalog.repeated[*entry], &roots()?),
        Cure::Absorb { keeper, others, additions } => absorb::recipe(sites, *keeper, others, additions),
        Cure::Rename { keeper, others, argument } => rename::recipe(sites, *keeper, others, argument),
        Cure::Switch { cure, instances } => switch::recipe(sites, &catalog.cures[*cure], instances),
        Cure::WriteLive { instance, edits, in_place } => write::recipe(sites, *instance, edits, *in_place),
        Cure::MoveValue { instance, from, to } => write::move_value(sites, *instance, from, to),
        Cure::Pin(pins) => write::pin(sites, pins),
        Cure::MakeOnce(calls) => once::make_once(sites, calls),
        Cure::DropDependsOn(data) => once::drop_depends_on(sites, *data),
        Cure::DropOutput(output) => once::drop_output(sites, *output),
        Cure::Ignore { changes, restored } => {
            ignore::recipe(sites, changes, restored, advice.safety == Safety::Safe, finding.cause)
        }
        Cure::IgnoreInProvider { instance, setting, keys } => {
            switch::in_provider(sites, *instance, &catalog.provider_ignores[*setting], keys)
        }
        Cure::Manual(_) => Err(Refusal::Manual),
    }
}

/// The edits of all of them together.
pub fn edits<'a>(sites: &Sites, recipes: impl IntoIterator<Item = &'a Recipe>) -> Result<BTreeSet<Edit>, Refusal> {
    let mut edits = BTreeSet::new();
    let (mut ignores, mut dropped) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, BTreeSet<&str>>::new());
    let block_of = |instance: &'a Instance| sites.sharing(instance).first().unwrap_or(instance).clone();
    for recipe in recipes {
        recipe.ignores.iter().for_each(|wish| ignores.entry(block_of(&wish.instance)).or_default().push(wish));
        for (instance, key) in &recipe.dropped {
            dropped.entry(block_of(instance)).or_default().insert(key);
        }
        edits.extend(recipe.edits.iter().map(|(_, edit)| edit).chain(&recipe.own_edits).cloned());
    }
    for (instance, wishes) in ignores {
        edits.extend(ignore::edit(&sites.of(&instance)?, &wishes)?);
    }
    for (instance, keys) in dropped {
        edits.insert(filter::edit(&sites.of(&instance)?, keys)?);
    }
    Ok(edits)
}
