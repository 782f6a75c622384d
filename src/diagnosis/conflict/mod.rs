//! Resources that fight over one remote object. Pairs come from what the plans show, from the catalogue and
//! from twins; each pair is judged, and the pairs that share an instance make one finding.

mod content;
mod documented;
mod index;
mod link;
mod observed;
mod predicted;
mod repeated;
mod story;
mod turns;
mod twins;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use super::draft::{Draft, Drafts};
use super::estate::{Estate, Id};
use super::finding::{Cause, Confidence, Status};
use super::tracks::{Aim, Track};
use super::wording;
use crate::catalog::Advice;
use crate::snapshot::{Name, Value};
use content::Removal;
use verdict::Ruling;

pub use story::fill;

const PUTS_BACK: &str = "puts it back";

/// One resource that undoes, or will undo, what another declares.
pub struct Clash<'a> {
    owner: Id,
    member: Id,
    cause: Cause,
    /// The owner's attributes that are contested.
    attributes: Vec<Name>,
    /// What the owner has planned to remove of the member's.
    removals: Vec<Removal<'a>>,
    /// The runs in which the member has lost what it declares.
    losses: BTreeSet<usize>,
    /// How the two are known to meet, in words.
    link: Option<String>,
    advice: Option<Advice<'a>>,
    /// The member never reads back, so it does not notice a loss.
    blind: bool,
    /// How sure it is, from the latest values alone, that the two still conflict.
    standing: Option<Confidence>,
    /// They were one object, and one of the addresses has since left.
    has_parted: bool,
}

impl Clash<'_> {
    fn new(owner: Id, member: Id, cause: Cause) -> Self {
        let (attributes, removals, losses, link, advice, blind, standing, has_parted) = Default::default();
        Self { owner, member, cause, attributes, removals, losses, link, advice, blind, standing, has_parted }
    }

    fn removal_runs(&self) -> BTreeSet<usize> {
        self.removals.iter().flat_map(|removal| &removal.attempts).map(|attempt| attempt.run).collect()
    }
}

/// Two instances, with the clashes between them in either direction.
struct Pair<'a> {
    clashes: Vec<Clash<'a>>,
    ruling: Ruling,
}

pub fn detect(estate: &Estate, drafts: &mut Drafts) {
    let mut by_pair: BTreeMap<(Id, Id), Vec<Clash>> = BTreeMap::new();
    // The most specific advice goes first.
    let found = [
        repeated::find(estate),
        predicted::find(estate),
        observed::find(estate),
        twins::find(estate),
        turns::find(estate),
    ];
    for clash in found.into_iter().flatten() {
        by_pair.entry((clash.owner.min(clash.member), clash.owner.max(clash.member))).or_default().push(clash);
    }
    let pairs =
        by_pair.into_values().filter_map(|clashes| Some(Pair { ruling: verdict::judge(estate, &clashes)?, clashes }));
    let (active, resolved): (Vec<_>, Vec<_>) = pairs.partition(|pair| pair.ruling.status == Status::Active);
    for mut fight in fights(active).into_iter().chain(fights(resolved)) {
        fight.sort_by_key(|pair| (pair.ruling.verdict, pair.ruling.confidence));
        let draft = draft(estate, &fight);
        for (id, part) in &draft.parts {
            drafts.claim(estate, *id, |track| explains(estate, &fight, *id, &part.runs, track));
        }
        if draft.status == Status::Active || !drafts.is_alarmed(draft.roots[0]) {
            drafts.push(draft);
        }
    }
}

/// Groups the pairs that share an instance.
fn fights(pairs: Vec<Pair>) -> Vec<Vec<Pair>> {
    let mut sets = UnionFind::new(pairs.len());
    let mut first_pair = foldhash::HashMap::default();
    for (at, pair) in pairs.iter().enumerate() {
        for id in [pair.clashes[0].owner, pair.clashes[0].member] {
            sets.union(at, *first_pair.entry(id).or_insert(at));
        }
    }
    let mut groups: BTreeMap<usize, Vec<Pair>> = BTreeMap::new();
    pairs.into_iter().enumerate().for_each(|(at, pair)| groups.entry(sets.find_mut(at)).or_default().push(pair));
    groups.into_values().collect()
}

