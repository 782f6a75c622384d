//! One resource's story: its values run by run, what explains its changes, and what does not.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::conduct::Step;
use super::detectors::recurring;
use super::estate::{Estate, Id};
use super::finding::{Finding, Mark, Subject};
use super::tracks::{Aim, Track};
use super::{assemble, diff, wording};
use crate::snapshot::{Name, Value, path_text};

const MOST_INSTANCES: usize = 10;
const MOST_ATTRIBUTES: usize = 8;

#[derive(Serialize)]
pub struct Explanation {
    pub workspace: String,
    pub address: String,
    pub runs: Vec<RunStory>,
    /// The ids of the findings that it causes or suffers from.
    pub findings: Vec<String>,
    /// What is made of the changes that no alarm explains.
    pub reading: Vec<String>,
    pub ruled_out: Vec<String>,
}

/// One run, or a stretch of runs in which nothing happens.
#[derive(Serialize)]
pub struct RunStory {
    pub first: usize,
    pub last: usize,
    pub time: Option<DateTime<Utc>>,
    pub mark: Mark,
    /// Whether the change is known to have been applied, and how that is known.
    pub applied: Option<bool>,
    pub applied_because: Option<&'static str>,
    pub values: Vec<ThreeValues>,
    pub follows: Vec<String>,
}

#[derive(Serialize)]
pub struct ThreeValues {
    pub attribute: String,
    pub stored: String,
    pub live: String,
    pub wanted: String,
}

/// `target` is an address (with or without its keys or `WORKSPACE:`) or the start of a finding's id.
/// The error lists the addresses that were probably meant.
pub fn explain(estate: &Estate, findings: &[Finding], target: &str) -> Result<Vec<Explanation>, Vec<String>> {
    let finding = findings.iter().find(|finding| target.len() >= 4 && finding.id.starts_with(target));
    let is_named = |id: &Id| {
        let (address, workspace) = (estate.address(*id), &estate.history(id.workspace).name);
        let bare = target.strip_prefix(workspace.as_str()).and_then(|rest| rest.strip_prefix(':')).unwrap_or(target);
        // A shell takes the quotes out of a key.
        [address.as_str(), address.block(), &address.as_str().replace('"', "")].contains(&bare)
            || finding.is_some_and(|finding| finding.roots.iter().any(|root| is(estate, root, *id)))
    };
    let mut ids: Vec<Id> = estate.ids().filter(is_named).collect();
    ids.sort_by_key(|id| estate.conduct(*id).steps.is_empty());
    if ids.is_empty() {
        return Err(suggestions(estate, target));
    }
    Ok(ids.into_iter().take(MOST_INSTANCES).map(|id| tell(estate, findings, id)).collect())
}

fn is(estate: &Estate, subject: &Subject, id: Id) -> bool {
    subject.address == estate.address(id).as_str() && subject.workspace == estate.history(id.workspace).name
}

pub fn tell(estate: &Estate, findings: &[Finding], id: Id) -> Explanation {
    let own: Vec<&Finding> = findings
        .iter()
        .filter(|finding| finding.roots.iter().chain(&finding.affected).any(|subject| is(estate, subject, id)))
        .collect();
    let is_alarmed = own.iter().any(|finding| finding.verdict.is_alarm());
    let tracks = &estate.conduct(id).tracks;
    let mut reading: Vec<_> = tracks
        .iter()
        .filter(|_| !is_alarmed)
        .take(MOST_ATTRIBUTES)
        .map(|track| read_track(estate, id, track))
        .collect();
    if tracks.is_empty() && !is_alarmed {
        reading.push(
            if estate.plans_of(id).next().is_some() {
                "No plan changes it."
            } else {
                "No plan was given that covers it, and states alone do not say why a value changes."
            }
            .to_owned(),
        );
    }
    Explanation {
        workspace: estate.history(id.workspace).name.clone(),
        address: estate.address(id).to_string(),
        runs: runs(estate, id),
        findings: own.iter().map(|finding| finding.id.clone()).collect(),
        reading,
        ruled_out: ruled_out(estate, id, &own),
    }
}

fn suggestions(estate: &Estate, target: &str) -> Vec<String> {
    let addresses: BTreeSet<&str> = estate.ids().map(|id| estate.address(id).as_str()).collect();
    let closeness = |address: &str| {
        strsim::normalized_damerau_levenshtein(address, target) + if address.contains(target) { 0.5 } else { 0.0 }
    };
    let mut scored: Vec<_> =
        addresses.into_iter().map(|address| (closeness(address), address)).filter(|(score, _)| *score >= 0.5).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, address)| address.to_owned()).collect()
}

