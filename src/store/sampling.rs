//! Chooses, by their names alone, which of a workspace's objects to open.

use foldhash::HashMap;

use super::{Entry, Kind, Listing};

/// The latest few occurrences prove all that many would.
pub const MOST_OCCURRENCES: usize = 3;

impl Entry {
    /// Whether a `clobbered` finding can rest on it.
    pub fn may_clobber(&self) -> bool {
        self.kind == Kind::Evidence || (self.kind == Kind::Plan && self.hint.is_none_or(|hint| hint.removals != 0))
    }

    fn is_same_plan(&self, other: &Entry) -> bool {
        let content = |entry: &Entry| {
            entry.hint.filter(|_| entry.kind == Kind::Plan && entry.future_stamp.is_none()).map(|hint| hint.content)
        };
        content(self).is_some_and(|own| own != 0 && Some(own) == content(other)) && self.time != other.time
    }
}

impl Listing {
    /// Whether the order of the names is sure to be that of the history.
    pub fn is_in_order(&self) -> bool {
        let is_undated =
            |entry: &&Entry| entry.is_dated_when_recorded() && !entry.hint.is_some_and(|hint| hint.is_timed);
        let mut snapshots = self.entries.iter().filter(|entry| !matches!(entry.kind, Kind::Applied | Kind::Failure));
        !snapshots.clone().any(|entry| is_undated(&entry))
            || snapshots.all(|entry| entry.kind == Kind::Plan && is_undated(&entry))
    }

    /// The latest plan and what follows it, or else the latest state.
    pub fn latest_run(&self) -> Listing {
        self.with(&self.entries[self.start_of_latest_run()..])
    }

    fn start_of_latest_run(&self) -> usize {
        let position = |kind| self.entries.iter().rposition(|entry| entry.kind == kind);
        position(Kind::Plan).or(position(Kind::State)).unwrap_or(0)
    }

    /// The latest run, and the latest runs of each kind of removal with the run before and the run after.
    pub fn sample(&self) -> Listing {
        if !self.is_in_order() {
            return self.clone();
        }
        let runs: Vec<_> = self.entries.chunk_by(|_, next| !matches!(next.kind, Kind::Plan | Kind::Evidence)).collect();
        let (mut seen, mut is_chosen) = (HashMap::<_, usize>::default(), vec![false; runs.len()]);
        for (at, run) in runs.iter().enumerate().rev().filter(|(_, run)| run[0].may_clobber()) {
            let times =
                run[0].hint.filter(|_| run[0].kind == Kind::Plan).map(|hint| seen.entry(hint.removals).or_default());
            if times.is_none_or(|times| std::mem::replace(times, *times + 1) < MOST_OCCURRENCES) {
                is_chosen[at.saturating_sub(1)..runs.len().min(at + 2)].fill(true);
            }
        }
        let is_chosen =
            runs.iter().zip(is_chosen).flat_map(|(run, is_chosen)| std::iter::repeat_n(is_chosen, run.len()));
        let latest = self.start_of_latest_run();
        let chosen =
            self.entries.iter().zip(is_chosen).enumerate().filter(|(at, (_, is_chosen))| *is_chosen || *at >= latest);
        self.with(&chosen.map(|(_, (entry, _))| entry.clone()).collect::<Vec<_>>())
    }

    /// The entries in stretches of one plan, of which only the first and the last need be opened.
    pub(super) fn stretches(&self) -> impl Iterator<Item = &[Entry]> {
        let is_in_order = self.is_in_order();
        self.entries.chunk_by(move |a, b| is_in_order && a.is_same_plan(b))
    }
}
