//! The dependency lock file.

use std::collections::BTreeMap;
use std::path::Path;

use hcl_edit::structure::{Block, Body};

/// The version of each provider, by its address. None where there is no lock file.
pub fn versions(directory: &Path) -> BTreeMap<String, String> {
    let text = std::fs::read_to_string(directory.join(".terraform.lock.hcl")).unwrap_or_default();
    let locked = |block: &Block| {
        let version = block.body.get_attribute("version")?.value.as_str()?;
        Some((block.labels.first()?.as_str().to_owned(), version.to_owned()))
    };
    text.parse::<Body>().unwrap_or_default().get_blocks("provider").filter_map(locked).collect()
}
