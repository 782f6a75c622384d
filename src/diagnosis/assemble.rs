//! Completes drafts with what every finding has: an id, its consequences, its timeline and its locations.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};

use super::draft::{Draft, Drafts};
use super::estate::{Estate, Id};
use super::finding::{
    ChainLink, Finding, Location, Mark, RunLabel, Status, Subject, Timeline, TimelineCell, TimelineRow,
};
use super::upstream::{self, Driver};
use super::{diff, wording};
use crate::snapshot::configuration::Place;
use crate::snapshot::{Action, Name};

const MOST_RUNS: usize = 30;
const MOST_ROWS: usize = 20;
/// How many quiet runs a timeline shows after the last occurrence.
const RUNS_AFTER: usize = 5;

/// A change that follows from one upstream.
struct Effect {
    id: Id,
    run: usize,
    attribute: Option<Name>,
    cause: Driver,
}

pub fn assemble(estate: &Estate, drafts: Drafts) -> Vec<Finding> {
    let mut effects: HashMap<Id, Vec<Effect>> = HashMap::default();
    for id in estate.ids() {
        let foreseen =
            drafts.to_foresee.contains(&id.workspace).then(|| upstream::foreseen(estate, id)).into_iter().flatten();
        let attempts = estate
            .conduct(id)
            .tracks
            .iter()
            .flat_map(|track| track.attempts.iter().map(move |attempt| (track, attempt)));
        let seen = attempts.flat_map(|(track, attempt)| {
            attempt.drivers.iter().map(|driver| (attempt.run, track.path().first().cloned(), driver.clone()))
        });
        for (run, attribute, cause) in seen.chain(foreseen) {
            effects.entry(cause.id).or_default().push(Effect { id, run, attribute, cause });
        }
    }
    let mut findings: Vec<Finding> = Vec::new();
    let mut ids = HashSet::default();
    for draft in &drafts.all {
        let mut finding = complete(estate, draft, &effects, &drafts);
        while !ids.insert(finding.id.clone()) {
            finding.id = short_hash(&[&finding.id]);
        }
        findings.push(finding);
    }
    let rank = |finding: &Finding| {
        (finding.status, !finding.needs_action(), finding.verdict, finding.confidence, finding.deliberate)
    };
    let place = |finding: &Finding| {
        finding.roots.first().map(|root| format!("{} {}", root.workspace, root.address)).unwrap_or_default()
    };
    let mut keyed: Vec<_> = findings.into_iter().map(|finding| (place(&finding), finding)).collect();
    keyed.sort_by(|(a_place, a), (b_place, b)| rank(a).cmp(&rank(b)).then_with(|| natord::compare(a_place, b_place)));
    keyed.into_iter().map(|(_, finding)| finding).collect()
}

fn short_hash(parts: &[&str]) -> String {
    blake3::hash(parts.join("\n").as_bytes()).to_hex()[..10].to_owned()
}

