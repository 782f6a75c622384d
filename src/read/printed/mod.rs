//! Plans and applies as Terraform prints them, in whatever log they were saved. It streams: a log needs memory for one
//! plan, and nothing else of it is kept.
//!
//! `lines` takes off what a CI service adds, `session` follows the commands, `plan` and `grammar` read a plan's text,
//! and `workspaces` sorts the runs.

mod apply;
mod grammar;
mod lines;
mod plan;
mod session;
#[cfg(test)]
mod tests;
mod versions;
pub mod workspaces;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use super::pool::Pool;
use super::text;
use crate::snapshot::{Name, Snapshot};
use lines::Lines;
use session::Session;

/// Enough for the interleaved units of the largest stack.
const MOST_STREAMS: usize = 10_000;

/// One plan with its apply, or either alone.
pub struct Run {
    pub place: Option<Place>,
    /// Some addresses with the ids that they have before or after it.
    pub ids: Vec<(Name, Name)>,
    pub snapshots: Vec<Snapshot>,
}

/// What a log says of where a run was made.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// A Terragrunt unit or an Atlantis project.
    Named(String),
    /// A job's matrix values, a directory or a Terraform workspace. It only tells runs apart.
    Hinted(String),
}

#[derive(Default)]
pub struct Found {
    pub runs: Vec<Run>,
    pub warnings: Vec<String>,
    /// The log also has Terraform's JSON.
    pub has_json: bool,
}

/// Nothing for a file that is JSON from its start.
pub fn read_file(path: &Path, label: &str, pool: &Pool) -> io::Result<Found> {
    read(BufReader::with_capacity(1 << 16, std::fs::File::open(path)?), label, pool)
}

pub fn read(mut source: impl BufRead + Seek, label: &str, pool: &Pool) -> io::Result<Found> {
    let mut found = Found::default();
    if source.fill_buf()?.starts_with(b"PK\x03\x04") {
        read_archive(source, label, pool, &mut found)?;
    } else {
        read_log(text::stream(source)?, label, pool, &mut found)?;
    }
    Ok(found)
}

/// GitHub's archive has each job's log whole at the top, and again by step in a folder.
fn read_archive(source: impl Read + Seek, label: &str, pool: &Pool, found: &mut Found) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(source)?;
    let mut names: Vec<String> =
        (0..archive.len()).filter_map(|at| Some(archive.by_index_raw(at).ok()?.name().ok()?.to_string())).collect();
    let jobs: Vec<String> =
        names.iter().filter_map(|name| Some(name.strip_suffix(".txt")?.split_once('_')?.1.to_owned())).collect();
    names.retain(|name| name.split_once('/').is_none_or(|(folder, _)| !jobs.iter().any(|job| job == folder)));
    names.sort_by(|a, b| natord::compare(a, b));
    for name in names {
        let known = found.runs.len();
        read_log(text::stream(BufReader::new(archive.by_name(&name)?))?, label, pool, found)?;
        for run in &mut found.runs[known..] {
            run.place = run.place.take().or_else(|| lines::matrix_values(&name).map(Place::Hinted));
        }
    }
    found.has_json = false;
    Ok(())
}

fn read_log(source: impl Read, label: &str, pool: &Pool, found: &mut Found) -> io::Result<()> {
    let mut source = BufReader::with_capacity(1 << 16, source.take(text::MOST_BYTES));
    if source.fill_buf()?.trim_ascii_start().starts_with(b"{") {
        return Ok(());
    }
    let mut lines = Lines::new(source);
    let mut sessions: BTreeMap<String, Session> = BTreeMap::new();
    while let Some(line) = lines.next()? {
        found.has_json |= line.is_terraform_json();
        if let Some(session) = sessions.get_mut(line.stream) {
            session.take(&line, found);
        } else if sessions.len() < MOST_STREAMS {
            let mut session = Session::new(label, pool, lines::place(line.stream));
            session.take(&line, found);
            sessions.insert(line.stream.to_owned(), session);
        }
    }
    sessions.into_values().for_each(|mut session| session.finish(found));
    Ok(())
}
