//! Problems by week: open, new and fixed.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Datelike, Days, NaiveDate, Utc};
use comfy_table::{CellAlignment, Table, presets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::{Finding, Status};
use super::inert;
use super::job::{Alarm, NOBODY};
use super::layout::{BOLD, DIM, PLAIN, Page};
use super::wording::count;

/// A quarter.
pub const WEEKS: usize = 13;
const MOST_LISTED: usize = 5;
const WIDEST_BAR: usize = 24;

/// An alarm with its dates.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Life {
    #[serde(flatten)]
    pub alarm: Alarm,
    pub opened: DateTime<Utc>,
    pub fixed: Option<DateTime<Utc>>,
    /// The source is ahead of the latest plan, so it is no problem today and not yet fixed.
    #[serde(skip)]
    pub is_mended: bool,
}

#[derive(Serialize)]
pub struct Trend {
    pub until: DateTime<Utc>,
    pub weeks: Vec<Week>,
    /// Over all the weeks shown.
    pub median_days_to_fix: Option<i64>,
    /// The oldest first.
    pub open: Vec<Life>,
    /// In the weeks shown, the latest first.
    pub fixed: Vec<Life>,
    /// The one with most open first. Empty if nothing has an owner.
    pub owners: Vec<OwnersWeeks>,
}

#[derive(Serialize)]
pub struct Week {
    /// A Monday, in UTC.
    pub start: NaiveDate,
    /// At its end.
    pub open: usize,
    pub new: usize,
    pub fixed: usize,
    pub median_days_to_fix: Option<i64>,
    pub oldest_days: Option<i64>,
}

#[derive(Serialize)]
pub struct OwnersWeeks {
    pub owner: String,
    pub median_days_to_fix: Option<i64>,
    pub weeks: Vec<Week>,
}

impl OwnersWeeks {
    pub fn open(&self) -> usize {
        self.weeks.last().map_or(0, |week| week.open)
    }

    pub fn new_in_all(&self) -> usize {
        self.weeks.iter().map(|week| week.new).sum()
    }

    pub fn fixed_in_all(&self) -> usize {
        self.weeks.iter().map(|week| week.fixed).sum()
    }
}

impl Life {
    /// `None` for what is no alarm, and for runs without times.
    pub fn of(finding: &Finding) -> Option<Self> {
        let opened = finding.opened.filter(|_| finding.verdict.is_alarm())?;
        let fixed = (!finding.is_open_alarm()).then(|| finding.fixed.or(finding.last_seen).unwrap_or(opened));
        Some(Self { alarm: Alarm::of(finding), opened, fixed, is_mended: finding.status == Status::Mended })
    }

    pub fn days(&self, until: DateTime<Utc>) -> i64 {
        (self.fixed.unwrap_or(until) - self.opened).num_days()
    }
}

/// From that of this week.
pub fn mondays_back(time: DateTime<Utc>) -> impl Iterator<Item = NaiveDate> {
    std::iter::successors(Some(monday(time)), |day| day.checked_sub_days(Days::new(7)))
}

fn monday(time: DateTime<Utc>) -> NaiveDate {
    time.date_naive() - Days::new(time.weekday().num_days_from_monday().into())
}

/// The findings of one group are one problem for as long as any of them is open. Of one id, the last group counts.
fn problems(mut lives: Vec<Life>) -> Vec<Life> {
    let groups: BTreeMap<_, _> = lives.iter().map(|life| (life.alarm.id.clone(), life.alarm.group.clone())).collect();
    let group =
        |life: &Life| groups.get(&life.alarm.id).filter(|group| !group.is_empty()).unwrap_or(&life.alarm.id).clone();
    lives.sort_by_cached_key(|life| (group(life), life.opened, life.fixed.is_some()));
    lives.dedup_by(|later, known| {
        let overlaps = group(later) == group(known)
            && known.fixed.is_none_or(|fixed| later.opened < fixed || later.opened == known.opened);
        if overlaps {
            known.is_mended = [&*known, &*later].iter().all(|life| life.is_mended || life.fixed.is_some());
            known.fixed = known.fixed.zip(later.fixed).map(|(a, b)| a.max(b));
            for (own, more) in
                [(&mut known.alarm.owners, &later.alarm.owners), (&mut known.alarm.workspaces, &later.alarm.workspaces)]
            {
                own.extend(more.iter().filter(|name| !own.contains(name)).cloned().collect::<Vec<_>>());
            }
        }
        overlaps
    });
    lives
}

fn median(mut days: Vec<i64>) -> Option<i64> {
    days.sort_unstable();
    Some((days.get(days.len().checked_sub(1)? / 2)? + days[days.len() / 2]) / 2)
}

fn week(start: NaiveDate, lives: &[&Life], until: DateTime<Utc>) -> Week {
    let end = (start + Days::new(7)).and_time(Default::default()).and_utc();
    let open: Vec<_> = lives
        .iter()
        .filter(|life| life.opened < end && life.fixed.map_or(!life.is_mended || end <= until, |fixed| fixed >= end))
        .collect();
    let fixed: Vec<_> =
        lives.iter().filter(|life| life.fixed.map(monday) == Some(start)).map(|life| life.days(until)).collect();
    Week {
        start,
        open: open.len(),
        new: lives.iter().filter(|life| monday(life.opened) == start).count(),
        fixed: fixed.len(),
        median_days_to_fix: median(fixed),
        oldest_days: open.iter().map(|life| (end.min(until) - life.opened).num_days()).max(),
    }
}

