//! Lays out new text as `terraform fmt` would.

use std::ops::Range;

use hcl_edit::structure::Block;

use super::refusal::Refusal;
use crate::report::{Escape, without_commands};
use crate::snapshot::{Name, Value};
use crate::source::walk::span;

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// Just past the line's end.
pub fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
}

/// The white space that starts the line.
pub fn indent(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..at];
    &line[..line.len() - line.trim_start().len()]
}

pub fn quoted(text: &str) -> String {
    // A patch may be printed in a CI log.
    without_commands(&hcl_edit::expr::Expression::from(text).to_string(), Escape::Unicode).into_owned()
}

/// An object's key, in quotes if it needs them.
pub fn key(name: &str) -> String {
    let is_keyword = matches!(name, "for" | "null" | "true" | "false");
    if hcl_edit::Ident::try_new(name).is_ok() && !is_keyword { name.to_owned() } else { quoted(name) }
}

/// `None` if any of it is sensitive or unknown.
pub fn literal(value: &Value) -> Option<String> {
    let joined = |parts: Option<Vec<String>>| parts.map(|parts| parts.join(", "));
    match value {
        _ if value.has_secret() || value.has_hidden() => None,
        Value::Text(text) => Some(quoted(text)),
        Value::List(elements) => Some(format!("[{}]", joined(elements.iter().map(literal).collect())?)),
        Value::Map(entries) if entries.is_empty() => Some("{}".to_owned()),
        Value::Map(entries) => {
            let entry = |(name, value): &(Name, Value)| Some(format!("{} = {}", key(name), literal(value)?));
            Some(format!(
                "{{ {} }}",
                joined(entries.iter().filter(|(_, value)| !value.is_null()).map(entry).collect())?
            ))
        }
        _ => value.scalar_text().map(str::to_owned),
    }
}

/// The lines of a block that declares what is not blank in this object, or else its zeros. Its lists of objects
/// become blocks too.
pub fn nested_block(name: &str, object: &Value) -> Option<Vec<String>> {
    let is_blocks = |value: &Value| matches!(value, Value::List(elements) if elements.iter().all(|each| matches!(each, Value::Map(_))));
    let (blocks, arguments): (Vec<_>, Vec<_>) = object
        .entries()
        .iter()
        .filter(|(_, value)| !value.is_blank() || (object.is_blank() && !value.is_empty()))
        .partition(|(_, value)| is_blocks(value));
    let mut lines = arguments
        .iter()
        .map(|(name, value)| Some(format!("{name} = {}", literal(value)?)))
        .collect::<Option<Vec<_>>>()?;
    for (name, value) in blocks {
        lines
            .extend(value.elements().iter().map(|each| nested_block(name, each)).collect::<Option<Vec<_>>>()?.concat());
    }
    let inner = lines.into_iter().map(|line| format!("  {line}"));
    Some([format!("{name} {{")].into_iter().chain(inner).chain(["}".to_owned()]).collect())
}

/// Adds lines at the end of a block, as a group of their own so that no other line's alignment changes.
pub fn append(text: &str, block: &Block, lines: &[String]) -> Result<(Range<usize>, String), Refusal> {
    let Range { start, end } = span(block);
    let (indent, closing) = (indent(text, start), line_start(text, end - 1));
    let body: String = lines.iter().map(|line| format!("{indent}  {line}\n")).collect();
    // By convention `lifecycle` comes last. With no gap above it, a comment may belong to it.
    let lifecycle = block.body.blocks().last().filter(|last| last.has_ident("lifecycle"));
    if let Some(at) = lifecycle.map(|last| line_start(text, span(last).start)).filter(|at| *at > start)
        && text[line_start(text, at - 1)..at].trim().is_empty()
    {
        return Ok((at..at, format!("{body}\n")));
    }
    if text[closing..end - 1].trim().is_empty() {
        let follows_a_gap = block.body.is_empty() || text[line_start(text, closing - 1)..closing].trim().is_empty();
        return Ok((closing..closing, format!("{}{body}", if follows_a_gap { "" } else { "\n" })));
    }
    // A block on one line has at most one argument, and must be opened up.
    let opening = text[start..end]
        .find('{')
        .map(|at| start + at + 1)
        .filter(|_| closing <= start)
        .ok_or(Refusal::Layout("its block is laid out unusually"))?;
    let only =
        Some(text[opening..end - 1].trim()).filter(|only| !only.is_empty()).map(|only| format!("{indent}  {only}\n\n"));
    Ok((opening..end - 1, format!("\n{}{body}{indent}", only.unwrap_or_default())))
}

