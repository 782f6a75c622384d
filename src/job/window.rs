//! Cuts old runs off a history, and keeps of them what a `clobbered` finding rests on.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};

use super::Gathered;
use crate::catalog::Catalog;
use crate::report::finding::{Status, Verdict};
use crate::snapshot::{Action, Content};
use crate::store::{Entry, Kind, Listing, Stored};

/// The latest few occurrences prove all that many would.
const MOST_OCCURRENCES: usize = 3;

/// A run stays if it meets both limits.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub since: Option<DateTime<Utc>>,
    pub last: Option<usize>,
}

impl Window {
    /// How many of the listing's first entries fall outside. The listing is in the order of its history.
    pub fn cut(&self, listing: &Listing) -> usize {
        let starts = listing.run_starts();
        // A run that was recorded late with no time of its own is as old as the runs that follow it.
        let is_old = |start: &usize| self.since.is_some_and(|since| listing.entries[*start].time < since);
        let too_old = starts.iter().rposition(is_old).map_or(0, |at| at + 1);
        match too_old.max(starts.len().saturating_sub(self.last.unwrap_or(usize::MAX))) {
            0 => 0,
            runs => starts.get(runs).copied().unwrap_or(listing.entries.len()),
        }
    }

    /// Drops what falls outside from the workspaces that were loaded from these listings.
    pub fn apply(&self, gathered: &mut Gathered, listings: &[Listing], catalog: &Catalog) {
        let placed = listings.iter().zip(&gathered.workspaces).map(|(listing, inputs)| listing.placed(&inputs.stored));
        let cuts: Vec<_> = placed.map(|listing| listing.entries[..self.cut(&listing)].to_vec()).collect();
        narrow(gathered, &cuts, catalog);
    }
}

/// `cuts` has, for each inputs, the entries to drop. Returns, for each, the evidence that stays in their place.
pub fn narrow(gathered: &mut Gathered, cuts: &[Vec<Entry>], catalog: &Catalog) -> Vec<Vec<Stored>> {
    let findings =
        if cuts.iter().any(|cut| !cut.is_empty()) { gathered.clone().prepare(catalog).findings() } else { Vec::new() };
    let clobbered =
        findings.iter().filter(|finding| finding.verdict == Verdict::Clobbered && finding.status == Status::Active);
    let roots: Vec<_> = clobbered.flat_map(|finding| &finding.roots).collect();
    let narrow_one = |(inputs, cut): (&mut super::Inputs, &Vec<Entry>)| {
        let cut: BTreeSet<_> = cut.iter().collect();
        let old: Vec<_> = inputs.stored.extract_if(.., |stored| cut.contains(&stored.entry)).collect();
        let addresses: Vec<&str> =
            roots.iter().filter(|root| root.workspace == inputs.name).map(|root| &*root.address).collect();
        let kept = evidence(old, &addresses);
        inputs.stored.splice(..0, kept.clone());
        kept
    };
    gathered.workspaces.iter_mut().zip(cuts).map(narrow_one).collect()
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
