use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Outcome;
use super::gate::Gate;
use super::output::Output;
use super::planning::Planning;
use crate::diagnosis::finding::{Mark, Verdict};
use crate::diagnosis::{self, wording};
use crate::job::Analysis;
use crate::job::coverage::{self, Health};
use crate::project::ci;
use crate::read;
use crate::report::standing::{self, Remaining};
use crate::runner::{self, Session};
use crate::snapshot::{self, Action, Change, Content, Snapshot};
use crate::store::Batch;

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Right after an apply: plan again, and say whether it converged and if not, why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  terraform apply -json plan.bin > apply.jsonl
  tfflap audit --plan plan.bin --log apply.jsonl --settle 60s
  tfflap audit infra/prod -- -var-file=prod.tfvars")]
pub struct Audit {
    /// The root module [default: the current directory]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// The workspace's name, if not that of the directory
    #[arg(long, short, value_name = "NAME")]
    workspace: Option<String>,
    /// The plan that was applied, as JSON or binary, or `-`. Its variables are used again
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The output of `apply -json`
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// While changes remain, keep planning for this long, as an API may lag [default: 0s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    settle: Option<Duration>,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

impl Audit {
    pub(super) fn run(self) -> Outcome {
        let destinations = self.output.destinations()?;
        let (context, runner, init) = self.planning.start()?;
        self.gate.check(&context, false)?;
        let (store, target) =
            (context.store()?, context.project.one_target(self.directory.as_deref(), self.workspace.as_deref())?);
        let mut known = context.gather(&[store.shelf(&target.name)?])?;
        known
            .secrets
            .spread(known.strands.iter_mut().flat_map(|strand| &mut strand.stored).map(|stored| &mut stored.snapshot));
        let mut session = runner.session(&target, &known.secrets)?;
        session.prepare(init)?;
        let (lineage, mut warnings) = (session.lineage(), Vec::new());
        let mut record = |snapshots| {
            let batch = Batch {
                workspace: target.name.clone(),
                directory: Some(target.directory.clone()),
                lineage: lineage.clone(),
                snapshots,
            };
            store.record(batch, &ci::provenance(&target.path), &mut warnings)
        };
        let apply = self.read_the_apply(&mut session)?;
        let failed = failures(&apply);
        let applied: Vec<String> = apply.iter().flat_map(changes).map(|change| change.address.to_string()).collect();
        let after = settled_plan(&mut session, self.settle.or(context.project.settings.settle).unwrap_or_default());
        if after.as_ref().is_ok_and(|after| apply.iter().any(|given| is_of_another_state(given, after))) {
            return Err(format!(
                "--plan was not made for workspace {}: none of its objects is in that state. Check DIR and --workspace",
                target.name
            ));
        }
        record(apply)?;
        let after = after?;
        let remaining: Vec<String> = changes(&after).map(|change| change.address.to_string()).collect();
        record(vec![after])?;

        let shelves = [store.shelf(&target.name)?];
        let mut gathered = context.gather(&shelves)?;
        gathered.secrets = session.secrets;
        gathered.warnings = warnings;
        gathered.strands[0].source = context.project.source_of(&target);
        let analysis = gathered.prepare(&context.catalog);
        let mut report = context.report(&analysis)?;
        let has_clobbered =
            report.findings.iter().any(|finding| finding.verdict == Verdict::Clobbered && finding.needs_action());
        let mut audit = self.answer(&analysis, &remaining, &failed, has_clobbered);
        if self.plan.is_some() && !remaining.is_empty() && remaining.iter().all(|address| !applied.contains(address)) {
            audit.answer += " The plan that was applied did not change what remains, as after -target or where \
                             another resource undoes it.";
        }
        report.audit = Some(audit);
        report.coverage = Some(coverage::tally([(&shelves[0], Health::Planned)]));
        self.gate.finish(&context, report, false, &destinations)
    }

