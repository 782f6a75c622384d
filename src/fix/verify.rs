//! Tries each patch in a plan before anybody sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::choice::Choices;
use super::cures;
use super::recipe::{Declared, Expected};
use super::refusal::{Failure, Refusal};
use super::request::Proof;
use super::site::Instance;
use crate::compare::{self, may_become, without};
use crate::report::finding::{Finding, Subject};
use crate::report::wording::list;
use crate::snapshot::{Action, Change, Name, Plan, Value};

/// Plans a private copy of the source.
pub trait Trial {
    /// The workspaces whose source has any of these files.
    fn users(&self, files: &[&Path]) -> Vec<String>;
    /// With these files in the place of the user's.
    fn plan(&mut self, workspace: &str, files: &[(&Path, &str)]) -> Result<Plan, String>;
}

type Plans = BTreeMap<String, Plan>;

/// Each patch is tried on top of those that have passed, so that they are known to go together.
pub fn all(choices: &mut Choices, trial: &mut dyn Trial) -> Result<(), String> {
    let mut before = Plans::new();
    while let Some(next) =
        (0..choices.all.len()).find(|at| choices.recipe(*at).is_some() && choices.all[*at].proof.is_none())
    {
        let passed: Vec<_> = (0..choices.all.len()).filter(|at| choices.all[*at].proof.is_some()).collect();
        let edits = |at: usize| cures::edits(choices.sites, choices.recipe(at)).unwrap_or_default();
        let own = edits(next);
        let is_together = |at: &usize| choices.all[*at].proof.is_none() && !edits(*at).is_disjoint(&own);
        let together: Vec<_> = (0..choices.all.len()).filter(is_together).collect();
        let (old, users) = (
            choices.changes(passed.iter().copied()).map_err(|refusal| refusal.to_string())?,
            trial.users(&own.iter().map(|edit| &*edit.file).collect::<Vec<_>>()),
        );
        for name in users.iter().filter(|name| !before.contains_key(*name)).collect::<Vec<_>>() {
            let plan = trial.plan(name, &old.files()).map_err(|error| {
                format!("workspace {name} cannot be planned as it is, so nothing can be verified: {error}")
            })?;
            before.insert(name.clone(), plan);
        }
        let tried = choices.changes(passed.iter().chain(&together).copied()).and_then(|new| {
            for root in together.iter().flat_map(|at| &choices.all[*at].finding.roots) {
                before.get(&root.workspace).map_or(Ok(()), |plan| check_state(&root.workspace, plan))?;
            }
            let plan = |name: &String| {
                Ok((
                    name.clone(),
                    trial
                        .plan(name, &new.files())
                        .map_err(|error| Failure::Rejected { workspace: name.clone(), error })?,
                ))
            };
            let after: Plans = users.iter().map(plan).collect::<Result<_, Refusal>>()?;
            let tried: Vec<_> = together
                .iter()
                .filter_map(|at| Some((choices.all[*at].finding, &choices.recipe(*at)?.expected)))
                .collect();
            check_harm(&tried, &before, &after)?;
            let proofs = tried.iter().map(|(finding, expected)| check_cure(finding, expected, &before, &after));
            Ok((proofs.collect::<Result<Vec<_>, _>>()?, after))
        });
        match tried {
            Ok((proofs, after)) => {
                together.iter().zip(proofs).for_each(|(at, proof)| choices.all[*at].proof = Some(proof));
                before.extend(after);
            }
            Err(reason) => choices.reject(&together, &reason),
        }
    }
    Ok(())
}

/// With nothing in the state, a plan creates everything and compares nothing.
fn check_state(workspace: &str, plan: &Plan) -> Result<(), Refusal> {
    match plan.changes.iter().chain(&plan.drift).any(|change| change.address.managed && !change.before.is_null()) {
        true => Ok(()),
        false => Err(Failure::EmptyState(workspace.to_owned()).into()),
    }
}

fn change<'a>(plans: &'a Plans, (workspace, address): (&str, &str)) -> Option<&'a Change> {
    let plan = plans.get(workspace)?;
    plan.changes
        .iter()
        .chain(&plan.outputs)
        .map(|change| &**change)
        .find(|change| change.address.as_str() == address && !change.deposed)
}

fn is(subject: &Subject, (workspace, address): (&str, &str)) -> bool {
    subject.workspace == workspace && subject.address == address
}

fn changed_paths(change: &Change) -> BTreeSet<Vec<Name>> {
    compare::diff(&change.before, &change.after).into_iter().map(|edit| edit.path).collect()
}

