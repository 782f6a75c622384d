//! Makes small plans. In a wanted value, the string `"?"` stands for "known after apply".

use serde_json::{Value as Json, json};

#[derive(Clone, Debug)]
pub struct Plan(pub Json);

impl Plan {
    pub fn new() -> Self {
        Self(json!({"format_version": "1.2", "resource_changes": [], "resource_drift": []}))
    }

    pub fn change(mut self, address: &str, actions: &[&str], before: Json, mut after: Json) -> Self {
        let unknown = take_unknown(&mut after);
        let change = json!({"actions": actions, "before": before, "after": after, "after_unknown": unknown});
        self.0["resource_changes"].as_array_mut().unwrap().push(json!({"address": address, "change": change}));
        self
    }

    pub fn keep(self, address: &str, value: Json) -> Self {
        self.change(address, &["no-op"], value.clone(), value)
    }

    pub fn create(self, address: &str, wanted: Json) -> Self {
        self.change(address, &["create"], Json::Null, wanted)
    }

    pub fn update(self, address: &str, live: Json, wanted: Json) -> Self {
        self.change(address, &["update"], live, wanted)
    }

    /// Refresh found `live` (null if the object is gone) where `wanted` was stored, and the plan goes back.
    pub fn revert(mut self, address: &str, live: Json, wanted: Json) -> Self {
        let change =
            json!({"actions": [if live.is_null() { "delete" } else { "update" }], "before": wanted, "after": live});
        self.0["resource_drift"].as_array_mut().unwrap().push(json!({"address": address, "change": change}));
        if live.is_null() { self.create(address, wanted) } else { self.update(address, live, wanted) }
    }

    /// Sets a field of the change that was added last, such as `/change/after_sensitive`.
    pub fn with(mut self, pointer: &str, value: Json) -> Self {
        let last = self.0["resource_changes"].as_array_mut().unwrap().last_mut().unwrap();
        *pointer.split('/').skip(1).fold(last, |json, name| &mut json[name]) = value;
        self
    }

    pub fn on_day(mut self, day: usize) -> Json {
        self.0["timestamp"] = json!(chrono::DateTime::from_timestamp(1_767_225_600 + 86_400 * day as i64, 0));
        self.0
    }
}

fn take_unknown(value: &mut Json) -> Json {
    match value {
        Json::Object(members) => {
            members.iter_mut().map(|(name, member)| (name.clone(), take_unknown(member))).collect()
        }
        _ if value == "?" => {
            *value = Json::Null;
            json!(true)
        }
        _ => json!(false),
    }
}
