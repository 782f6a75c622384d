//! One resource's story, for a terminal.

use super::fold::Entry;
use super::layout::{BOLD, DIM, PLAIN, Page};
use super::terminal::{self, Detail};
use super::words::{Explanation, RunStory};
use crate::report::finding::Finding;
use crate::report::wording::list;

const MOST_RUNS: usize = 12;

/// For one plan that is back after its apply.
pub fn render_paste(explanations: &[Explanation], findings: &[Finding]) -> String {
    let mut page = Page::default();
    for entry in super::fold::fold(findings.iter().filter(|finding| finding.verdict.is_alarm())) {
        page.gap();
        terminal::finding(&mut page, &entry, false, Detail::Paste);
    }
    for explanation in explanations
        .iter()
        .filter(|each| !each.reading.is_empty() && findings.iter().all(|finding| !finding.verdict.is_alarm()))
    {
        page.gap();
        page.paragraph(0, BOLD, &explanation.address);
        explanation.reading.iter().for_each(|text| page.paragraph(0, PLAIN, text));
    }
    if page.text.is_empty() {
        page.paragraph(0, PLAIN, "This plans no change. A note that an object has changed outside Terraform needs nothing: the next apply saves it.");
    }
    page.text
}

pub fn render(explanations: &[Explanation], findings: &[Finding], with_workspace: bool) -> String {
    let mut page = Page::default();
    for lead in findings {
        page.gap();
        terminal::finding(&mut page, &Entry { lead, others: Vec::new() }, with_workspace, Detail::All);
    }
    for explanation in explanations {
        page.gap();
        let place = if with_workspace { format!(" in {}", explanation.workspace) } else { String::new() };
        page.paragraph(0, BOLD, &format!("{}{place}", explanation.address));
        explanation.reading.iter().for_each(|text| page.paragraph(0, PLAIN, text));
        page.gap();
        let skipped = explanation.runs.len().saturating_sub(MOST_RUNS);
        if skipped > 0 {
            page.paragraph(2, DIM, "Earlier runs are in --format json.");
        }
        explanation.runs[skipped..].iter().for_each(|story| run(&mut page, story));
        if !explanation.ruled_out.is_empty() {
            page.gap();
            page.paragraph(2, BOLD, "Ruled out");
            explanation.ruled_out.iter().for_each(|text| page.paragraph(2, PLAIN, text));
        }
    }
    page.gap();
    page.paragraph(
        0,
        DIM,
        "state: what the last run left · live: what refresh found · planned: what the plan leads to",
    );
    page.text
}

fn run(page: &mut Page, story: &RunStory) {
    let runs = if story.first == story.last {
        format!("run {}", story.first)
    } else {
        format!("runs {} to {}", story.first, story.last)
    };
    let time = story.time.map(|time| time.format(" (%Y-%m-%d %H:%M)").to_string()).unwrap_or_default();
    let applied = match (story.applied, story.applied_because) {
        (Some(true), Some(how)) => format!(", applied: {how}"),
        (_, Some(how)) => format!("; {how}"),
        _ => String::new(),
    };
    page.paragraph(2, BOLD, &format!("{runs}{time}: {}{applied}", story.mark));
    for values in &story.values {
        page.paragraph(2, PLAIN, &values.attribute);
        for (label, value) in [("state", &values.stored), ("live", &values.live), ("planned", &values.wanted)] {
            page.field(label, PLAIN, value);
        }
    }
    if !story.follows.is_empty() {
        page.paragraph(4, PLAIN, &format!("follows {}", list(&story.follows)));
    }
}
