//! The shapes of catalogue entry, which docs/catalogue.md describes for their authors.

use serde::Deserialize;

use super::condition::{Condition, at};
use super::join::{self, Join, Joins, Meeting, Party};
use crate::snapshot::Value;

/// Resource types. One `*` in a name stands for any text, and makes it a family.
#[derive(Deserialize)]
pub struct Types(pub Vec<String>);

impl Types {
    /// What `*` stands for (nothing, in a plain name), if the type is among these.
    pub fn family<'a>(&self, kind: &'a str) -> Option<&'a str> {
        self.0.iter().find_map(|name| match name.split_once('*') {
            Some((start, end)) => kind.strip_prefix(start)?.strip_suffix(end),
            None => (name == kind).then_some(""),
        })
    }
}

pub struct Advice<'a> {
    pub id: &'a str,
    pub why: &'a str,
    pub fix: &'a str,
    pub warning: Option<&'a str>,
    pub source: &'a str,
}

macro_rules! has_advice {
    ($($shape:ty),*) => {$(
        impl $shape {
            pub fn advice(&self) -> Advice<'_> {
                Advice { id: &self.id, why: &self.why, fix: &self.fix, warning: self.warning.as_deref(), source: &self.source }
            }
        }
    )*};
}
has_advice!(Collection, Singleton, Repeated, Always);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Side {
    pub types: Types,
    #[serde(default)]
    pub attributes: Vec<String>,
    #[serde(default)]
    pub when: Condition,
    #[serde(default)]
    pub unless: Condition,
}

impl Side {
    fn admits(&self, party: &Party) -> bool {
        self.when.holds(party.value) && !self.unless.excludes(party.value)
    }
}

/// An owner treats a collection as wholly its own, and a member declares part of it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Collection {
    pub id: String,
    pub owner: Side,
    pub member: Side,
    pub join: Vec<Join>,
    pub join_rest_except: Option<Vec<String>>,
    #[serde(default)]
    pub global: bool,
    #[serde(default)]
    pub global_with: Vec<String>,
    #[serde(default)]
    pub unset: Unset,
    pub listed: Option<Listed>,
    /// Either side may give a numeric id where the other gives a name.
    #[serde(default)]
    pub listed_by_id_or_name: bool,
    #[serde(default)]
    pub blind: bool,
    pub member_blind_when: Option<Condition>,
    /// A provider setting that can hide the member from the owner.
    pub unless_provider_sets: Option<String>,
    why: String,
    fix: String,
    warning: Option<String>,
    source: String,
}

/// What an owner makes of an attribute that its configuration leaves out.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unset {
    #[default]
    Unmanaged,
    Empty,
}

/// `"owner_attribute has member_attribute"`
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Listed {
    pub owner: String,
    pub member: String,
}

impl TryFrom<String> for Listed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (owner, member) =
            text.split_once(" has ").ok_or("`listed` must read \"OWNER_ATTRIBUTE has MEMBER_ATTRIBUTE\"")?;
        Ok(Self { owner: owner.trim().to_owned(), member: member.trim().to_owned() })
    }
}

impl Collection {
    /// Whether the two meet on one object, with the entry's conditions true.
    pub fn meeting(&self, owner: &Party, member: &Party) -> Option<Meeting> {
        let (family, other) = (self.owner.types.family(owner.kind)?, self.member.types.family(member.kind)?);
        let one_family = family == other || family.is_empty() || other.is_empty();
        let applies = one_family && self.owner.admits(owner) && self.member.admits(member);
        applies.then(|| self.joins().meet(owner, member))?
    }

    pub fn joins(&self) -> Joins<'_> {
        Joins {
            named: &self.join,
            rest_except: self.join_rest_except.as_deref(),
            global: self.global,
            global_with: &self.global_with,
            skipped: None,
        }
    }

    /// Whether the owner lists the member too, or may turn out to once its values are known.
    pub fn lists(&self, owner: &Party, member: &Party) -> bool {
        fn holds(value: &Value, wanted: &Value) -> bool {
            let in_members =
                value.entries().iter().any(|(key, inner)| Some(&**key) == wanted.text() || holds(inner, wanted));
            match value {
                Value::List(elements) => elements.iter().any(|element| holds(element, wanted)),
                _ => {
                    in_members
                        || join::same_name(value, wanted)
                        || value.embedded_json().is_some_and(|inner| holds(&inner, wanted))
                }
            }
        }
        let Some(listed) = &self.listed else { return false };
        let (list, names) = (at(owner.value, &listed.owner), at(member.value, &listed.member));
        let is_id = |value: &Value| value.scalar_text().is_none_or(|text| text.parse::<u64>().is_ok());
        let in_another_form =
            |name: &Value| self.listed_by_id_or_name && list.elements().iter().any(|each| is_id(each) != is_id(name));
        list.has_unknown()
            || (!names.is_blank() && names.elements().iter().all(|name| holds(&list, name) || in_another_form(name)))
    }

    /// Whether one path of `ignore_changes` covers the owner's attribute, or just the member's key within it.
    pub fn is_ignored(&self, ignored: &[String], attribute: &str, member: &Value) -> bool {
        let is_the_members = |key: &String| {
            self.listed
                .as_ref()
                .map(|listed| at(member, &listed.member))
                .is_some_and(|name| name.text().is_none_or(|name| name == key))
        };
        ignored.iter().zip(attribute.split('.')).all(|(a, b)| a == b)
            && ignored.get(attribute.split('.').count()).is_none_or(is_the_members)
    }

    pub fn is_blind(&self, member: &Value) -> bool {
        self.blind || self.member_blind_when.as_ref().is_some_and(|condition| condition.holds(member))
    }
}

