//! An argument that is unknown or new in every plan while nothing that it refers to changes.

use std::collections::BTreeMap;

use crate::diagnosis::diff::same;
use crate::diagnosis::draft::{Draft, Drafts};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence, Status, Verdict};
use crate::diagnosis::tracks::{Aim, Attempt, Track};
use crate::diagnosis::upstream::is_trigger;
use crate::graph::{DEPENDS_ON, Trace};
use crate::snapshot::configuration::{Block, Form, Place};
use crate::snapshot::looks::{self, Generated};
use crate::snapshot::{Action, Name, Value};

mod story;

/// Where the impure value comes from. Instances that share one are one finding.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Call {
        place: Place,
        function: String,
    },
    /// Without the source: the local, output or argument at which the trail ends.
    Trail(String),
    /// A data source that makes a new value each time.
    Data(String),
    /// A setting that the catalogue lists, by the entry's position and the block.
    Always(usize, String),
    /// Terraform 0.12 defers a data source with `depends_on` in every plan.
    Deferred(String),
}

struct Holder<'a> {
    id: Id,
    run: usize,
    attribute: Option<Name>,
    /// `None` if the instance does not exist yet.
    track: Option<&'a Track>,
    origin: Origin,
    via: Vec<String>,
}

pub fn detect(estate: &Estate, drafts: &mut Drafts) {
    let mut groups: BTreeMap<(usize, Status, Origin), Vec<Holder>> = BTreeMap::new();
    for id in estate.ids() {
        let mut holders = always(estate, id);
        for track in drafts.unclaimed(estate, id).into_iter().filter(|track| track.last().drivers.is_empty()) {
            holders.extend(on_track(estate, id, track));
        }
        for holder in holders {
            let status = match holder.track {
                Some(track) if !track.is_current(estate, id) => Status::Resolved,
                _ => Status::Active,
            };
            if status == Status::Active || holder.track.is_some_and(|track| returns(track) >= 2) {
                groups.entry((id.workspace, status, holder.origin.clone())).or_default().push(holder);
            }
        }
    }
    // Several calls that reach the same instances are one problem to their owner.
    let mut by_roots: BTreeMap<(Status, Vec<Id>), Vec<Holder>> = BTreeMap::new();
    for ((_, status, _), holders) in groups {
        let mut roots: Vec<Id> = holders.iter().map(|holder| holder.id).collect();
        roots.dedup();
        by_roots.entry((status, roots)).or_default().extend(holders);
    }
    for ((status, _), mut holders) in by_roots {
        holders.sort_by_key(|holder| (estate.address(holder.id).as_str(), holder.attribute.clone()));
        report(estate, drafts, status, &holders);
    }
}

fn returns(track: &Track) -> usize {
    track.pairs().filter(|(a, b)| a.applied.is_proven() && b.quiet_before == 0).count()
}

