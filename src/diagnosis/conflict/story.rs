//! What to say of a fight.

use std::collections::BTreeSet;

use super::{Clash, Pair, clashes};
use crate::diagnosis::draft::{Draft, Story};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence, Fix, NextStep, Status, Verdict};
use crate::diagnosis::wording::{self, list};
use crate::snapshot::Action;

pub fn tell(estate: &Estate, fight: &[Pair], draft: &Draft) -> Story {
    let lead = fight[0].clashes.iter().find(|clash| !clash.removals.is_empty()).unwrap_or(&fight[0].clashes[0]);
    let advised = clashes(fight).find(|clash| clash.advice.is_some());
    let owner = advised.filter(|_| lead.removals.is_empty()).unwrap_or(lead).owner;
    let members: Vec<Id> = draft.roots.iter().copied().filter(|id| *id != owner).collect();
    let name = |id: Id| match members.iter().all(|member| member.workspace == owner.workspace) {
        true => estate.address(id).to_string(),
        false => format!("{} in {}", estate.address(id), estate.history(id.workspace).name),
    };
    let (ours, theirs, everyone) =
        (name(owner), list(members.iter().copied().map(name)), list(draft.roots.iter().copied().map(name)));
    let attributes = Some(list(&draft.parts[&owner].attributes))
        .filter(|text| !text.is_empty())
        .unwrap_or("the whole collection".to_owned());
    let removed = clashes(fight).filter(|clash| clash.owner == owner).flat_map(|clash| &clash.removals);
    let lost = list(removed.map(|removal| &removal.content.brief).collect::<BTreeSet<_>>());
    let what = if lost.is_empty() { format!("what is declared by {theirs}") } else { lost.clone() };
    let is_duplicate = draft.cause == Cause::DuplicateOwner;

    let title = match draft.verdict {
        Verdict::Clobbered if lost.is_empty() => format!("{ours} has removed {what}, and no plan will restore it."),
        Verdict::Clobbered => {
            format!("{ours} removed {lost}, which is declared by {theirs}, and no plan will restore it.")
        }
        Verdict::FlipFlop if is_duplicate => {
            format!("{everyone} manage the same object, and overwrite each other in turn.")
        }
        Verdict::FlipFlop => format!("Applies remove and restore {what} in turn: {everyone} each claim {attributes}."),
        Verdict::Perpetual => format!("{everyone} are one object, so creating the second fails on every apply."),
        _ if is_duplicate => format!("{everyone} manage the same object."),
        _ if lost.is_empty() => format!("{ours} will remove {what}: it takes {attributes} as wholly its own."),
        _ => format!("{ours} is about to remove {lost}, which is declared by {theirs}."),
    };
    let advice = advised.and_then(|clash| Some((clash.advice.as_ref()?, clash.owner)));
    let (why, fix) = match advice {
        Some((advice, owner)) => {
            let members: Vec<Id> = draft.roots.iter().copied().filter(|id| *id != owner).collect();
            let fill = |text: &str| fill(estate, text, owner, &members);
            (fill(advice.why), Fix { summary: fill(advice.fix), hcl: None, warning: advice.warning.map(fill) })
        }
        None if is_duplicate => (
            "Each writes the whole object, and deleting either deletes it for both.".to_owned(),
            Fix {
                summary: format!(
                    "Keep {ours}, give it every setting that is needed, and take {theirs} out of the configuration."
                ),
                hcl: None,
                warning: Some(
                    "Removing a block destroys the object that both share. Forget the address instead, with a removed \
                     block (destroy = false) or terraform state rm."
                        .to_owned(),
                ),
            },
        ),
        None => (
            format!(
                "{ours} takes {attributes} as the complete list, so what is added by {theirs} looks like drift to it."
            ),
            Fix {
                summary: format!(
                    "Declare all of it in one way: list {what} in {attributes} of {ours} and forget {theirs}, or move \
                     every entry to a resource of its own."
                ),
                hcl: None,
                warning: Some(
                    "Destroying either side removes live entries. Forget an address with a removed block (destroy = \
                     false), and import what you move."
                        .to_owned(),
                ),
            },
        ),
    };
    let next_step = match draft.confidence {
        _ if draft.verdict == Verdict::Clobbered => Some(NextStep {
            doubt: "No plan shows a repair by hand. With a store, say when it is done.".to_owned(),
            command: "tfflap repaired FINDING-ID".to_owned(),
        }),
        Confidence::Possible => {
            Some(wording::ask_for_the_source("A plan does not show whether ignore_changes already covers this."))
        }
        _ => None,
    };
    // Of several that overwrite one object, the latest run of one pair does not say which holds it now.
    let now = now(estate, fight, lead, draft, &what).filter(|_| !(is_duplicate && draft.roots.len() > 2));
    Story {
        title,
        evidence: evidence(fight, lead, name),
        now,
        why,
        fix,
        next_step,
        deliberate: false,
        catalog_entry: advice.map(|(advice, _)| advice.id.to_owned()),
    }
}

