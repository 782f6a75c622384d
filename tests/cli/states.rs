//! What states alone suggest, beside look-alikes that suggest nothing.

use serde_json::{Value as Json, json};

use crate::support::Folder;

/// The findings on six states of one resource.
fn summary(attributes: impl Fn(usize) -> Json) -> Vec<String> {
    let folder = Folder::new();
    for run in 0..6 {
        let instances = [json!({"attributes": attributes(run)})];
        let resources = [json!({"mode": "managed", "type": "acme_thing", "name": "a", "instances": instances})];
        let state = json!({"version": 4, "serial": run, "lineage": "l", "resources": resources});
        folder.write(&format!("plans/{run}.tfstate"), state.to_string());
    }
    let ran = folder.analyze("");
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.summary()
}

const FLIPS: [&str; 1] = ["flip-flop unknown possible active acme_thing.a"];
const RENEWS: [&str; 1] = ["perpetual unknown possible active acme_thing.a"];

#[test]
fn a_counter_does_not_hide_a_value_that_returns() {
    let colour = |run: usize| ["blue", "green"][run % 2];
    assert_eq!(summary(|run| json!({"id": "a", "colour": colour(run), "generation": run})), FLIPS);
    assert!(summary(|run| json!({"id": "a", "colour": colour(run), "image": format!("app:v{run}")})).is_empty());
    assert!(summary(|run| json!({"id": "a", "generation": run})).is_empty());
}

#[test]
fn a_hash_that_returns_is_a_flip_flop() {
    assert_eq!(summary(|run| json!({"id": "a", "hash": format!("{:032x}", 10 + run % 2)})), FLIPS);
}

#[test]
fn a_new_machine_has_a_new_address() {
    let machine = |run: usize, id: usize, size: usize| {
        let (address, host) = (format!("10.0.1.{run}"), format!("ip-10-0-1-{run}.internal"));
        json!({"id": format!("i-{id:017}"), "address": address, "host": host, "size": format!("m{size}.large")})
    };
    assert_eq!(summary(|run| machine(run, run, 5)), RENEWS);
    assert!(summary(|run| machine(run, run, run)).is_empty());
    assert!(summary(|run| machine(run, 1, 5)).is_empty());
}

#[test]
fn a_trigger_that_holds_the_time_explains_whatever_else_is_new() {
    let keyed = |key: &'static str| move |run: usize| json!({"id": format!("x{run}"), "keepers": {"stamp": format!("{key}{run}")}});
    assert_eq!(summary(keyed("2026122607011")), RENEWS);
    assert!(summary(keyed("release-")).is_empty());
}
