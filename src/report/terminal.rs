//! The report for a terminal.

use comfy_table::{ContentArrangement, Table, presets};

use super::fold::{Entry, fold};
use super::job::{MENDED, MENDED_HEADING};
use super::layout::{BOLD, DIM, GREEN, MARGIN, PLAIN, Page, RED, WIDTH, YELLOW};
use super::summary::{COLUMNS, Row, WIDEST_PLACE};
use super::{Report, inert};
use crate::advice::Safety;
use crate::report::finding::{Cause, ChainLink, Confidence, Finding, Location, Mark, NextStep, Status, Timeline};
use crate::report::wording::{list, shorten, shorten_within};

const MOST_RUNS: usize = 12;
const MOST_ROWS: usize = 6;
const MOST_LINKS: usize = 5;
const MOST_PROBLEMS: usize = 40;
const MOST_DIFFS: usize = 3;
const MOST_DIFF_LINES: usize = 8;
const SHORTEST_SNIPPET: usize = 45;
/// How many findings that raise no alarm are listed.
const MOST_NOTES: usize = 20;

pub fn render(report: &Report) -> String {
    let mut page = Page::default();
    let (problems, notes): (Vec<_>, Vec<_>) =
        fold(&report.findings).into_iter().partition(|entry| entry.lead.is_problem());
    if let Some(audit) = &report.audit {
        page.paragraph(0, if audit.converged { GREEN.bold() } else { RED.bold() }, &audit.answer);
        for change in audit.remaining.iter().take(MOST_NOTES) {
            page.paragraph(2, PLAIN, &format!("{} {}", symbol(change.mark), change.address));
            change.reading.iter().for_each(|text| page.paragraph(4, DIM, text));
        }
        audit.not_checked.iter().for_each(|text| page.paragraph(0, YELLOW, text));
        page.gap();
    }
    page.paragraph(0, BOLD, &report.headline());
    report.notices().iter().for_each(|line| page.paragraph(0, PLAIN, line));
    if problems.len() > 1 {
        table(&mut page, &problems, report.workspaces.len() > 1);
    }
    let detail = match problems.len() {
        _ if report.is_verbose => Detail::All,
        1 => Detail::Lone,
        _ => Detail::Few,
    };
    for entry in &problems {
        page.gap();
        finding(&mut page, entry, report.workspaces.len() > 1, detail);
    }
    if !problems.is_empty() {
        if detail != Detail::Lone {
            page.gap();
        }
        next_commands(&mut page, report, &problems);
    }
    let that_are = |status| notes.iter().filter(|entry| entry.lead.status == status).collect::<Vec<_>>();
    brief(&mut page, report, MENDED_HEADING, &that_are(Status::Mended));
    let (failing, waiting): (Vec<_>, Vec<_>) =
        that_are(Status::Active).into_iter().partition(|entry| entry.lead.fails_to_apply());
    brief(&mut page, report, "Failing to apply", &failing);
    brief(&mut page, report, "No alarm: not known to have come back after an apply", &waiting);
    if let Some(suspects) = report.suspects() {
        page.gap();
        page.paragraph(0, BOLD, suspects.heading);
        suspects.lines.iter().for_each(|line| page.paragraph(2, PLAIN, line));
    }
    if let Some(listed) = report.listed_changes() {
        page.gap();
        page.paragraph(0, BOLD, listed.heading);
        listed.lines.iter().for_each(|line| page.paragraph(2, PLAIN, line));
        page.gap();
        listed.next_step.iter().for_each(|step| unsure(&mut page, step));
        if report.workspaces.iter().map(|workspace| workspace.runs).sum::<usize>() == 1 && !report.arguments.is_empty()
        {
            page.field("or", PLAIN, "If you have applied this plan and it is back, this says why:");
            let is_said = report.arguments.iter().any(|word| word == "--applied");
            page.command_line(&(report.command(["explain"]) + if is_said { "" } else { " --applied" }));
        }
    }
    brief(&mut page, report, "Resolved", &that_are(Status::Resolved));
    for (at, gone) in report.vanished().iter().take(MOST_NOTES).enumerate() {
        if at == 0 {
            page.gap();
            page.paragraph(0, BOLD, "No longer found");
        }
        page.paragraph(2, PLAIN, &format!("{} · {} · Was: {}", gone.verdict, gone.id, gone.title));
    }
    page.text
}

