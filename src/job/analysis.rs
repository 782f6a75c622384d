//! Joins stored and fresh snapshots and their source into what the diagnosis takes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::catalog::Catalog;
use crate::diagnosis::finding::Finding;
use crate::diagnosis::{self, Workspace};
use crate::history;
use crate::read::{self, KnownSecrets};
use crate::report::Report;
use crate::snapshot::{DigestKey, Snapshot};
use crate::source::Source;
use crate::store::{self, Stored};

/// One workspace's snapshots.
#[derive(Clone, Default)]
pub struct Strand {
    pub name: String,
    pub source: Option<PathBuf>,
    pub stored: Vec<Stored>,
    /// These follow the stored ones.
    pub fresh: Vec<Snapshot>,
    /// It is here only to judge the workspaces in hand against.
    pub is_neighbour: bool,
}

impl Strand {
    /// Relative to the repository. `None` for its top too, which says nothing of where a workspace is.
    pub fn recorded_directory(&self) -> Option<&str> {
        self.stored
            .iter()
            .rev()
            .find_map(|stored| stored.directory.as_deref())
            .filter(|directory| !directory.is_empty())
    }
}

/// The workspaces that a finding involves, with repeats.
pub fn workspaces_of(finding: &Finding) -> impl Iterator<Item = &str> {
    finding.roots.iter().chain(&finding.affected).map(|subject| &*subject.workspace)
}

#[derive(Clone)]
pub struct Gathered {
    pub strands: Vec<Strand>,
    pub secrets: KnownSecrets,
    /// The user says that each plan was applied before the next.
    pub applied: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

pub struct Analysis<'a> {
    pub workspaces: Vec<Workspace>,
    neighbours: BTreeSet<String>,
    pub catalog: &'a Catalog,
    pub secrets: KnownSecrets,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Gathered {
    pub fn new(key: &DigestKey) -> Self {
        Self {
            strands: Vec::new(),
            secrets: KnownSecrets::new(key.clone(), Default::default()),
            applied: false,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn prepare(self, catalog: &Catalog) -> Analysis<'_> {
        let Self { strands, mut secrets, applied, mut errors, mut warnings } = self;
        let has_stored = strands.iter().any(|strand| !strand.stored.is_empty());
        let neighbours: BTreeSet<_> =
            strands.iter().filter(|strand| strand.is_neighbour).map(|strand| strand.name.clone()).collect();
        let mut joined = Vec::new();
        for Strand { name, source, stored, fresh, .. } in strands {
            let current = secrets.key.id();
            let (key_ids, mut snapshots): (Vec<_>, Vec<_>) = stored
                .into_iter()
                .map(|each| (each.key_id, each.snapshot))
                .chain(fresh.into_iter().map(|each| (current, each)))
                .unzip();
            warnings.extend(store::bridge(&name, &mut snapshots, &key_ids, current));
            read::sort_by_serial(&mut snapshots);
            joined.push((name, source, snapshots));
        }
        if has_stored {
            secrets.spread(joined.iter_mut().flat_map(|(.., snapshots)| snapshots));
        }
        let mut workspaces = Vec::new();
        for (name, source, snapshots) in joined.into_iter().filter(|(.., snapshots)| !snapshots.is_empty()) {
            let mut history = history::fold(name, snapshots);
            if history.runs.iter().all(|run| run.plan.is_none() && !run.has_state) {
                errors.push(format!(
                    "workspace {} has only apply logs, which hold no values. Add the plans: `terraform show -json \
                     plan.bin > plan.json`",
                    history.name
                ));
            }
            if applied && !neighbours.contains(&history.name) {
                history.assume_applied();
            }
            let source = source.map(|directory| {
                Source::load(&directory, history.configuration().map(|module| &**module), &mut warnings)
            });
            workspaces.push(Workspace { history, source });
        }
        let mut said = foldhash::HashSet::default();
        warnings.retain(|warning| said.insert(warning.clone()));
        Analysis { workspaces, neighbours, catalog, secrets, errors, warnings }
    }
}

impl Analysis<'_> {
    /// Those that involve a workspace in hand.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = diagnosis::diagnose(&self.workspaces, self.catalog, &self.secrets);
        findings.retain(|finding| workspaces_of(finding).any(|name| !self.neighbours.contains(name)));
        findings
    }

    pub fn report(&self) -> Report {
        let mut report = Report::new(&self.workspaces, self.findings(), self.errors.clone(), self.warnings.clone());
        let involved: BTreeSet<_> = report.findings.iter().flat_map(workspaces_of).collect();
        report.workspaces.retain_mut(|workspace| {
            workspace.neighbour = self.neighbours.contains(&workspace.name);
            !workspace.neighbour || involved.contains(&*workspace.name)
        });
        report
    }
}