fn runs(estate: &Estate, id: Id) -> Vec<RunStory> {
    let (conduct, mut stories) = (estate.conduct(id), Vec::<RunStory>::new());
    for run in 0..estate.history(id.workspace).runs.len() {
        let (mark, step) = (assemble::cell(estate, id, run).mark, conduct.step_at(run));
        if let Some(last) =
            stories.last_mut().filter(|last| last.mark == mark && matches!(mark, Mark::Unchanged | Mark::Absent))
        {
            last.last = run + 1;
            continue;
        }
        let attempts =
            conduct.tracks.iter().filter_map(|track| track.attempts.iter().find(|attempt| attempt.run == run));
        let drivers: BTreeSet<_> = attempts
            .clone()
            .flat_map(|attempt| &attempt.drivers)
            .map(|driver| estate.address(driver.id).to_string())
            .collect();
        stories.push(RunStory {
            first: run + 1,
            last: run + 1,
            time: estate.time(id.workspace, run),
            mark,
            applied: step.map(|step| step.applied.is_proven()),
            applied_because: step.map(|step| step.applied.how()),
            values: step
                .into_iter()
                .flat_map(|step| {
                    attempts
                        .clone()
                        .filter(|attempt| attempt.drifted || !attempt.edit.path.is_empty())
                        .take(MOST_ATTRIBUTES)
                        .map(|attempt| three_values(step, &attempt.edit.path))
                })
                .collect(),
            follows: drivers.into_iter().collect(),
        });
    }
    stories
}

fn three_values(step: &Step, path: &[Name]) -> ThreeValues {
    let show = |resource: &Value| match resource.at(path) {
        _ if resource.is_null() => "(absent)".to_owned(),
        _ if path.is_empty() => "(exists)".to_owned(),
        Value::List(elements) => {
            wording::shorten(&format!("[{}]", elements.iter().map(wording::brief).collect::<Vec<_>>().join("; ")), 300)
        }
        value => wording::shorten(&value.to_string(), 300),
    };
    let attribute = if path.is_empty() { "(the object)".to_owned() } else { path_text(path) };
    ThreeValues { attribute, stored: show(&step.stored), live: show(&step.live), wanted: show(&step.wanted) }
}

fn read_track(estate: &Estate, id: Id, track: &Track) -> String {
    let (last, path) = (track.last(), path_text(track.path()));
    let when = wording::runs(track.attempts.iter().map(|attempt| attempt.run));
    let is_open = track.is_current(estate, id) && !last.applied.is_proven();
    let subject = if path.is_empty() { "It" } else { &path };
    let has_moved = track.pairs().any(|(a, b)| !diff::same_set(&a.edit.added, &b.edit.added));
    match (&track.aim, recurring::guess(estate, id, track).filter(|_| is_open)) {
        (_, Some((cause, why))) => {
            format!("{subject}: the probable cause is {cause}. {why} If it is back after an apply, that is why.")
        }
        _ if is_open && track.attempts.iter().any(|attempt| attempt.applied.has_failed()) => {
            format!("{subject} is planned in {when}, and its apply fails. Read the apply's error.")
        }
        _ if !last.drivers.is_empty() => {
            format!("{subject} changes in {when} because {} does.", estate.address(last.drivers[0].id))
        }
        _ if last.drifted && is_open => format!(
            "{subject} was changed outside Terraform, and nothing shows that it has been put right. If it is back \
             after an apply, `tfflap explain --applied` says why."
        ),
        _ if last.drifted => {
            format!("{subject} was changed outside Terraform ({when}), was put right and has not come back.")
        }
        (Aim::Creation, _) => format!("It is planned for creation in {when}, which is ordinary."),
        (Aim::Deletion, _) => format!("It is planned for removal in {when}, which is ordinary."),
        _ if has_moved => {
            format!("{subject} changes in {when}, each time because the wanted value moved: these are deploys.")
        }
        _ if is_open => format!(
            "{subject} differs from the state as after an edit to the configuration. If it is back after an apply, \
             `tfflap explain --applied` says why."
        ),
        _ if track.is_current(estate, id) => {
            format!("{subject} changes in {when}. No later plan shows yet whether it has settled.")
        }
        _ => format!("{subject} changed in {when} and then settled."),
    }
}

fn ruled_out(estate: &Estate, id: Id, findings: &[&Finding]) -> Vec<String> {
    use super::finding::Cause;
    let tracks = estate.conduct(id).tracks.iter().filter(|track| track.aim != Aim::Creation || track.last().drifted);
    let attempts: Vec<_> = tracks.flat_map(|track| &track.attempts).collect();
    let is_not =
        |causes: &[Cause]| !attempts.is_empty() && !findings.iter().any(|finding| causes.contains(&finding.cause));
    let has_rival = !is_not(&[Cause::SharedOwnership, Cause::DuplicateOwner]);
    let checks = [
        (!has_rival, "A rival: no resource in the workspaces given declares what it removes."),
        (
            is_not(&[Cause::ExternalWriter]) && attempts.iter().all(|attempt| !attempt.drifted),
            "An outside writer: refresh finds what the last run left.",
        ),
        (
            is_not(&[Cause::ExternalWriter]) && has_rival,
            "An outside writer: the rival accounts for what refresh finds.",
        ),
        (
            is_not(&[Cause::Normalization]) && attempts.iter().all(|attempt| attempt.edit.equivalence().is_none()),
            "Normalization: the two sides are not spellings of one value.",
        ),
        (
            is_not(&[Cause::ImpureValue]) && attempts.iter().all(|attempt| !attempt.edit.is_unknown()),
            "An impure value: what it wants is known when planning.",
        ),
        (
            is_not(&[]) && attempts.iter().all(|attempt| attempt.drivers.is_empty()),
            "A cascade: nothing that it refers to changes with it.",
        ),
    ];
    checks.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.to_owned()).collect()
}
