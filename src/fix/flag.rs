//! Sets one argument on every root.

use super::layout;
use super::recipe::Recipe;
use super::refusal::Refusal;
use super::site::Site;
use super::steps::Step;
use crate::report::wording;
use crate::snapshot::Value;
use crate::source::walk::span;

pub fn recipe(
    roots: &[Site],
    (argument, value): (&str, &Value),
    (again, restore): (&str, &str),
    is_blind: impl Fn(&Value) -> bool,
) -> Result<Recipe, Refusal> {
    let written = layout::literal(value).ok_or(Refusal::Catalogue)?;
    let mut recipe = Recipe::default();
    for site in roots {
        let is_set = site.model.argument(site.address, argument).is_some_and(|current| current.value() == *value);
        let (range, text) = match site.block.body.get_attribute(argument).map(|given| &given.value) {
            _ if is_set => continue,
            Some(given) if given.is_bool() || given.is_str() || given.is_null() => (span(given), written.clone()),
            Some(_) if site.desired.get(argument) == value => continue,
            Some(_) => return Err(Refusal::Computed(vec![argument.into()])),
            None => layout::append(&site.file.text, site.block, &[format!("{argument} = {written}")])?,
        };
        recipe.edits.push(site.edit(range, text));
    }
    if recipe.edits.is_empty() {
        return Err(Refusal::AlreadyThere);
    }
    recipe.expected.needs_apply = true;
    recipe.steps.extend(roots.iter().map(|site| Step::new(site, "Apply the patch.", ["apply"])));
    if roots.iter().any(|site| site.live.is_none_or(|live| !live.is_null())) {
        recipe.steps.extend(roots.iter().map(|site| Step::apply_again(&site.instance.workspace, again)));
        let (blind, owners): (Vec<&Site>, Vec<_>) = roots.iter().partition(|site| is_blind(site.desired));
        for member in blind {
            let side = |sites: &[&'_ Site]| {
                sites.iter().map(|site| (site.address.to_string(), site.desired.clone())).collect::<Vec<_>>()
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
