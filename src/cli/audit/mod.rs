mod answer;
mod apply;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Outcome;
use super::context::Context;
use super::gate::Gate;
use super::output::Output;
use super::planning::{Planning, Started};
use crate::job::Neighbours;
use crate::job::coverage::{self, Health};
use crate::project::{Project, Target, ci};
use crate::read::KnownSecrets;
use crate::runner::{self, Runner, SchemaFinder, Session};
use crate::snapshot::schema::ProviderSchemas;
use crate::snapshot::{Content, Snapshot};
use crate::store::Batch;
use answer::Answer;
use apply::{Apply, plan_of};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Right after an apply: plan again, and say whether it converged and if not, why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  terraform apply -json plan.bin > apply.jsonl
  tfflap audit --plan plan.bin --log apply.jsonl --settle 60s
  tfflap audit --recursive live/ --plan plans/
  tfflap audit infra/prod -- -var-file=prod.tfvars")]
pub struct Audit {
    /// The root module [default: the current directory]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Audit every root module or Terragrunt unit below DIR. --plan is then the directory that `--out-dir` or
    /// `--json-out-dir` wrote
    #[arg(long, short, conflicts_with_all = ["workspace", "log"])]
    recursive: bool,
    /// The workspace's name, if not that of the directory
    #[arg(long, short, value_name = "NAME")]
    workspace: Option<String>,
    /// The plan that was applied, as JSON or as it was saved, or `-`. Its variables are used again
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

/// One workspace, planned again after its apply.
struct Replanned {
    target: Target,
    apply: Apply,
    planned: Snapshot,
    schemas: ProviderSchemas,
    secrets: KnownSecrets,
}

impl Audit {
    pub(super) fn run(self) -> Outcome {
        let destinations = self.output.destinations()?;
        let Started { context, runner, init } = self.planning.start()?;
        self.gate.check(&context, false)?;
        let (store, mut warnings, mut errors) = (context.store()?, Vec::new(), Vec::new());
        let mut all = Vec::new();
        for (target, plan) in self.targets(&context.project, &mut warnings)? {
            let name = target.name.clone();
            match self.replan(&context, (&runner, init), target, plan.as_deref(), &mut warnings) {
                Ok(replanned) => all.push(replanned),
                Err(error) if self.recursive => errors.push(format!("{name}: {error}")),
                Err(error) => return Err(error),
            }
        }
        if all.is_empty() {
            return Err(errors.join("\n"));
        }
        let listings = all.iter().map(|each| store.listing(&each.target.name)).collect::<Result<Vec<_>, _>>()?;
        let mut gathered = context.gather(&listings)?;
        gathered.warnings.extend(warnings);
        gathered.errors.extend(errors);
        for (inputs, each) in gathered.workspaces.iter_mut().zip(&all) {
            gathered.secrets.merge(each.secrets.clone());
            inputs.schemas.extend(each.schemas.clone());
            (inputs.source, inputs.given) = (context.project.source_of(&each.target), each.target.given());
        }
        context.deepen(&Neighbours::add(store, &mut gathered)?, &mut gathered)?;
        let analysis = gathered.prepare(&context.catalog);
        let mut report = context.report(&analysis)?;
        report.cover(Some(coverage::tally(listings.iter().map(|listing| (listing, Health::Planned)))));
        let mut weighed = self.gate.weigh(&context, report, false)?;
        let findings = &weighed.report.findings;
        let answers: Vec<_> = all
            .iter()
            .filter_map(|each| Some(Answer::new(&each.target.name, &each.apply, plan_of(&each.planned)?, findings)))
            .collect();
        if self.gate.chosen(&context).is_none() {
            for finding in findings.iter().filter(|finding| answers.iter().all(|answer| answer.excuses(finding))) {
                weighed.failing.remove(&finding.id);
            }
        }
        weighed.report.audit = answer::tell_all(&answers, &analysis, &weighed.failing);
        self.gate.conclude(&context, weighed, &destinations)
    }

