//! Takes a document's resource entries out of it without reading those that have been seen before.
//!
//! They are nearly all of its bytes, and come in the same order every night. So what followed an entry last time
//! says how long the next should be, and one hash confirms it. Only an entry that differs is scanned as JSON.

use std::fmt::Write;

use foldhash::HashMap;
use serde::de::IgnoredAny;
use xxhash_rust::xxh3::xxh3_128;

const LISTS_OF_ENTRIES: [&str; 3] = ["resource_changes", "resource_drift", "resources"];
const ON_THE_WAY: [&str; 5] = ["planned_values", "prior_state", "values", "root_module", "child_modules"];
/// Past this the text is left for serde_json, which refuses it.
const DEEPEST: usize = 128;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub text: &'a str,
    pub hash: u128,
    /// Counts the distinct entries in the order in which the reader first met them.
    pub number: usize,
}

pub struct Split<'a> {
    /// The document, with each entry's position in place of the entry.
    pub outline: String,
    pub entries: Vec<Entry<'a>>,
    /// What follows the document.
    pub rest: &'a str,
}

/// Which entry followed which. They are kept in the order in which they came, so the next is usually in the cache.
#[derive(Default)]
pub struct Successors {
    known: Vec<Known>,
    numbers: HashMap<u128, usize>,
    first: Option<usize>,
}

struct Known {
    length: usize,
    hash: u128,
    next: Option<usize>,
}

impl Successors {
    pub fn split<'a>(&mut self, text: &'a str) -> Result<Split<'a>, serde_json::Error> {
        let mut walk =
            Walk { successors: self, split: Split { outline: String::new(), entries: Vec::new(), rest: text } };
        match walk.descend(0) {
            Some(()) => Ok(walk.split),
            // serde_json says what is wrong, and where.
            None => Err(serde_json::from_str::<IgnoredAny>(text)
                .err()
                .unwrap_or_else(|| serde::de::Error::custom("not JSON"))),
        }
    }

    fn after(&mut self, previous: Option<usize>) -> &mut Option<usize> {
        match previous {
            Some(number) => &mut self.known[number].next,
            None => &mut self.first,
        }
    }

    /// The entry that followed `previous` last time, if the text starts with it.
    fn expected<'a>(&mut self, previous: Option<usize>, rest: &'a str) -> Option<Entry<'a>> {
        let number = (*self.after(previous))?;
        let Known { length, hash, .. } = self.known[number];
        let text = rest.get(..length).filter(|text| text.ends_with('}') && xxh3_128(text.as_bytes()) == hash)?;
        Some(Entry { text, hash, number })
    }

    fn learn<'a>(&mut self, previous: Option<usize>, text: &'a str) -> Entry<'a> {
        let hash = xxh3_128(text.as_bytes());
        let number = *self.numbers.entry(hash).or_insert_with(|| {
            self.known.push(Known { length: text.len(), hash, next: None });
            self.known.len() - 1
        });
        *self.after(previous) = Some(number);
        Entry { text, hash, number }
    }
}

struct Walk<'a, 'b> {
    successors: &'b mut Successors,
    split: Split<'a>,
}

impl<'a> Walk<'a, '_> {
    fn descend(&mut self, depth: usize) -> Option<()> {
        if depth < DEEPEST && self.takes('{') {
            self.each('}', |walk| walk.member(depth + 1))
        } else if depth < DEEPEST && self.takes('[') {
            self.each(']', |walk| walk.descend(depth + 1))
        } else {
            self.copy().map(drop)
        }
    }

    fn member(&mut self, depth: usize) -> Option<()> {
        let name = self.copy()?.strip_prefix('"')?.strip_suffix('"')?;
        self.takes(':').then_some(())?;
        match name {
            _ if LISTS_OF_ENTRIES.contains(&name) && self.takes('[') => self.each(']', Self::entry),
            _ if ON_THE_WAY.contains(&name) => self.descend(depth),
            _ => self.copy().map(drop),
        }
    }

    fn entry(&mut self) -> Option<()> {
        let rest = self.split.rest.trim_ascii_start();
        let previous = self.split.entries.last().map(|entry| entry.number);
        let entry = match self.successors.expected(previous, rest) {
            Some(entry) => entry,
            None => {
                let text = self.scan()?;
                self.successors.learn(previous, text)
            }
        };
        self.split.rest = &rest[entry.text.len()..];
        write!(self.split.outline, "{}", self.split.entries.len()).ok()?;
        self.split.entries.push(entry);
        Some(())
    }

    /// The parts of an object or array, up to its end.
    fn each(&mut self, end: char, mut part: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if self.takes(end) {
            return Some(());
        }
        loop {
            part(self)?;
            if !self.takes(',') {
                return self.takes(end).then_some(());
            }
        }
    }

    fn takes(&mut self, sign: char) -> bool {
        let Some(rest) = self.split.rest.trim_ascii_start().strip_prefix(sign) else { return false };
        self.split.outline.push(sign);
        self.split.rest = rest;
        true
    }

    fn copy(&mut self) -> Option<&'a str> {
        let text = self.scan()?;
        self.split.outline.push_str(text);
        Some(text)
    }

    /// The next value, whatever it is.
    fn scan(&mut self) -> Option<&'a str> {
        let rest = self.split.rest.trim_ascii_start();
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (text, after) = rest.split_at_checked(values.byte_offset())?;
        self.split.rest = after;
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PLAN: &str = r#"{"v": 1, "resource_changes": [{"a": "é]"}, {"b": [2]}], "values": {"child_modules": [{"resources": [{}]}]}} x"#;

    #[test]
    fn entries_are_taken_out_wherever_they_are() {
        let split = Successors::default().split(PLAN).unwrap();
        assert_eq!(split.outline, r#"{"v":1,"resource_changes":[0,1],"values":{"child_modules":[{"resources":[2]}]}}"#);
        assert_eq!((split.entries[0].text, split.rest), (r#"{"a": "é]"}"#, " x"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_was_seen_before_changes_no_result(at in 0..PLAN.len(), cut in 0..3usize, put in r#"[]\[{}",:1é ]{0,2}"#) {
            let edited: String = PLAN.chars().take(at).chain(put.chars()).chain(PLAN.chars().skip(at + cut)).collect();
            let result = |successors: &mut Successors| successors.split(&edited).ok().map(|split| (split.outline, split.entries.iter().map(|entry| entry.text).collect::<Vec<_>>()));
            let mut taught = Successors::default();
            taught.split(PLAN).unwrap();
            let is_json = matches!(serde_json::Deserializer::from_str(&edited).into_iter::<IgnoredAny>().next(), Some(Ok(_)));
            prop_assert_eq!(result(&mut taught).is_some(), is_json);
            prop_assert_eq!(result(&mut taught), result(&mut Successors::default()));
        }
    }
}