fn evidence(fight: &[Pair], lead: &Clash, name: impl Fn(Id) -> String) -> Vec<String> {
    let mut evidence: Vec<String> = clashes(fight).find_map(|clash| clash.link.clone()).into_iter().collect();
    if let Some(removal) = lead.removals.first() {
        let runs = wording::runs(removal.attempts.iter().map(|attempt| attempt.run));
        evidence.push(format!(
            "{} plans to remove {} in {runs}. {}",
            name(lead.owner),
            removal.content.brief,
            wording::proof(removal.attempts.iter().copied())
        ));
    }
    if !lead.losses.is_empty() {
        evidence.push(format!(
            "{} finds it gone in {}.",
            name(lead.member),
            wording::runs(lead.losses.iter().copied())
        ));
    }
    evidence.extend(
        clashes(fight)
            .find_map(|clash| clash.advice.as_ref())
            .map(|advice| format!("It is a known conflict: {}.", advice.source.trim_end_matches('.'))),
    );
    evidence
}

/// Whether what the member declares is in place after the latest run.
fn now(estate: &Estate, fight: &[Pair], lead: &Clash, draft: &Draft, what: &str) -> Option<String> {
    let latest = |id: Id, runs: &BTreeSet<usize>| {
        let run = estate.plans_of(id).next_back().filter(|run| runs.contains(run))?;
        Some((estate.time(id.workspace, run), estate.conduct(id).step_at(run)?.applied.is_proven()))
    };
    let (removal, loss) = (latest(lead.owner, &lead.removal_runs()), latest(lead.member, &lead.losses));
    let is_new =
        estate.current(lead.member).is_some_and(|(run, _)| estate.seen(lead.member, run).action() == Action::Create);
    let state = match (removal.filter(|_| removal > loss), loss) {
        _ if draft.status == Status::Resolved => return Some("The latest plans no longer show it.".to_owned()),
        (Some((_, false)), _) => "is in place, and the next apply will remove it",
        _ if draft.verdict == Verdict::Clobbered => "is MISSING, although the plans are empty",
        (Some((_, true)), _) => "is MISSING: the latest apply removed it",
        (None, Some((_, false))) => "is MISSING, and the next apply will put it back",
        (None, Some((_, true))) => "was put back by the latest apply, and the next will remove it",
        (None, None) if draft.verdict == Verdict::Latent && is_new => {
            return Some("Nothing has been lost yet.".to_owned());
        }
        (None, None) => return None,
    };
    let last_run = lead.removal_runs().last().copied();
    let together =
        clashes(fight).filter(|clash| clash.owner == lead.owner && clash.removal_runs().last().copied() == last_run);
    let own: BTreeSet<_> = together.flat_map(|clash| &clash.removals).map(|removal| &removal.content.brief).collect();
    Some(match own.len() {
        0 => format!("{what} {state}."),
        1 => format!("{} {state}.", list(own)),
        _ => format!("Each of {} {state}.", list(own)),
    })
}

pub fn fill(estate: &Estate, text: &str, owner: Id, members: &[Id]) -> String {
    let latest =
        |id: Id| estate.current(id).map(|(_, value)| value).or_else(|| Some(&estate.instance(id).resource()?.value));
    let side = |ids: &[Id]| {
        ids.iter()
            .map(|id| (estate.address(*id).to_string(), latest(*id).cloned().unwrap_or_default()))
            .collect::<Vec<_>>()
    };
    wording::fill(text, &side(&[owner]), &side(members))
}
