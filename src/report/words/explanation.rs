//! One resource's story: its values run by run, what explains its changes, and what does not.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{notes, story, timeline};
use crate::compare::same_set;
use crate::diagnosis::changes::{Applied, Evidence, Series, Step, Target};
use crate::diagnosis::fleet::InstanceId;
use crate::report::finding::{Cause, Finding, Mark, Subject};
use crate::report::wording;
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
pub fn explain(evidence: &Evidence, findings: &[Finding], target: &str) -> Result<Vec<Explanation>, Vec<String>> {
    let finding = Finding::called(findings, target).first().copied().filter(|_| target.len() >= 4);
    let is_named = |id: &InstanceId| {
        is_meant(target, &evidence.history(id.workspace).name, evidence.address(*id))
            || finding.is_some_and(|finding| finding.roots.iter().any(|root| is(evidence, root, *id)))
    };
    let mut ids: Vec<InstanceId> = evidence.ids().filter(is_named).collect();
    ids.sort_by_key(|id| evidence.changes(*id).steps.is_empty());
    if ids.is_empty() {
        return Err(suggestions(evidence, target));
    }
    Ok(ids.into_iter().take(MOST_INSTANCES).map(|id| tell(evidence, findings, id)).collect())
}

pub fn is_meant(target: &str, workspace: &str, address: &crate::snapshot::Address) -> bool {
    let bare = target.strip_prefix(workspace).and_then(|rest| rest.strip_prefix(':')).unwrap_or(target);
    // A shell takes the quotes out of a key.
    [address.as_str(), address.block()].contains(&bare)
        || address.as_str().chars().filter(|letter| *letter != '"').eq(bare.chars())
}

fn is(evidence: &Evidence, subject: &Subject, id: InstanceId) -> bool {
    subject.address == evidence.address(id).as_str() && subject.workspace == evidence.history(id.workspace).name
}

/// The story of each of these instances, by exact address.
pub fn explain_all(evidence: &Evidence, findings: &[Finding], addresses: &[String]) -> Vec<Explanation> {
    let wanted: foldhash::HashSet<_> = addresses.iter().map(String::as_str).collect();
    evidence
        .ids()
        .filter(|id| wanted.contains(evidence.address(*id).as_str()))
        .map(|id| tell(evidence, findings, id))
        .collect()
}

fn tell(evidence: &Evidence, findings: &[Finding], id: InstanceId) -> Explanation {
    let own: Vec<&Finding> = findings
        .iter()
        .filter(|finding| finding.roots.iter().chain(&finding.affected).any(|subject| is(evidence, subject, id)))
        .collect();
    let is_alarmed = own.iter().any(|finding| finding.verdict.is_alarm());
    let all = &evidence.changes(id).series;
    let mut reading: Vec<_> = all
        .iter()
        .filter(|_| !is_alarmed)
        .take(MOST_ATTRIBUTES)
        .map(|series| read_series(evidence, id, series))
        .collect();
    if all.is_empty() && !is_alarmed {
        reading.push(
            if evidence.plans_of(id).next().is_some() {
                "No plan changes it."
            } else {
                "No plan was given that covers it, and states alone do not say why a value changes."
            }
            .to_owned(),
        );
    }
    Explanation {
        workspace: evidence.history(id.workspace).name.clone(),
        address: evidence.address(id).to_string(),
        runs: runs(evidence, id),
        findings: own.iter().map(|finding| finding.id.clone()).collect(),
        reading,
        ruled_out: ruled_out(evidence, id, &own),
    }
}

fn suggestions(evidence: &Evidence, target: &str) -> Vec<String> {
    let addresses: BTreeSet<&str> = evidence.ids().map(|id| evidence.address(id).as_str()).collect();
    let closeness = |address: &str| {
        strsim::normalized_damerau_levenshtein(address, target) + if address.contains(target) { 0.5 } else { 0.0 }
    };
    let mut scored: Vec<_> =
        addresses.into_iter().map(|address| (closeness(address), address)).filter(|(score, _)| *score >= 0.5).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, address)| address.to_owned()).collect()
}

