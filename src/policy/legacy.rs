//! Built-ins of Rego v0 that old policies use and regorus no longer has.

use regorus::{Engine, Value};

pub fn add(engine: &mut Engine) -> Result<(), String> {
    let mut define = |name: &str, arity, function: fn(&[Value]) -> Option<bool>| {
        let call = move |arguments: Vec<Value>| Ok(function(&arguments).map_or(Value::Undefined, Value::from));
        engine.add_extension(name.to_owned(), arity, Box::new(call)).map_err(|error| error.to_string())
    };
    define("re_match", 2, |arguments| {
        Some(
            regex::Regex::new(arguments.first()?.as_string().ok()?).ok()?.is_match(arguments.get(1)?.as_string().ok()?),
        )
    })?;
    define("any", 1, |arguments| Some(truths(arguments.first()?)?.contains(&true)))?;
    define("all", 1, |arguments| Some(!truths(arguments.first()?)?.contains(&false)))
}

/// An array and a set are alike as JSON.
fn truths(collection: &Value) -> Option<Vec<bool>> {
    let elements: Vec<serde_json::Value> = serde_json::from_str(&collection.to_json_str().ok()?).ok()?;
    Some(elements.iter().map(|element| *element == true).collect())
}
