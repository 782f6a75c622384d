//! Sorts an instance's planned changes by what they change, so that each can be judged by itself.

use std::collections::BTreeMap;

use super::conduct::{Applied, Step};
use super::diff::{self, Edit, same, same_set};
use super::equivalence::moment;
use super::estate::{Estate, Id};
use super::upstream::{self, Driver};
use crate::snapshot::configuration::Form;
use crate::snapshot::{Action, Name, Path, Reason, Value, looks};

/// Every attempt to change one thing about one instance.
pub struct Track {
    pub aim: Aim,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    Attribute(Path),
    Creation,
    Deletion,
    /// A change that no argument accounts for: a deferred read, a triggered replacement, an update of nothing.
    Whole,
}

pub struct Attempt {
    pub run: usize,
    pub edit: Edit,
    pub applied: Applied,
    /// It undoes something that happened outside this instance's own applies.
    pub drifted: bool,
    /// The plan before asked for the same and was applied.
    pub after_apply: bool,
    /// How many plans without this change lie between it and the attempt before.
    pub quiet_before: usize,
    /// Changes upstream that account for it.
    pub drivers: Vec<Driver>,
}

impl Track {
    pub fn path(&self) -> &[Name] {
        match &self.aim {
            Aim::Attribute(path) => path,
            _ => &[],
        }
    }

    pub fn last(&self) -> &Attempt {
        &self.attempts[self.attempts.len() - 1]
    }

    /// Each attempt with the one before it.
    pub fn pairs(&self) -> impl DoubleEndedIterator<Item = (&Attempt, &Attempt)> {
        self.attempts.iter().zip(&self.attempts[1..])
    }

    /// The latest attempts that follow each other plan by plan and are the same change.
    pub fn streak(&self) -> &[Attempt] {
        let repeats = self.pairs().rev().take_while(|(a, b)| b.quiet_before == 0 && a.edit.same_as(&b.edit)).count();
        &self.attempts[self.attempts.len() - 1 - repeats..]
    }

    /// How many plans have covered the instance since the last attempt.
    pub fn quiet_since(&self, estate: &Estate, id: Id) -> usize {
        estate.plans_of(id).rev().take_while(|run| *run > self.last().run).count()
    }

    /// Whether the latest plan still holds the change.
    pub fn is_current(&self, estate: &Estate, id: Id) -> bool {
        self.quiet_since(estate, id) == 0 && !estate.is_gone(id)
    }
}

pub fn gather(estate: &Estate, id: Id, steps: &[Step], edits: Vec<Vec<Edit>>) -> Vec<Track> {
    let plans: Vec<usize> = estate.plans_of(id).collect();
    let position = |run: usize| plans.partition_point(|plan| *plan < run);
    let mut tracks: BTreeMap<Aim, Vec<Attempt>> = BTreeMap::new();
    for (at, (step, planned)) in steps.iter().zip(edits).enumerate() {
        let previous =
            at.checked_sub(1).map(|at| &steps[at]).filter(|previous| position(previous.run) + 1 == position(step.run));
        let from_stored =
            (!planned.is_empty() && step.stored != step.live).then(|| diff::diff(&step.stored, &step.wanted));
        for (aim, edit) in aims(estate, id, step, planned) {
            let drifted = is_drift(step, &aim, &edit, from_stored.as_deref()) && !has_expired(estate, id, step);
            let drivers = upstream::drivers(estate, id, step, &aim, &edit, drifted);
            let attempts = tracks.entry(aim.clone()).or_default();
            let earlier = attempts.last();
            attempts.push(Attempt {
                run: step.run,
                applied: step.applied,
                drifted,
                after_apply: previous.is_some_and(|previous| asked_the_same(estate, id, previous, step, &aim, earlier)),
                quiet_before: earlier.map_or(0, |earlier| position(step.run) - position(earlier.run) - 1),
                drivers,
                edit,
            });
        }
    }
    tracks.into_iter().map(|(aim, attempts)| Track { aim, attempts }).collect()
}

