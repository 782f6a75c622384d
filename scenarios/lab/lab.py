"""A work directory, servers on loopback, and an environment that points Terraform at them."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from lab import installation, plugins, servers
from lab.errors import LabError
from lab.installation import Needs

COMMAND_SECONDS = 600

Result = subprocess.CompletedProcess[str]


class Lab:
    """Entering starts the servers; leaving stops them and deletes `scratch`.

    with Lab(Needs(aws="6.46.0")) as lab:
        lab.use(configuration)
        lab.terraform("apply", "-auto-approve")
        report = lab.run(tfflap, "analyze", "terraform.tfstate", check=False)
    """

    scratch: Path
    work: Path
    tool: Path
    env: dict[str, str]

    def __init__(self, needs: Needs) -> None:
        self.needs = needs
        self._initialised: set[str] = set()

    def __enter__(self) -> Self:
        installation.install(self.needs)
        self.tool = installation.tool(self.needs.tool)
        with ExitStack() as stack:
            self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tfflap-")))
            self.work = self.scratch / "work"
            self.work.mkdir()
            self.env = self._environment()
            settings = plugins.cli_configuration(self.needs, self.scratch)
            Path(self.env["TF_CLI_CONFIG_FILE"]).write_text(settings)
            for wanted, server in (
                (self.needs.aws, servers.emulator),
                (self.needs.aws == installation.CURRENT_AWS, servers.aws_provider),
                (self.needs.postgres, servers.postgres),
            ):
                if wanted:
                    self.env |= stack.enter_context(server(self.scratch, self.env))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def use(self, configuration: Path) -> None:
        """Replaces the source in the work directory, and keeps the state."""
        for old in [*self.work.rglob("*.tf"), *self.work.rglob("*.tfvars")]:
            old.unlink()
        shutil.copytree(configuration, self.work, dirs_exist_ok=True)
        self._initialised.clear()

    def run(
        self, program: str | Path, *arguments: str | Path, workspace: str = "", check: bool = True
    ) -> Result:
        """Runs any program in a workspace's directory, with the lab's tool first on PATH."""
        label = " ".join([Path(program).name, *map(str, arguments)])
        try:
            done = subprocess.run(
                [program, *arguments],
                cwd=self.work / workspace,
                env=self.env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=COMMAND_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise LabError(f"{label}: {error}") from error
        if check and done.returncode:
            raise LabError(f"{label} failed\n{done.stdout[-1500:]}{done.stderr[-2500:]}")
        return done

    def init(self, workspace: str = "") -> None:
        """Runs `init`, unless it has run since the last `use`."""
        if workspace not in self._initialised:
            flags = plugins.init_flags(self.needs)
            self.run(self.tool, "init", "-no-color", *flags, workspace=workspace)
            self._initialised.add(workspace)

    def terraform(self, *arguments: str | Path, workspace: str = "", check: bool = True) -> Result:
        self.init(workspace)
        return self.run(self.tool, *arguments, workspace=workspace, check=check)

    def state_file(self, workspace: str = "") -> Path:
        return self.work / workspace / "terraform.tfstate"

    def attribute(self, address: str, name: str, workspace: str = "") -> Any:
        """An attribute of a root-module resource that has a single instance."""
        for resource in json.loads(self.state_file(workspace).read_text())["resources"]:
            at_root = resource["mode"] == "managed" and "module" not in resource
            if at_root and f"{resource['type']}.{resource['name']}" == address:
                return resource["instances"][0]["attributes"][name]
        raise LabError(f"{address} is not in the state")

    def _environment(self) -> dict[str, str]:
        """Only PATH is inherited, so that no real credential, profile or proxy gets in."""
        return {
            "PATH": f"{self.tool.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.scratch),
            "TMPDIR": str(self.scratch),
            "TZ": "UTC",
            "PYTHONPATH": str(installation.SCENARIOS),
            "CHECKPOINT_DISABLE": "1",
            "TF_INPUT": "0",
            "TF_CLI_CONFIG_FILE": str(self.scratch / "terraformrc"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "MODEL_REMOTE": str(self.scratch / "remote.json"),
        }
