//! How well one snapshot follows on from another: a plan starts from a state, and leaves that one or the one it wants.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use crate::snapshot::{Action, Address, Content, Plan, Value};

/// Snapshots that differ in this many attributes are simply far apart, which spares comparing the rest.
const FAR: usize = 64;

type Objects<'a> = HashMap<&'a str, &'a Value>;

/// The managed objects before and after a snapshot. It lists only those that differ from the common ones.
pub struct Sides<'a> {
    prior: Objects<'a>,
    desired: Objects<'a>,
    /// An old plan shows the refreshed objects only, so the prior ones may be those that it goes back to.
    hides_drift: bool,
}

pub struct Distances<'a> {
    /// A log has none.
    each: Vec<Option<Sides<'a>>>,
    common: Objects<'a>,
    /// Attributes on which no state agrees with any plan. They may just be written differently.
    incomparable: HashSet<(&'a str, &'a str)>,
    measured: RefCell<HashMap<(usize, usize), usize>>,
}

impl<'a> Distances<'a> {
    pub fn of(contents: &[&'a Content]) -> Self {
        let common = contents.iter().rev().find_map(|content| sides(content)).map(|[prior, _]| prior);
        let common = common.unwrap_or_default();
        let (mut in_plans, mut in_states) = (HashMap::default(), HashMap::default());
        let mut each = Vec::new();
        for content in contents {
            let context = if let Content::Plan(plan) = content { Some(&plan.context) } else { None };
            let seen: &mut HashMap<&str, Vec<&Value>> = if context.is_some() { &mut in_plans } else { &mut in_states };
            let mut shorten = |mut objects: Objects<'a>| {
                for (address, value) in objects.iter().filter(|(_, value)| !value.is_null()) {
                    let values = seen.entry(address).or_default();
                    if !values.iter().rev().take(2).any(|known| known == value) {
                        values.push(value);
                    }
                }
                let absent = if context.is_some_and(|plan| plan.partial) { &Value::Unknown } else { &Value::Null };
                common.keys().for_each(|address| _ = objects.entry(address).or_insert(absent));
                objects.into_iter().filter(|(address, value)| common.get(address) != Some(value)).collect()
            };
            each.push(sides(content).map(|[prior, desired]| Sides {
                prior: shorten(prior),
                desired: shorten(desired),
                hides_drift: context.is_some_and(|plan| !plan.reports_drift),
            }));
        }
        let mut incomparable = HashSet::default();
        for (address, states) in &in_states {
            let Some(plans) = in_plans.get(address).filter(|plans| *plans != states) else { continue };
            let names: HashSet<&str> = states.iter().chain(plans).flat_map(|value| names(value)).collect();
            let is_comparable = |name: &str| {
                let mut known = plans.iter().map(|plan| plan.get(name)).filter(|value| !value.has_unknown());
                known.any(|value| states.iter().any(|state| agree(value, state.get(name))))
            };
            incomparable.extend(names.into_iter().filter(|name| !is_comparable(name)).map(|name| (*address, name)));
        }
        Self { each, common, incomparable, measured: RefCell::default() }
    }

    /// How many attributes would have to change unseen between the two.
    pub fn unexplained(&self, earlier: usize, later: usize) -> usize {
        let (Some(end), Some(start)) = (&self.each[earlier], &self.each[later]) else { return 0 };
        let starts = &[&start.prior, &start.desired][..1 + usize::from(start.hides_drift)];
        let measure = || self.distance(&[&end.prior, &end.desired], starts);
        *self.measured.borrow_mut().entry((earlier, later)).or_insert_with(measure)
    }

    /// Whether the later one is nearer to what the plan found than to what it wants.
    pub fn looks_unapplied(&self, plan: usize, later: usize) -> bool {
        let is_near = self.unexplained(plan, later) < FAR;
        let (Some(plan), Some(later), true) = (&self.each[plan], &self.each[later], is_near) else { return false };
        self.distance(&[&plan.prior], &[&later.prior]) < self.distance(&[&plan.desired], &[&later.prior])
    }

