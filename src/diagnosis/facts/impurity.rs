//! An argument that is unknown or new in every plan, while nothing that it refers to changes.

use std::collections::BTreeMap;

use super::ending::Ending;
use super::fact::{Fact, Part};
use super::mending;
use crate::catalog::{Always, ProviderDefault};
use crate::compare::same;
use crate::diagnosis::attribute::{Role, Setting, is_write_only};
use crate::diagnosis::changes::{Evidence, Occurrence, Series, Start, Target};
use crate::diagnosis::fleet::InstanceId;
use crate::graph::{DEPENDS_ON, ImpureSource, Trace};
use crate::snapshot::configuration::{Block, Form, Place};
use crate::snapshot::patterns::{Generated, has_salted_hash};
use crate::snapshot::{Action, Name, Value};

/// Two new values in a row may be two releases.
const FEWEST_NEW_VALUES: usize = 3;

/// Where the impure value comes from. Instances that share one are one problem.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Call {
        place: Place,
        function: String,
    },
    /// Without the source: the local, output or argument at which the trail ends.
    Trail(String),
    /// A data source that makes a new value each time.
    Data(InstanceId),
    /// A setting that the catalogue lists, by the entry's position and the block.
    Always(usize, String),
    /// A data source that `depends_on` defers in every plan.
    Deferred(InstanceId),
}

pub struct Impurity<'a> {
    pub origin: Origin,
    /// The locals, variables and outputs between the origin and the argument.
    pub via: Vec<String>,
    /// `None` if the instance does not exist yet.
    pub series: Option<&'a Series>,
    /// How often it was planned again straight after a known apply.
    pub proven_returns: usize,
    /// It has changed an object that had been made with it, or that it did not just reach through an edit.
    pub has_bitten: bool,
    /// It is in an argument whose purpose is to force a change.
    pub is_trigger: bool,
    pub is_assumed: bool,
}

/// An argument, and what makes it impure.
struct Found {
    attribute: Option<Name>,
    origin: Origin,
    via: Vec<String>,
    is_mended: bool,
}

impl Found {
    fn new(attribute: Option<&Name>, origin: Origin) -> Self {
        Self { attribute: attribute.cloned(), origin, via: Vec::new(), is_mended: false }
    }
}

/// The occurrences that one origin accounts for. Never empty.
struct Streak<'a> {
    series: &'a Series,
    occurrences: &'a [Occurrence],
    is_current: bool,
}

pub fn find<'a>(evidence: &'a Evidence) -> Vec<Fact<'a, Impurity<'a>>> {
    let mut by_origin: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (id, series) in evidence.series() {
        let (streak, found) = latest_streak(evidence, id, series);
        let is_current = series.is_current && streak.last().is_some_and(|last| std::ptr::eq(last, series.last()));
        for found in found {
            let holders = by_origin.entry((id.workspace, is_current, found.origin.clone())).or_default();
            holders.push((id, Streak { series, occurrences: streak, is_current }, found));
        }
    }
    let mut facts = Vec::new();
    for holders in by_origin.into_values() {
        // Several calls that reach the same instances are one problem to their owner.
        let mut reached: Vec<InstanceId> = holders.iter().map(|(id, ..)| *id).collect();
        reached.dedup();
        let tie = std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), reached);
        facts.extend(holders.into_iter().map(|(id, streak, found)| observe(evidence, id, streak, found, tie)));
    }
    facts
}

/// A known value ends a streak of unknown ones: the call was taken out, and may since have been put back.
fn latest_streak<'a>(evidence: &Evidence, id: InstanceId, series: &'a Series) -> (&'a [Occurrence], Vec<Found>) {
    let all = &series.occurrences[..];
    let of_whole = || always(evidence, id, series).map_or_else(|| origins(evidence, id, series), |found| vec![found]);
    let found = if series.last().drivers.is_empty() { of_whole() } else { Vec::new() };
    let unknown =
        all.chunk_by(|a, b| a.edit.is_unknown() == b.edit.is_unknown()).rfind(|some| some[0].edit.is_unknown());
    match (&series.target, unknown) {
        (Target::Attribute(path), Some(streak @ [.., last])) if found.is_empty() && last.drivers.is_empty() => {
            (streak, of_unknown(evidence, id, streak, &path[0]))
        }
        _ => (all, found),
    }
}

