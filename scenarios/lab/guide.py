"""Runs each command of the guide, and checks that it prints what the guide shows."""

import argparse
import os
import re

from lab import checks, installation
from lab.errors import LabError
from lab.installation import Needs
from lab.lab import Lab

STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def the_guide_holds(lab: Lab) -> None:
    """Under OpenTofu, it stands in for `terraform`."""
    programs = lab.scratch / "bin"
    programs.mkdir()
    (programs / "tfflap").symlink_to(installation.tfflap())
    (programs / "terraform").symlink_to(lab.tool)
    lab.env["PATH"] = f"{programs}{os.pathsep}{lab.env['PATH']}"
    steps = STEP.findall((installation.PROJECT / "docs/guide.md").read_text())
    if not steps:
        raise LabError("the guide has no commands")
    for commands, shown in steps:
        done = lab.run("sh", "-ec", f"exec 2>&1\n{commands}", check=False)
        missing = [line for line in shown.splitlines() if not _is_printed(line, done.stdout)]
        if done.returncode not in (0, 2) or missing:
            raise LabError(
                f"{commands}exited with {done.returncode}, lacks {missing}:\n{done.stdout}"
            )


def _is_printed(line: str, output: str) -> bool:
    """An ellipsis stands for any text."""
    return re.search(".*".join(map(re.escape, line.strip().split("…"))), output) is not None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scenarios/guide", description=__doc__)
    checks.main(parser, lambda tool: Lab(Needs(tool=tool)), lambda _: [the_guide_holds])
