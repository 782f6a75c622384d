//! One file, as JSON or as a log of what Terraform printed.

use std::collections::BTreeMap;
use std::io::Cursor;

use super::discover::{DEFAULT_WORKSPACE, Input};
use super::fault::Fault;
use super::indirect::{self, BinaryPlan, Show};
use super::pool::Pool;
use super::printed::{self, Found, Run, workspaces};
use super::recent::Recent;
use super::{Recording, document, text};
use crate::snapshot::schema::ProviderSchemas;
use crate::snapshot::{Content, Snapshot};

#[derive(Default)]
pub struct Contents {
    pub snapshots: Vec<Snapshot>,
    pub schemas: Option<ProviderSchemas>,
    /// Printed ones, which may be of several workspaces.
    pub runs: Vec<Run>,
}

/// A lone file that is no whole plan may be a paste. Of a log that was cut off, it is still not known what followed.
pub fn read_alone(input: &Input, pool: &Pool, show: Option<Show>) -> Result<Contents, Fault> {
    let mut buffer = Vec::new();
    let whole = read(input, pool, show, &mut buffer, &mut Recent::default());
    let is_cut_off = |run: &Run| match &run.snapshots[..] {
        [Snapshot { content: Content::Plan(plan), .. }] => plan.context.broken,
        _ => false,
    };
    let has_no_plan = |run: &Run| {
        run.snapshots.iter().all(|snapshot| matches!(&snapshot.content, Content::Log(log) if log.outcomes.is_empty()))
    };
    let is_broken = match &whole {
        Ok(Contents { runs, snapshots, .. })
            if snapshots.is_empty() && runs.len() == 1 && (is_cut_off(&runs[0]) || has_no_plan(&runs[0])) =>
        {
            is_cut_off(&runs[0])
        }
        Err(Fault::Unrelated | Fault::PlanText | Fault::Truncated) => false,
        _ => return whole,
    };
    let text = match input.path.as_deref().filter(|path| path.is_file()) {
        Some(path) => text::load(Some(path), &mut buffer)?,
        None => encoding_rs::UTF_8.decode(&buffer).0,
    };
    let Some(mut pasted) = printed::paste::read(&text, &input.label(), pool) else { return whole };
    if let (Content::Plan(plan), true) = (&mut pasted.content, is_broken) {
        plan.context.broken = true;
    }
    Ok(Contents { snapshots: vec![pasted], ..Contents::default() })
}

