//! `record`, `history`, `prune`, `repaired`, and analysis of a store.

use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan, files, finish, project, tfflap};

pub fn recorded(scenario: &str) -> Folder {
    let folder = Folder::new();
    let ran = folder.copy(&format!("snapshots/{scenario}"), "plans").run("record plans");
    assert_eq!((ran.code, &*ran.err), (0, ""));
    folder
}

fn runs(folder: &Folder) -> usize {
    folder.run("history --format json").json()["workspaces"][0]["runs"].as_array().unwrap().len()
}

/// Without what only a store knows.
fn essentials(mut findings: Vec<Json>) -> Vec<Json> {
    for finding in &mut findings {
        finding.as_object_mut().unwrap().retain(|field, _| {
            !field.ends_with("_recorded")
                && !field.ends_with("_seen")
                && !["began", "opened", "fixed", "audit_trail"].contains(&&**field)
        });
    }
    findings
}

#[test]
fn a_store_gives_the_findings_of_the_raw_files_and_is_left_as_it_was() {
    let folder = Folder::new();
    assert_eq!(folder.copy("snapshots", "plans").run("record plans").code, 0);
    let before = files(&folder.path(".tfflap"));
    assert_eq!(essentials(folder.run("analyze --format json").findings()), essentials(folder.analyze("").findings()));
    assert!(before == files(&folder.path(".tfflap")));
}

#[test]
fn files_recorded_one_by_one_give_the_same_findings() {
    for scenario in ["secret-rotated-outside", "sg-terraform-0-12"] {
        let folder = Folder::new();
        folder.copy(&format!("snapshots/{scenario}"), "plans");
        files(&folder.path("plans"))
            .iter()
            .for_each(|(name, _)| assert_eq!(folder.run(&format!("record plans/{name}")).code, 0));
        assert_eq!(folder.run("analyze --format json").summary(), folder.analyze("").summary());
    }
}

#[test]
fn format_1_still_opens() {
    let ran = finish(crate::support::command(&project("")).env("TFFLAP_KEY", "fixture").args([
        "analyze",
        "--store",
        "tests/fixtures/store-1",
        "--format",
        "json",
    ]));
    assert_eq!(ran.err, "");
    insta::assert_snapshot!(ran.summary().join("\n"));
}

#[test]
fn a_retry_adds_no_run() {
    for scenario in ["sg-inline-vs-rule", "sg-terraform-0-12"] {
        let folder = recorded(scenario);
        assert!(folder.run("record plans").out.contains("recorded 0 snapshots"));
        assert_eq!(runs(&folder), 5);
    }
}

#[test]
fn eight_writers_at_once_lose_nothing() {
    let folder = Folder::of(
        (0..8).map(|at| Plan::new().keep("acme_thing.a", json!({"size": at, "password": "the same secret"}))),
    );
    let writers: Vec<_> = (0..8)
        .map(|at| {
            folder.command(&format!("record plans/{at}.json")).stdout(std::process::Stdio::null()).spawn().unwrap()
        })
        .collect();
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    assert_eq!((runs(&folder), folder.run("analyze").err), (8, String::new()));
}

