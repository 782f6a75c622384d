//! Adds to `ignore_changes`.

use std::collections::BTreeSet;

use super::site::{Site, span};
use super::{Edit, Recipe, Step, layout};
use crate::report::wording::list;
use crate::snapshot::{Name, Value, path_text};

pub fn outside_change(site: &Site) -> Result<Recipe, String> {
    let edits = site.subject.iter().flat_map(|subject| &subject.edits);
    if edits.clone().any(|edit| edit.of_elements) {
        return Err("ignore_changes cannot name one element of a collection, and would leave all the others \
                    unenforced"
            .to_owned());
    }
    let declared = list(edits.clone().filter(|edit| !edit.added.is_empty()).map(|edit| path_text(&edit.path)));
    let gives_up = (!declared.is_empty()).then_some(declared);
    let paths = edits.map(|edit| {
        target(site, &edit.path)
            .ok_or("what changes has a sensitive key, or is in a nested block, which ignore_changes cannot always name")
    });
    Ok(Recipe { gives_up, ..recipe(site, paths.collect::<Result<_, _>>()?)? })
}

pub fn unset_list(site: &Site) -> Result<Recipe, String> {
    let attributes: Vec<String> = site.subject.iter().flat_map(|subject| subject.attributes.clone()).collect();
    match attributes
        .iter()
        .find(|name| site.source.block(site.address).is_some_and(|block| block.arguments.contains_key(*name)))
    {
        Some(name) => Err(format!("{name} is set, so it takes a choice between two owners")),
        None => recipe(site, attributes),
    }
}

fn recipe(site: &Site, paths: Vec<String>) -> Result<Recipe, String> {
    if edit(site, paths.iter().map(String::as_str).collect())?.is_none() {
        return Err("the source already has the edit".to_owned());
    }
    let warning = format!(
        "Terraform stops enforcing {} of {}: later edits to it in the configuration have no effect.",
        list(&paths),
        site.address.block()
    );
    Ok(Recipe {
        ignores: paths.into_iter().map(|path| (site.instance.clone(), path)).collect(),
        steps: vec![Step::new(site, warning, ["apply"])],
        ..Recipe::default()
    })
}

/// Such as `tags["Owner"]`. Blocks may be a set, which a plan cannot tell from a list and which takes no index.
fn target(site: &Site, path: &[Name]) -> Option<String> {
    let (first, rest) = path.split_first()?;
    let (mut text, mut value) = (first.to_string(), site.wanted.get(first));
    for name in rest {
        (text, value) = match value {
            _ if name.starts_with(Value::SEALED_KEY) => return None,
            Value::Map(_) | Value::Null => (format!("{text}[{}]", layout::quoted(name)), value.get(name)),
            _ => return None,
        };
    }
    Some(text)
}

/// `None` if all of the paths are there already.
pub fn edit(site: &Site, mut paths: BTreeSet<&str>) -> Result<Option<Edit>, String> {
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
    let (range, new) = match (lifecycle, existing.flatten()) {
        _ if paths.is_empty() => return Ok(None),
        (None, _) => layout::append(
            text,
            site.block,
            &["lifecycle {".to_owned(), format!("  ignore_changes = [{joined}]"), "}".to_owned()],
        )?,
        (Some(lifecycle), None) => layout::append(text, lifecycle, &[format!("ignore_changes = [{joined}]")])?,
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
    Ok(Some(site.edit(range, new).1))
}