/// What a service has sent, which is a plan's JSON or a log. `job` is the name of the job that wrote it.
pub fn read_bytes(bytes: &[u8], label: &str, job: &str, pool: &Pool) -> Result<Contents, Fault> {
    let mut found = printed::read(Cursor::new(bytes), label, pool)?;
    found.warnings.drain(..).for_each(|warning| pool.warn(warning));
    found.runs.iter_mut().for_each(|run| run.name_job(job));
    if !found.runs.is_empty() || !bytes.trim_ascii_start().starts_with(b"{") {
        return Ok(Contents { runs: found.runs, ..Contents::default() });
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    text::limit_values(&text, text::MOST_VALUES)?;
    Ok(Contents {
        snapshots: document::parse(&text, label, pool, &mut Recent::default())?.snapshots,
        ..Contents::default()
    })
}

/// A log that also holds a plan's JSON is read for that, which says more.
pub fn read(
    input: &Input,
    pool: &Pool,
    show: Option<Show>,
    buffer: &mut Vec<u8>,
    recent: &mut Recent,
) -> Result<Contents, Fault> {
    let label = input.label();
    // A pipe cannot be read twice.
    let is_plain_file =
        |path: &&std::path::Path| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= text::MOST_BYTES);
    let streamed = input.path.as_deref().filter(is_plain_file).map(|path| printed::read_file(path, &label, pool));
    let printed = |found: Found| {
        found.warnings.into_iter().for_each(|warning| pool.warn(warning));
        Contents { runs: found.runs, ..Contents::default() }
    };
    let streamed = match streamed {
        Some(Ok(found)) if !found.runs.is_empty() && !found.has_json => return Ok(printed(found)),
        Some(Err(fault @ (Fault::TooLarge | Fault::PrintedTooLarge))) => return Err(fault),
        other => other,
    };
    let mut parsed = document::parse(&text::load(input.path.as_deref(), buffer)?, &label, pool, recent);
    if let Err(Fault::BinaryPlan) = parsed {
        let plan = BinaryPlan { bytes: buffer, path: input.path.as_deref(), workspace: &input.workspace };
        parsed = indirect::parse(&plan, show, &label, pool);
    }
    let found = match streamed.unwrap_or_else(|| printed::read(Cursor::new(&buffer[..]), &label, pool)) {
        Err(fault) if matches!(parsed, Err(Fault::Unrelated | Fault::PlanText)) => return Err(fault),
        found => found.unwrap_or_default(),
    };
    let is_plan = |snapshot: &Snapshot| matches!(snapshot.content, Content::Plan(_));
    match parsed {
        Ok(document::Parsed { mut snapshots, schemas }) => {
            let runs = match (snapshots.iter().filter(|snapshot| is_plan(snapshot)).count(), &found.runs[..]) {
                (0, _) => printed(found).runs,
                (1, [only]) if snapshots.len() == 1 => {
                    snapshots.extend(only.snapshots.iter().filter(|snapshot| !is_plan(snapshot)).cloned());
                    Vec::new()
                }
                _ => Vec::new(),
            };
            Ok(Contents { snapshots, schemas, runs })
        }
        Err(Fault::Unrelated | Fault::PlanText) if !found.runs.is_empty() => Ok(printed(found)),
        Err(_) if !found.runs.is_empty() && !found.has_json => Ok(printed(found)),
        Err(fault) => Err(fault),
    }
}

/// `files` come with the workspace of their directory, and are sorted by that.
pub fn by_workspace(mut files: Vec<(String, Contents)>, warnings: &mut Vec<String>) -> Vec<Recording> {
    let mut all: BTreeMap<String, Recording> = BTreeMap::new();
    for files in files.chunk_by_mut(|a, b| a.0 == b.0) {
        let runs: Vec<_> = files.iter().flat_map(|(_, file)| &file.runs).collect();
        let in_json: Vec<_> = files.iter().filter(|_| !runs.is_empty()).flat_map(|(_, file)| &file.snapshots).collect();
        let names = workspaces::assign(&runs, &in_json);
        if names.iter().flatten().any(|name| name.starts_with(workspaces::MADE_UP)) {
            warnings.push(format!(
                "{}: this log and those beside it are of several workspaces, which were told apart by their ids and \
                 called {}…. To name them, give each a directory",
                runs[0].snapshots[0].label,
                workspaces::MADE_UP
            ));
        }
        if let Some(stems) = workspaces::may_be_several(&runs).filter(|_| names.iter().all(Option::is_none)) {
            warnings.push(format!(
                "{}: this log and those beside it were taken for one workspace, as they have the same ids. If \
                 {} are environments of their own, give each a directory",
                runs[0].snapshots[0].label,
                stems.join(" and ")
            ));
        }
        let mut names = names.into_iter();
        for (home, file) in files {
            for run in std::mem::take(&mut file.runs) {
                let own = names.next().flatten().filter(|name| name != DEFAULT_WORKSPACE);
                let is_unnamed = own.is_some() || home == DEFAULT_WORKSPACE;
                let name = match own {
                    Some(name) if home == DEFAULT_WORKSPACE => name,
                    Some(name) => format!("{home}/{name}"),
                    None => home.clone(),
                };
                let recording = all.entry(name).or_default();
                recording.snapshots.extend(run.snapshots);
                if is_unnamed {
                    recording.hints.get_or_insert_default().extend(run.hints);
                }
            }
            all.entry(home.clone()).or_default().snapshots.append(&mut file.snapshots);
        }
    }
    let recording = |(name, recording)| Recording { name, ..recording };
    let mut recordings: Vec<_> = all.into_iter().map(recording).filter(|each| !each.snapshots.is_empty()).collect();
    recordings.sort_by(|a, b| natord::compare(&a.name, &b.name));
    recordings
}
