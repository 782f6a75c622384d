//! A change that the latest plan holds, whatever else is known of it.

use super::ending::Ending;
use super::fact::{Fact, Part};
use crate::diagnosis::changes::{Evidence, Series};

pub struct Waiting<'a> {
    pub series: &'a Series,
    /// It has been applied before, with the same value desired.
    pub came_back: bool,
}

pub fn find<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Fact<'a, Waiting<'a>>> {
    let own = evidence
        .series()
        .filter(|(id, series)| evidence.address(*id).managed && series.is_current && series.last().drivers.is_empty());
    own.map(|(id, series)| {
        let last = series.last();
        let was_undone = last.drifted || last.was_overwritten();
        let came_back = last.follows_a_write()
            || (was_undone
                && series.pairs().any(|(before, _)| before.applied.is_proven() && before.drifted == last.drifted));
        let ending = Ending { has_ended: last.applied.is_proven(), ..Ending::default() };
        Fact::new(Waiting { series, came_back }, Part::of(id, series, [last]), ending, id)
    })
}