fn clashes<'a>(fight: &'a [Pair]) -> impl Iterator<Item = &'a Clash<'a>> {
    fight.iter().flat_map(|pair| &pair.clashes)
}

fn draft(estate: &Estate, fight: &[Pair]) -> Draft {
    let lead = &fight[0];
    let cause = lead.clashes.iter().find(|clash| clash.advice.is_some()).unwrap_or(&lead.clashes[0]).cause;
    let mut draft = Draft::new(lead.ruling.verdict, cause, lead.ruling.confidence, lead.ruling.status);
    // The id must not depend on which side happens to have struck, so equals go by address.
    let are_equals = |clash: &Clash| estate.address(clash.owner).kind == estate.address(clash.member).kind;
    let sides = clashes(fight).flat_map(|clash| [(false, clash.owner), (!are_equals(clash), clash.member)]);
    let named =
        |(is_member, id): (bool, Id)| (is_member, &estate.history(id.workspace).name, estate.address(id).as_str(), id);
    for (.., id) in sides.map(named).collect::<BTreeSet<_>>() {
        draft.part(id);
    }
    draft.topic = "rivals".to_owned();
    for clash in clashes(fight) {
        let owner = draft.part(clash.owner);
        owner.attributes.extend(clash.attributes.iter().cloned());
        owner.runs.extend(clash.removal_runs());
        if let Some(removal) = clash.removals.first() {
            let first = format!(
                "{} {}",
                if cause == Cause::DuplicateOwner { "overwrites" } else { "removes" },
                removal.content.brief
            );
            owner.note = match owner.note.take().filter(|note| note != PUTS_BACK && *note != first) {
                Some(note) => Some(format!("{} and more", note.trim_end_matches(" and more"))),
                None => Some(first),
            };
        }
        let member = draft.part(clash.member);
        member.runs.extend(&clash.losses);
        if are_equals(clash) {
            member.attributes.extend(clash.attributes.iter().cloned());
        }
        if member.note.is_none() && !clash.losses.is_empty() {
            member.note = Some(PUTS_BACK.to_owned());
        }
    }
    for removal in clashes(fight).flat_map(|clash| &clash.removals).take(8) {
        let change = wording::value_change(estate.address(removal.owner), &removal.last().edit);
        if !draft.values.iter().any(|shown| shown.address == change.address && shown.attribute == change.attribute) {
            draft.values.push(change);
        }
    }
    if draft.parts.values().all(|part| part.runs.is_empty()) {
        draft.parts.iter_mut().for_each(|(id, part)| part.runs.extend(estate.plans_of(*id).next_back()));
    }
    draft.story = story::tell(estate, fight, &draft);
    draft
}

/// Whether the fight accounts for a track. Another key of a contested map may have a writer of its own.
fn explains(estate: &Estate, fight: &[Pair], id: Id, runs: &BTreeSet<usize>, track: &Track) -> bool {
    let Aim::Attribute(path) = &track.aim else { return track.aim == Aim::Creation };
    let own = || clashes(fight).filter(|clash| clash.owner == id || clash.member == id);
    let is_contested = own().any(|clash| clash.attributes.contains(&path[0]));
    let is_map = matches!(estate.seen(id, track.last().run).live().get(&path[0]), Value::Map(_));
    let only_in_the_fight = track.attempts.iter().all(|attempt| runs.contains(&attempt.run) || !attempt.drifted);
    own().flat_map(|clash| &clash.removals).any(|removal| removal.last().edit.path == *path)
        || (is_contested && !is_map)
        || (only_in_the_fight && track.last().drifted && (!is_contested || track.last().edit.removed.is_empty()))
}