fn report(estate: &Estate, drafts: &mut Drafts, status: Status, holders: &[Holder]) {
    let tracks = || holders.iter().filter_map(|holder| holder.track);
    let is_certain = holders.iter().any(|holder| holder.track.is_some() || !matches!(holder.origin, Origin::Trail(_)));
    let runs = &estate.history(holders[0].id.workspace).runs;
    let follows_apply = |track: &Track| runs[track.last().run].plan.as_ref().is_some_and(|plan| plan.follows_apply);
    let (verdict, confidence) = match () {
        _ if tracks().any(|track| returns(track) > 0 || track.attempts[0].after_apply) => {
            (Verdict::Perpetual, Confidence::Confirmed)
        }
        _ if tracks().any(|track| track.attempts.len() > 1 || follows_apply(track)) => {
            (Verdict::Perpetual, Confidence::Likely)
        }
        // Only the source shows whether `ignore_changes` covers it.
        _ => (Verdict::Latent, if is_certain { Confidence::Likely } else { Confidence::Possible }),
    };
    let cause = if matches!(holders[0].origin, Origin::Deferred(_)) { Cause::Unknown } else { Cause::ImpureValue };
    let mut draft = Draft::new(verdict, cause, confidence, status);
    draft.topic = holders[0].attribute.as_deref().unwrap_or_default().to_owned();
    for holder in holders {
        match holder.track {
            Some(track) => draft.add_track(estate, holder.id, track),
            None => {
                draft.part(holder.id).runs.insert(holder.run);
                drafts.to_foresee.insert(holder.id.workspace);
            }
        }
        let part = draft.part(holder.id);
        part.attributes.extend(holder.attribute.clone());
        part.origin = match &holder.origin {
            Origin::Call { function, .. } => Some((format!("{function}()"), holder.via.clone())),
            Origin::Data(address) => Some((address.clone(), holder.via.clone())),
            _ => None,
        };
        if let Origin::Call { place, .. } = &holder.origin {
            draft.places.push(place.clone());
        }
        let explains = |track: &Track| {
            holder.track.is_some_and(|own| std::ptr::eq(own, track))
                || (holder.attribute.is_some()
                    && track.path().first() == holder.attribute.as_ref()
                    && !track.last().drifted)
        };
        drafts.claim(estate, holder.id, explains);
    }
    draft.story = story::tell(estate, holders, verdict, status);
    draft.story.deliberate |= holders.iter().all(|holder| holder.attribute.as_deref().is_some_and(is_trigger));
    drafts.push(draft);
}

fn always<'a>(estate: &'a Estate, id: Id) -> Vec<Holder<'a>> {
    let (address, conduct) = (estate.address(id), estate.conduct(id));
    let Some(step) = conduct.steps.last() else { return Vec::new() };
    let mut entries = estate.catalog.always.iter().enumerate();
    let Some((at, entry)) =
        entries.find(|(_, entry)| entry.types.family(&address.kind).is_some() && entry.when.holds(&step.wanted))
    else {
        return Vec::new();
    };
    let attribute = entry.attributes.first().map(|name| Name::from(name.as_str()));
    let track =
        conduct.tracks.iter().find(|track| track.path().first() == attribute.as_ref() && track.aim != Aim::Creation);
    let is_new = step.action == Action::Create && estate.current(id).is_some_and(|(run, _)| run == step.run);
    let origin = Origin::Always(at, address.block().to_owned());
    (track.is_some() || is_new)
        .then(|| Holder { id, run: step.run, attribute, track, origin, via: Vec::new() })
        .into_iter()
        .collect()
}

fn on_track<'a>(estate: &Estate, id: Id, track: &'a Track) -> Vec<Holder<'a>> {
    let last = track.last();
    let Some(step) = estate.conduct(id).step_at(last.run) else { return Vec::new() };
    let block = estate.block(id, last.run);
    let holder = |attribute: Option<&Name>, track, (origin, via)| Holder {
        id,
        run: last.run,
        attribute: attribute.cloned(),
        track,
        origin,
        via,
    };
    match (&track.aim, track.path().first()) {
        (Aim::Attribute(_), Some(attribute)) => origins_of_edit(estate, id, track, attribute)
            .into_iter()
            .map(|origin| holder(Some(attribute), Some(track), origin))
            .collect(),
        (Aim::Creation, _) | (Aim::Whole, _) if matches!(step.action, Action::Create | Action::Read) => {
            let kept = (step.action == Action::Read).then_some(track);
            if kept.is_none() && !track.is_current(estate, id) {
                return Vec::new();
            }
            let arguments =
                block.into_iter().flat_map(|block| block.arguments.keys()).map(|name| Name::from(name.as_str()));
            let mut found: Vec<_> = arguments
                .flat_map(|name| {
                    origins_of_new(estate, id, last.run, &name).into_iter().map(move |origin| (name.clone(), origin))
                })
                .map(|(name, origin)| holder(Some(&name), kept, origin))
                .collect();
            let waits = block.is_some_and(|block| !block.depends_on.references.is_empty())
                || !estate.trace(id, last.run, DEPENDS_ON).origins.is_empty();
            let plan = estate.history(id.workspace).runs[last.run].plan.as_ref();
            let always_defers =
                plan.and_then(|plan| plan.version.as_ref()).is_some_and(|version| version.starts_with("0.12."));
            let undriven = track.streak().iter().filter(|attempt| attempt.drivers.is_empty()).count();
            if found.is_empty() && kept.is_some() && waits && (always_defers || undriven > 1) {
                found.push(holder(None, kept, (Origin::Deferred(estate.address(id).to_string()), Vec::new())));
            }
            found
        }
        // A provider's settings, such as default tags, reach attributes that the resource does not configure.
        (Aim::Whole, _) if step.wanted.has_unknown() && step.action == Action::Update => {
            let trace = estate.graph(id.workspace, last.run).map(|graph| graph.trace_provider()).unwrap_or_default();
            calls(&trace, None, "").into_iter().map(|origin| holder(None, Some(track), origin)).collect()
        }
        _ => Vec::new(),
    }
}

