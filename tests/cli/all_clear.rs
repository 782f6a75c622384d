//! An all-clear is a claim: what was not seen, not read or not shown never makes one.

use serde_json::json;

use crate::support::{Folder, Plan};

const REFRESH: &str = "acme_thing.a: Refreshing state... [id=a]\nacme_thing.b: Refreshing state... [id=b]\n";
const QUIET: &str = "No changes. Your infrastructure matches the configuration.\n";

/// A log that plans and applies these lines of one resource.
pub fn applied(lines: &str) -> String {
    format!(
        "{REFRESH}\nTerraform will perform the following actions:\n\n  # acme_thing.a will be updated in-place\n  \
         ~ resource \"acme_thing\" \"a\" {{\n        id = \"a\"\n{lines}\n    }}\n\nPlan: 0 to add, 1 to change, 0 to destroy.\n\
         acme_thing.a: Modifying... [id=a]\nacme_thing.a: Modifications complete after 0s [id=a]\n\nApply complete!\n"
    )
}

fn respelled() -> String {
    applied("      ~ mode = \"FAST\" -> \"fast\"")
}

pub fn logs(texts: &[String]) -> Folder {
    let folder = Folder::new();
    for (number, text) in (1..).zip(texts) {
        folder.write(&format!("plans/{number}.log"), text);
    }
    folder
}

#[test]
fn a_run_that_could_not_see_resolves_nothing() {
    let code = |last: String| logs(&[respelled(), respelled(), respelled(), last]).analyze("").code;
    for blind in [
        format!("{REFRESH}No changes. Your infrastructure still matches the configuration.\n\nApply complete!\n"),
        format!("{REFRESH}{QUIET}\nWarnings:\n\n- Resource targeting is in effect\n\nApply complete!\n"),
        format!("{REFRESH}{QUIET}╷\n│ Warning: Applied changes may be incomplete\n"),
        format!("+ tofu -chdir=app plan -exclude=acme_thing.c\n{REFRESH}{QUIET}"),
        format!("$ terraform plan -refresh=false\n\n{QUIET}"),
        format!("  TF_CLI_ARGS_plan: -refresh=false\n{QUIET}"),
        QUIET.to_owned(),
        "Terraform will perform the following actions:\n\nPlan: 0 to add, 0 to change, 0 to destroy. Actions: 1 to invoke.\n\n\
         Terraform will invoke the following action(s):\n".to_owned(),
    ] {
        assert_eq!(code(blind.clone()), 2, "{blind}");
    }
    assert_eq!(code(format!("$ make -target=plan\n$ terraform plan -refresh=true\n{REFRESH}{QUIET}")), 0);
}

#[test]
fn a_latest_run_that_failed_or_is_cut_off_is_incomplete_and_an_older_one_a_warning() {
    let (quiet, whole) = (format!("{REFRESH}{QUIET}"), respelled());
    for broken in [
        whole[..whole.find("Plan: ").unwrap()].to_owned(),
        whole.replace(" = ", " :: "),
        format!(
            "{REFRESH}\nPlanning failed. Terraform encountered an error while generating this plan.\n│ Error: denied\n"
        ),
        REFRESH.to_owned(),
    ] {
        let ran = logs(&[quiet.clone(), broken.clone()]).run("analyze plans");
        assert!(ran.code == 1 && ran.out.starts_with("Result incomplete"), "{broken}{}", ran.out);
        assert_eq!(logs(&[broken.clone(), quiet.clone()]).run("analyze plans").code, 0, "{broken}");
        let stored = logs(&[quiet.clone(), broken.clone()]);
        assert_eq!((stored.run("record plans").code, stored.run("analyze").code), (0, 1));
        assert_eq!(logs(&[whole.clone(), whole.clone(), whole.clone(), broken]).run("analyze plans").code, 2);
    }
}

#[test]
fn an_empty_log_is_passed_over_and_an_empty_plan_is_not() {
    assert_eq!(logs(&[respelled(), String::new(), respelled(), respelled()]).analyze("").code, 2);
    assert_eq!(Folder::of([Plan::new()]).write("plans/1.json", "").analyze("").code, 1);
}

