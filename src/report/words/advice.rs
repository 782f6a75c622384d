//! What to say of a remedy.

use std::collections::BTreeSet;

use super::{conflict, loss};
use crate::advice::{Addition, Cure, Effect, Manual, Remedy, Upgrade};
use crate::catalog::PatchEdit;
use crate::compare::Edit;
use crate::compare::Spelling;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Observed, Part, Shape};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::Cause;
use crate::report::finding::Advice;
use crate::report::wording::{list, side, sides, with_sides};
use crate::snapshot::schema::Collection;
use crate::snapshot::{Action, Value, path_text, patterns};

const FORGET_FIRST: &str = "Destroying either resource deletes what is live. Use a removed block with destroy = false, and import what you move.";

pub fn advice(evidence: &Evidence, problem: &Problem, remedy: Remedy) -> Advice {
    let name = |id: &InstanceId| match problem.roots.iter().all(|root| root.id.workspace == id.workspace) {
        true => evidence.address(*id).to_string(),
        false => format!("{} in {}", evidence.address(*id), evidence.history(id.workspace).name),
    };
    let names = |ids: &[InstanceId]| list(ids.iter().map(name));
    let documented = problem.clashes().find_map(|clash| Some((clash.advice.as_ref()?, clash.owner)));
    let summary = match &remedy.cure {
        Cure::MoveOut { owner, attributes, patch } => {
            let how = &evidence.catalog.patches[*patch].edit;
            let into = if let PatchEdit::Move(how) = how { &*how.into } else { "resource" };
            format!("Move each inline {} entry of {} to its own {into}, and import it.", list(attributes), name(owner))
        }
        Cure::Absorb { keeper, others, additions } => {
            let forget = format!("take {} out of the source and the state, without destroying anything", names(others));
            let additions: BTreeSet<_> = additions.iter().map(|each| addition(each, &names(others))).collect();
            match additions.is_empty() {
                true => format!("Keep {}, and {forget}.", name(keeper)),
                false => format!("Add {} of {}. Then {forget}.", list(additions), name(keeper)),
            }
        }
        Cure::Rename { keeper, others, argument } => {
            format!("Give {} another {argument}, and leave the object to {}.", names(others), name(keeper))
        }
        Cure::DropKeys { .. } | Cure::Share { .. } => {
            documented.map(|(advice, owner)| conflict::fill(evidence, problem, advice.fix, owner)).unwrap_or_default()
        }
        Cure::Switch { cure, .. } => evidence.catalog.cures[*cure].says.clone(),
        Cure::WriteLive { instance, edits, in_place: false } => write_all_live(evidence, problem, *instance, edits),
        Cure::WriteLive { edits, .. } => format!("Give {} the live value as a literal.", paths(edits.iter())),
        Cure::MoveValue { from, to, .. } => {
            format!("Give the value of {} as {to}, which is where the API reports it.", path_text(&from.path))
        }
        Cure::Pin(pins) => {
            let (paths, value) = (paths(pins.iter().map(|(_, edit)| edit)), side(&pins[0].1.added));
            format!("Set {paths} = {value} in the source, so that no pipeline can pass another value.")
        }
        Cure::MakeOnce(_) => "Move the call into a terraform_data resource that keeps its first result.".to_owned(),
        Cure::DropDependsOn(data) => {
            format!("Drop the depends_on of {}, so that it is read while planning.", name(data))
        }
        Cure::DropOutput(output) => format!("Drop {}.", evidence.address(*output)),
        Cure::Ignore { changes, .. } => {
            let mut ids: Vec<_> = changes.iter().map(|(id, _)| *id).collect();
            ids.dedup();
            add_ignore_changes(changes.iter().map(|(id, edit)| ignorable(evidence, *id, edit)), &names(&ids))
        }
        Cure::IgnoreInProvider { setting, keys, .. } => {
            let setting = &evidence.catalog.provider_ignores[*setting];
            let keys = list(keys.iter().map(|key| path_text(std::slice::from_ref(key))));
            format!("Add {keys} to {} of the {} provider.", setting.setting, setting.provider)
        }
        Cure::Manual(manual) => by_hand(evidence, problem, manual),
    };
    let warning = match (&remedy.effect, &remedy.cure) {
        (Effect::GivesUp(given_up), _) => Some(loss::tell(evidence, given_up, &names)),
        (_, Cure::Manual(Manual::DeclareInOnePlace | Manual::MoveOutOfModule(_))) => Some(FORGET_FIRST.to_owned()),
        _ => None,
    };
    let is_documented = matches!(
        remedy.cure,
        Cure::MoveOut { .. } | Cure::DropKeys { .. } | Cure::Share { .. } | Cure::Manual(Manual::Documented { .. })
    );
    let caution = documented
        .filter(|_| is_documented)
        .and_then(|(advice, owner)| Some(conflict::fill(evidence, problem, advice.warning?, owner)));
    Advice {
        kind: remedy.cure.name(),
        safety: remedy.safety(),
        safe_because: if let Effect::Nothing(why) = remedy.effect { Some(loss::why_none(why)) } else { None },
        summary,
        warning: warning.or(caution),
        keeps: remedy.cure.keeper().map(|id| evidence.address(id).to_string()),
        cure: remedy.cure,
    }
}

fn paths<'a>(edits: impl Iterator<Item = &'a Edit>) -> String {
    list(edits.map(|edit| path_text(&edit.path)).collect::<BTreeSet<_>>())
}

