//! Seeded properties of the whole analysis.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan};

fn config() -> Config {
    Config { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Two values that do not mean the same.
fn real_change() -> impl Strategy<Value = (Json, Json)> {
    let scalars = prop_oneof![
        (1..500, 501..999).prop_map(|(a, b)| (json!(a), json!(b))),
        ("[a-f]{3,9}", "[p-z]{3,9}").prop_map(|(a, b)| (json!(a), json!(b))),
        any::<bool>().prop_map(|flag| (json!(flag), json!(!flag))),
        "[a-z]{3,9}".prop_map(|text| (Json::Null, json!(text))),
    ];
    (scalars, 0..5, any::<bool>()).prop_map(|((a, b), shape, reversed)| {
        let wrap = |value: Json| match shape {
            0 => json!({"id": "x", "size": value}),
            1 => json!({"id": "x", "tags": {"Team": value}}),
            2 => json!({"id": "x", "rule": [{"port": 80}, {"port": 81, "to": value}]}),
            3 => json!({"id": "x", "members": ["kept", value]}),
            _ => json!({"id": "x", "policy": json!({"Statement": [{"Sid": "s", "Value": value}]}).to_string()}),
        };
        if reversed { (wrap(b), wrap(a)) } else { (wrap(a), wrap(b)) }
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn repeating_an_unapplied_change_never_creates_an_alarm((live, wanted) in real_change(), nights in 1..12usize, is_drift: bool, after_quiet: bool) {
        let quiet = Plan::new().keep("acme_thing.a", if is_drift { wanted.clone() } else { live.clone() });
        let plan = if is_drift { Plan::new().revert("acme_thing.a", live, wanted) } else { Plan::new().update("acme_thing.a", live, wanted) };
        let ran = Folder::of(after_quiet.then_some(quiet).into_iter().chain(vec![plan; nights])).analyze("");
        prop_assert_eq!((ran.code, ran.alarms()), (0, Vec::<String>::new()));
    }

    #[test]
    fn unrelated_healthy_resources_change_no_finding(
        scenario in prop::sample::select(vec!["sg-inline-vs-rule", "mixed-workspace", "snowflake-all-vs-usage", "timestamp-through-locals", "healthy-rollback"]),
        ports in prop::collection::vec(prop::sample::select(vec![80, 443, 5432]), 1..150),
    ) {
        let findings = |ports: &[u32]| {
            let rule = |(at, port): (usize, &u32)| json!({"id": format!("sgrule-{at}"), "type": "ingress", "security_group_id": format!("sg-{at:017x}"), "from_port": port, "to_port": port, "protocol": "tcp", "cidr_blocks": ["192.0.2.10/32"]});
            let extra = ports.iter().enumerate().map(rule).enumerate().fold(Plan::new(), |plan, (at, rule)| plan.keep(&format!("aws_security_group_rule.other[{at}]"), rule));
            let add = |name: &str, text: String| {
                let mut plan: Json = serde_json::from_str(Some(&text).filter(|_| name.contains("plan"))?).unwrap();
                plan["resource_changes"].as_array_mut().unwrap().extend(extra.0["resource_changes"].as_array().unwrap().clone());
                Some((name.to_owned(), plan.to_string()))
            };
            Folder::new().copy_with(&format!("snapshots/{scenario}"), "plans", add).analyze("").findings()
        };
        prop_assert_eq!(findings(&ports), findings(&[]));
    }
}
