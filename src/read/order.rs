//! Puts one workspace's snapshots in the order in which they were made. They arrive in natural name order.

use std::path::Path;

use super::Recording;
use crate::snapshot::{Content, Snapshot};

pub fn arrange(recording: &mut Recording, errors: &mut Vec<String>, warnings: &mut Vec<String>) {
    let snapshots = &mut recording.snapshots;
    keep_one_lineage(snapshots, errors);
    group_by_number(snapshots);
    let moved = sort_by_time(snapshots);
    sort_by_serial(snapshots);
    drop_copies(snapshots);

    let untimed = || snapshots.iter().filter(|snapshot| snapshot.time.is_none());
    let only_states = snapshots.iter().all(|snapshot| snapshot.serial().is_some());
    let in_one_file = snapshots.windows(2).all(|pair| pair[0].label == pair[1].label);
    let doubtful = untimed().find(|snapshot| moved || !is_numbered(snapshot));
    // A lone state is commonly the current one, and its name sorts where it may.
    let lone_state = untimed().count() == 1 && untimed().all(|snapshot| kind(snapshot) == 2) && !moved;
    if let Some(snapshot) = doubtful.filter(|_| !only_states && !in_one_file && !lone_state) {
        warnings.push(format!(
            "{}: it holds no timestamp and its name does not place it, so the order of workspace {} is in doubt. \
             Start the file names with a run number or a date",
            snapshot.label, recording.name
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
                "{}: has another lineage than {example}, so it is a state of another workspace. \
                 Give each workspace a directory of its own, and run `tfflap analyze` on their parent",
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

fn stem(snapshot: &Snapshot) -> &str {
    Path::new(&snapshot.label).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn numbers(text: &str) -> Vec<u128> {
    text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Whether the name holds a number that is not part of a commit hash.
fn is_numbered(snapshot: &Snapshot) -> bool {
    let is_hash = |word: &str| {
        word.len() >= 7 && word.chars().all(|letter| letter.is_ascii_hexdigit()) && word.contains(char::is_alphabetic)
    };
    let has_hash = stem(snapshot).split(|letter: char| !letter.is_alphanumeric()).next().is_some_and(is_hash);
    !has_hash && !numbers(&snapshot.label).is_empty()
}

/// `plan-1`, `apply-1` and `state-1` are one run, although their names sort apart.
fn group_by_number(snapshots: &mut [Snapshot]) {
    let mut keys: Vec<_> = snapshots.iter().map(|snapshot| (numbers(&snapshot.label), kind(snapshot))).collect();
    keys.sort();
    let shares_numbers = keys.windows(2).any(|pair| pair[0].0 == pair[1].0);
    if shares_numbers && keys.windows(2).all(|pair| pair[0] != pair[1]) && snapshots.iter().all(is_numbered) {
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
        let reach = if snapshot.time.is_some() { 8 } else { 1 };
        if !kept.iter().rev().take(reach).any(|other| other.time == snapshot.time && other.content == snapshot.content)
        {
            kept.push(snapshot);
        }
    }
    *snapshots = kept;
}
