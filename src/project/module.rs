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
    source_files(directory)
        .iter()
        .flat_map(|file| file.get_blocks("variable"))
        .filter(|block| block.body.get_attribute("ephemeral").is_some_and(|flag| flag.value.as_bool() == Some(true)))
        .filter_map(|block| Some(block.labels.first()?.as_str().to_owned()))
        .collect()
}

/// Whether it has a backend other than `local`.
pub fn has_remote_state(directory: &Path) -> bool {
    let files = source_files(directory);
    let settings = files.iter().flat_map(|file| file.get_blocks("terraform"));
    let mut kinds = settings.flat_map(|block| block.body.get_blocks("backend")).flat_map(|block| &block.labels);
    source::outline(directory).is_some_and(|outline| outline.has_backend) && !kinds.any(|kind| kind.as_str() == "local")
}

/// Whether a file sets a key by which some backend finds its state.
pub fn could_configure_a_backend(path: &Path) -> bool {
    const KEYS: &str = "bucket key prefix path address storage_account_name container_name organization conn_str \
                        schema_name secret_suffix workspace_key_prefix";
    parse(path).is_some_and(|file| file.has_blocks("workspaces") || KEYS.split(' ').any(|key| file.has_attribute(key)))
}

/// What shows that OpenTofu plans it, looking no higher than `top`.
pub fn sign_of_opentofu(directory: &Path, top: &Path) -> Option<&'static str> {
    let is_from_opentofu = |lock: Body| {
        let mut providers = lock.get_blocks("provider").flat_map(|block| &block.labels);
        providers.any(|address| address.as_str().split('/').next().is_some_and(|host| host.contains("opentofu")))
    };
    let mut above = directory.ancestors().take_while(|folder| folder.starts_with(top));
    if paths_in(directory).any(|path| path.extension().is_some_and(|extension| extension == "tofu")) {
        Some("its .tofu files")
    } else if parse(&directory.join(".terraform.lock.hcl")).is_some_and(is_from_opentofu) {
        Some("its lock file")
    } else {
        above.any(|folder| folder.join(".opentofu-version").is_file()).then_some(".opentofu-version")
    }
}

fn paths_in(directory: &Path) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn source_files(directory: &Path) -> Vec<Body> {
    let is_source = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "tf" || extension == "tofu");
    paths_in(directory).filter(is_source).filter_map(|path| parse(&path)).collect()
}

fn parse(path: &Path) -> Option<Body> {
    encoding_rs::UTF_8.decode(&std::fs::read(path).ok()?).0.parse().ok()
}
