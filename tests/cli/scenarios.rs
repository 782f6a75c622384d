//! Every recording in `snapshots/` gives the findings that its scenario expects and no other alarm.

use std::collections::BTreeSet;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::support::{Folder, files, project};

#[derive(Deserialize)]
struct Scenario {
    steps: Vec<String>,
    #[serde(default)]
    secrets: Vec<String>,
    #[serde(default)]
    expect: Vec<Expected>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    verdict: Vec<String>,
    cause: Vec<String>,
    roots: BTreeSet<String>,
    affected: BTreeSet<String>,
    location: Option<String>,
    status: Option<String>,
    needs_config: bool,
    predictable: bool,
    in_states: bool,
    optional_views: Vec<String>,
}

#[test]
fn with_everything() {
    check_all("full", |_| true);
}

#[test]
fn from_plans_alone() {
    check_all("plans", |name| name.contains("-plan"));
}

#[test]
fn without_the_first_run() {
    check_all("late", |name| !name.starts_with("01-"));
}

#[test]
fn with_resource_types_that_no_catalogue_knows() {
    check_all("renamed", |_| true);
}

#[test]
fn from_states_alone() {
    check_all("states", |name| name.contains("-state"));
}

#[test]
fn from_the_first_plan() {
    check_all("first", |name| name.starts_with("01-1-"));
}

fn check_all(view: &str, keeps: fn(&str) -> bool) {
    let names: Vec<_> = std::fs::read_dir(project("snapshots"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(names.len() >= 40);
    let faults: Vec<_> = names
        .iter()
        .flat_map(|name| check(name, view, keeps).into_iter().map(move |fault| format!("{name}: {fault}")))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn check(name: &str, view: &str, keeps: fn(&str) -> bool) -> Vec<String> {
    let scenario: Scenario =
        toml::from_str(&std::fs::read_to_string(project(&format!("scenarios/{name}/scenario.toml"))).unwrap()).unwrap();
    let types = Regex::new(r"(?-u)\b(aws|postgresql|snowflake)_").unwrap();
    let rename =
        |text: &str| if view == "renamed" { types.replace_all(text, "zz${1}_").into_owned() } else { text.to_owned() };
    let folder = Folder::new();
    folder.copy_with(&format!("snapshots/{name}"), "plans", |file, text| {
        keeps(file.rsplit('/').next()?).then(|| (file.to_owned(), rename(&text)))
    });
    if !folder.path("plans").exists() {
        assert!(view == "states" || view == "late", "{name} has no plan");
        return Vec::new();
    }
    let has_source = matches!(view, "full" | "first");
    let config = scenario.steps[0].strip_prefix("use ").filter(|_| view == "first").unwrap_or("config");
    folder.copy(&format!("scenarios/{name}/{config}"), "config");
    let ran = folder.analyze(if has_source { "--config config" } else { "" });
    let qualified = files(&folder.path("plans")).iter().any(|(file, _)| file.contains('/'));
    let names = |subjects: &Json| -> BTreeSet<String> {
        let name = |subject: &Json| {
            [qualified.then(|| &subject["workspace"]), Some(&subject["address"])]
                .into_iter()
                .flatten()
                .filter_map(Json::as_str)
                .collect::<Vec<_>>()
                .join(":")
        };
        subjects.as_array().unwrap().iter().map(|subject| name(subject).replace("zz", "")).collect()
    };
    let findings = ran.findings();
    let is_alarm = |verdict: &str| !matches!(verdict, "drift" | "pending");
    let mut faults = Vec::new();
    for expected in scenario.expect.iter().filter(|expected| is_derivable(expected, view)) {
        let meets = |finding: &Json| {
            let is_among = |field: &str, allowed: &[String]| {
                allowed.is_empty() || allowed.iter().any(|word| finding[field] == **word)
            };
            let (roots, lacks_source) = (names(&finding["roots"]), expected.needs_config && !has_source);
            let has_roots = if lacks_source || view == "states" {
                !roots.is_disjoint(&expected.roots)
            } else {
                roots == expected.roots
            };
            let mut places = finding["locations"]
                .as_array()
                .unwrap()
                .iter()
                .map(|place| format!("{}:{}", place["file"].as_str().unwrap(), place["line"]));
            let is_placed =
                !has_source || expected.location.as_ref().is_none_or(|wanted| places.any(|place| place == *wanted));
            has_roots
                && is_placed
                && match view {
                    "states" => true,
                    "first" => finding["verdict"] == "latent" && is_among("cause", &expected.cause),
                    _ => {
                        is_among("verdict", &expected.verdict)
                            && (lacks_source || is_among("cause", &expected.cause))
                            && finding["status"] == expected.status.as_deref().unwrap_or("active")
                            && finding["confidence"] != "possible"
                            && expected.affected.is_subset(&names(&finding["affected"]))
                    }
                }
        };
        if !findings.iter().any(meets) {
            faults.push(format!("expected {:?} on {:?}, found {:?}", expected.verdict, expected.roots, ran.summary()));
        }
    }
    let sick = scenario.expect.iter().filter(|expected| expected.verdict.iter().any(|verdict| is_alarm(verdict)));
    let blamed: BTreeSet<String> =
        sick.flat_map(|expected| expected.roots.union(&expected.affected)).cloned().collect();
    for finding in findings
        .iter()
        .filter(|finding| is_alarm(finding["verdict"].as_str().unwrap()) && finding["status"] == "active")
    {
        if names(&finding["roots"]).is_disjoint(&blamed) && !(view == "states" && finding["confidence"] == "possible") {
            faults.push(format!("false alarm: {}", finding["title"]));
        }
    }
    faults.extend(
        scenario
            .secrets
            .iter()
            .filter(|secret| ran.out.contains(*secret) || ran.err.contains(*secret))
            .map(|_| "a secret is printed".to_owned()),
    );
    faults.extend((ran.code == 1).then_some(ran.err));
    faults
}

fn is_derivable(expected: &Expected, view: &str) -> bool {
    !expected.optional_views.iter().any(|optional| optional == view)
        && match view {
            "first" => expected.predictable,
            "states" => expected.in_states,
            "renamed" => expected.verdict != ["latent"],
            _ => true,
        }
}
