//! The end of a job: ignores, the baseline, the reports, the webhook and the exit status.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::Utc;

use super::context::Context;
use super::output::{self, Destinations};
use super::{Exit, Outcome};
use crate::job::baseline::Baseline;
use crate::job::{Owners, webhook};
use crate::project::settings::FailOn;
use crate::report::Report;
use crate::report::finding::{Finding, Novelty, Status, Verdict};

#[derive(clap::Args)]
#[command(next_help_heading = "What fails the job")]
pub struct Gate {
    /// [default: active]
    #[arg(long, value_enum, value_name = "WHAT")]
    fail_on: Option<FailOn>,
    /// Also fail on a change that has been pending for this long, such as 14d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    fail_on_pending: Option<Duration>,
    /// The baseline in the store to compare with [default: nightly]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// For the scheduled job only: make today's findings the baseline, and tell TFFLAP_WEBHOOK_URL what has changed
    #[arg(long)]
    advance_baseline: bool,
    /// For the first day: make today's findings and planned changes the baseline, with none counted as new and no
    /// message
    #[arg(long)]
    accept: bool,
    /// Report only this owner's findings, or with `nobody` those without one; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with_all = ["advance_baseline", "accept"])]
    owner: Vec<String>,
}

/// A report without what is ignored, and compared with the baseline.
pub struct Weighed {
    pub report: Report,
    /// The ids of the findings that fail the job.
    pub failing: BTreeSet<String>,
    baseline: Option<Baseline>,
}

impl Gate {
    /// What the command line or the settings say fails the job.
    pub fn chosen(&self, context: &Context) -> Option<FailOn> {
        self.fail_on.or(context.project.settings.fail_on)
    }

    fn fail_on(&self, context: &Context) -> FailOn {
        self.chosen(context).unwrap_or(FailOn::Active)
    }

    pub fn check(&self, context: &Context, is_speculative: bool) -> Result<(), String> {
        let advances = self.advance_baseline || self.accept;
        if advances && is_speculative {
            return Err(
                "a baseline cannot be advanced by plans that are not recorded, such as a pull request's".to_owned()
            );
        }
        if context.is_of_the_past() && (advances || self.baseline.is_some() || self.fail_on == Some(FailOn::New)) {
            return Err("a baseline is of the present, so --until cannot be used with one".to_owned());
        }
        if advances || self.baseline.is_some() || self.fail_on == Some(FailOn::New) {
            context.store().map(drop)
        } else {
            Ok(())
        }
    }

    /// `is_whole` says that every workspace is in view.
    pub(super) fn finish(
        &self,
        context: &Context,
        report: Report,
        is_whole: bool,
        destinations: &Destinations,
    ) -> Outcome {
        self.conclude(context, self.weigh(context, report, is_whole)?, destinations)
    }

    pub fn weigh(&self, context: &Context, mut report: Report, is_whole: bool) -> Result<Weighed, String> {
        let (settings, advances) = (&context.project.settings, self.advance_baseline || self.accept);
        context.leave_out_ignored(&mut report, is_whole);
        let baseline = context.baseline(self.baseline.as_deref(), &mut report)?.filter(|_| !context.is_of_the_past());
        let baseline = baseline.filter(|baseline| {
            baseline.exists() || advances || self.baseline.is_some() || self.fail_on(context) == FailOn::New
        });
        baseline.iter().for_each(|baseline| baseline.compare(&mut report, self.accept));
        context.keep_only(&self.owner, &mut report)?;
        let fail_on = self.fail_on(context);
        let patience = self.fail_on_pending.or(settings.fail_on_pending);
        let has_waited = |finding: &Finding| {
            finding
                .first_seen
                .zip(patience)
                .is_some_and(|(since, patience)| (Utc::now() - since).to_std().is_ok_and(|age| age >= patience))
        };
        let fails = |finding: &Finding| match finding.verdict {
            Verdict::Pending => finding.status == Status::Active && has_waited(finding),
            Verdict::Drift => fail_on == FailOn::Drift && finding.status == Status::Active,
            _ => finding.needs_action() && (fail_on != FailOn::New || finding.baseline != Some(Novelty::Ongoing)),
        };
        let failing = report.findings.iter().filter(|finding| fail_on != FailOn::Never && fails(finding));
        Ok(Weighed { failing: failing.map(|finding| finding.id.clone()).collect(), report, baseline })
    }

    pub(super) fn conclude(&self, context: &Context, weighed: Weighed, destinations: &Destinations) -> Outcome {
        let Weighed { mut report, failing, baseline } = weighed;
        destinations.write(&mut report)?;
        if let Some(baseline) = baseline.filter(|_| self.advance_baseline || self.accept) {
            let (owners, routes) = (Owners::new(&context.project), &context.project.settings.owners);
            let store = context.store()?;
            let announce = || {
                webhook::announce(&baseline.news(&report), &report, routes, (store, baseline.name()), |name| {
                    owners.by_settings(name)
                })
            };
            output::complain(&[], &webhook::unset_routes(routes));
            let sent = if self.accept { Ok(()) } else { announce() };
            baseline.advance(context.store()?, &report, self.accept, sent.is_ok())?;
            if let Err(error) = sent {
                output::complain(&[error], &[]);
                return Ok(Exit::Error);
            }
        }
        let fail_on = self.fail_on(context);
        // What an alarm explains is judged as that alarm, which may be ignored or in the baseline.
        let is_unexplained =
            report.audit.iter().flat_map(|audit| &audit.remaining).any(|change| !change.reading.is_empty());
        let mut quiet =
            report.findings.iter().filter(|finding| !finding.verdict.is_alarm() && failing.contains(&finding.id));
        if let Some(finding) = quiet.next() {
            let flag = if finding.verdict == Verdict::Drift { "--fail-on drift" } else { "--fail-on-pending" };
            output::complain(&[], &[format!("{} {} fails the job because of {flag}", finding.verdict, finding.id)]);
        }
        Ok(Exit::of_report(&report, (is_unexplained && fail_on != FailOn::Never) || !failing.is_empty()))
    }
}
