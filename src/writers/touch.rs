//! What a write did to a value that moved.

use serde_json::Value as Json;

use super::event::{Effect, Event, stem};
use crate::compare::Edit;
use crate::snapshot::{DigestKey, Token, Value};

/// A shorter text or name is the same as another by chance.
const SHORTEST_TELLING: usize = 4;
/// Of a long list, these stand for the rest.
const MOST_VALUES: usize = 32;

/// The most telling last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    Nothing,
    /// It put back what the configuration wants.
    Restores,
    /// The log does not say what it wrote.
    Unknown,
    /// It wrote the attribute, with a value that may or may not be the one found.
    Attribute,
    /// It did just what the next plan found.
    Value,
}

pub enum Moved {
    Gone,
    Value(Move),
}

pub struct Move {
    /// The stems of the attribute's path.
    path: Vec<String>,
    /// The leaves of each value that the plan removes, and of each that it puts back.
    found: Vec<Vec<Leaf>>,
    desired: Vec<Vec<Leaf>>,
}

struct Leaf {
    name: String,
    token: Token,
    /// It counts under any name, since an API may call the attribute otherwise.
    is_telling: bool,
}

/// The leaves of a request. One that clears its attribute has no token.
pub struct Sent {
    leaves: Vec<(String, Option<Token>)>,
    /// Also those of the maps and lists.
    names: Vec<String>,
}

impl Moved {
    pub fn of(edit: &Edit, is_a_tag: bool, key: &DigestKey) -> Self {
        let edits = edit
            .inside_json()
            .map_or_else(|| vec![edit.clone()], |inner| inner.iter().map(|each| edit.descend(each)).collect());
        let side = |values: fn(&Edit) -> &Vec<Value>| {
            let all = edits.iter().flat_map(|edit| values(edit).iter().map(|value| (edit.path.last(), value)));
            let leaves =
                all.take(MOST_VALUES).map(|(name, value)| leaves(name.map_or("", |name| name), value, is_a_tag, key));
            leaves.filter(|leaves| !leaves.is_empty()).collect()
        };
        let path = edit.path.iter().map(|name| stem(name)).collect();
        Moved::Value(Move { path, found: side(|edit| &edit.removed), desired: side(|edit| &edit.added) })
    }

    /// `kind` is the resource type.
    pub fn touch(&self, event: &Event, sent: Option<&Sent>, kind: &str) -> Touch {
        match (self, event.effect, sent) {
            (Moved::Gone, Effect::Deletes, _) => Touch::Value,
            (Moved::Gone, Effect::Removes, _) => removal(&event.call, kind),
            (Moved::Gone, Effect::Creates, _) => Touch::Restores,
            (Moved::Gone, ..) if event.is_terraform == Some(true) => Touch::Restores,
            (Moved::Gone, ..) | (_, Effect::Deletes, _) => Touch::Nothing,
            (Moved::Value(_), _, None) => Touch::Unknown,
            (Moved::Value(moved), _, Some(sent)) => moved.touch(event, sent),
        }
    }
}

/// A call such as `DeleteBucketPolicy` ends in the words that its resource type does.
fn removal(call: &str, kind: &str) -> Touch {
    let call = call.rsplit('.').next().unwrap_or(call);
    let noun = stem(call.get(1..).unwrap_or_default().trim_start_matches(char::is_lowercase));
    match () {
        _ if call.contains("Tag") || call.starts_with("Untag") => Touch::Nothing,
        _ if !noun.is_empty() && stem(kind).ends_with(&noun) => Touch::Value,
        _ => Touch::Attribute,
    }
}

fn leaves(name: &str, value: &Value, is_a_tag: bool, key: &DigestKey) -> Vec<Leaf> {
    match value {
        Value::List(elements) => elements.iter().flat_map(|element| leaves(name, element, is_a_tag, key)).collect(),
        Value::Map(entries) => {
            let set = entries.iter().filter(|(_, value)| !value.is_blank());
            set.flat_map(|(name, value)| leaves(name, value, is_a_tag, key)).collect()
        }
        _ if value.is_empty() => Vec::new(),
        _ => {
            let is_a_word = |text: &str| {
                text.len() >= SHORTEST_TELLING && text.parse::<f64>().is_err() && text.parse::<bool>().is_err()
            };
            let is_telling = !is_a_tag && value.text().is_some_and(is_a_word);
            key.token(value).map(|token| Leaf { name: stem(name), token, is_telling }).into_iter().collect()
        }
    }
}

fn are_akin(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) >= SHORTEST_TELLING && (a.ends_with(b) || b.ends_with(a)))
}

