//! What `--config` adds, and what bad source costs.

use serde_json::json;

mod json;

use crate::support::{Folder, Plan, Ran};

fn analyze(address: &str, files: &[(&str, &str)]) -> Ran {
    let folder = Folder::of([Plan::new().create(address, json!({"id": "?", "tags": {"Built": "?"}}))]);
    for (name, text) in files {
        folder.write(&format!("config/{name}"), text);
    }
    folder.analyze("--config config")
}

fn place(ran: &Ran) -> String {
    let place = &ran.findings()[0]["locations"][0];
    format!("{}:{} {}", place["file"].as_str().unwrap(), place["line"], place["snippet"].as_str().unwrap())
}

const STAMPED: &str = "resource \"acme_thing\" \"a\" {\n  tags = { Built = timestamp() } # note\n}\n";

#[test]
fn an_impure_call_is_found_in_a_local_module_and_a_downloaded_one_is_named_by_its_call() {
    let call = |source: &str| format!("module \"m\" {{\n  source = \"{source}\"\n}}\n");
    let local = analyze("module.m.acme_thing.a", &[("main.tf", &call("./m")), ("m/main.tf", STAMPED)]);
    assert_eq!(place(&local), "m/main.tf:2 tags = { Built = timestamp() }");
    let manifest = r#"{"Modules": [{"Key": "m", "Source": "acme/m/any", "Dir": ".terraform/modules/m"}]}"#;
    let files = [
        ("main.tf", &*call("acme/m/any")),
        (".terraform/modules/modules.json", manifest),
        (".terraform/modules/m/main.tf", STAMPED),
    ];
    assert!(place(&analyze("module.m.acme_thing.a", &files)).starts_with("main.tf:1 module"));
}

#[test]
fn a_tofu_file_stands_in_for_its_tf_file() {
    assert!(
        place(&analyze("acme_thing.a", &[("main.tf", "resource \"acme_thing\" \"a\" {}"), ("main.tofu", STAMPED)]))
            .starts_with("main.tofu:2")
    );
}

#[test]
fn ignore_changes_covers_only_what_it_names() {
    let alarms = |ignored: &str| {
        analyze(
            "acme_thing.a",
            &[("main.tf", &STAMPED.replace("# note", &format!("\n  lifecycle {{ ignore_changes = {ignored} }}")))],
        )
        .alarms()
        .len()
    };
    assert_eq!(["[tags]", "[tags[\"Built\"]]", "all", "[tags[\"Other\"]]"].map(alarms), [0, 0, 0, 1]);
}

#[test]
fn another_key_of_an_impure_local_is_pure() {
    let source = |key: &str| {
        format!(
            "locals {{\n  all = {{ at = timestamp(), by = acme_user.u.id }}\n}}\n{}",
            STAMPED.replace("timestamp()", &format!("local.all.{key}"))
        )
    };
    assert_eq!(["at", "by"].map(|key| analyze("acme_thing.a", &[("main.tf", &source(key))]).alarms().len()), [1, 0]);
}

#[test]
fn unusable_source_costs_only_the_locations() {
    let cases = [
        ("notes.txt", "", "holds no .tf"),
        ("main.tf", "resource {{", "is not valid HCL"),
        ("main.tf.json", "{\n]", "is not valid JSON, or nests too deeply, at line 2"),
        ("main.tf", STAMPED, "out of step"),
    ];
    for (name, text, warning) in cases {
        let folder = Folder::new();
        let ran = folder
            .copy("snapshots/sg-inline-vs-rule", "plans")
            .write(&format!("config/{name}"), text)
            .analyze("--config config");
        assert!(ran.err.starts_with("warning: ") && ran.err.contains(warning), "{}", ran.err);
        assert_eq!(
            (ran.code, ran.summary(), &ran.findings()[0]["locations"]),
            (2, folder.analyze("").summary(), &json!([]))
        );
    }
}

#[test]
fn a_snippet_hides_secret_literals() {
    let ran = analyze(
        "acme_thing.a",
        &[("main.tf", &STAMPED.replace("timestamp()", "bcrypt(\"hunter2\"), token = \"abc\", Team = \"core\""))],
    );
    assert_eq!(place(&ran), "main.tf:2 tags = { Built = bcrypt((sensitive)), token = (sensitive), Team = \"core\" }");
}

#[test]
fn a_location_follows_a_value_to_its_entry_and_names_the_block_that_offends() {
    let rules = |mode: &str| json!({"id": "a", "rule": [{"name": "x", "port": 1, "mode": "SLOW"}, {"name": "y", "port": 2, "mode": mode}]});
    let folder = Folder::of(vec![Plan::new().update("module.m.acme_thing.a", rules("FAST"), rules("fast")); 3]);
    let rule = |name: &str, port| {
        format!("  rule {{\n    name = \"{name}\"\n    port = {port}\n    mode = var.modes.{name}\n  }}\n")
    };
    let block =
        format!("resource \"acme_thing\" \"a\" {{\n{}{}}}\nvariable \"modes\" {{}}\n", rule("x", 1), rule("y", 2));
    let root = "variable \"all\" {}\nlocals {\n  modes = var.all\n}\nmodule \"m\" {\n  source = \"./m\"\n  modes = local.modes\n}\n";
    folder.write("config/m/main.tf", block).write("config/main.tf", root);
    folder.write("config/terraform.tfvars", "all = {\n  x = \"SLOW\"\n  y = \"fast\"\n}\n");
    let finding = &folder.analyze("--config config").findings()[0];
    let places = finding["locations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|place| format!("{}:{}", place["file"].as_str().unwrap(), place["line"]));
    assert_eq!(places.collect::<Vec<_>>(), ["terraform.tfvars:3", "m/main.tf:10"]);
}