type Found = (Origin, Vec<String>);

/// The impure calls that reach an argument and that `ignore_changes` does not cover.
fn calls(trace: &Trace, block: Option<&Block>, attribute: &str) -> Vec<Found> {
    let counts =
        |under: &[String]| !block.is_some_and(|block| block.ignores(&[&[attribute.to_owned()], under].concat()));
    let sources = trace.impure.iter().filter(|source| counts(&source.lands_under));
    sources
        .map(|source| {
            (
                Origin::Call { place: source.call.place.clone(), function: source.call.function.clone() },
                source.via.clone(),
            )
        })
        .collect()
}

/// For an instance that is yet to be created or read.
fn origins_of_new(estate: &Estate, id: Id, run: usize, attribute: &str) -> Vec<Found> {
    let (block, wanted) = (estate.block(id, run), estate.seen(id, run).wanted().get(attribute));
    let Some(block) = block else { return Vec::new() };
    if block.place.is_none() {
        // Only an impure function can make an expression that refers to nothing unknown.
        let refers_to_nothing = block
            .arguments
            .get(attribute)
            .is_some_and(|argument| argument.form == Form::Other && argument.references.is_empty());
        let is_telling =
            refers_to_nothing && *wanted == Value::Unknown && (is_trigger(attribute) || !estate.address(id).managed);
        return is_telling
            .then(|| (Origin::Trail(format!("{}.{attribute}", estate.address(id).block())), Vec::new()))
            .into_iter()
            .collect();
    }
    let mut found = calls(&estate.trace(id, run, attribute), Some(block), attribute);
    // A call in the branch of a conditional that is not taken leaves the value known.
    found.retain(|(origin, _)| match origin {
        Origin::Call { function, .. } if function == "plantimestamp" => {
            wanted.any_leaf(&mut |leaf| look(leaf) == Some(Generated::Time) || *leaf == Value::Unknown)
        }
        _ => wanted.has_unknown(),
    });
    found
}

fn look(value: &Value) -> Option<Generated> {
    looks::generated(value.scalar_text()?)
}

fn origins_of_edit(estate: &Estate, id: Id, track: &Track, attribute: &Name) -> Vec<Found> {
    let last = track.last();
    let (block, trace) = (estate.block(id, last.run), estate.trace(id, last.run, attribute));
    let mut in_source = calls(&trace, block, attribute);
    let trail = || {
        let end = trace.opaque.first().or(trace.ends.last()).cloned();
        vec![(Origin::Trail(end.unwrap_or_else(|| format!("{}.{attribute}", estate.address(id).block()))), Vec::new())]
    };
    if !last.edit.is_unknown() {
        in_source.retain(|(origin, _)| matches!(origin, Origin::Call { function, .. } if function == "plantimestamp"));
        let is_time =
            last.edit.added.iter().any(|value| value.any_leaf(&mut |leaf| look(leaf) == Some(Generated::Time)));
        return match () {
            _ if last.drifted => Vec::new(),
            _ if !in_source.is_empty() && (is_time || is_new_each_time(track)) => in_source,
            _ if block.is_none_or(|block| block.place.is_none()) && is_time_of_plan(estate, id, track, &trace) => {
                trail()
            }
            _ => from_data_source(estate, id, track, &trace).into_iter().collect(),
        };
    }
    let has_source = block.is_some_and(|block| block.place.is_some()) && trace.opaque.is_empty();
    let looks_generated = last.edit.removed.iter().any(|value| value.any_leaf(&mut |leaf| look(leaf).is_some()));
    let is_argument =
        block.and_then(|block| block.arguments.get(&**attribute)).is_some_and(|argument| argument.form == Form::Other);
    // Inside a block, it may be the provider that makes a field unknown.
    let is_whole_argument = is_argument && !matches!(estate.seen(id, last.run).wanted().get(attribute), Value::List(_));
    let own_attempts = track.attempts.iter().filter(|attempt| attempt.drivers.is_empty()).count();
    let is_telling = match () {
        _ if block.is_none() => looks_generated && (returns(track) > 0 || is_trigger(attribute)),
        _ if is_whole_argument => looks_generated || trace.opaque.is_empty() || returns(track) > 0,
        _ => looks_generated && own_attempts > 1,
    };
    if !in_source.is_empty() || has_source || !is_telling { in_source } else { trail() }
}

