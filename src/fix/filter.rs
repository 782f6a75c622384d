//! Leaves the duplicate keys out of a `for_each`.

use super::site::{Site, span};
use super::{Recipe, Step, layout};
use crate::catalog::Repeated;
use crate::snapshot::{Key, Value};

pub fn recipe(entry: &Repeated, roots: &[Site]) -> Result<Recipe, String> {
    fn key<'a>(site: &Site<'a>) -> &'a str {
        if let Some(Key::Name(key)) = &site.address.key { key } else { "" }
    }
    let (duplicates, kept): (Vec<&Site>, Vec<_>) = roots.iter().partition(|site| key(site).starts_with(&entry.prefix));
    let ([duplicate], [kept]) = (&duplicates[..], &kept[..]) else {
        return Err("it is not one pair of for_each keys; with count, the positions would shift".to_owned());
    };
    let repetition = duplicate.block.body.get_attribute("for_each").and_then(|attribute| attribute.value.as_for_expr());
    let (repetition, key_expression) = repetition
        .and_then(|each| Some((each, each.key_expr.as_ref()?)))
        .filter(|(each, _)| !each.grouping)
        .ok_or("its for_each is not a `for` expression written in place")?;
    let indexed = format!("{}[", duplicate.address.local());
    if duplicate.module_files().any(|file| file.text.contains(&indexed)) {
        return Err(format!("something refers to {indexed}…], and may need the key that would go"));
    }
    let unwanted = layout::literal(&Value::Text(key(duplicate).into())).unwrap_or_default();
    let test = format!("{} != {unwanted}", duplicate.text(key_expression));
    let (range, text) = match &repetition.cond {
        _ if key_expression.as_traversal().is_none() && key_expression.as_variable().is_none() => {
            return Err("the key of its for_each is computed".to_owned());
        }
        Some(condition) if duplicate.text(&condition.expr).contains(&unwanted) => {
            return Err("the source already has the edit".to_owned());
        }
        Some(condition) => (span(&condition.expr), format!("({}) && {test}", duplicate.text(&condition.expr))),
        None => (span(&repetition.value_expr).end..span(&repetition.value_expr).end, format!(" if {test}")),
    };
    let exists = |site: &Site| {
        site.live
            .map(|live| !live.is_null())
            .ok_or("it is not known which of the two the last apply created; plan again")
    };
    let (from, to) = (duplicate.address.as_str(), kept.address.as_str());
    let before = "BEFORE any apply, which would otherwise delete the one real record";
    let first = match (exists(duplicate)?, exists(kept)?) {
        (true, true) => Some(Step::new(format!("Forget the duplicate address {before}."), ["state", "rm", from])),
        (true, false) => {
            Some(Step::new(format!("Give the record to the address that stays {before}."), ["state", "mv", from, to]))
        }
        (false, _) => None,
    };
    let steps =
        first.into_iter().chain([Step::new("Apply, and check that the plan destroys nothing.", ["apply"])]).collect();
    Ok(Recipe { own_edits: vec![duplicate.edit(range, text).1], steps, ..Recipe::default() })
}
