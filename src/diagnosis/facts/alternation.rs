//! An input that switches back and forth, so that each apply undoes the one before.

use foldhash::HashSet;

use super::ending::{Absence, DAY, Ending};
use super::fact::{Fact, Part};
use crate::compare::fingerprint;
use crate::diagnosis::changes::{Evidence, Series, Step, Target, recorded_prior};
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::Value;

/// A weekly pipeline rests no longer. What is switched after a longer rest, as for each sale, is a new story.
const LONGEST_REST: i64 = 8 * DAY;
/// Changes that switch in this many of the same runs have the same cause.
const SHARED_RETURNS: usize = 3;

pub struct Alternation<'a> {
    pub series: &'a Series,
    /// The runs in a row that show the value back at an earlier one, with that value.
    pub returns: Vec<(usize, Value)>,
    pub longest_rest: i64,
    /// Each switch came with a new commit on one branch.
    pub is_committed: bool,
    /// The variables that switch too, and can reach it.
    pub variables: Vec<String>,
    /// A data source that decides it, and may be reading what the last apply wrote.
    pub lookup: Option<InstanceId>,
}

pub fn find<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Fact<'a, Alternation<'a>>> {
    let may_alternate = |(id, series): &(InstanceId, &Series)| {
        let is_measured = evidence.changes(*id).steps.iter().all(|step| !step.prior_is_inferred);
        evidence.address(*id).managed
            && matches!(series.target, Target::Attribute(_) | Target::Creation)
            && series.occurrences.len() > 1
            && series.last().drivers.is_empty()
            && !series.occurrences.iter().any(|each| each.edit.is_unknown() || (each.drifted && is_measured))
    };
    evidence.series().filter(may_alternate).filter_map(|(id, series)| observe(evidence, id, series))
}

fn observe<'a>(evidence: &'a Evidence, id: InstanceId, series: &'a Series) -> Option<Fact<'a, Alternation<'a>>> {
    let applied = applied_values(evidence, id, series);
    let (since, values): (Vec<usize>, Vec<&Value>) = applied.iter().map(|(run, value)| (run, value)).unzip();
    let rest = |at: usize| evidence.seconds_between(id.workspace, since[at - 1], since[at]);
    let (mut seen, mut streak, mut latest) = (HashSet::default(), 0, 0..0);
    for at in 0..values.len() {
        if at > 0 && rest(at) > LONGEST_REST {
            seen = HashSet::from_iter([fingerprint(values[at - 1])]);
        }
        streak = if seen.insert(fingerprint(values[at])) { 0 } else { streak + 1 };
        if streak >= SHARED_RETURNS {
            latest = at + 1 - streak..at + 1;
        }
    }
    let runs = &since[latest.clone()];
    let absence = Absence::after(evidence, id, runs)?;
    // One new value may be a release that both sides have yet to get.
    let has_moved_on = values.len() > latest.end + 1;
    // Without a state from between two plans, the switch shows only as the same change being back.
    let is_back = series.is_current && (series.last().follows_a_write() || series.last().was_overwritten());
    let absence = Some(absence).filter(|_| !is_back);
    let has_ended = has_moved_on || absence.is_some_and(|absence| absence.now > LONGEST_REST);
    let ending = Ending { has_ended, absence, is_mended: false };
    let alternation = Alternation {
        series,
        longest_rest: latest.clone().map(rest).max()?,
        is_committed: is_committed(evidence, id, series, runs[0]),
        variables: switching_variables(evidence, id, series),
        lookup: lookup(evidence, id, series),
        returns: applied[latest].to_vec(),
    };
    let mut part = Part::of(id, series, &series.occurrences);
    let deletions = evidence.changes(id).series.iter().filter(|other| other.target == Target::Deletion);
    part.explains.extend(deletions.filter(|_| series.target == Target::Creation));
    Some(Fact::new(alternation, part, ending, (id.workspace, &runs[runs.len() - SHARED_RETURNS..])))
}

