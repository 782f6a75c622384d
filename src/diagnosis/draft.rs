//! A finding as a detector leaves it. What all findings have in common is added in [`super::assemble`].

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::diff::Edit;
use super::estate::{Estate, Id};
use super::finding::{Cause, Confidence, Fix, NextStep, Status, ValueChange, Verdict};
use super::tracks::Track;
use super::wording;
use crate::snapshot::Name;
use crate::snapshot::configuration::Place;

pub struct Draft {
    pub verdict: Verdict,
    pub cause: Cause,
    pub confidence: Confidence,
    pub status: Status,
    /// The first root gives the finding its id.
    pub roots: Vec<Id>,
    pub parts: BTreeMap<Id, Part>,
    /// With the first root, what tells this finding from another.
    pub topic: String,
    pub story: Story,
    pub values: Vec<ValueChange>,
    /// Where the cause is, if not at the roots' arguments.
    pub places: Vec<Place>,
}

/// What one root does in a finding.
#[derive(Default)]
pub struct Part {
    pub attributes: BTreeSet<Name>,
    pub runs: BTreeSet<usize>,
    pub edits: Vec<Edit>,
    pub note: Option<String>,
    /// What leads to it, such as `timestamp()`, and the way from there.
    pub origin: Option<(String, Vec<String>)>,
}

#[derive(Default)]
pub struct Story {
    pub title: String,
    pub evidence: Vec<String>,
    pub now: Option<String>,
    pub why: String,
    pub fix: Fix,
    pub next_step: Option<NextStep>,
    pub deliberate: bool,
    pub catalog_entry: Option<String>,
}

/// Enough to show what is wrong; the plan has the rest.
const MOST_VALUES: usize = 4;

impl Draft {
    pub fn new(verdict: Verdict, cause: Cause, confidence: Confidence, status: Status) -> Self {
        let (roots, parts, topic, story, values, places) = Default::default();
        Self { verdict, cause, confidence, status, roots, parts, topic, story, values, places }
    }

    pub fn part(&mut self, id: Id) -> &mut Part {
        self.parts.entry(id).or_insert_with(|| {
            self.roots.push(id);
            Part::default()
        })
    }

    /// Makes the instance a root, on account of this track.
    pub fn add_track(&mut self, estate: &Estate, id: Id, track: &Track) {
        let part = self.part(id);
        part.attributes.extend(track.path().first().cloned());
        part.runs.extend(track.attempts.iter().map(|attempt| attempt.run));
        part.edits.push(track.last().edit.clone());
        if self.topic.is_empty() {
            self.topic = track.path().first().map_or(String::new(), |name| name.to_string());
        }
        if self.values.len() < MOST_VALUES && !track.path().is_empty() {
            self.values.push(wording::value_change(estate.address(id), &track.last().edit));
        }
    }
}

#[derive(Default)]
pub struct Drafts {
    pub all: Vec<Draft>,
    /// Tracks that a finding explains, by instance and position.
    claimed: HashSet<(Id, usize)>,
    alarmed: HashSet<Id>,
    /// Workspaces with an impure value that has not been applied yet, so that its effects must be foreseen.
    pub to_foresee: HashSet<usize>,
}

impl Drafts {
    pub fn push(&mut self, draft: Draft) {
        if draft.verdict.is_alarm() && draft.status == Status::Active {
            self.alarmed.extend(&draft.roots);
        }
        self.all.push(draft);
    }

    /// Marks the instance's tracks that pass the test as explained.
    pub fn claim(&mut self, estate: &Estate, id: Id, test: impl Fn(&Track) -> bool) {
        let tracks = estate.conduct(id).tracks.iter().enumerate();
        self.claimed.extend(tracks.filter(|(_, track)| test(track)).map(|(at, _)| (id, at)));
    }

    pub fn unclaimed<'a>(&self, estate: &'a Estate, id: Id) -> Vec<&'a Track> {
        let tracks = estate.conduct(id).tracks.iter().enumerate();
        tracks.filter(|(at, _)| !self.claimed.contains(&(id, *at))).map(|(_, track)| track).collect()
    }

    /// Whether it is a root of an active alarm.
    pub fn is_alarmed(&self, id: Id) -> bool {
        self.alarmed.contains(&id)
    }
}
