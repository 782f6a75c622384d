//! How far a conflict between two instances has gone, and whether it is over.

use super::clash::{Clash, Foresight};
use super::documented::{self, Sighting};
use super::removal::Removal;
use crate::compare::{Edit, same};
use crate::diagnosis::answer::Answer;
use crate::diagnosis::changes::{Evidence, Series, Target};
use crate::diagnosis::facts::ending::Ending;
use crate::diagnosis::facts::fact::Part;
use crate::diagnosis::facts::mending;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Action, Value};

pub struct Conflict<'a> {
    /// In either direction.
    pub clashes: Vec<Clash<'a>>,
    pub is_one_object: bool,
    /// Some plan has a removal.
    pub has_struck: bool,
    /// A removal, or the putting back of what it took, is known to have been applied.
    pub is_proven: bool,
    /// The member has lost what it declares, or that has come back to be removed again.
    pub takes_turns: bool,
    /// The removal has happened, and the member goes on as if it had not.
    pub is_unnoticed: bool,
    pub foreseen: Option<Foresight>,
    /// How often the creation that one of them waits for has failed, or did before the two parted.
    pub failed_creations: usize,
    pub has_parted: bool,
}

pub fn observe<'a>(evidence: &Evidence, clashes: Vec<Clash<'a>>, parts: &[Part; 2]) -> (Conflict<'a>, Ending) {
    let removals = || clashes.iter().flat_map(|clash| clash.removals.iter().map(move |removal| (clash, removal)));
    let losses = || clashes.iter().flat_map(|clash| &clash.losses);
    let (has_struck, has_lost) = (removals().next().is_some(), losses().next().is_some());
    let unnoticed = removals().find(|(clash, removal)| !has_lost && went_unnoticed(evidence, clash, removal));
    let is_missing = !has_struck && clashes.iter().any(|clash| clash.blind && is_settled_without(evidence, clash));
    let has_parted = clashes.iter().any(|clash| clash.has_parted);
    let failures = |part: &Part| {
        let creation = evidence.changes(part.id).series.iter().find(|series| series.target == Target::Creation);
        let waiting = creation.filter(|series| has_parted || (series.is_current && !series.last().applied.is_proven()));
        waiting.map_or(0, |series| series.last().failures)
    };
    let ending = Ending {
        has_ended: unnoticed.map_or_else(
            || !is_missing && (has_parted || is_at_peace(evidence, &clashes, parts)),
            |(clash, removal)| is_restored(evidence, clash, removal),
        ),
        absence: None,
        is_mended: clashes.iter().all(|clash| is_mended(evidence, clash))
            || (parts.iter().all(|part| !part.is_victim)
                && clashes.iter().any(|clash| is_mended(evidence, clash) && clash.is_one_object)),
    };
    let conflict = Conflict {
        is_one_object: clashes.iter().find(|clash| clash.advice.is_some()).unwrap_or(&clashes[0]).is_one_object,
        has_struck,
        is_proven: has_struck
            && clashes.iter().flat_map(Clash::strikes).chain(losses().copied()).any(|each| each.applied.is_proven()),
        takes_turns: has_lost
            || removals().any(|(clash, removal)| came_back(removal) || was_made_anew(evidence, clash.member, removal)),
        is_unnoticed: unnoticed.is_some() || is_missing,
        foreseen: clashes.iter().filter_map(|clash| clash.foreseen).min(),
        failed_creations: parts.iter().map(failures).max().unwrap_or(0),
        has_parted,
        clashes,
    };
    (conflict, ending)
}

