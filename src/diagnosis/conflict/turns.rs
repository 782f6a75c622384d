//! Two resources of one type that each take the other's write for their own deletion, so that no plan shows
//! what either removes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Clash, observed, twins};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::Cause;
use crate::diagnosis::wording;

/// Two deletions by hand can alternate by chance.
const FEWEST_TURNS: usize = 3;

pub fn find<'a>(estate: &Estate) -> Vec<Clash<'a>> {
    let vanishing = estate.ids().map(|id| (id, observed::losses(estate, id, |attempt| attempt.edit.path.is_empty())));
    let losses: BTreeMap<Id, BTreeSet<usize>> = vanishing.filter(|(_, runs)| !runs.is_empty()).collect();
    let mut holders: BTreeMap<_, Vec<Id>> = BTreeMap::new();
    let kinds: BTreeSet<_> = losses.keys().map(|id| (id.workspace, &estate.address(*id).kind)).collect();
    for id in estate.ids().filter(|id| kinds.contains(&(id.workspace, &estate.address(*id).kind))) {
        let latest = estate.plans_of(id).next_back().map(|run| estate.seen(id, run).wanted());
        latest
            .into_iter()
            .flat_map(|value| twins::texts(estate, id, value))
            .for_each(|key| holders.entry((id.workspace, key)).or_default().push(id));
    }
    let mut clashes = Vec::new();
    // A value that a third of their type has too, such as a region, names no one object.
    for ((_, (_, name, text)), ids) in
        holders.into_iter().filter(|(_, ids)| ids.iter().all(|id| losses.contains_key(id)))
    {
        let [a, b] = ids[..] else { continue };
        let turns: BTreeMap<usize, Id> =
            [a, b].into_iter().flat_map(|id| losses[&id].iter().map(move |run| (*run, id))).collect();
        let mut order: Vec<_> = turns.values().collect();
        order.dedup();
        if turns.len() == losses[&a].len() + losses[&b].len()
            && order.len() >= FEWEST_TURNS
            && estate.share_provider(a, b) != Some(false)
        {
            let clash = |owner, member| Clash {
                link: Some(format!("Both have {name} = {}.", wording::shorten(text, 60))),
                losses: losses[&member].clone(),
                ..Clash::new(owner, member, Cause::DuplicateOwner)
            };
            clashes.extend([clash(a, b), clash(b, a)]);
        }
    }
    clashes
}
