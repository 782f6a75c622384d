//! An input that switches back and forth, so that each apply undoes the one before.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use crate::diagnosis::conduct::recorded_stored;
use crate::diagnosis::diff::fingerprint;
use crate::diagnosis::draft::{Draft, Drafts, Story};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence, Fix, Status, Verdict};
use crate::diagnosis::tracks::{Aim, Track};
use crate::diagnosis::wording;
use crate::snapshot::{Value, path_text};

/// A release, its rollback and the release again make two returns, and are ordinary.
const FEWEST_RETURNS: usize = 3;
/// A switch that is thrown now and then, such as a maintenance mode, rests for longer than this many runs.
const LONGEST_REST: usize = 4;

struct Swing<'a> {
    id: Id,
    track: &'a Track,
    /// The runs that show the value back at an earlier one.
    returns: Vec<usize>,
    values: Vec<Value>,
    status: Status,
}

pub fn detect(estate: &Estate, drafts: &mut Drafts) {
    let mut groups: BTreeMap<(usize, Status, Vec<usize>), Vec<Swing>> = BTreeMap::new();
    for id in estate.ids().filter(|id| estate.address(*id).managed) {
        for swing in drafts.unclaimed(estate, id).into_iter().filter_map(|track| swing(estate, id, track)) {
            // What switches in the same runs has the same cause.
            let latest = swing.returns[swing.returns.len() - FEWEST_RETURNS..].to_vec();
            groups.entry((id.workspace, swing.status, latest)).or_default().push(swing);
        }
    }
    for ((_, status, _), mut swings) in groups {
        swings.sort_by_key(|swing| estate.address(swing.id).as_str());
        let mut draft = Draft::new(Verdict::FlipFlop, Cause::AlternatingInput, Confidence::Confirmed, status);
        for swing in &swings {
            draft.add_track(estate, swing.id, swing.track);
            let existence = |track: &Track| matches!(track.aim, Aim::Creation | Aim::Deletion);
            drafts.claim(estate, swing.id, |track| {
                track.aim == swing.track.aim || (existence(track) && existence(swing.track))
            });
        }
        draft.story = tell(estate, &swings);
        drafts.push(draft);
    }
}

fn swing<'a>(estate: &Estate, id: Id, track: &'a Track) -> Option<Swing<'a>> {
    let is_own = track.attempts.iter().all(|attempt| !attempt.edit.is_unknown()) && track.last().drivers.is_empty();
    let drifts = estate.conduct(id).step_at(track.last().run).is_some_and(|step| !step.stored_is_inferred)
        && track.attempts.iter().any(|attempt| attempt.drifted);
    if track.attempts.len() < 2
        || !is_own
        || drifts
        || !matches!(track.aim, Aim::Attribute(_) | Aim::Creation)
        || track.last().edit.equivalence().is_some()
    {
        return None;
    }
    let mut seen = HashSet::default();
    let (mut streak, mut best) = (Vec::<(usize, Value)>::new(), Vec::new());
    let mut moved_on = 0;
    let mut last_move = 0;
    for (run, value) in applied_values(estate, id, track) {
        let is_return = !seen.insert(fingerprint(&value));
        if !is_return || run > last_move + LONGEST_REST + 1 {
            streak.clear();
            moved_on += 1;
        }
        if is_return {
            streak.push((run, value));
        }
        if streak.len() >= FEWEST_RETURNS {
            (best, moved_on) = (streak[streak.len().saturating_sub(8)..].to_vec(), 0);
        }
        last_move = run;
    }
    let (returns, values): (Vec<_>, Vec<_>) = best.into_iter().unzip();
    let longest_rest = returns.windows(2).map(|pair| pair[1] - pair[0]).max()?;
    let instance = estate.instance(id);
    let is_shown = |run| instance.is_planned(run) || estate.history(id.workspace).is_gone(instance, run);
    let rested =
        estate.history(id.workspace).plans().filter(|run| Some(run) > returns.last() && is_shown(*run)).count();
    let status = if moved_on >= 2 || rested > longest_rest.max(1) { Status::Resolved } else { Status::Active };
    Some(Swing { id, track, returns, values, status })
}

