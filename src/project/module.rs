//! What planning needs to know of a root module's source.

use std::path::{Path, PathBuf};

use hcl_edit::structure::Body;

use crate::source;

/// A Terragrunt unit's source is its `terraform.source`, if that is a plain local path.
pub fn directory(unit: &Path) -> Option<PathBuf> {
    let named = || {
        let settings = parse(&unit.join("terragrunt.hcl"))?;
        let source = settings.get_blocks("terraform").find_map(|block| block.body.get_attribute("source"))?;
        dunce::canonicalize(unit.join(source.value.as_str()?)).ok()
    };
    named().into_iter().chain([unit.to_owned()]).find(|directory| source::outline(directory).is_some())
}

pub fn ephemeral_variables(directory: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_source = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "tf" || extension == "tofu");
    let files: Vec<Body> = paths.filter(is_source).filter_map(|path| parse(&path)).collect();
    files
        .iter()
        .flat_map(|file| file.get_blocks("variable"))
        .filter(|block| block.body.get_attribute("ephemeral").is_some_and(|flag| flag.value.as_bool() == Some(true)))
        .filter_map(|block| Some(block.labels.first()?.as_str().to_owned()))
        .collect()
}

fn parse(path: &Path) -> Option<Body> {
    encoding_rs::UTF_8.decode(&std::fs::read(path).ok()?).0.parse().ok()
}
