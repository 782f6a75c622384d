//! The source of all workspaces: which instances each block declares, and what may be edited.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use super::refusal::Refusal;
use super::request::Request;
use super::site::{Instance, Site};
use crate::diagnosis::fleet::{Fleet, InstanceId};
use crate::history::Seen;
use crate::snapshot::{Action, Address, Value};
use crate::source::{Change, Consumer, Effect, Source, SourceFile, Supposition};

pub struct Sites<'a> {
    pub fleet: &'a Fleet<'a>,
    /// Canonical, as all paths here are.
    pub directory: PathBuf,
    instances: BTreeMap<Instance, (InstanceId, Option<Line>)>,
    by_line: BTreeMap<Line, Vec<Instance>>,
    /// Each with the workspaces that read it.
    files: HashMap<&'a Path, (&'a SourceFile, Vec<usize>)>,
    /// Many instances may ask about one edit.
    effects: RefCell<HashMap<String, Effects>>,
    /// The byte order mark of each file that is on the disk as it was read.
    marks: RefCell<HashMap<&'a Path, Option<String>>>,
    /// The root module of each workspace in view.
    roots: Vec<Option<PathBuf>>,
    declared_roots: &'a [PathBuf],
}

type Line = (PathBuf, usize);

/// By workspace.
type Effects = Rc<Vec<(usize, Vec<Effect>)>>;

impl<'a> Sites<'a> {
    pub fn new(request: &Request<'a>) -> Result<Self, String> {
        let Request { fleet, directory, declared_roots, .. } = *request;
        let directory = dunce::canonicalize(directory)
            .map_err(|error| format!("{}: cannot be opened: {error}", directory.display()))?;
        let root = |workspace| dunce::canonicalize(&fleet.source(workspace)?.root).ok();
        let roots = (0..fleet.workspace_count()).map(root).collect();
        let (instances, by_line, files, effects, marks) = Default::default();
        let mut sites = Self { fleet, directory, instances, by_line, files, effects, marks, roots, declared_roots };
        for (workspace, source) in (0..fleet.workspace_count()).filter_map(|at| Some((at, fleet.source(at)?))) {
            source
                .files
                .values()
                .for_each(|file| sites.files.entry(&file.path).or_insert((file, Vec::new())).1.push(workspace));
            for id in fleet.ids_in(workspace).filter(|id| !fleet.is_gone(*id)) {
                let instance = sites.name(id);
                let place = source.block(fleet.address(id)).and_then(|block| block.place.as_ref());
                let line = place.and_then(|place| Some((source.files.get(&place.file)?.path.clone(), place.line)));
                line.iter().for_each(|line| sites.by_line.entry(line.clone()).or_default().push(instance.clone()));
                sites.instances.insert(instance, (id, line));
            }
        }
        Ok(sites)
    }

    fn name(&self, id: InstanceId) -> Instance {
        Instance {
            workspace: self.fleet.history(id.workspace).name.clone(),
            address: self.fleet.address(id).to_string(),
        }
    }

