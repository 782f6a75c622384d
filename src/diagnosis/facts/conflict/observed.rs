//! Rivals that the plans show, on any resource type. Three signals must agree: what one removes the other
//! declares, the two are linked, and their timing fits.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::clash::Clash;
use super::documented::{self, Sighting};
use super::index::Index;
use super::link::{self, Keys, Strength};
use super::removal::{self, Fields, Match, Removal};
use crate::compare::{same, same_set};
use crate::diagnosis::answer::Answer;
use crate::diagnosis::changes::{Evidence, Occurrence, Start, Target};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::rivalry::{self, Signal};
use crate::snapshot::{Action, Name, Value};

/// Two edits by hand can alternate by chance.
pub const FEWEST_TURNS: usize = 3;

pub fn find<'a>(evidence: &'a Evidence) -> Vec<Clash<'a>> {
    let series: Vec<_> = evidence.series().filter(|(id, _)| evidence.address(*id).managed).collect();
    let removals: Vec<Removal> =
        series.par_iter().flat_map_iter(|(id, series)| removal::removals(evidence, *id, series)).collect();
    if removals.is_empty() {
        return Vec::new();
    }
    let index = Index::new(evidence);
    let found: Vec<_> = removals.par_iter().flat_map_iter(|removal| rivals(evidence, &index, removal)).collect();
    // Dev and prod often use the same names, so names do not tie in one whose losses have a cause at home.
    let at_home: BTreeSet<InstanceId> =
        found.iter().filter(|(rank, _)| rank.same_workspace).map(|(_, clash)| clash.member).collect();
    let stands = |(rank, clash): &(Rank, Clash)| {
        rank.same_workspace || rank.strength == Strength::Unique || !at_home.contains(&clash.member)
    };
    found.into_iter().filter(stands).map(|(_, clash)| clash).collect()
}

fn rivals<'a>(evidence: &'a Evidence, index: &Index, removal: &Removal<'a>) -> Vec<(Rank, Clash<'a>)> {
    let (owner, run) = (removal.owner, removal.last().last);
    let keys = Keys::of(evidence, owner, run, evidence.seen(owner, run).live());
    let texts = keys.values.iter().filter(|(_, value)| value.text().is_some());
    let own = Fields::of(&evidence.secrets.key, texts.filter_map(|(path, value)| Some((path.last()?, *value))));
    let mut candidates = index.holders(own.tokens());
    candidates.extend(index.holders(removal.fields.tokens()));
    candidates.sort();
    candidates.dedup();
    let others = candidates.into_iter().filter(|id| *id != owner);
    let mut found: Vec<_> = others.filter_map(|id| weigh(evidence, removal, &keys, id)).collect();
    let best = found.iter().map(|(rank, _)| *rank).max();
    found.retain(|(rank, _)| Some(*rank) == best);
    found
}

/// Higher is a better rival.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    same_workspace: bool,
    reacts: bool,
    strength: Strength,
    matched: Match,
    /// How many words the names of the two workspaces share, as `prod/app` and `prod/network` do.
    kinship: usize,
}

fn weigh<'a>(
    evidence: &'a Evidence,
    removal: &Removal<'a>,
    keys: &Keys,
    member: InstanceId,
) -> Option<(Rank, Clash<'a>)> {
    let (owner, run, edit) = (removal.owner, removal.last().last, &removal.last().edit);
    let same_type = evidence.address(owner).resource_type == evidence.address(member).resource_type;
    let member_run = evidence.plan_beside(member, owner, run)?;
    let declared = Some(evidence.seen(member, member_run).desired()).filter(|desired| !desired.is_null())?;
    let matched = declares(evidence, removal, member, declared, same_type)?;
    let seen = evidence.seen(owner, run);
    let ours = Sighting { id: owner, run, value: seen.desired() };
    let theirs = Sighting { id: member, run: member_run, value: declared };
    let known = documented::between(evidence, ours, theirs, removal.attribute());
    let link = link::between(evidence, keys, &Keys::of(evidence, member, member_run, declared), &edit.path);
    let strength = link.as_ref().map(|(strength, _)| *strength).max(known.as_ref().map(|(strength, _)| *strength))?;

    let is_one_value = !edit.of_elements && edit.path.len() == 1;
    let has_its_id = !seen.live().get("id").is_blank() && seen.live().get("id") == declared.get("id");
    // Two objects cannot overwrite each other, whatever values they share.
    let are_two = evidence.is_one_object((owner, seen.live()), (member, declared)) == Answer::No;
    if are_two && known.is_none() && (is_one_value || owner.workspace != member.workspace) {
        return None;
    }
    let clash = Clash {
        attributes: vec![removal.attribute().clone()],
        removals: vec![removal.clone()],
        losses: losses(evidence, member, |occurrence| restores(evidence, removal, occurrence)),
        link: link.map(|(_, link)| link),
        ..known.map_or_else(|| Clash::new(owner, member, same_type && (is_one_value || has_its_id)), |(_, known)| known)
    };
    let words = |id: InstanceId| evidence.history(id.workspace).name.split(|letter: char| !letter.is_alphanumeric());
    let rank = Rank {
        same_workspace: owner.workspace == member.workspace,
        reacts: !clash.losses.is_empty(),
        strength,
        matched,
        kinship: words(owner).filter(|word| words(member).any(|other| other == *word)).count(),
    };
    rivalry::is_a_rival(|signal| shows(signal, evidence, removal, &clash, rank)).then_some((rank, clash))
}