    /// The plan and log that were given, and the word that there was an apply.
    fn read_the_apply(&self, session: &mut Session) -> Result<Vec<Snapshot>, String> {
        let plan = self.plan.as_deref().map(|file| session.rereadable(file)).transpose()?;
        let plan = plan.map(|file| if is_binary(&file) { session.show(&file) } else { Ok(file) }).transpose()?;
        let mut snapshots = Vec::new();
        for (file, is_plan) in plan.iter().zip([true]).chain(self.log.iter().zip([false])) {
            let reading = read::read(std::slice::from_ref(file), &session.secrets.key);
            reading.errors.into_iter().try_for_each(Err)?;
            session.secrets.merge(reading.secrets);
            for snapshot in reading.recordings.into_iter().flat_map(|recording| recording.snapshots) {
                match (&snapshot.content, is_plan) {
                    (Content::Plan(_), true) | (Content::Log(_), false) => snapshots.push(snapshot),
                    (_, true) => return Err(format!("{}: is not a plan, which --plan takes", file.display())),
                    (_, false) => {
                        return Err(format!(
                            "{}: is not the output of `apply -json`, which --log takes",
                            file.display()
                        ));
                    }
                }
            }
        }
        plan.iter().try_for_each(|file| session.take_variables(file))?;
        snapshots.push(Snapshot::applied());
        Ok(snapshots)
    }

    fn answer(
        &self,
        analysis: &Analysis,
        remaining: &[String],
        failed: &[String],
        has_clobbered: bool,
    ) -> standing::Audit {
        let explanations = diagnosis::explain_all(&analysis.workspaces, analysis.catalog, &analysis.secrets, remaining);
        let mut answer = match (remaining.len(), has_clobbered) {
            (0, false) => "Converged: the plan after the apply is empty.".to_owned(),
            (0, true) => "The plan after the apply is empty, but it hides something that an apply removed.".to_owned(),
            (number, _) => {
                format!("Not converged: the plan after the apply still has {}.", wording::count(number, "change"))
            }
        };
        if !failed.is_empty() {
            answer += &format!(" The log says that the apply failed for {}.", wording::list(failed));
        }
        let not_checked = self.plan.is_none().then(|| {
            "Without --plan, tfflap could not check what the apply removed, or whether a change that remains was part \
             of it, and did not reuse its variables."
                .to_owned()
        });
        let remaining: Vec<_> = explanations
            .into_iter()
            .map(|each| Remaining {
                mark: each.runs.last().map_or(Mark::Update, |run| run.mark),
                address: each.address,
                reading: each.reading,
            })
            .collect();
        standing::Audit {
            converged: remaining.is_empty(),
            answer,
            remaining,
            not_checked: not_checked.into_iter().collect(),
        }
    }
}

/// A saved plan is a zip archive.
fn is_binary(file: &Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"PK"
}

/// The two plans have addresses in common, and the objects that the first kept all have other ids in the second.
fn is_of_another_state(given: &Snapshot, after: &Snapshot) -> bool {
    let (Content::Plan(given), Content::Plan(after)) = (&given.content, &after.content) else { return false };
    let now: foldhash::HashMap<_, _> =
        after.changes.iter().filter_map(|change| Some((&change.address, change.before.get("id").text()?))).collect();
    let kept = given.changes.iter().filter(|change| change.address.managed && change.action == Action::NoOp);
    let agree: Vec<bool> =
        kept.filter_map(|change| Some(change.before.get("id").text()? == *now.get(&change.address)?)).collect();
    !agree.is_empty() && !agree.contains(&true)
}

fn failures(apply: &[Snapshot]) -> Vec<String> {
    let logs =
        apply.iter().filter_map(|snapshot| if let Content::Log(log) = &snapshot.content { Some(log) } else { None });
    let failed = logs.flat_map(|log| &log.outcomes).filter(|(_, outcome)| **outcome != snapshot::Outcome::Completed);
    failed.map(|(address, _)| address.clone()).collect()
}

fn changes(snapshot: &Snapshot) -> impl Iterator<Item = &Change> {
    let all = if let Content::Plan(plan) = &snapshot.content { &plan.changes[..] } else { &[] };
    all.iter().map(|change| &**change).filter(|change| change.address.managed && change.action != Action::NoOp)
}

/// Only the last of the plans counts.
fn settled_plan(session: &mut Session, settle: Duration) -> Result<Snapshot, String> {
    let mut plan = session.plan()?;
    let start = Instant::now();
    while changes(&plan).next().is_some() && start.elapsed() < settle {
        runner::pause(settle.saturating_sub(start.elapsed()).min(LONGEST_PAUSE));
        plan = session.plan()?;
    }
    Ok(plan)
}
