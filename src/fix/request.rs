//! What `fix` is asked for, and what it answers.

use std::path::{Path, PathBuf};

use super::refusal::Refusal;
use super::steps::Step;
use crate::diagnosis::fleet::Fleet;
use crate::report::finding::{Advice, Finding};

/// What a patch is made for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub fleet: &'a Fleet<'a>,
    /// The patch is to be shown, so it must hold no secret.
    pub is_shown: bool,
    /// No file outside it is changed.
    pub directory: &'a Path,
    /// The root module of each workspace that the settings declare, whether or not it is in view.
    pub declared_roots: &'a [PathBuf],
    pub allows_unsafe: bool,
    /// Only remedies of these kinds, if any are given.
    pub kinds: &'a [String],
    /// Where a remedy chooses a side, only those that keep one of these addresses, if it is a root.
    pub keeps: &'a [String],
}

/// What becomes of one finding.
pub struct Outcome<'a> {
    pub finding: &'a Finding,
    pub patch: Option<Patch>,
    /// The better remedies that were passed over, each with the reason.
    pub withheld: Vec<(&'a Advice, Refusal)>,
    /// It has no patch, and would have one with `--unsafe`.
    pub needs_unsafe: bool,
}

pub struct Patch {
    /// As this patch carries it out.
    pub advice: Advice,
    pub steps: Vec<Step>,
    /// The same for the same edits.
    pub digest: String,
    /// The new lines, and where they go.
    pub hcl: String,
    /// `None` if it was not tried.
    pub proof: Option<Proof>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    Verified,
    /// It does no harm, but the plan without it has no recurring change just now.
    NothingToCompare,
    /// It does no harm, but the recurring change goes only with its apply.
    NeedsApply,
}
