//! How far a fight between two instances has gone, and whether it is over.

use std::collections::{BTreeMap, BTreeSet};

use super::Clash;
use super::content::Removal;
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Confidence, Status, Verdict};
use crate::snapshot::Action;

pub struct Ruling {
    pub verdict: Verdict,
    pub confidence: Confidence,
    pub status: Status,
}

/// `None` if it ended before it did any harm.
pub fn judge(estate: &Estate, clashes: &[Clash]) -> Option<Ruling> {
    let standing = clashes.iter().filter_map(|clash| clash.standing).min();
    let removals = || clashes.iter().flat_map(|clash| clash.removals.iter().map(move |removal| (clash, removal)));
    let sure_if = |proven: bool| if proven { Confidence::Confirmed } else { Confidence::Likely };
    let is_proven = removals().any(|(_, removal)| removal.attempts.iter().any(|attempt| attempt.applied.is_proven()));
    let has_losses = clashes.iter().any(|clash| !clash.losses.is_empty());

    if let Some((clash, removal)) =
        removals().filter(|_| !has_losses).find(|(clash, removal)| went_unnoticed(estate, clash, removal))
    {
        let status = if is_restored(estate, clash, removal) { Status::Resolved } else { Status::Active };
        return Some(Ruling { verdict: Verdict::Clobbered, confidence: sure_if(is_proven), status });
    }
    if removals().next().is_none() && clashes.iter().any(|clash| clash.blind && is_settled_without(estate, clash)) {
        return Some(Ruling { verdict: Verdict::Clobbered, confidence: Confidence::Likely, status: Status::Active });
    }
    let has_ended = has_ended(estate, clashes);
    if has_losses
        || removals().any(|(clash, removal)| came_back(removal) || was_made_anew(estate, clash.member, removal))
    {
        let restored = |clash: &Clash| {
            clash
                .losses
                .iter()
                .any(|run| estate.conduct(clash.member).step_at(*run).is_some_and(|step| step.applied.is_proven()))
        };
        let confidence = sure_if(removals().next().is_some() && (is_proven || clashes.iter().any(restored)));
        if !has_ended || standing.is_none() {
            return Some(Ruling {
                verdict: Verdict::FlipFlop,
                confidence,
                status: if has_ended { Status::Resolved } else { Status::Active },
            });
        }
    }
    if clashes.iter().any(|clash| clash.has_parted) {
        let has_failed = |id: Id| estate.conduct(id).steps.iter().any(|step| step.applied.has_failed());
        let verdict = if has_failed(clashes[0].owner) || has_failed(clashes[0].member) {
            Verdict::Perpetual
        } else {
            Verdict::Latent
        };
        return Some(Ruling { verdict, confidence: Confidence::Likely, status: Status::Resolved });
    }
    let failures = |id: Id| {
        let steps = estate
            .conduct(id)
            .steps
            .iter()
            .rev()
            .take_while(|step| step.action == Action::Create && !step.applied.is_proven());
        let is_waiting = estate.current(id).is_some_and(|(run, _)| estate.seen(id, run).action() == Action::Create);
        steps.filter(|step| is_waiting && step.applied.has_failed()).count()
    };
    let (verdict, confidence) = match failures(clashes[0].owner).max(failures(clashes[0].member)) {
        0 => (Verdict::Latent, if removals().next().is_some() && !has_ended { Confidence::Likely } else { standing? }),
        failures => (Verdict::Perpetual, sure_if(failures > 1)),
    };
    Some(Ruling { verdict, confidence, status: Status::Active })
}

fn came_back(removal: &Removal) -> bool {
    removal.attempts.windows(2).any(|pair| pair[0].applied.is_proven() || pair[1].quiet_before > 0)
}

