use super::input::Input;
use super::output::TextOrJson;
use super::{Exit, Outcome, output};
use crate::diagnosis::finding::Finding;
use crate::diagnosis::{self, wording};
use crate::report::{self, explanation};
use crate::snapshot::{Content, Snapshot};

/// Tell one resource's story, run by run
#[derive(clap::Args)]
#[command(after_help = "\
With a single plan, --applied means: I have already applied this, and it is back.

Examples:
  tfflap explain aws_security_group.web plans/
  tfflap explain 'module.app[\"eu\"].aws_instance.web' plan.json --applied
  tfflap explain 7c1e9a plans/")]
pub struct Explain {
    /// A resource's address, optionally after `WORKSPACE:`, or the start of a finding's id
    #[arg(value_name = "ADDRESS-OR-FINDING-ID")]
    target: String,
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    input: Input,
}

impl Explain {
    pub(super) fn run(self) -> Outcome {
        let context = self.input.context()?;
        let (mut gathered, _) = self.input.gather(&context)?;
        // A lone plan that was applied and is back makes two runs.
        for strand in gathered.strands.iter_mut().filter(|strand| self.input.applied && strand.stored.is_empty()) {
            if let [Snapshot { content: Content::Plan(_), .. }] = &strand.fresh[..] {
                strand.fresh.extend_from_within(..);
                gathered.warnings.push(
                    "run 2 is this one plan again, on your word that it is back, so the cause is only the probable one"
                        .to_owned(),
                );
            }
        }
        let mut loaded = gathered.prepare(&context.catalog);
        output::complain(&loaded.errors, &loaded.warnings);
        let (resources, mut findings) =
            diagnosis::explain(&loaded.workspaces, loaded.catalog, &loaded.secrets, &self.target).map_err(
                |similar| {
                    let hint = if similar.is_empty() {
                        "`tfflap analyze` lists the findings".to_owned()
                    } else {
                        format!("Similar: {}", wording::list(similar))
                    };
                    format!("no resource or finding is called {}. {hint}", self.target)
                },
            )?;
        context.illustrate(&mut findings, &loaded);
        context.note_repairs(&mut findings, &mut loaded.errors)?;
        output::print(&match self.format {
            TextOrJson::Text => explanation::render(&resources, &findings, loaded.workspaces.len() > 1),
            TextOrJson::Json => {
                report::json(&serde_json::json!({ "schema_version": 1, "resources": resources, "findings": findings }))
            }
        })?;
        Ok(Exit::of(&loaded.errors, findings.iter().any(Finding::needs_action)))
    }
}
