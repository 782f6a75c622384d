//! What to say of a conflict.

use std::collections::{BTreeMap, BTreeSet};

use super::story::{self, Story};
use crate::diagnosis::changes::{Evidence, Occurrence};
use crate::diagnosis::facts::conflict::{Clash, Foresight, Link, Removal};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::{Cause, Confidence, Verdict};
use crate::report::finding::NextStep;
use crate::report::wording::{self, brief, list};
use crate::snapshot::{Action, path_text};

/// The clash that the story is told from: one that a plan shows, or else one that the catalogue knows.
pub fn lead<'a>(problem: &'a Problem) -> Option<&'a Clash<'a>> {
    problem.clashes().min_by_key(|clash| (clash.removals.is_empty(), clash.advice.is_none()))
}

pub fn tell(evidence: &Evidence, problem: &Problem) -> Story {
    let Some(lead) = lead(problem) else { return Story::default() };
    let roots = || problem.roots.iter().map(|root| root.id);
    let name = |id: InstanceId| match roots().all(|root| root.workspace == id.workspace) {
        true => evidence.address(id).to_string(),
        false => format!("{} in {}", evidence.address(id), evidence.history(id.workspace).name),
    };
    let (ours, theirs) = (name(lead.owner), list(roots().filter(|id| *id != lead.owner).map(name)));
    let everyone = list(roots().map(name));
    let own = || problem.clashes().filter(|clash| clash.owner == lead.owner);
    let attributes = list(own().flat_map(|clash| &clash.attributes).collect::<BTreeSet<_>>());
    let attributes = if attributes.is_empty() { "the whole collection".to_owned() } else { attributes };
    let lost = list(own().flat_map(|clash| &clash.removals).map(content).collect::<BTreeSet<_>>());
    let what = if lost.is_empty() { format!("what is declared by {theirs}") } else { lost.clone() };
    let is_duplicate = problem.ruling.cause == Cause::DuplicateOwner;
    let is_by_name = problem.clashes().all(|clash| clash.foreseen == Some(Foresight::ByName));

    let title = match problem.ruling.verdict {
        Verdict::Clobbered if lost.is_empty() => format!("{ours} has removed {what}, and no plan will restore it."),
        Verdict::Clobbered => {
            format!("{ours} removed {lost}, which is declared by {theirs}, and no plan will restore it.")
        }
        Verdict::FlipFlop if is_duplicate => {
            format!("{everyone} manage the same object, and overwrite each other in turn.")
        }
        Verdict::FlipFlop => {
            format!("{everyone} conflict over {attributes}: one apply removes {what}, and the next puts it back.")
        }
        Verdict::Perpetual => format!("{everyone} are one object, so creating the second fails on every apply."),
        _ if is_by_name => {
            format!("{everyone} have one name and different content, so they may manage the same object.")
        }
        _ if is_duplicate => format!("{everyone} manage the same object."),
        _ if lost.is_empty() => format!("{ours} will remove {what}: it takes {attributes} as the complete list."),
        _ => format!("{ours} is about to remove {lost}, which is declared by {theirs}."),
    };
    let advised = problem.clashes().find_map(|clash| Some((clash.advice.as_ref()?, clash.owner)));
    let why = match advised {
        Some((advice, owner)) => fill(evidence, problem, advice.why, owner),
        None if is_duplicate => "Each writes the whole object, and deleting either deletes it for both.".to_owned(),
        None => format!(
            "{ours} takes {attributes} as the complete list, so what is added by {theirs} looks like drift to it."
        ),
    };
    let next_step = match problem.ruling.confidence {
        _ if problem.ruling.verdict == Verdict::Clobbered => Some(NextStep {
            doubt: "No plan shows a repair by hand. With a store, say when it is done.".to_owned(),
            command: format!("tfflap repaired {}", problem.identity.id),
        }),
        Confidence::Possible if is_by_name => Some(NextStep {
            doubt: "If they are one object, the plan after an apply has a change for one of them.".to_owned(),
            command: "tfflap audit".to_owned(),
        }),
        Confidence::Possible => {
            Some(story::ask_for_the_source("A plan does not show whether ignore_changes already covers this."))
        }
        _ => None,
    };

    let mut proofs: Vec<String> =
        problem.clashes().find_map(|clash| Some(link(evidence, clash.link.as_ref()?))).into_iter().collect();
    proofs.extend(lead.removals.first().map(|removal| {
        let shown = || removal.occurrences.iter().copied();
        format!(
            "{ours} plans to remove {} in {}. {}",
            content(removal),
            story::runs(evidence, lead.owner, shown()),
            story::proof(shown())
        )
    }));
    if !lead.losses.is_empty() {
        proofs.push(format!(
            "{} finds it gone in {}.",
            name(lead.member),
            story::runs(evidence, lead.member, lead.losses.iter().copied())
        ));
    }
    proofs
        .extend(advised.map(|(advice, _)| format!("It is a known conflict: {}.", advice.source.trim_end_matches('.'))));
    Story {
        title,
        evidence: proofs,
        // Of several that overwrite one object, the latest run of one pair does not say which holds it now.
        now: now(evidence, problem, lead, &what).filter(|_| !(is_duplicate && problem.roots.len() > 2)),
        why,
        next_step,
        deliberate: false,
        catalog_entry: advised.map(|(advice, _)| advice.id.to_owned()),
        notes: notes(problem, if is_duplicate { "overwrites" } else { "removes" }),
    }
}

