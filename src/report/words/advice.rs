//! What to say of a remedy.

use std::collections::BTreeSet;

use super::{conflict, loss, manual};
use crate::advice::{Addition, Cure, Effect, Manual, Remedy};
use crate::catalog::PatchEdit;
use crate::compare::Edit;
use crate::compare::Spelling;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Observed, Shape};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::report::finding::Advice;
use crate::report::wording::{list, paths, side, sides};
use crate::snapshot::schema::Collection;
use crate::snapshot::{Value, path_text, patterns};

const FORGET_FIRST: &str = "Destroying either resource deletes what is live. Use a removed block with destroy = false, and import what you move.";

pub fn advice(evidence: &Evidence, problem: &Problem, remedy: Remedy) -> Advice {
    let workspaces: BTreeSet<_> = problem.roots.iter().map(|root| root.id.workspace).collect();
    let name = |id: &InstanceId| match workspaces.iter().all(|workspace| *workspace == id.workspace) {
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
            let others = names(others);
            let forget = format!("take {others} out of the source and the state, without destroying anything");
            let additions: BTreeSet<_> = additions.iter().map(|each| addition(each, &others)).collect();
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
        Cure::Manual(manual) => manual::by_hand(evidence, problem, manual),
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