/// The member has a new id between two plans that did not replace it, so unseen applies removed and restored it.
fn was_made_anew(estate: &Estate, member: Id, removal: &Removal) -> bool {
    let seen = |at: usize| estate.seen(member, removal.attempts[at].run);
    let is_new = |at: usize| {
        seen(at).action() == Action::NoOp
            && !seen(at + 1).live().is_null()
            && seen(at).live() != seen(at + 1).live()
            && seen(at + 1).drift.is_none()
    };
    member.workspace == removal.owner.workspace && (0..removal.attempts.len() - 1).any(is_new)
}

/// The removal has happened, and the member goes on as if it had not.
fn went_unnoticed(estate: &Estate, clash: &Clash, removal: &Removal) -> bool {
    let is_gone = |run: &usize| {
        !estate.seen(clash.owner, *run).live().is_null() && !removal.is_in(estate.seen(clash.owner, *run).live())
    };
    let mut without_it = estate.plans_of(clash.owner).filter(|run| *run > removal.attempts[0].run).filter(is_gone);
    if clash.blind {
        return removal.attempts.iter().any(|attempt| attempt.applied.is_proven()) || without_it.next().is_some();
    }
    let is_content = |run: usize| {
        let (then, now) = (estate.seen(clash.member, removal.attempts[0].run), estate.seen(clash.member, run));
        now.change.is_some()
            && estate.history(clash.member.workspace).is_refreshed(run)
            && now.action() == Action::NoOp
            && crate::diagnosis::diff::same(now.wanted(), then.wanted())
    };
    let in_one_workspace = clash.owner.workspace == clash.member.workspace;
    clash.advice.is_none() && in_one_workspace && without_it.any(is_content)
}

/// Empty plans do not bring back what was clobbered. Only the member's replacement or the owner's consent does.
fn is_restored(estate: &Estate, clash: &Clash, removal: &Removal) -> bool {
    let is_later = |run: usize| match clash.owner.workspace == clash.member.workspace {
        true => run > removal.last().run,
        false => estate.time(clash.member.workspace, run) > estate.time(clash.owner.workspace, removal.last().run),
    };
    let mut steps = estate.conduct(clash.member).steps.iter();
    let was_written_again =
        steps.any(|step| is_later(step.run) && step.applied.is_proven() && step.action != Action::Update);
    let is_kept = estate
        .current(clash.owner)
        .is_some_and(|(run, wanted)| removal.is_in(wanted) && removal.is_in(estate.seen(clash.owner, run).live()));
    estate.current(clash.member).is_none() || was_written_again || is_kept
}

/// Both exist, and the owner, which reads every holder, finds none of the member's to remove.
fn is_settled_without(estate: &Estate, clash: &Clash) -> bool {
    let is_settled = |id: Id| {
        estate.current(id).is_some_and(|(run, _)| {
            estate.instance(id).is_planned(run)
                && estate.history(id.workspace).is_refreshed(run)
                && estate.seen(id, run).action() == Action::NoOp
        })
    };
    clash.owner.workspace == clash.member.workspace && is_settled(clash.owner) && is_settled(clash.member)
}

/// One side has left, or both have been quiet for longer than they ever were in the fight.
fn has_ended(estate: &Estate, clashes: &[Clash]) -> bool {
    let parties = [clashes[0].owner, clashes[0].member];
    let mut events: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for clash in clashes {
        events.entry(clash.owner.workspace).or_default().extend(clash.removal_runs());
        events.entry(clash.member.workspace).or_default().extend(&clash.losses);
    }
    let is_quiet = |id: &Id| {
        let (plans, runs): (Vec<_>, _) = (estate.plans_of(*id).collect(), &events[&id.workspace]);
        let positions: Vec<_> = runs.iter().map(|run| plans.partition_point(|plan| plan <= run)).collect();
        let longest_pause = positions.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
        positions.last().is_none_or(|last| plans.len() - last >= longest_pause.max(2))
    };
    parties.iter().any(|id| estate.is_gone(*id)) || parties.iter().all(is_quiet)
}
