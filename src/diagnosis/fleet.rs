//! Every workspace under analysis, with look-ups into its history and configuration. Nothing is concluded here.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use chrono::{DateTime, TimeDelta, Utc};
use foldhash::HashMap;

use super::attribute::Attributes;
use crate::catalog::Catalog;
use crate::graph::{Graph, Origin, Trace};
use crate::history::{History, Instance, Seen};
use crate::read::KnownSecrets;
use crate::snapshot::configuration::{Block, Module};
use crate::snapshot::{Address, Key, Step as ModuleStep, Token, Value};
use crate::source::Source;

/// What is known of one workspace.
pub struct Workspace {
    pub history: History,
    pub source: Option<Source>,
}

/// One instance in one workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceId {
    pub workspace: usize,
    pub at: usize,
}

pub struct Fleet<'a> {
    pub catalog: &'a Catalog,
    pub secrets: &'a KnownSecrets,
    workspaces: &'a [Workspace],
    lookups: Vec<Lookups<'a>>,
    /// Where all values are sealed: the catalogue's words, by their tokens.
    words: HashMap<Token, &'a str>,
}

/// Built on first use, as most workspaces are quiet.
#[derive(Default)]
struct Lookups<'a> {
    /// By the configuration's place in memory.
    graphs: Mutex<HashMap<usize, Arc<Graph>>>,
    traces: Mutex<HashMap<TraceKey<'a>, Arc<Trace>>>,
    blocks: OnceLock<Blocks<'a>>,
    /// Every run has a time, and none is earlier than the one before.
    is_in_order: OnceLock<bool>,
}

/// The graph's place in memory, a block and one of its arguments.
type TraceKey<'a> = (usize, &'a str, String);

#[derive(Default)]
struct Blocks<'a> {
    by_address: BTreeMap<&'a str, Vec<usize>>,
    by_module: HashMap<(&'a str, &'a [ModuleStep]), Vec<usize>>,
    by_key: HashMap<(&'a str, &'a Key), Vec<usize>>,
}

impl<'a> Fleet<'a> {
    pub fn new(workspaces: &'a [Workspace], catalog: &'a Catalog, secrets: &'a KnownSecrets) -> Self {
        let words = catalog
            .words()
            .filter(|_| secrets.key.hides_values)
            .map(|word| (secrets.key.token_of_text(word), word))
            .collect();
        Self { catalog, secrets, workspaces, words, lookups: workspaces.iter().map(|_| Lookups::default()).collect() }
    }

    /// A value as the catalogue's conditions need it: a sealed word that they ask about is put back. Never to be shown.
    pub fn for_catalog(&self, value: &Value) -> Value {
        let mut word = |leaf: &Value| match leaf {
            Value::Hidden => Some(Value::Unknown),
            _ if self.words.is_empty() => None,
            _ => Some(Value::Text((*self.words.get(&leaf.sealed()?.token)?).into())),
        };
        value.map_leaves(&mut word, &|_| None).unwrap_or_else(|| value.clone())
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

    pub fn ids_in(&self, workspace: usize) -> impl Iterator<Item = InstanceId> + use<> {
        (0..self.history(workspace).instances.len()).map(move |at| InstanceId { workspace, at })
    }

    pub fn ids(&self) -> impl Iterator<Item = InstanceId> {
        (0..self.workspaces.len()).flat_map(|workspace| self.ids_in(workspace))
    }

    pub fn instance(&self, id: InstanceId) -> &'a Instance {
        &self.history(id.workspace).instances[id.at]
    }

