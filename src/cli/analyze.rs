use super::input::Input;
use super::output::Output;
use super::{Exit, Outcome};
use crate::diagnosis::finding::Finding;

/// Find what never settles in consecutive plans, states and apply logs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfflap analyze plans/ --config infra/
  terraform show -json plan.bin | tfflap analyze - --config .
  tfflap analyze plans/ --format json")]
pub struct Analyze {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
}

impl Analyze {
    pub(super) fn run(self) -> Outcome {
        let destinations = self.output.destinations()?;
        let report = self.input.load()?.report();
        destinations.write(&report)?;
        Ok(Exit::of(&report.errors, report.findings.iter().any(Finding::needs_action)))
    }
}
