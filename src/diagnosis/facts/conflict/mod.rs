//! Resources that conflict over one remote object. Clashes come from what the plans show, from the catalogue and
//! from duplicates. Those between one pair of instances make one fact.

mod clash;
mod documented;
mod duplicates;
mod index;
mod link;
mod observed;
mod predicted;
mod progress;
mod removal;
mod repeated;

use std::collections::BTreeMap;

use super::fact::{Fact, Part};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;

pub use clash::{Clash, Foresight};
pub use link::Link;
pub use progress::Conflict;
pub use removal::Removal;

pub fn find<'a>(evidence: &'a Evidence) -> Vec<Fact<'a, Conflict<'a>>> {
    let mut by_pair: BTreeMap<(InstanceId, InstanceId), Vec<Clash>> = BTreeMap::new();
    // The most specific advice goes first.
    let (documented, (observed, duplicates)) = rayon::join(
        || [repeated::find(evidence), predicted::find(evidence)],
        || rayon::join(|| observed::find(evidence), || duplicates::find(evidence)),
    );
    for clash in documented.into_iter().chain([observed, duplicates]).flatten() {
        by_pair.entry((clash.owner.min(clash.member), clash.owner.max(clash.member))).or_default().push(clash);
    }
    by_pair.into_values().map(|clashes| fact(evidence, clashes)).collect()
}

fn fact<'a>(evidence: &'a Evidence, clashes: Vec<Clash<'a>>) -> Fact<'a, Conflict<'a>> {
    let (owner, member) = (clashes[0].owner, clashes[0].member);
    let resource_type = |id: InstanceId| &*evidence.address(id).resource_type;
    let parts = [owner, member].map(|id| part(evidence, &clashes, id, resource_type(owner) == resource_type(member)));
    let (conflict, ending) = progress::observe(evidence, clashes, &parts);
    let mut fact = Fact { observed: conflict, parts: parts.to_vec(), ending, ties: Vec::new() };
    // One owner's conflicts over different attributes with different types of resource are different problems.
    for (own, other) in [(&parts[0], member), (&parts[1], owner)] {
        if own.is_victim || resource_type(own.id) == resource_type(other) || own.attributes.is_empty() {
            fact = fact.tied((own.id, ""));
        }
        if !own.is_victim {
            fact = own
                .attributes
                .iter()
                .fold(fact.tied((own.id, resource_type(other))), |fact, name| fact.tied((own.id, &**name)));
        }
    }
    fact
}

/// Which of two equals happens to have struck does not matter.
fn part<'a>(evidence: &'a Evidence, clashes: &[Clash<'a>], id: InstanceId, are_equals: bool) -> Part<'a> {
    let mut part = Part { is_victim: !are_equals && clashes.iter().all(|clash| clash.member == id), ..Part::new(id) };
    for clash in clashes {
        let shown: Vec<_> = if clash.owner == id { clash.strikes().collect() } else { clash.losses.clone() };
        part.runs.extend(shown.iter().map(|occurrence| occurrence.first..=occurrence.last));
        part.attributes.extend(clash.attributes.iter().filter(|_| clash.owner == id || are_equals).cloned());
        part.edits
            .extend(clash.removals.iter().filter(|_| clash.owner == id).map(|removal| removal.last().edit.clone()));
    }
    let series = evidence.changes(id).series.iter();
    part.explains = series.filter(|series| progress::explains(evidence, clashes, &part, series)).collect();
    part
}