impl Trend {
    /// The latest weeks of those from `since` to `until`.
    pub fn new(mut lives: Vec<Life>, since: DateTime<Utc>, until: DateTime<Utc>, most_weeks: usize) -> Self {
        lives.retain(|life| life.opened <= until);
        lives.iter_mut().for_each(|life| life.fixed = life.fixed.filter(|fixed| *fixed <= until));
        let mut lives = problems(lives);
        let first = monday(lives.iter().map(|life| life.opened).fold(since, DateTime::min));
        let mut starts: Vec<_> = mondays_back(until).take_while(|start| *start >= first).take(most_weeks).collect();
        starts.reverse();
        lives.retain(|life| life.fixed.is_none_or(|fixed| Some(&monday(fixed)) >= starts.first()));
        let weeks = |lives: Vec<&Life>| starts.iter().map(|start| week(*start, &lives, until)).collect::<Vec<_>>();

        let owners_of = |life: &Life| {
            if life.alarm.owners.is_empty() { vec![NOBODY.to_owned()] } else { life.alarm.owners.clone() }
        };
        let names: BTreeSet<_> = lives.iter().flat_map(owners_of).collect();
        let of_owner = |owner: String| {
            let own: Vec<_> = lives.iter().filter(|life| owners_of(life).contains(&owner)).collect();
            let to_fix = own.iter().filter(|life| life.fixed.is_some()).map(|life| life.days(until)).collect();
            OwnersWeeks { owner, median_days_to_fix: median(to_fix), weeks: weeks(own) }
        };
        let mut owners: Vec<_> = names.into_iter().map(of_owner).collect();
        owners.sort_by_key(|each| std::cmp::Reverse(each.weeks.last().map(|week| week.open)));
        owners.retain(|_| lives.iter().any(|life| !life.alarm.owners.is_empty()));

        let weeks = weeks(lives.iter().collect());
        let (mut fixed, mut open): (Vec<_>, Vec<_>) = lives.into_iter().partition(|life| life.fixed.is_some());
        open.retain(|life| !life.is_mended);
        open.sort_by_key(|life| life.opened);
        fixed.sort_by_key(|life| std::cmp::Reverse(life.fixed));
        let median_days_to_fix = median(fixed.iter().map(|life| life.days(until)).collect());
        Self { until, weeks, median_days_to_fix, open, fixed, owners }
    }

    pub fn headline(&self) -> String {
        let new: usize = self.weeks.iter().map(|week| week.new).sum();
        let pace = self.median_days_to_fix.map(|number| format!(" A fix takes {} (median).", days(Some(number))));
        let (open, weeks) = (count(self.open.len(), "problem"), count(self.weeks.len(), "week"));
        format!(
            "{open} open on {}; {new} new and {} fixed in {weeks}.{}",
            self.until.date_naive(),
            self.fixed.len(),
            pace.unwrap_or_default()
        )
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        page.paragraph(0, BOLD, &self.headline());
        let most = self.weeks.iter().map(|week| week.open).max().unwrap_or(0).max(WIDEST_BAR);
        let bar = |week: &Week| "█".repeat((week.open * WIDEST_BAR).div_ceil(most));
        let by_week = self
            .weeks
            .iter()
            .map(|week| (week.start.to_string(), std::slice::from_ref(week), week.median_days_to_fix, bar(week)));
        table(&mut page, "week of", by_week);
        if !self.owners.is_empty() {
            table(
                &mut page,
                "owner",
                self.owners.iter().map(|each| {
                    (inert(&each.owner).into_owned(), &each.weeks[..], each.median_days_to_fix, String::new())
                }),
            );
        }
        for (heading, lives) in [("Oldest", &self.open), ("Latest fixed", &self.fixed)] {
            for (at, life) in lives.iter().take(MOST_LISTED).enumerate() {
                if at == 0 {
                    page.gap();
                    page.paragraph(0, BOLD, heading);
                }
                page.paragraph(2, DIM, &self.dates(life));
                page.paragraph(2, PLAIN, &life.alarm.title);
            }
        }
        page.text
    }

    /// Such as `2026-10-05 to 2026-10-19, 14 days · 7c1e9a · @net`.
    pub fn dates(&self, life: &Life) -> String {
        let opened = life.opened.date_naive();
        let span = life.fixed.map_or(format!("since {opened}"), |fixed| format!("{opened} to {}", fixed.date_naive()));
        let owners: String = life.alarm.owners.iter().map(|owner| format!(" · {owner}")).collect();
        format!("{span}, {} · {}{owners}", days(Some(life.days(self.until))), life.alarm.id)
    }
}

pub fn days(number: Option<i64>) -> String {
    number.map(|number| count(number.unsigned_abs() as usize, "day")).unwrap_or_default()
}

/// Each row sums up some weeks.
fn table<'a>(page: &mut Page, heading: &str, rows: impl Iterator<Item = (String, &'a [Week], Option<i64>, String)>) {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_row([heading, "open", "new", "fixed", "time to fix", "oldest", ""]);
    for (label, weeks, to_fix, bar) in rows {
        let sum = |field: fn(&Week) -> usize| weeks.iter().map(field).sum::<usize>().to_string();
        let Some(last) = weeks.last() else { continue };
        table.add_row([
            label,
            last.open.to_string(),
            sum(|week| week.new),
            sum(|week| week.fixed),
            days(to_fix),
            days(last.oldest_days),
            bar,
        ]);
    }
    table.column_iter_mut().skip(1).take(5).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    page.gap();
    page.text += &(table.trim_fmt() + "\n");
}
