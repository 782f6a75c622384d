//! Finds the part of the source that one planned change is about.

use super::Source;
use super::flow::Node;
use crate::compare::{self, Edit};
use crate::snapshot::configuration::Place;
use crate::snapshot::{Address, Value};

/// How far an edit's path can be followed in the source.
pub struct Written<'a> {
    /// The blocks or objects that hold, or would hold, the next name of the path.
    pub holders: Vec<Node<'a>>,
    /// How many names of the path lead to the holders.
    pub depth: usize,
    /// What stands at the whole path, as it is written there.
    pub arguments: Vec<Node<'a>>,
}

impl Source {
    /// Among repeated blocks, only those that the edit is in.
    pub fn written(&self, address: &Address, edit: &Edit) -> Option<Written<'_>> {
        Self::written_in(self.declaration(address)?, edit)
    }

    fn written_in<'a>(declaration: Node<'a>, edit: &Edit) -> Option<Written<'a>> {
        let mut holders = vec![declaration];
        for (depth, name) in edit.path.iter().enumerate() {
            let mut arguments: Vec<_> = holders.iter().flat_map(|holder| holder.member(name)).collect();
            if arguments.is_empty() || depth + 1 == edit.path.len() {
                return Some(Written { holders, depth, arguments });
            }
            let elements: Vec<_> = edit.within.iter().filter(|(at, _)| *at == depth + 1).collect();
            if !elements.is_empty() {
                arguments = arguments.iter().flat_map(each_element).collect();
                narrow(&mut arguments, |node| elements.iter().any(|(_, element)| may_be(node, element)));
            }
            holders = arguments;
        }
        Some(Written { holders, depth: 0, arguments: Vec::new() })
    }

    /// Where the offending value is written, and then the argument that it ends up in. For a downloaded module,
    /// which is not the user's to change, the call stands in.
    pub fn places(&self, address: &Address, edit: &Edit) -> Vec<Place> {
        let written = self.find_declaration(address, true).and_then(|block| Self::written_in(block, edit));
        let Some(written) = written else { return Vec::new() };
        let nodes = if written.arguments.is_empty() { &written.holders } else { &written.arguments };
        let literals = edit.added.iter().flat_map(|value| written.origins_of(value));
        let mut at_fault = nodes.clone();
        if edit.of_elements {
            narrow(&mut at_fault, |node| edit.added.iter().any(|element| may_be(node, element)));
            at_fault.truncate(edit.added.len().max(1));
        }
        let own = |node: Node| if node.is_downloaded() { self.own_call(node.modules()) } else { Some(node.place()) };
        literals.chain(at_fault).filter_map(own).collect()
    }

    /// The innermost of these module calls that is in the user's own source.
    pub fn own_call(&self, modules: &[crate::snapshot::Step]) -> Option<Place> {
        let calls = (1..=modules.len()).rev().filter_map(|depth| self.call_in_any_syntax(&modules[..depth]));
        calls.into_iter().find(|call| !call.is_downloaded()).map(|call| call.place())
    }
}

impl<'a> Written<'a> {
    /// The literals that give this value, or this element, at the path.
    pub fn origins_of(&self, value: &Value) -> Vec<Node<'a>> {
        let whole = self.arguments.iter().flat_map(Node::origins);
        let elements = self.arguments.iter().flat_map(|node| node.entries(false)).flat_map(|(_, each)| each.origins());
        let document = value.embedded_json();
        let gives_it = |node: &Node| {
            let is_it = |own: Value| compare::same(&own, value) || document.as_ref().is_some_and(|json| own == *json);
            node.constant().is_some_and(is_it)
        };
        let mut found: Vec<_> = whole.chain(elements).filter(gives_it).collect();
        let mut spans = foldhash::HashSet::default();
        found.retain(|node| spans.insert((&node.file.name, node.span())));
        found
    }
}

/// A block is one element, and a list has its own.
pub fn each_element<'a>(node: &Node<'a>) -> Vec<Node<'a>> {
    let elements: Vec<_> = node.entries(false).into_iter().map(|(_, element)| element).collect();
    if elements.is_empty() { vec![node.clone()] } else { elements }
}

/// Keeps the nodes that pass the test, unless none does.
fn narrow(nodes: &mut Vec<Node>, test: impl Fn(&Node) -> bool) {
    if nodes.iter().any(&test) {
        nodes.retain(test);
    }
}

/// Whether none of the node's literals says otherwise.
pub fn may_be(node: &Node, element: &Value) -> bool {
    let agrees = |written: &Value, value: &Value| {
        value.has_unknown()
            || value.has_secret()
            || compare::same(written, value)
            || compare::spelling(value, written).is_some()
    };
    let is_plain = |value: &Value| value.elements().iter().all(|each| each.entries().is_empty());
    let member_agrees = |(name, value): &(_, Value)| match &node.member(AsRef::<str>::as_ref(name))[..] {
        [only] if is_plain(value) => only.constant().is_none_or(|written| agrees(&written, value)),
        _ => true,
    };
    element.entries().iter().all(member_agrees)
}
