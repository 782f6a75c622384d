//! What to say of the kinds of problem that take few words.

use std::collections::BTreeSet;

use super::recurrence;
use super::story::{self, Story};
use crate::diagnosis::attribute::Role;
use crate::diagnosis::changes::{Evidence, Series, Target};
use crate::diagnosis::facts::{self, Alternation, Pattern, RestlessOutput, Shape, StatePattern, Waiting};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::Verdict;
use crate::report::finding::NextStep;
use crate::report::wording::{self, brief, count, list};
use crate::snapshot::patterns::Generated;
use crate::snapshot::{Action, Value, path_text};

pub fn alternation(evidence: &Evidence, problem: &Problem, seen: &Alternation) -> Story {
    let addresses = list(problem.roots.iter().map(|root| evidence.address(root.id)));
    let values = list(seen.returns.iter().map(|(_, value)| brief(value)).collect::<BTreeSet<_>>());
    let title = match seen.series.target {
        Target::Creation => {
            format!("{addresses} is created and destroyed in turn: the input that enables it keeps switching.")
        }
        _ => format!(
            "{} of {addresses} keeps switching between {values}: each apply undoes the one before.",
            path_text(seen.series.path())
        ),
    };
    let why = match list(seen.variables.iter().map(|name| format!("var.{name}"))) {
        variables if !variables.is_empty() => {
            format!("The runs do not agree on {variables}, as when two pipelines apply one workspace.")
        }
        _ if let Some(data) = seen.lookup => {
            format!("{} decides it, and reads what the last apply wrote.", evidence.address(data))
        }
        _ if seen.series.last().was_overwritten() => {
            "The state holds a value that none of these plans asked for, so another pipeline or person \
             applies this workspace with other inputs."
                .to_owned()
        }
        _ => "No variable switches with it, so the runs differ in something else: their branch, a local \
            file or a data source."
            .to_owned(),
    };
    let evidence =
        vec![format!("It is back at an earlier value {} times in a row, with no drift between.", seen.returns.len())];
    Story { title, evidence, why, ..Story::default() }
}

pub fn output(evidence: &Evidence, problem: &Problem, seen: &RestlessOutput) -> Story {
    let (root, output) = (&problem.roots[0], evidence.address(seen.output));
    let (reason, why) = match (seen.reads, &seen.call) {
        (Some(read), _) => (
            format!("{} of {} keeps moving", list(&root.attributes), evidence.address(read)),
            "Something outside Terraform moves the value that the output exports. No resource changes, \
             but the plan is never empty."
                .to_owned(),
        ),
        (None, call) => (
            format!(
                "{} gives it a new value each time",
                call.as_ref().map_or("an impure function".to_owned(), |call| format!("{}()", call.function))
            ),
            "The state never matches the configuration. No resource changes, but the plan is never empty.".to_owned(),
        ),
    };
    let runs = wording::runs(root.runs.iter().cloned().flatten());
    let proof = if seen.proven_returns > 0 {
        format!("It was back after {}.", count(seen.proven_returns, "known apply").replace("applys", "applies"))
    } else {
        "Nothing shows that it was applied.".to_owned()
    };
    Story {
        title: format!("{output} changes plan after plan: {reason}."),
        evidence: vec![format!("It changes in {runs}."), proof],
        why,
        ..Story::default()
    }
}

pub fn states(evidence: &Evidence, problem: &Problem, seen: &StatePattern) -> Story {
    let (root, address) = (&problem.roots[0], evidence.address(problem.roots[0].id));
    Story {
        title: match seen.pattern {
            Pattern::Returns => format!("{address} keeps going back to what it was before."),
            Pattern::Renews => {
                format!("{address} keeps getting a new id, time or secret, in {}.", list(&root.attributes))
            }
        },
        evidence: vec![format!(
            "The state differs in this way in {}.",
            wording::runs(root.runs.iter().cloned().flatten())
        )],
        why: "States alone do not show whether an apply, another resource or something outside does this.".to_owned(),
        next_step: Some(NextStep {
            doubt: "Two or three plans, each made after an apply, would name the cause.".to_owned(),
            command: "terraform plan -out=plan.bin && terraform show -json plan.bin".to_owned(),
        }),
        ..Story::default()
    }
}

