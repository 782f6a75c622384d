//! What is seen of one recurring path that bears on its cause. Each clue is yes, no or not seen.

use std::collections::BTreeMap;

use super::shape::Shape;
use crate::catalog::{Behaviour, KeyOwner, KnownCause};
use crate::compare::{self, Edit, same, same_set};
use crate::diagnosis::answer::Answer;
use crate::diagnosis::attribute::{Role, Setting};
use crate::diagnosis::changes::{Evidence, Occurrence, Series, Target};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::terms::Cause;
use crate::snapshot::patterns::{Generated, has_salted_hash};
use crate::snapshot::{Action, Value};

/// More changes than this are not one write.
const MOST_BESIDE: usize = 16;

/// Where the difference first shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Undoer {
    /// In what the apply itself stored, or else in the very next plan.
    OwnApply,
    /// In the next refresh.
    Refresh,
    /// In the state, after the desired value had been there.
    OtherApply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clue {
    /// The apply itself stored the live value.
    StoredByApply,
    /// The state held the desired value, and then another.
    OverwrittenInState,
    /// Logs suggest the same, but they do not print the state.
    SeemsOverwritten,
    /// An apply between two returns has no plan, so what it undid was not seen.
    PlanIsMissing,
    /// The live value is one that another pipeline could have asked for, and no state shows what the apply left.
    MayBeOverwritten,
    /// A plan found the desired value in place before this began.
    KeptBefore,
    /// A plan found it in place between two returns.
    KeptBetween,
    /// The live value differs from return to return, or a revision moves with it.
    LiveValueMoves,
    ApplyFails,
    MeansTheSame,
    IsAnotherAttribute,
    LooksRewritten,
    LandsElsewhere,
    DoesNotStay,
    ReadsBackMasked,
    ReadsBackEmpty,
    NoValueDiffers,
    /// The live and the desired value are both times.
    IsAnotherTime,
    /// The desired value is a time or UUID that the next plan may not repeat.
    DesiredIsNew,
    OnlyComputedChanges,
    Vanishes,
    /// The id is made of an argument with capitals, which the API may store otherwise.
    KeyHasCapitals,
    /// The object exists only in the state.
    IsLocal,
    /// A resource in view declares what the change undoes.
    RivalInView,
    /// A tag, a flag or a whole rule, as people and controllers set them.
    SuitsPeople,
    NamedLikeASecret,
    KeyHasAnOwner,
    HasUsualRival,
    /// The same plan undoes something else in this object that an outsider is known to write.
    BesideAKnownWriter,
    Documented(Cause),
    /// The audit log has a write by another that explains the returns.
    WriteIsLogged,
}

#[derive(Clone, Default)]
pub struct Clues(BTreeMap<Clue, Answer>);

impl Clues {
    pub fn get(&self, clue: Clue) -> Answer {
        self.0.get(&clue).copied().unwrap_or_default()
    }

    pub fn has(&self, clue: Clue) -> bool {
        self.get(clue) == Answer::Yes
    }

    pub fn set(&mut self, clue: Clue, answer: Answer) {
        self.0.insert(clue, answer);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Clue, Answer)> {
        self.0.iter().map(|(clue, answer)| (*clue, *answer))
    }
}

/// What the catalogue knows of one change.
#[derive(Default)]
pub struct Knowledge<'a> {
    pub key_owner: Option<&'a KeyOwner>,
    pub behaviour: Option<&'a Behaviour>,
    pub usual_rivals: Vec<&'a str>,
}

impl<'a> Knowledge<'a> {
    pub fn of(evidence: &'a Evidence, id: InstanceId, series: &Series, last: &Occurrence) -> Self {
        let (catalog, resource_type, edit) = (evidence.catalog, &evidence.address(id).resource_type, &last.edit);
        let is_a_key = edit.path.len() > 1 && evidence.attributes(id, last.last).role(&edit.path) == Role::Tags;
        let is_of_an_argument = matches!(series.target, Target::Attribute(_) | Target::Creation);
        Self {
            key_owner: edit
                .path
                .last()
                .filter(|_| is_a_key && !edit.removed.is_empty())
                .and_then(|key| catalog.owner_of_key(key)),
            behaviour: match evidence
                .changes(id)
                .step_at(last.last)
                .filter(|step| series.target == Target::Whole && step.action == Action::Update)
            {
                Some(step) => step
                    .edits
                    .iter()
                    .filter(|edit| !edit.path.is_empty())
                    .find_map(|edit| catalog.behaviour(resource_type, edit)),
                None => catalog.behaviour(resource_type, edit).filter(|_| is_of_an_argument),
            },
            usual_rivals: if is_of_an_argument { catalog.usual_rivals(resource_type, edit) } else { Vec::new() },
        }
    }
}

