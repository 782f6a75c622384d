//! A change of one resource that comes back, while what is desired stays the same.

use super::clues::{Clues, Knowledge, Returns, Undoer};
use super::ending::{Absence, DAY, Ending};
use super::fact::{Fact, Part};
use super::mending;
use super::shape::{Shape, shape};
use crate::compare::{self, Edit, same, without};
use crate::diagnosis::attribute::Role;
use crate::diagnosis::changes::{Evidence, Occurrence, Series, Start, Target};
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Name, Value};

/// A monthly job returns within this. Different edits that lie further apart are taken to be unrelated.
const LONGEST_RETURN: i64 = 35 * DAY;

pub struct Recurrence<'a> {
    /// The occurrences that belong together, oldest first.
    pub streak: Vec<&'a Occurrence>,
    pub undoer: Undoer,
    pub shape: Shape,
    /// How often it was back after having gone, and how often that followed a known apply.
    pub returns: usize,
    pub proven_returns: usize,
    /// How many of the latest returns were in the very next plan after a known apply.
    pub returns_at_once: usize,
    /// How often the live value moved with no sign of an apply.
    pub moves: usize,
    /// The latest return is the very same edit within [`LONGEST_RETURN`], or came at once.
    pub is_repeat: bool,
    /// The latest plan has it.
    pub is_current: bool,
    /// The state after the latest apply has the desired value, as it had not before.
    pub has_landed: bool,
    /// A plan has found the desired value in place.
    pub was_held: bool,
    pub clues: Clues,
    pub known: Knowledge<'a>,
    /// The live value is not the same each time, or a revision or time of writing drifts along with it.
    pub live_value_moves: bool,
    /// The history shows somebody making this very edit.
    pub was_edited: bool,
    pub is_in_tags: bool,

    /// A printed plan says only that a secret changes, so each time may be another edit.
    pub is_unprinted: bool,
    /// The return is only the user's word, and no second plan shows it.
    pub is_assumed: bool,
}

impl<'a> Recurrence<'a> {
    pub fn last(&self) -> &'a Occurrence {
        self.streak[self.streak.len() - 1]
    }
}

pub fn find<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Fact<'a, Recurrence<'a>>> {
    evidence.series().filter(|(id, _)| evidence.address(*id).managed).flat_map(move |(id, series)| {
        let undoers = [Undoer::OwnApply, Undoer::Refresh, Undoer::OtherApply];
        let mut streaks = undoers.map(|undoer| (undoer, latest_streak(evidence, id, series, undoer)));
        streaks.sort_by_key(|(_, streak)| std::cmp::Reverse(streak.last().map(|last| last.last)));
        streaks.into_iter().filter_map(move |(undoer, streak)| observe(evidence, id, series, undoer, streak))
    })
}

/// The latest occurrences of one kind that belong together; failing any that came back, the latest alone.
fn latest_streak<'a>(evidence: &Evidence, id: InstanceId, series: &'a Series, undoer: Undoer) -> Vec<&'a Occurrence> {
    // A log does not show what an apply stored, so what no plan ever found in place need not be drift.
    let is_never_kept = series.pairs().all(|(a, b)| b.follows(a)) && series.occurrences[0].start != Start::AfterHolding;
    let is_drift = |each: &Occurrence| {
        let is_a_guess = evidence.changes(id).step_at(each.first).is_some_and(|step| step.prior_is_unseen);
        each.drifted && !(is_a_guess && is_never_kept && each.follows_a_write() && series.target != Target::Creation)
    };
    let is_of_kind = |occurrence: &&Occurrence| match undoer {
        _ if !occurrence.drivers.is_empty() => false,
        Undoer::OwnApply => true,
        Undoer::Refresh => occurrence.drifted,
        Undoer::OtherApply => {
            let is_of_a_value = series.target != Target::Whole && !occurrence.edit.is_unknown();
            // An object that is still in the state was not destroyed by an apply: it has expired.
            let has_expired = series.target == Target::Creation
                && evidence.changes(id).step_at(occurrence.first).is_some_and(|step| !step.prior.is_null());
            // Where that has been seen once, it also accounts for the same edit being back straight after an apply.
            let is_like = |seen: &Occurrence| seen.was_overwritten() && seen.edit.same_as(&occurrence.edit);
            let is_back =
                || occurrence.follows_a_write() && !occurrence.drifted && series.occurrences.iter().any(is_like);
            is_of_a_value && !has_expired && (occurrence.was_overwritten() || is_back())
        }
    };
    let belong_together = |a: &&Occurrence, b: &&Occurrence| match undoer {
        Undoer::OwnApply => b.follows(a) && !is_drift(b) && matches!(b.start, Start::AfterApply | Start::Moved),
        _ if b.follows(a) => a.applied.is_proven() || has_moved(a, b),
        _ => is_same_edit(a, b) || (is_soon(evidence, id, a, b) && are_alike(&a.edit, &b.edit)),
    };
    let own: Vec<_> = series.occurrences.iter().filter(is_of_kind).collect();
    let mut streaks = own
        .chunk_by(belong_together)
        .rev()
        .filter(|streak| undoer != Undoer::OwnApply || streak.last().is_some_and(|last| !is_drift(last)));
    let recurring = streaks.clone().find(|streak| streak.len() > 1 || streak[0].start == Start::AfterCreation);
    let latest = streaks.next();
    let is_new =
        |streak: &&[&Occurrence]| streak.len() == 1 && streak[0].follows_a_write() && undoer == Undoer::OwnApply;
    latest.filter(is_new).or(recurring).or(latest).unwrap_or_default().to_vec()
}

