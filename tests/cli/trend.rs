//! `trend`, `--until`, the record of what has been fixed, and the order of findings.

use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan};

/// From Thursday the first of January 2026. Two addresses hold one object from day 5 to day 15, which leaves no finding
/// behind, and a value is respelled from day 12 on.
fn night(day: usize) -> Plan {
    let (twin, mode) = (json!({"id": "thing-0123456789abcdef0"}), |mode| json!({"id": "m", "mode": mode}));
    let plan = Plan::new().keep("acme_thing.a", twin.clone());
    let plan = if (5..15).contains(&day) { plan.keep("acme_thing.b", twin) } else { plan };
    if day >= 12 {
        plan.update("acme_mode.m", mode("FAST"), mode("fast"))
    } else {
        plan.keep("acme_mode.m", mode("fast"))
    }
}

/// Each week as open, new and fixed.
fn weeks(trend: &Json) -> Vec<[u64; 3]> {
    trend["weeks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|week| ["open", "new", "fixed"].map(|field| week[field].as_u64().unwrap()))
        .collect()
}

fn trend(folder: &Folder, arguments: &str) -> Json {
    folder.run(&format!("trend {arguments} --format json")).json()["trend"].clone()
}

#[test]
fn a_problem_that_leaves_no_finding_behind_keeps_its_dates() {
    let folder = Folder::of((0..24).map(night));
    let whole = trend(&folder, "plans --applied");
    assert_eq!(weeks(&whole), [[0, 0, 0], [1, 1, 0], [1, 1, 1], [1, 0, 0]]);
    assert_eq!((&whole["median_days_to_fix"], &whole["weeks"][3]["oldest_days"]), (&json!(10), &json!(11)));
    assert_eq!(weeks(&trend(&folder, "plans --applied --until 2026-01-14")), [[0, 0, 0], [1, 1, 0], [2, 1, 0]]);
    assert_eq!(weeks(&trend(&folder, "plans --applied --weeks 1")), [[1, 0, 0]]);
    insta::assert_snapshot!("trend", folder.run("trend plans --applied").out);
}

#[test]
fn the_record_outlasts_the_runs() {
    let folder = Folder::of((0..24).map(night));
    folder.write("tfflap.toml", "[[owner]]\nname = \"core\"\nworkspaces = [\"*\"]");
    for day in [4, 5, 12, 13, 15, 23] {
        folder.run(&format!("record plans/{day}.json --applied"));
        folder.run("analyze --advance-baseline");
    }
    assert_eq!(folder.run("prune --keep-last 2").code, 0);
    let fixed = folder.run("analyze --format json").json()["fixed"].clone();
    assert_eq!([&fixed[0]["opened"], &fixed[0]["fixed"]], ["2026-01-06T00:00:00Z", "2026-01-16T00:00:00Z"]);
    let own = trend(&folder, "--owner core");
    assert_eq!(weeks(&own), [[1, 1, 0], [1, 1, 1], [1, 0, 0]]);
    assert_eq!((&own["owners"][0]["owner"], weeks(&own["owners"][0])), (&json!("core"), weeks(&own)));
    assert_eq!(trend(&folder, "--owner nobody")["open"], json!([]));
}

#[test]
fn until_gives_the_report_of_that_day_from_files_and_from_a_store() {
    let folder = Folder::of((0..24).map(night));
    folder.run("record plans");
    for input in ["plans", ""] {
        let on = |day: &str| {
            folder.run(&format!("analyze {input} --applied --until 2026-01-{day} --format json")).alarms().len()
        };
        assert_eq!([on("05"), on("06"), on("14")], [0, 1, 2]);
    }
    assert_eq!(folder.run("analyze --until 2026-01-06 --advance-baseline").code, 1);
}

#[test]
fn access_comes_first_then_replacements_and_then_the_applies_disturbed() {
    let plan = |day: usize| {
        let mode = |mode| json!({"id": "m", "mode": mode});
        let plan = Plan::new().update("acme_a.often", mode("FAST"), mode("fast"));
        if day < 2 {
            return plan;
        }
        plan.update("acme_0.seldom", mode("FAST"), mode("fast"))
            .change("acme_b.replaced", &["delete", "create"], mode("FAST"), mode("fast"))
            .revert("acme_c.door", json!({"id": "d", "public": true}), json!({"id": "d", "public": false}))
    };
    let findings = Folder::of((0..5).map(plan)).analyze("--applied").findings();
    let order: Vec<_> = findings.iter().map(|finding| &finding["roots"][0]["address"]).collect();
    assert_eq!(order, ["acme_c.door", "acme_b.replaced", "acme_a.often", "acme_0.seldom"]);
    assert_eq!(findings[1]["cost"], json!({"access": null, "replacements": 3, "applies": 2}));
}

#[test]
fn the_headline_the_page_and_the_trend_count_the_same_problems() {
    let plan = |day: usize| {
        let mode = |mode| json!({"id": "m", "mode": mode});
        (0..3).fold(night(day), |plan, at| {
            plan.update(&format!("module.app[{at}].acme_db.this"), mode("UTF8"), mode("utf8"))
        })
    };
    let folder = Folder::of((0..24).map(plan));
    for (until, open) in [("2026-01-14", 3), ("2026-01-24", 2)] {
        let input = format!("plans --applied --until {until}");
        assert!(folder.run(&format!("analyze {input}")).out.starts_with(&format!("{open} problems")));
        assert!(folder.run(&format!("analyze {input} --format html")).out.contains(&format!("{open} problems (")));
        assert_eq!(weeks(&trend(&folder, &input)).last().unwrap()[0], open);
    }
}

#[test]
fn a_problem_that_is_slow_to_return_is_not_fixed_between_its_returns() {
    let plan = |day: usize| {
        let (live, wanted) = (json!({"id": "a", "size": 2}), json!({"id": "a", "size": 1}));
        if day % 30 == 1 {
            Plan::new().revert("acme_db.a", live, wanted)
        } else {
            Plan::new().keep("acme_db.a", wanted)
        }
    };
    let whole = trend(&Folder::of((0..130).map(plan)), "plans --applied --weeks 20");
    assert_eq!((whole["open"].as_array().unwrap().len(), &whole["fixed"]), (1, &json!([])));
}
