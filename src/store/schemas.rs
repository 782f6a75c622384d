//! The schemas of the resource types that each workspace uses. A workspace has one object of its own, so that jobs
//! side by side never write the same one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Kind, Listing, Store, envelope, listing};
use crate::snapshot::schema::{ProviderSchemas, types_in};

const SCHEMAS: &str = "schemas";

#[derive(Serialize, Deserialize)]
struct Object {
    types: ProviderSchemas,
}

impl Store {
    /// One for each workspace, in order. An analysis can do without, so what cannot be read is only a warning.
    pub fn schemas<'a>(
        &self,
        workspaces: impl IntoIterator<Item = &'a str>,
        warnings: &mut Vec<String>,
    ) -> Vec<ProviderSchemas> {
        self.schemas_at(&workspaces.into_iter().map(path).collect::<Vec<_>>(), warnings)
    }

    /// Of every workspace, as far as they can be read.
    pub fn all_schemas(&self) -> Vec<ProviderSchemas> {
        self.schemas_at(&self.backend.list(SCHEMAS).unwrap_or_default(), &mut Vec::new())
    }

    /// Adds to the workspace's schemas, as its earlier runs may have other types. It replaces a damaged object.
    pub fn keep_schemas(&self, workspace: &str, schemas: &ProviderSchemas) -> Result<(), String> {
        if schemas.is_empty() {
            return Ok(());
        }
        let path = path(workspace);
        let known = match self.backend.get(&path)?.map(|bytes| decode(&bytes)) {
            Some(Err(fault @ envelope::Fault::Newer(_))) => {
                return Err(format!("{}: {fault}", self.backend.label(&path)));
            }
            known => known.and_then(Result::ok).unwrap_or_default(),
        };
        let mut types = known.clone();
        for (kind, schema) in schemas {
            // A file names no version. Where it agrees with what was fetched, that need not be fetched again.
            if schema.version.is_some() || known.get(kind).is_none_or(|known| known.resource != schema.resource) {
                types.insert(kind.clone(), schema.clone());
            }
        }
        if types == known { Ok(()) } else { self.backend.put(&path, envelope::close(&Object { types })?) }
    }

    pub fn forget_schemas(&self, workspace: &str) -> Result<(), String> {
        self.backend.delete(&path(workspace))
    }

    /// The resource types in the workspace's latest plan and latest state.
    pub fn types_in_use(&self, listing: &Listing, errors: &mut Vec<String>) -> Result<BTreeSet<String>, String> {
        let entries = [Kind::Plan, Kind::State].into_iter().filter_map(|kind| listing.last(kind).cloned()).collect();
        let latest = self.load(&[Listing { workspace: listing.workspace.clone(), entries }], errors)?;
        Ok(types_in(latest.iter().flatten().map(|stored| &stored.snapshot)))
    }

    fn schemas_at(&self, paths: &[String], warnings: &mut Vec<String>) -> Vec<ProviderSchemas> {
        let open = |path: &str, bytes: Option<Vec<u8>>| {
            let decoded = bytes.map(|bytes| decode(&bytes)).transpose();
            decoded.map(Option::unwrap_or_default).map_err(|fault| format!("{}: {fault}", self.backend.label(path)))
        };
        (paths.iter().zip(self.backend.get_all(paths)))
            .map(|(path, bytes)| bytes.and_then(|bytes| open(path, bytes)))
            .map(|schemas| schemas.map_err(|warning| warnings.push(warning)).unwrap_or_default())
            .collect()
    }
}

fn path(workspace: &str) -> String {
    listing::path(&[SCHEMAS, workspace])
}

fn decode(bytes: &[u8]) -> Result<ProviderSchemas, envelope::Fault> {
    Ok(serde_json::from_slice::<Object>(&envelope::open(bytes)?)?.types)
}