#[test]
fn a_kill_leaves_a_store_that_a_retry_completes() {
    for milliseconds in [0, 20, 50, 100] {
        let folder = Folder::new();
        let mut writer = folder
            .copy("snapshots/sg-inline-vs-rule", "plans")
            .command("record plans")
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        writer.kill().and_then(|()| writer.wait()).unwrap();
        assert_eq!(folder.run("record plans").code, 0);
        assert_eq!((runs(&folder), folder.run("analyze").code), (5, 2));
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_is_not_acknowledged_and_damages_nothing() {
    let folder = recorded("healthy-rollback");
    let limited = format!(
        "trap '' XFSZ; ulimit -f 1; exec '{}' record '{}' -w other",
        env!("CARGO_BIN_EXE_tfflap"),
        project("snapshots/sg-inline-vs-rule/02-1-plan.json").display()
    );
    let ran = finish(std::process::Command::new("sh").args(["-c", &limited]).env_clear().current_dir(folder.path("")));
    assert!(ran.code == 1 && ran.out.is_empty() && ran.err.contains("cannot be written"), "{}", ran.err);
    assert_eq!(folder.run("analyze").code, 0);
}

#[test]
fn a_damaged_object_is_named_and_a_newer_format_is_refused() {
    let folder = recorded("sg-inline-vs-rule");
    let (name, bytes) = files(&folder.path(".tfflap/runs")).remove(0);
    let ran = folder.write(&format!(".tfflap/runs/{name}"), &bytes[..bytes.len() - 9]).run("analyze --format json");
    assert!(
        ran.code == 1 && ran.err.contains(&format!("{name}: is damaged")) && ran.findings().len() == 1,
        "{}",
        ran.err
    );
    let ran = folder.write(&format!(".tfflap/runs/{name}"), b"tfflap\0\x02").run("analyze");
    assert!(ran.code == 1 && ran.out.is_empty() && ran.err.contains("Upgrade tfflap"), "{}", ran.err);
}

#[test]
fn two_lineages_are_not_mixed() {
    let folder = recorded("sg-inline-vs-rule");
    let other = format!("record '{}'", project("snapshots/ec2-tag-vs-tags/01-3-state.tfstate").display());
    assert!(folder.run(&other).err.contains("the history of another state"));
    assert_eq!([folder.run("prune --all -w default").code, folder.run(&other).code], [0, 0]);
}

#[test]
fn a_changed_key_is_reported_and_is_no_changed_secret() {
    let rotated = |day: usize| json!({"id": "a", "password": format!("rotated-secret-{day}")});
    let folder = Folder::of(vec![Plan::new().revert("acme_user.a", rotated(1), rotated(2)); 4]);
    for at in 0..4 {
        finish(folder.command(&format!("record plans/{at}.json")).env("TFFLAP_KEY", format!("key {at}")));
    }
    let ran = finish(folder.command("analyze --format json").env("TFFLAP_KEY", "key 3"));
    assert!(ran.err.contains("under another key"));
    assert_eq!(ran.summary(), ["drift external-writer likely active acme_user.a"]);
}

#[test]
fn an_apply_can_be_noted_without_a_file() {
    let folder = Folder::of(vec![Plan::new().update("acme_thing.a", json!({"size": 1}), json!({"size": 2})); 2]);
    ["record plans/0.json", "record --applied", "record plans/1.json"]
        .iter()
        .for_each(|line| assert_eq!(folder.run(line).code, 0));
    assert_eq!(
        folder.run("analyze --format json").summary(),
        ["perpetual not-persisted confirmed active acme_thing.a"]
    );
}

#[test]
fn a_finding_links_its_latest_job_and_blames_nobody_for_running_it() {
    let folder = Folder::new();
    let job = [
        ("CI_COMMIT_SHA", "1a2b3c4d5e"),
        ("CI_COMMIT_REF_NAME", "main"),
        ("GITLAB_USER_LOGIN", "bot"),
        ("CI_PIPELINE_URL", "https://ci.example/7"),
    ];
    finish(folder.copy("snapshots/sg-inline-vs-rule", "plans").command("record plans").envs(job));
    let text = folder.run("analyze").out;
    assert!(text.contains("https://ci.example/7") && !text.contains("by bot"), "{text}");
    assert_eq!(folder.run("analyze --format json").findings()[0]["last_recorded"]["actor"], "bot");
}

#[test]
fn a_pull_requests_plan_is_analysed_against_the_history_and_never_joins_it() {
    let folder = Folder::new();
    folder.copy("snapshots/sg-inline-vs-rule", "plans").run("record plans/02-1-plan.json");
    assert!(
        finish(folder.command("record plans/03-1-plan.json").env("GITHUB_EVENT_NAME", "pull_request"))
            .out
            .contains("not recorded")
    );
    let report = folder.run("analyze plans/03-1-plan.json --store .tfflap --format json").json();
    assert_eq!((&report["workspaces"][0]["runs"], runs(&folder)), (&json!(2), 1));
}

#[test]
fn a_workspace_is_named_by_its_place_in_the_repository() {
    let folder = Folder::new();
    folder.write(".git/HEAD", "").write("envs/app/plan.json", Plan::new().on_day(0).to_string());
    let ran =
        finish(folder.command("record plan.json").current_dir(folder.path("envs/app")).env("TF_WORKSPACE", "prod"));
    assert_eq!(ran.out, "envs/app@prod: recorded 1 snapshot\n");
    assert_eq!(std::fs::read(folder.path(".tfflap/.gitignore")).unwrap(), b"*\n");
}

#[test]
fn a_window_and_pruning_drop_old_runs() {
    let folder = recorded("sg-fixed-later");
    assert!(folder.run("analyze --last 2 --format json").findings().is_empty());
    assert_eq!(folder.run("analyze --since 2999-01-01").code, 1);
    assert_eq!((folder.run("prune --keep-last 2 --dry-run").code, runs(&folder)), (0, 8));
    assert_eq!((folder.run("prune --keep-last 2").code, runs(&folder)), (0, 2));
    assert_eq!((folder.run("prune --older-than 2999-01-01").code, runs(&folder)), (0, 1));
}

#[test]
fn clobbered_outlives_a_window_and_pruning_until_it_is_repaired_and_returns_if_it_recurs() {
    let team = |members: &[&str]| json!({"id": "core", "members": members});
    let with_member = |plan: Plan| plan.keep("acme_member.m", json!({"id": "m", "team": "core", "user": "robin"}));
    let removal = with_member(Plan::new().revert("acme_team.t", team(&["sam", "robin"]), team(&["sam"])));
    let quiet = with_member(Plan::new().keep("acme_team.t", team(&["sam"])));
    let folder = Folder::of([vec![removal.clone()], vec![quiet; 5], vec![removal]].concat());
    (0..6).for_each(|at| assert_eq!(folder.run(&format!("record plans/{at}.json")).code, 0));
    let status = |flags: &str| folder.run(&format!("analyze --format json {flags}")).summary();
    let active = ["clobbered shared-ownership likely active acme_team.t acme_member.m"];
    assert_eq!(status("--last 1"), active);
    for _ in 0..2 {
        folder.run("prune --keep-last 1");
        assert_eq!((runs(&folder), status("")), (1, active.map(String::from).to_vec()));
    }
    let id = folder.run("analyze --format json").findings()[0]["id"].as_str().unwrap().to_owned();
    assert_eq!([folder.run(&format!("repaired {id}")).code, folder.run("analyze").code], [0, 0]);
    folder.run("record plans/6.json");
    assert_eq!(status(""), active);
}

#[test]
fn s3_needs_a_key_and_a_missing_store_is_an_error() {
    let settings = [
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ("AWS_ACCESS_KEY_ID", "a"),
        ("AWS_SECRET_ACCESS_KEY", "b"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    assert!(
        finish(Folder::new().command("history --store s3://bucket").envs(settings)).err.contains("needs TFFLAP_KEY")
    );
    assert!(tfflap("analyze --store no-such-store").err.contains("there is no store here"));
}

#[test]
fn the_logs_kept_as_evidence_do_not_count_as_runs() {
    let folder = recorded("snowflake-all-vs-usage");
    assert!(folder.run("prune --keep-last 1").out.ends_with("Dropped 3 runs\n"));
    assert_eq!(folder.run("prune --keep-last 1").out, "Dropped 0 runs\n");
    let history = folder.run("history --format json").json();
    let runs = history["workspaces"][0]["runs"].as_array().unwrap();
    assert_eq!(runs.iter().map(|run| &run["holds"][0]).collect::<Vec<_>>(), ["plan"]);
}

#[test]
fn a_key_that_is_set_but_empty_does_not_put_one_in_the_store() {
    let folder = Folder::of([Plan::new().keep("acme_thing.a", json!({"id": "a"}))]);
    let record = || finish(folder.command("record plans").env("TFFLAP_KEY", ""));
    let refused = record();
    assert!(refused.code == 1 && refused.err.contains("set but empty") && !folder.path(".tfflap/key").exists());
    assert_eq!((folder.run("record plans").code, record().code), (0, 0));
}
