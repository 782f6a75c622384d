//! One finding: a sentence, what to do, and then the evidence.

use askama::Template;

use super::graph::{self, Graph};
use super::grid::Grid;
use super::overview::{Overview, workspaces_of};
use super::parts::{Tier, ending, listed, minute, owners_of, rest};
use super::prose;
use super::safety::is_web_address;

use crate::report::Report;
use crate::report::finding::{Finding, Status};
use crate::report::job::MENDED;
use crate::report::terminal::symbol;

#[derive(Template)]
#[template(path = "finding.html", config = "src/report/html/askama.toml")]
pub struct Card<'a> {
    report: &'a Report,
    finding: &'a Finding,
    /// How the findings that are folded under it differ.
    members: Vec<String>,
    workspaces: Vec<&'a str>,
    workspace_keys: Vec<usize>,
    owner_keys: Vec<usize>,
    grids: Vec<Grid<'a>>,
    graph: Graph,
    starts_open: bool,
}

impl<'a> Card<'a> {
    /// `owners` are all of the page's, in order.
    pub fn new(
        report: &'a Report,
        finding: &'a Finding,
        members: Vec<String>,
        overview: &Overview,
        owners: &[&str],
        starts_open: bool,
    ) -> Self {
        let workspaces = Vec::from_iter(workspaces_of(finding));
        Self {
            report,
            finding,
            members,
            workspace_keys: workspaces.iter().filter_map(|name| overview.key(name)).collect(),
            owner_keys: owners_of(finding).filter_map(|name| owners.binary_search(&name).ok()).collect(),
            workspaces,
            grids: Grid::all(finding),
            graph: Graph::new(finding),
            starts_open,
        }
    }

    /// The class that colours it.
    fn tone(&self) -> &'static str {
        match Tier::of(self.finding) {
            _ if self.finding.needs_action() => "bad",
            Tier::Resolved => "good",
            _ => "warn",
        }
    }

    /// How far the fix can be trusted, with its tone.
    fn proof(&self) -> (&'static str, String) {
        match (self.finding.fix.has_patch, self.finding.fix.verified_at) {
            (true, Some(at)) => ("good", format!("patch verified by a plan on {}", at.date_naive())),
            (true, None) => ("warn", "patch not verified".to_owned()),
            (false, _) => ("plain", "no patch".to_owned()),
        }
    }

    fn fix_command(&self) -> Option<String> {
        self.report.patch_command(self.finding)
    }

    fn explain_command(&self) -> String {
        self.report.command(["explain", &self.finding.id])
    }

    /// Of the latest run that shows it, and whether that may be a link.
    fn job(&self) -> Option<(&str, bool)> {
        self.finding.last_recorded.as_ref()?.url.as_deref().map(|url| (url, is_web_address(url)))
    }
}

/// The element for a line of a diff.
fn diff_tag(line: &str) -> &'static str {
    match line.as_bytes().first() {
        Some(b'-') => "del",
        Some(b'+') => "ins",
        _ => "span",
    }
}
