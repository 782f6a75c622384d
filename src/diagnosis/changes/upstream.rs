//! Walks from a change to the changes upstream that account for it.

use super::step::Step;
use super::target::{Target, Targeted};
use crate::compare::{Edit, diff, same};
use crate::diagnosis::attribute::{Role, names_another_object};
use crate::diagnosis::fleet::{Fleet, InstanceId};
use crate::graph::{DEPENDS_ON, REPETITION, REPLACE_TRIGGERED_BY, Trace};
use crate::history::Seen;
use crate::snapshot::patterns::{self, Generated};
use crate::snapshot::{Action, Address, Name, Reason, Value};

/// A block with thousands of changing instances would otherwise be listed for each of its consumers.
const MOST_DRIVERS: usize = 8;

#[derive(Clone)]
pub struct Driver {
    pub id: InstanceId,
    /// The run in which the upstream instance changes.
    pub run: usize,
    pub via: Vec<String>,
}

pub fn drivers(fleet: &Fleet, id: InstanceId, step: &Step, targeted: &Targeted) -> Vec<Driver> {
    let (edit, drifted) = (&targeted.edit, targeted.drifted);
    let walk = Walk { fleet, id, run: step.first };
    match (&targeted.target, edit.attribute()) {
        (Target::Attribute(_), Some(attribute)) if edit.is_unknown() => {
            let found = or_else(walk.source_of_unknown(attribute), || walk.by_its_old_value(edit));
            or_else(found, || walk.beside_it_in_a_paste(edit))
        }
        (Target::Attribute(_), Some(attribute))
            if fleet.history(id.workspace).is_printed(step.first) && edit.added.iter().any(Value::is_known_secret) =>
        {
            walk.through(&walk.trace(attribute), may_yield_unknown)
        }
        (Target::Attribute(path), Some(attribute)) if !drifted => {
            let before = step.previous.map(|run| fleet.seen(id, run).desired().at(path));
            // A desired value that stands still follows nothing.
            let moved = before.is_none_or(|before| !same(&before, &step.desired.at(path)));
            let trace = if moved { walk.trace(attribute) } else { Default::default() };
            or_else(walk.through(&trace, changes_value), || walk.in_other_units(&trace))
        }
        (Target::Whole, _) if step.action == Action::Read => {
            or_else(walk.cause_of_deferral(), || walk.beside_it_in_a_paste(edit))
        }
        (Target::Whole, _) if step.reason == Reason::Triggered => {
            or_else(walk.through(&walk.trace(REPLACE_TRIGGERED_BY), changes_named_part), || {
                walk.by_dependencies(REPLACE_TRIGGERED_BY, changes)
            })
        }
        (Target::Whole, _) if step.reason == Reason::None => {
            walk.by_dependencies("", |seen, _| seen.action() != Action::NoOp && seen.desired().get("id").has_unknown())
        }
        // Replacing a parent takes its children with it, and the next plan finds them gone.
        (Target::Creation, _) if drifted => {
            let earlier = step.previous.map(|run| Walk { fleet, id, run });
            earlier.map_or_else(Vec::new, |walk| walk.by_dependencies("", |seen, _| seen.action() == Action::Replace))
        }
        _ => Vec::new(),
    }
}

/// What would make an instance change again once this step has created it, by attribute.
pub fn foreseen(fleet: &Fleet, id: InstanceId, step: &Step) -> Vec<(Option<Name>, Driver)> {
    if step.action != Action::Create {
        return Vec::new();
    }
    let walk = Walk { fleet, id, run: step.last };
    let triggers = walk.through(&walk.trace(REPLACE_TRIGGERED_BY), changes);
    let mut found: Vec<_> = triggers
        .into_iter()
        .map(|driver| (None, Driver { via: vec![REPLACE_TRIGGERED_BY.to_owned()], ..driver }))
        .collect();
    let block = fleet.block(id, step.last);
    for (name, _) in step
        .desired
        .entries()
        .iter()
        .filter(|(name, value)| value.has_unknown() && !block.is_some_and(|block| block.ignores(&[name])))
    {
        // An update keeps its id, so only a reference to an argument that is unknown carries the change on.
        let trace = walk.trace(name);
        let carries = |driver: &Driver| {
            let upstream = fleet.block(driver.id, step.last).into_iter().flat_map(|block| block.arguments.keys());
            let referred: Vec<_> = trace.origins.iter().filter_map(|origin| origin.attribute.as_ref()).collect();
            let desired = fleet.seen(driver.id, step.last).desired();
            !fleet.address(driver.id).managed
                || upstream.filter(|name| desired.get(name).has_unknown()).any(|name| {
                    referred.contains(&name)
                        || fleet.attributes(driver.id, step.last).role(&[name.as_str().into()]) == Role::Trigger
                })
        };
        found.extend(
            walk.through(&trace, yields_unknown).into_iter().filter(carries).map(|driver| (Some(name.clone()), driver)),
        );
    }
    found
}

