//! Where an instance is declared, and what the latest run says of it.

use std::ops::Range;
use std::path::PathBuf;

use hcl_edit::Span;
use hcl_edit::structure::Block;

use super::refusal::Refusal;
use crate::compare;
use crate::diagnosis::fleet::InstanceId;
use crate::history::{History, Seen};
use crate::snapshot::{Address, Step, Value};
use crate::source::walk::span;
use crate::source::{Evaluated, Hop, Model, Node, Source, SourceFile, Written};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    /// Canonical, as all paths here are.
    pub file: PathBuf,
    pub start: usize,
    pub end: usize,
    pub text: String,
}

impl Edit {
    pub fn of(file: &SourceFile, (range, text): (Range<usize>, String)) -> Self {
        Self { file: file.path.clone(), start: range.start, end: range.end, text }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance {
    pub workspace: String,
    pub address: String,
}

pub struct Site<'a> {
    pub id: InstanceId,
    pub instance: Instance,
    pub address: &'a Address,
    pub source: &'a Source,
    pub model: &'a Model<'a>,
    pub file: &'a SourceFile,
    pub block: &'a Block,
    pub history: &'a History,
    /// That of its latest plan.
    pub run: usize,
    pub seen: &'a Seen,
    pub desired: &'a Value,
    /// In the latest snapshot; null if the object does not exist, and `None` if it was created and not seen since.
    pub live: Option<&'a Value>,
}

impl<'a> Site<'a> {
    pub fn edit(&self, range: Range<usize>, text: String) -> (Instance, Edit) {
        (self.instance.clone(), self.own_edit(range, text))
    }

    /// For a recipe that checks what else the edit reaches by itself.
    pub fn own_edit(&self, range: Range<usize>, text: String) -> Edit {
        Edit::of(self.file, (range, text))
    }

    pub fn text(&self, node: &impl Span) -> &'a str {
        &self.file.text[span(node)]
    }

    pub fn written(&self, edit: &compare::Edit) -> Result<Written<'a>, Refusal> {
        self.model.written(self.address, edit).ok_or_else(|| Refusal::NotInSource(self.address.to_string()))
    }

    /// Whether it is written in the instance's own block.
    pub fn holds(&self, node: &Node) -> bool {
        std::ptr::eq(node.file, self.file) && span(self.block).contains(&node.span().start)
    }

    /// The expression or block that has this value, if it is in the instance's own block.
    pub fn own(&self, value: &Evaluated<'a>) -> Option<Node<'a>> {
        value.node().filter(|node| self.holds(node)).cloned()
    }

    /// Whether a call of the instance's module, or a unit's inputs, give this value or could.
    pub fn is_callers(&self, value: &Evaluated) -> bool {
        let value = value.iteration().map_or(value, |(_, element)| element);
        let is_outer =
            |node: &Node| node.modules.len() < self.address.modules.len() || node.file.name.ends_with(".hcl");
        value.nodes().any(is_outer) || value.hops().any(|hop| matches!(hop, Hop::Omitted(node, _) if is_outer(node)))
    }

    /// Whether every version that may run this module is this one or later: the one that planned it, and all that
    /// `required_version` admits.
    pub fn is_at_least(&self, version: &str, modules: &[Step]) -> bool {
        let planned = self.history.runs.iter().rev().find_map(|run| run.plan.as_ref()?.version.as_deref());
        let required = (0..=modules.len()).rev().find_map(|depth| self.source.lowest_version(&modules[..depth]));
        planned.into_iter().chain(required.as_deref()).all(|own| natord::compare(own, version).is_ge())
    }

    /// That no other file has a say in its arguments.
    pub fn check_only_declaration(&self) -> Result<(), Refusal> {
        let address = self.address;
        match self.source.blocks(&address.modules, address.local()).len() {
            _ if self.source.has_gaps(&address.modules) => Err(Refusal::Unread(address.to_string())),
            2.. => Err(Refusal::Overridden(address.to_string())),
            _ => Ok(()),
        }
    }
}
