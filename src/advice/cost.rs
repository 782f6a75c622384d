//! What a problem has cost, as its runs show.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::access;
use crate::diagnosis::changes::{Evidence, Step};
use crate::diagnosis::facts::Part;
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::{Cause, Verdict, vocabulary};
use crate::snapshot::Action;

vocabulary! {
    /// Told by the names of the attribute and of the resource type.
    Access {
        Lost = "lost",
        Opened = "opened",
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Cost {
    pub access: Option<Access>,
    /// How often an object was planned to be replaced or made again. A plan that only repeats the one before adds
    /// nothing.
    pub replacements: usize,
    /// The known applies that it was part of.
    pub applies: usize,
}

impl Cost {
    pub fn of(evidence: &Evidence, problem: &Problem) -> Self {
        let (mut replacements, mut applies) = (0, BTreeSet::new());
        let runs = |root: &Part| root.runs.iter().map(|runs| (root.id.workspace, *runs.start())).collect::<Vec<_>>();
        let shown: BTreeSet<_> = problem.roots.iter().flat_map(runs).collect();
        let is_part_of_it = |id: InstanceId, step: &Step| {
            shown.range((id.workspace, step.first)..=(id.workspace, step.last)).next().is_some()
        };
        for id in problem.roots.iter().map(|root| root.id).chain(problem.affected.keys().copied()) {
            for step in evidence.changes(id).steps.iter().filter(|step| is_part_of_it(id, step)) {
                replacements += usize::from(
                    step.action == Action::Replace || (step.action == Action::Create && !step.prior.is_null()),
                );
                applies.extend(step.applied.is_proven().then_some((id.workspace, step.last)));
            }
        }
        let has_bitten = problem.ruling.verdict != Verdict::Latent;
        Self {
            access: access(evidence, problem).filter(|_| has_bitten),
            replacements,
            applies: applies.len() * usize::from(has_bitten),
        }
    }

    /// The costliest has the least.
    pub fn rank(&self) -> impl Ord + use<> {
        Reverse((self.access.is_some(), self.replacements, self.applies))
    }
}

fn access(evidence: &Evidence, problem: &Problem) -> Option<Access> {
    let guarding = |root: &Part| {
        let attributes = evidence.attributes(root.id, root.last_run().unwrap_or(0));
        root.edits.iter().find(|edit| access::may_be_opened(attributes, edit)).cloned()
    };
    let (edit, root) = (problem.roots.iter().find_map(guarding), &problem.roots[0]);
    let is_a_grant = root.edits.is_empty() && access::is_guarding(&evidence.address(root.id).resource_type);
    match problem.ruling.cause {
        Cause::SharedOwnership | Cause::DuplicateOwner => {
            edit.filter(|edit| !edit.removed.is_empty()).map(|_| Access::Lost)
        }
        Cause::ExternalWriter if is_a_grant => Some(Access::Lost),
        Cause::ExternalWriter => {
            edit.map(|edit| if edit.removed.is_empty() && edit.of_elements { Access::Lost } else { Access::Opened })
        }
        _ => None,
    }
}
