//! Puts the live value in the place of the one that is written, as near to where that is written as harms nothing.

use hcl_edit::expr::Expression;

use super::effect::Attempt;
use super::refusal::Refusal;
use super::respell::Wrapper;
use super::site::Edit;
use super::{layout, literal, splice};
use crate::compare::{same, spelling};
use crate::snapshot::{Name, Value};
use crate::source::walk::{Mention, mentions_within, span};
use crate::source::{Change, Evaluated, Hop, Kind, Node, Referent, Written, elements_of};

/// The first that works, or else the first reason.
pub fn first_of<T>(attempts: impl IntoIterator<Item = Result<T, Refusal>>, otherwise: Refusal) -> Result<T, Refusal> {
    let mut first = None;
    for attempt in attempts {
        match attempt {
            Ok(done) => return Ok(done),
            Err(refusal) => drop(first.get_or_insert(refusal)),
        }
    }
    Err(first.unwrap_or(otherwise))
}

fn is_literal(node: &Node) -> bool {
    let is_plain = |expression: &Expression| {
        mentions_within(expression).is_empty()
            && !node.text().contains("<<")
            && !expression.is_func_call()
            && !expression.is_variable()
    };
    node.expression().is_some_and(is_plain)
}

/// Whether a root variable's file or default has it.
fn is_root_input(node: &Node) -> bool {
    let is_a_default = node.file.block_at(node.span().start).is_some_and(|block| block.has_ident("variable"));
    node.modules.is_empty() && (is_a_default || node.file.name.contains(".tfvars"))
}

