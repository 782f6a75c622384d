//! The typed result: a ruling with its facts, its roots and all that follows from them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};

use super::answer::Answer;
use super::changes::Evidence;
use super::changes::upstream::{self, Driver};
use super::facts::conflict::Clash;
use super::facts::{Fact, Observed, Part};
use super::fleet::InstanceId;
use super::guard;
use super::identity::{self, short_hash};
use super::judge::Ruling;
use super::judge::{self, Case};
use super::terms::Status;
use crate::compare::Edit;
use crate::snapshot::Name;

pub use identity::Identity;

/// One root cause with all that it disturbs.
pub struct Problem<'a> {
    pub identity: Identity,
    pub ruling: Ruling,
    /// The weightiest first, and never empty.
    pub facts: Vec<Fact<'a, Observed<'a>>>,
    /// Those at fault first.
    pub roots: Vec<Part<'a>>,
    /// What changes only as a consequence, and in which attributes.
    pub affected: BTreeMap<InstanceId, BTreeSet<Name>>,
    /// The first edge by which each consequence is reached.
    pub chain: Vec<Effect>,
}

impl<'a> Problem<'a> {
    /// Takes an audit log's word on whether another's write explains the returns.
    pub fn take_audit_log(&mut self, is_logged: Answer) {
        if let (Observed::Recurrence(seen), true) = (&self.facts[0].observed, is_logged != Answer::NotSeen) {
            judge::with_audit_log(&mut self.ruling, seen, is_logged);
        }
    }

    /// None unless it is a conflict.
    pub fn clashes(&self) -> impl Iterator<Item = &Clash<'a>> + Clone {
        let facts = self.facts.iter();
        facts.flat_map(
            |fact| if let Observed::Conflict(conflict) = &fact.observed { &conflict.clashes[..] } else { &[] },
        )
    }
}

/// A change that follows from one upstream.
#[derive(Clone)]
pub struct Effect {
    pub id: InstanceId,
    pub cause: Driver,
    runs: RangeInclusive<usize>,
    attribute: Option<Name>,
}

pub fn assemble<'a>(evidence: &'a Evidence, facts: Vec<Fact<'a, Observed<'a>>>) -> Vec<Problem<'a>> {
    let mut cases = judge::decide(facts);
    guard::reopen(evidence, &mut cases);
    let effects = effects(evidence, &cases);
    let open = cases.iter().filter(|case| case.ruling.is_open_alarm());
    let alarmed = open.flat_map(|case| &case.facts).flat_map(|fact| &fact.parts).map(|part| part.id).collect();
    let problem = |Case { ruling, facts }: Case<'a>| {
        let roots = roots(evidence, &facts);
        let (affected, chain) = consequences(&roots, &effects, &alarmed);
        Problem { identity: identity::identify(evidence, &facts, &roots), ruling, facts, roots, affected, chain }
    };
    let mut problems: Vec<Problem> = cases.into_iter().map(problem).collect();
    // Where two would have one id, the one that is still open keeps it.
    problems.sort_by_key(|problem| problem.ruling.status == Status::Resolved);
    let mut taken = HashSet::default();
    for Problem { identity, .. } in &mut problems {
        let mut id = identity.id.clone();
        while !taken.insert(id.clone()) {
            id = short_hash(&[&id]);
        }
        if id != identity.id {
            (identity.keys, identity.id) = ([id.clone()].into(), id);
        }
    }
    problems
}

