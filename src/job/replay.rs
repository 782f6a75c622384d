//! Judges a history as it stood at the end of each week, which finds the alarms that its end no longer shows.

use chrono::{DateTime, Days, Utc};

use super::Gathered;
use super::known::{Index, Known};
use crate::catalog::Catalog;
use crate::report::finding::Finding;
use crate::report::trend::{Life, mondays_back};

pub struct Replay<'a> {
    pub gathered: &'a Gathered,
    pub catalog: &'a Catalog,
    /// Gives findings their owners, and takes out those that are ignored.
    pub complete: &'a dyn Fn(&super::Analysis, Vec<Finding>) -> Vec<Finding>,
}

impl Replay<'_> {
    /// The alarms that were open at the end of one of these weeks, and were then fixed. `today` are the findings at `until`.
    pub fn fixed(&self, since: DateTime<Utc>, until: DateTime<Utc>, weeks: usize, today: &[Finding]) -> Vec<Life> {
        let mondays = mondays_back(until).take(weeks).map(|day| day.and_time(Default::default()).and_utc());
        let ends: Vec<_> = mondays.take_while(|end| *end > since).collect();
        let (mut open, mut fixed) = (Vec::<Known>::new(), Vec::new());
        for end in ends.into_iter().rev().chain([until]) {
            let findings = if end == until { today.to_vec() } else { self.findings_at(end, None) };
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

    /// To the day, by halving the week before `end`, on its own workspaces alone.
    fn first_run_without(&self, known: &Known, end: DateTime<Utc>) -> DateTime<Utc> {
        let days: Vec<_> = (1..7).rev().map(|back| end - Days::new(back)).collect();
        let has_it = |day: &DateTime<Utc>| {
            let findings = self.findings_at(*day, Some(&known.alarm.workspaces));
            Index::new(&findings).same_as(known).into_iter().any(|at| findings[at].is_open_alarm())
        };
        let day = days.get(days.partition_point(has_it)).map_or(end, |day| *day);
        let own = self.gathered.workspaces.iter().filter(|inputs| known.alarm.workspaces.contains(&inputs.name));
        own.flat_map(super::Inputs::times).filter(|time| *time <= day).max().unwrap_or(day)
    }

    fn findings_at(&self, until: DateTime<Utc>, only: Option<&[String]>) -> Vec<Finding> {
        let chosen =
            self.gathered.workspaces.iter().filter(|inputs| only.is_none_or(|only| only.contains(&inputs.name)));
        let mut gathered = Gathered {
            workspaces: chosen.cloned().collect(),
            schemas: self.gathered.schemas.clone(),
            applied: self.gathered.applied,
            ..Gathered::new(&self.gathered.secrets.key)
        };
        gathered.end_at(until);
        let analysis = gathered.prepare(self.catalog);
        (self.complete)(&analysis, analysis.findings())
    }
}
