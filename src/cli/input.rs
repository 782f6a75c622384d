//! The options that say what to analyse, and the loading of it.

use std::path::PathBuf;

use crate::catalog::Catalog;
use crate::diagnosis::{self, Workspace};
use crate::history;
use crate::read::{self, DEFAULT_WORKSPACE, KnownSecrets, Reading};
use crate::report::Report;
use crate::snapshot::{Content, DigestKey};
use crate::source::Source;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// Plans, states and apply logs: files, `-`, or directories with one workspace each
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The root module's source; for workspace a/b, DIR/a/b if that exists
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,
    /// Each plan was applied before the next
    #[arg(long)]
    pub applied: bool,
    /// More known conflicts; may be repeated
    #[arg(long, value_name = "FILE")]
    pub catalog: Vec<PathBuf>,
}

/// All that the diagnosis needs, and what went wrong in getting it.
pub struct Loaded {
    pub workspaces: Vec<Workspace>,
    pub catalog: Catalog,
    pub secrets: KnownSecrets,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Input {
    pub fn load(&self) -> Result<Loaded, String> {
        self.prepare(self.read()?)
    }

    /// As [`Input::load`], but `--applied` with a lone plan means that it was applied and is back.
    pub fn load_as_returned(&self) -> Result<Loaded, String> {
        let mut reading = self.read()?;
        for snapshots in
            reading.recordings.iter_mut().map(|recording| &mut recording.snapshots).filter(|_| self.applied)
        {
            if let [only] = &snapshots[..]
                && matches!(only.content, Content::Plan(_))
            {
                snapshots.push(only.clone());
            }
        }
        self.prepare(reading)
    }

    fn read(&self) -> Result<Reading, String> {
        let key = DigestKey::random().map_err(|error| format!("the system gives no random numbers: {error}"))?;
        Ok(read::read(&self.paths, &key))
    }

    fn prepare(&self, Reading { recordings, secrets, errors, mut warnings }: Reading) -> Result<Loaded, String> {
        let catalog = Catalog::load(&self.catalog)?;
        let mut workspaces = Vec::new();
        for recording in recordings {
            let mut history = history::fold(recording.name, recording.snapshots);
            if self.applied {
                history.assume_applied();
            }
            let directory = self.config.as_ref().map(|root| {
                let own = root.join(&history.name);
                if history.name != DEFAULT_WORKSPACE && own.is_dir() { own } else { root.clone() }
            });
            let source = directory.map(|directory| {
                Source::load(&directory, history.configuration().map(|module| &**module), &mut warnings)
            });
            workspaces.push(Workspace { history, source });
        }
        warnings.dedup();
        Ok(Loaded { workspaces, catalog, secrets, errors, warnings })
    }
}

impl Loaded {
    pub fn report(&self) -> Report {
        let findings = diagnosis::diagnose(&self.workspaces, &self.catalog, &self.secrets);
        Report::new(&self.workspaces, findings, self.errors.clone(), self.warnings.clone())
    }
}
