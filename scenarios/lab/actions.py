"""What a `do` step can change behind Terraform's back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import boto3

from lab.lab import Lab
from lab.models.remote import edit_remote


def tag(lab: Lab, address: str, key: str, value: str) -> None:
    """A scanner or a person tags an EC2 object."""
    target = lab.attribute(address, "id")
    aws_client(lab, "ec2").create_tags(Resources=[target], Tags=[{"Key": key, "Value": value}])


def rotate(lab: Lab, address: str, value: str) -> None:
    """A rotation job rewrites a secret parameter."""
    name = lab.attribute(address, "name")
    aws_client(lab, "ssm").put_parameter(
        Name=name, Value=value, Type="SecureString", Overwrite=True
    )


def grant(lab: Lab, privilege: str, database: str, role: str) -> None:
    """A person grants a privilege in the Snowflake model."""
    with edit_remote(Path(lab.env["MODEL_REMOTE"])) as remote:
        remote[f"{database}|{privilege}"].append(role)


ACTIONS: dict[str, Callable[..., None]] = {"tag": tag, "rotate": rotate, "grant": grant}


def aws_client(lab: Lab, service: str) -> Any:
    return boto3.client(
        service,
        endpoint_url=lab.env["AWS_ENDPOINT_URL"],
        region_name="us-east-1",
        aws_access_key_id=lab.env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=lab.env["AWS_SECRET_ACCESS_KEY"],
    )
