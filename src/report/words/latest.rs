//! Gathers what the latest plan of each workspace changes.

use foldhash::HashMap;

use super::timeline;
use crate::catalog::{Behaviour, KnownCause};
use crate::diagnosis::changes::{Evidence, Series, Start};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::identity::key;
use crate::report::finding::{Finding, NextStep, Status, Verdict};
use crate::report::latest::{Latest, PlannedChange, Suspect, Underway};
use crate::snapshot::{Action, path_text};

/// Keeps the report of a first apply small.
const MOST_CHANGES: usize = 100;

/// For each workspace and address, the attributes of each finding about it; none where that is about all of it.
type Reported<'a> = HashMap<(&'a str, &'a str), Vec<&'a [String]>>;

pub fn latest(evidence: &Evidence, workspaces: impl Iterator<Item = usize>, findings: &[Finding]) -> Latest {
    let mut reported = Reported::default();
    for finding in findings.iter().filter(|finding| finding.status != Status::Resolved) {
        let roots = finding.roots.iter().map(|root| (root, &root.attributes[..]));
        for (subject, attributes) in roots.chain(finding.affected.iter().map(|subject| (subject, &[][..]))) {
            reported.entry((&subject.workspace, &subject.address)).or_default().push(attributes);
        }
    }
    let roots = findings
        .iter()
        .filter(|finding| finding.is_open_alarm() && finding.verdict != Verdict::Latent)
        .flat_map(|finding| finding.roots.iter().chain(&finding.affected));
    let alarmed: foldhash::HashSet<_> = roots.map(|root| (&*root.workspace, &*root.address)).collect();
    let mut latest = Latest::default();
    for workspace in workspaces {
        let history = evidence.history(workspace);
        let ids = || evidence.ids_in(workspace);
        let has_apply = history.runs.iter().any(|run| run.log.is_some() || run.said_applied)
            || ids().any(|id| evidence.changes(id).steps.iter().any(|step| step.applied.is_proven()));
        if history.plans().next().is_none() {
            latest.without_plan.push(history.name.clone());
        } else if !has_apply {
            latest.without_apply.push(history.name.clone());
        }
        let changing: Vec<_> = ids().filter_map(|id| Some((id, changing_run(evidence, id)?))).collect();
        // Beside a resource that changes, an output is taken to follow from it.
        let has_resources = changing.iter().any(|(id, _)| evidence.address(*id).managed);
        for (id, run) in changing.into_iter().filter(|(id, _)| evidence.address(*id).managed || !has_resources) {
            latest.underway.extend(current(evidence, id).map(|series| underway(evidence, id, series)));
            let is_alarmed = alarmed.contains(&(&*history.name, evidence.address(id).as_str()));
            latest.suspects.extend(
                current(evidence, id).filter(|_| !is_alarmed).filter_map(|series| suspect(evidence, id, series)),
            );
            latest.changes.extend(unreported(evidence, id, run, &reported));
        }
    }
    latest.total = latest.changes.len();
    latest.next_step = (latest.total > 0).then(|| next_step(latest.changes.iter().all(|change| change.applied)));
    latest.changes.truncate(MOST_CHANGES);
    latest.suspects.truncate(MOST_CHANGES);
    latest
}

/// The latest plan of a resource or an output, if that changes it.
fn changing_run(evidence: &Evidence, id: InstanceId) -> Option<usize> {
    let address = evidence.address(id);
    let run = evidence.plans_of(id).next_back().filter(|_| address.managed || address.is_output())?;
    (evidence.seen(id, run).action() != Action::NoOp && !evidence.is_gone(id)).then_some(run)
}

fn current<'a>(evidence: &'a Evidence, id: InstanceId) -> impl Iterator<Item = &'a Series> {
    evidence.changes(id).series.iter().filter(|series| series.is_current)
}

/// A change whose two sides mean the same, or that a later version of the provider may not plan.
fn suspect(evidence: &Evidence, id: InstanceId, series: &Series) -> Option<Suspect> {
    let last = Some(series.last()).filter(|last| last.drivers.is_empty() && last.start != Start::Edited)?;
    let known = || {
        let upgrade = crate::advice::upgrades(evidence, id, [series.path()].into_iter(), None)
            .into_iter()
            .find(|each| each.in_use.is_some());
        let is_of_the_api = |entry: &&Behaviour| {
            entry.is_narrow()
                && matches!(entry.cause, KnownCause::Normalization | KnownCause::NotPersisted | KnownCause::ProviderBug)
        };
        let behaviour =
            evidence.catalog.behaviour(&evidence.address(id).resource_type, &last.edit).filter(is_of_the_api);
        upgrade
            .as_ref()
            .map(super::manual::upgrade)
            .or(behaviour.map(|entry| crate::report::wording::with_sides(&entry.why, &last.edit)))
    };
    let why = super::notes::guess(evidence, id, series).or_else(|| known().filter(|_| !series.path().is_empty()))?;
    let attribute = if series.path().is_empty() { "the update".to_owned() } else { path_text(series.path()) };
    Some(Suspect {
        workspace: evidence.history(id.workspace).name.clone(),
        address: evidence.address(id).to_string(),
        attribute,
        why,
    })
}

fn underway(evidence: &Evidence, id: InstanceId, series: &Series) -> Underway {
    let (history, last, path) = (evidence.history(id.workspace), series.last(), path_text(series.path()));
    let time = |run: usize| history.runs[run].known_time();
    Underway {
        workspace: history.name.clone(),
        keys: evidence.instance(id).addresses().map(|address| key(&history.name, address.as_str(), &path)).collect(),
        first_seen: time(last.first),
        last_seen: time(last.last),
        is_drift: last.drifted,
    }
}

fn unreported(evidence: &Evidence, id: InstanceId, run: usize, reported: &Reported) -> Option<PlannedChange> {
    let (workspace, address) = (&evidence.history(id.workspace).name, evidence.address(id).as_str());
    let about = reported.get(&(workspace.as_str(), address)).map_or(&[][..], Vec::as_slice);
    let is_reported = |name: &str| about.iter().any(|names| names.is_empty() || names.iter().any(|each| each == name));
    let paths =
        current(evidence, id).map(Series::path).filter(|path| path.first().is_some_and(|name| !is_reported(name)));
    let attributes: Vec<_> = paths.map(path_text).collect();
    let cell = timeline::cell(evidence, id, run);
    (about.is_empty() || !attributes.is_empty()).then(|| PlannedChange {
        workspace: workspace.clone(),
        address: address.to_owned(),
        mark: cell.mark,
        attributes,
        applied: cell.applied,
    })
}

fn next_step(is_applied: bool) -> NextStep {
    let doubt = match is_applied {
        true => "No plan follows the apply. The next one will tell whether these changes stayed.",
        false => {
            "Only a plan made after these changes are applied tells whether they stay. Add that plan and the \
             apply's log, or with a store run `tfflap audit` after the apply."
        }
    };
    NextStep {
        doubt: doubt.to_owned(),
        command: "terraform plan -out plan.bin && terraform show -json plan.bin".to_owned(),
    }
}
