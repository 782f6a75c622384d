//! Patches for a value that an API rewrites or drops, that is new each time, or that others write.

use serde_json::{Value as Json, json};

use super::{FIX, assert_refused, call, drifting, repeating, source, thing, written};
use crate::support::{Folder, Plan};

const THING: &str = "acme_thing.a";

/// The API returns `live` for `wanted` after each apply.
fn returning(address: &str, live: Json, wanted: Json, source: &str) -> Folder {
    let with_id = |mut value: Json| {
        value["id"] = json!("a");
        value
    };
    repeating(Plan::new().update(address, with_id(live), with_id(wanted)), source)
}

fn applied(folder: &Folder) -> String {
    let ran = folder.run(&format!("{FIX} --applied --write"));
    assert!(ran.err.contains("Changed"), "{}", ran.err);
    source(folder)
}

#[test]
fn a_value_is_edited_in_the_entry_of_a_variables_file_that_gives_it() {
    let block = format!("variable \"all\" {{}}\n{}", thing("  for_each = var.all\n  mode     = each.value.mode\n"));
    let folder = returning("acme_thing.a[\"x\"]", json!({"mode": "FAST"}), json!({"mode": "fast"}), &block);
    let variables = "all = {\n  x = { mode = \"fast\" }\n  y = { mode = \"SLOW\" }\n}\n";
    folder.write("config/terraform.tfvars", variables);
    assert_eq!(written(&folder), block);
    let edited = std::fs::read_to_string(folder.path("config/terraform.tfvars")).unwrap();
    assert_eq!(edited, variables.replace("fast", "FAST"));
}

#[test]
fn a_value_that_is_also_the_key_is_converted_and_not_edited() {
    let block = thing("  for_each = toset([\"fast\"])\n  mode     = each.value\n");
    let folder = returning("acme_thing.a[\"fast\"]", json!({"mode": "FAST"}), json!({"mode": "fast"}), &block);
    assert_eq!(written(&folder), block.replace("each.value", "upper(each.value)"));
}

#[test]
fn a_downloaded_module_is_cured_through_its_input() {
    let calling = call("m", "acme/m/any").replace("}", "\n  mode = \"fast\"\n}");
    let folder = returning("module.m.acme_thing.a", json!({"mode": "FAST"}), json!({"mode": "fast"}), &calling);
    let manifest = r#"{"Modules": [{"Key": "m", "Source": "acme/m/any", "Dir": ".terraform/modules/m"}]}"#;
    folder.write("config/.terraform/modules/modules.json", manifest);
    folder.write(
        "config/.terraform/modules/m/main.tf",
        format!("variable \"mode\" {{}}\n{}", thing("  mode = var.mode\n")),
    );
    assert_eq!(written(&folder), calling.replace("fast", "FAST"));
}

#[test]
fn a_heredoc_is_trimmed() {
    let folder = returning(
        THING,
        json!({"sql": "SELECT 1"}),
        json!({"sql": "SELECT 1\n"}),
        &thing("  sql = <<-SQL\n    SELECT 1\n  SQL\n"),
    );
    assert_eq!(applied(&folder), thing("  sql = trimspace(<<-SQL\n    SELECT 1\n  SQL\n  )\n"));
}

#[test]
fn a_list_is_put_in_the_live_order_with_its_references() {
    let text = format!("locals {{\n  last = \"b\"\n}}\n{}", thing("  zones = [local.last, \"a\"]\n"));
    let folder = returning(THING, json!({"zones": ["a", "b"]}), json!({"zones": ["b", "a"]}), &text);
    assert_eq!(applied(&folder), text.replace("local.last, \"a\"", "\"a\", local.last"));
}