    /// Each with the plan that was applied there. A unit that has none in the directory was not part of the run.
    fn targets(&self, project: &Project, warnings: &mut Vec<String>) -> Result<Vec<(Target, Option<PathBuf>)>, String> {
        if !self.recursive {
            return Ok(vec![(
                project.one_target(self.directory.as_deref(), self.workspace.as_deref())?,
                self.plan.clone(),
            )]);
        }
        let top = self.directory.as_deref().unwrap_or(Path::new("."));
        let start = project.relative(top)?;
        let with_plan = |target: Target| {
            let Some(plans) = &self.plan else { return Some((target, None)) };
            let folder = plans.join(Path::new(&target.directory).strip_prefix(&start).ok()?);
            let file =
                ["tfplan.json", "tfplan.tfplan"].iter().find_map(|name| dunce::canonicalize(folder.join(name)).ok())?;
            Some((target, Some(file)))
        };
        let found: Vec<_> = project.targets_below(top, warnings)?.into_iter().filter_map(with_plan).collect();
        (!found.is_empty()).then_some(found).ok_or_else(|| {
            "there is no unit to audit. DIR is where `terragrunt run --all` ran, and --plan its --out-dir \
             or --json-out-dir"
                .to_owned()
        })
    }

    /// Records the apply and the plan after it.
    fn replan(
        &self,
        context: &Context,
        (runner, init): (&Runner, bool),
        target: Target,
        plan: Option<&Path>,
        warnings: &mut Vec<String>,
    ) -> Result<Replanned, String> {
        let store = context.store()?;
        let mut known = context.gather(&[store.listing(&target.name)?])?;
        known.secrets.spread(
            known.workspaces.iter_mut().flat_map(|inputs| &mut inputs.stored).map(|stored| &mut stored.snapshot),
        );
        let mut session = runner.session(&target, &known.secrets)?;
        let apply = Apply::read(plan, self.log.as_deref(), &mut session, init)?;
        let lineage = session.lineage();
        warnings.extend(apply.warnings.clone());
        let mut record = |snapshots| {
            let batch = Batch {
                workspace: target.name.clone(),
                directory: Some(target.directory.clone()),
                lineage: lineage.clone(),
                snapshots,
            };
            store.record(batch, &ci::provenance(&target.path), warnings)
        };
        let settle = self.settle.or(context.project.settings.settle).unwrap_or_default();
        let planned = settled_plan(&mut session, &apply, settle);
        let after = planned.as_ref().ok().and_then(plan_of);
        if after.is_some_and(|after| apply.is_of_another_state(after)) {
            return Err(format!(
                "--plan was not made for workspace {}: none of its objects is in that state. Check DIR and --workspace",
                target.name
            ));
        }
        record(apply.record(after))?;
        let planned = planned?;
        record(vec![planned.clone()])?;
        plan_of(&planned).ok_or("`show` gave no plan. Check --tool")?;
        let found = SchemaFinder::new(store).find(&session, &planned);
        warnings.extend(found.warning);
        warnings.extend(store.keep_schemas(&target.name, &found.schemas).err());
        let secrets = session.secrets;
        Ok(Replanned { target, apply, planned, schemas: found.schemas, secrets })
    }
}

/// Only the last of the plans counts.
fn settled_plan(session: &mut Session, apply: &Apply, settle: Duration) -> Result<Snapshot, String> {
    let mut snapshot = session.plan()?;
    let start = Instant::now();
    while plan_of(&snapshot).is_some_and(|plan| !apply.divide(plan).0.is_empty()) && start.elapsed() < settle {
        runner::pause(settle.saturating_sub(start.elapsed()).min(LONGEST_PAUSE));
        snapshot = session.plan()?;
    }
    if let Content::Plan(plan) = &mut snapshot.content {
        plan.context.follows_apply = true;
    }
    Ok(snapshot)
}
