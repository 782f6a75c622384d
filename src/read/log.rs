//! The log of `apply -json`.

use serde::Deserialize;

use super::fault::{Fault, is_too_deep};
use super::text::{MOST_VALUES_IN_A_PART, limit_values};
use crate::snapshot::{Address, ApplyLog, Content, Outcome, Snapshot, Value};

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(rename = "@timestamp")]
    time: Option<String>,
    #[serde(rename = "@level")]
    _level: String,
    #[serde(default)]
    hook: Value,
    #[serde(default)]
    diagnostic: Value,
    #[serde(default)]
    changes: Value,
}

/// Reads one log from the start of `text`, which is the end of `file`, and returns what follows it. Other commands'
/// logs give no snapshot.
pub fn parse<'a>(file: &str, text: &'a str, label: &str) -> Result<(Option<Snapshot>, &'a str), Fault> {
    let mut log = ApplyLog::default();
    let (mut time, mut started, mut planned, mut applied) = (None, false, false, false);
    let (mut of_another_command, mut rest) = (false, text);
    while !rest.is_empty() {
        rest = rest.trim_start();
        let (raw, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let is_of_the_log = looks_like_a_log_line(raw.trim_end());
        if is_of_the_log {
            limit_values(raw, MOST_VALUES_IN_A_PART)?;
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Line>();
        let line = match stream.next() {
            Some(Ok(line)) => line,
            Some(Err(error)) if error.is_eof() || is_too_deep(&error) => return Err(error.into()),
            Some(Err(_)) if is_of_the_log => {
                return Err(Fault::BrokenLine(file[..file.len() - rest.len()].matches('\n').count() + 1));
            }
            Some(Err(error)) if error.is_data() && rest.starts_with('{') && rest.len() < text.len() => {
                break;
            }
            _ => {
                rest = after;
                continue;
            }
        };
        if line.kind == "version" && started {
            break;
        }
        rest = &rest[stream.byte_offset()..];
        started |= line.kind == "version";
        of_another_command |= matches!(line.kind.as_str(), "init_output" | "test_abstract");
        time = time.or_else(|| line.time.as_ref()?.parse().ok());
        match line.changes.get("operation").text() {
            Some("plan") => planned = true,
            Some(_) => applied = true,
            None => {}
        }
        if let Some((address, outcome)) = outcome(&line) {
            let worst = log.outcomes.entry(address.to_string()).or_insert(outcome);
            *worst = outcome.max(*worst);
        }
    }
    applied |= !log.outcomes.is_empty();
    if planned && !applied {
        return Err(Fault::PlanLog);
    }
    let snapshot =
        Snapshot { label: label.to_owned(), time, content: Content::Log(log), recorded: None, again: Vec::new() };
    Ok((((started && !of_another_command) || applied).then_some(snapshot), rest))
}

/// By its start or by its end, as either may be what is left. Terraform sorts the fields, so `type` is near the end.
fn looks_like_a_log_line(line: &str) -> bool {
    let last_field = line.strip_suffix("\"}").and_then(|line| line.rsplit_once("\"type\":\"")).map(|(_, kind)| kind);
    let is_start = line.starts_with("{\"@") || line == "{\"";
    is_start
        || last_field.is_some_and(|kind| kind.starts_with("apply_") || ["diagnostic", "change_summary"].contains(&kind))
}

fn outcome(line: &Line) -> Option<(Address, Outcome)> {
    let hooked = line.hook.get("resource").get("addr");
    let (address, outcome) = match line.kind.as_str() {
        "apply_complete" => (hooked, Outcome::Completed),
        "apply_errored" => (hooked, Outcome::Failed),
        "diagnostic" if is_a_duplicate(&line.diagnostic) => (line.diagnostic.get("address"), Outcome::AlreadyExists),
        _ => return None,
    };
    Address::parse(address.text()?).filter(|address| address.managed).map(|address| (address, outcome))
}

fn is_a_duplicate(diagnostic: &Value) -> bool {
    let part = |name| diagnostic.get(name).text().unwrap_or_default();
    part("severity") == "error" && says_it_exists(&format!("{} {}", part("summary"), part("detail")))
}

pub fn says_it_exists(error: &str) -> bool {
    let message = error.to_lowercase().replace([' ', '_'], "");
    let signs = ["alreadyexist", "duplicate", "alreadyinuse", "alreadytaken", "alreadyassociated", "alreadyowned"];
    signs.iter().any(|sign| message.contains(sign))
}
