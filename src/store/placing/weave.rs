//! Merges snapshots whose place is not known into those whose place is, so that the least is left unexplained.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry as Slot;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::outlook::{self, Outlooks};
use super::{Group, is_log, is_plan, serial};
use crate::snapshot::Content;
use crate::store::{Kind, Stored};

/// What speaks against an order, the weightiest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    /// Snapshots that stand against the serials, or after something that was made after they were recorded.
    impossible: usize,
    /// Attributes that change with no plan to account for it, and applies of what was not planned.
    unexplained: usize,
    /// Departures from the usual run: a plan, the log of all of it, and the state that it led to.
    unusual: usize,
    /// How far snapshots are from their place in the order of recording.
    moved: usize,
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            impossible: self.impossible + other.impossible,
            unexplained: self.unexplained + other.unexplained,
            unusual: self.unusual + other.unusual,
            moved: self.moved + other.moved,
        }
    }
}

/// Gap `n` follows the first `n` fixed groups.
struct Gaps {
    possible: RangeInclusive<usize>,
    as_recorded: usize,
}

impl Gaps {
    /// The gap in which it was recorded, if what follows that had not been made yet.
    fn on_time(&self, fixed: usize) -> Option<usize> {
        Some(self.as_recorded).filter(|gap| gap == self.possible.end() && *gap < fixed)
    }
}

/// A group is known by its position in `groups`, where the fixed ones come first.
struct Loom<'a> {
    groups: &'a [Group],
    fixed: usize,
    outlooks: Outlooks<'a>,
    /// For each loose group.
    gaps: Vec<Gaps>,
}

/// Each list keeps its own order, unless the loose ones are states without serials that fit better in another.
pub fn weave(mut fixed: Vec<Group>, mut loose: Vec<Group>) -> Vec<Stored> {
    // What a pipeline records after every plan is already in place, so only the stretches between need a search.
    let on_time: Vec<_> = loose.iter().map(|group| gaps(&fixed, &group[0]).on_time(fixed.len())).collect();
    let mut stretches = Vec::new();
    for (at, around) in on_time.windows(3).enumerate().rev() {
        if let [Some(before), Some(gap), Some(after)] = *around
            && before < gap
            && gap < after
            && gap <= fixed.len()
        {
            stretches.push(search(fixed.split_off(gap), loose.split_off(at + 2)));
            stretches.extend(loose.pop());
        }
    }
    stretches.push(search(fixed, loose));
    stretches.into_iter().rev().flatten().collect()
}

fn search(mut groups: Vec<Group>, loose: Vec<Group>) -> Vec<Stored> {
    let fixed = groups.len();
    groups.extend(loose);
    if fixed == 0 || fixed == groups.len() {
        return groups.into_iter().flatten().collect();
    }
    let contents: Vec<_> = groups.iter().map(|group| &group[0].snapshot.content).collect();
    let gaps = groups[fixed..].iter().map(|loose| gaps(&groups[..fixed], &loose[0])).collect();
    let loom = Loom { groups: &groups, fixed, outlooks: Outlooks::of(&contents), gaps };
    let mut best = loom.cheapest(&(fixed..groups.len()).collect::<Vec<_>>());
    if groups[fixed..].iter().all(|group| group[0].entry.kind == Kind::State && serial(&group[0]).is_none())
        && best.0 > (Cost { moved: usize::MAX, ..loom.cheapest(&[]).0 })
        && let Some(other) = loom.by_content().map(|order| loom.cheapest(&order))
        && (Cost { moved: usize::MAX, ..other.0 }) < best.0
    {
        best = other;
    }
    best.1.into_iter().flat_map(|at| std::mem::take(&mut groups[at])).collect()
}

fn gaps(fixed: &[Group], loose: &Stored) -> Gaps {
    let after_last =
        |test: &dyn Fn(&Stored) -> bool| fixed.iter().rposition(|group| test(&group[0])).map_or(0, |at| at + 1);
    let serials = |other: &Stored| serial(other).zip(serial(loose));
    let is_recorded_before = |other: &Stored| other.entry.sequence < loose.entry.sequence;
    let is_later = |other: &Stored| {
        serials(other).is_some_and(|(theirs, ours)| theirs > ours)
            || (other.snapshot.time.is_some() && other.entry.time > loose.entry.time && !is_recorded_before(other))
    };
    let first = after_last(&|other| serials(other).is_some_and(|(theirs, ours)| theirs < ours));
    let last = fixed.iter().position(|group| is_later(&group[0])).unwrap_or(fixed.len());
    Gaps { possible: first..=last.max(first), as_recorded: after_last(&is_recorded_before) }
}

