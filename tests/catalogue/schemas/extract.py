#!/usr/bin/env python3
"""Rewrites the extracts beside this file from the providers' own schemas.

Needs micromamba. Terraform and the providers come from conda-forge, and are kept in DIRECTORY
for the next run. No provider is configured, so no service is contacted.
"""

import argparse
import fnmatch
import json
import os
import re
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[2] / "src/catalog/data"
TERRAFORM = "terraform=1.15.5"
PROVIDERS = {
    "aws": "6.46.0",
    "azuread": "3.8.0",
    "azurerm": "4.74.0",
    "consul": "2.23.0",
    "github": "5.45.0",
    "google": "7.33.0",
    "kubernetes": "3.1.0",
    "postgresql": "1.26.0",
    "vault": "5.9.0",
}


def install(package: str, directory: Path) -> Path:
    prefix = directory / package.replace("=", "-")
    if not prefix.exists():
        command = ["micromamba", "create", "-y", "-q", "--no-deps", "-c", "conda-forge"]
        subprocess.run([*command, "-p", str(prefix), package], check=True)
    return prefix


def resource_schemas(provider: str, version: str, directory: Path) -> Any:
    prefix = install(f"terraform-provider-{provider}={version}", directory)
    dump = prefix / "schema.json"
    if not dump.exists():
        terraform = install(TERRAFORM, directory) / "bin/terraform"
        [folder] = prefix.glob(f"plugins/*/*/{provider}")
        required = {provider: {"source": f"{folder.parent.name}/{provider}"}}
        root = {"terraform": {"required_providers": required}}
        (prefix / "main.tf.json").write_text(json.dumps(root))
        environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
        for arguments in (["init", "-plugin-dir=plugins"], ["providers", "schema", "-json"]):
            output = subprocess.check_output([terraform, *arguments], cwd=prefix, env=environment)
        dump.write_bytes(output)
    [schema] = json.loads(dump.read_text())["provider_schemas"].values()
    return schema["resource_schemas"]


def fields(kind: Any) -> dict[str, Any]:
    """The fields of an object type, or of the objects in a collection type."""
    if isinstance(kind, str):
        return {}
    return dict(kind[1]) if kind[0] == "object" else fields(kind[1])


def paths(block: Any, words: set[str]) -> Iterator[str]:
    """Each attribute with its mark, and what is inside those that the catalogue mentions."""
    for name, attribute in block.get("attributes", {}).items():
        yield name + mark(attribute)
        if name in words:
            yield from (f"{name}.{field}" for field in fields(attribute.get("type", "")))
            yield from (f"{name}.{path}" for path in paths(attribute.get("nested_type", {}), words))
    for name, nested in block.get("block_types", {}).items():
        yield name + ("!" if nested.get("min_items") else "{}")
        if name in words:
            yield from (f"{name}.{path}" for path in paths(nested["block"], words))


def mark(attribute: Any) -> str:
    if attribute.get("required"):
        return "!"
    return ("?" if attribute.get("optional") else "") + ("=" if attribute.get("computed") else "")


def extract(provider: str, version: str, directory: Path) -> str:
    entries = "".join(file.read_text() for file in DATA.glob("*.toml"))
    # A pattern for all of a provider's types would keep its whole schema.
    names = set(re.findall(rf"\b{provider}_[\w*]+", entries)) - {f"{provider}_*"}
    blocks = set(re.findall(r"(\w+)\.(?=\w)", entries))
    blocks |= set(re.findall(r'attribute = "(\w+)"', entries))
    patches = tomllib.loads((DATA / "patches.toml").read_text())["patch"]
    blocks |= {block for patch in patches for block in patch.get("blocks", [])}
    lines = [
        f"# {provider} {version}, written by extract.py",
        "# ! required, ? optional, = filled in by the provider, {} optional block",
    ]
    for kind, schema in sorted(resource_schemas(provider, version, directory).items()):
        if any(fnmatch.fnmatchcase(kind, name) for name in names):
            lines.append(" ".join([kind, *sorted(paths(schema["block"], blocks))]))
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory.resolve()
    for provider, version in PROVIDERS.items():
        if (DATA / f"{provider}.toml").exists():
            (HERE / f"{provider}.txt").write_text(extract(provider, version, directory))


if __name__ == "__main__":
    main()
