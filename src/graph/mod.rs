//! The dependency graph of one configuration. Edges lead from a value to what it is made of.

mod build;
mod trace;

use foldhash::HashMap;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::snapshot::configuration::{ImpureCall, Reference};

pub use trace::{Origin, Trace};

/// Meta-arguments are nodes like any other argument.
pub const DEPENDS_ON: &str = "depends_on";
pub const REPLACE_TRIGGERED_BY: &str = "replace_triggered_by";
pub const REPETITION: &str = "for_each";
/// Stands for a block's provider configuration, whose settings can reach its attributes.
const PROVIDER: &str = "provider";

pub struct Graph {
    graph: DiGraph<Node, Link>,
    /// By label: `module.a.local.x`, `module.a.var.x`, `module.a.output.x` or `module.a.type.name.argument`.
    nodes: HashMap<String, NodeIndex>,
}

struct Node {
    label: String,
    kind: NodeKind,
    impure_calls: Vec<ImpureCall>,
    /// Its expression calls something that cannot be seen into.
    is_opaque: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum NodeKind {
    /// An argument, output, local or module input whose expression is known.
    Value,
    /// A local that only the source would define.
    Opaque,
    RootVariable,
    Resource,
    /// Every resource of a module, as `depends_on` can name them.
    Module,
}

struct Link {
    reference: Reference,
    /// How many modules deep the referring expression stands.
    depth: usize,
}
