//! What a command opens of a store. An object that it opens is named if it is damaged, so damage shows which.

use serde_json::json;

use crate::support::{Folder, Plan, files};

fn quiet(revision: usize) -> Plan {
    Plan::new().keep("acme_thing.a", json!({"id": "a", "revision": revision}))
}

fn recorded(plans: impl IntoIterator<Item = Plan>) -> Folder {
    let folder = Folder::of(plans);
    assert_eq!(folder.run("record plans --workspace main").code, 0);
    folder
}

fn plans_of(folder: &Folder, workspace: &str) -> Vec<String> {
    let directory = format!(".tfflap/runs/{workspace}");
    files(&folder.path(&directory)).into_iter().map(|(name, _)| format!("{directory}/{name}")).collect()
}

/// The nights of `main` that the command reads.
fn opened(folder: &Folder, line: &str) -> Vec<usize> {
    let is_opened = |name: &String| {
        let whole = std::fs::read(folder.path(name)).unwrap();
        let ran = folder.write(name, &whole[..whole.len() / 2]).run(line);
        folder.write(name, whole);
        (ran.out + &ran.err).contains("damaged")
    };
    plans_of(folder, "main").iter().enumerate().filter(|(_, name)| is_opened(name)).map(|(night, _)| night).collect()
}

#[test]
fn a_window_opens_only_what_is_in_it() {
    let folder = recorded((0..8).map(quiet));
    assert_eq!(opened(&folder, "analyze --last 2"), [6, 7]);
    assert_eq!(opened(&folder, "analyze --since 2026-01-06"), [5, 6, 7]);
    assert_eq!(opened(&folder, "analyze"), Vec::from_iter(0..8));
}

#[test]
fn of_nights_on_which_nothing_changed_only_the_ends_are_opened_and_all_are_counted() {
    let folder = recorded([0, 0, 0, 0, 1, 1, 1, 1].map(quiet));
    assert_eq!(opened(&folder, "analyze"), [0, 3, 4, 7]);
    assert!(folder.run("analyze").out.contains("8 runs"));
}

#[test]
fn a_pull_request_reads_only_the_latest_run_of_another_workspace() {
    let folder = recorded((0..5).map(quiet));
    let other = |day| Plan::new().keep("acme_other.b", json!({"id": "b"})).on_day(day).to_string();
    folder.write("other.json", other(0)).write("pull.json", other(9)).run("record other.json --workspace other");
    assert_eq!(opened(&folder, "analyze pull.json --store .tfflap --workspace other"), [4]);
}

#[test]
fn nights_that_are_not_opened_give_the_report_of_the_files() {
    let wanted = || json!({"id": "a", "mode": "fast"});
    let (kept, undone) = (
        Plan::new().keep("acme_thing.a", wanted()),
        Plan::new().revert("acme_thing.a", json!({"id": "a", "mode": "slow"}), wanted()),
    );
    for lengths in [[1, 5, 4, 3, 6, 4, 3], [4, 1, 5, 1, 1, 1, 0], [3, 3, 3, 4, 5, 3, 0]] {
        let stretches = [&kept, &undone].into_iter().cycle().zip(lengths);
        let folder = recorded(stretches.flat_map(|(plan, nights)| vec![plan.clone(); nights]));
        let (stored, raw) = (folder.run("analyze --format json"), folder.analyze("--workspace main"));
        assert_eq!(stored.summary(), raw.summary());
        for field in ["timelines", "evidence", "cost", "first_seen", "last_seen"] {
            assert!(!raw.findings()[0][field].is_null(), "{field}");
            assert_eq!(stored.findings()[0][field], raw.findings()[0][field], "{field} of {lengths:?}");
        }
    }
}
