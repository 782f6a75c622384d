//! Finds the secrets that are known from one place in any other.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use foldhash::HashSet;

use super::lines::Span;
use super::spellings::spellings;
use crate::read::secrets;
use crate::snapshot::{DigestKey, Name, Value};

/// A shorter secret is redacted only where it is the whole value, as it could occur in other text by chance.
const SHORTEST_FRAGMENT: usize = 8;
/// A longer secret is sought by this much of its middle, as each byte sought costs memory.
const LONGEST_FRAGMENT: usize = 128;

pub struct Copies {
    whole: HashSet<Name>,
    fragments: Finder,
    middles: Finder,
}

/// Without the automaton, which has a limit of size, nothing can be ruled out.
struct Finder(Option<AhoCorasick>);

impl Finder {
    fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        // In order and in one case, thousands of them are put into the automaton in far less time.
        let spellings: BTreeSet<_> = secrets.flat_map(spellings).map(|text| text.to_ascii_lowercase()).collect();
        // The default for few patterns is a table with a kilobyte for each of their bytes.
        let kind = Some(AhoCorasickKind::ContiguousNFA);
        Self(AhoCorasick::builder().kind(kind).build(spellings).ok())
    }

    fn finds(&self, bytes: &[u8]) -> bool {
        bytes.len() >= SHORTEST_FRAGMENT
            && self
                .0
                .as_ref()
                .is_none_or(|automaton| automaton.patterns_len() > 0 && automaton.is_match(&bytes.to_ascii_lowercase()))
    }
}

impl Copies {
    pub fn new(found: Vec<Name>) -> Self {
        let distinct: HashSet<Name> = found.iter().map(|text| Name::from(text.trim())).collect();
        let whole: HashSet<Name> = distinct.into_iter().filter(|text| !secrets::is_too_common(text)).collect();
        let short = whole.iter().filter(|text| (SHORTEST_FRAGMENT..=LONGEST_FRAGMENT).contains(&text.len()));
        let middles = whole.iter().filter(|text| text.len() > LONGEST_FRAGMENT).map(|text| {
            let start = (text.len() - LONGEST_FRAGMENT) / 2;
            &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + LONGEST_FRAGMENT)]
        });
        Self { fragments: Finder::new(short.map(|text| &**text)), middles: Finder::new(middles), whole }
    }

    pub fn is_empty(&self) -> bool {
        self.whole.is_empty()
    }

    pub fn digests(&self, key: &DigestKey) -> HashSet<u128> {
        self.whole.iter().map(|text| key.digest(text)).collect()
    }

    /// Whether a value is worth judging again. A document is, as it can escape a secret in any way, or hold a short
    /// one.
    pub fn are_in(&self, value: &Value) -> bool {
        match value {
            Value::List(elements) => elements.iter().any(|element| self.are_in(element)),
            Value::Map(entries) => entries.iter().any(|(name, value)| self.touch(name) || self.are_in(value)),
            Value::Text(text) | Value::Number(text) => {
                text.contains('\n') || text.trim_start().starts_with(['{', '[']) || self.touch(text)
            }
            _ => false,
        }
    }

    pub fn touch(&self, text: &str) -> bool {
        self.fill(text) || self.fragments.finds(text.as_bytes())
    }

    /// Whether the text is a secret, or holds one that cannot be told from the rest.
    pub fn fill(&self, text: &str) -> bool {
        let in_base64 = || {
            let decoded = base64::engine::general_purpose::STANDARD.decode(text);
            decoded.is_ok_and(|bytes| self.fragments.finds(&bytes) || self.middles.finds(&bytes))
        };
        self.whole.contains(text.trim()) || self.middles.finds(text.as_bytes()) || in_base64()
    }

    /// The words that hold a copy outside the spans, which are in order. An encoded copy is matched only in part,
    /// so the match alone would not do.
    pub fn words_in(&self, text: &str, redacted: &[Span]) -> Vec<Range<usize>> {
        let Some(automaton) = &self.fragments.0 else { return std::iter::once(0..text.len()).collect() };
        let (bytes, mut words) = (text.as_bytes(), Vec::<Range<usize>>::new());
        let is_in_a_word = |byte: &&u8| !byte.is_ascii_whitespace() && !b"\"'".contains(byte);
        for copy in automaton.find_overlapping_iter(&text.to_ascii_lowercase()) {
            let around = redacted.get(redacted.partition_point(|(place, _)| place.end < copy.end()));
            let is_redacted = around.is_some_and(|(place, _)| place.start <= copy.start());
            if !is_redacted && words.last().is_none_or(|last| copy.start() < last.start || last.end < copy.end()) {
                let before = bytes[..copy.start()].iter().rev().take_while(is_in_a_word).count();
                words.push(
                    copy.start() - before..copy.end() + bytes[copy.end()..].iter().take_while(is_in_a_word).count(),
                );
            }
        }
        words
    }
}
