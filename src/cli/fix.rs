use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::context::Context;
use super::input::Input;
use super::planning::TIME_LIMIT;
use super::{Exit, Outcome, output, trial};
use crate::diagnosis::fleet::Fleet;
use crate::fix::{self, Proof, Trial, account};
use crate::job::{Analysis, verifications};
use crate::project::Target;
use crate::report::finding::{Finding, Status};
use crate::report::fold::fold;
use crate::report::layout::{BOLD, PLAIN, Page};
use crate::report::wording::list;
use crate::runner::{self, Runner};

/// Print the fix as a patch; with --verify, prove it with a plan
#[derive(clap::Args)]
#[command(after_help = "\
The patch goes to standard output. The steps that must follow it, and why a finding has no patch, go to standard error.

Examples:
  tfflap fix plans/ --config . --verify > fix.patch && git apply fix.patch
  tfflap fix --store .tfflap --finding 7c1e9a --unsafe --keep aws_s3_bucket_policy.logs --write")]
pub struct Fix {
    /// Change the files, and print no patch
    #[arg(long)]
    write: bool,
    /// Also write the patches that give something up, such as a declared value; each says what
    #[arg(long = "unsafe")]
    allows_unsafe: bool,
    /// Only the finding whose id starts so, even if it raises no alarm, and those of the same line; may be repeated
    #[arg(long, value_name = "ID")]
    finding: Vec<String>,
    /// Only this owner's findings; may be repeated
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    /// Only this kind of remedy, such as ignore, write-live, move-out, merge, rename or make-once; may be repeated
    #[arg(long, value_name = "KIND")]
    remedy: Vec<String>,
    /// In a conflict, the resource that stays the owner; may be repeated
    #[arg(long, value_name = "ADDRESS")]
    keep: Vec<String>,
    /// Write a pull request's description to this file, in Markdown
    #[arg(long, value_name = "FILE")]
    describe: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    verifying: Verifying,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Verifying")]
struct Verifying {
    /// Plan each patch in a private copy, and withhold one that fails
    #[arg(long)]
    verify: bool,
    /// terraform, tofu, terragrunt, or a path
    #[arg(long, requires = "verify")]
    tool: Option<String>,
    /// Run `init` in the copy first
    #[arg(long, requires = "verify")]
    init: bool,
    /// The time limit of each command [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, requires = "verify")]
    timeout: Option<Duration>,
    /// Passed on to `plan`
    #[arg(last = true, value_name = "PLAN-ARGUMENT", requires = "verify")]
    arguments: Vec<String>,
}

impl Verifying {
    fn runner(&self, context: &Context) -> Result<Runner, String> {
        runner::catch_interrupts()?;
        let settings = &context.project.settings;
        let limit = self.timeout.or(settings.timeout).unwrap_or(TIME_LIMIT);
        Ok(Runner {
            tool: self.tool.clone(),
            default_tool: settings.tool.clone(),
            limit,
            arguments: self.arguments.clone(),
        })
    }
}

/// Those of the settings, and where the source of each other workspace was found.
fn targets(context: &Context, analysis: &Analysis) -> Result<Vec<Target>, String> {
    let mut targets = context.project.declared()?;
    let declared: BTreeSet<_> = targets.iter().map(|target| target.name.clone()).collect();
    for workspace in analysis.workspaces.iter().filter(|each| !declared.contains(&each.history.name)) {
        targets.extend(workspace.source.as_ref().map(|source| Target {
            name: workspace.history.name.clone(),
            directory: context.project.relative(&source.root).unwrap_or_else(|_| source.root.display().to_string()),
            path: source.root.clone(),
            terraform_workspace: None,
            declared: Default::default(),
        }));
    }
    Ok(targets)
}

impl Fix {
    pub(super) fn run(mut self) -> Outcome {
        let context = self.input.context()?;
        // A store knows where in the repository each workspace's source is.
        let by_default = context.store.as_ref().map(|_| context.project.shown(&context.project.root));
        let directory = self.input.config.clone().or(by_default).ok_or("a patch needs the source. Add --config DIR")?;
        self.input.config = Some(directory.clone());
        let analysis = self.input.gather(&context)?.0.prepare(&context.catalog);
        let mut report = context.bare_report(&analysis)?;
        context.keep_only(&self.owner, &mut report)?;
        if self.finding.is_empty() {
            context.leave_out_ignored(&mut report, false);
        }
        output::complain(&report.errors, &report.warnings);
        if !report.errors.is_empty() {
            return Err("no patch is made from a history that cannot be read whole".to_owned());
        }
        let findings = self.choose(&report.findings)?;
        let request = fix::Request {
            fleet: &Fleet::new(&analysis.workspaces, &context.catalog, &analysis.secrets),
            is_shown: !self.write,
            directory: &directory,
            declared_roots: &context.declared_roots(),
            allows_unsafe: self.allows_unsafe,
            kinds: &self.remedy,
            keeps: &self.keep,
        };
        let init = self.verifying.init || context.project.settings.init;
        let copy = || trial::Copy::new(&context, &analysis, &directory, self.verifying.runner(&context)?, init);
        let mut copy = self.verifying.verify.then(copy).transpose()?;
        let (changes, outcomes) = fix::plan(&findings, &request, copy.as_mut().map(|copy| copy as &mut dyn Trial))?;
        if runner::is_interrupted() {
            return Err("interrupted; nothing was changed".to_owned());
        }
        for (outcome, patch) in outcomes.iter().filter_map(|outcome| Some((outcome, outcome.patch.as_ref()?))) {
            let store = context.store.as_ref().filter(|_| patch.proof == Some(Proof::Verified));
            // A job that may only read the store still gets its patch.
            let noted = store.map(|store| verifications::mark(store, &outcome.finding.id, &patch.digest));
            output::complain(&[], &noted.and_then(Result::err).into_iter().collect::<Vec<_>>());
        }
        let targets = targets(&context, &analysis)?;
        if let Some(file) = &self.describe {
            std::fs::write(file, account::pull_request(&outcomes, &targets))
                .map_err(|error| format!("{}: cannot be written: {error}", file.display()))?;
        }
        let mut page = Page::default();
        if outcomes.is_empty() {
            let is_clear = report.is_complete() && report.hidden_problems().is_none();
            page.paragraph(
                0,
                PLAIN,
                &if is_clear { "There is no problem to fix.".to_owned() } else { report.headline() },
            );
            report.notices().iter().for_each(|line| page.paragraph(0, PLAIN, line));
        } else if !self.write {
            output::print_exactly(&changes.patch())?;
            if !changes.files().is_empty() && directory != Path::new(".") {
                page.paragraph(
                    0,
                    PLAIN,
                    &format!("The patch's paths are relative to {}, so apply it there.", directory.display()),
                );
            }
        } else if let written @ [_, ..] = &runner::deferring_interrupts(|| changes.write())?[..] {
            page.paragraph(0, BOLD, &format!("Changed {}.", list(written)));
        }
        let alarms = report.findings.iter().filter(|finding| finding.needs_action());
        let is_patched = |finding: &&Finding| {
            outcomes.iter().any(|outcome| outcome.finding.id == finding.id && outcome.patch.is_some())
        };
        account::terminal(
            &mut page,
            &outcomes,
            &targets,
            report.workspaces.len() > 1,
            fold(alarms.filter(|finding| !is_patched(finding))).len(),
        );
        output::print_aside(&page.text);
        Ok(if outcomes.is_empty() { Exit::of_report(&report, false) } else { Exit::Clean })
    }

