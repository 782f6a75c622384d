//! Every workspace under analysis, with the look-ups that the detectors share.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use chrono::{DateTime, Utc};
use foldhash::HashMap;
use rayon::prelude::*;

use super::Workspace;
use super::conduct::{self, Conduct};
use crate::catalog::Catalog;
use crate::graph::{Graph, Origin, Trace};
use crate::history::{History, Instance, Seen};
use crate::read::KnownSecrets;
use crate::snapshot::configuration::{Block, Module};
use crate::snapshot::{Address, Key, Step as ModuleStep, Value};
use crate::source::Source;

/// One instance in one workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub workspace: usize,
    pub at: usize,
}

pub struct Estate<'a> {
    pub catalog: &'a Catalog,
    pub secrets: &'a KnownSecrets,
    workspaces: &'a [Workspace],
    lookups: Vec<Lookups<'a>>,
    conducts: Vec<Vec<Conduct>>,
}

/// Built on first use, as most workspaces are quiet.
#[derive(Default)]
struct Lookups<'a> {
    /// By the configuration's place in memory.
    graphs: Mutex<HashMap<usize, Arc<Graph>>>,
    traces: Mutex<HashMap<TraceKey<'a>, Arc<Trace>>>,
    blocks: OnceLock<Blocks<'a>>,
}

/// The graph's place in memory, a block and one of its arguments.
type TraceKey<'a> = (usize, &'a str, String);

#[derive(Default)]
struct Blocks<'a> {
    by_address: BTreeMap<&'a str, Vec<usize>>,
    by_module: HashMap<(&'a str, &'a [ModuleStep]), Vec<usize>>,
    by_key: HashMap<(&'a str, &'a Key), Vec<usize>>,
}

impl<'a> Estate<'a> {
    pub fn new(workspaces: &'a [Workspace], catalog: &'a Catalog, secrets: &'a KnownSecrets) -> Self {
        let lookups = workspaces.iter().map(|_| Lookups::default()).collect();
        let mut estate = Self { catalog, secrets, workspaces, lookups, conducts: Vec::new() };
        let of_workspace = |workspace: usize| {
            let ids = (0..workspaces[workspace].history.instances.len()).into_par_iter().map(|at| Id { workspace, at });
            ids.map(|id| conduct::study(&estate, id)).collect()
        };
        estate.conducts = (0..workspaces.len()).into_par_iter().map(of_workspace).collect();
        estate
    }

    pub fn workspace_count(&self) -> usize {
        self.workspaces.len()
    }

