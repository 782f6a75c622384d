//! Rivals that the plans show, on any resource type. Three signals must agree: what one removes the other
//! declares, the two are linked, and their timing fits.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::content::{self, Fields, Match, Removal};
use super::index::Index;
use super::link::{self, Strength};
use super::{Clash, documented};
use crate::diagnosis::diff::same;
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::Cause;
use crate::diagnosis::tracks::{Aim, Attempt};
use crate::snapshot::{Action, Name, Value};

pub fn find<'a>(estate: &'a Estate) -> Vec<Clash<'a>> {
    let owners: Vec<Id> =
        estate.ids().filter(|id| estate.address(*id).managed && !estate.conduct(*id).tracks.is_empty()).collect();
    let of_owner = |id: &Id| {
        estate.conduct(*id).tracks.iter().flat_map(|track| content::removals(estate, *id, track)).collect::<Vec<_>>()
    };
    let removals: Vec<Removal> = owners.par_iter().flat_map_iter(of_owner).collect();
    if removals.is_empty() {
        return Vec::new();
    }
    let index = Index::new(estate);
    removals.par_iter().flat_map_iter(|removal| rivals(estate, &index, removal)).collect()
}

fn rivals<'a>(estate: &'a Estate, index: &Index, removal: &Removal<'a>) -> Vec<Clash<'a>> {
    let own = estate
        .seen(removal.owner, removal.last().run)
        .live()
        .entries()
        .iter()
        .filter(|(_, value)| value.text().is_some());
    let mut candidates =
        index.holders(Fields::of(&estate.secrets.key, own.map(|(name, value)| (name, value))).tokens());
    candidates.extend(index.holders(removal.content.fields.tokens()));
    candidates.sort();
    candidates.dedup();
    let mut found: Vec<_> =
        candidates.into_iter().filter(|id| *id != removal.owner).filter_map(|id| weigh(estate, removal, id)).collect();
    let best = found.iter().map(|(rank, _)| *rank).max();
    found.retain(|(rank, _)| Some(*rank) == best);
    found.into_iter().map(|(_, clash)| clash).collect()
}

/// Higher is a better rival. One in the same workspace comes first, as dev and prod often use the same names.
type Rank = (bool, bool, Strength, Match);

fn weigh<'a>(estate: &'a Estate, removal: &Removal<'a>, member: Id) -> Option<(Rank, Clash<'a>)> {
    let (owner, run) = (removal.owner, removal.last().run);
    let (same_kind, same_workspace) =
        (estate.address(owner).kind == estate.address(member).kind, owner.workspace == member.workspace);
    let member_run = plan_beside(estate, member, owner, run)?;
    let declared = Some(estate.seen(member, member_run).wanted()).filter(|wanted| !wanted.is_null())?;
    let matched = match same_kind {
        _ if same_kind && only_watches(estate, member, removal.attribute()) => return None,
        true if removal.is_in(declared) => Match::Whole,
        true => removal
            .content
            .declared_by(&Fields::of(&estate.secrets.key, [(removal.attribute(), declared.get(removal.attribute()))]))
            .filter(|matched| *matched == Match::Whole && removal.content.value.embedded_json().is_some())?,
        false => {
            let arguments = declared.entries().iter().filter(|(name, _)| !only_watches(estate, member, name));
            removal
                .content
                .declared_by(&Fields::of(&estate.secrets.key, arguments.map(|(name, value)| (name, value))))?
        }
    };
    let live = estate.seen(owner, run).live();
    let known = documented::between(
        estate,
        (owner, run, estate.seen(owner, run).wanted()),
        (member, member_run, declared),
        removal.attribute(),
    );
    let link = link::between(estate, (owner, live), (member, declared));
    let strength = link.as_ref().map(|link| link.strength).max(known.as_ref().map(|(strength, _)| *strength))?;

    let losses = losses(estate, member, |attempt| restores(estate, removal, attempt));
    let reacts = !losses.is_empty();
    let fits = match (reacts, same_workspace) {
        // Both read one object, so it cannot be there for one and missing for the other.
        (true, true) => {
            let at_odds = removal
                .attempts
                .iter()
                .filter(|attempt| {
                    losses.contains(&attempt.run) && estate.seen(member, attempt.run).action() != Action::NoOp
                })
                .count();
            2 * at_odds < removal.attempts.len().min(losses.len())
                && (strength > Strength::Suggestive
                    || if same_kind { read_alike(estate, removal, member) } else { matched == Match::Whole })
        }
        (true, false) => strength > Strength::Suggestive && (matched == Match::Whole || strength == Strength::Unique),
        (false, _) => {
            let is_tied = strength == Strength::Unique
                || (strength == Strength::ByName
                    && same_workspace
                    && estate.share_provider(owner, member) != Some(false));
            let is_sure = removal.is_foreign && (matched == Match::Whole || known.is_some());
            is_tied
                && is_sure
                && (known.as_ref().is_some_and(|(_, known)| known.blind) || came_with(estate, removal, member))
        }
    };
    let is_one_value = !removal.last().edit.of_elements && removal.last().edit.path.len() == 1;
    let is_one_object =
        same_kind && (is_one_value || (!live.get("id").is_blank() && live.get("id") == declared.get("id")));
    let mut clash = known.map_or_else(
        || Clash::new(owner, member, if is_one_object { Cause::DuplicateOwner } else { Cause::SharedOwnership }),
        |(_, known)| known,
    );
    (clash.attributes, clash.removals, clash.losses) =
        (vec![removal.attribute().clone()], vec![removal.clone()], losses);
    clash.link = link.map(|link| link.words);
    fits.then_some(((same_workspace, reacts, strength, matched), clash))
}

