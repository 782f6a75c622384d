//! For a pull request comment or a job summary.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::drawing::Drawing;
use super::fold::{Entry, fold};
use super::notices::Listed;
use super::summary::Row;
use super::{Report, inert, job, terminal};
use crate::report::finding::{Finding, NextStep, Status, Timeline};
use crate::report::wording::{count, list, shorten};
use crate::snapshot::patterns::pattern;

/// GitHub's limit is 65,536 characters. Bytes are never fewer, and the rest is for the last note.
const MOST_BYTES: usize = 65_000;
const MOST_ROWS: usize = 40;
const MOST_MESSAGES: usize = 10;
const LONGEST_TEXT: usize = 600;
const MOST_RUNS: usize = 12;
const MOST_NODES: usize = 20;

pub fn render(report: &Report) -> String {
    let mut out = format!("## tfflap: {}\n\n", text(&report.headline()));
    let audit = report.audit.iter().flat_map(|audit| [&audit.answer].into_iter().chain(&audit.not_checked)).cloned();
    let errors = report.errors.iter().map(|error| format!("Error: {error}"));
    let messages: Vec<_> = errors.chain(report.warnings.iter().map(|warning| format!("Warning: {warning}"))).collect();
    let more =
        (messages.len() > MOST_MESSAGES).then(|| format!("and {} more messages", messages.len() - MOST_MESSAGES));
    let lines = audit.chain(report.notices()).chain(messages.iter().take(MOST_MESSAGES).cloned()).chain(more);
    append(&mut out, MOST_BYTES / 4, lines.map(|line| format!("- {}\n", text(&line))));

    let (entries, with_workspace) = (fold(&report.findings), report.workspaces.len() > 1);
    if !entries.is_empty() {
        out.push_str("\n| verdict | where | what | owner | fix | id |\n| --- | --- | --- | --- | --- | --- |\n");
    }
    let rows = append(&mut out, MOST_BYTES / 2, entries.iter().take(MOST_ROWS).map(|entry| row(entry, with_workspace)));
    append(&mut out, MOST_BYTES, report.suspects().iter().chain(&report.listed_changes()).map(changes));
    let problems: Vec<_> = entries.iter().filter(|entry| entry.lead.is_problem()).collect();
    let detailed = append(&mut out, MOST_BYTES, problems.iter().map(|entry| details(entry, with_workspace)));
    if rows < entries.len() || detailed < problems.len() {
        let (rows, details) = (count(entries.len() - rows, "row"), count(problems.len() - detailed, "problem"));
        let _ = write!(
            out,
            "\n**Left out to fit a comment: {rows} of the table, and the details of {details}.** `--format html` has \
             them all.\n"
        );
    }
    out
}

/// Adds whole parts while they fit, and returns how many did.
fn append(out: &mut String, most_bytes: usize, parts: impl Iterator<Item = String>) -> usize {
    parts.map_while(|part| (out.len() + part.len() <= most_bytes).then(|| out.push_str(&part))).count()
}

/// Entities are never markup. GitHub finds mentions, references and links after decoding them, so a word joiner
/// follows each sign that could start one.
pub fn text(raw: &str) -> String {
    let mut out = String::new();
    let raw = shorten(&inert(raw), LONGEST_TEXT);
    for (at, letter) in raw.char_indices() {
        let rest = &raw[at + letter.len_utf8()..];
        let is_inside_a_word = raw[..at].ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric);
        let _ = match letter {
            '@' | '#' => write!(out, "&#{};&#8288;", u32::from(letter)),
            ':' if !rest.starts_with(' ') && !is_inside_a_word => write!(out, ":&#8288;"),
            '.' if raw[..at].ends_with("www") => write!(out, "&#8288;."),
            '_' if is_inside_a_word => out.write_char(letter),
            '&' | '<' | '>' | '`' | '|' | '*' | '_' | '[' | ']' | '\\' | '~' | '$' | '!' => {
                write!(out, "&#{};", u32::from(letter))
            }
            _ => out.write_char(letter),
        };
    }
    out
}

/// The fence is longer than any run of backticks inside.
pub fn block<'a>(language: &str, lines: impl IntoIterator<Item = &'a str>) -> String {
    let body: String = lines.into_iter().map(|line| format!("{}\n", inert(line))).collect();
    let fence = "`".repeat(body.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("\n{fence}{language}\n{body}{fence}\n")
}

fn verdict(finding: &Finding) -> String {
    let state = match finding.status {
        Status::Active => finding.baseline.map(|novelty| novelty.to_string()),
        Status::Mended => Some(job::MENDED.to_owned()),
        Status::Resolved => Some(finding.status.to_string()),
    };
    format!("{}{}", finding.verdict, state.map(|state| format!(" ({state})")).unwrap_or_default())
}

fn changes(listed: &Listed) -> String {
    let items: String = listed.lines.iter().map(|line| format!("- {}\n", text(line))).collect();
    format!("\n**{}**\n\n{items}{}", listed.heading, listed.next_step.map(unsure).unwrap_or_default())
}

fn field(label: &str, value: &str) -> String {
    format!("\n**{label}** {}\n", prose(value))
}

/// Like [`text`], with the commands that a sentence quotes shown as code.
pub fn prose(raw: &str) -> String {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern("&#96;((?:tfflap|terraform) [a-z -]+)&#96;"));
    COMMAND.replace_all(&text(raw), "`$1`").into_owned()
}