impl<'a> Attempt<'_, 'a> {
    /// The arguments or elements that the plan's value comes from.
    fn at_fault(&self, written: &Written<'a>, live: &Value, desired: &Value) -> Result<Vec<Evaluated<'a>>, Refusal> {
        let is_an_option = |value: &Evaluated| {
            value.hops().any(|hop| matches!(hop, Hop::Within(origin, _) if matches!(origin.kind, Kind::Either(_))))
        };
        let mut giving = written.giving(desired);
        if giving.is_empty() && !written.giving(live).is_empty() {
            return Err(Refusal::AlreadyThere);
        }
        giving.retain(|value| !(is_an_option(value) && value.nodes().any(is_root_input)));
        let is_an_element = self.edit.of_elements && !matches!(desired, Value::List(_));
        let all = written
            .arguments
            .iter()
            .flat_map(|value| if is_an_element { elements_of(value) } else { vec![value.clone()] });
        let unknown: Vec<_> = all.filter(|value| !value.is_wholly_known()).collect();
        let path = self.edit.path.clone();
        match () {
            _ if !giving.is_empty() => Ok(giving),
            _ if unknown.len() == 1 => Ok(unknown),
            _ if desired.has_secret() => Err(Refusal::Sensitive(path)),
            _ if written.arguments.is_empty() => Err(Refusal::ProvidersOwn(path)),
            _ if written.arguments.iter().all(Evaluated::is_null) => Err(Refusal::NotGiven(path)),
            _ => Err(if unknown.is_empty() { Refusal::Disagrees(path) } else { Refusal::Computed(path) }),
        }
    }

    pub fn replace(&self, written: &Written<'a>, live: &Value, desired: &Value) -> Result<Vec<Edit>, Refusal> {
        let one = |value: &Evaluated<'a>| {
            let ways: [&dyn Fn() -> Option<_>; 3] =
                [&|| self.at_literal(value, live, desired), &|| self.other_attribute(value, live), &|| {
                    self.wrapped(value, live, desired)
                }];
            first_of(ways.into_iter().filter_map(|way| way()), Refusal::Computed(self.edit.path.clone()))
        };
        Ok(self.at_fault(written, live, desired)?.iter().map(one).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// A literal in the place of a reference, at the level where the value enters: never in a module that is given it.
    pub fn overrule(&self, written: &Written<'a>, live: &Value, desired: &Value) -> Result<Vec<Edit>, Refusal> {
        let (text, is_a_pin) = (literal::of(&self.edit.path, live, &[])?, same(live, desired));
        let one = |value: &Evaluated<'a>| {
            let nodes: Vec<_> =
                value.nodes().filter(|node| node.expression().is_some() && !is_root_input(node)).collect();
            let level = nodes.iter().map(|node| node.modules.len()).min().unwrap_or(0);
            let is_a_default = value.hops().any(|hop| matches!(hop, Hop::Omitted(..)));
            let at_node = |node: &&Node<'a>| {
                match is_a_pin {
                    true if is_literal(node) => return Err(Refusal::AlreadyThere),
                    true => self.check_pin(node, live)?,
                    false => self.check(node, Change::Replace(live.clone()), None)?,
                }
                Ok(vec![Edit::of(node.file, (node.span(), text.clone()))])
            };
            let outermost = nodes.iter().filter(|node| node.modules.len() == level && !is_a_default);
            first_of(outermost.map(at_node), Refusal::CallersGive(self.edit.path.clone()))
        };
        let values = if is_a_pin { written.arguments.clone() } else { self.at_fault(written, live, desired)? };
        let edits = values.iter().map(one).collect::<Result<Vec<_>, _>>()?.concat();
        if edits.is_empty() { Err(Refusal::NotWrittenOut(self.edit.path.clone())) } else { Ok(edits) }
    }

    /// Every instance that the node reaches wants that value already.
    fn check_pin(&self, node: &Node<'a>, value: &Value) -> Result<(), Refusal> {
        // No instance has this value, so all that the node reaches would change.
        let probe = Change::Replace(Value::Text("0.0".into()));
        self.check_by(node, probe, None, &|seen, effect, _| {
            self.is_alike(effect, &self.edit.path) && same(&seen.desired().at(&self.edit.path), value)
        })
    }

    /// In the literal that gives it. A default is edited only where it is misspelled, and otherwise overruled by the
    /// call.
    pub fn at_literal(
        &self,
        value: &Evaluated<'a>,
        live: &Value,
        desired: &Value,
    ) -> Option<Result<Vec<Edit>, Refusal>> {
        let omitted =
            value.hops().find_map(|hop| if let Hop::Omitted(holder, name) = hop { Some((holder, name)) } else { None });
        let origin = value.origin.node.as_ref().filter(|node| is_literal(node));
        let text = match literal::of(&self.edit.path, live, std::slice::from_ref(desired)) {
            _ if origin.is_none() && omitted.is_none() => return None,
            Ok(text) => text,
            Err(refusal) => return Some(Err(refusal)),
        };
        let in_place = |node: &Node<'a>| {
            self.check(node, Change::Replace(live.clone()), None)
                .map(|()| vec![Edit::of(node.file, (node.span(), text.clone()))])
        };
        let origin = origin.filter(|_| omitted.is_none() || spelling(live, desired).is_some());
        let in_call = omitted.into_iter().map(|(holder, name)| self.give(holder, name, live, &text));
        Some(first_of(origin.into_iter().map(in_place).chain(in_call), Refusal::Computed(self.edit.path.clone())))
    }

    /// Adds an argument to a call, or an entry to an object.
    pub fn give(&self, holder: &Node<'a>, name: &Name, value: &Value, text: &str) -> Result<Vec<Edit>, Refusal> {
        self.check(holder, Change::Add(name.clone(), value.clone()), None)?;
        let entry = [splice::entry(name, text)];
        let splices = match holder.block() {
            Some(call) => vec![layout::append(&holder.file.text, call, &entry)?],
            None => splice::add_items(holder, &entry).ok_or_else(|| Refusal::NoPlace(self.edit.path.clone()))?,
        };
        Ok(splices.into_iter().map(|splice| Edit::of(holder.file, splice)).collect())
    }

    fn wrapped(&self, value: &Evaluated<'a>, live: &Value, desired: &Value) -> Option<Result<Vec<Edit>, Refusal>> {
        let wrapper = Wrapper::between(live.text()?, desired.text()?)?;
        // These files take no function, and another caller may leave a variable null.
        let can_take_it = |node: &&Node<'a>| {
            let block = node.file.block_at(node.span().start);
            let variable = node
                .text()
                .strip_prefix("var.")
                .map(|name| self.site.source.blocks(&node.modules, &format!("var.{name}")));
            let default = variable.iter().flatten().find_map(|(_, block)| block.body.get_attribute("default"));
            !node.file.name.contains(".tfvars")
                && !block.is_some_and(|block| block.has_ident("variable"))
                && !default.is_some_and(|default| default.value.is_null())
        };
        let nodes: Vec<_> = value.nodes().filter(|node| node.expression().is_some()).filter(can_take_it).collect();
        let around = |node: &Node<'a>| {
            self.check(node, Change::Respell(wrapper.apply.clone()), None)?;
            Ok(wrapper.around(node).into_iter().map(|splice| Edit::of(node.file, splice)).collect())
        };
        Some(first_of(nodes.into_iter().rev().map(around), Refusal::Computed(self.edit.path.clone())))
    }

    /// Where it refers to a resource, and the live value is another attribute of that or of one beside it.
    fn other_attribute(&self, value: &Evaluated<'a>, live: &Value) -> Option<Result<Vec<Edit>, Refusal>> {
        let Kind::Attribute(referent, Some(attribute)) = &value.origin.kind else { return None };
        let nodes: Vec<&Node<'a>> = value.nodes().collect();
        let first = *nodes.last()?;
        let reference = self.reference_to(referent, attribute, first, live)?;
        let at = |node: &Node<'a>, text: String| {
            self.check(node, Change::Replace(live.clone()), None).map(|()| Edit::of(node.file, (node.span(), text)))
        };
        let output = first
            .file
            .block_at(first.span().start)
            .filter(|block| block.has_ident("output") && !first.modules.is_empty());
        let caller = nodes.iter().rev().find(|node| node.modules.len() < first.modules.len());
        let Some((output, caller)) = output.zip(caller) else {
            return Some(at(first, reference).map(|edit| vec![edit]));
        };
        // Other callers may rely on what the output means, so it stays.
        let (model, source, modules) = (self.site.model, self.site.source, &first.modules);
        let call = caller.text().strip_suffix(output.labels.first()?.as_str())?;
        if let Some(name) =
            source.names_in(modules, "output.").find(|name| model.output(modules, name).value() == *live)
        {
            return Some(at(caller, format!("{call}{name}")).map(|edit| vec![edit]));
        }
        let name = reference.rsplit('.').next()?;
        let longer = format!("{}_{name}", reference.split('.').next()?.rsplit('_').next()?);
        let name =
            [name, &longer].into_iter().find(|name| source.blocks(modules, &format!("output.{name}")).is_empty())?;
        let end = layout::line_end(&first.file.text, span(output).end);
        let block = layout::block(&format!("output \"{name}\""), &[format!("  value = {reference}")]);
        let added =
            self.sites.check_file(source, first.file).map(|()| Edit::of(first.file, (end..end, format!("\n{block}"))));
        Some(added.and_then(|added| Ok(vec![added, at(caller, format!("{call}{name}"))?])))
    }

    /// A reference that has this value, to be written in the place of `node`.
    fn reference_to(&self, referent: &Referent, attribute: &str, node: &Node, live: &Value) -> Option<String> {
        let holding = |address| {
            let id = self.sites.fleet.find(self.site.id.workspace, address)?;
            let (_, all) = self.sites.fleet.current(id)?;
            all.entries()
                .iter()
                .filter(|(_, value)| value == live)
                .map(|(name, _)| name)
                .min_by_key(|name| &***name == "id")
        };
        let address = referent.address();
        Mention::of(node.expression()?)?;
        if let Some(name) = holding(&address) {
            return Some(format!("{}{name}", node.text().strip_suffix(attribute)?));
        }
        let body = self.site.model.body(&address)?;
        body.data.children().find_map(|argument| match &argument.origin.kind {
            Kind::Attribute(target, _)
                if target.modules == referent.modules && target.is_exact && target.key.is_none() =>
            {
                let id = self.sites.fleet.find(self.site.id.workspace, &target.address())?;
                let (name, _) = self.sites.fleet.current(id)?.1.entries().iter().find(|(_, value)| value == live)?;
                Some(format!("{}.{name}", target.local))
            }
            _ => None,
        })
    }
}
