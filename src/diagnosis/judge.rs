//! The one place that decides verdict, cause, confidence and status. It sees facts, and never a snapshot.

use std::collections::BTreeMap;
use std::mem::discriminant;

use foldhash::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;

use super::answer::Answer;
use super::causes::{self, Weighed};
use super::changes::Start;
use super::facts::conflict::Foresight;
use super::facts::impurity::Origin;
use super::facts::{
    Alternation, Clue, Clues, Conflict, DAY, Ending, Fact, Impurity, Observed, Pattern, Recurrence, RestlessOutput,
    Shape, StatePattern, Undoer, Waiting,
};
use super::terms::Cause::{self, *};
use super::terms::Confidence::{self, *};
use super::terms::Status;
use super::terms::Verdict::{self, *};

#[derive(Clone)]
pub struct Ruling {
    pub verdict: Verdict,
    pub cause: Cause,
    pub cause_confidence: Confidence,
    /// Causes that fit the evidence too.
    pub other_causes: Vec<Cause>,
    /// Each with the clue that does it.
    pub ruled_out: Vec<(Cause, super::facts::Clue)>,
    /// How sure it is that the change recurs.
    pub confidence: Confidence,
    pub status: Status,
}

impl Ruling {
    /// An alarm that no run has shown to be over.
    pub fn is_open_alarm(&self) -> bool {
        self.verdict.is_alarm() && self.status != Status::Resolved
    }
}

/// Once may be a second edit by hand, a setting that needs two applies, or a provisioner that failed twice.
const REPEATEDLY: usize = 2;
/// A release, its rollback and the release again make two returns, and are ordinary.
const FEWEST_SWITCHES: usize = 3;
/// People who try a setting for some days and take it back are given one switch more than pipelines are.
const PACE_OF_PIPELINES: i64 = 2 * DAY;
/// What comes and goes has stopped once it has stayed away this many times as long as it ever did before.
const LONG_ABSENCE: i64 = 2;

/// One problem.
pub struct Case<'a> {
    pub ruling: Ruling,
    /// The weightiest first.
    pub facts: Vec<Fact<'a, Observed<'a>>>,
}

fn rule(fact: &Fact<Observed>) -> Option<Ruling> {
    match &fact.observed {
        Observed::Conflict(seen) => conflict(seen, fact.ending),
        Observed::Impurity(seen) => impurity(seen, fact.ending),
        Observed::Alternation(seen) => alternation(seen, fact.ending),
        Observed::Recurrence(seen) => recurrence(seen, fact.ending),
        Observed::Output(seen) => output(seen, fact.ending),
        Observed::States(seen) => states(seen, fact.ending),
        Observed::Waiting(seen) => waiting(seen, fact.ending),
    }
}

/// For a cause that is as sure as the recurrence.
fn ruling(verdict: Verdict, cause: Cause, confidence: Confidence, ending: Ending) -> Option<Ruling> {
    weighed(verdict, Weighed::found(cause, confidence), confidence, ending)
}

fn weighed(verdict: Verdict, causes: Weighed, confidence: Confidence, ending: Ending) -> Option<Ruling> {
    let is_long_absent = ending.absence.is_some_and(|absence| absence.now > LONG_ABSENCE * absence.longest.max(1));
    let status = match () {
        _ if ending.has_ended || is_long_absent => Status::Resolved,
        // No edit of the source gives back what was lost.
        _ if ending.is_mended && verdict != Clobbered => Status::Mended,
        _ => Status::Active,
    };
    let Weighed { cause, others: other_causes, ruled_out, .. } = causes;
    // A cause is no surer than what it is the cause of.
    let cause_confidence = causes.confidence.max(confidence);
    Some(Ruling { verdict, cause, cause_confidence, other_causes, ruled_out, confidence, status })
}

fn sure_if(is_proven: bool) -> Confidence {
    if is_proven { Confirmed } else { Likely }
}

