//! Tries an edit in the model of every workspace that reads the file.

use std::ops::Range;

use super::refusal::Refusal;
use super::site::Site;
use super::sites::Sites;
use crate::compare::{self, Edit, same};
use crate::history::Seen;
use crate::snapshot::{Name, Value};
use crate::source::{Change, Consumer, Effect, Node, Supposition, agrees};

/// An edit at one node, for one planned change of one instance.
pub struct Attempt<'s, 'a> {
    pub sites: &'s Sites<'a>,
    pub site: &'s Site<'a>,
    pub edit: &'s Edit,
}

impl<'a> Attempt<'_, 'a> {
    /// That the edit reaches the instance, and changes arguments only to what is live already.
    pub fn check(&self, node: &Node<'a>, change: Change, around: Option<Range<usize>>) -> Result<(), Refusal> {
        self.check_by(node, change.clone(), around, &|seen, effect, after| {
            let settled = |path: &Vec<Name>| self.is_alike(effect, path) && settles_unknown(seen, path, &change);
            // A missing object has no live side, so the remedy itself says what is meant.
            let is_meant = |edit: &Edit| {
                std::ptr::eq(seen, self.site.seen)
                    && seen.live().is_null()
                    && edit.path == self.edit.path
                    && edit.added == self.edit.removed
            };
            changes(&effect.before, after).iter().all(|edit| is_live(seen, edit) || is_meant(edit))
                && effect.unknown.iter().all(settled)
        })
    }

    /// `is_intended` judges what the edit does to an instance.
    pub fn check_by(
        &self,
        node: &Node<'a>,
        change: Change,
        around: Option<Range<usize>>,
        is_intended: &dyn Fn(&Seen, &Effect, &Value) -> bool,
    ) -> Result<(), Refusal> {
        let Self { sites, site, .. } = self;
        sites.check_file(site.source, node.file)?;
        if site.source.has_gaps(&node.modules) {
            return Err(Refusal::Unread(site.address.to_string()));
        }
        let supposition = Supposition { path: node.file.path.clone(), span: node.span(), change };
        let mut reaches_it = false;
        for (workspace, effects) in sites.effects(&supposition, around.as_ref()).iter() {
            for effect in effects {
                let name = sites.describe(site, *workspace, &effect.consumer);
                let after = effect.after.as_ref().ok_or_else(|| Refusal::Breaks(name.clone()))?;
                let Consumer::Instance(address) = &effect.consumer else { return Err(Refusal::SharedValue(name)) };
                if !sites.latest(*workspace, address).is_some_and(|seen| is_intended(seen, effect, after)) {
                    let is_in_the_block = site.holds(node) && address.local() == site.address.local();
                    return Err(if is_in_the_block { Refusal::SharedBlock(name) } else { Refusal::SharedValue(name) });
                }
                reaches_it |= *workspace == site.id.workspace && **address == *site.address;
            }
        }
        reaches_it.then_some(()).ok_or_else(|| Refusal::Computed(self.edit.path.clone()))
    }

    /// Whether it is the same argument of the same block, and so gets the value as it is.
    pub fn is_alike(&self, effect: &Effect, path: &[Name]) -> bool {
        *path == self.edit.path
            && matches!(&effect.consumer, Consumer::Instance(other) if other.local() == self.site.address.local())
    }
}

/// Down into documents, and with `false` told from null.
fn changes(before: &Value, after: &Value) -> Vec<Edit> {
    let within = |edit: Edit| match edit.inside_json().filter(|inner| !inner.is_empty()) {
        Some(inner) => inner.iter().map(|inner| edit.descend(inner)).collect(),
        None => vec![edit],
    };
    let mut edits: Vec<_> = compare::diff(before, after).into_iter().flat_map(within).collect();
    edits.extend(compare::blank_edits(before, after));
    let is_new = |strict: &Edit| edits.iter().all(|edit| edit.attribute() != strict.attribute());
    edits.extend(compare::strict_diff(before, after).into_iter().filter(is_new).collect::<Vec<_>>());
    edits
}

fn at(resource: &Value, path: &[Name]) -> Value {
    path.iter()
        .fold(resource.clone(), |outer, name| outer.embedded_json().unwrap_or(outer).at(std::slice::from_ref(name)))
}

/// Whether the plan changes that attribute, and the live side is what the edit would declare.
fn is_live(seen: &Seen, edit: &Edit) -> bool {
    let (live, top) = (at(seen.live(), &edit.path), &edit.path[..edit.path.len().min(1)]);
    let all = || live.elements().iter().chain([&live]).filter(|each| !each.is_null());
    let is_there =
        |value: &Value| all().any(|each| same(each, value) || (!value.entries().is_empty() && agrees(value, each)));
    let has_gone = |value: &Value| {
        if value.is_blank() { live.is_blank() } else { edit.added.len() == edit.removed.len() || !is_there(value) }
    };
    seen.live().at(top) != seen.desired().at(top)
        && !live.has_hidden()
        && edit.added.iter().all(is_there)
        && edit.removed.iter().all(has_gone)
}

/// Where the model does not know the value, the plan's own stands in.
fn settles_unknown(seen: &Seen, path: &[Name], change: &Change) -> bool {
    let [live, desired] = [seen.live(), seen.desired()].map(|value| at(value, path));
    let is_live = |value: &Value| live.elements().contains(value) || live == *value;
    match change {
        Change::Respell(respell) => {
            let respelled = |each: &Value| Some(Value::Text(respell(each.text()?)?.into()));
            !desired.is_null()
                && desired
                    .elements()
                    .iter()
                    .all(|each| respelled(each).is_some_and(|new| new == *each || is_live(&new)))
        }
        Change::Replace(value) | Change::Add(_, value) => is_live(value) || (value.is_null() && live.is_blank()),
        Change::Remove => live.is_blank(),
    }
}
