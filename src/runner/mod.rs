//! Runs terraform, tofu or terragrunt. Only `init`, `plan`, `show` and `state pull` are ever run, and no lock is taken.

mod message;
mod process;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::project::{Target, module};
use crate::read::{self, KnownSecrets, is_secret_name};
use crate::snapshot::{Content, Snapshot};
use process::End;

pub use process::{catch_interrupts, is_interrupted, pause};

/// A pipeline's usual flags, which would make a plan with changes read as a failure, or hide an error's message.
const DROPPED: [&str; 2] = ["detailed-exitcode", "json"];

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
    scratch: TempDir,
    pub secrets: KnownSecrets,
    variables: Vec<OsString>,
}

impl Runner {
    pub fn check_arguments(&self) -> Result<(), String> {
        match self.flags().find(|flag| {
            ["out", "destroy", "lock", "generate-config-out"].contains(flag)
                && !self.arguments.iter().any(|each| each == "-lock=false" && *flag == "lock")
        }) {
            Some(flag) => Err(format!(
                "-{flag} cannot be passed on: tfflap keeps its plans private, takes no lock and writes nothing"
            )),
            None => Ok(()),
        }
    }

    fn flags(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|argument| flag(argument))
    }

    /// `secrets` are those of the history, which an error message must not show.
    pub fn session<'a>(&'a self, target: &'a Target, secrets: &KnownSecrets) -> Result<Session<'a>, String> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch = builder
            .prefix("tfflap-")
            .tempdir()
            .map_err(|error| format!("no temporary directory can be made: {error}"))?;
        Ok(Session { runner: self, target, scratch, secrets: secrets.clone(), variables: Vec::new() })
    }

    fn program(&self, target: &Target) -> PathBuf {
        let by_content = target.path.join("terragrunt.hcl").is_file().then_some("terragrunt");
        let is_installed = |name: &&str| {
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                .any(|folder| folder.join(name).with_extension(std::env::consts::EXE_EXTENSION).is_file())
        };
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

fn flag(argument: &str) -> Option<&str> {
    argument.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}

impl Session<'_> {
    pub fn init(&self) -> Result<(), String> {
        self.run(
            "init",
            ["-input=false", "-no-color"]
                .into_iter()
                .chain(self.target.declared.init_args.iter().map(String::as_str))
                .map(OsString::from),
        )
        .map(drop)
    }

    pub fn plan(&mut self) -> Result<Snapshot, String> {
        let file = self.scratch.path().join("plan.bin");
        let fixed = [
            "-input=false".to_owned(),
            "-lock=false".to_owned(),
            "-no-color".to_owned(),
            format!("-out={}", file.display()),
        ];
        let var_files = self.target.declared.var_files.iter().map(|name| format!("-var-file={name}"));
        let passed_on =
            self.runner.arguments.iter().filter(|each| !flag(each).is_some_and(|name| DROPPED.contains(&name)));
        self.run(
            "plan",
            fixed
                .into_iter()
                .chain(var_files)
                .map(OsString::from)
                .chain(self.variables.clone())
                .chain(passed_on.map(OsString::from)),
        )?;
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
            plan.context.unrefreshed = self.runner.arguments.iter().any(|each| each == "-refresh=false");
            plan.context.partial |= self
                .runner
                .flags()
                .any(|flag| flag.starts_with("target") || flag.starts_with("exclude") || flag == "refresh-only");
        }
        Ok(snapshot)
    }

    /// Turns a binary plan into a private file of JSON, which the next call overwrites.
    pub fn show(&self, plan: &Path) -> Result<PathBuf, String> {
        self.run("show", ["-json".into(), std::path::absolute(plan).unwrap_or(plan.to_owned()).into()].into_iter())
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
        let ephemeral =
            module::directory(&self.target.path).map(|source| module::ephemeral_variables(&source)).unwrap_or_default();
        let values = plan["variables"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !ephemeral.contains(name))
            .map(|(name, variable)| (name.clone(), variable["value"].clone()));
        let file = self.scratch.path().join("same.tfvars.json");
        std::fs::write(&file, values.collect::<serde_json::Value>().to_string())
            .map_err(|error| format!("{}: cannot be written: {error}", file.display()))?;
        self.variables = vec![format!("-var-file={}", file.display()).into()];
        Ok(())
    }

    /// `None` where the state cannot be had or is empty, as some backends make up a lineage for an empty one.
    pub fn lineage(&self) -> Option<String> {
        let reading = read::read(&[self.run("state", ["pull".into()].into_iter()).ok()?], &self.secrets.key);
        match reading.recordings.into_iter().next()?.snapshots.pop()?.content {
            Content::State(state) if !state.resources.is_empty() => state.lineage,
            _ => None,
        }
    }

    /// Returns the file that holds the command's output.
    fn run(&self, verb: &str, arguments: impl Iterator<Item = OsString>) -> Result<PathBuf, String> {
        let (program, declared) = (self.runner.program(self.target), &self.target.declared);
        let [out, err] = ["out", "err"].map(|stream| self.scratch.path().join(format!("{verb}.{stream}")));
        let mut command = Command::new(&program);
        command.arg(verb).args(arguments).current_dir(&self.target.path);
        command.envs([
            ("TF_IN_AUTOMATION", "1"),
            ("TF_INPUT", "0"),
            ("TG_NON_INTERACTIVE", "true"),
            ("TG_TF_FORWARD_STDOUT", "true"),
            ("TG_LOG_CUSTOM_FORMAT", "%msg"),
            ("TG_NO_TIPS", "true"),
        ]);
        command.envs(&declared.env).envs(declared.terraform_workspace.iter().map(|name| ("TF_WORKSPACE", name)));
        let label = format!("`{} {verb}`", program.file_name().unwrap_or_default().display());
        let mut start =
            || process::run(command.stdout(File::create(&out)?).stderr(File::create(&err)?), self.runner.limit);
        match start()
            .map_err(|error| format!("{label} cannot be run: {error}. Install it, or choose another with --tool"))?
        {
            End::Exited(status) if status.success() => Ok(out),
            End::Exited(_) => {
                let output = std::fs::read(err).unwrap_or_default();
                Err(format!(
                    "{label} failed:\n{}",
                    message::scrub(&String::from_utf8_lossy(&output), &self.secrets, &self.given_values())
                ))
            }
            End::TimedOut => Err(format!(
                "{label} was stopped after {}. Raise --timeout",
                humantime::format_duration(self.runner.limit)
            )),
            End::Interrupted => Err("interrupted".to_owned()),
        }
    }

    fn given_values(&self) -> Vec<String> {
        let inherited =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let secret = inherited
            .chain(self.target.declared.env.clone())
            .filter(|(name, _)| name.starts_with("TF_VAR_") || (is_secret_name(name) && !name.ends_with("PWD")));
        let assigned = self.runner.arguments.iter().filter_map(|argument| {
            Some(argument.strip_prefix("-var=").unwrap_or(argument))
                .filter(|rest| !rest.starts_with('-'))?
                .split_once('=')
        });
        secret.map(|(_, value)| value).chain(assigned.map(|(_, value)| value.to_owned())).collect()
    }
}
