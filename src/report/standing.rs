//! How a job stands, apart from its findings.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Report;
use crate::report::finding::{Mark, Verdict};
use crate::report::wording::{count, list};
use crate::snapshot::Provenance;

#[derive(Serialize, JsonSchema)]
pub struct Ignored {
    pub id: String,
    pub title: String,
    pub reason: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Coverage {
    pub total: usize,
    pub planned: usize,
    /// Their latest scan could not plan them.
    pub failed: Vec<Unplanned>,
    /// They have no recent plan.
    pub stale: Vec<Unplanned>,
}

#[derive(Serialize, JsonSchema)]
pub struct Unplanned {
    pub workspace: String,
    pub last_planned: Option<DateTime<Utc>>,
}

/// The alarms that need action, against a baseline.
#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    pub name: String,
    pub new: usize,
    pub ongoing: usize,
    pub resolved: Vec<Alarm>,
}

/// What a baseline keeps of a finding.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alarm {
    pub id: String,
    pub verdict: Verdict,
    pub title: String,
    /// The first root's comes first.
    pub workspaces: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Audit {
    /// The plan after the apply changes no resource or output, apart from what a targeted apply left out.
    pub converged: bool,
    pub answer: String,
    pub remaining: Vec<Remaining>,
    pub not_checked: Vec<String>,
}

/// A change that the plan after the apply still holds.
#[derive(Serialize, JsonSchema)]
pub struct Remaining {
    pub address: String,
    pub mark: Mark,
    /// What is made of it, where no alarm explains it.
    pub reading: Vec<String>,
}

impl Report {
    /// The lines below the headline: coverage, baseline and what is ignored.
    pub fn standing(&self) -> Vec<String> {
        let mut lines = Vec::new();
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
        lines.extend(self.baseline.iter().map(|each| {
            format!(
                "{} new, {} ongoing, {} resolved against baseline {}",
                each.new,
                each.ongoing,
                each.resolved.len(),
                each.name
            )
        }));
        lines.extend(
            (!self.ignored.is_empty())
                .then(|| format!("{} ignored by tfflap.toml", count(self.ignored.len(), "finding"))),
        );
        lines
    }
}

/// Such as `2026-12-25 02:00, commit 1a2b3c4d on main, by ci, https://…`.
pub fn provenance(recorded: &Provenance) -> String {
    let part = |before: &str, text: Option<&str>| text.map(|text| format!("{before}{text}")).unwrap_or_default();
    let commit = recorded.commit.as_deref().map(|commit| commit.get(..8).unwrap_or(commit));
    let parts = [
        part(", commit ", commit),
        part(" on ", recorded.branch.as_deref()),
        part(", by ", recorded.actor.as_deref()),
        part(", ", recorded.url.as_deref()),
    ];
    format!("recorded {}{}", recorded.at.format("%Y-%m-%d %H:%M"), parts.concat())
}
