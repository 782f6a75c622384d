//! Where an instance is declared, and what the latest run says of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hcl_edit::Span;
use hcl_edit::structure::Block;

use super::{Edit, Instance, Request};
use crate::diagnosis::Workspace;
use crate::history::{self, History};
use crate::report::finding::Subject;
use crate::snapshot::{Action, Address, Value};
use crate::source::{Source, SourceFile};

pub struct Sites<'a> {
    /// Canonical, as all paths here are.
    pub directory: PathBuf,
    instances: BTreeMap<Instance, (&'a Workspace, &'a history::Instance, Option<Line>)>,
    by_line: BTreeMap<Line, Vec<Instance>>,
    pub files: BTreeMap<PathBuf, &'a SourceFile>,
    workspaces: &'a [Workspace],
    declared_roots: &'a [PathBuf],
}

type Line = (PathBuf, usize);

pub struct Site<'a> {
    pub instance: Instance,
    pub address: &'a Address,
    pub subject: Option<&'a Subject>,
    pub source: &'a Source,
    pub file: &'a SourceFile,
    pub path: PathBuf,
    pub block: &'a Block,
    pub history: &'a History,
    unread: String,
    /// In the latest plan.
    pub wanted: &'a Value,
    /// In the latest snapshot; null if the object does not exist, and `None` if it was created and not seen since.
    pub live: Option<&'a Value>,
}

impl<'a> Sites<'a> {
    pub fn new(request: &Request<'a>) -> Result<Self, String> {
        let Request { workspaces, directory, declared_roots, .. } = *request;
        let directory = dunce::canonicalize(directory)
            .map_err(|error| format!("{}: cannot be opened: {error}", directory.display()))?;
        let mut sites = Self {
            directory,
            instances: BTreeMap::new(),
            by_line: BTreeMap::new(),
            files: BTreeMap::new(),
            workspaces,
            declared_roots,
        };
        for (workspace, source) in
            workspaces.iter().filter_map(|workspace| Some((workspace, workspace.source.as_ref()?)))
        {
            let paths: BTreeMap<&str, PathBuf> = source
                .files
                .keys()
                .filter_map(|name| Some((&**name, dunce::canonicalize(source.directory.join(name)).ok()?)))
                .collect();
            sites.files.extend(paths.iter().map(|(name, path)| (path.clone(), &source.files[*name])));
            let history = &workspace.history;
            for each in history
                .instances
                .iter()
                .filter(|each| !history.plans().next_back().is_some_and(|run| history.is_gone(each, run)))
            {
                let instance = (history.name.clone(), each.address.to_string());
                let line = source
                    .block(&each.address)
                    .and_then(|block| block.place.as_ref())
                    .and_then(|place| Some((paths.get(&*place.file)?.clone(), place.line)));
                line.iter().for_each(|line| sites.by_line.entry(line.clone()).or_default().push(instance.clone()));
                sites.instances.insert(instance, (workspace, each, line));
            }
        }
        Ok(sites)
    }

    pub fn find<'s>(&'s self, subject: &'s Subject) -> Result<Site<'s>, String> {
        Ok(Site { subject: Some(subject), ..self.of(&(subject.workspace.clone(), subject.address.clone()))? })
    }

