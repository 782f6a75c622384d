//! Patches that belong where a value is given, and not where it ends up.

use serde_json::{Value as Json, json};

use super::{FIX, assert_refused, repeating, thing, written};
use crate::support::{Folder, Plan};

const A: &str = "module.a.acme_thing.a";

fn call(name: &str, arguments: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"./m\"\n{arguments}}}\n")
}

fn with_module(plan: Plan, root: &str, module: &str) -> Folder {
    let folder = repeating(plan, root);
    folder.write("config/m/main.tf", module);
    folder
}

/// The root module after the patch, which must leave the module as it is.
fn patched_call(plan: Plan, root: &str, module: &str) -> String {
    let folder = with_module(plan, root, module);
    let (ran, read) =
        (folder.run(&format!("{FIX} --applied --write")), |name| std::fs::read_to_string(folder.path(name)).unwrap());
    assert!(ran.err.contains("Changed main.tf.") && read("config/m/main.tf") == module, "{}", ran.err);
    assert_eq!(folder.run(&format!("{FIX} --applied")).out, "");
    read("config/main.tf")
}

fn update(address: &str, name: &str, live: Json, wanted: Json) -> Plan {
    Plan::new().update(address, json!({"id": "a", name: live}), json!({"id": "a", name: wanted}))
}

#[test]
fn a_feature_is_withdrawn_in_the_call_that_asks_for_it() {
    let dynamic = "  dynamic \"limit\" {\n    for_each = var.limit == null ? [] : [var.limit]\n    content {\n      reads = limit.value.reads\n    }\n  }\n";
    let (plan, root) =
        (|| update(A, "limit", json!([]), json!([{"reads": 5}])), call("a", "  limit  = { reads = 5 }\n"));
    let module = |default: &str| format!("variable \"limit\" {{{default}}}\n{}", thing(dynamic));
    assert_eq!(patched_call(plan(), &root, &module(" default = null ")), call("a", ""));
    assert_eq!(patched_call(plan(), &root, &module("")), call("a", "  limit  = null\n"));
}

#[test]
fn a_flag_that_makes_a_block_is_switched_in_the_call() {
    let module = format!(
        "variable \"on\" {{ default = true }}\n{}",
        thing("  dynamic \"log\" {\n    for_each = var.on ? [1] : []\n    content {\n      level = 3\n    }\n  }\n")
    );
    let plan = update(A, "log", json!([]), json!([{"level": 3}]));
    assert_eq!(patched_call(plan, &call("a", ""), &module), call("a", "\n  on = false\n"));
}

#[test]
fn a_default_that_suits_another_caller_is_overruled_in_the_call() {
    let plan = update(A, "mode", json!("FAST"), json!("fast"))
        .keep("module.b.acme_thing.a", json!({"id": "b", "mode": "fast"}));
    let module = format!("variable \"mode\" {{ default = \"fast\" }}\n{}", thing("  mode = var.mode\n"));
    let patched = patched_call(plan, &(call("a", "") + &call("b", "")), &module);
    assert_eq!(patched, call("a", "\n  mode = \"FAST\"\n") + &call("b", ""));
}

#[test]
fn an_argument_that_also_feeds_something_healthy_is_not_withdrawn() {
    let plan = Plan::new().update(A, json!({"id": "a", "size": 3}), json!({"id": "a", "size": 3, "limit": 3}));
    let module = format!("variable \"n\" {{ default = null }}\n{}", thing("  limit = var.n\n  size  = var.n\n"));
    let ran = with_module(plan, &call("a", "  n = 3\n"), &module).run(&format!("{FIX} --applied"));
    assert!(ran.out.is_empty() && ran.said().contains("would change too"), "{}{}", ran.out, ran.err);
}

#[test]
fn a_reference_is_pointed_at_the_attribute_that_has_the_live_value() {
    let [alias, key] = ["alias/db", "key/1"].map(|name| format!("arn:aws:kms:eu-west-1:123456789012:{name}"));
    let with = |target: &str| {
        let plan = update("acme_thing.a", "key", json!(key), json!(alias));
        let plan = plan.keep("module.a.acme_alias.this", json!({"arn": alias, "target_arn": target}));
        let module = "resource \"acme_alias\" \"this\" {}\n\noutput \"arn\" {\n  value = acme_alias.this.arn\n}\n";
        with_module(plan, &(call("a", "") + &thing("  key = module.a.arn\n")), module).run(&format!("{FIX} --applied"))
    };
    let patch = with(&key).out;
    assert!(
        patch.contains("+  key = module.a.target_arn") && patch.contains("+  value = acme_alias.this.target_arn"),
        "{patch}"
    );
    let ran = with("other");
    assert!(!ran.out.contains("arn:aws") && ran.said().contains("id or ARN"), "{}{}", ran.out, ran.err);
}

#[test]
fn a_block_with_nothing_set_becomes_conditional() {
    let text = format!("variable \"on\" {{ default = null }}\n{}", thing("  enclave {\n    enabled = var.on\n  }\n"));
    let folder = repeating(update("acme_thing.a", "enclave", json!([]), json!([{"enabled": null}])), &text);
    let patch = folder.run(&format!("{FIX} --applied")).out;
    assert!(patch.contains("+  dynamic \"enclave\" {\n+    for_each = var.on != null ? [1] : []\n"), "{patch}");
}

