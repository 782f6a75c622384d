//! Every workspace under analysis, with look-ups into its history and configuration. Nothing is concluded here.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use chrono::{DateTime, TimeDelta, Utc};
use foldhash::HashMap;

use super::attribute::Attributes;
use crate::catalog::Catalog;
use crate::graph::{Graph, Origin, Trace};
pub use crate::history::InstanceId;
use crate::history::{History, Instance, Seen};
use crate::read::KnownSecrets;
use crate::snapshot::configuration::{Block, Module};
use crate::snapshot::{Action, Address, Key, Path, Step as ModuleStep, Token, Value};
use crate::source::{Evaluated, Model, Source};

/// What is known of one workspace.
pub struct Workspace {
    pub history: History,
    pub source: Option<Source>,
}

pub struct Fleet<'a> {
    pub catalog: &'a Catalog,
    pub secrets: &'a KnownSecrets,
    workspaces: &'a [Workspace],
    lookups: Vec<Lookups<'a>>,
    /// Where all values are redacted: the catalogue's words, by their tokens.
    words: HashMap<Token, &'a str>,
}

/// Built on first use, as most workspaces are quiet.
#[derive(Default)]
struct Lookups<'a> {
    /// By the configuration's place in memory.
    graphs: Mutex<HashMap<usize, Arc<Graph>>>,
    traces: Mutex<HashMap<TraceKey<'a>, Arc<Trace>>>,
    blocks: OnceLock<Blocks<'a>>,
    /// Each instance that a plan replaces, by the id that it had.
    replaced: OnceLock<HashMap<String, InstanceId>>,
    model: OnceLock<Option<Model<'a>>>,
    /// For each instance, the arguments that the source leaves null.
    unset: OnceLock<Vec<OnceLock<Vec<Path>>>>,
    /// Every run has a time, and none is earlier than the one before.
    is_in_order: OnceLock<bool>,
}

/// The graph's place in memory and a block, or else zero and an instance; and an argument.
type TraceKey<'a> = (usize, &'a str, String);

