//! Attribute values, which carry their unknown and sensitive parts with them.

use std::fmt::{self, Write};
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::patterns::{self, Generated};
use super::{Redacted, marker};

pub type Name = Arc<str>;

/// Attribute names and map keys from the top of a resource. List positions are left out, because a
/// set cannot be told from a list and its order shifts.
pub type Path = Vec<Name>;

const MOST_SCANNED: usize = 32;
const DEEPEST_EMBEDDED: usize = 64;
/// A document in a string is parsed again by whatever looks inside, so it counts for more than a bracket.
const LEVELS_PER_STRING: usize = 8;

/// Cheap to clone. A map is sorted by key and holds no nulls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Name),
    /// May hold [markers](marker) in the place of redacted parts.
    Text(Name),
    List(Arc<[Value]>),
    Map(Arc<[(Name, Value)]>),
    Unknown,
    Secret(Arc<Redacted>),
    /// A printed plan leaves it out, as it does not change.
    Hidden,
}

impl Value {
    /// Starts a map key that was itself sensitive; a digest follows.
    pub const REDACTED_KEY: char = '\0';

    /// The key that says that a map has further members, and the text that stands for them in a document.
    pub const HIDDEN: &str = "(not printed)";

    pub fn map(entries: impl IntoIterator<Item = (Name, Value)>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().filter(|(_, value)| !value.is_null()).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Value::Map(entries.into())
    }

