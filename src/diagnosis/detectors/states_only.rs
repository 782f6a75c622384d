//! A workspace with states and no plans. A state shows what changed and never why, so all is only `possible`.

use foldhash::{HashMap, HashSet};

use crate::diagnosis::diff::{self, Edit, fingerprint};
use crate::diagnosis::draft::{Draft, Drafts, Story};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence, Fix, NextStep, Status, Verdict};
use crate::diagnosis::upstream::is_trigger;
use crate::diagnosis::wording;
use crate::snapshot::looks::{self, Generated};
use crate::snapshot::{Name, Value};

/// From one state to the next.
struct Move {
    run: usize,
    edits: Vec<Edit>,
    returns: bool,
    appears: bool,
}

pub fn detect(estate: &Estate, drafts: &mut Drafts) {
    let without_plans = |id: &Id| estate.history(id.workspace).plans().nth(1).is_none();
    for id in estate
        .ids()
        .filter(|id| estate.instance(*id).sightings().nth(2).is_some() && estate.address(*id).managed)
        .filter(without_plans)
    {
        let moves = moves(estate, id);
        let renewals: Vec<_> = moves.iter().filter(|each| is_renewal(&each.edits)).collect();
        let returns: Vec<_> = moves.iter().rev().take_while(|each| each.returns).collect();
        let address = estate.address(id);
        let (verdict, shown, title) = match () {
            _ if drafts.is_alarmed(id) => continue,
            _ if returns.len() >= 3 => {
                (Verdict::FlipFlop, returns, format!("{address} keeps going back to what it was before."))
            }
            _ if renewals.len() >= 2 && moves.iter().filter(|each| !each.appears).count() <= renewals.len() + 1 => (
                Verdict::Perpetual,
                renewals,
                format!("{address} keeps getting a new id or time, while nothing else about it changes."),
            ),
            _ => continue,
        };
        let last_run = shown.iter().map(|each| each.run).max().unwrap_or_default();
        let longest_pause = shown.windows(2).map(|pair| pair[0].run.abs_diff(pair[1].run)).max().unwrap_or_default();
        let stopped = estate.history(id.workspace).runs.len() > last_run + longest_pause + 2;
        let mut draft = Draft::new(
            verdict,
            Cause::Unknown,
            Confidence::Possible,
            if stopped { Status::Resolved } else { Status::Active },
        );
        let edits = || shown.iter().flat_map(|each| &each.edits);
        draft.part(id).runs.extend(shown.iter().map(|each| each.run));
        draft.part(id).attributes.extend(edits().filter_map(Edit::attribute).cloned());
        draft.values.extend(edits().take(2).map(|edit| wording::value_change(address, edit)));
        draft.story = Story {
            title,
            evidence: vec![format!(
                "The state differs in this way in {}.",
                wording::runs(draft.parts[&id].runs.iter().copied())
            )],
            why: "States alone do not show whether an apply, a rival or something outside does this.".to_owned(),
            fix: Fix {
                summary: "Keep the plans too, and analyse them with these states.".to_owned(),
                ..Fix::default()
            },
            next_step: Some(NextStep {
                doubt: "Two or three plans, each made after an apply, would name the cause.".to_owned(),
                command: "terraform plan -out=plan.bin && terraform show -json plan.bin".to_owned(),
            }),
            ..Story::default()
        };
        drafts.push(draft);
    }
}

fn moves(estate: &Estate, id: Id) -> Vec<Move> {
    let runs = estate.history(id.workspace).runs.iter().enumerate().filter(|(_, run)| run.has_state);
    let mut states: Vec<_> = runs
        .map(|(run, _)| (run, estate.seen(id, run).state.as_ref().map_or(&Value::Null, |state| &state.value)))
        .collect();
    states.dedup_by(|(_, later), (_, earlier)| diff::same(earlier, later));
    let stamps = stamps(states.iter().map(|(_, value)| *value));
    let lasting = |value: &Value| {
        let entries = value.entries().iter().filter(|(name, _)| !stamps.contains(name)).cloned();
        (value.is_null(), fingerprint(&Value::map(entries)))
    };
    let mut seen = HashSet::default();
    let each_move = states.windows(2).map(|pair| {
        let ((_, previous), (run, value)) = (pair[0], pair[1]);
        let (before, now) = (lasting(previous), lasting(value));
        seen.insert(before);
        let appears = previous.is_null() || value.is_null();
        let edits = if appears { Vec::new() } else { diff::diff(previous, value) };
        Move { run, returns: now != before && seen.contains(&now), appears, edits }
    });
    each_move.collect()
}

/// The attributes that hold an id, a time or a counter and never go back, so that they would hide a return.
fn stamps<'a>(states: impl Iterator<Item = &'a Value>) -> HashSet<&'a Name> {
    let mut histories: HashMap<&Name, Vec<&Value>> = HashMap::default();
    for (name, value) in states.flat_map(Value::entries).filter(|(_, value)| !value.is_empty()) {
        histories.entry(name).or_default().push(value);
    }
    histories.retain(|name, values| {
        let count = values.len();
        values.dedup();
        let never_returns = values.iter().collect::<HashSet<_>>().len() == values.len();
        let is_counter = |text: &str| values.len() == count && (text.parse::<u64>().is_ok() || &***name == "etag");
        let is_stamp = |value: &&Value| value.scalar_text().is_some_and(|text| is_generated(text) || is_counter(text));
        values.len() > 1 && never_returns && values.iter().all(is_stamp)
    });
    histories.into_keys().collect()
}

/// The object was made or written anew, and nothing that a person would have chosen is different.
fn is_renewal(edits: &[Edit]) -> bool {
    let is_time = |value: &Value| value.scalar_text().and_then(looks::generated) == Some(Generated::Time);
    let is_timed_trigger = |edit: &Edit| {
        edit.attribute().is_some_and(|name| is_trigger(name)) && is_made_up(edit) && edit.added.iter().all(is_time)
    };
    let has_new_id = edits.iter().any(|edit| is_id(edit) && is_made_up(edit));
    let is_incidental = |edit: &Edit| {
        is_made_up(edit) || edit.added.iter().any(Value::has_secret) || (has_new_id && replaces(edit, looks::is_host))
    };
    edits.iter().any(is_timed_trigger) || (edits.iter().any(is_made_up) && edits.iter().all(is_incidental))
}

fn is_generated(text: &str) -> bool {
    looks::is_unique(text) || looks::generated(text).is_some()
}

fn is_id(edit: &Edit) -> bool {
    edit.attribute().is_some_and(|name| &**name == "id")
}

fn is_made_up(edit: &Edit) -> bool {
    replaces(edit, |text| is_generated(text) || (is_id(edit) && text.len() > 15))
}

/// Whether one text of some look takes the place of another.
fn replaces(edit: &Edit, has_the_look: impl Fn(&str) -> bool) -> bool {
    let mut values = edit.removed.iter().chain(&edit.added);
    !edit.removed.is_empty()
        && !edit.added.is_empty()
        && values.all(|value| value.scalar_text().is_some_and(&has_the_look))
}
