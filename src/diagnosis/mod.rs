//! From histories to findings. This is a pure function: nothing here reads a file or a clock.

mod assemble;
mod conduct;
mod conflict;
mod detectors;
pub mod diff;
mod draft;
pub mod equivalence;
mod estate;
mod explain;
pub mod finding;
mod tracks;
mod upstream;
pub mod wording;

use crate::catalog::Catalog;
use crate::history::History;
use crate::read::KnownSecrets;
use crate::source::Source;
use draft::Drafts;
use estate::Estate;
use finding::Finding;

pub use explain::{Explanation, RunStory};

/// What is known of one workspace.
pub struct Workspace {
    pub history: History,
    pub source: Option<Source>,
}

/// The findings, worst first.
pub fn diagnose(workspaces: &[Workspace], catalog: &Catalog, secrets: &KnownSecrets) -> Vec<Finding> {
    findings(&Estate::new(workspaces, catalog, secrets))
}

/// The story of the instances that `target` names, and their findings. The error lists similar addresses.
pub fn explain(
    workspaces: &[Workspace],
    catalog: &Catalog,
    secrets: &KnownSecrets,
    target: &str,
) -> Result<(Vec<Explanation>, Vec<Finding>), Vec<String>> {
    let estate = Estate::new(workspaces, catalog, secrets);
    let mut findings = findings(&estate);
    let explanations = explain::explain(&estate, &findings, target)?;
    findings.retain(|finding| explanations.iter().any(|explanation| explanation.findings.contains(&finding.id)));
    Ok((explanations, findings))
}

/// The story of each of these instances, by exact address.
pub fn explain_all(
    workspaces: &[Workspace],
    catalog: &Catalog,
    secrets: &KnownSecrets,
    addresses: &[String],
) -> Vec<Explanation> {
    let estate = Estate::new(workspaces, catalog, secrets);
    let (findings, wanted) =
        (findings(&estate), addresses.iter().map(String::as_str).collect::<foldhash::HashSet<_>>());
    estate
        .ids()
        .filter(|id| wanted.contains(estate.address(*id).as_str()))
        .map(|id| explain::tell(&estate, &findings, id))
        .collect()
}

fn findings(estate: &Estate) -> Vec<Finding> {
    // The most specific explanation goes first, and claims the changes that it explains.
    let detectors = [
        conflict::detect,
        detectors::impure::detect,
        detectors::alternating::detect,
        detectors::recurring::detect,
        detectors::states_only::detect,
        detectors::waiting::detect,
    ];
    let mut drafts = Drafts::default();
    detectors.iter().for_each(|detect| detect(estate, &mut drafts));
    assemble::assemble(estate, drafts)
}