fn complete(estate: &Estate, draft: &Draft, effects: &HashMap<Id, Vec<Effect>>, drafts: &Drafts) -> Finding {
    let workspace = |id: Id| estate.history(id.workspace).name.clone();
    let subject = |id: Id, attributes: &BTreeSet<Name>| Subject {
        workspace: workspace(id),
        address: estate.address(id).to_string(),
        attributes: attributes.iter().map(|name| name.to_string()).collect(),
        edits: draft.parts.get(&id).map(|part| part.edits.clone()).unwrap_or_default(),
    };
    let link = |from: String, to: Id, via: &[String]| ChainLink {
        workspace: workspace(to),
        from,
        to: estate.address(to).to_string(),
        via: via.to_vec(),
    };
    let (reached, edges) = consequences(draft, effects, drafts);
    let affected: Vec<_> = reached.iter().filter(|(id, _)| estate.address(**id).managed).collect();
    let origins = draft
        .roots
        .iter()
        .filter_map(|id| draft.parts[id].origin.as_ref().map(|(from, via)| link(from.clone(), *id, via)));
    let chain = origins.chain(
        edges.iter().map(|effect| link(estate.address(effect.cause.id).to_string(), effect.id, &effect.cause.via)),
    );
    let runs =
        draft.parts.iter().flat_map(|(id, part)| part.runs.iter().map(|run| &estate.history(id.workspace).runs[*run]));
    let timed = runs.filter_map(|run| {
        Some((run.time.or(run.recorded.as_ref().map(|recorded| recorded.at))?, run.recorded.as_deref()))
    });
    let (earliest, latest) = (timed.clone().min_by_key(|(time, _)| *time), timed.max_by_key(|(time, _)| *time));
    let story = &draft.story;
    let first = draft.roots.first().map(|id| (workspace(*id), estate.address(*id).to_string())).unwrap_or_default();
    Finding {
        id: short_hash(&[&first.0, &first.1, &draft.topic]),
        verdict: draft.verdict,
        cause: draft.cause,
        confidence: draft.confidence,
        status: draft.status,
        title: story.title.clone(),
        roots: draft.roots.iter().map(|id| subject(*id, &draft.parts[id].attributes)).collect(),
        locations: locations(estate, draft),
        timelines: timelines(estate, draft, affected.iter().map(|(id, _)| **id)),
        affected: affected.iter().map(|(id, attributes)| subject(**id, attributes)).collect(),
        values: draft.values.clone(),
        chain: chain.collect(),
        evidence: story.evidence.clone(),
        now: story.now.clone(),
        why: story.why.clone(),
        fix: story.fix.clone(),
        next_step: story.next_step.clone().filter(|_| draft.status == Status::Active),
        deliberate: story.deliberate,
        catalog_entry: story.catalog_entry.clone(),
        first_seen: earliest.map(|(time, _)| time),
        last_seen: latest.map(|(time, _)| time),
        first_recorded: earliest.and_then(|(_, recorded)| recorded.cloned()),
        last_recorded: latest.and_then(|(_, recorded)| recorded.cloned()),
        baseline: None,
    }
}

/// What follows from the roots in the runs in which they act, and the first edge to each.
/// An instance that recurs for a reason of its own is a finding of its own, and is not listed.
fn consequences<'a>(
    draft: &Draft,
    effects: &'a HashMap<Id, Vec<Effect>>,
    drafts: &Drafts,
) -> (BTreeMap<Id, BTreeSet<Name>>, Vec<&'a Effect>) {
    let mut runs: HashMap<Id, BTreeSet<usize>> =
        draft.parts.iter().map(|(id, part)| (*id, part.runs.clone())).collect();
    let mut queue: VecDeque<Id> = draft.roots.iter().copied().collect();
    let (mut reached, mut edges) = (BTreeMap::<Id, BTreeSet<Name>>::new(), Vec::new());
    while let Some(id) = queue.pop_front() {
        for effect in effects.get(&id).into_iter().flatten().filter(|effect| !draft.parts.contains_key(&effect.id)) {
            if !runs.get(&id).is_some_and(|runs| runs.contains(&effect.cause.run)) {
                continue;
            }
            if !runs.contains_key(&effect.id) {
                queue.push_back(effect.id);
                edges.push(effect);
            }
            runs.entry(effect.id).or_default().insert(effect.run);
            if !drafts.is_alarmed(effect.id) {
                reached.entry(effect.id).or_default().extend(effect.attribute.clone());
            }
        }
    }
    (reached, edges)
}

