"""Runs each scenario live, checks what tfflap finds in it, and checks that fixed/ converges."""

import argparse
import json
import sys
import textwrap
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lab import findings, installation
from lab.errors import LabError
from lab.lab import Lab
from lab.player import Player
from lab.scenario import Scenario, select

FURTHER_PLANS = 2


def verify(scenario: Scenario, tfflap: Path | None) -> list[str]:
    faults: list[str] = []
    try:
        with Lab(scenario.needs) as lab:
            history = lab.scratch / "history"
            Player(lab, scenario, history if tfflap else None).play(scenario.steps)
            if tfflap:
                faults += diagnosis_faults(lab, scenario, tfflap, history)
            if scenario.has_fix:
                faults += convergence_faults(lab, scenario)
    except LabError as error:
        faults.append(str(error))
    return faults


def diagnosis_faults(lab: Lab, scenario: Scenario, tfflap: Path, history: Path) -> Iterator[str]:
    config = scenario.folder / "config"
    done = lab.run(tfflap, "analyze", history, "--config", config, "--format", "json", check=False)
    if done.returncode != (status := findings.exit_status(scenario.expectations)):
        yield f"tfflap exited with {done.returncode}, expected {status}\n{done.stderr}".strip()
    for secret in scenario.secrets:
        if secret in done.stdout + done.stderr:
            yield f"tfflap printed the secret {secret}"
    try:
        yield from findings.faults(json.loads(done.stdout)["findings"], scenario.expectations)
    except (KeyError, ValueError) as error:
        yield f"tfflap printed no valid report: {error!r}"


def convergence_faults(lab: Lab, scenario: Scenario) -> Iterator[str]:
    player = Player(lab, scenario)
    lab.use(scenario.folder / "fixed")
    # Unlike `apply`, `setup` fails when Terraform does.
    player.play(replace(s, verb="setup") if s.verb == "apply" else s for s in scenario.fix_steps)
    last_flags = {s.workspace: s.arguments for s in scenario.fix_steps if s.verb == "apply"}
    if not last_flags:
        yield "fix_steps has no apply"
    for workspace, flags in [*last_flags.items()] * FURTHER_PLANS:
        plan = ["plan", "-no-color", "-detailed-exitcode", *flags]
        done = lab.terraform(*plan, workspace=workspace, check=False)
        if done.returncode:
            yield f"fixed/{workspace} does not converge\n{done.stdout[-2500:]}{done.stderr}"
            return


def main() -> None:
    parser = argparse.ArgumentParser(prog="scenarios/verify", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every scenario")
    parser.add_argument("--converge-only", action="store_true", help="check fixed/ without tfflap")
    options = parser.parse_args()
    try:
        scenarios = select(options.names)
        tfflap = None if options.converge_only else installation.tfflap()
    except LabError as error:
        sys.exit(f"error: {error}")

    passed = failed = 0
    for scenario in scenarios:
        if options.converge_only and not scenario.has_fix:
            print(f"skip {scenario.name} (nothing to fix)", flush=True)
            continue
        started = time.monotonic()
        faults = verify(scenario, tfflap)
        heading = f"{'FAIL' if faults else 'ok':4} {scenario.name}"
        details = [textwrap.indent(fault, " " * 5) for fault in faults]
        print(f"{heading} ({time.monotonic() - started:.0f} s)", *details, sep="\n", flush=True)
        passed += not faults
        failed += bool(faults)
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
