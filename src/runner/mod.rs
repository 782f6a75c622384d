//! Runs terraform, tofu or terragrunt. Only `init`, `workspace list`, `plan`, `show`, `state pull` and
//! `providers schema` are ever run, and no lock is taken.

mod arguments;
mod backend;
mod copy;
mod environment;
pub mod hcp;
mod message;
mod planner;
mod preparation;
mod process;
mod saved;
mod schemas;
mod scratch;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::project::Target;
use crate::read::{self, KnownSecrets};
use crate::snapshot::{Content, Snapshot};
use arguments::Arguments;
use environment::Environment;
use message::{Failure, Reason};
use process::End;

pub use copy::PrivateCopy;
pub use planner::{Planned, Planner};
pub use process::{catch_interrupts, deferring_interrupts, is_interrupted, pause};
pub use schemas::{FoundSchemas, SchemaFinder};
pub use scratch::Scratch;

pub struct Runner {
    /// From the command line, which wins over a workspace's own.
    pub tool: Option<String>,
    pub default_tool: Option<String>,
    pub limit: Duration,
    /// For `plan`.
    pub arguments: Vec<String>,
}

/// One workspace's commands, with a private directory that is removed with them.
pub struct Session<'a> {
    runner: &'a Runner,
    target: &'a Target,
    environment: Environment<'a>,
    /// As flags.
    var_files: Vec<String>,
    arguments: Arguments,
    /// Variables that keep this workspace's backend from writing.
    overrides: Vec<(&'static str, OsString)>,
    scratch: Scratch,
    pub secrets: KnownSecrets,
}

impl Runner {
    /// Refuses the flags that would make this workspace's commands do more than read.
    pub fn check(&self, target: &Target) -> Result<(), String> {
        arguments::check_init(&Environment(target), &target.declared.init_args)?;
        Arguments::gather(&Environment(target), Vec::new(), &self.arguments).map(drop)
    }

    /// `secrets` are those of the history, which an error message must not show.
    pub fn session<'a>(&'a self, target: &'a Target, secrets: &KnownSecrets) -> Result<Session<'a>, String> {
        self.check(target)?;
        let environment = Environment(target);
        let var_files: Vec<_> = target.declared.var_files.iter().map(|name| format!("-var-file={name}")).collect();
        let arguments = Arguments::gather(&environment, var_files.clone(), &self.arguments)?;
        let (overrides, scratch) = (Vec::new(), Scratch::new()?);
        Ok(Session {
            runner: self,
            target,
            environment,
            var_files,
            arguments,
            overrides,
            scratch,
            secrets: secrets.clone(),
        })
    }

    /// Whether planning it writes to a plugin cache, which is not safe beside any other command that uses the cache.
    /// Terragrunt runs `init` unasked.
    fn fills_plugin_cache(&self, target: &Target, init: bool) -> bool {
        (init || self.is_terragrunt(target)) && Environment(target).has_plugin_cache()
    }

    fn is_terragrunt(&self, target: &Target) -> bool {
        self.program(target).file_name().is_some_and(|name| name.to_string_lossy().starts_with("terragrunt"))
    }

    fn program(&self, target: &Target) -> PathBuf {
        let by_content = target.path.join("terragrunt.hcl").is_file().then_some("terragrunt");
        let chosen =
            self.tool.as_deref().or(target.declared.tool.as_deref()).or(self.default_tool.as_deref()).or(by_content);
        let name =
            Path::new(chosen.or_else(|| ["terraform", "tofu"].into_iter().find(is_installed)).unwrap_or("terraform"));
        // The child runs in another directory.
        if name.components().count() > 1 {
            std::path::absolute(name).unwrap_or(name.to_owned())
        } else {
            name.to_owned()
        }
    }
}

fn is_installed(name: &&str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(name).with_extension(std::env::consts::EXE_EXTENSION).is_file())
}

