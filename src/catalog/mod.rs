//! Conflicts that providers document, kept as data. They add what no snapshot holds: that one privilege
//! includes another, that two types will conflict before they have, and the precise fix.

mod collection;
mod condition;
mod cure;
mod entry;
mod fixed;
mod join;
mod join_index;
mod knowledge;
mod listing;
mod lookup;
mod patch;
mod pattern;
mod schemas;
mod singleton;
mod spelling;
mod types;
mod writers;

use std::path::Path;

use serde::Deserialize;

use crate::snapshot::Value;
use crate::source::Derived;
pub use collection::{Collection, Unset};
use cure::Lists;
pub use cure::{ProviderDefault, ProviderIgnore, Switch};
pub use entry::{Advice, Always, Repeated};
pub use fixed::{FixedDiff, fixed_diffs};
pub use join::{Meeting, Party, Pointer};
pub use join_index::JoinIndex;
pub use knowledge::{Behaviour, KeyOwner, KnownCause, Scope};
pub use patch::{Move, Patch, PatchEdit};
pub use schemas::schema_of;
pub use singleton::{Singleton, SingletonCause};
use spelling::{Implied, Spelling};
pub use types::Types;
use writers::AuditLog;
pub use writers::Controller;

macro_rules! built_in {
    ($($provider:literal),*) => { [$(($provider, include_str!(concat!("data/", $provider, ".toml")))),*] };
}

const BUILT_IN: &[(&str, &str)] = &built_in!(
    "aws",
    "azuread",
    "azurerm",
    "behaviours",
    "consul",
    "documents",
    "keys",
    "scopes",
    "cures",
    "databricks",
    "github",
    "google",
    "kubernetes",
    "local",
    "patches",
    "postgresql",
    "snowflake",
    "vault",
    "writers"
);

pub fn provider_of(resource_type: &str) -> &str {
    resource_type.split('_').next().unwrap_or_default()
}

/// Types that exist only in the state, so that nothing but an apply changes them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Local {
    types: Types,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    #[serde(rename = "collection")]
    pub collections: Vec<Collection>,
    #[serde(rename = "singleton")]
    pub singletons: Vec<Singleton>,
    pub repeated: Vec<Repeated>,
    pub always: Vec<Always>,
    #[serde(rename = "patch")]
    pub patches: Vec<Patch>,
    #[serde(rename = "cure")]
    pub cures: Vec<Switch>,
    #[serde(rename = "provider_ignore")]
    pub provider_ignores: Vec<ProviderIgnore>,
    #[serde(rename = "provider_default")]
    pub provider_defaults: Vec<ProviderDefault>,
    #[serde(rename = "controller")]
    pub controllers: Vec<Controller>,
    #[serde(rename = "audit_log")]
    audit_logs: Vec<AuditLog>,
    #[serde(rename = "key_owner")]
    key_owners: Vec<KeyOwner>,
    #[serde(rename = "behaviour")]
    pub behaviours: Vec<Behaviour>,
    #[serde(rename = "scope")]
    pub scopes: Vec<Scope>,
    #[serde(rename = "document")]
    documents: Vec<knowledge::Document>,
    lists: Vec<Lists>,
    local: Vec<Local>,
    #[serde(rename = "spelling")]
    spellings: Vec<Spelling>,
    implied: Vec<Implied>,
}

impl Catalog {
    /// The built-in entries, after those of the user's files, which replace any with the same id.
    pub fn load(files: &[impl AsRef<Path>]) -> Result<Self, String> {
        let mut catalog = Self::default();
        for file in files.iter().map(AsRef::as_ref) {
            let own: Self = crate::read::toml_file(file)
                .map_err(|error| format!("{error}. docs/catalogue.md describes the format"))?;
            if let Some(error) = own.invalid_pattern() {
                return Err(format!("{} has a pattern to correct: {error}", file.display()));
            }
            catalog.add(own);
        }
        for (name, text) in BUILT_IN {
            catalog.add(
                toml::from_str(text).map_err(|error| format!("the built-in catalogue {name} is invalid: {error}"))?,
            );
        }
        Ok(catalog)
    }

