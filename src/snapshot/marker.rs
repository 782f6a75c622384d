//! How a text holds redacted parts.
//!
//! A marker is the word `(sensitive)` and then a [`Redacted`], written in private-use characters that are dropped
//! before anything is shown. A text that is redacted in part ends in the digest of the whole original, so that it can
//! be matched with the same text as another night or release redacted it.

use std::borrow::Cow;
use std::ops::Range;

pub use super::redacted::HIDDEN;
use super::redacted::{Generated, Ground, Redacted, TextShape};

const ZERO: u32 = 0x10_B000;
const BITS_PER_DIGIT: usize = 14;
const HEAD_DIGITS: usize = 3;
const DIGEST_DIGITS: usize = 10;
const BEFORE_WHOLE: char = '\u{10F000}';

const GENERATED: [Option<Generated>; 4] = [None, Some(Generated::Time), Some(Generated::Uuid), Some(Generated::Hash)];
const GROUNDS: [Ground; 3] = [Ground::Secret, Ground::Guess, Ground::Setting];

fn is_digit(letter: char) -> bool {
    (ZERO..ZERO + (1 << BITS_PER_DIGIT)).contains(&u32::from(letter))
}

fn is_unprinted(letter: char) -> bool {
    is_digit(letter) || letter == BEFORE_WHOLE
}

fn encode(redacted: &Redacted) -> impl Iterator<Item = char> + use<> {
    let TextShape { generated, unique, qualified, host } = redacted.shape;
    let generated = GENERATED.iter().position(|each| *each == generated).unwrap_or(0);
    let ground = GROUNDS.iter().position(|each| *each == redacted.ground).unwrap_or(0);
    let flags = [redacted.zero, unique, qualified, host].iter().fold(0, |bits, flag| bits << 1 | usize::from(*flag));
    let head = u128::from(redacted.key_id) << 8 | (flags << 4 | generated << 2 | ground) as u128;
    let digests = [redacted.exact, redacted.token].into_iter().chain(redacted.last_segment);
    [(head, HEAD_DIGITS)].into_iter().chain(digests.map(|digest| (digest, DIGEST_DIGITS))).flat_map(
        |(number, count)| {
            let digit = move |place: usize| (number >> (place * BITS_PER_DIGIT)) as u32 % (1 << BITS_PER_DIGIT);
            (0..count).rev().filter_map(move |place| char::from_u32(ZERO + digit(place)))
        },
    )
}

fn decode(digits: &str) -> Option<Redacted> {
    let mut letters = digits.chars();
    let mut number = |count: usize| {
        (0..count).try_fold(0, |number: u128, _| {
            let digit = letters.next().filter(|letter| is_digit(*letter))?;
            Some(number << BITS_PER_DIGIT | u128::from(u32::from(digit) - ZERO))
        })
    };
    let head = number(HEAD_DIGITS)?;
    let flag = |bit: u32| head >> bit & 1 == 1;
    let redacted = Redacted {
        key_id: (head >> 8) as u32,
        exact: number(DIGEST_DIGITS)?,
        token: number(DIGEST_DIGITS)?,
        last_segment: number(DIGEST_DIGITS),
        zero: flag(7),
        shape: TextShape {
            generated: GENERATED[(head >> 2 & 3) as usize],
            unique: flag(6),
            qualified: flag(5),
            host: flag(4),
        },
        ground: *GROUNDS.get((head & 3) as usize)?,
    };
    digits.chars().all(is_digit).then_some(redacted)
}

pub fn of(redacted: &Redacted) -> String {
    HIDDEN.chars().chain(encode(redacted)).collect()
}

/// A text with markers in it, followed by the digest of the text that it stands for.
pub fn with_whole(text: &str, whole: &Redacted) -> String {
    text.chars().chain([BEFORE_WHOLE]).chain(encode(whole)).collect()
}

/// Without the digest of the whole.
pub fn body(text: &str) -> &str {
    if text.as_bytes().last().is_none_or(u8::is_ascii) {
        return text;
    }
    text.trim_end_matches(is_digit).strip_suffix(BEFORE_WHOLE).unwrap_or(text)
}

/// What a text that is one marker, and nothing else, stands for.
pub fn lone(text: &str) -> Option<Redacted> {
    decode(text.strip_prefix(HIDDEN)?)
}

/// The digest of the original of a text that is redacted in part or whole.
pub fn whole(text: &str) -> Option<Redacted> {
    text[body(text).len()..].strip_prefix(BEFORE_WHOLE).map_or_else(|| lone(text), decode)
}

/// Each marker, with its place.
pub fn parts(text: &str) -> impl Iterator<Item = (Range<usize>, Redacted)> {
    text.match_indices(HIDDEN).filter_map(|(start, _)| {
        let after = &text[start + HIDDEN.len()..];
        let digits = &after[..after.len() - after.trim_start_matches(is_digit).len()];
        Some((start..start + HIDDEN.len() + digits.len(), decode(digits)?))
    })
}

/// Puts other text in the place of those markers for which `change` has any.
pub fn replace(text: &str, mut change: impl FnMut(&Redacted) -> Option<String>) -> Option<String> {
    splice(text, parts(text).filter_map(|(place, redacted)| Some((place, change(&redacted)?))))
}

/// `edits` are in order, and do not overlap. `None` if there are none.
pub fn splice(text: &str, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> Option<String> {
    let (mut spliced, mut at) = (None::<String>, 0);
    for (place, new) in edits {
        spliced.get_or_insert_default().extend([&text[at..place.start], &new]);
        at = place.end;
    }
    spliced.map(|spliced| spliced + &text[at..])
}

/// The text as a person sees it. It may have been cut anywhere.
pub fn shown(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() && text.contains(is_unprinted) { text.replace(is_unprinted, "").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::DigestKey;

    #[test]
    fn a_marker_gives_back_all_that_was_put_in_and_shows_none_of_it() {
        let key = DigestKey::from_secret(b"k");
        let part = key.redact_as("arn:aws:iam::123456789012:role/20260101", Ground::Setting);
        let original = key.redact_as("the whole", Ground::Guess);
        let text = with_whole(&format!("a={}", of(&part)), &original);
        let [(_, back)] = &parts(&text).collect::<Vec<_>>()[..] else { panic!("not one marker") };
        assert!(*back == part && back.shape == part.shape && back.ground == Ground::Setting);
        assert!(back.last_segment == Some(key.token_of_text("20260101")));
        assert_eq!((whole(&text), lone(&text)), (Some(original), None));
        assert_eq!(shown(&text), "a=(sensitive)");
        assert_eq!(parts("(sensitive) by hand").count(), 0);
    }
}
