//! Plan JSON, as `show -json FILE` writes it.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::fault::Fault;
use super::fields::Document;
use super::pool::Pool;
use super::recent::Recent;
use super::{configuration, is_secret_name, state};
use crate::snapshot::{Action, Address, Change, Name, Plan, PlanContext, Reason, Resource, Value};

#[derive(Deserialize)]
struct Entry<'a> {
    address: String,
    previous_address: Option<String>,
    deposed: Option<String>,
    action_reason: Option<String>,
    #[serde(borrow)]
    change: Sides<'a>,
}

#[derive(Deserialize)]
struct Sides<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    #[serde(borrow)]
    after_unknown: Option<&'a RawValue>,
    #[serde(borrow)]
    before_sensitive: Option<&'a RawValue>,
    #[serde(borrow)]
    after_sensitive: Option<&'a RawValue>,
    #[serde(default)]
    replace_paths: Value,
}

pub fn parse(document: Document, pool: &Pool, recent: &mut Recent) -> Result<Plan, Fault> {
    let mut changes = |positions: &Option<Vec<usize>>| {
        let entries: Vec<_> =
            positions.iter().flatten().filter_map(|at| Some((*document.entries.get(*at)?, ()))).collect();
        recent.changes.parse_all(&pool.changes, &entries, |text, ()| parse_change(text, pool))
    };
    let configuration = document
        .configuration
        .map(|raw| pool.configurations.get_or_parse(raw, || configuration::parse(raw, pool)))
        .transpose()?;

    let mut variables = std::collections::BTreeMap::new();
    for (name, variable) in document.variables.unwrap_or_default().entries() {
        let value = variable.get("value");
        pool.marks().variable(name, value);
        variables.insert(name.to_string(), pool.key.redact(&value.to_string()));
    }
    let mut outputs = Vec::new();
    for (name, output) in document.output_changes.unwrap_or_default().entries() {
        let sensitive = !output.get("before_sensitive").is_blank() || !output.get("after_sensitive").is_blank();
        for side in ["before", "after"] {
            pool.marks().named(name, output.get(side), sensitive);
        }
        outputs.extend(output_change(name, output, sensitive, pool));
    }
    let relevant = document.relevant_attributes.unwrap_or_default();
    let relevant = relevant.elements().iter().filter_map(|entry| {
        let attribute = entry.get("attribute").elements().first().and_then(Value::text);
        Some((entry.get("resource").text()?.to_owned(), attribute.map(str::to_owned)))
    });
    let mut relevant: Vec<_> = relevant.collect();
    relevant.sort();

    let is_old = document.format_version.as_ref().and_then(Value::text) == Some("0.1");
    let (changes, drift) = (changes(&document.resource_changes)?, changes(&document.resource_drift)?);
    let prior =
        state::parse_shown(document.prior_state.and_then(|prior| prior.values), document.entries, pool, recent)?
            .resources;
    let is_complete = document.complete.unwrap_or_else(|| covers_the_state(&changes, &prior));
    Ok(Plan {
        changes,
        drift,
        outputs,
        prior,
        context: PlanContext {
            version: document.terraform_version.as_ref().and_then(Value::text).map(str::to_owned),
            reports_drift: !is_old || document.resource_drift.is_some(),
            partial: document.errored == Some(true) || !is_complete,
            broken: document.errored == Some(true),
            unrefreshed: false,
            printed: false,
            providers: Default::default(),
            follows_apply: false,
            variables,
            configuration,
            relevant,
        },
    })
}

/// OpenTofu and older Terraform do not mark a targeted plan, but a whole one has an entry for all that is in the state.
fn covers_the_state(changes: &[Arc<Change>], prior: &[Arc<Resource>]) -> bool {
    let planned = changes.iter().filter(|change| change.address.managed && change.action != Action::Create);
    planned.count() >= prior.iter().filter(|resource| resource.address.managed).count()
}

