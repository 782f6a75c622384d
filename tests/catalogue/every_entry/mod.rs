//! Runs the cases that each entry's own data gives, one workspace for each.

mod cases;

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use crate::data::{Entry, entries};
use crate::workspace::{Estate, WITH_SOURCE};
use cases::Case;

/// Calls `is_right` with the findings in each case's workspace, and fails with all the cases that it rejects.
fn check(fires: bool, flags: &[&str], is_right: impl Fn(&Entry, &Case, &[&Value]) -> bool) {
    let (entries, estate) = (entries(), Estate::new());
    let mut all = Vec::new();
    for entry in &entries {
        let cases: Vec<_> = cases::of(entry).into_iter().filter(|case| case.fires == fires).collect();
        assert!(!cases.is_empty(), "{} has no case", entry.id());
        all.extend(cases.into_iter().map(|case| (entry, case)));
    }
    for (number, (_, case)) in all.iter().enumerate() {
        // Each workspace gets names of its own, or global entries would join it to the others.
        let mut resources = case.resources.clone();
        for resource in &mut resources {
            let text = resource.values.to_string().replace('@', &format!("w{number}x"));
            resource.values = serde_json::from_str(&text).unwrap();
        }
        estate.add(&number.to_string(), &resources, case.provider_setting.as_deref());
    }
    let findings = estate.findings(flags);
    let mut wrong = Vec::new();
    for (number, (entry, case)) in all.iter().enumerate() {
        let workspace = number.to_string();
        let is_here = |finding: &&Value| roots(finding).any(|root| root["workspace"] == *workspace);
        let found: Vec<_> = findings.iter().filter(is_here).collect();
        if !is_right(entry, case, &found) {
            let found: Vec<_> = found.iter().map(|one| format!("{} {}", one["catalog_entry"], one["title"])).collect();
            wrong.push(format!("{}, {}: {found:?}", entry.id(), case.name));
        }
    }
    assert!(wrong.is_empty(), "{} of {} cases:\n{}", wrong.len(), all.len(), wrong.join("\n"));
}

fn roots(finding: &Value) -> impl Iterator<Item = &Value> {
    finding["roots"].as_array().unwrap().iter()
}

fn check_firing(flags: &[&str], confidences: &[&str]) {
    let placeholder = Regex::new(r"\{(owner|member)|<[a-z_.]+>").unwrap();
    check(true, flags, |entry, case, found| {
        let [finding] = found else { return false };
        let rivals = case.resources.iter().map(|resource| &*resource.address).filter(|name| !name.ends_with(".list"));
        finding["verdict"] == "latent"
            && finding["catalog_entry"] == entry.id()
            && confidences.iter().any(|confidence| finding["confidence"] == *confidence)
            && roots(finding).map(|root| root["address"].as_str().unwrap()).collect::<BTreeSet<_>>() == rivals.collect()
            && !placeholder.is_match(&format!("{}{}", finding["why"], finding["fix"]))
    });
}

#[test]
fn fires_with_the_source() {
    check_firing(WITH_SOURCE, &["likely"]);
}

#[test]
fn fires_from_the_plan_alone() {
    check_firing(&[], &["likely", "possible"]);
}

#[test]
fn spares_its_look_alikes() {
    // Turning a condition round, or parting two lists, can give a sibling's case, as with ingress and egress.
    check(false, WITH_SOURCE, |entry, case, found| {
        let is_a_siblings = |finding: &&Value| finding["catalog_entry"].as_str().is_some_and(|id| id != entry.id());
        found.is_empty()
            || ((case.name.starts_with("condition") || case.name == "no overlap") && found.iter().all(is_a_siblings))
    });
}
