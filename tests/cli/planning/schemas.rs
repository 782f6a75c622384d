//! Providers' schemas: from files, from the store and from the tool.

use serde_json::{Value as Json, json};

use super::{module, read, run, with_tool};
use crate::support::{Folder, Plan, Ran, files};

const PROVIDER: &str = "example.com/acme/acme";

/// `setter` is `computed` where only the provider sets the marker, and `optional` where a person does.
fn schema(setter: &str) -> String {
    let thing = json!({"block": {"attributes": {"marker": {"type": "string", setter: true}}}});
    let types = json!({"acme_thing": thing, "acme_other": {"block": {}}, "acme_unused": {"block": {}}});
    json!({"format_version": "1.0", "provider_schemas": {PROVIDER: {"resource_schemas": types}}}).to_string()
}

fn marked(serial: usize) -> Json {
    json!({"id": "a", "marker": format!("2026-01-0{serial}T02:00:00Z")})
}

/// The marker is a new time in each. Only a schema can say whether that is a `timestamp()` or the provider's note.
fn write_states(folder: &Folder, directory: &str) {
    for serial in 1..=5 {
        let thing = json!({"mode": "managed", "type": "acme_thing", "name": "a", "instances": [{"attributes": marked(serial)}]});
        let state = json!({"version": 4, "serial": serial, "lineage": directory, "resources": [thing]});
        folder.write(&format!("{directory}/{serial}.tfstate"), state.to_string());
    }
}

/// Of a run with no error and no warning.
fn workspaces_with_findings(ran: &Ran) -> Vec<String> {
    assert_eq!(ran.err, "");
    let roots = ran.findings().into_iter().flat_map(|finding| finding["roots"].as_array().unwrap().clone());
    roots.map(|root| root["workspace"].as_str().unwrap().to_owned()).collect()
}

fn stored_schemas(folder: &Folder, workspace: &str) -> Vec<String> {
    let bytes = std::fs::read(folder.path(&format!(".tfflap/schemas/{workspace}"))).unwrap();
    let object: Json = serde_json::from_slice(&zstd::decode_all(&bytes[8..]).unwrap()).unwrap();
    object["types"].as_object().unwrap().iter().map(|(kind, schema)| format!("{kind} {}", schema["version"])).collect()
}

fn locked(folder: &Folder, name: &str, version: &str, types: &[&str]) {
    let plan = types.iter().fold(Plan::new(), |plan, kind| plan.keep(&format!("{kind}.a"), marked(5)));
    module(folder, name, &[plan]);
    let lock = format!("provider \"{PROVIDER}\" {{\n  version = \"{version}\"\n}}\n");
    folder.write(&format!("{name}/.terraform.lock.hcl"), lock).write(&format!("{name}/schema"), schema("computed"));
}

/// How often this command line asks for schemas.
fn fetches(folder: &Folder, line: &str) -> usize {
    let ran = run(folder.write("calls", ""), line);
    assert_eq!((ran.code, &*ran.err), (0, ""));
    read(folder, "calls").matches("providers schema -json").count()
}

#[test]
fn a_time_that_only_the_provider_sets_is_no_finding_and_one_that_a_person_sets_is() {
    let folder = Folder::new();
    write_states(&folder, "plans");
    let without = folder.analyze("");
    assert_eq!(workspaces_with_findings(&without), ["default"]);
    assert_eq!(folder.write("schema", schema("optional")).analyze("schema").json(), without.json());
    folder.write("schema", zstd::encode_all(schema("computed").as_bytes(), 1).unwrap());
    assert!(workspaces_with_findings(&folder.analyze("schema")).is_empty());
}

#[test]
fn a_schema_file_is_no_snapshot_and_no_workspace_wherever_it_lies() {
    for (file, paths) in [
        ("schema.json", "schema.json"),
        ("schemas/acme.json", "schemas"),
        ("plans/schema.json", ""),
        ("plans/schemas/acme.json", ""),
        ("plans/dev/schema.json", ""),
    ] {
        let folder = Folder::new();
        ["plans/dev", "plans/prod"].iter().for_each(|directory| write_states(&folder, directory));
        let without = folder.analyze("").json();
        assert_eq!(folder.write(file, schema("optional")).analyze(paths).json(), without, "{file}");
        assert!(workspaces_with_findings(&folder.write(file, schema("computed")).analyze(paths)).is_empty(), "{file}");
    }
}

#[test]
fn the_nearest_schema_wins() {
    let folder = Folder::new();
    ["plans/dev", "plans/prod"].iter().for_each(|directory| write_states(&folder, directory));
    folder.write("plans/schema.json", schema("computed")).write("plans/prod/schema.json", schema("optional"));
    assert_eq!(workspaces_with_findings(&folder.analyze("")), ["prod"]);
}

