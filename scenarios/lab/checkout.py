"""A small repository in a lab, with a local store of its own."""

import json
import tempfile
from pathlib import Path
from typing import Any

from lab.client import expect
from lab.errors import LabError
from lab.installation import tfflap
from lab.lab import Lab, Result


class Checkout:
    def __init__(self, lab: Lab, files: dict[str, str]) -> None:
        self.lab = lab
        self.top = Path(tempfile.mkdtemp(dir=lab.scratch, prefix="checkout-"))
        (self.top / ".git").mkdir()
        self.write(files)

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_text(text)

    def run(self, *command: str | Path, check: bool = True) -> Result:
        """Leading words such as `NAME=value` set variables."""
        return self.lab.run("env", *command, workspace=str(self.top), check=check)

    def terraform(self, *arguments: str) -> str:
        return self.run(self.lab.tool, *arguments).stdout

    def apply(self, *flags: str, directory: str = ".") -> None:
        """Leaves the plan in the directory as plan.bin."""
        self.terraform(f"-chdir={directory}", "plan", "-out=plan.bin", *flags)
        variables = [flag for flag in flags if flag.startswith("-var")]
        self.terraform(f"-chdir={directory}", "apply", *variables, "plan.bin")

    def tfflap(self, line: str, *variables: str, status: int) -> Result:
        """Also checks that no state has changed or appeared."""
        before = self._states()
        command, *arguments = line.split()
        done = self.run(*variables, tfflap(), command, "--format=json", *arguments, check=False)
        if done.returncode != status:
            raise LabError(
                f"tfflap {line} exited with {done.returncode}, expected {status}"
                f"\n{done.stderr}{done.stdout[:4000]}"
            )
        expect(f"tfflap {line} changed a state", self._states() != before, False)
        return done

    def report(self, line: str, *variables: str, status: int = 0) -> Any:
        return json.loads(self.tfflap(line, *variables, status=status).stdout)

    def refusal(self, line: str, *variables: str, saying: str) -> None:
        error = self.tfflap(line, *variables, status=1).stderr
        if saying not in " ".join(error.split()):
            raise LabError(f"tfflap {line} did not say {saying!r}\n{error}")

    def _states(self) -> dict[Path, bytes | None]:
        """The one in .terraform holds only the backend's settings."""
        paths = [*self.top.rglob("*.tfstate"), *self.top.rglob("terraform.tfstate.d/*")]
        states = (path for path in paths if path.parent.name != ".terraform")
        return {path: path.read_bytes() if path.is_file() else None for path in states}
