//! Adds snapshots to a workspace. Each is one new object, so writers need no lock.

use chrono::{DateTime, SubsecRound, Utc};
use serde_json::value::RawValue;

use super::wire::{self, Body, Object};
use super::{Entry, Kind, Shelf, Store, Stored, envelope, listing};
use crate::read::KnownSecrets;
use crate::snapshot::{Content, Provenance, Snapshot};

/// Snapshots of one workspace, in order.
pub struct Batch {
    pub workspace: String,
    /// The root module, relative to the project.
    pub directory: Option<String>,
    pub lineage: Option<String>,
    pub snapshots: Vec<Snapshot>,
}

impl Store {
    /// Returns how many of the snapshots were new.
    pub fn record(&self, mut batch: Batch, recorded: &Provenance, warnings: &mut Vec<String>) -> Result<usize, String> {
        let in_states = batch.snapshots.iter().filter_map(|snapshot| {
            if let Content::State(state) = &snapshot.content { state.lineage.as_deref() } else { None }
        });
        batch
            .lineage
            .as_deref()
            .into_iter()
            .chain(in_states)
            .take(1)
            .try_for_each(|lineage| self.claim_lineage(&batch.workspace, lineage))?;
        let shelf = self.shelf(&batch.workspace)?;
        self.learn_from_latest(&shelf, &mut batch.snapshots, warnings)?;

        // What has no time of its own goes with the snapshot before it, or else with the first that has one.
        let is_a_lone_note = matches!(&batch.snapshots[..], [Snapshot { content: Content::Applied, .. }]);
        let noted_plan = shelf.last(Kind::Plan).filter(|_| is_a_lone_note);
        let mut time = batch.snapshots.iter().find_map(|snapshot| snapshot.time).or(noted_plan.map(|plan| plan.time));
        let mut objects: Vec<(Entry, Vec<u8>)> = Vec::new();
        for (at, snapshot) in batch.snapshots.iter().enumerate() {
            time = snapshot.time.or(time);
            let body = wire::encode(&snapshot.content).map_err(|error| error.to_string())?;
            let follows = objects
                .last()
                .map(|(entry, _)| entry)
                .or(noted_plan)
                .filter(|_| snapshot.content == Content::Applied)
                .map(|entry| &entry.digest);
            // Without a time, only the job tells tonight's plan from an identical one of last night.
            let digest = digest(&(&body, snapshot.time, recorded.url.as_ref().filter(|_| time.is_none()), follows));
            let entry = entry(time.unwrap_or(recorded.at), recorded, at, kind(&snapshot.content), digest);
            objects.push((entry, self.close(snapshot.time, recorded, batch.directory.clone(), body)?));
        }
        let retried = repeated_start(&shelf, &objects);
        let is_known = |entry: &Entry| {
            time.is_some()
                && shelf.entries.iter().any(|known| (known.time, &known.digest) == (entry.time, &entry.digest))
        };
        let mut added = 0;
        for (entry, bytes) in
            objects.into_iter().skip(if time.is_some() { 0 } else { retried }).filter(|(entry, _)| !is_known(entry))
        {
            self.backend.put(&entry.path(&batch.workspace), bytes)?;
            added += usize::from(entry.kind != Kind::Applied);
        }
        Ok(added)
    }

    /// Notes that a workspace could not be planned. The message is not kept, as it can quote a secret.
    pub fn record_failure(&self, workspace: &str, recorded: &Provenance) -> Result<(), String> {
        let entry = entry(recorded.at, recorded, 0, Kind::Failure, digest(recorded));
        self.backend.put(&entry.path(workspace), self.close(None, recorded, None, Body::Failure)?)
    }

