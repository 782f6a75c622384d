//! What each plan does to one instance, and whether that was applied.

use super::diff::{self, Edit, same};
use super::equivalence::equivalence;
use super::estate::{Estate, Id};
use super::tracks::{self, Track};
use crate::snapshot::{Action, Name, Outcome, Reason, Value};

#[derive(Default)]
pub struct Conduct {
    /// One for each plan that changes the instance.
    pub steps: Vec<Step>,
    pub tracks: Vec<Track>,
}

pub struct Step {
    pub run: usize,
    pub action: Action,
    pub reason: Reason,
    /// What the last run left.
    pub stored: Value,
    /// The plan lists no drift, so an earlier snapshot stands in for the stored value.
    pub stored_is_inferred: bool,
    /// What refresh found.
    pub live: Value,
    pub wanted: Value,
    pub forcing: Vec<Name>,
    pub applied: Applied,
}

/// A plan does not prove an apply. A higher serial or a vanished drift entry does not either, as targeted,
/// refresh-only and failed applies all produce them.
#[derive(Clone, Copy, PartialEq)]
pub enum Applied {
    ByLog,
    ByWord,
    /// The stored value moved to the wanted one, or the object appeared or got a new id.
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

    pub fn how(self) -> &'static str {
        match self {
            Applied::ByLog => "the apply log says so",
            Applied::ByWord => "you said so",
            Applied::ByEffect => "the stored object shows its effect",
            Applied::Failed => "the apply log shows an error",
            Applied::FailedAsDuplicate => "the apply log says that the object already exists",
            Applied::NotKnown => "nothing shows an apply",
        }
    }
}

impl Conduct {
    pub fn step_at(&self, run: usize) -> Option<&Step> {
        self.steps.binary_search_by_key(&run, |step| step.run).ok().map(|at| &self.steps[at])
    }
}

pub fn study(estate: &Estate, id: Id) -> Conduct {
    if !estate.instance(id).ever_changes() {
        return Conduct::default();
    }
    let (mut steps, mut edits) = (Vec::<Step>::new(), Vec::new());
    for run in estate.plans_of(id) {
        let Some(change) = estate.seen(id, run).change.as_ref().filter(|change| change.action != Action::NoOp) else {
            continue;
        };
        let recorded = recorded_stored(estate, id, run);
        let mut step = Step {
            run,
            action: change.action,
            reason: change.reason,
            stored_is_inferred: recorded.is_none(),
            stored: recorded.cloned().unwrap_or_else(|| inferred_stored(estate, id, run, steps.last())),
            live: change.before.clone(),
            wanted: change.after.clone(),
            forcing: change.forcing.clone(),
            applied: Applied::NotKnown,
        };
        let both_exist = !step.live.is_null() && !step.wanted.is_null();
        let planned = if both_exist { diff::diff(&step.live, &step.wanted) } else { Vec::new() };
        step.applied = applied(estate, id, &step, &planned);
        steps.push(step);
        edits.push(planned);
    }
    Conduct { tracks: tracks::gather(estate, id, &steps, edits), steps }
}

/// The stored value, if the plan says what it was.
pub fn recorded_stored<'a>(estate: &Estate<'a>, id: Id, run: usize) -> Option<&'a Value> {
    let seen = estate.seen(id, run);
    let plan = estate.history(id.workspace).runs[run].plan.as_ref()?;
    plan.reports_drift.then(|| seen.drift.as_ref().map_or(seen.live(), |drift| &drift.before))
}

fn inferred_stored(estate: &Estate, id: Id, run: usize, last_step: Option<&Step>) -> Value {
    let (history, live) = (estate.history(id.workspace), estate.seen(id, run).live());
    for earlier in (0..run).rev() {
        let seen = estate.seen(id, earlier);
        if history.runs[earlier].has_state {
            return seen.state.as_ref().map(|state| state.value.clone()).unwrap_or_default();
        }
        match last_step.filter(|step| step.run == earlier) {
            Some(step) if same(&step.live, live) && step.live.is_null() == live.is_null() => {
                return step.stored.clone();
            }
            _ if seen.change.is_some() => return seen.wanted().clone(),
            _ => {}
        }
    }
    live.clone()
}

fn applied(estate: &Estate, id: Id, step: &Step, planned: &[Edit]) -> Applied {
    let runs = &estate.history(id.workspace).runs;
    let next_plan = estate.plan_after(id, step.run);
    let until_next_plan = step.run..next_plan.unwrap_or(runs.len());

    let address = estate.seen(id, step.run).change.as_ref().map_or("", |change| change.address.as_str());
    let logged = runs[until_next_plan.clone()].iter().filter_map(|run| run.log.as_ref()?.get(address)).next_back();
    match logged {
        Some(Outcome::Completed) => return Applied::ByLog,
        Some(Outcome::Failed) => return Applied::Failed,
        Some(Outcome::AlreadyExists) => return Applied::FailedAsDuplicate,
        None if runs[step.run].said_applied && runs[step.run].log.is_none() => return Applied::ByWord,
        None => {}
    }
    let in_state = |run| estate.seen(id, run).state.as_ref().map_or(&Value::Null, |state| &state.value);
    let states = until_next_plan.filter(|run| runs[*run].has_state).map(in_state);
    let in_next_plan = next_plan.map(|run| recorded_stored(estate, id, run).unwrap_or(estate.seen(id, run).live()));
    if states.chain(in_next_plan).any(|later| shows_effect(step, planned, later)) {
        Applied::ByEffect
    } else {
        Applied::NotKnown
    }
}

/// Stored merely being equal to wanted proves nothing: that holds for every plan that reverts drift.
fn shows_effect(step: &Step, planned: &[Edit], later: &Value) -> bool {
    if later.is_null() || step.stored.is_null() || step.wanted.is_null() {
        return later.is_null() == step.wanted.is_null() && step.stored.is_null() != later.is_null();
    }
    let is_new = |name: &str| {
        let value = later.get(name);
        !value.is_blank() && !same(value, step.stored.get(name)) && !same(value, step.live.get(name))
    };
    let computed_anew = step.wanted.entries().iter().any(|(name, wanted)| wanted.has_unknown() && is_new(name));
    let (mut landed, mut absorbed) = (false, false);
    for edit in planned.iter().filter(|edit| !edit.is_unknown()) {
        let [stored, wanted, later] = [&step.stored, &step.wanted, later].map(|value| value.at(&edit.path));
        let as_wanted = same(&later, &wanted) || equivalence(&later, &wanted).is_some();
        landed |= as_wanted && !same(&later, &stored) && !same(&stored, &wanted);
        // A refresh that is saved moves the stored value too, but to the live one.
        absorbed |= !as_wanted && !same(&later, &stored);
    }
    landed || (computed_anew && !absorbed)
}
