//! What providers say of their resource types, as far as the diagnosis asks.
//!
//! The store writes these types as they are, so a new field needs a serde default and none may be renamed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// By resource type.
pub type Schemas = BTreeMap<String, Arc<Field>>;

/// A resource, or one of its attributes or nested blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    /// Only the provider gives it a value.
    pub read_only: bool,
    /// The provider gives it a value where the configuration does not.
    pub computed: bool,
    pub required: bool,
    pub collection: Option<Collection>,
    pub fields: BTreeMap<String, Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Collection {
    List,
    Set,
    Map,
}