    fn choose<'a>(&self, findings: &'a [Finding]) -> Result<Vec<&'a Finding>, String> {
        let named = |id: &String| match Finding::called(findings, id)
            .into_iter()
            .filter(|finding| finding.status != Status::Resolved)
            .collect::<Vec<_>>()[..]
        {
            [only] => Ok(only),
            [] => Err(format!("no active finding has the id {id}. `tfflap analyze` lists them")),
            _ => Err(format!("the ids of several findings start with {id}. Give more of it")),
        };
        let chosen: Vec<_> = match self.finding.is_empty() {
            true => findings.iter().filter(|finding| finding.needs_action()).collect(),
            false => with_those_of_the_same_lines(self.finding.iter().map(named).collect::<Result<_, _>>()?, findings),
        };
        let remedies = || chosen.iter().flat_map(|finding| &finding.remedies);
        if let Some(kind) = self.remedy.iter().find(|kind| remedies().all(|advice| advice.kind != *kind)) {
            let kinds: BTreeSet<_> = remedies().map(|advice| advice.kind).collect();
            return Err(format!("no finding has the remedy {kind}. They have: {}", Vec::from_iter(kinds).join(", ")));
        } else if let Some(address) =
            self.keep.iter().find(|address| remedies().all(|advice| advice.keeps.as_ref() != Some(address)))
        {
            return Err(format!("no remedy keeps {address}. Give the address of a resource that can own it all"));
        }
        Ok(chosen)
    }
}

/// An edit of a line changes every instance that it declares, and each of them needs its steps.
fn with_those_of_the_same_lines<'a>(mut named: Vec<&'a Finding>, all: &'a [Finding]) -> Vec<&'a Finding> {
    let lines = |finding: &'a Finding| finding.locations.iter().map(|place| (&finding.group, &place.path, place.line));
    let own: BTreeSet<_> = named.iter().copied().flat_map(lines).collect();
    let ids: BTreeSet<_> = named.iter().map(|finding| &finding.id).collect();
    let others = all.iter().filter(|finding| finding.needs_action() && !ids.contains(&finding.id));
    named.extend(others.filter(|finding| lines(finding).any(|line| own.contains(&line))));
    named
}