/// Drift that only grows is a series of edits, of which none was undone.
fn has_moved(a: &Occurrence, b: &Occurrence) -> bool {
    !without(&a.edit.removed, &b.edit.removed).is_empty()
}

fn is_same_edit(a: &Occurrence, b: &Occurrence) -> bool {
    let overlap = |a: &[Value], b: &[Value]| without(a, b).len() < a.len();
    let (a, b) = (&a.edit, &b.edit);
    a.same_as(b) || overlap(&a.removed, &b.removed) || (a.of_elements && overlap(&a.added, &b.added))
}

fn is_soon(evidence: &Evidence, id: InstanceId, a: &Occurrence, b: &Occurrence) -> bool {
    evidence.seconds_between(id.workspace, a.last, b.first) <= LONGEST_RETURN
}

/// Two values in one place are alike. Two whole rules are only if most of their fields agree.
fn are_alike(a: &Edit, b: &Edit) -> bool {
    let is_block = |value: &Value| !value.entries().is_empty();
    !a.removed.iter().chain(a.added.iter()).any(is_block)
        || a.removed.iter().any(|one| b.removed.iter().any(|other| compare::are_alike(one, other)))
}

fn observe<'a>(
    evidence: &'a Evidence,
    id: InstanceId,
    series: &'a Series,
    undoer: Undoer,
    streak: Vec<&'a Occurrence>,
) -> Option<Fact<'a, Recurrence<'a>>> {
    let last = *streak.last()?;
    let (path, seen) = (series.path(), evidence.seen(id, last.last));
    let pairs = || streak.iter().zip(&streak[1..]);
    let returns = pairs().filter(|(a, b)| a.applied.is_proven() || !b.follows(a)).count();
    let is_current = series.is_current && std::ptr::eq(last, series.last());
    let (live, desired) = (seen.live().at(path), seen.desired().at(path));
    let strictly = |a: &Value, b: &Value| a == b || (same(a, b) && !same(&live, &desired));
    let history = Returns { evidence, id, series, undoer, all: &streak };
    let (shape, known) = (shape(evidence, id, &series.target, last)?, Knowledge::of(evidence, id, series, last));
    let was_held = !history.kept_in().is_empty();
    let is_in_tags = evidence.attributes(id, last.last).role(path) == Role::Tags;
    let recurrence = Recurrence {
        undoer,
        clues: history.clues(&shape, &known),
        shape,
        known,
        returns,
        proven_returns: pairs().filter(|(a, _)| a.applied.is_proven()).count(),
        returns_at_once: pairs().rev().take_while(|(a, b)| a.applied.is_proven() && b.follows(a)).count(),
        moves: streak.len() - 1 - returns,
        is_repeat: returns > 0
            && pairs().next_back().is_some_and(|(a, b)| {
                b.start == Start::AfterApply || (is_same_edit(a, b) && is_soon(evidence, id, a, b))
            }),
        is_current,
        has_landed: !last.drifted
            && !path.is_empty()
            && seen.state.is_some()
            && strictly(&seen.in_state().at(path), &desired),
        was_held,
        live_value_moves: history.live_value_moves(),
        was_edited: was_held
            || series.occurrences.iter().any(|each| each.start == Start::Edited && each.edit.same_as(&last.edit)),
        is_in_tags,
        is_unprinted: evidence.history(id.workspace).is_printed(last.last)
            && last.edit.added.iter().any(Value::is_known_secret),
        is_assumed: evidence.history(id.workspace).runs[last.last].is_assumed,
        streak: streak.clone(),
    };
    let is_over = evidence.is_gone(id) || (!is_current && is_let_be(evidence, id, path, &desired));
    let ending = Ending {
        has_ended: is_over,
        absence: Absence::after(evidence, id, &streak.iter().map(|each| each.last).collect::<Vec<_>>()),
        is_mended: mending::has_mended(evidence, id, &last.edit),
    };
    Some(Fact::new(recurrence, Part::of(id, series, streak), ending, id))
}

/// The live value is not the one that used to be desired, and the latest plan leaves it alone.
fn is_let_be(evidence: &Evidence, id: InstanceId, path: &[Name], once_desired: &Value) -> bool {
    let latest = evidence.plans_of(id).next_back().map(|run| evidence.seen(id, run));
    latest.is_some_and(|seen| {
        let live = seen.live().at(path);
        !path.is_empty() && !same(&live, once_desired) && same(&live, &seen.desired().at(path))
    })
}