    pub fn of(&self, instance: &Instance) -> Result<Site<'a>, String> {
        let missing =
            || format!("{} is not in the source as it was planned; if you have edited it, plan again", instance.1);
        let Some((Workspace { history, source: Some(source) }, each, Some((path, line)))) =
            self.instances.get(instance)
        else {
            return Err(missing());
        };
        let file = *self.files.get(path).ok_or_else(missing)?;
        let block = file
            .body
            .get_blocks("resource")
            .find(|block| file.place(block.ident.span()).line == *line)
            .ok_or_else(missing)?;
        let run = history
            .plans()
            .rev()
            .find(|run| each.is_planned(*run))
            .ok_or("there is no plan to check the source against")?;
        let declarations = self.beside(path).flat_map(|(_, file)| file.body.get_blocks("resource")).filter(|other| {
            other.labels.iter().map(|label| label.as_str()).eq(block.labels.iter().map(|label| label.as_str()))
        });
        if path.components().any(|part| part.as_os_str() == ".terraform" || part.as_os_str() == ".terragrunt-cache") {
            return Err(format!("{} is in a downloaded module", instance.1));
        } else if !path.starts_with(&self.directory) {
            return Err(format!("{} is in a module outside --config, which others may call", instance.1));
        } else if source
            .block(&each.address)
            .and_then(|block| block.place.as_ref())
            .is_some_and(|place| source.directory.join(&place.file).is_symlink())
        {
            return Err(format!("{} is in a linked file, which other modules may share", instance.1));
        } else if self.unread(path).contains(&format!("\"{}\"", each.address.kind)) {
            return Err(format!("a file of its module that was not read may also declare {}", instance.1));
        } else if declarations.count() > 1 {
            return Err(format!("an override file also declares {}", instance.1));
        }
        let (seen, later_state) =
            (each.at(run), (run..history.runs.len()).rev().find(|later| history.runs[*later].has_state));
        let was_applied = history.runs[run].said_applied || history.runs[run..].iter().any(|run| run.log.is_some());
        let live = match later_state {
            Some(later) => Some(each.at(later).state.as_ref().map_or(&Value::Null, |state| &state.value)),
            None => {
                Some(seen.live()).filter(|_| !was_applied || !matches!(seen.action(), Action::Create | Action::Replace))
            }
        };
        Ok(Site {
            instance: instance.clone(),
            address: &each.address,
            subject: None,
            source,
            file,
            path: path.clone(),
            block,
            history,
            unread: self.unread(path),
            wanted: seen.wanted(),
            live,
        })
    }

    pub fn address(&self, instance: &Instance) -> Option<&'a Address> {
        self.instances.get(instance).map(|&(_, each, _)| &*each.address)
    }

    /// Every instance that the same block declares.
    pub fn sharing(&self, instance: &Instance) -> &[Instance] {
        self.instances.get(instance).and_then(|(.., line)| self.by_line.get(line.as_ref()?)).map_or(&[], Vec::as_slice)
    }

    /// The files of the module that a file is in.
    pub fn beside<'s>(&'s self, path: &'s Path) -> impl Iterator<Item = (&'s PathBuf, &'a SourceFile)> {
        self.files.iter().filter(move |(other, _)| other.parent() == path.parent()).map(|(path, file)| (path, *file))
    }

    /// The text of the source beside a file that is JSON or does not parse.
    fn unread(&self, path: &Path) -> String {
        let is_source = |path: &PathBuf| {
            [".tf", ".tofu", ".tf.json", ".tofu.json"].iter().any(|end| path.to_string_lossy().ends_with(end))
        };
        let entries = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let paths =
            entries.map(|entry| entry.path()).filter(is_source).filter_map(|path| dunce::canonicalize(path).ok());
        paths
            .filter(|path| !self.files.contains_key(path))
            .filter_map(|path| std::fs::read_to_string(path).ok())
            .collect()
    }

    /// Every instance, with what its latest plan wants.
    pub fn planned(&self) -> impl Iterator<Item = (&'a Address, &'a Value)> {
        self.instances.values().filter_map(|&(workspace, each, _)| {
            let run = workspace.history.plans().rev().find(|run| each.is_planned(*run))?;
            Some((&*each.address, each.at(run).wanted()))
        })
    }

    /// Whether another workspace has the same root module. One that is named `ROOT@NAME` has at least the default.
    pub fn shares_root(&self, site: &Site) -> bool {
        let root = dunce::canonicalize(&site.source.directory).unwrap_or_default();
        let sources = self.workspaces.iter().flat_map(|workspace| &workspace.source);
        sources.filter(|source| source.directory == site.source.directory).count() > 1
            || self.declared_roots.iter().filter(|declared| **declared == root).count() > 1
            || site.history.name.contains('@')
    }
}

impl Site<'_> {
    pub fn edit(&self, range: Range<usize>, text: String) -> (Instance, Edit) {
        (self.instance.clone(), Edit { file: self.path.clone(), start: range.start, end: range.end, text })
    }

    pub fn text(&self, node: &impl Span) -> &str {
        &self.file.text[span(node)]
    }

    /// How often its module has this text, other than as the start of a longer name.
    pub fn mentions(&self, reference: &str) -> usize {
        let in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let count = |text: &String| {
            let rests = text.match_indices(reference).map(|(at, _)| &text[at + reference.len()..]);
            rests.filter(|rest| !(reference.ends_with(in_name) && rest.starts_with(in_name))).count()
        };
        self.module_files().map(|file| &file.text).chain([&self.unread]).map(count).sum()
    }

    /// The files of its module.
    pub fn module_files(&self) -> impl Iterator<Item = &SourceFile> {
        let folder = |file: &SourceFile| Path::new(&file.name).parent().map(Path::to_owned);
        self.source.files.values().filter(move |file| {
            dunce::canonicalize(self.source.directory.join(folder(file).unwrap_or_default())).ok().as_deref()
                == self.path.parent()
        })
    }
}

/// Every node of a parsed file has one.
pub fn span(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}