fn runs(evidence: &Evidence, id: InstanceId) -> Vec<RunStory> {
    let (changes, mut stories) = (evidence.changes(id), Vec::<RunStory>::new());
    for run in 0..evidence.history(id.workspace).runs.len() {
        let (mark, step) = (timeline::cell(evidence, id, run).mark, changes.step_at(run));
        if let Some(last) =
            stories.last_mut().filter(|last| last.mark == mark && matches!(mark, Mark::Unchanged | Mark::Absent))
        {
            last.last = run + 1;
            continue;
        }
        let occurrences = changes
            .series
            .iter()
            .filter_map(|series| series.occurrences.iter().find(|each| (each.first..=each.last).contains(&run)));
        let drivers: BTreeSet<_> = occurrences
            .clone()
            .flat_map(|each| &each.drivers)
            .map(|driver| evidence.address(driver.id).to_string())
            .collect();
        let applied = step.map(|step| if step.last == run { step.applied } else { Applied::NotKnown });
        stories.push(RunStory {
            first: run + 1,
            last: run + 1,
            time: evidence.time(id.workspace, run),
            mark,
            applied: applied.map(Applied::is_proven),
            applied_because: applied.map(story::how),
            values: step
                .into_iter()
                .flat_map(|step| {
                    occurrences
                        .clone()
                        .filter(|each| each.drifted || !each.edit.path.is_empty())
                        .take(MOST_ATTRIBUTES)
                        .map(|each| three_values(step, &each.edit.path))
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
        Value::List(elements) if elements.iter().any(|element| !element.entries().is_empty()) => {
            wording::shorten(&format!("[{}]", elements.iter().map(wording::brief).collect::<Vec<_>>().join("; ")), 300)
        }
        value => wording::shorten(&value.to_string(), 300),
    };
    let attribute = if path.is_empty() { "(the object)".to_owned() } else { path_text(path) };
    let is_unprinted = step.prior_is_unseen && !step.live.is_null();
    let stored = if is_unprinted { "(not known)".to_owned() } else { show(&step.prior) };
    ThreeValues { attribute, stored, live: show(&step.live), wanted: show(&step.desired) }
}

fn read_series(evidence: &Evidence, id: InstanceId, series: &Series) -> String {
    let (last, path) = (series.last(), path_text(series.path()));
    let when = story::runs(evidence, id, &series.occurrences);
    let is_open = series.is_current && !last.applied.is_proven();
    let subject = if path.is_empty() { "It" } else { &path };
    let has_moved = series.pairs().any(|(a, b)| !same_set(&a.edit.added, &b.edit.added));
    match (&series.target, notes::guess(evidence, id, series).filter(|_| is_open)) {
        (_, Some(why)) => format!("{subject}: if it is back after an apply, this is why. {why}"),
        _ if is_open && last.failures > 0 => {
            format!("{subject} is planned in {when}, and its apply fails. Read the apply's error.")
        }
        _ if !last.drivers.is_empty() => {
            format!("{subject} changes in {when} because {} does.", evidence.address(last.drivers[0].id))
        }
        _ if last.drifted && is_open => format!(
            "{subject} was changed outside Terraform, and nothing shows that it has been put right. If it is back \
             after an apply, `tfflap explain --applied` says why."
        ),
        _ if last.drifted => {
            format!("{subject} was changed outside Terraform ({when}), was put right and has not come back.")
        }
        (Target::Creation, _) => format!("It is planned for creation in {when}, which is ordinary."),
        (Target::Deletion, _) => format!("It is planned for removal in {when}, which is ordinary."),
        _ if has_moved => {
            format!("{subject} changes in {when}, each time because the configured value moved: these are deploys.")
        }
        _ if is_open => format!(
            "{subject} differs from the state as after an edit to the configuration. If it is back after an apply, \
             `tfflap explain --applied` says why."
        ),
        _ if series.is_current => {
            format!("{subject} changes in {when}. No later plan shows yet whether it has settled.")
        }
        _ => format!("{subject} changed in {when} and then settled."),
    }
}

/// What holds of each finding that the instance causes.
fn ruled_out(evidence: &Evidence, id: InstanceId, findings: &[&Finding]) -> Vec<String> {
    let mut own = findings.iter().filter(|finding| finding.roots.iter().any(|root| is(evidence, root, id)));
    let first = own.next().into_iter().flat_map(|finding| &finding.ruled_out);
    let holds = |cause: Cause| own.clone().all(|other| other.ruled_out.iter().any(|each| each.cause == cause));
    first.filter(|each| holds(each.cause)).map(|each| each.because.clone()).collect()
}
