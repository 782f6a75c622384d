"""Reads scenario.toml; docs/scenarios.md describes its keys."""

import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from lab.errors import LabError
from lab.installation import SCENARIOS, Needs


@dataclass(frozen=True)
class Step:
    verb: str
    workspace: str
    arguments: list[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        verb, *words = shlex.split(text)
        workspace = words.pop(0)[1:] if words and words[0].startswith("@") else ""
        return cls(verb, workspace, words)


@dataclass(frozen=True)
class Expectation:
    verdict: list[str]
    roots: list[str]
    cause: list[str] = field(default_factory=list)
    affected: list[str] = field(default_factory=list)
    status: str = "active"
    location: str | None = None
    # These say what can be derived from only some of the files.
    needs_config: bool = False
    predictable: bool = False
    in_states: bool = False
    optional_views: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scenario:
    folder: Path
    needs: Needs
    steps: list[Step]
    fix_steps: list[Step]
    shows_state: bool
    secrets: list[str]
    expectations: list[Expectation]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def has_fix(self) -> bool:
        return (self.folder / "fixed").is_dir()

    @classmethod
    def load(cls, name: str) -> Self:
        folder = SCENARIOS / name
        try:
            spec = tomllib.loads((folder / "scenario.toml").read_text())
            needs = {key: spec[key] for key in ("tool", "aws", "postgres", "model") if key in spec}
            return cls(
                folder=folder,
                needs=Needs(**needs),
                steps=[Step.parse(step) for step in spec["steps"]],
                fix_steps=[Step.parse(step) for step in spec.get("fix_steps", ["apply", "apply"])],
                shows_state=spec.get("state") == "show",
                secrets=spec.get("secrets", []),
                expectations=[Expectation(**entry) for entry in spec.get("expect", [])],
            )
        except FileNotFoundError as error:
            raise LabError(f"there is no scenario named {name}") from error
        except (KeyError, TypeError, ValueError) as error:
            raise LabError(f"{name}/scenario.toml: {error!r}") from error


def select(names: Sequence[str]) -> list[Scenario]:
    """The named scenarios, or all of them."""
    every = sorted(path.parent.name for path in SCENARIOS.glob("*/scenario.toml"))
    return [Scenario.load(name) for name in names or every]