/// Whether each of the last three plans, at least, wants another value than the plan before.
fn is_new_each_time(track: &Track) -> bool {
    let is_new = |(a, b): &(&Attempt, &Attempt)| {
        b.quiet_before == 0 && !crate::diagnosis::diff::same_set(&a.edit.added, &b.edit.added)
    };
    track.pairs().rev().take_while(is_new).count() >= 2
}

/// `plantimestamp()` is known when planning. A build time passed in as a variable is a deploy.
fn is_time_of_plan(estate: &Estate, id: Id, track: &Track, trace: &Trace) -> bool {
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let holds = |attempt: &Attempt, format: &str| {
        let stamp = estate.time(id.workspace, attempt.run).map(|time| time.format(format).to_string());
        let has_stamp = &mut |leaf: &Value| {
            leaf.text().zip(stamp.as_ref()).is_some_and(|(text, stamp)| digits(text).contains(stamp))
        };
        attempt.edit.added.iter().any(|value| value.any_leaf(has_stamp))
    };
    let runs = &estate.history(id.workspace).runs;
    let variables = |run: usize| runs[run].plan.as_ref().map(|plan| &plan.variables);
    let (now, before) = (variables(track.last().run), estate.plan_before(id, track.last().run).and_then(variables));
    let moved = |name: &String| now.zip(before).is_none_or(|(now, before)| now.get(name) != before.get(name));
    let any_moved = now.into_iter().flat_map(|variables| variables.keys()).any(moved);
    let may_be_a_variable = trace.variables.iter().any(moved) || (!trace.opaque.is_empty() && any_moved);
    let to_the_minute =
        is_new_each_time(track) && track.attempts.iter().rev().take(3).all(|attempt| holds(attempt, "%Y%m%d%H%M"));
    !may_be_a_variable && (holds(track.last(), "%Y%m%d%H%M%S") || to_the_minute)
}

/// A new image or version from a data source is a deploy. A new time, UUID or token in every plan is not.
fn from_data_source(estate: &Estate, id: Id, track: &Track, trace: &Trace) -> Option<Found> {
    let made_up = &mut |leaf: &Value| {
        matches!(leaf, Value::Secret(_)) || matches!(look(leaf), Some(Generated::Time | Generated::Uuid))
    };
    let never_quiet = track.attempts.iter().all(|attempt| attempt.quiet_before == 0);
    if !is_new_each_time(track) || !never_quiet || !track.last().edit.added.iter().any(|value| value.any_leaf(made_up))
    {
        return None;
    }
    trace.origins.iter().find_map(|origin| {
        let moves = |data: &Id| {
            track
                .pairs()
                .rev()
                .take(2)
                .all(|(a, b)| !same(estate.seen(*data, a.run).live(), estate.seen(*data, b.run).live()))
        };
        let data = estate.instances_of(id, origin).filter(|other| !estate.address(*other).managed).find(moves)?;
        Some((Origin::Data(estate.address(data).to_string()), origin.via.clone()))
    })
}
