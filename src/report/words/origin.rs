//! Finds the runs between which a problem began, and the upgrades between them.

use std::collections::BTreeSet;

use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::Part;
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::Verdict;
use crate::history::TOOL;
use crate::report::origin::{Moment, Origin, Span, Upgrade};
use crate::snapshot::Action;

pub fn origin(evidence: &Evidence, problem: &Problem) -> Option<Origin> {
    let (first, bad) = first_bad(evidence, problem).filter(|_| problem.ruling.verdict.is_alarm())?;
    let mut workspaces: Vec<_> = problem.roots.iter().map(|root| root.id.workspace).collect();
    workspaces.sort_by_key(|workspace| (*workspace != first.workspace, *workspace));
    workspaces.dedup();
    let mut origin = Origin::default();
    for workspace in workspaces {
        let history = evidence.history(workspace);
        let roots: Vec<_> = problem.roots.iter().map(|root| root.id).filter(|id| id.workspace == workspace).collect();
        let time = evidence.history(first.workspace).runs[bad].known_time();
        let is_as_late = |run: &usize| match time.zip(history.runs[*run].known_time()) {
            Some((time, own)) if workspace != first.workspace => own >= time,
            _ => *run >= bad,
        };
        let until = history.plans().find(is_as_late).or(history.plans().next_back())?;
        let quiet = last_quiet(evidence, &roots, history.plans().rev().find(|run| !is_as_late(run)));
        let moment = |run: usize| Moment {
            run: run + 1,
            time: history.runs[run].known_time(),
            commit: history.runs[run].recorded.as_ref().and_then(|recorded| recorded.commit.clone()),
        };
        origin.spans.push(Span {
            workspace: history.name.clone(),
            last_quiet: quiet.map(moment),
            first_bad: moment(until),
        });
        origin.upgrades.extend(quiet.into_iter().flat_map(|quiet| upgrades(evidence, &roots, quiet, until)));
    }
    origin.upgrades.dedup();
    let is_born = |root: &Part| {
        let steps = &evidence.changes(root.id).steps;
        steps.first().is_some_and(|step| step.action == Action::Create && step.prior.is_null() && step.first <= bad)
    };
    origin.before_history = !problem.roots.iter().any(is_born)
        && (origin.spans[0].last_quiet.is_none() || may_only_have_rested(evidence, problem, first, bad));
    if origin.before_history {
        origin.upgrades.clear();
    }
    origin.word();
    Some(origin)
}

/// A conflict that has not struck dates from when the last of its sides arrived, or had its say edited.
fn first_bad(evidence: &Evidence, problem: &Problem) -> Option<(InstanceId, usize)> {
    let in_time = |(id, run): &(InstanceId, usize)| (evidence.history(id.workspace).runs[*run].known_time(), *run);
    if problem.ruling.verdict == Verdict::Latent && problem.roots.iter().all(|root| root.edits.is_empty()) {
        let arrival = |root: &Part| {
            let steps = evidence.changes(root.id).steps.iter();
            let mut edits = steps.filter(|step| {
                step.edits.iter().any(|edit| edit.attribute().is_some_and(|name| root.attributes.contains(name)))
            });
            Some((root.id, edits.next_back().map(|step| step.first).or_else(|| evidence.plans_of(root.id).next())?))
        };
        return problem.roots.iter().filter_map(arrival).max_by_key(in_time);
    }
    problem.roots.iter().filter_map(|root| Some((root.id, root.first_run()?))).min_by_key(in_time)
}

/// A problem shows in the plan after the one that brought its cause in, so that one is not quiet either.
fn last_quiet(evidence: &Evidence, roots: &[InstanceId], before: Option<usize>) -> Option<usize> {
    let (before, history) = (before?, evidence.history(roots[0].workspace));
    let earlier = |run: usize| history.plans().rev().find(|other| *other < run);
    let edited_at = |id: &InstanceId| {
        let is_new = earlier(before).is_some_and(|run| {
            evidence.seen(*id, run).desired().is_null() && !evidence.seen(*id, before).desired().is_null()
        });
        evidence.changes(*id).step_at(before).map(|step| step.first).or(is_new.then_some(before))
    };
    roots.iter().filter_map(edited_at).min().map_or(Some(before), earlier)
}

/// What comes and goes has often been away for longer than the history had lasted when it first showed.
fn may_only_have_rested(evidence: &Evidence, problem: &Problem, id: InstanceId, bad: usize) -> bool {
    let own = problem.roots.iter().filter(|root| root.id == id).flat_map(|root| &root.runs);
    let runs: Vec<_> = own.map(|runs| (*runs.start(), *runs.end())).collect::<BTreeSet<_>>().into_iter().collect();
    let rests = runs.windows(2).map(|pair| evidence.seconds_between(id.workspace, pair[0].1, pair[1].0));
    problem.ruling.verdict == Verdict::RecurringDrift
        && rests.max() > Some(evidence.seconds_between(id.workspace, 0, bad))
}

fn upgrades(evidence: &Evidence, roots: &[InstanceId], quiet: usize, bad: usize) -> Vec<Upgrade> {
    let [then, now] = [quiet, bad].map(|run| evidence.history(roots[0].workspace).runs[run].versions());
    let serves =
        |name: &str, id: &InstanceId| evidence.address(*id).resource_type.split('_').next() == name.split('-').next();
    // A new resource has never run on the earlier version.
    let was_there = roots.iter().all(|id| !evidence.seen(*id, quiet).live().is_null());
    let changed =
        now.into_iter().filter_map(|(name, to)| Some((name, *then.get(name).filter(|from| **from != to)?, to)));
    let relevant = changed.filter(|(name, ..)| was_there && (*name == TOOL || roots.iter().any(|id| serves(name, id))));
    relevant.map(|(name, from, to)| Upgrade { name: name.into(), from: from.into(), to: to.into() }).collect()
}
