//! Gives resources that write one object an object each.

use super::absorb::leave_state;
use super::effect::Attempt;
use super::layout;
use super::recipe::Recipe;
use super::refusal::Refusal;
use super::site::{Edit, Site};
use super::sites::Sites;
use super::steps::Step;
use crate::compare;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Address, Name, Value};
use crate::source::{Change, Consumer, Node};

pub fn recipe(sites: &Sites, keeper: InstanceId, others: &[InstanceId], argument: &Name) -> Result<Recipe, Refusal> {
    let (keeper, mut recipe) = (sites.planned(keeper)?, Recipe::default());
    let edit = compare::Edit { path: vec![argument.clone()], ..Default::default() };
    recipe.expected.needs_apply = true;
    for id in others {
        let site = sites.planned(*id)?;
        site.check_only_declaration()?;
        let value = site.model.argument(site.address, argument).filter(|value| value.constant().is_some());
        let literal = value
            .and_then(|value| value.origin.node.clone())
            .and_then(|node| Some((node.expression()?.as_str()?, node)));
        let (old, node) = literal.ok_or_else(|| Refusal::Computed(edit.path.clone()))?;
        if site.holds(&node) && sites.sharing(&site.instance).contains(&keeper.instance) {
            return by_variable(sites, &site, (old, &node), recipe);
        }
        let own = match site.address.modules.last() {
            _ if site.address.name() != keeper.address.name() => site.address.name(),
            Some(call) if site.id.workspace == keeper.id.workspace => &call.name,
            _ => site.instance.workspace.rsplit(['/', '@']).next().unwrap_or_default(),
        };
        let new = if old == keeper.address.name() { own.to_owned() } else { with_suffix(old, own) };
        let is_taken = |(address, desired): (&Address, &Value)| {
            address.resource_type == site.address.resource_type && desired.get(argument).text() == Some(&new)
        };
        if sites.all_desired().any(is_taken) || new == old {
            return Err(Refusal::NameTaken(new));
        }
        let is_its_own = |seen: &_, effect: &crate::source::Effect, _: &_| {
            std::ptr::eq(seen, site.seen) && matches!(effect.consumer, Consumer::Instance(_))
        };
        Attempt { sites, site: &site, edit: &edit }.check_by(
            &node,
            Change::Replace(Value::Text(new.as_str().into())),
            None,
            &is_its_own,
        )?;
        recipe.own_edits.push(Edit::of(node.file, (node.span(), layout::quoted(&new))));
        leave_state(&site, &mut recipe);
        recipe.steps.push(Step::new(&site, "Apply, which creates its own object.", ["apply"]));
    }
    recipe.steps.push(Step::new(
        &keeper,
        format!("Apply, which writes the content of {} again.", keeper.address),
        ["apply"],
    ));
    Ok(recipe)
}

fn with_suffix(old: &str, suffix: &str) -> String {
    match old.rsplit_once('.').filter(|(_, ending)| !ending.contains('/')) {
        Some((stem, ending)) => format!("{stem}-{suffix}.{ending}"),
        None => format!("{old}{}{suffix}", if old.contains('_') { '_' } else { '-' }),
    }
}

/// One block names the object for several environments, so the name gets the variable that tells those apart.
fn by_variable(sites: &Sites, site: &Site, (old, node): (&str, &Node), mut recipe: Recipe) -> Result<Recipe, Refusal> {
    let all = sites.sharing(&site.instance).iter().map(|instance| sites.of(instance)).collect::<Result<Vec<_>, _>>()?;
    let texts = |name: &str| {
        let is_a_word = |text: &Name| {
            !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        };
        let texts = all.iter().map(|each| each.model.variable(&each.address.modules, name).text().filter(is_a_word));
        texts
            .collect::<Option<Vec<_>>>()
            .filter(|texts| std::collections::BTreeSet::from_iter(texts).len() == all.len())
    };
    // A log level differs too, so the variable must say by its name or its values that it names the environment.
    let names_it = |name: &&str| {
        let is_in_the_name = |(text, each): (&Name, &Site)| {
            each.instance.workspace.contains(&**text) || each.instance.address.contains(&**text)
        };
        let has_the_word = name.split('_').any(|word| ["env", "environment", "stage"].contains(&word));
        !sites.fleet.secrets.names_a_secret(name)
            && texts(name).is_some_and(|texts| has_the_word || texts.iter().zip(&all).all(is_in_the_name))
    };
    let variable = site.source.names_in(&site.address.modules, "var.").find(names_it).map(|name| format!("var.{name}"));
    let are_selected = all.iter().all(|each| each.source.given.terraform_workspace.is_some());
    let reference =
        variable.or(are_selected.then(|| "terraform.workspace".to_owned())).ok_or(Refusal::NothingDiffers)?;
    let text = layout::quoted(&with_suffix(old, "\u{e000}")).replace('\u{e000}', &format!("${{{reference}}}"));
    recipe.summary = Some(format!("Name it {text}, so that each workspace has an object of its own."));
    recipe.gives_up = Some(format!("Each gets a new name, so update whatever uses {}.", layout::quoted(old)));
    recipe.own_edits.push(Edit::of(node.file, (node.span(), text)));
    for each in &all {
        leave_state(each, &mut recipe);
        recipe.steps.push(Step::new(
            each,
            "Apply, which creates its own object. Delete the old one once nothing uses it.",
            ["apply"],
        ));
    }
    Ok(recipe)
}
