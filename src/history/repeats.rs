//! Counts a plan once that was printed twice, or kept both in print and as JSON.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::snapshot::{Action, Content, Plan, Snapshot};

/// A plan's own time is when it began, and a log's when it was printed.
const LONGEST_PLAN: TimeDelta = TimeDelta::minutes(30);

fn plan(snapshot: &Snapshot) -> Option<&Plan> {
    if let Content::Plan(plan) = &snapshot.content { Some(plan) } else { None }
}

fn actions(plan: &Plan) -> BTreeSet<(&str, u8)> {
    let changes = plan.changes.iter().filter(|change| change.action != Action::NoOp && change.address.managed);
    changes.map(|change| (change.address.as_str(), change.action as u8)).collect()
}

/// The first number in a file's name.
fn number(snapshot: &Snapshot) -> Option<u64> {
    let name = snapshot.label.rsplit(std::path::is_separator).next()?;
    name.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// A plan with all that follows it.
struct Run {
    snapshots: Vec<Snapshot>,
    /// A printed plan has been taken for this one.
    has_twin: bool,
}

pub fn drop_repeats(snapshots: Vec<Snapshot>) -> Vec<Snapshot> {
    let mut runs: Vec<Run> = Vec::new();
    for snapshot in snapshots {
        match runs.last_mut().filter(|_| plan(&snapshot).is_none()) {
            Some(run) => run.snapshots.push(snapshot),
            None => runs.push(Run { snapshots: vec![snapshot], has_twin: false }),
        }
    }
    for at in 0..runs.len() {
        let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().flatten();
        let is_twin = |other: &usize| {
            runs.get(*other)
                .is_some_and(|run| !run.has_twin && repeats(&runs[at].snapshots, &run.snapshots, *other < at))
        };
        let Some(twin) = neighbours.into_iter().find(is_twin) else { continue };
        let is_log = |snapshot: &Snapshot| matches!(snapshot.content, Content::Log(_));
        let (own, run) = (std::mem::take(&mut runs[at].snapshots), &mut runs[twin]);
        let has_log = run.snapshots.iter().any(is_log);
        run.snapshots.extend(own.into_iter().skip(1).filter(|snapshot| !(has_log && is_log(snapshot))));
        run.has_twin = run.snapshots.first().and_then(plan).is_some_and(|plan| !plan.context.printed);
        // The next run's neighbour is the one that stays.
        runs.swap(twin.min(at), at);
    }
    runs.into_iter().flat_map(|run| run.snapshots).collect()
}

/// Whether `own` is a printed plan that says nothing that its neighbour does not.
fn repeats(own: &[Snapshot], other: &[Snapshot], is_earlier: bool) -> bool {
    let (Some(ours), Some(theirs)) = (own.first(), other.first()) else { return false };
    let Some((printed, twin)) = plan(ours).filter(|plan| plan.context.printed).zip(plan(theirs)) else { return false };
    let is_at_one_time = match (ours.time.zip(theirs.time), number(ours).zip(number(theirs))) {
        (Some((a, b)), _) => (a - b).abs() <= LONGEST_PLAN,
        (None, Some((a, b))) => a == b,
        (None, None) => true,
    };
    let has_no_apply_between = if is_earlier { other.len() == 1 } else { own.len() == 1 };
    let is_shown_again = is_earlier
        && has_no_apply_between
        && ours.label == theirs.label
        && printed.changes.iter().all(|change| change.action != Action::NoOp);
    let is_near = || ours.time.zip(theirs.time).is_none_or(|(a, b)| (a - b).abs() < TimeDelta::seconds(2));
    is_at_one_time
        && actions(printed) == actions(twin)
        && if twin.context.printed {
            is_shown_again && printed.changes.iter().all(|change| twin.changes.contains(change))
        } else {
            has_no_apply_between || is_near() || !is_earlier
        }
}