fn observe<'a>(
    evidence: &'a Evidence,
    id: InstanceId,
    Streak { series, occurrences, is_current }: Streak<'a>,
    found: Found,
    tie: u64,
) -> Fact<'a, Impurity<'a>> {
    let (first, last, exists) =
        (&occurrences[0], &occurrences[occurrences.len() - 1], series.target != Target::Creation);
    let run = &evidence.history(id.workspace).runs[last.last];
    let mut part = Part::of(id, series, if exists { occurrences } else { std::slice::from_ref(last) });
    part.attributes.extend(found.attribute.clone());
    let beside = evidence.changes(id).series.iter().filter(|other| !other.last().drifted);
    part.explains
        .extend(beside.filter(|other| found.attribute.is_some() && other.path().first() == found.attribute.as_ref()));
    let follows_apply = run.plan.as_ref().is_some_and(|plan| plan.follows_apply);
    let is_a_return = |(a, b): &(&Occurrence, &Occurrence)| a.applied.is_proven() && b.follows(a);
    let impurity = Impurity {
        series: exists.then_some(series),
        proven_returns: if exists {
            occurrences.iter().zip(&occurrences[1..]).filter(is_a_return).count()
                + usize::from(first.start == Start::AfterCreation)
        } else {
            0
        },
        // One plan by itself may be the one that brings the value in.
        has_bitten: exists
            && (follows_apply || occurrences.len() > 1 || (first.start != Start::Edited && first.plans > 1)),
        is_trigger: evidence.attributes(id, last.last).role(found.attribute.as_slice()) == Role::Trigger,
        is_assumed: run.is_assumed,
        origin: found.origin,
        via: found.via,
    };
    let is_mended = found.is_mended || mending::is_removed(evidence, id);
    Fact::new(impurity, part, Ending { has_ended: !is_current, absence: None, is_mended }, tie)
}

fn always(evidence: &Evidence, id: InstanceId, series: &Series) -> Option<Found> {
    let (address, desired) = (evidence.address(id), evidence.seen(id, series.last().last).desired());
    let applies = |(_, entry): &(usize, &Always)| {
        entry.types.family(&address.resource_type).is_some() && entry.when.holds(&evidence.for_catalog(desired))
    };
    let (at, entry) = evidence.catalog.always.iter().enumerate().find(applies)?;
    let attribute = entry.attributes.first().map(|name| Name::from(name.as_str()));
    let is_its_change = match series.target {
        Target::Creation => series.is_current,
        _ => series.path().first() == attribute.as_ref(),
    };
    let is_mended = !entry.when.holds(&evidence.for_catalog(&mending::as_written(evidence, id, desired)));
    is_its_change
        .then(|| Found { is_mended, ..Found::new(attribute.as_ref(), Origin::Always(at, address.block().to_owned())) })
}

fn origins(evidence: &Evidence, id: InstanceId, series: &Series) -> Vec<Found> {
    let (last, run) = (series.last(), series.last().last);
    let (seen, block) = (evidence.seen(id, run), evidence.block(id, run));
    let of_arguments = || {
        let names = block.into_iter().flat_map(|block| block.arguments.keys());
        names.flat_map(|name| of_new(evidence, id, run, &name.as_str().into())).collect::<Vec<_>>()
    };
    match (&series.target, seen.action()) {
        // A log prints a sensitive value that is unknown like any other, so there the source decides.
        (Target::Attribute(path), _)
            if evidence.history(id.workspace).is_printed(run)
                && last.edit.added.iter().any(Value::is_known_secret)
                && !evidence.trace(id, run, &path[0]).impure.is_empty() =>
        {
            calls(&evidence.trace(id, run, &path[0]), block, Some(&path[0]))
        }
        (Target::Attribute(path), _) if !last.drifted && !last.edit.is_unknown() => {
            of_known(evidence, id, series, &path[0])
        }
        (Target::Creation, _) if series.is_current => {
            of_arguments().into_iter().chain(of_defaults(evidence, id, run)).collect()
        }
        (Target::Whole, Action::Read) => {
            let plan = evidence.history(id.workspace).runs[run].plan.as_ref();
            let always_defers =
                plan.and_then(|plan| plan.version.as_ref()).is_some_and(|version| version.starts_with("0.12."));
            let is_pasted = block.is_none() && evidence.history(id.workspace).runs[run].is_assumed;
            let waits = is_pasted
                || block.is_some_and(|block| !block.depends_on.references.is_empty())
                || !evidence.trace(id, run, DEPENDS_ON).origins.is_empty();
            let found = of_arguments();
            let is_deferred = found.is_empty() && waits && (always_defers || last.plans > 1 || last.follows_a_write());
            if is_deferred { vec![Found::new(None, Origin::Deferred(id))] } else { found }
        }
        // A provider's settings, such as default tags, reach attributes that the resource does not configure.
        (Target::Whole, Action::Update) if seen.desired().has_unknown() => {
            let trace = evidence.trace_provider(id.workspace, run);
            calls(&trace, None, None)
        }
        _ => Vec::new(),
    }
}

