//! Every occurrence of a change to one thing, and how each came about.

use std::collections::BTreeMap;

use super::step::{Applied, Step};
use super::target::{Standalone, Target, Targeted, targets};
use super::upstream::{self, Driver};
use crate::compare::{Edit, may_become, same};
use crate::diagnosis::fleet::{Fleet, InstanceId};
use crate::snapshot::{Action, Name, Value};

pub struct Series {
    pub target: Target,
    /// Oldest first, and never empty.
    pub occurrences: Vec<Occurrence>,
    /// The instance's latest plan still holds the change.
    pub is_current: bool,
}

/// A change from when it appears until it is applied, goes or becomes another. Nights in between add nothing.
pub struct Occurrence {
    pub first: usize,
    pub last: usize,
    pub plans: usize,
    /// The run of the plan before the first.
    pub previous: Option<usize>,
    pub edit: Edit,
    pub start: Start,
    /// It undoes something that happened outside this instance's own applies.
    pub drifted: bool,
    /// The state has since taken up that drift, as a refresh or a failed apply makes it do.
    pub is_saved: bool,
    pub applied: Applied,
    /// How many applies of it failed.
    pub failures: usize,
    /// Changes upstream that account for it.
    pub drivers: Vec<Driver>,
}

/// What came just before an occurrence. In all but the first two, what is desired stayed the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// No earlier plan covers the instance.
    Unseen,
    /// What is desired moved.
    Edited,
    /// The object was created as it is desired now.
    AfterCreation,
    /// The occurrence before was applied.
    AfterApply,
    /// The desired value was in place.
    AfterHolding,
    /// The occurrence before is not known to have been applied, and found another live value.
    Moved,
}

impl Series {
    pub fn path(&self) -> &[Name] {
        if let Target::Attribute(path) = &self.target { path } else { &[] }
    }

    pub fn last(&self) -> &Occurrence {
        &self.occurrences[self.occurrences.len() - 1]
    }

    /// Each occurrence with the one after it.
    pub fn pairs(&self) -> impl DoubleEndedIterator<Item = (&Occurrence, &Occurrence)> {
        self.occurrences.iter().zip(&self.occurrences[1..])
    }
}

impl Occurrence {
    /// No plan lies between the two.
    pub fn follows(&self, earlier: &Occurrence) -> bool {
        self.previous == Some(earlier.last)
    }

    pub fn overlaps(&self, other: &Occurrence) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    pub fn follows_a_write(&self) -> bool {
        matches!(self.start, Start::AfterCreation | Start::AfterApply)
    }

    /// The state holds a value that no plan asked for, so an apply that was not seen has written it.
    pub fn was_overwritten(&self) -> bool {
        self.start == Start::AfterHolding && !self.drifted
    }
}

pub fn gather(fleet: &Fleet, id: InstanceId, steps: &[Step]) -> Vec<Series> {
    let mut by_target: BTreeMap<Target, Vec<Occurrence>> = BTreeMap::new();
    let standalone = Standalone::in_steps(fleet, id, steps);
    for (at, step) in steps.iter().enumerate() {
        let step_before = steps[..at].last().filter(|before| Some(before.last) == step.previous);
        for targeted in targets(fleet, id, step, &standalone) {
            let occurrences = by_target.entry(targeted.target.clone()).or_default();
            let drivers = upstream::drivers(fleet, id, step, &targeted);
            let before = occurrences.last().filter(|before| Some(before.last) == step.previous);
            let start = start(fleet, id, step, &targeted, step_before, before);
            let goes_on = |before: &mut Occurrence| {
                start == Start::Moved
                    && before.edit.same_as(&targeted.edit)
                    // An unknown value or a read that outlasts what drove it has a reason of its own.
                    && (before.drivers.is_empty() == drivers.is_empty() || !step.desired.has_unknown())
            };
            let mut occurrence = occurrences.pop_if(goes_on).unwrap_or(Occurrence {
                first: step.first,
                last: step.last,
                plans: 0,
                previous: step.previous,
                start,
                drifted: targeted.drifted,
                is_saved: false,
                edit: targeted.edit,
                applied: step.applied,
                failures: 0,
                drivers,
            });
            (occurrence.last, occurrence.applied) = (step.last, step.applied);
            occurrence.is_saved = occurrence.drifted && !targeted.drifted;
            occurrence.plans += step.plans;
            occurrence.failures += usize::from(step.applied.has_failed());
            occurrences.push(occurrence);
        }
    }
    let latest = steps.last().and_then(|_| fleet.plans_of(id).next_back()).filter(|_| !fleet.is_gone(id));
    let series = |(target, occurrences): (Target, Vec<Occurrence>)| Series {
        is_current: occurrences.last().is_some_and(|last| Some(last.last) == latest),
        target,
        occurrences,
    };
    by_target.into_iter().map(series).collect()
}

