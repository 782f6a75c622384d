//! Events of `audit.k8s.io`.

use std::borrow::Cow;

use serde_json::{Value as Json, json};

use crate::writers::event::{Effect, Event, Object, first, is_terraform};

pub fn knows(record: &Json) -> bool {
    record["auditID"].is_string() && record["verb"].is_string()
}

pub fn event(record: &Json) -> Option<Event<'_>> {
    let text = |pointer: &str| first(record, &[pointer]);
    let has_succeeded = record["responseStatus"]["code"].as_u64().is_none_or(|code| code < 300);
    let is_a_trial = text("/requestURI").is_some_and(|uri| uri.contains("dryRun="));
    if text("/stage").is_some_and(|stage| stage != "ResponseComplete") || !has_succeeded || is_a_trial {
        return None;
    }
    let (verb, resource) = (text("/verb")?, text("/objectRef/resource")?);
    let subresource = text("/objectRef/subresource");
    let (effect, body) = write(verb, subresource, record.get("requestObject"))?;
    Some(Event {
        time: first(record, &["/requestReceivedTimestamp", "/stageTimestamp"])?.parse().ok()?,
        actor: text("/user/username")?,
        role: None,
        call: format!("{verb} {resource}{}", subresource.map(|name| format!("/{name}")).unwrap_or_default()),
        effect,
        is_terraform: is_terraform(text("/userAgent")),
        has_failed: false,
        operation: None,
        object: Object::InCluster {
            resource,
            namespace: text("/objectRef/namespace"),
            name: first(record, &["/objectRef/name", "/requestObject/metadata/name"]),
        },
        body,
    })
}

/// Of the subresources, only `scale` writes what a configuration declares.
pub fn write<'a>(
    verb: &str,
    subresource: Option<&str>,
    body: Option<&'a Json>,
) -> Option<(Effect, Option<Cow<'a, Json>>)> {
    let body = body.filter(|body| !body.is_null());
    let effect = match verb {
        "create" => Effect::Creates,
        "update" => Effect::Rewrites,
        // A JSON patch, or a server-side apply.
        "patch" if body.is_some_and(|body| body.is_array() || body["kind"].is_string()) => Effect::Puts,
        "patch" => Effect::Edits,
        "delete" | "deletecollection" => Effect::Deletes,
        _ => return None,
    };
    let scale = |replicas: &Json| Some((Effect::Edits, Some(Cow::Owned(json!({ "replicas": replicas })))));
    match (subresource, body) {
        (None, _) => Some((effect, body.map(Cow::Borrowed))),
        (Some("scale"), None) => scale(&json!("not logged")),
        (Some("scale"), Some(patch @ Json::Array(_))) => Some((Effect::Edits, Some(Cow::Borrowed(patch)))),
        // A count of none is left out.
        (Some("scale"), Some(body)) => scale(body.pointer("/spec/replicas").unwrap_or(&json!(0))),
        _ => None,
    }
}