fn check_harm(tried: &[(&Finding, &Expected)], before: &Plans, after: &Plans) -> Result<(), Refusal> {
    let names = |instance: &Instance, at: (&str, &str)| (&*instance.workspace, &*instance.address) == at;
    for (workspace, plan) in after {
        let earlier: foldhash::HashMap<_, _> = before
            .get(workspace)
            .into_iter()
            .flat_map(|plan| &plan.changes)
            .map(|change| (&change.address, change))
            .collect();
        for now in plan.changes.iter().filter(|change| change.address.managed && !change.deposed) {
            let (at, then) = ((&**workspace, now.address.as_str()), earlier.get(&now.address));
            let expected = || tried.iter().map(|(_, expected)| expected);
            let is_involved = tried
                .iter()
                .any(|(finding, _)| finding.roots.iter().chain(&finding.affected).any(|subject| is(subject, at)));
            let is_as_before = then
                .is_some_and(|then| then.action == now.action && changed_paths(now).is_subset(&changed_paths(then)));
            let harm = match now.action {
                Action::NoOp => continue,
                _ if is_as_before || expected().flat_map(|each| &each.forgotten).any(|each| names(each, at)) => {
                    continue;
                }
                Action::Delete => "destroy",
                Action::Replace if then.is_none_or(|then| then.action != Action::Replace) => "replace",
                Action::Create if expected().flat_map(|each| &each.imported).any(|each| names(each, at)) => {
                    "create, and not import,"
                }
                _ if is_involved
                    || expected().any(|each| each.new_blocks.iter().any(|block| block == now.address.local())) =>
                {
                    continue;
                }
                _ => "also change",
            };
            return Err(Failure::Harms { harm, address: now.address.to_string(), workspace: workspace.clone() }.into());
        }
    }
    for (_, expected) in tried {
        let is_missing = |Instance { workspace, address }: &&Instance| change(after, (workspace, address)).is_none();
        let is_undeclared = |Declared { instance: Instance { workspace, address }, path, value }: &&Declared| {
            !change(after, (workspace, address)).is_some_and(|change| declares(&change.after, path, value))
        };
        if let Some(Instance { address, .. }) = expected.imported.iter().find(is_missing) {
            return Err(Failure::Missing(address.clone()).into());
        } else if let Some(Declared { instance, path, .. }) = expected.declared.iter().find(is_undeclared) {
            return Err(Failure::Undeclared { address: instance.address.clone(), path: path.clone() }.into());
        }
    }
    Ok(())
}

fn declares(resource: &Value, path: &crate::snapshot::Path, value: &Value) -> bool {
    let there = path
        .iter()
        .fold(resource.clone(), |outer, name| outer.embedded_json().unwrap_or(outer).at(std::slice::from_ref(name)));
    there.elements().iter().chain([&there]).any(|each| may_become(each, value) || may_become(value, each))
}

/// Whether the plan has one of the changes that the finding is about, and which.
fn recurring<'a>(finding: &'a Finding, plans: &Plans) -> Vec<&'a str> {
    let is_of_output =
        finding.chain.iter().map(|link| (&*link.workspace, &*link.to)).filter(|(_, to)| to.starts_with("output."));
    let outputs = is_of_output
        .filter(|at| change(plans, *at).is_some_and(|change| change.action == Action::Update))
        .map(|(_, to)| to);
    let has_edits = finding.roots.iter().any(|root| !root.edits.is_empty());
    let shows = |root: &&Subject| {
        let Some(change) =
            change(plans, (&root.workspace, &root.address)).filter(|change| change.action != Action::NoOp)
        else {
            return false;
        };
        let planned = compare::diff(&change.before, &change.after);
        let is_planned = |edit: &compare::Edit| {
            let is_the_same = |now: &compare::Edit| {
                !edit.of_elements
                    || edit.removed.is_empty()
                    || without(&edit.removed, &now.removed).len() < edit.removed.len()
            };
            planned.iter().any(|now| {
                (now.path == edit.path && is_the_same(now)) || (now.is_unknown() && edit.path.starts_with(&now.path))
            })
        };
        !has_edits || (!change.before.is_null() && !change.after.is_null() && root.edits.iter().any(is_planned))
    };
    finding.roots.iter().filter(shows).map(|root| &*root.address).chain(outputs).collect()
}

fn check_cure(finding: &Finding, expected: &Expected, before: &Plans, after: &Plans) -> Result<Proof, Refusal> {
    match (recurring(finding, before).is_empty(), &recurring(finding, after)[..]) {
        // One resource that declares it all has nobody left to conflict with.
        _ if !expected.declared.is_empty() => Ok(Proof::Verified),
        (false, []) => Ok(Proof::Verified),
        (true, []) => Ok(Proof::NothingToCompare),
        _ if expected.needs_apply => Ok(Proof::NeedsApply),
        (_, left) => Err(Failure::StillChanges(list(left)).into()),
    }
}
