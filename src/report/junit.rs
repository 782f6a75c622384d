//! JUnit XML: a suite for each workspace, and a test for each finding.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::fold::Entry;
use super::job::MENDED;
use super::layout::Page;
use super::{Report, inert, terminal};
use crate::report::finding::{Finding, Status};

pub fn render(report: &Report) -> String {
    let mut suites: BTreeMap<&str, Vec<TestCase>> =
        report.workspaces.iter().map(|workspace| (&*workspace.name, Vec::new())).collect();
    for finding in &report.findings {
        suites.entry(finding.roots.first().map_or("", |root| &root.workspace)).or_default().push(case(finding));
    }
    for stale in report.coverage.iter().flat_map(|coverage| coverage.stale.iter().chain(&coverage.failed)) {
        suites.entry(&stale.workspace).or_default().push(with_message(
            "has a recent plan",
            TestCaseStatus::skipped(),
            "It is stale, or its latest scan failed.",
        ));
    }
    for (at, error) in report.errors.iter().chain(&report.gaps()).enumerate() {
        suites.entry("tfflap").or_default().push(with_message(
            &format!("input {}", at + 1),
            TestCaseStatus::non_success(NonSuccessKind::Error),
            error,
        ));
    }
    let mut xml = quick_junit::Report::new("tfflap");
    for (name, mut cases) in suites {
        cases.extend(cases.is_empty().then(|| TestCase::new("settles", TestCaseStatus::success())));
        let mut suite = TestSuite::new(&*inert(name));
        for mut case in cases {
            case.set_classname(&*inert(name));
            suite.add_test_case(case);
        }
        xml.add_test_suite(suite);
    }
    xml.to_string().unwrap_or_default()
}

fn with_message(name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(&*inert(message));
    TestCase::new(&*inert(name), status)
}

/// What raises no alarm is skipped. The name leaves out the verdict, so that it lasts as long as the id.
fn case(finding: &Finding) -> TestCase {
    let mut status = match finding.status {
        _ if finding.needs_action() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Resolved => TestCaseStatus::success(),
        Status::Active | Status::Mended => TestCaseStatus::skipped(),
    };
    let mut page = Page::default();
    terminal::finding(&mut page, &Entry { lead: finding, others: Vec::new() }, false, terminal::Detail::All);
    status.set_type(finding.verdict.to_string()).set_description(anstream::adapter::strip_str(&page.text).to_string());
    with_message(
        &format!("{} ({})", finding.roots.first().map_or("", |root| &root.address), finding.id),
        status,
        &if finding.status == Status::Mended { format!("{MENDED}: {}", finding.title) } else { finding.title.clone() },
    )
}
