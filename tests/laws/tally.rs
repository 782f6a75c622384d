//! Counts how each history fares under a law, and tells the story of those that break it.

use std::collections::BTreeMap;

use crate::analysis::Finding;
use crate::history::History;

const STORIES_TOLD: usize = 3;

pub enum Judgement {
    Holds,
    /// The files cannot decide it, for this reason.
    Excluded(&'static str),
    Broken(String),
}

/// Fails if a history breaks the law, or if more than `percent_excluded` of them escape it.
pub fn uphold<'a>(
    law: &str,
    percent_excluded: usize,
    judged: impl IntoIterator<Item = (&'a History, &'a [Finding], Judgement)>,
) {
    let (mut total, mut excluded, mut broken) = (0, BTreeMap::<_, usize>::new(), Vec::new());
    for (history, findings, judgement) in judged {
        total += 1;
        match judgement {
            Judgement::Holds => {}
            Judgement::Excluded(reason) => *excluded.entry(reason).or_default() += 1,
            Judgement::Broken(how) => broken.push((history, findings, how)),
        }
    }
    println!("{law}: {total} histories, {} broken, excluded: {excluded:#?}", broken.len());
    for (at, (history, findings, how)) in broken.iter().enumerate() {
        println!("seed {} ({:?}): {how}", history.script.seed, history.script.fault);
        if at < STORIES_TOLD {
            print!("{history}");
            findings.iter().for_each(|finding| println!("  found {}: {}", finding.summary(), finding.title));
        }
    }
    assert!(broken.is_empty(), "{law}: broken. Replay seed N with LAWS_SEEDS=N..N+1, and LAWS_KEEP=DIR for its files.");
    assert!(total > 0, "{law}: no history was tried");
    assert!(excluded.values().sum::<usize>() * 100 <= total * percent_excluded, "{law}: too many are excluded");
}