fn conflict(seen: &Conflict, ending: Ending) -> Option<Ruling> {
    let cause = if seen.is_one_object { DuplicateOwner } else { SharedOwnership };
    // Empty plans do not resolve what the latest values still foretell.
    let lasting = Ending { has_ended: false, ..ending };
    match seen.foreseen {
        _ if seen.is_unnoticed => ruling(Clobbered, cause, sure_if(seen.is_proven), ending),
        _ if seen.takes_turns && !ending.has_ended => ruling(FlipFlop, cause, sure_if(seen.is_proven), ending),
        None if seen.takes_turns => ruling(FlipFlop, cause, sure_if(seen.is_proven), ending),
        _ if seen.has_parted && seen.failed_creations > 0 => ruling(Perpetual, cause, Likely, ending),
        _ if seen.has_parted => ruling(Latent, cause, Likely, ending),
        _ if seen.failed_creations > 0 => {
            ruling(Perpetual, cause, sure_if(seen.failed_creations >= REPEATEDLY), lasting)
        }
        _ if seen.has_struck && !ending.has_ended => ruling(Latent, cause, Likely, ending),
        Some(Foresight::Known) => ruling(Latent, cause, Likely, lasting),
        Some(Foresight::UnlessIgnored | Foresight::ByName) => ruling(Latent, cause, Possible, lasting),
        None => None,
    }
}

fn impurity(seen: &Impurity, ending: Ending) -> Option<Ruling> {
    let cause = if matches!(seen.origin, Origin::Deferred(_)) { Unknown } else { ImpureValue };
    // Without the source, nothing shows the call.
    let surest = if matches!(seen.origin, Origin::Trail(_)) { Likely } else { Confirmed };
    let ruling =
        |verdict, cause, confidence, ending| weighed(verdict, Weighed::found(cause, surest), confidence, ending);
    match (&seen.origin, seen.series) {
        _ if ending.has_ended && seen.proven_returns < REPEATEDLY => None,
        _ if seen.proven_returns > 0 => ruling(Perpetual, cause, sure_if(!seen.is_assumed), ending),
        _ if seen.has_bitten => ruling(Perpetual, cause, Likely, ending),
        // Only the source shows whether `ignore_changes` covers it.
        (Origin::Trail(_), None) => ruling(Latent, cause, Possible, ending),
        _ => ruling(Latent, cause, Likely, ending),
    }
}

fn alternation(seen: &Alternation, ending: Ending) -> Option<Ruling> {
    let is_brisk = seen.longest_rest <= PACE_OF_PIPELINES;
    match seen.returns.len() {
        _ if seen.is_committed => None,
        returns if returns > FEWEST_SWITCHES => ruling(FlipFlop, AlternatingInput, Confirmed, ending),
        FEWEST_SWITCHES if is_brisk => ruling(FlipFlop, AlternatingInput, Confirmed, ending),
        _ => None,
    }
}

fn verdict_of(cause: Cause, clues: &Clues) -> Verdict {
    match cause {
        AlternatingInput => FlipFlop,
        ExternalWriter => RecurringDrift,
        Unknown if clues.has(Clue::Vanishes) => RecurringDrift,
        _ => Perpetual,
    }
}

/// Weighs a case's causes again, with what an audit log says of its writer.
pub fn with_audit_log(ruling: &mut Ruling, seen: &Recurrence, is_logged: Answer) {
    let mut clues = seen.clues.clone();
    clues.set(Clue::WriteIsLogged, is_logged);
    let Weighed { cause, confidence, others, ruled_out } = causes::weigh(&clues);
    ruling.verdict = verdict_of(cause, &clues);
    // The log shows the returns itself, so the cause may be surer than the plans alone make them.
    (ruling.cause, ruling.cause_confidence, ruling.other_causes, ruling.ruled_out) =
        (cause, confidence, others, ruled_out);
}

fn recurrence(seen: &Recurrence, ending: Ending) -> Option<Ruling> {
    let causes = causes::weigh(&seen.clues);
    let verdict = verdict_of(causes.cause, &seen.clues);
    let (confidence, ending) = match verdict {
        _ if verdict == Perpetual || seen.undoer == Undoer::OwnApply => {
            (never_kept(seen)?, Ending { has_ended: !seen.is_current || seen.has_landed, absence: None, ..ending })
        }
        _ => (keeps_being_undone(seen)?, ending),
    };
    let confidence = match seen.is_unprinted {
        // A secret that changes now and then, with quiet plans between, may be rotated on purpose.
        true if seen.returns_at_once < REPEATEDLY => Possible,
        true => confidence.max(Likely),
        false => confidence,
    };
    weighed(verdict, causes, confidence, ending)
}

