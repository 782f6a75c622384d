//! What a provider offers against a diff that comes back. docs/fix.md describes the keys.

use serde::Deserialize;

use super::Types;
use super::condition::Condition;
use crate::snapshot::{Name, Path, Value};

/// An argument to set or to remove.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// The conflicts that it ends, if it is not for one resource by itself.
    #[serde(default)]
    pub entries: Vec<String>,
    pub types: Option<Types>,
    /// It ends any conflict among resources of which each fits `types` and `when`.
    #[serde(default)]
    pub in_fights: bool,
    #[serde(default)]
    pub when: Condition,
    /// The top-level attribute that keeps changing. None where the object keeps vanishing.
    pub attribute: Option<String>,
    /// A dotted path.
    pub argument: String,
    /// With none, the argument is removed. `{name}` is the block's name.
    pub value: Option<Value>,
    /// An update does not write the argument.
    #[serde(default)]
    pub at_creation: bool,
    pub says: String,
    pub gives_up: Option<String>,
}

impl Switch {
    pub fn fits(&self, resource_type: &str, desired: &Value) -> bool {
        self.types.as_ref().is_some_and(|types| types.family(resource_type).is_some()) && self.when.holds(desired)
    }

    pub fn is_for(&self, resource_type: &str, desired: &Value, changing: &[Path]) -> bool {
        !self.in_fights
            && self.fits(resource_type, desired)
            && changing.is_empty() == self.attribute.is_none()
            && changing.iter().all(|path| path.first().map(|name| &**name) == self.attribute.as_deref())
    }
}

/// A provider's setting that hides keys of a map from all of its resources.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderIgnore {
    pub provider: String,
    pub types: Types,
    /// Dotted paths of the maps.
    pub maps: Vec<String>,
    /// A dotted path in the provider's block, to a list.
    pub setting: String,
    /// The list holds regular expressions.
    #[serde(default)]
    pub takes_patterns: bool,
}

impl ProviderIgnore {
    pub fn key_of<'a>(&self, resource_type: &str, path: &'a [Name]) -> Option<&'a Name> {
        let (key, map) = path.split_last()?;
        self.types.family(resource_type).filter(|_| self.maps.contains(&map.join("."))).map(|_| key)
    }
}

/// A provider's setting that every resource with this computed attribute takes in, such as default tags.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderDefault {
    pub setting: String,
    pub attribute: String,
    /// The provider's setting by which some of it may be ignored.
    pub unless: Option<String>,
}

/// Nested blocks that are lists, which `ignore_changes` can index. A plan does not tell them from sets.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lists {
    pub types: Types,
    pub blocks: Vec<String>,
}
