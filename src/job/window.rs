//! Cuts old runs off a history without opening them, and keeps of them what a `clobbered` finding rests on.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};

use super::Gathered;
use crate::catalog::Catalog;
use crate::report::finding::{Status, Subject, Verdict};
use crate::snapshot::{Action, Content};
use crate::store::{Entry, Kind, Listing, MOST_OCCURRENCES, Store, Stored};

/// A run stays if it meets both limits.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub since: Option<DateTime<Utc>>,
    pub last: Option<usize>,
}

impl Window {
    pub fn is_open(&self) -> bool {
        self.since.is_none() && self.last.is_none()
    }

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

    /// One inputs for each listing, in order.
    pub fn load(&self, store: &Store, listings: &[Listing], catalog: &Catalog) -> Result<Gathered, String> {
        if self.is_open() {
            return Ok(Gathered::load(store, listings)?.with_schemas(store));
        }
        let inside = |listing: &Listing| listing.with(&listing.entries[self.cut(listing)..]);
        Ok(cut(store, listings, catalog, &|listing| self.cut(listing), &inside)?.gathered)
    }
}

/// Each field has one for each workspace, in order.
pub struct Cut {
    pub gathered: Gathered,
    /// In the order of the history.
    pub listings: Vec<Listing>,
    /// What stays in the place of the entries that are dropped.
    pub evidence: Vec<Vec<Stored>>,
}

/// `outside` counts a listing's first entries that are to go. A workspace is opened whole only where a sample of its
/// runs shows a clobbered finding, or where the names do not give its order. Of any other, `wanted` is.
pub fn cut(
    store: &Store,
    listings: &[Listing],
    catalog: &Catalog,
    outside: &dyn Fn(&Listing) -> usize,
    wanted: &dyn Fn(&Listing) -> Listing,
) -> Result<Cut, String> {
    let may_hold_evidence = |listing: &Listing| {
        listing.entries[..if listing.is_in_order() { outside(listing) } else { listing.entries.len() }]
            .iter()
            .any(Entry::may_clobber)
    };
    let (mut suspects, mut errors) = (BTreeSet::new(), Vec::new());
    if listings.iter().any(may_hold_evidence) {
        let sample = Gathered::load(store, &listings.iter().map(Listing::sample).collect::<Vec<_>>())?;
        errors.clone_from(&sample.errors);
        suspects.extend(clobbered(sample, catalog).into_iter().map(|root| root.workspace));
    }
    let is_whole = |listing: &Listing| suspects.contains(&listing.workspace) || !listing.is_in_order();
    let parts: Vec<_> =
        listings.iter().map(|listing| if is_whole(listing) { listing.with(&[]) } else { wanted(listing) }).collect();
    let mut gathered = Gathered::load(store, &parts)?.with_schemas(store);
    let mut placed = listings.to_vec();
    for (inputs, listing) in gathered.workspaces.iter_mut().zip(&mut placed).filter(|(_, listing)| is_whole(listing)) {
        inputs.stored = store.load(std::slice::from_ref(listing), &mut gathered.errors)?.concat();
        *listing = listing.placed(&inputs.stored);
    }
    errors.retain(|error| !gathered.errors.contains(error));
    gathered.errors.extend(errors);
    let cuts: Vec<_> = placed.iter().map(|listing| &listing.entries[..outside(listing)]).collect();
    let workspaces = gathered.workspaces.iter().filter(|inputs| suspects.contains(&inputs.name)).cloned().collect();
    let roots = clobbered(Gathered { workspaces, ..Gathered::new(&store.key) }, catalog);
    let evidence = narrow(&mut gathered, &cuts, &roots);
    Ok(Cut { gathered, listings: placed, evidence })
}

fn clobbered(gathered: Gathered, catalog: &Catalog) -> Vec<Subject> {
    let findings = gathered.prepare(catalog).findings().into_iter();
    findings
        .filter(|finding| finding.verdict == Verdict::Clobbered && finding.status == Status::Active)
        .flat_map(|finding| finding.roots)
        .collect()
}

/// `cuts` has, for each inputs, the entries to drop. Returns, for each, the evidence that stays in their place.
fn narrow(gathered: &mut Gathered, cuts: &[&[Entry]], roots: &[Subject]) -> Vec<Vec<Stored>> {
    let narrow_one = |(inputs, cut): (&mut super::Inputs, &&[Entry])| {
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
