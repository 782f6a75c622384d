//! The options that say what to analyse, and the gathering of it from files and from a store.

mod binary_plans;

use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use crate::catalog::Catalog;
use crate::job::ignore::{self, matches};
use crate::job::window::Window;
use crate::job::{Analysis, Gathered, Inputs, Neighbours, baseline, coverage, repairs};
use crate::project::Project;
use crate::read::{self, DEFAULT_WORKSPACE};
use crate::report::Report;
use crate::report::finding::Finding;
use crate::report::standing::Coverage;
use crate::snapshot::DigestKey;
use crate::store::{Access, Listing, Store};

pub use binary_plans::BinaryPlans;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// Plans (JSON or binary), states, apply logs and provider schemas: files, `-`, or directories with one workspace each. With --store they follow its history, and are not recorded
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Read the history in this directory or s3:// URL [default without PATH: .tfflap]
    #[arg(long)]
    store: Option<String>,
    /// Only this workspace (`*` matches anything); may be repeated. It also names that of loose files
    #[arg(long, short, value_name = "NAME")]
    workspace: Vec<String>,
    /// Only stored runs from this date, time or age on: 2026-12-01, 30d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<DateTime<Utc>>,
    /// Only the last N stored runs of each workspace
    #[arg(long, value_name = "N")]
    last: Option<std::num::NonZeroUsize>,
    /// The root module's source; for workspace a/b, DIR/a/b if that exists
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,
    /// Each plan was applied before the next
    #[arg(long)]
    pub applied: bool,
    /// More known conflicts; may be repeated
    #[arg(long, value_name = "FILE")]
    catalog: Vec<PathBuf>,
}

/// What a command works in.
pub struct Context {
    pub project: Project,
    pub catalog: Catalog,
    pub store: Option<Store>,
}

/// A date, a time, or an age before now.
pub fn moment(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let midnight = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc());
    let ago = || Utc::now().checked_sub_signed(chrono::Duration::from_std(humantime::parse_duration(text).ok()?).ok()?);
    text.parse()
        .ok()
        .or_else(midnight)
        .or_else(ago)
        .ok_or("write a date (2026-12-01), a time (2026-12-01T02:00:00Z) or an age (30d)")
}

impl Context {
    /// `store` is the location given, if any, and the access that is needed, if any.
    pub fn open(store: Option<&str>, access: Option<Access>, catalogs: &[PathBuf]) -> Result<Self, String> {
        let project = Project::find()?;
        let files: Vec<_> = catalogs
            .iter()
            .cloned()
            .chain(project.settings.catalog.iter().map(|file| project.root.join(file)))
            .collect();
        let store = access.map(|access| Store::open(&project.store(store), access)).transpose()?;
        let store = store.map(|store| store.hiding_values(project.settings.hide_values));
        Ok(Self { catalog: Catalog::load(&files)?, project, store })
    }

    pub fn store(&self) -> Result<&Store, String> {
        self.store.as_ref().ok_or_else(|| "this needs a store. Add --store".to_owned())
    }

    /// The workspaces that match any of the patterns, or all. Those that `tfflap.toml` declares count even with no run.
    pub fn listings(&self, patterns: &[String]) -> Result<Vec<Listing>, String> {
        let mut listings = self.store()?.listings()?;
        let unseen = self
            .project
            .settings
            .workspaces
            .iter()
            .filter(|declared| listings.iter().all(|listing| listing.workspace != declared.name));
        listings.extend(
            unseen
                .map(|declared| Listing { workspace: declared.name.clone(), entries: Vec::new() })
                .collect::<Vec<_>>(),
        );
        if let Some(pattern) =
            patterns.iter().find(|pattern| !listings.iter().any(|listing| matches(pattern, &listing.workspace)))
        {
            return Err(format!("the store has no workspace {pattern}. `tfflap history` lists them"));
        }
        listings.retain(|listing| is_selected(patterns, &listing.workspace));
        Ok(listings)
    }

    /// One inputs for each listing, in order.
    pub fn gather(&self, listings: &[Listing]) -> Result<Gathered, String> {
        let store = self.store()?;
        let mut gathered = Gathered::new(&store.key);
        let loaded = store.load(listings, &mut gathered.errors)?;
        let schemas = store.schemas(listings.iter().map(|listing| &*listing.workspace), &mut gathered.warnings);
        gathered.workspaces = (listings.iter().zip(loaded).zip(schemas))
            .map(|((listing, stored), schemas)| Inputs {
                name: listing.workspace.clone(),
                stored,
                schemas,
                ..Inputs::default()
            })
            .collect();
        Ok(gathered)
    }

    /// A neighbour's source is used where it is in this checkout.
    pub fn deepen(&self, neighbours: &Neighbours, gathered: &mut Gathered) -> Result<(), String> {
        neighbours.deepen(gathered, &self.catalog, |directory| self.project.recorded_source(directory))
    }

    pub fn report(&self, analysis: &Analysis) -> Result<Report, String> {
        let mut report = analysis.report();
        self.recall(&mut report.findings, &mut report.errors)?;
        self.illustrate(&mut report.findings, analysis, &mut report.warnings);
        for workspace in &mut report.workspaces {
            workspace.config_dir =
                workspace.config_dir.as_ref().and_then(|directory| self.project.relative(Path::new(directory)).ok());
        }
        Ok(report)
    }

