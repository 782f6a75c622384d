"""The servers of a lab. Each yields the environment that reaches it, and stops on exit."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lab import installation
from lab.errors import LabError

LOOPBACK = "127.0.0.1"
START_SECONDS = 120

Environment = dict[str, str]
Command = Sequence[str | Path]


@contextmanager
def emulator(scratch: Path, env: Environment) -> Iterator[Environment]:
    port = _free_port()
    command = [sys.executable, "-B", "-m", "lab.emulator", str(port)]
    with _serve(command, env, scratch / "emulator.log", lambda: _listens(port)):
        endpoint = f"http://{LOOPBACK}:{port}"
        # Providers before version 5 ignore AWS_ENDPOINT_URL and need an `endpoints` block.
        yield {"AWS_ENDPOINT_URL": endpoint, "TF_VAR_endpoint": endpoint}


@contextmanager
def aws_provider(scratch: Path, env: Environment) -> Iterator[Environment]:
    """One long-lived provider process saves its start-up on every command."""
    log = scratch / "provider.log"

    def announced() -> list[str]:
        return re.findall(r"TF_REATTACH_PROVIDERS='(.*)'", log.read_text())

    command: Command = [installation.current_aws_provider(), "-debug"]
    with _serve(command, env, log, lambda: bool(announced())):
        (connection,) = json.loads(announced()[0]).values()
        # A source without a host suits both Terraform and OpenTofu.
        yield {"TF_REATTACH_PROVIDERS": json.dumps({"hashicorp/aws": connection})}


@contextmanager
def postgres(scratch: Path, env: Environment) -> Iterator[Environment]:
    programs, data, port = installation.postgres_programs(), scratch / "pg", str(_free_port())
    data.mkdir()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        scratch.chmod(0o711)
        shutil.chown(data, user)
    initdb: Command = [programs / "initdb", "-NA", "trust", "-U", "postgres", "-E", "UTF8", data]
    done = subprocess.run(initdb, cwd=data, env=env, user=user, capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"initdb failed\n{done.stderr}")

    reach = {"PGHOST": LOOPBACK, "PGPORT": port, "PGUSER": "postgres", "PGSSLMODE": "disable"}

    def ready() -> bool:
        return subprocess.run([programs / "pg_isready", "-q"], env=env | reach).returncode == 0

    server: Command = [programs / "postgres", "-FD", data, "-h", LOOPBACK, "-p", port, "-k", data]
    with _serve(server, env, scratch / "postgres.log", ready, user):
        yield reach


@contextmanager
def _serve(
    command: Command,
    env: Environment,
    log: Path,
    ready: Callable[[], bool],
    user: str | None = None,
) -> Iterator[None]:
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=log.parent, env=env, user=user, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise LabError(f"the {log.stem} did not start\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield
    finally:
        # An interrupt lets PostgreSQL stop its children and free its shared memory.
        process.send_signal(signal.SIGINT)
        try:
            process.wait(timeout=2)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
