//! The options that say what to analyse, and the gathering of it from files and from a store.

mod binary_plans;

use std::path::PathBuf;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};

use super::context::Context;
use super::context::is_selected;
use crate::job::naming::Namer;
use crate::job::window::Window;
use crate::job::{Gathered, Inputs, Neighbours, baseline, coverage};
use crate::read::{self, DEFAULT_WORKSPACE};
use crate::report::job::Coverage;
use crate::report::words;
use crate::snapshot::{DigestKey, Snapshot};
use crate::store::{Access, Store};

pub use binary_plans::BinaryPlans;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// Plans (JSON or binary), states, apply logs and provider schemas: files, `-`, or directories with one workspace
    /// each. With --store they follow its history, and are not recorded
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Read the history in this directory or s3:// URL [default without PATH: .tfflap]
    #[arg(long)]
    store: Option<String>,
    /// Only this workspace (`*` matches anything); may be repeated. For files that are given directly, it names their
    /// workspace
    #[arg(long, short, value_name = "NAME")]
    workspace: Vec<String>,
    #[command(flatten)]
    recent: Recent,
    /// Only runs up to this date, time or age: the report as it would have been then, without the source
    #[arg(long, value_name = "WHEN", value_parser = end_of)]
    pub until: Option<DateTime<Utc>>,
    /// The root module's source; for workspace a/b, DIR/a/b if that exists
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,
    /// Each plan was applied before the next; of a single plan, that it was applied and is back
    #[arg(long)]
    pub applied: bool,
    /// Say who writes, by this audit log of Kubernetes, CloudTrail, Google Cloud or Azure: a file or a directory; may
    /// be repeated
    #[arg(long, value_name = "PATH")]
    audit_log: Vec<PathBuf>,
    /// More known conflicts; may be repeated
    #[arg(long, value_name = "FILE")]
    catalog: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Recent {
    /// Only stored runs from this date, time or age on: 2026-12-01, 30d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<DateTime<Utc>>,
    /// Only the last N stored runs of each workspace
    #[arg(long, value_name = "N")]
    last: Option<std::num::NonZeroUsize>,
}

impl Recent {
    pub fn window(&self) -> Window {
        Window { since: self.since, last: self.last.map(usize::from) }
    }
}

/// A date, a time, or an age before now.
pub fn moment(text: &str) -> Result<DateTime<Utc>, &'static str> {
    if text.trim().strip_suffix(['m', 'M']).is_some_and(|number| number.trim().parse::<f64>().is_ok()) {
        return Err("m could be minutes or months. Write the unit out, as in 6months or 30min");
    }
    let midnight = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc());
    let ago = || Utc::now().checked_sub_signed(chrono::Duration::from_std(humantime::parse_duration(text).ok()?).ok()?);
    text.parse()
        .ok()
        .or_else(midnight)
        .or_else(ago)
        .ok_or("write a date (2026-12-01), a time (2026-12-01T02:00:00Z) or an age (30d)")
}

/// The same, where a date takes in its whole day.
fn end_of(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let rest_of_the_day =
        text.parse::<NaiveDate>().map_or(TimeDelta::zero(), |_| TimeDelta::days(1) - TimeDelta::nanoseconds(1));
    moment(text)?.checked_add_signed(rest_of_the_day).ok_or("that date is too late")
}

impl Input {
    pub fn context(&self) -> Result<Context, String> {
        let uses_store = self.store.is_some() || self.paths.is_empty();
        if !uses_store && !self.recent.window().is_open() {
            return Err("--since and --last choose among a store's runs. Add --store, or give fewer files".to_owned());
        }
        let context = Context::open(self.store.as_deref(), uses_store.then_some(Access::Read), &self.catalog)?;
        let flag = |name: &str, value: String| match value.starts_with('-') {
            true => vec![format!("{name}={value}")],
            false => vec![name.to_owned(), value],
        };
        let arguments = (self.paths.iter().map(|path| path.display().to_string()))
            .chain(self.workspace.iter().flat_map(|name| flag("--workspace", name.clone())))
            .chain(self.config.iter().flat_map(|directory| flag("--config", directory.display().to_string())))
            .chain(self.audit_log.iter().flat_map(|log| flag("--audit-log", log.display().to_string())))
            .chain(self.applied.then(|| "--applied".to_owned()));
        Ok(context.with_audit_logs(&self.audit_log).for_input(arguments.collect(), self.until, self.config.clone()))
    }

