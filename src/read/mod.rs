//! Turns files into sealed snapshots, grouped by workspace and in order.
//!
//! Values are in clear text only inside this module: [`read`] seals them before it returns.

mod configuration;
mod discover;
mod document;
mod entries;
mod fault;
mod known;
mod log;
mod memo;
mod names;
mod order;
mod plan;
mod pool;
mod sealing;
mod secrets;
mod state;
mod text;

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::snapshot::{Content, DigestKey, Snapshot};
use discover::Input;
use fault::Fault;
use pool::Pool;

pub use discover::DEFAULT_WORKSPACE;
pub use known::KnownSecrets;
pub use memo::Memo;
pub use names::is_secret_name;
pub use order::sort_by_serial;

/// Each reader holds one whole file in memory.
const MOST_READERS: usize = 4;

/// One workspace's snapshots, oldest first.
pub struct Recording {
    pub name: String,
    pub snapshots: Vec<Snapshot>,
}

pub struct Reading {
    pub recordings: Vec<Recording>,
    pub secrets: KnownSecrets,
    /// Each names a file that could not be used, the cause and the remedy.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn read(paths: &[PathBuf], key: &DigestKey) -> Reading {
    let (inputs, mut errors) = discover::discover(paths);
    let pool = Pool::new(key);
    let results = read_all(&inputs, &pool);

    let mut warnings = pool.take_warnings();
    let mut recordings: Vec<Recording> = Vec::new();
    let mut fruitful = vec![false; paths.len()];
    for (input, result) in inputs.iter().zip(results) {
        match result {
            Ok(snapshots) => match recordings.last_mut().filter(|last| last.name == input.workspace) {
                Some(recording) => recording.snapshots.extend(snapshots),
                None => recordings.push(Recording { name: input.workspace.clone(), snapshots }),
            },
            Err(fault) if input.may_skip(&fault) => continue,
            Err(fault) => errors.push(format!("{}: {fault}", input.label())),
        }
        fruitful[input.argument] = true;
    }
    for (path, _) in paths.iter().zip(fruitful).filter(|(_, fruitful)| !fruitful) {
        errors.push(format!("{}: {}", path.display(), Fault::NoSnapshots));
    }
    for recording in &mut recordings {
        order::arrange(recording, &mut errors, &mut warnings);
    }
    let snapshots = recordings.iter_mut().flat_map(|recording| &mut recording.snapshots);
    let secrets = sealing::seal(snapshots.collect(), &pool.into_marks(), key);
    Reading { recordings, secrets, errors, warnings }
}

/// A file's last plan, which is not sealed: only for handing on to Terraform or to a policy.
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

fn read_all(inputs: &[Input], pool: &Pool) -> Vec<Result<Vec<Snapshot>, Fault>> {
    let readers = rayon::current_num_threads().min(MOST_READERS);
    let share = inputs.len().div_ceil(readers).max(1);
    // A scan reads its plans one by one, under a bar of its own.
    let progress = if inputs.len() > 1 { progress("reading", inputs.len()) } else { ProgressBar::hidden() };
    let read_share = |inputs: &[Input]| {
        let (mut buffer, mut successors) = (Vec::new(), entries::Successors::default());
        let read_one = |input: &Input| {
            let text = text::load(input.path.as_deref(), &mut buffer)?;
            document::parse(&text, &input.label(), pool, &mut successors)
        };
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