    pub fn entries(&self) -> &[(Name, Value)] {
        match self {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's elements; any other value but null counts as one element.
    pub fn elements(&self) -> &[Value] {
        match self {
            Value::List(elements) => elements,
            Value::Null => &[],
            other => std::slice::from_ref(other),
        }
    }

    pub fn get(&self, name: &str) -> &Value {
        if matches!(self, Value::Unknown) {
            return self;
        }
        let entries = self.entries();
        // Most names differ in length, which a scan sees without reading them.
        let found = match entries.len() {
            0..=MOST_SCANNED => entries.iter().position(|(key, _)| &**key == name),
            _ => entries.binary_search_by(|(key, _)| (**key).cmp(name)).ok(),
        };
        found.map_or(&Value::Null, |at| &entries[at].1)
    }

    /// What lies at a path. Where the path crosses a list of several elements, a list of what lies in each.
    pub fn at<S: AsRef<str>>(&self, path: &[S]) -> Value {
        match (self, path) {
            (_, []) => self.clone(),
            (Value::List(elements), _) => match &**elements {
                [only] => only.at(path),
                _ => Value::List(elements.iter().flat_map(|each| each.at(path).elements().to_vec()).collect()),
            },
            (_, [name, rest @ ..]) => self.get(name.as_ref()).at(rest),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Value::Text(text) => Some(marker::body(text)),
            _ => None,
        }
    }

    pub fn scalar_text(&self) -> Option<&str> {
        match self {
            Value::Text(text) => Some(marker::body(text)),
            Value::Number(digits) => Some(digits),
            Value::Bool(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// Null, or one of the empty forms that providers swap with it.
    pub fn is_empty(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Text(text) => text.is_empty(),
            Value::List(elements) => elements.is_empty(),
            Value::Map(entries) => entries.iter().all(|(_, value)| value.is_null()),
            _ => false,
        }
    }

    /// Empty, `false`, `0`, or a container of nothing else: what an unset argument reads back as.
    pub fn is_blank(&self) -> bool {
        match self {
            Value::Bool(flag) => !flag,
            Value::Number(number) => &**number == "0",
            Value::Secret(redacted) => redacted.zero,
            Value::List(elements) => elements.iter().all(Value::is_blank),
            Value::Map(entries) => entries.iter().all(|(_, value)| value.is_blank()),
            _ => self.is_empty(),
        }
    }

    pub fn any_leaf(&self, test: &mut impl FnMut(&Value) -> bool) -> bool {
        match self {
            Value::List(elements) => elements.iter().any(|each| each.any_leaf(test)),
            Value::Map(entries) => entries.iter().any(|(_, each)| each.any_leaf(test)),
            leaf => test(leaf),
        }
    }

    pub fn each_leaf(&self, mut visit: impl FnMut(&Value)) {
        self.any_leaf(&mut |leaf| {
            visit(leaf);
            false
        });
    }

    pub fn has_unknown(&self) -> bool {
        self.any_leaf(&mut |leaf| *leaf == Value::Unknown)
    }

    pub fn has_hidden(&self) -> bool {
        self.any_leaf(&mut |leaf| *leaf == Value::Hidden || leaf.text().is_some_and(|text| text.contains(Self::HIDDEN)))
    }

    /// Whether a member that it lacks may only be hidden.
    pub fn has_hidden_members(&self) -> bool {
        *self.get(Self::HIDDEN) == Value::Hidden
    }

    /// Whether anything in it is redacted, be it only a part of a text.
    pub fn has_secret(&self) -> bool {
        self.any_leaf(&mut |leaf| {
            matches!(leaf, Value::Secret(_)) || leaf.text().is_some_and(|text| marker::parts(text).next().is_some())
        })
    }

    /// The digest of the original of a scalar that is redacted in part or whole.
    pub fn redacted(&self) -> Option<Redacted> {
        match self {
            Value::Secret(redacted) => Some(Redacted::clone(redacted)),
            Value::Text(text) => marker::whole(text),
            _ => None,
        }
    }

    /// Whether it is redacted as a secret, and not on a guess or because all values are.
    pub fn is_known_secret(&self) -> bool {
        self.redacted().is_some_and(|redacted| redacted.ground == super::Ground::Secret)
    }

    /// Whether a scalar, redacted or not, looks like what an impure function leaves behind.
    pub fn look(&self) -> Option<Generated> {
        self.redacted().map_or_else(|| patterns::generated(self.scalar_text()?), |redacted| redacted.shape.generated)
    }

    /// The document inside a string that holds a JSON object or array. One that nests too deeply is only text.
    pub fn embedded_json(&self) -> Option<Value> {
        self.parse_text().filter(|document| document.nests_within(DEEPEST_EMBEDDED))
    }

    fn parse_text(&self) -> Option<Value> {
        let text = self.text()?.trim_start();
        text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
    }

    /// Counts through further strings too, in each of which the parser's own limit starts afresh.
    fn nests_within(&self, levels: usize) -> bool {
        let fits = |inner: &Value, cost| levels.checked_sub(cost).is_some_and(|left| inner.nests_within(left));
        match self {
            Value::List(elements) => elements.iter().all(|element| fits(element, 1)),
            Value::Map(entries) => entries.iter().all(|(_, value)| fits(value, 1)),
            _ => self.parse_text().is_none_or(|document| fits(&document, LEVELS_PER_STRING)),
        }
    }
}

/// A path as Terraform would write it: `tags["kubernetes.io/role"]`.
pub fn path_text(path: &[Name]) -> String {
    let mut text = String::new();
    for name in path {
        let _ = match key_text(name) {
            _ if name.starts_with(Value::REDACTED_KEY) => write!(text, "[(sensitive)]"),
            key if key.starts_with('"') => write!(text, "[{key}]"),
            key if text.is_empty() => write!(text, "{key}"),
            key => write!(text, ".{key}"),
        };
    }
    text
}

fn key_text(name: &str) -> String {
    let plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-'));
    match plain {
        true => name.to_owned(),
        false if name.starts_with(Value::REDACTED_KEY) => "(sensitive)".to_owned(),
        false => quoted(name),
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(marker::shown(text)).to_string()
}

/// One line in the style of HCL, without the empty members of a block.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Null => out.write_str("null"),
            Value::Bool(flag) => flag.fmt(out),
            Value::Number(number) => out.write_str(number),
            Value::Text(text) => out.write_str(&quoted(text)),
            Value::Unknown => out.write_str("(known after apply)"),
            Value::Secret(_) => out.write_str("(sensitive)"),
            Value::Hidden => out.write_str(Self::HIDDEN),
            Value::List(elements) => {
                let parts: Vec<_> = elements.iter().map(Value::to_string).collect();
                write!(out, "[{}]", parts.join(", "))
            }
            Value::Map(entries) => {
                let shown = entries.iter().filter(|(_, value)| !value.is_empty() && *value != Value::Hidden);
                let parts: Vec<_> = shown.map(|(name, value)| format!("{} = {value}", key_text(name))).collect();
                if parts.is_empty() { out.write_str("{}") } else { write!(out, "{{ {} }}", parts.join(", ")) }
            }
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

/// serde_json hands over a number that fits no integer as a map with this one key.
const BIG_NUMBER: &str = "$serde_json::private::Number";

fn number(digits: &str) -> Value {
    let has_fraction = digits.contains('.') && !digits.contains(['e', 'E']);
    Value::Number(if has_fraction { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.into())
}

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(number(&value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(number(&value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(number(&value.to_string()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = access.next_element()? {
            elements.push(element);
        }
        Ok(Value::List(elements.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = access.next_entry()? {
            match entry {
                (Value::Text(name), Value::Text(digits)) if &*name == BIG_NUMBER => return Ok(number(&digits)),
                (Value::Text(name), value) => entries.push((name, value)),
                _ => return Err(serde::de::Error::custom("a key is not text")),
            }
        }
        Ok(Value::map(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Value {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn numbers_keep_their_precision_and_lose_their_spelling() {
        assert_eq!(json("2.50"), json("2.5"));
        assert_eq!(json("20.0"), json("20"));
        assert_ne!(json("123456789012345678901234567890"), json("123456789012345678901234567891"));
    }

    #[test]
    fn a_path_crosses_lists() {
        let value = json(r#"{"rule": [{"to": ["a"]}, {"to": ["b"]}], "one": [{"x": 1}]}"#);
        assert_eq!(value.at(&["rule", "to"]), json(r#"["a", "b"]"#));
        assert_eq!(value.at(&["one", "x"]), json("1"));
    }
}