/// The member's plan that was current when the owner made this one.
fn plan_beside(estate: &Estate, member: Id, owner: Id, run: usize) -> Option<usize> {
    let time = estate.time(owner.workspace, run);
    let is_no_later = |other: &usize| match time.zip(estate.time(member.workspace, *other)) {
        Some((time, other)) if member.workspace != owner.workspace => other <= time,
        _ => *other <= run,
    };
    let earlier = estate.plans_of(member).rev().find(is_no_later);
    let is_there = |other: &usize| {
        member.workspace != owner.workspace
            || !estate.history(member.workspace).is_gone(estate.instance(member), run)
            || *other > run
    };
    earlier.or_else(|| estate.plans_of(member).next().filter(|_| member.workspace != owner.workspace)).filter(is_there)
}

/// An attribute that follows the remote object and is never enforced declares nothing.
fn only_watches(estate: &Estate, id: Id, attribute: &Name) -> bool {
    let mut drifts = estate.instance(id).sightings().filter_map(|seen| seen.drift.as_ref());
    let is_enforced = estate.conduct(id).tracks.iter().any(|track| track.path().first() == Some(attribute));
    !is_enforced
        && drifts.any(|drift| !drift.after.is_null() && !same(drift.before.get(attribute), drift.after.get(attribute)))
}

fn restores(estate: &Estate, removal: &Removal, attempt: &Attempt) -> bool {
    let Some(name) = attempt.edit.path.last() else { return true };
    let added = Fields::of(&estate.secrets.key, attempt.edit.added.iter().map(|value| (name, value)));
    let is_put_back = attempt.edit.added.iter().any(|value| same(value, &removal.content.value));
    // A relation can be declared from its other end: the group lists its users, and the user its groups.
    let owner = estate.seen(removal.owner, removal.last().run).live().entries();
    let names_the_owner =
        |value: &Value| attempt.edit.of_elements && value.text().is_some() && owner.iter().any(|(_, own)| own == value);
    is_put_back
        || attempt.edit.added.iter().any(names_the_owner)
        || added.tokens().any(|token| removal.content.fields.tokens().any(|lost| lost == token))
}

/// The runs in which an instance finds gone what it had put in place.
pub fn losses(estate: &Estate, id: Id, concerns: impl Fn(&Attempt) -> bool) -> BTreeSet<usize> {
    let mut runs = BTreeSet::new();
    for track in &estate.conduct(id).tracks {
        let was_there = |attempt: &Attempt| {
            estate
                .plan_before(id, attempt.run)
                .is_some_and(|run| !estate.seen(id, run).live().is_null() && !estate.seen(id, run).wanted().is_null())
        };
        let is_loss = |attempt: &&Attempt| match track.aim {
            Aim::Creation => attempt.drifted || attempt.after_apply || was_there(attempt),
            Aim::Attribute(_) => (attempt.drifted || attempt.after_apply) && attempt.edit.equivalence().is_none(),
            _ => false,
        };
        runs.extend(
            track
                .attempts
                .iter()
                .filter(is_loss)
                .filter(|attempt| attempt.drivers.is_empty() && concerns(attempt))
                .map(|attempt| attempt.run),
        );
    }
    runs
}

/// Whether the two find the same value in every plan. A number is too easily the same by chance.
fn read_alike(estate: &Estate, removal: &Removal, member: Id) -> bool {
    let lives = estate.plans_of(member).map(|run| [removal.owner, member].map(|id| estate.seen(id, run).live()));
    let mut both = lives.filter(|lives| lives.iter().all(|live| !live.is_null()));
    !matches!(removal.content.value, Value::Number(_) | Value::Bool(_))
        && both.all(|[a, b]| same(a.get(removal.attribute()), b.get(removal.attribute())))
}

/// Whether the content is as old as the member's claim to it. If the member was content without it, it is not the member's.
fn came_with(estate: &Estate, removal: &Removal, member: Id) -> bool {
    let (owner, first) = (removal.owner, removal.attempts[0].run);
    if owner.workspace != member.workspace {
        return true;
    }
    let lacked_it = |run: usize| {
        let (ours, theirs) = (estate.seen(owner, run).live(), estate.seen(member, run));
        !ours.is_null()
            && !removal.is_in(ours)
            && theirs.action() == Action::NoOp
            && same(theirs.live(), estate.seen(member, first).live())
    };
    !estate.seen(member, first).live().is_null() && !estate.plan_before(member, first).is_some_and(lacked_it)
}
