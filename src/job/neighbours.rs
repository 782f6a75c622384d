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
        let in_hand: BTreeSet<_> = gathered.workspaces.iter().map(|inputs| inputs.name.clone()).collect();
        listings.retain(|listing| {
            !in_hand.contains(&listing.workspace) && listing.last(Kind::Plan).or(listing.last(Kind::State)).is_some()
        });
        let latest =
            Gathered::load(store, &listings.iter().map(Listing::latest_run).collect::<Vec<_>>())?.with_schemas(store);
        // Damage to another's history is no error of this job.
        gathered.warnings.extend(latest.errors.into_iter().chain(latest.warnings));
        gathered.workspaces.extend(latest.workspaces.into_iter().map(|inputs| Inputs { is_neighbour: true, ..inputs }));
        let neighbours = Self { store, listings };
        let is_too_little =
            |inputs: &Inputs| inputs.is_neighbour && latest_plan(inputs).is_some_and(|plan| plan.context.partial);
        let errors = neighbours.load_whole(gathered, is_too_little)?;
        gathered.warnings.extend(errors);
        Ok(neighbours)
    }

    /// The whole history of the workspaces that a sample of their runs shows to be wanted, and that sample of the rest.
    /// Where it shows none to be, all are.
    pub fn around(
        store: &'a Store,
        listings: Vec<Listing>,
        is_wanted: impl Fn(&Inputs) -> bool,
    ) -> Result<(Self, Gathered), String> {
        let mut gathered =
            Gathered::load(store, &listings.iter().map(Listing::sample).collect::<Vec<_>>())?.with_schemas(store);
        if gathered.workspaces.iter().any(&is_wanted) {
            gathered.workspaces.iter_mut().for_each(|inputs| inputs.is_neighbour = !is_wanted(inputs));
        }
        let neighbours = Self { store, listings };
        let errors = neighbours.load_whole(&mut gathered, |inputs| !inputs.is_neighbour)?;
        gathered.errors = errors;
        Ok((neighbours, gathered))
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
        drop_same_states(&in_hand, &mut others);
        let is_alone = others.is_empty();
        gathered.workspaces = in_hand.into_iter().chain(others).collect();
        if is_alone {
            return Ok(());
        }
        let findings = gathered.clone().prepare(catalog).findings();
        let involved: BTreeSet<_> = findings.iter().flat_map(super::workspaces_of).collect();
        let is_involved = |inputs: &Inputs| inputs.is_neighbour && involved.contains(&*inputs.name);
        let errors = self.load_whole(gathered, is_involved)?;
        gathered.warnings.extend(errors);
        for inputs in gathered.workspaces.iter_mut().filter(|inputs| is_involved(inputs)) {
            inputs.source = inputs.recorded_directory().and_then(&source_of);
        }
        Ok(())
    }

    /// Returns what could not be read.
    fn load_whole(&self, gathered: &mut Gathered, is_wanted: impl Fn(&Inputs) -> bool) -> Result<Vec<String>, String> {
        let by_name: HashMap<_, _> = self.listings.iter().map(|listing| (&listing.workspace, listing)).collect();
        let wanted = gathered.workspaces.iter_mut().filter(|inputs| is_wanted(inputs));
        let (listings, all): (Vec<_>, Vec<_>) =
            wanted.filter_map(|inputs| Some((Listing::clone(by_name.get(&inputs.name)?), inputs))).unzip();
        let mut errors = Vec::new();
        all.into_iter()
            .zip(self.store.load_sparingly(&listings, &mut errors)?)
            .for_each(|(inputs, stored)| inputs.stored = stored);
        Ok(errors)
    }
}

fn latest_plan(inputs: &Inputs) -> Option<&Plan> {
    let snapshots = inputs.stored.iter().map(|Stored { snapshot, .. }| snapshot).chain(&inputs.fresh);
    snapshots
        .rev()
        .find_map(|Snapshot { content, .. }| if let Content::Plan(plan) = content { Some(plan) } else { None })
}

/// A directory that is renamed leaves its history under the old name, and is no rival of itself.
fn drop_same_states(in_hand: &[Inputs], others: &mut Vec<Inputs>) {
    let (mut holders, mut sizes) = (HashMap::<_, Vec<usize>>::default(), Vec::new());
    for plan in in_hand.iter().filter(|_| !others.is_empty()).filter_map(latest_plan) {
        let existing = || plan.changes.iter().filter(|change| !change.before.is_null());
        existing().for_each(|change| holders.entry((&change.address, &change.after)).or_default().push(sizes.len()));
        sizes.push(existing().count());
    }
    let is_same = |plan: &Plan| {
        let mut shared = HashMap::<usize, usize>::default();
        let all = plan.changes.iter().filter_map(|change| holders.get(&(&change.address, &change.after)));
        all.flatten().for_each(|own| *shared.entry(*own).or_default() += 1);
        shared.into_iter().any(|(own, shared)| 2 * shared > sizes[own].max(plan.changes.len()))
    };
    let is_dropped: Vec<_> = others.iter().map(|other| latest_plan(other).is_some_and(is_same)).collect();
    let mut is_dropped = is_dropped.into_iter();
    others.retain(|_| is_dropped.next() == Some(false));
}
