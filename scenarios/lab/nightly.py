"""Takes the security group conflict through apply, audit and scans, with the store in S3."""

import argparse
import sys
import textwrap
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lab import bucket
from lab.client import Client, expect
from lab.errors import LabError
from lab.installation import tfflap
from lab.lab import Lab
from lab.scenario import Scenario

SCENARIO = "sg-inline-vs-rule"
SIDES = ["aws_security_group.web", "aws_security_group_rule.web_https"]
TOOLS = ["terraform", "tofu"]

Check = Callable[[Client], None]


def one_audit_names_both_sides(client: Client) -> None:
    lab = client.lab
    lab.use(Scenario.load(SCENARIO).folder / "config")
    lab.terraform("plan", "-out=plan.bin")
    (lab.work / "plan.json").write_text(lab.terraform("show", "-json", "plan.bin").stdout)
    (lab.work / "apply.jsonl").write_text(lab.terraform("apply", "-json", "plan.bin").stdout)
    # Each has an empty store, so that it learns nothing from the other.
    for store, given in (
        ("job", ["--plan", "plan.bin", "--log", "apply.jsonl"]),
        ("from-json", ["--plan", "plan.json"]),
    ):
        report = _planning(client, "audit", store, *given, status=2)
        expect("converged", report["audit"]["converged"], False)
        expect("status", _conflict(report)["status"], "active")


def scans_see_new_ongoing_and_resolved(client: Client) -> None:
    def scan(novelty: str, status: int) -> str:
        flags = ["--advance-baseline", "--fail-on", "new"]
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
    # One quiet plan could be a pause in the fight.
    ids.add(scan("ongoing", status=0))
    ids.add(scan("resolved", status=0))
    expect("ids of the finding", len(ids), 1)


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


def main() -> None:
    parser = argparse.ArgumentParser(prog="scenarios/nightly", description=__doc__)
    parser.add_argument("--tool", choices=TOOLS, help="default: each in turn")
    options = parser.parse_args()
    once: list[Check] = [bucket.long_listing_is_read_whole, bucket.concurrent_records_lose_nothing]
    passed = failed = 0
    for tool in [options.tool] if options.tool else TOOLS:
        checks, once = [one_audit_names_both_sides, scans_see_new_ongoing_and_resolved, *once], []
        try:
            program = tfflap()
            with Lab(replace(Scenario.load(SCENARIO).needs, tool=tool)) as lab:
                client = Client(lab, program)
                for check in checks:
                    started = time.monotonic()
                    check(client)
                    title = check.__name__.replace("_", " ")
                    print(f"ok   {tool}: {title} ({time.monotonic() - started:.0f} s)", flush=True)
                    passed += 1
        except LabError as error:
            print(f"FAIL {tool}", textwrap.indent(str(error), " " * 5), sep="\n", flush=True)
            failed += 1
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