    /// `is_whole` says that every workspace is in view.
    pub fn leave_out_ignored(&self, report: &mut Report, is_whole: bool) {
        ignore::apply(&self.project.settings.ignores, report, Utc::now().date_naive(), is_whole);
    }

    /// Adds what the store knows of the findings: the ids that they go by, and which have been repaired.
    pub fn recall(&self, findings: &mut [Finding], errors: &mut Vec<String>) -> Result<(), String> {
        let Some(store) = &self.store else { return Ok(()) };
        baseline::recognise(store, findings)?;
        repairs::apply(store, findings, errors)
    }
}

pub fn is_selected(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, name))
}

impl Input {
    pub fn context(&self) -> Result<Context, String> {
        let uses_store = self.store.is_some() || self.paths.is_empty();
        if !uses_store && (self.since.is_some() || self.last.is_some()) {
            return Err("--since and --last choose among a store's runs. Add --store, or give fewer files".to_owned());
        }
        Context::open(self.store.as_deref(), uses_store.then_some(Access::Read), &self.catalog)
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
        if gathered.errors.is_empty()
            && gathered.workspaces.iter().all(|inputs| inputs.stored.is_empty() && inputs.fresh.is_empty())
        {
            gathered.errors.push(
                "there is no run to analyse. Check --workspace and --since, or add runs with `tfflap record` or \
                 `tfflap scan`"
                    .to_owned(),
            );
        }
        gathered.applied = self.applied;
        for (inputs, root) in gathered.workspaces.iter_mut().zip(self.config.iter().cycle()) {
            let own = inputs
                .recorded_directory()
                .into_iter()
                .chain(Some(&*inputs.name).filter(|name| *name != DEFAULT_WORKSPACE))
                .map(|relative| root.join(relative));
            inputs.source = Some(own.into_iter().find(|directory| directory.is_dir()).unwrap_or(root.clone()));
        }
        Ok((gathered, coverage))
    }

    pub fn binary_plans<'a>(&'a self, context: &'a Context, key: &'a DigestKey) -> BinaryPlans<'a> {
        let workspace = self.workspace.first().map(String::as_str);
        BinaryPlans { project: &context.project, key, config: self.config.as_deref(), workspace }
    }

    fn files(&self, context: &Context, key: &DigestKey) -> Gathered {
        let binary = self.binary_plans(context, key);
        let read::Reading { recordings, schemas, secrets, errors, warnings } =
            read::read_showing(&self.paths, key, Some(&|plan| binary.show(plan)));
        let workspaces = recordings.into_iter().map(|recording| Inputs {
            name: recording.name,
            fresh: recording.snapshots,
            schemas: recording.schemas,
            ..Inputs::default()
        });
        Gathered { workspaces: workspaces.collect(), schemas, secrets, errors, warnings, applied: false }
    }

    fn with_store(&self, context: &Context, store: &Store) -> Result<(Gathered, Coverage), String> {
        let mut files = self.files(context, &store.key);
        for inputs in files.workspaces.iter_mut().filter(|inputs| inputs.name == DEFAULT_WORKSPACE) {
            inputs.name =
                context.project.one_target(self.config.as_deref(), self.workspace.first().map(String::as_str))?.name;
        }
        // No PATH, or only schemas.
        let is_store_alone = files.workspaces.is_empty() && files.errors.is_empty();
        let listings = match is_store_alone {
            true => context.listings(&self.workspace)?,
            false => files.workspaces.iter().map(|inputs| store.listing(&inputs.name)).collect::<Result<_, _>>()?,
        };
        let mut gathered = context.gather(&listings)?;
        for inputs in &mut gathered.workspaces {
            inputs.schemas.retain(|kind, _| !files.schemas.contains_key(kind));
        }
        gathered.schemas = files.schemas;
        let window = Window { since: self.since, last: self.last.map(usize::from) };
        window.apply(&mut gathered, &listings, &context.catalog);
        for (inputs, mut given) in gathered.workspaces.iter_mut().zip(files.workspaces) {
            if inputs.stored.is_empty() {
                gathered.warnings.push(format!(
                    "the store has no history of workspace {}. If it has another name there, say so with --workspace",
                    inputs.name
                ));
            }
            given.fresh.retain(|fresh| {
                fresh.time.is_none()
                    || !inputs
                        .stored
                        .iter()
                        .any(|stored| (stored.snapshot.time, &stored.snapshot.content) == (fresh.time, &fresh.content))
            });
            inputs.fresh = given.fresh;
            inputs.schemas.extend(given.schemas);
        }
        gathered.secrets = files.secrets;
        gathered.errors.extend(files.errors);
        gathered.warnings.extend(files.warnings);
        let health = |listing| {
            if is_store_alone {
                coverage::health(listing, context.project.settings.stale_after)
            } else {
                coverage::Health::Planned
            }
        };
        Ok((gathered, coverage::tally(listings.iter().map(|listing| (listing, health(listing))))))
    }
}