impl Move {
    fn touch(&self, event: &Event, sent: &Sent) -> Touch {
        let [has_found, has_desired] =
            [&self.found, &self.desired].map(|side| side.iter().any(|leaves| sent.holds(leaves)));
        let own_name = self.path.last().map_or("", String::as_str);
        let is_named = sent.names.iter().any(|name| are_akin(name, own_name));
        let is_called_for = |name: &String| name.len() >= SHORTEST_TELLING && stem(&event.call).contains(name);
        let is_cleared = sent.leaves.iter().any(|(name, token)| name == own_name && token.is_none());
        let (is_lost, is_whole) = (self.found.is_empty(), matches!(event.effect, Effect::Creates | Effect::Rewrites));
        let is_beside = self.path.iter().rev().take(2).any(|name| sent.names.contains(name));
        match event.effect {
            Effect::Removes if is_lost && (has_desired || is_named) => Touch::Value,
            Effect::Removes if has_found => Touch::Restores,
            Effect::Removes if is_lost && self.path.iter().any(is_called_for) => Touch::Attribute,
            Effect::Removes => Touch::Nothing,
            _ if has_found => Touch::Value,
            _ if has_desired || (self.desired.is_empty() && (is_cleared || (is_whole && !is_named))) => Touch::Restores,
            _ if is_lost && (is_cleared || is_whole) => Touch::Value,
            Effect::Puts if is_lost && is_beside => Touch::Attribute,
            _ if is_named || self.path.last().is_some_and(is_called_for) => Touch::Attribute,
            _ => Touch::Nothing,
        }
    }
}

impl Sent {
    pub fn of(body: &Json, key: &DigestKey) -> Self {
        let mut sent = Self { leaves: Vec::new(), names: Vec::new() };
        match body {
            // What the object reports of itself is no write.
            Json::Object(members) if members.contains_key("metadata") => members
                .iter()
                .filter(|(name, _)| *name != "status")
                .for_each(|(name, value)| sent.add(name, value, key)),
            _ => sent.add("", body, key),
        }
        sent
    }

    fn add(&mut self, name: &str, value: &Json, key: &DigestKey) {
        self.names.push(stem(name));
        let label = |names: [&str; 2]| names.iter().find_map(|name| value[name].as_str());
        match value {
            Json::Array(elements) => elements.iter().for_each(|element| self.add(name, element, key)),
            Json::Object(_) if let (Some(operation), Some(path)) = (value["op"].as_str(), value["path"].as_str()) => {
                let mut steps = path.split('/').filter(|step| step.parse::<u64>().is_err() && *step != "-");
                let name = steps.next_back().unwrap_or_default().replace("~1", "/");
                if operation != "test" {
                    self.add(&name, &value["value"], key);
                }
            }
            // A tag, as `{"key": "Owner", "value": "ops"}`.
            Json::Object(members) if let Some(own) = label(["key", "Key"]).filter(|_| members.len() <= 2) => {
                self.add(own, members.get("value").or(members.get("Value")).unwrap_or(&Json::Null), key)
            }
            Json::Object(members) => {
                for (own, value) in members.iter().filter(|(own, _)| *own != "managedFields") {
                    let only_wraps = members.len() == 1 && matches!(&**own, "value" | "Value" | "items");
                    self.add(if only_wraps { name } else { own }, value, key);
                }
            }
            Json::String(text)
                if stem(name).contains("policy")
                    && let Ok(document @ Json::Object(_)) = serde_json::from_str(text) =>
            {
                self.add(name, &document, key)
            }
            // The keys of tags that are taken off.
            Json::String(text) if stem(name) == "tagkey" => self.add(text, &Json::Null, key),
            Json::String(text) => self.leaves.push((stem(name), Some(key.token_of_text(text)))),
            Json::Null => self.leaves.push((stem(name), None)),
            _ => self.leaves.push((stem(name), Some(key.token_of_text(&value.to_string())))),
        }
    }

    /// Whether it has some of a value's leaves, and gives none of the others another value.
    fn holds(&self, leaves: &[Leaf]) -> bool {
        let verdict = |leaf: &Leaf| {
            let under = |is_it: fn(&str, &str) -> bool| {
                let mut tokens = self.leaves.iter().filter(|(name, _)| is_it(name, &leaf.name)).peekable();
                tokens.peek().is_some().then(|| tokens.any(|(_, token)| *token == Some(leaf.token)))
            };
            let anywhere = || (leaf.is_telling && under(|_, _| true)?).then_some(true);
            under(|a, b| a == b).or_else(|| under(are_akin)).or_else(anywhere)
        };
        let verdicts: Vec<_> = leaves.iter().filter_map(verdict).collect();
        !verdicts.is_empty() && !verdicts.contains(&false)
    }
}
