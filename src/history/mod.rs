//! One workspace's snapshots, folded into runs and into a timeline for each instance.

mod completion;
mod fold;
mod repeats;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::snapshot::configuration::Module;
use crate::snapshot::schema::{Field, Schemas};
use crate::snapshot::{Action, Address, Change, Outcome, PlanContext, Provenance, Resource, Value};

pub use fold::fold;

/// What Terraform and OpenTofu go by among the versions.
pub const TOOL: &str = "Terraform";

pub struct History {
    pub name: String,
    pub snapshots: usize,
    pub runs: Vec<Run>,
    pub instances: Vec<Instance>,
    pub schemas: Schemas,
}

/// A plan with the log and the state that follow it. Any of the three may be missing.
#[derive(Default)]
pub struct Run {
    pub time: Option<DateTime<Utc>>,
    pub plan: Option<PlanContext>,
    pub log: Option<BTreeMap<String, Outcome>>,
    pub has_state: bool,
    /// The user says that the plan was applied.
    pub said_applied: bool,
    /// No file shows it: the user says that the plan before is back.
    pub is_assumed: bool,
    pub recorded: Option<Arc<Provenance>>,
}

impl Run {
    /// Its own time, or else when it was recorded.
    pub fn known_time(&self) -> Option<DateTime<Utc>> {
        self.time.or(self.recorded.as_ref().map(|recorded| recorded.at))
    }

    /// Of the tool and of each provider, by name.
    pub fn versions(&self) -> BTreeMap<&str, &str> {
        let locked = self.recorded.iter().flat_map(|recorded| &recorded.providers);
        let providers = locked.chain(self.plan.iter().flat_map(|plan| &plan.providers));
        let tool = self.plan.as_ref().and_then(|plan| Some((TOOL, plan.version.as_deref()?)));
        providers.map(|(name, version)| (&**name, &**version)).chain(tool).collect()
    }
}

/// One instance in one workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceId {
    pub workspace: usize,
    pub at: usize,
}

/// One resource instance, followed through renames.
pub struct Instance {
    /// The latest address.
    pub address: Arc<Address>,
    /// What was seen from each run on. An instance that never changes has one entry.
    spans: Vec<(usize, Seen)>,
}

/// An instance in one run.
#[derive(Clone, Default, PartialEq)]
pub struct Seen {
    pub change: Option<Arc<Change>>,
    pub drift: Option<Arc<Change>>,
    pub prior: Option<Arc<Resource>>,
    /// In the state that follows the plan.
    pub state: Option<Arc<Resource>>,
    /// The plan has no change for it, but only a refresh could have shown one.
    pub is_unchecked: bool,
}

const UNSEEN: &Seen = &Seen { change: None, drift: None, prior: None, state: None, is_unchecked: false };

impl Seen {
    pub fn action(&self) -> Action {
        self.change.as_ref().map_or(Action::NoOp, |change| change.action)
    }

    /// The value after refresh.
    pub fn live(&self) -> &Value {
        let read = self.prior.as_ref().map(|prior| &prior.value);
        self.change.as_ref().map(|change| &change.before).or(read).unwrap_or(&Value::Null)
    }

    /// The value in the state that follows the plan.
    pub fn in_state(&self) -> &Value {
        self.state.as_ref().map_or(&Value::Null, |state| &state.value)
    }

    /// The value that the plan leads to.
    pub fn desired(&self) -> &Value {
        self.change.as_ref().map_or(self.live(), |change| &change.after)
    }
}

impl Instance {
    pub fn at(&self, run: usize) -> &Seen {
        let after = self.spans.partition_point(|(from, _)| *from <= run);
        after.checked_sub(1).map_or(UNSEEN, |at| &self.spans[at].1)
    }

    /// Every address that it has had, oldest first.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        let mut all: Vec<&Address> = Vec::new();
        for seen in self.sightings() {
            let planned = seen.change.iter().flat_map(|change| change.moved_from.iter().chain([&change.address]));
            for address in planned.chain(seen.state.iter().map(|state| &state.address)) {
                all.extend(Some(&**address).filter(|address| !all.contains(address)));
            }
        }
        all.extend(Some(&*self.address).filter(|address| !all.contains(address)));
        all.into_iter()
    }

    /// Each distinct sighting, oldest first.
    pub fn sightings(&self) -> impl DoubleEndedIterator<Item = &Seen> {
        self.spans.iter().map(|(_, seen)| seen)
    }

    /// Whether this run's plan says what becomes of it. A data source that was read is only in the prior state.
    pub fn is_planned(&self, run: usize) -> bool {
        let seen = self.at(run);
        (seen.change.is_some() && !seen.is_unchecked) || (!self.address.managed && seen.prior.is_some())
    }

    pub fn ever_changes(&self) -> bool {
        self.sightings().any(|seen| seen.action() != Action::NoOp)
    }

    /// The latest entry for it in any state.
    pub fn resource(&self) -> Option<&Resource> {
        self.sightings().rev().find_map(|seen| seen.state.as_deref().or(seen.prior.as_deref()))
    }
}

impl History {
    /// Takes the schema of each resource type that it has.
    pub fn describe(&mut self, schema_of: impl Fn(&str) -> Option<Arc<Field>>) {
        let types: BTreeSet<_> = self.instances.iter().map(|instance| &instance.address.resource_type).collect();
        self.schemas = types.into_iter().filter_map(|kind| Some((kind.clone(), schema_of(kind)?))).collect();
    }

    pub fn managed_count(&self) -> usize {
        self.instances.iter().filter(|instance| instance.address.managed).count()
    }

    /// The runs that have a plan.
    pub fn plans(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        (0..self.runs.len()).filter(|run| self.runs[*run].plan.is_some())
    }

    pub fn configuration(&self) -> Option<&Arc<Module>> {
        self.runs.iter().rev().find_map(|run| run.plan.as_ref()?.configuration.as_ref())
    }

    pub fn is_printed(&self, run: usize) -> bool {
        self.runs[run].plan.as_ref().is_some_and(|plan| plan.printed)
    }

    /// Whether this run's plan looked at the live objects.
    pub fn is_refreshed(&self, run: usize) -> bool {
        self.runs[run].plan.as_ref().is_some_and(|plan| !plan.unrefreshed)
    }

    /// Whether this run's plan shows that the instance is no longer part of the workspace.
    pub fn is_gone(&self, instance: &Instance, run: usize) -> bool {
        let seen = instance.at(run);
        let whole = self.runs[run].plan.as_ref().is_some_and(|plan| !plan.partial);
        whole && seen.change.is_none() && seen.prior.is_none() && seen.drift.is_none()
    }

    /// Takes the user's word that a lone plan was applied and is back. Returns whether the plan is alone.
    pub fn assume_back(&mut self) -> bool {
        let [Run { time, plan: Some(plan), has_state: false, .. }] = &self.runs[..] else { return false };
        self.runs.push(Run { time: *time, plan: Some(plan.clone()), is_assumed: true, ..Run::default() });
        self.assume_applied();
        true
    }

    /// Takes the user's word that each plan was applied before the next.
    pub fn assume_applied(&mut self) {
        let last = self.plans().next_back();
        for (at, run) in self.runs.iter_mut().enumerate() {
            run.said_applied |= run.plan.is_some() && Some(at) != last;
        }
    }
}
