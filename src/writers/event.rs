//! One write, whichever service logged it.

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use serde_json::Value as Json;

pub struct Event<'a> {
    pub time: DateTime<Utc>,
    pub actor: &'a str,
    /// What the actor's sessions have in common, where each has a name of its own.
    pub role: Option<&'a str>,
    pub call: String,
    pub effect: Effect,
    /// `None` where the log does not name the client.
    pub is_terraform: Option<bool>,
    pub has_failed: bool,
    /// Ties the start of a long call to its end.
    pub operation: Option<&'a str>,
    pub object: Object<'a>,
    /// What was sent, if the log has it.
    pub body: Option<Cow<'a, Json>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Creates,
    /// The body is the whole object.
    Rewrites,
    /// The body takes the place of some part of the object.
    Puts,
    /// What the body leaves out stays.
    Edits,
    /// It takes away what the body or the call names, which may be the object.
    Removes,
    Deletes,
}

pub enum Object<'a> {
    /// `resource` is a plural, such as `deployments`. Without a name, all of that kind are meant.
    InCluster {
        resource: &'a str,
        namespace: Option<&'a str>,
        name: Option<&'a str>,
    },
    InCloud {
        service: &'a str,
        region: Option<&'a str>,
        account: Option<&'a str>,
        names: Vec<Named<'a>>,
    },
}

/// An id or a name, with the word that says what it names, such as `bucketName`.
pub struct Named<'a> {
    pub sort: &'a str,
    pub text: &'a str,
}

/// Crossplane and Pulumi run Terraform's providers, and are other writers.
pub fn is_terraform(client: Option<&str>) -> Option<bool> {
    let client = client?.to_ascii_lowercase();
    let has = |words: [&str; 2]| words.iter().any(|word| client.contains(word));
    Some(has(["terraform", "opentofu"]) && !has(["crossplane", "pulumi"]))
}

/// The first of these that is a text, and not empty.
pub fn first<'a>(record: &'a Json, pointers: &[&str]) -> Option<&'a str> {
    pointers.iter().find_map(|pointer| record.pointer(pointer)?.as_str().filter(|text| !text.is_empty()))
}

/// Lower-case letters and digits, in the singular: the form in which APIs and providers agree on a name.
pub fn stem(name: &str) -> String {
    let word: String = name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    match word.strip_suffix("ies") {
        Some(start) => format!("{start}y"),
        None => word.strip_suffix("sses").map_or_else(|| word.trim_end_matches('s').into(), |start| start.into()),
    }
}
