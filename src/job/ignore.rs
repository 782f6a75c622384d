//! The `[[ignore]]` entries of `tfflap.toml`.

use chrono::NaiveDate;
use wildmatch::WildMatch;

use crate::project::settings::Ignore;
use crate::report::Report;
use crate::report::finding::{Finding, Subject};
use crate::report::standing::Ignored;

/// `is_whole` says that the report covers every workspace, so that an entry without a finding is of no use.
pub fn apply(entries: &[Ignore], report: &mut Report, today: NaiveDate, is_whole: bool) {
    let is_used: Vec<bool> =
        entries.iter().map(|entry| report.findings.iter().any(|finding| covers(entry, finding))).collect();
    for (entry, is_used) in entries.iter().zip(is_used) {
        let name = entry.id.as_deref().or(entry.address.as_deref()).unwrap_or_default();
        let is_in_view = entry.workspace.as_ref().map_or(is_whole, |pattern| {
            report.workspaces.iter().any(|workspace| !workspace.neighbour && matches(pattern, &workspace.name))
        });
        match entry.expires.filter(|last_day| *last_day < today) {
            Some(last_day) => report
                .warnings
                .push(format!("tfflap.toml: the ignore of {name} expired on {last_day}. Renew it or remove it")),
            None if !is_used => report.warnings.extend(
                is_in_view
                    .then(|| format!("tfflap.toml: the ignore of {name} is unused: it matches no finding. Remove it")),
            ),
            None => {
                let ignored = report.findings.extract_if(.., |finding| covers(entry, finding));
                report.ignored.extend(ignored.map(|finding| Ignored {
                    id: finding.id,
                    title: finding.title,
                    reason: entry.reason.clone(),
                }));
            }
        }
    }
}

pub fn matches(pattern: &str, text: &str) -> bool {
    WildMatch::new(pattern).matches(text)
}

fn covers(entry: &Ignore, finding: &Finding) -> bool {
    // Ignoring one attribute must not hide a finding that is about others too.
    let is_all_about = |root: &Subject, pattern: &str| {
        let paths: Vec<_> = finding
            .values
            .iter()
            .filter(|change| change.address == root.address)
            .map(|change| &change.attribute)
            .collect();
        [paths, root.attributes.iter().collect()]
            .iter()
            .any(|names| !names.is_empty() && names.iter().all(|name| matches(pattern, name)))
    };
    let names = |root: &Subject| {
        entry.workspace.as_ref().is_none_or(|pattern| matches(pattern, &root.workspace))
            && entry.address.as_ref().is_none_or(|pattern| matches(pattern, &root.address))
            && entry.attribute.as_ref().is_none_or(|pattern| is_all_about(root, pattern))
    };
    entry.id.as_ref().is_none_or(|id| finding.id.starts_with(id)) && finding.roots.iter().any(names)
}
