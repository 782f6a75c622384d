//! Follows one argument back to the resources, variables and function calls that it is made of.

use std::collections::VecDeque;

use foldhash::HashSet;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::{DEPENDS_ON, Graph, Link, NodeKind, PROVIDER};
use crate::snapshot::configuration::{ImpureCall, Target};
use crate::snapshot::{Address, Key};

#[derive(Default)]
pub struct Trace {
    pub origins: Vec<Origin>,
    pub impure: Vec<ImpureSource>,
    /// Root variables, by name.
    pub variables: Vec<String>,
    /// Where the trail is lost: at a local for lack of the source, or at a template.
    pub opaque: Vec<String>,
    /// Module inputs and outputs at which the trail ends because they refer to nothing.
    pub ends: Vec<String>,
}

/// A block that a value comes from, and which of its instances are meant.
pub struct Origin {
    /// A block's address, or a module's if `whole_module`.
    pub block: String,
    pub whole_module: bool,
    pub attribute: Option<String>,
    /// The locals, variables and outputs on the way, nearest to the origin first.
    pub via: Vec<String>,
    /// The value arrives unchanged.
    pub verbatim: bool,
    modules: Vec<Selector>,
    key: Option<Key>,
}

pub struct ImpureSource {
    pub call: ImpureCall,
    /// The map keys under which its value lands in the argument.
    pub lands_under: Vec<String>,
    pub via: Vec<String>,
}

/// Which instance of a module a trail is in.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Selector {
    /// That of the instance from which the trail started.
    Own,
    Exact(Key),
    Any,
}

impl Origin {
    /// Whether `candidate`, an instance of this block, can be what `consumer` refers to.
    pub fn admits(&self, consumer: &Address, candidate: &Address) -> bool {
        let in_module =
            self.modules.iter().zip(&candidate.modules).enumerate().all(|(depth, (selector, step))| match selector {
                Selector::Own => consumer.modules.get(depth) == Some(step),
                Selector::Exact(key) => step.key.as_ref().is_none_or(|own| own == key),
                Selector::Any => true,
            });
        in_module && self.key.as_ref().zip(candidate.key.as_ref()).is_none_or(|(wanted, key)| wanted == key)
    }

    /// How many leading modules the origin shares with the consumer.
    pub fn shared_depth(&self) -> usize {
        self.modules.iter().take_while(|selector| **selector == Selector::Own).count()
    }
}

#[derive(Clone)]
struct Walker {
    node: NodeIndex,
    modules: Vec<Selector>,
    /// The part of this node's value that is wanted.
    selects: Vec<String>,
    lands_under: Vec<String>,
    verbatim: bool,
    via: Vec<String>,
}

impl Graph {
    pub fn trace(&self, address: &Address, argument: &str) -> Trace {
        let mut labels = vec![format!("{}.{argument}", address.block())];
        if argument == DEPENDS_ON {
            let mut call = String::new();
            for step in &address.modules {
                call = format!("{call}module.{}.", step.name);
                labels.push(format!("{call}{DEPENDS_ON}"));
            }
        }
        self.walk(&labels, address.modules.len())
    }

    pub fn trace_output(&self, output: &Address) -> Trace {
        self.walk(&[output.block().to_owned()], 0)
    }

    pub fn trace_provider(&self) -> Trace {
        self.walk(&[PROVIDER.to_owned()], 0)
    }

    fn walk(&self, labels: &[String], depth: usize) -> Trace {
        let start = |node: &NodeIndex| Walker {
            node: *node,
            modules: vec![Selector::Own; depth],
            selects: Vec::new(),
            lands_under: Vec::new(),
            verbatim: true,
            via: Vec::new(),
        };
        let mut queue: VecDeque<_> = labels.iter().filter_map(|label| self.nodes.get(label)).map(start).collect();
        let mut visited = HashSet::default();
        let mut trace = Trace::default();
        while let Some(walker) = queue.pop_front() {
            let node = &self.graph[walker.node];
            for call in &node.impure_calls {
                if let Some((_, lands_under)) = walker.place_of(&call.under) {
                    trace.impure.push(ImpureSource { call: call.clone(), lands_under, via: walker.via.clone() });
                }
            }
            trace.opaque.extend(node.is_opaque.then(|| node.label.clone()));
            if !walker.via.is_empty() && self.graph.edges(walker.node).next().is_none() {
                trace.ends.push(node.label.clone());
            }
            for edge in self.graph.edges(walker.node) {
                let Some(mut next) = walker.follow(edge.weight(), edge.target()) else { continue };
                let target = &self.graph[next.node];
                let key = match &edge.weight().reference.target {
                    Target::Resource { key, .. } => key.clone(),
                    _ => None,
                };
                if !visited.insert((next.node, next.modules.clone(), next.selects.clone(), key.clone())) {
                    continue;
                }
                match target.kind {
                    NodeKind::Opaque => trace.opaque.push(target.label.clone()),
                    NodeKind::RootVariable => trace.variables.push(target.label["var.".len()..].to_owned()),
                    NodeKind::Resource | NodeKind::Module => trace.origins.push(Origin {
                        block: target.label.clone(),
                        whole_module: target.kind == NodeKind::Module,
                        attribute: next.selects.into_iter().next(),
                        via: next.via,
                        verbatim: next.verbatim,
                        modules: next.modules,
                        key,
                    }),
                    NodeKind::Value => {
                        next.via.insert(0, target.label.clone());
                        queue.push_back(next);
                    }
                }
            }
        }
        trace
    }
}

/// Locals that select from each other in a cycle would otherwise lengthen the selection for ever.
const LONGEST_SELECTION: usize = 8;

impl Walker {
    /// For something that stands under these keys: what is still to select from it, and where it lands.
    /// `None` if another part of the value is wanted.
    fn place_of(&self, under: &[String]) -> Option<(&[String], Vec<String>)> {
        let shared = under.len().min(self.selects.len());
        let beyond = if self.verbatim { &under[shared..] } else { &[] };
        (under[..shared] == self.selects[..shared])
            .then(|| (&self.selects[shared..], [&self.lands_under, beyond].concat()))
    }

    fn follow(&self, link: &Link, node: NodeIndex) -> Option<Self> {
        let reference = &link.reference;
        let (remaining, lands_under) = self.place_of(&reference.under)?;
        let mut selects = [&reference.selects[..], if reference.verbatim { remaining } else { &[] }].concat();
        selects.truncate(LONGEST_SELECTION);
        let mut modules = self.modules[..link.depth.min(self.modules.len())].to_vec();
        let mut verbatim = self.verbatim && reference.verbatim;
        match &reference.target {
            Target::Module(call) => {
                modules.push(call.key.clone().map_or(Selector::Any, Selector::Exact));
                selects = if reference.selects.is_empty() { Vec::new() } else { selects.split_off(1) };
            }
            // Which element this instance gets is not known.
            Target::EachValue => (selects, verbatim) = (Vec::new(), false),
            _ => {}
        }
        Some(Self { node, modules, selects, lands_under, verbatim, via: self.via.clone() })
    }
}
