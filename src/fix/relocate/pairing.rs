//! Pairs inline blocks, and those that a dynamic block makes, with the entries that are planned and live.

use crate::compare::{same, spelling, without};
use crate::fix::site::Site;
use crate::snapshot::{Name, Value};
use crate::source::Node;

/// One inline entry of one instance.
pub struct Entry<'a> {
    pub owner: &'a Site<'a>,
    pub node: Node<'a>,
    pub element: &'a Value,
}

impl Entry<'_> {
    /// `None` before the owner exists.
    pub fn owner_id(&self) -> Option<&str> {
        self.owner.live?.get("id").text()
    }
}

/// A set has no order, so each block is paired with the one planned element that agrees with its literals.
pub fn entries<'a>(owner: &'a Site<'a>, attribute: &str) -> Result<Vec<Entry<'a>>, String> {
    let live = owner.live.ok_or("the owner's id is not known; plan again")?;
    let nodes = owner.source.declaration(owner.address).map(|block| block.member(attribute)).unwrap_or_default();
    let elements = owner.wanted.get(attribute).elements();
    if elements.is_empty() && nodes.iter().all(|node| node.block().is_some_and(|block| block.has_ident("content"))) {
        return Ok(Vec::new());
    }
    let agrees = |node: &Node, element: &Value| {
        let Some(block) = node.block() else { return false };
        let is_as_written = |name: &str| {
            let (written, value) =
                (node.member(name).pop().and_then(|argument| argument.constant()), element.get(name));
            written.is_none_or(|literal| same(&literal, value) || spelling(value, &literal).is_some())
        };
        block.body.attributes().all(|argument| is_as_written(&argument.key))
            && element
                .entries()
                .iter()
                .all(|(name, value)| block.body.has_attribute(name) || value.is_blank() || value.has_unknown())
    };
    let fitting: Vec<Vec<usize>> =
        nodes.iter().map(|node| (0..elements.len()).filter(|at| agrees(node, &elements[*at])).collect()).collect();
    let mut found: Vec<Option<usize>> = vec![None; nodes.len()];
    // A block that fits one element takes it, which may leave one for the next.
    while let Some((at, element)) = (0..nodes.len()).filter(|at| found[*at].is_none()).find_map(|at| {
        let [only] = fitting[at].iter().filter(|element| !found.contains(&Some(**element))).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some((at, *only))
    }) {
        found[at] = Some(element);
    }
    let entry =
        |(node, at): (&Node<'a>, Option<usize>)| Some(Entry { owner, node: node.clone(), element: &elements[at?] });
    let entries =
        nodes.iter().zip(found).map(entry).collect::<Option<Vec<_>>>().filter(|_| nodes.len() == elements.len());
    let entries = entries.ok_or("its inline blocks cannot be told apart in the plan, or have changed since")?;
    let is_live = |entry: &Entry| {
        live.is_null() || live.get(attribute).elements().iter().any(|other| includes(other, entry.element))
    };
    match entries.iter().all(is_live) {
        true => Ok(entries),
        false => Err("an inline entry is not in place yet, so it cannot be imported; apply first".to_owned()),
    }
}

/// The API may merge entries that differ only in their lists.
fn includes(live: &Value, wanted: &Value) -> bool {
    let holds = |(name, value): &(Name, Value)| {
        value.is_blank()
            || without(value.elements(), live.get(name).elements()).is_empty()
            || spelling(live.get(name), value).is_some()
    };
    wanted.entries().iter().all(holds)
}