impl Session<'_> {
    pub fn plan(&mut self) -> Result<Snapshot, String> {
        let file = self.scratch.path().join("plan.bin");
        let fixed =
            ["-input=false", "-lock=false", "-no-color", &format!("-out={}", file.display())].map(str::to_owned);
        let passed_on = self.runner.arguments.iter().filter(|word| !arguments::is_dropped(word));
        let words: Vec<_> = fixed.iter().chain(&self.var_files).chain(passed_on).cloned().collect();
        self.run(&["plan"], &words, self.selected())?;
        let reading = read::read(&[self.show(&file)?], &self.secrets.key);
        self.secrets.merge(reading.secrets);
        let mut snapshot = reading
            .recordings
            .into_iter()
            .flat_map(|recording| recording.snapshots)
            .next_back()
            .ok_or_else(|| reading.errors.join("\n"))?;
        // Old versions write no time, and OpenTofu does not mark a targeted plan.
        snapshot.time.get_or_insert_with(chrono::Utc::now);
        if let Content::Plan(plan) = &mut snapshot.content {
            plan.context.partial |= self.arguments.is_partial();
            plan.context.unrefreshed = self.arguments.is_unrefreshed();
        }
        Ok(snapshot)
    }

    /// Turns a saved plan into a private file of JSON, which the next call overwrites.
    pub fn show(&self, plan: &Path) -> Result<PathBuf, String> {
        let plan = std::path::absolute(plan).unwrap_or(plan.to_owned());
        Ok(self.query(&["show"], &["-json".to_owned(), plan.display().to_string()], self.selected())?)
    }

    /// A path that can be read more than once: standard input or a pipe is copied to a private file.
    pub fn rereadable(&self, path: &Path) -> Result<PathBuf, String> {
        if path.is_file() {
            return Ok(path.to_owned());
        }
        let copy = self.scratch.path().join("piped-plan");
        let fill = || match path.to_str() {
            Some("-") => io::copy(&mut io::stdin(), &mut File::create(&copy)?),
            _ => io::copy(&mut File::open(path)?, &mut File::create(&copy)?),
        };
        fill().map_err(|error| format!("{}: cannot be read: {error}", path.display()))?;
        Ok(copy)
    }

    /// Plans from now on with the variables that this JSON plan was made with.
    pub fn take_variables(&mut self, plan: &Path) -> Result<(), String> {
        let plan = read::clear_json(plan)?;
        // The plan holds their defaults, and not the values that they had.
        let ephemeral = crate::source::Directory::run_in(&self.target.path)
            .map(|module| module.ephemeral_variables())
            .unwrap_or_default();
        let values = plan["variables"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !ephemeral.contains(name))
            .map(|(name, variable)| (name.clone(), variable["value"].clone()));
        let file = self.scratch.path().join("same.tfvars.json");
        std::fs::write(&file, values.collect::<serde_json::Value>().to_string())
            .map_err(|error| format!("{}: cannot be written: {error}", file.display()))?;
        let reused = format!("-var-file={}", file.display());
        self.var_files.push(reused);
        self.arguments = Arguments::gather(&self.environment, self.var_files.clone(), &self.runner.arguments)?;
        Ok(())
    }

    /// `None` where the state cannot be had or is empty, as some backends make up a lineage for an empty one.
    pub fn lineage(&self) -> Option<String> {
        let state = self.query(&["state", "pull"], &[], self.selected()).ok()?;
        match read::read(&[state], &self.secrets.key).recordings.into_iter().next()?.snapshots.pop()?.content {
            Content::State(state) if !state.resources.is_empty() => state.lineage,
            _ => None,
        }
    }

    fn selected(&self) -> Option<&str> {
        self.target.terraform_workspace.as_deref()
    }

    /// OpenTofu needs them in every command: a backend, a module's source and a key may each be made of them.
    fn variables(&self) -> Vec<String> {
        self.arguments.variables()
    }

    /// Runs a command that takes variables in some tools and versions, and refuses them in others.
    fn query(&self, verb: &[&str], words: &[String], workspace: Option<&str>) -> Result<PathBuf, Failure> {
        match self.run(verb, &[&self.variables(), words].concat(), workspace) {
            Err(failure) if failure.is(Reason::TakesNoVariables) => self.run(verb, words, workspace),
            result => result,
        }
    }

    /// A query that later versions of Terragrunt pass on only after `run --`.
    fn forwarded_query(&self, verb: &[&str], words: &[String], workspace: Option<&str>) -> Result<PathBuf, Failure> {
        match self.query(verb, words, workspace) {
            Err(failure)
                if failure.is(Reason::NeedsRun)
                    || (self.runner.is_terragrunt(self.target) && failure.is(Reason::UnknownGlobalFlag)) =>
            {
                self.query(&[&["run", "--"], verb].concat(), words, workspace)
            }
            result => result,
        }
    }

    fn command(&self, verb: &[&str], words: &[String], workspace: Option<&str>) -> Command {
        let mut command = Command::new(self.runner.program(self.target));
        command.args(verb).args(words).current_dir(&self.target.path);
        self.environment.give_to(&mut command);
        command.envs(self.overrides.iter().cloned());
        command.envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        for variable in arguments::PLAN_VARIABLES {
            let kept = self.environment.get(variable).and_then(|value| arguments::without_dropped(&value));
            command.envs(kept.map(|value| (variable, value)));
        }
        // Terraform would add these to any command, and `show` would refuse those that are meant for `plan`.
        if !matches!(verb, ["plan" | "init"]) {
            command.env_remove("TF_CLI_ARGS");
        }
        command
    }

    /// Returns the file that holds the command's output.
    fn run(&self, verb: &[&str], words: &[String], workspace: Option<&str>) -> Result<PathBuf, Failure> {
        let mut command = self.command(verb, words, workspace);
        let [out, err] = ["out", "err"].map(|stream| self.scratch.path().join(format!("{}.{stream}", verb[0])));
        let program = Path::new(command.get_program()).file_name().unwrap_or_default();
        let label = format!("`{} {}`", program.display(), verb.join(" "));
        let mut start =
            || process::run(command.stdout(File::create(&out)?).stderr(File::create(&err)?), self.runner.limit);
        let message = match start() {
            Ok(End::Exited(status)) if status.success() => return Ok(out),
            Ok(End::Exited(_)) => {
                let output = std::fs::read(err).unwrap_or_default();
                return Err(Failure::of(
                    &label,
                    &String::from_utf8_lossy(&output),
                    &self.secrets,
                    &self.given_values(),
                ));
            }
            Ok(End::TimedOut) => {
                format!("{label} was stopped after {}. Raise --timeout", humantime::format_duration(self.runner.limit))
            }
            Ok(End::Interrupted) => "interrupted".to_owned(),
            Err(error) => format!("{label} cannot be run: {error}. Install it, or choose another with --tool"),
        };
        Err(Failure::plain(message))
    }

    fn given_values(&self) -> Vec<String> {
        let value = |flag: String| Some(flag.strip_prefix("-var=")?.split_once('=')?.1.to_owned());
        self.environment.secrets().chain(self.variables().into_iter().filter_map(value)).collect()
    }
}
