//! The body of a resource in a printed plan, as the two values that it is the difference of.
//!
//! ```text
//! member = [sign] name "=" value | [sign] name [label] "{" member* "}" | comment
//! value  = term ["->" term]
//! term   = scalar | "{" member* "}" | "[" ([sign] value ",")* "]" | "jsonencode(" [sign] value ")" | heredoc
//! ```
//!
//! Indentation counts only in a heredoc, since Atlantis moves the signs to the first column.

use std::cell::Cell;

use crate::snapshot::{Name, Path, Value};

const DEEPEST: usize = 100;
/// A count of hidden elements is only the log's word.
const MOST_HIDDEN: usize = 10_000;
/// In one file. Past it, one element stands for all that a comment hides.
const MOST_HIDDEN_IN_ALL: usize = 4_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Same,
    Add,
    Remove,
    Change,
}

#[derive(Clone, Default)]
pub struct Sides {
    pub before: Value,
    pub after: Value,
}

impl Sides {
    fn both(value: Value) -> Self {
        Self { before: value.clone(), after: value }
    }

    fn map(self, change: impl Fn(Value) -> Value) -> Self {
        Self { before: change(self.before), after: change(self.after) }
    }

    pub fn signed(self, sign: Sign) -> Self {
        match sign {
            Sign::Add => Self { before: Value::Null, ..self },
            Sign::Remove => Self { after: Value::Null, ..self },
            Sign::Same | Sign::Change => self,
        }
    }
}

/// The sign that starts a line, and the rest without its indentation.
pub fn split_sign(line: &str) -> (Sign, &str) {
    let line = line.trim_start();
    let (word, rest) = line.split_once(' ').unwrap_or_default();
    match word {
        "+" | "<=" => (Sign::Add, rest.trim_start()),
        "-" => (Sign::Remove, rest.trim_start()),
        "~" | "!" | "-/+" | "+/-" | "./+" | "+/." => (Sign::Change, rest.trim_start()),
        "." => (Sign::Same, rest.trim_start()),
        _ => (Sign::Same, line),
    }
}

