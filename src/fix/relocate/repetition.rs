//! How the resource that an inline block becomes is repeated: not at all, with its owner, or as its dynamic block was.

use std::collections::BTreeSet;

use hcl_edit::structure::Block;

use super::pairing::Entry;
use crate::fix::site::Site;
use crate::snapshot::{Key, Name, Value};
use crate::source::{block_name, mentions};

pub struct Repetition {
    /// Its `count` or `for_each` line.
    pub line: Option<String>,
    /// What follows the owner's address to pick its instance.
    pub owner_key: &'static str,
    iterator: Option<String>,
    keys: Keys,
}

enum Keys {
    OfOwner,
    OfMap,
    /// Of a list's elements: these fields, or with none the element itself.
    Made(Vec<Name>),
}

impl Repetition {
    pub fn of(site: &Site, outer: &Block, entries: &[&Entry]) -> Result<Self, String> {
        let of_owner = ["for_each", "count"].into_iter().find_map(|name| site.block.body.get_attribute(name));
        let Some(given) = outer.body.get_attribute("for_each").filter(|_| outer.has_ident("dynamic")) else {
            let owner_key =
                of_owner.map_or("", |given| if given.has_key("count") { "[count.index]" } else { "[each.key]" });
            return Ok(Self {
                line: of_owner.map(|given| site.text(given).to_owned()),
                owner_key,
                iterator: None,
                keys: Keys::OfOwner,
            });
        };
        let renamed = outer.body.get_attribute("iterator").map(|iterator| site.text(&iterator.value));
        let (iterator, collection) = (renamed.unwrap_or(block_name(outer)), site.text(&given.value));
        let iterations = entries.iter().map(|entry| entry.node.iteration()).collect::<Option<Vec<_>>>();
        let iterations = iterations
            .filter(|all| !all.is_empty())
            .ok_or("what its dynamic block is made from is not in the source")?;
        let (keys, collection) = if of_owner.is_some() {
            return Err("the owner has count or for_each, and a dynamic block too".to_owned());
        } else if iterations.iter().all(|(key, _)| key.is_some_and(|key| key.text().is_some())) {
            (Keys::OfMap, collection.to_owned())
        } else if mentions(site.text(outer), &format!("{iterator}.key")).next().is_some() {
            return Err("its dynamic block uses the position in a list, which would be no lasting key".to_owned());
        } else {
            let sample =
                iterations[0].1.entries(false).into_iter().filter_map(|(key, _)| Some(Name::from(key?.text()?)));
            let is_plain =
                |name: &Name| entries.iter().all(|entry| made_key(entry, std::slice::from_ref(name)).is_some());
            let mut fields: Vec<Name> = sample.filter(is_plain).collect();
            let are_distinct = |fields: &[Name]| {
                let keys = entries.iter().filter_map(|entry| Some((entry.owner.id, made_key(entry, fields)?)));
                keys.collect::<BTreeSet<_>>().len() == entries.len()
            };
            if !are_distinct(&fields) {
                return Err("the elements of its dynamic block have no literals that tell them apart".to_owned());
            }
            fields.truncate((1..fields.len()).find(|count| are_distinct(&fields[..*count])).unwrap_or(fields.len()));
            let parts: Vec<_> = fields.iter().map(|name| format!("${{entry.{name}}}")).collect();
            let key = match &fields[..] {
                [] => "tostring(entry)".to_owned(),
                [only] => format!("tostring(entry.{only})"),
                _ => format!("\"{}\"", parts.join("-")),
            };
            (Keys::Made(fields), format!("{{ for entry in {collection} : {key} => entry }}"))
        };
        Ok(Self {
            line: Some(format!("for_each = {collection}")),
            owner_key: "",
            iterator: Some(iterator.to_owned()),
            keys,
        })
    }

    pub fn key_of(&self, entry: &Entry) -> Option<Key> {
        match &self.keys {
            Keys::OfOwner => entry.owner.address.key.clone(),
            Keys::OfMap => Some(Key::Name(entry.node.iteration()?.0?.text()?.to_owned())),
            Keys::Made(fields) => made_key(entry, fields).map(Key::Name),
        }
    }

    /// An expression of the inline block as the new resource needs it.
    pub fn translate(&self, expression: &str) -> String {
        let Some(iterator) = &self.iterator else { return expression.to_owned() };
        let mut text = expression.to_owned();
        for part in ["key", "value"] {
            let places: Vec<_> = mentions(&text, &format!("{iterator}.{part}")).collect();
            places.into_iter().rev().for_each(|at| text.replace_range(at..at + iterator.len(), "each"));
        }
        text
    }
}

fn made_key(entry: &Entry, fields: &[Name]) -> Option<String> {
    let (_, element) = entry.node.iteration()?;
    let text = |value: Option<Value>| Some(value?.scalar_text()?.to_owned());
    let parts = fields.iter().map(|name| text(element.member(name).pop()?.constant()));
    if fields.is_empty() {
        text(element.constant())
    } else {
        parts.collect::<Option<Vec<_>>>().map(|parts| parts.join("-"))
    }
}