/// The impure calls that reach an argument. Those that `ignore_changes` covers count as mended.
fn calls(trace: &Trace, block: Option<&Block>, attribute: Option<&Name>) -> Vec<Found> {
    let found = trace.impure.iter().map(|source| {
        let path: Vec<&str> =
            attribute.map(|name| &**name).into_iter().chain(source.lands_under.iter().map(String::as_str)).collect();
        let origin = Origin::Call { place: source.call.place.clone(), function: source.call.function.clone() };
        Found {
            via: source.via.clone(),
            is_mended: block.is_some_and(|block| block.ignores(&path)),
            ..Found::new(attribute, origin)
        }
    });
    let (ignored, others): (Vec<_>, Vec<_>) = found.partition(|found| found.is_mended);
    if others.is_empty() { ignored } else { others }
}

fn is_known_when_planning(found: &Found) -> bool {
    matches!(&found.origin, Origin::Call { function, .. } if function == "plantimestamp")
}

fn has_look(values: &[Value], test: impl Fn(Generated) -> bool) -> bool {
    values.iter().any(|value| value.any_leaf(&mut |leaf| leaf.look().is_some_and(&test)))
}

/// For an instance that is yet to be created or read.
fn of_new(evidence: &Evidence, id: InstanceId, run: usize, attribute: &Name) -> Vec<Found> {
    let (attributes, desired) = (evidence.attributes(id, run), evidence.seen(id, run).desired().get(attribute));
    if is_write_only(attribute) {
        return Vec::new();
    } else if !attributes.has_source() {
        // Only an impure function can make an expression that refers to nothing unknown.
        let argument = attributes.block.and_then(|block| block.arguments.get(&**attribute));
        let is_telling = argument
            .is_some_and(|argument| argument.form == Form::Other && argument.references.is_empty())
            && *desired == Value::Unknown
            && (attributes.role(std::slice::from_ref(attribute)) == Role::Trigger || !evidence.address(id).managed);
        return is_telling.then(|| trail(evidence, id, &Trace::default(), attribute)).into_iter().collect();
    }
    let mut found = calls(&evidence.trace(id, run, attribute), attributes.block, Some(attribute));
    // A call in the branch of a conditional that is not taken leaves the value known.
    let holds_a_time = has_look(std::slice::from_ref(desired), |look| look == Generated::Time);
    found
        .retain(|found| !found.is_mended && (desired.has_unknown() || (holds_a_time && is_known_when_planning(found))));
    found
}

