//! What one reader remembers from file to file.

use std::sync::Arc;

use super::entries::{Entry, Successors};
use super::memo::Memo;
use crate::snapshot::{Change, Resource};

#[derive(Default)]
pub struct Recent {
    pub successors: Successors,
    pub changes: ByNumber<Arc<Change>>,
    pub resources: ByNumber<Arc<Resource>>,
}

/// A reader's own copy of a [`Memo`], by [`Entry::number`]. It needs no lock, and is read nearly in order.
pub struct ByNumber<T>(Vec<Option<(u128, T)>>);

impl<T> Default for ByNumber<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> ByNumber<T> {
    /// What each entry is parsed into, in order. An entry's hash must cover all that the result depends on.
    pub fn parse_all<C, E>(
        &mut self,
        shared: &Memo<T>,
        entries: &[(Entry, C)],
        parse: impl Fn(&str, &C) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        let look_up = |(entry, context): &(Entry, C)| shared.by_hash(entry.hash, || parse(entry.text, context));
        let mut new: Vec<_> = entries.iter().filter(|(entry, _)| self.get(entry).is_none()).collect();
        // The readers' first files are nearly alike, so each starts at another place and finds the rest parsed.
        let start = new.len() * rayon::current_thread_index().unwrap_or(0) / rayon::current_num_threads();
        new.rotate_left(start);
        for each @ (entry, _) in new {
            self.0.resize_with(self.0.len().max(entry.number + 1), || None);
            self.0[entry.number] = look_up(each).ok().map(|parsed| (entry.hash, parsed));
        }
        entries.iter().map(|each| self.get(&each.0).map_or_else(|| look_up(each), |known| Ok(known.clone()))).collect()
    }

    fn get(&self, entry: &Entry) -> Option<&T> {
        self.0.get(entry.number)?.as_ref().filter(|(hash, _)| *hash == entry.hash).map(|(_, parsed)| parsed)
    }
}
