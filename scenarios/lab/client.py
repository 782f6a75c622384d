"""Runs tfflap in a lab, with its stores in a bucket of the emulator."""

import json
from pathlib import Path
from typing import Any

import boto3

from lab.errors import LabError
from lab.lab import Lab

BUCKET = "history"
REGION = "us-east-1"


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise LabError(f"{what}: {found!r}, expected {wanted!r}")


class Client:
    """Makes the bucket. Each `store` below is a prefix in it."""

    def __init__(self, lab: Lab, program: Path) -> None:
        self.lab, self.program = lab, program
        lab.env |= {"TFFLAP_KEY": "a key for the lab only", "AWS_REGION": REGION}
        self.s3 = boto3.client(
            "s3",
            endpoint_url=lab.env["AWS_ENDPOINT_URL"],
            region_name=REGION,
            aws_access_key_id=lab.env["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=lab.env["AWS_SECRET_ACCESS_KEY"],
        )
        self.s3.create_bucket(Bucket=BUCKET)

    def run(self, command: str, store: str, *arguments: str | Path, status: int = 0) -> str:
        """Fails on another exit status, and on any warning."""
        location = f"s3://{BUCKET}/{store}"
        done = self.lab.run(self.program, command, "--store", location, *arguments, check=False)
        if done.returncode != status or done.stderr:
            raise LabError(
                f"tfflap {command} exited with {done.returncode}, expected {status} and no warning"
                f"\n{done.stderr}{done.stdout[:4000]}"
            )
        return done.stdout

    def report(self, command: str, store: str, *arguments: str | Path, status: int = 0) -> Any:
        return json.loads(self.run(command, store, "--format", "json", *arguments, status=status))