/// For an instance that is yet to be created: the calls in what its provider's block gives to every resource.
fn of_defaults(evidence: &Evidence, id: InstanceId, run: usize) -> Vec<Found> {
    let attributes = evidence.attributes(id, run);
    let source = evidence.source(id.workspace).filter(|_| attributes.has_source());
    let (Some(source), Some(block)) = (source, attributes.block) else { return Vec::new() };
    let trace = evidence.trace_provider(id.workspace, run);
    // Which of its keys `ignore_changes` covers, and with what effect, differs between versions of the provider.
    let reaches_it = |call: &&ImpureSource| {
        let [provider, setting, ..] = &call.lands_under[..] else { return false };
        let is_it = |entry: &ProviderDefault| {
            entry.setting == *setting
                && attributes.is_computed(&[entry.attribute.as_str().into()])
                && entry.unless.as_ref().is_none_or(|name| !source.module.provider_settings.contains_key(name))
        };
        block.ignore_changes.is_empty()
            && source.provider_of(evidence.address(id)).as_ref() == Some(provider)
            && evidence.catalog.provider_defaults.iter().any(is_it)
    };
    let found = |ImpureSource { call, via, .. }: &ImpureSource| Found {
        via: via.clone(),
        ..Found::new(None, Origin::Call { place: call.place.clone(), function: call.function.clone() })
    };
    trace.impure.iter().filter(reaches_it).map(found).collect()
}

fn trail(evidence: &Evidence, id: InstanceId, trace: &Trace, attribute: &Name) -> Found {
    let end = trace.opaque.first().or(trace.ends.last()).cloned();
    Found::new(
        Some(attribute),
        Origin::Trail(end.unwrap_or_else(|| format!("{}.{attribute}", evidence.address(id).block()))),
    )
}

fn of_unknown(evidence: &Evidence, id: InstanceId, streak: &[Occurrence], attribute: &Name) -> Vec<Found> {
    let Some(last) = streak.last() else { return Vec::new() };
    let (attributes, trace) = (evidence.attributes(id, last.last), evidence.trace(id, last.last, attribute));
    let mut in_source = calls(&trace, attributes.block, Some(attribute));
    let looks_generated = has_look(&last.edit.removed, |_| true);
    // `ignore_changes` cannot reach one key of a map that is unknown as a whole.
    let is_ignored = attributes.block.is_some_and(|block| block.ignores(&last.edit.path));
    in_source.iter_mut().for_each(|found| found.is_mended &= is_ignored);
    if !in_source.is_empty() {
        return in_source;
    }
    let planned = evidence.history(id.workspace).configuration().and_then(|module| module.block(evidence.address(id)));
    let argument =
        planned.and_then(|block| block.arguments.get(&**attribute)).filter(|argument| argument.form == Form::Other);
    if attributes.has_source() && trace.opaque.is_empty() {
        // Nothing in the source can make it unknown any more.
        let is_unplanned = |origin| evidence.instances_of(id, origin).next().is_none();
        // A log has no configuration to compare, but it lacks the resource that an edit has brought in.
        let is_made_once = planned.is_none() && looks_generated && trace.origins.iter().any(is_unplanned);
        let was_impure =
            is_made_once || argument.is_some_and(|argument| argument.references.is_empty() || looks_generated);
        let is_own = attributes.setting(&last.edit.path) != Setting::Provider || last.edit.path.len() == 1;
        return (was_impure && is_own)
            .then(|| Found { is_mended: true, ..trail(evidence, id, &trace, attribute) })
            .into_iter()
            .collect();
    }
    let has_returned = streak.iter().any(Occurrence::follows_a_write);
    // In a list that is set as a whole, it may be the provider that makes a field unknown.
    let is_exact = argument.is_some_and(|argument| {
        !argument.nested.is_empty() || !matches!(evidence.seen(id, last.last).desired().get(attribute), Value::List(_))
    });
    let is_telling = match attributes.setting(&last.edit.path) {
        Setting::Expression if is_exact => looks_generated || trace.opaque.is_empty() || has_returned,
        Setting::Constant | Setting::Provider if !last.edit.of_elements => false,
        _ => looks_generated && (has_returned || attributes.role(&last.edit.path) == Role::Trigger),
    };
    let is_mended = mending::is_now_ignored(evidence, id, &last.edit) || mending::is_unset(evidence, id, attribute);
    is_telling.then(|| Found { is_mended, ..trail(evidence, id, &trace, attribute) }).into_iter().collect()
}

