//! The options of the commands that run Terraform.

use std::path::PathBuf;
use std::time::Duration;

use super::context::Context;
use crate::runner::{self, Runner};
use crate::store::Access;

pub const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

#[derive(clap::Args)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    /// A directory or an s3:// URL [default: .tfflap]
    #[arg(long)]
    store: Option<String>,
    /// terraform, tofu, terragrunt, or a path [default: terragrunt where there is a terragrunt.hcl, else whichever is
    /// installed]
    #[arg(long)]
    tool: Option<String>,
    /// Run `init` first
    #[arg(long)]
    init: bool,
    /// The time limit of each command [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Say who writes, by this audit log: a file or a directory; may be repeated
    #[arg(long, value_name = "PATH")]
    audit_log: Vec<PathBuf>,
    /// More known conflicts; may be repeated
    #[arg(long, value_name = "FILE")]
    catalog: Vec<PathBuf>,
    /// Passed on to `plan`
    #[arg(last = true, value_name = "PLAN-ARGUMENT")]
    arguments: Vec<String>,
}

pub struct Started {
    pub context: Context,
    pub runner: Runner,
    /// Whether to run `init`.
    pub init: bool,
}

impl Planning {
    pub fn start(&self) -> Result<Started, String> {
        let context =
            Context::open(self.store.as_deref(), Some(Access::Write), &self.catalog)?.with_audit_logs(&self.audit_log);
        let settings = &context.project.settings;
        let limit = self.timeout.or(settings.timeout).unwrap_or(TIME_LIMIT);
        let runner = Runner {
            tool: self.tool.clone(),
            default_tool: settings.tool.clone(),
            limit,
            arguments: self.arguments.clone(),
        };
        runner::catch_interrupts()?;
        let init = self.init || settings.init;
        Ok(Started { context, runner, init })
    }
}
