//! Adds to and takes from blocks, objects and lists, leaving the rest of the text as it is.

use std::ops::Range;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::layout::{self, indent, line_end, line_start};
use super::site::span;
use crate::snapshot::Value;
use crate::source::{Node, key_name};

/// Text for a range of a file.
pub type Splice = (Range<usize>, String);

pub fn text<'a>(node: &Node<'a>) -> &'a str {
    &node.file.text[node.span()]
}

/// The whole lines of a range, if nothing else is on them but a comma and a comment.
fn own_lines(text: &str, range: &Range<usize>) -> Option<Range<usize>> {
    let (start, end) = (line_start(text, range.start), line_end(text, range.end.saturating_sub(1)));
    let after = text[range.end.min(end)..end].trim().trim_start_matches(',').trim_start();
    (text[start..range.start].trim().is_empty()
        && (after.is_empty() || after.starts_with('#') || after.starts_with("//")))
    .then_some(start..end)
}

/// Takes out an argument or block, and a blank line that it would leave doubled or at an edge.
pub fn remove(text: &str, range: Range<usize>) -> Result<Splice, String> {
    let Range { start, end } =
        own_lines(text, &range).ok_or("what must go shares its line with something else; run `terraform fmt`")?;
    let (above, below) = (&text[line_start(text, start.saturating_sub(1))..start], &text[end..line_end(text, end)]);
    let is_gap = |line: &str| !line.is_empty() && line.trim().is_empty();
    Ok(match (is_gap(above), is_gap(below)) {
        (true, _) if is_gap(below) || below.is_empty() || below.trim() == "}" => {
            (start - above.len()..end, String::new())
        }
        (_, true) if above.is_empty() || above.trim_end().ends_with('{') => (start..end + below.len(), String::new()),
        _ => (start..end, String::new()),
    })
}

/// The ranges of a list's elements or an object's entries.
fn items(collection: &Expression) -> Vec<(Option<&str>, Range<usize>)> {
    match collection {
        Expression::Array(elements) => elements.iter().map(|element| (None, span(element))).collect(),
        Expression::Object(object) => {
            object.iter().map(|(key, value)| (key_name(key), span(key).start..span(value.expr()).end)).collect()
        }
        _ => Vec::new(),
    }
}

/// From a list or object that is written out, the item with this key or at this range.
pub fn remove_item(collection: &Node, is_it: impl Fn(Option<&str>, &Range<usize>) -> bool) -> Option<Splice> {
    let (text, all) = (&collection.file.text, items(collection.expression()?));
    let at = all.iter().position(|(key, range)| is_it(*key, range))?;
    let range = &all[at].1;
    let on_one_line = || match (all.get(at + 1), at.checked_sub(1)) {
        (Some((_, next)), _) => range.start..next.start,
        (None, Some(before)) => all[before].1.end..range.end,
        (None, None) => collection.span().start + 1..collection.span().end - 1,
    };
    Some((own_lines(text, range).unwrap_or_else(on_one_line), String::new()))
}

/// At the end of a list or object that is written out.
pub fn add_items(collection: &Node, new: &[String]) -> Option<Vec<Splice>> {
    let expression = collection.expression().filter(|expression| expression.is_array() || expression.is_object())?;
    let (text, Range { start, end }) = (&collection.file.text, collection.span());
    let (closing, last) = (line_start(text, end - 1), items(expression).pop().map(|(_, range)| range.end));
    if closing > start && text[closing..end - 1].trim().is_empty() {
        let comma = if expression.is_array() { "," } else { "" };
        let lines = new.iter().map(|item| format!("{}  {item}{comma}\n", indent(text, end - 1))).collect();
        let unclosed = last.filter(|last| expression.is_array() && !text[*last..].trim_start().starts_with(','));
        return Some(
            unclosed.map(|last| (last..last, ",".to_owned())).into_iter().chain([(closing..closing, lines)]).collect(),
        );
    }
    let pad = if expression.is_object() { " " } else { "" };
    Some(vec![last.map_or((start + 1..end - 1, format!("{pad}{}{pad}", new.join(", "))), |last| {
        (last..last, format!(", {}", new.join(", ")))
    })])
}

/// `key = value`, with the key in quotes if it needs them.
pub fn entry(key: &str, value: &str) -> String {
    format!("{} = {value}", layout::key(key))
}

/// Passes an expression through a function or template: `before` and `after` go around it.
pub fn wrap(node: &Node, before: &str, after: &str) -> Vec<Splice> {
    let Range { start, end } = node.span();
    // A heredoc's closing word must stay alone on its line.
    let is_heredoc = node.expression().is_some_and(|expression| expression.as_heredoc_template().is_some());
    let gap = if is_heredoc { format!("\n{}", indent(&node.file.text, start)) } else { String::new() };
    vec![(start..start, before.to_owned()), (end..end, format!("{gap}{after}"))]
}

/// The arguments and nested blocks of this name, dynamic ones too.
pub fn ranges_named(block: &Block, name: &str) -> Vec<Range<usize>> {
    let blocks = block.body.blocks().filter(|inner| crate::source::block_name(inner) == name).map(span);
    blocks.chain(block.body.get_attribute(name).map(span)).collect()
}

/// The value of an expression that is only literals.
pub fn constant(expression: &Expression) -> Option<Value> {
    match expression {
        Expression::Null(_) => Some(Value::Null),
        Expression::Bool(flag) => Some(Value::Bool(*flag.value())),
        Expression::Number(number) => Some(Value::Number(number.value().to_string().into())),
        Expression::String(text) => Some(Value::Text(text.as_str().into())),
        Expression::Array(elements) => elements.iter().map(constant).collect::<Option<_>>().map(Value::List),
        _ => None,
    }
}