/// The one instance that an argument is an attribute of, and that attribute if it names another object than the
/// instance.
pub fn pointer(fleet: &Fleet, id: InstanceId, run: usize, argument: &str) -> Option<(InstanceId, Option<String>)> {
    let trace = fleet.trace(id, run, argument);
    let [origin] = &trace.origins[..] else { return None };
    // A `name` is commonly built around a reference, which a plan does not show.
    let is_sure =
        origin.verbatim && trace.opaque.is_empty() && (argument != "name" || fleet.block(id, run)?.place.is_some());
    let mut candidates = fleet.instances_of(id, origin).filter(|other| fleet.instance(*other).is_planned(run));
    let first = candidates.next().filter(|_| is_sure)?;
    let keys = |address: &'_ Address| {
        address.modules.iter().filter_map(|step| step.key.clone()).chain(address.key.clone()).collect::<Vec<_>>()
    };
    let shares_key = keys(fleet.address(first)).last().is_some_and(|key| keys(fleet.address(id)).contains(key));
    let names_another = |name: &String| names_another_object(&fleet.address(first).resource_type, name);
    (shares_key || candidates.all(|other| other == first))
        .then(|| (first, origin.attribute.clone().filter(names_another)))
}

/// Tests what a plan does to an upstream instance, given the attribute that is referred to.
type Test = fn(&Seen, Option<&str>) -> bool;

fn changes(seen: &Seen, _: Option<&str>) -> bool {
    !matches!(seen.action(), Action::NoOp | Action::Read)
}

fn yields_unknown(seen: &Seen, attribute: Option<&str>) -> bool {
    let desired = attribute.map_or(seen.desired(), |name| seen.desired().get(name));
    seen.action() != Action::NoOp && (desired.has_unknown() || seen.action() == Action::Read)
}

/// A log prints a sensitive value that is unknown like any other.
fn may_yield_unknown(seen: &Seen, attribute: Option<&str>) -> bool {
    let is_sensitive = attribute.is_some_and(|name| seen.desired().get(name).is_known_secret());
    yields_unknown(seen, attribute) || (is_sensitive && changes_value(seen, attribute))
}

fn changes_value(seen: &Seen, attribute: Option<&str>) -> bool {
    changes(seen, None) && attribute.is_some_and(|name| !same(seen.live().get(name), seen.desired().get(name)))
}

fn changes_named_part(seen: &Seen, attribute: Option<&str>) -> bool {
    if attribute.is_some() { changes_value(seen, attribute) } else { changes(seen, None) }
}

fn or_else(drivers: Vec<Driver>, others: impl FnOnce() -> Vec<Driver>) -> Vec<Driver> {
    if drivers.is_empty() { others() } else { drivers }
}

struct Walk<'a, 'b> {
    fleet: &'a Fleet<'b>,
    id: InstanceId,
    run: usize,
}

impl Walk<'_, '_> {
    fn trace(&self, argument: &str) -> std::sync::Arc<Trace> {
        self.fleet.trace(self.id, self.run, argument)
    }

    fn has_source(&self) -> bool {
        self.fleet.block(self.id, self.run).is_some_and(|block| block.place.is_some())
    }