/// What a step is about, without its side effects.
fn aims(estate: &Estate, id: Id, step: &Step, planned: Vec<Edit>) -> Vec<(Aim, Edit)> {
    let whole = |aim| vec![(aim, Edit::default())];
    match (step.action, step.reason) {
        (_, Reason::Check) => return Vec::new(),
        (Action::Create, _) => return whole(Aim::Creation),
        (Action::Delete | Action::Forget, _) => return whole(Aim::Deletion),
        (Action::Read, _) | (_, Reason::Tainted | Reason::Requested | Reason::Triggered) => return whole(Aim::Whole),
        _ => {}
    }
    let block = estate.block(id, step.run);
    let is_configured = |name: &Name| block.is_some_and(|block| block.arguments.contains_key(&**name));
    // A constant cannot be unknown; the provider has made it so.
    let is_computed = |name: &Name| {
        block.and_then(|block| block.arguments.get(&**name)).is_some_and(|argument| argument.form == Form::Other)
    };
    let is_cause = |edit: &Edit| {
        let Some(name) = edit.attribute() else { return false };
        // A `dynamic` block is missing from a plan's configuration, but leaves its attribute partly known.
        let is_partly_known = edit.path.len() > 1 || edit.of_elements;
        match (step.action, step.forcing.is_empty(), edit.is_unknown()) {
            (Action::Replace, false, _) => step.forcing.contains(name),
            (_, _, true) => is_computed(name) || (is_partly_known && step.action == Action::Update) || block.is_none(),
            (Action::Replace, true, false) => is_configured(name) || !edit.added.is_empty(),
            _ => true,
        }
    };
    let mut edits: Vec<Edit> = planned.into_iter().filter(is_cause).collect();
    // Without a configuration, an unknown beside a known change is taken as the provider's reaction to it.
    if edits.iter().any(|edit| !edit.is_unknown()) {
        edits.retain(|edit| {
            !edit.is_unknown()
                || edit.attribute().is_some_and(|name| is_computed(name) || (block.is_some() && edit.path.len() > 1))
        });
    }
    if edits.is_empty() && step.action == Action::Update {
        edits = diff::strict_diff(&step.live, &step.wanted);
    }
    drop_mirrors(&mut edits, is_configured);
    if edits.is_empty() {
        whole(Aim::Whole)
    } else {
        edits.into_iter().map(|edit| (Aim::Attribute(edit.path.clone()), edit)).collect()
    }
}

/// Drops a computed attribute that only repeats a configured one, as `tags_all` repeats `tags`.
fn drop_mirrors(edits: &mut Vec<Edit>, is_configured: impl Fn(&Name) -> bool) {
    let summary = |edit: &Edit| {
        (edit.path[1..].to_vec(), edit.removed.iter().chain(&edit.added).map(diff::fingerprint).collect::<Vec<_>>())
    };
    let mut seen = foldhash::HashSet::default();
    edits.sort_by_key(|edit| !is_configured(&edit.path[0]));
    edits.retain(|edit| seen.insert(summary(edit)) || is_configured(&edit.path[0]));
}

/// `from_stored` is what the plan would change if nothing had drifted, or `None` if nothing has.
fn is_drift(step: &Step, aim: &Aim, edit: &Edit, from_stored: Option<&[Edit]>) -> bool {
    match (aim, from_stored) {
        (Aim::Creation, _) => !step.stored.is_null(),
        (Aim::Attribute(_), Some(_)) if edit.is_unknown() => false,
        // An unseen apply looks the same, unless the plan goes back to what was there.
        (Aim::Attribute(path), Some(_)) if step.stored_is_inferred => {
            same(&step.stored.at(path), &step.wanted.at(path))
        }
        (Aim::Attribute(path), Some(intended)) => {
            let at = intended.binary_search_by(|other| other.path.cmp(path));
            !at.is_ok_and(|at| {
                same_set(&intended[at].removed, &edit.removed) && same_set(&intended[at].added, &edit.added)
            }) && step.stored.at(path) != step.live.at(path)
        }
        _ => false,
    }
}

/// The object is gone because the time that it was made to last has run out, as a token's or a rotation's does.
fn has_expired(estate: &Estate, id: Id, step: &Step) -> bool {
    let planned = estate.time(id.workspace, step.run).map(|time| time.timestamp());
    let has_passed = |end: i64| planned.is_none_or(|planned| end <= planned);
    let is_renewed_end = |(name, end): &(Name, Value)| {
        looks::names_an_expiry(name)
            && end.text().and_then(moment).is_some_and(has_passed)
            && step.wanted.get(name) != end
    };
    step.action == Action::Create && step.stored.entries().iter().any(is_renewed_end)
}

fn asked_the_same(estate: &Estate, id: Id, previous: &Step, step: &Step, aim: &Aim, earlier: Option<&Attempt>) -> bool {
    let attempted_it = earlier.is_some_and(|earlier| earlier.run == previous.run);
    let Aim::Attribute(path) = aim else {
        return previous.applied.is_proven() && (attempted_it || is_empty_update_of_new(estate, id, previous, step));
    };
    let wanted = step.wanted.at(path);
    // If the state held the wanted value and no longer does, another apply came between.
    let overwritten = estate.seen(id, previous.run).state.as_ref().is_some_and(|state| {
        same(&state.value.at(path), &wanted)
            && !same(&step.stored.at(path), &wanted)
            && state.value.at(path) != step.stored.at(path)
    });
    previous.applied.is_proven()
        && (attempted_it || matches!(previous.action, Action::Create | Action::Replace))
        && same(&previous.wanted.at(path), &wanted)
        && !overwritten
}

/// An update of nothing straight after the creation, where nobody has since marked a value as sensitive.
fn is_empty_update_of_new(estate: &Estate, id: Id, previous: &Step, step: &Step) -> bool {
    let marks = |step: &Step| estate.seen(id, step.run).change.as_ref().map(|change| &change.sensitive);
    (previous.action, step.action) == (Action::Create, Action::Update)
        && !step.wanted.has_unknown()
        && marks(previous) == marks(step)
}
