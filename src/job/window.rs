//! Cuts old runs off a history, and keeps of them what a `clobbered` finding rests on.

use chrono::{DateTime, Utc};

use super::Gathered;
use crate::catalog::Catalog;
use crate::diagnosis::finding::{Status, Verdict};
use crate::snapshot::{Action, Content};
use crate::store::{Entry, Kind, Shelf, Stored};

/// The latest few occurrences prove all that many would.
const MOST_OCCURRENCES: usize = 3;

/// A run stays if it meets both limits.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub since: Option<DateTime<Utc>>,
    pub last: Option<usize>,
}

impl Window {
    /// How many of the shelf's first entries fall outside.
    pub fn cut(&self, shelf: &Shelf) -> usize {
        let starts = shelf.run_starts();
        let too_old = starts
            .iter()
            .take_while(|start| self.since.is_some_and(|since| shelf.entries[**start].time < since))
            .count();
        match too_old.max(starts.len().saturating_sub(self.last.unwrap_or(usize::MAX))) {
            0 => 0,
            runs => starts.get(runs).copied().unwrap_or(shelf.entries.len()),
        }
    }
}

/// `cuts` has, for each strand, the last entry to drop. Returns, for each, the evidence that stays in their place.
pub fn narrow(gathered: &mut Gathered, cuts: &[Option<Entry>], catalog: &Catalog) -> Vec<Vec<Stored>> {
    let findings =
        if cuts.iter().any(Option::is_some) { gathered.clone().prepare(catalog).findings() } else { Vec::new() };
    let clobbered =
        findings.iter().filter(|finding| finding.verdict == Verdict::Clobbered && finding.status == Status::Active);
    let roots: Vec<_> = clobbered.flat_map(|finding| &finding.roots).collect();
    let narrow_one = |(strand, cut): (&mut super::Strand, &Option<Entry>)| {
        let old: Vec<_> = strand
            .stored
            .drain(..strand.stored.partition_point(|stored| Some(&stored.entry) <= cut.as_ref()))
            .collect();
        let addresses: Vec<&str> =
            roots.iter().filter(|root| root.workspace == strand.name).map(|root| &*root.address).collect();
        let kept = evidence(old, &addresses);
        strand.stored.splice(..0, kept.clone());
        kept
    };
    gathered.strands.iter_mut().zip(cuts).map(narrow_one).collect()
}

/// The runs in which these instances change, and the run after each, with everything else left out of their plans.
fn evidence(old: Vec<Stored>, addresses: &[&str]) -> Vec<Stored> {
    let mut runs: Vec<(bool, Vec<Stored>)> = Vec::new();
    for mut stored in old {
        match &mut stored.snapshot.content {
            Content::Plan(plan) => {
                plan.changes.retain(|change| addresses.contains(&change.address.as_str()));
                plan.drift.retain(|change| addresses.contains(&change.address.as_str()));
                plan.prior.retain(|resource| addresses.contains(&resource.address.as_str()));
                plan.outputs.clear();
                plan.context.partial = true;
                runs.push((plan.changes.iter().any(|change| change.action != Action::NoOp), Vec::new()));
                stored.entry.kind = Kind::Evidence;
            }
            Content::State(_) => continue,
            Content::Log(_) | Content::Applied => {}
        }
        runs.last_mut().into_iter().for_each(|(_, run)| run.push(stored.clone()));
    }
    let acting: Vec<usize> = (0..runs.len()).rev().filter(|at| runs[*at].0).take(MOST_OCCURRENCES).collect();
    let matters = |at: usize| acting.iter().any(|acts| at == *acts || at == acts + 1);
    runs.into_iter().enumerate().filter(|(at, _)| matters(*at)).flat_map(|(_, (_, run))| run).collect()
}
