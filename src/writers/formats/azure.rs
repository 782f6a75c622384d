//! Azure's activity log, as `az` and the portal print it, and as a diagnostic setting exports it.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::writers::event::{Effect, Event, Named, Object, first};

const ACTOR: [&str; 5] = [
    "/caller",
    "/identity/claims/http:~1~1schemas.xmlsoap.org~1ws~12005~105~1identity~1claims~1upn",
    "/identity/claims/http:~1~1schemas.xmlsoap.org~1ws~12005~105~1identity~1claims~1name",
    "/identity/claims/http:~1~1schemas.microsoft.com~1identity~1claims~1objectidentifier",
    "/identity/claims/appid",
];
const TAGS: &str = "/providers/microsoft.resources/tags/default";

pub fn knows(record: &Json) -> bool {
    record["resourceId"].is_string() && record.get("operationName").is_some()
}

pub fn event(record: &Json) -> Option<Event<'_>> {
    let (call, id) = (first(record, &["/operationName/value", "/operationName"])?, first(record, &["/resourceId"])?);
    let (words, path) = (call.to_ascii_lowercase(), id.to_ascii_lowercase());
    let names = names(&id[..path.strip_suffix(TAGS).map_or(id.len(), str::len)]);
    let effect = match words.rsplit('/').next()? {
        "write" => Effect::Puts,
        "delete" if names.len() == 1 && !path.ends_with(TAGS) => Effect::Deletes,
        "delete" => Effect::Removes,
        // Other actions read, or start and stop machines.
        "action" if words.contains("/policies/modify/") => Effect::Edits,
        _ => return None,
    };
    let request = ["/properties/requestbody", "/properties/requestBody"].iter().find_map(|at| record.pointer(at));
    Some(Event {
        time: first(record, &["/eventTimestamp", "/time"])?.parse().ok()?,
        actor: first(record, &ACTOR)?,
        role: None,
        call: words.clone(),
        effect,
        is_terraform: None,
        has_failed: first(record, &["/status/value", "/resultType"]).is_some_and(|status| status.starts_with("Fail")),
        operation: first(record, &["/correlationId"]),
        object: Object::InCloud { service: "", region: None, account: None, names },
        body: request.and_then(|request| match request {
            Json::String(text) => serde_json::from_str(text).ok().map(Cow::Owned),
            _ => Some(Cow::Borrowed(request)),
        }),
    })
}

/// The resource and those that it is part of, as a rule is of its group.
fn names(id: &str) -> Vec<Named<'_>> {
    /// `/subscriptions/S/resourceGroups/G/providers/P/TYPE/NAME`
    const SLASHES_OF_A_RESOURCE: usize = 8;
    let parents = id.match_indices('/').skip(SLASHES_OF_A_RESOURCE).step_by(2).map(|(at, _)| &id[..at]);
    parents.chain([id]).map(|text| Named { sort: "", text }).collect()
}
