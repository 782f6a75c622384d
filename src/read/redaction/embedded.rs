//! JSON or YAML within a string, with the place of each scalar, so that one can be redacted and the layout kept.

use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use yaml_rust2::Event;
use yaml_rust2::parser::Parser;
use yaml_rust2::scanner::TScalarStyle;

/// What nests deeper is judged as free text.
const DEEPEST: usize = 64;

pub enum Node {
    Scalar(Scalar),
    List(Vec<Node>),
    /// In the order of the text, and with any repeated key.
    Map(Vec<(Scalar, Node)>),
    /// YAML's `*name`, whose value is written elsewhere.
    Alias,
}

pub struct Scalar {
    pub text: String,
    pub place: Range<usize>,
    style: Style,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// A number, a boolean or null in JSON.
    Literal,
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Block {
        indent: usize,
    },
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        if let Node::Scalar(scalar) = self { Some(&scalar.text) } else { None }
    }

    /// Keys too, in the order of the text.
    pub fn each_scalar<'a>(&'a self, visit: &mut impl FnMut(&'a Scalar, bool)) {
        match self {
            Node::Scalar(scalar) => visit(scalar, false),
            Node::List(elements) => elements.iter().for_each(|element| element.each_scalar(visit)),
            Node::Map(entries) => {
                for (key, value) in entries {
                    visit(key, true);
                    value.each_scalar(visit);
                }
            }
            Node::Alias => {}
        }
    }
}

impl Scalar {
    /// Null, a boolean, or a number of fewer digits than this.
    pub fn is_trivial(&self, digits: usize) -> bool {
        let is_short_number = self.text.len() < digits && self.text.parse::<f64>().is_ok();
        matches!(self.style, Style::Literal | Style::Plain)
            && (is_short_number || matches!(&*self.text, "true" | "false" | "null" | "~"))
    }

    /// The edit that makes it say something else.
    pub fn rewritten(&self, text: &str) -> (Range<usize>, String) {
        let written = match self.style {
            Style::Block { indent } => text.trim().replace('\n', &format!("\n{:indent$}", "")),
            Style::Plain if !text.contains('\n') => text.to_owned(),
            Style::SingleQuoted if !text.contains('\n') => format!("'{}'", text.replace('\'', "''")),
            _ => serde_json::Value::from(text).to_string(),
        };
        (self.place.clone(), written)
    }
}

pub fn json(text: &str) -> Option<Node> {
    let raw = text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())??;
    json_node(text, raw, 0)
}

fn json_node(text: &str, raw: &RawValue, depth: usize) -> Option<Node> {
    let inner = |raw| json_node(text, raw, depth + 1);
    Some(match raw.get().bytes().next().filter(|_| depth <= DEEPEST)? {
        b'[' => {
            let elements: Vec<&RawValue> = serde_json::from_str(raw.get()).ok()?;
            Node::List(elements.into_iter().map(inner).collect::<Option<_>>()?)
        }
        b'{' => {
            let Members(members) = serde_json::from_str(raw.get()).ok()?;
            let entries = members.into_iter().map(|(key, value)| Some((json_scalar(text, key)?, inner(value)?)));
            Node::Map(entries.collect::<Option<_>>()?)
        }
        _ => Node::Scalar(json_scalar(text, raw)?),
    })
}

/// `raw` is borrowed from `text`.
fn json_scalar(text: &str, raw: &RawValue) -> Option<Scalar> {
    let written = raw.get();
    let start = written.as_ptr() as usize - text.as_ptr() as usize;
    let (text, style) = match written.starts_with('"') {
        true => (serde_json::from_str(written).ok()?, Style::DoubleQuoted),
        false => (written.to_owned(), Style::Literal),
    };
    Some(Scalar { text, place: start..start + written.len(), style })
}

#[derive(Default)]
struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some(member) = access.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// The documents of a stream, if each is a map or a list. One line counts only in brackets: `Note: x` is prose.
pub fn yaml(text: &str) -> Option<Vec<Node>> {
    if !text.contains(':') || !(text.trim().contains('\n') || text.starts_with(['{', '['])) {
        return None;
    }
    let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut reader = YamlReader { text, parser: Parser::new_from_str(text), lines, cursor: Cursor::default(), end: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Some(documents).filter(|documents| !documents.is_empty()),
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (Event::Scalar(text, ..), _) if text.is_empty() => {}
            (Event::Scalar(..), _) => return None,
            event => documents.push(reader.node(event, 0)?),
        }
    }
}