/// A value that is known when planning, and new each time.
fn of_known(evidence: &Evidence, id: InstanceId, series: &Series, attribute: &Name) -> Vec<Found> {
    let last = series.last();
    let (attributes, trace) = (evidence.attributes(id, last.last), evidence.trace(id, last.last, attribute));
    let is_new = |(a, b): &(&Occurrence, &Occurrence)| b.follows(a) && b.start == Start::Edited;
    let in_a_row = 1 + series.pairs().rev().take_while(is_new).count();
    let latest = &series.occurrences[series.occurrences.len() - in_a_row.min(FEWEST_NEW_VALUES)..];
    let is_new_each_time = latest.len() == FEWEST_NEW_VALUES;
    let mut in_source = calls(&trace, attributes.block, Some(attribute));
    in_source.retain(|found| is_known_when_planning(found) && !found.is_mended);
    if !in_source.is_empty() && (is_new_each_time || has_look(&last.edit.added, |look| look == Generated::Time)) {
        in_source
    } else if !attributes.has_source() && holds_time_of_plan(evidence, id, latest, &trace) {
        vec![trail(evidence, id, &trace, attribute)]
    } else if is_new_each_time && in_a_row == series.occurrences.len() {
        from_data_source(evidence, id, latest, &trace, attribute).into_iter().collect()
    } else {
        Vec::new()
    }
}

/// As `plantimestamp()` gives it. A build time passed in as a variable is a deploy.
fn holds_time_of_plan(evidence: &Evidence, id: InstanceId, latest: &[Occurrence], trace: &Trace) -> bool {
    let holds = |occurrence: &Occurrence, format: &str| {
        let stamp = evidence.time(id.workspace, occurrence.last).map(|time| time.format(format).to_string());
        let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
        let has_stamp = &mut |leaf: &Value| {
            leaf.text().zip(stamp.as_ref()).is_some_and(|(text, stamp)| digits(text).contains(stamp))
        };
        occurrence.edit.added.iter().any(|value| value.any_leaf(has_stamp))
    };
    let Some(last) = latest.last() else { return false };
    let variables = |run: usize| evidence.history(id.workspace).runs[run].plan.as_ref().map(|plan| &plan.variables);
    let (now, before) = (variables(last.first), last.previous.and_then(variables));
    let moved = |name: &String| now.zip(before).is_none_or(|(now, before)| now.get(name) != before.get(name));
    let may_be_a_variable = trace.variables.iter().any(moved)
        || (!trace.opaque.is_empty() && now.into_iter().flat_map(|variables| variables.keys()).any(moved));
    let to_the_minute = latest.len() == FEWEST_NEW_VALUES && latest.iter().all(|each| holds(each, "%Y%m%d%H%M"));
    !may_be_a_variable && (holds(last, "%Y%m%d%H%M%S") || to_the_minute)
}

/// A new image or version from a data source is a deploy. A new time, UUID or token in every plan is not.
fn from_data_source(
    evidence: &Evidence,
    id: InstanceId,
    latest: &[Occurrence],
    trace: &Trace,
    attribute: &Name,
) -> Option<Found> {
    let last = latest.last()?;
    let is_made_up = has_look(&last.edit.added, |look| look != Generated::Hash)
        || last.edit.added.iter().any(|value| {
            value.any_leaf(&mut |leaf| leaf.is_known_secret() || leaf.text().is_some_and(has_salted_hash))
        });
    let moves = |(data, _): &(InstanceId, Vec<String>)| {
        let read = |occurrence: &Occurrence| evidence.seen(*data, occurrence.first).live();
        !evidence.address(*data).managed && latest.windows(2).all(|pair| !same(read(&pair[0]), read(&pair[1])))
    };
    let named = trace
        .origins
        .iter()
        .flat_map(|origin| evidence.instances_of(id, origin).map(|data| (data, origin.via.clone())));
    // Behind a local, only the stored dependencies say what is read.
    let stored = evidence
        .seen(id, last.last)
        .prior
        .iter()
        .filter(|_| !trace.opaque.is_empty())
        .flat_map(|prior| &prior.dependencies);
    let hidden = stored.flat_map(|block| evidence.nearby(id, block, 0)).map(|data| (data, trace.opaque.clone()));
    let (data, via) = named.chain(hidden).filter(|_| is_made_up).find(moves)?;
    let is_mended = mending::is_now_ignored(evidence, id, &last.edit) || mending::is_unset(evidence, id, attribute);
    Some(Found { via, is_mended, ..Found::new(Some(attribute), Origin::Data(data)) })
}
