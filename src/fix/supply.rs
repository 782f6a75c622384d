//! Declares the keys that the API adds to a map.

use super::effect::Attempt;
use super::refusal::Refusal;
use super::site::{Edit, Site};
use super::{declare, layout, literal, splice};
use crate::compare::same;
use crate::snapshot::{Name, Value};
use crate::source::walk::span;
use crate::source::{Change, Evaluated};

impl<'a> Attempt<'_, 'a> {
    /// In the object that is written for this instance, or else as defaults that the instances' own keys overrule.
    pub fn add_keys(&self, map: &Evaluated<'a>, keys: &[(Name, Value)]) -> Result<Vec<Edit>, Refusal> {
        let path = &self.edit.path[..self.edit.path.len() - 1];
        let entry = |(name, value): &(Name, Value)| Ok(splice::entry(name, &literal::of(&self.edit.path, value, &[])?));
        let entries = keys.iter().map(entry).collect::<Result<Vec<_>, Refusal>>()?;
        let object = map.origin.node.clone().filter(|node| node.expression().is_some_and(|each| each.is_object()));
        let mut first_refusal = None;
        for object in object.into_iter().chain(declare::written_out(self.site, map)) {
            match keys
                .iter()
                .try_for_each(|(name, value)| self.check(&object, Change::Add(name.clone(), value.clone()), None))
            {
                Ok(()) => {
                    let splices = splice::add_items(&object, &entries).unwrap_or_default();
                    return Ok(splices.into_iter().map(|splice| Edit::of(object.file, splice)).collect());
                }
                Err(refusal) => drop(first_refusal.get_or_insert(refusal)),
            }
        }
        let is_a_map = matches!(self.site.seen.live().at(path), Value::Map(_));
        let Some(node) = self.site.own(map).filter(|_| is_a_map) else {
            return Err(first_refusal.unwrap_or_else(|| Refusal::NoPlace(self.edit.path.clone())));
        };
        self.sites.check(self.site)?;
        let is_unharmed = |other: &Site| {
            let [live, desired] = [other.seen.live(), other.desired].map(|value| value.at(path));
            keys.iter().all(|(name, value)| {
                !desired.get(name).is_null() || (!live.get(name).is_null() && same(live.get(name), value))
            })
        };
        if let Some(other) = self.sites.others_of(self.site).flatten().find(|other| !is_unharmed(other)) {
            return Err(Refusal::SharedBlock(other.address.to_string()));
        }
        let merge =
            node.expression().and_then(|each| each.as_func_call()).filter(|call| call.name.name.as_str() == "merge");
        let first = merge.and_then(|call| call.args.iter().next()).map(|first| span(first).start);
        let (text, at) = (&node.file.text, first.unwrap_or(node.span().start));
        let indent = layout::indent(text, at);
        let defaults = match &entries[..] {
            [only] => format!("{{ {only} }}"),
            all => {
                format!("{{\n{}{indent}}}", all.iter().map(|entry| format!("{indent}  {entry}\n")).collect::<String>())
            }
        };
        let splices = match first {
            Some(at) if text[layout::line_start(text, at)..at].trim().is_empty() => {
                vec![(at..at, format!("{defaults},\n{indent}"))]
            }
            Some(at) => vec![(at..at, format!("{defaults}, "))],
            None => splice::wrap(&node, &format!("merge({defaults}, "), ")"),
        };
        Ok(splices.into_iter().map(|splice| Edit::of(node.file, splice)).collect())
    }
}
