//! Adds to a report's findings the HCL that `fix` would write.

use std::path::{Path, PathBuf};

use super::input::Context;
use crate::fix;
use crate::job::Analysis;
use crate::report::finding::Finding;

impl Context {
    pub fn declared_roots(&self) -> Vec<PathBuf> {
        self.project.declared().into_iter().flatten().map(|target| target.path).collect()
    }

    pub fn illustrate(&self, findings: &mut [Finding], analysis: &Analysis) {
        let sources = analysis.workspaces.iter().flat_map(|workspace| &workspace.source);
        let roots: Vec<_> = sources.filter_map(|source| dunce::canonicalize(&source.directory).ok()).collect();
        let holds_all = |folder: &&Path| roots.iter().all(|root| root.starts_with(folder));
        let Some(directory) = roots.first().and_then(|root| root.ancestors().find(holds_all)) else { return };
        let request = fix::Request {
            workspaces: &analysis.workspaces,
            catalog: &self.catalog,
            secrets: Some(&analysis.secrets),
            directory,
            declared_roots: &self.declared_roots(),
            allows_unsafe: false,
        };
        fix::illustrate(findings, &request);
    }
}
