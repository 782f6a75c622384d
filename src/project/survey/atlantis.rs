//! The projects in `atlantis.yaml`. Of a workflow, only the names of files that exist are taken.

use std::path::{Path, PathBuf};

use yaml_rust2::{Yaml, YamlLoader};

use super::environments::{self, Environment};

const FILE: &str = "atlantis.yaml";

/// Each with its directory.
pub fn projects(top: &Path, doubts: &mut Vec<String>) -> Vec<(PathBuf, Environment)> {
    let path = top.join(FILE);
    let settings = path.exists().then(|| load(&path)).transpose().unwrap_or_else(|cause| {
        doubts.push(format!("{FILE}: {cause}, so its projects are left out. Mend it, and run `tfflap init --print`"));
        None
    });
    let settings = settings.unwrap_or(Yaml::Null);
    let mut found = Vec::new();
    for (at, project) in items(get(&settings, "projects")).enumerate() {
        let directory = text(get(project, "dir")).and_then(|dir| dunce::canonicalize(top.join(dir)).ok());
        match directory.filter(|directory| directory.is_dir() && directory.starts_with(top)) {
            Some(directory) => found.push((directory.clone(), environment(&settings, project, &directory))),
            None => doubts.push(format!("{FILE}: project {} is left out, as its dir is no directory here", at + 1)),
        }
    }
    found
}

fn load(path: &Path) -> Result<Yaml, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot be read ({error})"))?;
    let documents = YamlLoader::load_from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| format!("is not YAML at line {}", error.marker().line()))?;
    Ok(documents.into_iter().next().unwrap_or(Yaml::Null))
}

fn environment(settings: &Yaml, project: &Yaml, directory: &Path) -> Environment {
    let title = text(get(project, "name"));
    let workspace = text(get(project, "workspace")).unwrap_or("default".to_owned());
    let selected = Some(workspace.clone()).filter(|name| name != "default");
    let chosen = text(get(project, "workflow"));
    let workflow = get(get(settings, "workflows"), chosen.as_deref().unwrap_or("default"));
    let steps: Vec<_> = items(get(get(workflow, "plan"), "steps")).collect();
    let mut words: Vec<String> = steps.iter().flat_map(|step| words_of(step)).collect();
    for (variable, value) in [("WORKSPACE", &*workspace), ("PROJECT_NAME", title.as_deref().unwrap_or_default())] {
        for word in &mut words {
            *word = word.replace(&format!("${{{variable}}}"), value).replace(&format!("${variable}"), value);
        }
    }
    let is_file = |name: &String| !name.contains('=') && directory.join(name).is_file();
    let (mut var_files, lost_variables): (Vec<_>, Vec<_>) = values(&words, "var-file").partition(is_file);
    let (mut backend_files, lost_backend): (Vec<_>, Vec<_>) = values(&words, "backend-config").partition(is_file);
    // Atlantis adds this one unasked, after the others.
    var_files.extend(Some(format!("env/{workspace}.tfvars")).filter(|file| is_file(file) && !var_files.contains(file)));

    let mut reasons = vec![format!("A project in {FILE}.")];
    let sets_variables = steps.iter().any(|step| ["env", "multienv"].iter().any(|key| !get(step, key).is_badvalue()));
    if sets_variables || !lost_variables.is_empty() || !lost_backend.is_empty() || values(&words, "var").count() > 0 {
        reasons.push("CHECK: its workflow also passes values, or files that are not here. None is copied.".to_owned());
    }
    if workflow.is_badvalue() && var_files.is_empty() {
        let is_meant = |name: &str| {
            name == workspace
                || chosen.as_deref() == Some(name)
                || title.as_ref().is_some_and(|title| title == name || title.ends_with(&format!("-{name}")))
        };
        let candidates = environments::find(directory).environments;
        if let Some(meant) = candidates.iter().filter(|each| is_meant(&each.name)).max_by_key(|each| each.name.len()) {
            (var_files, backend_files) = (meant.var_files.clone(), meant.backend_files.clone());
            reasons.push("CHECK: its workflow is on the server, so its files are chosen by name.".to_owned());
        } else if chosen.is_some() || candidates.iter().any(|each| !each.var_files.is_empty()) {
            reasons.push("CHECK: its workflow is on the server. Add any files that it passes.".to_owned());
        }
    }
    let is_opentofu = get(project, "terraform_distribution").as_str() == Some("opentofu");
    Environment {
        name: selected.clone().unwrap_or_default(),
        title,
        var_files,
        backend_files,
        terraform_workspace: selected,
        tool: is_opentofu.then(|| "tofu".to_owned()),
        reasons,
    }
}

/// Atlantis gives `extra_args` to a shell too.
fn words_of(step: &Yaml) -> Vec<String> {
    let extra = ["init", "plan"].into_iter().flat_map(|verb| items(get(get(step, verb), "extra_args")));
    let lines = extra.chain([get(step, "run"), get(get(step, "run"), "command")]).filter_map(Yaml::as_str);
    lines.flat_map(shlex::Shlex::new).collect()
}

/// Of `-flag=value` and `-flag value`.
fn values<'a>(words: &'a [String], flag: &'a str) -> impl Iterator<Item = String> + 'a {
    words.iter().enumerate().filter_map(move |(at, word)| {
        match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag)? {
            "" => words.get(at + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        }
    })
}

/// Follows YAML's merge key, which these files often use.
fn get<'a>(map: &'a Yaml, key: &str) -> &'a Yaml {
    let merged = &map["<<"];
    if !map[key].is_badvalue() || merged.is_badvalue() {
        return &map[key];
    }
    let mut inherited = items(merged).chain([merged]).map(|parent| get(parent, key));
    inherited.find(|value| !value.is_badvalue()).unwrap_or(&map[key])
}

fn items(list: &Yaml) -> impl Iterator<Item = &Yaml> {
    list.as_vec().into_iter().flatten()
}

fn text(value: &Yaml) -> Option<String> {
    value
        .as_str()
        .map(str::to_owned)
        .or(value.as_i64().map(|number| number.to_string()))
        .filter(|text| !text.is_empty())
}
