//! Whether two resources are about the same remote object, even before it has an id.

use serde::Deserialize;

use super::condition::at;
use crate::snapshot::{Value, looks};

/// One resource, as a join sees it.
pub struct Party<'a> {
    pub kind: &'a str,
    pub value: &'a Value,
    /// Tells it from every other instance in the analysis.
    pub identity: (usize, usize),
    /// Says where a top-level attribute's value comes from.
    pub pointer: Box<dyn Fn(&str) -> Pointer + 'a>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Pointer {
    /// The configuration leaves it to the provider.
    Unset,
    /// It is the id or name of this instance, or else the attribute given.
    To((usize, usize), Option<String>),
    Other,
}

/// How widely a match can be trusted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meeting {
    /// There is no key: one object for each provider configuration.
    ByProvider,
    /// By names, which another account or region may use too.
    ByName,
    Anywhere,
}

/// `"owner_attribute|alternative = member_attribute"`, or one name for both.
#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub struct Join {
    pub left: Vec<String>,
    pub right: Vec<String>,
}

impl From<String> for Join {
    fn from(text: String) -> Self {
        let (left, right) = text.split_once('=').unwrap_or((&text, &text));
        let names = |side: &str| side.split('|').map(|name| name.trim().to_owned()).collect();
        Self { left: names(left), right: names(right) }
    }
}

impl Join {
    /// The known values of one side's attributes.
    pub fn values(attributes: &[String], resource: &Value) -> Vec<Value> {
        let values = attributes.iter().flat_map(|attribute| at(resource, attribute).elements().to_vec());
        values.filter(|value| !value.is_blank() && !value.has_unknown()).collect()
    }
}

/// All that two resources must agree on.
#[derive(Clone, Copy)]
pub struct Joins<'a> {
    pub named: &'a [Join],
    /// If given, every other attribute but these is a join too.
    pub rest_except: Option<&'a [String]>,
    /// The names are unique worldwide.
    pub global: bool,
    /// The names are unique worldwide where one of these attributes is given.
    pub global_with: &'a [String],
    /// A named join that need not hold.
    pub skipped: Option<&'a str>,
}

impl Joins<'_> {
    /// The joins that apply to resources with these values.
    pub fn each(&self, values: &[&Value]) -> Vec<Join> {
        let mut joins: Vec<Join> =
            self.named.iter().filter(|join| join.left.first().map(String::as_str) != self.skipped).cloned().collect();
        if let Some(excepted) = self.rest_except {
            let named = self.named.iter().flat_map(|join| join.left.iter().chain(&join.right)).chain(excepted);
            let taken: Vec<&str> = named.map(String::as_str).chain(["id", "etag", "timeouts"]).collect();
            let names = values.iter().flat_map(|value| value.entries()).map(|(name, _)| &**name);
            joins.extend(names.filter(|name| !taken.contains(name)).map(|name| Join::from(name.to_owned())));
        }
        joins
    }

    pub fn meet(&self, a: &Party, b: &Party) -> Option<Meeting> {
        let mut meeting = Meeting::ByProvider;
        for join in self.each(&[a.value, b.value]) {
            meeting = meeting.max(meet_on(&join, a, b)?);
        }
        match meeting {
            Meeting::ByProvider
                if self.named.len() > usize::from(self.skipped.is_some())
                    || (self.rest_except.is_some() && self.skipped.is_none()) =>
            {
                None
            }
            Meeting::ByName if self.global || self.are_fully_named(a.value, b.value) => Some(Meeting::Anywhere),
            meeting => Some(meeting),
        }
    }

    /// A part of the name that is still unknown, such as a region, may differ from one provider to the next.
    fn are_fully_named(&self, a: &Value, b: &Value) -> bool {
        let is_known = |names: &[String], value: &Value| names.iter().all(|name| !at(value, name).has_unknown());
        self.global_with.iter().any(|name| !at(a, name).is_blank() && !at(b, name).is_blank())
            && self.each(&[a, b]).iter().all(|join| is_known(&join.left, a) && is_known(&join.right, b))
    }
}

fn meet_on(join: &Join, a: &Party, b: &Party) -> Option<Meeting> {
    let (ours, theirs) = (Join::values(&join.left, a.value), Join::values(&join.right, b.value));
    if let Some((one, other)) =
        ours.iter().find_map(|one| Some((one, theirs.iter().find(|other| same_name(one, other))?)))
    {
        let unique = [one, other].iter().all(|value| value.text().is_some_and(looks::is_unique));
        return Some(if unique { Meeting::Anywhere } else { Meeting::ByName });
    }
    let pointers = |party: &Party, attributes: &[String]| -> Vec<Pointer> {
        let unknown = attributes.iter().filter(|attribute| at(party.value, attribute).has_unknown());
        unknown.map(|attribute| (party.pointer)(attribute.split('.').next().unwrap_or_default())).collect()
    };
    let (from_a, from_b) = (pointers(a, &join.left), pointers(b, &join.right));
    let share_a_parent = from_a.iter().any(|pointer| matches!(pointer, Pointer::To(..)) && from_b.contains(pointer));
    let points_to = |pointers: &[Pointer], party: &Party, attributes: &[String]| {
        pointers.iter().any(|pointer| match pointer {
            Pointer::To(to, part) => {
                *to == party.identity && part.as_ref().is_none_or(|part| attributes.contains(part))
            }
            _ => false,
        })
    };
    if share_a_parent || points_to(&from_b, a, &join.left) || points_to(&from_a, b, &join.right) {
        return Some(Meeting::Anywhere);
    }
    // An attribute left to the provider may be known on one side and still unknown on the other.
    let left_out = |party: &Party, attributes: &[String]| {
        attributes.iter().all(|attribute| (party.pointer)(attribute) == Pointer::Unset)
    };
    let is_unset = |known: &[Value], pointers: &[Pointer]| {
        known.is_empty() && pointers.iter().all(|pointer| *pointer == Pointer::Unset)
    };
    let both_unset = match (is_unset(&ours, &from_a), is_unset(&theirs, &from_b)) {
        (true, true) => true,
        (true, false) => !from_a.is_empty() && left_out(b, &join.right),
        (false, true) => !from_b.is_empty() && left_out(a, &join.left),
        (false, false) => false,
    };
    both_unset.then_some(Meeting::ByProvider)
}

pub fn same_name(a: &Value, b: &Value) -> bool {
    match (a.scalar_text(), b.scalar_text()) {
        (Some(a), Some(b)) => looks::names_same_object(a, b),
        _ => a == b && !a.has_unknown(),
    }
}