    pub fn history(&self, workspace: usize) -> &'a History {
        &self.workspaces[workspace].history
    }

    pub fn source(&self, workspace: usize) -> Option<&'a Source> {
        self.workspaces[workspace].source.as_ref()
    }

    pub fn ids_in(&self, workspace: usize) -> impl Iterator<Item = Id> + use<> {
        (0..self.history(workspace).instances.len()).map(move |at| Id { workspace, at })
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        (0..self.workspaces.len()).flat_map(|workspace| self.ids_in(workspace))
    }

    pub fn instance(&self, id: Id) -> &'a Instance {
        &self.history(id.workspace).instances[id.at]
    }

    pub fn address(&self, id: Id) -> &'a Address {
        &self.instance(id).address
    }

    pub fn seen(&self, id: Id, run: usize) -> &'a Seen {
        self.instance(id).at(run)
    }

    pub fn conduct(&self, id: Id) -> &Conduct {
        &self.conducts[id.workspace][id.at]
    }

    pub fn time(&self, workspace: usize, run: usize) -> Option<DateTime<Utc>> {
        self.history(workspace).runs[run].time
    }

    /// The runs whose plans say something of the instance, oldest first.
    pub fn plans_of(&self, id: Id) -> impl DoubleEndedIterator<Item = usize> + use<'a> {
        let instance = self.instance(id);
        self.history(id.workspace).plans().filter(move |run| instance.is_planned(*run))
    }

    pub fn plan_before(&self, id: Id, run: usize) -> Option<usize> {
        (0..run).rev().find(|earlier| self.instance(id).is_planned(*earlier))
    }

    pub fn plan_after(&self, id: Id, run: usize) -> Option<usize> {
        (run + 1..self.history(id.workspace).runs.len()).find(|later| self.instance(id).is_planned(*later))
    }

    /// Whether the latest whole plan shows that it has left the workspace.
    pub fn is_gone(&self, id: Id) -> bool {
        let (history, instance) = (self.history(id.workspace), self.instance(id));
        history.plans().rev().take_while(|run| !instance.is_planned(*run)).any(|run| history.is_gone(instance, run))
    }

    /// The latest run that shows it and what it is meant to be then, unless it is gone or on its way out.
    pub fn current(&self, id: Id) -> Option<(usize, &'a Value)> {
        let last_state = self.history(id.workspace).runs.iter().rposition(|run| run.has_state);
        let (run, value) = match self.plans_of(id).next_back() {
            Some(_) if self.is_gone(id) => return None,
            Some(run) => (run, self.seen(id, run).wanted()),
            None => (last_state?, &self.seen(id, last_state?).state.as_ref()?.value),
        };
        (!value.is_null()).then_some((run, value))
    }

    /// The configuration of a run. The source completes that of the latest plan.
    pub fn configuration(&self, workspace: usize, run: usize) -> Option<&'a Module> {
        let history = self.history(workspace);
        let own = history.runs[run].plan.as_ref().and_then(|plan| plan.configuration.as_ref());
        let is_latest = own.is_none_or(|own| history.configuration().is_some_and(|latest| Arc::ptr_eq(own, latest)));
        self.source(workspace).filter(|_| is_latest).map(|source| &source.module).or(own.map(|own| &**own))
    }

    pub fn block(&self, id: Id, run: usize) -> Option<&'a Block> {
        let address = self.address(id);
        self.configuration(id.workspace, run)?.descend(&address.modules)?.resources.get(address.local())
    }

    pub fn graph(&self, workspace: usize, run: usize) -> Option<Arc<Graph>> {
        let configuration = self.configuration(workspace, run)?;
        let mut graphs = self.lookups[workspace].graphs.lock().unwrap_or_else(PoisonError::into_inner);
        Some(
            graphs
                .entry(std::ptr::from_ref(configuration) as usize)
                .or_insert_with(|| Arc::new(Graph::new(configuration)))
                .clone(),
        )
    }

    pub fn trace(&self, id: Id, run: usize, argument: &str) -> Arc<Trace> {
        let Some(graph) = self.graph(id.workspace, run) else { return Arc::default() };
        let address = self.address(id);
        let key = (Arc::as_ptr(&graph) as usize, address.block(), argument.to_owned());
        let mut traces = self.lookups[id.workspace].traces.lock().unwrap_or_else(PoisonError::into_inner);
        traces.entry(key).or_insert_with(|| Arc::new(graph.trace(address, argument))).clone()
    }

    /// The instances that an origin can mean, those that share a key with the consumer first.
    pub fn instances_of<'s>(&'s self, consumer: Id, origin: &'s Origin) -> impl Iterator<Item = Id> + 's {
        let address = self.address(consumer);
        let blocks: Vec<&str> = match origin.whole_module {
            true => {
                let prefix = format!("{}.", origin.block);
                let from_there = self
                    .blocks(consumer.workspace)
                    .by_address
                    .range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
                from_there.map(|(block, _)| *block).take_while(|block| block.starts_with(&prefix)).collect()
            }
            false => vec![&origin.block],
        };
        let nearby = blocks.into_iter().flat_map(move |block| self.nearby(consumer, block, origin.shared_depth()));
        nearby.filter(move |id| origin.admits(address, self.address(*id)))
    }

    /// A block's instances within the consumer's first `depth` modules. Those that share a key with it come
    /// first, and once more later.
    pub fn nearby<'s>(&'s self, consumer: Id, block: &'s str, depth: usize) -> impl Iterator<Item = Id> + 's {
        let (address, blocks) = (self.address(consumer), self.blocks(consumer.workspace));
        let modules = &address.modules[..depth.min(address.modules.len())];
        let all = blocks.by_module.get(&(block, modules)).map_or(&[][..], Vec::as_slice);
        let own_keys = address.modules[modules.len()..].iter().filter_map(|step| step.key.as_ref()).chain(&address.key);
        let same_key =
            own_keys.filter(|_| all.len() > 1).filter_map(move |key| blocks.by_key.get(&(block, key))).flatten();
        let same_key = same_key
            .filter(move |at| self.history(consumer.workspace).instances[**at].address.modules.starts_with(modules));
        same_key.chain(all).map(move |at| Id { workspace: consumer.workspace, at: *at })
    }

    fn blocks(&self, workspace: usize) -> &Blocks<'a> {
        self.lookups[workspace].blocks.get_or_init(|| {
            let mut blocks = Blocks::default();
            for (at, instance) in self.history(workspace).instances.iter().enumerate() {
                let address = &instance.address;
                blocks.by_address.entry(address.block()).or_default().push(at);
                for depth in 0..=address.modules.len() {
                    blocks.by_module.entry((address.block(), &address.modules[..depth])).or_default().push(at);
                }
                for key in address.modules.iter().filter_map(|step| step.key.as_ref()).chain(&address.key) {
                    blocks.by_key.entry((address.block(), key)).or_default().push(at);
                }
            }
            blocks
        })
    }

    /// Whether two instances use one provider configuration, where that is known.
    pub fn share_provider(&self, a: Id, b: Id) -> Option<bool> {
        let configured = |id: Id| self.block(id, self.plans_of(id).next_back()?)?.provider.as_deref();
        let stored = |id: Id| self.instance(id).resource()?.provider.as_deref();
        let (ours, theirs) = configured(a).zip(configured(b)).or_else(|| stored(a).zip(stored(b)))?;
        Some(ours == theirs)
    }
}
