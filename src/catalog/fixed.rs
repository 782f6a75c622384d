//! Recurring diffs that a provider's changelog says a version fixed. `scripts/fixed_diffs.py` makes the data.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::snapshot::Name;

const FIXED: &str = include_str!("data/fixed.tsv");

#[derive(Clone, Copy, Debug)]
pub struct FixedDiff {
    pub attribute: &'static str,
    pub version: &'static str,
    /// Empty where the changelog gives no number.
    pub link: &'static str,
}

impl FixedDiff {
    /// Whether it is of the provider's latest major version here, or the one before. Few still use an older one.
    pub fn is_recent(&self, provider: &str) -> bool {
        static LATEST: LazyLock<HashMap<&str, Option<u32>>> = LazyLock::new(|| {
            let mut latest = HashMap::new();
            for row in FIXED.lines() {
                let known = latest.entry(row.split(['_', '\t']).next().unwrap_or_default()).or_default();
                *known = row.split('\t').nth(2).and_then(major).max(*known);
            }
            latest
        });
        major(self.version).map(|own| own + 1) >= LATEST.get(provider).copied().flatten()
    }
}

fn major(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

/// Oldest first. A changelog may name a block for what is in it, or leave out the blocks around an attribute.
pub fn fixed_diffs(resource_type: &str, path: &[Name]) -> Vec<FixedDiff> {
    let start = format!("\n{resource_type}\t");
    let rows = memchr::memmem::find_iter(FIXED.as_bytes(), &start).filter_map(|at| {
        let mut cells = FIXED[at + start.len()..].lines().next()?.split('\t');
        Some(FixedDiff { attribute: cells.next()?, version: cells.next()?, link: cells.next().unwrap_or_default() })
    });
    let path: Vec<&str> = path.iter().map(|name| &**name).collect();
    let is_about_it = |row: &FixedDiff| {
        let named: Vec<_> = row.attribute.split('.').collect();
        !path.is_empty()
            && (named.starts_with(&path)
                || named.ends_with(&path)
                || path.windows(named.len()).any(|part| part == named))
    };
    let mut found: Vec<_> = rows.filter(is_about_it).collect();
    found.sort_by(|a, b| natord::compare(a.version, b.version));
    found.dedup_by_key(|row| row.version);
    found
}