    /// Whether or not its block may be edited.
    pub fn planned(&self, id: InstanceId) -> Result<Site<'a>, Refusal> {
        let (instance, history, each) = (self.name(id), self.fleet.history(id.workspace), self.fleet.instance(id));
        let found = self.instances.get(&instance).and_then(|(_, line)| {
            let (model, _) = self.fleet.model(id.workspace).zip(line.as_ref())?;
            Some((model, *model.source.blocks(&each.address.modules, each.address.local()).first()?))
        });
        let (model, (file, block)) = found.ok_or_else(|| missing(&instance))?;
        let run = self.fleet.plans_of(id).next_back().ok_or(Refusal::NoPlan)?;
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
            source: model.source,
            model,
            file,
            block,
            history,
            run,
            seen,
            desired: seen.desired(),
            live,
        })
    }

    pub fn editable(&self, id: InstanceId) -> Result<Site<'a>, Refusal> {
        let site = self.planned(id)?;
        self.check(&site).map(|()| site)
    }

    pub fn of(&self, instance: &Instance) -> Result<Site<'a>, Refusal> {
        self.editable(self.instances.get(instance).ok_or_else(|| missing(instance))?.0)
    }

    /// That its block may be edited.
    pub fn check(&self, site: &Site) -> Result<(), Refusal> {
        let address = site.address;
        if site.source.is_downloaded(&address.modules) {
            let call =
                site.model.own_call(&address.modules).map(|place| format!(", called at {}:{}", place.file, place.line));
            return Err(Refusal::DownloadedBlock { address: address.to_string(), call: call.unwrap_or_default() });
        }
        site.check_only_declaration()?;
        self.check_file(site.source, site.file)
    }

    /// That a file may be edited.
    pub fn check_file(&self, source: &Source, file: &SourceFile) -> Result<(), Refusal> {
        let name = file.name.clone();
        let is_cached = file.path.iter().any(|part| part == ".terraform" || part == ".terragrunt-cache");
        match () {
            () if is_cached || !source.is_own(&name) => Err(Refusal::DownloadedValue),
            () if !file.path.starts_with(&self.directory) => Err(Refusal::Outside(name)),
            () if source.directory.join(&name).is_symlink() => Err(Refusal::Linked(name)),
            () if file.is_json() => Err(Refusal::Json(name)),
            () => Ok(()),
        }
    }

    /// With its byte order mark. `None` unless the disk still has the very text.
    pub fn file(&self, path: &Path) -> Option<(&'a SourceFile, String)> {
        let (file, _) = *self.files.get(path)?;
        let read = || Some(std::fs::read_to_string(path).ok()?.strip_suffix(&file.text)?.to_owned());
        Some((file, self.marks.borrow_mut().entry(&file.path).or_insert_with(read).clone()?))
    }

    pub fn effects(&self, supposition: &Supposition, around: Option<&Range<usize>>) -> Effects {
        let change = match &supposition.change {
            Change::Remove => String::new(),
            Change::Replace(value) => format!("{value:?}"),
            Change::Add(name, value) => format!("{name} {value:?}"),
            Change::Respell(respell) => format!("{:?}", [" Aa.\n", "a/", "a.", "{ }"].map(|sample| respell(sample))),
        };
        let work_out = || {
            let readers = self.files.get(&*supposition.path).into_iter().flat_map(|(_, readers)| readers);
            Rc::new(readers.filter_map(|at| Some((*at, self.fleet.model(*at)?.effects(supposition, around)))).collect())
        };
        let key = format!("{} {:?} {change}", supposition.path.display(), supposition.span);
        self.effects.borrow_mut().entry(key).or_insert_with(work_out).clone()
    }

    /// What the latest plan that has an instance says of it.
    pub fn latest(&self, workspace: usize, address: &Address) -> Option<&'a Seen> {
        let id = self.fleet.find(workspace, address)?;
        Some(self.fleet.seen(id, self.fleet.plans_of(id).next_back()?))
    }

    /// As it is called from this site.
    pub fn describe(&self, site: &Site, workspace: usize, consumer: &Consumer) -> String {
        let name = match consumer {
            Consumer::Instance(address) => address.to_string(),
            Consumer::Repetition(_, block) => format!("the instances of {block}"),
            Consumer::Output(name) => format!("output.{name}"),
            Consumer::Providers => "a provider's settings".to_owned(),
        };
        if workspace == site.id.workspace { name } else { format!("{name} in {}", self.fleet.history(workspace).name) }
    }

    pub fn address(&self, instance: &Instance) -> Option<&'a Address> {
        self.instances.get(instance).map(|(id, _)| self.fleet.address(*id))
    }

    /// Every instance that the same block declares.
    pub fn sharing(&self, instance: &Instance) -> &[Instance] {
        self.instances.get(instance).and_then(|(_, line)| self.by_line.get(line.as_ref()?)).map_or(&[], Vec::as_slice)
    }

    /// The other instances of its block.
    pub fn others_of(&self, site: &Site) -> impl Iterator<Item = Result<Site<'a>, Refusal>> {
        let others = self.sharing(&site.instance).iter().filter(|other| **other != site.instance);
        others.filter_map(|other| self.instances.get(other)).map(|(id, _)| self.planned(*id))
    }

    /// Every instance, with what its latest plan wants.
    pub fn all_desired(&self) -> impl Iterator<Item = (&'a Address, &'a Value)> {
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
        self.workspaces_in_view(site.id.workspace) > 1 || self.has_unseen_sibling(&site.instance.workspace)
    }

    /// Whether a workspace that is not in view has the same root module. One named `ROOT@NAME` has at least the
    /// default.
    pub fn has_unseen_sibling(&self, name: &str) -> bool {
        (0..self.roots.len()).filter(|at| self.fleet.history(*at).name == name).any(|workspace| {
            let declared = self.declared_roots.iter().filter(|root| Some(*root) == self.roots[workspace].as_ref());
            declared.count().max(1 + usize::from(name.contains('@'))) > self.workspaces_in_view(workspace)
        })
    }
}

fn missing(Instance { address, .. }: &Instance) -> Refusal {
    Refusal::NotInSource(address.clone())
}
