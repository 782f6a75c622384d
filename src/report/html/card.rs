//! One finding, ready for its template.

use super::Tier;
use super::graph::Graph;
use super::grid::Grid;
use super::overview::{Overview, workspaces_of};
use super::safety::is_web_address;
use crate::report::finding::Finding;
use crate::report::standing::provenance;
use crate::snapshot::Provenance;

pub struct Card<'a> {
    pub finding: &'a Finding,
    pub workspaces: Vec<&'a str>,
    pub workspace_keys: Vec<usize>,
    pub grids: Vec<Grid<'a>>,
    pub graph: Graph,
}

/// The job that recorded a run.
pub struct Job<'a> {
    pub label: &'static str,
    pub text: String,
    pub link: Option<&'a str>,
}

impl<'a> Card<'a> {
    pub fn new(finding: &'a Finding, overview: &Overview) -> Self {
        let workspaces = Vec::from_iter(workspaces_of(finding));
        Self {
            finding,
            workspace_keys: workspaces.iter().filter_map(|name| overview.key(name)).collect(),
            workspaces,
            grids: Grid::all(finding),
            graph: Graph::new(finding),
        }
    }

    /// The class that colours it.
    pub fn tone(&self) -> &'static str {
        match Tier::of(self.finding) {
            Tier::Problem if self.finding.needs_action() => "bad",
            Tier::Problem | Tier::Mended | Tier::Note => "warn",
            Tier::Resolved => "good",
        }
    }

    pub fn jobs(&self) -> Vec<Job<'a>> {
        let Finding { first_recorded: first, last_recorded: last, .. } = self.finding;
        let job = |label, recorded: &'a Provenance| {
            let link = recorded.url.as_deref().filter(|url| is_web_address(url));
            let url = recorded.url.clone().filter(|_| link.is_none());
            Job { label, text: provenance(&Provenance { url, ..recorded.clone() }), link }
        };
        let latest = last.iter().filter(|_| first != last).map(|recorded| job("Latest", recorded));
        first.iter().map(|recorded| job("First", recorded)).chain(latest).collect()
    }
}

/// The element for a line of a diff.
pub fn diff_tag(line: &str) -> &'static str {
    match line.as_bytes().first() {
        Some(b'-') => "del",
        Some(b'+') => "ins",
        _ => "span",
    }
}
