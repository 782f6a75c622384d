//! Sets what a provider itself offers against a diff, as the catalogue describes it.

use super::declare::{self, New};
use super::layout;
use super::recipe::{Edit, Recipe};
use super::sites::Sites;
use super::steps::{APPLY, Step};
use super::syntax;
use crate::catalog::{ProviderIgnore, Switch};
use crate::compare;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Action, Name, Value};

pub fn recipe(sites: &Sites, switch: &Switch, instances: &[InstanceId]) -> Result<Recipe, String> {
    let mut recipe = Recipe::default();
    let edit = compare::Edit { path: switch.argument.split('.').map(Name::from).collect(), ..Default::default() };
    for id in instances {
        let site = sites.editable(*id)?;
        if switch.at_creation && !awaits_creation(sites, *id) {
            return Err(
                "only a new object gets the setting, and this one may exist. Run this again once a plan creates it"
                    .to_owned(),
            );
        }
        let written = site.source.written(site.address, &edit).ok_or("its block is not in the source")?;
        let is_named = |value: &Value| value.text().is_some_and(|text| text.contains("{name}"));
        let splices = match &switch.value {
            Some(value)
                if is_named(value)
                    && instances
                        .iter()
                        .any(|other| other != id && sites.fleet.address(*other).name() == site.address.name()) =>
            {
                return Err("their blocks have one name, so each needs a value from you".to_owned());
            }
            Some(value) => {
                let named = value.text().map(|text| Value::Text(text.replace("{name}", site.address.name()).into()));
                let value = named.unwrap_or_else(|| value.clone());
                declare::add(
                    &site,
                    &edit,
                    &written,
                    &New::Value(layout::literal(&value).ok_or("the value would be sensitive")?),
                )?
            }
            None => declare::remove(&site, &edit, &written)?,
        };
        let edits = splices.into_iter().map(|(range, text)| site.edit(range, text));
        // A flag that only makes a resource take less away harms no other instance of its block.
        if switch.in_fights {
            recipe.own_edits.extend(edits.map(|(_, edit)| edit))
        } else {
            recipe.edits.extend(edits)
        }
        let again = "The first apply still refreshes under the old setting, so apply once more.";
        recipe.steps.extend(match switch.at_creation {
            true => {
                vec![Step::new(&site, "Apply while it is missing, as only a new object gets the setting.", ["apply"])]
            }
            false => vec![Step::new(&site, "Apply the setting.", ["apply"]), Step::apply_again(&site, again)],
        });
    }
    recipe.expected.needs_apply = switch.value.is_some();
    Ok(recipe)
}

fn awaits_creation(sites: &Sites, id: InstanceId) -> bool {
    let runs = &sites.fleet.history(id.workspace).runs;
    sites.fleet.current(id).is_some_and(|(run, _)| {
        sites.fleet.seen(id, run).action() == Action::Create
            && runs[run..].iter().all(|run| run.log.is_none() && !run.said_applied && !run.has_state)
    })
}

pub fn in_provider(sites: &Sites, id: InstanceId, setting: &ProviderIgnore, keys: &[Name]) -> Result<Recipe, String> {
    let (fleet, address) = (sites.fleet, sites.fleet.address(id));
    let source = fleet.source(id.workspace).ok_or("there is no source")?;
    let used = fleet.current(id).and_then(|(run, _)| fleet.block(id, run)?.provider.as_deref()).unwrap_or_default();
    let alias = used.rsplit(':').next().and_then(|key| key.split_once('.')).map(|(_, alias)| alias);
    let block = source
        .provider(&setting.provider, alias)
        .ok_or_else(|| format!("the provider block of {address} is not in the root module"))?;
    if keys.iter().any(|key| key.starts_with(Value::SEALED_KEY)) {
        return Err("the key is sensitive".to_owned());
    }
    let is_declared = |(other, wanted): (&crate::snapshot::Address, &Value)| {
        let maps = setting.maps.iter().map(|map| wanted.at(&map.split('.').collect::<Vec<_>>()));
        other != address
            && setting.types.family(&other.kind).is_some()
            && maps.into_iter().any(|map| keys.iter().any(|key| map.get(key).text().is_some()))
    };
    if sites.all_wanted().any(is_declared) {
        return Err("another resource declares that key, and would no longer get it".to_owned());
    }
    let text = |key: &Name| {
        layout::quoted(&if setting.takes_patterns { format!("^{}$", regex::escape(key)) } else { key.to_string() })
    };
    let texts: Vec<_> = keys.iter().map(text).collect();
    let (outer, name) =
        setting.setting.split_once('.').map_or((None, &*setting.setting), |(outer, name)| (Some(outer), name));
    let holder = outer.map_or(Some(block.clone()), |outer| block.member(outer).pop());
    let append = |node: &crate::source::Node, lines: &[String]| {
        layout::append(&node.file.text, node.block().ok_or("it is not a block")?, lines).map(|splice| vec![splice])
    };
    let entry = format!("{name} = [{}]", texts.join(", "));
    let splices = match (&holder, holder.as_ref().and_then(|holder| holder.member(name).pop())) {
        (_, Some(list)) => syntax::add_items(&list, &texts)
            .ok_or_else(|| format!("{} is not a list that is written out", setting.setting))?,
        (Some(holder), None) => append(holder, &[entry])?,
        (None, None) => {
            append(&block, &[format!("{} {{", outer.unwrap_or_default()), format!("  {entry}"), "}".to_owned()])?
        }
    };
    let file = sites.path_of(source, &block)?;
    Ok(Recipe {
        own_edits: splices
            .into_iter()
            .map(|(range, text)| Edit { file: file.clone(), start: range.start, end: range.end, text })
            .collect(),
        steps: vec![Step::in_workspace(&fleet.history(id.workspace).name, APPLY, ["apply"])],
        ..Recipe::default()
    })
}