    fn source_of_unknown(&self, attribute: &str) -> Vec<Driver> {
        let trace = self.trace(attribute);
        if !trace.impure.is_empty() {
            return Vec::new();
        }
        let is_printed = self.fleet.history(self.id.workspace).is_printed(self.run);
        or_else(self.through(&trace, if is_printed { may_yield_unknown } else { yields_unknown }), || {
            let argument = self.fleet.block(self.id, self.run).and_then(|block| block.arguments.get(attribute));
            let may_have_dynamic_block =
                matches!(self.fleet.seen(self.id, self.run).desired().get(attribute), Value::List(_));
            let may_hide_references =
                !trace.opaque.is_empty() || (!self.has_source() && (argument.is_none() || may_have_dynamic_block));
            if may_hide_references { self.hidden(trace.opaque.first().map_or("", String::as_str)) } else { Vec::new() }
        })
    }

    /// A log has no references. A value that was the id of an object that this plan replaces follows that object.
    fn by_its_old_value(&self, edit: &Edit) -> Vec<Driver> {
        let is_blind = self.fleet.history(self.id.workspace).is_printed(self.run) && !self.has_source();
        let old = edit.removed.iter().filter_map(Value::text).filter(|text| is_blind && patterns::is_unique(text));
        let holders = old.filter_map(|text| self.fleet.replaced_with_id(self.id.workspace, text));
        let is_replaced =
            |other: &InstanceId| *other != self.id && self.fleet.seen(*other, self.run).action() == Action::Replace;
        holders.filter(is_replaced).take(MOST_DRIVERS).map(|id| self.driver(id, "")).collect()
    }

    /// A paste has no references. An unknown value that held no time is taken to follow a resource that has a
    /// known change, or a read that is put off.
    fn beside_it_in_a_paste(&self, edit: &Edit) -> Vec<Driver> {
        let history = self.fleet.history(self.id.workspace);
        let is_a_paste = history.is_printed(self.run) && history.runs.last().is_some_and(|run| run.is_assumed);
        let has_a_known_change = |other: &InstanceId| {
            let seen = self.fleet.seen(*other, self.run);
            let is_put_off = seen.action() == Action::Read && self.fleet.address(self.id).managed;
            *other != self.id
                && (is_put_off
                    || diff(seen.live(), seen.desired())
                        .iter()
                        .any(|edit| !edit.is_unknown() && !edit.removed.is_empty()))
        };
        let may_follow =
            is_a_paste && !self.has_source() && edit.removed.iter().all(|old| old.look() != Some(Generated::Time));
        let others = self.fleet.ids_in(self.id.workspace).take_while(|_| may_follow);
        others.filter(has_a_known_change).take(1).map(|id| self.driver(id, "")).collect()
    }

    /// A data source waits for the apply if an argument is unknown, or if what it depends on is to change.
    fn cause_of_deferral(&self) -> Vec<Driver> {
        let arguments = self.fleet.block(self.id, self.run).into_iter().flat_map(|block| block.arguments.keys());
        let traces: Vec<_> = arguments.map(String::as_str).chain([REPETITION]).map(|name| self.trace(name)).collect();
        if traces.iter().any(|trace| !trace.impure.is_empty()) {
            return Vec::new();
        }
        let mut found: Vec<_> = traces.iter().flat_map(|trace| self.through(trace, yields_unknown)).collect();
        found.extend(
            self.through(&self.trace(DEPENDS_ON), changes)
                .into_iter()
                .map(|driver| Driver { via: vec![DEPENDS_ON.to_owned()], ..driver }),
        );
        let found = or_else(found, || traces.iter().flat_map(|trace| self.through(trace, changes)).collect());
        or_else(found, || if self.has_source() { Vec::new() } else { self.hidden("") })
    }

    fn through(&self, trace: &Trace, test: Test) -> Vec<Driver> {
        let mut found = Vec::new();
        for origin in &trace.origins {
            let instances = self.fleet.instances_of(self.id, origin);
            let driving = instances.filter(|other| {
                *other != self.id && test(self.fleet.seen(*other, self.run), origin.attribute.as_deref())
            });
            let own_key = &self.fleet.address(self.id).key;
            for id in driving.take(MOST_DRIVERS) {
                found.push(Driver { id, run: self.run, via: origin.via.clone() });
                if own_key.is_some() && self.fleet.address(id).key == *own_key {
                    break;
                }
            }
        }
        found
    }

