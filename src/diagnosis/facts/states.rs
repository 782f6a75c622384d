//! A workspace with states and no plans. A state shows what changed, and never why.

use foldhash::{HashMap, HashSet};

use super::ending::{Absence, Ending};
use super::fact::{Fact, Part};
use crate::compare::{self, Edit, fingerprint};
use crate::diagnosis::attribute::{Attributes, Role, role_by_name};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::patterns::{self, Generated};
use crate::snapshot::{Path, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// It goes back to what it was before.
    Returns,
    /// It gets a new id or time, and nothing that a person would have chosen is different.
    Renews,
}

pub struct StatePattern {
    pub pattern: Pattern,
    /// In how many of the latest changes in a row.
    pub times: usize,
}

/// From one state to the next that differs.
struct Move {
    run: usize,
    edits: Vec<Edit>,
    exists: bool,
}

pub fn find<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Fact<'a, StatePattern>> {
    let is_restless = |id: &InstanceId| {
        evidence.instance(*id).sightings().nth(2).is_some()
            && evidence.address(*id).managed
            && evidence.history(id.workspace).plans().nth(1).is_none()
    };
    evidence.ids().filter(is_restless).filter_map(|id| observe(evidence, id))
}

fn observe<'a>(evidence: &Evidence, id: InstanceId) -> Option<Fact<'a, StatePattern>> {
    let runs = evidence.history(id.workspace).runs.iter().enumerate().filter(|(_, run)| run.has_state);
    let mut states: Vec<_> = runs.map(|(run, _)| (run, evidence.seen(id, run).in_state())).collect();
    states.dedup_by(|(_, later), (_, earlier)| compare::same(earlier, later));
    let to_move = |pair: &[(usize, &Value)]| {
        let ((_, before), (run, now)) = (pair[0], pair[1]);
        let edits = if before.is_null() || now.is_null() { Vec::new() } else { compare::diff(before, now) };
        Move { run, edits, exists: !now.is_null() }
    };
    let moves: Vec<Move> = states.windows(2).map(to_move).collect();
    let attributes = evidence.attributes(id, states.last()?.0);
    let stamps = stamps(&moves, attributes);

    let mut seen = HashSet::default();
    // What is made anew each time differs in more than any one state can tell apart.
    let comes_and_goes = moves.iter().filter(|each| !each.exists).count() > 1;
    let lasting = |value: &Value| {
        (value.is_null(), (!comes_and_goes).then(|| fingerprint(&without_paths(value, &mut Vec::new(), &stamps))))
    };
    let is_return = |pair: &[(usize, &Value)]| {
        let (before, now) = (lasting(pair[0].1), lasting(pair[1].1));
        seen.insert(before);
        (now != before).then(|| seen.contains(&now))
    };
    let returned: Vec<_> = moves.iter().zip(states.windows(2).map(is_return).collect::<Vec<_>>()).collect();
    let returns = returned.iter().rev().filter(|(_, is)| is.is_some()).take_while(|(_, is)| *is == Some(true));
    let returns: Vec<&Move> = returns.map(|(each, _)| *each).collect();
    let written = moves.iter().rev().filter(|each| each.exists && !each.edits.is_empty());
    let renewals: Vec<_> = written.take_while(|each| is_renewal(&each.edits, &stamps, attributes)).collect();
    // The first of the moves to and fro is no return yet.
    let (pattern, shown) = if !returns.is_empty() && returns.len() + 1 >= renewals.len() {
        (Pattern::Returns, returns)
    } else {
        (Pattern::Renews, renewals)
    };

    let runs: Vec<usize> = shown.iter().rev().map(|each| each.run).collect();
    let edits = shown.first()?.edits.clone();
    let part = Part {
        attributes: edits.iter().filter_map(Edit::attribute).cloned().collect(),
        runs: runs.iter().map(|run| *run..=*run).collect(),
        edits,
        ..Part::new(id)
    };
    let ending = Ending { absence: Absence::after(evidence, id, &runs), ..Ending::default() };
    Some(Fact::new(StatePattern { pattern, times: shown.len() }, part, ending, id))
}

