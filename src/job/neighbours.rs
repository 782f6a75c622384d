//! The store's other workspaces, which a change to those in hand can break.

use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::HashMap;

use super::{Gathered, Inputs};
use crate::catalog::Catalog;
use crate::snapshot::{Content, Plan, Snapshot};
use crate::store::{Kind, Listing, Store, Stored};

pub struct Neighbours<'a> {
    store: &'a Store,
    listings: Vec<Listing>,
}

impl<'a> Neighbours<'a> {
    /// Adds the latest run of each, after the workspaces in hand.
    pub fn add(store: &'a Store, gathered: &mut Gathered) -> Result<Self, String> {
        let mut listings = store.listings()?;
        listings.retain(|listing| {
            gathered.workspaces.iter().all(|inputs| inputs.name != listing.workspace)
                && listing.last(Kind::Plan).or(listing.last(Kind::State)).is_some()
        });
        let latest: Vec<_> = listings.iter().map(latest_run).collect();
        // Damage to another's history is no error of this job.
        let loaded = store.load(&latest, &mut gathered.warnings)?;
        let schemas = store.schemas(listings.iter().map(|listing| &*listing.workspace), &mut gathered.warnings);
        let inputs = |((listing, stored), schemas): ((&Listing, _), _)| Inputs {
            name: listing.workspace.clone(),
            stored,
            schemas,
            is_neighbour: true,
            ..Inputs::default()
        };
        gathered.workspaces.extend(listings.iter().zip(loaded).zip(schemas).map(inputs));
        let neighbours = Self { store, listings };
        let is_too_little = |inputs: &Inputs| latest_plan(inputs).is_some_and(|plan| plan.context.partial);
        neighbours.load_whole(gathered, is_too_little)?;
        Ok(neighbours)
    }

    /// Once the plans in hand are in, gives the neighbours that a finding involves their whole history and their
    /// source, so that it is judged as on the whole store. `source_of` takes a recorded directory.
    pub fn deepen(
        &self,
        gathered: &mut Gathered,
        catalog: &Catalog,
        source_of: impl Fn(&str) -> Option<PathBuf>,
    ) -> Result<(), String> {
        let (mut others, in_hand): (Vec<_>, Vec<_>) = gathered.workspaces.drain(..).partition(|each| each.is_neighbour);
        others.retain(|other| !in_hand.iter().any(|own| is_same_state(own, other)));
        let is_alone = others.is_empty();
        gathered.workspaces = in_hand.into_iter().chain(others).collect();
        if is_alone {
            return Ok(());
        }
        let findings = gathered.clone().prepare(catalog).findings();
        let involved: BTreeSet<_> = findings.iter().flat_map(super::workspaces_of).collect();
        let is_involved = |inputs: &Inputs| inputs.is_neighbour && involved.contains(&*inputs.name);
        self.load_whole(gathered, is_involved)?;
        for inputs in gathered.workspaces.iter_mut().filter(|inputs| is_involved(inputs)) {
            inputs.source = inputs.recorded_directory().and_then(&source_of);
        }
        Ok(())
    }

    fn load_whole(&self, gathered: &mut Gathered, is_wanted: impl Fn(&Inputs) -> bool) -> Result<(), String> {
        for inputs in gathered.workspaces.iter_mut().filter(|inputs| inputs.is_neighbour && is_wanted(inputs)) {
            let listing: Vec<_> =
                self.listings.iter().filter(|listing| listing.workspace == inputs.name).cloned().collect();
            inputs.stored = self.store.load(&listing, &mut gathered.warnings)?.concat();
        }
        Ok(())
    }
}

/// The latest plan and what follows it, or else the latest state.
fn latest_run(listing: &Listing) -> Listing {
    let position = |kind| listing.entries.iter().rposition(|entry| entry.kind == kind);
    let start = position(Kind::Plan).or(position(Kind::State)).unwrap_or(0);
    Listing { workspace: listing.workspace.clone(), entries: listing.entries[start..].to_vec() }
}

fn latest_plan(inputs: &Inputs) -> Option<&Plan> {
    let snapshots = inputs.stored.iter().map(|Stored { snapshot, .. }| snapshot).chain(&inputs.fresh);
    snapshots
        .rev()
        .find_map(|Snapshot { content, .. }| if let Content::Plan(plan) = content { Some(plan) } else { None })
}

/// A directory that is renamed leaves its history under the old name, and is no rival of itself.
fn is_same_state(own: &Inputs, other: &Inputs) -> bool {
    let (Some(own), Some(other)) = (latest_plan(own), latest_plan(other)) else { return false };
    let existing = own.changes.iter().filter(|change| !change.before.is_null());
    let wanted: HashMap<_, _> = existing.map(|change| (&change.address, &change.after)).collect();
    let shared = other.changes.iter().filter(|change| wanted.get(&change.address) == Some(&&change.after)).count();
    2 * shared > wanted.len().max(other.changes.len())
}