#[test]
fn a_schema_that_is_broken_or_alone_is_refused_with_a_remedy() {
    let (folder, whole) = (Folder::of([Plan::new()]), schema("computed"));
    for broken in [&whole[..100], &whole.replace("true", "[]")] {
        let ran = folder.write("schema", broken).analyze("schema");
        assert!(ran.code == 1 && ran.err.contains("schema: is a provider schema that is truncated"), "{}", ran.err);
    }
    folder.write("schema", &whole);
    for (line, remedy) in [("analyze schema", "Give plans or states"), ("record schema", "Record it with a plan")] {
        let ran = folder.run(line);
        assert!(ran.code == 1 && ran.err.contains(remedy), "{}", ran.err);
    }
}

#[test]
fn record_keeps_the_types_in_use_and_a_file_wins_over_the_store() {
    for lines in [&["record plans schema"][..], &["record plans", "record schema"]] {
        let folder = Folder::new();
        write_states(folder.write("schema", schema("computed")).write("other", schema("optional")), "plans/app");
        let said: String = lines.iter().map(|line| folder.run(line).out).collect();
        assert!(said.ends_with("kept the schema of 1 resource type\n"), "{said}");
        assert_eq!(stored_schemas(&folder, "app"), ["acme_thing null"]);
        assert!(workspaces_with_findings(&folder.run("analyze --format json")).is_empty());
        assert_eq!(workspaces_with_findings(&folder.run("analyze other --store .tfflap --format json")), ["app"]);
        folder.run("prune --all --workspace app");
        assert!(files(&folder.path(".tfflap")).iter().all(|(name, _)| !name.starts_with("schemas")));
    }
}

#[test]
fn schemas_are_fetched_once_for_each_version_and_again_for_a_new_type() {
    let folder = with_tool();
    locked(&folder, "a", "1.0.0", &["acme_thing"]);
    locked(&folder, "b", "1.0.0", &["acme_other"]);
    assert_eq!([fetches(&folder, "scan a b"), fetches(&folder, "scan a b"), fetches(&folder, "audit a")], [1, 0, 0]);
    assert_eq!(stored_schemas(&folder, "a"), ["acme_thing \"1.0.0\""]);

    locked(&folder, "b", "1.0.0", &["acme_other", "acme_thing"]);
    assert_eq!(fetches(&folder, "scan b"), 0, "another workspace has the type");
    locked(&folder, "b", "1.0.0", &["acme_unused"]);
    assert_eq!([fetches(&folder, "scan b"), fetches(&folder, "scan b")], [1, 0]);

    locked(&folder, "a", "2.0.0", &["acme_thing"]);
    assert_eq!(["scan a --speculative", "audit a", "scan a"].map(|line| fetches(&folder, line)), [1, 1, 0]);
    assert_eq!(stored_schemas(&folder, "a"), ["acme_thing \"2.0.0\""]);
}

#[test]
fn a_scan_judges_by_what_it_fetches_and_a_failure_to_fetch_is_a_warning() {
    let folder = with_tool();
    write_states(&folder, "plans/app");
    folder.run("record plans");
    locked(&folder, "app", "1.0.0", &["acme_thing"]);
    for (answer, said) in [("echo 'Error: no plugin' >&2; exit 1", "no plugin"), ("exit 0", "printed no whole schema")]
    {
        folder.write("app/always", format!("[ $1 != providers ] || {{ {answer}; }}"));
        let ran = run(&folder, "scan app --speculative --fail-on never --format json");
        assert!(ran.code == 0 && ran.err.contains("could not be fetched") && ran.err.contains(said), "{}", ran.err);
        assert_eq!(ran.findings().len(), 1);
    }
    let terragrunt = "case $1 in providers) echo 'Use terragrunt run -- providers' >&2; exit 1 ;; run) shift 2 ;; esac";
    let ran = run(folder.write("app/always", terragrunt), "scan app --speculative --format json");
    assert!(workspaces_with_findings(&ran).is_empty());
}

#[test]
fn damaged_schemas_are_a_warning_until_a_scan_replaces_them() {
    let folder = with_tool();
    locked(&folder, "app", "1.0.0", &["acme_thing"]);
    run(&folder, "scan app");
    let ran = folder.write(".tfflap/schemas/app", "torn").run("analyze");
    assert!(ran.code == 0 && ran.err.contains("schemas/app: is damaged"), "{}", ran.err);
    assert_eq!((run(&folder, "scan app").code, &*folder.run("analyze").err), (0, ""));
}
