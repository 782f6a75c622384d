//! Leaves an object to one owner: the others are merged into it and forgotten.

use super::declare::{self, New};
use super::recipe::{Declared, Recipe};
use super::refusal::{Doubt, Refusal};
use super::site::{Edit, Site};
use super::sites::Sites;
use super::steps::Step;
use super::{layout, literal, splice};
use crate::advice::Addition;
use crate::compare::{self, same};
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Name, Value};
use crate::source::walk::span;
use crate::source::{Evaluated, Node, Written, elements_of, members};

/// The first version in which both Terraform and OpenTofu take `removed` with `destroy = false`.
const HAS_REMOVED_BLOCKS: &str = "1.10";

pub fn recipe(
    sites: &Sites,
    keeper: InstanceId,
    others: &[InstanceId],
    additions: &[Addition],
) -> Result<Recipe, Refusal> {
    let others = others.iter().map(|id| sites.editable(*id)).collect::<Result<Vec<_>, _>>()?;
    let (keeper, mut recipe) = (sites.planned(keeper)?, Recipe::default());
    if others.iter().chain([&keeper]).any(|site| site.source.has_new_blocks(&site.address.modules)) {
        return Err(Refusal::NewBlocks);
    }
    let mut by_path: Vec<Addition> = Vec::new();
    for addition in additions {
        match by_path.iter_mut().find(|known| known.path == addition.path) {
            Some(known) => known
                .values
                .extend(compare::without(&addition.values, &known.values).into_iter().cloned().collect::<Vec<_>>()),
            None => by_path.push(addition.clone()),
        }
    }
    for Addition { path, values, are_elements } in by_path {
        sites.check(&keeper)?;
        let edit = compare::Edit { path, removed: values.into(), of_elements: are_elements, ..Default::default() };
        let written = keeper.written(&edit)?;
        let new = match copied(&keeper, &others, &edit, &written) {
            Some(new) => new,
            None => {
                let settable = compare::Edit {
                    removed: edit
                        .removed
                        .iter()
                        .map(|value| settable_fields(value, &written, &others))
                        .collect::<Vec<_>>()
                        .into(),
                    ..edit.clone()
                };
                literal::check(&edit.path, &settable.removed, &[])?;
                New::literal(&settable, &written).ok_or_else(|| Refusal::Sensitive(edit.path.clone()))?
            }
        };
        let is_repeatable = || {
            let mut values = keeper.history.instances[keeper.id.at].sightings().map(|seen| seen.live().at(&edit.path));
            values.any(|value| value.elements().len() > 1)
        };
        if matches!(new, New::Blocks(_)) && !is_repeatable() {
            recipe.doubt = Some(Doubt::AnotherBlock(edit.path.clone()));
        }
        let splices = declare::add(&keeper, &edit, &written, &new)?;
        recipe.edits.extend(splices.into_iter().map(|(range, text)| keeper.edit(range, text)));
        recipe.expected.declared.extend(edit.removed.iter().map(|value| Declared {
            instance: keeper.instance.clone(),
            path: edit.path.clone(),
            value: value.clone(),
        }));
    }
    for other in &others {
        forget(&keeper, other, &mut recipe)?;
    }
    recipe.expected.needs_apply = true;
    let applies = others
        .iter()
        .chain([&keeper])
        .map(|site| Step::new(site, "Check that the plan destroys nothing, and apply it.", ["apply"]));
    recipe.steps.extend(applies);
    Ok(recipe)
}