pub fn waiting(evidence: &Evidence, problem: &Problem, id: InstanceId, seen: &Waiting) -> Story {
    let (address, last) = (evidence.address(id), seen.series.last());
    let paths = list(problem.roots[0].edits.iter().map(|edit| path_text(&edit.path)));
    let [first, latest] = [last.first, last.last].map(|run| evidence.time(id.workspace, run));
    let days = first.zip(latest).map(|(first, latest)| (latest - first).num_days() as usize).filter(|days| *days > 0);
    let age = count(last.plans, "plan")
        + &days.map(|days| format!(" over {}", count(days, "day"))).unwrap_or_default()
        + &first.map(|first| format!(", since {}", first.date_naive())).unwrap_or_default();
    let what = match evidence.seen(id, last.last).action() {
        Action::Create => "Creating".to_owned(),
        Action::Delete | Action::Forget => "Removing".to_owned(),
        Action::Replace => "Replacing".to_owned(),
        _ if paths.is_empty() => "Updating".to_owned(),
        _ => format!("The change to {paths} of"),
    };
    let (title, why) = match (problem.ruling.verdict, &seen.series.target) {
        (Verdict::Drift, Target::Creation) => {
            (format!("{address} was deleted outside Terraform."), "It is in the state, and refresh no longer finds it.")
        }
        (Verdict::Drift, _) => (
            format!("{} of {address} was changed outside Terraform.", path_text(seen.series.path())),
            "Refresh found another value than the last apply left.",
        ),
        _ if last.failures > 0 => (
            format!("{what} {address} fails to apply. It has been in {age}."),
            "A change that fails to apply is planned again.",
        ),
        _ if seen.came_back => (
            format!("{what} {address} was applied, and is planned again."),
            "Once does not tell a second edit, or a setting that needs two applies, from a change that never stays.",
        ),
        _ => (
            format!("{what} {address} has waited for {age}."),
            "The configuration differs from the state, and no apply is known.",
        ),
    };
    let mut proofs = vec![format!("It is planned in {}.", story::runs(evidence, id, [last]))];
    if last.failures > 0 {
        proofs.push(format!(
            "Its apply failed {}.",
            if last.failures == 1 { "once".to_owned() } else { format!("{} times", last.failures) }
        ));
    }
    if seen.came_back && last.drifted {
        proofs.push(
            "It is back after an apply, but not often or alike enough to be told from another edit by hand.".to_owned(),
        );
    }
    proofs.extend(
        guess(evidence, id, seen.series).map(|why| format!("If it is back after an apply, this is why. {why}")),
    );
    let next_step = (last.failures == 0 && last.plans > 1).then(crate::report::finding::ask_for_an_apply);
    Story { title, evidence: proofs, why: why.to_owned(), next_step, ..Story::default() }
}

/// Why a change would come back, where its shape alone suggests that.
pub fn guess(evidence: &Evidence, id: InstanceId, series: &Series) -> Option<String> {
    let shape = facts::shape(evidence, id, &series.target, series.last())?;
    let is_telling = matches!(
        shape,
        Shape::Respelled(_)
            | Shape::Masked
            | Shape::Hidden
            | Shape::InSibling(_)
            | Shape::NoDifference
            | Shape::OfReferent(..)
            | Shape::SetByProvider(_)
    );
    let step = evidence.changes(id).step_at(series.last().last)?;
    let attributes = evidence.attributes(id, step.last);
    let is_the_providers = |edit: &crate::compare::Edit| {
        let is_a_copy_of_tags =
            edit.path.len() == 1 && attributes.role(&edit.path) == Role::Tags && attributes.is_computed(&edit.path);
        // A time of writing turns unknown only when the provider means to write.
        let is_a_time = edit.removed.iter().any(|value| value.look() == Some(Generated::Time));
        edit.added[..] == [Value::Unknown]
            && !is_a_time
            && (attributes.is_read_only(&edit.path) || &*edit.path[0] == "id" || is_a_copy_of_tags)
    };
    let is_telling = is_telling
        || (shape == Shape::Computed
            && step.action == Action::Update
            && step.edits.iter().all(|edit| !edit.path.is_empty() && is_the_providers(edit)));
    is_telling.then(|| recurrence::why(evidence, &shape, &series.last().edit))
}
