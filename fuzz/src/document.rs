//! Taking the entries out of a document.

#[path = "../../src/read/entries.rs"]
mod entries;

use entries::Successors;

/// The input's first line is read before the rest, and must change nothing about how the rest is read.
pub fn entries(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (before, text) = text.split_once('\n').unwrap_or((&text, &text));
    let result = |successors: &mut Successors| {
        let split = successors.split(text).ok()?;
        Some((split.outline, split.entries.iter().map(|entry| entry.text).collect::<Vec<_>>(), split.rest))
    };
    let mut taught = Successors::default();
    let _ = taught.split(before);
    assert_eq!(result(&mut taught), result(&mut Successors::default()));
}
