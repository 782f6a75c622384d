//! Rego policy, and the two examples.

use serde_json::json;

use crate::support::{Folder, Plan, Ran, finish, project, tfflap};

fn check(rego: &str, flags: &str) -> Ran {
    let plan = Plan::new().create("acme_db.a", json!({"size": 5, "password": "two words, CANARY"}));
    Folder::of([Plan::new(), plan]).write("policy/p.rego", rego).run(&format!("policy plans --policy policy {flags}"))
}

#[test]
fn the_ec2_example_passes_one_plan_and_denies_the_other() {
    let run = |plan: &str, flags: &str| {
        tfflap(&format!("policy snapshots/healthy-ec2-policy/{plan}-1-plan.json --policy policies/ec2 {flags}"))
    };
    assert_eq!(
        ["01", "02"].map(|plan| [run(plan, "").code, run(plan, "--query data.main.allow").code]),
        [[0, 0], [2, 2]]
    );
    insta::assert_snapshot!(run("02", "").out);
    let untagged = Folder::of([Plan::new()
        .create("aws_instance.a", json!({"tags": null}))
        .with("/type", json!("aws_instance"))
        .with("/mode", json!("managed"))]);
    assert!(untagged.copy("policies/ec2", "policy").run("policy plans -p policy").out.contains("the Env tag must be"));
}

#[test]
fn the_security_group_example_denies_only_in_production() {
    let run = |scenario: &str, workspace: &str| {
        let ran = Folder::new()
            .copy(&format!("snapshots/{scenario}"), &format!("plans/{workspace}"))
            .copy("policies/security-groups", "policy")
            .run("policy plans -p policy");
        (ran.code, ran.out[..4].to_owned())
    };
    let expected = [(2, "DENY"), (0, "WARN"), (0, "0 de"), (0, "0 de")].map(|(code, start)| (code, start.to_owned()));
    assert_eq!(
        [
            run("sg-inline-vs-rule", "prod/web"),
            run("sg-inline-vs-rule", "products"),
            run("sg-fixed-later", "prod"),
            run("route-inline-vs-standalone", "prod")
        ],
        expected
    );
}

#[test]
fn both_syntaxes_and_all_of_conftests_rule_names_work() {
    let big = "input.resource_changes[_].change.after.size > 1";
    for (rule, code) in [
        (format!("deny[msg] {{ {big}; msg := \"big\" }}"), 2),
        (format!("import future.keywords\ndeny contains \"big\" if {big}"), 2),
        (format!("violation contains {{\"msg\": \"big\"}} if {big}"), 2),
        ("deny[m] { re_match(\"^b\", \"big\"); any([false, true]); not all([false]); m := \"big\" }".to_owned(), 2),
        (format!("deny_size contains \"big\" if {big}"), 2),
        (format!("warn contains \"big\" if {big}"), 0),
    ] {
        let ran = check(&format!("package main\n{rule}\n"), "");
        assert!(ran.code == code && ran.out.contains(": big\n"), "{rule}: {}{}", ran.out, ran.err);
    }
    assert_eq!(
        check("package main\ndeny_size contains \"big\" if true\nexception contains [\"size\"] if true\n", "").code,
        0
    );
}

#[test]
fn a_namespace_or_a_query_picks_the_rules() {
    let rego = "package x\ndeny contains \"no\" if true\nyes := true\nno := false\n";
    let codes = [
        "",
        "-n x",
        "--all-namespaces",
        "--query data.x.yes",
        "--query data.x.no",
        "--query data.x.absent",
        "--query data.x.deny",
    ]
    .map(|flags| check(rego, flags).code);
    assert_eq!(codes, [1, 2, 2, 0, 2, 2, 1]);
}

#[test]
fn a_broken_policy_exits_1_with_its_file_and_line() {
    for rego in [
        "package main\n\ndeny contains x if { ( }\n",
        "package main\ndeny[x] { x := 1 }\nwarn[x] { ( }\n",
        "package main\n\ndeny contains x if { x := no_such(1) }\n",
    ] {
        let ran = check(rego, "");
        assert!(ran.code == 1 && ran.err.contains("p.rego:3"), "{}", ran.err);
    }
}

#[test]
fn a_policy_sees_a_secret_and_cannot_print_it() {
    let ran = check(
        "package main\ndeny contains sprintf(\"%v\", [x]) if { x := input.resource_changes[0].change.after; print(x); endswith(x.password, \"CANARY\") }\n",
        "",
    );
    assert!(ran.code == 2 && ran.out.contains("(sensitive)") && !(ran.out + &ran.err).contains("CANARY"));
}

#[test]
fn the_key_of_a_sensitive_map_is_not_printed() {
    let plan = Plan::new()
        .create("acme_db.a", json!({"data": {"CANARY-key-40961234": "v"}}))
        .with("/change/after_sensitive", json!({"data": true}));
    let rego = "package main\ndeny contains sprintf(\"%v\", [input.resource_changes]) if true\n";
    let ran = Folder::of([plan]).write("policy/p.rego", rego).run("policy plans -p policy");
    assert!(
        ran.code == 2 && !ran.out.contains("CANARY") && ran.out.contains(r#""(sensitive)": "(sensitive)""#),
        "{}",
        ran.out
    );
}

#[test]
fn a_plan_can_come_from_standard_input() {
    let plan = std::fs::File::open(project("snapshots/healthy-ec2-policy/02-1-plan.json")).unwrap();
    assert_eq!(finish(Folder::new().copy("policies/ec2", "policy").command("policy - -p policy").stdin(plan)).code, 2);
}
