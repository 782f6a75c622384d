//! What is known of the apply: its plan and its log, where they were given.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use foldhash::{HashMap, HashSet};
use serde::de::IgnoredAny;

use crate::read;
use crate::runner::Session;
use crate::snapshot::configuration::{Expression, Module, Target};
use crate::snapshot::{Action, Address, Change, Content, Outcome, Plan, Snapshot};

pub struct Apply {
    plans: Vec<Snapshot>,
    logs: Vec<Snapshot>,
    /// From reading the two.
    pub warnings: Vec<String>,
}

impl Apply {
    /// Also makes the session ready to plan with the same variables.
    pub fn read(plan: Option<&Path>, log: Option<&Path>, session: &mut Session, init: bool) -> Result<Self, String> {
        let (mut plans, mut warnings) = (Vec::new(), Vec::new());
        let mut take = |file: &Path, session: &mut Session| {
            let is_plan = |content: &Content| matches!(content, Content::Plan(_));
            plans = snapshots(file, session, "a plan, which --plan takes", is_plan, &mut warnings)?;
            session.take_variables(file)
        };
        match plan.map(|file| session.rereadable(file)).transpose()? {
            // Only an initialised directory can show a saved plan.
            Some(file) if is_saved_plan(&file) => {
                session.prepare(init)?;
                take(&session.show(&file)?, session)?;
            }
            json => {
                json.iter().try_for_each(|file| take(file, session))?;
                session.prepare(init)?;
            }
        }
        let is_log = |content: &Content| matches!(content, Content::Log(_));
        let expected = "the output of `apply -json`, which --log takes";
        let logs = log.map(|file| snapshots(file, session, expected, is_log, &mut warnings));
        Ok(Self { plans, logs: logs.transpose()?.unwrap_or_default(), warnings })
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.plans.last().and_then(plan_of)
    }

    /// What the store is told. Without the plan, nothing may say that the latest stored one was applied.
    pub fn record(&self, after: Option<&Plan>) -> Vec<Snapshot> {
        let mut snapshots = [self.plans.clone(), self.logs.clone()].concat();
        for snapshot in &mut snapshots {
            match &mut snapshot.content {
                Content::Plan(plan) => plan.context.partial |= after.is_some_and(|after| self.was_targeted(after)),
                Content::Log(log) if self.plans.is_empty() => {
                    log.outcomes.retain(|_, each| *each != Outcome::Completed)
                }
                _ => {}
            }
        }
        if self.plans.is_empty() {
            snapshots.retain(|snapshot| matches!(&snapshot.content, Content::Log(log) if !log.outcomes.is_empty()));
        } else {
            snapshots.push(Snapshot::applied());
        }
        snapshots
    }

    pub fn failures(&self) -> Vec<&String> {
        let logs = (self.logs.iter())
            .filter_map(|snapshot| if let Content::Log(log) = &snapshot.content { Some(log) } else { None });
        let failed = logs.flat_map(|log| &log.outcomes).filter(|(_, outcome)| **outcome != Outcome::Completed);
        failed.map(|(address, _)| address).collect()
    }

    /// The addresses that the plan changed.
    pub fn changed(&self) -> HashSet<&str> {
        self.plan().into_iter().flat_map(changes).map(|change| change.address.as_str()).collect()
    }

    /// The changes of the next plan: those that the apply should have settled, and those that `-target` left out.
    pub fn divide<'a>(&self, after: &'a Plan) -> (Vec<&'a Change>, Vec<&'a Change>) {
        let Some(given) = self.plan().filter(|_| self.was_targeted(after)) else {
            return (changes(after).collect(), Vec::new());
        };
        let covered = covered(given);
        changes(after).partition(|change| covered.contains(&*change.address))
    }

    /// OpenTofu does not mark a targeted plan, but the next one may hold what a whole one could not have lacked.
    fn was_targeted(&self, after: &Plan) -> bool {
        let Some(given) = self.plan() else { return false };
        let covered = covered(given);
        let is_lacking = |change: &Change| {
            !covered.contains(&*change.address)
                && given.context.configuration.as_ref().is_some_and(|root| always_declares(root, &change.address))
        };
        given.context.partial || changes(after).any(is_lacking)
    }

    /// The two plans have addresses in common, and the objects that the first kept all have other ids in the second.
    pub fn is_of_another_state(&self, after: &Plan) -> bool {
        let now: HashMap<_, _> = after
            .changes
            .iter()
            .filter_map(|change| Some((&change.address, change.before.get("id").text()?)))
            .collect();
        let given = self.plan().into_iter().flat_map(|plan| &plan.changes);
        let kept = given.filter(|change| change.address.managed && change.action == Action::NoOp);
        let agree: Vec<bool> =
            kept.filter_map(|change| Some(change.before.get("id").text()? == *now.get(&change.address)?)).collect();
        !agree.is_empty() && !agree.contains(&true)
    }
}

pub fn plan_of(snapshot: &Snapshot) -> Option<&Plan> {
    if let Content::Plan(plan) = &snapshot.content { Some(plan) } else { None }
}

/// Of managed instances and of outputs.
fn changes(plan: &Plan) -> impl Iterator<Item = &Change> {
    let managed = plan.changes.iter().filter(|change| change.address.managed && change.action != Action::NoOp);
    managed.chain(&plan.outputs).map(|change| &**change)
}

fn covered(plan: &Plan) -> HashSet<&Address> {
    plan.changes.iter().chain(&plan.outputs).map(|change| &*change.address).collect()
}

/// Whether the configuration has the instance's block, and no `count` or `for_each` on the way that an apply can move.
fn always_declares(root: &Module, address: &Address) -> bool {
    let is_fixed = |repetition: &Expression, depth: usize| {
        repetition.references.iter().all(|reference| depth == 0 && matches!(reference.target, Target::Variable(_)))
    };
    let mut module = root;
    for (depth, step) in address.modules.iter().enumerate() {
        match module.calls.get(&step.name) {
            Some(call) if is_fixed(&call.block.repetition, depth) => module = &call.module,
            _ => return false,
        }
    }
    module.resources.get(address.local()).is_some_and(|block| is_fixed(&block.repetition, address.modules.len()))
}

fn snapshots(
    file: &Path,
    session: &mut Session,
    expected: &str,
    is_expected: impl Fn(&Content) -> bool,
    warnings: &mut Vec<String>,
) -> Result<Vec<Snapshot>, String> {
    let reading = read::read(&[file.to_owned()], &session.secrets.key);
    reading.errors.into_iter().try_for_each(Err)?;
    session.secrets.merge(reading.secrets);
    warnings.extend(reading.warnings);
    let snapshots: Vec<_> = reading.recordings.into_iter().flat_map(|recording| recording.snapshots).collect();
    if !snapshots.is_empty() && snapshots.iter().all(|snapshot| is_expected(&snapshot.content)) {
        Ok(snapshots)
    } else {
        Err(format!("{}: is not {expected}", file.display()))
    }
}

/// What `plan -out` writes: a zip archive, OpenTofu's encryption of one, or a bookmark for a plan in HCP Terraform.
fn is_saved_plan(file: &Path) -> bool {
    #[derive(serde::Deserialize)]
    struct Wrapper {
        encrypted_data: Option<IgnoredAny>,
        remote_plan_format: Option<IgnoredAny>,
    }
    let mut start = [0; 2];
    let is_zip = File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"PK";
    let wrapper = || serde_json::from_reader::<_, Wrapper>(BufReader::new(File::open(file).ok()?)).ok();
    is_zip || wrapper().is_some_and(|wrapper| wrapper.encrypted_data.or(wrapper.remote_plan_format).is_some())
}
