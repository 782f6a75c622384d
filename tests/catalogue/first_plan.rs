//! A plan that creates everything, so that only references say what belongs together.

use serde_json::json;

use crate::workspace::{Estate, Resource, assert_finds, resource};

fn group(name: &str) -> Resource {
    resource(&format!("aws_security_group.{name}"), json!({ "ingress": [{ "from_port": 80 }] }))
}

fn rule_in(group: &str) -> Resource {
    resource("aws_security_group_rule.https", json!({ "type": "ingress", "from_port": 443 }))
        .refers("security_group_id", &format!("aws_security_group.{group}.id"))
}

#[test]
fn a_reference_joins_a_member_to_its_owner_only() {
    let findings = Estate::of(&[group("web"), group("db"), rule_in("web")]).findings(&[]);
    assert_eq!(findings.len(), 1);
    let roots: Vec<_> = findings[0]["roots"].as_array().unwrap().iter().map(|root| &root["address"]).collect();
    assert_eq!(roots, ["aws_security_group.web", "aws_security_group_rule.https"]);
    assert_finds(&[group("web"), resource("aws_security_group.db", json!({})), rule_in("db")], &[]);
}

#[test]
fn a_common_parent_joins_two_owners() {
    let queue = |name: &str| resource(&format!("aws_sqs_queue.{name}"), json!({ "url": crate::workspace::UNKNOWN }));
    let policy = |name: &str, queue: &str| {
        resource(&format!("aws_sqs_queue_policy.{name}"), json!({ "policy": name }))
            .refers("queue_url", &format!("aws_sqs_queue.{queue}.url"))
    };
    assert_finds(&[queue("x"), policy("a", "x"), policy("b", "x")], &["latent aws-sqs-queue-policy"]);
    assert_finds(&[queue("x"), queue("y"), policy("a", "x"), policy("b", "y")], &[]);
}

#[test]
fn a_list_of_unknown_ids_lacks_a_member_that_refers_to_another_instance() {
    let staff = |listed: &str, added: &str| {
        let unknown_id = || json!({ "object_id": crate::workspace::UNKNOWN });
        let id = |name: &str| format!("azuread_user.staff[\"{name}\"].object_id");
        [
            resource(r#"azuread_user.staff["a"]"#, unknown_id()),
            resource(r#"azuread_user.staff["b"]"#, unknown_id()),
            resource("azuread_group.team", unknown_id()).refers("members", &id(listed)),
            resource("azuread_group_member.extra", json!({}))
                .refers("group_object_id", "azuread_group.team.object_id")
                .refers("member_object_id", &id(added)),
        ]
    };
    assert_finds(&staff("a", "b"), &["latent azuread-group-vs-member"]);
    assert_finds(&staff("a", "a"), &[]);
}

fn validation(domains: [&str; 2], keys: [&str; 2]) -> Estate {
    let options = domains.map(|domain| json!({ "domain_name": domain }));
    let record = |key: &str| {
        resource(&format!("aws_route53_record.validation[{key}]"), json!({ "zone_id": "Z1" }))
            .refers("name", "aws_acm_certificate.site.domain_validation_options")
            .refers("type", "aws_acm_certificate.site.domain_validation_options")
    };
    let certificate = resource("aws_acm_certificate.site", json!({ "domain_validation_options": options }));
    Estate::of(&[certificate, record(keys[0]), record(keys[1])])
}

#[test]
fn a_wildcard_certificate_gets_the_advice_for_its_form() {
    for (keys, uses_count) in [([r#""a.test""#, r#""*.a.test""#], false), (["0", "1"], true)] {
        let findings = validation(["a.test", "*.a.test"], keys).findings(&[]);
        assert_eq!(findings.len(), 1, "{keys:?}");
        assert_eq!(findings[0]["catalog_entry"], "aws-acm-wildcard-validation-record");
        assert_eq!(findings[0]["fix"]["summary"].as_str().unwrap().contains("`distinct()`"), uses_count);
    }
}

#[test]
fn a_wildcard_of_another_domain_has_a_record_of_its_own() {
    for keys in [[r#""a.test""#, r#""*.b.test""#], ["0", "1"]] {
        assert_eq!(validation(["a.test", "*.b.test"], keys).verdicts(), [""; 0], "{keys:?}");
    }
}

#[test]
fn always_apply_may_be_deliberate() {
    let grant = resource("snowflake_grant_privileges_to_account_role.all", json!({ "always_apply": true }));
    let estate = Estate::of(&[grant]);
    assert_eq!(estate.findings(&[])[0]["deliberate"], true);
    assert!(String::from_utf8_lossy(&estate.run(&[]).stdout).contains("may be deliberate"));
}
