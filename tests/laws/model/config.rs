//! What the people have written.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::api::{Behaviour, Key};

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Literal(Json),
    Variable(Json),
    /// An attribute of a resource declared earlier in the workspace.
    Reference(String, &'static str),
    /// `timestamp()`: unknown in the plan, and new in each apply.
    Impure,
}

#[derive(Clone, Debug)]
pub struct Resource {
    /// What the script calls it: the address that it is first declared at.
    pub label: String,
    pub address: String,
    pub object: Key,
    pub behaviour: Behaviour,
    pub arguments: BTreeMap<&'static str, Expression>,
    pub ignore_changes: Option<&'static str>,
    /// A change to any argument replaces the object.
    pub immutable: bool,
}

impl Resource {
    pub fn with(mut self, attribute: &'static str, expression: Expression) -> Self {
        self.arguments.insert(attribute, expression);
        self
    }

    pub fn set(self, attribute: &'static str, value: impl Into<Json>) -> Self {
        self.with(attribute, Expression::Literal(value.into()))
    }

    pub fn behaving(self, behaviour: Behaviour) -> Self {
        Self { behaviour, ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub resources: Vec<Resource>,
    pub output: Option<Expression>,
}

impl Config {
    pub fn resource(&mut self, label: &str) -> &mut Resource {
        self.resources.iter_mut().find(|resource| resource.label == label).unwrap()
    }
}
