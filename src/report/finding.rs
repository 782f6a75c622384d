//! A problem as it is reported. These types are also the JSON report, so their fields are a promise.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::origin::Origin;
use crate::advice::{Cost, Cure, Safety};
use crate::diagnosis::terms::vocabulary;
use crate::snapshot::Provenance;
use crate::writers::{Declared, Trail, Writer};

pub use crate::diagnosis::terms::{Cause, Confidence, Status, Verdict};

vocabulary! {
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

vocabulary! {
    Novelty {
        New = "new",
        Ongoing = "ongoing",
        Resolved = "resolved",
    }
}

/// One root cause with all that it disturbs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// The same from run to run: as `latent` becomes `flip-flop`, as other attributes join in, and after a `moved`
    /// block.
    pub id: String,

    /// The ids that it would have in another window of the history, and its own.
    #[serde(skip)]
    pub keys: Vec<String>,
    /// The same for findings that are one problem to a person, such as those of one line that workspaces share.
    pub group: String,
    pub verdict: Verdict,
    pub cause: Cause,
    /// How sure it is of the cause.
    pub cause_confidence: Confidence,
    /// Causes that fit the evidence too.
    pub other_causes: Vec<OtherCause>,
    /// Causes that something seen contradicts.
    pub ruled_out: Vec<RuledOut>,
    /// How sure it is that the change recurs.
    pub confidence: Confidence,
    pub status: Status,
    pub title: String,
    /// Those of all its roots.
    pub owners: Vec<String>,
    pub cost: Cost,
    /// From the audit log, the likeliest first.
    pub writers: Vec<Writer>,
    pub declared_writers: Vec<Declared>,
    /// Where something outside may be the cause.
    pub audit_trail: Option<Trail>,
    /// For an alarm.
    pub began: Option<Origin>,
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
    /// The best remedy that the source can take, or else the best.
    pub fix: Fix,
    /// All that could be done, best first.
    pub remedies: Vec<Advice>,
    /// What would settle a doubt.
    pub next_step: Option<NextStep>,
    /// It looks like something done on purpose, such as an always-run trigger.
    pub deliberate: bool,
    /// The catalogue entry that describes it.
    pub catalog_entry: Option<String>,
    pub first_seen: Option<DateTime<Utc>>,
    pub last_seen: Option<DateTime<Utc>>,
    /// When it began, also where only a baseline remembers that.
    pub opened: Option<DateTime<Utc>>,
    /// For a resolved finding, the time of the run after the last that shows it.
    pub fixed: Option<DateTime<Utc>>,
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
    /// Whether this is the start of its id, or of one from another window.
    pub fn is_called(&self, start: &str) -> bool {
        [&self.id].into_iter().chain(&self.keys).any(|id| id.starts_with(start))
    }

    /// Those that an id or its start means. An id that one finding has today is no other's.
    pub fn called<'a>(findings: &'a [Finding], start: &str) -> Vec<&'a Finding> {
        let own: Vec<_> = findings.iter().filter(|finding| finding.id.starts_with(start)).collect();
        if own.is_empty() { findings.iter().filter(|finding| finding.is_called(start)).collect() } else { own }
    }

    /// An alarm that no run has shown to be over, although it may be mended.
    pub fn is_open_alarm(&self) -> bool {
        self.verdict.is_alarm() && self.status != Status::Resolved
    }

    /// An active alarm, however sure.
    pub fn is_problem(&self) -> bool {
        self.verdict.is_alarm() && self.status == Status::Active
    }

    /// No alarm, as the change has never been applied: the latest try failed.
    pub fn fails_to_apply(&self) -> bool {
        let mut latest = self.timelines.iter().filter_map(|timeline| timeline.rows.first()?.cells.last());
        !self.verdict.is_alarm() && self.status == Status::Active && latest.any(|cell| cell.failed)
    }

    /// An active alarm that is at least `likely`: what fails a job by default.
    pub fn needs_action(&self) -> bool {
        self.is_problem() && self.confidence != Confidence::Possible
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Subject {
    pub workspace: String,
    pub address: String,
    /// Top-level attributes; none where the whole object is meant.
    pub attributes: Vec<String>,
    /// For a root, from CODEOWNERS or the settings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<String>,
    /// The latest changes that the finding is about, for a patch.
    #[serde(skip)]
    pub edits: Vec<crate::compare::Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Location {
    pub workspace: String,
    /// Relative to the configuration directory.
    pub file: String,
    pub line: usize,
    /// That line, with anything that may be a secret left out.
    pub snippet: String,
    /// The file as the user would name it, from the current directory.
    #[serde(skip)]
    pub path: String,
    /// The position of the root that it belongs to.
    #[serde(skip)]
    pub root: usize,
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
    /// The apply log shows an error for it.
    pub failed: bool,
}

impl TimelineCell {
    pub fn outcome_sign(&self) -> &'static str {
        match () {
            () if self.applied => "✓",
            () if self.failed => "✗",
            () => "",
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ValueChange {
    pub address: String,
    pub attribute: String,
    /// From the live value to the planned one. Each line starts with `- `, `+ ` or two spaces.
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
    /// None where there is nothing to do.
    pub safety: Option<Safety>,
    /// `tfflap fix` writes it, with `--unsafe` if it is unsafe.
    pub has_patch: bool,
    /// When `tfflap fix --verify` proved this very patch, where a store has kept that.
    pub verified_at: Option<DateTime<Utc>>,
    /// A command must change the state before the patch is applied.
    #[serde(skip)]
    pub changes_state: bool,
    /// Tells one patch from another.
    #[serde(skip)]
    pub digest: String,
}

impl Fix {
    pub fn of(advice: &Advice) -> Self {
        Self {
            summary: advice.summary.clone(),
            warning: advice.warning.clone(),
            safety: Some(advice.safety),
            ..Self::default()
        }
    }

    /// How to get the patch, and whether a plan has proved it.
    pub fn patch_line(&self) -> Option<String> {
        let flag = if self.safety == Some(Safety::Unsafe) { " --unsafe" } else { "" };
        self.has_patch.then(|| match self.verified_at {
            Some(at) => format!("`tfflap fix{flag}` writes it. A plan verified it on {}.", at.date_naive()),
            None => format!("`tfflap fix{flag}` writes it. It is not verified: --verify tries it in a plan."),
        })
    }
}

/// One remedy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Advice {
    /// As `tfflap fix --remedy` takes it.
    pub kind: &'static str,
    pub safety: Safety,
    /// For a safe one, why nothing else changes.
    pub safe_because: Option<&'static str>,
    pub summary: String,
    /// What is given up, or could be lost.
    pub warning: Option<String>,
    /// The address that stays the owner, where it chooses one. `tfflap fix --keep` takes it.
    pub keeps: Option<String>,
    #[serde(skip)]
    pub cure: Cure,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NextStep {
    pub doubt: String,
    pub command: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OtherCause {
    pub cause: Cause,
    /// What would tell it from the first.
    pub tell: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RuledOut {
    pub cause: Cause,
    pub because: String,
}

pub fn ask_for_an_apply() -> NextStep {
    NextStep {
        doubt: "tfflap cannot tell whether this was ever applied. Pass --applied if every plan was applied before the next. Otherwise, the next time that you apply, run `tfflap audit` or keep the log beside the plans:"
            .to_owned(),
        command: "terraform apply -json plan.bin > apply.jsonl".to_owned(),
    }
}