/// The others' own expressions, where those mean the same in the keeper's block.
fn copied<'a>(keeper: &Site<'a>, others: &[Site<'a>], edit: &compare::Edit, written: &Written<'a>) -> Option<New> {
    let is_beside = |other: &Site| {
        other.id.workspace == keeper.id.workspace
            && other.address.modules == keeper.address.modules
            && other.address.key.is_none()
    };
    let mut values: Vec<Evaluated> = Vec::new();
    for other in Some(others).filter(|others| others.iter().all(is_beside))? {
        let is_all_moved =
            |value: &Value| !value.is_blank() && compare::without(value.elements(), &edit.removed).is_empty();
        let arguments = match other.address.resource_type == keeper.address.resource_type {
            true => other.written(edit).ok()?.arguments,
            false => {
                let (block, mut moved) = (
                    other.model.body(other.address)?,
                    other.desired.entries().iter().filter(|(_, value)| is_all_moved(value)),
                );
                moved.find_map(|(name, _)| {
                    Some(members(&block, name)).filter(|all| matches!(&all[..], [only] if !only.is_block()))
                })?
            }
        };
        for argument in arguments {
            match declare::written_out(other, &argument).filter(|_| edit.of_elements) {
                Some(list) if argument.origin.node.as_ref().is_some_and(|origin| origin.is(&list)) => {
                    values.extend(elements_of(&argument))
                }
                // A list that is computed cannot be copied element by element.
                _ if edit.of_elements
                    && !argument.is_block()
                    && !other.desired.entries().iter().any(|(_, value)| edit.removed.contains(value)) =>
                {
                    return None;
                }
                _ => values.push(argument),
            }
        }
    }
    let is_new = |own: &&Evaluated| {
        edit.removed.iter().any(|value| {
            if own.is_block() || own.is_collection() {
                own.may_be(value)
            } else {
                own.constant().is_none_or(|own| same(&own, value))
            }
        })
    };
    let own: Vec<_> =
        written.arguments.iter().flat_map(elements_of).filter_map(|each| Some(each.node()?.text())).collect();
    let mut nodes = values.iter().filter(is_new).map(|each| each.node().cloned()).collect::<Option<Vec<Node>>>()?;
    nodes.retain(|node| !own.contains(&node.text()));
    let texts: Vec<String> = nodes.iter().map(|node| node.text().to_owned()).collect();
    let is_portable = |node: &Node| {
        others.iter().any(|other| other.holds(node))
            && node.block().is_none_or(|block| !block.has_ident("content"))
            && !node.text().contains("<<")
            && others.iter().chain([keeper]).all(|site| !node.text().contains(&format!("{}.", site.address.local())))
    };
    match &nodes[..] {
        _ if nodes.len() != edit.removed.len() || !nodes.iter().all(is_portable) => None,
        [first, ..] if first.block().is_some() => {
            let lines = |node: &Node<'_>| {
                let indent = layout::indent(&node.file.text, node.span().start);
                node.text().lines().map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned()).collect::<Vec<_>>()
            };
            Some(New::Blocks(nodes.iter().flat_map(lines).collect()))
        }
        _ if edit.of_elements => Some(New::Elements(texts)),
        [_] => texts.into_iter().next().map(New::Value),
        _ => None,
    }
}

/// A live element also holds what the provider computes. Only what the owner's other blocks set, or a member says, is
/// kept.
fn settable_fields(element: &Value, written: &Written, others: &[Site]) -> Value {
    let is_said = |name: &Name, value: &Value| {
        let sets_it = |other: &Site| {
            let says_it = |(own, said): &(Name, Value)| {
                other.block.body.has_attribute(own)
                    && value.elements().iter().any(|each| said.elements().iter().any(|part| same(part, each)))
            };
            other.desired.entries().iter().any(says_it)
                || others.iter().any(|other| other.block.body.blocks().any(|inner| inner.body.has_attribute(name)))
        };
        written.arguments.iter().any(|block| !members(block, name).is_empty()) || others.iter().any(sets_it)
    };
    element
        .map_entries(|name, value| (None, (!is_said(name, value)).then_some(Value::Null)))
        .unwrap_or_else(|| element.clone())
}

/// Takes a block out of the source, and its instance out of the state.
fn forget<'a>(keeper: &Site<'a>, other: &Site<'a>, recipe: &mut Recipe) -> Result<(), Refusal> {
    let (local, range) = (other.address.local(), span(other.block));
    let can_stand_in = other.address.resource_type == keeper.address.resource_type
        && (other.id.workspace, &other.address.modules) == (keeper.id.workspace, &keeper.address.modules)
        && [other, keeper].iter().all(|site| site.address.key.is_none())
        && !keeper.text(keeper.block).contains(local);
    let references = other.source.mentions(&other.address.modules, local);
    let is_history =
        |block: &hcl_edit::structure::Block| ["moved", "import", "removed"].contains(&block.ident.as_str());
    if references
        .iter()
        .any(|(file, at)| !can_stand_in || file.is_json() || file.block_at(at.span.start).is_some_and(is_history))
    {
        return Err(Refusal::Referred(local.to_owned()));
    }
    for (file, mention) in references {
        let start = mention.span.start;
        recipe.own_edits.push(Edit::of(file, (start..start + local.len(), keeper.address.local().to_owned())));
    }
    if other.is_at_least(HAS_REMOVED_BLOCKS, &other.address.modules) {
        let lines = [format!("  from = {local}\n\n"), "  lifecycle {\n    destroy = false\n  }".to_owned()];
        recipe.edits.push(other.edit(range, layout::block("removed", &lines).trim_end().to_owned()));
    } else {
        let (range, text) = splice::remove(&other.file.text, range)?;
        recipe.edits.push(other.edit(range, text));
        leave_state(other, recipe);
    }
    Ok(())
}

pub fn leave_state(site: &Site, recipe: &mut Recipe) {
    // An object that refresh does not find just now is still in the state.
    if site.live.is_none_or(|live| !live.is_null()) || site.seen.drift.is_some() {
        let text =
            "Take it out of the state BEFORE any apply, which would otherwise destroy the object that both share.";
        recipe.steps.push(Step::new(site, text, ["state", "rm", site.address.as_str()]));
        recipe.expected.forgotten.push(site.instance.clone());
    }
}
