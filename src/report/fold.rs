//! Folds the instances of one problem into one entry, for the formats that people read.

use std::collections::BTreeSet;

use crate::report::finding::{Finding, Subject};
use crate::snapshot::Address;

pub struct Entry<'a> {
    pub lead: &'a Finding,
    /// The same problem in other instances of the same blocks.
    pub others: Vec<&'a Finding>,
}

pub fn fold<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut positions = foldhash::HashMap::default();
    for finding in findings {
        // Calls of one module have different names, so only the address within the module counts.
        let block = |root: &'a Subject| {
            (
                Address::parse(&root.address).map(|address| (address.modules.len(), address.local().to_owned())),
                &root.attributes,
            )
        };
        let blocks: BTreeSet<_> = finding.roots.iter().map(block).collect();
        let key = (finding.verdict, finding.cause, finding.status, finding.confidence, finding.baseline, blocks);
        let position = *positions.entry(key).or_insert(entries.len());
        match entries.get_mut(position) {
            Some(entry) => entry.others.push(finding),
            None => entries.push(Entry { lead: finding, others: Vec::new() }),
        }
    }
    entries
}
