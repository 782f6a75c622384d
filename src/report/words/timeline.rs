//! What each run did to the instances of a problem.

use std::collections::BTreeMap;

use crate::compare::same;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::report::finding::{Mark, RunLabel, Status, Timeline, TimelineCell, TimelineRow};
use crate::snapshot::{Action, Outcome};

const MOST_RUNS: usize = 30;
const MOST_ROWS: usize = 20;
/// How many quiet runs a timeline shows after the last occurrence.
const RUNS_AFTER: usize = 5;

pub fn timelines(
    evidence: &Evidence,
    problem: &Problem,
    notes: &BTreeMap<InstanceId, String>,
    affected: impl Iterator<Item = InstanceId>,
) -> Vec<Timeline> {
    let roots = problem.roots.iter().map(|root| (root.id, notes.get(&root.id).cloned()));
    let mut by_workspace: Vec<(usize, Vec<_>)> = Vec::new();
    for row @ (InstanceId { workspace: own, .. }, _) in
        roots.chain(affected.map(|id| (id, Some("changes with it".to_owned()))))
    {
        match by_workspace.iter_mut().find(|(workspace, _)| *workspace == own) {
            Some((_, rows)) => rows.push(row),
            None => by_workspace.push((own, vec![row])),
        }
    }
    let timeline = |(workspace, rows): (usize, Vec<(InstanceId, Option<String>)>)| {
        let history = evidence.history(workspace);
        let own = problem.roots.iter().filter(|root| root.id.workspace == workspace);
        let last = own.filter_map(|root| root.last_run()).max().filter(|_| problem.ruling.status == Status::Resolved);
        let end = last.map_or(history.runs.len(), |last| history.runs.len().min(last + 1 + RUNS_AFTER));
        let shown = end.saturating_sub(MOST_RUNS)..end;
        let row = |(id, note)| TimelineRow {
            address: evidence.address(id).to_string(),
            note,
            cells: shown.clone().map(|run| cell(evidence, id, run)).collect(),
        };
        Timeline {
            workspace: history.name.clone(),
            runs: shown.clone().map(|run| RunLabel { number: run + 1, time: history.runs[run].time }).collect(),
            rows: rows.into_iter().take(MOST_ROWS).map(row).collect(),
        }
    };
    by_workspace.into_iter().map(timeline).collect()
}

pub fn cell(evidence: &Evidence, id: InstanceId, run: usize) -> TimelineCell {
    let seen = evidence.seen(id, run);
    let state_before = run.checked_sub(1).and_then(|earlier| evidence.seen(id, earlier).state.as_ref());
    let mark = match (seen.action(), &seen.state, state_before) {
        (Action::Create, ..) => Mark::Create,
        (Action::Update | Action::Other, ..) => Mark::Update,
        (Action::Replace, ..) => Mark::Replace,
        (Action::Delete | Action::Forget, ..) => Mark::Delete,
        (Action::Read, ..) => Mark::Read,
        _ if evidence.instance(id).is_planned(run) || seen.is_unchecked => Mark::Unchanged,
        (_, None, _) => Mark::Absent,
        (_, Some(now), Some(before)) if !same(&now.value, &before.value) => Mark::Update,
        _ => Mark::Unchanged,
    };
    let applied = evidence.changes(id).step_at(run).is_some_and(|step| step.last == run && step.applied.is_proven());
    let outcome =
        evidence.history(id.workspace).runs[run].log.as_ref().and_then(|log| log.get(evidence.address(id).as_str()));
    TimelineCell { mark, applied, failed: !applied && outcome.is_some_and(|outcome| *outcome != Outcome::Completed) }
}
