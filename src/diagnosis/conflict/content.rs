//! What an instance removes that it did not put there, and whether another instance declares it.

use std::collections::BTreeMap;

use crate::diagnosis::diff::{self, Edit, fingerprint};
use crate::diagnosis::equivalence::protocol;
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::tracks::{Attempt, Track};
use crate::diagnosis::wording;
use crate::snapshot::{DigestKey, Name, Token, Value, looks, path_text};

/// Every attempt of one instance to remove one value.
#[derive(Clone)]
pub struct Removal<'a> {
    pub owner: Id,
    pub content: Content,
    pub attempts: Vec<&'a Attempt>,
    /// The history shows that the owner's own configuration did not put it there.
    pub is_foreign: bool,
}

#[derive(Clone)]
pub struct Content {
    pub value: Value,
    pub brief: String,
    pub fields: Fields,
}

/// The tokens of a value's leaves, by the name that each stands under.
#[derive(Clone, Default)]
pub struct Fields(Vec<(Name, Token)>);

/// How much of some content a resource declares.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    Half,
    Whole,
}

impl<'a> Removal<'a> {
    pub fn last(&self) -> &'a Attempt {
        self.attempts[self.attempts.len() - 1]
    }

    pub fn attribute(&self) -> &'a Name {
        &self.last().edit.path[0]
    }

    /// Whether a value of the owner's type holds what is removed.
    pub fn is_in(&self, resource: &Value) -> bool {
        holds(resource, &self.last().edit, &self.content.value)
    }
}

fn holds(resource: &Value, edit: &Edit, value: &Value) -> bool {
    let there = resource.at(&edit.path);
    !resource.is_null()
        && (diff::same(&there, value) || there.elements().iter().any(|element| diff::same(element, value)))
}

pub fn removals<'a>(estate: &Estate, owner: Id, track: &'a Track) -> Vec<Removal<'a>> {
    let mut by_value: BTreeMap<u64, Removal> = BTreeMap::new();
    let mut once_wanted = foldhash::HashSet::default();
    for attempt in
        track.attempts.iter().filter(|attempt| !attempt.edit.path.is_empty() && attempt.edit.equivalence().is_none())
    {
        let is_foreign = attempt.drifted || attempt.after_apply;
        if let Some(run) = estate.plan_before(owner, attempt.run).filter(|_| !is_foreign) {
            let wanted = estate.seen(owner, run).wanted().at(&attempt.edit.path);
            once_wanted.extend(wanted.elements().iter().chain([&wanted]).map(fingerprint));
        }
        for value in attempt.edit.removed.iter().filter(|value| !value.is_blank()) {
            if !is_foreign && (attempt.edit.is_unknown() || once_wanted.contains(&fingerprint(value))) {
                continue;
            }
            let new = || Removal {
                owner,
                content: Content::new(&estate.secrets.key, &attempt.edit, value),
                attempts: Vec::new(),
                is_foreign,
            };
            let removal = by_value.entry(fingerprint(value)).or_insert_with(new);
            removal.is_foreign |= is_foreign;
            removal.attempts.push(attempt);
        }
    }
    by_value.into_values().collect()
}

impl Content {
    fn new(key: &DigestKey, edit: &Edit, value: &Value) -> Self {
        let name = &edit.path[edit.path.len() - 1];
        let (mut fields, mut parts) = (Fields::default(), Vec::new());
        let documents = value.embedded_json().zip(edit.added.first().and_then(Value::embedded_json));
        for inner in documents.iter().flat_map(|(live, wanted)| diff::diff(live, wanted)) {
            inner.removed.iter().for_each(|part| fields.add(key, inner.path.last().unwrap_or(name), part, false));
            parts.extend(inner.removed);
        }
        if fields.0.is_empty() {
            fields.add(key, name, value, false);
        }
        let brief = match value {
            _ if edit.of_elements => wording::brief(value),
            _ if !parts.is_empty() => wording::side(&parts),
            _ if value.embedded_json().is_some() || value.has_secret() => {
                format!("the other {}", path_text(&edit.path))
            }
            _ => format!("{} = {}", path_text(&edit.path), wording::brief(value)),
        };
        // A map's key is as much part of the entry as its value.
        if edit.path.len() > 1 && !edit.of_elements {
            fields.0.push(("".into(), key.token_of_text(name)));
        }
        fields.0.sort();
        Self { value: value.clone(), brief, fields }
    }

    /// `None` also where a field of the same name says something else, as another port would.
    pub fn declared_by(&self, declared: &Fields) -> Option<Match> {
        let (mut matched, mut total) = (0, 0);
        for field in self.fields.0.chunk_by(|a, b| a.0 == b.0) {
            let name = &field[0].0;
            let is_matched = field.iter().any(|(_, token)| declared.has(*token));
            if !is_matched && matches!(&**name, "description" | "id") {
                continue;
            }
            if !is_matched && !name.is_empty() && declared.0.iter().any(|(other, _)| other == name) {
                return None;
            }
            total += 1;
            matched += usize::from(is_matched);
        }
        match matched {
            0 => None,
            _ if matched == total => Some(Match::Whole),
            _ => (2 * matched >= total).then_some(Match::Half),
        }
    }
}

impl Fields {
    /// What these attributes say, in every spelling by which it could be found.
    pub fn of<'a>(key: &DigestKey, attributes: impl IntoIterator<Item = (&'a Name, &'a Value)>) -> Self {
        let mut fields = Self::default();
        attributes.into_iter().for_each(|(name, value)| fields.add(key, name, value, true));
        fields.0.sort_by_key(|(_, token)| *token);
        fields
    }

    pub fn tokens(&self) -> impl Iterator<Item = Token> + '_ {
        self.0.iter().map(|(_, token)| *token)
    }

    /// Only for fields made by [`Fields::of`], which sorts them by token.
    fn has(&self, token: Token) -> bool {
        self.0.binary_search_by_key(&token, |(_, token)| *token).is_ok()
    }

    fn add(&mut self, key: &DigestKey, name: &Name, value: &Value, with_keys: bool) {
        match value {
            Value::List(elements) => elements.iter().for_each(|element| self.add(key, name, element, with_keys)),
            Value::Map(entries) => {
                for (name, value) in entries.iter().filter(|(_, value)| !value.is_blank()) {
                    self.0.extend(with_keys.then(|| ("".into(), key.token_of_text(name))));
                    self.add(key, name, value, with_keys);
                }
            }
            Value::Bool(_) => {}
            _ if value.is_blank() => {}
            Value::Text(text) => match value.embedded_json() {
                Some(document) => self.add(key, name, &document, with_keys),
                None => {
                    let text = if name.ends_with("protocol") { protocol(text) } else { text };
                    self.0.push((name.clone(), key.token_of_text(text)));
                    self.0.extend(
                        looks::is_qualified(text)
                            .then(|| (name.clone(), key.token_of_text(&looks::last_segment(text)))),
                    );
                }
            },
            _ => self.0.extend(key.token(value).map(|token| (name.clone(), token))),
        }
    }
}
