//! Puts one workspace's snapshots in the order in which they were made. They arrive in natural name order.

use std::path::is_separator;

use chrono::{TimeDelta, Utc};

use super::Recording;
use crate::snapshot::{Content, Snapshot};

pub fn arrange(recording: &mut Recording, errors: &mut Vec<String>, warnings: &mut Vec<String>) {
    let snapshots = &mut recording.snapshots;
    keep_one_lineage(snapshots, errors);
    let tomorrow = Utc::now() + TimeDelta::days(1);
    if let Some(snapshot) = snapshots.iter().find(|snapshot| snapshot.time > Some(tomorrow))
        && snapshots.iter().any(|snapshot| snapshot.time.is_some_and(|time| time <= tomorrow))
    {
        warnings.push(format!(
            "{}: is dated in the future, so the order of workspace {} is in doubt. Check the clock of the machine \
             that made it",
            snapshot.label, recording.name
        ));
    }
    let names = Names::of(snapshots);
    drop_stray_copies(snapshots, names);
    group_by_number(snapshots, names);
    let moved = sort_by_time(snapshots);
    sort_by_serial(snapshots);
    drop_copies(snapshots);

    let untimed = || snapshots.iter().filter(|snapshot| snapshot.time.is_none());
    let only_states = snapshots.iter().all(|snapshot| snapshot.serial().is_some());
    let in_one_file = snapshots.windows(2).all(|pair| pair[0].label == pair[1].label);
    let doubtful = untimed().find(|snapshot| moved || !names.is_numbered(snapshot));
    // A lone state is commonly the current one, and its name sorts where it may.
    let lone_state = untimed().count() == 1 && untimed().all(|snapshot| kind(snapshot) == 2) && !moved;
    if let Some(snapshot) = doubtful.filter(|_| !only_states && !in_one_file && !lone_state) {
        warnings.push(format!(
            "{}: it holds no timestamp and its name does not place it, so the order of workspace {} is in doubt. \
             Start the file names with a run number or a date",
            snapshot.label, recording.name
        ));
    }
    let is_tied = |pair: &&[Snapshot]| {
        let are_plans = pair.iter().all(|snapshot| kind(snapshot) == 0 && snapshot.time.is_some());
        are_plans && pair[0].time == pair[1].time && pair[0].label != pair[1].label && !names.is_numbered(&pair[1])
    };
    if let Some([first, second]) = snapshots.windows(2).find(is_tied) {
        warnings.push(format!(
            "{}: was made in the same second as {}, so the order of workspace {} is in doubt. Start the file names \
             with a run number, or give each workspace a directory",
            second.label, first.label, recording.name
        ));
    }
}

fn keep_one_lineage(snapshots: &mut Vec<Snapshot>, errors: &mut Vec<String>) {
    let lineage = |snapshot: &Snapshot| match &snapshot.content {
        Content::State(state) => state.lineage.clone(),
        _ => None,
    };
    let Some((kept, example)) = snapshots.iter().rev().find_map(|each| Some((lineage(each)?, each.label.clone())))
    else {
        return;
    };
    snapshots.retain(|snapshot| {
        let is_foreign = lineage(snapshot).is_some_and(|other| other != kept);
        if is_foreign {
            errors.push(format!(
                "{}: has another lineage than {example}, so it is a state of another workspace. Give each workspace a \
                 directory of its own, and run `tfflap analyze` on their parent",
                snapshot.label
            ));
        }
        !is_foreign
    });
}

fn kind(snapshot: &Snapshot) -> u8 {
    match snapshot.content {
        Content::Plan(_) => 0,
        Content::Log(_) | Content::Applied => 1,
        Content::State(_) => 2,
    }
}

