//! Files that are recorded late, one command each, take their proper places.

use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan, files};

fn record_each<'a>(folder: &Folder, names: impl IntoIterator<Item = &'a String>) {
    for name in names {
        let ran = folder.run(&format!("record plans/{name}"));
        assert_eq!((ran.code, &*ran.err), (0, ""), "{name}");
    }
}

fn names(folder: &Folder) -> Vec<String> {
    files(&folder.path("plans")).into_iter().map(|(name, _)| name).collect()
}

fn recording(scenario: &str) -> Folder {
    let folder = Folder::new();
    folder.copy(&format!("snapshots/{scenario}"), "plans");
    folder
}

#[track_caller]
fn assert_as_the_files(folder: &Folder) {
    let story = |ran: crate::support::Ran| (ran.summary(), ran.json()["workspaces"][0]["runs"].clone());
    assert_eq!(story(folder.run("analyze --format json")), story(folder.analyze("")));
}

fn holds(folder: &Folder) -> Vec<String> {
    let history = folder.run("history --format json").json();
    let kinds =
        |run: &Json| run["holds"].as_array().unwrap().iter().filter_map(Json::as_str).collect::<Vec<_>>().join(" ");
    history["workspaces"][0]["runs"].as_array().unwrap().iter().map(kinds).collect()
}

fn states_first(names: &mut [String]) {
    names.sort_by_key(|name| !name.contains("state"));
}

fn states_last(names: &mut [String]) {
    names.sort_by_key(|name| name.contains("state"));
}

fn shuffled(names: &mut [String]) {
    names.sort_by_key(|name| *blake3::hash(name.as_bytes()).as_bytes());
}

#[test]
fn the_order_of_recording_does_not_matter() {
    // Raw states with serials, and shown states with none and with logs in the same second as their plans.
    for scenario in ["two-pipelines-disagree", "healthy-rollback"] {
        for reorder in [|_: &mut [String]| (), <[String]>::reverse, states_first, shuffled] {
            let folder = recording(scenario);
            let mut names = names(&folder);
            reorder(&mut names);
            record_each(&folder, &names);
            assert_as_the_files(&folder);
            assert_eq!(holds(&folder)[..3], ["plan log state"; 3], "{names:?}");
        }
    }
}

#[test]
fn states_find_their_places_among_plans_with_no_timestamp() {
    for reorder in [states_first, states_last] {
        let folder = recording("sg-terraform-0-12");
        let mut names = names(&folder);
        reorder(&mut names);
        record_each(&folder, &names);
        assert_as_the_files(&folder);
    }
}

#[test]
fn plans_with_no_timestamp_find_their_logs() {
    let logs_first = |names: &mut [String]| names.sort_by_key(|name| !name.contains("apply"));
    let logs_last = |names: &mut [String]| names.sort_by_key(|name| name.contains("apply"));
    for reorder in [|_: &mut [String]| (), logs_first, logs_last] {
        let folder = Folder::new();
        folder.copy_with("snapshots/sg-inline-vs-rule", "plans", |name, text| {
            Some((name.to_owned(), text.replace("\"timestamp\"", "\"made\"")))
        });
        let mut names = names(&folder);
        reorder(&mut names);
        record_each(&folder, &names);
        assert_as_the_files(&folder);
        assert_eq!(holds(&folder), ["plan log state"; 5]);
    }
}

fn thing(colour: &str) -> Json {
    json!({"id": "a", "colour": colour})
}

fn record_state(folder: &Folder, serial: usize, colour: &str) {
    let instances = [json!({"attributes": thing(colour)})];
    let resources = [json!({"mode": "managed", "type": "acme_thing", "name": "a", "instances": instances})];
    let state = json!({"version": 4, "serial": serial, "lineage": "l", "resources": resources});
    assert_eq!(folder.write("state", state.to_string()).run("record state").code, 0);
}

#[test]
fn old_states_go_before_the_plans_and_the_current_one_stays_last() {
    let repaint = |from, to| Plan::new().update("acme_thing.a", thing(from), thing(to));
    let folder = Folder::of([repaint("blue", "green"), repaint("green", "white")]);
    folder.run("record plans");
    for (serial, colour) in [(9, "white"), (2, "black"), (1, "red"), (3, "blue")] {
        record_state(&folder, serial, colour);
    }
    assert_eq!(holds(&folder), ["state", "state", "state", "plan", "plan state"]);
    assert!(folder.run("analyze --format json").alarms().is_empty());
}

#[test]
fn a_current_state_that_looks_like_an_old_one_is_not_moved() {
    let repaint = |from, to| Plan::new().update("acme_thing.a", thing(from), thing(to));
    let folder = Folder::of([repaint("blue", "green"), repaint("green", "blue"), repaint("blue", "green")]);
    folder.run("record plans");
    record_state(&folder, 4, "green");
    assert_eq!(holds(&folder), ["plan", "plan", "plan state"]);
}

#[test]
fn windows_and_pruning_count_late_states_with_their_runs() {
    let folder = recording("two-pipelines-disagree");
    record_each(&folder, &names(&folder));
    let all = holds(&folder);
    assert_eq!(folder.run("analyze --last 2 --format json").json()["workspaces"][0]["runs"], 2);
    assert_eq!(folder.run("prune --keep-last 2").code, 0);
    assert_eq!(holds(&folder), all[all.len() - 2..]);
}

#[test]
fn a_backfill_that_is_run_twice_adds_no_run() {
    let folder = recording("two-pipelines-disagree");
    record_each(&folder, names(&folder).iter().chain(&names(&folder)));
    assert_as_the_files(&folder);
    assert_eq!(folder.run("analyze --last 2 --format json").json()["workspaces"][0]["runs"], 2);
    assert_eq!(folder.run("prune --keep-last 2").out, "default: 4 runs\nDropped 4 runs\n");
}

#[test]
fn an_old_state_finds_its_place_among_those_that_were_recorded_on_time() {
    let folder = Folder::new();
    let colours = ["black", "red", "blue", "green", "white", "grey", "pink"];
    for at in 1..colours.len() {
        let mut plan = Plan::new().update("acme_thing.a", thing(colours[at - 1]), thing(colours[at])).0;
        // Each is made after the state before it was recorded, which a clock a little ahead allows without waiting.
        plan["timestamp"] = json!(chrono::Utc::now() + chrono::TimeDelta::seconds(30 * at as i64));
        folder.write("plan", plan.to_string()).run("record plan");
        record_state(&folder, at, colours[at]);
    }
    record_state(&folder, 0, "black");
    assert_eq!(holds(&folder), [vec!["state"], vec!["plan state"; 6]].concat());
}