#[test]
fn keys_that_the_api_adds_leave_another_instances_own_alone() {
    let plan = update("acme_thing.a[\"x\"]", "options", json!({"name": "x", "log": ""}), json!({"name": "x"}));
    let plan = plan.keep("acme_thing.a[\"y\"]", json!({"id": "b", "options": {"name": "y", "log": "all"}}));
    let text =
        thing("  for_each = { x = {}, y = { log = \"all\" } }\n  options  = merge(each.value, { name = each.key })\n");
    let patch = repeating(plan, &text).run(&format!("{FIX} --applied")).out;
    assert!(patch.contains("+  options  = merge({ log = \"\" }, each.value, { name = each.key })"), "{patch}");
}

#[test]
fn a_variable_that_the_run_was_given_otherwise_mends_nothing() {
    let status = |given: &str| {
        let mut plan = update("acme_thing.a", "mode", json!("FAST"), json!("fast"));
        plan.0["variables"] = json!({"mode": {"value": given}});
        let text = format!("variable \"mode\" {{ default = \"FAST\" }}\n{}", thing("  mode = var.mode\n"));
        repeating(plan, &text).analyze("--config config").findings()[0]["status"].clone()
    };
    // In the second, only an edit of the argument since the plan can account for the difference.
    assert_eq!(["fast", "FAST"].map(status), ["active", "mended"]);
}

#[test]
fn source_that_disagrees_with_the_plan_gets_no_edit() {
    assert_refused(
        &repeating(update("acme_thing.a", "mode", json!("FAST"), json!("fast")), &thing("  mode = \"slow\"\n")),
        "plan again",
    );
}

#[test]
fn of_several_variables_files_the_one_that_the_plan_bears_out_is_edited() {
    let plan =
        Plan::new().update("acme_thing.a", json!({"name": "p", "mode": "FAST"}), json!({"name": "p", "mode": "fast"}));
    let folder = repeating(
        plan,
        &format!("variable \"name\" {{}}\nvariable \"mode\" {{}}\n{}", thing("  name = var.name\n  mode = var.mode\n")),
    );
    for (file, name) in [("one", "d"), ("two", "p")] {
        folder.write(&format!("config/env/{file}.tfvars"), format!("name = \"{name}\"\nmode = \"fast\"\n"));
    }
    let patch = folder.run(FIX).out;
    assert!(patch.starts_with("--- a/env/two.tfvars") && patch.matches("--- a/").count() == 1, "{patch}");
    written(&folder);
}

fn stamped(argument: &str) -> Folder {
    let plan = |day| update("acme_thing.a", "values", json!(format!("2026-01-0{day}")), json!("?"));
    let folder = Folder::of([1, 2, 3].map(plan));
    folder.write("config/main.tf", format!("variable \"tag\" {{}}\nvariable \"token\" {{}}\n{}", thing(argument)));
    folder
}

#[test]
fn a_time_that_is_made_once_is_made_again_when_its_neighbours_change() {
    let patch = stamped("  values = jsonencode({ tag = var.tag, key = var.token, at = timestamp() })\n").run(FIX).out;
    assert!(patch.contains("+  triggers_replace = [var.tag]\n"), "{patch}");
}

#[test]
fn one_impure_key_does_not_put_a_document_in_ignore_changes() {
    let can_ignore = |argument: &str| {
        stamped(argument).run(&format!("{FIX} --remedy ignore")).out.contains("ignore_changes = [values]")
    };
    assert_eq!(
        ["  values = yamlencode({ tag = var.tag, at = timestamp() })\n", "  values = \"at ${timestamp()}\"\n"]
            .map(can_ignore),
        [false, true]
    );
}

#[test]
fn one_id_stands_for_every_instance_of_its_line() {
    let sides = |name: &str| (json!({"id": name, "mode": "FAST"}), json!({"id": name, "mode": "fast"}));
    let plan = ["a", "b"].iter().fold(Plan::new(), |plan, name| {
        let (live, wanted) = sides(name);
        plan.update(&format!("module.{name}.acme_thing.a"), live, wanted)
    });
    let folder = with_module(plan, &(call("a", "") + &call("b", "")), &thing("  mode = \"fast\"\n"));
    let findings = folder.analyze("--applied --config config").findings();
    let ran = folder.run(&format!("{FIX} --applied --finding {}", findings[1]["id"].as_str().unwrap()));
    assert!(ran.out.contains("+  mode = \"FAST\"") && ran.err.matches("patched · ").count() == 2, "{}", ran.err);
}

#[test]
fn a_block_that_only_some_calls_keep_follows_the_flag_that_tells_them_apart() {
    let patch = |b_is_sticky: bool| {
        let value = |id: &str, affinity: Json| json!({"id": id, "affinity": affinity});
        let block = || json!([{"seconds": 5}]);
        let plan = Plan::new().update(A, value("a", json!([])), value("a", block()));
        let plan = plan.keep("module.b.acme_thing.a", value("b", block()));
        let root = call("a", "  sticky = false\n") + &call("b", &format!("  sticky = {b_is_sticky}\n"));
        let body = thing("  mode = var.sticky ? \"ip\" : \"none\"\n\n  affinity {\n    seconds = 5\n  }\n");
        with_module(plan, &root, &format!("variable \"sticky\" {{}}\n{body}")).run(&format!("{FIX} --applied")).out
    };
    assert!(patch(true).contains("+    for_each = var.sticky ? [1] : []"), "{}", patch(true));
    assert!(!patch(false).contains("dynamic"));
}