fn next_commands(page: &mut Page, report: &Report, problems: &[Entry]) {
    let first = problems[0].lead;
    if first.timelines.is_empty() {
        return page.field("patch", PLAIN, "A patch needs a plan: `tfflap fix plan.json --config DIR`.");
    }
    page.labelled_command("more", &report.command(["explain", &first.id]));
    let has = |safety| problems.iter().any(|entry| entry.lead.fix.has_patch && entry.lead.fix.safety == Some(safety));
    if report.workspaces.iter().all(|workspace| workspace.config_dir.is_none()) {
        page.field("patch", PLAIN, "Add --config DIR for the lines of source, and a patch.");
    } else if problems.len() == 1 {
        report.patch_command(first).iter().for_each(|command| page.labelled_command("patch", command));
    } else {
        for (safety, label, flag) in [(Safety::Safe, "safe", None), (Safety::Unsafe, "unsafe", Some("--unsafe"))] {
            if has(safety) {
                page.labelled_command(label, &report.fix_command(flag));
            }
        }
    }
}

pub const LEGEND: &str = "+ create  ~ update  ± replace  - delete  ? read  · no change  ✓ applied  ✗ failed";

/// How much is said of a problem.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// It is one of several, below their table.
    Few,
    /// It is of one plan, so there is no history to show.
    Paste,
    Lone,
    All,
}

fn table(page: &mut Page, problems: &[Entry], with_workspace: bool) {
    /// In columns, for each of [`COLUMNS`].
    const WIDEST: [usize; 7] = [3, 10, WIDEST_PLACE, 34, 49, 18, 8];
    let rows: Vec<_> = problems.iter().take(MOST_PROBLEMS).map(Row::of).collect();
    let is_shown =
        |at: &usize| rows.iter().any(|row| !row.cells()[*at].is_empty()) && (with_workspace || COLUMNS[*at] != "where");
    let shown: Vec<_> = (0..COLUMNS.len()).filter(is_shown).collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Disabled);
    for cells in [COLUMNS].into_iter().chain(rows.iter().map(Row::cells)) {
        table.add_row(shown.iter().map(|at| ending(&inert(cells[*at]), WIDEST[*at])));
    }
    page.gap();
    table.lines().for_each(|line| page.text.push_str(&format!(" {}\n", line.trim_end())));
    if problems.len() > MOST_PROBLEMS {
        page.paragraph(2, DIM, &format!("and {} more", problems.len() - MOST_PROBLEMS));
    }
}

pub fn finding(page: &mut Page, entry: &Entry, with_workspace: bool, detail: Detail) {
    let lead = entry.lead;
    let style = if lead.needs_action() { RED.bold() } else { YELLOW.bold() };
    if detail == Detail::Few {
        page.beside(
            style,
            &lead.id,
            &(lead.title.clone() + if lead.deliberate { " This may be deliberate." } else { "" }),
        );
        page.fields("now", lead.now.iter().filter(|_| lead.cost.access.is_some()));
    } else {
        page.paragraph(0, style, &tags(lead).join(" · "));
        page.paragraph(0, BOLD, &lead.title);
        for each in lead.timelines.iter().filter(|_| detail > Detail::Paste) {
            timeline(page, each, with_workspace);
        }
        if detail > Detail::Paste && !lead.timelines.is_empty() {
            page.paragraph(2, DIM, LEGEND);
        }
        if detail != Detail::Lone {
            page.gap();
        }
        account(page, lead, detail);
    }
    let source = |place: &Location| {
        let start = format!("{}:{}  ", place.path, place.line);
        let room = (WIDTH - MARGIN - 1).saturating_sub(start.len()).max(SHORTEST_SNIPPET);
        start + &shorten_within(&place.snippet.split_whitespace().collect::<Vec<_>>().join(" "), room)
    };
    let mut places: Vec<_> =
        lead.locations.iter().filter(|place| detail != Detail::Few || place.root == 0).map(source).collect();
    places.dedup();
    page.fields("source", places.iter().take(if detail == Detail::Few { 1 } else { 3 }));
    if detail == Detail::All {
        page.fields("began", lead.began.iter().map(|began| &began.summary));
        page.fields("blame", lead.blame_lines(with_workspace));
        page.fields("job", lead.last_recorded.iter().flat_map(|recorded| &recorded.url));
    }
    page.fields("also", entry.members(with_workspace).iter().filter(|_| detail != Detail::Few));
    remedy(page, lead, detail);
}

fn tags(finding: &Finding) -> Vec<String> {
    let mut tags: Vec<_> = finding.baseline.iter().map(|novelty| novelty.to_string().to_uppercase()).collect();
    let (verdict, cause, confidence) = (finding.verdict.to_string(), finding.cause, finding.confidence.to_string());
    // Where the cause is less sure than the recurrence, the confidence must not seem to be about it.
    tags.extend(match finding.cause_confidence {
        _ if cause == Cause::Unknown => [verdict, confidence, "cause unknown".to_owned()],
        own if own <= finding.confidence => [verdict, cause.to_string(), confidence],
        Confidence::Possible => [verdict, confidence, format!("possible cause: {cause}")],
        _ => [verdict, confidence, format!("likely cause: {cause}")],
    });
    tags.extend((finding.status == Status::Resolved).then(|| finding.status.to_string()));
    tags.extend((finding.status == Status::Mended).then(|| MENDED.to_owned()));
    tags.extend(finding.deliberate.then(|| "may be deliberate".to_owned()));
    tags.push(finding.id.clone());
    tags
}

