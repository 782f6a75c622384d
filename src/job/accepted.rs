//! What was under way when a baseline was accepted. It is not new if it later proves to be an alarm.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::diagnosis::identity::key;
use crate::report::finding::{Finding, Subject, Verdict};
use crate::report::latest::Underway;
use crate::snapshot::path_text;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    keys: Vec<String>,
    /// The latest plan that has held it without a break.
    last_seen: Option<DateTime<Utc>>,
    /// It was somebody's edit, and a later plan no longer held it.
    has_landed: bool,
    is_drift: bool,
}

impl Accepted {
    pub fn change(change: &Underway) -> Self {
        Self { keys: change.keys.clone(), last_seen: change.last_seen, has_landed: false, is_drift: change.is_drift }
    }

    /// For an alarm that is only `possible`, or is mended.
    pub fn finding(finding: &Finding) -> Self {
        let is_drift = finding.verdict == Verdict::RecurringDrift;
        Self { keys: finding.keys.clone(), last_seen: finding.last_seen, has_landed: false, is_drift }
    }

    /// An alarm that began later is another problem, and so is an outside writer who takes to a value that had stayed.
    /// A latent one rests on no change that came back, but on what has been declared since.
    pub fn covers(&self, alarm: &Finding, its_changes: &BTreeSet<String>) -> bool {
        alarm.first_seen <= self.last_seen
            && alarm.verdict != Verdict::Latent
            && !(self.has_landed && alarm.verdict == Verdict::RecurringDrift)
            && self.keys.iter().any(|key| its_changes.contains(key))
    }

    /// As it stands after these changes of the latest plan, or nothing if the history now starts after it.
    pub fn follow(&self, underway: &[&Underway], first_run: Option<DateTime<Utc>>) -> Option<Self> {
        let goes_on = |change: &&&Underway| {
            change.first_seen.max(first_run) <= self.last_seen.max(first_run)
                && change.keys.iter().any(|key| self.keys.contains(key))
        };
        match underway.iter().find(goes_on) {
            Some(change) if !self.has_landed => Some(Self::change(change)),
            _ => (first_run <= self.last_seen).then(|| Self { has_landed: !self.is_drift, ..self.clone() }),
        }
    }
}

/// The keys of all the changes that an alarm is about, and of the maps and blocks that hold them.
pub fn changes_of(alarm: &Finding) -> BTreeSet<String> {
    let of_root = |root: &Subject| {
        let paths = root.edits.iter().flat_map(|edit| (1..=edit.path.len()).map(|end| path_text(&edit.path[..end])));
        let topics = paths.chain(root.attributes.iter().cloned()).chain(root.attributes.is_empty().then(String::new));
        topics.map(|topic| key(&root.workspace, &root.address, &topic)).collect::<Vec<_>>()
    };
    alarm.roots.iter().flat_map(of_root).chain(alarm.keys.iter().cloned()).collect()
}