/// Whether the conflict accounts for a series. Another key of a contested map may have a writer of its own.
pub fn explains(evidence: &Evidence, clashes: &[Clash], part: &Part, series: &Series) -> bool {
    let Target::Attribute(path) = &series.target else { return series.target == Target::Creation };
    let is_contested = clashes.iter().any(|clash| clash.attributes.contains(&path[0]));
    let live = evidence.seen(part.id, series.last().last).live();
    let is_in_a_map = (1..path.len()).any(|depth| {
        live.at(&path[..depth - 1]).elements().iter().any(|outer| matches!(outer.get(&path[depth - 1]), Value::Map(_)))
    });
    let is_in_the_conflict = |run: usize| part.runs.iter().any(|runs| runs.contains(&run));
    let only_in_the_conflict = series.occurrences.iter().all(|each| is_in_the_conflict(each.first) || !each.drifted);
    let is_a_loss = |clash: &Clash| clash.losses.iter().any(|loss| std::ptr::eq(*loss, series.last()));
    clashes.iter().flat_map(|clash| &clash.removals).any(|removal| removal.last().edit.path == *path)
        || clashes.iter().any(is_a_loss)
        || (is_contested && !is_in_a_map)
        || (only_in_the_conflict && series.last().drifted && (!is_contested || series.last().edit.removed.is_empty()))
}

fn came_back(removal: &Removal) -> bool {
    removal.occurrences.windows(2).any(|pair| pair[0].applied.is_proven() || !pair[1].follows(pair[0]))
}

/// The member has a new id between two plans that did not replace it, so unseen applies removed and restored it.
fn was_made_anew(evidence: &Evidence, member: InstanceId, removal: &Removal) -> bool {
    let runs: Vec<_> = removal.occurrences.iter().flat_map(|each| [each.first, each.last]).collect();
    let is_new = |pair: &[usize]| {
        let (then, now) = (evidence.seen(member, pair[0]), evidence.seen(member, pair[1]));
        then.action() == Action::NoOp && !now.live().is_null() && then.live() != now.live() && now.drift.is_none()
    };
    member.workspace == removal.owner.workspace && runs.windows(2).any(is_new)
}

fn went_unnoticed(evidence: &Evidence, clash: &Clash, removal: &Removal) -> bool {
    let (owner, member, first) = (clash.owner, clash.member, removal.occurrences[0]);
    let is_gone = |run: &usize| {
        let live = evidence.seen(owner, *run).live();
        !live.is_null() && !removal.is_in(live)
    };
    let mut without_it = evidence.plans_of(owner).filter(|run| *run > first.last).filter(is_gone);
    if clash.blind {
        return removal.occurrences.iter().any(|each| each.applied.is_proven()) || without_it.next().is_some();
    }
    let then = evidence.plan_beside(member, owner, first.first).map(|run| evidence.seen(member, run).desired());
    let is_content = |run: usize| {
        let now = evidence.seen(member, run);
        evidence.history(member.workspace).is_refreshed(run)
            && now.change.is_some()
            && now.action() == Action::NoOp
            && then.is_some_and(|then| same(now.desired(), then))
    };
    // In another workspace, only a plan between two that lack it is sure to have been made without it.
    let is_content_elsewhere = |without_it: Vec<usize>| {
        let latest = evidence.plans_of(owner).next_back().filter(|run| without_it.contains(run));
        let beside = latest.and_then(|run| evidence.plan_beside(member, owner, run));
        beside.is_some_and(|run| {
            evidence.time(member.workspace, run) > evidence.time(owner.workspace, removal.last().last)
                && is_content(run)
        }) && removal.last().applied.is_proven()
            && !came_back(removal)
    };
    clash.advice.is_none()
        && if owner.workspace == member.workspace {
            without_it.any(is_content)
        } else {
            is_content_elsewhere(without_it.collect())
        }
}

/// Empty plans do not bring back what was clobbered. Only the member's replacement or the owner's consent does.
fn is_restored(evidence: &Evidence, clash: &Clash, removal: &Removal) -> bool {
    let is_later = |run: usize| match clash.owner.workspace == clash.member.workspace {
        true => run > removal.last().last,
        false => evidence.time(clash.member.workspace, run) > evidence.time(clash.owner.workspace, removal.last().last),
    };
    let mut steps = evidence.changes(clash.member).steps.iter();
    let was_written_again =
        steps.any(|step| is_later(step.last) && step.applied.is_proven() && step.action != Action::Update);
    evidence.current(clash.member).is_none() || was_written_again || is_kept(evidence, removal)
}

/// The owner's latest plan finds it in place, and leaves it there.
fn is_kept(evidence: &Evidence, removal: &Removal) -> bool {
    let latest = evidence.current(removal.owner);
    latest
        .is_some_and(|(run, desired)| removal.is_in(desired) && removal.is_in(evidence.seen(removal.owner, run).live()))
}

