use std::io::IsTerminal;

use super::input::Input;
use crate::job::Analysis;

use super::{Exit, Outcome, output};
use crate::history::History;
use crate::report::finding::Finding;
use crate::report::{self, explanation, wording, words};

/// Tell one resource's story, run by run
#[derive(clap::Args)]
#[command(after_help = "\
With a single plan, --applied means: I have already applied this, and it is back.

Examples:
  tfflap explain - --applied              then paste the plan, or a part of it
  tfflap explain aws_security_group.web plans/
  tfflap explain 'module.app[\"eu\"].aws_instance.web' plan.json --applied
  tfflap explain 7c1e9a plans/")]
pub struct Explain {
    /// A resource's address, optionally after `WORKSPACE:`, or the start of a finding's id. Leave it out for one plan
    /// or paste
    #[arg(value_name = "ADDRESS-OR-FINDING-ID")]
    target: String,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// A bug report for the provider's tracker
    #[value(alias = "md")]
    Markdown,
}

impl Explain {
    pub(super) fn run(mut self) -> Outcome {
        let is_a_path = self.target == "-"
            || (self.input.paths.is_empty() && std::path::Path::new(&self.target).exists() && !self.input.has_store());
        let target = if is_a_path {
            self.input.paths.insert(0, self.target.clone().into());
            None
        } else {
            Some(&*self.target)
        };
        if self.target == "-" && std::io::stdin().is_terminal() {
            output::print_aside("Paste the plan, then Ctrl-D.\n");
        }
        let context = self.input.context()?;
        let mut loaded = self.input.gather_about(&context, &self.target)?.prepare(&context.catalog);
        let histories = loaded.workspaces.iter_mut().map(|workspace| &mut workspace.history);
        let is_alone =
            self.input.applied && histories.map(History::assume_back).filter(|is_alone| *is_alone).count() > 0;
        if is_alone && target.is_some() {
            let note =
                "run 2 is this one plan again, on your word that it is back, so the cause is only the probable one";
            loaded.warnings.push(note.to_owned());
        }
        let mut report = context.bare_report(&loaded)?;
        output::complain(&report.errors, &report.warnings);
        let evidence = loaded.evidence();
        let changing = || {
            let ids =
                evidence.ids().filter(|id| evidence.address(*id).managed && !evidence.changes(*id).steps.is_empty());
            Ok(words::explain_all(
                &evidence,
                &report.findings,
                &Vec::from_iter(ids.map(|id| evidence.address(id).to_string())),
            ))
        };
        let resources = target
            .map_or_else(changing, |target| words::explain(&evidence, &report.findings, target))
            .map_err(|similar| {
                let hint = match similar.is_empty() {
                    true => "`tfflap analyze` lists the findings".to_owned(),
                    false => format!("Similar: {}", wording::list(similar)),
                };
                format!("no resource or finding is called {}. {hint}", self.target)
            })?;
        if target.is_none() && resources.is_empty() && !report.is_complete() {
            return Err(
                "no change could be read. Paste a resource's block as Terraform 0.12 or later prints it".to_owned()
            );
        }
        report.findings.retain(|finding| resources.iter().any(|resource| resource.findings.contains(&finding.id)));
        context.enrich(&mut report, &loaded);
        let findings = report.findings;
        output::print(&match self.format {
            Format::Markdown => bug_reports(&findings, &loaded)?,
            Format::Text if target.is_none() && (is_alone || resources.is_empty()) => {
                explanation::render_paste(&resources, &findings)
            }
            Format::Text => explanation::render(&resources, &findings, loaded.workspaces.len() > 1),
            Format::Json => {
                report::json(&serde_json::json!({ "schema_version": 1, "resources": resources, "findings": findings }))
            }
        })?;
        Ok(Exit::of(&report.errors, findings.iter().any(Finding::needs_action)))
    }
}

fn bug_reports(findings: &[Finding], analysis: &Analysis) -> Result<String, String> {
    let of_finding = |finding: &Finding| {
        let workspace = analysis.workspaces.iter().find(|each| each.history.name == finding.roots[0].workspace)?;
        let locked =
            |provider: &str| Some(crate::source::locked_provider(&workspace.source.as_ref()?.root, provider)?.0);
        report::bug_report::render(finding, &workspace.history, locked)
    };
    let reports: Vec<_> = findings.iter().filter_map(of_finding).collect();
    (!reports.is_empty()).then(|| reports.join("\n")).ok_or_else(|| {
        "a bug report is for the causes provider-bug and not-persisted, and this has neither. Leave out --format"
            .to_owned()
    })
}
