use super::context::Context;
use super::{Exit, Outcome, output};
use crate::job::{baseline, repairs};
use crate::project::ci;
use crate::report::finding::{Finding, Verdict};
use crate::store::Access;

/// Say that what an apply removed for good (a `clobbered` finding) has been restored by hand
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfflap repaired 7c1e9a")]
pub struct Repaired {
    /// The finding's id, or its start
    #[arg(value_name = "FINDING-ID")]
    id: String,
    /// A directory or an s3:// URL [default: .tfflap]
    #[arg(long)]
    store: Option<String>,
}

impl Repaired {
    pub(super) fn run(self) -> Outcome {
        let context = Context::open(self.store.as_deref(), Some(Access::Read), &[])?;
        let mut findings = context.gather(&context.listings(&[])?)?.prepare(&context.catalog).findings();
        baseline::recognise(context.store()?, &mut findings)?;
        let findings = Finding::called(&findings, &self.id);
        match findings[..] {
            [finding] if finding.verdict == Verdict::Clobbered => {
                repairs::mark(context.store()?, finding, ci::provenance(&context.project.root))?;
                output::print(&format!(
                    "{} is marked repaired. It returns if an apply is about to remove the same again.\n",
                    finding.id
                ))?;
                Ok(Exit::Clean)
            }
            [finding] => Err(format!(
                "{} is {}, which resolves by itself once the plans settle. To silence it, add an [[ignore]] to \
                 tfflap.toml",
                finding.id, finding.verdict
            )),
            [] => Err(format!("no finding has the id {}. `tfflap analyze` lists them", self.id)),
            _ => Err(format!("the ids of several findings start with {}. Give more of it", self.id)),
        }
    }
}
