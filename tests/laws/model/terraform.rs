//! Refresh, plan and apply.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::api::Api;
use super::config::{Config, Expression, Resource};
use super::{ID, Object};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Keep,
    Create,
    Update,
    Replace,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub resource: Resource,
    pub previous_address: Option<String>,
    pub action: Action,
    pub stored: Option<Object>,
    pub live: Option<Object>,
    /// Without what is unknown.
    pub wanted: Object,
    pub unknown: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct OutputChange {
    pub expression: Expression,
    pub stored: Option<Json>,
    /// `None` if unknown.
    pub wanted: Option<Json>,
}

impl OutputChange {
    pub fn changes(&self) -> bool {
        self.wanted.is_none() || self.wanted != self.stored
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub output: Option<OutputChange>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.changes.iter().all(|change| change.action == Action::Keep && change.previous_address.is_none())
            && !self.output.as_ref().is_some_and(OutputChange::changes)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub serial: usize,
    /// Each resource's address and attributes, by its label.
    pub resources: BTreeMap<String, (String, Object)>,
    pub output: Option<Json>,
}

/// What an apply did with one resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    Failed,
    NotTargeted,
}

#[derive(Default)]
pub struct Workspace {
    pub config: Config,
    pub state: State,
}

impl Workspace {
    pub fn plan(&self, api: &Api) -> Plan {
        let mut changes = Vec::new();
        for resource in &self.config.resources {
            changes.push(self.plan_resource(resource, api, &changes));
        }
        let output = self.config.output.clone().map(|expression| OutputChange {
            stored: self.state.output.clone(),
            wanted: planned_value(&expression, &changes),
            expression,
        });
        Plan { changes, output }
    }

    fn plan_resource(&self, resource: &Resource, api: &Api, earlier: &[Change]) -> Change {
        let (address, stored) = self.state.resources.get(&resource.label).cloned().unzip();
        let live = stored.as_ref().and_then(|stored| api.read(resource, stored));
        let (mut wanted, mut unknown) = (live.clone().unwrap_or_default(), Vec::new());
        for (&attribute, expression) in &resource.arguments {
            if live.is_some() && resource.ignore_changes == Some(attribute) {
                continue;
            }
            match planned_value(expression, earlier) {
                Some(value) => wanted.extend([(attribute, value)]),
                None => unknown.push(attribute),
            }
        }
        let action = match &live {
            None => Action::Create,
            Some(live) if *live == wanted && unknown.is_empty() => Action::Keep,
            Some(_) if resource.immutable => Action::Replace,
            Some(_) => Action::Update,
        };
        unknown.extend(matches!(action, Action::Create | Action::Replace).then_some(ID));
        wanted.retain(|attribute, _| !unknown.contains(attribute));
        let previous_address = address.filter(|address| *address != resource.address);
        Change { resource: resource.clone(), previous_address, action, stored, live, wanted, unknown }
    }

    /// `outcomes` has one for each change of the plan.
    pub fn apply(&mut self, plan: &Plan, outcomes: &[Outcome], api: &mut Api) {
        let before = self.state.clone();
        for (change, outcome) in plan.changes.iter().zip(outcomes) {
            let Change { resource, .. } = change;
            let object = match (outcome, change.action) {
                (Outcome::NotTargeted, _) => continue,
                (Outcome::Failed, _) | (_, Action::Keep) => change.live.clone(),
                (Outcome::Done, _) => {
                    let now_known = resource.arguments.iter().filter(|(name, _)| change.unknown.contains(name));
                    let mut wanted = change.wanted.clone();
                    wanted.extend(now_known.map(|(&name, expression)| (name, self.final_value(expression, api))));
                    Some(api.write(resource, wanted))
                }
            };
            self.state.resources.remove(&resource.label);
            self.state
                .resources
                .extend(object.map(|object| (resource.label.clone(), (resource.address.clone(), object))));
        }
        if let Some(output) = plan.output.as_ref().filter(|_| !outcomes.contains(&Outcome::NotTargeted)) {
            self.state.output = Some(self.final_value(&output.expression, api));
        }
        self.state.serial += usize::from(self.state != before);
    }

    fn final_value(&self, expression: &Expression, api: &Api) -> Json {
        match expression {
            Expression::Literal(value) | Expression::Variable(value) => value.clone(),
            Expression::Reference(label, attribute) => self.state.resources[label].1[attribute].clone(),
            Expression::Impure => api.time(),
        }
    }
}

fn planned_value(expression: &Expression, earlier: &[Change]) -> Option<Json> {
    match expression {
        Expression::Literal(value) | Expression::Variable(value) => Some(value.clone()),
        Expression::Reference(label, attribute) => {
            earlier.iter().find(|change| change.resource.label == *label)?.wanted.get(attribute).cloned()
        }
        Expression::Impure => None,
    }
}
