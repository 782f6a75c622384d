//! Plans patched source in a private copy, so that the user's files, `.terraform`, lock file and state stay as they are.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::context::Context;
use crate::fix::Trial;
use crate::job::Analysis;
use crate::project::Target;
use crate::read::KnownSecrets;
use crate::runner::Runner;
use crate::snapshot::{Content, Plan};
use crate::source::{DATA_DIRS, Source};

/// Large, and of no use to a plan.
const LEFT_OUT: [&str; 4] = [".git", ".terragrunt-cache", ".tfflap", "node_modules"];

pub struct Copy<'a> {
    runner: Runner,
    init: bool,
    secrets: &'a KnownSecrets,
    /// Each workspace with the files of its source.
    targets: Vec<(Target, BTreeSet<PathBuf>)>,
    /// The directory that is copied, and where to once a plan needs it.
    top: PathBuf,
    copy: Option<TempDir>,
    initialised: Option<String>,
}

impl<'a> Copy<'a> {
    /// Takes in the workspaces that the settings declare, as they may use the same files.
    pub fn new(
        context: &Context,
        analysis: &'a Analysis,
        directory: &Path,
        runner: Runner,
        init: bool,
    ) -> Result<Self, String> {
        let files = |source: &Source| {
            source.files.keys().filter_map(|name| dunce::canonicalize(source.directory.join(name)).ok()).collect()
        };
        let mut targets = Vec::new();
        for target in context.project.declared()? {
            let source =
                context.project.source_of(&target).map(|directory| Source::load(&directory, None, &mut Vec::new()));
            targets.extend(source.map(|source| (target, files(&source))));
        }
        for workspace in &analysis.workspaces {
            let name = &workspace.history.name;
            if let Some(source) =
                workspace.source.as_ref().filter(|_| targets.iter().all(|(target, _)| target.name != *name))
            {
                let mut target = context.project.one_target(Some(&source.directory), Some(name))?;
                target.terraform_workspace =
                    name.rsplit_once('@').map(|(_, selected)| selected.to_owned()).or(target.terraform_workspace);
                targets.push((target, files(source)));
            }
        }
        let directory = dunce::canonicalize(directory)
            .map_err(|error| format!("{}: cannot be opened: {error}", directory.display()))?;
        // A configuration may read any file of its repository.
        let start = directory.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&directory);
        let needed = || {
            targets.iter().flat_map(|(target, files): &(Target, BTreeSet<PathBuf>)| files.iter().chain([&target.path]))
        };
        let top =
            start.ancestors().find(|folder| needed().all(|path| path.starts_with(folder))).unwrap_or(start).to_owned();
        Ok(Self { runner, init, secrets: &analysis.secrets, targets, top, copy: None, initialised: None })
    }

    /// Everything is copied, since a data source may write through a link. Only the providers are linked.
    fn make(&self) -> io::Result<TempDir> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let copy = builder.prefix("tfflap-").tempdir()?;
        let mut walk = WalkDir::new(&self.top).follow_links(true).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            // A broken link is of no use to a plan either.
            let Ok(entry) = entry else { continue };
            let to = copy.path().join(entry.path().strip_prefix(&self.top).map_err(io::Error::other)?);
            let has_providers = ["providers", "plugins"]
                .iter()
                .any(|name| DATA_DIRS.iter().any(|data| entry.path().ends_with(Path::new(data).join(name))));
            if entry.file_type().is_file() {
                std::fs::copy(entry.path(), to)?;
            } else if !entry.file_type().is_dir() {
                continue;
            } else if LEFT_OUT.iter().any(|name| entry.file_name() == *name)
                || entry.path() == copy.path()
                || (has_providers && (self.init || link(entry.path(), &to).is_ok()))
            {
                walk.skip_current_dir();
            } else {
                std::fs::create_dir(to)?;
            }
        }
        Ok(copy)
    }
}

#[cfg(unix)]
fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

#[cfg(not(unix))]
fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_dir(original, link)
}

impl Trial for Copy<'_> {
    fn users(&self, files: &[&Path]) -> Vec<String> {
        let using = self.targets.iter().filter(|(_, own)| files.iter().any(|file| own.contains(*file)));
        using.map(|(target, _)| target.name.clone()).collect()
    }

    fn plan(&mut self, workspace: &str, files: &[(&Path, &str)]) -> Result<Plan, String> {
        let failed = |error: io::Error| format!("the source cannot be copied: {error}");
        let copy = self.copy.take().map_or_else(|| self.make(), Ok).map_err(failed)?;
        let base = self.copy.insert(copy).path().to_owned();
        let inside = |path: &Path| {
            path.strip_prefix(&self.top)
                .map(|relative| base.join(relative))
                .map_err(|_| format!("{} is outside the copy", path.display()))
        };
        let (target, _) =
            self.targets.iter().find(|(target, _)| target.name == workspace).ok_or("it has no root module")?;
        let target = Target { path: inside(&target.path)?, ..target.clone() };
        for (file, text) in files {
            std::fs::write(inside(file)?, text).map_err(failed)?;
        }
        // Workspaces of one directory share its `.terraform`, so each sets it to its own backend again.
        let init = self.init && self.initialised.replace(workspace.to_owned()).as_deref() != Some(workspace);
        let planned = self.runner.session(&target, self.secrets).and_then(|mut session| {
            session.prepare(init)?;
            session.plan()
        });
        for (file, _) in files {
            std::fs::copy(file, inside(file)?).map_err(failed)?;
        }
        match planned?.content {
            Content::Plan(plan) if !plan.context.partial && !plan.context.unrefreshed => Ok(plan),
            _ => Err("only a whole plan with a refresh can verify a patch".to_owned()),
        }
    }
}
