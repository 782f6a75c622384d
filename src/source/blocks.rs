//! Reads the blocks of one file into a module.

use std::collections::BTreeMap;

use hcl_edit::Span;
use hcl_edit::structure::{Block as HclBlock, Body, Structure};

use super::SourceFile;
use super::expressions::{self, Reader};
use crate::snapshot::Key;
use crate::snapshot::configuration::{Block, Expression, Module};

/// Also notes the `source` of each module call, by the call's name.
pub fn add(file: &SourceFile, module: &mut Module, sources: &mut BTreeMap<String, String>) {
    for block in file.body.blocks() {
        let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
        match (block.ident.as_str(), &labels[..]) {
            ("resource", [kind, name]) => {
                fill(file, block, module.resources.entry(format!("{kind}.{name}")).or_default())
            }
            (mode @ ("data" | "ephemeral"), [kind, name]) => {
                fill(file, block, module.resources.entry(format!("{mode}.{kind}.{name}")).or_default())
            }
            ("check", _) => {
                for data in block.body.get_blocks("data") {
                    let address = data
                        .labels
                        .iter()
                        .fold("data".to_owned(), |address, label| format!("{address}.{}", label.as_str()));
                    fill(file, data, module.resources.entry(address).or_default());
                }
            }
            ("module", [name]) => {
                fill(file, block, &mut module.calls.entry((*name).to_owned()).or_default().block);
                let source = block.body.get_attribute("source").and_then(|source| source.value.as_str());
                sources.extend(source.map(|source| ((*name).to_owned(), source.to_owned())));
            }
            ("output", [name]) => module
                .outputs
                .extend(arguments(file, &block.body).remove("value").map(|value| ((*name).to_owned(), value))),
            ("locals", []) => module.locals.extend(arguments(file, &block.body)),
            ("provider", _) => module.provider_settings.extend(arguments(file, &block.body)),
            _ => {}
        }
    }
}

/// Adds to what an earlier file gave, as an override file does.
fn fill(file: &SourceFile, source: &HclBlock, block: &mut Block) {
    block.place.get_or_insert_with(|| file.place(source.ident.span()));
    for (name, expression) in arguments(file, &source.body) {
        match name.as_str() {
            "count" | "for_each" => block.repetition = expression,
            "depends_on" => block.depends_on = expression,
            "provider" | "providers" | "lifecycle" | "provisioner" | "connection" => {}
            _ => drop(block.arguments.insert(name, expression)),
        }
    }
    for lifecycle in source.body.get_blocks("lifecycle") {
        if let Some(triggers) = arguments(file, &lifecycle.body).remove("replace_triggered_by") {
            block.replace_triggered_by = triggers;
        }
        if let Some(ignored) = lifecycle.body.get_attribute("ignore_changes") {
            let paths: Vec<Vec<String>> =
                ignored.value.as_array().map_or(vec![Vec::new()], |paths| paths.iter().map(ignored_path).collect());
            // In Terraform an override can neither empty the list nor take back `all`.
            if !paths.is_empty() && !block.ignore_changes.iter().any(Vec::is_empty) {
                block.ignore_changes = paths;
            }
        }
    }
}

fn ignored_path(expression: &hcl_edit::expr::Expression) -> Vec<String> {
    // Before Terraform 0.12 the paths were quoted, and that is still accepted.
    let quoted = expression
        .as_str()
        .map(|text| if text == "*" { Vec::new() } else { crate::snapshot::split_traversal(text).unwrap_or_default() });
    let steps = quoted.or_else(|| expressions::steps(expression)).unwrap_or_default();
    let names = steps
        .into_iter()
        .flat_map(|step| [step.name, if let Some(Key::Name(key)) = step.key { key } else { String::new() }]);
    names.filter(|name| !name.is_empty()).collect()
}

/// All blocks of one name count as one argument.
fn arguments(file: &SourceFile, body: &Body) -> BTreeMap<String, Expression> {
    let mut found: BTreeMap<String, Expression> = BTreeMap::new();
    for structure in body.iter() {
        match structure {
            Structure::Attribute(attribute) => {
                let expression = found.entry(attribute.key.as_str().to_owned()).or_default();
                expression.place = Some(file.place(attribute.key.span()));
                expression.form = expressions::form(&attribute.value);
                Reader::new(file, expression).value(&attribute.value);
            }
            Structure::Block(block) => {
                let expression = found.entry(expressions::block_name(block).to_owned()).or_default();
                expression.place.get_or_insert_with(|| file.place(block.ident.span()));
                Reader::new(file, expression).block(block);
                let content = block.body.get_blocks("content").next().filter(|_| block.has_ident("dynamic"));
                let inner = arguments(file, &content.unwrap_or(block).body);
                inner.into_iter().for_each(|(name, argument)| expression.nest(&name, argument));
            }
        }
    }
    found
}
