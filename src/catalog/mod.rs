//! Conflicts that providers document, kept as data. They add what no snapshot holds: that one privilege
//! includes another, that two types will fight before they have, and the precise fix.

mod condition;
mod entry;
mod join;
mod joiner;
mod patch;

use std::path::Path;

use serde::Deserialize;

pub use entry::{Advice, Always, Collection, Repeated, Singleton, SingletonCause, Types, Unset};
pub use join::{Meeting, Party, Pointer};
pub use joiner::Joiner;
pub use patch::{Move, Patch, PatchEdit};

macro_rules! built_in {
    ($($provider:literal),*) => { [$(($provider, include_str!(concat!("data/", $provider, ".toml")))),*] };
}

const BUILT_IN: &[(&str, &str)] = &built_in!(
    "aws",
    "azuread",
    "azurerm",
    "databricks",
    "github",
    "google",
    "patches",
    "postgresql",
    "snowflake",
    "vault"
);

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
}

impl Catalog {
    /// The built-in entries, after those of the user's files, which replace any with the same id.
    pub fn load(files: &[impl AsRef<Path>]) -> Result<Self, String> {
        let mut catalog = Self::default();
        for file in files.iter().map(AsRef::as_ref) {
            catalog.add(
                crate::read::toml_file(file)
                    .map_err(|error| format!("{error}. docs/catalogue.md describes the format"))?,
            );
        }
        for (name, text) in BUILT_IN {
            catalog.add(
                toml::from_str(text).map_err(|error| format!("the built-in catalogue {name} is invalid: {error}"))?,
            );
        }
        Ok(catalog)
    }

    fn add(&mut self, more: Self) {
        let taken: foldhash::HashSet<String> = self.ids().map(str::to_owned).collect();
        self.collections.extend(more.collections.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.singletons.extend(more.singletons.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.repeated.extend(more.repeated.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.always.extend(more.always.into_iter().filter(|entry| !taken.contains(&entry.id)));
        self.patches.extend(more.patches);
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        let pairs =
            self.collections.iter().map(|entry| &*entry.id).chain(self.singletons.iter().map(|entry| &*entry.id));
        pairs.chain(self.repeated.iter().map(|entry| &*entry.id)).chain(self.always.iter().map(|entry| &*entry.id))
    }
}