/// What changes, and why.
fn account(page: &mut Page, finding: &Finding, detail: Detail) {
    let is_all = detail == Detail::All;
    page.fields("owner", finding.owners_line());
    page.fields("cost", finding.cost_line().filter(|_| is_all));
    finding.now.iter().for_each(|now| page.field("now", BOLD, now));
    // A rival's diff is the same one, the other way round.
    let first = finding.values.first().map(|change| &change.address);
    let values: Vec<_> = finding.values.iter().filter(|change| is_all || Some(&change.address) == first).collect();
    for (at, change) in values.iter().take(MOST_DIFFS).enumerate() {
        let place = if finding.roots.len() > 1 || is_all { format!(" of {}", change.address) } else { String::new() };
        page.field(if at == 0 { "diff" } else { "" }, PLAIN, &format!("{}{place}", change.attribute));
        let most = if is_all { usize::MAX } else { MOST_DIFF_LINES };
        for line in change.diff.iter().take(most) {
            let style = [('-', RED), ('+', GREEN)].into_iter().find(|(sign, _)| line.starts_with(*sign));
            page.field("", style.map_or(PLAIN, |(_, style)| style), line);
        }
        page.fields("", (change.diff.len() > most).then_some("  …"));
    }
    let rest = values.iter().skip(MOST_DIFFS).map(|change| &*change.attribute).collect::<Vec<_>>().join(", ");
    page.fields("", (!rest.is_empty()).then(|| format!("and {rest}")));
    page.field("why", PLAIN, &finding.why);
    let others = finding.other_causes.iter().take(if is_all { usize::MAX } else { 1 });
    page.fields("or", others.map(|other| format!("{}: {}", other.cause, other.tell)));
    page.fields("writer", finding.writer_lines());
    if let Some((search, command)) =
        finding.search().filter(|_| is_all || (detail == Detail::Lone && finding.cause == Cause::ExternalWriter))
    {
        page.field("who", PLAIN, &search);
        command.into_iter().for_each(|command| page.command_line(command));
    }
    if is_all {
        let link = |link: &ChainLink| {
            [&link.from].into_iter().chain(&link.via).chain([&link.to]).cloned().collect::<Vec<_>>().join(" → ")
        };
        let more = (finding.chain.len() > MOST_LINKS).then(|| format!("and {} more", finding.chain.len() - MOST_LINKS));
        page.fields("evidence", &finding.evidence);
        page.fields("chain", finding.chain.iter().take(MOST_LINKS).map(link).chain(more));
    }
    page.fields(
        "affects",
        (!finding.affected.is_empty()).then(|| list(finding.affected.iter().map(|subject| &subject.address))),
    );
}

/// Where the cause is only possible, the step that would tell comes before the fix.
fn remedy(page: &mut Page, finding: &Finding, detail: Detail) {
    let is_first = finding.cause_confidence == Confidence::Possible && detail != Detail::Paste;
    finding.next_step.iter().filter(|_| is_first).for_each(|step| match detail {
        Detail::Few => page.field("check", PLAIN, &step.doubt),
        _ => unsure(page, step),
    });
    page.field("fix", BOLD, &finding.fix.summary);
    let is_short =
        |hcl: &&String| detail == Detail::All || (detail == Detail::Lone && hcl.lines().count() <= MOST_DIFF_LINES);
    finding.fix.hcl.iter().filter(is_short).flat_map(|hcl| hcl.lines()).for_each(|line| page.code(GREEN, line));
    if detail == Detail::Few {
        page.fields("upgrade", finding.upgrades().take(1));
        // With no patch to take care of it, the reader acts on these lines alone.
        return page.fields(
            "risk",
            finding.fix.warning.iter().filter(|_| !finding.fix.has_patch || finding.fix.changes_state),
        );
    }
    page.fields("patch", finding.fix.patch_line().filter(|_| detail == Detail::All));
    finding.fix.warning.iter().for_each(|warning| page.field("risk", YELLOW, warning));
    let ignoring = finding
        .remedies
        .iter()
        .filter(|advice| advice.kind == "ignore" && !finding.fix.summary.contains("ignore_changes"));
    page.fields("or", ignoring.filter(|_| detail == Detail::Paste).map(|advice| &advice.summary));
    page.fields("upgrade", finding.upgrades());
    finding.next_step.iter().filter(|_| !is_first).for_each(|step| unsure(page, step));
}

