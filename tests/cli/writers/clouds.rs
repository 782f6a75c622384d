//! The clouds' logs, written from their published formats. None is of a real account.

use serde_json::{Value as Json, json};

use super::{TERRAFORM, at, drifting, lines, search, with, writers};

const GROUP: &str = "sg-0123456789abcdef0";

fn trail(time: String, role: &str, call: &str, request: Json) -> Json {
    json!({
        "eventTime": time, "eventSource": "ec2.amazonaws.com", "eventName": call, "awsRegion": "eu-west-1",
        "userIdentity": {"arn": format!("{role}/{time}"), "sessionContext": {"sessionIssuer": {"arn": role}}},
        "userAgent": if role == "tf" { TERRAFORM } else { "Boto3" }, "requestParameters": request,
    })
}

#[test]
fn cloudtrail_as_delivered_and_as_looked_up() {
    let rule = json!({"from_port": 22, "to_port": 22, "protocol": "tcp", "cidr_blocks": ["0.0.0.0/0"]});
    let folder =
        drifting("aws_security_group.a", json!({"id": GROUP, "ingress": [rule]}), json!({"id": GROUP, "ingress": []}));
    let request = |group: &str, port: u32| {
        let sources = json!({"items": [{"groupId": GROUP}]});
        let rule = json!({"ipProtocol": "tcp", "fromPort": port, "toPort": port, "groups": sources, "ipRanges": {"items": [{"cidrIp": "0.0.0.0/0"}]}});
        json!({"groupId": group, "ipPermissions": {"items": [rule]}})
    };
    let day = |day| {
        let opens =
            |hour, role, group, port| trail(at(day, hour), role, "AuthorizeSecurityGroupIngress", request(group, port));
        [
            trail(at(day, 1), "tf", "RevokeSecurityGroupIngress", request(GROUP, 22)),
            trail(at(day, 2), "reader", "DescribeSecurityGroups", request(GROUP, 22)),
            with(opens(2, "refused", GROUP, 22), "/errorCode", json!("Client.UnauthorizedOperation")),
            opens(2, "neighbour", "sg-0fedcba9876543210", 22),
            opens(2, "other-port", GROUP, 8080),
            opens(3, "bastion", GROUP, 22),
        ]
    };
    let records: Vec<_> = (1..4).flat_map(day).collect();
    let looked_up: Vec<_> = records
        .iter()
        .map(|each| json!({"EventName": each["eventName"], "CloudTrailEvent": each.to_string()}))
        .collect();
    for log in
        [json!({"Records": records}).to_string(), serde_json::to_string_pretty(&json!({"Events": looked_up})).unwrap()]
    {
        assert_eq!(writers(&search(&folder, log)), ["bastion 3 value"]);
    }
}

#[test]
fn a_plain_name_counts_only_for_its_own_sort_of_object_and_a_tag_only_under_its_key() {
    let role = |owner| json!({"id": "app", "arn": "arn:aws:iam::123456789012:role/app", "tags": {"Owner": owner}});
    let tag = |day, hour, who, sort: &str, key: &str| {
        trail(at(day, hour), who, "TagRole", json!({sort: "app", "tags": [{"key": key, "value": "robots"}]}))
    };
    let log = (1..4).flat_map(|day| {
        [
            tag(day, 1, "of-a-user", "userName", "Owner"),
            tag(day, 1, "other-key", "roleName", "Maker"),
            with(tag(day, 1, "other-account", "roleName", "Owner"), "/recipientAccountId", json!("210987654321")),
            tag(day, 2, "tagger", "roleName", "Owner"),
        ]
    });
    assert_eq!(
        writers(&search(&drifting("aws_iam_role.a", role("robots"), role("us")), lines(log))),
        ["tagger 3 value"]
    );
}

#[test]
fn a_deletion_is_not_explained_by_the_removal_of_tags() {
    let id = "subnet-0123456789abcdef0";
    let log = (1..4).flat_map(|day| {
        [("untagger", "DeleteTags"), ("janitor", "DeleteSubnet")]
            .map(|(who, call)| trail(at(day, 2), who, call, json!({"subnetId": id})))
    });
    assert_eq!(
        writers(&search(&drifting("aws_subnet.a", Json::Null, json!({"id": id})), lines(log))),
        ["janitor 3 value"]
    );
}

