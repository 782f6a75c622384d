//! Changes that only wait for an apply. They are no alarm, however many nights they show.

use super::recurring;
use crate::diagnosis::draft::{Draft, Drafts, Story};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence, Fix, Status, Verdict};
use crate::diagnosis::tracks::{Aim, Track};
use crate::diagnosis::wording;
use crate::snapshot::{Action, path_text};

pub fn detect(estate: &Estate, drafts: &mut Drafts) {
    for id in estate.ids().filter(|id| estate.address(*id).managed) {
        let waits = |track: &&Track| {
            track.is_current(estate, id) && !track.last().applied.is_proven() && track.last().drivers.is_empty()
        };
        let (drifted, others): (Vec<_>, Vec<_>) =
            drafts.unclaimed(estate, id).into_iter().filter(waits).partition(|track| track.last().drifted);
        let (verdict, cause, mut tracks) = match drifted.is_empty() {
            false => (Verdict::Drift, Cause::ExternalWriter, drifted),
            true => (
                Verdict::Pending,
                Cause::Unknown,
                others.into_iter().filter(|track| track.streak().len() > 1).collect(),
            ),
        };
        if tracks.is_empty() || drafts.is_alarmed(id) {
            continue;
        }
        tracks.sort_by_key(|track| track.streak()[0].run);
        let mut draft = Draft::new(verdict, cause, Confidence::Likely, Status::Active);
        tracks.iter().for_each(|track| draft.add_track(estate, id, track));
        draft.part(id).runs = tracks[0].streak().iter().map(|attempt| attempt.run).collect();
        draft.story = tell(estate, id, &tracks, verdict);
        drafts.push(draft);
    }
}

fn tell(estate: &Estate, id: Id, tracks: &[&Track], verdict: Verdict) -> Story {
    let (address, lead) = (estate.address(id), tracks[0]);
    let streak = lead.streak();
    let paths = wording::list(tracks.iter().map(|track| path_text(track.path())).filter(|path| !path.is_empty()));
    let [first, last] = [&streak[0], lead.last()].map(|attempt| estate.time(id.workspace, attempt.run));
    let days = first.zip(last).map(|(first, last)| (last - first).num_days() as usize).filter(|days| *days > 0);
    let age = wording::count(streak.len(), "plan")
        + &days.map(|days| format!(" over {}", wording::count(days, "day"))).unwrap_or_default();
    let age = age + &first.map(|first| format!(", since {}", first.date_naive())).unwrap_or_default();
    let what = match estate.seen(id, lead.last().run).action() {
        Action::Create => "Creating".to_owned(),
        Action::Delete | Action::Forget => "Removing".to_owned(),
        Action::Replace => "Replacing".to_owned(),
        _ if paths.is_empty() => "Updating".to_owned(),
        _ => format!("The change to {paths} of"),
    };
    let failures: Vec<_> = streak.iter().filter(|attempt| attempt.applied.has_failed()).collect();
    let (title, why, summary) = match (verdict, &lead.aim) {
        (Verdict::Drift, Aim::Creation) => (
            format!("{address} was deleted outside Terraform."),
            "It is in the state, and refresh no longer finds it.",
            "Apply to create it again, or remove it from the configuration.",
        ),
        (Verdict::Drift, _) => (
            format!("{paths} of {address} was changed outside Terraform."),
            "Refresh found another value than the last apply left.",
            "Apply to undo the change, or put it in the configuration to keep it.",
        ),
        _ if !failures.is_empty() => (
            format!("{what} {address} has waited for {age}, and its apply fails."),
            "A change that fails to apply is planned again.",
            "Read the apply's error. If the object already exists, import it.",
        ),
        _ => (
            format!("{what} {address} has waited for {age}."),
            "The configuration differs from the state, and no apply is known.",
            "Apply it, or take it out of the configuration.",
        ),
    };
    let mut evidence = vec![format!("It is planned in {}.", wording::runs(streak.iter().map(|attempt| attempt.run)))];
    evidence.extend(failures.last().map(|last| {
        format!("It failed in {}: {}.", wording::runs(failures.iter().map(|attempt| attempt.run)), last.applied.how())
    }));
    evidence.extend(
        recurring::guess(estate, id, lead)
            .map(|(cause, why)| format!("If it is back after an apply, the cause is {cause}. {why}")),
    );
    Story {
        title,
        evidence,
        why: why.to_owned(),
        fix: Fix { summary: summary.to_owned(), ..Fix::default() },
        next_step: (failures.is_empty() && streak.len() > 1).then(wording::ask_for_an_apply),
        ..Story::default()
    }
}