/// What is removed, in a few words.
pub fn content(removal: &Removal) -> String {
    let (edit, value) = (&removal.last().edit, &removal.value);
    let parts: Vec<_> = edit.inside_json().into_iter().flatten().flat_map(|inner| inner.removed.to_vec()).collect();
    match () {
        _ if edit.of_elements => brief(value),
        _ if parts.len() == 1 => wording::side(&parts),
        _ if !parts.is_empty() => format!("the other resource's part of {}", path_text(&edit.path)),
        _ if value.embedded_json().is_some()
            || value.has_secret()
            || value.text().is_some_and(|text| text.contains('\n')) =>
        {
            format!("the other resource's {}", path_text(&edit.path))
        }
        _ => format!("{} = {}", path_text(&edit.path), brief(value)),
    }
}

fn link(evidence: &Evidence, link: &Link) -> String {
    match link {
        Link::Agree(path, value) => format!("Both have {} = {}.", path_text(path), brief(value)),
        Link::Refers { child, argument, parent, handle } => {
            format!(
                "{} of {} is {}, which is {}.",
                path_text(argument),
                evidence.address(*child),
                brief(handle),
                evidence.address(*parent)
            )
        }
        Link::UnderOtherNames(value, [ours, theirs]) => {
            format!("One has {} as {}, and the other in {}.", brief(value), path_text(ours), path_text(theirs))
        }
        Link::Indistinguishable => "Nothing tells their objects apart.".to_owned(),
        Link::AsksForIt => "One asks for the very object that the other holds.".to_owned(),
    }
}

fn notes(problem: &Problem, verb: &str) -> BTreeMap<InstanceId, String> {
    let mut removed: BTreeMap<InstanceId, BTreeSet<String>> = BTreeMap::new();
    for removal in problem.clashes().flat_map(|clash| &clash.removals) {
        removed.entry(removal.owner).or_default().insert(content(removal));
    }
    let victims = problem
        .clashes()
        .filter(|clash| !clash.losses.is_empty())
        .map(|clash| (clash.member, "puts it back".to_owned()));
    let owners = removed.into_iter().filter_map(|(id, all)| {
        Some((id, format!("{verb} {}{}", all.first()?, if all.len() > 1 { " and more" } else { "" })))
    });
    victims.chain(owners).collect()
}

/// Whether what the member declares is in place after the latest run.
fn now(evidence: &Evidence, problem: &Problem, lead: &Clash, what: &str) -> Option<String> {
    let latest = |id: InstanceId, shown: &mut dyn Iterator<Item = &Occurrence>| {
        let run = evidence.plans_of(id).next_back()?;
        shown
            .filter(|each| each.last == run)
            .map(|each| (evidence.time(id.workspace, run), each.applied.is_proven()))
            .next()
    };
    let (removal, loss) =
        (latest(lead.owner, &mut lead.strikes()), latest(lead.member, &mut lead.losses.iter().copied()));
    let is_new = evidence
        .current(lead.member)
        .is_some_and(|(run, _)| evidence.seen(lead.member, run).action() == Action::Create);
    let state = match (removal.filter(|_| removal > loss), loss) {
        (Some((_, false)), _) => "is in place, and the next apply will remove it",
        (Some((_, true)), _) => "is missing: the latest apply removed it",
        _ if problem.ruling.verdict == Verdict::Clobbered => "is missing, although the plans are empty",
        (None, Some((_, false))) => "is missing, and the next apply will put it back",
        (None, Some((_, true))) => "was put back by the latest apply, and the next will remove it",
        (None, None) => {
            return (problem.ruling.verdict == Verdict::Latent && is_new)
                .then(|| "Nothing has been lost yet.".to_owned());
        }
    };
    let last_run = |clash: &Clash| clash.strikes().map(|strike| strike.last).max();
    let together = problem.clashes().filter(|clash| clash.owner == lead.owner && last_run(clash) == last_run(lead));
    let own: BTreeSet<_> = together.flat_map(|clash| &clash.removals).map(content).collect();
    let capitalised = |text: String| text.strip_prefix("the ").map_or(text.clone(), |rest| format!("The {rest}"));
    Some(match own.len() {
        0 => format!("{what} {state}."),
        1 => capitalised(format!("{} {state}.", list(own))),
        _ => format!("Each of {} {state}.", list(own)),
    })
}

/// A text of the catalogue, with this problem's addresses and values.
pub fn fill(evidence: &Evidence, problem: &Problem, text: &str, owner: InstanceId) -> String {
    let side = |id: InstanceId| {
        let latest =
            evidence.current(id).map(|(_, value)| value).or_else(|| Some(&evidence.instance(id).resource()?.value));
        (evidence.address(id).to_string(), latest.cloned().unwrap_or_default())
    };
    let members: Vec<_> = problem.roots.iter().filter(|root| root.id != owner).map(|root| side(root.id)).collect();
    wording::fill(text, &[side(owner)], &members)
}