fn numbers(text: &str) -> Vec<u128> {
    text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// The labels without the directory that they share, whose digits place nothing.
#[derive(Clone, Copy)]
struct Names {
    shared: usize,
}

impl Names {
    fn of(snapshots: &[Snapshot]) -> Self {
        let first = snapshots.first().map_or("", |snapshot| &snapshot.label);
        let mut ends = first.rmatch_indices(is_separator).map(|(at, _)| at + 1);
        let is_shared = |end: &usize| snapshots.iter().all(|snapshot| snapshot.label.starts_with(&first[..*end]));
        Self { shared: ends.find(is_shared).unwrap_or(0) }
    }

    /// Whether the name holds a number ahead of any commit hash.
    fn is_numbered(self, snapshot: &Snapshot) -> bool {
        let is_hash = |word: &str| {
            let is_hex = word.chars().all(|letter| letter.is_ascii_hexdigit());
            word.len() >= 7 && is_hex && word.contains(char::is_alphabetic)
        };
        let words = snapshot.label[self.shared..].split(|letter: char| !letter.is_alphanumeric());
        words.take_while(|word| !is_hash(word)).any(|word| word.contains(|letter: char| letter.is_ascii_digit()))
    }
}

/// `latest.json` or `terraform.tfstate.backup` beside numbered runs would push another snapshot out of its place.
fn drop_stray_copies(snapshots: &mut Vec<Snapshot>, names: Names) {
    let stamp = |snapshot: &Snapshot| (snapshot.time, snapshot.serial());
    let numbered: Vec<_> = snapshots.iter().filter(|snapshot| names.is_numbered(snapshot)).collect();
    let is_stray = |snapshot: &Snapshot| {
        stamp(snapshot) != (None, None)
            && !names.is_numbered(snapshot)
            && numbered.iter().any(|other| stamp(other) == stamp(snapshot) && other.content == snapshot.content)
    };
    let mut strays = snapshots.iter().map(is_stray).collect::<Vec<_>>().into_iter();
    snapshots.retain(|_| strays.next() != Some(true));
}

/// `plan-1`, `apply-1` and `state-1` are one run, although their names sort apart.
fn group_by_number(snapshots: &mut [Snapshot], names: Names) {
    let mut keys: Vec<_> = snapshots.iter().map(|snapshot| (numbers(&snapshot.label), kind(snapshot))).collect();
    keys.sort();
    let shares_numbers = keys.windows(2).any(|pair| pair[0].0 == pair[1].0);
    if shares_numbers
        && keys.windows(2).all(|pair| pair[0] != pair[1])
        && snapshots.iter().all(|each| names.is_numbered(each))
    {
        snapshots.sort_by_cached_key(|snapshot| (numbers(&snapshot.label), kind(snapshot)));
    }
}

/// A snapshot with no time stays behind the one before it. Returns whether anything moved.
fn sort_by_time(snapshots: &mut Vec<Snapshot>) -> bool {
    let mut latest = None;
    let timed = std::mem::take(snapshots).into_iter().map(|snapshot| {
        // Plans give whole seconds, so a log's fraction must not put it after the next plan.
        latest = snapshot.time.map(|time| time.timestamp()).or(latest);
        (latest, snapshot)
    });
    let mut timed: Vec<_> = timed.collect();
    let moved = !timed.is_sorted_by_key(|(time, _)| *time);
    timed.sort_by_key(|(time, _)| *time);
    snapshots.extend(timed.into_iter().map(|(_, snapshot)| snapshot));
    moved
}

/// States change places among themselves, and all else stays where it is.
pub fn sort_by_serial(snapshots: &mut [Snapshot]) {
    let mut slots: Vec<_> = snapshots.iter_mut().filter(|snapshot| snapshot.serial().is_some()).collect();
    if !slots.is_sorted_by_key(|snapshot| snapshot.serial()) {
        let mut states: Vec<Snapshot> = slots.iter().map(|slot| (**slot).clone()).collect();
        states.sort_by_key(Snapshot::serial);
        slots.iter_mut().zip(states).for_each(|(slot, state)| **slot = state);
    }
}

/// Without a time, separate runs can be identical, so only neighbours count as copies.
fn drop_copies(snapshots: &mut Vec<Snapshot>) {
    let mut kept: Vec<Snapshot> = Vec::with_capacity(snapshots.len());
    for snapshot in snapshots.drain(..) {
        // Two nights print the same plan, word for word.
        let reach = if snapshot.time.is_some() { 8 } else { usize::from(!snapshot.is_printed()) };
        if !kept.iter().rev().take(reach).any(|other| other.time == snapshot.time && other.content == snapshot.content)
        {
            kept.push(snapshot);
        }
    }
    *snapshots = kept;
}