/// Each value that the state has held in turn, then the one that the latest plan wants. A value that was
/// only ever planned, as for a pull request, is not among them.
fn applied_values(estate: &Estate, id: Id, track: &Track) -> Vec<(usize, Value)> {
    let (history, instance) = (estate.history(id.workspace), estate.instance(id));
    let mut values: Vec<(usize, Value)> = Vec::new();
    let mut note = |run: usize, resource: &Value| match track.aim {
        Aim::Creation => values.push((run, Value::Bool(!resource.is_null()))),
        _ if resource.is_null() => {}
        _ => values.push((run, resource.at(track.path()))),
    };
    for (at, run) in history.runs.iter().enumerate() {
        let seen = instance.at(at);
        let step = estate.conduct(id).step_at(at);
        if instance.is_planned(at) {
            let inferred =
                step.filter(|step| step.stored_is_inferred && step.stored == step.live).map(|step| &step.stored);
            recorded_stored(estate, id, at).or(inferred).into_iter().for_each(|stored| note(at, stored));
        } else if history.is_gone(instance, at) {
            note(at, &Value::Null);
        }
        // A log says that the apply ran, not that the value stayed, so only the next stored value counts.
        if run.has_state {
            note(at, seen.state.as_ref().map_or(&Value::Null, |state| &state.value));
        } else if step.is_some() && estate.plan_after(id, at).is_none() {
            note(at, seen.wanted());
        }
    }
    values.dedup_by_key(|(_, value)| fingerprint(value));
    values
}

fn tell(estate: &Estate, swings: &[Swing]) -> Story {
    let lead = &swings[0];
    let addresses: BTreeSet<_> = swings.iter().map(|swing| estate.address(swing.id).as_str()).collect();
    let values: BTreeSet<_> = lead.values.iter().map(wording::brief).collect();
    let title = match lead.track.aim {
        Aim::Creation => format!(
            "{} is created and destroyed in turn: the input that enables it keeps switching.",
            wording::list(&addresses)
        ),
        _ => format!(
            "{} of {} keeps switching between {}: each apply undoes the one before.",
            path_text(lead.track.path()),
            wording::list(&addresses),
            wording::list(values)
        ),
    };
    let variables = switching_variables(estate, lead);
    let why = match variables.is_empty() {
        true => "No variable switches with it, so the runs differ in something else: their branch, a local file or a \
                 data source."
            .to_owned(),
        false => format!(
            "The runs do not agree on {}, as when two pipelines apply one workspace.",
            wording::list(&variables)
        ),
    };
    let summary = match variables.is_empty() {
        true => "Apply this workspace from one branch and one pipeline, and build any archive that it hashes \
                 reproducibly."
            .to_owned(),
        false => format!(
            "Set {} in one place that every pipeline reads, or give each pipeline a workspace of its own.",
            wording::list(&variables)
        ),
    };
    Story {
        title,
        evidence: vec![format!(
            "It is back at an earlier value {} times in a row, with no drift between.",
            lead.returns.len()
        )],
        why,
        fix: Fix { summary, ..Fix::default() },
        ..Story::default()
    }
}

/// The variables that return to earlier values too, and that can reach the attribute.
fn switching_variables(estate: &Estate, swing: &Swing) -> Vec<String> {
    let plans: Vec<_> = estate.history(swing.id.workspace).runs.iter().filter_map(|run| run.plan.as_ref()).collect();
    let trace = swing.track.path().first().map(|attribute| estate.trace(swing.id, swing.track.last().run, attribute));
    let reaches =
        |name: &String| trace.as_ref().is_none_or(|trace| trace.variables.contains(name) || !trace.opaque.is_empty());
    let switches = |name: &&String| {
        let mut values: Vec<_> = plans.iter().map(|plan| plan.variables.get(*name)).collect();
        values.dedup();
        values.len() > values.iter().collect::<HashSet<_>>().len() + 1
    };
    plans
        .last()
        .into_iter()
        .flat_map(|plan| plan.variables.keys())
        .filter(switches)
        .filter(|name| reaches(name))
        .map(|name| format!("var.{name}"))
        .collect()
}
