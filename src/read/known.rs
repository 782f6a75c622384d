//! The digests of all secrets seen, by which other text can be checked without holding them.

use foldhash::HashSet;

use super::{sealing, secrets};
use crate::snapshot::{DigestKey, Rewriter, Snapshot, Value};

const LONGEST_PART: usize = 128;

#[derive(Clone)]
pub struct KnownSecrets {
    pub key: DigestKey,
    digests: HashSet<u128>,
}

fn parts_words(letter: char) -> bool {
    letter.is_whitespace() || "\"'=:@,;&()[]{}<>`".contains(letter)
}

impl KnownSecrets {
    pub fn new(key: DigestKey, digests: HashSet<u128>) -> Self {
        Self { key, digests }
    }

    pub fn merge(&mut self, other: KnownSecrets) {
        self.digests.extend(other.digests);
    }

    /// Whether showing this text could give a secret away.
    pub fn covers(&self, text: &str) -> bool {
        let known = |part: &str| !secrets::is_too_common(part) && self.digests.contains(&self.key.digest(part));
        let words = text.split(parts_words).chain(text.split('"')).chain(text.split_whitespace());
        let mut parts = words.flat_map(|word| [word, word.trim_end_matches(['.', ','])]);
        self.digests.contains(&self.key.digest(text)) || parts.any(known) || secrets::holds_a_credential(text)
    }

    /// Like [`Self::covers`], and also finds a secret joined to other text by any sign, as in `app-SECRET/x`.
    /// It tries many parts, so it is for lines of source and not for whole plans.
    pub fn covers_part(&self, text: &str) -> bool {
        let signs = text.char_indices().filter(|(_, letter)| !letter.is_alphanumeric());
        let mut cuts: Vec<_> = signs.flat_map(|(at, sign)| [at, at + sign.len_utf8()]).collect();
        cuts.insert(0, 0);
        cuts.push(text.len());
        cuts.dedup();
        let mut parts = cuts.iter().enumerate().flat_map(|(nth, &start)| {
            cuts[nth + 1..]
                .iter()
                .take_while(move |end| **end - start <= LONGEST_PART)
                .map(move |end| &text[start..*end])
        });
        let known = |part: &str| self.digests.contains(&self.key.digest(part)) && !secrets::is_too_common(part);
        self.covers(text) || (!self.digests.is_empty() && parts.any(known))
    }

    /// Seals the plain copies of any secret that one of these snapshots holds. Snapshots that were sealed one
    /// by one then agree with each other, as if they had been read together.
    pub fn spread<'a>(&mut self, snapshots: impl Iterator<Item = &'a mut Snapshot>) {
        let mut snapshots: Vec<_> = snapshots.collect();
        let mut reader = Rewriter::default();
        for snapshot in &mut snapshots {
            reader.rewrite(snapshot, |_, value| {
                value.each_leaf(|leaf| {
                    self.digests.extend(if let Value::Secret(sealed) = leaf { Some(sealed.exact) } else { None })
                });
                None
            });
        }
        let mut seal = |leaf: &Value| {
            let text = leaf.text().filter(|text| self.digests.contains(&self.key.digest(text)))?;
            sealing::sealed(&self.key, leaf).filter(|_| !secrets::is_too_common(text))
        };
        let mut writer = Rewriter::default();
        for snapshot in snapshots.into_iter().filter(|_| !self.digests.is_empty()) {
            writer.rewrite(snapshot, |_, value| value.map_leaves(&mut seal, &|_| None));
        }
    }
}
