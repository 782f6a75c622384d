//! Turns files into redacted snapshots, grouped by workspace and in order.
//!
//! Values are in clear text only inside this module: [`read`] redacts them before it returns.

mod configuration;
mod discover;
mod document;
mod entries;
mod fault;
mod fields;
mod file;
mod indirect;
mod known;
mod limits;
mod log;
mod memo;
mod names;
mod order;
mod plan;
mod pool;
mod printed;
mod recent;
mod recording;
mod redaction;
mod schema;
mod secrets;
mod state;
mod text;

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::snapshot::schema::ProviderSchemas;
use crate::snapshot::{Content, DigestKey, Snapshot};
use discover::Input;
use fault::Fault;
use file::Contents;
use pool::Pool;

pub use discover::DEFAULT_WORKSPACE;
pub use indirect::{BinaryPlan, Show, StateVersion, clear_plan, state_versions};
pub use known::KnownSecrets;
pub use memo::Memo;
pub use names::is_secret_name;
pub use order::sort_by_serial;
pub use printed::workspaces::MADE_UP;
pub use recording::Recording;
pub use text::stream;

/// Each reader holds one whole file in memory.
const MOST_READERS: usize = 4;

pub struct Reading {
    pub recordings: Vec<Recording>,
    /// From every file, for any workspace.
    pub schemas: ProviderSchemas,
    pub secrets: KnownSecrets,
    /// Each names a file that could not be used, the cause and the remedy.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn read(paths: &[PathBuf], key: &DigestKey) -> Reading {
    read_showing(paths, key, None)
}

/// With `show`, binary plans are read too.
pub fn read_showing(paths: &[PathBuf], key: &DigestKey, show: Option<Show>) -> Reading {
    let (inputs, mut errors) = discover::discover(paths);
    let pool = Pool::new(key);
    let results = read_all(&inputs, &pool, show);
    let mut files: Vec<_> = inputs.into_iter().zip(results).collect();
    files.retain(|(input, result)| !result.as_ref().is_err_and(|fault| input.may_skip(fault)));
    let mut warnings = pool.take_warnings();
    let expired = take_empty_logs(&mut files);
    warnings.extend(expired.iter().map(|input| format!("{}: is empty, and was passed over", input.label())));
    name_without_schemas(&mut files, paths);
    let (mut contents, mut schema_files) = (Vec::new(), Vec::new());
    let mut fruitful = vec![false; paths.len()];
    expired.iter().for_each(|input| fruitful[input.argument] = true);
    for (input, result) in files {
        fruitful[input.argument] = true;
        match result {
            Ok(mut file) => {
                schema_files.extend(file.schemas.take().map(|schemas| (input.workspace.clone(), schemas)));
                contents.push((input.workspace, file));
            }
            Err(fault) => errors.push(format!("{}: {fault}", input.label())),
        }
    }
    for (path, _) in paths.iter().zip(fruitful).filter(|(_, fruitful)| !fruitful) {
        errors.push(format!("{}: {}", path.display(), Fault::NoSnapshots));
    }
    let mut recordings = file::by_workspace(contents, &mut warnings);
    for recording in &mut recordings {
        order::arrange(recording, &mut errors, &mut warnings);
    }
    let snapshots = recordings.iter_mut().flat_map(|recording| &mut recording.snapshots);
    let secrets = KnownSecrets::of(redaction::redact(snapshots.collect(), &pool.into_marks(), key), key);
    let schemas = share_schemas(schema_files, &mut recordings);
    Reading { recordings, schemas, secrets, errors, warnings }
}

/// Some logs, or a plan, that a service has sent for one of its runs, each with the name of its job.
pub fn read_fetched(parts: &[(String, Vec<u8>)], label: &str, key: &DigestKey) -> Reading {
    let (pool, mut errors) = (Pool::new(key), Vec::new());
    let read = |(job, bytes): &(String, Vec<u8>)| {
        let contents = file::read_bytes(bytes, label, job, &pool)
            .map_err(|fault| errors.extend((!matches!(fault, Fault::Unrelated)).then(|| format!("{label}: {fault}"))));
        Some((DEFAULT_WORKSPACE.to_owned(), contents.ok()?))
    };
    let contents = parts.iter().filter_map(read).collect();
    let mut warnings = pool.take_warnings();
    let mut recordings = file::by_workspace(contents, &mut Vec::new());
    recordings.iter_mut().for_each(|recording| order::arrange(recording, &mut errors, &mut warnings));
    let snapshots = recordings.iter_mut().flat_map(|recording| &mut recording.snapshots);
    let secrets = KnownSecrets::of(redaction::redact(snapshots.collect(), &pool.into_marks(), key), key);
    Reading { recordings, schemas: ProviderSchemas::new(), secrets, errors, warnings }
}

