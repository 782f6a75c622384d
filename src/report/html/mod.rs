//! The report as one page that works offline. It is complete without its script, which only filters and navigates.

mod card;
mod graph;
mod grid;
mod overview;
mod prose;
mod safety;

use std::collections::BTreeMap;

use askama::Template;
use chrono::{DateTime, Utc};

use self::card::Card;
use self::overview::Overview;
use self::safety::Asset;
use super::Report;
use super::fold::{Entry, fold};
use super::standing::{MENDED, MENDED_HEADING};
use super::terminal::{headline, symbol};
use crate::report::finding::{Finding, Status, Verdict};
use crate::report::wording::count;

/// With more entries than this, each starts as its title and timeline.
const MOST_OPEN: usize = 3;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/html/askama.toml")]
struct Page<'a> {
    report: &'a Report,
    headline: String,
    overview: Overview<'a>,
    verdicts: BTreeMap<Verdict, usize>,
    sections: Vec<Section<'a>>,
    starts_open: bool,
    style: Asset,
    script: Asset,
}

struct Section<'a> {
    heading: &'static str,
    groups: Vec<Group<'a>>,
}

/// The instances of one problem. All are written, so that a filter finds the folded ones too.
struct Group<'a> {
    cards: Vec<Card<'a>>,
    /// What they differ in.
    caveat: String,
}

/// How much attention a finding asks for.
#[derive(Clone, Copy, PartialEq)]
enum Tier {
    Problem,
    Mended,
    Note,
    Resolved,
}

impl Tier {
    fn of(finding: &Finding) -> Self {
        match finding.status {
            Status::Resolved => Tier::Resolved,
            Status::Active if finding.verdict.is_alarm() => Tier::Problem,
            Status::Active => Tier::Note,
            Status::Mended => Tier::Mended,
        }
    }
}

pub fn render(report: &Report) -> String {
    let overview = Overview::new(report);
    let entries = fold(&report.findings);
    let section = |(tier, heading)| {
        let own = entries.iter().filter(|entry| Tier::of(entry.lead) == tier);
        Section { heading, groups: own.map(|entry| Group::new(entry, &overview)).collect() }
    };
    let sections: Vec<_> = [
        (Tier::Problem, "Problems"),
        (Tier::Mended, MENDED_HEADING),
        (Tier::Note, "No alarm: not known to have come back after an apply"),
        (Tier::Resolved, "Resolved"),
    ]
    .into_iter()
    .map(section)
    .filter(|section| !section.groups.is_empty())
    .collect();
    let page = Page {
        report,
        headline: headline(report),
        overview,
        verdicts: tally(&report.findings),
        starts_open: sections.iter().map(|section| section.groups.len()).sum::<usize>() <= MOST_OPEN,
        sections,
        style: Asset::new(include_str!("page.css")),
        script: Asset::new(include_str!("page.js")),
    };
    format!("{page}\n")
}

impl<'a> Group<'a> {
    fn new(entry: &Entry<'a>, overview: &Overview) -> Self {
        let members = [&entry.lead].into_iter().chain(&entry.others);
        Self { cards: members.map(|finding| Card::new(finding, overview)).collect(), caveat: entry.caveat() }
    }
}

fn tally<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> BTreeMap<Verdict, usize> {
    let mut verdicts = BTreeMap::new();
    findings.into_iter().for_each(|finding| *verdicts.entry(finding.verdict).or_default() += 1);
    verdicts
}

fn minute(time: &DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// At most `most` characters from the end of an address, which says most about it.
fn ending(text: &str, most: usize) -> String {
    let text = super::inert(text);
    match text.chars().count().saturating_sub(most) {
        0 => text.into_owned(),
        excess => std::iter::once('…').chain(text.chars().skip(excess + 1)).collect(),
    }
}
