//! What an instance removes that it did not put there, and whether another instance declares it.

use std::collections::BTreeMap;

use crate::compare::{self, Edit, fingerprint, protocol};
use crate::diagnosis::attribute::{Role, role_by_name};
use crate::diagnosis::changes::{Evidence, Occurrence, Series};
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{DigestKey, Name, Token, Value, patterns};

/// Every time that one instance plans to remove one value.
#[derive(Clone)]
pub struct Removal<'a> {
    pub owner: InstanceId,
    pub value: Value,
    pub(super) fields: Fields,
    pub occurrences: Vec<&'a Occurrence>,
    /// The history shows that the owner's own configuration did not put it there.
    pub is_foreign: bool,
}

/// The tokens of a value's leaves, by the name that each stands under.
#[derive(Clone, Default)]
pub struct Fields(Vec<(Name, Token)>);

/// How much of a removed value a resource declares.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    Half,
    Whole,
}

pub fn removals<'a>(evidence: &Evidence, owner: InstanceId, series: &'a Series) -> Vec<Removal<'a>> {
    let mut by_value: BTreeMap<u64, Removal> = BTreeMap::new();
    let mut once_desired = foldhash::HashSet::default();
    for occurrence in
        series.occurrences.iter().filter(|each| !each.edit.path.is_empty() && each.edit.spelling().is_none())
    {
        let (edit, is_foreign) = (&occurrence.edit, occurrence.drifted || occurrence.follows_a_write());
        if let Some(run) = occurrence.previous.filter(|_| !is_foreign) {
            let desired = evidence.seen(owner, run).desired().at(&edit.path);
            once_desired.extend(desired.elements().iter().chain([&desired]).map(fingerprint));
        }
        let may_be_foreign = |value: &&Value| {
            !value.is_blank() && (is_foreign || !(edit.is_unknown() || once_desired.contains(&fingerprint(value))))
        };
        for value in edit.removed.iter().filter(may_be_foreign) {
            let new = || {
                let fields = Fields::removed(&evidence.secrets.key, edit, value);
                Removal { owner, value: value.clone(), fields, occurrences: Vec::new(), is_foreign }
            };
            let removal = by_value.entry(fingerprint(value)).or_insert_with(new);
            removal.is_foreign |= is_foreign;
            removal.occurrences.push(occurrence);
        }
    }
    by_value.into_values().collect()
}

impl<'a> Removal<'a> {
    pub fn last(&self) -> &'a Occurrence {
        self.occurrences[self.occurrences.len() - 1]
    }

    pub fn attribute(&self) -> &'a Name {
        &self.last().edit.path[0]
    }

    /// Whether a value of the owner's type holds what is removed.
    pub fn is_in(&self, resource: &Value) -> bool {
        let there = resource.at(&self.last().edit.path);
        !resource.is_null() && there.elements().iter().chain([&there]).any(|each| compare::same(each, &self.value))
    }

    /// `None` also where a field of the same name says something else, as another port would.
    pub(super) fn declared_by(&self, declared: &Fields) -> Option<Match> {
        let (mut matched, mut total) = (0, 0);
        for field in self.fields.0.chunk_by(|a, b| a.0 == b.0) {
            let name = &field[0].0;
            let is_matched = field.iter().any(|(_, token)| declared.has(*token));
            if !is_matched && &**name != "name" && matches!(role_by_name(name), Role::Label | Role::Identity) {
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
    /// Of a document, only the parts that go.
    fn removed(key: &DigestKey, edit: &Edit, value: &Value) -> Self {
        let (name, mut fields) = (&edit.path[edit.path.len() - 1], Self::default());
        for inner in edit.inside_json().into_iter().flatten() {
            inner.removed.iter().for_each(|part| fields.add(key, inner.path.last().unwrap_or(name), part, false));
        }
        if fields.0.is_empty() {
            fields.add(key, name, value, false);
        }
        // A map's key is as much part of the entry as its value.
        if edit.path.len() > 1 && !edit.of_elements {
            fields.0.push(("".into(), key.token_of_text(name)));
        }
        fields.0.sort();
        fields
    }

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
                        patterns::is_qualified(text)
                            .then(|| (name.clone(), key.token_of_text(&patterns::last_segment(text)))),
                    );
                }
            },
            _ => self.0.extend(key.token(value).map(|token| (name.clone(), token))),
        }
    }
}