fn declares(
    evidence: &Evidence,
    removal: &Removal,
    member: InstanceId,
    declared: &Value,
    same_type: bool,
) -> Option<Match> {
    let arguments = declared.entries().iter().filter(|(name, _)| !same_type || name == removal.attribute());
    let enforced: Vec<_> = arguments
        .filter(|(name, _)| !only_watches(evidence, member, name))
        .map(|(name, value)| (name, value))
        .collect();
    match same_type {
        true if !enforced.is_empty() && removal.is_in(declared) => Some(Match::Whole),
        true if removal.value.embedded_json().is_none() => None,
        _ => removal
            .declared_by(&Fields::of(&evidence.secrets.key, enforced))
            .filter(|matched| !same_type || *matched == Match::Whole),
    }
}

fn shows(signal: Signal, evidence: &Evidence, removal: &Removal, clash: &Clash, rank: Rank) -> bool {
    let (strikes, losses, edit) = (&removal.occurrences, &clash.losses, &removal.last().edit);
    let (owner, member, is_whole) = (clash.owner, clash.member, rank.matched == Match::Whole);
    let same_type = evidence.address(owner).resource_type == evidence.address(member).resource_type;
    // A number is too easily the same by chance.
    let is_distinctive = !matches!(removal.value, Value::Number(_) | Value::Bool(_));
    match signal {
        Signal::Reacts => rank.reacts,
        Signal::StaysQuiet => !rank.reacts,
        Signal::InOneWorkspace => rank.same_workspace,
        Signal::InTwoWorkspaces => !rank.same_workspace,
        Signal::AtHome => rank.same_workspace && evidence.share_provider(owner, member) != Some(false),
        Signal::LinkedById => rank.strength == Strength::Unique,
        Signal::LinkedFirmly => rank.strength > Strength::Suggestive,
        Signal::LinkedByName => rank.strength == Strength::ByName,
        Signal::LinkedLoosely => rank.strength == Strength::Suggestive,
        Signal::TakeTurns => {
            let at_odds = strikes.iter().filter(|strike| losses.iter().any(|loss| loss.overlaps(strike))).count();
            2 * at_odds < strikes.len().min(losses.len())
        }
        Signal::BorneOut if same_type => is_distinctive && read_alike(evidence, removal, member),
        Signal::DeclaresItWhole | Signal::BorneOut => is_whole,
        Signal::UndoEachOther => {
            let trade_values = || {
                losses.iter().any(|loss| same_set(&loss.edit.removed, &edit.added))
                    && !rest_apart(evidence, owner, member, &edit.path)
                    && !rest_apart(evidence, member, owner, &edit.path)
            };
            !same_type || edit.of_elements || strikes.len() + losses.len() >= FEWEST_TURNS || trade_values()
        }
        Signal::CameOnceWithIt => {
            edit.of_elements && arrived_with(evidence, removal, member) && is_lost_for_good(evidence, removal)
        }
        Signal::IsTheMembers => {
            // What is back as soon as it is removed, with the member doing nothing, is the API's own.
            let is_the_apis = strikes.iter().any(|strike| strike.start == Start::AfterApply && !strike.drifted);
            removal.is_foreign
                && (clash.advice.is_some() || (is_whole && is_distinctive && !is_the_apis))
                && (clash.blind || may_have_come_with(evidence, removal, member))
        }
    }
}

/// An attribute that follows the remote object and is never enforced declares nothing.
fn only_watches(evidence: &Evidence, id: InstanceId, attribute: &Name) -> bool {
    let mut drifts = evidence.instance(id).sightings().filter_map(|seen| seen.drift.as_ref());
    let is_enforced = evidence.changes(id).series.iter().any(|series| series.path().first() == Some(attribute));
    !is_enforced
        && drifts.any(|drift| !drift.after.is_null() && !same(drift.before.get(attribute), drift.after.get(attribute)))
}

