use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::context::Context;
use super::context::is_selected;
use super::gate::Gate;
use super::input::Recent;
use super::output::Output;
use super::planning::{Planning, Started};
use super::{Exit, Outcome, output};
use crate::job::coverage::{self, Health};
use crate::job::shards::Shard;
use crate::job::{Gathered, Neighbours, proposal};
use crate::project::{Project, Target, ci, survey};
use crate::runner::{Planned, Planner, SchemaFinder};
use crate::snapshot::Snapshot;
use crate::store::Batch;

const JOBS: usize = 4;
const DECLARE_IT: &str = "\nIts directory has variables or backend files that tfflap.toml does not name. `tfflap init` \
                          declares a workspace for each environment";

/// Plan each root module, record the plans and report: the nightly job
#[derive(clap::Args)]
#[command(after_help = "\
It never applies and takes no state lock. In a pull request's job it records nothing.

Examples:
  tfflap scan --recursive infra/ --init --advance-baseline --fail-on new
  tfflap scan --tool tofu --store s3://acme-tfflap/history -- -var-file=prod.tfvars")]
pub struct Scan {
    /// Root modules [default: those that tfflap.toml declares, or else the current directory]
    #[arg(value_name = "DIR")]
    directories: Vec<PathBuf>,
    /// Find the root modules below each DIR
    #[arg(long, short)]
    recursive: bool,
    /// Only this workspace (`*` matches anything); may be repeated
    #[arg(long, short, value_name = "NAME")]
    workspace: Vec<String>,
    /// How many to plan at a time [default: 4]
    #[arg(long, short, value_name = "N")]
    jobs: Option<usize>,
    /// Analyse the plans against the history without recording them, as for a pull request
    #[arg(long)]
    speculative: bool,
    /// Plan and record only the Ith of N parts of the fleet. `tfflap analyze` reports once all have ended
    #[arg(long, value_name = "I/N", conflicts_with_all = ["speculative", "Gate", "format", "output"])]
    shard: Option<Shard>,
    #[command(flatten)]
    recent: Recent,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

impl Scan {
    pub(super) fn run(self) -> Outcome {
        let destinations = self.output.destinations()?;
        let Started { context, runner, init } = self.planning.start()?;
        let is_speculative = self.speculative || ci::is_pull_request();
        self.gate.check(&context, is_speculative)?;
        let mut warnings = Vec::new();
        let (store, mut targets) = (context.store()?, self.targets(&context.project, &mut warnings)?);
        if let Some(shard) = self.shard {
            if is_speculative {
                return Err(
                    "a pull request's plans are not recorded, so a shard has nobody to hand them to. Use --workspace"
                        .to_owned(),
                );
            }
            let own = shard.start(store, targets.iter().map(|target| target.name.clone()).collect(), ci::round())?;
            targets.retain(|target| own.contains(&target.name));
        }
        targets.iter().try_for_each(|target| runner.check(target))?;
        let listings = targets.iter().map(|target| store.listing(&target.name)).collect::<Result<Vec<_>, _>>()?;
        let mut gathered = self.recent.window().load(store, &listings, &context.catalog)?;
        gathered.warnings.extend(warnings);
        gathered.secrets.spread(
            gathered.workspaces.iter_mut().flat_map(|inputs| &mut inputs.stored).map(|stored| &mut stored.snapshot),
        );
        for (inputs, target) in gathered.workspaces.iter_mut().zip(&targets) {
            (inputs.source, inputs.given) = (context.project.source_of(target), target.given());
        }
        let neighbours = self.shard.is_none().then(|| Neighbours::add(store, &mut gathered)).transpose()?;
        let planner = Planner {
            runner: &runner,
            secrets: &gathered.secrets.clone(),
            schemas: SchemaFinder::new(store),
            jobs: self.jobs.or(context.project.settings.jobs).unwrap_or(JOBS).max(1),
        };
        let mut results = planner.plan_all(&targets.iter().collect::<Vec<_>>(), |_| init)?;

        // A plan made in the middle of someone's apply shows a problem that is not there, so it is replaced.
        let doubted = newly_alarmed(&context, &gathered, &results);
        let again: Vec<_> =
            (0..targets.len()).filter(|at| results[*at].is_ok() && doubted.contains(&targets[*at].name)).collect();
        // A shared directory is still set to the backend of whichever workspace went last.
        let is_shared = |target: &Target| targets.iter().filter(|other| other.path == target.path).count() > 1;
        let doubted: Vec<_> = again.iter().map(|at| &targets[*at]).collect();
        for (at, result) in again.iter().zip(planner.plan_all(&doubted, |target| init && is_shared(target))?) {
            results[*at] = result;
        }

        let mut health = Vec::new();
        for ((inputs, target), result) in gathered.workspaces.iter_mut().zip(&targets).zip(results) {
            let recorded = ci::provenance(&target.path);
            let kept = result.and_then(|Planned { snapshot, lineage, found, secrets }| {
                gathered.secrets.merge(secrets);
                let batch = Batch {
                    workspace: target.name.clone(),
                    directory: Some(target.directory.clone()),
                    lineage,
                    snapshots: vec![snapshot.clone()],
                };
                if is_speculative || store.record(batch, &recorded, &mut gathered.warnings)? > 0 {
                    inputs.fresh.push(Snapshot { recorded: Some(Arc::new(recorded.clone())), ..snapshot });
                }
                gathered.warnings.extend(found.warning);
                if !is_speculative {
                    gathered.warnings.extend(store.keep_schemas(&target.name, &found.schemas).err());
                }
                inputs.schemas.extend(found.schemas);
                Ok(())
            });
            health.push(if kept.is_ok() { Health::Planned } else { Health::Failed });
            if let Err(error) = kept {
                let lacks_files = runner.arguments.is_empty() && survey::lacks_its_files(target);
                gathered.errors.push(format!("{}: {error}{}", target.name, if lacks_files { DECLARE_IT } else { "" }));
                // Neither that nor a mistyped TF_WORKSPACE may become a workspace that has failed in every later
                // report.
                let is_unheard_of = inputs.stored.is_empty()
                    && target.declared.name.is_empty()
                    && (lacks_files || target.terraform_workspace.is_some());
                gathered.errors.extend(
                    (!is_speculative && !is_unheard_of)
                        .then(|| store.record_failure(&target.name, &recorded).err())
                        .flatten(),
                );
            }
        }
        let Some(neighbours) = neighbours else {
            output::complain(&gathered.errors, &gathered.warnings);
            let planned = health.iter().filter(|health| **health == Health::Planned).count();
            output::print(&format!("{planned} of {} planned in this shard\n", targets.len()))?;
            return Ok(Exit::of(&gathered.errors, false));
        };
        context.deepen(&neighbours, &mut gathered)?;
        let analysis = gathered.prepare(&context.catalog);
        let mut report = context.report(&analysis)?;
        report.cover(Some(coverage::tally(listings.iter().zip(health))));
        let is_whole = self.workspace.is_empty() && (self.recursive || self.directories.is_empty());
        if !is_speculative {
            return self.gate.finish(&context, report, is_whole, &destinations);
        }
        let Some(changed) = proposal::changed_files(&context.project) else {
            return self.gate.finish(&context, report, is_whole, &destinations);
        };
        proposal::note_new_roots(&context.project, &changed, is_whole && !self.recursive, &mut report)?;
        let mut weighed = self.gate.weigh(&context, report, is_whole)?;
        proposal::keep_what_it_touches(&changed, &analysis, &mut weighed.report);
        weighed.failing.retain(|id| weighed.report.findings.iter().any(|finding| finding.id == *id));
        self.gate.conclude(&context, weighed, &destinations)
    }

