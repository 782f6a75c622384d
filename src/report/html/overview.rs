//! The table of workspaces.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};

use super::{Tier, tally};
use crate::report::finding::{Finding, Verdict};
use crate::report::fold::{Entry, fold};
use crate::report::{Report, WorkspaceSummary};

pub struct Overview<'a> {
    /// By name.
    pub rows: Vec<Row<'a>>,
}

#[derive(Default)]
pub struct Row<'a> {
    /// What the filter knows the workspace by, as a name may hold any separator.
    pub key: usize,
    pub name: &'a str,
    /// None for a workspace that only the coverage knows of.
    pub summary: Option<&'a WorkspaceSummary>,
    /// `failed` or `stale`.
    pub gap: Option<&'static str>,
    pub last_run: Option<DateTime<Utc>>,
    /// One for each problem.
    pub findings: Vec<&'a Finding>,
}

pub fn workspaces_of(finding: &Finding) -> BTreeSet<&str> {
    finding.roots.iter().chain(&finding.affected).map(|subject| &*subject.workspace).collect()
}

impl<'a> Overview<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut rows = BTreeMap::<&str, Row>::new();
        for summary in &report.workspaces {
            rows.insert(&summary.name, Row { summary: Some(summary), last_run: summary.last_run, ..Row::default() });
        }
        for (gap, all) in report.coverage.iter().flat_map(|each| [("stale", &each.stale), ("failed", &each.failed)]) {
            for unplanned in all {
                let row = rows.entry(&unplanned.workspace).or_default();
                row.gap = Some(gap);
                row.last_run = row.last_run.or(unplanned.last_planned);
            }
        }
        for Entry { lead, others } in fold(&report.findings) {
            let mut counted = BTreeSet::new();
            for finding in [lead].into_iter().chain(others) {
                let names = workspaces_of(finding).into_iter().filter(|name| counted.insert(*name));
                names.for_each(|name| rows.entry(name).or_default().findings.push(finding));
            }
        }
        Self { rows: rows.into_iter().enumerate().map(|(key, (name, row))| Row { key, name, ..row }).collect() }
    }

    pub fn key(&self, name: &str) -> Option<usize> {
        self.rows.binary_search_by_key(&name, |row| row.name).ok()
    }

    pub fn worst_first(&self) -> Vec<&Row<'a>> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_cached_key(|row| {
            Reverse((row.gap == Some("failed"), row.of(Tier::Problem).count(), row.gap, row.findings.len()))
        });
        rows
    }
}

impl Row<'_> {
    fn of(&self, tier: Tier) -> impl Iterator<Item = &Finding> {
        self.findings.iter().copied().filter(move |finding| Tier::of(finding) == tier)
    }

    pub fn active(&self) -> BTreeMap<Verdict, usize> {
        tally(self.of(Tier::Problem).chain(self.of(Tier::Note)))
    }

    pub fn mended(&self) -> usize {
        self.of(Tier::Mended).count()
    }

    pub fn resolved(&self) -> usize {
        self.of(Tier::Resolved).count()
    }
}