/// `step_before` and `before` are those of the plan just before, if it has them.
fn start(
    fleet: &Fleet,
    id: InstanceId,
    step: &Step,
    Targeted { target, edit, drifted }: &Targeted,
    step_before: Option<&Step>,
    before: Option<&Occurrence>,
) -> Start {
    let Some(previous) = step.previous else { return Start::Unseen };
    let (history, then) = (fleet.history(id.workspace), fleet.seen(id, previous));
    let was_made = step_before.is_some_and(|made| matches!(made.action, Action::Create | Action::Replace));
    let is_desired_as_before = match target {
        _ if (previous + 1..step.first).any(|run| history.is_gone(fleet.instance(id), run)) => false,
        Target::Creation | Target::Deletion => then.desired().is_null() == step.desired.is_null(),
        Target::Whole => before.is_some() || (was_made && is_update_of_nothing(fleet, id, previous, step)),
        Target::Attribute(path) => {
            let was_left_open = then.desired().at(path) == Value::Unknown && !edit.is_unknown() && !drifted;
            let was_configured = was_made && fleet.attributes(id, previous).is_configured(path);
            !then.desired().is_null() && (!was_left_open || was_configured) && was_asked_for(then.desired(), step, edit)
        }
    };
    // The state held the desired value after that apply and no longer does, so another apply came between.
    let was_overwritten = |path: &[Name]| {
        let [held, prior, desired] = [then.in_state(), &step.prior, &step.desired].map(|value| value.at(path));
        then.state.is_some() && same(&held, &desired) && !same(&prior, &desired) && !edit.is_unknown()
    };
    let was_applied = step_before.is_some_and(|before| before.applied.is_proven());
    match (before, target) {
        _ if !is_desired_as_before => Start::Edited,
        (_, Target::Attribute(path)) if was_overwritten(path) => Start::AfterHolding,
        (Some(_), Target::Creation) if was_applied && then.state.is_some() && step.prior.is_null() => {
            Start::AfterHolding
        }
        (Some(_), _) if was_applied => Start::AfterApply,
        (Some(_), _) => Start::Moved,
        (None, _) if was_made && was_applied => Start::AfterCreation,
        (None, _) => Start::AfterHolding,
    }
}

/// Whether an earlier desired value already asked for this edit. Other elements beside it may have changed.
fn was_asked_for(earlier: &Value, step: &Step, edit: &Edit) -> bool {
    let [earlier, live, desired] = [earlier, &step.live, &step.desired].map(|value| value.at(&edit.path));
    let holds = |value: &Value| earlier.elements().iter().any(|element| may_become(element, value));
    match () {
        _ if edit.is_unknown() => earlier.has_unknown(),
        // Only the order differs, which `same` does not see.
        _ if same(&live, &desired) => earlier == desired || earlier.has_unknown(),
        _ => {
            may_become(&earlier, &desired)
                || (edit.added.iter().all(holds) && !edit.removed.iter().any(holds) && edit.of_elements)
        }
    }
}

/// An update of nothing straight after the creation, where nobody has since marked a value as sensitive.
fn is_update_of_nothing(fleet: &Fleet, id: InstanceId, created: usize, step: &Step) -> bool {
    let marks = |run| fleet.seen(id, run).change.as_ref().map(|change| &change.sensitive);
    step.action == Action::Update && !step.desired.has_unknown() && marks(created) == marks(step.first)
}
