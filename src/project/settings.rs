//! `tfflap.toml`. docs/settings.md describes each key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::NaiveDate;
use serde::{Deserialize, Deserializer};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub store: Option<String>,
    pub tool: Option<String>,
    pub jobs: Option<usize>,
    pub init: bool,
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub settle: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub stale_after: Option<Duration>,
    pub fail_on: Option<FailOn>,
    #[serde(deserialize_with = "duration")]
    pub fail_on_pending: Option<Duration>,
    pub baseline: Option<String>,
    pub hide_values: bool,
    pub catalog: Vec<PathBuf>,
    pub audit_logs: Vec<PathBuf>,
    #[serde(rename = "owner")]
    pub owners: Vec<Owner>,
    #[serde(rename = "workspace")]
    pub workspaces: Vec<Declared>,
    #[serde(rename = "ignore")]
    pub ignores: Vec<Ignore>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    /// An alarm that the baseline does not have
    New,
    /// Any active alarm that is at least likely
    Active,
    /// That, or any drift
    Drift,
    /// Only errors and incomplete results
    Never,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declared {
    pub name: String,
    pub dir: PathBuf,
    pub tool: Option<String>,
    pub terraform_workspace: Option<String>,
    #[serde(default)]
    pub var_files: Vec<String>,
    #[serde(default)]
    pub init_args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub owners: Vec<String>,
    /// What logs call it, or the jobs that run it.
    #[serde(default)]
    pub log_names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Owner {
    pub name: String,
    #[serde(default)]
    pub workspaces: Vec<String>,
    /// The name of a variable, as the URL is a secret.
    pub webhook: Option<String>,
    pub mention: Option<String>,
}

/// Starts the name of every variable that a message may be sent to.
pub const WEBHOOK: &str = "TFFLAP_WEBHOOK_URL";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    pub id: Option<String>,
    pub address: Option<String>,
    pub attribute: Option<String>,
    pub workspace: Option<String>,
    pub reason: String,
    #[serde(default, deserialize_with = "date")]
    pub expires: Option<NaiveDate>,
}

impl Settings {
    pub fn load(path: &Path) -> Result<Self, String> {
        let settings: Self = crate::read::toml_file(path)?;
        let mut names = foldhash::HashSet::default();
        let is_vague = |ignore: &Ignore| {
            ignore.id.is_some() == ignore.address.is_some()
                || ignore.id.as_ref().is_some_and(|id| id.len() < 6)
                || ignore.reason.trim().is_empty()
        };
        match settings.workspaces.iter().find(|workspace| workspace.name.is_empty() || !names.insert(&workspace.name)) {
            Some(twin) => Err(format!(
                "{}: each [[workspace]] needs a name of its own, and \"{}\" is not one",
                path.display(),
                twin.name
            )),
            None if settings.ignores.iter().any(is_vague) => Err(format!(
                "{}: each [[ignore]] needs a reason, and either an address or at least 6 characters of an id",
                path.display()
            )),
            None if settings.owners.iter().flat_map(|owner| &owner.webhook).any(|name| !name.starts_with(WEBHOOK)) => {
                Err(format!(
                    "{}: the webhook of an [[owner]] is the name of a variable that starts with {WEBHOOK}, and never \
                     a URL",
                    path.display()
                ))
            }
            None => Ok(settings),
        }
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    humantime::parse_duration(&String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}

/// With or without quotes.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NaiveDate>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.as_datetime().map(ToString::to_string).unwrap_or_default(),
    };
    text.parse().map(Some).map_err(|_| serde::de::Error::custom("expected a date such as 2027-01-31"))
}
