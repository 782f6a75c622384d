//! One remedy as edits, with what must follow them and what a plan of them should show.

use super::refusal::Doubt;
use super::site::{Edit, Instance};
use super::steps::Step;
use crate::report::finding::Cause;
use crate::snapshot::{Path, Value};

#[derive(Default)]
pub struct Recipe {
    /// By the instance whose block they change. Every other instance of that block must need them too.
    pub edits: Vec<(Instance, Edit)>,
    /// Edits whose reach the recipe has checked itself.
    pub own_edits: Vec<Edit>,
    /// Paths to add to `ignore_changes`, which several findings may do to one block.
    pub ignores: Vec<Ignored>,
    /// Keys to leave out of a `for_each`, which several findings may also do to one block.
    pub dropped: Vec<(Instance, String)>,
    pub steps: Vec<Step>,
    /// What only a plan could tell. Without one, it is not written.
    pub doubt: Option<Doubt>,
    pub expected: Expected,
    /// In the place of the remedy's own words, where the source has decided how it is done.
    pub summary: Option<String>,
    pub gives_up: Option<String>,
}

/// What a plan of the patched source may show beside the roots' own changes.
#[derive(Default)]
pub struct Expected {
    /// The recurring change stays in the first plan, and goes with its apply.
    pub needs_apply: bool,
    /// They leave the state by a step, so a plan without that step would destroy or replace them.
    pub forgotten: Vec<Instance>,
    /// Blocks that are new, by their address within the module.
    pub new_blocks: Vec<String>,
    /// New instances that are to be imported by the plan, and not created.
    pub imported: Vec<Instance>,
    /// Values that an instance must declare at a path.
    pub declared: Vec<Declared>,
}

pub struct Ignored {
    pub instance: Instance,
    /// As it is written in the list.
    pub path: String,
    pub cause: Cause,
}

pub struct Declared {
    pub instance: Instance,
    pub path: Path,
    pub value: Value,
}