/// Each function gives `None` where the text is not as Terraform prints it.
pub struct Parser<'a> {
    lines: &'a [&'a str],
    /// How many of the lines have been taken.
    pub at: usize,
    /// What is left of the latest line.
    rest: &'a str,
    path: Path,
    /// Top-level attributes that force the replacement.
    pub forcing: Vec<Name>,
    pub sensitive: Vec<Path>,
    /// Makes what stands for a sensitive value at a path: the live one, or else the desired one.
    secret: &'a dyn Fn(&[Name], bool) -> Value,
    /// How many hidden elements the file has listed so far.
    hidden: &'a Cell<usize>,
    /// For a paste: what is missing or cannot be read counts as hidden.
    pub recovers: bool,
}
impl<'a> Parser<'a> {
    pub fn new(lines: &'a [&'a str], secret: &'a dyn Fn(&[Name], bool) -> Value, hidden: &'a Cell<usize>) -> Self {
        Self {
            lines,
            at: 0,
            rest: "",
            path: Vec::new(),
            forcing: Vec::new(),
            sensitive: Vec::new(),
            secret,
            hidden,
            recovers: false,
        }
    }

    fn next_line(&mut self) -> Option<Sign> {
        self.at += self.lines[self.at..].iter().position(|line| !line.trim().is_empty())? + 1;
        let (sign, rest) = split_sign(self.lines[self.at - 1]);
        self.rest = rest.trim_end();
        Some(sign)
    }

    fn eat(&mut self, text: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// Only a comma and a comment may be left.
    fn end_line(&mut self) -> Option<()> {
        self.eat(",");
        let rest = std::mem::take(&mut self.rest).trim();
        if rest.contains("# forces replacement") {
            self.forcing.extend(self.path.first().cloned());
        }
        (rest.is_empty() || rest.starts_with('#')).then_some(())
    }

    /// From the line that opens a resource.
    pub fn resource(&mut self, sign: Sign) -> Option<Sides> {
        self.next_line()?;
        self.rest = &self.rest[self.rest.find('{')?..];
        self.term(sign)
    }

    /// The next `name = value`.
    pub fn output(&mut self) -> Option<(Name, Sides)> {
        let mut sign = self.next_line()?;
        while self.rest.starts_with('#') {
            sign = self.next_line()?;
        }
        let (name, sides, _) = self.member(sign)?;
        Some((name, sides))
    }

    /// Also whether it is a block, of which there may be several.
    fn member(&mut self, sign: Sign) -> Option<(Name, Sides, bool)> {
        let name = self.name()?;
        self.path.push(name.clone());
        let is_block = !self.eat("=");
        let label = (is_block && self.rest.trim_start().starts_with('"')).then(|| self.name()).flatten();
        let sides = self.value(sign)?;
        self.end_line()?;
        self.path.pop();
        let labelled = |value: Value| {
            label.clone().filter(|_| !value.is_null()).map_or(value.clone(), |label| Value::map([(label, value)]))
        };
        let is_element = is_block && sides.after != Value::Unknown;
        Some((name, sides.map(labelled), is_element))
    }

    fn name(&mut self) -> Option<Name> {
        if self.eat("\"") {
            return self.string().map(Name::from);
        }
        let (name, rest) = self.rest.trim_start().split_once(' ')?;
        self.rest = rest;
        Some(name.into())
    }

    fn value(&mut self, sign: Sign) -> Option<Sides> {
        let first = self.term(sign)?;
        let sides = match self.eat("->") {
            true => Sides { before: first.before, after: self.term(Sign::Add)?.after },
            false if first.before == Value::Unknown => Sides { before: Value::Null, ..first },
            false => first,
        };
        // Two values that are masked into one text still differ.
        let is_masked = sides.before == sides.after && sides.before.text().is_some_and(|text| text.contains("***"));
        Some(if is_masked && sign == Sign::Change { self.stand_ins(sign) } else { sides }.signed(sign))
    }

    fn term(&mut self, sign: Sign) -> Option<Sides> {
        if self.path.len() > DEEPEST {
            return None;
        }
        let scalar = match () {
            _ if self.eat("\"") => Value::Text(self.string()?.into()),
            _ if self.eat("{}") => Value::map([]),
            _ if self.eat("[]") => Value::List([].into()),
            _ if self.eat("{") => return self.end_line().and_then(|()| self.members(sign)),
            _ if self.eat("[") => return self.end_line().and_then(|()| self.nested(|parser| parser.elements(sign))),
            _ if self.eat("jsonencode(") => return self.nested(|parser| parser.document(sign)),
            _ if self.eat("<<-EOT") || self.eat("<<~EOT") => return self.heredoc(sign),
            _ if self.eat("(known after apply)") => Value::Unknown,
            _ if self.eat("(sensitive value)") || self.eat("(sensitive)") => return Some(self.sensitive(sign)),
            _ if self.eat("(write-only attribute") || self.eat("(sensitive, write-only attribute") => {
                self.rest.split_once(')').map(|(_, rest)| self.rest = rest).map(|()| Value::Null)?
            }
            _ => self.word()?,
        };
        Some(Sides::both(scalar))
    }

    /// The inner `None` is for a line of a paste that cannot be read, which is passed over.
    fn recovering<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        let depth = self.path.len();
        let parsed = parse(self);
        self.path.truncate(depth);
        (parsed.is_some() || self.recovers).then_some(parsed)
    }

    /// Counts towards the depth, which a path does not where it has no names.
    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Option<Sides>) -> Option<Sides> {
        self.path.push("".into());
        let sides = parse(self);
        self.path.pop();
        sides
    }

    fn word(&mut self) -> Option<Value> {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find([' ', ',', ')']).unwrap_or(text.len()));
        self.rest = rest;
        match word {
            "null" => Some(Value::Null),
            "true" | "false" => Some(Value::Bool(word == "true")),
            // A CI service masks whatever equals one of its secrets.
            _ if word.contains("***") || word.contains("[MASKED]") => Some(Value::Text("***".into())),
            _ => word.parse::<f64>().ok().filter(|number| number.is_finite()).map(|_| Value::Number(word.into())),
        }
    }

    /// After the opening quote, with Go's escapes.
    fn string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            let (plain, rest) = self.rest.split_at(self.rest.find(['"', '\\'])?);
            text.push_str(plain);
            let mut letters = rest.chars();
            if letters.next() == Some('"') {
                self.rest = letters.as_str();
                return Some(text);
            }
            let (escape, rest) = (letters.next()?, letters.as_str());
            let digits = ['x', 'u', 'U'].iter().position(|each| *each == escape).map_or(0, |at| 2 << at);
            text.push(match "abfnrtv".find(escape) {
                _ if digits > 0 => char::from_u32(u32::from_str_radix(rest.get(..digits)?, 16).ok()?)?,
                Some(at) => char::from(b"\x07\x08\x0c\n\r\t\x0b"[at]),
                None => escape,
            });
            self.rest = &rest[digits..];
        }
    }

    fn named_path(&self) -> Path {
        self.path.iter().filter(|name| !name.is_empty()).cloned().collect()
    }

    fn stand_ins(&self, sign: Sign) -> Sides {
        let path = self.named_path();
        Sides { before: (self.secret)(&path, sign == Sign::Change), after: (self.secret)(&path, false) }
    }

    fn sensitive(&mut self, sign: Sign) -> Sides {
        self.sensitive.push(self.named_path());
        self.stand_ins(sign)
    }

    /// How many things a comment says are hidden. In what is added or removed whole, those are only the empty ones.
    fn hidden(&self, sign: Sign) -> usize {
        let count = self.rest.strip_prefix("# (").and_then(|rest| rest.split_once(" unchanged ")?.0.parse().ok());
        count.filter(|_| matches!(sign, Sign::Same | Sign::Change)).unwrap_or(0).min(MOST_HIDDEN)
    }

    fn members(&mut self, outer: Sign) -> Option<Sides> {
        let mut members: Vec<(Name, Vec<Sides>, bool)> = Vec::new();
        let more = || (Value::HIDDEN.into(), vec![Sides::both(Value::Hidden)], false);
        loop {
            let Some(sign) = self.next_line() else {
                self.recovers.then(|| members.push(more()))?;
                self.rest = "";
                break;
            };
            if self.eat("}") {
                break;
            } else if self.hidden(outer) > 0 {
                members.push(more());
            } else if self.rest.starts_with("# At least one attribute in this block is") {
                members.push(("contents".into(), vec![self.sensitive(outer)], false));
            } else if !self.rest.starts_with('#') {
                let Some((name, sides, is_block)) = self.recovering(|parser| parser.member(sign))? else {
                    members.push(more());
                    continue;
                };
                match members.last_mut().filter(|(last, _, were_blocks)| *last == name && is_block && *were_blocks) {
                    Some((_, blocks, _)) => blocks.push(sides),
                    None => members.push((name, vec![sides], is_block)),
                }
            }
        }
        let join = |(name, mut all, are_blocks): (Name, Vec<Sides>, bool)| {
            (name, if are_blocks { list(all) } else { all.remove(0) })
        };
        let (before, after): (Vec<_>, Vec<_>) = members
            .into_iter()
            .map(join)
            .map(|(name, sides)| ((name.clone(), sides.before), (name, sides.after)))
            .unzip();
        Some(Sides { before: Value::map(before), after: Value::map(after) })
    }

    fn elements(&mut self, outer: Sign) -> Option<Sides> {
        let mut elements = Vec::new();
        loop {
            let Some(sign) = self.next_line() else {
                self.rest = "";
                elements.push(Sides::both(Value::Hidden));
                return self.recovers.then(|| list(elements));
            };
            if self.eat("]") {
                return Some(list(elements));
            } else if self.recovers && self.rest.starts_with('}') {
                (self.at, self.rest) = (self.at - 1, "");
                return Some(list(elements));
            } else if self.rest.starts_with('#') {
                let room = MOST_HIDDEN
                    .saturating_sub(elements.len())
                    .min(MOST_HIDDEN_IN_ALL.saturating_sub(self.hidden.get()).max(1));
                let count = self.hidden(outer).min(room);
                self.hidden.set(self.hidden.get() + count);
                elements.extend(vec![Sides::both(Value::Hidden); count]);
            } else {
                let element = self.recovering(|parser| parser.value(sign).filter(|_| parser.end_line().is_some()))?;
                elements.push(element.unwrap_or(Sides::both(Value::Hidden)));
            }
        }
    }

    /// The text that a `jsonencode(` stands for, in one layout.
    fn document(&mut self, outer: Sign) -> Option<Sides> {
        let is_inline = self.rest.starts_with(['{', '[']);
        let mut is_respaced = self.rest.contains("# whitespace changes");
        let sign = if is_inline { outer } else { self.end_line().and_then(|()| self.next_line())? };
        // Of a document that is added or removed whole, the inner line has no sign.
        let sides = self.value(if matches!(outer, Sign::Add | Sign::Remove) { outer } else { sign })?;
        let is_closed = (is_inline || self.end_line().and_then(|()| self.next_line()).is_some()) && self.eat(")");
        (is_closed || self.recovers).then_some(())?;
        is_respaced |= self.rest.contains("# whitespace changes");
        let text = |value: &Value, gap: &str| match value {
            Value::Null => Value::Null,
            _ if value.has_unknown() => Value::Unknown,
            _ => Value::Text(format!("{gap}{}", json(value)).into()),
        };
        Some(Sides { before: text(&sides.before, if is_respaced { " " } else { "" }), after: text(&sides.after, "") })
    }

    /// Each line has its sign where the closing word's indentation ends, and two columns on.
    fn heredoc(&mut self, sign: Sign) -> Option<Sides> {
        self.end_line()?;
        let opening = self.lines[self.at - 1];
        let column = opening.len() - split_sign(opening).1.len();
        let indentation = |line: &str| line.len() - line.trim_start().len();
        let closes =
            |line: &&str| line.trim_start().starts_with("EOT") && (self.recovers || indentation(line) <= column);
        let left = &self.lines[self.at..];
        let (body, rest) = left.split_at(left.iter().position(closes).or(self.recovers.then_some(left.len()))?);
        let (indent, after) = rest.first().and_then(|line| line.split_once("EOT")).unwrap_or_default();
        (self.at, self.rest) = (self.at + body.len() + rest.len().min(1), after);
        // A paste may have lost its indentation, and then only the first word can be the sign.
        let is_aligned = !self.recovers || !indent.is_empty();
        let side = |without: &str| {
            let split = body.iter().map(|line| match split_sign(line) {
                _ if is_aligned => line.split_at_checked(indent.len() + 4).unwrap_or((line, "")),
                (_, text) => (&line[..line.len() - text.len()], text),
            });
            split.filter(|(sign, _)| sign.trim() != without).flat_map(|(_, text)| [text, "\n"]).collect::<String>()
        };
        let (before, after) = (side("+"), side("-"));
        // Lines that read alike may differ behind a mask, and then nothing shows how.
        let is_masked = |line: &&str| {
            line.trim_start().starts_with("+ ")
                && ["***", "[MASKED]", "[REDACTED]"].iter().any(|mask| line.contains(mask))
        };
        if sign == Sign::Change && before == after && body.iter().any(is_masked) {
            return Some(Sides { before: Value::Hidden, after: Value::Hidden });
        }
        // Terraform trims both sides, so a change with no line to show is in the white space at their ends.
        // If lines are shown that read alike, it is at the ends of those, such as a carriage return that a log has
        // lost.
        let before = match sign == Sign::Change && before == after && !self.rest.contains("->") {
            true if !body.iter().any(|line| line.trim_start().starts_with("+ ")) => before.trim_end().to_owned(),
            true => before.replace('\n', " \n"),
            false => before,
        };
        Some(Sides { before: Value::Text(before.into()), after: Value::Text(after.into()) })
    }
}

fn list(elements: Vec<Sides>) -> Sides {
    let (before, after): (Vec<_>, Vec<_>) = elements.into_iter().map(|sides| (sides.before, sides.after)).unzip();
    let present = |side: Vec<Value>| Value::List(side.into_iter().filter(|value| !value.is_null()).collect());
    Sides { before: present(before), after: present(after) }
}

fn json(value: &Value) -> serde_json::Value {
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(digits) => digits.parse().unwrap_or_default(),
        Value::Text(text) => (**text).into(),
        Value::List(elements) => elements.iter().map(json).collect(),
        Value::Map(entries) => entries.iter().map(|(name, value)| (name.to_string(), json(value))).collect(),
        Value::Unknown | Value::Secret(_) | Value::Hidden => Value::HIDDEN.into(),
    }
}
