//! State, as `show -json` writes it and as it is stored (version 4).

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::entries::Entry;
use super::fault::Fault;
use super::fields::{Document, Values};
use super::pool::Pool;
use super::recent::Recent;
use crate::snapshot::{Address, Key, Name, Resource, State, Value};

#[derive(Deserialize)]
struct ShownResource<'a> {
    mode: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(default)]
    index: Value,
    deposed_key: Option<String>,
    depends_on: Option<Vec<String>>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    #[serde(borrow)]
    sensitive_values: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct RawBlock {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    provider: Option<String>,
    #[serde(default)]
    instances: Value,
}

pub fn parse_shown(
    values: Option<Values>,
    entries: &[Entry],
    pool: &Pool,
    recent: &mut Recent,
) -> Result<State, Fault> {
    let Some(values) = values else { return Ok(State::default()) };
    note_outputs(&values.outputs, pool);
    let (mut modules, mut shown) = (Vec::from_iter(&values.root_module), Vec::new());
    while let Some(module) = modules.pop() {
        let prefix = module.address.as_deref().unwrap_or_default();
        let of_module = xxhash_rust::xxh3::xxh3_128(prefix.as_bytes());
        let own = module.resources.iter().flatten().filter_map(|at| entries.get(*at));
        shown.extend(own.map(|entry| (Entry { hash: entry.hash ^ of_module, ..*entry }, prefix)));
        modules.extend(module.child_modules.iter().flatten().rev());
    }
    let parse = |text: &str, module: &&str| shown_resource(module, text, pool);
    Ok(State { resources: recent.resources.parse_all(&pool.resources, &shown, parse)?, ..State::default() })
}

fn shown_resource(module: &str, text: &str, pool: &Pool) -> Result<Arc<Resource>, Fault> {
    let shown: ShownResource = serde_json::from_str(text)?;
    // Terraform 0.12 leaves the module and the key out of `address`, so it is always rebuilt.
    let address = address(module, shown.mode.as_deref().unwrap_or("managed"), &shown.kind, &shown.name, &shown.index)?;
    pool.marks().mask(&address, &pool.mask(shown.sensitive_values)?);
    Ok(Arc::new(Resource {
        address,
        deposed: shown.deposed_key.is_some_and(|key| !key.is_empty()),
        value: existing(pool.value(shown.values)?),
        dependencies: shown.depends_on.unwrap_or_default(),
        provider: None,
    }))
}

pub fn parse_raw(document: Document, pool: &Pool) -> Result<State, Fault> {
    note_outputs(&document.outputs.unwrap_or_default(), pool);
    let mut resources = Vec::new();
    for entry in document.resources.iter().flatten().filter_map(|at| document.entries.get(*at)) {
        resources.extend_from_slice(&pool.blocks.by_hash(entry.hash, || raw_block(entry.text, pool))?);
    }
    Ok(State { resources, serial: document.serial, lineage: document.lineage })
}

fn raw_block(text: &str, pool: &Pool) -> Result<Arc<[Arc<Resource>]>, Fault> {
    let block: RawBlock = serde_json::from_str(text)?;
    let module = block.module.as_deref().unwrap_or_default();
    let resource = |instance: &Value| {
        let address = address(module, &block.mode, &block.kind, &block.name, instance.get("index_key"))?;
        for steps in instance.get("sensitive_attributes").elements() {
            pool.marks().path(&address, steps.elements().iter().filter_map(step_name).collect());
        }
        let attributes = instance.get("attributes").entries().iter().chain(instance.get("attributes_flat").entries());
        Ok(Arc::new(Resource {
            address,
            deposed: !instance.get("deposed").is_empty(),
            value: Value::map(attributes.map(|(name, value)| (name.clone(), unwrapped(value).clone()))),
            dependencies: instance
                .get("dependencies")
                .elements()
                .iter()
                .filter_map(Value::text)
                .map(str::to_owned)
                .collect(),
            provider: block.provider.clone(),
        }))
    };
    block.instances.elements().iter().map(resource).collect()
}

fn address(module: &str, mode: &str, kind: &str, name: &str, key: &Value) -> Result<Arc<Address>, Fault> {
    let modules = Address::parse_modules(module).ok_or(Fault::Malformed("a module address"))?;
    let key = match key {
        Value::Number(digits) => Some(Key::Index(digits.parse().map_err(|_| Fault::Malformed("an instance key"))?)),
        other => other.text().map(|name| Key::Name(name.to_owned())),
    };
    Ok(Arc::new(Address::new(modules, mode, kind, name, key)))
}

/// Null means that an object does not exist, so one with no attributes is an empty map.
fn existing(value: Value) -> Value {
    if value.is_null() { Value::map([]) } else { value }
}

/// The name in one step of a sensitive path. A list position has none.
fn step_name(step: &Value) -> Option<Name> {
    let value = step.get("value");
    value.text().or(value.get("value").text()).map(Name::from)
}

/// Raw state wraps a dynamically typed attribute as `{value, type}`; plans do not.
fn unwrapped(value: &Value) -> &Value {
    let is_type = match value.get("type") {
        Value::Text(name) => matches!(&**name, "string" | "number" | "bool" | "dynamic"),
        Value::List(parts) => {
            matches!(parts.first().and_then(Value::text), Some("object" | "tuple" | "list" | "map" | "set"))
        }
        _ => false,
    };
    let only_those = value.entries().iter().all(|(name, _)| matches!(&**name, "type" | "value"));
    if is_type && only_those { value.get("value") } else { value }
}

fn note_outputs(outputs: &Value, pool: &Pool) {
    for (name, output) in outputs.entries() {
        pool.marks().named(name, output.get("value"), !output.get("sensitive").is_blank());
    }
}
