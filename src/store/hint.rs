//! What an object's name says of its snapshot, so that most objects need never be opened.

use std::collections::BTreeSet;
use std::fmt;

use xxhash_rust::xxh3::xxh3_64;

use crate::compare::{self, Edit};
use crate::snapshot::{Change, Content, Plan, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hint {
    /// The snapshot has a time of its own.
    pub is_timed: bool,
    /// The same for plans that differ only in their time. 0 for what must always be opened.
    pub content: u64,
    /// The same for plans that take something from the same attributes. 0 for one that can clobber nothing.
    pub removals: u32,
}

impl Hint {
    /// `stored` is all that the object holds but for its times and its job.
    pub fn of(snapshot: &Snapshot, stored: &impl serde::Serialize) -> Self {
        let plan = if let Content::Plan(plan) = &snapshot.content { Some(plan) } else { None };
        // Other plans are read in the light of those before them.
        let stands_alone = plan.is_some_and(|plan| !plan.context.printed && !plan.context.unrefreshed);
        let has_its_names_time = snapshot.time.is_some_and(|time| time.timestamp_subsec_nanos() == 0);
        let bytes = (stands_alone && has_its_names_time).then(|| serde_json::to_vec(stored).ok()).flatten();
        Self {
            is_timed: snapshot.time.is_some(),
            content: bytes.map_or(0, |bytes| xxh3_64(&bytes)),
            removals: plan.map_or(0, removals),
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (timed, rest) = text.split_at_checked(1)?;
        let (content, removals) = rest.split_at_checked(16)?;
        let (content, removals) = (u64::from_str_radix(content, 16).ok()?, u32::from_str_radix(removals, 16).ok()?);
        Some(Self { is_timed: timed == "t", content, removals }).filter(|hint| hint.to_string() == text)
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{:016x}{:08x}", if self.is_timed { 't' } else { 'u' }, self.content, self.removals)
    }
}

/// One value in the place of another is an edit, unless the first came from outside.
fn removals(plan: &Plan) -> u32 {
    let drifted: BTreeSet<_> = plan.drift.iter().map(|drift| drift.address.as_str()).collect();
    let of_change = |change: &Change| {
        let may_be_foreign = !plan.context.reports_drift || drifted.contains(change.address.as_str());
        let takes_away =
            |edit: &Edit| !edit.removed.is_empty() && (may_be_foreign || edit.of_elements || edit.added.is_empty());
        let edits = compare::diff(&change.before, &change.after).into_iter().filter(takes_away);
        edits.filter_map(|edit| Some(format!("{} {}", change.address, edit.attribute()?))).collect::<Vec<_>>()
    };
    let updates = plan
        .changes
        .iter()
        .filter(|change| change.address.managed && change.before != change.after && !change.after.is_null());
    let places: BTreeSet<_> = updates.flat_map(|change| of_change(change)).collect();
    if places.is_empty() { 0 } else { xxh3_64(format!("{places:?}").as_bytes()) as u32 | 1 }
}
