//! What a command works in, and the making of its report.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::catalog::Catalog;
use crate::job::baseline::Baseline;
use crate::job::coverage::{self, Health};
use crate::job::ignore::{self, matches};
use crate::job::shards::Round;
use crate::job::{Analysis, Gathered, Neighbours, Owners, baseline, blame, repairs};
use crate::project::Project;
use crate::report::Report;
use crate::report::finding::Finding;
use crate::store::{Access, Listing, Store};

/// What a command works in.
pub struct Context {
    pub project: Project,
    pub catalog: Catalog,
    pub store: Option<Store>,
    pub audit_logs: Vec<PathBuf>,
    /// The time that stands in for the present.
    until: Option<DateTime<Utc>>,
    /// The arguments that give another command the same input.
    arguments: Vec<String>,
    /// The directory that `fix` would get.
    pub config: Option<PathBuf>,
    round: OnceCell<Result<Option<Round>, String>>,
}

impl Context {
    /// `store` is the location given, if any, and the access that is needed, if any.
    pub fn open(store: Option<&str>, access: Option<Access>, catalogs: &[PathBuf]) -> Result<Self, String> {
        let project = Project::find()?;
        let store_argument = Vec::from_iter(store.map(|store| format!("--store={store}")));
        let files: Vec<_> = catalogs
            .iter()
            .cloned()
            .chain(project.settings.catalog.iter().map(|file| project.root.join(file)))
            .collect();
        let store = access.map(|access| Store::open(&project.store(store), access)).transpose()?;
        let store = store.map(|store| store.hiding_values(project.settings.hide_values));
        Ok(Self {
            catalog: Catalog::load(&files)?,
            project,
            store,
            audit_logs: Vec::new(),
            until: None,
            config: None,
            arguments: store_argument,
            round: OnceCell::new(),
        })
    }

    /// Those given, or else those of the settings. A job that has not fetched the latter does without them.
    pub fn with_audit_logs(self, given: &[PathBuf]) -> Self {
        let of_settings =
            self.project.settings.audit_logs.iter().map(|path| self.project.shown(&self.project.root.join(path)));
        Self {
            audit_logs: if given.is_empty() {
                of_settings.filter(|path| path.exists()).collect()
            } else {
                given.to_vec()
            },
            ..self
        }
    }

    pub fn for_input(mut self, arguments: Vec<String>, until: Option<DateTime<Utc>>, config: Option<PathBuf>) -> Self {
        self.arguments.extend(arguments);
        Self { until, config, ..self }
    }

    pub fn is_of_the_past(&self) -> bool {
        self.until.is_some()
    }

    pub fn health(&self, listing: &Listing) -> Health {
        match self.round() {
            Ok(Some(round)) if round.has_missed(listing) => Health::Failed,
            _ => coverage::health(listing, self.stale_after(), self.until.unwrap_or_else(Utc::now)),
        }
    }

    pub fn missed_by_shards(&self, listings: &[Listing]) -> Option<String> {
        let round = self.round().ok()?.as_ref()?;
        let missed: Vec<_> =
            listings.iter().filter(|listing| round.has_missed(listing)).map(|listing| &listing.workspace).collect();
        (!missed.is_empty()).then(|| {
            format!(
                "the latest shards did not plan {}. See the log of each shard's job, and run it again",
                crate::report::wording::list(missed)
            )
        })
    }

    fn stale_after(&self) -> Duration {
        self.project.settings.stale_after.unwrap_or(coverage::STALE_AFTER)
    }

    fn round(&self) -> Result<&Option<Round>, String> {
        let load = || if self.is_of_the_past() { Ok(None) } else { Round::latest(self.store()?, self.stale_after()) };
        self.round.get_or_init(load).as_ref().map_err(String::clone)
    }

    pub fn store(&self) -> Result<&Store, String> {
        self.store.as_ref().ok_or_else(|| "this needs a store. Add --store".to_owned())
    }

    /// The workspaces that match any of the patterns, or all. Those that `tfflap.toml` or a shard names count even with
    /// no run.
    pub fn listings(&self, patterns: &[String]) -> Result<Vec<Listing>, String> {
        let mut listings = self.store()?.listings()?;
        let settings = &self.project.settings;
        let expected = settings
            .workspaces
            .iter()
            .map(|declared| &declared.name)
            .chain(self.round()?.iter().flat_map(|round| &round.workspaces));
        let mut names: BTreeSet<_> = listings.iter().map(|listing| listing.workspace.clone()).collect();
        let unseen = expected.filter(|name| names.insert((*name).clone()));
        listings.extend(unseen.map(|name| Listing { workspace: name.clone(), entries: Vec::new() }));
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
        Ok(Gathered::load(self.store()?, listings)?.with_schemas(self.store()?))
    }

    /// A neighbour's source is used where it is in this checkout.
    pub fn deepen(&self, neighbours: &Neighbours, gathered: &mut Gathered) -> Result<(), String> {
        neighbours.deepen(gathered, &self.catalog, |directory| self.project.recorded_source(directory))
    }

    pub fn report(&self, analysis: &Analysis) -> Result<Report, String> {
        let mut report = self.bare_report(analysis)?;
        self.enrich(&mut report, analysis);
        self.finish_paths(&mut report);
        Ok(report)
    }

    /// Says where each source is from the top of its repository.
    pub fn finish_paths(&self, report: &mut Report) {
        for workspace in &mut report.workspaces {
            workspace.config_dir =
                workspace.config_dir.as_ref().and_then(|directory| self.project.relative(Path::new(directory)).ok());
        }
    }

    /// Without what costs a look at the source for each finding.
    pub fn bare_report(&self, analysis: &Analysis) -> Result<Report, String> {
        let (mut report, mut owners) = (analysis.report(&self.audit_logs), Owners::new(&self.project));
        self.recall(&mut report.findings, &mut report.errors)?;
        owners.assign(&mut report.findings, analysis);
        report.warnings.extend(owners.warnings);
        report.arguments.clone_from(&self.arguments);
        Ok(report)
    }

    pub fn enrich(&self, report: &mut Report, analysis: &Analysis) {
        self.illustrate(&mut report.findings, analysis, &mut report.warnings);
        blame::add(&mut report.findings, analysis, &mut report.warnings);
    }

    /// `None` without a store. The report gets its record of what has been fixed.
    pub fn baseline(&self, name: Option<&str>, report: &mut Report) -> Result<Option<Baseline>, String> {
        let name = name.or(self.project.settings.baseline.as_deref()).unwrap_or("nightly");
        let baseline = self.store.as_ref().map(|store| Baseline::load(store, name, report)).transpose()?;
        baseline.iter().for_each(|baseline| baseline.recall_fixed(report));
        Ok(baseline)
    }

    pub fn keep_only(&self, owners: &[String], report: &mut Report) -> Result<(), String> {
        if !owners.is_empty() {
            Owners::new(&self.project).check(owners, &report.findings)?;
            report.keep_only(owners);
        }
        Ok(())
    }

    /// `is_whole` says that every workspace is in view.
    pub fn leave_out_ignored(&self, report: &mut Report, is_whole: bool) {
        ignore::apply(&self.project.settings.ignores, report, Utc::now().date_naive(), is_whole);
    }

    /// Adds what the store knows of the findings: the ids that they go by, and which have been repaired.
    fn recall(&self, findings: &mut [Finding], errors: &mut Vec<String>) -> Result<(), String> {
        let Some(store) = &self.store else { return Ok(()) };
        baseline::recognise(store, findings)?;
        repairs::apply(store, findings, errors)
    }
}

pub fn is_selected(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, name))
}