fn output_change(name: &str, output: &Value, is_marked: bool, pool: &Pool) -> Option<Arc<Change>> {
    let words = output.get("actions").elements().iter().filter_map(|word| word.text().map(str::to_owned));
    let action = action(&words.collect::<Vec<_>>());
    // Old plans do not say which outputs are sensitive, and the oldest list every output as new.
    if action == Action::NoOp || output.get("after_sensitive").is_null() {
        return None;
    }
    let address = Address::parse(Address::output(name).as_str())?;
    let object = |value: Value| Value::map([(Name::from("value"), value)]);
    let sensitive = pool.marks().mask(&address, &object(Value::Bool(is_marked || is_secret_name(name))));
    let side = |value: Value, absent_in: Action| if action == absent_in { Value::Null } else { object(value) };
    Some(Arc::new(Change {
        address: Arc::new(address),
        moved_from: None,
        action,
        reason: Reason::None,
        deposed: false,
        before: side(output.get("before").clone(), Action::Create),
        after: side(with_unknown(output.get("after"), output.get("after_unknown")), Action::Delete),
        forcing: Vec::new(),
        sensitive,
    }))
}

fn parse_change(text: &str, pool: &Pool) -> Result<Arc<Change>, Fault> {
    let entry: Entry = serde_json::from_str(text)?;
    let address = Address::parse(&entry.address).ok_or(Fault::Malformed("a resource address"))?;
    let sides = entry.change;
    let mut sensitive = Vec::new();
    for mask in [sides.before_sensitive, sides.after_sensitive] {
        sensitive.extend(pool.marks().mask(&address, &pool.mask(mask)?));
    }
    sensitive.sort();
    sensitive.dedup();
    let forcing =
        sides.replace_paths.elements().iter().filter_map(|path| path.elements().first()?.text().map(Name::from));
    Ok(Arc::new(Change {
        address: Arc::new(address),
        moved_from: entry.previous_address.as_deref().and_then(Address::parse).map(Arc::new),
        action: action(&sides.actions),
        reason: match entry.action_reason.as_deref() {
            Some("replace_because_tainted") => Reason::Tainted,
            Some("replace_by_request") => Reason::Requested,
            Some("replace_by_triggers") => Reason::Triggered,
            Some("read_because_check_nested") => Reason::Check,
            _ => Reason::None,
        },
        deposed: entry.deposed.is_some_and(|key| !key.is_empty()),
        before: pool.value(sides.before)?,
        after: with_unknown(&pool.value(sides.after)?, &pool.mask(sides.after_unknown)?),
        forcing: forcing.collect(),
        sensitive,
    }))
}

fn action(words: &[String]) -> Action {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["no-op" | "open"] => Action::NoOp,
        ["create"] => Action::Create,
        ["read"] => Action::Read,
        ["update"] => Action::Update,
        ["delete"] => Action::Delete,
        ["forget"] => Action::Forget,
        ["create", "delete" | "forget"] | ["delete" | "forget", "create"] => Action::Replace,
        _ => Action::Other,
    }
}

/// Puts the unknown parts, which the plan leaves out of `after`, back into the value.
fn with_unknown(value: &Value, mask: &Value) -> Value {
    match mask {
        Value::Bool(true) => Value::Unknown,
        _ if mask.is_blank() => value.clone(),
        Value::List(masks) => {
            let (elements, count) = (value.elements(), value.elements().len().max(masks.len()));
            let at = |list: &[Value], index: usize| list.get(index).cloned().unwrap_or_default();
            Value::List((0..count).map(|index| with_unknown(&at(elements, index), &at(masks, index))).collect())
        }
        _ => {
            let masked = mask.entries().iter().map(|(name, mask)| (name.clone(), with_unknown(value.get(name), mask)));
            let others = value.entries().iter().filter(|(name, _)| mask.get(name).is_null()).cloned();
            Value::map(masked.chain(others))
        }
    }
}