/// Each value that the state has held in turn, then the one that the latest plan wants. A value that was
/// only ever planned, as for a pull request, is not among them.
fn applied_values(evidence: &Evidence, id: InstanceId, series: &Series) -> Vec<(usize, Value)> {
    let (history, instance) = (evidence.history(id.workspace), evidence.instance(id));
    let latest_plan = evidence.plans_of(id).next_back();
    let mut values: Vec<(usize, Value)> = Vec::new();
    let mut note = |run: usize, resource: &Value| match series.target {
        Target::Creation => values.push((run, Value::Bool(!resource.is_null()))),
        _ if resource.is_null() => {}
        _ => values.push((run, resource.at(series.path()))),
    };
    for (at, run) in history.runs.iter().enumerate() {
        let (seen, step) = (instance.at(at), evidence.changes(id).step_at(at));
        if instance.is_planned(at) {
            let is_as_found = |step: &&Step| match series.target {
                Target::Creation => step.prior.is_null() == step.live.is_null(),
                _ => step.prior == step.live,
            };
            let inferred = step.filter(|step| step.prior_is_inferred).filter(is_as_found);
            let prior = recorded_prior(evidence, id, at).or(inferred.map(|step| &step.prior));
            // A value dates from the apply that stored it, whether a state or only the next plan shows it.
            let is_applied =
                |run: &usize| evidence.changes(id).step_at(*run).is_some_and(|step| step.applied.is_proven());
            let since = at.checked_sub(1).filter(|run| is_applied(run) && !history.runs[*run].has_state);
            prior.into_iter().for_each(|prior| note(since.unwrap_or(at), prior));
        } else if history.is_gone(instance, at) {
            note(at, &Value::Null);
        }
        // A log says that the apply ran, not that the value stayed, so only the next prior value counts.
        if run.has_state {
            note(at, seen.in_state());
        } else if step.is_some() && latest_plan == Some(at) {
            note(at, seen.desired());
        }
    }
    values.dedup_by_key(|(_, value)| fingerprint(value));
    values
}

/// Whether what is desired has only ever moved with a commit that had not been planned before.
fn is_committed(evidence: &Evidence, id: InstanceId, series: &Series, since: usize) -> bool {
    let runs = &evidence.history(id.workspace).runs;
    let revision = |run: usize| {
        let recorded = runs[run].recorded.as_ref()?;
        Some((recorded.commit.as_ref()?, recorded.branch.as_ref()))
    };
    let desired = |run: usize| fingerprint(&evidence.seen(id, run).desired().at(series.path()));
    let (mut commits, mut switches) = (HashSet::default(), 0);
    let plans: Vec<_> = evidence.history(id.workspace).plans().collect();
    for pair in plans.windows(2) {
        commits.extend(revision(pair[0]).map(|(commit, _)| commit));
        let has_switched = match series.target {
            Target::Creation => {
                evidence.seen(id, pair[0]).desired().is_null() != evidence.seen(id, pair[1]).desired().is_null()
            }
            _ => desired(pair[0]) != desired(pair[1]),
        };
        if has_switched && pair[1] >= since {
            let both = revision(pair[0]).zip(revision(pair[1]));
            if !both.is_some_and(|((_, branch), (commit, now))| branch == now && !commits.contains(commit)) {
                return false;
            }
            switches += 1;
        }
    }
    switches > 0
}

fn switching_variables(evidence: &Evidence, id: InstanceId, series: &Series) -> Vec<String> {
    let plans: Vec<_> = evidence.history(id.workspace).runs.iter().filter_map(|run| run.plan.as_ref()).collect();
    let trace = series.path().first().map(|attribute| evidence.trace(id, series.last().last, attribute));
    let reaches =
        |name: &&String| trace.as_ref().is_none_or(|trace| trace.variables.contains(name) || !trace.opaque.is_empty());
    let switches = |name: &&String| {
        let mut values: Vec<_> = plans.iter().map(|plan| plan.variables.get(*name)).collect();
        values.dedup();
        values.len() > values.iter().collect::<HashSet<_>>().len() + 1
    };
    plans.last().into_iter().flat_map(|plan| plan.variables.keys()).filter(switches).filter(reaches).cloned().collect()
}

/// One whose result follows the value, or is not printed.
fn lookup(evidence: &Evidence, id: InstanceId, series: &Series) -> Option<InstanceId> {
    let run = series.last().last;
    let trace = evidence.trace(id, run, series.path().first().map_or(crate::graph::REPETITION, |name| name));
    let follows_it = |data: &InstanceId| {
        let read = |run: usize| evidence.seen(*data, run).live();
        let has_moved = |each: &crate::diagnosis::changes::Occurrence| {
            each.previous.is_none_or(|before| read(before) != read(each.first) || read(before).has_hidden())
        };
        !evidence.address(*data).managed && series.occurrences.iter().all(has_moved)
    };
    trace.origins.iter().flat_map(|origin| evidence.instances_of(id, origin)).find(follows_it)
}