fn restores(evidence: &Evidence, removal: &Removal, occurrence: &Occurrence) -> bool {
    let edit = &occurrence.edit;
    let Some(name) = edit.path.last() else { return true };
    let added = Fields::of(&evidence.secrets.key, edit.added.iter().map(|value| (name, value)));
    // A relation can be declared from its other end: the group lists its users, and the user its groups.
    let owner = evidence.seen(removal.owner, removal.last().last).live().entries();
    let names_the_owner =
        |value: &Value| edit.of_elements && value.text().is_some() && owner.iter().any(|(_, own)| own == value);
    edit.added.iter().any(|value| same(value, &removal.value) || names_the_owner(value))
        || added.tokens().any(|token| removal.fields.tokens().any(|lost| lost == token))
}

/// Each time that an instance finds gone what it had put in place.
pub fn losses<'a>(
    evidence: &'a Evidence,
    id: InstanceId,
    concerns: impl Fn(&Occurrence) -> bool,
) -> Vec<&'a Occurrence> {
    let mut found = Vec::new();
    for series in &evidence.changes(id).series {
        let is_loss = |each: &&Occurrence| match series.target {
            Target::Creation => each.drifted || each.follows_a_write() || each.was_overwritten(),
            Target::Attribute(_) => (each.drifted || each.follows_a_write()) && each.edit.spelling().is_none(),
            _ => false,
        };
        found
            .extend(series.occurrences.iter().filter(is_loss).filter(|each| each.drivers.is_empty() && concerns(each)));
    }
    found.sort_by_key(|loss| loss.last);
    found
}

/// Whether the two find the same value in every plan.
fn read_alike(evidence: &Evidence, removal: &Removal, member: InstanceId) -> bool {
    let lives = evidence.plans_of(member).map(|run| [removal.owner, member].map(|id| evidence.seen(id, run).live()));
    let mut both = lives.filter(|lives| lives.iter().all(|live| !live.is_null()));
    both.all(|[a, b]| same(a.get(removal.attribute()), b.get(removal.attribute())))
}

/// Whether the member finds its own value between two plans in which the owner finds another, as one object would not
/// allow.
fn rest_apart(evidence: &Evidence, owner: InstanceId, member: InstanceId, path: &[crate::snapshot::Name]) -> bool {
    let at_rest = |id: InstanceId, run: usize| {
        let seen = evidence.seen(id, run);
        Some(seen.live().at(path)).filter(|live| same(live, &seen.desired().at(path)))
    };
    evidence.plans_of(owner).zip(evidence.plans_of(owner).skip(1)).any(|(first, second)| {
        let is_between = |run: &usize| {
            let time = evidence.time(member.workspace, *run);
            evidence.time(owner.workspace, first) < time && time <= evidence.time(owner.workspace, second)
        };
        let theirs =
            evidence.plan_beside(member, owner, second).filter(is_between).and_then(|run| at_rest(member, run));
        let ours = at_rest(owner, first).and(at_rest(owner, second));
        ours.zip(theirs).is_some_and(|(ours, theirs)| !same(&ours, &theirs))
    })
}

/// The content first shows in the plan after the member was written.
fn arrived_with(evidence: &Evidence, removal: &Removal, member: InstanceId) -> bool {
    let step = removal.occurrences[0].previous.and_then(|run| evidence.changes(member).step_at(run));
    step.is_some_and(|step| step.applied.is_proven())
}

fn is_lost_for_good(evidence: &Evidence, removal: &Removal) -> bool {
    let latest = evidence.plans_of(removal.owner).next_back();
    removal.occurrences.len() == 1 && latest.is_some_and(|run| !removal.is_in(evidence.seen(removal.owner, run).live()))
}

/// Whether the content is as old as the member's claim to it. If the member was content without it, it is not the
/// member's.
fn may_have_come_with(evidence: &Evidence, removal: &Removal, member: InstanceId) -> bool {
    let (owner, first) = (removal.owner, removal.occurrences[0]);
    let lacked_it = |run: usize| {
        let (ours, theirs) = (evidence.seen(owner, run).live(), evidence.seen(member, run));
        !ours.is_null()
            && !removal.is_in(ours)
            && theirs.action() == Action::NoOp
            && same(theirs.live(), evidence.seen(member, first.first).live())
    };
    owner.workspace != member.workspace
        || (!evidence.seen(member, first.first).live().is_null() && !first.previous.is_some_and(lacked_it))
}