/// Two resources each write the whole of one object.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Singleton {
    pub id: String,
    pub types: Types,
    pub join: Vec<Join>,
    pub join_rest_except: Option<Vec<String>>,
    #[serde(default)]
    pub global: bool,
    #[serde(default)]
    pub global_with: Vec<String>,
    #[serde(default)]
    pub attributes: Vec<String>,
    #[serde(default)]
    pub cause: SingletonCause,
    #[serde(default)]
    pub when: Condition,
    #[serde(default)]
    pub unless: Condition,
    #[serde(default)]
    pub when_either: Condition,
    /// A resource that does not meet `when_either` only adds to what is there.
    #[serde(default)]
    pub others_add: bool,
    pub overlap: Option<String>,
    pub covers: Option<Covers>,
    why: String,
    fix: String,
    warning: Option<String>,
    source: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SingletonCause {
    #[default]
    DuplicateOwner,
    SharedOwnership,
}

/// A flag, or a value of a join attribute, that includes all others. A resource that has it never reads back.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Covers {
    pub attribute: String,
    pub value: String,
}

impl Singleton {
    pub fn meeting(&self, a: &Party, b: &Party) -> Option<Meeting> {
        let admits = |party: &Party| self.when.holds(party.value) && !self.unless.excludes(party.value);
        // One that never reads back revokes nothing, whatever its settings.
        let fights = |party: &Party| self.when_either.holds(party.value) && !self.is_blind(party.value);
        let overlaps = self.overlap.as_ref().is_none_or(|attribute| {
            let (ours, theirs) = (at(a.value, attribute), at(b.value, attribute));
            ours.elements().iter().any(|one| theirs.elements().iter().any(|other| join::same_name(one, other)))
        });
        let applies = self.types.family(a.kind)? == self.types.family(b.kind)?
            && admits(a)
            && admits(b)
            && (fights(a) || fights(b))
            && overlaps;
        let skipped = self.joins().skipped.filter(|_| self.is_blind(a.value) || self.is_blind(b.value));
        applies.then(|| Joins { skipped, ..self.joins() }.meet(a, b))?
    }

    /// Without the join that one covering value can satisfy.
    pub fn joins(&self) -> Joins<'_> {
        let skipped = self.covers.as_ref().map(|covers| &*covers.attribute);
        Joins {
            named: &self.join,
            rest_except: self.join_rest_except.as_deref(),
            global: self.global,
            global_with: &self.global_with,
            skipped,
        }
    }

    pub fn is_blind(&self, resource: &Value) -> bool {
        self.covers.as_ref().is_some_and(|covers| {
            at(resource, &covers.attribute).scalar_text().is_some_and(|text| text.eq_ignore_ascii_case(&covers.value))
        })
    }

    /// Whether a flag stands in for the resource's list, which then holds more than any other list can.
    pub fn claims_everything(&self, resource: &Value) -> bool {
        self.is_blind(resource)
            && self.covers.as_ref().is_some_and(|covers| matches!(at(resource, &covers.attribute), Value::Bool(_)))
    }

    /// Whether a resource with this value revokes what it does not list.
    pub fn revokes(&self, resource: &Value) -> bool {
        self.when_either.holds(resource) && !self.is_blind(resource)
    }
}

/// A block repeated over a list in which a name and the same name behind a prefix give one object.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repeated {
    pub id: String,
    pub types: Types,
    pub over: Over,
    pub prefix: String,
    /// The attributes that name the object, once they are known.
    pub key: Vec<String>,
    why: String,
    fix: String,
    /// The advice where the block uses `count`.
    count_fix: String,
    warning: Option<String>,
    source: String,
}

impl Repeated {
    pub fn advice_for(&self, uses_count: bool) -> Advice<'_> {
        Advice { fix: if uses_count { &self.count_fix } else { &self.fix }, ..self.advice() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Over {
    pub types: Types,
    pub attribute: String,
    pub field: String,
}

/// A setting that plans a change in every run, on purpose.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Always {
    pub id: String,
    pub types: Types,
    #[serde(default)]
    pub when: Condition,
    #[serde(default)]
    pub attributes: Vec<String>,
    why: String,
    fix: String,
    warning: Option<String>,
    source: String,
}
