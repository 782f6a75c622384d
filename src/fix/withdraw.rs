//! Stops asking for what the API does not keep, where it is asked for.

use std::collections::BTreeSet;

use super::effect::Attempt;
use super::refusal::Refusal;
use super::replace::first_of;
use super::site::Edit;
use super::{layout, splice};
use crate::snapshot::Value;
use crate::source::walk::{mentions_in, span};
use crate::source::{Change, Data, Evaluated, Holder, Hop, Kind, Node, Route};

/// A value, and then so many of those that decide whether it is there.
const MOST_CAUSES: usize = 24;

/// The value itself first, or what a dynamic block makes it from.
fn causes<'a>(value: &Evaluated<'a>) -> Vec<Evaluated<'a>> {
    fn conditions<'a>(route: Option<&Route<'a>>, found: &mut Vec<Evaluated<'a>>) {
        for Route { hop, .. } in std::iter::successors(route, |route| route.before.as_deref()) {
            match hop {
                Hop::Condition(condition) => found.push(condition.clone()),
                Hop::Within(_, outer) => conditions(outer.as_deref(), found),
                _ => {}
            }
        }
    }
    let (mut found, mut at) = (vec![value.iteration().map_or(value, |(_, element)| element).clone()], 0);
    while let Some(next) = found.get(at).filter(|_| at < MOST_CAUSES).cloned() {
        if matches!(next.origin.kind, Kind::Computed(_) | Kind::Shape(_)) && at > 0 {
            found.extend(next.origin.kind.inputs().into_iter().cloned());
        }
        conditions(next.route.as_deref(), &mut found);
        at += 1;
    }
    found.truncate(MOST_CAUSES);
    found
}