/// `gh` leaves an empty file for a run that has expired. Among JSON files, an empty one is a command that failed.
fn take_empty_logs(files: &mut Vec<(Input, Result<Contents, Fault>)>) -> Vec<Input> {
    let read = || files.iter().filter_map(|(input, result)| Some((input, result.as_ref().ok()?)));
    let has_logs = read().any(|(_, file)| !file.runs.is_empty());
    let in_json: foldhash::HashSet<_> =
        read().filter(|(_, file)| !file.snapshots.is_empty()).map(|(input, _)| input.workspace.clone()).collect();
    let is_expired = |(input, result): &mut (Input, _)| {
        has_logs && matches!(result, Err(Fault::Empty)) && !in_json.contains(&input.workspace)
    };
    files.extract_if(.., is_expired).map(|(input, _)| input).collect()
}

/// A path that gives only schemas must not rename the workspaces of the directory beside it.
fn name_without_schemas(files: &mut [(Input, Result<Contents, Fault>)], paths: &[PathBuf]) {
    let mut has_only_schemas = vec![None; paths.len()];
    for (input, result) in &*files {
        let is_schema = result.as_ref().map_or_else(
            |fault| matches!(fault, Fault::BrokenSchema),
            |file| file.snapshots.is_empty() && file.runs.is_empty(),
        );
        *has_only_schemas[input.argument].get_or_insert(true) &= is_schema;
    }
    let others: Vec<_> = (0..paths.len()).filter(|at| has_only_schemas[*at] != Some(true)).collect();
    if let [only] = others[..] {
        for (input, _) in files.iter_mut() {
            match input.argument == only {
                true => input.name_within(&paths[only]),
                false => DEFAULT_WORKSPACE.clone_into(&mut input.workspace),
            }
        }
        files.sort_by(|(a, _), (b, _)| a.by_workspace(b));
    }
}

/// Workspaces can be on different versions of a provider, so each takes the nearest file in or above its directory.
/// Returns what serves where those are silent: every file, of which the topmost wins.
fn share_schemas(mut files: Vec<(String, ProviderSchemas)>, recordings: &mut [Recording]) -> ProviderSchemas {
    files.sort_by_key(|(folder, _)| (folder != DEFAULT_WORKSPACE, folder.matches('/').count()));
    for recording in recordings {
        let above = files.iter().filter(|(folder, _)| Path::new(&recording.name).starts_with(folder));
        recording.schemas = above.flat_map(|(_, schemas)| schemas.clone()).collect();
    }
    files.sort_by_key(|(folder, _)| (folder == DEFAULT_WORKSPACE, std::cmp::Reverse(folder.matches('/').count())));
    files.into_iter().flat_map(|(_, schemas)| schemas).collect()
}

/// A file's last plan, which is not redacted: only for handing on to Terraform or to a policy.
pub fn clear_json(path: &Path) -> Result<serde_json::Value, String> {
    let parse = || document::last_plan(&text::load(Some(path), &mut Vec::new())?);
    parse().map_err(|fault: Fault| format!("{}: {fault}", path.display()))
}

/// Settings or catalogue entries. The error names the file and the line.
pub fn toml_file<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, String> {
    let mut buffer = Vec::new();
    let text = text::load(Some(path), &mut buffer).map_err(|fault| format!("{}: {fault}", path.display()))?;
    toml::from_str(&text).map_err(|error| {
        let line = error
            .span()
            .map_or(1, |span| text.as_bytes()[..span.start].iter().filter(|byte| **byte == b'\n').count() + 1);
        format!("{}:{line}: {}", path.display(), error.message())
    })
}

/// A bar on standard error, if that is a terminal, which is gone once it is dropped.
pub fn progress(verb: &str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{verb} {{bar:30}} {{pos}}/{{len}} {{elapsed}}"))
        .unwrap_or(ProgressStyle::default_bar());
    ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

fn read_all(inputs: &[Input], pool: &Pool, show: Option<Show>) -> Vec<Result<Contents, Fault>> {
    if let ([only], true) = (inputs, inputs.iter().all(Input::is_named)) {
        return vec![file::read_alone(only, pool, show)];
    }
    let readers = rayon::current_num_threads().min(MOST_READERS);
    let share = inputs.len().div_ceil(readers).max(1);
    // A scan reads its plans one by one, under a bar of its own.
    let progress = if inputs.len() > 1 { progress("reading", inputs.len()) } else { ProgressBar::hidden() };
    let read_share = |inputs: &[Input]| {
        let (mut buffer, mut recent) = (Vec::new(), recent::Recent::default());
        let read_one = |input: &Input| file::read(input, pool, show, &mut buffer, &mut recent);
        inputs.iter().map(read_one).inspect(|_| progress.inc(1)).collect::<Vec<_>>()
    };
    inputs.par_chunks(share).flat_map_iter(read_share).collect()
}

impl Snapshot {
    fn serial(&self) -> Option<u64> {
        match &self.content {
            Content::State(state) => state.serial,
            _ => None,
        }
    }
}
