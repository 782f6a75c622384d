//! What a person sees.

use serde_json::json;

use crate::support::{Folder, Plan, finish, project, tfflap};

#[test]
fn each_verdict_and_cause() {
    let scenarios = [
        "sg-inline-vs-rule",
        "sg-across-workspaces",
        "sg-fixed-later",
        "snowflake-all-vs-usage",
        "acm-wildcard-overwrite",
        "cascade-from-always-run",
        "postgres-normalized-values",
        "secret-rotated-outside",
        "two-pipelines-disagree",
        "drift-awaiting-apply",
        "change-awaiting-apply",
        "healthy-rollback",
    ];
    for name in scenarios {
        insta::assert_snapshot!(
            name,
            tfflap(&format!("analyze snapshots/{name} --config scenarios/{name}/config")).out
        );
    }
}

#[test]
fn every_report_fits_100_columns() {
    let ran = tfflap("analyze snapshots");
    assert!(ran.out.lines().count() > 500);
    // A command stays on one line, to be pasted, and so does a row of the table.
    let table = ran.out.split("\n\n").nth(1).unwrap();
    let is_command = |line: &str| line.contains(" $ ") || table.contains(line);
    assert_eq!(ran.out.lines().find(|line| line.chars().count() > 100 && !is_command(line)), None);
}

#[test]
fn colour_is_off_with_no_color() {
    let coloured = |variables: &[(&str, &str)]| {
        finish(
            crate::support::command(&project(""))
                .args(["analyze", "snapshots/sg-inline-vs-rule"])
                .envs(variables.iter().copied()),
        )
        .out
        .contains('\x1b')
    };
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
    assert!(!coloured(&[]));
}

#[test]
fn instances_of_one_problem_fold_on_screen_and_not_in_json() {
    let plan = (0..50).fold(Plan::new(), |plan, at| {
        plan.update(&format!("module.app[{at}].acme_db.this"), json!({"encoding": "UTF8"}), json!({"encoding": "utf8"}))
    });
    let folder = Folder::of([plan.clone(), plan]);
    assert_eq!(folder.analyze("").findings().len(), 50);
    let text = folder.run("analyze plans").out;
    assert_eq!(text.matches("perpetual ·").count(), 1);
    assert!(text.contains("The same in 49 more"));
}

#[test]
fn embedded_json_is_shown_as_a_line_diff() {
    let policy = |action: &str| json!({"policy": json!({"Version": "2012-10-17", "Statement": [{"Action": action, "Effect": "Allow"}]}).to_string()});
    let plan = Plan::new().update("acme_policy.p", policy("read"), policy("write"));
    let text = Folder::of([plan.clone(), plan]).run("analyze plans --applied").out;
    assert!(text.contains(r#"-       "Action": "read","#) && !text.contains(r#""Version": "2012"#), "{text}");
}

#[test]
fn usage_errors_exit_1_and_help_exits_0() {
    assert_eq!(tfflap("analyze --no-such-flag").code, 1);
    assert_eq!(tfflap("analyze --help").code, 0);
}

#[test]
fn by_default_a_table_comes_first_and_each_problem_gets_a_few_lines() {
    let compact = |line: &str| {
        finish(
            crate::support::command(&project(""))
                .env_remove("TFFLAP_VERBOSE")
                .env("GIT_DIR", "none")
                .args(line.split(' ')),
        )
        .out
    };
    insta::assert_snapshot!(
        "several",
        compact("analyze snapshots/mixed-workspace --config scenarios/mixed-workspace/config")
    );
    let one = compact("analyze snapshots/postgres-two-grants --config scenarios/postgres-two-grants/config");
    assert!(one.lines().count() <= 24, "{one}");
    insta::assert_snapshot!("one", one);
}

#[test]
fn two_sides_never_look_alike() {
    let long = "some words ".repeat(30);
    for (live, wanted) in
        [("select 1\nfrom t".to_owned(), "select 1\nfrom t\n".to_owned()), (format!("{long}a"), format!("{long}b"))]
    {
        let plan =
            || Plan::new().update("acme_thing.a", json!({"id": "a", "body": live}), json!({"id": "a", "body": wanted}));
        let diff = Folder::of([plan(), plan(), plan()]).analyze("--applied").findings()[0]["values"][0]["diff"].clone();
        let [ours, theirs] = [0, 1].map(|at| diff[at].as_str().unwrap()[2..].trim().to_owned());
        assert!(ours != theirs && ours.len() < 80, "{diff}");
    }
}
