use super::input::Input;
use super::{Exit, Outcome, output};
use crate::fix;
use crate::report::finding::{Finding, Status};
use crate::report::layout::{BOLD, GREEN, PLAIN, Page, YELLOW};
use crate::report::wording::list;

/// Print the fix as a patch, where it is safe to make by machine
#[derive(clap::Args)]
#[command(after_help = "\
The patch goes to standard output. The steps that must follow it, and why a finding has no patch, go to standard error.

Examples:
  tfflap fix plans/ --config . > fix.patch && git apply fix.patch
  tfflap fix --store .tfflap --config . --finding 7c1e9a --write")]
pub struct Fix {
    /// Change the files, and print no patch
    #[arg(long)]
    write: bool,
    /// Also write the patches that stop enforcing a declared value
    #[arg(long = "unsafe")]
    allows_unsafe: bool,
    /// Only the finding whose id starts so, even if it raises no alarm; may be repeated
    #[arg(long, value_name = "ID")]
    finding: Vec<String>,
    #[command(flatten)]
    input: Input,
}

impl Fix {
    pub(super) fn run(mut self) -> Outcome {
        let context = self.input.context()?;
        // A store knows where in the repository each workspace's source is.
        let by_default = context.store.as_ref().map(|_| context.project.shown(&context.project.root));
        let directory = self.input.config.clone().or(by_default).ok_or("a patch needs the source. Add --config DIR")?;
        self.input.config = Some(directory.clone());
        let analysis = self.input.gather(&context)?.0.prepare(&context.catalog);
        let mut report = context.report(&analysis)?;
        if self.finding.is_empty() {
            context.leave_out_ignored(&mut report, false);
        }
        output::complain(&report.errors, &report.warnings);
        if !report.errors.is_empty() {
            return Err("no patch is made from a history that cannot be read whole".to_owned());
        }
        let request = fix::Request {
            workspaces: &analysis.workspaces,
            catalog: &context.catalog,
            secrets: (!self.write).then_some(&analysis.secrets),
            directory: &directory,
            declared_roots: &context.declared_roots(),
            allows_unsafe: self.allows_unsafe,
        };
        let (changes, outcomes) = fix::plan(&self.choose(&report.findings)?, &request)?;
        let mut page = Page::default();
        if outcomes.is_empty() {
            page.paragraph(0, PLAIN, "There is no alarm to fix.");
            report.standing().iter().for_each(|line| page.paragraph(0, PLAIN, line));
        } else if !self.write {
            output::print_exactly(&changes.patch())?;
        } else if let written @ [_, ..] = &changes.write()?[..] {
            page.paragraph(0, BOLD, &format!("Changed {}.", list(written)));
        }
        outcomes.iter().for_each(|outcome| describe(&mut page, outcome, report.workspaces.len() > 1));
        list_steps(&mut page, &outcomes, report.workspaces.len() > 1);
        output::print_aside(&page.0);
        Ok(Exit::Clean)
    }

    fn choose<'a>(&self, findings: &'a [Finding]) -> Result<Vec<&'a Finding>, String> {
        let named = |id: &String| match findings
            .iter()
            .filter(|finding| finding.status == Status::Active && finding.id.starts_with(id))
            .collect::<Vec<_>>()[..]
        {
            [only] => Ok(only),
            ref others => Err(format!("{} active findings start with {id}. `tfflap analyze` lists them", others.len())),
        };
        if self.finding.is_empty() {
            Ok(findings.iter().filter(|finding| finding.needs_action()).collect())
        } else {
            self.finding.iter().map(named).collect()
        }
    }
}

fn describe(page: &mut Page, fix::Outcome { finding, result }: &fix::Outcome, with_workspace: bool) {
    let (style, word) = if result.is_ok() { (GREEN, "patched") } else { (YELLOW, "no patch") };
    let place = finding
        .roots
        .first()
        .filter(|_| with_workspace)
        .map(|root| format!(" · in {}", root.workspace))
        .unwrap_or_default();
    page.gap();
    page.paragraph(0, style.bold(), &format!("{word} · {} · {}{place}", finding.verdict, finding.id));
    page.paragraph(0, PLAIN, &finding.title);
    if let Err(reason) = result {
        page.field("because", PLAIN, &format!("{reason}."));
        page.field("fix", BOLD, &finding.fix.summary);
        page.fields("careful", &finding.fix.warning);
    }
}

fn list_steps(page: &mut Page, outcomes: &[fix::Outcome], with_workspace: bool) {
    let steps = fix::in_order(outcomes.iter().flat_map(|outcome| outcome.result.iter().flatten()));
    if !steps.is_empty() {
        page.gap();
        page.paragraph(0, BOLD, "With the patch in place:");
    }
    for (at, step) in steps.iter().enumerate() {
        let place = if with_workspace { format!("In {}: ", step.workspace) } else { String::new() };
        page.field(&format!("step {}", at + 1), PLAIN, &format!("{place}{}", step.text));
        page.command(["terraform"].into_iter().chain(step.command.iter().map(String::as_str)));
    }
}