fn roots<'a>(evidence: &Evidence, facts: &[Fact<'a, Observed<'a>>]) -> Vec<Part<'a>> {
    let mut by_id: BTreeMap<InstanceId, Part> = BTreeMap::new();
    let mut by_path: HashMap<_, Vec<&Edit>> = HashMap::default();
    for part in facts.iter().flat_map(|fact| &fact.parts) {
        let root = by_id.entry(part.id).or_insert_with(|| Part { is_victim: true, ..Part::new(part.id) });
        root.is_victim &= part.is_victim;
        root.attributes.extend(part.attributes.iter().cloned());
        root.runs.extend(part.runs.iter().cloned());
        for edit in &part.edits {
            let known = by_path.entry((part.id, &edit.path)).or_default();
            if !known.iter().any(|known| known.same_as(edit)) {
                known.push(edit);
                root.edits.push(edit.clone());
            }
        }
    }
    let mut roots: Vec<_> = by_id.into_values().collect();
    if roots.iter().all(|root| root.runs.is_empty()) {
        roots.iter_mut().for_each(|root| root.runs.extend(evidence.plans_of(root.id).next_back().map(|run| run..=run)));
    }
    let first_address = |root: &Part| evidence.instance(root.id).addresses().next().map(|address| address.as_str());
    roots.sort_by_key(|root| (root.is_victim, &evidence.history(root.id.workspace).name, first_address(root)));
    roots
}

/// By the instance that causes them. Those of an impure value that has not been applied yet must be foreseen.
fn effects(evidence: &Evidence, cases: &[Case]) -> HashMap<InstanceId, Vec<Effect>> {
    let is_unapplied =
        |fact: &&Fact<Observed>| matches!(&fact.observed, Observed::Impurity(seen) if seen.series.is_none());
    let facts = cases.iter().flat_map(|case| &case.facts);
    let to_foresee: BTreeSet<usize> = facts.filter(is_unapplied).map(|fact| fact.parts[0].id.workspace).collect();
    let mut effects: HashMap<InstanceId, Vec<Effect>> = HashMap::default();
    let mut add = |effect: Effect| effects.entry(effect.cause.id).or_default().push(effect);
    for (id, series) in evidence.series() {
        for each in &series.occurrences {
            let (runs, attribute) = (each.first..=each.last, series.path().first().cloned());
            each.drivers.iter().for_each(|cause| {
                add(Effect { id, cause: cause.clone(), runs: runs.clone(), attribute: attribute.clone() })
            });
        }
    }
    for id in to_foresee.into_iter().flat_map(|workspace| evidence.ids_in(workspace)) {
        for (attribute, cause) in
            evidence.changes(id).steps.last().into_iter().flat_map(|step| upstream::foreseen(evidence, id, step))
        {
            add(Effect { id, runs: cause.run..=cause.run, cause, attribute });
        }
    }
    effects
}

/// What follows from the roots in the runs in which they act.
/// An instance that recurs for a reason of its own is a problem of its own, and is not listed.
fn consequences(
    roots: &[Part],
    effects: &HashMap<InstanceId, Vec<Effect>>,
    alarmed: &HashSet<InstanceId>,
) -> (BTreeMap<InstanceId, BTreeSet<Name>>, Vec<Effect>) {
    let mut runs: HashMap<_, _> = roots.iter().map(|root| (root.id, root.runs.clone())).collect();
    let own: HashSet<_> = roots.iter().map(|root| root.id).collect();
    let mut queue: VecDeque<_> = roots.iter().map(|root| root.id).collect();
    let (mut affected, mut chain) = (BTreeMap::<_, BTreeSet<Name>>::new(), Vec::new());
    while let Some(id) = queue.pop_front() {
        let acting: HashSet<usize> = runs.get(&id).into_iter().flatten().cloned().flatten().collect();
        for effect in effects.get(&id).into_iter().flatten() {
            // Each workspace numbers its own runs.
            let in_its_runs = effect.runs.clone().filter(|_| effect.id.workspace == id.workspace);
            if own.contains(&effect.id) || !in_its_runs.chain([effect.cause.run]).any(|run| acting.contains(&run)) {
                continue;
            } else if !runs.contains_key(&effect.id) {
                queue.push_back(effect.id);
                chain.push(effect.clone());
            }
            runs.entry(effect.id).or_default().push(effect.runs.clone());
            if !alarmed.contains(&effect.id) {
                affected.entry(effect.id).or_default().extend(effect.attribute.clone());
            }
        }
    }
    (affected, chain)
}
