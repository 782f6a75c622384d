//! Narrows down which resources a join can hold for, so that a large workspace is not tried pair by pair.

use foldhash::HashMap;

use super::condition::at;
use super::join::{Join, Joins, Party, Pointer};
use crate::history::InstanceId;
use crate::snapshot::patterns;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Name(String),
    /// The instance that a value comes from, which is all there is to go by while one side is unknown.
    Instance(InstanceId),
    Unset,
}

pub struct JoinIndex<'a> {
    joins: Joins<'a>,
    /// Of each position. Every list of positions is in the order of these.
    scopes: Vec<u64>,
    all: Vec<usize>,
    /// By the join's first attribute on the left, and a key of the right side.
    positions: HashMap<(String, Key), Vec<usize>>,
}

impl<'a> JoinIndex<'a> {
    pub fn new(joins: Joins<'a>, right: &[Party]) -> Self {
        let mut positions: HashMap<_, Vec<usize>> = HashMap::default();
        let scopes: Vec<_> = right.iter().map(|party| party.scope).collect();
        let mut all: Vec<_> = (0..right.len()).collect();
        all.sort_by_key(|position| scopes[*position]);
        for (position, party) in all.iter().map(|position| (*position, &right[*position])) {
            for join in joins.each(&[&party.value]) {
                keys(&join.right, party)
                    .into_iter()
                    .for_each(|key| positions.entry((join.left[0].clone(), key)).or_default().push(position));
            }
        }
        Self { joins, scopes, all, positions }
    }

    /// The positions of the resources that agree with this one on its most selective join.
    pub fn candidates(&self, left: &Party) -> Vec<usize> {
        let (unset, scope) = (Key::Unset, (!self.joins.may_meet_anywhere(left)).then_some(left.scope));
        let lists = |join: Join| {
            let keys = Some(keys(&join.left, left)).filter(|keys| !keys.contains(&unset))?;
            // The provider may have yet to fill in the same attribute on the other side.
            let keys = keys.into_iter().chain((join.left == join.right).then(|| unset.clone()));
            let lists = keys.filter_map(|key| self.positions.get(&(join.left[0].clone(), key)));
            Some(lists.map(|list| self.within(list, scope)).collect::<Vec<_>>())
        };
        let fewest = self
            .joins
            .each(&[&left.value])
            .into_iter()
            .filter_map(lists)
            .min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut found = fewest.unwrap_or_else(|| vec![self.within(&self.all, scope)]).concat();
        found.sort();
        found.dedup();
        found
    }

    fn within<'l>(&self, list: &'l [usize], scope: Option<u64>) -> &'l [usize] {
        let Some(scope) = scope else { return list };
        let from_there = &list[list.partition_point(|position| self.scopes[*position] < scope)..];
        &from_there[..from_there.partition_point(|position| self.scopes[*position] == scope)]
    }
}

fn keys(attributes: &[String], party: &Party) -> Vec<Key> {
    let values = Join::values(attributes, &party.value);
    let mut keys: Vec<_> = values
        .iter()
        .map(|value| Key::Name(value.scalar_text().map_or_else(|| value.to_string(), patterns::last_segment)))
        .collect();
    let mut is_unset = keys.is_empty();
    for attribute in attributes.iter().filter(|attribute| at(&party.value, attribute).has_unknown()) {
        let pointer = party.source_of(attribute);
        // The id of a new resource is unset too, but others point to it.
        is_unset &= pointer == Pointer::Unset && !matches!(attribute.as_str(), "id" | "arn");
        keys.push(Key::Instance(party.identity));
    }
    keys.extend(attributes.iter().filter_map(|attribute| match party.source_of(attribute) {
        Pointer::To(identity, _) => Some(Key::Instance(identity)),
        _ => None,
    }));
    keys.extend(is_unset.then_some(Key::Unset));
    keys
}