/// How sure it is that no apply makes the change stay.
fn never_kept(seen: &Recurrence) -> Option<Confidence> {
    let (first, is_over) = (seen.streak[0], !seen.is_current || seen.has_landed);
    let is_respelled = matches!(seen.shape, Shape::Respelled(_));
    let after_applies = seen.proven_returns + usize::from(first.start == Start::AfterCreation);
    // Nobody edits an object only to add an empty key or block.
    let is_blank = !first.edit.path.is_empty()
        && first.edit.removed.iter().chain(first.edit.added.iter()).all(|value| value.is_empty());
    let is_the_apis_way = match &seen.shape {
        _ if is_blank => true,
        Shape::Respelled(_)
        | Shape::Masked
        | Shape::Hidden
        | Shape::InSibling(_)
        | Shape::OfReferent(..)
        | Shape::SetByProvider(_) => true,
        shape => *shape == Shape::Dropped && first.start == Start::AfterCreation,
    };
    let speaks_for_itself = match &seen.shape {
        Shape::Respelled(spelling) => !spelling.is_chosen_on_purpose(seen.is_in_tags),
        shape => *shape == Shape::Masked,
    };
    match () {
        _ if is_over && after_applies < if is_respelled { 1 } else { REPEATEDLY } => None,
        _ if seen.shape == Shape::Tainted && seen.proven_returns < REPEATEDLY => None,
        _ if seen.proven_returns > 0 => Some(sure_if(!seen.is_assumed)),
        // Drift straight after a write may be somebody's edit, unless it is what APIs do.
        _ if first.follows_a_write() && (!first.drifted || is_the_apis_way) => Some(Likely),
        _ if seen.moves >= REPEATEDLY => Some(Likely),
        // One plan by itself may be the one that brings the edit in.
        _ if speaks_for_itself && !seen.was_edited && seen.streak.iter().any(|each| each.plans > 1) => Some(Likely),
        _ => None,
    }
}

/// How sure it is that something else undoes the change again and again.
fn keeps_being_undone(seen: &Recurrence) -> Option<Confidence> {
    let is_recurring = seen.returns + seen.moves >= REPEATEDLY || (seen.is_repeat && seen.is_current);
    is_recurring.then_some(sure_if(seen.proven_returns > 0 && !seen.is_assumed))
}

fn output(seen: &RestlessOutput, ending: Ending) -> Option<Ruling> {
    let is_recurring = seen.returns >= REPEATEDLY || (seen.reads.is_none() && seen.returns > 0);
    match (seen.reads, is_recurring && seen.is_alone) {
        (None, true) => ruling(Perpetual, ImpureValue, sure_if(seen.proven_returns > 0), ending),
        (Some(_), true) => {
            weighed(RecurringDrift, Weighed::found(ExternalWriter, Likely), sure_if(seen.proven_returns > 0), ending)
        }
        _ if seen.proven_returns == 0 => None,
        (None, false) => ruling(Pending, ImpureValue, Likely, ending),
        (Some(_), false) => ruling(Drift, ExternalWriter, Likely, ending),
    }
}

fn states(seen: &StatePattern, ending: Ending) -> Option<Ruling> {
    match seen.pattern {
        _ if seen.times < REPEATEDLY => None,
        Pattern::Returns => ruling(FlipFlop, Unknown, Possible, ending),
        Pattern::Renews => ruling(Perpetual, Unknown, Possible, ending),
    }
}

/// What is back after an apply is always listed, even where it is no alarm.
fn waiting(seen: &Waiting, ending: Ending) -> Option<Ruling> {
    let last = seen.series.last();
    match () {
        _ if ending.has_ended && !seen.came_back => None,
        _ if last.drifted && !last.is_saved => ruling(Drift, ExternalWriter, Likely, ending),
        _ if last.plans > 1 || last.start == Start::Moved || seen.came_back => ruling(Pending, Unknown, Likely, ending),
        _ => None,
    }
}

