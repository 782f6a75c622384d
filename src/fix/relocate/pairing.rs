//! Pairs inline blocks, and those that a dynamic block makes, with the entries that are planned and live.

use hcl_edit::structure::Block;

use crate::compare::{same, spelling, without};
use crate::fix::refusal::{Move as Why, Refusal};
use crate::fix::site::Site;
use crate::snapshot::{Name, Value};
use crate::source::{Evaluated, members};

/// One inline entry of one instance.
pub struct Entry<'s, 'a> {
    pub owner: &'s Site<'a>,
    pub written: Evaluated<'a>,
    pub block: &'a Block,
    pub element: &'a Value,
}

impl Entry<'_, '_> {
    /// `None` before the owner exists.
    pub fn owner_id(&self) -> Option<&str> {
        self.owner.live?.get("id").text()
    }
}

/// A set has no order, so each block is paired with the one planned element that agrees with its literals.
pub fn entries<'s, 'a>(owner: &'s Site<'a>, attribute: &str) -> Result<Vec<Entry<'s, 'a>>, Refusal> {
    let live = owner.live.ok_or(Why::NoId)?;
    let blocks = owner.model.body(owner.address).map(|block| members(&block, attribute)).unwrap_or_default();
    let elements = owner.desired.get(attribute).elements();
    if elements.is_empty() && blocks.iter().all(|node| node.iteration().is_some()) {
        return Ok(Vec::new());
    }
    let agrees = |node: &Evaluated, element: &Value| {
        let Some(block) = node.node().and_then(|node| node.block()) else { return false };
        let is_as_written = |name: &str| {
            let (written, value) = (
                node.member(name).and_then(|argument| argument.constant()).filter(|value| !value.is_null()),
                element.get(name),
            );
            written.is_none_or(|literal| same(&literal, value) || spelling(value, &literal).is_some())
        };
        block.body.attributes().all(|argument| is_as_written(&argument.key))
            && element
                .entries()
                .iter()
                .all(|(name, value)| block.body.has_attribute(name) || value.is_blank() || value.has_unknown())
    };
    let fitting: Vec<Vec<usize>> =
        blocks.iter().map(|node| (0..elements.len()).filter(|at| agrees(node, &elements[*at])).collect()).collect();
    let mut found: Vec<Option<usize>> = vec![None; blocks.len()];
    // A block that fits one element takes it, which may leave one for the next.
    while let Some((at, element)) = (0..blocks.len()).filter(|at| found[*at].is_none()).find_map(|at| {
        let [only] = fitting[at].iter().filter(|element| !found.contains(&Some(**element))).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some((at, *only))
    }) {
        found[at] = Some(element);
    }
    let entry = |(node, at): (&Evaluated<'a>, Option<usize>)| {
        Some(Entry { owner, written: node.clone(), block: node.node()?.block()?, element: &elements[at?] })
    };
    let entries =
        blocks.iter().zip(found).map(entry).collect::<Option<Vec<_>>>().filter(|_| blocks.len() == elements.len());
    let entries = entries.ok_or(Why::Unpaired)?;
    let is_live = |entry: &Entry| {
        live.is_null() || live.get(attribute).elements().iter().any(|other| includes(other, entry.element))
    };
    match entries.iter().all(is_live) {
        true => Ok(entries),
        false => Err(Why::NotLive.into()),
    }
}

/// The API may merge entries that differ only in their lists.
fn includes(live: &Value, desired: &Value) -> bool {
    let holds = |(name, value): &(Name, Value)| {
        value.is_blank()
            || without(value.elements(), live.get(name).elements()).is_empty()
            || spelling(live.get(name), value).is_some()
    };
    desired.entries().iter().all(holds)
}
