//! The source of all workspaces: which instances each block declares, and what may be edited.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Request;
use super::recipe::Instance;
use super::site::Site;
use crate::diagnosis::fleet::{Fleet, InstanceId};
use crate::snapshot::{Action, Address, Value, looks};
use crate::source::{Node, Source, SourceFile};

pub struct Sites<'a> {
    pub fleet: &'a Fleet<'a>,
    /// Canonical, as all paths here are.
    pub directory: PathBuf,
    instances: BTreeMap<Instance, (InstanceId, Option<Line>)>,
    by_line: BTreeMap<Line, Vec<Instance>>,
    pub files: BTreeMap<PathBuf, &'a SourceFile>,
    /// The root module of each workspace in view.
    roots: Vec<Option<PathBuf>>,
    declared_roots: &'a [PathBuf],
}

type Line = (PathBuf, usize);

impl<'a> Sites<'a> {
    pub fn new(request: &Request<'a>) -> Result<Self, String> {
        let Request { fleet, directory, declared_roots, .. } = *request;
        let directory = dunce::canonicalize(directory)
            .map_err(|error| format!("{}: cannot be opened: {error}", directory.display()))?;
        let root = |workspace| dunce::canonicalize(&fleet.source(workspace)?.directory).ok();
        let roots = (0..fleet.workspace_count()).map(root).collect();
        let (instances, by_line, files) = Default::default();
        let mut sites = Self { fleet, directory, instances, by_line, files, roots, declared_roots };
        for (workspace, source) in (0..fleet.workspace_count()).filter_map(|at| Some((at, fleet.source(at)?))) {
            let paths: BTreeMap<&str, PathBuf> = source
                .files
                .keys()
                .filter_map(|name| Some((&**name, dunce::canonicalize(source.directory.join(name)).ok()?)))
                .collect();
            sites.files.extend(paths.iter().map(|(name, path)| (path.clone(), &source.files[*name])));
            for id in fleet.ids_in(workspace).filter(|id| !fleet.is_gone(*id)) {
                let instance = sites.name(id);
                let place = source.block(fleet.address(id)).and_then(|block| block.place.as_ref());
                let line = place.and_then(|place| Some((paths.get(&*place.file)?.clone(), place.line)));
                line.iter().for_each(|line| sites.by_line.entry(line.clone()).or_default().push(instance.clone()));
                sites.instances.insert(instance, (id, line));
            }
        }
        Ok(sites)
    }

    fn name(&self, id: InstanceId) -> Instance {
        (self.fleet.history(id.workspace).name.clone(), self.fleet.address(id).to_string())
    }