    /// Each object is taken from whichever of the alternatives are nearest.
    fn distance(&self, ends: &[&Objects<'a>], starts: &[&Objects<'a>]) -> usize {
        let mut seen = HashSet::default();
        let addresses = ends.iter().chain(starts).flat_map(|objects| objects.keys().copied());
        let nearest = |address: &str| {
            let value =
                |objects: &Objects<'a>| *objects.get(address).or(self.common.get(address)).unwrap_or(&&Value::Null);
            let pairs = ends.iter().flat_map(|end| starts.iter().map(move |start| (end, start)));
            pairs.map(|(end, start)| self.differences(address, value(end), value(start))).min()
        };
        let mut each = addresses.filter(|address| seen.insert(*address)).filter_map(nearest);
        each.try_fold(0, |sum, count| Some(sum + count).filter(|sum| *sum < FAR)).unwrap_or(FAR)
    }

    fn differences(&self, address: &str, a: &Value, b: &Value) -> usize {
        match (a, b) {
            _ if a == b => 0,
            (Value::Unknown, _) | (_, Value::Unknown) => 0,
            (Value::Null, object) | (object, Value::Null) => 1 + object.entries().len(),
            _ => (names(a).chain(names(b).filter(|name| a.get(name).is_null())))
                .filter(|name| !agree(a.get(name), b.get(name)) && !self.incomparable.contains(&(address, *name)))
                .count(),
        }
    }
}

fn names(value: &Value) -> impl Iterator<Item = &str> {
    value.entries().iter().map(|(name, _)| &**name)
}

/// Snapshots that were recorded apart may be redacted differently, so a secret differs only from one under the same
/// key.
fn agree(a: &Value, b: &Value) -> bool {
    let within = |a: &[Value], b: &[Value]| {
        let exact: HashSet<&Value> = b.iter().collect();
        a.iter().all(|one| exact.contains(one) || b.iter().any(|other| agree(one, other)))
    };
    match (a, b) {
        _ if a == b => true,
        (Value::Secret(a), Value::Secret(b)) => a.key_id != b.key_id,
        (Value::Unknown | Value::Secret(_), _) | (_, Value::Unknown | Value::Secret(_)) => true,
        (Value::List(a), Value::List(b)) => within(a, b) && within(b, a),
        (Value::Map(_), Value::Map(_)) => (names(a).chain(names(b).filter(|name| a.get(name).is_null())))
            .all(|name| name.starts_with(Value::REDACTED_KEY) || agree(a.get(name), b.get(name))),
        _ => a.is_blank() && b.is_blank(),
    }
}

/// The prior objects and the desired ones.
fn sides(content: &Content) -> Option<[Objects<'_>; 2]> {
    let resources = match content {
        Content::Plan(plan) => &plan.prior,
        Content::State(state) => &state.resources,
        Content::Log(_) | Content::Applied => return None,
    };
    let current = resources.iter().filter(|each| each.address.managed && !each.deposed);
    let mut prior: Objects = current.map(|each| (each.address.as_str(), &each.value)).collect();
    let mut desired = prior.clone();
    if let Content::Plan(Plan { changes, drift, .. }) = content {
        let [changes, drift] =
            [changes, drift].map(|list| list.iter().filter(|each| each.address.managed && !each.deposed));
        desired.extend(changes.clone().map(|each| (each.address.as_str(), &each.after)));
        prior.extend(changes.clone().chain(drift).map(|each| (each.address.as_str(), &each.before)));
        let moves = changes.filter_map(|each| Some((each.moved_from.as_deref().map(Address::as_str)?, &each.address)));
        let moved: Vec<_> = moves.filter_map(|(from, to)| Some((from, prior.remove(to.as_str())?))).collect();
        prior.extend(moved);
    }
    Some([prior, desired])
}

/// For a log, how much of it is not the apply of the snapshot before it. For anything else, nothing.
pub fn unplanned(before: Option<&Content>, log: &Content) -> usize {
    match (before, log) {
        (Some(Content::Plan(plan)), Content::Log(log)) => {
            let planned: HashSet<&str> = changing(plan).collect();
            log.outcomes.keys().filter(|address| !planned.contains(address.as_str())).count()
        }
        (_, Content::Log(log)) => 1 + log.outcomes.len(),
        _ => 0,
    }
}

pub fn changing(plan: &Plan) -> impl Iterator<Item = &str> {
    let changes = plan.changes.iter().filter(|change| change.address.managed && change.action != Action::NoOp);
    changes.map(|change| change.address.as_str())
}