    /// Writes a part of a stored plan in the plan's place in the order.
    pub fn record_evidence(&self, workspace: &str, part: &Stored) -> Result<(), String> {
        let Stored { entry, snapshot, directory, key_id } = part.clone();
        let body = wire::encode(&snapshot.content).map_err(|error| error.to_string())?;
        let object = Object {
            time: snapshot.time,
            recorded: snapshot.recorded.as_deref().cloned().unwrap_or_default(),
            directory,
            key_id,
            body,
        };
        self.backend.put(&Entry { kind: Kind::Evidence, ..entry }.path(workspace), envelope::close(&object)?)
    }

    fn close(
        &self,
        time: Option<DateTime<Utc>>,
        recorded: &Provenance,
        directory: Option<String>,
        body: Body<Box<RawValue>>,
    ) -> Result<Vec<u8>, String> {
        envelope::close(&Object { time, recorded: recorded.clone(), directory, key_id: self.key.id(), body })
    }

    /// The first lineage that a workspace is seen with is the one that it keeps.
    pub fn claim_lineage(&self, workspace: &str, lineage: &str) -> Result<(), String> {
        let path = listing::path(&["lineages", workspace]);
        self.backend.put_first(&path, envelope::close(&lineage)?)?;
        let Some(bytes) = self.backend.get_all(std::slice::from_ref(&path)).remove(0)? else { return Ok(()) };
        let kept: String = envelope::open(&bytes)
            .and_then(|json| Ok(serde_json::from_slice(&json)?))
            .map_err(|fault| format!("{}: {fault}", self.backend.label(&path)))?;
        if kept == lineage {
            return Ok(());
        }
        Err(format!(
            "workspace {workspace} has the history of another state (lineage {kept}, and this one has {lineage}). \
             Give this one a name of its own, or, if the state was made anew, drop the old history with `tfflap prune \
             --all --workspace NAME`"
        ))
    }

    pub fn forget_lineage(&self, workspace: &str) -> Result<(), String> {
        self.backend.delete(&listing::path(&["lineages", workspace]))
    }

    /// A secret that the latest snapshot knows may be unmarked in these.
    fn learn_from_latest(
        &self,
        shelf: &Shelf,
        snapshots: &mut [Snapshot],
        warnings: &mut Vec<String>,
    ) -> Result<(), String> {
        let latest = shelf.last(Kind::Plan).into_iter().chain(shelf.last(Kind::State)).cloned().collect();
        let mut latest =
            self.load(&[Shelf { workspace: shelf.workspace.clone(), entries: latest }], warnings)?.concat();
        if latest.iter().max_by_key(|stored| &stored.entry).is_some_and(|stored| stored.key_id != self.key.id()) {
            warnings.push(super::rekey::warning(&shelf.workspace));
        }
        let earlier = latest.iter_mut().map(|stored| &mut stored.snapshot);
        KnownSecrets::new(self.key.clone(), Default::default()).spread(earlier.chain(snapshots));
        Ok(())
    }
}

fn entry(time: DateTime<Utc>, recorded: &Provenance, position: usize, kind: Kind, digest: String) -> Entry {
    Entry { time: time.trunc_subsecs(0), sequence: recorded.at.timestamp_micros() + position as i64, kind, digest }
}

fn kind(content: &Content) -> Kind {
    match content {
        Content::Plan(_) => Kind::Plan,
        Content::Log(_) => Kind::Log,
        Content::State(_) => Kind::State,
        Content::Applied => Kind::Applied,
    }
}

fn digest(document: &impl serde::Serialize) -> String {
    blake3::hash(&serde_json::to_vec(document).unwrap_or_default()).to_hex()[..20].to_owned()
}

/// How many of the first objects are the last on the shelf, as after an attempt that went that far.
fn repeated_start(shelf: &Shelf, objects: &[(Entry, Vec<u8>)]) -> usize {
    let repeats = |count: &usize| {
        shelf.entries[shelf.entries.len() - count..]
            .iter()
            .zip(objects)
            .all(|(known, (entry, _))| known.digest == entry.digest)
    };
    (1..=objects.len().min(shelf.entries.len())).rev().find(repeats).unwrap_or(0)
}