/// The occurrences of one change that belong together.
pub struct Returns<'a, 'b, 'e> {
    pub evidence: &'b Evidence<'e>,
    pub id: InstanceId,
    pub series: &'a Series,
    pub undoer: Undoer,
    /// Never empty.
    pub all: &'b [&'a Occurrence],
}

impl Returns<'_, '_, '_> {
    fn last(&self) -> &Occurrence {
        self.all[self.all.len() - 1]
    }

    /// The runs before the latest return that found the desired value in place.
    pub fn kept_in(&self) -> Vec<usize> {
        let (path, last) = (self.series.path(), self.last());
        let seen = self.evidence.seen(self.id, last.last);
        let (live, desired) = (seen.live().at(path), seen.desired().at(path));
        let has_it = |run: &usize| {
            let (object, is_planned) = (self.evidence.seen(self.id, *run).live(), self.is_planned_in(*run));
            let then = object.at(path);
            let is_as_desired = path.is_empty() || then == desired || (same(&then, &desired) && !same(&live, &desired));
            !object.is_null()
                && is_as_desired
                && !is_planned
                && self.evidence.history(self.id.workspace).is_refreshed(*run)
        };
        self.evidence.plans_of(self.id).take_while(|run| *run < last.first).filter(has_it).collect()
    }

    fn is_planned_in(&self, run: usize) -> bool {
        let occurrences = &self.series.occurrences;
        occurrences.get(occurrences.partition_point(|each| each.last < run)).is_some_and(|each| each.first <= run)
    }

    pub fn clues(&self, shape: &Shape, known: &Knowledge) -> Clues {
        let mut clues = Clues::default();
        let rows = self.of_history(shape).into_iter().chain(self.of_values(shape)).chain(self.of_catalogue(known));
        rows.for_each(|(clue, answer)| clues.set(clue, answer));
        clues
    }

    fn sees_the_state(&self) -> bool {
        self.evidence.changes(self.id).step_at(self.last().first).is_some_and(|step| !step.prior_is_unseen)
    }

    fn of_history(&self, shape: &Shape) -> Vec<(Clue, Answer)> {
        let (last, history, kept) = (self.last(), self.evidence.history(self.id.workspace), self.kept_in());
        let (is_own, sees_the_state) = (self.undoer == Undoer::OwnApply, self.sees_the_state());
        // The API has kept this value before, so a write that was not seen may lie between the apply and the plan.
        let tells_who_stored = sees_the_state && (!is_own || kept.is_empty());
        let (is_printed, seems_overwritten) = (history.is_printed(last.last), self.undoer == Undoer::OtherApply);
        let is_overwritten = seems_overwritten && !is_printed;
        let lacks_a_plan = history.runs[self.all[0].previous.unwrap_or(self.all[0].first)..last.last]
            .iter()
            .any(|run| run.plan.is_none() && run.log.is_some());
        let is_alone = history.runs[last.last].is_assumed;
        let may_be_the_api = (is_own && sees_the_state) || has_two_times(&last.edit);
        // A desired value that is hidden or unknown may have moved itself.
        let sees_the_desired = *shape != Shape::NotPrinted && !last.edit.is_unknown();
        let is_comparable = sees_the_desired && !is_alone && !may_be_the_api;
        let sees_the_apply = tells_who_stored
            && (!is_own || self.all.iter().any(|each| history.runs[each.last].has_state && each.applied.is_proven()));
        vec![
            (Clue::StoredByApply, Answer::if_seen(tells_who_stored, is_own)),
            (
                Clue::OverwrittenInState,
                Answer::if_seen((sees_the_apply && !seems_overwritten) || is_overwritten, is_overwritten),
            ),
            (Clue::SeemsOverwritten, Answer::of(seems_overwritten && is_printed)),
            (Clue::PlanIsMissing, Answer::of(lacks_a_plan && !is_own)),
            (Clue::MayBeOverwritten, Answer::of(is_own && sees_the_state && !sees_the_apply && *shape == Shape::Stuck)),
            (Clue::KeptBefore, Answer::if_seen(!is_own, !kept.is_empty())),
            (Clue::KeptBetween, Answer::if_seen(!is_own, kept.iter().any(|run| *run > self.all[0].first))),
            (Clue::LiveValueMoves, Answer::if_seen(is_comparable, self.live_value_moves())),
            (Clue::ApplyFails, Answer::of(last.failures > 0 && self.all.iter().all(|each| !each.applied.is_proven()))),
            (Clue::RivalInView, Answer::if_seen(!is_printed && (is_own || !lacks_a_plan), false)),
        ]
    }

    fn of_values(&self, shape: &Shape) -> Vec<(Clue, Answer)> {
        let (last, edit) = (self.last(), &self.last().edit);
        let attributes = self.evidence.attributes(self.id, last.last);
        let is_alone = self.evidence.history(self.id.workspace).runs[last.last].is_assumed;
        let is = |is_so: bool| Answer::if_seen(*shape != Shape::NotPrinted, is_so);
        let is_flag_or_rule =
            |value: &Value| matches!(value, Value::Bool(_)) || (edit.of_elements && !value.entries().is_empty());
        let drifts = self.undoer == Undoer::Refresh && self.sees_the_state();
        let suits_people = (attributes.role(&edit.path) == Role::Tags && (drifts || !edit.removed.is_empty()))
            || (drifts && edit.removed.iter().chain(edit.added.iter()).any(is_flag_or_rule));
        let is_the_providers = |edit: &Edit| {
            attributes.setting(&edit.path[..edit.path.len().min(1)]) == Setting::Provider && !edit.path.is_empty()
        };
        let step = self.evidence.changes(self.id).step_at(last.last);
        let is_computed = *shape == Shape::Computed && step.is_some_and(|step| step.edits.iter().all(is_the_providers));
        let is_a_new_trigger = attributes.role(&edit.path) == Role::Trigger
            && *shape != Shape::NotPrinted
            && sides(edit).is_some_and(|sides| sides.iter().all(|value| value.look().is_some()));
        // An API that rewrites a value does so after every write, which a quiet plan between two returns contradicts.
        let is_now_and_then =
            self.undoer != Undoer::OwnApply && self.kept_in().iter().any(|run| *run > self.all[0].first);
        let is_new = is_alone && (is_newer(edit) || is_a_new_trigger);
        vec![
            (
                Clue::MeansTheSame,
                match shape {
                    Shape::Respelled(_) => Answer::if_seen(!is_now_and_then, true),
                    // Two values that look unrelated may still be an alias and an id.
                    Shape::Stuck
                    | Shape::Rewritten
                    | Shape::OfReferent(..)
                    | Shape::InSibling(_)
                    | Shape::SetByProvider(_)
                    | Shape::Vanishes
                    | Shape::NotPrinted => Answer::NotSeen,
                    _ => Answer::No,
                },
            ),
            (Clue::IsAnotherAttribute, is(matches!(shape, Shape::OfReferent(..)))),
            (
                Clue::LooksRewritten,
                Answer::if_seen(matches!(shape, Shape::Rewritten | Shape::Stuck), *shape == Shape::Rewritten),
            ),
            (Clue::LandsElsewhere, is(matches!(shape, Shape::InSibling(_) | Shape::SetByProvider(_)))),
            (
                Clue::DoesNotStay,
                match shape {
                    // The user has seen the values, and says that the same change is back.
                    Shape::NotPrinted if is_alone && !edit.path.is_empty() => Answer::Yes,
                    _ => is(matches!(
                        shape,
                        Shape::Dropped | Shape::Added | Shape::Stuck | Shape::Rewritten | Shape::Vanishes
                    )),
                },
            ),
            (Clue::ReadsBackMasked, is(*shape == Shape::Masked)),
            (Clue::ReadsBackEmpty, is(*shape == Shape::Hidden)),
            (Clue::NoValueDiffers, is(*shape == Shape::NoDifference)),
            (Clue::IsAnotherTime, is(has_two_times(edit) && !is_new && !matches!(shape, Shape::Respelled(_)))),
            (
                Clue::DesiredIsNew,
                Answer::if_seen(is_new || (!is_alone && !edit.is_unknown() && *shape != Shape::NotPrinted), is_new),
            ),
            (
                Clue::OnlyComputedChanges,
                Answer::if_seen(is_computed || !matches!(shape, Shape::Computed | Shape::NotPrinted), is_computed),
            ),
            (Clue::Vanishes, Answer::of(*shape == Shape::Vanishes && self.undoer == Undoer::Refresh)),
            (Clue::KeyHasCapitals, Answer::of(*shape == Shape::Vanishes && self.is_keyed_in_mixed_case())),
            (Clue::SuitsPeople, Answer::of(suits_people && !edit.is_unknown())),
            (
                Clue::NamedLikeASecret,
                Answer::of(edit.path.last().is_some_and(|name| crate::read::is_secret_name(name))),
            ),
        ]
    }

    fn of_catalogue(&self, known: &Knowledge) -> Vec<(Clue, Answer)> {
        let documented = known.behaviour.map(|behaviour| match behaviour.cause {
            KnownCause::Normalization => Cause::Normalization,
            KnownCause::NotPersisted => Cause::NotPersisted,
            KnownCause::ImpureValue => Cause::ImpureValue,
            KnownCause::AlternatingInput => Cause::AlternatingInput,
            KnownCause::ProviderBug => Cause::ProviderBug,
            // A rival that is not in view is a writer from outside.
            KnownCause::ExternalWriter | KnownCause::SharedOwnership | KnownCause::DuplicateOwner => {
                Cause::ExternalWriter
            }
        });
        let step = self
            .evidence
            .changes(self.id)
            .step_at(self.last().last)
            .filter(|step| step.prior_is_unseen && step.edits.len() <= MOST_BESIDE);
        let vanishes = self.series.target == Target::Creation && self.undoer == Undoer::Refresh;
        let is_an_outsiders = |edit: &Edit| {
            let entry = self.evidence.catalog.behaviour(&self.evidence.address(self.id).resource_type, edit);
            edit.path != self.last().edit.path && entry.is_some_and(|entry| entry.cause == KnownCause::ExternalWriter)
        };
        let rows = [
            (Clue::BesideAKnownWriter, Answer::of(step.is_some_and(|step| step.edits.iter().any(is_an_outsiders)))),
            (
                Clue::IsLocal,
                Answer::of(self.evidence.catalog.never_drifts(&self.evidence.address(self.id).resource_type)),
            ),
            (Clue::KeyHasAnOwner, Answer::of(known.key_owner.is_some())),
            // That an object vanishes is a hint of its own, and must not count twice.
            (Clue::HasUsualRival, Answer::of(!known.usual_rivals.is_empty() && !vanishes)),
        ];
        rows.into_iter().chain(documented.map(|cause| (Clue::Documented(cause), Answer::Yes))).collect()
    }

    pub fn live_value_moves(&self) -> bool {
        self.all.windows(2).any(|pair| !same_set(&pair[0].edit.removed, &pair[1].edit.removed))
            || (self.all.len() > 1 && self.all[1..].iter().all(|each| self.has_writer_marks(each)))
    }

    /// Whether something else drifts along with the change, as a version or a modification time does when someone
    /// writes.
    fn has_writer_marks(&self, occurrence: &Occurrence) -> bool {
        let changes = self.evidence.changes(self.id);
        let moves_with_it = |other: &Series| {
            other.pairs().any(|(a, b)| {
                b.first == occurrence.first
                    && b.drifted
                    && !b.edit.is_unknown()
                    && !same_set(&a.edit.removed, &b.edit.removed)
            })
        };
        changes.series.iter().any(moves_with_it)
            || changes.step_at(occurrence.first).filter(|step| !step.prior_is_unseen).is_some_and(|step| {
                let is_bystander = |edit: &Edit| {
                    let desired = step.desired.at(&edit.path);
                    !edit.removed.is_empty()
                        && !edit.added.is_empty()
                        && (desired.has_unknown() || desired == step.live.at(&edit.path))
                };
                compare::diff(&step.prior, &step.live).iter().any(is_bystander)
            })
    }

    fn is_keyed_in_mixed_case(&self) -> bool {
        self.all.iter().filter_map(|each| self.evidence.changes(self.id).step_at(each.last)).all(|step| {
            let key = step.prior.get("id").text().unwrap_or_default();
            let is_mixed = |text: &str| text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
            step.desired
                .entries()
                .iter()
                .any(|(_, value)| value.text().is_some_and(|text| is_mixed(text) && key.contains(text)))
        })
    }
}

fn sides(edit: &Edit) -> Option<[&Value; 2]> {
    let ([live], [desired]) = (&edit.removed[..], &edit.added[..]) else { return None };
    Some([live, desired])
}

fn has_two_times(edit: &Edit) -> bool {
    sides(edit).is_some_and(|sides| sides.iter().all(|value| value.text().and_then(compare::moment).is_some()))
}

/// A later time takes the place of an earlier one, or one salted hash that of another.
fn is_newer(edit: &Edit) -> bool {
    sides(edit).is_some_and(|sides @ [live, desired]| {
        let are_times = sides.iter().all(|value| value.look() == Some(Generated::Time)) && edit.spelling().is_none();
        (are_times && live.text() < desired.text())
            || sides.iter().all(|value| value.text().is_some_and(has_salted_hash))
    })
}