    /// An output is stored by an apply, so the change behind it is in the other unit's plan before this one.
    fn in_other_units(&self, trace: &Trace) -> Vec<Driver> {
        let (fleet, mut found) = (self.fleet, Vec::new());
        for (unit, output) in &trace.dependencies {
            let is_it = |at: &usize| fleet.source(*at).is_some_and(|source| source.is_unit_in(unit));
            let Some(workspace) = (0..fleet.workspace_count()).find(is_it) else { continue };
            let Some(latest) = fleet.history(workspace).plans().next_back() else { continue };
            for origin in &fleet.trace_output(workspace, latest, output).origins {
                let Some(id) = origin.instance.as_ref().and_then(|address| fleet.find(workspace, address)) else {
                    continue;
                };
                let beside = fleet.plan_beside(id, self.id, self.run);
                let runs = fleet.plans_of(id).rev().skip_while(|run| Some(*run) != beside).take(2);
                let run = runs.into_iter().find(|run| changes_value(fleet.seen(id, *run), origin.attribute.as_deref()));
                found.extend(run.map(|run| Driver { id, run, via: vec![format!("output.{output}")] }));
            }
        }
        found
    }

    /// Stored dependencies pass through locals and dynamic blocks, but name no attribute and include
    /// ordering. The plan's list of relevant attributes narrows them down.
    fn hidden(&self, via: &str) -> Vec<Driver> {
        let relevant =
            self.fleet.history(self.id.workspace).runs[self.run].plan.as_ref().map_or(&[][..], |plan| &plan.relevant);
        let feeds_a_change = |driver: &Driver| {
            let (address, seen) = (self.fleet.address(driver.id).as_str(), self.fleet.seen(driver.id, self.run));
            let without_key = self
                .fleet
                .address(driver.id)
                .key
                .as_ref()
                .map_or(address, |key| &address[..address.len() - key.to_string().len()]);
            let entries = [address, without_key].into_iter().flat_map(|name| {
                relevant[relevant.partition_point(|(resource, _)| resource.as_str() < name)..]
                    .iter()
                    .take_while(move |(resource, _)| resource == name)
            });
            seen.action() != Action::Update
                || relevant.is_empty()
                || entries.into_iter().any(|(_, attribute)| yields_unknown(seen, attribute.as_deref()))
        };
        let found = match self.fleet.seen(self.id, self.run).prior {
            Some(_) => self.by_dependencies(via, yields_unknown),
            None => {
                let own = self.fleet.address(self.id).block();
                let is_downstream = |id: InstanceId| {
                    self.fleet
                        .seen(id, self.run)
                        .prior
                        .as_ref()
                        .is_some_and(|prior| prior.dependencies.iter().any(|block| block == own))
                };
                let named = relevant.iter().filter_map(|(resource, _)| Address::parse(resource)).collect::<Vec<_>>();
                let ids = named.iter().flat_map(|address| self.fleet.nearby(self.id, address.block(), 0));
                let ids = ids.filter(|id| {
                    *id != self.id && !is_downstream(*id) && yields_unknown(self.fleet.seen(*id, self.run), None)
                });
                ids.take(MOST_DRIVERS).map(|id| self.driver(id, via)).collect()
            }
        };
        found.into_iter().filter(feeds_a_change).collect()
    }

    fn by_dependencies(&self, via: &str, test: Test) -> Vec<Driver> {
        let Some(prior) = &self.fleet.seen(self.id, self.run).prior else { return Vec::new() };
        let modules = &self.fleet.address(self.id).modules;
        let driving = prior.dependencies.iter().flat_map(|block| {
            let shared = Address::parse(block)
                .map_or(0, |other| other.modules.iter().zip(modules).take_while(|(a, b)| a.name == b.name).count());
            let instances = self.fleet.nearby(self.id, block, shared);
            instances
                .filter(move |other| *other != self.id && test(self.fleet.seen(*other, self.run), None))
                .take(MOST_DRIVERS)
        });
        driving.map(|id| self.driver(id, via)).collect()
    }

    fn driver(&self, id: InstanceId, via: &str) -> Driver {
        Driver { id, run: self.run, via: (!via.is_empty()).then(|| via.to_owned()).into_iter().collect() }
    }
}