#[test]
fn a_default_is_declared_inside_jsonencode() {
    let text = thing("  spec = jsonencode({\n    name = \"x\"\n  })\n");
    let folder =
        returning(THING, json!({"spec": r#"{"name":"x","retries":3}"#}), json!({"spec": r#"{"name":"x"}"#}), &text);
    assert_eq!(applied(&folder), thing("  spec = jsonencode({\n    name    = \"x\"\n    retries = 3\n  })\n"));
}

#[test]
fn a_member_that_the_api_moves_is_renamed_and_keeps_its_reference() {
    let entry = |user: &str, robot: &str| json!({"access": [{"level": "run", "user": user, "robot": robot}, {"level": "read", "user": "sam", "robot": ""}]});
    let text = thing(
        "  access {\n    level = \"run\"\n    user  = var.deployer\n  }\n  access {\n    level = \"read\"\n    user  = \"sam\"\n  }\n",
    );
    let folder = returning(THING, entry("", "deployer-7"), entry("deployer-7", ""), &text);
    assert_eq!(applied(&folder), text.replace("user  = var", "robot = var"));
}

#[test]
fn an_argument_that_the_api_drops_is_left_out_only_where_it_is_dropped() {
    let plan = |kept: &str| {
        let value = |limit: &str| json!({"id": "a", "limit": limit});
        let plan = Plan::new().update("acme_thing.a[\"small\"]", value(""), value("M60"));
        plan.change(
            "acme_thing.a[\"big\"]",
            &[if kept.is_empty() { "update" } else { "no-op" }],
            value(kept),
            value("M60"),
        )
    };
    let text = thing("  for_each = var.all\n  limit    = \"M60\"\n");
    assert_eq!(applied(&repeating(plan(""), &text)), thing("  for_each = var.all\n"));
    assert_eq!(applied(&repeating(plan("M60"), &text)), text.replace("\"M60", "each.key == \"small\" ? null : \"M60"));
}

fn stamped(argument: &str, body: &str) -> Folder {
    let plan = |day| {
        let plan =
            Plan::new().update(THING, json!({"id": "a", argument: format!("2026-01-0{day}")}), json!({"id": "a"}));
        plan.with("/change/after_unknown", json!({argument: true}))
    };
    let folder = Folder::of([1, 2, 3].map(plan));
    folder.write("config/main.tf", thing(body));
    folder
}

#[test]
fn an_impure_value_is_frozen_only_when_asked_and_says_what_then_happens() {
    for (argument, loss) in [("built", "record no new one"), ("triggers", "stops firing"), ("expires", "runs out")] {
        let folder = stamped(argument, &format!("  {argument} = timestamp()\n"));
        let plain = folder.run("fix plans --config config");
        assert!(
            plain.out.is_empty() && plain.err.contains("0 patched, 1 needing --unsafe, 0 with no patch"),
            "{}",
            plain.err
        );
        let ran = folder.run(FIX);
        assert!(ran.out.contains("terraform_data") && ran.said().contains(loss), "{}", ran.err);
    }
}

#[test]
fn a_patch_uses_nothing_that_an_allowed_version_lacks() {
    let uses_it = |constraint: &str| {
        let folder = stamped("built", "  built = timestamp()\n");
        folder.write("config/versions.tf", format!("terraform {{\n  required_version = \"{constraint}\"\n}}\n"));
        folder.run(FIX).out.contains("terraform_data")
    };
    assert_eq!(
        ["~> 1.3.0", ">= 1.0, < 2.0", "< 1.9", ">= 1.10", "1.4.0"].map(uses_it),
        [false, false, false, true, true]
    );
}

#[test]
fn a_change_that_opens_access_is_never_ignored() {
    let changing = |name: &'static str| {
        drifting(move |value| json!({"id": "a", name: value}), &thing(&format!("  {name} = \"ours\"\n")))
    };
    let folder = changing("public_access");
    assert_refused(&folder, "do not ignore it");
    assert!(!folder.analyze("--config config").out.contains("ignore_changes"));
    assert!(changing("publisher").run(FIX).out.contains("ignore_changes = [publisher]"));
}

#[test]
fn a_remedy_can_be_picked_and_an_unknown_one_is_refused() {
    let folder = stamped("built", "  built = timestamp()\n");
    assert!(folder.run(&format!("{FIX} --remedy ignore")).out.contains("ignore_changes = [built]"));
    let ran = folder.run(&format!("{FIX} --remedy merge"));
    assert!(ran.code == 1 && ran.err.contains("They have: ignore, make-once"), "{}", ran.err);
}

#[test]
fn a_setting_that_only_a_new_object_gets_is_written_only_while_it_is_to_be_created() {
    let (job, block) = ("kubernetes_job_v1.once", "resource \"kubernetes_job_v1\" \"once\" {\n  spec {\n  }\n}\n");
    let value = json!({"id": "default/once", "spec": [{"ttl_seconds_after_finished": ""}]});
    let folder = repeating(Plan::new().revert(job, Json::Null, value.clone()), block);
    assert!(applied(&folder).contains("ttl_seconds_after_finished = 86400"));

    folder.write("config/main.tf", block);
    folder.write("plans/9.json", Plan::new().keep(job, value).on_day(9).to_string());
    folder.run(&format!("{FIX} --write"));
    assert_eq!(source(&folder), block);
}

#[test]
fn a_loop_of_hashes_is_kept_whole_unless_it_reads_a_resource() {
    let patched = |collection: &str| {
        let plan = Plan::new().update(
            "acme_thing.a",
            json!({"id": "a", "hashes": {"ann": "x"}}),
            json!({"id": "a", "hashes": "?"}),
        );
        let body = thing(&format!("  hashes = {{ for user, word in {collection} : user => bcrypt(word) }}\n"));
        let folder = repeating(plan, &format!("variable \"users\" {{}}\nresource \"acme_list\" \"l\" {{}}\n{body}"));
        folder.run(&format!("{FIX} --applied --remedy make-once")).out
    };
    assert!(patched("var.users").contains("triggers_replace = sha256(jsonencode(var.users))"));
    assert_eq!(patched("acme_list.l.users"), "");
}

#[test]
fn a_document_that_alternates_is_never_pinned_as_a_literal() {
    let fix = |texts: [&str; 2]| {
        let plan = |at: usize| {
            let [live, wanted] = [at, at + 1].map(|at| json!({"id": "a", "body": texts[at % 2]}));
            Plan::new().update("acme_thing.a", live, wanted)
        };
        let folder = Folder::of((0..6).map(plan));
        folder.write(
            "config/main.tf",
            format!("variable \"v\" {{}}\n{}", thing("  body = templatefile(\"t\", { v = var.v })\n")),
        );
        assert_eq!(folder.run(FIX).out, "");
        folder.analyze("--config config").findings()[0]["fix"]["summary"].as_str().unwrap().contains("line endings")
    };
    assert_eq!([["a\nb\n", "a\r\nb\r\n"], ["a\nb\n", "a\nc\n"]].map(fix), [true, false]);
}
