use super::input::Input;
use super::output::TextOrJson;
use super::{Exit, Outcome, output};
use crate::history::History;
use crate::report::finding::Finding;
use crate::report::{self, explanation, wording, words};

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
        let mut loaded = self.input.gather_about(&context, &self.target)?.prepare(&context.catalog);
        let histories = loaded.workspaces.iter_mut().map(|workspace| &mut workspace.history);
        if self.input.applied && histories.map(History::assume_back).filter(|is_alone| *is_alone).count() > 0 {
            let note =
                "run 2 is this one plan again, on your word that it is back, so the cause is only the probable one";
            loaded.warnings.push(note.to_owned());
        }
        let mut report = context.bare_report(&loaded)?;
        output::complain(&report.errors, &report.warnings);
        let resources = words::explain(&loaded.evidence(), &report.findings, &self.target).map_err(|similar| {
            let hint = match similar.is_empty() {
                true => "`tfflap analyze` lists the findings".to_owned(),
                false => format!("Similar: {}", wording::list(similar)),
            };
            format!("no resource or finding is called {}. {hint}", self.target)
        })?;
        report.findings.retain(|finding| resources.iter().any(|resource| resource.findings.contains(&finding.id)));
        context.enrich(&mut report, &loaded);
        let findings = report.findings;
        output::print(&match self.format {
            TextOrJson::Text => explanation::render(&resources, &findings, loaded.workspaces.len() > 1),
            TextOrJson::Json => {
                report::json(&serde_json::json!({ "schema_version": 1, "resources": resources, "findings": findings }))
            }
        })?;
        Ok(Exit::of(&report.errors, findings.iter().any(Finding::needs_action)))
    }
}
