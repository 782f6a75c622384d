//! What a provider's maintainers know of one resource's diff. docs/catalogue.md describes the keys.

use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::Types;

/// Who writes some tags, labels or annotations.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyOwner {
    #[serde(deserialize_with = "wildcards")]
    pub keys: Vec<WildMatch>,
    pub owner: String,
    pub source: String,
}

fn wildcards<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<WildMatch>, D::Error> {
    Ok(Vec::<String>::deserialize(deserializer)?.iter().map(|pattern| WildMatch::new(pattern)).collect())
}

/// Something that a service is known to do with an argument.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Behaviour {
    pub types: Types,
    pub attributes: Vec<String>,
    pub diff: Option<Direction>,
    pub cause: KnownCause,
    pub why: String,
    pub fix: String,
    pub source: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    LiveLacks,
    LiveHasMore,
    Differs,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KnownCause {
    Normalization,
    NotPersisted,
    ExternalWriter,
    ImpureValue,
    AlternatingInput,
    SharedOwnership,
    DuplicateOwner,
    ProviderBug,
}

impl Behaviour {
    /// Whether it is about a diff that an ordinary edit seldom has.
    pub fn is_narrow(&self) -> bool {
        matches!(self.diff, Some(Direction::LiveHasMore | Direction::Unknown))
    }
}

/// An argument that holds a JSON document.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    pub types: Types,
    pub attributes: Vec<String>,
    /// The API keeps it byte for byte, so another layout is a change.
    #[serde(default)]
    pub is_text: bool,
    /// What the API gives the members of these names, at any depth, where they are left out.
    #[serde(default)]
    pub defaults: std::collections::BTreeMap<String, crate::snapshot::Value>,
}

/// The settings of a provider that say which server or account it talks to.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    pub provider: String,
    /// All must be set.
    pub by: Vec<String>,
    /// These must agree too, if only in being unset.
    #[serde(default)]
    pub with: Vec<String>,
}
