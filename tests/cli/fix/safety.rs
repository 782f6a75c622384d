//! Only a short list of remedies is safe, and some are not written even when asked for.

use serde_json::{Value as Json, json};

use super::{FIX, assert_refused, repeating, tagged, thing};
use crate::support::{Folder, Plan};

/// Found changed in three plans in a row. `is_held` starts with a plan that finds it as declared.
fn undone(name: &str, wanted: Json, live: Json, is_held: bool) -> Folder {
    let [ours, theirs] = [&wanted, &live].map(|value| json!({"id": "a", name: value}));
    let quiet = is_held.then(|| Plan::new().keep("acme_thing.a", ours.clone()));
    let folder = Folder::of(quiet.into_iter().chain(vec![Plan::new().revert("acme_thing.a", theirs, ours); 3]));
    folder.write("config/main.tf", thing(&format!("  {name} = {wanted}\n")));
    folder
}

fn patches(folder: &Folder) -> [bool; 2] {
    ["fix plans --config config --applied", &format!("{FIX} --applied")].map(|line| !folder.run(line).out.is_empty())
}

#[test]
fn nothing_adopts_or_ignores_wider_access() {
    for is_held in [false, true] {
        for (name, wanted, live) in [
            ("source_ranges", json!(["10.0.0.0/8"]), json!(["0.0.0.0/0", "10.0.0.0/8"])),
            ("source_ranges", json!(["10.0.0.0/8"]), json!(["192.0.2.0/24", "10.0.0.0/8"])),
            ("attached", json!([]), json!(["arn:aws:iam::aws:policy/AdministratorAccess"])),
            ("managed_policy_arns", json!([]), json!(["arn:aws:iam::aws:policy/ReadOnlyAccess"])),
        ] {
            assert_eq!(patches(&undone(name, wanted, live, is_held)), [false, false], "{name} {is_held}");
        }
    }
}

#[test]
fn any_other_live_value_is_adopted_or_ignored_only_when_asked() {
    for is_held in [false, true] {
        for (wanted, live) in
            [(json!([]), json!(["b"])), (json!(["a"]), json!(["a", "b"])), (json!(true), json!(false))]
        {
            let folder = undone("zones", wanted.clone(), live, is_held);
            assert!(!patches(&folder)[0] && folder.analyze("--applied").code == 2, "{wanted}");
        }
    }
    assert_eq!(patches(&undone("zones", json!([]), json!(["b"]), true)), [false, true]);
}

#[test]
fn a_new_spelling_is_safe_and_a_new_order_is_not() {
    assert_eq!(patches(&undone("mode", json!("fast"), json!("FAST"), false)), [true, true]);
    assert_eq!(patches(&undone("steps", json!(["b", "a"]), json!(["a", "b"]), false)), [false, true]);
}

#[test]
fn what_is_given_up_is_said_by_what_then_happens() {
    let value = |enabled: bool| json!({"id": "a", "scaling": [{"enabled": enabled, "most": 3}]});
    let source = thing("  scaling {\n    enabled = true\n    most    = 3\n  }\n");
    let folder = repeating(Plan::new().update("acme_thing.a", value(false), value(true)), &source);
    let ran = folder.run(&format!("{FIX} --applied"));
    assert!(ran.said().contains("gives up Switches scaling off."), "{}", ran.err);
}

#[test]
fn a_merge_neither_narrows_nor_widens_a_grant() {
    let merges = |objects: [Json; 2]| {
        let value = |at: usize, privilege: &str| json!({"id": "grant-0123456789abcdef0", "privileges": [privilege], "objects": objects[at]});
        let turn = |turn: usize| {
            let (loser, winner, names, privileges) = (turn % 2, 1 - turn % 2, ["a", "b"], ["SELECT", "INSERT"]);
            Plan::new()
                .revert(
                    &format!("acme_grant.{}", names[loser]),
                    value(loser, privileges[winner]),
                    value(loser, privileges[loser]),
                )
                .keep(&format!("acme_grant.{}", names[winner]), value(winner, privileges[winner]))
        };
        let block = |name, privilege, objects: &Json| {
            format!(
                "resource \"acme_grant\" \"{name}\" {{\n  privileges = [\"{privilege}\"]\n  objects    = {objects}\n}}\n"
            )
        };
        let folder = Folder::of((0..4).map(turn));
        folder.write("config/main.tf", block("a", "SELECT", &objects[0]) + &block("b", "INSERT", &objects[1]));
        assert!(folder.analyze("").alarms()[0].starts_with("flip-flop"));
        folder.run(FIX).out.contains("removed {")
    };
    assert!(merges([json!(["orders"]), json!(["orders"])]));
    assert!(!merges([json!([]), json!(["orders"])]) && !merges([json!(["orders"]), json!([])]));
    assert!(!merges([json!(["users"]), json!(["orders"])]));
}

#[test]
fn no_patch_holds_a_mask_of_the_log() {
    let with_key = |key: &str| {
        let night = |stamp| {
            Plan::new().revert("acme_thing.a", json!({"id": "a", "tags": {key: stamp}}), json!({"id": "a", "tags": {}}))
        };
        let folder = Folder::of(["1", "2", "3"].map(night));
        folder.write("config/main.tf", thing("  # *** Keep this. ***\n"));
        folder
    };
    assert_refused(&with_key("***:Scanned"), "shows a mask");
    assert_refused(&with_key("[MASKED]:Scanned"), "shows a mask");
    assert!(with_key("Scanned").run(FIX).out.contains("ignore_changes"));
}

#[test]
fn a_sensitive_variables_default_is_in_no_context_line() {
    let beside = |mark: &str| {
        let variable = format!("variable \"admin\" {{\n  sensitive = {mark}\n  default   = \"open sesame\"\n}}\n");
        tagged(&(variable + &thing(""))).run(FIX).out
    };
    assert!(beside("false").contains("sesame"));
    assert!(beside("true").contains("ignore_changes") && !beside("true").contains("sesame"));
}

#[test]
fn an_update_that_keeps_failing_gets_no_patch_and_is_no_all_clear() {
    let plan = || Plan::new().update("acme_thing.a", json!({"id": "a"}), json!({"id": "a", "size": 2}));
    let created = Plan::new().create("acme_thing.a", json!({"size": 2}));
    let log = |kind: &str| {
        json!({"@level": "info", "type": kind, "hook": {"resource": {"addr": "acme_thing.a"}}}).to_string()
    };
    for (first, outcome) in [(created, "apply_complete"), (plan(), "apply_errored")] {
        let folder = Folder::new();
        folder.write("config/main.tf", thing("  size = 2\n"));
        for (day, (plan, outcome)) in
            [(first, outcome), (plan(), "apply_errored"), (plan(), "apply_errored")].into_iter().enumerate()
        {
            folder.write(&format!("plans/{day}-1.json"), plan.on_day(day + 1).to_string());
            folder.write(&format!("plans/{day}-2.jsonl"), log(outcome));
        }
        let (report, patch) = (folder.run("analyze plans").out, folder.run("fix plans --config config --unsafe").out);
        assert!(
            report.contains("Read the error") && !report.contains("No problem") && !report.contains("import"),
            "{report}"
        );
        assert_eq!(patch, "");
    }
}
