//! A seeded property of real recordings. Those of simulated histories are in `tests/laws`.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan};

fn config() -> Config {
    Config { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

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