    /// What it takes to explain one resource or finding. Of a store, that is the whole of few workspaces.
    pub fn gather_about(&self, context: &Context, target: &str) -> Result<Gathered, String> {
        let is_whole_store = self.paths.is_empty() && self.until.is_none() && self.recent.window().is_open();
        let Some(store) = context.store.as_ref().filter(|_| is_whole_store) else { return Ok(self.gather(context)?.0) };
        let known = if target.contains('.') { Default::default() } else { baseline::workspaces_of(store, target)? };
        if known.is_empty() && !target.contains('.') {
            return Ok(self.gather(context)?.0);
        }
        let has_it = |inputs: &Inputs| {
            let mut addresses = inputs.stored.iter().flat_map(|stored| stored.snapshot.addresses());
            known.contains(&inputs.name) || addresses.any(|address| words::is_meant(target, &inputs.name, address))
        };
        let (neighbours, mut gathered) = Neighbours::around(store, context.listings(&self.workspace)?, has_it)?;
        self.complete(context, &mut gathered);
        context.deepen(&neighbours, &mut gathered)?;
        Ok(gathered)
    }

    pub fn has_store(&self) -> bool {
        self.store.is_some()
    }

    /// Whether every workspace is in view.
    pub fn is_whole(&self) -> bool {
        self.workspace.is_empty() && (self.store.is_none() || self.paths.is_empty())
    }

    pub fn gather(&self, context: &Context) -> Result<(Gathered, Option<Coverage>), String> {
        let (mut gathered, coverage) = match &context.store {
            Some(store) => self.with_store(context, store).map(|(gathered, coverage)| (gathered, Some(coverage)))?,
            None => {
                let key =
                    DigestKey::random().map_err(|error| format!("the system gives no random numbers: {error}"))?;
                let mut gathered = self.files(context, &key.hiding_values(context.project.settings.hide_values));
                if gathered.workspaces.is_empty() && gathered.errors.is_empty() {
                    return Err(
                        "a provider schema is no run to analyse. Give plans or states with it, or --store".to_owned()
                    );
                }
                if let ([only], [name]) = (&mut gathered.workspaces[..], &self.workspace[..])
                    && only.name == DEFAULT_WORKSPACE
                    && !name.contains('*')
                {
                    only.name.clone_from(name);
                }
                gathered.workspaces.retain(|inputs| is_selected(&self.workspace, &inputs.name));
                (gathered, None)
            }
        };
        self.complete(context, &mut gathered);
        Ok((gathered, coverage))
    }

    fn complete(&self, context: &Context, gathered: &mut Gathered) {
        let declared = context.project.declared().unwrap_or_default();
        gathered.applied = self.applied;
        for (inputs, root) in
            gathered.workspaces.iter_mut().filter(|inputs| !inputs.is_neighbour).zip(self.config.iter().cycle())
        {
            let own = inputs
                .recorded_directory()
                .into_iter()
                .chain(Some(&*inputs.name).filter(|name| *name != DEFAULT_WORKSPACE))
                .map(|relative| root.join(relative));
            let target = declared.iter().find(|target| target.name == inputs.name);
            let within = target
                .and_then(|target| Some(root.join(target.path.strip_prefix(dunce::canonicalize(root).ok()?).ok()?)));
            inputs.source =
                Some(own.into_iter().chain(within).find(|directory| directory.is_dir()).unwrap_or(root.clone()));
            inputs.given = target.map(|target| target.given()).unwrap_or_default();
        }
        self.until.into_iter().for_each(|until| gathered.end_at(until));
        if gathered.errors.is_empty()
            && gathered.workspaces.iter().all(|inputs| inputs.stored.is_empty() && inputs.fresh.is_empty())
        {
            gathered.errors.push(
                "there is no run to analyse. Check --workspace, --since and --until, or add runs with `tfflap record` \
                 or \
                 `tfflap scan`"
                    .to_owned(),
            );
        }
    }

