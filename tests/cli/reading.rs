//! Paths, standard input and workspaces.

use std::fs::File;

use crate::support::{Folder, finish, project};

#[test]
fn an_unreadable_file_is_named_and_the_rest_are_analysed() {
    let folder = Folder::new();
    let ran = folder
        .copy("snapshots/sg-inline-vs-rule", "plans")
        .write("plans/06-1-plan.json", r#"{"format_version":"1.2","resource_chan"#)
        .analyze("");
    assert!(ran.err.contains("06-1-plan.json: is truncated"), "{}", ran.err);
    assert_eq!((ran.code, ran.findings().len()), (1, 1));
}

#[test]
fn logs_alone_are_no_clean_result() {
    let ran = crate::support::tfflap("analyze snapshots/sg-inline-vs-rule/02-2-apply.jsonl");
    assert!(ran.code == 1 && ran.err.contains("only apply logs"), "{}", ran.err);
}

#[test]
fn standard_input_is_read() {
    let plan = File::open(project("snapshots/sg-inline-vs-rule/01-1-plan.json")).unwrap();
    let ran = finish(Folder::new().command("analyze - --format json").stdin(plan));
    assert_eq!((ran.code, ran.findings()[0]["verdict"].as_str()), (2, Some("latent")));
}

#[test]
fn each_subdirectory_is_a_workspace() {
    let folder = Folder::new();
    let report = folder
        .copy("snapshots/healthy-rollback", "plans/prod/app")
        .copy("snapshots/healthy-rollback", "plans/dev")
        .analyze("")
        .json();
    assert_eq!(
        (report["workspaces"][0]["name"].as_str(), report["workspaces"][1]["name"].as_str()),
        (Some("dev"), Some("prod/app"))
    );
}
