//! Google Cloud's audit logs, which also carry those of GKE.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::kubernetes;
use crate::writers::event::{Effect, Event, Named, Object, first, is_terraform};

pub fn knows(record: &Json) -> bool {
    record["protoPayload"]["methodName"].is_string()
}

pub fn event(record: &Json) -> Option<Event<'_>> {
    let payload = &record["protoPayload"];
    let text = |pointer: &str| first(payload, &[pointer]);
    let (call, name, service) = (text("/methodName")?, text("/resourceName")?, text("/serviceName")?);
    let verb = call.rsplit('.').next()?.to_ascii_lowercase();
    let (object, (effect, body)) = match service {
        "k8s.io" => {
            let (object, subresource) = in_cluster(name)?;
            (object, kubernetes::write(&verb, subresource, payload.get("request"))?)
        }
        _ => {
            let names = vec![Named { sort: name.rsplit('/').nth(1).unwrap_or_default(), text: name }];
            let service = service.split('.').next()?;
            (Object::InCloud { service, region: None, account: None, names }, write(&verb, payload)?)
        }
    };
    Some(Event {
        time: first(record, &["/timestamp"])?.parse().ok()?,
        actor: first(payload, &["/authenticationInfo/principalEmail", "/authenticationInfo/principalSubject"])
            .unwrap_or(service),
        role: None,
        call: call.to_owned(),
        effect,
        is_terraform: is_terraform(text("/requestMetadata/callerSuppliedUserAgent")),
        has_failed: payload["status"]["code"].as_u64().is_some_and(|code| code != 0),
        operation: first(record, &["/operation/id"]),
        object,
        body,
    })
}

fn write<'a>(verb: &str, payload: &'a Json) -> Option<(Effect, Option<Cow<'a, Json>>)> {
    // A change of policy says what it added and removed, which is more than its request does.
    let deltas = payload.pointer("/serviceData/policyDelta/bindingDeltas").filter(|deltas| deltas.is_array());
    let all_do = |action: &str| {
        deltas.and_then(Json::as_array).is_some_and(|all| all.iter().all(|each| each["action"] == action))
    };
    let starts_with = |verbs: &[&str]| verbs.iter().any(|start| verb.starts_with(start));
    let request = payload.get("request").filter(|request| request.as_object().is_some_and(|fields| fields.len() > 1));
    let (effect, body) = match () {
        _ if starts_with(&["get", "list", "aggregatedlist", "test", "access", "search", "wait"]) => return None,
        _ if all_do("ADD") => (Effect::Edits, deltas),
        _ if all_do("REMOVE") => (Effect::Removes, deltas),
        _ if verb == "delete" => (Effect::Deletes, None),
        _ if starts_with(&["delete", "remove", "detach"]) => (Effect::Removes, request),
        _ if starts_with(&["insert", "create"]) => (Effect::Creates, request),
        _ if starts_with(&["set", "replace"]) => (Effect::Puts, request),
        _ => (Effect::Edits, request),
    };
    Some((effect, body.map(Cow::Borrowed)))
}

/// From `GROUP/VERSION/[namespaces/NAMESPACE/]RESOURCE/NAME[/SUBRESOURCE]`.
fn in_cluster(path: &str) -> Option<(Object<'_>, Option<&str>)> {
    let parts: Vec<_> = path.split('/').skip(2).collect();
    let (namespace, rest) = match &parts[..] {
        ["namespaces", namespace, rest @ ..] if rest.len() > 1 => (Some(*namespace), rest),
        rest => (None, rest),
    };
    Some((Object::InCluster { resource: rest.first()?, namespace, name: Some(rest.get(1)?) }, rest.get(2).copied()))
}