    pub fn binary_plans<'a>(&'a self, context: &'a Context, key: &'a DigestKey) -> BinaryPlans<'a> {
        let workspace = self.workspace.first().map(String::as_str);
        BinaryPlans { project: &context.project, key, config: self.config.as_deref(), workspace }
    }

    fn files(&self, context: &Context, key: &DigestKey) -> Gathered {
        let binary = self.binary_plans(context, key);
        let read::Reading { mut recordings, schemas, secrets, errors, mut warnings } =
            read::read_showing(&self.paths, key, Some(&|plan| binary.show(plan)));
        if self.workspace.is_empty() && recordings.iter().any(|recording| recording.hints.is_some()) {
            let declared = context.project.declared().unwrap_or_default();
            warnings.extend(Namer::new(&declared, context.store.as_ref()).rename(&mut recordings));
        }
        let workspaces = recordings.into_iter().map(|recording| Inputs {
            name: recording.name,
            fresh: recording.snapshots,
            schemas: recording.schemas,
            ..Inputs::default()
        });
        Gathered { workspaces: workspaces.collect(), schemas, secrets, errors, warnings, ..Gathered::new(key) }
    }

    fn with_store(&self, context: &Context, store: &Store) -> Result<(Gathered, Coverage), String> {
        let mut files = self.files(context, &store.key);
        for inputs in files.workspaces.iter_mut().filter(|inputs| inputs.name == DEFAULT_WORKSPACE) {
            inputs.name =
                context.project.one_target(self.config.as_deref(), self.workspace.first().map(String::as_str))?.name;
        }
        // No PATH, or only schemas.
        let is_store_alone = files.workspaces.is_empty() && files.errors.is_empty();
        let mut listings: Vec<_> = match is_store_alone {
            true => context.listings(&self.workspace)?,
            false => files.workspaces.iter().map(|inputs| store.listing(&inputs.name)).collect::<Result<_, _>>()?,
        };
        for listing in &mut listings {
            listing.entries.retain(|entry| self.until.is_none_or(|until| entry.time <= until));
        }
        // A workspace that did not exist yet is missing from no report of the past.
        listings.retain(|listing| self.until.is_none() || !is_store_alone || !listing.entries.is_empty());
        let mut gathered = self.recent.window().load(store, &listings, &context.catalog)?;
        for inputs in &mut gathered.workspaces {
            inputs.schemas.retain(|kind, _| !files.schemas.contains_key(kind));
        }
        gathered.schemas = files.schemas;
        for (inputs, mut given) in gathered.workspaces.iter_mut().zip(files.workspaces) {
            if inputs.stored.is_empty() {
                gathered.warnings.push(format!(
                    "the store has no history of workspace {}. If it has another name there, say so with --workspace",
                    inputs.name
                ));
            }
            let is_it = |stored: &Snapshot, fresh: &Snapshot| {
                fresh.time.is_some_and(|time| stored.time == Some(time) || stored.again.contains(&time))
                    && stored.content == fresh.content
            };
            given.fresh.retain(|fresh| !inputs.stored.iter().any(|stored| is_it(&stored.snapshot, fresh)));
            inputs.fresh = given.fresh;
            inputs.schemas.extend(given.schemas);
        }
        gathered.secrets = files.secrets;
        gathered.errors.extend(files.errors);
        gathered.warnings.extend(files.warnings);
        let health = |listing| {
            if is_store_alone { context.health(listing) } else { coverage::Health::Planned }
        };
        gathered.warnings.extend(context.missed_by_shards(&listings).filter(|_| is_store_alone));
        Ok((gathered, coverage::tally(listings.iter().map(|listing| (listing, health(listing))))))
    }
}
