//! Pieces of text that several kinds of finding use.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::compare::{Edit, protocol};
use crate::snapshot::{Value, path_text, patterns};

pub const LONGEST_PHRASE: usize = 60;

/// `a, b and c`, or `a, b, c and 4 more`.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match &items[..] {
        [] => String::new(),
        [only] => only.clone(),
        [start @ .., last] if items.len() <= 4 => format!("{} and {last}", start.join(", ")),
        _ => format!("{} and {} more", items[..3].join(", "), items.len() - 3),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `run 2` or `runs 2, 4 and 6`, from positions. Only the latest few of many are named.
pub fn runs(positions: impl IntoIterator<Item = usize>) -> String {
    let numbers: Vec<usize> = positions.into_iter().map(|run| run + 1).collect();
    match numbers[..] {
        [only] => format!("run {only}"),
        [first, .., last] if numbers.len() > 2 && last - first + 1 == numbers.len() => {
            format!("runs {first} to {last}")
        }
        [.., last] if numbers.len() > 4 => format!("{} runs, the latest being run {last}", numbers.len()),
        _ => format!("runs {}", list(numbers)),
    }
}

/// Puts addresses and values in place of `{owner}`, `{member}`, `{owner.ATTRIBUTE}` and `{member.ATTRIBUTE}`.
pub fn fill(text: &str, owners: &[(String, Value)], members: &[(String, Value)]) -> String {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| patterns::pattern(r"(?-u)\{(owner|member)(?:\.([\w.]+))?\}"));
    let replace = |found: &Captures| {
        let side = if &found[1] == "owner" { owners } else { members };
        let Some(attribute) = found.get(2).map(|attribute| attribute.as_str()) else {
            return list(side.iter().map(|(address, _)| address));
        };
        let values =
            side.iter().flat_map(|(_, value)| value.at(&attribute.split('.').collect::<Vec<_>>()).elements().to_vec());
        let known = values.filter(|value| !value.is_empty() && !matches!(value, Value::Unknown | Value::Hidden));
        let words: BTreeSet<_> =
            known.map(|value| value.scalar_text().map_or_else(|| brief(&value), |text| shorten(text, 80))).collect();
        if words.is_empty() { format!("<{attribute}>") } else { list(words) }
    };
    PLACEHOLDER.replace_all(text.trim(), replace).into_owned()
}

/// Puts the two sides of an edit in place of `{live}` and `{wanted}`.
pub fn with_sides(text: &str, edit: &Edit) -> String {
    let [live, desired] = sides(edit);
    text.replace("{live}", &live).replace("{wanted}", &desired)
}

/// The live and the desired side in a few words each. Two long texts are cut around where they differ.
pub fn sides(edit: &Edit) -> [String; 2] {
    match (&edit.removed[..], &edit.added[..]) {
        ([live], [desired]) if brief(live) == brief(desired) && live.embedded_json().is_none() => {
            around_the_difference(live, desired, LONGEST_PHRASE)
        }
        (live, desired) => [side(live), side(desired)],
    }
}

/// Each as a quoted text, in which white space shows, from shortly before the first letter that differs.
pub fn around_the_difference(live: &Value, desired: &Value, most: usize) -> [String; 2] {
    let texts = [live, desired].map(Value::to_string);
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let is_short = texts.iter().all(|text| text.chars().count() <= most);
    let skipped = if is_short { 0 } else { common.saturating_sub(most / 2) };
    let cut = |text: String| shorten(&text.chars().skip(skipped).collect::<String>(), most);
    texts.map(|text| if skipped > 0 { format!("…{}", cut(text)) } else { cut(text) })
}

/// The start and the end of a long line.
pub fn shorten_within(text: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    match letters.len() > most {
        true if text.ends_with('…') => shorten(text, most),
        true => letters[..most / 3].iter().chain(&['…']).chain(&letters[letters.len() - most * 2 / 3..]).collect(),
        false => text.to_owned(),
    }
}

pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A value in a few words, for a sentence.
pub fn brief(value: &Value) -> String {
    let ports = match [value.get("from_port"), value.get("to_port")].map(Value::scalar_text) {
        [Some(from), Some(to)] if from == to => Some(from.to_owned()),
        [Some(from), Some(to)] => Some(format!("{from}-{to}")),
        _ => None,
    };
    if value.embedded_json().is_some() && value.to_string().len() > LONGEST_PHRASE {
        return "a JSON document".to_owned();
    }
    let Value::Map(entries) = value else { return shorten(&value.to_string(), LONGEST_PHRASE) };
    let mut words = Vec::new();
    let protocol = value.get("protocol").text().map(protocol);
    let is_rule = ports.is_some() && protocol.is_some();
    for (_, field) in entries
        .iter()
        .filter(|(name, _)| !(is_rule && matches!(&**name, "from_port" | "to_port" | "protocol" | "description")))
    {
        field.each_leaf(|leaf| {
            if !leaf.is_blank() && !matches!(leaf, Value::Bool(_)) {
                words.push(leaf.scalar_text().map_or_else(|| leaf.to_string(), str::to_owned));
            }
        });
    }
    let text = match ports.zip(protocol) {
        Some((ports, protocol)) if words.is_empty() => format!("{protocol}/{ports}"),
        Some((ports, protocol)) if words.iter().any(|word| !word.contains(['/', '-'])) => {
            format!("{protocol}/{ports} ({})", words.join(", "))
        }
        Some((ports, protocol)) => format!("{protocol}/{ports} for {}", words.join(", ")),
        // Bare numbers and flags say nothing without their names.
        None if words.iter().all(|word| word.parse::<f64>().is_ok()) => value.to_string(),
        None => words.join(" "),
    };
    shorten(&text, LONGEST_PHRASE)
}

/// One side of an edit in a few words.
pub fn side(values: &[Value]) -> String {
    if values.is_empty() { "nothing".to_owned() } else { list(values.iter().map(brief)) }
}

pub fn paths<'a>(edits: impl Iterator<Item = &'a Edit>) -> String {
    list(edits.map(|edit| path_text(&edit.path)).collect::<BTreeSet<_>>())
}
