//! What the diagnosis finds. These types are also the JSON report, so their fields are a promise.

use std::fmt;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use crate::snapshot::Provenance;

/// Declares an enum that prints as it is written in JSON.
macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize, JsonSchema)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.pad(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}

words! {
    /// What happens, worst first.
    Verdict {
        /// An apply removed what another resource declares, and no plan will restore it.
        Clobbered = "clobbered",
        /// Applies undo each other.
        FlipFlop = "flip-flop",
        /// The change is back after every apply, with no rival undoing it.
        Perpetual = "perpetual",
        /// Something outside keeps undoing the apply.
        RecurringDrift = "recurring-drift",
        /// The conflict or impure value is there, and has not bitten yet.
        Latent = "latent",
        /// One outside change, not yet reverted.
        Drift = "drift",
        /// Planned again and again, and not known to have been applied.
        Pending = "pending",
    }
}

words! {
    /// Why it happens.
    Cause {
        SharedOwnership = "shared-ownership",
        DuplicateOwner = "duplicate-owner",
        Normalization = "normalization",
        NotPersisted = "not-persisted",
        ImpureValue = "impure-value",
        AlternatingInput = "alternating-input",
        ExternalWriter = "external-writer",
        Unknown = "unknown",
    }
}

words! {
    /// How sure the verdict is, surest first.
    Confidence {
        /// Seen to recur after an apply that is known to have happened.
        Confirmed = "confirmed",
        Likely = "likely",
        Possible = "possible",
    }
}

words! {
    Status {
        Active = "active",
        /// The history shows that it stopped.
        Resolved = "resolved",
    }
}

words! {
    /// What a run planned for an instance, or what its state shows.
    Mark {
        Create = "create",
        Update = "update",
        Replace = "replace",
        Delete = "delete",
        Read = "read",
        Unchanged = "unchanged",
        Absent = "absent",
    }
}

words! {
    Novelty {
        New = "new",
        Ongoing = "ongoing",
        Resolved = "resolved",
    }
}

impl Verdict {
    pub fn is_alarm(self) -> bool {
        !matches!(self, Verdict::Drift | Verdict::Pending)
    }
}

/// One root cause with all that it disturbs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// The same from run to run, and as `latent` becomes `flip-flop`.
    pub id: String,
    pub verdict: Verdict,
    pub cause: Cause,
    pub confidence: Confidence,
    pub status: Status,
    pub title: String,
    /// The instances that cause the finding.
    pub roots: Vec<Subject>,
    /// Managed instances that change only as a consequence.
    pub affected: Vec<Subject>,
    pub locations: Vec<Location>,
    /// One for each workspace involved.
    pub timelines: Vec<Timeline>,
    pub values: Vec<ValueChange>,
    /// The edges from cause to effect.
    pub chain: Vec<ChainLink>,
    pub evidence: Vec<String>,
    /// How things stand after the latest run.
    pub now: Option<String>,
    pub why: String,
    pub fix: Fix,
    /// What would settle a doubt.
    pub next_step: Option<NextStep>,
    /// It looks like something done on purpose, such as an always-run trigger.
    pub deliberate: bool,
    /// The catalogue entry that describes it.
    pub catalog_entry: Option<String>,
    pub first_seen: Option<DateTime<Utc>>,
    pub last_seen: Option<DateTime<Utc>>,
    /// The commit and job of the first and of the latest run that show it, where a store has kept them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_recorded: Option<Provenance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_recorded: Option<Provenance>,
    /// How it stands against the baseline, if one was compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Novelty>,
}

impl Finding {
    /// An active alarm that is at least `likely`: what fails a job by default.
    pub fn needs_action(&self) -> bool {
        self.verdict.is_alarm() && self.status == Status::Active && self.confidence != Confidence::Possible
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Subject {
    pub workspace: String,
    pub address: String,
    /// Top-level attributes; none where the whole object is meant.
    pub attributes: Vec<String>,
    /// The latest changes that the finding is about, for a patch.
    #[serde(skip)]
    pub edits: Vec<super::diff::Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Location {
    pub workspace: String,
    /// Relative to the configuration directory.
    pub file: String,
    pub line: usize,
    /// That line, with anything that may be a secret left out.
    pub snippet: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Timeline {
    pub workspace: String,
    /// At most the 30 runs around the latest occurrence.
    pub runs: Vec<RunLabel>,
    /// At most 20 instances, roots first.
    pub rows: Vec<TimelineRow>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunLabel {
    /// From 1.
    pub number: usize,
    pub time: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TimelineRow {
    pub address: String,
    /// The part that the instance plays.
    pub note: Option<String>,
    /// One for each run.
    pub cells: Vec<TimelineCell>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct TimelineCell {
    pub mark: Mark,
    /// The change is known to have been applied.
    pub applied: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ValueChange {
    pub address: String,
    pub attribute: String,
    /// From live to wanted. Each line starts with `- `, `+ ` or two spaces.
    pub diff: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ChainLink {
    pub workspace: String,
    /// An instance, or a function call such as `timestamp()`.
    pub from: String,
    pub to: String,
    /// The locals, variables, outputs or meta-argument in between.
    pub via: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Fix {
    pub summary: String,
    /// Configuration to write.
    pub hcl: Option<String>,
    /// What could be lost by following the advice.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NextStep {
    pub doubt: String,
    pub command: String,
}
