//! What the HTML report holds. tests/browser checks how it behaves.

use regex::Regex;
use serde_json::json;

use crate::store::recorded;
use crate::support::{Folder, Plan, finish, tfflap};

/// Without the style sheet and script, so that a change of colour is no change of snapshot.
fn markup(page: &str) -> String {
    Regex::new(r"(?s)<style>.*?</style>|<script>.*?</script>|sha256-[^']+").unwrap().replace_all(page, "…").into()
}

/// The first group of each match.
fn all(pattern: &str, page: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(page).map(|found| found[1].to_owned()).collect()
}

fn scenario(name: &str) -> String {
    tfflap(&format!("analyze snapshots/{name} --config scenarios/{name}/config --format html")).out
}

#[track_caller]
fn assert_holds(page: &str, texts: &[&str]) {
    for text in texts {
        assert!(page.contains(text), "no {text} in {}", markup(page));
    }
}

fn drifting(addresses: &[String], tag: &str) -> Folder {
    Folder::of((0..4).map(|run| {
        addresses.iter().fold(Plan::new(), |plan, address| {
            plan.revert(address, json!({"tags": {tag: format!("{tag}{run}")}}), json!({"tags": {tag: "ours"}}))
        })
    }))
}

#[test]
fn the_security_group_flip_flop() {
    insta::assert_snapshot!("flip_flop", markup(&scenario("sg-inline-vs-rule")));
}

#[test]
fn either_extension_picks_the_format() {
    let folder = recorded("sg-inline-vs-rule");
    assert_eq!(folder.run("analyze -o a.html -o b.htm").code, 2);
    for name in ["a.html", "b.htm"] {
        assert!(std::fs::read_to_string(folder.path(name)).unwrap().starts_with("<!doctype html>"));
    }
}

#[test]
fn a_cascade_is_drawn_from_cause_to_effect() {
    let page = scenario("cascade-from-always-run");
    assert_eq!(
        all(r"<g [^>]*><title>(.*?)</title>", &page),
        [
            "A value is new in every run",
            "timestamp()",
            "terraform_data.build",
            "data.aws_iam_policy_document.read",
            "aws_iam_policy.read",
            "aws_ssm_parameter.policy_hash"
        ]
    );
    assert_holds(&page, &["via depends_on", "Changes with it"]);
}

#[test]
fn rivals_in_two_workspaces_share_one_timeline() {
    let page = scenario("sg-across-workspaces");
    assert_eq!((page.matches("<div class=\"timeline").count(), page.matches("<polyline").count()), (1, 1));
    let times = all(r#"<th title="[^"]*, run \d+, (.*?)""#, &page);
    assert!(times.len() > 4 && times.is_sorted(), "{times:?}");
}

#[test]
fn instances_of_one_problem_fold_and_none_is_left_out() {
    let addresses: Vec<_> = (0..50).map(|at| format!("module.m[{at}].acme_thing.a")).collect();
    let page = drifting(&addresses, "Owner").run("analyze plans --format html").out;
    assert_eq!(page.matches("<article").count(), 50);
    assert_eq!(all(r"The same in <span>(\d+)", &page), ["49"]);
}

#[test]
fn keys_and_tags_stay_text() {
    let text = "<script>'\"`x`&amp;\u{1b}[31m\u{202e}";
    let page = drifting(&[format!("acme_thing.a[{}]", json!(text))], text).run("analyze plans --format html").out;
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!page.contains(['\u{1b}', '\u{202e}']) && !page.contains("<code>x"));
    assert_holds(&page, &["&#60;script&#62;&#39;\\&#34;`x`&#38;amp;"]);
}

#[test]
fn a_run_is_a_link_only_on_the_web() {
    for (url, links) in [
        ("https://ci.example/1?a=\"b\"", &["https://ci.example/1?a=&#34;b&#34;"][..]),
        ("HTTP://ci.example/1", &["HTTP://ci.example/1"]),
        ("javascript:run()//https://ci.example", &[]),
        ("file://ci.example/1", &[]),
    ] {
        let folder = Folder::new();
        finish(folder.copy("snapshots/sg-inline-vs-rule", "plans").command("record plans").env("BUILD_URL", url));
        let page = folder.run("analyze --format html").out;
        let mut found = all(r##"href="([^#][^"]*)""##, &page);
        found.dedup();
        assert_eq!(found, links);
        assert_holds(&page, &["ci.example"]);
    }
}

#[test]
fn coverage_baseline_and_ignores_are_shown() {
    let folder = recorded("mixed-workspace");
    let settings = "[[workspace]]\nname = \"absent\"\ndir = \".\"\n\
                    [[ignore]]\naddress = \"aws_security_group.*\"\nreason = \"the <old> group\"";
    let page = folder.write("tfflap.toml", settings).run("analyze --fail-on new --format html").out;
    assert_holds(
        &page,
        &["of 2 planned", "absent</th><td><span class=\"tag solid warn\">stale", "against baseline nightly", ">new<"],
    );
    assert_holds(&page, &["Ignored by tfflap.toml", "Reason: the &#60;old&#62; group"]);
}

#[test]
fn a_page_without_findings_says_whether_all_was_read() {
    let folder = Folder::of([Plan::new()]);
    assert_holds(&folder.run("analyze plans --format html").out, &["No problem", "Nothing in these runs"]);
    let ran = folder.run("analyze plans absent.json --format html");
    assert_eq!(ran.code, 1);
    assert_holds(&ran.out, &["This report is incomplete: 1 error", "absent.json", "No finding in what could be read"]);
}

#[test]
#[cfg(unix)]
fn an_audit_comes_first() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::of([Plan::new().update("acme_thing.a", json!({"size": 1}), json!({"size": 2}))]);
    folder.write("main.tf", "").write("tool", "#!/bin/sh\n[ \"$1\" != show ] || cat plans/0.json\n");
    std::fs::set_permissions(folder.path("tool"), PermissionsExt::from_mode(0o755)).unwrap();
    let page = folder.run("audit --tool ./tool --format html").out;
    assert!(all("<h2>(.*?)</h2>", &page)[0].starts_with("Not converged"), "{}", markup(&page));
    assert_holds(&page, &["update <code>acme_thing.a</code>", "Without --plan"]);
}

#[test]
fn a_flood_of_pending_changes_makes_a_small_page_that_says_what_it_leaves_out() {
    let retag = |plan: Plan, at| {
        plan.update(&format!("acme_thing.n{at}"), json!({"tags": {"team": "old"}}), json!({"tags": {"team": "new"}}))
    };
    let page = Folder::of(vec![(0..2_000).fold(Plan::new(), retag); 2]).run("analyze plans --format html").out;
    assert!(page.len() < 1_000_000, "{}", page.len());
    let left_out: usize =
        all(r#"left-out">(\d+) more"#, &page).iter().map(|count| count.parse::<usize>().unwrap()).sum();
    assert_eq!(page.matches("<article").count() + left_out, 2_000);
}

#[test]
fn only_an_open_finding_is_told_what_to_do_and_its_commands_are_ready_to_run() {
    let (open, resolved) = (scenario("sg-inline-vs-rule"), scenario("sg-fixed-later"));
    assert_holds(&open, &["What to do", "import {", "tfflap explain 83c9c49ccf"]);
    assert_holds(&resolved, &["Was: "]);
    assert!(!resolved.contains("What to do") && !resolved.contains("import {") && !open.contains("FINDING-ID"));
}
