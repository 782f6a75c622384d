//! Each way in which one resource fails to settle, beside a look-alike that must raise no alarm.

use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan};

const THING: &str = "acme_thing.a";

fn thing(value: impl Into<Json>) -> Json {
    json!({"id": "t-1", "value": value.into()})
}

fn repeated(live: impl Into<Json>, wanted: impl Into<Json>) -> Folder {
    Folder::of(vec![Plan::new().update(THING, thing(live), thing(wanted)); 3])
}

#[test]
fn two_spellings_of_one_value_are_normalization_without_any_apply() {
    let pairs = [("UTF8", "utf8"), ("example.com.", "example.com"), (r#"{"a":1,"b":2}"#, r#"{ "b": 2, "a": 1 }"#)];
    // Somebody may well rewrite a unit, and not have applied that yet.
    assert!(repeated("1h0m0s", "60m").analyze("").alarms().is_empty());
    for (live, wanted) in pairs {
        assert_eq!(
            repeated(live, wanted).analyze("").summary(),
            ["perpetual normalization likely active acme_thing.a"],
            "{wanted}"
        );
    }
}

#[test]
fn a_respelling_that_someone_made_is_only_pending() {
    let edit = Plan::new().update(THING, thing("Prod"), thing("prod"));
    let folder = Folder::of([Plan::new().keep(THING, thing("Prod")), edit.clone(), edit]);
    assert_eq!(folder.analyze("").summary(), ["pending unknown likely active acme_thing.a"]);
}

#[test]
fn a_value_that_does_not_stay_is_an_alarm_only_once_applied() {
    let folder = repeated(Json::Null, "fast");
    assert_eq!(folder.analyze("--applied").summary(), ["perpetual not-persisted confirmed active acme_thing.a"]);
    let unapplied = folder.analyze("");
    assert_eq!(
        (unapplied.code, unapplied.summary()),
        (0, vec!["pending unknown likely active acme_thing.a".to_owned()])
    );
    assert!(unapplied.findings()[0]["next_step"]["command"].as_str().unwrap().contains("apply -json"));
}

#[test]
fn an_update_that_nothing_accounts_for_has_an_unknown_cause() {
    assert_eq!(
        repeated("same", "?").analyze("--applied").summary(),
        ["perpetual unknown confirmed active acme_thing.a"]
    );
    assert!(repeated("same", "?").analyze("").alarms().is_empty());
}

#[test]
fn a_live_value_that_keeps_moving_is_an_external_writer() {
    let drift = |counts: [u32; 3]| {
        Folder::of(counts.map(|count| Plan::new().revert(THING, thing(count), thing(2)))).analyze("").summary()
    };
    assert_eq!(drift([5, 9, 4]), ["recurring-drift external-writer likely active acme_thing.a"]);
    assert_eq!(drift([5, 5, 5]), ["drift external-writer likely active acme_thing.a"]);
}

#[test]
fn an_input_that_alternates_is_a_flip_flop_and_a_rollback_is_not() {
    let deploys = |images: &[&str]| {
        Folder::of(images.windows(2).map(|pair| Plan::new().update(THING, thing(pair[0]), thing(pair[1]))))
            .analyze("--applied")
            .alarms()
    };
    assert_eq!(deploys(&["a", "b", "a", "b", "a", "b"]), ["flip-flop alternating-input confirmed active acme_thing.a"]);
    assert!(deploys(&["a", "b", "a", "b", "c", "d"]).is_empty());
}

#[test]
fn a_setting_that_needs_a_second_apply_is_no_alarm_once_it_settles() {
    let edit = Plan::new().update(THING, thing("a"), thing("b"));
    assert!(
        Folder::of([edit.clone(), edit, Plan::new().keep(THING, thing("b"))]).analyze("--applied").summary().is_empty()
    );
}

#[test]
fn drift_that_a_refresh_has_saved_is_still_no_alarm() {
    let saved = Plan::new().update(THING, thing(5), thing(2));
    let plans =
        [Plan::new().create(THING, thing(2)), Plan::new().revert(THING, thing(5), thing(2)), saved.clone(), saved];
    assert!(Folder::of(plans).analyze("").alarms().is_empty());
}

#[test]
fn a_value_that_was_never_in_place_is_not_persisted_and_one_that_was_has_a_writer() {
    let after = |first: Plan| {
        Folder::of([vec![first], vec![Plan::new().revert(THING, thing(168), thing(720)); 3]].concat())
            .analyze("--applied")
            .summary()
    };
    assert_eq!(after(Plan::new().create(THING, thing(720))), ["perpetual not-persisted confirmed active acme_thing.a"]);
    assert_eq!(
        after(Plan::new().keep(THING, thing(720))),
        ["recurring-drift external-writer confirmed active acme_thing.a"]
    );
}

#[test]
fn a_rename_keeps_the_history() {
    let moved = Plan::new().update("acme_thing.b", thing("a"), thing("b")).with("/previous_address", json!(THING));
    let ran = Folder::of([Plan::new().update(THING, thing("a"), thing("b")), moved]).analyze("--applied");
    assert_eq!(ran.summary(), ["perpetual not-persisted confirmed active acme_thing.b"]);
    assert_eq!(ran.json()["workspaces"][0]["resources"], 1);
}

#[test]
fn deposed_objects_and_future_actions_are_read() {
    let plan = Plan::new()
        .keep(THING, thing("a"))
        .change(THING, &["delete"], thing("old"), Json::Null)
        .with("/deposed", json!("1a2b3c4d"));
    let ran = Folder::of(vec![plan.change("acme_thing.b", &["levitate"], thing("a"), thing("b")); 2]).analyze("");
    assert_eq!((ran.code, ran.summary()), (0, vec!["pending unknown likely active acme_thing.b".to_owned()]));
}

#[test]
fn an_update_of_nothing_since_creation_is_an_alarm_unless_a_value_was_newly_marked() {
    let mark = |plan: Plan| plan.with("/change/after_sensitive", json!({"value": true}));
    let update = mark(Plan::new().update(THING, thing("a"), thing("a")));
    let after = |first: Plan| Folder::of([first, update.clone(), update.clone()]).analyze("").summary();
    let creation = Plan::new().create(THING, thing("a"));
    assert_eq!(after(mark(creation.clone())), ["perpetual not-persisted likely active acme_thing.a"]);
    assert_eq!(after(creation), ["pending unknown likely active acme_thing.a"]);
}

fn configured(mut plan: Plan, resources: Json) -> Plan {
    plan.0["configuration"] = json!({"root_module": {"resources": resources}});
    plan
}

#[test]
fn depends_on_alone_defers_a_read_for_ever_only_in_terraform_0_12() {
    let alarms = |version: &str, parent: &str| {
        let plan = Plan::new()
            .change(THING, &[parent], thing("a"), thing(if parent == "no-op" { "a" } else { "b" }))
            .change("data.acme_thing.b", &["read"], Json::Null, thing("?"));
        let blocks = json!([{"address": THING}, {"address": "data.acme_thing.b", "depends_on": [THING]}]);
        let mut plan = configured(plan, blocks);
        plan.0["terraform_version"] = json!(version);
        Folder::of([plan]).analyze("").alarms()
    };
    assert_eq!(alarms("0.12.31", "no-op"), ["latent unknown likely active data.acme_thing.b"]);
    assert!(alarms("0.12.31", "update").is_empty());
    assert!(alarms("1.5.7", "no-op").is_empty());
}

#[test]
fn a_literal_is_advised_only_in_place_of_a_literal() {
    let fix = |expression: Json| {
        let plan = Plan::new().keep("acme_thing.b", thing("utf8")).update(THING, thing("UTF8"), thing("utf8"));
        let blocks = json!([{"address": "acme_thing.b"}, {"address": THING, "expressions": {"value": expression}}]);
        Folder::of(vec![configured(plan, blocks); 3]).analyze("").findings()[0]["fix"].clone()
    };
    assert_eq!(fix(json!({"constant_value": "utf8"}))["summary"], "Match what the API returns: set value = \"UTF8\".");
    let computed = fix(json!({"references": ["acme_thing.b.value", "acme_thing.b"]}));
    assert!(computed["hcl"].is_null() && computed["summary"].as_str().unwrap().contains("takes from acme_thing.b"));
}

#[test]
fn an_object_that_expires_on_schedule_has_no_outside_writer() {
    let alarms = |name: &str, year: u32| {
        let token = |day: u32| json!({"id": format!("t-{day}"), name: format!("{year}-01-0{day}T00:00:00Z")});
        let gone = |day| {
            Plan::new()
                .revert(THING, Json::Null, token(day))
                .with("/change/after_unknown", json!({"id": true, name: true}))
        };
        let kept = |day| Plan::new().keep(THING, token(day));
        Folder::of([kept(2), gone(2), kept(4), gone(4), kept(6), gone(6)]).analyze("").alarms()
    };
    assert!(alarms("expires_at", 2026).is_empty());
    assert!(alarms("next_rotation_time", 2026).is_empty());
    for (name, year) in [("expires_at", 2027), ("rotated_at", 2026), ("last_rotation_time", 2026)] {
        assert_eq!(alarms(name, year), ["recurring-drift external-writer confirmed active acme_thing.a"], "{name}");
    }
}

#[test]
fn an_output_that_is_new_after_each_apply_is_reported_unless_it_follows_a_change() {
    let history = |is_edited: bool| {
        let plan = |day: usize| {
            let value = |day: usize| thing(if is_edited { day } else { 0 });
            let mut plan =
                Plan::new().change(THING, &[if is_edited { "update" } else { "no-op" }], value(day), value(day + 1));
            plan.0["output_changes"] = json!({"at": {"actions": ["update"], "before": format!("v{day}"), "after_unknown": true, "after_sensitive": false}});
            let expression = if is_edited { json!({"references": ["acme_thing.a.value", THING]}) } else { json!({}) };
            let resources = [json!({"address": THING, "mode": "managed", "type": "acme_thing", "name": "a"})];
            plan.0["configuration"] =
                json!({"root_module": {"resources": resources, "outputs": {"at": {"expression": expression}}}});
            plan
        };
        Folder::of((0..3).map(plan)).analyze("").alarms()
    };
    assert_eq!(history(false), ["perpetual impure-value confirmed active output.at"]);
    assert!(history(true).is_empty());
}

#[test]
fn a_value_that_moves_to_another_member_is_normalization_and_another_value_there_is_not() {
    let cause = |robot: &str| {
        let entry =
            |user: &str, robot: &str| json!({"id": "t-1", "access": [{"level": "run", "user": user, "robot": robot}]});
        let folder = Folder::of(vec![Plan::new().update(THING, entry("", robot), entry("deployer", "")); 3]);
        folder.analyze("--applied").findings()[0]["cause"].clone()
    };
    assert_eq!((cause("deployer"), cause("builder")), (json!("normalization"), json!("not-persisted")));
}

#[test]
fn a_word_that_the_api_spells_out_is_normalization_and_another_word_is_not() {
    let cause = |live: &str, wanted: &str| {
        let plan = Plan::new().update(
            "acme_function.f",
            json!({"id": "f", "returns": live}),
            json!({"id": "f", "returns": wanted}),
        );
        let finding = Folder::of(vec![plan; 3]).analyze("--applied").findings().remove(0);
        assert_ne!(finding["cause_confidence"], "confirmed");
        finding["cause"].as_str().unwrap().to_owned()
    };
    assert_eq!([cause("integer", "int"), cause("bigint", "text")], ["normalization", "not-persisted"]);
}

#[test]
fn what_forces_a_replacement_is_not_hidden_by_a_respelling_beside_it() {
    let (before, after) =
        (json!({"id": "a", "disk": [{"zone": "z1", "label": "OLD"}]}), json!({"disk": [{"label": "old"}]}));
    let plan = Plan::new().change("acme_thing.a", &["delete", "create"], before, after);
    let plan = plan.with("/change/replace_paths", json!([["disk", 0, "zone"]]));
    let finding = Folder::of(vec![plan; 3]).analyze("--applied").findings().remove(0);
    assert!(finding["values"].as_array().unwrap().iter().any(|value| value["attribute"] == "disk.zone"));
    assert_ne!(finding["cause_confidence"], "confirmed");
}

#[test]
fn lines_that_read_alike_behind_a_mask_show_no_respelling() {
    let cause = |line: &str| {
        let paste = format!(
            "  # acme_thing.a will be updated in-place\n  ~ resource \"acme_thing\" \"a\" {{\n      ~ body = <<-EOT\n          \
             - {line}\n          + {line}\n        EOT\n        id = \"a\"\n    }}\n"
        );
        Folder::new().write("paste", paste).run("explain paste --applied --format json").findings()[0]["cause"].clone()
    };
    assert_eq!(cause("key one"), "normalization");
    assert_ne!(cause("key ***"), "normalization");
}
