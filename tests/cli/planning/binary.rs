//! Binary plans, which the commands that read plans have a tool show.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::read;
use crate::support::{Folder, Plan, Ran, finish};

/// A binary plan here is a line that starts a zip archive, and then its JSON.
const SHOWS: &str = r#"#!/bin/sh
echo "${0##*/} ${PWD##*/} $1 $2" >> "$TMPDIR/../calls"
[ -d .terraform ] || { echo 'Error: Failed to load plugin schemas' >&2; exit 1; }
for last; do :; done
{ read -r _; read -r json; } < "$last"
printf '%s\n' "$json"
"#;

fn install(folder: &Folder, name: &str, script: &str) {
    folder.write(&format!("bin/{name}"), script);
    std::fs::set_permissions(folder.path(&format!("bin/{name}")), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The same three plans in `plans/` and `saved/`, and an initialised `app/`.
fn saved() -> Folder {
    let mode = |mode| json!({"id": "a", "mode": mode});
    let folder = Folder::of(vec![Plan::new().update("acme_thing.a", mode("FAST"), mode("fast")); 3]);
    for day in 0..3 {
        let json = read(&folder, &format!("plans/{day}.json"));
        folder.write(&format!("saved/{day}.bin"), format!("PK\x03\x04tfplan\n{json}\n"));
    }
    folder.write("app/main.tf", "resource \"acme_thing\" \"a\" {\n  mode = \"fast\"\n}\n");
    folder.write("app/.terraform/.keep", "").write("tmp/.keep", "");
    install(&folder, "terraform", SHOWS);
    folder
}

fn run(folder: &Folder, line: &str) -> Ran {
    let piped = std::fs::File::open(folder.path("saved/0.bin")).unwrap();
    let ran =
        finish(folder.command(line).env("PATH", folder.path("bin")).env("TMPDIR", folder.path("tmp")).stdin(piped));
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 1, "plan files are left behind");
    ran
}

#[test]
fn every_command_takes_a_binary_plan_as_it_takes_its_json() {
    let folder = saved();
    folder.write("rules.rego", "package main\nimport rego.v1\ndeny contains input.resource_changes[0].address");
    for command in ["analyze", "explain acme_thing.a", "graph", "fix --unsafe", "policy --policy rules.rego"] {
        let [json, binary] = ["plans", "saved"].map(|path| run(&folder, &format!("{command} {path} --config app")));
        assert!((json.out.clone() + &json.err).contains("acme_thing.a"), "{command}: {}", json.err);
        let renamed =
            binary.out.replace(".bin", ".json").replace("saved", "plans").replace("plan.json >", "plan.bin >");
        assert_eq!((binary.code, renamed, binary.err), (json.code, json.out, json.err), "{command}");
    }
    assert_eq!(run(&folder, "record - --config app").out, "app: recorded 1 snapshot\n");
    assert_eq!(run(&folder, "record saved --config app").out, "app: recorded 2 snapshots; 1 already there\n");
    assert!(read(&folder, "calls").lines().all(|call| call == "terraform app show -json"));
}

#[test]
fn a_plan_is_shown_in_its_own_directory_by_the_tool_that_can() {
    let folder = saved();
    install(&folder, "terraform", "#!/bin/sh\nexit 1");
    install(&folder, "tofu", SHOWS);
    folder.write("app/plan.bin", read(&folder, "saved/0.bin"));
    assert_eq!(run(&folder, "analyze app/plan.bin").err, "");
    assert_eq!(read(&folder, "calls"), "tofu app show -json\n");
    folder.write("tfflap.toml", "tool = \"terraform\"");
    assert!(run(&folder, "analyze app/plan.bin").err.contains("`terraform show` failed"));
}

#[test]
fn a_plan_that_cannot_be_shown_gets_the_way_to_convert_it() {
    let folder = saved();
    let assert_refused = |cause: &str| {
        let ran = run(&folder, "analyze saved/0.bin");
        let parts = ["saved/0.bin: is a binary plan", "`terraform show -json FILE > plan.json`", cause];
        assert!(ran.code == 1 && parts.iter().all(|part| ran.err.contains(part)), "{}", ran.err);
    };
    assert_refused("Failed to load plugin schemas");
    std::fs::remove_file(folder.path("bin/terraform")).unwrap();
    assert_refused("neither terraform nor tofu");
}

#[test]
fn no_tool_is_run_for_json_or_for_another_archive() {
    let folder = saved();
    folder.write("plans/lambda.zip", "PK\x03\x04index.js");
    assert!(run(&folder, "analyze plans --config app").out.contains("acme_thing.a"));
    assert_eq!(read(&folder, "calls"), "");
}
