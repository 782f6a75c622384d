//! Tells the kinds of file apart by their content.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fault::Fault;
use super::fields::Document;
use super::pool::Pool;
use super::recent::Recent;
use super::text::{MOST_VALUES_IN_A_PART, limit_values};
use super::{log, plan, schema, state};
use crate::snapshot::schema::ProviderSchemas;
use crate::snapshot::{Address, Content, Snapshot, Value};

/// What one file holds.
pub struct Parsed {
    pub snapshots: Vec<Snapshot>,
    pub schemas: Option<ProviderSchemas>,
}

/// Many other documents have a `format_version` too, so this one is known by having nothing else.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EmptyState {
    #[serde(rename = "format_version")]
    _format: IgnoredAny,
    #[serde(rename = "terraform_version")]
    _version: Option<IgnoredAny>,
    #[serde(rename = "checks")]
    _checks: Option<IgnoredAny>,
}

/// Every snapshot and schema in a file. Lines that are not JSON, as CI wrappers add, are passed over.
pub fn parse(text: &str, label: &str, pool: &Pool, recent: &mut Recent) -> Result<Parsed, Fault> {
    if text.starts_with("PK\x03\x04") {
        return Err(if text.contains("tfplan") { Fault::BinaryPlan } else { Fault::Unrelated });
    }
    let (mut snapshots, mut schemas) = (Vec::new(), None::<ProviderSchemas>);
    let mut rest = text;
    while let Some(start) = next_object(rest) {
        // In the plan text, the argument of `jsonencode` opens like an object.
        let is_ours = || looks_like_terraform(start) && !is_plan_text(&text[..text.len() - start.len()]);
        let split = match recent.successors.split(start) {
            Ok(split) => split,
            Err(_) if schema::opens(start) => return Err(Fault::BrokenSchema),
            Err(error) if error.is_eof() || is_ours() => return Err(error.into()),
            Err(_) => break,
        };
        let mut parts = split.entries.iter().map(|entry| entry.text).chain([&*split.outline]);
        match parts.try_for_each(|part| limit_values(part, MOST_VALUES_IN_A_PART)) {
            Err(fault) if is_ours() => return Err(fault),
            Err(_) => break,
            Ok(()) => {}
        }
        let document = match serde_json::from_str(&split.outline) {
            Ok(document) => Document { entries: &split.entries, ..document },
            Err(error) if is_ours() => return Err(error.into()),
            Err(_) => break,
        };
        rest = split.rest;
        if document.level.is_some() {
            let (log, after) = log::parse(text, start, label)?;
            snapshots.extend(log);
            rest = after;
        } else if let Some(providers) = document.provider_schemas
            && document.format_version.is_some()
            // HCP Terraform's redacted plan holds schemas too.
            && !document.is_plan()
        {
            if document.is_of_a_later_format() {
                return Err(Fault::FutureFormat);
            }
            schemas.get_or_insert_default().extend(schema::parse(providers)?);
        } else {
            snapshots.extend(recognise(document, &split.outline, label, pool, recent)?);
        }
    }
    match snapshots.len() {
        0 if schemas.is_some() => Ok(Parsed { snapshots, schemas }),
        0 if text.trim().is_empty() => Err(Fault::Empty),
        0 if is_plan_text(text) => Err(Fault::PlanText),
        0 => Err(Fault::Unrelated),
        count if !of_one_workspace(&snapshots) => Err(Fault::Concatenated(count)),
        _ => Ok(Parsed { snapshots, schemas }),
    }
}

pub fn last_plan(mut text: &str) -> Result<serde_json::Value, Fault> {
    let mut last = None;
    while let Some(start) = next_object(text) {
        let mut stream = serde_json::Deserializer::from_str(start).into_iter::<serde_json::Value>();
        let Some(document) = stream.next().transpose()? else { break };
        text = &start[stream.byte_offset()..];
        if ["resource_changes", "planned_values", "prior_state"].iter().any(|field| document.get(field).is_some()) {
            last = Some(document);
        }
    }
    last.ok_or(Fault::Unrelated)
}

