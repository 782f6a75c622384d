"""Plays a scenario's steps in a lab, and keeps what each run writes."""

import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lab.actions import ACTIONS
from lab.errors import LabError
from lab.lab import Lab
from lab.scenario import Scenario, Step

PLAN = "plan.bin"


class Player:
    """Starts from config/. Snapshots go to `history`, or nowhere if it is None."""

    def __init__(self, lab: Lab, scenario: Scenario, history: Path | None = None) -> None:
        self.lab, self.scenario, self.history = lab, scenario, history
        self._runs: Counter[str] = Counter()
        lab.use(scenario.folder / "config")

    def play(self, steps: Iterable[Step]) -> None:
        for step in steps:
            match step.verb, step.arguments:
                case "use", [folder]:
                    self.lab.use(self.scenario.folder / folder)
                case "do", [action, *arguments] if action in ACTIONS:
                    ACTIONS[action](self.lab, *arguments)
                case "cli", arguments:
                    self._terraform(step, *arguments)
                case "plan" | "apply" | "setup", flags:
                    self._run(step, flags)
                case _:
                    raise LabError(f"unknown step: {step.verb} {' '.join(step.arguments)}")

    def _run(self, step: Step, flags: list[str]) -> None:
        self._terraform(step, "plan", "-no-color", f"-out={PLAN}", *flags)
        if step.verb == "setup":
            self._terraform(step, "apply", "-no-color", PLAN)
        elif self.history:
            self._record(step, self.history / step.workspace)
        elif step.verb == "apply":
            self._apply(step)

    def _record(self, step: Step, folder: Path) -> None:
        planned = time.monotonic()
        files = {"1-plan.json": self._terraform(step, "show", "-json", PLAN)}
        if step.verb == "apply":
            if log := self._apply(step):
                files["2-apply.jsonl"] = log
            if self.scenario.shows_state:
                files["3-state.json"] = self._terraform(step, "show", "-json")
            else:
                files["3-state.tfstate"] = self.lab.state_file(step.workspace).read_text()
        self._runs[step.workspace] += 1
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / f"{self._runs[step.workspace]:02}-{name}").write_text(text)
        # Plan timestamps have a resolution of one second.
        time.sleep(max(0, planned + 1 - time.monotonic()))

    def _apply(self, step: Step) -> str | None:
        """Returns the JSON log. A failure that the log holds is part of the history."""
        if self.lab.needs.legacy:
            self._terraform(step, "apply", "-no-color", PLAN)
            return None
        return self._terraform(step, "apply", "-json", PLAN, check=False)

    def _terraform(self, step: Step, *arguments: str, check: bool = True) -> str:
        return self.lab.terraform(*arguments, workspace=step.workspace, check=check).stdout