impl<'a> Attempt<'_, 'a> {
    /// Whether a call gives the value, or a flag that makes its block.
    pub fn is_asked_for_by_a_call(&self, value: &Evaluated<'a>) -> bool {
        let deciding = if value.iteration().is_some() { causes(value) } else { Vec::new() };
        deciding.iter().chain([value]).any(|each| self.site.is_callers(each))
    }

    /// In the call, the entry or the variables file that gives it.
    pub fn withdraw(&self, value: &Evaluated<'a>) -> Result<Vec<Edit>, Refusal> {
        let is_callers = self.is_asked_for_by_a_call(value);
        let is_outside = |node: &&Node<'a>| {
            let is_a_default = node.file.block_at(node.span().start).is_some_and(|block| block.has_ident("variable"));
            let is_in_the_module =
                node.modules.len() >= self.site.address.modules.len() && !node.file.name.ends_with(".hcl");
            !(self.site.holds(node) || is_a_default || (is_callers && is_in_the_module))
        };
        let of_cause = |(at, cause): (usize, &Evaluated<'a>)| {
            let blank = match cause.data {
                Data::Bool(flag) if at > 0 => Value::Bool(!flag),
                _ => Value::Null,
            };
            let mut nodes: Vec<_> = cause.nodes().filter(is_outside).cloned().collect();
            let omitted = cause
                .hops()
                .find_map(|hop| if let Hop::Omitted(holder, name) = hop { Some((holder, name)) } else { None });
            let text = blank.to_string();
            let given = omitted.map(|(holder, name)| self.give(holder, name, &blank, &text));
            nodes.reverse();
            let removed = nodes.iter().filter_map(|node| self.remove(node));
            let blanked = nodes.iter().map(|node| {
                self.check(node, Change::Replace(blank.clone()), None)
                    .map(|()| vec![Edit::of(node.file, (node.span(), text.clone()))])
            });
            (given.is_some() || !nodes.is_empty())
                .then(|| first_of(given.into_iter().chain(removed).chain(blanked), Refusal::Manual))
        };
        let path = self.edit.path.clone();
        let otherwise = if is_callers { Refusal::CallersGive(path) } else { Refusal::NotWrittenOut(path) };
        first_of(causes(value).iter().enumerate().filter_map(of_cause), otherwise)
    }

    /// `None` where the node is no argument, entry or element that could go.
    fn remove(&self, node: &Node<'a>) -> Option<Result<Vec<Edit>, Refusal>> {
        let (splice, around) = match node.file.holder_of(&node.span())? {
            Holder::Argument { name: "inputs" | "for_each" | "count", .. } => return None,
            Holder::Argument { block: Some(block), .. } if !block.has_ident("module") => return None,
            Holder::Argument { range, .. } => (splice::remove(&node.file.text, range), None),
            Holder::Collection { span, items } => {
                let at = items.iter().position(|item| item.end == node.span().end)?;
                (Ok(splice::remove_at(&node.file.text, &span, &items, at)), Some(span))
            }
        };
        Some(self.check(node, Change::Remove, around).and(splice).map(|splice| vec![Edit::of(node.file, splice)]))
    }

    /// A block whose arguments are all null is made only where one is not. `None` for any other.
    pub fn make_conditional(&self, value: &Evaluated<'a>) -> Option<Result<Vec<Edit>, Refusal>> {
        let node = self
            .site
            .own(value)
            .filter(|_| value.iteration().is_none() && value.data.children().all(Evaluated::is_null))?;
        let block = node.block()?;
        let given: Vec<_> =
            block.body.attributes().map(|argument| &argument.value).filter(|each| !each.is_null()).collect();
        if given.is_empty() || given.iter().any(|each| !each.is_traversal()) {
            return None;
        }
        let is_unharmed = |other: &super::site::Site| {
            let own = other.written(self.edit).map(|written| written.arguments);
            let is_set = |block: &Evaluated| block.data.children().any(|each| !each.is_null() && !each.is_unknown());
            other.seen.live().at(&self.edit.path).is_blank() || own.is_ok_and(|blocks| blocks.iter().all(is_set))
        };
        if let Some(other) = self.sites.others_of(self.site).flatten().find(|other| !is_unharmed(other)) {
            return Some(Err(Refusal::SharedBlock(other.address.to_string())));
        }
        let tests: Vec<_> = given.iter().map(|each| format!("{} != null", self.site.text(*each))).collect();
        self.only_if(&node, &tests.join(" || "))
    }

    /// A block that the API keeps for only some instances is made only for those, where one flag that its resource
    /// already goes by tells them apart.
    pub fn make_follow_a_flag(&self, value: &Evaluated<'a>) -> Option<Result<Vec<Edit>, Refusal>> {
        let node = self.site.own(value).filter(|node| value.iteration().is_none() && !node.text().contains("<<"))?;
        let others = self.sites.others_of(self.site).collect::<Result<Vec<_>, _>>().ok()?;
        let tells_apart = |name: &&str| {
            others.iter().chain([self.site]).all(|each| {
                let flag = each.model.variable(&each.address.modules, name);
                let is_kept = each.live.filter(|live| !live.is_null()).map(|live| live.at(&self.edit.path));
                let is_kept = is_kept.filter(|kept| *kept != Value::Hidden).map(|kept| Value::Bool(!kept.is_blank()));
                is_kept.is_some() && flag.constant() == is_kept && !flag.is_presumed()
            })
        };
        let mentions = mentions_in(&self.site.block.body);
        let variables = mentions.iter().filter_map(|mention| match &mention.steps[..] {
            [root, name] if root.name == "var" => Some(&*name.name),
            _ => None,
        });
        let [flag] = Vec::from_iter(variables.filter(tells_apart).collect::<BTreeSet<_>>())[..] else { return None };
        self.only_if(&node, &format!("var.{flag}"))
    }

    /// Makes a block dynamic.
    fn only_if(&self, node: &Node<'a>, condition: &str) -> Option<Result<Vec<Edit>, Refusal>> {
        let block = node.block()?;
        let (text, range) = (&node.file.text, span(block));
        let (indent, inner) = (layout::indent(text, range.start), node.text().split_once('{')?.1.strip_suffix('}')?);
        let lines = match inner.contains('\n') {
            true => inner
                .trim_end()
                .lines()
                .skip(1)
                .map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") })
                .collect(),
            false => format!("{indent}    {}\n", inner.trim()),
        };
        let comment = layout::comment(inner.lines().next().unwrap_or_default())
            .map_or(String::new(), |comment| format!(" {comment}"));
        let new = format!(
            "dynamic \"{}\" {{{comment}\n{indent}  for_each = {condition} ? [1] : []\n\n{indent}  content \
             {{\n{lines}{indent}  }}\n{indent}}}",
            block.ident.as_str()
        );
        Some(self.sites.check(self.site).map(|()| vec![Edit::of(node.file, (range, new))]))
    }
}