/// Rules on each fact, drops those that an earlier one explains, and joins those that are one problem.
pub fn decide<'a>(facts: Vec<Fact<'a, Observed<'a>>>) -> Vec<Case<'a>> {
    // For each series, the kind of fact that explains it and up to which run.
    let mut explained: HashMap<_, (_, Option<usize>)> = HashMap::default();
    let mut ruled = Vec::new();
    for fact in facts {
        let (kind, own) = (discriminant(&fact.observed), &fact.parts[0]);
        let may_share = matches!(fact.observed, Observed::Conflict(_) | Observed::Impurity(_));
        let claim = own.explains.first().and_then(|series| explained.get(&std::ptr::from_ref(*series)));
        let is_explained = claim.is_some_and(|(by, until)| own.last_run() <= *until && !(may_share && *by == kind));
        let Some(ruling) = rule(&fact).filter(|_| !is_explained) else { continue };
        for part in &fact.parts {
            let until = if ruling.status == Status::Resolved { part.last_run() } else { Some(usize::MAX) };
            for series in &part.explains {
                let (_, so_far) = explained.entry(std::ptr::from_ref(*series)).or_insert((kind, until));
                *so_far = until.max(*so_far);
            }
        }
        ruled.push((ruling, fact));
    }
    // Beside an open alarm, lesser news of the same instance only distracts.
    let is_weighty = |(ruling, fact): &(Ruling, Fact<Observed>)| {
        ruling.is_open_alarm() && !matches!(fact.observed, Observed::States(_) | Observed::Output(_))
    };
    let alarmed: HashSet<_> =
        ruled.iter().filter(|each| is_weighty(each)).flat_map(|(_, fact)| &fact.parts).map(|part| part.id).collect();
    ruled.retain(|each @ (_, fact)| is_weighty(each) || !alarmed.contains(&fact.parts[0].id));
    join(ruled)
}

fn join<'a>(ruled: Vec<(Ruling, Fact<'a, Observed<'a>>)>) -> Vec<Case<'a>> {
    let (mut sets, mut first_with) = (UnionFind::new(ruled.len()), HashMap::default());
    for (at, (ruling, fact)) in ruled.iter().enumerate() {
        // Attributes that fail in different ways are different problems; a conflict is one, however far each pair has
        // got.
        let way = matches!(fact.observed, Observed::Recurrence(_)).then_some(ruling.verdict);
        for tie in &fact.ties {
            sets.union(at, *first_with.entry((*tie, ruling.status, way)).or_insert(at));
        }
    }
    let mut groups: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    let mut first_of = HashMap::default();
    for (at, each) in ruled.into_iter().enumerate() {
        groups.entry(*first_of.entry(sets.find_mut(at)).or_insert(at)).or_default().push(each);
    }
    let case = |mut group: Vec<(Ruling, Fact<'a, Observed<'a>>)>| {
        group.sort_by_key(|(ruling, _)| (ruling.verdict, ruling.confidence, ruling.cause_confidence, ruling.cause));
        // What holds of one path alone does not hold of the problem.
        let (weightiest, _) = &group[0];
        let mut ruling = weightiest.clone();
        for (other, _) in group.iter().filter(|(_, fact)| matches!(fact.observed, Observed::Recurrence(_))) {
            ruling.ruled_out.retain(|(cause, _)| other.ruled_out.iter().any(|(own, _)| own == cause));
            if other.cause != ruling.cause && other.cause != Unknown && !ruling.other_causes.contains(&other.cause) {
                ruling.other_causes.push(other.cause);
                ruling.cause_confidence = ruling.cause_confidence.max(Likely);
            }
            ruling.cause_confidence = ruling.cause_confidence.max(other.cause_confidence.min(Likely));
        }
        Case { ruling, facts: group.into_iter().map(|(_, fact)| fact).collect() }
    };
    groups.into_values().map(case).collect()
}
