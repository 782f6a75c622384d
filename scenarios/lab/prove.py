"""Runs each scenario live, applies the patch of `tfflap fix`, and checks that it settles."""

import argparse
import json
import os
import re
import shlex
import sys
import textwrap
import time
from pathlib import Path

from lab import findings, inventory
from lab.errors import LabError
from lab.installation import PROJECT
from lab.lab import Lab, Result
from lab.player import Player
from lab.scenario import Scenario, Step, select

FURTHER_PLANS = 2
PATCHED = [
    "sg-inline-vs-rule",
    "route-inline-vs-standalone",
    "snowflake-all-vs-usage",
    "snowflake-same-privilege",
    "postgres-normalized-values",
    "external-tag-bot",
    "postgres-role-vs-grant-role",
    "postgres-two-grants",
    "sg-through-modules",
    "acm-wildcard-overwrite",
    "acm-wildcard-create-fails",
]


class Proof:
    """Each stage raises LabError if what it checks does not hold."""

    def __init__(self, lab: Lab, scenario: Scenario, tfflap: Path) -> None:
        self.lab, self.scenario, self.tfflap = lab, scenario, tfflap
        self.history = lab.scratch / "history"
        self.player = Player(lab, scenario, self.history)

    def run(self) -> str:
        alarms = self.reproduce()
        # From before the patch, so that a patch that drops a declaration is caught.
        declared = inventory.declared(json.loads(self.latest("*-plan.json")))
        if not declared:
            raise LabError("lab/inventory.py knows none of the resources")
        # The modelled grants are known to revoke once more; nothing else may lapse between steps.
        kept = set() if self.lab.needs.model else declared & inventory.existing(self.lab)
        commands = self.patch()
        for command in commands:
            self.follow(command)
            self.require(kept, f"after `terraform {shlex.join(command)}`")
        # An outside writer goes on writing.
        self.player.play(step for step in self.scenario.fix_steps if step.verb == "do")
        self.player.play([Step("plan", "", ["-detailed-exitcode"])] * FURTHER_PLANS)
        self.require(declared, "in the end")
        steps = ", ".join(" ".join(command[:2]) for command in commands)
        return f"{steps}; {self.fates(alarms)}; {len(declared)} of {len(declared)} in place"

    def reproduce(self) -> list[findings.Finding]:
        self.player.play(self.scenario.steps)
        found = self.analyze()
        if faults := list(findings.faults(found, self.scenario.expectations)):
            raise LabError("\n".join(faults))
        return [finding for finding in found if _is_alarm(finding)]

    def patch(self) -> list[list[str]]:
        """Returns the arguments of each Terraform command that `fix` printed."""
        done = self.fix("--verify", "--tool", self.lab.tool)
        if not done.stdout:
            raise LabError(f"there is no patch\n{done.stderr}")
        file = self.lab.scratch / "fix.patch"
        file.write_text(done.stdout)
        self.lab.run("git", "apply", file)
        self.lab.terraform("fmt", "-check", "-diff", "-recursive")
        if again := self.fix().stdout:
            raise LabError(f"a second fix changes more\n{again}")
        return [shlex.split(line) for line in re.findall(r"(?m)^ *\$ terraform (.*)", done.stderr)]

    def follow(self, command: list[str]) -> None:
        verb, *flags = command
        if verb not in ("plan", "apply"):
            self.lab.terraform(*command)
            return
        self.player.play([Step(verb, "", flags)])
        # The player takes a failed apply for part of the history.
        log = self.latest("*-apply.jsonl").splitlines() if verb == "apply" else []
        if errors := [line for line in log if json.loads(line)["@level"] == "error"]:
            raise LabError("\n".join(["the apply failed", *errors]))

    def require(self, facts: set[inventory.Fact], when: str) -> None:
        if missing := facts - inventory.existing(self.lab):
            raise LabError(f"missing {when}: {sorted(missing)}")

    def fates(self, alarms: list[findings.Finding]) -> str:
        found = self.analyze()
        if left := [finding["title"] for finding in found if _is_alarm(finding)]:
            raise LabError(f"the plans are empty and nothing is missing, but still active: {left}")
        if again := self.fix().stdout:
            raise LabError(f"a later fix changes more\n{again}")
        statuses = {finding["id"]: finding["status"] for finding in found}
        fates = []
        for alarm in alarms:
            fate = statuses.get(alarm["id"], "gone")
            if fate != "resolved":
                raise LabError(f"{fate}, not resolved: {alarm['title']}")
            fates.append(f"{alarm['verdict']} {fate}")
        return ", ".join(fates)

    def analyze(self) -> list[findings.Finding]:
        arguments = ["--config", ".", "--format", "json"]
        done = self.lab.run(self.tfflap, "analyze", self.history, *arguments, check=False)
        try:
            return list(json.loads(done.stdout)["findings"])
        except (KeyError, ValueError) as error:
            raise LabError(f"tfflap printed no valid report\n{done.stderr}") from error

    def fix(self, *flags: str | Path) -> Result:
        arguments = ["--config", ".", "--unsafe", *flags]
        return self.lab.run(self.tfflap, "fix", self.history, *arguments)

    def latest(self, pattern: str) -> str:
        if files := sorted(self.history.glob(pattern)):
            return files[-1].read_text()
        raise LabError(f"no {pattern} was recorded; only a single workspace can be proved")


def _is_alarm(finding: findings.Finding) -> bool:
    return finding["verdict"] in findings.ALARMS and finding["status"] == "active"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scenarios/prove", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: those in docs/fix.md")
    try:
        scenarios = select(parser.parse_args().names or PATCHED)
    except LabError as error:
        sys.exit(f"error: {error}")
    tfflap = Path(os.environ.get("TFFLAP") or PROJECT / "target/debug/tfflap").resolve()
    if not tfflap.is_file():
        sys.exit(f"error: {tfflap} does not exist; run `cargo build` or set TFFLAP")

    failed = 0
    for scenario in scenarios:
        started = time.monotonic()
        try:
            with Lab(scenario.needs) as lab:
                word, details = "ok", Proof(lab, scenario, tfflap).run()
        except LabError as error:
            word, details = "FAIL", str(error)
            failed += 1
        heading = f"{word:4} {scenario.name} ({time.monotonic() - started:.0f} s)"
        print(heading, textwrap.indent(details, " " * 5), sep="\n", flush=True)
    print(f"{len(scenarios) - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
