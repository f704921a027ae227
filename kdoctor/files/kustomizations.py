"""What a kustomization refers to, and whether it does more than list files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kdoctor.files.text import read_text
from kdoctor.files.yaml_text import parse
from kdoctor.model.grouping import reach
from kdoctor.model.manifest import Unrendered
from kdoctor.model.words import some

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
GROUP = "kustomize.config.k8s.io/"

_LISTS = ("resources", "bases")
# Every other key is taken to change the result, including those that Kustomize has yet to add.
_CHANGE_NOTHING = (*_LISTS, "apiVersion", "kind", "metadata", "sortOptions")


@dataclass(frozen=True)
class Kustomization:
    path: Path  # as the user would write it; the other paths are real ones
    home: Path
    resources: set[Path]
    inputs: set[Path]  # whatever else it may name: patches, components, generators' files
    changes: list[str]  # the keys that add or change objects

    def unrendered(self) -> Unrendered:
        does = f"has {some(self.changes)}" if self.changes else "lists resources that were not read"
        helm = ["--enable-helm"] if any(key.startswith("helm") for key in self.changes) else []
        command = ("kubectl", "kustomize", str(self.path.parent), *helm)
        return Unrendered(self.path.parent, f"its kustomization {does}", command)


def read_kustomization(path: Path) -> Kustomization | None:
    """None for a manifest under such a name, as Flux's Kustomization objects often are."""
    documents = parse(read_text(path), str(path))
    body = documents[0].value if documents else {}
    if not isinstance(body, dict) or not str(body.get("apiVersion") or GROUP).startswith(GROUP):
        return None
    changes = [key for key, value in body.items() if value and key not in _CHANGE_NOTHING]

    def named_by(*keys: str) -> set[Path]:
        names = set(_strings([body.get(key) for key in keys]))
        return {Path(os.path.realpath(path.parent / name)) for name in names if name.isprintable()}

    home = Path(os.path.realpath(path.parent))
    return Kustomization(path, home, named_by(*_LISTS), named_by(*changes) - {home}, changes)


def used_by(users: list[Kustomization], known: list[Kustomization]) -> set[Path]:
    """The files and folders that they refer to, directly or through other kustomizations."""
    uses = {each.home: each.resources | each.inputs for each in known}
    direct = (path for each in users for path in each.resources | each.inputs)
    return set(reach(direct, lambda path: uses.get(path, ())))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