#[derive(Default)]
struct Blocks<'a> {
    by_address: BTreeMap<&'a str, Vec<usize>>,
    by_instance: HashMap<&'a str, usize>,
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

    /// A value as the catalogue's conditions need it: a redacted word that they ask about is put back. Never to be
    /// shown.
    pub fn for_catalog(&self, value: &Value) -> Value {
        let mut word = |leaf: &Value| match leaf {
            Value::Hidden => Some(Value::Unknown),
            _ if self.words.is_empty() => None,
            _ => Some(Value::Text((*self.words.get(&leaf.redacted()?.token)?).into())),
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

    pub fn model(&self, workspace: usize) -> Option<&Model<'a>> {
        let make = || Some(Model::new(self.source(workspace)?, Some(self.history(workspace)), &self.secrets.key));
        self.lookups[workspace].model.get_or_init(make).as_ref()
    }

    pub fn find(&self, workspace: usize, address: &Address) -> Option<InstanceId> {
        Some(InstanceId { workspace, at: *self.blocks(workspace).by_instance.get(address.as_str())? })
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
            Some(run) => (run, self.seen(id, run).desired()),
            None => (last_state?, &self.seen(id, last_state?).state.as_ref()?.value),
        };
        (!value.is_null()).then_some((run, value))
    }

    /// The same, unless printed plans hide which attributes it has. Nothing is foreseen of such an instance.
    pub fn current_in_full(&self, id: InstanceId) -> Option<(usize, &'a Value)> {
        self.current(id).filter(|(_, value)| !value.has_hidden_members())
    }

    fn planned_configuration(&self, workspace: usize, run: usize) -> Option<&'a Arc<Module>> {
        self.history(workspace).runs[run].plan.as_ref()?.configuration.as_ref()
    }

    /// The source, if it is that of this run: it stands for the latest plan's configuration.
    fn source_at(&self, workspace: usize, run: usize) -> Option<&'a Source> {
        let (own, latest) = (self.planned_configuration(workspace, run), || self.history(workspace).configuration());
        self.source(workspace).filter(|_| own.is_none_or(|own| latest().is_some_and(|latest| Arc::ptr_eq(own, latest))))
    }

    pub fn configuration(&self, workspace: usize, run: usize) -> Option<&'a Module> {
        let planned = || self.planned_configuration(workspace, run).map(|own| &**own);
        self.source_at(workspace, run).map(|source| &source.module).or_else(planned)
    }

    /// The model, if the source has the instance's block as this run had it.
    pub fn model_of(&self, id: InstanceId, run: usize) -> Option<&Model<'a>> {
        self.source_at(id.workspace, run)?.block(self.address(id))?;
        self.model(id.workspace)
    }

    pub fn block(&self, id: InstanceId, run: usize) -> Option<&'a Block> {
        self.configuration(id.workspace, run)?.block(self.address(id))
    }

    pub fn attributes(&self, id: InstanceId, run: usize) -> Attributes<'_> {
        let address = self.address(id);
        let schema = self.history(id.workspace).schemas.get(&address.resource_type).filter(|_| address.managed);
        Attributes { schema: schema.map(|schema| &**schema), block: self.block(id, run), unset: self.unset(id, run) }
    }

    fn unset(&self, id: InstanceId, run: usize) -> &[Path] {
        let Some(model) = self.model_of(id, run) else { return &[] };
        let history = self.history(id.workspace);
        let variables = |run: usize| history.runs[run].plan.as_ref().map(|plan| &plan.variables);
        if history.plans().next_back().is_some_and(|latest| variables(latest) != variables(run)) {
            return &[];
        }
        let all = self.lookups[id.workspace].unset.get_or_init(|| vec![OnceLock::new(); history.instances.len()]);
        all[id.at].get_or_init(|| model.unset(self.address(id)))
    }

    /// By the model where there is one. Where that cannot see, the plan's references may.
    fn traced(
        &self,
        workspace: usize,
        run: usize,
        modules: &[ModuleStep],
        value: Option<Option<Evaluated>>,
        by_references: impl Fn(&Graph) -> Trace,
    ) -> Trace {
        let planned = || self.graph(workspace, run).map(|graph| by_references(&graph)).unwrap_or_default();
        let Some(value) = value else { return planned() };
        let has_a_plan = self.source(workspace).is_some_and(|source| !source.given.is_unplanned);
        let mut trace = value.map(|value| Trace::of(&value, modules, has_a_plan)).unwrap_or_default();
        if !trace.opaque.is_empty() {
            let more =
                planned().origins.into_iter().filter(|new| trace.origins.iter().all(|known| known.block != new.block));
            trace.origins.extend(more.collect::<Vec<_>>());
        }
        trace
    }

    pub fn trace_output(&self, workspace: usize, run: usize, name: &str) -> Trace {
        let is_written =
            |source: &&Source| source.module.outputs.get(name).is_some_and(|output| output.place.is_some());
        let model = self.source_at(workspace, run).filter(is_written).and_then(|_| self.model(workspace));
        self.traced(workspace, run, &[], model.map(|model| Some(model.output(&[], name))), |graph| {
            graph.trace_output(name)
        })
    }

    pub fn trace_provider(&self, workspace: usize, run: usize) -> Trace {
        let model = self.source_at(workspace, run).and_then(|_| self.model(workspace));
        self.traced(workspace, run, &[], model.map(|model| Some(model.providers())), Graph::trace_provider)
    }

    fn graph(&self, workspace: usize, run: usize) -> Option<Arc<Graph>> {
        let configuration = &**self.planned_configuration(workspace, run)?;
        let mut graphs = self.lookups[workspace].graphs.lock().unwrap_or_else(PoisonError::into_inner);
        Some(
            graphs
                .entry(std::ptr::from_ref(configuration) as usize)
                .or_insert_with(|| Arc::new(Graph::new(configuration)))
                .clone(),
        )
    }

    pub fn trace(&self, id: InstanceId, run: usize, argument: &str) -> Arc<Trace> {
        let (address, model) = (self.address(id), self.model_of(id, run));
        let key = match (model, self.planned_configuration(id.workspace, run)) {
            (Some(_), _) => (0, address.as_str(), argument.to_owned()),
            (None, Some(planned)) => (Arc::as_ptr(planned) as usize, address.block(), argument.to_owned()),
            (None, None) => return Arc::default(),
        };
        let make = || {
            let value = model.map(|model| model.argument(address, argument));
            Arc::new(self.traced(id.workspace, run, &address.modules, value, |graph| graph.trace(address, argument)))
        };
        self.lookups[id.workspace]
            .traces
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_insert_with(make)
            .clone()
    }

    /// The instances that an origin can mean, those that share a key with the consumer first.
    pub fn instances_of<'s>(
        &'s self,
        consumer: InstanceId,
        origin: &'s Origin,
    ) -> impl Iterator<Item = InstanceId> + 's {
        let address = self.address(consumer);
        let exact = origin.instance.as_ref().and_then(|address| self.find(consumer.workspace, address));
        let blocks: Vec<&str> = match origin.whole_module {
            _ if exact.is_some() => Vec::new(),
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
        exact.into_iter().chain(nearby.filter(move |id| origin.admits(address, self.address(*id))))
    }

    /// The instance of a workspace that had this id until a plan replaced it.
    pub fn replaced_with_id(&self, workspace: usize, id: &str) -> Option<InstanceId> {
        let old_ids = |id: InstanceId| {
            let replacements =
                self.plans_of(id).map(move |run| self.seen(id, run)).filter(|seen| seen.action() == Action::Replace);
            replacements.filter_map(move |seen| Some((seen.live().get("id").text()?.to_owned(), id)))
        };
        self.lookups[workspace]
            .replaced
            .get_or_init(|| self.ids_in(workspace).flat_map(old_ids).collect())
            .get(id)
            .copied()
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
                blocks.by_instance.insert(address.as_str(), at);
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
