//! The store's other workspaces, which a change to those in hand can break.

use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::HashMap;

use super::{Gathered, Strand};
use crate::catalog::Catalog;
use crate::snapshot::{Content, Plan, Snapshot};
use crate::store::{Kind, Shelf, Store, Stored};

pub struct Neighbours<'a> {
    store: &'a Store,
    shelves: Vec<Shelf>,
}

impl<'a> Neighbours<'a> {
    /// Adds the latest run of each, after the strands in hand.
    pub fn add(store: &'a Store, gathered: &mut Gathered) -> Result<Self, String> {
        let mut shelves = store.shelves()?;
        shelves.retain(|shelf| {
            gathered.strands.iter().all(|strand| strand.name != shelf.workspace)
                && shelf.last(Kind::Plan).or(shelf.last(Kind::State)).is_some()
        });
        let latest: Vec<_> = shelves.iter().map(latest_run).collect();
        // Damage to another's history is no error of this job.
        let loaded = store.load(&latest, &mut gathered.warnings)?;
        let strand = |(shelf, stored): (&Shelf, _)| Strand {
            name: shelf.workspace.clone(),
            stored,
            is_neighbour: true,
            ..Strand::default()
        };
        gathered.strands.extend(shelves.iter().zip(loaded).map(strand));
        let neighbours = Self { store, shelves };
        let is_too_little = |strand: &Strand| latest_plan(strand).is_some_and(|plan| plan.context.partial);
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
        let (mut others, in_hand): (Vec<_>, Vec<_>) = gathered.strands.drain(..).partition(|each| each.is_neighbour);
        others.retain(|other| !in_hand.iter().any(|own| is_same_state(own, other)));
        let is_alone = others.is_empty();
        gathered.strands = in_hand.into_iter().chain(others).collect();
        if is_alone {
            return Ok(());
        }
        let findings = gathered.clone().prepare(catalog).findings();
        let involved: BTreeSet<_> = findings.iter().flat_map(super::workspaces_of).collect();
        let is_involved = |strand: &Strand| strand.is_neighbour && involved.contains(&*strand.name);
        self.load_whole(gathered, is_involved)?;
        for strand in gathered.strands.iter_mut().filter(|strand| is_involved(strand)) {
            strand.source = strand.recorded_directory().and_then(&source_of);
        }
        Ok(())
    }

    fn load_whole(&self, gathered: &mut Gathered, is_wanted: impl Fn(&Strand) -> bool) -> Result<(), String> {
        for strand in gathered.strands.iter_mut().filter(|strand| strand.is_neighbour && is_wanted(strand)) {
            let shelf: Vec<_> = self.shelves.iter().filter(|shelf| shelf.workspace == strand.name).cloned().collect();
            strand.stored = self.store.load(&shelf, &mut gathered.warnings)?.concat();
        }
        Ok(())
    }
}

/// The latest plan and what follows it, or else the latest state.
fn latest_run(shelf: &Shelf) -> Shelf {
    let position = |kind| shelf.entries.iter().rposition(|entry| entry.kind == kind);
    let start = position(Kind::Plan).or(position(Kind::State)).unwrap_or(0);
    Shelf { workspace: shelf.workspace.clone(), entries: shelf.entries[start..].to_vec() }
}

fn latest_plan(strand: &Strand) -> Option<&Plan> {
    let snapshots = strand.stored.iter().map(|Stored { snapshot, .. }| snapshot).chain(&strand.fresh);
    snapshots
        .rev()
        .find_map(|Snapshot { content, .. }| if let Content::Plan(plan) = content { Some(plan) } else { None })
}

/// A directory that is renamed leaves its history under the old name, and is no rival of itself.
fn is_same_state(own: &Strand, other: &Strand) -> bool {
    let (Some(own), Some(other)) = (latest_plan(own), latest_plan(other)) else { return false };
    let existing = own.changes.iter().filter(|change| !change.before.is_null());
    let wanted: HashMap<_, _> = existing.map(|change| (&change.address, &change.after)).collect();
    let shared = other.changes.iter().filter(|change| wanted.get(&change.address) == Some(&&change.after)).count();
    2 * shared > wanted.len().max(other.changes.len())
}
