"""Takes the security group conflict through apply, audit and scans, with the store in S3."""

import argparse
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lab import bucket, checks, terragrunt
from lab.checkout import Checkout
from lab.client import BUCKET, Client, expect
from lab.installation import tfflap
from lab.lab import Lab
from lab.scenario import Scenario

SCENARIO = "sg-inline-vs-rule"
SIDES = ["aws_security_group.web", "aws_security_group_rule.web_https"]

Check = Callable[[Client], None]


def one_audit_names_both_sides(client: Client) -> None:
    lab = client.lab
    lab.use(Scenario.load(SCENARIO).folder / "config")
    lab.terraform("plan", "-out=plan.bin")
    (lab.work / "plan.json").write_text(lab.terraform("show", "-json", "plan.bin").stdout)
    (lab.work / "apply.jsonl").write_text(lab.terraform("apply", "-json", "plan.bin").stdout)
    said = [client.run("record", "binary", plan) for plan in ("plan.bin", "plan.json")]
    expect("the binary plan is its JSON", "1 already there" in said[1], True)
    # Each has an empty store, so that it learns nothing from the other.
    for store, given in (
        ("job", ["--plan", "plan.bin", "--log", "apply.jsonl"]),
        ("from-json", ["--plan", "plan.json"]),
    ):
        report = _planning(client, "audit", store, *given, status=2)
        expect("converged", report["audit"]["converged"], False)
        expect("status", _conflict(report)["status"], "active")
        kept = client.s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{store}/schemas/")
        expect("workspaces with provider schemas", kept["KeyCount"], 1)


def scans_see_new_ongoing_and_resolved(client: Client) -> None:
    def scan(novelty: str, *plan_flags: str, status: int) -> str:
        flags = ["--advance-baseline", "--fail-on", "new", "--", *plan_flags]
        report = _planning(client, "scan", "job", *flags, status=status)
        expect("workspaces planned", report["coverage"]["planned"], 1)
        expect("against the baseline", _conflict(report)["baseline"], novelty)
        return str(_conflict(report)["id"])

    ids = {scan("new", status=2)}
    # As with most applies, tfflap is not told of these.
    client.lab.terraform("apply", "-auto-approve")
    ids.add(scan("ongoing", status=0))
    client.lab.use(Scenario.load(SCENARIO).folder / "fixed")
    client.lab.terraform("apply", "-auto-approve")
    # A plan that does not look at the objects cannot show that both sides are quiet.
    ids.add(scan("ongoing", "-refresh=false", status=0))
    ids.add(scan("resolved", status=0))
    expect("ids of the finding", len(ids), 1)


def the_gates_stop_what_breaks_another_workspace(client: Client) -> None:
    checkout = Checkout(client.lab, {})
    source = Scenario.load("sg-across-workspaces").folder / "config"
    shutil.copytree(source, checkout.top, dirs_exist_ok=True)
    for name in ("network", "app"):
        # The emulator already has a group of the scenario's name.
        main = checkout.top / name / "main.tf"
        main.write_text(main.read_text().replace('= "web"', '= "shared"'))
        checkout.terraform(f"-chdir={name}", "init")

    def names_both(line: str) -> Any:
        report = checkout.report(line, status=2)
        found = [sorted(root["workspace"] for root in f["roots"]) for f in report["findings"]]
        expect(line, found, [["app", "network"]])
        return report

    checkout.apply(directory="network")
    checkout.report("scan network --accept")
    names_both("scan app --speculative --fail-on new")
    checkout.apply(directory="app")
    checkout.write({"app.json": checkout.terraform("-chdir=app", "show", "-json", "plan.bin")})
    names_both("analyze app.json --store .tfflap --workspace app")

    checkout.report("audit app --plan app.json --accept --fail-on never")
    answer = checkout.report("audit app")["audit"]["answer"]
    expect("with the conflict accepted", answer.split(":")[0], "Converged")

    checkout.apply(directory="network")
    answer = names_both("audit network --plan network/plan.bin")["audit"]["answer"]
    expect(answer, "aws_security_group_rule.https in workspace app" in answer, True)


def _planning(client: Client, command: str, store: str, *flags: str, status: int) -> Any:
    """Runs a command that plans, and checks that it left the state and no file behind."""
    lab = client.lab

    def traces() -> tuple[bytes, int, list[str]]:
        files = [*lab.work.iterdir(), *lab.scratch.glob("tfflap-*")]
        state = lab.state_file()
        return state.read_bytes(), state.stat().st_mtime_ns, sorted(file.name for file in files)

    before = traces()
    report = client.report(command, store, "--tool", lab.needs.tool, *flags, status=status)
    expect(f"{command} changed the state or left a file", traces() != before, False)
    return report


def _conflict(report: Any) -> Any:
    found = [(f["cause"], sorted(r["address"] for r in f["roots"])) for f in report["findings"]]
    expect("findings", found, [("shared-ownership", SIDES)])
    return report["findings"][0]


@contextmanager
def _client(tool: str) -> Iterator[Client]:
    program = tfflap()
    with Lab(replace(Scenario.load(SCENARIO).needs, tool=tool)) as lab:
        yield Client(lab, program)


def _checks(tool: str) -> list[Check]:
    whatever_the_tool: list[Check] = [
        the_gates_stop_what_breaks_another_workspace,
        bucket.the_versions_of_a_state_are_recorded_once,
        bucket.long_listing_is_read_whole,
        bucket.concurrent_records_lose_nothing,
        terragrunt.terragrunt_makes_no_bucket_and_no_lock_table,
        terragrunt.the_units_of_a_stack_are_planned,
    ]
    each: list[Check] = [one_audit_names_both_sides, scans_see_new_ongoing_and_resolved]
    return each + whatever_the_tool if tool == "terraform" else each


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scenarios/nightly", description=__doc__)
    checks.main(parser, _client, _checks)
