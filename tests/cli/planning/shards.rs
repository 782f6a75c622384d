//! `scan --shard`: jobs that share a store, and one that reports.

use super::{command, module, read, run, twins, with_tool};
use crate::support::{Folder, Plan, finish};

/// Of three shards, the second has `b` and `e`.
fn fleet() -> Folder {
    let folder = with_tool();
    for name in ["a", "c", "d", "e"] {
        module(&folder, name, &[Plan::new()]);
    }
    module(&folder, "b", &[twins()]);
    folder
}

fn night(folder: &Folder, round: &str, shards: &[usize]) {
    for shard in shards {
        let ran = finish(command(folder, &format!("scan --recursive --shard {shard}/3")).env("TFFLAP_ROUND", round));
        assert!(ran.code == 0 && ran.out.ends_with("planned in this shard\n"), "{}{}", ran.out, ran.err);
    }
}

#[test]
fn shards_plan_each_workspace_once_counted_from_either_end() {
    for shards in [[1, 2, 3], [0, 1, 2]] {
        let folder = fleet();
        night(&folder, "1", &shards);
        let calls = read(&folder, "calls");
        for name in ["a", "c", "d", "e"] {
            assert_eq!(calls.matches(&format!("{name}  plan")).count(), 1, "{calls}");
        }
        let ran = folder.run("analyze");
        assert!(ran.code == 2 && ran.out.contains("5 of 5 planned"), "{}", ran.out);
    }
}

#[test]
fn a_shard_that_dies_leaves_its_workspaces_unplanned_and_resolves_nothing() {
    let folder = fleet();
    let report = || folder.run("analyze --advance-baseline --format json").json();
    night(&folder, "1", &[2, 3]);
    assert_eq!([&report()["coverage"]["planned"], &report()["coverage"]["total"]], [3, 5]);
    night(&folder, "2", &[1, 2, 3]);
    assert_eq!(report()["findings"][0]["status"], "active");

    module(&folder, "b", &[Plan::new()]);
    night(&folder, "3", &[2, 3]);
    assert!(folder.run("analyze").err.contains("the latest shards did not plan b and e"));
    let missed = report();
    assert_eq!(missed["coverage"]["planned"], 3);
    assert_eq!([&missed["findings"][0]["status"], &missed["findings"][0]["baseline"]], ["active", "ongoing"]);
    assert_eq!(missed["fixed"], serde_json::json!([]));
    night(&folder, "4", &[1, 2, 3]);
    assert_eq!((report()["coverage"]["planned"].as_u64(), folder.run("analyze").code), (Some(5), 0));
}

#[test]
fn a_shard_that_cannot_be_is_refused() {
    let folder = fleet();
    for flags in ["--shard 4/3", "--shard 1/0", "--shard 1", "--shard 1/3 --speculative", "--shard 1/3 -o a.html"] {
        assert_eq!(run(&folder, &format!("scan --recursive {flags}")).code, 1, "{flags}");
    }
    assert_eq!(read(&folder, "calls"), "");
}
