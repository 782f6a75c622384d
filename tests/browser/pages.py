"""Makes the pages under test with the real binary."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]
TFFLAP = Path(os.environ.get("TFFLAP") or PROJECT / "target/debug/tfflap").resolve()
MARKUP = "</script></title><script>ran=1</script><img src=x onerror=ran=1>'`"


def report(snapshots: Path, page: Path) -> list[Any]:
    """Writes the page, and returns the findings that it should show."""
    command = [TFFLAP, "analyze", snapshots, "-o", page, "--format=html", "--format=json"]
    done = subprocess.run([*command, "--fail-on=never"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)["findings"]


def write_drift(directory: Path, addresses: list[str], runs: int, tag: str = "") -> None:
    """Plans in which something outside keeps changing this tag, or one of each address's own."""
    directory.mkdir(parents=True)
    for run in range(runs):
        drift, changes = [], []
        for at, address in enumerate(addresses):
            key = tag or address
            live = {"id": f"thing-{at}", "tags": {key: f"{key} {at} {run}"}}
            wanted = {"id": f"thing-{at}", "tags": {key: f"team {at}"}}
            for entries, before, after in [(drift, wanted, live), (changes, live, wanted)]:
                change = {"actions": ["update"], "before": before, "after": after}
                entries.append({"address": address, "change": change})
        plan = {
            "format_version": "1.2",
            "timestamp": f"2026-01-{run + 1:02}T02:00:00Z",
            "resource_drift": drift,
            "resource_changes": changes,
        }
        (directory / f"{run}.json").write_text(json.dumps(plan))


def write_markup(directory: Path) -> None:
    """Markup in a workspace's name, an instance key, a tag's name and its value."""
    text = MARKUP + '" onfocus="ran=1\x1b[31m\u202e'
    for workspace in ["plain", '"><img src=x onerror=ran=1>']:
        write_drift(directory / workspace, [f"a_thing.x[{json.dumps(text)}]"], 4, text)


def write_thousand(directory: Path) -> None:
    """A month of ten workspaces. No two names or tags are alike, so nothing folds."""
    for team in range(10):
        addresses = [f"a_thing.n{team}_{at:02}" for at in range(100)]
        write_drift(directory / f"team{team}", addresses, 30)