    pub fn address(&self, id: InstanceId) -> &'a Address {
        &self.instance(id).address
    }

    pub fn seen(&self, id: InstanceId, run: usize) -> &'a Seen {
        self.instance(id).at(run)
    }

    pub fn time(&self, workspace: usize, run: usize) -> Option<DateTime<Utc>> {
        self.history(workspace).runs[run].time
    }

    /// The runs whose plans say something of the instance, oldest first.
    pub fn plans_of(&self, id: InstanceId) -> impl DoubleEndedIterator<Item = usize> + use<'a> {
        let instance = self.instance(id);
        self.history(id.workspace).plans().filter(move |run| instance.is_planned(*run))
    }

    /// The plan of `id` that was current when `other` made this one.
    pub fn plan_beside(&self, id: InstanceId, other: InstanceId, run: usize) -> Option<usize> {
        let (time, is_at_home) = (self.time(other.workspace, run), id.workspace == other.workspace);
        let is_no_later = |own: &usize| match time.zip(self.time(id.workspace, *own)) {
            Some((time, own)) if !is_at_home => own <= time,
            _ => *own <= run,
        };
        let runs = &self.history(id.workspace).runs;
        let is_in_order = || runs.iter().all(|run| run.time.is_some()) && runs.is_sorted_by_key(|run| run.time);
        let end = match time {
            Some(_) if !is_at_home && *self.lookups[id.workspace].is_in_order.get_or_init(is_in_order) => {
                runs.partition_point(|own| own.time <= time)
            }
            Some(_) if !is_at_home => runs.len(),
            _ => runs.len().min(run + 1),
        };
        let earlier = (0..end).rev().filter(|own| self.instance(id).is_planned(*own)).find(is_no_later);
        match is_at_home {
            true => earlier.filter(|_| !self.history(id.workspace).is_gone(self.instance(id), run)),
            false => earlier.or_else(|| self.plans_of(id).next()),
        }
    }

    /// Runs that hold no time are taken to be a day apart.
    pub fn seconds_between(&self, workspace: usize, from: usize, to: usize) -> i64 {
        let by_count = || TimeDelta::days(to as i64 - from as i64);
        self.time(workspace, from)
            .zip(self.time(workspace, to))
            .map_or_else(by_count, |(from, to)| to - from)
            .num_seconds()
    }

    /// Whether the latest whole plan shows that it has left the workspace.
    pub fn is_gone(&self, id: InstanceId) -> bool {
        let (history, instance) = (self.history(id.workspace), self.instance(id));
        history.plans().rev().take_while(|run| !instance.is_planned(*run)).any(|run| history.is_gone(instance, run))
    }

    /// The latest run that shows it and what it is meant to be then, unless it is gone or on its way out.
    pub fn current(&self, id: InstanceId) -> Option<(usize, &'a Value)> {
        let last_state = self.history(id.workspace).runs.iter().rposition(|run| run.has_state);
        let (run, value) = match self.plans_of(id).next_back() {
            Some(_) if self.is_gone(id) => return None,
            Some(run) => (run, self.seen(id, run).wanted()),
            None => (last_state?, &self.seen(id, last_state?).state.as_ref()?.value),
        };
        (!value.is_null()).then_some((run, value))
    }

    /// The same, unless printed plans hide which attributes it has. Nothing is foreseen of such an instance.
    pub fn current_in_full(&self, id: InstanceId) -> Option<(usize, &'a Value)> {
        self.current(id).filter(|(_, value)| !value.has_hidden_members())
    }

    /// The configuration of a run. The source completes that of the latest plan.
    pub fn configuration(&self, workspace: usize, run: usize) -> Option<&'a Module> {
        let history = self.history(workspace);
        let own = history.runs[run].plan.as_ref().and_then(|plan| plan.configuration.as_ref());
        let is_latest = own.is_none_or(|own| history.configuration().is_some_and(|latest| Arc::ptr_eq(own, latest)));
        self.source(workspace).filter(|_| is_latest).map(|source| &source.module).or(own.map(|own| &**own))
    }

    pub fn block(&self, id: InstanceId, run: usize) -> Option<&'a Block> {
        self.configuration(id.workspace, run)?.block(self.address(id))
    }

    pub fn attributes(&self, id: InstanceId, run: usize) -> Attributes<'a> {
        let address = self.address(id);
        let schema = self.history(id.workspace).schemas.get(&address.kind).filter(|_| address.managed);
        Attributes { schema: schema.map(|schema| &**schema), block: self.block(id, run) }
    }

    pub fn trace_output(&self, output: InstanceId, run: usize) -> Trace {
        self.graph(output.workspace, run).map(|graph| graph.trace_output(self.address(output))).unwrap_or_default()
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

    pub fn trace(&self, id: InstanceId, run: usize, argument: &str) -> Arc<Trace> {
        let Some(graph) = self.graph(id.workspace, run) else { return Arc::default() };
        let address = self.address(id);
        let key = (Arc::as_ptr(&graph) as usize, address.block(), argument.to_owned());
        let mut traces = self.lookups[id.workspace].traces.lock().unwrap_or_else(PoisonError::into_inner);
        traces.entry(key).or_insert_with(|| Arc::new(graph.trace(address, argument))).clone()
    }

    /// The instances that an origin can mean, those that share a key with the consumer first.
    pub fn instances_of<'s>(
        &'s self,
        consumer: InstanceId,
        origin: &'s Origin,
    ) -> impl Iterator<Item = InstanceId> + 's {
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
    pub fn nearby<'s>(
        &'s self,
        consumer: InstanceId,
        block: &'s str,
        depth: usize,
    ) -> impl Iterator<Item = InstanceId> + 's {
        let (address, blocks) = (self.address(consumer), self.blocks(consumer.workspace));
        let modules = &address.modules[..depth.min(address.modules.len())];
        let all = blocks.by_module.get(&(block, modules)).map_or(&[][..], Vec::as_slice);
        let own_keys = address.modules[modules.len()..].iter().filter_map(|step| step.key.as_ref()).chain(&address.key);
        let same_key =
            own_keys.filter(|_| all.len() > 1).filter_map(move |key| blocks.by_key.get(&(block, key))).flatten();
        let same_key = same_key
            .filter(move |at| self.history(consumer.workspace).instances[**at].address.modules.starts_with(modules));
        same_key.chain(all).map(move |at| InstanceId { workspace: consumer.workspace, at: *at })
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
    pub fn share_provider(&self, a: InstanceId, b: InstanceId) -> Option<bool> {
        let configured = |id: InstanceId| self.block(id, self.plans_of(id).next_back()?)?.provider.as_deref();
        let stored = |id: InstanceId| self.instance(id).resource()?.provider.as_deref();
        let (ours, theirs) = configured(a).zip(configured(b)).or_else(|| stored(a).zip(stored(b)))?;
        Some(ours == theirs)
    }
}
