//! What was known the last time. Each workspace has a note of its own, so that jobs can advance it side by side.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::report::Report;
use crate::report::finding::{Finding, Novelty};
use crate::report::standing::{Alarm, Comparison};
use crate::store::Store;

const FOLDER: &str = "baselines";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Note {
    known: Vec<Alarm>,
    /// What the webhook has been told. It lags behind `known` while messages fail.
    announced: Vec<Alarm>,
    announced_unplanned: bool,
}

pub struct Baseline {
    name: String,
    notes: BTreeMap<String, Note>,
    /// Workspaces whose history could not be read whole.
    damaged: BTreeSet<String>,
}

/// What has changed since the webhook was last told.
#[derive(Default)]
pub struct News {
    pub new: Vec<Alarm>,
    pub resolved: Vec<Alarm>,
    pub unplanned: Vec<String>,
}

impl Baseline {
    /// To be called once the runs have been loaded.
    pub fn load(store: &Store, name: &str, errors: &mut Vec<String>) -> Result<Self, String> {
        let notes = store.notes(&[FOLDER, name], errors)?.into_iter().collect();
        Ok(Self { name: name.to_owned(), notes, damaged: store.damaged() })
    }

    pub fn exists(&self) -> bool {
        !self.notes.is_empty()
    }

    /// With `accept`, nothing counts as new.
    pub fn compare(&self, report: &mut Report, accept: bool) {
        let known: Vec<&Alarm> = self.notes.values().flat_map(|note| &note.known).collect();
        let ids: BTreeSet<&str> = known.iter().map(|alarm| &*alarm.id).collect();
        let view = View::of(report, &self.damaged);
        let resolved: Vec<Alarm> = known.iter().copied().filter(|alarm| view.has_resolved(alarm)).cloned().collect();
        for finding in &mut report.findings {
            finding.baseline = match finding.needs_action() {
                true => Some(if accept || ids.contains(&*finding.id) { Novelty::Ongoing } else { Novelty::New }),
                false => resolved.iter().any(|alarm| alarm.id == finding.id).then_some(Novelty::Resolved),
            };
        }
        report.findings.sort_by_key(|finding| finding.baseline != Some(Novelty::New));
        let count = |novelty| report.findings.iter().filter(|finding| finding.baseline == Some(novelty)).count();
        report.baseline = Some(Comparison {
            name: self.name.clone(),
            new: count(Novelty::New),
            ongoing: count(Novelty::Ongoing),
            resolved,
        });
    }

    pub fn news(&self, report: &Report) -> News {
        let view = View::of(report, &self.damaged);
        let announced: BTreeMap<&str, &Alarm> =
            self.notes.values().flat_map(|note| &note.announced).map(|alarm| (&*alarm.id, alarm)).collect();
        News {
            new: view.alarms.iter().filter(|alarm| !announced.contains_key(&*alarm.id)).cloned().collect(),
            resolved: announced.values().copied().filter(|alarm| view.has_resolved(alarm)).cloned().collect(),
            unplanned: view
                .unplanned
                .iter()
                .filter(|name| !self.notes.get(*name).is_some_and(|note| note.announced_unplanned))
                .cloned()
                .collect(),
        }
    }

    pub fn advance(&self, store: &Store, report: &Report, was_announced: bool) -> Result<(), String> {
        let view = View::of(report, &self.damaged);
        for workspace in view.workspaces.union(&view.unplanned) {
            let old = self.notes.get(workspace);
            let updated = |alarms: Option<&Vec<Alarm>>| -> Vec<Alarm> {
                let out_of_view = alarms
                    .into_iter()
                    .flatten()
                    .filter(|alarm| !view.active.contains(&alarm.id) && !view.has_resolved(alarm));
                view.alarms
                    .iter()
                    .filter(|alarm| alarm.workspaces[0] == *workspace)
                    .chain(out_of_view)
                    .cloned()
                    .collect()
            };
            let mut note = Note { known: updated(old.map(|note| &note.known)), ..old.cloned().unwrap_or_default() };
            if was_announced {
                note.announced = updated(Some(&note.announced));
                if !view.neighbours.contains(workspace) {
                    note.announced_unplanned = view.unplanned.contains(workspace);
                }
            }
            if Some(&note) != old {
                store.write_note(&[FOLDER, &self.name, workspace], &note)?;
            }
        }
        Ok(())
    }
}

/// What one report can speak for.
struct View {
    alarms: Vec<Alarm>,
    active: BTreeSet<String>,
    ignored: BTreeSet<String>,
    workspaces: BTreeSet<String>,
    unplanned: BTreeSet<String>,
    /// Of the workspaces, those whose own findings the report leaves out.
    neighbours: BTreeSet<String>,
    damaged: BTreeSet<String>,
}

impl View {
    fn of(report: &Report, damaged: &BTreeSet<String>) -> Self {
        let alarm = |finding: &Finding| {
            let mut workspaces: Vec<_> = finding.roots.iter().map(|root| root.workspace.clone()).collect();
            workspaces.dedup();
            Alarm { id: finding.id.clone(), verdict: finding.verdict, title: finding.title.clone(), workspaces }
        };
        let alarms: Vec<_> = report.findings.iter().filter(|finding| finding.needs_action()).map(alarm).collect();
        let unplanned = report.coverage.iter().flat_map(|coverage| coverage.failed.iter().chain(&coverage.stale));
        Self {
            active: alarms.iter().map(|alarm| alarm.id.clone()).collect(),
            alarms,
            ignored: report.ignored.iter().map(|ignored| ignored.id.clone()).collect(),
            workspaces: report.workspaces.iter().map(|workspace| workspace.name.clone()).collect(),
            neighbours: report.workspaces.iter().filter(|each| each.neighbour).map(|each| each.name.clone()).collect(),
            unplanned: unplanned.map(|each| each.workspace.clone()).collect(),
            damaged: damaged.clone(),
        }
    }

    /// An alarm that is ignored, or that involves a workspace out of view or damaged, is not known to be over.
    fn has_resolved(&self, alarm: &Alarm) -> bool {
        !self.active.contains(&alarm.id)
            && !self.ignored.contains(&alarm.id)
            && alarm.workspaces.iter().all(|name| self.workspaces.contains(name) && !self.damaged.contains(name))
            && alarm.workspaces.iter().any(|name| !self.neighbours.contains(name))
    }
}
