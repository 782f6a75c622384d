//! One planned change of one instance, and whether it was applied.

use crate::compare::{self, Edit, same};
use crate::diagnosis::fleet::{Fleet, InstanceId};
use crate::snapshot::{Action, Name, Outcome, Reason, Value};

/// One change, in as many plans in a row as show it with no apply between.
pub struct Step {
    pub first: usize,
    pub last: usize,
    pub plans: usize,
    /// The run of the plan before the first.
    pub previous: Option<usize>,
    pub action: Action,
    pub reason: Reason,
    /// What the last run left.
    pub prior: Value,
    /// The plan lists no drift, so an earlier snapshot stands in for the prior value.
    pub prior_is_inferred: bool,
    /// No snapshot has the prior value, so the step cannot show whether an apply stored the live one.
    pub prior_is_unseen: bool,
    /// What refresh found.
    pub live: Value,
    pub desired: Value,
    /// From live to desired.
    pub edits: Vec<Edit>,
    pub forcing: Vec<Name>,
    pub applied: Applied,
}

/// A plan does not prove an apply. A higher serial or a vanished drift entry does not either, as targeted,
/// refresh-only and failed applies all produce them.
#[derive(Clone, Copy, PartialEq)]
pub enum Applied {
    ByLog,
    ByWord,
    /// The prior value moved to the desired one, or the object appeared or got a new id.
    ByEffect,
    Failed,
    FailedAsDuplicate,
    NotKnown,
}

impl Applied {
    pub fn is_proven(self) -> bool {
        matches!(self, Applied::ByLog | Applied::ByWord | Applied::ByEffect)
    }

    pub fn has_failed(self) -> bool {
        matches!(self, Applied::Failed | Applied::FailedAsDuplicate)
    }
}

pub fn steps(fleet: &Fleet, id: InstanceId) -> Vec<Step> {
    if !fleet.instance(id).ever_changes() || fleet.address(id).is_output() {
        return Vec::new();
    }
    let (plans, mut steps): (Vec<usize>, Vec<Step>) = (fleet.plans_of(id).collect(), Vec::new());
    for (position, &run) in plans.iter().enumerate() {
        let (seen, previous) = (fleet.seen(id, run), position.checked_sub(1).map(|before| plans[before]));
        let Some(change) = seen.change.as_ref().filter(|change| change.action != Action::NoOp) else { continue };
        let repeats = |step: &mut Step| {
            let before = fleet.seen(id, step.last);
            Some(step.last) == previous
                && step.applied == Applied::NotKnown
                && (&before.change, &before.drift) == (&seen.change, &seen.drift)
        };
        let mut step = steps.pop_if(repeats).unwrap_or_else(|| {
            let recorded = recorded_prior(fleet, id, run);
            let (prior, prior_is_unseen) =
                recorded.map_or_else(|| inferred_prior(fleet, id, run, steps.last()), |prior| (prior.clone(), false));
            let both_exist = !change.before.is_null() && !change.after.is_null();
            Step {
                first: run,
                last: run,
                plans: 0,
                previous,
                action: change.action,
                reason: change.reason,
                prior_is_inferred: recorded.is_none(),
                prior,
                prior_is_unseen,
                live: change.before.clone(),
                desired: change.after.clone(),
                edits: if both_exist { compare::diff(&change.before, &change.after) } else { Vec::new() },
                forcing: change.forcing.clone(),
                applied: Applied::NotKnown,
            }
        });
        (step.last, step.plans) = (run, step.plans + 1);
        step.applied = applied(fleet, id, &step, plans.get(position + 1).copied());
        steps.push(step);
    }
    steps
}

/// The prior value, if the plan says what it was.
pub fn recorded_prior<'a>(fleet: &Fleet<'a>, id: InstanceId, run: usize) -> Option<&'a Value> {
    let seen = fleet.seen(id, run);
    let plan = fleet.history(id.workspace).runs[run].plan.as_ref()?;
    let is_known = plan.reports_drift
        || (plan.printed && (seen.drift.is_some() || fleet.catalog.never_drifts(&fleet.address(id).resource_type)));
    is_known.then(|| seen.drift.as_ref().map_or(seen.live(), |drift| &drift.before))
}

