"""The rules, routes, records and grants that a plan declares, and those that really exist."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab import installation
from lab.actions import aws_client
from lab.lab import Lab
from lab.models import snowflake

Fact = tuple[str, ...]
Values = dict[str, Any]

RULE_PEERS = ("cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups")


def declared(plan: Values) -> set[Fact]:
    changes = [(each["type"], each["change"]["after"]) for each in plan["resource_changes"]]
    return {fact for kind, values in changes if values for fact in _declared(kind, values)}


def existing(lab: Lab) -> set[Fact]:
    """Asks the service itself, since a provider may not read everything back."""
    facts: set[Fact] = set()
    if lab.needs.aws:
        facts.update(_in_ec2(aws_client(lab, "ec2")), _in_route53(aws_client(lab, "route53")))
    if lab.needs.postgres:
        facts.update(_in_postgres(lab))
    if lab.needs.model:
        grants = json.loads(Path(lab.env["MODEL_REMOTE"]).read_text())
        facts.update(("grant", key, role) for key, roles in grants.items() for role in roles)
    return facts


def _declared(kind: str, values: Values) -> Iterator[Fact]:
    match kind:
        case "aws_security_group":
            for direction in ("ingress", "egress"):
                for rule in values[direction]:
                    yield from _declared_rules(values["id"], direction, rule)
        case "aws_security_group_rule":
            yield from _declared_rules(values["security_group_id"], values["type"], values)
        case "aws_route_table":
            for route in values["route"]:
                yield "route", values["id"], route["cidr_block"], route["gateway_id"]
        case "aws_route":
            destination = values["destination_cidr_block"]
            yield "route", values["route_table_id"], destination, values["gateway_id"]
        case "aws_subnet":
            yield from (("tag", values["id"], *tag) for tag in values["tags"].items())
        case "aws_route53_record":
            name = values["name"].rstrip(".")
            yield from (("record", name, values["type"], value) for value in values["records"])
        case "postgresql_role":
            yield "role", values["name"]
        case "postgresql_database":
            yield "database", values["name"]
        case "postgresql_grant_role":
            yield "member", values["role"], values["grant_role"]
        case "snowflake_database_grant":
            privilege = values["privilege"]
            for each in snowflake.PRIVILEGES if privilege == snowflake.ALL else [privilege]:
                key = f"{values['database_name']}|{each}"
                yield from (("grant", key, role) for role in values["roles"])


def _declared_rules(group: str, direction: str, rule: Values) -> Iterator[Fact]:
    peers = [peer for name in RULE_PEERS for peer in rule.get(name) or []]
    peers += [rule.get("source_security_group_id"), rule.get("self") and group]
    for peer in filter(None, peers):
        yield _rule(group, direction, rule["protocol"], (rule["from_port"], rule["to_port"]), peer)


def _rule(group: str, direction: str, protocol: str, ports: object, peer: str) -> Fact:
    return "rule", group, direction, "all" if protocol == "-1" else f"{protocol} {ports}", peer


def _in_ec2(ec2: Any) -> Iterator[Fact]:
    directions = {"ingress": "IpPermissions", "egress": "IpPermissionsEgress"}
    peers = {
        "IpRanges": "CidrIp",
        "Ipv6Ranges": "CidrIpv6",
        "PrefixListIds": "PrefixListId",
        "UserIdGroupPairs": "GroupId",
    }
    for group in ec2.describe_security_groups()["SecurityGroups"]:
        for direction, rule in ((name, r) for name, key in directions.items() for r in group[key]):
            ports = rule.get("FromPort"), rule.get("ToPort")
            for peer in (each[field] for key, field in peers.items() for each in rule.get(key, [])):
                yield _rule(group["GroupId"], direction, rule["IpProtocol"], ports, peer)
    for table in ec2.describe_route_tables()["RouteTables"]:
        for route in table["Routes"]:
            destination = route.get("DestinationCidrBlock", "")
            yield "route", table["RouteTableId"], destination, route.get("GatewayId", "")
    for tag in ec2.describe_tags()["Tags"]:
        yield "tag", tag["ResourceId"], tag["Key"], tag["Value"]


def _in_route53(route53: Any) -> Iterator[Fact]:
    for zone in route53.list_hosted_zones()["HostedZones"]:
        listing = route53.list_resource_record_sets(HostedZoneId=zone["Id"])
        for record in listing["ResourceRecordSets"]:
            for value in record["ResourceRecords"]:
                yield "record", record["Name"].rstrip("."), record["Type"], value["Value"]


def _in_postgres(lab: Lab) -> Iterator[Fact]:
    query = """
        select 'role|' || rolname from pg_roles
        union select 'database|' || datname from pg_database
        union select 'member|' || member::regrole || '|' || roleid::regrole from pg_auth_members
    """
    rows = lab.run(installation.postgres_programs() / "psql", "-XAtc", query).stdout
    return (tuple(row.split("|")) for row in rows.splitlines())