fn entry(time: String, who: &str, service: &str, call: &str, name: &str, request: Json) -> Json {
    json!({"timestamp": time, "operation": {"id": format!("{who} {time}")}, "protoPayload": {
        "serviceName": service, "methodName": call, "resourceName": name, "request": request,
        "authenticationInfo": {"principalEmail": who}, "requestMetadata": {"callerSuppliedUserAgent": "google-cloud-sdk"},
    }})
}

#[test]
fn google_with_a_long_call_that_fails_in_the_end() {
    let id = "projects/shop/zones/europe-west1-b/instances/web";
    let machine = |tier| json!({"id": id, "name": "web", "labels": {"tier": tier}});
    let day = |day| {
        let request = json!({"@type": "x", "labels": [{"key": "tier", "value": "gold"}]});
        let labels = |hour, who, name| {
            entry(at(day, hour), who, "compute.googleapis.com", "v1.compute.instances.setLabels", name, request.clone())
        };
        let failure = with(
            with(labels(1, "failing", id), "/protoPayload/request", Json::Null),
            "/protoPayload/status/code",
            json!(9),
        );
        [
            labels(1, "failing", id),
            failure,
            labels(1, "other-zone", "projects/shop/zones/us-east1-b/instances/web"),
            labels(2, "labeller", id),
        ]
    };
    let log = serde_json::to_string_pretty(&(1..4).flat_map(day).collect::<Vec<_>>()).unwrap();
    assert_eq!(
        writers(&search(&drifting("google_compute_instance.a", machine("gold"), machine("tin")), log)),
        ["labeller 3 value"]
    );
}

#[test]
fn a_cluster_in_googles_log() {
    let scale = |day, who, place| {
        let name = format!("apps/v1/namespaces/{place}/deployments/web/scale");
        entry(
            at(day, 2),
            who,
            "k8s.io",
            "io.k8s.apps.v1.deployments.scale.update",
            &name,
            json!({"spec": {"replicas": 4}}),
        )
    };
    let log = (1..4).flat_map(|day| [scale(day, "another", "blog"), scale(day, "autoscaler", "shop")]);
    assert_eq!(writers(&search(&super::scaled(), lines(log))), ["autoscaler 3 value"]);
}

#[test]
fn azure_as_listed_and_as_exported_where_no_client_is_named() {
    let id = "/subscriptions/1/resourceGroups/shop/providers/Microsoft.Storage/storageAccounts/logs";
    let account = |owner| json!({"id": id, "name": "logs", "tags": {"Owner": owner}});
    let calls = |day| {
        let tags = format!("{id}/providers/Microsoft.Resources/tags/default");
        let all = [
            (1, "pipeline", id, json!({"Owner": "us"})),
            (2, "other", id, json!({"Cost": "robots"})),
            (3, "tagger", &tags, json!({"Owner": "robots"})),
        ];
        let both = |(hour, who, id, tags): (usize, &'static str, &str, Json)| {
            [json!({"requestbody": json!({"tags": tags}).to_string()}), json!({})]
                .map(|said| (at(day, hour), who, id.to_owned(), said))
        };
        all.into_iter().flat_map(both).collect::<Vec<_>>()
    };
    let listed = (1..4).flat_map(calls).map(|(time, who, id, said)| {
        json!({"eventTimestamp": time, "caller": who, "resourceId": id, "correlationId": time, "operationName": {"value": "Microsoft.Resources/tags/write"}, "properties": said})
    });
    let exported = (1..4).flat_map(calls).map(|(time, who, id, said)| {
        json!({"time": time, "identity": {"claims": {"appid": who}}, "resourceId": id.to_uppercase(), "correlationId": time, "operationName": "MICROSOFT.RESOURCES/TAGS/WRITE", "properties": said})
    });
    let folder = drifting("azurerm_storage_account.a", account("robots"), account("us"));
    for log in [json!(listed.collect::<Vec<_>>()), json!({"records": exported.collect::<Vec<_>>()})] {
        assert_eq!(writers(&search(&folder, log.to_string())), ["tagger 3 value"]);
    }
}
