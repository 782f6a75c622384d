//! Sets what a provider itself offers against a diff, as the catalogue describes it.

use super::declare::{self, New};
use super::recipe::Recipe;
use super::refusal::Refusal;
use super::site::Edit;
use super::sites::Sites;
use super::steps::{APPLY, Step};
use super::{layout, splice};
use crate::catalog::{ProviderIgnore, Switch};
use crate::compare;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Action, Name, Value};
use crate::source::{Evaluated, members};

pub fn recipe(sites: &Sites, switch: &Switch, instances: &[InstanceId]) -> Result<Recipe, Refusal> {
    let mut recipe = Recipe::default();
    let edit = compare::Edit { path: switch.argument.split('.').map(Name::from).collect(), ..Default::default() };
    for id in instances {
        let site = sites.editable(*id)?;
        if switch.at_creation && !awaits_creation(sites, *id) {
            return Err(Refusal::OnlyAtCreation);
        }
        let written = site.written(&edit)?;
        let is_named = |value: &Value| value.text().is_some_and(|text| text.contains("{name}"));
        let splices = match &switch.value {
            Some(value)
                if is_named(value)
                    && instances
                        .iter()
                        .any(|other| other != id && sites.fleet.address(*other).name() == site.address.name()) =>
            {
                return Err(Refusal::NothingDiffers);
            }
            Some(value) => {
                let named = value.text().map(|text| Value::Text(text.replace("{name}", site.address.name()).into()));
                let value = named.unwrap_or_else(|| value.clone());
                declare::add(&site, &edit, &written, &New::Value(layout::literal(&value).ok_or(Refusal::Catalogue)?))?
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
            false => {
                vec![
                    Step::new(&site, "Apply the setting.", ["apply"]),
                    Step::apply_again(&site.instance.workspace, again),
                ]
            }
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

pub fn in_provider(sites: &Sites, id: InstanceId, setting: &ProviderIgnore, keys: &[Name]) -> Result<Recipe, Refusal> {
    let (fleet, address) = (sites.fleet, sites.fleet.address(id));
    let model = fleet.model(id.workspace).ok_or_else(|| Refusal::NotInSource(address.to_string()))?;
    let used = model.source.provider_of(address).filter(|name| name.starts_with(&setting.provider));
    let block = model.providers().member(used.as_ref().unwrap_or(&setting.provider));
    let (file, block) = block
        .and_then(|block| Some((block.node()?.file, block)))
        .ok_or_else(|| Refusal::NoProviderBlock(address.to_string()))?;
    if keys.iter().any(|key| key.starts_with(Value::REDACTED_KEY)) {
        return Err(Refusal::Sensitive(keys.to_vec()));
    }
    let is_declared = |(other, desired): (&crate::snapshot::Address, &Value)| {
        let maps = setting.maps.iter().map(|map| desired.at(&map.split('.').collect::<Vec<_>>()));
        other != address
            && setting.types.family(&other.resource_type).is_some()
            && maps.into_iter().any(|map| keys.iter().any(|key| map.get(key).text().is_some()))
    };
    if sites.all_desired().any(is_declared) {
        return Err(Refusal::KeyInUse);
    }
    let text = |key: &Name| {
        layout::quoted(&if setting.takes_patterns { format!("^{}$", regex::escape(key)) } else { key.to_string() })
    };
    let texts: Vec<_> = keys.iter().map(text).collect();
    let (outer, name) =
        setting.setting.split_once('.').map_or((None, &*setting.setting), |(outer, name)| (Some(outer), name));
    let holder = outer.map_or(Some(block.clone()), |outer| members(&block, outer).pop());
    let elsewhere = || Refusal::NotWrittenOut(setting.setting.split('.').map(Name::from).collect());
    let append = |holder: &Evaluated, lines: &[String]| {
        let block = holder.node().and_then(|node| node.block()).ok_or_else(elsewhere)?;
        layout::append(&file.text, block, lines).map(|splice| vec![splice])
    };
    let entry = format!("{name} = [{}]", texts.join(", "));
    let splices = match (&holder, holder.as_ref().and_then(|holder| members(holder, name).pop())) {
        (_, Some(list)) => list.node().and_then(|list| splice::add_items(list, &texts)).ok_or_else(elsewhere)?,
        (Some(holder), None) => append(holder, &[entry])?,
        (None, None) => {
            append(&block, &[format!("{} {{", outer.unwrap_or_default()), format!("  {entry}"), "}".to_owned()])?
        }
    };
    sites.check_file(model.source, file)?;
    Ok(Recipe {
        own_edits: splices.into_iter().map(|splice| Edit::of(file, splice)).collect(),
        steps: vec![Step::in_workspace(&fleet.history(id.workspace).name, APPLY, ["apply"])],
        ..Recipe::default()
    })
}
