//! Sets one argument on every root.

use super::layout;
use super::recipe::Recipe;
use super::site::{Site, span};
use super::steps::Step;
use super::syntax::constant;
use crate::report::wording;
use crate::snapshot::Value;

pub fn recipe(
    roots: &[Site],
    (argument, value): (&str, &Value),
    (again, restore): (&str, &str),
    is_blind: impl Fn(&Value) -> bool,
) -> Result<Recipe, String> {
    let written = layout::literal(value).ok_or("the catalogue's value is not a literal")?;
    let mut recipe = Recipe::default();
    for site in roots {
        let (range, text) = match site
            .block
            .body
            .get_attribute(argument)
            .map(|attribute| (span(&attribute.value), constant(&attribute.value)))
        {
            Some((_, Some(current))) if current == *value => continue,
            Some((range, Some(_))) => (range, written.clone()),
            Some((_, None)) if site.wanted.get(argument) == value => continue,
            Some((_, None)) => {
                return Err(format!("{argument} of {} is computed, so others may share its source", site.address));
            }
            None => layout::append(&site.file.text, site.block, &[format!("{argument} = {written}")])?,
        };
        recipe.edits.push(site.edit(range, text));
    }
    if recipe.edits.is_empty() {
        return Err(super::ALREADY_THERE.to_owned());
    }
    recipe.expected.needs_apply = true;
    recipe.steps.extend(roots.iter().map(|site| Step::new(site, "Apply the patch.", ["apply"])));
    if roots.iter().any(|site| site.live.is_none_or(|live| !live.is_null())) {
        recipe.steps.extend(roots.iter().map(|site| Step::apply_again(site, again)));
        let (blind, owners): (Vec<&Site>, Vec<_>) = roots.iter().partition(|site| is_blind(site.wanted));
        for member in blind {
            let side = |sites: &[&'_ Site]| {
                sites.iter().map(|site| (site.address.to_string(), site.wanted.clone())).collect::<Vec<_>>()
            };
            recipe.steps.push(Step::new(
                member,
                wording::fill(restore, &side(&owners), &side(&[member])),
                ["apply", &format!("-replace={}", member.address)],
            ));
        }
    }
    Ok(recipe)
}