/// The characters of a line that are code, up to the first of a comment that ends the line.
fn code(line: &str) -> Vec<(usize, char)> {
    // Strings and the templates in them nest: each is open until its `"` or `}`.
    let (mut found, mut open, mut resume) = (Vec::new(), Vec::new(), 0);
    for (at, letter) in line.char_indices() {
        let (rest, in_string) = (&line[at..], open.last() == Some(&'"'));
        let starts = |signs: [&str; 2]| signs.iter().any(|sign| rest.starts_with(sign));
        match letter {
            _ if at < resume => {}
            '\\' if in_string => resume = at + 2,
            _ if in_string && starts(["$${", "%%{"]) => resume = at + 3,
            _ if in_string && starts(["${", "%{"]) => {
                open.push('}');
                resume = at + 2;
            }
            _ if open.last() == Some(&letter) => drop(open.pop()),
            _ if in_string => {}
            '"' => open.push('"'),
            '{' if !open.is_empty() => open.push('}'),
            _ if !open.is_empty() => {}
            _ => {
                found.push((at, letter));
                if starts(["#", "//"]) {
                    break;
                } else if rest.starts_with("/*") {
                    resume = rest.find("*/").map_or(line.len(), |end| at + end + 2);
                }
            }
        }
    }
    found
}

/// The `#` or `//` comment that ends a line.
pub fn comment(line: &str) -> Option<&str> {
    code(line).last().map(|(at, _)| &line[*at..]).filter(|rest| rest.starts_with('#') || rest.starts_with("//"))
}

pub fn has_block_comment(line: &str) -> bool {
    code(line).iter().any(|(at, _)| line[*at..].starts_with("/*"))
}

/// The parts of a line that `terraform fmt` lines up, by their offsets.
struct Cells {
    equals: Option<usize>,
    comment: Option<usize>,
    leaves_a_bracket_open: bool,
}

fn cells(line: &str) -> Cells {
    let (mut equals, mut depth) = (None, 0);
    for (at, letter) in code(line) {
        match letter {
            '=' if depth == 0 && !line[at..].starts_with("==") && !line[..at].ends_with(['=', '!', '<', '>']) => {
                equals = equals.or(Some(at))
            }
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    let comment = comment(line).map(|comment| line.len() - comment.len());
    Cells { equals, comment: comment.filter(|at| !line[..*at].trim().is_empty()), leaves_a_bracket_open: depth != 0 }
}

/// Lines up one cell in each run of lines that have it, if the run holds a line that is wanted.
fn align(lines: &mut [String], cell: impl Fn(&str) -> Option<usize>, is_wanted: impl Fn(usize) -> bool) {
    let found: Vec<_> = lines.iter().enumerate().map(|(number, line)| (number, cell(line))).collect();
    for run in found
        .chunk_by(|(_, a), (_, b)| a.is_some() && b.is_some())
        .filter(|run| run.iter().any(|(number, _)| is_wanted(*number)))
    {
        let run: Vec<_> = run.iter().filter_map(|(number, at)| Some((*number, (*at)?))).collect();
        let width = run.iter().map(|(number, at)| lines[*number][..*at].trim_end().chars().count()).max().unwrap_or(0);
        for (number, at) in run {
            lines[number] = format!("{:width$} {}", lines[number][..at].trim_end(), &lines[number][at..]);
        }
    }
}

/// The `=` of a line, unless its value goes on in the next.
fn equals_sign(line: &str) -> Option<usize> {
    Some(cells(line)).filter(|cells| !cells.leaves_a_bracket_open)?.equals
}

/// Lines up the `=` and the comments around the edited lines.
pub fn realign(text: &str, is_edited: impl Fn(usize) -> bool) -> String {
    // A heredoc's text is one with the line that opens it.
    let (mut lines, mut heredocs, mut numbers) = (Vec::new(), Vec::<String>::new(), Vec::new());
    let mut closing = None;
    for (number, line) in text.split_inclusive('\n').enumerate() {
        if let (Some(word), Some(heredoc)) = (closing, heredocs.last_mut()) {
            heredoc.push_str(line);
            closing = Some(word).filter(|word| line.trim() != *word);
            continue;
        }
        let opening = code(line).into_iter().find_map(|(at, _)| line[at..].strip_prefix("<<"));
        closing = opening.map(|word| word.trim_start_matches('-').trim());
        lines.push(line.to_owned());
        heredocs.push(String::new());
        numbers.push(number);
    }
    align(&mut lines, equals_sign, |at| is_edited(numbers[at]));
    align(&mut lines, |line| cells(line).comment, |at| is_edited(numbers[at]));
    lines.into_iter().zip(heredocs).map(|(line, heredoc)| line + &heredoc).collect()
}

/// A new top-level block, from lines that are already indented.
pub fn block(heading: &str, body: &[String]) -> String {
    let mut lines: Vec<String> =
        body.iter().flat_map(|text| text.lines()).map(|line| format!("{}\n", line.trim_end())).collect();
    align(&mut lines, equals_sign, |_| true);
    format!("{heading} {{\n{}}}\n", lines.concat())
}