#[test]
fn one_very_long_line_does_not_end_a_log() {
    let line = "x".repeat(17 << 20);
    assert_eq!(logs(&[format!("{0}{line}\n{0}{0}", respelled())]).analyze("").code, 2);
    let ran = logs(&[applied(&format!("      ~ text = <<-EOT\n          + {line}\n        EOT"))]).analyze("");
    assert!(ran.code == 1 && ran.err.contains("longer than 16 MiB"), "{}", ran.err);
}

#[test]
fn a_plan_of_millions_of_lines_and_a_huge_audit_record_are_refused() {
    let folder = logs(&[format!("Terraform will perform the following actions:\n{}", "\n".repeat(4_000_001))]);
    assert!(folder.analyze("").err.contains("more than 4 million lines"));
    let folder = logs(&[respelled()]);
    folder.write("events.json", format!("{{\"kind\":\"Event\",\"body\":\"{}\"}}", "x".repeat(9 << 20)));
    assert!(folder.analyze("--audit-log events.json").err.contains("larger than 8 MiB"));
}

#[test]
fn a_change_that_the_latest_plan_still_has_is_not_resolved() {
    let stamp = |day: usize, version: &str| {
        let live = json!({"id": "a", "input": {"at": format!("2026-01-0{day}T00:00:00Z"), "version": "1"}});
        Plan::new().update("acme_thing.a", live, json!({"id": "a", "input": {"at": "?", "version": version}}))
    };
    let status = |last: Plan| {
        Folder::of([stamp(1, "1"), stamp(2, "1"), stamp(3, "1"), last]).analyze("--applied").findings()[0]["status"]
            .clone()
    };
    assert_eq!(status(stamp(4, "2")), "active");
    assert_eq!(status(Plan::new().keep("acme_thing.a", json!({"id": "a", "input": {"at": "then"}}))), "resolved");
}

#[test]
fn a_report_that_a_filter_has_emptied_says_so() {
    let folder = logs(&[respelled(), respelled(), respelled()]);
    folder.write("CODEOWNERS", "/other/ @acme/data\n");
    for format in ["text", "markdown", "html"] {
        let ran = folder.run(&format!("analyze plans --owner @acme/data --format {format}"));
        assert!(ran.out.contains("1 problem of other owners") && !ran.out.contains("No problem seen"), "{}", ran.out);
    }
    folder.write("tfflap.toml", "[[ignore]]\naddress = \"acme_thing.a\"\nreason = \"later\"\n");
    assert!(folder.run("analyze plans").out.starts_with("Nothing to show, apart from 1 problem ignored"));
}

#[test]
fn untimed_logs_are_each_one_run_however_often_they_are_recorded() {
    let deploy = |from: usize| applied(&format!("      ~ version = \"v{from}\" -> \"v{}\"", from + 1));
    let folder = logs(&[1, 2, 3, 4].map(deploy));
    for (job, files) in [("1", "plans/1.log plans/2.log plans/3.log"), ("2", "plans"), ("3", "plans")] {
        crate::support::finish(
            folder.command(&format!("record {files}")).env("CI_PIPELINE_URL", format!("http://localhost/{job}")),
        );
    }
    let runs = |folder: &Folder| folder.run("analyze --format json").json()["workspaces"][0]["runs"].clone();
    assert_eq!((runs(&folder), folder.run("analyze").code), (json!(4), 0));
    let nights = vec![respelled().split("acme_thing.a: Modifying").next().unwrap().to_owned(); 4];
    let (together, apart) = (logs(&nights), logs(&nights));
    together.run("record plans");
    (1..=4).for_each(|night| drop(apart.run(&format!("record plans/{night}.log"))));
    assert_eq!([runs(&together), runs(&apart)], [json!(4), json!(4)]);
}

#[test]
fn an_age_in_m_is_refused_and_the_cut_off_is_shown() {
    let folder = Folder::of([Plan::new(), Plan::new()]);
    folder.run("record plans");
    let ran = folder.run("prune --older-than 6m");
    assert!(ran.code == 1 && ran.err.contains("minutes or months"), "{}", ran.err);
    assert!(folder.run("prune --older-than 2026-01-01").out.starts_with("Cut-off: 2026-01-01 00:00 UTC"));
}