fn unsure(page: &mut Page, step: &NextStep) {
    page.field("check", PLAIN, &step.doubt);
    page.command_line(&step.command);
}

pub fn symbol(mark: Mark) -> &'static str {
    match mark {
        Mark::Create => "+",
        Mark::Update => "~",
        Mark::Replace => "±",
        Mark::Delete => "-",
        Mark::Read => "?",
        Mark::Unchanged => "·",
        Mark::Absent => " ",
    }
}

fn timeline(page: &mut Page, timeline: &Timeline, with_workspace: bool) {
    let skipped = timeline.runs.len().saturating_sub(MOST_RUNS);
    let cell_width = timeline.runs.last().map_or(2, |run| run.number.to_string().len().max(2));
    let strip = |cells: Vec<String>| {
        cells[skipped..].iter().map(|cell| format!("{cell:cell_width$}")).collect::<Vec<_>>().join(" ")
    };
    let numbers = strip(timeline.runs.iter().map(|run| run.number.to_string()).collect());
    let room = WIDTH - 6 - numbers.len();
    let rows = &timeline.rows[..timeline.rows.len().min(MOST_ROWS)];
    let heading = if with_workspace { format!("run of {}", timeline.workspace) } else { "run".to_owned() };
    let labels: Vec<_> = std::iter::once(&heading)
        .chain(rows.iter().map(|row| &row.address))
        .map(|label| ending(&inert(label), room))
        .collect();
    let spare = room - labels.iter().map(|label| textwrap::core::display_width(label)).max().unwrap_or(0).min(room);

    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Disabled);
    table.add_row([labels[0].clone(), numbers]);
    for (row, label) in rows.iter().zip(&labels[1..]) {
        let marks =
            strip(row.cells.iter().map(|cell| format!("{}{}", symbol(cell.mark), cell.outcome_sign())).collect());
        let note = row.note.as_deref().filter(|_| spare >= 12).map(|note| shorten(&inert(note), spare - 1));
        table.add_row([label.clone(), marks, note.unwrap_or_default()]);
    }
    table.lines().for_each(|line| page.text.push_str(&format!(" {}\n", line.trim_end())));
    if timeline.rows.len() > MOST_ROWS {
        page.paragraph(2, DIM, "and more");
    }
}

/// The end of an address says most about it.
fn ending(text: &str, width: usize) -> String {
    let fits =
        |(start, _): &(usize, char)| textwrap::core::display_width(&text[*start..]) + usize::from(*start > 0) <= width;
    match text.char_indices().find(fits) {
        Some((0, _)) | None => text.to_owned(),
        Some((start, _)) => format!("…{}", &text[start..]),
    }
}

fn brief(page: &mut Page, report: &Report, heading: &str, entries: &[&Entry]) {
    if entries.is_empty() {
        return;
    }
    page.gap();
    page.paragraph(0, BOLD, heading);
    for entry in entries.iter().take(MOST_NOTES) {
        let lead = entry.lead;
        let place = lead
            .roots
            .first()
            .filter(|_| report.workspaces.len() > 1)
            .map_or(String::new(), |root| format!(" · {}", root.workspace));
        page.paragraph(2, DIM, &format!("{} · {}{place}", lead.verdict, lead.id));
        let tense = if lead.status == Status::Resolved { "Was: " } else { "" };
        page.paragraph(2, PLAIN, &format!("{tense}{}", lead.title));
        for line in
            lead.values.iter().take(1).flat_map(|change| &change.diff).take(2).filter(|_| lead.status == Status::Active)
        {
            page.paragraph(4, DIM, line);
        }
        if lead.fails_to_apply() {
            page.paragraph(4, PLAIN, &lead.fix.summary);
        }
        let whose = lead.owners_line().map(|owners| format!("Owner: {owners}"));
        let writers = lead.writer_lines().into_iter().filter(|_| lead.status == Status::Active).take(1);
        whose.into_iter().chain(writers).for_each(|line| page.paragraph(4, PLAIN, &line));
        entry.members(report.workspaces.len() > 1).iter().for_each(|line| page.paragraph(4, PLAIN, line));
    }
    if entries.len() > MOST_NOTES {
        page.paragraph(2, DIM, &format!("and {} more, which --format json lists", entries.len() - MOST_NOTES));
    }
    if let Some(step) = entries.iter().find_map(|entry| entry.lead.next_step.as_ref()) {
        page.gap();
        unsure(page, step);
    }
}
