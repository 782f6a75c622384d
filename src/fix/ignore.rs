//! Adds to `ignore_changes`.

use std::collections::BTreeSet;

use super::layout;
use super::recipe::{Ignored, Recipe};
use super::refusal::{Doubt, Refusal};
use super::site::{Edit, Site};
use super::sites::Sites;
use super::steps::{APPLY, Step};
use crate::compare;
use crate::diagnosis::fleet::InstanceId;
use crate::report::finding::Cause;
use crate::report::wording::list;
use crate::report::words::add_ignore_changes;
use crate::snapshot::schema::Collection;
use crate::snapshot::{Value, path_text};
use crate::source::walk::span;

pub fn recipe(
    sites: &Sites,
    changes: &[(InstanceId, compare::Edit)],
    restored: &[InstanceId],
    is_safe: bool,
    cause: Cause,
) -> Result<Recipe, Refusal> {
    let mut recipe = Recipe::default();
    for (id, change) in changes {
        let (site, name) = (sites.editable(*id)?, path_text(&change.path));
        let is_declared = |site: &Site| {
            !site.desired.at(&change.path).is_blank()
                && sites.fleet.attributes(site.id, site.run).is_configured(&change.path)
        };
        if change.of_elements && is_declared(&site) {
            return Err(Refusal::OneElement(change.path.clone()));
        } else if let Some(other) = sites.others_of(&site).flatten().find(|other| is_safe && is_declared(other)) {
            return Err(Refusal::SetByOther { other: other.address.to_string(), path: change.path.clone() });
        }
        // One caller's value is no reason to stop enforcing the argument for every caller.
        let is_one_callers = matches!(cause, Cause::NotPersisted | Cause::Normalization | Cause::SharedOwnership)
            && !change.added.iter().any(Value::has_secret);
        if is_one_callers && site.written(change)?.arguments.iter().any(|value| site.is_callers(value)) {
            return Err(Refusal::CallersGive(change.path.clone()));
        }
        let paths = targets(sites, &site, change, &mut recipe.doubt)?;
        recipe.ignores.extend(paths.into_iter().map(|path| Ignored { instance: site.instance.clone(), path, cause }));
        recipe.steps.push(Step::new(&site, APPLY, ["apply"]));
        let others = sites.others_of(&site).flatten().filter(is_declared).map(|other| other.address.to_string());
        let warning = |others| format!("It also stops enforcing {name} of {others}, which the same block declares.");
        recipe.steps.extend(
            Some(list(others))
                .filter(|others| !others.is_empty())
                .map(|others| Step::new(&site, warning(others), ["apply"])),
        );
    }
    let resources: BTreeSet<_> = recipe.ignores.iter().map(|wish| &wish.instance.address).collect();
    recipe.summary = Some(add_ignore_changes(recipe.ignores.iter().map(|wish| &wish.path), &list(resources)));
    for id in restored {
        let (workspace, address) = (&sites.fleet.history(id.workspace).name, sites.fleet.address(*id));
        let text = "It has lost what it declares without noticing, so write that again.";
        recipe.steps.push(Step::in_workspace(workspace, text, ["apply", &format!("-replace={address}")]));
    }
    Ok(recipe)
}

