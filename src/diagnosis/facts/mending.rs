//! Edits that the source has and the latest plan has not seen yet. Each needs positive evidence, as a finding that
//! is wrongly taken for mended goes silent.

use crate::compare::{Edit, same};
use crate::diagnosis::fleet::{Fleet, InstanceId};
use crate::snapshot::Value;

/// Whether the source no longer asks for this edit.
pub fn has_mended(fleet: &Fleet, id: InstanceId, edit: &Edit) -> bool {
    fleet.source(id.workspace).is_some()
        && (is_removed(fleet, id) || is_now_ignored(fleet, id, edit) || now_says_what_is_live(fleet, id, edit))
}

pub fn is_removed(fleet: &Fleet, id: InstanceId) -> bool {
    fleet.source(id.workspace).is_some_and(|source| source.has_dropped(fleet.address(id)))
}

/// The latest plan sets the argument, and the source does not.
pub fn is_unset(fleet: &Fleet, id: InstanceId, name: &str) -> bool {
    let planned = fleet.history(id.workspace).configuration().and_then(|module| module.block(fleet.address(id)));
    let written = fleet.source(id.workspace).and_then(|source| source.as_written(fleet.address(id)));
    planned
        .zip(written)
        .is_some_and(|(planned, written)| planned.arguments.contains_key(name) && !written.arguments.contains_key(name))
}

pub fn is_now_ignored(fleet: &Fleet, id: InstanceId, edit: &Edit) -> bool {
    let (Some(source), Some((run, desired))) = (fleet.source(id.workspace), fleet.current(id)) else { return false };
    let (attributes, top) = (fleet.attributes(id, run), &edit.path[..edit.path.len().min(1)]);
    // It has no effect on what the provider computes, and may name another element of a list than the one that changes.
    let can_be_ignored =
        !attributes.is_read_only(&edit.path) && (attributes.is_configured(top) || edit.added.is_empty());
    let covers = |ignored: &Vec<String>| {
        ignored.iter().map(String::as_str).eq(edit.path.iter().take(ignored.len()).map(|name| &**name))
            && (1..ignored.len()).all(|depth| desired.at(&edit.path[..depth]).elements().len() <= 1)
    };
    !top.is_empty()
        && can_be_ignored
        && source.as_written(fleet.address(id)).is_some_and(|block| block.ignore_changes.iter().any(covers))
}

fn now_says_what_is_live(fleet: &Fleet, id: InstanceId, edit: &Edit) -> bool {
    let Some(written) = fleet.model(id.workspace).and_then(|model| model.written(fleet.address(id), edit)) else {
        return false;
    };
    let is_written = |value: &Value| !written.giving(value).is_empty();
    let is_decided = written.arguments.iter().all(|argument| argument.constant().is_some() && !argument.is_presumed());
    match &edit.path[..] {
        [name] if edit.removed.is_empty() => is_unset(fleet, id, name),
        _ if edit.removed.is_empty() || !is_decided => false,
        _ => edit.removed.iter().all(is_written) && !edit.added.iter().any(is_written),
    }
}

/// What is desired, with the source's own literals in the place of the top-level values that differ from them.
pub fn as_written(fleet: &Fleet, id: InstanceId, desired: &Value) -> Value {
    let body = fleet.model(id.workspace).and_then(|model| model.body(fleet.address(id)));
    let literals = body.and_then(|body| body.entries()).into_iter().flatten().filter_map(|(name, value)| {
        let (name, written) = (name.text()?, value.node()?.expression()?);
        let (is_in_place, planned) = (written.is_bool() || written.as_str().is_some(), desired.get(&name));
        (is_in_place && !planned.has_secret() && !same(&value.value(), planned)).then(|| (name, value.value()))
    });
    Value::map(literals.chain(desired.entries().iter().cloned()))
}
