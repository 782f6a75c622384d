//! Jobs that each plan a part of the fleet. Each notes the whole fleet as it starts, so any that lives tells on one
//! that dies.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::store::{Kind, Listing, Store};

const FOLDER: &str = "shards";
/// Where nothing names the round, shards that start within this are of one night.
const ONE_NIGHT: TimeDelta = TimeDelta::hours(12);

#[derive(Clone, Copy)]
pub struct Shard {
    /// Shard 0 is shard N, so that jobs can count from either end.
    index: usize,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct Note {
    started: DateTime<Utc>,
    round: Option<String>,
    count: usize,
    workspaces: BTreeSet<String>,
}

/// The shards that ran together last.
pub struct Round {
    started: DateTime<Utc>,
    pub workspaces: BTreeSet<String>,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(index, count)| (index.parse::<usize>(), count.parse::<usize>())) {
            Some((Ok(index), Ok(count))) if index <= count && count > 0 => Ok(Self { index: index % count, count }),
            _ => Err("write I/N, such as 3/8, with I from 1 to N or from 0 to N-1"),
        }
    }
}

impl Shard {
    /// Notes the fleet, and returns this shard's part of it.
    pub fn start(
        self,
        store: &Store,
        workspaces: BTreeSet<String>,
        round: Option<String>,
    ) -> Result<BTreeSet<String>, String> {
        let own = workspaces.iter().skip(self.index).step_by(self.count).cloned().collect();
        let note = Note { started: Utc::now(), round, count: self.count, workspaces };
        store.write_note(&[FOLDER, &self.index.to_string()], &note).map(|()| own)
    }
}

impl Round {
    /// After `stale_after`, a workspace that it missed is stale anyway.
    pub fn latest(store: &Store, stale_after: Duration) -> Result<Option<Self>, String> {
        // The next round replaces a damaged note.
        let notes: Vec<Note> = store.notes(&[FOLDER], &mut Vec::new())?.into_iter().map(|(_, note)| note).collect();
        let is_recent = |note: &&Note| (Utc::now() - note.started).to_std().unwrap_or_default() <= stale_after;
        let Some(last) = notes.iter().filter(is_recent).max_by_key(|note| note.started) else { return Ok(None) };
        let is_of_it = |note: &&Note| {
            (&note.round, note.count) == (&last.round, last.count)
                && (note.round.is_some() || last.started - note.started < ONE_NIGHT)
        };
        let started = notes.iter().filter(is_of_it).map(|note| note.started).fold(last.started, DateTime::min);
        Ok(Some(Self { started, workspaces: last.workspaces.clone() }))
    }

    pub fn has_missed(&self, listing: &Listing) -> bool {
        self.workspaces.contains(&listing.workspace)
            && listing.last(Kind::Plan).and_then(|plan| plan.recorded_at()) < Some(self.started)
    }
}
