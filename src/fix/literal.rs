//! Writes a literal in the form that the API returns.

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;

use super::site::{Site, span};
use super::{Edit, Recipe, Step, layout};
use crate::compare::{self, same};
use crate::snapshot::{Name, Value, path_text};
use crate::source::SourceFile;

pub fn recipe(site: &Site) -> Result<Recipe, String> {
    let mut recipe =
        Recipe { steps: vec![Step::new(site, "The plan should now be empty.", ["plan"])], ..Recipe::default() };
    for edit in site.subject.iter().flat_map(|subject| &subject.edits) {
        recipe.edits.extend(rewrite(site, edit)?.into_iter().map(|edit| (site.instance.clone(), edit)));
    }
    Ok(recipe)
}

fn rewrite(site: &Site, edit: &compare::Edit) -> Result<Vec<Edit>, String> {
    let name = path_text(&edit.path);
    let ([live], [wanted]) = (&edit.removed[..], &edit.added[..]) else {
        return Err(format!("several elements of {name} differ at once"));
    };
    if live.has_secret() || wanted.has_secret() {
        return Err(format!("{name} is a sensitive value"));
    } else if edit.spelling().is_none() {
        return Err(format!("it is not certain that the two forms of {name} mean the same"));
    }
    let written = layout::literal(live).ok_or_else(|| format!("{name} is not a simple value"))?;
    let mut found = Vec::new();
    in_body(&site.block.body, &edit.path, &mut found);
    let (file, found) = match found[..] {
        [only] => through_local(site, only)?.map_or((site.file, found), |(file, value)| (file, vec![value])),
        _ => (site.file, found),
    };
    let elements: Vec<_> = found
        .iter()
        .flat_map(|each| each.as_array().into_iter().flat_map(|array| array.iter()).chain([*each]))
        .collect();
    let is = |expression: &Expression, value: &Value| {
        constant(expression)
            .is_some_and(|constant| constant == *value || (!matches!(value, Value::List(_)) && same(&constant, value)))
    };
    let path = dunce::canonicalize(site.source.directory.join(&file.name)).unwrap_or(site.path.clone());
    let edits: Vec<_> = elements
        .iter()
        .filter(|each| is(each, wanted))
        .map(|each| span(*each))
        .map(|range| Edit { file: path.clone(), start: range.start, end: range.end, text: written.clone() })
        .collect();
    match &edits[..] {
        [only] if !file.text[only.start..only.end].contains('\n') => Ok(edits),
        [] if elements.iter().any(|each| is(each, live)) => Err("the source already has the edit".to_owned()),
        _ => Err(format!(
            "{name} is not one literal on one line: it is computed, comes from a variable or a dynamic block, or is \
             repeated"
        )),
    }
}

/// Every expression that stands at a path.
fn in_body<'a>(body: &'a Body, path: &[Name], found: &mut Vec<&'a Expression>) {
    let Some((name, rest)) = path.split_first() else { return };
    body.blocks().filter(|block| block.has_ident(name)).for_each(|block| in_body(&block.body, rest, found));
    let member = |expression: &'a Expression, name: &Name| {
        let mut members = expression.as_object()?.iter();
        members
            .find(|(key, _)| key.as_ident().map(|key| key.as_str()).or_else(|| key.as_expr()?.as_str()) == Some(name))
            .map(|(_, value)| value.expr())
    };
    found.extend(body.get_attribute(name).and_then(|attribute| rest.iter().try_fold(&attribute.value, member)));
}

/// The definition of a local that nothing else uses.
fn through_local<'a>(
    site: &'a Site,
    expression: &Expression,
) -> Result<Option<(&'a SourceFile, &'a Expression)>, String> {
    let reference = site.text(expression);
    let Some(name) = reference.strip_prefix("local.") else { return Ok(None) };
    if site.mentions(reference) > 1 {
        return Err(format!("{reference} is used elsewhere too"));
    }
    let definitions: Vec<_> = site
        .module_files()
        .flat_map(|file| {
            file.body.get_blocks("locals").filter_map(move |block| Some((file, &block.body.get_attribute(name)?.value)))
        })
        .collect();
    Ok(definitions.first().copied().filter(|_| definitions.len() == 1))
}

/// The value of an expression that is only literals.
pub fn constant(expression: &Expression) -> Option<Value> {
    match expression {
        Expression::Null(_) => Some(Value::Null),
        Expression::Bool(flag) => Some(Value::Bool(*flag.value())),
        Expression::Number(number) => Some(Value::Number(number.value().to_string().into())),
        Expression::String(text) => Some(Value::Text(text.as_str().into())),
        Expression::Array(elements) => elements.iter().map(constant).collect::<Option<_>>().map(Value::List),
        _ => None,
    }
}