/// The paths that hold an id, a time or a counter and never go back, so that they would hide a return.
fn stamps<'a>(moves: &'a [Move], attributes: Attributes) -> HashSet<&'a Path> {
    let mut by_path: HashMap<&Path, Vec<&Edit>> = HashMap::default();
    moves.iter().flat_map(|each| &each.edits).for_each(|edit| by_path.entry(&edit.path).or_default().push(edit));
    by_path.retain(|path, edits| {
        let values = edits[0].removed.iter().chain(edits.iter().flat_map(|edit| edit.added.iter()));
        let never_returns = values.clone().collect::<HashSet<_>>().len() == values.count();
        let is_counter = |edit: &Edit| {
            edits.len() == moves.len()
                && replaces(edit, |value| value.scalar_text().is_some_and(|text| text.parse::<u64>().is_ok()))
        };
        let is_stamp = |edit: &&Edit| is_made_up(edit, attributes) || is_counter(edit);
        never_returns && (attributes.role(path) == Role::Bookkeeping || edits.iter().all(is_stamp))
    });
    by_path.into_keys().collect()
}

fn without_paths(value: &Value, at: &mut Path, paths: &HashSet<&Path>) -> Value {
    match value {
        _ if paths.contains(at) => Value::Null,
        Value::List(elements) => Value::List(elements.iter().map(|each| without_paths(each, at, paths)).collect()),
        Value::Map(entries) => Value::map(entries.iter().map(|(name, inner)| {
            at.push(name.clone());
            let kept = without_paths(inner, at, paths);
            at.pop();
            (name.clone(), kept)
        })),
        _ => value.clone(),
    }
}

/// Either a value that a person sets holds a new time or UUID, or the object is new and otherwise as it was.
fn is_renewal(edits: &[Edit], stamps: &HashSet<&Path>, attributes: Attributes) -> bool {
    let has_new_identity =
        edits.iter().any(|edit| attributes.role(&edit.path) == Role::Identity && is_made_up(edit, attributes));
    let is_impure = |edit: &Edit| {
        let is_settable =
            matches!(attributes.role(&edit.path), Role::Tags | Role::Trigger | Role::Label | Role::Content);
        let is_inner = edit.path.len() > 1 || attributes.role(&edit.path) != Role::Content;
        is_settable
            && is_inner
            && replaces(edit, |value| matches!(value.look(), Some(Generated::Time | Generated::Uuid)))
    };
    let is_incidental = |edit: &Edit| {
        stamps.contains(&edit.path)
            || is_made_up(edit, attributes)
            || edit.added.iter().any(Value::has_secret)
            || (has_new_identity && replaces(edit, |value| value.text().is_some_and(patterns::is_host)))
    };
    let is_news = |edit: &Edit| {
        let is_new_secret = replaces(edit, Value::is_known_secret);
        // A new id that only the provider sets tells of a replacement, but a new time only of a write.
        let is_a_note = attributes.role(&edit.path) == Role::Bookkeeping
            && edit.added.iter().any(|value| value.look() == Some(Generated::Time));
        (is_made_up(edit, attributes) || is_new_secret)
            && !is_a_note
            && edit.path.last().is_none_or(|name| role_by_name(name) != Role::Bookkeeping)
    };
    edits.iter().any(is_impure) || (edits.iter().any(is_news) && edits.iter().all(is_incidental))
}

fn is_made_up(edit: &Edit, attributes: Attributes) -> bool {
    /// A shorter id is a name that somebody chose.
    const SHORTEST_RANDOM_ID: usize = 16;
    let is_id = attributes.role(&edit.path) == Role::Identity;
    replaces(edit, |value| {
        value.look().is_some()
            || value
                .scalar_text()
                .is_some_and(|text| patterns::is_unique(text) || (is_id && text.len() >= SHORTEST_RANDOM_ID))
    })
}

/// Whether one value of some look takes the place of another.
fn replaces(edit: &Edit, has_the_look: impl Fn(&Value) -> bool) -> bool {
    !edit.removed.is_empty() && !edit.added.is_empty() && edit.removed.iter().chain(edit.added.iter()).all(has_the_look)
}
