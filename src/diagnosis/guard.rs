//! The last word on what is resolved. It reads the plans themselves, so that no detector can get round it: while the
//! latest plan that could see still has a change, no finding about that change is resolved.

use foldhash::HashSet;

use super::changes::{Evidence, Step};
use super::facts::Part;
use super::judge::Case;
use super::terms::Status;
use crate::compare::{Edit, same};

pub fn reopen(evidence: &Evidence, cases: &mut Vec<Case>) {
    let topics = |part: &Part| {
        let names = part.attributes.iter().cloned().map(Some).chain(part.attributes.is_empty().then_some(None));
        names.map(|name| (part.id, name)).collect::<Vec<_>>()
    };
    let open = cases.iter().filter(|case| case.ruling.is_open_alarm());
    let reported: HashSet<_> =
        open.flat_map(|case| &case.facts).flat_map(|fact| &fact.parts).flat_map(topics).collect();
    cases.retain_mut(|Case { ruling, facts }| {
        let parts = || facts.iter().flat_map(|fact| &fact.parts).filter(|_| ruling.status == Status::Resolved);
        let left: Vec<_> = parts().filter_map(|part| Some((part, still_planned(evidence, part)?))).collect();
        if left.is_empty() {
            return true;
        }
        let is_edited = facts.iter().any(|fact| fact.ending.is_mended)
            || parts().any(|part| evidence.is_gone(part.id))
            || left.iter().all(|(part, step)| wants_another_value(evidence, part, step));
        ruling.status = if is_edited { Status::Mended } else { Status::Active };
        // Another alarm may have taken the change over.
        !left.iter().flat_map(|(part, _)| topics(part)).all(|topic| reported.contains(&topic))
    });
}

/// The latest change, if every plan that has seen the instance since the finding's last run has kept it, or if it
/// asks for the same again.
fn still_planned<'a>(evidence: &'a Evidence, part: &Part) -> Option<&'a Step> {
    let (last, changes) = (part.last_run().filter(|_| !evidence.is_gone(part.id))?, evidence.changes(part.id));
    let first = changes.step_at(last)?;
    let is_about_it = |step: &&Step| match part.edits.is_empty() || first.edits.is_empty() {
        true => {
            step.action == first.action
                && (part.attributes.is_empty()
                    || step.edits.iter().any(|edit| is_part(part, edit))
                    || step.edits.is_empty())
        }
        false => step.edits.iter().any(|edit| is_part(part, edit)),
    };
    let history = evidence.history(part.id.workspace);
    let later = || evidence.plans_of(part.id).filter(|run| *run > last && history.is_refreshed(*run));
    let latest = later().next_back().and_then(|run| changes.step_at(run));
    let wants_the_same = |own: &Edit, edit: &Edit| {
        own.same_as(edit)
            || (own.path == edit.path && !own.added.is_empty() && !own.is_unknown() && own.added == edit.added)
    };
    let is_back = |step: &&Step| step.edits.iter().any(|edit| part.edits.iter().any(|own| wants_the_same(own, edit)));
    later().try_fold(first, |_, run| changes.step_at(run).filter(is_about_it)).or(latest.filter(is_back))
}

fn is_part(part: &Part, edit: &Edit) -> bool {
    let overlaps = |own: &Edit| own.path.starts_with(&edit.path) || edit.path.starts_with(&own.path);
    match part.edits.is_empty() {
        true => edit.attribute().is_some_and(|name| part.attributes.contains(name)),
        false => part.edits.iter().any(overlaps),
    }
}

/// The plan brings in an edit of the very value, so only the next can tell whether that is the cure.
fn wants_another_value(evidence: &Evidence, part: &Part, step: &Step) -> bool {
    let then = evidence.seen(part.id, part.last_run().unwrap_or(0)).desired();
    let has_moved = |edit: &Edit| {
        let now = step.desired.at(&edit.path);
        !now.has_unknown() && !same(&now, &then.at(&edit.path))
    };
    !part.edits.is_empty() && part.edits.iter().all(has_moved)
}
