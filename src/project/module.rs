//! What planning needs to know of a root module's source.

use std::path::{Path, PathBuf};

use hcl_edit::structure::Body;

use crate::source;

pub const STACK_FILE: &str = "terragrunt.stack.hcl";

/// The directories that a Terragrunt stack copies, where it names them by a plain path or from the repository's top.
pub fn stack_sources(stack: &Path) -> Vec<PathBuf> {
    let Some(file) = parse(&stack.join(STACK_FILE)) else { return Vec::new() };
    let repository = stack.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(stack);
    let directory = |written: String| {
        let written = written.trim().trim_matches('"');
        let from_top = written.strip_prefix("${get_repo_root()}/");
        dunce::canonicalize(from_top.map_or_else(|| stack.join(written), |rest| repository.join(rest))).ok()
    };
    let sources = file.blocks().filter_map(|block| block.body.get_attribute("source"));
    sources
        .filter_map(|source| directory(source.value.to_string()))
        .filter(|source| !stack.starts_with(source))
        .collect()
}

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