/// Also whether it is only a guess.
fn inferred_prior(fleet: &Fleet, id: InstanceId, run: usize, last_step: Option<&Step>) -> (Value, bool) {
    let (history, live) = (fleet.history(id.workspace), fleet.seen(id, run).live());
    for earlier in (0..run).rev() {
        let seen = fleet.seen(id, earlier);
        if history.runs[earlier].has_state {
            return (seen.in_state().clone(), false);
        }
        match last_step.filter(|step| step.last == earlier) {
            Some(step) if same(&step.live, live) && step.live.is_null() == live.is_null() => {
                return (step.prior.clone(), true);
            }
            _ if seen.change.is_some() => return (seen.desired().clone(), true),
            _ if history.is_gone(fleet.instance(id), earlier) => break,
            _ => {}
        }
    }
    (live.clone(), true)
}

fn applied(fleet: &Fleet, id: InstanceId, step: &Step, next_plan: Option<usize>) -> Applied {
    let runs = &fleet.history(id.workspace).runs;
    let until_next_plan = step.last..next_plan.unwrap_or(runs.len());
    let address = fleet.seen(id, step.last).change.as_ref().map_or("", |change| change.address.as_str());
    match runs[until_next_plan.clone()].iter().filter_map(|run| run.log.as_ref()?.get(address)).next_back() {
        Some(Outcome::Completed) => return Applied::ByLog,
        Some(Outcome::Failed) => return Applied::Failed,
        Some(Outcome::AlreadyExists) => return Applied::FailedAsDuplicate,
        None if runs[step.last].said_applied && runs[step.last].log.is_none() => return Applied::ByWord,
        None => {}
    }
    let states = until_next_plan.filter(|run| runs[*run].has_state).map(|run| fleet.seen(id, run).in_state());
    let in_next_plan = next_plan.map(|run| recorded_prior(fleet, id, run).unwrap_or(fleet.seen(id, run).live()));
    if states.chain(in_next_plan).any(|later| shows_effect(step, later)) {
        Applied::ByEffect
    } else {
        Applied::NotKnown
    }
}

/// That the prior value equals the desired one proves nothing: that holds for every plan that reverts drift.
fn shows_effect(step: &Step, later: &Value) -> bool {
    if later.is_null() || step.prior.is_null() || step.desired.is_null() {
        return later.is_null() == step.desired.is_null() && step.prior.is_null() != later.is_null();
    } else if *later == step.prior {
        return false;
    }
    let is_new = |path: &[Name]| {
        let value = later.at(path);
        !value.is_blank() && !same(&value, &step.prior.at(path)) && !same(&value, &step.live.at(path))
    };
    let computed_anew = step
        .desired
        .entries()
        .iter()
        .any(|(name, desired)| desired.has_unknown() && is_new(std::slice::from_ref(name)));
    let (mut landed, mut absorbed, mut reverted) = (false, false, false);
    for edit in step.edits.iter().filter(|edit| !edit.is_unknown()) {
        let [prior, desired, later] = [&step.prior, &step.desired, later].map(|value| value.at(&edit.path));
        let as_desired = same(&later, &desired) || compare::spelling(&later, &desired).is_some();
        landed |= as_desired && !same(&later, &prior) && !same(&prior, &desired);
        // A refresh that is saved moves the prior value too, but to the live one.
        absorbed |= !as_desired && !same(&later, &prior);
        reverted |= same(&later, &desired) && same(&prior, &desired);
    }
    // The state was written again, as a new revision shows, and did not take up the drift that refresh had found.
    let was_rewritten = || {
        let moved = compare::diff(&step.prior, later);
        !step.prior_is_inferred && moved.iter().any(|edit| !edit.removed.is_empty() && is_new(&edit.path))
    };
    landed || (!absorbed && (computed_anew || (reverted && was_rewritten())))
}
