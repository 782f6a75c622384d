//! The lines that show how two values differ.

use similar::{ChangeTag, TextDiff};

use super::finding::ValueChange;
use super::wording::{LONGEST_PHRASE, around_the_difference, count, shorten};
use crate::compare::Edit;
use crate::snapshot::{Address, Value, path_text};

const MOST_DIFF_LINES: usize = 24;

const LONGEST_LINE: usize = 240;

pub fn value_change(address: &Address, edit: &Edit) -> ValueChange {
    let mut diff = match (&edit.removed[..], &edit.added[..]) {
        ([live], [desired]) if let Some(lines) = differing_members(live, desired) => lines,
        ([live], [desired]) if would_look_alike(live, desired) => {
            let [live, desired] = around_the_difference(live, desired, LONGEST_PHRASE);
            vec![format!("- {live}"), format!("+ {desired}")]
        }
        ([live], [desired]) if live.text().zip(desired.text()).is_some_and(|(a, b)| is_long(a) || is_long(b)) => {
            line_diff(live, desired)
        }
        (live, desired) => live
            .iter()
            .map(|value| format!("- {value}"))
            .chain(desired.iter().map(|value| format!("+ {value}")))
            .collect(),
    };
    // What a log hides is the same on both sides.
    diff.retain(|line| !line.contains("\"(not printed)\": "));
    if diff.len() > MOST_DIFF_LINES {
        let more = diff.split_off(MOST_DIFF_LINES).len();
        diff.push(format!("  … {} more", count(more, "line")));
    }
    let diff = diff.iter().map(|line| shorten(line, LONGEST_LINE)).collect();
    ValueChange { address: address.to_string(), attribute: path_text(&edit.path), diff }
}

/// For two blocks or maps that are too long to compare by eye.
fn differing_members(live: &Value, desired: &Value) -> Option<Vec<String>> {
    let is_large = |value: &Value| value.scalar_text().is_none() && value.to_string().len() > LONGEST_PHRASE;
    let mut edits = (is_large(live) && is_large(desired)).then(|| crate::compare::diff(live, desired))?;
    edits.extend(crate::compare::blank_edits(live, desired));
    edits.retain(|edit| !edit.path.is_empty());
    let lines = |edit: &Edit| {
        let sides = edit.removed.iter().map(|value| ('-', value)).chain(edit.added.iter().map(|value| ('+', value)));
        sides.map(|(sign, value)| format!("{sign} {} = {value}", path_text(&edit.path))).collect::<Vec<_>>()
    };
    (!edits.is_empty()).then(|| edits.iter().flat_map(lines).collect())
}

/// Two texts that differ only in white space, or only after the end of what is shown of one line.
fn would_look_alike(live: &Value, desired: &Value) -> bool {
    let Some((live, desired)) = live.text().zip(desired.text()).filter(|(a, b)| a != b) else { return false };
    let [ours, theirs] = [live, desired].map(|text| text.split_whitespace().collect::<String>());
    ours == theirs || (!is_long(live) && shorten(live, LONGEST_LINE - 4) == shorten(desired, LONGEST_LINE - 4))
}

fn is_long(text: &str) -> bool {
    text.trim_end().contains('\n') || (text.len() > LONGEST_PHRASE && text.trim_start().starts_with(['{', '[']))
}

fn line_diff(live: &Value, desired: &Value) -> Vec<String> {
    let plain = [live, desired].map(|value| value.text().unwrap_or_default().to_owned());
    let pretty = |text: &String| {
        serde_json::from_str::<serde_json::Value>(text).and_then(|json| serde_json::to_string_pretty(&json)).ok()
    };
    // Where only the layout differs, laying both out anew would hide the difference.
    let [live, desired] = match plain.each_ref().map(pretty) {
        [Some(live), Some(desired)] if live != desired => [live, desired],
        _ => plain,
    };
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&live, &desired);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(1) {
        if !lines.is_empty() {
            lines.push("  …".to_owned());
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            lines.push(format!("{sign} {}", change.value().trim_end_matches('\n')));
        }
    }
    lines
}
