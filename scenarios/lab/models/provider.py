"""Serves modelled resources over Terraform's plugin protocol."""

import os
from abc import abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar

from tf import runner, schema, types
from tf.iface import Provider, Resource

from lab.installation import TERRAFORM_HOST
from lab.models.remote import Remote, edit_remote

State = dict[str, Any]

STRING, BOOL = types.String(), types.Bool()
STRING_SET = types.Set(STRING)


def identifying(name: str) -> Any:
    return schema.Attribute(name, STRING, required=True, requires_replace=True)


def optional(name: str, kind: Any = STRING, default: object = None) -> Any:
    if default is None:
        return schema.Attribute(name, kind, optional=True)
    return schema.Attribute(name, kind, optional=True, computed=True, default=default)


class Modelled(Resource):  # type: ignore[misc]  # The SDK is untyped.
    name: ClassVar[str]
    attributes: ClassVar[tuple[Any, ...]]

    def __init__(self, provider: object) -> None:
        pass

    @abstractmethod
    def write(self, remote: Remote, old: State | None, new: State) -> str:
        """Creates (old is None) or updates the object, and returns its id."""

    @abstractmethod
    def fetch(self, remote: Remote, state: State) -> State:
        """Returns the attributes that the service reports."""

    @abstractmethod
    def remove(self, remote: Remote, state: State) -> None:
        """Deletes the object."""

    @classmethod
    def get_name(cls) -> str:
        return cls.name

    @classmethod
    def get_schema(cls) -> Any:
        identifier = schema.Attribute("id", STRING, computed=True)
        return schema.Schema(attributes=[identifier, *cls.attributes])

    def create(self, ctx: object, planned: State) -> State:
        with _remote() as remote:
            return planned | {"id": self.write(remote, None, planned)}

    def read(self, ctx: object, current: State) -> State:
        with _remote() as remote:
            return current | self.fetch(remote, current)

    def update(self, ctx: object, current: State, planned: State) -> State:
        with _remote() as remote:
            self.write(remote, current, planned)
        return planned

    def delete(self, ctx: object, current: State) -> None:
        with _remote() as remote:
            self.remove(remote, current)


class Model(Provider):  # type: ignore[misc]  # The SDK is untyped.
    def __init__(self, source: str, resources: list[type[Modelled]]) -> None:
        self.source, self.resources = source, resources

    def serve(self) -> None:
        runner.run_provider(self)

    def get_model_prefix(self) -> str:
        return self.source.rpartition("/")[2] + "_"

    def get_provider_schema(self, diags: object) -> Any:
        return schema.Schema(attributes=[])

    def full_name(self) -> str:
        return f"{TERRAFORM_HOST}/{self.source}"

    def validate_config(self, diags: object, config: object) -> None:
        pass

    def configure_provider(self, diags: object, config: object) -> None:
        pass

    def get_data_sources(self) -> list[type]:
        return []

    def get_resources(self) -> list[type[Modelled]]:
        return self.resources


def _remote() -> AbstractContextManager[Remote]:
    return edit_remote(Path(os.environ["MODEL_REMOTE"]))
