//! A policy sees the plan in clear text, and may quote a secret in its message.

use std::cell::OnceCell;

use serde_json::Value as Json;

use crate::read::KnownSecrets;
use crate::snapshot::marker::HIDDEN;

/// A shorter secret is hidden only where it stands as a word.
const SHORTEST_FRAGMENT: usize = 6;

pub struct Redaction<'a> {
    plan: &'a Json,
    secrets: &'a KnownSecrets,
    /// The longest first, as one may hold another.
    texts: OnceCell<Vec<String>>,
}

impl<'a> Redaction<'a> {
    pub fn new(plan: &'a Json, secrets: &'a KnownSecrets) -> Self {
        Self { plan, secrets, texts: OnceCell::new() }
    }

    pub fn apply(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for text in self.texts.get_or_init(|| self.find()) {
            let quoted = Json::from(&**text).to_string();
            for spelling in [text, &quoted[1..quoted.len() - 1]] {
                let is_word = |at: usize| {
                    !message[..at].ends_with(char::is_alphanumeric)
                        && !message[at + spelling.len()..].starts_with(char::is_alphanumeric)
                };
                let places: Vec<_> = message
                    .match_indices(spelling)
                    .map(|(at, _)| at)
                    .filter(|at| text.len() >= SHORTEST_FRAGMENT || is_word(*at))
                    .collect();
                places.into_iter().rev().for_each(|at| message.replace_range(at..at + spelling.len(), HIDDEN));
            }
        }
        // A policy can take a document or a script apart, and quote a piece that is no value of the plan.
        self.secrets.scrub(&message)
    }

    fn find(&self) -> Vec<String> {
        let (mut found, mut queue) = (foldhash::HashSet::default(), vec![self.plan]);
        while let Some(json) = queue.pop() {
            match json {
                Json::Array(elements) => queue.extend(elements),
                Json::Object(members) => {
                    queue.extend(members.values());
                    found.extend(members.keys().cloned());
                }
                Json::String(text) if !text.is_empty() => drop(found.insert(text.clone())),
                Json::Number(number) => drop(found.insert(number.to_string())),
                _ => {}
            }
        }
        let mut texts: Vec<_> = found.into_iter().filter(|text| self.secrets.covers_value(text)).collect();
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        texts
    }
}