    fn targets(&self, project: &Project, warnings: &mut Vec<String>) -> Result<Vec<Target>, String> {
        let mut targets = if self.directories.is_empty() { project.declared()? } else { Vec::new() };
        let here = (self.directories.is_empty() && (self.recursive || targets.is_empty())).then(|| PathBuf::from("."));
        for directory in self.directories.iter().chain(&here) {
            // A failure would be recorded, and would stay in every later report.
            let is_source = |name: &str| {
                [".tf", ".tofu", ".tf.json", ".tofu.json", ".hcl"].iter().any(|ending| name.ends_with(ending))
            };
            if !self.recursive
                && directory.read_dir().is_ok_and(|mut files| {
                    !files.any(|file| file.is_ok_and(|file| is_source(&file.file_name().to_string_lossy())))
                })
            {
                return Err(format!(
                    "{}: holds no configuration. Add --recursive to find the root modules below it",
                    directory.display()
                ));
            }
            targets.extend(if self.recursive {
                project.targets_below(directory, warnings)?
            } else {
                project.targets_in(directory)?
            });
        }
        let mut names = BTreeSet::new();
        targets.retain(|target| is_selected(&self.workspace, &target.name) && names.insert(target.name.clone()));
        if targets.is_empty() {
            Err(warnings.pop().unwrap_or("there is no root module to plan. Check DIR and --workspace".to_owned()))
        } else {
            Ok(targets)
        }
    }
}

/// The workspaces in which these plans raise an alarm that the history alone does not.
fn newly_alarmed(context: &Context, history: &Gathered, results: &[Result<Planned, String>]) -> BTreeSet<String> {
    let alarms = |gathered: Gathered| {
        gathered.prepare(&context.catalog).findings().into_iter().filter(|finding| finding.needs_action())
    };
    let mut with_plans = history.clone();
    for (inputs, result) in with_plans.workspaces.iter_mut().zip(results) {
        inputs.fresh.extend(result.iter().map(|planned| planned.snapshot.clone()));
        inputs.schemas.extend(result.iter().flat_map(|planned| planned.found.schemas.clone()));
    }
    let now: Vec<_> = alarms(with_plans).collect();
    let before: BTreeSet<_> =
        if now.is_empty() { BTreeSet::new() } else { alarms(history.clone()).map(|finding| finding.id).collect() };
    now.into_iter()
        .filter(|finding| !before.contains(&finding.id))
        .flat_map(|finding| finding.roots)
        .map(|root| root.workspace)
        .collect()
}
