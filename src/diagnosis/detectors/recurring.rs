//! A change that comes back with no rival: the API does not keep it, or something outside undoes it.

use super::shape::{self, Shape};
use crate::diagnosis::diff::{same_set, without};
use crate::diagnosis::draft::{Draft, Drafts};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence, Status, Verdict};
use crate::diagnosis::tracks::{Attempt, Track};
use crate::snapshot::Value;

mod story;

pub struct Judgement<'a> {
    track: &'a Track,
    shape: Shape,
    verdict: Verdict,
    confidence: Confidence,
    status: Status,
}

pub fn detect(estate: &Estate, drafts: &mut Drafts) {
    for id in estate.ids().filter(|id| estate.address(*id).managed) {
        let tracks = drafts.unclaimed(estate, id).into_iter().filter(|track| track.last().drivers.is_empty());
        let mut judgements: Vec<_> = tracks.filter_map(|track| judge(estate, id, track)).collect();
        judgements.sort_by_key(|judged| (judged.status, judged.verdict, judged.confidence, cause(judged)));
        // Several attributes that fail in the same way are one problem with the resource.
        for group in judgements.chunk_by(|a, b| (a.status, a.verdict) == (b.status, b.verdict)) {
            let lead = &group[0];
            if lead.status == Status::Resolved && drafts.is_alarmed(id) {
                continue;
            }
            let mut draft = Draft::new(lead.verdict, cause(lead), lead.confidence, lead.status);
            group.iter().for_each(|judged| draft.add_track(estate, id, judged.track));
            draft.story = story::tell(estate, id, group);
            drafts.push(draft);
            drafts.claim(estate, id, |track| group.iter().any(|judged| std::ptr::eq(judged.track, track)));
        }
    }
}

fn cause(judged: &Judgement) -> Cause {
    match judged.shape {
        _ if judged.verdict == Verdict::RecurringDrift => Cause::ExternalWriter,
        Shape::SameMeaning(_) | Shape::Rewritten => Cause::Normalization,
        Shape::Computed | Shape::Tainted | Shape::Triggered => Cause::Unknown,
        _ => Cause::NotPersisted,
    }
}

fn judge<'a>(estate: &Estate, id: Id, track: &'a Track) -> Option<Judgement<'a>> {
    if track.attempts.len() == 1 && !track.last().after_apply {
        return None;
    }
    let shape = shape::shape(estate, id, track)?;
    let is_the_apis_doing = match shape {
        Shape::SameMeaning(_) | Shape::Hidden => true,
        _ if !track.last().drifted => true,
        // The update was stored as done, and the live value is still the one from before it.
        Shape::Stuck if !track.attempts[0].drifted => shape::never_moves(estate, id, track),
        // Unless it has been so since the object was made, something resets it.
        Shape::Stuck if !track.attempts[0].after_apply => false,
        // Some providers store what they sent and only learn better at the next refresh, which looks like drift.
        Shape::Dropped | Shape::Added | Shape::Rewritten | Shape::InSister(_) | Shape::Stuck => {
            shape::never_moves(estate, id, track)
                && !shape::has_writer_marks(estate, id, track)
                && !suits_an_outsider(track, &shape)
        }

        _ => false,
    };
    let (verdict, (confidence, status)) = match is_the_apis_doing {
        true => (Verdict::Perpetual, perpetual(estate, id, track, &shape)?),
        false => (Verdict::RecurringDrift, recurring_drift(estate, id, track)?),
    };
    Some(Judgement { track, shape, verdict, confidence, status })
}

/// Tags and whole rules are what other people and controllers add, and what no API makes up.
fn suits_an_outsider(track: &Track, shape: &Shape) -> bool {
    let edit = &track.last().edit;
    let is_tag = edit.attribute().is_some_and(|name| name.starts_with("tag")) && !matches!(shape, Shape::InSister(_));
    let is_block = |value: &Value| matches!(value, Value::Map(_));
    is_tag || (edit.of_elements && edit.removed.iter().any(is_block))
}

