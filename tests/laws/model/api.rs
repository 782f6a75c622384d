//! The remote API, and the provider that reads and writes it.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat, Utc};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::config::Resource;
use super::{ID, MEMBERS, Object, PARENT, REVISION, VALUE};

/// An object's name is unique only within its account.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub account: usize,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    Faithful,
    /// The id is the name, and creating what exists overwrites it.
    NamedByUser,
    /// The API keeps this, whatever value it is given. With `read_back` the apply stores it, else the next refresh
    /// finds it.
    Keeps {
        value: Json,
        read_back: bool,
    },
    /// The API keeps the time of the write, whatever value it is given.
    KeepsTimeOfWrite {
        read_back: bool,
    },
    /// The revision is new in each read.
    Ticks,
    /// One element of another object's members. A `blind` provider never checks that it is still there.
    Membership {
        blind: bool,
    },
}

pub struct Api {
    objects: BTreeMap<Key, Object>,
    ids: Rng,
    pub now: DateTime<Utc>,
}

impl Api {
    pub fn new(ids: Rng) -> Self {
        Self { objects: BTreeMap::new(), ids, now: DateTime::UNIX_EPOCH }
    }

    pub fn time(&self) -> Json {
        json!(self.now.to_rfc3339_opts(SecondsFormat::Secs, true))
    }

    pub fn read(&self, resource: &Resource, stored: &Object) -> Option<Object> {
        let mut object = self.objects.get(&resource.object)?.clone();
        match resource.behaviour {
            Behaviour::Membership { blind } => {
                return (blind || members(&mut object).contains(&stored[VALUE])).then(|| stored.clone());
            }
            Behaviour::Ticks => object.extend([(REVISION, self.time())]),
            _ => {}
        }
        Some(object)
    }

    /// Creates the object if `wanted` has no id. Returns what the provider puts in the state.
    pub fn write(&mut self, resource: &Resource, mut wanted: Object) -> Object {
        if let Behaviour::Membership { .. } = resource.behaviour {
            let members = members(self.objects.get_mut(&resource.object).unwrap());
            if !members.contains(&wanted[VALUE]) {
                members.push(wanted[VALUE].clone());
            }
            let id = [PARENT, VALUE].map(|part| wanted[part].as_str().unwrap()).join("/");
            wanted.insert(ID, json!(id));
            return wanted;
        }
        wanted.entry(ID).or_insert_with(|| match resource.behaviour {
            Behaviour::NamedByUser => json!(resource.object.name),
            _ => json!(format!("obj-{:08x}", self.ids.u32(..))),
        });
        let (rewritten, read_back) = match &resource.behaviour {
            Behaviour::Keeps { value, read_back } => (Some((VALUE, value.clone())), *read_back),
            Behaviour::KeepsTimeOfWrite { read_back } => (Some((VALUE, self.time())), *read_back),
            Behaviour::Ticks => (Some((REVISION, self.time())), true),
            _ => (None, true),
        };
        let mut kept = wanted.clone();
        kept.extend(rewritten);
        self.objects.insert(resource.object.clone(), kept.clone());
        if read_back { kept } else { wanted }
    }

    pub fn overwrite(&mut self, key: &Key, value: Json) {
        if let Some(object) = self.objects.get_mut(key) {
            object.insert(VALUE, value);
        }
    }

    pub fn delete(&mut self, key: &Key) {
        self.objects.remove(key);
    }
}

fn members(object: &mut Object) -> &mut Vec<Json> {
    object.get_mut(MEMBERS).and_then(Json::as_array_mut).unwrap()
}
