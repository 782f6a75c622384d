//! The providers' own settings against a diff, from the catalogue.

use super::remedy::{Cure, Harmless, InCatalog, Loss, Remedy};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::Part;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::Action;

/// Those for what this root keeps changing.
pub fn for_root(evidence: &Evidence, root: &Part) -> Vec<Remedy> {
    let Some((_, desired)) = evidence.current(root.id) else { return Vec::new() };
    let (kind, desired) = (&evidence.address(root.id).resource_type, evidence.for_catalog(desired));
    // An update that no argument accounts for is about whatever turns unknown in it.
    let step = root.last_run().and_then(|run| evidence.changes(root.id).step_at(run));
    let unknown = step
        .filter(|step| root.edits.is_empty() && step.action == Action::Update)
        .into_iter()
        .flat_map(|step| &step.edits);
    let paths: Vec<_> = root.edits.iter().chain(unknown).map(|edit| edit.path.clone()).collect();
    let cures = evidence.catalog.cures.iter().enumerate().filter(|(_, cure)| cure.is_for(kind, &desired, &paths));
    cures.map(|(at, _)| remedy(evidence, at, vec![root.id])).collect()
}

/// Only one that ends a documented conflict can be safe. Any other changes what the provider does.
pub fn remedy(evidence: &Evidence, cure: InCatalog, instances: Vec<InstanceId>) -> Remedy {
    let (entry, switch) = (&evidence.catalog.cures[cure], Cure::Switch { cure, instances });
    match entry.gives_up.is_none() && !entry.entries.is_empty() {
        true => Remedy::safe(Harmless::LeavesRivalAlone, switch),
        false => Remedy::giving_up(Loss::Documented(cure), switch),
    }
}
