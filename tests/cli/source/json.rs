//! Source and variables in JSON, and override files.

use serde_json::{Value as Json, json};

use super::{STAMPED, analyze, place};
use crate::support::{Folder, Plan};

fn thing(body: Json) -> String {
    format!("{:#}", json!({"resource": {"acme_thing": {"a": body}}}))
}

fn alarms(files: &[(&str, &str)]) -> usize {
    let ran = analyze("acme_thing.a", files);
    assert_eq!(ran.err, "");
    ran.alarms().len()
}

/// A value that the API keeps respelling.
fn respelled(files: &[(&str, &str)]) -> Folder {
    let mode = |mode| json!({"id": "a", "mode": mode});
    let folder = Folder::of(vec![Plan::new().update("acme_thing.a", mode("FAST"), mode("fast")); 3]);
    for (name, text) in files {
        folder.write(&format!("config/{name}"), text);
    }
    folder
}

#[test]
fn only_a_call_in_an_interpolation_is_impure() {
    let built = |text: &str| alarms(&[("main.tf.json", &thing(json!({"tags": {"Built": text}})))]);
    let calls =
        ["${timestamp()}", "a \"b\" \\\n${formatdate(\"}\\\"\", timestamp())}", "%{ if true }\"${uuid()}\"%{ endif }"];
    assert_eq!(calls.map(built), [1; 3]);
    assert_eq!(["timestamp()", "$${timestamp()}", "${timestamp(", "${\"timestamp()\"}"].map(built), [0; 4]);
    assert_eq!(alarms(&[("main.tf.json", &thing(json!({"//": "${uuid()}", "tags": {}})))]), 0);
}

#[test]
fn a_call_is_followed_across_both_syntaxes_to_its_line() {
    let root = r#"{"module": [{"m": {"source": "./m", "at": "${local.at}"}}],
        "locals": {
          "//": "a comment",
          "at": "${timestamp()}"
        }}"#;
    let inner = STAMPED.replace("timestamp()", "var.at");
    let ran = analyze("module.m.acme_thing.a", &[("main.tf.json", root), ("m/main.tf", &inner)]);
    assert_eq!(place(&ran), "main.tf.json:4 at = \"${timestamp()}\"");
}

#[test]
fn a_dynamic_block_is_read() {
    let dynamic = |text: &str| {
        let block = json!({"tags": {"for_each": [1], "iterator": "one", "content": {"Built": text}}});
        alarms(&[("main.tf.json", &thing(json!({"dynamic": block})))])
    };
    assert_eq!(["${timestamp()}", "${one.value}"].map(dynamic), [1, 0]);
}

#[test]
fn ignore_changes_is_read_and_overridden_as_terraform_does() {
    let ignoring = |paths: Json| thing(json!({"lifecycle": {"ignore_changes": paths}}));
    let overridden = |paths| alarms(&[("main.tf", STAMPED), ("a_override.tf.json", &ignoring(paths))]);
    let paths = [json!(["tags"]), json!(["tags[\"Built\"]"]), json!("all"), json!(["tags.Other"])];
    assert_eq!(paths.map(overridden), [0, 0, 0, 1]);
    let twice = |(first, second)| {
        alarms(&[
            ("main.tf", STAMPED),
            ("a_override.tf.json", &ignoring(first)),
            ("override.tf.json", &ignoring(second)),
        ])
    };
    let pairs = [(json!(["tags"]), json!([])), (json!("all"), json!(["name"])), (json!(["tags"]), json!(["name"]))];
    assert_eq!(pairs.map(twice), [0, 0, 1]);
}

#[test]
fn an_override_replaces_only_what_it_sets() {
    let with = |body| alarms(&[("main.tf", STAMPED), ("a_override.tf.json", &thing(body))]);
    assert_eq!([json!({"tags": {"Built": "once"}}), json!({"name": "a"})].map(with), [0, 1]);
    let block = |argument: &str| format!("resource \"acme_thing\" \"a\" {{\n  {argument} = \"fast\"\n}}\n");
    let location = |argument| {
        place(&respelled(&[("main.tf", &block("mode")), ("override.tf", &block(argument))]).analyze("--config config"))
    };
    assert_eq!(["mode", "name"].map(location), ["override.tf:2 mode = \"fast\"", "main.tf:2 mode = \"fast\""]);
}

#[test]
fn a_tofu_file_stands_in_only_for_the_same_syntax() {
    let (stamped, plain) = (thing(json!({"tags": {"Built": "${uuid()}"}})), "{}");
    assert_eq!(alarms(&[("main.tf.json", &stamped), ("main.tofu", "")]), 1);
    assert_eq!(alarms(&[("main.tf.json", &stamped), ("main.tofu.json", plain)]), 0);
}

#[test]
fn a_value_in_json_is_located_and_never_edited() {
    let native =
        "variable \"mode\" {\n  default = \"fast\"\n}\nresource \"acme_thing\" \"a\" {\n  mode = var.mode\n}\n";
    let (variables, declared) = ("{\n  \"mode\": \"fast\"\n}", thing(json!({"mode": "fast"})));
    let cases: [(&[_], _); 2] =
        [(&[("terraform.tfvars.json", variables), ("main.tf", native)], 2), (&[("main.tf.json", &*declared)], 5)];
    for (files, line) in cases {
        let (folder, (name, text)) = (respelled(files), files[0]);
        assert_eq!(place(&folder.analyze("--config config")), format!("{name}:{line} mode = \"fast\""));
        let ran = folder.run("fix plans --config config --unsafe");
        assert!(!ran.out.contains(".json") && !ran.out.contains("+  default"), "{}", ran.out);
        folder.run("fix plans --config config --unsafe --write");
        assert_eq!(std::fs::read_to_string(folder.path(&format!("config/{name}"))).unwrap(), text);
    }
}

#[test]
fn a_snippet_hides_secrets_and_comments() {
    let source = r#"{"resource": {"acme_thing": {"a": {
        "tags": {"//": "hunter2", "Built": "${bcrypt(\"hunter2\")}", "token": "abc", "Team": "core"}
    }}}}"#;
    assert_eq!(
        place(&analyze("acme_thing.a", &[("main.tf.json", source)])),
        "main.tf.json:2 tags = { Built = \"${bcrypt((sensitive))}\", token = (sensitive), Team = \"core\" }"
    );
}

#[test]
fn json_that_nests_without_end_is_only_a_warning() {
    let deep = format!("{{\"locals\": {{\"a\": {}{}}}}}", "[".repeat(50_000), "]".repeat(50_000));
    let ran = analyze("acme_thing.a", &[("main.tf", STAMPED), ("deep.tf.json", &deep)]);
    assert!(ran.err.contains("nests too deeply") && ran.alarms().len() == 1, "{}", ran.err);
}
