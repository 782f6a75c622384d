//! What to say of a remedy that no patch carries out.

use super::conflict;
use crate::advice::{Manual, Upgrade};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Observed, Part};
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::Cause;
use crate::report::wording::{list, paths, with_sides};
use crate::snapshot::Action;

pub fn upgrade(Upgrade { provider, fix, in_use, constraint }: &Upgrade) -> String {
    let link = if fix.link.is_empty() { String::new() } else { format!(" ({})", fix.link) };
    let then = match (in_use, constraint) {
        (None, _) => "Upgrade if you are below that.".to_owned(),
        (Some(own), None) => format!("You have {own}."),
        (Some(own), Some((_, true))) => {
            format!("You have {own}, and your constraint allows it: `terraform init -upgrade`.")
        }
        (Some(own), Some((written, false))) => {
            format!("You have {own}, and your constraint, {written}, does not allow it.")
        }
    };
    format!("{provider} {} fixed a recurring diff in {}{link}. {then}", fix.version, fix.attribute)
}

pub fn by_hand(evidence: &Evidence, problem: &Problem, manual: &Manual) -> String {
    let paths = paths(problem.roots.iter().flat_map(|root| &root.edits));
    let is_created =
        |root: &Part| root.last_run().is_some_and(|run| evidence.seen(root.id, run).action() == Action::Create);
    match manual {
        Manual::Documented { owner, fix } => return conflict::fill(evidence, problem, fix, *owner),
        Manual::Known { fix, edit } => return with_sides(fix, edit),
        Manual::Upgrade(upgrade) => return self::upgrade(upgrade),
        Manual::FindOut => {
            let Observed::Recurrence(seen) = &problem.facts[0].observed else { return String::new() };
            return super::recurrence::telling_step(seen).doubt;
        }
        Manual::FindRival(types) => {
            let deed =
                if paths.is_empty() { "removes this".to_owned() } else { format!("sets {paths} of this object") };
            return format!(
                "Look for a resource that {deed}, here or in another workspace, such as {}. Then \
                 declare it all in one place.",
                types[..types.len().min(2)].join(" or ")
            );
        }
        Manual::DropLookup(data) => {
            return format!(
                "Drop {}, and always manage the object. Import it where it exists already.",
                evidence.address(*data)
            );
        }
        Manual::ShowValues => {
            "If the value holds a password, hash or time that the configuration makes, make that once, in \
             a resource."
        }
        Manual::MoveOutOfModule(id) => {
            return format!(
                "There is one such object for all calls of the module. Move {} out of it, and build it from \
                 the modules' outputs.",
                evidence.address(*id).local()
            );
        }
        Manual::StopWriter { opens_access: true } => {
            return format!(
                "Find and stop whatever changes {paths}. It decides who has access, so do not ignore it: only the \
                 applies put it right again."
            );
        }
        Manual::StopWriter { .. } => {
            return format!(
                "Stop whatever changes {paths}, or put the change in the configuration. If another workspace \
                 makes it, analyse both together."
            );
        }
        Manual::OnePipeline(variables) if !variables.is_empty() => {
            let variables = list(variables.iter().map(|name| format!("var.{name}")));
            return format!(
                "Set {variables} in one place that every pipeline reads, or give each pipeline a workspace of \
                 its own."
            );
        }
        Manual::ReviewAccess => {
            return format!(
                "Decide whether the live value of {paths} is meant. It says who has access, so no patch \
                 adopts or ignores it. If it is meant, declare it; if not, find what sets it."
            );
        }
        Manual::UseWriteOnly => return format!("Use the write-only form of {paths}, if the provider has one."),
        Manual::WriteAsReturned => {
            return format!(
                "Give {paths} in the form and place in which the API returns it. If it is made from another \
                 resource, convert it or take another attribute."
            );
        }
        Manual::OnePipeline(_) => {
            "Apply this workspace from one branch and one pipeline, and build any archive that it hashes \
             reproducibly."
        }
        Manual::DeclareInOnePlace if problem.ruling.cause == Cause::DuplicateOwner => {
            let what = if paths.is_empty() { String::new() } else { format!(", with all that they need in {paths}") };
            return format!("Keep one of these resources{what}. Take the rest out of the source and the state.");
        }
        Manual::DeclareInOnePlace => {
            "Declare it in one way only: list every entry in the one resource, or give each entry a resource of its \
             own."
        }
        Manual::OneLineEnding => {
            "The checkouts differ in their line endings. Set `* text=auto eol=lf` in .gitattributes, or wrap the \
             value in replace(…, \"\\r\\n\", \"\\n\")."
        }
        Manual::StopDeleter => "Stop whatever deletes it, or stop managing it with Terraform.",
        Manual::KeepTokenOutOfState => {
            "Give the token to the provider's own block or to a write-only argument, so that it is not \
             stored. Do not freeze it: it expires."
        }
        Manual::PassValueIn => {
            "Make the value once and keep it in a resource, or pass it in as a variable when you release."
        }
        Manual::TriggerOnInputs => {
            "Trigger it on what it depends on, such as filesha256() of its inputs or a version. If it \
             must run every time, keep other resources from depending on it."
        }
        Manual::MarkAlike => {
            "Mark the value as sensitive in the same way wherever it passes (variables and module \
             outputs), or upgrade Terraform."
        }
        Manual::MendProvisioner => "Read the apply's error, and fix what fails after the object is created.",
        Manual::NarrowTrigger => {
            "Narrow replace_triggered_by to an attribute that changes only when a replacement is needed."
        }
        Manual::TryAnotherVersion => {
            "Try the provider version from before this began, or the latest, and report it to the \
             provider's maintainers."
        }
        Manual::KeepPlans => "Keep the plans too, and analyse them with these states.",
        Manual::CreateAgain => "Apply to create it again, or remove it from the configuration.",
        Manual::UndoOrAdopt => "Apply to undo the change, or put it in the configuration to keep it.",
        Manual::ReadTheError if problem.roots.iter().all(is_created) => {
            "Read the error in the apply's log. If the object already exists, import it."
        }
        Manual::ReadTheError => {
            "Read the error in the apply's log, and fix that first. One argument can fail the whole update."
        }
        Manual::ApplyOrWithdraw => "Apply it, or take it out of the configuration.",
    }
    .to_owned()
}
