//! The first line of every report, which is a claim: it says what was left unread or unshown.

use super::Report;
use super::finding::Finding;
use super::fold::fold;
use super::job::{Coverage, Gap, Incomplete};
use super::wording::{count, list};

impl Report {
    pub fn cover(&mut self, coverage: Option<Coverage>) {
        let never = coverage.iter().flat_map(|coverage| &coverage.stale).filter(|each| each.has_no_run);
        let missed = coverage.iter().flat_map(|coverage| &coverage.failed).chain(never);
        self.incomplete
            .extend(missed.map(|each| Incomplete { workspace: each.workspace.clone(), reason: Gap::NotPlanned }));
        self.coverage = coverage;
    }

    pub fn is_complete(&self) -> bool {
        self.errors.is_empty() && self.incomplete.is_empty()
    }

    /// Such as `1 problem in 2 workspaces (3 resources, 5 runs, 2026-12-21 to 2026-12-25)`.
    pub fn headline(&self) -> String {
        if self.workspaces.is_empty() {
            return format!(
                "Nothing was analysed{}",
                if self.is_complete() { "" } else { ", so the result is incomplete" }
            );
        }
        let resources = count(self.workspaces.iter().map(|workspace| workspace.resources).sum(), "resource");
        let runs = match self.workspaces.iter().map(|workspace| workspace.runs).sum() {
            0 => ", source only".to_owned(),
            runs => format!(", {}", count(runs, "run")),
        };
        let spread = match self.workspaces.len() {
            1 => String::new(),
            several => format!(" in {}", count(several, "workspace")),
        };
        let dates =
            self.period().map_or(String::new(), |(first, last)| match (first.date_naive(), last.date_naive()) {
                (first, last) if first == last => format!(", {last}"),
                (first, last) => format!(", {first} to {last}"),
            });
        let problems = match fold(self.findings.iter().filter(|finding| finding.is_problem())).len() {
            0 => self.hidden_problems().unwrap_or_else(|| {
                let has_mended = self.findings.iter().any(Finding::is_open_alarm);
                let has_not_converged = self.audit.as_ref().is_some_and(|audit| !audit.converged);
                match () {
                    () if has_mended => "No active problem",
                    () if self.findings.iter().any(Finding::fails_to_apply) => "No recurring diff, but an apply fails",
                    () if has_not_converged => "No cause named yet",
                    () => "No problem seen",
                }
                .to_owned()
            }),
            active => count(active, "problem"),
        };
        match self.is_complete() {
            true => format!("{problems}{spread} ({resources}{runs}{dates})"),
            false => {
                let problems = problems.replacen("No problem seen", "no problem so far", 1).replacen("No ", "no ", 1);
                format!("Result incomplete: {problems}{spread} ({resources}{runs}{dates})")
            }
        }
    }

    /// What stands in for an all-clear where a filter has hidden problems.
    pub fn hidden_problems(&self) -> Option<String> {
        let ignored = fold(self.ignored.iter().map(|each| &each.finding).filter(|finding| finding.is_problem())).len();
        let parts = [
            (self.problems_of_others, "of other owners"),
            (ignored, "ignored by tfflap.toml"),
            (self.problems_elsewhere, "that this change does not touch"),
        ];
        let parts = parts.into_iter().filter(|(number, _)| *number > 0);
        let hidden = list(parts.map(|(number, why)| format!("{} {why}", count(number, "problem"))));
        (!hidden.is_empty()).then(|| format!("Nothing to show, apart from {hidden}"))
    }

    /// Why the result is incomplete, a line for each reason.
    pub fn gaps(&self) -> Vec<String> {
        let line = |(reason, words): (Gap, &str)| {
            let names = list(self.incomplete.iter().filter(|each| each.reason == reason).map(|each| &each.workspace));
            let has_runs = self.workspaces.iter().any(|workspace| workspace.runs > 0) || reason == Gap::NotPlanned;
            (!names.is_empty()).then(|| match has_runs {
                true => format!("The latest run of {names} {words}."),
                false => format!("The source of {names} could not be read whole."),
            })
        };
        let reasons = [(Gap::NotReadWhole, "failed or could not be read whole"), (Gap::NotPlanned, "was not planned")];
        reasons.into_iter().filter_map(line).collect()
    }
}