fn locations(estate: &Estate, draft: &Draft) -> Vec<Location> {
    let mut places: Vec<(Id, &Place)> =
        draft.roots.first().into_iter().flat_map(|id| draft.places.iter().map(|place| (*id, place))).collect();
    for id in &draft.roots {
        let Some(block) = estate.source(id.workspace).and_then(|source| source.block(estate.address(*id))) else {
            continue;
        };
        let arguments =
            draft.parts[id].attributes.iter().filter_map(|name| block.arguments.get(&**name)?.place.as_ref());
        let arguments: Vec<_> = arguments.collect();
        let own = if arguments.is_empty() { block.place.iter().collect() } else { arguments };
        places.extend(own.into_iter().map(|place| (*id, place)));
    }
    // A literal may be only part of a secret, so none is shown where the attribute is sensitive.
    let is_sensitive = draft.parts.iter().any(|(id, part)| {
        let changes = estate.instance(*id).sightings().filter_map(|seen| seen.change.as_ref());
        changes.into_iter().any(|change| {
            part.attributes.iter().any(|name| {
                change.sensitive.contains(name)
                    || change.before.get(name).has_secret()
                    || change.after.get(name).has_secret()
            })
        })
    });
    let mut listed = HashSet::default();
    places.retain(|(id, place)| listed.insert((id.workspace, *place)));
    let location = |(id, place): (Id, &Place)| {
        let snippet = estate.source(id.workspace)?.snippet(place, estate.secrets, is_sensitive);
        Some(Location {
            workspace: estate.history(id.workspace).name.clone(),
            file: place.file.clone(),
            line: place.line,
            snippet: wording::shorten(&snippet, 200),
        })
    };
    places.into_iter().filter_map(location).collect()
}

fn timelines(estate: &Estate, draft: &Draft, affected: impl Iterator<Item = Id>) -> Vec<Timeline> {
    let mut by_workspace: Vec<(usize, Vec<Id>)> = Vec::new();
    for id in draft.roots.iter().copied().chain(affected) {
        match by_workspace.iter_mut().find(|(workspace, _)| *workspace == id.workspace) {
            Some((_, ids)) => ids.push(id),
            None => by_workspace.push((id.workspace, vec![id])),
        }
    }
    let timeline = |(workspace, ids): (usize, Vec<Id>)| {
        let history = estate.history(workspace);
        let last = ids
            .iter()
            .filter_map(|id| draft.parts.get(id)?.runs.last())
            .max()
            .filter(|_| draft.status == Status::Resolved);
        let end = last.map_or(history.runs.len(), |last| history.runs.len().min(last + 1 + RUNS_AFTER));
        let shown = end.saturating_sub(MOST_RUNS)..end;
        let row = |id: &Id| TimelineRow {
            address: estate.address(*id).to_string(),
            note: draft.parts.get(id).map_or(Some("follows".to_owned()), |part| part.note.clone()),
            cells: shown.clone().map(|run| cell(estate, *id, run)).collect(),
        };
        Timeline {
            workspace: history.name.clone(),
            runs: shown.clone().map(|run| RunLabel { number: run + 1, time: history.runs[run].time }).collect(),
            rows: ids.iter().take(MOST_ROWS).map(row).collect(),
        }
    };
    by_workspace.into_iter().map(timeline).collect()
}

pub fn cell(estate: &Estate, id: Id, run: usize) -> TimelineCell {
    let seen = estate.seen(id, run);
    let mark = match seen.action() {
        Action::Create => Mark::Create,
        Action::Update | Action::Other => Mark::Update,
        Action::Replace => Mark::Replace,
        Action::Delete | Action::Forget => Mark::Delete,
        Action::Read => Mark::Read,
        Action::NoOp if estate.instance(id).is_planned(run) || seen.is_unchecked => Mark::Unchanged,
        Action::NoOp => {
            match (&seen.state, run.checked_sub(1).and_then(|earlier| estate.seen(id, earlier).state.as_ref())) {
                (None, _) => Mark::Absent,
                (Some(now), Some(before)) if !diff::same(&now.value, &before.value) => Mark::Update,
                (Some(_), _) => Mark::Unchanged,
            }
        }
    };
    TimelineCell { mark, applied: estate.conduct(id).step_at(run).is_some_and(|step| step.applied.is_proven()) }
}
