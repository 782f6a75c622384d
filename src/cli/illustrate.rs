//! Adds to a report's findings what `fix` would write, and whether a plan has verified that.

use std::path::{Path, PathBuf};

use super::context::Context;
use crate::diagnosis::fleet::Fleet;
use crate::fix;
use crate::job::{Analysis, verifications};
use crate::report::finding::Finding;

impl Context {
    pub fn declared_roots(&self) -> Vec<PathBuf> {
        self.project.declared().into_iter().flatten().map(|target| target.path).collect()
    }

    pub fn illustrate(&self, findings: &mut [Finding], analysis: &Analysis, warnings: &mut Vec<String>) {
        let sources = analysis.workspaces.iter().flat_map(|workspace| &workspace.source);
        let roots: Vec<_> = sources.filter_map(|source| dunce::canonicalize(&source.directory).ok()).collect();
        let holds_all = |folder: &&Path| roots.iter().all(|root| root.starts_with(folder));
        let Some(directory) = roots.first().and_then(|root| root.ancestors().find(holds_all)) else { return };
        let request = fix::Request {
            fleet: &Fleet::new(&analysis.workspaces, &self.catalog, &analysis.secrets),
            is_shown: true,
            directory,
            declared_roots: &self.declared_roots(),
            allows_unsafe: true,
            kinds: &[],
            keeps: &[],
        };
        fix::illustrate(findings, &request);
        let marked = self.store.as_ref().map(|store| verifications::apply(store, findings, warnings));
        warnings.extend(marked.and_then(Result::err));
    }
}
