//! Leaving a value to somebody else, which is the last resort wherever there is a cure.

use super::access;
use super::remedy::{Cure, Manual, Remedy};
use super::values;
use crate::compare::Edit;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Part, Recurrence, Shape};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::snapshot::Value;

pub fn against_writer(evidence: &Evidence, problem: &Problem, seen: &Recurrence) -> Vec<Remedy> {
    let root = &problem.roots[0];
    let run = root.last_run().unwrap_or(0);
    if root.edits.iter().any(|edit| access::may_be_opened(evidence.attributes(root.id, run), edit)) {
        return vec![Remedy::manual(Manual::StopWriter { opens_access: true })];
    }
    let mut remedies = values::switches(evidence, root);
    if seen.shape == Shape::Vanishes {
        let respelled = seen.may_be_overlooked.then(|| mail_addresses(evidence.seen(root.id, run).wanted()));
        let edits = respelled.filter(|edits| !edits.is_empty());
        remedies.extend(
            edits.map(|edits| Remedy::giving_up(Cure::WriteLive { instance: root.id, edits, in_place: false })),
        );
        remedies.push(Remedy::manual(Manual::StopDeleter));
    } else {
        remedies.extend(changes_of(evidence, &problem.roots));
        remedies.push(Remedy::manual(Manual::StopWriter { opens_access: false }));
    }
    remedies
}

/// Services keep mail addresses in lower case. A prefix such as `serviceAccount:` stays as it is.
fn mail_addresses(wanted: &Value) -> Vec<Edit> {
    let respelled = wanted.entries().iter().filter_map(|(name, value)| {
        let text = value.text().filter(|text| text.contains('@') && !text.contains(' ') && !value.has_secret())?;
        let (prefix, address) = text.split_at(text.rfind(':').unwrap_or(0));
        let removed = Value::Text(format!("{prefix}{}", address.to_lowercase()).into());
        (removed != *value).then(|| Edit {
            path: vec![name.clone()],
            removed: vec![removed].into(),
            added: vec![value.clone()].into(),
            ..Edit::default()
        })
    });
    respelled.collect()
}

/// In the block, and failing that in the provider.
pub fn changes_of(evidence: &Evidence, roots: &[Part]) -> Vec<Remedy> {
    let changes = roots.iter().flat_map(|root| root.edits.iter().map(|edit| (root.id, edit.clone())));
    these(evidence, changes.collect(), Vec::new())
}

pub fn these(evidence: &Evidence, changes: Vec<(InstanceId, Edit)>, restored: Vec<InstanceId>) -> Vec<Remedy> {
    let is_undeclared = |(id, edit): &(InstanceId, Edit)| {
        edit.added.is_empty()
            && evidence.current(*id).is_some_and(|(run, wanted)| {
                wanted.at(&edit.path).is_blank()
                    || (edit.removed.is_empty() && !evidence.attributes(*id, run).is_configured(&edit.path))
            })
    };
    // On what the provider computes, `ignore_changes` is an error or does nothing.
    let is_settable = |change @ (id, edit): &(InstanceId, Edit)| {
        evidence.current(*id).is_some_and(|(run, wanted)| {
            let attributes = evidence.attributes(*id, run);
            let top = &edit.path[..edit.path.len().min(1)];
            let is_left_empty = is_undeclared(change) && (wanted.at(top).is_blank() || edit.removed.is_empty());
            let may_be_dynamic = !attributes.has_source() && matches!(wanted.at(top), Value::List(_));
            // A value that the plan sets and the configuration does not is a default, unless it is a merged map.
            let is_a_default = wanted.at(top).scalar_text().is_some();
            !top.is_empty()
                && !attributes.is_read_only(&edit.path)
                && (attributes.block.is_none()
                    || attributes.is_configured(top)
                    || is_left_empty
                    || is_a_default
                    || may_be_dynamic)
        })
    };
    let is_safe = changes.iter().all(is_undeclared);
    let in_provider = in_provider(evidence, &changes).map(|cure| Remedy::safe_if(is_safe, cure));
    let in_block =
        (!changes.is_empty() && changes.iter().all(is_settable)).then_some(Cure::Ignore { changes, restored });
    in_block.map(|cure| Remedy::safe_if(is_safe, cure)).into_iter().chain(in_provider).collect()
}

fn in_provider(evidence: &Evidence, changes: &[(InstanceId, Edit)]) -> Option<Cure> {
    let (instance, _) = *changes.first()?;
    let covers = |setting: &crate::catalog::ProviderIgnore| {
        changes
            .iter()
            .all(|(id, edit)| *id == instance && setting.key_of(&evidence.address(*id).kind, &edit.path).is_some())
    };
    let setting = evidence.catalog.provider_ignores.iter().position(covers)?;
    let keys = changes.iter().filter_map(|(_, edit)| edit.path.last().cloned()).collect();
    Some(Cure::IgnoreInProvider { instance, setting, keys })
}