fn recognise(
    document: Document,
    text: &str,
    label: &str,
    pool: &Pool,
    recent: &mut Recent,
) -> Result<Option<Snapshot>, Fault> {
    let format = document.format_version.as_ref().and_then(Value::scalar_text);
    let is_plan = document.is_plan();
    let is_empty_state = || serde_json::from_str::<EmptyState>(text).is_ok();
    let raw_version = document.version.as_ref().and_then(|version| version.scalar_text()?.parse::<u64>().ok());
    let time = document.timestamp.as_ref().and_then(|time| time.text()?.parse().ok());

    let content = if document.encrypted_data.is_some() {
        return Err(Fault::Encrypted);
    } else if document.remote_plan_format.is_some() {
        return Err(Fault::RemotePlan);
    } else if (is_plan || document.values.is_some()) && document.is_of_a_later_format() {
        return Err(Fault::FutureFormat);
    } else if is_plan {
        if document.plan_format_version.is_some() {
            pool.warn(
                "HCP Terraform's redacted plan lacks the configuration, the timestamp and secret values, so causes \
                       upstream and secrets that flip cannot be seen. With the token of a workspace's admin, its \
                       `json-output` endpoint gives the whole plan"
                    .to_owned(),
            );
        }
        Content::Plan(plan::parse(document, pool, recent)?)
    } else if format.is_some() && (document.values.is_some() || is_empty_state()) {
        Content::State(state::parse_shown(document.values, document.entries, pool, recent)?)
    } else if let Some(version) = raw_version
        && document.serial.is_some()
        && document.backend.is_none()
    {
        match version {
            4 => Content::State(state::parse_raw(document, pool)?),
            other => return Err(Fault::StateVersion(other)),
        }
    } else {
        return Ok(None);
    };
    if let Some(address) = repeated_address(&content) {
        pool.warn(format!(
            "{label}: has more than one entry for {address}, and only the last counts. Terraform writes one, so the \
             file was edited or merged. Make it again, and give each workspace a file of its own"
        ));
    }
    Ok(Some(Snapshot { label: label.to_owned(), time, content, recorded: None, again: Vec::new() }))
}

/// Deposed objects rightly share the address of the current one.
fn repeated_address(content: &Content) -> Option<&str> {
    fn first<'a>(entries: impl ExactSizeIterator<Item = (&'a Address, bool)>) -> Option<&'a str> {
        let mut seen = foldhash::HashSet::with_capacity_and_hasher(entries.len(), Default::default());
        entries
            .filter(|(_, deposed)| !deposed)
            .map(|(address, _)| address)
            .find(|each| !seen.insert(*each))
            .map(Address::as_str)
    }
    let (changes, drift, resources) = match content {
        Content::Plan(plan) => (&plan.changes[..], &plan.drift[..], &plan.prior),
        Content::State(state) => (&[][..], &[][..], &state.resources),
        Content::Log(_) | Content::Applied => return None,
    };
    ([changes, drift].into_iter())
        .find_map(|changes| first(changes.iter().map(|each| (&*each.address, each.deposed))))
        .or_else(|| first(resources.iter().map(|each| (&*each.address, each.deposed))))
}

/// The text from the first line that opens a JSON object.
fn next_object(mut text: &str) -> Option<&str> {
    loop {
        text = text.trim_start();
        if text.starts_with('{') {
            return Some(text);
        }
        text = text.split_once('\n')?.1;
    }
}

fn looks_like_terraform(text: &str) -> bool {
    let signs =
        ["format_version", "terraform_version", "\"resource_changes\"", "\"lineage\"", "\"@level\"", "\"root_module\""];
    signs.iter().any(|sign| text.contains(sign))
}

fn is_plan_text(text: &str) -> bool {
    [
        " will perform the following actions:",
        "Your infrastructure matches the configuration",
        "Infrastructure is up-to-date",
        "Changes to Outputs:",
    ]
    .iter()
    .any(|sign| text.contains(sign))
}

/// Runs of one workspace share most of their objects. Units of a Terragrunt stack may share addresses, but not ids.
fn of_one_workspace(snapshots: &[Snapshot]) -> bool {
    fn ids(snapshot: &Snapshot) -> Option<HashMap<&str, &Value>> {
        let objects: Vec<_> = match &snapshot.content {
            Content::Plan(plan) => plan.changes.iter().map(|change| (&change.address, &change.before)).collect(),
            Content::State(state) => state.resources.iter().map(|each| (&each.address, &each.value)).collect(),
            Content::Log(_) | Content::Applied => return None,
        };
        let existing = objects.into_iter().filter(|(address, value)| address.managed && !value.is_null());
        Some(existing.map(|(address, value)| (address.as_str(), value.get("id"))).collect())
    }
    if snapshots.len() < 2 {
        return true;
    }
    let all: Vec<_> = snapshots.iter().filter_map(ids).collect();
    let before_first_apply = usize::from(all.first().is_some_and(HashMap::is_empty));
    all[before_first_apply..].windows(2).all(|pair| {
        let shared = pair[0].iter().filter(|(address, id)| pair[1].get(*address) == Some(id)).count();
        shared > 0 && 2 * shared >= pair[0].len().min(pair[1].len())
    })
}
