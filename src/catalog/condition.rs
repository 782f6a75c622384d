//! Conditions on a resource's attributes.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::snapshot::Value;

/// Holds when every attribute has one of the values given for it.
#[derive(Default, Deserialize)]
pub struct Condition(pub BTreeMap<String, Value>);

/// Stands for any value but null, false and empty.
const SET: &str = "<set>";

impl Condition {
    /// A value that is not known yet meets no condition but being set.
    pub fn holds(&self, resource: &Value) -> bool {
        self.0.iter().all(|(attribute, allowed)| {
            let actual = at(resource, attribute);
            allowed.elements().iter().any(|allowed| match allowed.scalar_text() {
                Some(SET) => !actual.is_blank(),
                _ if allowed.is_blank() => actual.is_blank(),
                text => actual
                    .elements()
                    .iter()
                    .any(|each| each.scalar_text().zip(text).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))),
            })
        })
    }

    /// For `unless`: an empty condition excludes nothing.
    pub fn excludes(&self, resource: &Value) -> bool {
        !self.0.is_empty() && self.holds(resource)
    }
}

/// What lies at a dotted path.
pub fn at(resource: &Value, dotted: &str) -> Value {
    resource.at(&dotted.split('.').collect::<Vec<_>>())
}