/// Both exist, and the owner, which reads every holder, finds none of the member's to remove.
fn is_settled_without(evidence: &Evidence, clash: &Clash) -> bool {
    let is_settled = |id: InstanceId| {
        evidence.current(id).is_some_and(|(run, _)| {
            evidence.instance(id).is_planned(run)
                && evidence.history(id.workspace).is_refreshed(run)
                && evidence.seen(id, run).action() == Action::NoOp
        })
    };
    clash.owner.workspace == clash.member.workspace && is_settled(clash.owner) && is_settled(clash.member)
}

/// While a conflict lasts, one plan that covers both sides has a change for one of them. Two plans may each have been
/// made in their own quiet phase, so there one side must also have given way.
fn is_at_peace(evidence: &Evidence, clashes: &[Clash], parts: &[Part; 2]) -> bool {
    let latest = parts.each_ref().map(|part| (part.id.workspace, evidence.plans_of(part.id).next_back()));
    let has_given_way = |part: &Part| {
        let (then, now) = (part.last_run(), evidence.plans_of(part.id).next_back());
        then.zip(now).is_some_and(|(then, now)| {
            let arguments = |run| evidence.block(part.id, run).map(|block| block.arguments.keys().collect::<Vec<_>>());
            let desired = |run| evidence.seen(part.id, run).desired();
            let wants_another = |edit: &Edit| !same(&desired(then).at(&edit.path), &desired(now).at(&edit.path));
            part.explains.iter().any(|series| !series.path().is_empty() && wants_another(&series.last().edit))
                || (!evidence.attributes(part.id, now).has_source() && arguments(then) != arguments(now))
        })
    };
    let is_quiet = |part: &Part| part.explains.iter().all(|series| !series.is_current);
    let identity = |run_of: &dyn Fn(&Part) -> Option<usize>| {
        let [ours, theirs] =
            parts.each_ref().map(|part| Some((part.id, evidence.seen(part.id, run_of(part)?).desired())));
        Some(evidence.is_one_object(ours?, theirs?))
    };
    let have_parted = identity(&|part| evidence.plans_of(part.id).next_back()) == Some(Answer::No)
        && identity(&|part| part.last_run().or(evidence.plans_of(part.id).next())) != Some(Answer::No);
    have_parted
        || parts.iter().any(|part| evidence.is_gone(part.id))
        || (parts.iter().all(is_quiet)
            && (latest[0] == latest[1]
                || parts.iter().any(has_given_way)
                || clashes.iter().flat_map(|clash| &clash.removals).any(|removal| is_kept(evidence, removal))))
}

fn is_mended(evidence: &Evidence, clash: &Clash) -> bool {
    let (owner, member) = (clash.owner, clash.member);
    if evidence.source(owner.workspace).is_none() {
        return false;
    }
    let is_let_be = |removal: &Removal| mending::is_now_ignored(evidence, owner, &removal.last().edit);
    let is_left_out = |name: &crate::snapshot::Name| clash.yields_if_unset && mending::is_unset(evidence, owner, name);
    let no_longer_meet = || {
        let ((run, ours), (member_run, theirs)) = evidence.current(owner).zip(evidence.current(member))?;
        let attribute = clash.attributes.first().map_or("", |name| name);
        let meet = |ours: &Value, theirs: &Value| {
            let ours = Sighting { id: owner, run, value: ours };
            let theirs = Sighting { id: member, run: member_run, value: theirs };
            documented::between(evidence, ours, theirs, attribute).is_some()
        };
        Some(
            meet(ours, theirs)
                && !meet(&mending::as_written(evidence, owner, ours), &mending::as_written(evidence, member, theirs)),
        )
    };
    [owner, member].iter().any(|id| mending::is_removed(evidence, *id))
        || (!clash.removals.is_empty() && clash.removals.iter().all(is_let_be))
        || (!clash.attributes.is_empty() && clash.attributes.iter().all(is_left_out))
        || no_longer_meet() == Some(true)
}