fn addition(Addition { path, values, .. }: &Addition, others: &str) -> String {
    let is_plain = |value: &Value| value.scalar_text().is_some_and(|text| !patterns::is_unique(text));
    let what = if values.iter().all(is_plain) { side(values) } else { format!("what {others} declares") };
    format!("{what} to {}", path_text(path))
}

/// As `ignore_changes` takes it, as far as the plan alone tells: `spec[0].replicas` or `tags["Owner"]`.
fn ignorable(evidence: &Evidence, id: InstanceId, edit: &Edit) -> String {
    let Some(((run, desired), top)) = evidence.current(id).zip(edit.attribute()) else { return path_text(&edit.path) };
    let (attributes, mut text) = (evidence.attributes(id, run), top.to_string());
    for (depth, name) in edit.path.iter().enumerate().skip(1) {
        let outer = &edit.path[..depth];
        let key = path_text(std::slice::from_ref(name));
        text += &match desired.at(outer) {
            _ if attributes.collection(outer) == Some(Collection::Set) => break,
            Value::List(blocks) if blocks.len() == 1 => format!("[0].{key}"),
            Value::List(_) => format!("[INDEX].{key}"),
            _ if name.starts_with(Value::REDACTED_KEY) || attributes.is_object(outer) == Some(true) => {
                format!(".{key}")
            }
            _ => format!("[{}]", Value::Text(name.clone())),
        };
    }
    text
}

/// `fix` says the same, with the paths that it writes.
pub fn add_ignore_changes<T: ToString>(paths: impl IntoIterator<Item = T>, resources: &str) -> String {
    const MOST: usize = 6;
    let mut paths = Vec::from_iter(paths.into_iter().map(|path| path.to_string()).collect::<BTreeSet<_>>());
    if paths.len() > MOST {
        paths.splice(MOST.., ["…".to_owned()]);
    }
    format!("Add ignore_changes = [{}] to the lifecycle block of {resources}.", paths.join(", "))
}

fn write_all_live(evidence: &Evidence, problem: &Problem, instance: InstanceId, edits: &[Edit]) -> String {
    let mut shapes = problem.facts.iter().map(|fact| match &fact.observed {
        Observed::Recurrence(seen) => Some(&seen.shape),
        _ => None,
    });
    let first = shapes.next().flatten();
    match first.filter(|_| shapes.all(|shape| shape == first)) {
        Some(Shape::SetByProvider(setting)) => {
            format!("Remove {}, which {setting} of the provider sets too.", paths(edits.iter()))
        }
        Some(Shape::OfReferent(other, attribute)) => {
            format!("Set {} to {}.{attribute}, as the API returns it.", paths(edits.iter()), evidence.address(*other))
        }
        // No plan has found the object, so the API has returned nothing.
        Some(Shape::Vanishes) => {
            let each = edits.iter().map(|edit| format!("{} = {}", path_text(&edit.path), side(&edit.removed)));
            format!("Try {}, in lower case.", list(each))
        }
        _ => {
            // A literal would go stale where the value is made from another resource.
            let each = |edit: &Edit| {
                let is_rewritten = edit.path.len() == 1 && !edit.removed.is_empty() && !edit.added.is_empty();
                let trace =
                    evidence.trace(instance, evidence.current(instance)?.0, edit.attribute().filter(|_| is_rewritten)?);
                let (path, [live, desired]) = (path_text(&edit.path), sides(edit));
                Some(format!(
                    "convert what {path} takes from {}, so that {desired} becomes {live}",
                    trace.origins.first()?.block
                ))
            };
            format!(
                "Match what the API returns: {}.",
                list(edits.iter().map(|edit| each(edit).unwrap_or_else(|| write_live(edit))))
            )
        }
    }
}

fn write_live(edit: &Edit) -> String {
    let path = path_text(&edit.path);
    match (&edit.removed[..], &edit.added[..]) {
        ([], [only @ Value::Map(_)]) if only.is_blank() => format!("leave out the empty {path} block"),
        ([], [Value::Map(_)]) if edit.of_elements => format!("remove that {path} block"),
        ([], _) if edit.of_elements => format!("take {} out of {path}", side(&edit.added)),
        (live, [_, ..]) if live.iter().all(|each| each.is_blank() && matches!(each, Value::Number(_))) => {
            format!("remove {path}")
        }
        (live, []) if edit.of_elements => format!("add {} to {path}", side(live)),
        (live, []) => format!("set {path} = {}", side(live)),
        _ if let Some([inner, ..]) =
            edit.inside_json().as_deref().filter(|_| edit.spelling() == Some(Spelling::Json)) =>
        {
            format!("write {} in {path} in the live form", path_text(&inner.path))
        }
        _ if matches!(edit.spelling(), Some(Spelling::Json)) => {
            format!("write {path} in the live layout, for which jsonencode() usually does")
        }
        ([live], [desired]) if live.text().is_some() && live.text() == desired.text().map(str::trim) => {
            format!("trim the white space around {path}")
        }
        _ if matches!(edit.spelling(), Some(Spelling::Order)) => {
            format!("list {path} in the live order")
        }
        ([live], _)
            if !live.has_secret()
                && live
                    .scalar_text()
                    .is_some_and(|text| text.len() <= 60 && !text.contains('\n') && !patterns::is_unique(text)) =>
        {
            if edit.of_elements {
                format!("write {} in {path} as {live}", side(&edit.added))
            } else {
                format!("set {path} = {live}")
            }
        }
        ([], [_]) => format!("remove {path}"),
        _ => format!("write {path} in the live form"),
    }
}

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

fn by_hand(evidence: &Evidence, problem: &Problem, manual: &Manual) -> String {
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