fn unsure(step: &NextStep) -> String {
    field("To confirm", &step.doubt) + &block("sh", [&*step.command])
}

/// A problem's members are named in its details, and those of the other entries here.
fn row(entry: &Entry, with_workspace: bool) -> String {
    let lead = entry.lead;
    let members = if lead.is_problem() { Vec::from_iter(entry.summary()) } else { entry.members(with_workspace) };
    let more: String = members.iter().map(|line| format!("<br>{}", text(line))).collect();
    let (stress, short) = (if lead.needs_action() { "**" } else { "" }, Row::of(entry));
    let [place, title, owners] =
        [&short.place, &lead.title, &lead.owners_line().unwrap_or_default()].map(|cell| text(cell));
    let fix = if lead.is_problem() { short.fix } else { "" };
    format!(
        "| {stress}{}{stress}, {} | {place} | {title}{more} | {owners} | {fix} | `{}` |\n",
        verdict(lead),
        lead.confidence,
        lead.id
    )
}

fn details(entry: &Entry, with_workspace: bool) -> String {
    let lead = entry.lead;
    let roots = list(lead.roots.iter().map(|root| &root.address));
    let mut out =
        format!("\n<details><summary><b>{}</b> · {} · {}</summary>\n", verdict(lead), lead.cause, text(&roots));
    out.extend(lead.cost_line().map(|cost| field("Cost", &cost)));
    out.extend(lead.now.iter().map(|now| field("Now", now)));
    out.extend(lead.timelines.iter().map(timeline));
    for change in &lead.values {
        let heading = format!("@@ {} of {} @@", change.attribute, change.address);
        out += &block("diff", [&heading].into_iter().chain(&change.diff).map(String::as_str));
    }
    out += &field("Why", &lead.why);
    out.extend(lead.other_causes.iter().map(|other| field("Or", &format!("{}: {}", other.cause, other.tell))));
    out.extend(lead.writer_lines().iter().map(|line| field("Writer", line)));
    if let Some((search, command)) = lead.search() {
        out += &field("Who", &search);
        out.extend(command.map(|command| block("sh", [command])));
    }
    out += &field("Evidence", &lead.evidence.join(" "));
    let drawing = Drawing::new([lead]);
    if !drawing.edges.is_empty() && drawing.nodes.len() <= MOST_NODES {
        out += &block("mermaid", drawing.mermaid().lines());
    }
    out.extend(
        (!lead.affected.is_empty())
            .then(|| field("Affects", &list(lead.affected.iter().map(|subject| &subject.address)))),
    );
    for place in lead.locations.iter().take(3) {
        out += &block("hcl", [&*format!("# {}:{}", place.path, place.line), &place.snippet]);
    }
    out.extend(lead.began.iter().map(|began| field("Began", &began.summary)));
    out.extend(lead.blame_lines(with_workspace).iter().map(|line| field("Blame", line)));
    out.extend(lead.last_recorded.iter().flat_map(|recorded| &recorded.url).map(|url| field("Job", url)));
    out.extend(entry.members(with_workspace).iter().map(|line| field("Also", line)));
    out += &field("Fix", &lead.fix.summary);
    out.extend(lead.fix.hcl.iter().map(|hcl| block("hcl", hcl.lines())));
    out.extend(lead.fix.patch_line().map(|line| field("Patch", &line)));
    out.extend(lead.fix.warning.iter().map(|warning| field("Risk", warning)));
    out.extend(lead.upgrades().map(|upgrade| field("Upgrade", upgrade)));
    out.extend(lead.next_step.iter().map(unsure));
    out + "\n</details>\n"
}

fn timeline(timeline: &Timeline) -> String {
    let skipped = timeline.runs.len().saturating_sub(MOST_RUNS);
    let line = |first: String, cells: Vec<String>| format!("| {first} | {} |\n", cells[skipped..].join(" | "));
    let mut out = "\n".to_owned()
        + &line(
            format!("run of {}", text(&timeline.workspace)),
            timeline.runs.iter().map(|run| run.number.to_string()).collect(),
        );
    out += &line("---".to_owned(), vec!["---".to_owned(); timeline.runs.len()]);
    for row in &timeline.rows {
        let word = |cell: &crate::report::finding::TimelineCell| match terminal::symbol(cell.mark) {
            quiet @ ("·" | " ") => quiet.to_owned(),
            _ => format!("{} {}", cell.mark, cell.outcome_sign()).trim_end().to_owned(),
        };
        out += &line(text(&row.address), row.cells.iter().map(word).collect());
    }
    out
}
