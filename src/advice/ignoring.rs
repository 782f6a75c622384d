//! Leaving a value to somebody else, which is the last resort wherever there is a cure.

use super::access;
use super::remedy::{Cure, Harmless, Loss, Manual, Remedy};
use super::switches;
use crate::compare::Edit;
use crate::diagnosis::attribute::{Role, role_by_name};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Clue, Part, Recurrence, Shape};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::snapshot::Value;

pub fn against_writer(evidence: &Evidence, problem: &Problem, seen: &Recurrence) -> Vec<Remedy> {
    let root = &problem.roots[0];
    let run = root.last_run().unwrap_or(0);
    if root.edits.iter().any(|edit| access::may_be_opened(evidence.attributes(root.id, run), edit)) {
        return vec![Remedy::manual(Manual::StopWriter { opens_access: true })];
    }
    let mut remedies = switches::for_root(evidence, root);
    if seen.shape == Shape::Vanishes {
        let respelled =
            seen.clues.has(Clue::KeyHasCapitals).then(|| mail_addresses(evidence.seen(root.id, run).desired()));
        let edits = respelled.filter(|edits| !edits.is_empty());
        remedies.extend(edits.map(|edits| {
            Remedy::giving_up(
                Loss::DeclaredValues(edits.clone()),
                Cure::WriteLive { instance: root.id, edits, in_place: false },
            )
        }));
        remedies.push(Remedy::manual(Manual::StopDeleter));
    } else {
        remedies.extend(changes_of(evidence, &problem.roots));
        remedies.push(Remedy::manual(Manual::StopWriter { opens_access: false }));
    }
    remedies
}

/// Services keep mail addresses in lower case. A prefix such as `serviceAccount:` stays as it is.
fn mail_addresses(desired: &Value) -> Vec<Edit> {
    let respelled = desired.entries().iter().filter_map(|(name, value)| {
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
    let changes: Vec<_> = changes.collect();
    if changes.iter().any(|(_, edit)| access::is_wide_open(edit)) { Vec::new() } else { these(evidence, changes, None) }
}

/// What other resources in view declare, where that is what is ignored.
pub struct RivalsPart {
    /// They have lost it without noticing, and must be written again.
    pub restored: Vec<InstanceId>,
}

pub fn these(evidence: &Evidence, changes: Vec<(InstanceId, Edit)>, rivals: Option<RivalsPart>) -> Vec<Remedy> {
    let is_undeclared = |(id, edit): &(InstanceId, Edit)| {
        edit.added.is_empty()
            && evidence.current(*id).is_some_and(|(run, desired)| {
                desired.at(&edit.path).is_blank()
                    || (edit.removed.is_empty() && !evidence.attributes(*id, run).is_configured(&edit.path))
            })
    };
    // On what the provider computes, `ignore_changes` is an error or does nothing.
    let is_settable = |change @ (id, edit): &(InstanceId, Edit)| {
        evidence.current(*id).is_some_and(|(run, desired)| {
            let attributes = evidence.attributes(*id, run);
            let top = &edit.path[..edit.path.len().min(1)];
            let is_left_empty = is_undeclared(change) && (desired.at(top).is_blank() || edit.removed.is_empty());
            let may_be_dynamic = !attributes.has_source() && matches!(desired.at(top), Value::List(_));
            // A value that the plan sets and the configuration does not is a default, unless it is a merged map.
            let is_a_default = desired.at(top).scalar_text().is_some();
            !top.is_empty()
                && !attributes.is_read_only(&edit.path)
                && (attributes.block.is_none()
                    || attributes.is_configured(top)
                    || is_left_empty
                    || is_a_default
                    || may_be_dynamic)
        })
    };
    let attributes = |id: InstanceId| evidence.current(id).map(|(run, _)| evidence.attributes(id, run));
    let is_a_key = |(id, edit): &(InstanceId, Edit)| {
        let map = &edit.path[..edit.path.len().saturating_sub(1)];
        !edit.of_elements
            && evidence.current(*id).is_some_and(|(_, desired)| desired.at(&edit.path).is_null())
            && map.last().is_some_and(|name| role_by_name(name) == Role::Tags)
    };
    // An explicit `[]` declares that there is to be nothing.
    let is_left_out = |(id, edit): &(InstanceId, Edit)| {
        attributes(*id).is_some_and(|attributes| attributes.block.is_some() && !attributes.is_configured(&edit.path))
    };
    let is_another_key = |(id, edit): &(InstanceId, Edit)| {
        let desired = evidence.current(*id).map(|(_, desired)| desired).unwrap_or(&Value::Null);
        edit.path.split_last().is_some_and(|(key, map)| {
            !map.is_empty() && matches!(desired.at(map), Value::Map(_)) && desired.at(map).get(key).is_null()
        })
    };
    let harmless = match () {
        () if !changes.iter().all(is_undeclared) => None,
        () if changes.iter().all(is_a_key) => Some(Harmless::UndeclaredTagIgnored),
        () => (rivals.is_some() && changes.iter().all(|change| is_left_out(change) || is_another_key(change)))
            .then_some(Harmless::LeavesRivalAlone),
    };
    let loss = Loss::Enforcement(changes.iter().map(|(_, edit)| edit.clone()).collect());
    let remedy = |cure: Cure| match harmless {
        Some(why) => Remedy::safe(why, cure),
        None => Remedy::giving_up(loss.clone(), cure),
    };
    // The provider's setting would blind a rival too.
    let in_provider = in_provider(evidence, &changes).filter(|_| rivals.is_none());
    let restored = rivals.map(|rivals| rivals.restored).unwrap_or_default();
    let in_block =
        (!changes.is_empty() && changes.iter().all(is_settable)).then_some(Cure::Ignore { changes, restored });
    in_block.into_iter().chain(in_provider).map(remedy).collect()
}

fn in_provider(evidence: &Evidence, changes: &[(InstanceId, Edit)]) -> Option<Cure> {
    let (instance, _) = *changes.first()?;
    let covers = |setting: &crate::catalog::ProviderIgnore| {
        changes.iter().all(|(id, edit)| {
            *id == instance && setting.key_of(&evidence.address(*id).resource_type, &edit.path).is_some()
        })
    };
    let setting = evidence.catalog.provider_ignores.iter().position(covers)?;
    let keys = changes.iter().filter_map(|(_, edit)| edit.path.last().cloned()).collect();
    Some(Cure::IgnoreInProvider { instance, setting, keys })
}
