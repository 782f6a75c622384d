//! The provider versions that fixed a diff in the attribute that recurs.

use super::remedy::{Manual, Remedy, Upgrade};
use crate::catalog::{FixedDiff, fixed_diffs, provider_of};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::Name;
use crate::source::locked_provider;

/// One attribute may have been mended several times.
const MOST_FIXES: usize = 3;

/// The fixes that the version in use lacks, or where that is not known the latest, if it is recent.
/// `setting` is that of the provider which has a part in the diff.
pub fn upgrades<'a>(
    evidence: &Evidence,
    id: InstanceId,
    paths: impl Iterator<Item = &'a [Name]>,
    setting: Option<&Name>,
) -> Vec<Upgrade> {
    let resource_type = &evidence.address(id).resource_type;
    let provider = provider_of(resource_type);
    let mut fixes: Vec<_> = paths.flat_map(|path| fixed_diffs(resource_type, path)).collect();
    fixes.extend(setting.into_iter().flat_map(|setting| fixed_diffs(provider, std::slice::from_ref(setting))));
    if fixes.is_empty() {
        return Vec::new();
    }
    fixes.sort_by(|a, b| natord::compare(a.version, b.version));
    fixes.dedup_by_key(|fix| fix.version);
    let (locked, constraints) =
        evidence.source(id.workspace).and_then(|source| locked_provider(&source.root, provider)).unzip();
    let mut runs = evidence.history(id.workspace).runs.iter().rev();
    let in_use = locked.or_else(|| runs.find_map(|run| Some(run.versions().get(provider)?.to_string())));
    match &in_use {
        Some(version) => fixes.retain(|fix| natord::compare(version, fix.version).is_lt()),
        None => {
            fixes.drain(..fixes.len() - 1);
            fixes.retain(|fix| fix.is_recent(provider));
        }
    }
    let upgrade = |fix: FixedDiff| Upgrade {
        provider: provider.to_owned(),
        in_use: in_use.clone(),
        constraint: constraints.clone().flatten().map(|written| (written.clone(), allows(&written, fix.version))),
        fix,
    };
    fixes.into_iter().take(MOST_FIXES).map(upgrade).collect()
}

impl From<Upgrade> for Remedy {
    fn from(upgrade: Upgrade) -> Self {
        Remedy::manual(Manual::Upgrade(upgrade))
    }
}

/// As Terraform reads a version constraint.
fn allows(constraints: &str, version: &str) -> bool {
    let numbers = |text: &str| text.trim().split('.').map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
    let version = numbers(version);
    constraints.split(',').all(|each| {
        let (operator, bound) = each.split_at(each.find(|letter: char| letter.is_ascii_digit()).unwrap_or(0));
        let written = numbers(bound);
        let whole: Vec<_> = written.iter().copied().chain([0; 3]).take(3).collect();
        match operator.trim() {
            "~>" => version >= whole && version.starts_with(&written[..written.len().saturating_sub(1)]),
            ">=" => version >= whole,
            ">" => version > whole,
            "<=" => version <= whole,
            "<" => version < whole,
            "!=" => version != whole,
            _ => version == whole,
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_constraint_is_read_as_terraform_reads_it() {
        let allowed = ["~> 5.12", ">= 4.0.0, < 6.0.0", "5.18.0", "!= 5.17.0", "> 5", "<= 5.18"];
        assert!(allowed.iter().all(|constraint| super::allows(constraint, "5.18.0")));
        assert!(["~> 5.12.0", "~> 4.0", "5.12.0", ">= 4.0, < 5.18"].iter().all(|each| !super::allows(each, "5.18.0")));
    }
}