/// Such as `spec[0].replicas` or `tags["Owner"]`; several where the change is in several blocks.
fn targets(
    sites: &Sites,
    site: &Site,
    change: &compare::Edit,
    doubt: &mut Option<Doubt>,
) -> Result<Vec<String>, Refusal> {
    let (attributes, path) = (sites.fleet.attributes(site.id, site.run), &change.path);
    if path.iter().any(|name| name.starts_with(Value::REDACTED_KEY)) {
        return Err(Refusal::Sensitive(path.clone()));
    }
    let mut found = vec![(path[0].to_string(), site.desired.get(&path[0]))];
    for (depth, name) in path.iter().enumerate().skip(1) {
        let (outer, mut next) = (&path[..depth], Vec::new());
        for (text, value) in found {
            let Value::List(elements) = value else {
                let has_free_keys = depth + 1 == path.len()
                    && value.entries().iter().all(|(_, each)| each.entries().is_empty() && !each.is_null());
                let is_field = attributes.is_object(outer).unwrap_or(!has_free_keys) && layout::key(name) == **name;
                next.push((
                    if is_field { format!("{text}.{name}") } else { format!("{text}[{}]", layout::quoted(name)) },
                    value.get(name),
                ));
                continue;
            };
            match attributes.collection(outer) {
                Some(Collection::Set) => {
                    return Err(Refusal::InASet(outer.to_vec()));
                }
                None if !sites.fleet.catalog.is_list(&site.address.resource_type, &path[depth - 1]) => {
                    *doubt = Some(Doubt::Index(outer.to_vec()));
                }
                _ => {}
            }
            let declared = || site.written(&compare::Edit { path: outer.to_vec(), ..Default::default() }).ok();
            if site.history.is_printed(site.run)
                && declared().is_none_or(|written| written.arguments.len() != elements.len())
            {
                return Err(Refusal::WhichBlock(outer.to_vec()));
            }
            let is_changed = |element: &Value| {
                elements.len() == 1 || change.within.iter().any(|(at, own)| *at == depth && own == element)
            };
            let changed = elements.iter().enumerate().filter(|(_, element)| is_changed(element));
            next.extend(changed.map(|(at, element)| (format!("{text}[{at}].{name}"), element.get(name))));
        }
        found = next;
    }
    let texts: Vec<_> = found.into_iter().map(|(text, _)| text).collect();
    if texts.is_empty() { Err(Refusal::WhichBlock(path.clone())) } else { Ok(texts) }
}

/// Whoever reads the list later needs to know why, to tell when it can go.
fn comment(cause: Cause) -> &'static str {
    match cause {
        Cause::ExternalWriter => "# Something outside Terraform changes this.",
        Cause::SharedOwnership | Cause::DuplicateOwner => "# Another resource manages this.",
        Cause::ImpureValue => "# This has a new value in every plan.",
        _ => "# This is planned again after every apply.",
    }
}

/// `None` if all of the paths are there already.
pub fn edit(site: &Site, wishes: &[&Ignored]) -> Result<Option<Edit>, Refusal> {
    let mut paths: BTreeSet<&str> = wishes.iter().map(|wish| &*wish.path).collect();
    let text = &site.file.text;
    let lifecycle = site.block.body.get_blocks("lifecycle").next();
    let existing = lifecycle
        .and_then(|block| block.body.get_attribute("ignore_changes"))
        .map(|attribute| attribute.value.as_array());
    let is_there = |path: &str, other: &str| {
        path.strip_prefix(other).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
    };
    paths.retain(|path| {
        existing.is_none_or(|list| list.is_some_and(|list| !list.iter().any(|other| is_there(path, site.text(other)))))
    });
    let joined = paths.iter().copied().collect::<Vec<_>>().join(", ");
    let comments: BTreeSet<_> = wishes.iter().map(|wish| comment(wish.cause)).collect();
    let why = comments.first().filter(|_| comments.len() == 1).map(|comment| comment.to_string());
    let argument: Vec<_> = why.into_iter().chain([format!("ignore_changes = [{joined}]")]).collect();
    let (range, new) = match (lifecycle, existing.flatten()) {
        _ if paths.is_empty() => return Ok(None),
        (None, _) => {
            let inner = argument.iter().map(|line| format!("  {line}"));
            layout::append(
                text,
                site.block,
                &["lifecycle {".to_owned()].into_iter().chain(inner).chain(["}".to_owned()]).collect::<Vec<_>>(),
            )?
        }
        (Some(lifecycle), None) => layout::append(text, lifecycle, &argument)?,
        // At the front, where no trailing comma or comment is in the way.
        (_, Some(list)) => {
            let opening = span(list).start + 1;
            match list.get(0).map(|first| span(first).start) {
                Some(first)
                    if text[opening..first].contains('\n')
                        && !layout::has_block_comment(&text[opening..layout::line_end(text, opening)]) =>
                {
                    let (at, indent) = (layout::line_end(text, opening), layout::indent(text, first));
                    (at..at, paths.iter().map(|path| format!("{indent}{path},\n")).collect())
                }
                Some(first) => (first..first, format!("{joined}, ")),
                None if text[span(list)].contains('\n') => {
                    let (at, indent) = (layout::line_start(text, span(list).end), layout::indent(text, opening));
                    (at..at, paths.iter().map(|path| format!("{indent}  {path},\n")).collect())
                }
                None => (opening..opening, joined),
            }
        }
    };
    Ok(Some(site.own_edit(range, new)))
}
