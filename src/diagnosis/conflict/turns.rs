//! Two resources of one type that each take the other's write for their own deletion, so that no plan shows
//! what either removes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Clash, observed};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::Cause;
use crate::diagnosis::wording;

/// Two deletions by hand can alternate by chance.
const FEWEST_TURNS: usize = 3;

pub fn find<'a>(estate: &Estate) -> Vec<Clash<'a>> {
    let vanishing = estate.ids().map(|id| (id, observed::losses(estate, id, |attempt| attempt.edit.path.is_empty())));
    let losses: BTreeMap<Id, BTreeSet<usize>> = vanishing.filter(|(_, runs)| !runs.is_empty()).collect();
    let mut holders: BTreeMap<_, Vec<Id>> = BTreeMap::new();
    for (id, runs) in &losses {
        let wanted = runs.last().into_iter().flat_map(|run| estate.seen(*id, *run).wanted().entries());
        for (name, value) in wanted.filter(|(_, value)| value.text().is_some_and(|text| !text.is_empty())) {
            holders
                .entry((id.workspace, &estate.address(*id).kind, name, wording::brief(value)))
                .or_default()
                .push(*id);
        }
    }
    let mut clashes = Vec::new();
    for ((workspace, kind, name, shown), ids) in holders {
        let [a, b] = ids[..] else { continue };
        let turns: BTreeMap<usize, Id> =
            [a, b].into_iter().flat_map(|id| losses[&id].iter().map(move |run| (*run, id))).collect();
        let mut order: Vec<_> = turns.values().collect();
        order.dedup();
        // A value that a third of their type has too, such as a region, names no one object.
        let value = |id: Id| estate.current(id).map(|(_, value)| value.get(name));
        let is_theirs_alone = || {
            !estate
                .ids_in(workspace)
                .any(|id| !ids.contains(&id) && estate.address(id).kind == *kind && value(id) == value(a))
        };
        if turns.len() == losses[&a].len() + losses[&b].len()
            && order.len() >= FEWEST_TURNS
            && estate.share_provider(a, b) != Some(false)
            && is_theirs_alone()
        {
            let clash = |owner, member| Clash {
                link: Some(format!("Both have {name} = {shown}.")),
                losses: losses[&member].clone(),
                ..Clash::new(owner, member, Cause::DuplicateOwner)
            };
            clashes.extend([clash(a, b), clash(b, a)]);
        }
    }
    clashes
}
