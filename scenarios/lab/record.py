"""Records snapshots/NAME afresh by running each scenario live."""

import argparse
import shutil
import sys

from lab.errors import LabError
from lab.installation import PROJECT, ROOT
from lab.lab import Lab
from lab.player import Player
from lab.scenario import Scenario, select


def record(scenario: Scenario) -> int:
    """Replaces the recording only once the new one is whole. Returns its number of files."""
    with Lab(scenario.needs) as lab:
        history = lab.scratch / "history"
        Player(lab, scenario, history).play(scenario.steps)
        files = [path for path in history.rglob("*") if path.is_file()]
        for path in files:
            if any(f"{local}/" in path.read_text() for local in (lab.scratch, ROOT, PROJECT)):
                raise LabError(f"{path.name} holds a local path")
        target = PROJECT / "snapshots" / scenario.name
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(history, target)
        return len(files)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scenarios/record", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every scenario")
    try:
        for scenario in select(parser.parse_args().names):
            print(scenario.name, end=": ", flush=True)
            print(f"{record(scenario)} files", flush=True)
    except LabError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
