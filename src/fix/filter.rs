//! Leaves the duplicate keys out of a `for_each`.

use std::collections::BTreeSet;

use super::layout;
use super::recipe::{Expected, Recipe};
use super::refusal::{Keys, Refusal};
use super::site::{Edit, Site};
use super::steps::Step;
use crate::catalog::Repeated;
use crate::snapshot::{Address, Key};
use crate::source::walk::span;

pub fn recipe(entry: &Repeated, roots: &[Site]) -> Result<Recipe, Refusal> {
    let (duplicates, kept): (Vec<&Site>, Vec<_>) =
        roots.iter().partition(|site| key(site.address).starts_with(&entry.prefix));
    let ([duplicate], [kept]) = (&duplicates[..], &kept[..]) else {
        return Err(Keys::NotAPair.into());
    };
    let (modules, local) = (&duplicate.address.modules, duplicate.address.local());
    if duplicate.source.mentions(modules, local).iter().any(|(_, mention)| mention.has_index) {
        return Err(Keys::Indexed(local.to_owned()).into());
    }
    let exists = |site: &Site| site.live.map(|live| !live.is_null()).ok_or(Keys::WhichExists);
    let (from, to) = (duplicate.address.as_str(), kept.address.as_str());
    let before = "BEFORE any apply, which would otherwise delete the one real record";
    let first = match (exists(duplicate)?, exists(kept)?) {
        (true, true) => {
            Some(Step::new(duplicate, format!("Take the duplicate out of the state {before}."), ["state", "rm", from]))
        }
        (true, false) => Some(Step::new(
            duplicate,
            format!("Give the record to the address that stays {before}."),
            ["state", "mv", from, to],
        )),
        (false, _) => None,
    };
    let steps = first
        .into_iter()
        .chain([Step::new(duplicate, "Check that the plan destroys no record, and apply it.", ["apply"])])
        .collect();
    let dropped = vec![(duplicate.instance.clone(), key(duplicate.address).to_owned())];
    let forgotten = vec![duplicate.instance.clone()];
    let expected = Expected { needs_apply: true, forgotten, ..Expected::default() };
    Ok(Recipe { dropped, steps, expected, ..Recipe::default() })
}

pub fn key(address: &Address) -> &str {
    if let Some(Key::Name(key)) = &address.key { key } else { "" }
}

/// One condition for all the keys that leave a block.
pub fn edit(site: &Site, keys: BTreeSet<&str>) -> Result<Edit, Refusal> {
    let repetition = site.block.body.get_attribute("for_each").and_then(|attribute| attribute.value.as_for_expr());
    let (repetition, key) = repetition
        .and_then(|each| Some((each, each.key_expr.as_ref()?)))
        .filter(|(each, _)| !each.grouping)
        .ok_or(Keys::NotALoop)?;
    if key.as_traversal().is_none() && key.as_variable().is_none() {
        return Err(Keys::Computed.into());
    }
    let tests: Vec<_> =
        keys.iter().map(|unwanted| format!("{} != {}", site.text(key), layout::quoted(unwanted))).collect();
    let (all, end) = (tests.join(" && "), span(&repetition.value_expr).end);
    let (range, text) = match repetition.cond.as_ref().map(|condition| &condition.expr) {
        Some(old) if tests.iter().any(|test| site.text(old).contains(test)) => {
            return Err(Refusal::AlreadyThere);
        }
        Some(old) => (span(old), format!("({}) && {all}", site.text(old))),
        None => (end..end, format!(" if {all}")),
    };
    Ok(site.own_edit(range, text))
}
