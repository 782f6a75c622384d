//! Whether two resources are about the same remote object, even before it has an id.

use serde::Deserialize;

use super::condition::at;
use crate::history::InstanceId;
use crate::snapshot::{Value, patterns};

/// One resource, as a join sees it.
pub struct Party<'a> {
    pub resource_type: &'a str,
    /// As `Catalog::respell` gives it.
    pub value: Value,
    /// Tells it from every other instance in the analysis.
    pub identity: InstanceId,
    /// Where names are its own: its server or account if that is known, and else its workspace.
    pub scope: u64,
    /// Says where a top-level attribute's value comes from.
    pub pointer: Box<dyn Fn(&str) -> Pointer + 'a>,
}

impl Party<'_> {
    /// Where the value of an attribute, or of the block around it, comes from.
    pub(super) fn source_of(&self, dotted: &str) -> Pointer {
        (self.pointer)(dotted.split('.').next().unwrap_or_default())
    }

    pub(super) fn leaves_out(&self, dotted: &str) -> bool {
        self.source_of(dotted) == Pointer::Unset
    }

    /// Whether the provider has yet to fill these attributes in.
    fn awaits(&self, attributes: &[String]) -> bool {
        attributes.iter().all(|name| name != "id" && at(&self.value, name).has_unknown() && self.leaves_out(name))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Pointer {
    /// The configuration leaves it to the provider.
    Unset,
    /// It is the id or name of this instance, or else the attribute given.
    To(InstanceId, Option<String>),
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
    /// Must agree too, but say nothing of which object it is.
    pub scope: &'a [Join],
    /// Each server has names of its own, however unique they look.
    pub local: bool,
    /// Names agree only where they are equal.
    pub exact: bool,
    /// A named join that need not hold.
    pub skipped: Option<&'a str>,
}

impl Joins<'_> {
    /// The joins that apply to resources with these values.
    pub fn each(&self, values: &[&Value]) -> Vec<Join> {
        let mut joins: Vec<Join> =
            self.named.iter().filter(|join| join.left.first().map(String::as_str) != self.skipped).cloned().collect();
        if let Some(excepted) = self.rest_except {
            let named = self
                .named
                .iter()
                .chain(self.scope)
                .flat_map(|join| join.left.iter().chain(&join.right))
                .chain(excepted);
            let taken: Vec<&str> = named.map(String::as_str).chain(["id", "etag", "timeouts"]).collect();
            let names = values.iter().flat_map(|value| value.entries()).map(|(name, _)| &**name);
            joins.extend(names.filter(|name| !taken.contains(name)).map(|name| Join::from(name.to_owned())));
        }
        joins
    }

    pub fn meet(&self, a: &Party, b: &Party) -> Option<Meeting> {
        let (mut meeting, mut is_open) = (Meeting::ByProvider, false);
        for join in self.each(&[&a.value, &b.value]) {
            match meet_on(&join, a, b, self.exact) {
                Some(met) => meeting = meeting.max(met),
                None if join.left == join.right && (a.awaits(&join.left) || b.awaits(&join.right)) => is_open = true,
                None => return None,
            }
        }
        // A full id tells the provider the rest, such as the project and the location.
        if is_open && meeting != Meeting::Anywhere
            || self.scope.iter().any(|join| meet_on(join, a, b, self.exact).is_none())
        {
            return None;
        }
        match meeting {
            Meeting::Anywhere if self.local => Some(Meeting::ByName),
            Meeting::ByProvider
                if self.named.len() > usize::from(self.skipped.is_some())
                    || (self.rest_except.is_some() && self.skipped.is_none()) =>
            {
                None
            }
            Meeting::ByName if self.global || self.are_fully_named(&a.value, &b.value) => Some(Meeting::Anywhere),
            meeting => Some(meeting),
        }
    }

    /// Whether it has a name by which a resource of another workspace could meet it.
    pub fn may_meet_anywhere(&self, left: &Party) -> bool {
        let is_unique =
            |join: &Join| Join::values(&join.left, &left.value).iter().filter_map(Value::text).any(patterns::is_unique);
        self.global
            || self.global_with.iter().any(|name| !at(&left.value, name).is_blank())
            || (!self.local && self.each(&[&left.value]).iter().any(is_unique))
    }

    /// A part of the name that is still unknown, such as a region, may differ from one provider to the next.
    fn are_fully_named(&self, a: &Value, b: &Value) -> bool {
        let is_known = |names: &[String], value: &Value| names.iter().all(|name| !at(value, name).has_unknown());
        self.global_with.iter().any(|name| !at(a, name).is_blank() && !at(b, name).is_blank())
            && self.each(&[a, b]).iter().all(|join| is_known(&join.left, a) && is_known(&join.right, b))
    }
}

fn meet_on(join: &Join, a: &Party, b: &Party, exact: bool) -> Option<Meeting> {
    let (ours, theirs) = (Join::values(&join.left, &a.value), Join::values(&join.right, &b.value));
    if let Some((one, other)) =
        ours.iter().find_map(|one| Some((one, theirs.iter().find(|other| same_name(one, other, exact))?)))
    {
        let unique = [one, other].iter().all(|value| value.text().is_some_and(patterns::is_unique));
        return Some(if unique { Meeting::Anywhere } else { Meeting::ByName });
    }
    let pointers = |party: &Party, attributes: &[String]| -> Vec<Pointer> {
        let unknown = attributes.iter().filter(|attribute| at(&party.value, attribute).has_unknown());
        unknown.map(|attribute| party.source_of(attribute)).collect()
    };
    let (from_a, from_b) = (pointers(a, &join.left), pointers(b, &join.right));
    // One may give the parent's name, which is known, and the other its id, which is not.
    let is_named_by = |pointer: &Pointer, party: &Party, attributes: &[String]| {
        matches!(pointer, Pointer::To(_, None))
            && attributes.iter().any(|name| !name.contains('.') && party.source_of(name) == *pointer)
    };
    // A name in a block is commonly built around a reference, or stands beside one.
    let share_a_parent = !join.left.iter().any(|attribute| attribute.ends_with(".name"))
        && (from_a.iter().any(|pointer| matches!(pointer, Pointer::To(..)) && from_b.contains(pointer))
            || from_a.iter().any(|pointer| is_named_by(pointer, b, &join.right))
            || from_b.iter().any(|pointer| is_named_by(pointer, a, &join.left)));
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

pub fn same_name(a: &Value, b: &Value, exact: bool) -> bool {
    match (a.scalar_text(), b.scalar_text()) {
        (Some(a), Some(b)) if exact => a == b,
        (Some(a), Some(b)) => patterns::names_same_object(a, b),
        _ => a == b && !a.has_unknown(),
    }
}
