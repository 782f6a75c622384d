//! The lines and lists that follow the headline.

use std::collections::BTreeSet;

use super::finding::{Finding, NextStep, Status};
use super::fold::fold;
use super::job::{Alarm, Comparison, Counts, MENDED, Unplanned, by_problem, is_owned_by};
use super::latest::{Latest, PlannedChange, Suspect};
use super::model::Report;
use super::wording::{count, list};

impl Report {
    pub fn keep_only(&mut self, owners: &[String]) {
        let of_others =
            self.findings.iter().filter(|finding| finding.is_problem() && !is_owned_by(owners, &finding.owners));
        self.problems_of_others = fold(of_others).len();
        self.findings.retain(|finding| is_owned_by(owners, &finding.owners));
        self.ignored.retain(|ignored| is_owned_by(owners, &ignored.finding.owners));
        self.fixed.retain(|life| is_owned_by(owners, &life.alarm.owners));
        self.baseline = self.baseline.take().map(|Comparison { name, mut resolved, .. }| {
            resolved.retain(|alarm| is_owned_by(owners, &alarm.owners));
            Comparison::new(name, &self.findings, resolved)
        });
        self.owners = owners.to_vec();
    }

    /// The lines below the headline: coverage, baseline, what is mended or ignored, and what an all-clear did not see.
    pub fn notices(&self) -> Vec<String> {
        let mut lines = self.gaps();
        if let Some(coverage) = &self.coverage {
            let part = |word: &str, workspaces: &[Unplanned]| match workspaces.len() {
                0 => String::new(),
                number => format!(", {number} {word} ({})", list(workspaces.iter().map(|each| &each.workspace))),
            };
            lines.push(format!(
                "{} of {} planned{}{}",
                coverage.planned,
                coverage.total,
                part("failed", &coverage.failed),
                part("stale", &coverage.stale)
            ));
        }
        lines.extend(self.baseline.iter().map(
            |Comparison { name, problems: Counts { new, ongoing, resolved }, .. }| {
                format!("{new} new, {ongoing} ongoing, {resolved} resolved against baseline {name}")
            },
        ));
        let mended = fold(self.findings.iter().filter(|finding| finding.status == Status::Mended)).len();
        lines.extend((mended > 0).then(|| format!("{mended} {MENDED}: the source is ahead of the latest plan")));
        lines.extend(
            (!self.ignored.is_empty())
                .then(|| format!("{} ignored by tfflap.toml", count(self.ignored.len(), "finding"))),
        );
        lines.extend((!self.owners.is_empty()).then(|| format!("Showing only --owner {}", list(&self.owners))));
        lines.extend((self.problems_elsewhere > 0).then(|| {
            format!("Left out: {} that this change does not touch", count(self.problems_elsewhere, "problem"))
        }));
        lines.extend(self.blind_spots());
        lines
    }

    /// The baseline's problems that have no finding left to show them as resolved, each as its first alarm.
    pub(super) fn vanished(&self) -> Vec<Alarm> {
        let resolved = self.baseline.iter().flat_map(|baseline| &baseline.resolved);
        let ids: BTreeSet<_> = self.findings.iter().map(|finding| &finding.id).collect();
        let gone = resolved.filter(|gone| !ids.contains(&gone.id));
        let as_one = |alarms: Vec<&Alarm>| match alarms[..] {
            [lead, _, ..] => {
                Some(Alarm { title: format!("{} The same in {} more.", lead.title, alarms.len() - 1), ..lead.clone() })
            }
            _ => alarms.first().copied().cloned(),
        };
        by_problem(gone).into_iter().filter_map(as_one).collect()
    }
}

/// As many as a person would read.
const MOST_SHOWN: usize = 20;

/// The changes as people are shown them.
pub struct Listed<'a> {
    pub heading: &'static str,
    pub lines: Vec<String>,
    pub next_step: Option<&'a NextStep>,
}

impl Report {
    /// An alarm says more than these do, and an audit lists the changes itself.
    fn is_all_clear(&self) -> bool {
        self.audit.is_none() && !self.findings.iter().any(Finding::is_problem)
    }

    pub(super) fn listed_changes(&self) -> Option<Listed<'_>> {
        let Latest { changes, total, next_step, .. } = &self.latest;
        let line = |change: &PlannedChange| {
            let part = |is_shown: bool, text: String| if is_shown { text } else { String::new() };
            let PlannedChange { workspace, address, mark, attributes, applied } = change;
            [
                format!("{mark} {address}"),
                part(self.workspaces.len() > 1, format!(" in {workspace}")),
                part(!attributes.is_empty(), format!(": {}", list(attributes))),
                part(*applied, " (applied)".to_owned()),
            ]
            .concat()
        };
        let more = (*total > MOST_SHOWN).then(|| format!("and {} more", total - MOST_SHOWN));
        (self.is_all_clear() && *total > 0).then(|| Listed {
            heading: "Planned in the latest run, and not known to recur",
            lines: changes.iter().take(MOST_SHOWN).map(line).chain(more).collect(),
            next_step: next_step.as_ref(),
        })
    }

    pub(super) fn suspects(&self) -> Option<Listed<'_>> {
        let name = |Suspect { workspace, address, attribute, .. }: &Suspect| {
            let place = if self.workspaces.len() > 1 { format!(" in {workspace}") } else { String::new() };
            format!("{attribute} of {address}{place}")
        };
        let by_reason = super::fold::gather(&self.latest.suspects, |suspect| &suspect.why);
        let lines: Vec<_> = by_reason
            .into_iter()
            .take(MOST_SHOWN)
            .map(|(why, all)| format!("{}: {why}", list(all.into_iter().map(name))))
            .collect();
        (!lines.is_empty()).then_some(Listed {
            heading: "Suspects: if one of these comes back after an apply, this may be why",
            lines,
            next_step: None,
        })
    }

    /// The weightiest reason not to take it for a clean bill of health.
    pub(super) fn limit_of_the_all_clear(&self) -> Option<String> {
        let unplanned = self.coverage.as_ref().map_or(0, |coverage| coverage.total - coverage.planned);
        let gap = (unplanned > 0)
            .then(|| format!("That says nothing of today in {} with no recent plan.", count(unplanned, "workspace")));
        gap.or_else(|| self.blind_spots().into_iter().next())
    }

    /// What an all-clear does not cover.
    pub(super) fn blind_spots(&self) -> Vec<String> {
        let gaps = [
            (&self.latest.without_plan, "No plan was given", "most changes that come back cannot be seen"),
            (&self.latest.without_apply, "No apply was seen", "these runs cannot show that a change stays"),
        ];
        let line = |(workspaces, gap, effect): (&Vec<String>, &str, &str)| match workspaces.len() {
            all if all == self.workspaces.len() => format!("{gap}, so {effect}."),
            _ => format!("{gap} in {}, so {effect} there.", list(workspaces)),
        };
        gaps.into_iter().filter(|(workspaces, ..)| !workspaces.is_empty() && self.is_all_clear()).map(line).collect()
    }
}
