//! What to do about a problem.

use super::{fight, impurity};
use crate::diagnosis::changes::{Evidence, Target};
use crate::diagnosis::facts::impurity::Origin;
use crate::diagnosis::facts::{Observed, Recurrence, Shape};
use crate::diagnosis::problem::Problem;
use crate::diagnosis::ruling::{Cause, Verdict};
use crate::report::finding::Fix;
use crate::report::wording::{list, side};
use crate::snapshot::path_text;

pub fn fix(evidence: &Evidence, problem: &Problem) -> Fix {
    let (id, mut warning) = (problem.facts[0].parts[0].id, None);
    let summary = match &problem.facts[0].observed {
        Observed::Fight(_) => match fight::clashes(problem).find_map(|clash| Some((clash.advice.as_ref()?, clash.owner))) {
            Some((advice, owner)) => {
                warning = advice.warning.map(|text| fight::fill(evidence, problem, text, owner));
                fight::fill(evidence, problem, advice.fix, owner)
            }
            None => {
                warning = Some("Destroying either side removes what is live. Forget an address with a removed block (destroy = false), and import what you move.".to_owned());
                match problem.ruling.cause {
                    Cause::DuplicateOwner => "Keep one, give it every setting that is needed, and take the others out of the configuration.",
                    _ => "Declare all of it in one way: list every entry in the owner, or move every entry to a resource of its own.",
                }
                .to_owned()
            }
        },
        Observed::Impurity(seen) => match (&seen.origin, impurity::function(seen)) {
            (Origin::Always(at, _), _) => return Fix { summary: fight::fill(evidence, problem, evidence.catalog.always[*at].advice().fix, id), ..Fix::default() },
            _ if seen.is_trigger => "If it need not run every time, trigger it on what it depends on, such as filesha256() of its inputs or a version. If it must, keep other resources from depending on it.",
            (Origin::Deferred(_), _) => "Replace depends_on with a reference to an attribute of that resource, or upgrade Terraform.",
            (Origin::Data(_), _) => "Give the value to the provider or to a write-only argument, so that it is not stored. Keep it in a resource only if it does not expire.",
            (_, Some("timestamp" | "plantimestamp")) => "Take the time from a resource that keeps it (the time provider has one), or pass it in as a variable when you release.",
            (_, Some("uuid")) => "Take the UUID from a resource that keeps it (the random provider has one), or derive it with uuidv5().",
            (_, Some("bcrypt")) => "bcrypt() salts each hash anew. Hash once and keep the result, as the random provider's bcrypt_hash does.",
            _ => "Make the value once and keep it in a resource, or pass it in as a variable.",
        }
        .to_owned(),
        Observed::Alternation(seen) if !seen.variables.is_empty() => format!(
            "Set {} in one place that every pipeline reads, or give each pipeline a workspace of its own.",
            list(seen.variables.iter().map(|name| format!("var.{name}")))
        ),
        Observed::Recurrence(seen) if problem.ruling.verdict != Verdict::FlipFlop => recurrence(evidence, problem, seen),
        Observed::Alternation(_) | Observed::Recurrence(_) => "Apply this workspace from one branch and one pipeline, and build any archive that it hashes reproducibly.".to_owned(),
        Observed::Output(seen) => format!("Drop {}, or have it export something that lasts.", evidence.address(seen.output)),
        Observed::States(_) => "Keep the plans too, and analyse them with these states.".to_owned(),
        Observed::Waiting(seen) => match (problem.ruling.verdict, &seen.series.target) {
            (Verdict::Drift, Target::Creation) => "Apply to create it again, or remove it from the configuration.",
            (Verdict::Drift, _) => "Apply to undo the change, or put it in the configuration to keep it.",
            _ if seen.series.last().failures > 0 => "Read the apply's error. If the object already exists, import it.",
            _ => "Apply it, or take it out of the configuration.",
        }
        .to_owned(),
    };
    Fix { summary, hcl: None, warning }
}

fn recurrence(evidence: &Evidence, problem: &Problem, seen: &Recurrence) -> String {
    let (root, edit) = (&problem.roots[0], &seen.spell[seen.spell.len() - 1].edit);
    let paths = list(root.edits.iter().map(|edit| path_text(&edit.path)));
    let trace = edit.attribute().map(|name| evidence.trace(root.id, seen.series.last().last, name));
    let made_from = trace.as_ref().and_then(|trace| trace.origins.first()).filter(|_| edit.path.len() == 1).map(|origin| {
        format!(" It is made from {}, so convert that value or take another attribute: a literal would stop following it.", origin.block)
    });
    match (problem.ruling.verdict, &seen.shape) {
        (Verdict::RecurringDrift, Shape::Vanishes) if seen.may_be_overlooked => "Write its arguments as the service stores them. If they are, stop whatever deletes it.".to_owned(),
        (Verdict::RecurringDrift, Shape::Vanishes) => "Stop whatever deletes it, or stop managing it with Terraform.".to_owned(),
        // Ignoring a whole collection for the sake of one element would leave all its other elements unenforced.
        (Verdict::RecurringDrift, _) if edit.of_elements => format!(
            "If the outside change to {paths} is wanted, put it in the configuration. Otherwise stop whatever makes it. If another Terraform workspace makes it, analyse both together."
        ),
        (Verdict::RecurringDrift, _) => format!("If the other writer should own {paths}, leave it to them with ignore_changes. Otherwise stop that writer."),
        (_, Shape::Respelled(_) | Shape::Rewritten) => format!("Write {paths} as the API returns it.{}", made_from.unwrap_or_default()),
        (_, Shape::Masked | Shape::Hidden) => format!("Use the write-only form of {paths} if the provider has one. Otherwise ignore changes to it."),
        (_, Shape::InSister(sister)) => format!("Give {} where the provider reads it back: in {}.", side(&[&edit.added[..], &edit.removed[..]].concat()), if edit.added.is_empty() { path_text(&edit.path) } else { sister.to_string() }),
        (_, Shape::Dropped) => format!("Remove {paths}, or check in the provider's documentation what else must be set for it to take effect."),
        (_, Shape::Added) => format!("Declare what the API adds to {paths}, so that both sides agree."),
        (_, Shape::Stuck) if seen.shows_writes => format!("Ignore changes to {paths}: no value that is written stays."),
        (_, Shape::Stuck) => format!("Set {paths} to what the API keeps. If the new value matters, the resource may have to be replaced to get it."),
        (_, Shape::NoDifference) => "Mark the value as sensitive in the same way wherever it passes (variables and module outputs), or upgrade Terraform.".to_owned(),
        (_, Shape::Tainted) => "Read the apply's error, and mend what fails after the object is created.".to_owned(),
        (_, Shape::Triggered) => "Narrow replace_triggered_by to an attribute that changes only when a replacement is needed.".to_owned(),
        (_, Shape::Computed | Shape::Vanishes | Shape::Undeleted) => "Try the provider version from before this began, or the latest, and report it to the provider's maintainers.".to_owned(),
    }
}
