//! Finds the instances that hold a value, so that rivals are never sought by trying all pairs.

use foldhash::HashMap;
use rayon::prelude::*;

use super::removal::Fields;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Token, Value};

/// Hundreds of instances share port 443, so only the rarest values are looked up.
const MOST_CANDIDATES: usize = 96;
/// How many of an instance's latest values are indexed.
const MOST_VALUES: usize = 6;

pub struct Index(HashMap<Token, Vec<InstanceId>>);

impl Index {
    pub fn new(evidence: &Evidence) -> Self {
        let ids: Vec<InstanceId> = evidence.ids().filter(|id| evidence.address(*id).managed).collect();
        let tokens_of = |id: &InstanceId| {
            let mut values: Vec<&Value> = evidence.instance(*id).sightings().rev().map(|seen| seen.desired()).collect();
            values.dedup();
            let attributes = values.into_iter().take(MOST_VALUES).flat_map(Value::entries);
            let mut tokens: Vec<_> =
                Fields::of(&evidence.secrets.key, attributes.map(|(name, value)| (name, value))).tokens().collect();
            tokens.dedup();
            tokens
        };
        let mut holders: HashMap<Token, Vec<InstanceId>> = HashMap::default();
        for chunk in ids.chunks(1024) {
            for (id, tokens) in chunk.iter().zip(chunk.par_iter().map(tokens_of).collect::<Vec<_>>()) {
                tokens.into_iter().for_each(|token| holders.entry(token).or_default().push(*id));
            }
        }
        Self(holders)
    }

    /// The holders of the rarest of these tokens.
    pub fn holders(&self, tokens: impl Iterator<Item = Token>) -> Vec<InstanceId> {
        let mut lists: Vec<&Vec<InstanceId>> =
            tokens.filter_map(|token| self.0.get(&token)).filter(|list| list.len() <= MOST_CANDIDATES).collect();
        lists.sort_by_key(|list| (list.len(), *list));
        lists.dedup();
        let mut found = Vec::new();
        for list in lists {
            if found.len() >= MOST_CANDIDATES {
                break;
            }
            found.extend(list);
        }
        found
    }
}
