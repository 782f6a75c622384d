//! Finds the entries that know something of one resource's diff.

use super::knowledge::{Behaviour, Direction, Document, KeyOwner};
use super::{Catalog, Types};
use crate::compare::Edit;
use crate::snapshot::{Name, UNNAMED_TYPE};

fn is_at_or_below(path: &[Name], dotted: &str) -> bool {
    dotted.split('.').count() <= path.len() && dotted.split('.').zip(path).all(|(own, name)| own == &**name)
}

/// A flag or a number that is off may be one that is missing.
fn goes(edit: &Edit, direction: Direction) -> bool {
    let is_blank = |side: &[crate::snapshot::Value]| side.iter().all(|value| value.is_blank());
    match direction {
        _ if edit.is_unknown() => direction == Direction::Unknown,
        Direction::LiveLacks => is_blank(&edit.removed),
        Direction::LiveHasMore => is_blank(&edit.added),
        Direction::Differs => !edit.removed.is_empty() && !edit.added.is_empty(),
        Direction::Unknown => false,
    }
}

/// A paste of one attribute names no type, and may be of any.
fn may_be_of(types: &Types, resource_type: &str) -> bool {
    resource_type == UNNAMED_TYPE || types.family(resource_type).is_some()
}

impl Catalog {
    /// The command that fetches the audit log of a resource's service.
    pub fn fetch_command(&self, resource_type: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
        self.audit_logs.iter().find(|entry| entry.types.family(resource_type).is_some())?.command(value_of)
    }

    pub fn owner_of_key(&self, key: &str) -> Option<&KeyOwner> {
        self.key_owners.iter().find(|entry| entry.keys.iter().any(|pattern| pattern.matches(key)))
    }

    pub fn document(&self, resource_type: &str, path: &[Name]) -> Option<&Document> {
        self.documents.iter().find(|entry| {
            entry.types.family(resource_type).is_some()
                && entry.attributes.iter().any(|dotted| is_at_or_below(path, dotted))
        })
    }

    /// An edit with no path is the creation of the object.
    pub fn behaviour(&self, resource_type: &str, edit: &Edit) -> Option<&Behaviour> {
        let mut fitting = self.behaviours.iter().filter(|entry| {
            let is_there = || entry.attributes.iter().any(|dotted| is_at_or_below(&edit.path, dotted));
            may_be_of(&entry.types, resource_type)
                && (is_there() || (entry.attributes.is_empty() && edit.path.is_empty()))
                && entry.diff.is_none_or(|direction| edit.path.is_empty() || goes(edit, direction))
        });
        fitting.next().filter(|_| resource_type != UNNAMED_TYPE || fitting.next().is_none())
    }

    /// The types that are known to write what this edit undoes.
    pub fn usual_rivals(&self, resource_type: &str, edit: &Edit) -> Vec<&str> {
        if edit.is_unknown() {
            return Vec::new();
        }
        let covers = |attributes: &[String]| attributes.iter().any(|dotted| is_at_or_below(&edit.path, dotted));
        let members = self.collections.iter().filter(|entry| {
            may_be_of(&entry.owner.types, resource_type) && covers(&entry.owner.attributes) && !edit.removed.is_empty()
        });
        let is_overwritten = goes(edit, Direction::Differs) && edit.spelling().is_none();
        let equals = (self.singletons.iter())
            .filter(|entry| entry.types.family(resource_type).is_some() && covers(&entry.attributes) && is_overwritten);
        // What keeps being created may be what another resource takes off its list.
        let lists = self.collections.iter().filter(|entry| {
            edit.path.is_empty()
                && entry.member.attributes.is_empty()
                && entry.member.types.family(resource_type).is_some()
        });
        let all = members
            .map(|entry| &entry.member.types)
            .chain(equals.map(|entry| &entry.types))
            .chain(lists.map(|entry| &entry.owner.types));
        let mut names: Vec<_> = all.flat_map(|types| &types.0).map(String::as_str).collect();
        names.dedup();
        names
    }
}