fn perpetual(estate: &Estate, id: Id, track: &Track, shape: &Shape) -> Option<(Confidence, Status)> {
    let streak = if track.last().edit.is_unknown() { &track.attempts[..] } else { track.streak() };
    let returns = streak[1..].iter().filter(|attempt| attempt.after_apply).count();
    let since_creation = streak[0].after_apply;

    let last = track.last();
    let speaks_for_itself = match shape {
        Shape::SameMeaning(_) | Shape::InSister(_) => true,
        Shape::Hidden => last.drifted || !last.edit.removed.is_empty(),
        _ => false,
    };
    // Drift that has been there since the first plan after the apply may be an edit by hand, unless a text is simply gone.
    let left_by_the_apply = !streak[0].drifted
        || speaks_for_itself
        || (*shape == Shape::Dropped && last.edit.added.iter().all(|value| !matches!(value, Value::Bool(_))));
    let confidence = match () {
        _ if *shape == Shape::Tainted && returns < 2 => return None,
        _ if returns > 0 => Confidence::Confirmed,
        _ if streak.len() < 2
            && !(since_creation && (speaks_for_itself || (*shape == Shape::Added && !last.drifted))) =>
        {
            return None;
        }
        _ if since_creation && left_by_the_apply => Confidence::Likely,
        _ if speaks_for_itself && !shape::was_settled(estate, id, track) => Confidence::Likely,
        _ => return None,
    };
    // One return that then settles is a setting that needs a second apply.
    let was_a_problem = streak.len() > 1 && (speaks_for_itself || returns + usize::from(since_creation) >= 2);
    if track.is_current(estate, id) {
        Some((confidence, Status::Active))
    } else {
        was_a_problem.then_some((confidence, Status::Resolved))
    }
}

fn recurring_drift(estate: &Estate, id: Id, track: &Track) -> Option<(Confidence, Status)> {
    // Drift that only grows is a series of edits, of which none was undone.
    let moved = |a: &Attempt, b: &Attempt| !without(&a.edit.removed, &b.edit.removed).is_empty();
    let came_back = |(a, b): &(&Attempt, &Attempt)| {
        a.drifted && b.drifted && (a.applied.is_proven() || b.quiet_before > 0 || moved(a, b))
    };
    let returns: Vec<_> = track.pairs().filter(came_back).collect();
    let quiet = track.quiet_since(estate, id);
    let is_alarm = match returns[..] {
        [] => false,
        // Twice may be two edits by hand, unless it is back at once or is the very same edit.
        [(a, b)] => {
            let is_repeat = same_set(&a.edit.removed, &b.edit.removed) && (a.applied.is_proven() || b.quiet_before > 0);
            quiet == 0 && (is_repeat || b.after_apply)
        }
        _ => true,
    };
    if !is_alarm {
        return None;
    }
    let proven = returns.iter().any(|(a, _)| a.applied.is_proven());
    let longest_pause = returns.iter().map(|(_, b)| b.quiet_before).max().unwrap_or(0);
    let stopped = estate.is_gone(id) || quiet > longest_pause + 1 || (quiet > 0 && is_now_tolerated(estate, id, track));
    Some((
        if proven { Confidence::Confirmed } else { Confidence::Likely },
        if stopped { Status::Resolved } else { Status::Active },
    ))
}

/// The live value is not the one that used to be wanted, and the latest plan leaves it alone.
fn is_now_tolerated(estate: &Estate, id: Id, track: &Track) -> bool {
    let once_wanted = estate.seen(id, track.last().run).wanted().at(track.path());
    let live = estate.plans_of(id).next_back().map(|run| estate.seen(id, run).live().at(track.path()));
    !track.path().is_empty() && live.is_some_and(|live| !crate::diagnosis::diff::same(&live, &once_wanted))
}

/// The probable cause of a change that may have come back, from its shape alone.
pub fn guess(estate: &Estate, id: Id, track: &Track) -> Option<(Cause, String)> {
    let shape = shape::shape(estate, id, track)?;
    let is_telling = matches!(shape, Shape::SameMeaning(_) | Shape::Hidden | Shape::InSister(_) | Shape::NoDifference);
    let judged = Judgement {
        track,
        shape,
        verdict: Verdict::Perpetual,
        confidence: Confidence::Possible,
        status: Status::Active,
    };
    is_telling.then(|| (cause(&judged), story::why(&judged)))
}