    /// A resource's value with its names in the form in which entries compare them.
    pub fn respell(&self, resource_type: &str, resource: &Value) -> Value {
        let respelled =
            self.spellings.iter().fold(resource.clone(), |value, spelling| spelling.apply(resource_type, value));
        self.implied.iter().fold(respelled, |value, implied| implied.apply(resource_type, value))
    }

    /// The lists that can be foreseen from the source.
    pub fn derived(&self) -> Vec<Derived> {
        let lists = self.repeated.iter().map(|entry| &entry.over).filter(|over| !over.from.is_empty());
        let by_type = lists.flat_map(|over| over.types.0.iter().map(move |resource_type| (resource_type, over)));
        by_type
            .map(|(resource_type, over)| Derived {
                resource_type: resource_type.clone(),
                attribute: over.attribute.clone(),
                field: over.field.clone(),
                from: over.from.clone(),
            })
            .collect()
    }

    /// The attributes whose values can keep a resource of this type out of a conflict.
    pub fn exempting<'a>(&'a self, resource_type: &'a str) -> impl Iterator<Item = &'a String> {
        let sides = self
            .collections
            .iter()
            .flat_map(|entry| [&entry.owner, &entry.member])
            .map(|side| (&side.types, &side.unless));
        let all = sides.chain(self.singletons.iter().map(|entry| (&entry.types, &entry.unless)));
        all.filter(move |(types, _)| types.family(resource_type).is_some()).flat_map(|(_, unless)| unless.0.keys())
    }

    pub fn never_drifts(&self, resource_type: &str) -> bool {
        self.local.iter().any(|local| local.types.family(resource_type).is_some())
    }

    /// Whether this nested block is known to be a list, and no set.
    pub fn is_list(&self, resource_type: &str, block: &str) -> bool {
        self.lists
            .iter()
            .any(|lists| lists.types.family(resource_type).is_some() && lists.blocks.iter().any(|name| name == block))
    }

    /// Every word that a condition compares a value with.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let of_collections = self.collections.iter().flat_map(|entry| {
            let of_sides = [&entry.owner, &entry.member].into_iter().flat_map(|side| [&side.when, &side.unless]);
            of_sides.chain(&entry.member_adds_when).chain(&entry.member_blind_when)
        });
        let of_singletons = self.singletons.iter().flat_map(|entry| [&entry.when, &entry.unless, &entry.when_either]);
        let conditions = of_collections.chain(of_singletons).chain(self.always.iter().map(|entry| &entry.when));
        let conditions = conditions.chain(self.cures.iter().map(|cure| &cure.when));
        let allowed = conditions.flat_map(|condition| condition.0.values()).flat_map(Value::elements);
        let covering = self.singletons.iter().filter_map(|entry| Some(&*entry.covers.as_ref()?.value));
        allowed.filter_map(Value::scalar_text).chain(covering)
    }

    fn invalid_pattern(&self) -> Option<&regex::Error> {
        let spares = self.collections.iter().filter_map(|entry| entry.spares.as_ref());
        let of_entries = spares.flat_map(|spares| [&spares.names].into_iter().chain(&spares.except));
        of_entries
            .chain(self.spellings.iter().map(|spelling| &spelling.pattern))
            .find_map(|pattern| pattern.regex().err())
    }

    fn add(&mut self, more: Self) {
        let taken: foldhash::HashSet<String> = self.ids().map(str::to_owned).collect();
        self.collections.extend(more.collections.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.singletons.extend(more.singletons.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.repeated.extend(more.repeated.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.always.extend(more.always.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.patches.extend(more.patches);
        self.cures.extend(more.cures);
        self.provider_ignores.extend(more.provider_ignores);
        self.provider_defaults.extend(more.provider_defaults);
        self.controllers.extend(more.controllers);
        self.audit_logs.extend(more.audit_logs);
        self.lists.extend(more.lists);
        self.documents.extend(more.documents);
        self.key_owners.extend(more.key_owners);
        self.behaviours.extend(more.behaviours);
        self.scopes.extend(more.scopes);
        self.local.extend(more.local);
        self.spellings.extend(more.spellings);
        self.implied.extend(more.implied);
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        let pairs =
            self.collections.iter().map(|entry| &*entry.id).chain(self.singletons.iter().map(|entry| &*entry.id));
        pairs.chain(self.repeated.iter().map(|entry| &*entry.id)).chain(self.always.iter().map(|entry| &*entry.id))
    }
}