/// An event, with its line and column.
type Placed = (Event, (usize, usize));

#[derive(Clone, Copy, Default)]
struct Cursor {
    line: usize,
    column: usize,
    offset: usize,
}

struct YamlReader<'a> {
    text: &'a str,
    parser: Parser<std::str::Chars<'a>>,
    /// Where each line starts.
    lines: Vec<usize>,
    /// At the latest scalar, so that a long line is walked once.
    cursor: Cursor,
    /// Of the latest scalar.
    end: usize,
}

impl YamlReader<'_> {
    fn next(&mut self) -> Option<Placed> {
        self.parser.next_token().ok().map(|(event, mark)| (event, (mark.line(), mark.col())))
    }

    fn node(&mut self, (event, position): Placed, depth: usize) -> Option<Node> {
        let is_map = match event {
            Event::Scalar(text, style, ..) => return self.scalar(text, style, position).map(Node::Scalar),
            Event::Alias(_) => return Some(Node::Alias),
            Event::SequenceStart(..) if depth < DEEPEST => false,
            Event::MappingStart(..) if depth < DEEPEST => true,
            _ => return None,
        };
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => break,
                event => children.push(self.node(event, depth + 1)?),
            }
        }
        if !is_map {
            return Some(Node::List(children));
        }
        let (mut children, mut entries) = (children.into_iter(), Vec::new());
        while let Some(key) = children.next() {
            let Node::Scalar(key) = key else { return None };
            // A line of a script that happens to hold a colon.
            if key.style == Style::Plain && key.text.contains([' ', '=']) {
                return None;
            }
            entries.push((key, children.next()?));
        }
        Some(Node::Map(entries))
    }

    /// The parser says only where a scalar starts, and its offsets count now bytes and now characters.
    fn scalar(&mut self, text: String, style: TScalarStyle, (line, column): (usize, usize)) -> Option<Scalar> {
        let is_quoted = matches!(style, TScalarStyle::SingleQuoted | TScalarStyle::DoubleQuoted);
        if !is_quoted && text.trim().is_empty() {
            return Some(Scalar { text: String::new(), place: self.end..self.end, style: Style::Plain });
        }
        let (from_column, from) = match self.cursor {
            Cursor { line: same, column: earlier, offset } if same == line && earlier <= column => (earlier, offset),
            _ => (0, *self.lines.get(line.checked_sub(1)?)?),
        };
        let start = from + self.text[from..].char_indices().nth(column - from_column)?.0;
        self.cursor = Cursor { line, column, offset: start };
        let written = &self.text[start..];
        let (length, style) = match style {
            TScalarStyle::SingleQuoted => (quoted_length(written, b'\'')?, Style::SingleQuoted),
            TScalarStyle::DoubleQuoted => (quoted_length(written, b'"')?, Style::DoubleQuoted),
            TScalarStyle::Plain => (unquoted_length(written, &text)?, Style::Plain),
            _ => (unquoted_length(written, &text)?, Style::Block { indent: column }),
        };
        let is_in_order = std::mem::replace(&mut self.end, start + length) <= start;
        is_in_order.then_some(Scalar { text, place: start..start + length, style })
    }
}

fn quoted_length(written: &str, quote: u8) -> Option<usize> {
    let (bytes, mut at) = (written.as_bytes(), 1);
    bytes.first().filter(|first| **first == quote)?;
    loop {
        at += match (quote, *bytes.get(at)?, bytes.get(at + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => 2,
            (_, byte, _) if byte == quote => return Some(at + 1),
            _ => 1,
        };
    }
}

/// Without quotes, only white space differs between what is written and what it says.
fn unquoted_length(written: &str, text: &str) -> Option<usize> {
    let mut letters = written.char_indices().filter(|(_, letter)| !letter.is_whitespace());
    text.chars().filter(|letter| !letter.is_whitespace()).try_fold(0, |_, expected| {
        letters.next().filter(|(_, letter)| *letter == expected).map(|(at, letter)| at + letter.len_utf8())
    })
}
