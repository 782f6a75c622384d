//! A report to paste into a provider's issue tracker.

use super::finding::{Cause, Finding};
use super::markdown::{block, text};
use crate::catalog::provider_of;
use crate::history::{History, TOOL};
use crate::snapshot::{Address, Value};

/// `None` where the fault does not seem to be the provider's. `locked` is the version in the lock file.
pub fn render(finding: &Finding, history: &History, locked: impl Fn(&str) -> Option<String>) -> Option<String> {
    let root = finding.roots.first().filter(|_| matches!(finding.cause, Cause::ProviderBug | Cause::NotPersisted))?;
    let instance = history.instances.iter().find(|instance| instance.address.as_str() == root.address)?;
    let Address { resource_type, .. } = &*instance.address;
    let provider = provider_of(resource_type);
    let version = |name: &str| history.runs.iter().rev().find_map(|run| Some(run.versions().get(name)?.to_string()));
    let [tool, own] =
        [version(TOOL), locked(provider).or(version(provider))].map(|known| known.unwrap_or("(fill in)".to_owned()));
    let desired = instance.sightings().next_back()?.desired();
    let argument = |name: &String| {
        Some(desired.get(name))
            .filter(|value| !matches!(value, Value::Null | Value::Unknown))
            .map(|value| format!("  {name} = {value}"))
    };
    let lines: Vec<_> = [format!("resource \"{resource_type}\" \"example\" {{")]
        .into_iter()
        .chain(root.attributes.iter().filter_map(argument))
        .chain(["  # Add the other arguments that it needs.".to_owned(), "}".to_owned()])
        .collect();
    let diffs = finding
        .values
        .iter()
        .flat_map(|change| [format!("@@ {} @@", change.attribute)].into_iter().chain(change.diff.clone()));
    let unknown = desired.entries().iter().filter(|(_, value)| finding.values.is_empty() && value.has_unknown());
    let diffs = diffs.chain(unknown.map(|(name, _)| format!("~ {name} = (known after apply)")));
    let attributes = if root.attributes.is_empty() { "the resource".to_owned() } else { root.attributes.join(", ") };
    Some(format!(
        "# {}\n\n## Versions\n\n- Terraform or OpenTofu: {}\n- Provider {}: {}\n\n## Configuration\n{}\n\
         ## Steps\n\n1. `terraform apply`\n2. `terraform plan`, with nothing changed in between.\n\n\
         ## Expected\n\nThe second plan has no changes.\n\n## Actual\n\nIt has this change, from the live value to \
         the planned one. \
         Secrets are redacted; check the names and ids before you post this.\n{}\n{}\n",
        text(&format!("{resource_type}: {attributes} changes on every apply")),
        text(&tool),
        text(provider),
        text(&own),
        block("hcl", lines.iter().map(String::as_str)),
        block("diff", diffs.collect::<Vec<_>>().iter().map(String::as_str)),
        text(&finding.why),
    ))
}
