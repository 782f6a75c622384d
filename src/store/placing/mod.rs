//! Finds the place of snapshots that hold no time. Their names say only when they were recorded, which for files
//! that are recorded late is after everything that followed them. docs/internals.md has the rules.

mod distance;
mod group;
mod merge;

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{Entry, Kind, Listing, Stored};
use crate::snapshot::Content;
use group::{Group, groups, is_log, is_plan, serial};
use merge::merge;

/// Takes a workspace's snapshots in the order of their names.
pub fn place(mut stored: Vec<Stored>) -> Vec<Stored> {
    // Two jobs may record one snapshot at the same moment, and a prune may be cut short after its first step.
    let is_copy = |b: &mut Stored, a: &mut Stored| a.entry.digest == b.entry.digest;
    stored.dedup_by(|b, a| is_copy(b, a) && (a.snapshot.time.is_some() || !a.entry.is_dated_when_recorded()));
    settle_ties(&mut stored);
    let (plans, states) = undated(&stored);

    let (mut loose, fixed): (Vec<_>, Vec<_>) =
        stored.into_iter().partition(|each| states.contains(&each.entry.sequence));
    let mut is_loose = false;
    let (loose_plans, dated) = fixed.into_iter().partition(|each| {
        // The word that a plan was applied goes where the plan goes.
        is_loose = plans.contains(&each.entry.sequence) || (is_loose && each.entry.kind == Kind::Applied);
        is_loose
    });
    let starts_run = |run: &Group, next: &Stored| match next.snapshot.content {
        Content::Plan(_) => true,
        Content::Log(_) => !is_plan(&run[0]) || run.iter().any(is_log),
        Content::State(_) | Content::Applied => false,
    };
    let fixed = merge(groups(dated, starts_run), groups(loose_plans, starts_run));

    let mut by_serial: Vec<_> = loose.iter().filter(|each| serial(each).is_some()).cloned().collect();
    by_serial.sort_by_key(serial);
    loose.iter_mut().filter(|each| serial(each).is_some()).zip(by_serial).for_each(|(slot, state)| *slot = state);
    let holds_values = |_: &Group, next: &Stored| is_plan(next) || next.entry.kind == Kind::State;
    let mut placed = merge(groups(fixed, holds_values), groups(loose, holds_values));
    placed.dedup_by(is_copy);
    placed
}

/// The sequences of what was recorded by a command that was given no time at all: first where it had a plan, which
/// keeps its companions, and then where it had only states.
fn undated(stored: &[Stored]) -> (HashSet<i64>, HashSet<i64>) {
    let mut recorded: Vec<_> = stored.iter().collect();
    recorded.sort_by_key(|each| each.entry.sequence);
    let (mut plans, mut states) = (HashSet::default(), HashSet::default());
    for batch in recorded.chunk_by(|a, b| a.entry.is_recorded_with(&b.entry)) {
        if batch.iter().all(|each| each.snapshot.time.is_none() && each.entry.is_dated_when_recorded()) {
            let sequences = batch.iter().map(|each| each.entry.sequence);
            if batch.iter().any(|each| is_plan(each)) {
                plans.extend(sequences);
            } else if batch.iter().all(|each| each.entry.kind == Kind::State) {
                states.extend(sequences);
            }
        }
    }
    (plans, states)
}

/// Plans give whole seconds. A log of the same second goes on the side of the plan where each log follows its own.
fn settle_ties(stored: &mut [Stored]) {
    let strays = |stored: &[Stored], range: Range<usize>| {
        let is_stray = |at: &usize| {
            let before = stored[..*at].iter().rfind(|each| is_plan(each) || is_log(each));
            distance::unplanned(before.map(|each| &each.snapshot.content), &stored[*at].snapshot.content) > 0
        };
        range.filter(is_stray).count()
    };
    for at in 1..stored.len() {
        let (a, b) = (&stored[at - 1], &stored[at]);
        let is_mixed = (is_plan(a) && is_log(b)) || (is_log(a) && is_plan(b));
        if is_mixed && a.entry.time == b.entry.time && !a.entry.is_recorded_with(&b.entry) {
            let next = (at + 1..stored.len()).find(|next| is_plan(&stored[*next]) || is_log(&stored[*next]));
            let faults = |stored: &[Stored]| [next.unwrap_or(at), at].map(|last| strays(stored, at - 1..last + 1));
            let as_named = faults(stored);
            stored.swap(at - 1, at);
            if faults(stored) >= as_named {
                stored.swap(at - 1, at);
            }
        }
    }
}

impl Listing {
    /// Whether the order of the names may not be that of the history.
    pub fn may_need_placing(&self) -> bool {
        let has = |kind| self.entries.iter().any(|entry| entry.kind == kind);
        (has(Kind::State) || has(Kind::Log)) && self.entries.iter().any(Entry::is_dated_when_recorded)
    }

    /// In the order of its loaded snapshots. A copy follows its original, and any other entry goes ahead of the next
    /// plan.
    pub fn placed(&self, stored: &[Stored]) -> Listing {
        let loaded: BTreeSet<&Entry> = stored.iter().map(|each| &each.entry).collect();
        let mut copies: HashMap<&str, Vec<&Entry>> = loaded.iter().map(|entry| (&*entry.digest, Vec::new())).collect();
        let mut others = Vec::new();
        for entry in self.entries.iter().filter(|entry| !loaded.contains(entry)) {
            copies.get_mut(&*entry.digest).unwrap_or(&mut others).push(entry);
        }
        let (mut others, mut entries) = (others.into_iter().peekable(), Vec::new());
        for each in stored {
            entries.extend(std::iter::from_fn(|| others.next_if(|other| is_plan(each) && **other < each.entry)));
            entries.push(&each.entry);
            entries.extend(copies.remove(&*each.entry.digest).unwrap_or_default());
        }
        Listing { workspace: self.workspace.clone(), entries: entries.into_iter().chain(others).cloned().collect() }
    }
}