    /// Whether or not its block may be edited.
    pub fn planned(&self, id: InstanceId) -> Result<Site<'a>, String> {
        let (instance, history, each) = (self.name(id), self.fleet.history(id.workspace), self.fleet.instance(id));
        let found = self.instances.get(&instance).and_then(|(_, line)| {
            let (source, (path, _)) = (self.fleet.source(id.workspace)?, line.as_ref()?);
            let node = source.declaration(&each.address)?;
            Some((source, path.clone(), node.file, node.block()?))
        });
        let (source, path, file, block) = found.ok_or_else(|| missing(&instance))?;
        let run = self.fleet.plans_of(id).next_back().ok_or("there is no plan to check the source against")?;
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
            id,
            instance,
            address: &each.address,
            source,
            file,
            path,
            block,
            history,
            run,
            seen,
            wanted: seen.wanted(),
            live,
        })
    }

    pub fn editable(&self, id: InstanceId) -> Result<Site<'a>, String> {
        let site = self.planned(id)?;
        self.check(&site).map(|()| site)
    }

    pub fn of(&self, instance: &Instance) -> Result<Site<'a>, String> {
        self.editable(self.instances.get(instance).ok_or_else(|| missing(instance))?.0)
    }

    /// That its block may be edited.
    pub fn check(&self, site: &Site) -> Result<(), String> {
        let address = site.address;
        if site.source.is_downloaded(&address.modules) {
            let call = site
                .source
                .own_call(&address.modules)
                .map(|place| format!(", called at {}:{}", place.file, place.line));
            return Err(format!(
                "{address} is in a downloaded module{}. Use its inputs or the provider's settings",
                call.unwrap_or_default()
            ));
        }
        site.check_only_declaration()?;
        self.path_of_file(site.source, site.file).map(drop)
    }

    pub fn path_of(&self, source: &Source, node: &Node) -> Result<PathBuf, String> {
        self.path_of_file(source, node.file)
    }

    /// Of a file that may be edited.
    pub fn path_of_file(&self, source: &Source, file: &SourceFile) -> Result<PathBuf, String> {
        let (name, given) = (&file.name, source.directory.join(&file.name));
        let path = dunce::canonicalize(&given).map_err(|error| format!("{name} cannot be opened: {error}"))?;
        let is_cached =
            path.components().any(|part| part.as_os_str() == ".terraform" || part.as_os_str() == ".terragrunt-cache");
        match () {
            () if is_cached || !source.is_own(name) => Err("the value is written in a downloaded module".to_owned()),
            () if !path.starts_with(&self.directory) => {
                Err(format!("{name} is in a module outside --config, which others may call"))
            }
            () if given.is_symlink() => Err(format!("{name} is a linked file, which other modules may share")),
            () => Ok(path),
        }
    }

    /// That these values may be written into its source as they are.
    pub fn check_literals(&self, site: &Site, values: &[Value]) -> Result<(), String> {
        if values.iter().any(|value| value.has_secret() || value.has_unknown()) {
            return Err("the value that it would write is sensitive, or not known yet".to_owned());
        }
        let has_an_id =
            values.iter().any(|value| value.any_leaf(&mut |leaf| leaf.text().is_some_and(looks::is_unique)));
        match has_an_id && self.shares_root(site) {
            true => Err("it would write one workspace's ids into source that several share".to_owned()),
            false => Ok(()),
        }
    }

    pub fn address(&self, instance: &Instance) -> Option<&'a Address> {
        self.instances.get(instance).map(|(id, _)| self.fleet.address(*id))
    }

    /// Every instance that the same block declares.
    pub fn sharing(&self, instance: &Instance) -> &[Instance] {
        self.instances.get(instance).and_then(|(_, line)| self.by_line.get(line.as_ref()?)).map_or(&[], Vec::as_slice)
    }

    /// The other instances of its block.
    pub fn others_of(&self, site: &Site) -> impl Iterator<Item = Result<Site<'a>, String>> {
        let others = self.sharing(&site.instance).iter().filter(|other| **other != site.instance);
        others.filter_map(|other| self.instances.get(other)).map(|(id, _)| self.planned(*id))
    }

    /// The files of the module that a file is in.
    pub fn beside<'s>(&'s self, path: &'s Path) -> impl Iterator<Item = (&'s PathBuf, &'a SourceFile)> {
        self.files.iter().filter(move |(other, _)| other.parent() == path.parent()).map(|(path, file)| (path, *file))
    }

    /// Every instance, with what its latest plan wants.
    pub fn all_wanted(&self) -> impl Iterator<Item = (&'a Address, &'a Value)> {
        self.instances.values().filter_map(|(id, _)| Some((self.fleet.address(*id), self.fleet.current(*id)?.1)))
    }

    /// Whether the workspace's latest plan is a printed one.
    pub fn is_printed(&self, name: &str) -> bool {
        let mut histories =
            (0..self.roots.len()).map(|at| self.fleet.history(at)).filter(|history| history.name == name);
        histories.any(|history| history.plans().next_back().is_some_and(|run| history.is_printed(run)))
    }

    fn workspaces_in_view(&self, workspace: usize) -> usize {
        self.roots.iter().filter(|root| **root == self.roots[workspace]).count()
    }

    pub fn shares_root(&self, site: &Site) -> bool {
        self.workspaces_in_view(site.id.workspace) > 1 || self.has_unseen_sibling(&site.instance.0)
    }

    /// Whether a workspace that is not in view has the same root module. One named `ROOT@NAME` has at least the default.
    pub fn has_unseen_sibling(&self, name: &str) -> bool {
        (0..self.roots.len()).filter(|at| self.fleet.history(*at).name == name).any(|workspace| {
            let declared = self.declared_roots.iter().filter(|root| Some(*root) == self.roots[workspace].as_ref());
            declared.count().max(1 + usize::from(name.contains('@'))) > self.workspaces_in_view(workspace)
        })
    }
}

fn missing((_, address): &Instance) -> String {
    format!("{address} is not in the source as it was planned; if you have edited it, plan again")
}
