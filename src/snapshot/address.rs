//! Instance addresses such as `module.app["a.b"].data.type.name[0]`.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

const OUTPUT: &str = "output";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Key {
    Index(u64),
    Name(String),
}

/// One dotted segment of a traversal, with the key that follows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Step {
    pub name: String,
    pub key: Option<Key>,
}

/// Two addresses are equal when their canonical texts are.
#[derive(Clone, Debug)]
pub struct Address {
    text: String,
    block: String,
    /// Of the text, which is looked up once for each run.
    hash: u64,
    pub modules: Vec<Step>,
    pub managed: bool,
    pub resource_type: String,
    pub key: Option<Key>,
}

impl Address {
    /// `mode` is `managed`, `data` or whatever prefix a later version adds.
    pub fn new(modules: Vec<Step>, mode: &str, resource_type: &str, name: &str, key: Option<Key>) -> Self {
        let managed = mode == "managed";
        let (mut text, mut block) = (String::new(), String::new());
        for step in &modules {
            let _ = write!(text, "module.{step}.");
            let _ = write!(block, "module.{}.", step.name);
        }
        for target in [&mut text, &mut block] {
            if !managed {
                let _ = write!(target, "{mode}.");
            }
            let _ = write!(target, "{resource_type}.{name}");
        }
        if let Some(key) = &key {
            let _ = write!(text, "{key}");
        }
        Self {
            hash: xxhash_rust::xxh3::xxh3_64(text.as_bytes()),
            text,
            block,
            modules,
            managed,
            resource_type: resource_type.to_owned(),
            key,
        }
    }

    /// A root module's output, which is not managed.
    pub fn output(name: &str) -> Self {
        Self { managed: false, ..Self::new(Vec::new(), "managed", OUTPUT, name, None) }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let steps = split_traversal(text)?;
        let (modules, rest) = split_modules(&steps);
        let (mode, resource_type, name) = match rest {
            [word, name] if word.name == OUTPUT && steps.len() == 2 && word.key.is_none() && name.key.is_none() => {
                return Some(Self::output(&name.name));
            }
            [resource_type, name] => ("managed", resource_type, name),
            [mode, resource_type, name] if mode.key.is_none() => (mode.name.as_str(), resource_type, name),
            _ => return None,
        };
        resource_type.key.is_none().then(|| Self::new(modules, mode, &resource_type.name, &name.name, name.key.clone()))
    }

    /// Parses a module's address; the root module's is empty.
    pub fn parse_modules(text: &str) -> Option<Vec<Step>> {
        if text.is_empty() {
            return Some(Vec::new());
        }
        let steps = split_traversal(text)?;
        let (modules, rest) = split_modules(&steps);
        rest.is_empty().then_some(modules)
    }

    pub fn is_output(&self) -> bool {
        !self.managed && self.block.starts_with(OUTPUT) && self.resource_type == OUTPUT
    }

    /// The block's own name, after its type.
    pub fn name(&self) -> &str {
        self.block.rsplit('.').next().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The address without any key: the block that declares the instance.
    pub fn block(&self) -> &str {
        &self.block
    }

    /// The block's address within its module.
    pub fn local(&self) -> &str {
        let prefix: usize = self.modules.iter().map(|step| "module..".len() + step.name.len()).sum();
        &self.block[prefix..]
    }
}

fn split_modules(mut steps: &[Step]) -> (Vec<Step>, &[Step]) {
    let mut modules = Vec::new();
    while let [word, call, rest @ ..] = steps
        && word.name == "module"
        && word.key.is_none()
    {
        modules.push(call.clone());
        steps = rest;
    }
    (modules, steps)
}

/// Splits `a.b["c.d"].e[0]` into steps. A second key in a row becomes a step with no name.
pub fn split_traversal(text: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    let mut rest = text;
    loop {
        let (name, tail) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let (key, tail) = match tail.strip_prefix('[') {
            Some(inside) => parse_key(inside).map(|(key, tail)| (Some(key), tail))?,
            None => (None, tail),
        };
        if name.is_empty() && (key.is_none() || steps.is_empty()) {
            return None;
        }
        steps.push(Step { name: name.to_owned(), key });
        rest = match tail.as_bytes().first() {
            None => return Some(steps),
            Some(b'.') => &tail[1..],
            Some(b'[') => tail,
            Some(_) => return None,
        };
    }
}

fn parse_key(text: &str) -> Option<(Key, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (digits, tail) = text.split_once(']')?;
        return Some((Key::Index(digits.parse().ok()?), tail));
    };
    let mut name = String::new();
    loop {
        let mut letters = rest.chars();
        match letters.next()? {
            '"' => return Some((Key::Name(name), letters.as_str().strip_prefix(']')?)),
            '\\' => name.push(unescape(&mut letters)?),
            sign @ ('$' | '%') if rest[1..].starts_with(sign) && rest[2..].starts_with('{') => {
                letters.next();
                name.push(sign);
            }
            letter => name.push(letter),
        }
        rest = letters.as_str();
    }
}

fn unescape(letters: &mut std::str::Chars) -> Option<char> {
    let digits = match letters.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'u' => 4,
        'U' => 8,
        other => return Some(other),
    };
    let code: String = letters.take(digits).collect();
    char::from_u32(u32::from_str_radix(&code, 16).ok()?)
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = match self {
            Key::Index(index) => return write!(out, "[{index}]"),
            Key::Name(name) => name,
        };
        out.write_str("[\"")?;
        for (at, letter) in name.char_indices() {
            match letter {
                '"' | '\\' => write!(out, "\\{letter}")?,
                '\n' => out.write_str("\\n")?,
                '\r' => out.write_str("\\r")?,
                '\t' => out.write_str("\\t")?,
                '$' | '%' if name[at + 1..].starts_with('{') => write!(out, "{letter}{letter}")?,
                _ if letter.is_control() => write!(out, "\\u{:04x}", u32::from(letter))?,
                _ => out.write_char(letter)?,
            }
        }
        out.write_str("\"]")
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)?;
        self.key.iter().try_for_each(|key| key.fmt(out))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl PartialEq for Address {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Address {}

impl Hash for Address {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_hold_dots_brackets_and_quotes() {
        let text = r#"module.a["x.y]\"z"].module.b[2].data.t_x.n["$${k} é"]"#;
        let address = Address::parse(text).unwrap();
        assert_eq!(address.as_str(), text);
        assert_eq!(address.block(), "module.a.module.b.data.t_x.n");
        assert_eq!(address.local(), "data.t_x.n");
        assert_eq!(address.key, Some(Key::Name("${k} é".into())));
        assert!(!address.managed);
    }

    #[test]
    fn a_number_and_its_text_are_different_keys() {
        assert_ne!(Address::parse("t.n[0]"), Address::parse(r#"t.n["0"]"#));
    }

    #[test]
    fn malformed_addresses_are_refused() {
        for text in ["", "t", "t.", "t.n[", "t.n[\"a", "t.n[x]", "module.a", "t.n[0]x", "a.b.c.d"] {
            assert_eq!(Address::parse(text), None, "{text}");
        }
    }
}
