//! Plans and applies as Terraform prints them, in whatever log they were saved. It streams: a log needs memory for one
//! plan, and nothing else of it is kept.
//!
//! `lines` takes off what a CI service adds, `session` follows the commands, `plan` and `grammar` read a plan's text,
//! and `workspaces` sorts the runs.

mod apply;
mod grammar;
mod lines;
mod margin;
mod mode;
pub mod paste;
mod plan;
mod run;
mod session;
#[cfg(test)]
mod tests;
mod text;
mod versions;
pub mod workspaces;
mod wrapped;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use super::fault::Fault;
use super::pool::Pool;
use super::text::{MOST_BYTES, stream};
use lines::Lines;
use session::Session;

pub use lines::Place;
pub use run::{Found, Run};

/// Enough for the interleaved units of the largest stack.
const MOST_STREAMS: usize = 10_000;

/// Nothing for a file that is Terraform's JSON from its start.
pub fn read_file(path: &Path, label: &str, pool: &Pool) -> Result<Found, Fault> {
    read(BufReader::with_capacity(1 << 16, std::fs::File::open(path)?), label, pool)
}

pub fn read(mut source: impl BufRead + Seek, label: &str, pool: &Pool) -> Result<Found, Fault> {
    let mut found = Found::default();
    let head = source.fill_buf()?;
    if head.starts_with(b"PK\x03\x04") {
        // The first member's name follows a short header. Other archives, such as a function's code, may lie among the
        // logs.
        let holds_logs = head[..head.len().min(300)].windows(4).any(|name| name == b".txt" || name == b".log");
        match read_archive(source, label, pool, &mut found) {
            Err(Fault::Io(_) | Fault::Compression) if holds_logs => return Err(Fault::Compression),
            Err(Fault::Io(_) | Fault::Compression) => {}
            result => result?,
        }
    } else {
        let (head, plain) = peek(stream(source)?)?;
        match head.get(257..262) == Some(b"ustar") {
            true => read_tar(plain, label, pool, &mut found)?,
            false => read_log(plain, label, pool, &mut found)?,
        }
    }
    Ok(found)
}

/// The first bytes, and the whole. A decoder may give only a few at its first read.
fn peek(mut source: impl Read) -> std::io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    source.by_ref().take(1 << 16).read_to_end(&mut head)?;
    Ok((head.clone(), std::io::Cursor::new(head).chain(source)))
}

fn read_tar(source: impl Read, label: &str, pool: &Pool, found: &mut Found) -> Result<(), Fault> {
    let mut members = Vec::new();
    for member in tar::Archive::new(source.take(MOST_BYTES)).entries()? {
        let member = member.map_err(|_| Fault::Compression)?;
        let (name, known) = (member.path()?.to_string_lossy().into_owned(), found.runs.len());
        let (head, plain) = peek(stream(BufReader::new(member))?)?;
        if head.starts_with(b"{") && lines::is_terraform_json(&String::from_utf8_lossy(&head)) {
            found.warnings.push(format!("{label}: {name} is JSON, and only logs are read from an archive. Unpack it"));
        }
        read_log(plain, label, pool, found)?;
        members.push((name, found.runs.split_off(known)));
    }
    members.sort_by(|(a, _), (b, _)| natord::compare(a, b));
    found.runs.extend(members.into_iter().flat_map(|(_, runs)| runs));
    found.has_json = false;
    Ok(())
}

/// GitHub's archive has each job's log whole at the top, and again by step in a folder.
fn read_archive(source: impl Read + Seek, label: &str, pool: &Pool, found: &mut Found) -> Result<(), Fault> {
    let mut archive = zip::ZipArchive::new(source).map_err(|_| Fault::Compression)?;
    let mut names: Vec<String> =
        (0..archive.len()).filter_map(|at| Some(archive.by_index_raw(at).ok()?.name().ok()?.to_string())).collect();
    let jobs: Vec<String> =
        names.iter().filter_map(|name| Some(name.strip_suffix(".txt")?.split_once('_')?.1.to_owned())).collect();
    names.retain(|name| name.split_once('/').is_none_or(|(folder, _)| !jobs.iter().any(|job| job == folder)));
    names.sort_by(|a, b| natord::compare(a, b));
    for name in names {
        let known = found.runs.len();
        read_log(stream(BufReader::new(archive.by_name(&name).map_err(|_| Fault::Compression)?))?, label, pool, found)?;
        for run in &mut found.runs[known..] {
            run.name_job(&name);
        }
    }
    found.has_json = false;
    Ok(())
}

fn read_log(source: impl Read, label: &str, pool: &Pool, found: &mut Found) -> Result<(), Fault> {
    let (head, source) = peek(source)?;
    let (head, mut source) = (head.trim_ascii_start(), BufReader::with_capacity(1 << 16, source.take(MOST_BYTES + 1)));
    let first_line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_one_document = first_line.len() == head.len() && head.len() > 1 << 12;
    if head.starts_with(b"{") && (is_one_document || lines::is_terraform_json(&String::from_utf8_lossy(head))) {
        return Ok(());
    }
    let mut lines = Lines::new(&mut source);
    let mut sessions: BTreeMap<String, Session> = BTreeMap::new();
    while let Some(line) = lines.next()? {
        found.has_json |= line.is_terraform_json();
        let is_too_large = if let Some(session) = sessions.get_mut(line.stream) {
            session.take(&line, found);
            session.is_too_large()
        } else {
            // Any line that starts with a word in brackets looks like a unit's.
            if sessions.len() >= 2 * MOST_STREAMS {
                sessions.retain(|_, session| !session.is_idle());
                if sessions.len() > MOST_STREAMS {
                    return Err(Fault::PrintedTooLarge);
                }
            }
            let session = Session::new(label, pool, line.stream);
            sessions.entry(line.stream.to_owned()).or_insert(session).take(&line, found);
            false
        };
        if is_too_large {
            return Err(Fault::PrintedTooLarge);
        }
    }
    if source.get_ref().limit() == 0 {
        return Err(Fault::TooLarge);
    }
    sessions.into_values().for_each(|mut session| session.end(found));
    Ok(())
}
