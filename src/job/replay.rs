//! Judges a history as it stood at the end of each week, which finds the alarms that its end no longer shows.

use chrono::{DateTime, Days, TimeDelta, Utc};

use super::Gathered;
use super::known::{Index, Known, keep_ids};
use crate::catalog::Catalog;
use crate::report::finding::Finding;
use crate::report::trend::{Life, mondays_back};

/// A week is judged by this much of what came before it, so that the cost grows only with the weeks.
const LOOKS_BACK: TimeDelta = TimeDelta::weeks(4);

pub struct Replay<'a> {
    pub gathered: &'a Gathered,
    pub catalog: &'a Catalog,
    /// Gives findings their owners, and takes out those that are ignored.
    pub complete: &'a dyn Fn(&super::Analysis, Vec<Finding>) -> Vec<Finding>,
}

impl Replay<'_> {
    /// The alarms that were open at the end of one of these weeks, and were then fixed. `today` are the findings at
    /// `until`.
    pub fn fixed(&self, since: DateTime<Utc>, until: DateTime<Utc>, weeks: usize, today: &[Finding]) -> Vec<Life> {
        let mondays = mondays_back(until).take(weeks).map(|day| day.and_time(Default::default()).and_utc());
        let ends: Vec<_> = mondays.take_while(|end| *end > since).collect();
        let (mut open, mut fixed) = (Vec::<Known>::new(), Vec::new());
        for (week, end) in ends.into_iter().rev().chain([until]).enumerate() {
            let findings = if end == until { today.to_vec() } else { self.week_ending(end, week == 0, &open) };
            let index = Index::new(&findings);
            let mut still_open = Vec::new();
            for known in open {
                let heirs: Vec<_> = index.same_as(&known).into_iter().map(|at| &findings[at]).collect();
                match heirs.iter().filter_map(|heir| heir.fixed).max() {
                    _ if heirs.iter().any(|heir| heir.needs_action()) => {}
                    _ if heirs.iter().any(|heir| heir.is_open_alarm()) => still_open.push(known),
                    shown => fixed.push(known.fixed_at(shown.unwrap_or_else(|| self.first_run_without(&known, end)))),
                }
            }
            open = still_open;
            open.extend(findings.iter().filter(|finding| finding.needs_action()).map(Known::of));
        }
        fixed
    }

    /// The whole history is judged where the latest weeks alone do not show an alarm, which may only be slow to return.
    fn week_ending(&self, end: DateTime<Utc>, is_first: bool, open: &[Known]) -> Vec<Finding> {
        let mut findings = self.findings_at(end, (!is_first).then(|| end - LOOKS_BACK), None);
        let index = Index::new(&findings);
        let is_lost = |known: &&Known| !index.same_as(known).into_iter().any(|at| findings[at].verdict.is_alarm());
        let doubtful: Vec<_> = open.iter().filter(is_lost).flat_map(|known| known.alarm.workspaces.clone()).collect();
        if !doubtful.is_empty() {
            findings.retain(|finding| !finding.roots.iter().all(|root| doubtful.contains(&root.workspace)));
            findings.extend(self.findings_at(end, None, Some(&doubtful)));
        }
        keep_ids(&Vec::from_iter(open), &mut findings);
        findings
    }

    /// To the day, by halving the week before `end`, on its own workspaces alone.
    fn first_run_without(&self, known: &Known, end: DateTime<Utc>) -> DateTime<Utc> {
        let days: Vec<_> = (1..7).rev().map(|back| end - Days::new(back)).collect();
        let has_it = |day: &DateTime<Utc>| {
            let findings = self.findings_at(*day, None, Some(&known.alarm.workspaces));
            Index::new(&findings).same_as(known).into_iter().any(|at| findings[at].is_open_alarm())
        };
        let day = days.get(days.partition_point(has_it)).map_or(end, |day| *day);
        let own = self.gathered.workspaces.iter().filter(|inputs| known.alarm.workspaces.contains(&inputs.name));
        own.flat_map(super::Inputs::times).filter(|time| *time <= day).max().unwrap_or(day)
    }

    fn findings_at(&self, until: DateTime<Utc>, since: Option<DateTime<Utc>>, only: Option<&[String]>) -> Vec<Finding> {
        let chosen =
            self.gathered.workspaces.iter().filter(|inputs| only.is_none_or(|only| only.contains(&inputs.name)));
        let mut gathered = Gathered {
            workspaces: chosen.map(|inputs| inputs.around(since, until)).collect(),
            schemas: self.gathered.schemas.clone(),
            applied: self.gathered.applied,
            ..Gathered::new(&self.gathered.secrets.key)
        };
        gathered.end_at(until);
        let analysis = gathered.prepare(self.catalog);
        (self.complete)(&analysis, analysis.findings())
    }
}
