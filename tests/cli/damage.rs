//! A store that is damaged, or is given a false date, tells no false story.

use serde_json::json;

use crate::store::recorded;
use crate::support::{Folder, Plan, files, finish};

/// Cuts short the first object whose name has this part, and returns its name and what it held.
fn damage(folder: &Folder, part: &str) -> (String, Vec<u8>) {
    let (name, bytes) = files(&folder.path(".tfflap")).into_iter().find(|(name, _)| name.contains(part)).unwrap();
    let name = format!(".tfflap/{name}");
    folder.write(&name, &bytes[..bytes.len() - 9]);
    (name, bytes)
}

fn respelled() -> Plan {
    Plan::new().update("acme_db.a", json!({"encoding": "UTF8"}), json!({"encoding": "utf8"}))
}

fn dated(plan: Plan, time: impl serde::Serialize) -> String {
    let mut plan = plan.0;
    plan["timestamp"] = json!(time);
    plan.to_string()
}

#[test]
fn a_snapshot_from_the_future_is_refused_and_the_others_are_recorded() {
    let quiet = Plan::new().keep("acme_db.a", json!({"encoding": "utf8"}));
    for time in ["2999-01-01T00:00:00Z", "+10000-01-01T00:00:00Z"] {
        let folder = Folder::of([respelled(), respelled()]);
        let ran = folder.write("plans/2.json", dated(quiet.clone(), time)).run("record plans --applied");
        assert!(ran.code == 1 && ran.err.contains("2.json: is dated") && ran.out.contains("recorded 2"), "{}", ran.err);
        assert_eq!(folder.run("analyze").code, 2);
        assert!(folder.analyze("").err.contains("2.json: is dated in the future"));
        let ran = folder.write("undated", quiet.0.to_string()).run(&format!("record undated --at {time}"));
        assert!(ran.code == 1 && ran.err.contains("Check --at"), "{}", ran.err);
    }
    let slightly_ahead = dated(quiet, chrono::Utc::now() + chrono::TimeDelta::minutes(2));
    assert_eq!(Folder::new().write("plan", slightly_ahead).run("record plan").code, 0);
}

#[test]
fn a_future_date_that_is_already_stored_counts_as_the_time_of_its_recording() {
    for stamp in ["29990101T000000Z", "+100000101T000000Z"] {
        let folder = Folder::of([Plan::new(), respelled()]);
        folder.run("record plans");
        let runs = folder.path(".tfflap/runs/default");
        let first = files(&runs).remove(0).0;
        // As if it had been recorded at noon on its real day, 2026-01-01.
        let misdated = format!("{stamp}-01767268800000000-plan-{}", first.rsplit('-').next().unwrap());
        std::fs::rename(runs.join(first), runs.join(misdated)).unwrap();
        assert_eq!(folder.run("analyze --format json").json()["workspaces"][0]["first_run"], "2026-01-01T12:00:00Z");
        assert!(folder.run("prune --keep-last 1").out.ends_with("Dropped 1 run\n"));
        assert_eq!(files(&runs).iter().map(|(name, _)| &name[..8]).collect::<Vec<_>>(), ["20260102"]);
    }
}

#[test]
fn damage_resolves_no_alarm_and_keeps_no_other_workspace_from_resolving_its_own() {
    let folder = Folder::of([respelled(), respelled()]);
    for name in ["broken", "mended"] {
        folder.run(&format!("record plans --applied -w {name}"));
    }
    assert_eq!(folder.run("analyze --accept --fail-on new").code, 0);
    let quiet = Plan::new().keep("acme_db.a", json!({"encoding": "utf8"}));
    folder.write("later", quiet.on_day(2).to_string()).run("record later -w mended");
    let (name, bytes) = damage(&folder, "broken/20260102");

    let ran = folder.run("analyze --advance-baseline --format json");
    let resolved = ran.json()["baseline"]["resolved"].as_array().unwrap().clone();
    assert_eq!((ran.code, ran.alarms().iter().filter(|alarm| alarm.contains("confirmed active")).count()), (1, 0));
    assert_eq!(resolved.iter().map(|alarm| &alarm["workspaces"][0]).collect::<Vec<_>>(), ["mended"]);
    let baseline = &folder.write(&name, bytes).run("analyze --format json").json()["baseline"];
    assert_eq!((&baseline["new"], &baseline["ongoing"]), (&json!(0), &json!(1)));
}

#[test]
fn recording_the_original_again_mends_an_object_in_its_place() {
    for (scenario, part, original) in [
        ("sg-inline-vs-rule", "-plan-", "plans"),
        ("sg-inline-vs-rule", "-log-", "plans/01-2-apply.jsonl"),
        ("sg-inline-vs-rule", "-state-", "plans/01-3-state.tfstate"),
        ("sg-terraform-0-12", "-plan-", "plans/01-1-plan.json"),
    ] {
        let folder = recorded(scenario);
        let story = || (folder.run("history").out, folder.run("analyze --format json").summary());
        let whole = story();
        let (name, _) = damage(&folder, part);
        let ran = folder.run(&format!("record {original}"));
        assert_eq!((ran.code, ran.err), (0, format!("warning: {name}: was damaged, and has been written again\n")));
        assert_eq!((story(), folder.run("analyze").code), (whole, 2));
    }
}

#[test]
fn a_damaged_lineage_is_mended_from_the_states_and_lets_no_other_in() {
    let folder = recorded("sg-inline-vs-rule");
    damage(&folder, "lineages");
    let ran = folder.copy("snapshots/ec2-tag-vs-tags", "other").run("record other/01-3-state.tfstate");
    assert!(ran.err.contains("the history of another state"), "{}", ran.err);
    assert_eq!(folder.run("record plans").code, 0);
}

#[test]
fn a_damaged_store_is_not_pruned() {
    let folder = recorded("snowflake-all-vs-usage");
    let (name, _) = damage(&folder, "-plan-");
    let before = files(&folder.path(".tfflap"));
    let ran = folder.run("prune --keep-last 1");
    assert!(ran.code == 1 && ran.err.contains(&name) && ran.err.contains("nothing was dropped"), "{}", ran.err);
    assert!(before == files(&folder.path(".tfflap")));
    assert_eq!(folder.run("prune --all -w default").code, 0);
}

#[test]
fn an_empty_key_file_is_refused() {
    let folder = recorded("healthy-rollback");
    for (key, line) in [("", "record plans"), (" \n", "analyze")] {
        let ran = folder.write(".tfflap/key", key).run(line);
        assert!(ran.code == 1 && ran.err.contains("key: is empty"), "{}", ran.err);
    }
    assert_eq!(finish(folder.command("history").env("TFFLAP_KEY", "another")).code, 0);
}
