//! Leaves the duplicate keys out of a `for_each`.

use std::collections::BTreeSet;

use super::layout;
use super::recipe::{Edit, Expected, Recipe};
use super::site::{Site, span};
use super::steps::Step;
use crate::catalog::Repeated;
use crate::snapshot::{Address, Key};

pub fn recipe(entry: &Repeated, roots: &[Site]) -> Result<Recipe, String> {
    let (duplicates, kept): (Vec<&Site>, Vec<_>) =
        roots.iter().partition(|site| key(site.address).starts_with(&entry.prefix));
    let ([duplicate], [kept]) = (&duplicates[..], &kept[..]) else {
        return Err("it is not one pair of for_each keys; with count, the positions would shift".to_owned());
    };
    let indexed = format!("{}[", duplicate.address.local());
    if duplicate.mentions(&indexed) > 0 {
        return Err(format!("something refers to {indexed}…], and may need the key that would go"));
    }
    let exists = |site: &Site| {
        site.live
            .map(|live| !live.is_null())
            .ok_or("it is not known which of the two the last apply created; plan again")
    };
    let (from, to) = (duplicate.address.as_str(), kept.address.as_str());
    let before = "BEFORE any apply, which would otherwise delete the one real record";
    let first = match (exists(duplicate)?, exists(kept)?) {
        (true, true) => {
            Some(Step::new(duplicate, format!("Forget the duplicate address {before}."), ["state", "rm", from]))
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
        .chain([Step::new(duplicate, "Apply, and check that the plan destroys no record.", ["apply"])])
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
pub fn edit(site: &Site, keys: BTreeSet<&str>) -> Result<Edit, String> {
    let repetition = site.block.body.get_attribute("for_each").and_then(|attribute| attribute.value.as_for_expr());
    let (repetition, key) = repetition
        .and_then(|each| Some((each, each.key_expr.as_ref()?)))
        .filter(|(each, _)| !each.grouping)
        .ok_or("its for_each is not a `for` expression written in place")?;
    if key.as_traversal().is_none() && key.as_variable().is_none() {
        return Err("the key of its for_each is computed".to_owned());
    }
    let tests: Vec<_> =
        keys.iter().map(|unwanted| format!("{} != {}", site.text(key), layout::quoted(unwanted))).collect();
    let (all, end) = (tests.join(" && "), span(&repetition.value_expr).end);
    let (range, text) = match repetition.cond.as_ref().map(|condition| &condition.expr) {
        Some(old) if tests.iter().any(|test| site.text(old).contains(test)) => {
            return Err(super::ALREADY_THERE.to_owned());
        }
        Some(old) => (span(old), format!("({}) && {all}", site.text(old))),
        None => (end..end, format!(" if {all}")),
    };
    Ok(site.edit(range, text).1)
}
