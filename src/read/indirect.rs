//! What is not read straight from a file: a binary plan, which a tool must show, and the versions of a remote state.

use std::path::Path;

use chrono::{DateTime, Utc};

use super::document::{self, Parsed};
use super::fault::Fault;
use super::pool::Pool;
use super::recent::Recent;
use super::{redaction, text};
use crate::snapshot::{Content, DigestKey, Snapshot};

pub struct BinaryPlan<'a> {
    pub bytes: &'a [u8],
    /// `None` is standard input.
    pub path: Option<&'a Path>,
    pub workspace: &'a str,
}

/// Gives a binary plan as JSON, or says why it cannot.
pub type Show<'a> = &'a (dyn Fn(&BinaryPlan) -> Result<String, String> + Sync);

fn json_of(plan: &BinaryPlan, show: Option<Show>) -> Result<String, Fault> {
    let json = show.ok_or(Fault::BinaryPlan)?(plan).map_err(Fault::NotShown)?;
    text::limit_values(&json, text::MOST_VALUES)?;
    Ok(json)
}

pub fn parse(plan: &BinaryPlan, show: Option<Show>, label: &str, pool: &Pool) -> Result<Parsed, Fault> {
    document::parse(&json_of(plan, show)?, label, pool, &mut Recent::default()).map_err(|fault| match fault {
        Fault::Unrelated | Fault::Empty => Fault::NotShown("Here that printed no plan".to_owned()),
        other => other,
    })
}

/// Like [`super::clear_json`], for a plan that may be binary.
pub fn clear_plan(path: &Path, workspace: &str, show: Show) -> Result<serde_json::Value, String> {
    let parse = || {
        let mut bytes = Vec::new();
        let text = text::load(Some(path), &mut bytes)?;
        if !(text.starts_with("PK\x03\x04") && text.contains("tfplan")) {
            return document::last_plan(&text);
        }
        document::last_plan(&json_of(&BinaryPlan { bytes: &bytes, path: Some(path), workspace }, Some(show))?)
    };
    parse().map_err(|fault| format!("{}: {fault}", path.display()))
}

pub struct StateVersion {
    pub label: String,
    pub time: DateTime<Utc>,
    pub bytes: Vec<u8>,
}

/// The redacted states, in the order given. Each version that is not one gets an error.
pub fn state_versions(
    versions: impl Iterator<Item = StateVersion>,
    key: &DigestKey,
    errors: &mut Vec<String>,
) -> Vec<Snapshot> {
    let (pool, mut recent, mut states) = (Pool::new(key), Recent::default(), Vec::new());
    for StateVersion { label, time, bytes } in versions {
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let parsed = text::limit_values(&text, text::MOST_VALUES)
            .and_then(|()| document::parse(&text, &label, &pool, &mut recent));
        match parsed.map(|mut parsed| parsed.snapshots.pop()) {
            Ok(Some(state @ Snapshot { content: Content::State(_), .. })) => {
                states.push(Snapshot { time: Some(time), ..state })
            }
            Ok(_) | Err(Fault::Unrelated | Fault::Empty | Fault::BinaryPlan) => {
                errors.push(format!("{label}: is not a Terraform state. Give the `bucket` and `key` of the backend"))
            }
            Err(fault) => errors.push(format!("{label}: {fault}")),
        }
    }
    redaction::redact(states.iter_mut().collect(), &pool.into_marks(), key);
    states
}
