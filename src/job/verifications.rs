//! Which patches a plan has verified, so that later reports can say so.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::report::finding::Finding;
use crate::store::Store;

const FOLDER: &str = "verifications";

#[derive(Serialize, Deserialize)]
struct Verification {
    /// Of the patch, so that it does not count for another.
    digest: String,
    at: DateTime<Utc>,
}

pub fn mark(store: &Store, id: &str, digest: &str) -> Result<(), String> {
    store.write_note(&[FOLDER, id], &Verification { digest: digest.to_owned(), at: Utc::now() })
}

pub fn apply(store: &Store, findings: &mut [Finding], warnings: &mut Vec<String>) -> Result<(), String> {
    if findings.iter().any(|finding| finding.fix.has_patch) {
        for (id, verification) in store.notes::<Verification>(&[FOLDER], warnings)? {
            let is_it = |finding: &&mut Finding| finding.id == id && finding.fix.digest == verification.digest;
            findings.iter_mut().filter(is_it).for_each(|finding| finding.fix.verified_at = Some(verification.at));
        }
    }
    Ok(())
}