impl Loom<'_> {
    /// An A* search. A point is how many fixed and loose groups have been taken, and which came last.
    fn cheapest(&self, loose: &[usize]) -> (Cost, Vec<usize>) {
        // A state explains nothing, so what is unexplained between the fixed groups ahead will stay so.
        let only_states = loose.iter().all(|at| self.groups[*at][0].entry.kind == Kind::State);
        let mut ahead = vec![0; self.fixed];
        for at in (1..self.fixed).rev().filter(|_| only_states) {
            ahead[at - 1] = ahead[at] + self.outlooks.unexplained(at - 1, at);
        }
        let candidate = |cost: Cost, (gap, taken, last), from| {
            let is_bounded = only_states && gap < self.fixed;
            let unexplained = if is_bounded { self.outlooks.unexplained(last, gap) + ahead[gap] } else { 0 };
            Reverse((cost + Cost { unexplained, ..Cost::default() }, cost, (gap, taken, Some(last)), from))
        };
        let start = (0, 0, None);
        let mut queue = BinaryHeap::from([Reverse((Cost::default(), Cost::default(), start, start))]);
        let mut came_from = HashMap::default();
        while let Some(Reverse((_, cost, point, from))) = queue.pop() {
            let Slot::Vacant(slot) = came_from.entry(point) else { continue };
            slot.insert(from);
            let (gap, taken, last) = point;
            if (gap, taken) == (self.fixed, loose.len()) {
                let way = std::iter::successors(Some(point), |point| came_from.get(point).copied());
                let mut order: Vec<usize> = way.map_while(|(.., last)| last).collect();
                order.reverse();
                return (cost, order);
            }
            if gap < self.fixed {
                queue.push(candidate(cost + self.step(last, gap), (gap + 1, taken, gap), point));
            }
            if let Some(&next) = loose.get(taken) {
                let cost = cost + self.step(last, next) + self.standing(next, gap);
                queue.push(candidate(cost, (gap, taken + 1, next), point));
            }
        }
        (Cost::default(), (0..self.groups.len()).collect())
    }

    fn standing(&self, loose: usize, gap: usize) -> Cost {
        let Gaps { possible, as_recorded } = &self.gaps[loose - self.fixed];
        Cost { impossible: usize::from(!possible.contains(&gap)), moved: gap.abs_diff(*as_recorded), ..Cost::default() }
    }

    fn step(&self, last: Option<usize>, next: usize) -> Cost {
        let content = |at: usize| &self.groups[at][0].snapshot.content;
        let unusual = match (last, content(next)) {
            (None, Content::State(_)) => 2,
            (Some(last), Content::State(_)) if is_plan(&self.groups[last][0]) => {
                let is_applied = self.groups[last].iter().any(|each| is_log(each) || each.entry.kind == Kind::Applied);
                usize::from(!is_applied) + usize::from(self.outlooks.looks_unapplied(last, next))
            }
            (Some(_), Content::State(_)) => 3,
            (Some(last), Content::Log(log)) => usize::from(matches!(content(last), Content::Plan(plan)
                if outlook::changing(plan).any(|address| !log.outcomes.contains_key(address)))),
            _ => 0,
        };
        let unexplained = last.map_or(0, |last| self.outlooks.unexplained(last, next))
            + outlook::unplanned(last.map(content), content(next));
        Cost { unexplained, unusual, ..Cost::default() }
    }

    /// The loose groups in the order of the plans that led to them, if each has a plan of its own that did.
    fn by_content(&self) -> Option<Vec<usize>> {
        let mut seats = std::collections::BTreeMap::new();
        for loose in self.fixed..self.groups.len() {
            let fits = |plan: &usize| {
                let onward = |from| if plan + 1 < self.fixed { self.outlooks.unexplained(from, plan + 1) } else { 0 };
                self.outlooks.unexplained(*plan, loose) + onward(loose) <= onward(*plan)
            };
            let free = (0..self.fixed).filter(|at| is_plan(&self.groups[*at][0]) && !seats.contains_key(at));
            let seat = free.filter(fits).min_by_key(|at| self.step(Some(*at), loose) + self.standing(loose, at + 1))?;
            seats.insert(seat, loose);
        }
        Some(seats.into_values().collect())
    }
}
