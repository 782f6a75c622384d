//! Pairs inline blocks with the entries that are planned and live.

use hcl_edit::structure::{Attribute, Block};

use crate::compare::spelling;
use crate::compare::{same, without};
use crate::fix::literal::constant;
use crate::snapshot::Value;

/// A set has no order, so each block is paired with the one planned element that agrees with its literals.
pub fn match_elements<'a>(blocks: &[&Block], elements: &'a [Value]) -> Result<Vec<&'a Value>, String> {
    let agrees = |block: &Block, element: &Value| {
        let is_literal_of = |attribute: &Attribute, value: &Value| {
            constant(&attribute.value)
                .is_none_or(|literal| same(&literal, value) || spelling(value, &literal).is_some())
        };
        let is_written = |name: &str| block.body.has_attribute(name);
        block.body.attributes().all(|attribute| is_literal_of(attribute, element.get(&attribute.key)))
            && element.entries().iter().all(|(name, value)| is_written(name) || value.is_blank() || value.has_unknown())
    };
    let mut found: Vec<Option<usize>> = vec![None; blocks.len()];
    for _ in 0..blocks.len().min(8) {
        for (at, block) in blocks.iter().enumerate() {
            let free: Vec<_> = (0..elements.len())
                .filter(|element| !found.contains(&Some(*element)) && agrees(block, &elements[*element]))
                .collect();
            found[at] = found[at].or(free.first().copied().filter(|_| free.len() == 1));
        }
    }
    let matched = found.into_iter().map(|at| Some(&elements[at?])).collect::<Option<Vec<_>>>();
    matched
        .filter(|_| blocks.len() == elements.len() && !blocks.is_empty())
        .ok_or_else(|| "its inline blocks cannot be told apart in the plan, or have changed since".to_owned())
}

/// The API may merge entries that differ only in their lists.
pub fn includes(live: &Value, wanted: &Value) -> bool {
    let holds = |(name, value): &(crate::snapshot::Name, Value)| {
        value.is_blank()
            || without(value.elements(), live.get(name).elements()).is_empty()
            || spelling(live.get(name), value).is_some()
    };
    wanted.entries().iter().all(holds)
}
