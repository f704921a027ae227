"""Finds the objects in what `-f` names: files, folders and standard input."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from kdoctor.files.documents import Document, KeyPath
from kdoctor.files.yaml_text import UNRENDERED, parse, read_file, read_stream
from kdoctor.model.errors import KdoctorError
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import Location

STDIN = "<stdin>"
SUFFIXES = (".yaml", ".yml", ".json")

_NEVER_MANIFESTS = frozenset(["Chart", "kustomization", "values"])
_GROUPS_OF_TOOLS = ("kustomize.config.k8s.io/", "kind.x-k8s.io/", "skaffold/")
_HELM_PULL_NOTICE = {"Pulled", "Digest"}  # `helm template oci://...` can print it to stdout


def read_manifests(sources: Sequence[str]) -> tuple[Manifest, ...]:
    """Every source must hold an object, so that a failed `helm template` cannot pass."""
    manifests: list[Manifest] = []
    for source in dict.fromkeys(sources):
        found = [
            manifest
            for file, documents in _read_source(source)
            for document in documents
            for manifest in _manifests_in(document, file)
        ]
        if not found:
            raise KdoctorError(f"{STDIN if source == '-' else source} holds no manifests")
        manifests += found
    return tuple(manifests)


def _read_source(source: str) -> Iterator[tuple[str, list[Document]]]:
    if not source:
        raise KdoctorError("-f needs a file, a folder or -, but its value is empty")
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise KdoctorError("-f - reads manifests from a pipe, but nothing is piped in")
        yield STDIN, parse(read_stream(sys.stdin.buffer), STDIN)
    elif os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        for path in sorted(_candidates(source)):
            documents = parse(read_file(path), str(path))
            if any(_meant_as_manifest(document.value, path) for document in documents):
                yield str(path), documents
    else:
        yield source, parse(read_file(Path(source)), source)


def _candidates(folder: str) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise KdoctorError(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and path.stem not in _NEVER_MANIFESTS:
                yield path


def _meant_as_manifest(value: object, path: Path) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and {"apiVersion", "kind"} <= set(item) for item in value)
    if not isinstance(value, dict) or str(value.get("apiVersion")).startswith(_GROUPS_OF_TOOLS):
        return False
    signs = [key in value for key in ("apiVersion", "kind", "metadata")]
    # A chart's values often have a `kind` or `metadata` of their own.
    return all(signs) if "values" in path.stem else any(signs)


def _manifests_in(document: Document, file: str) -> Iterator[Manifest]:
    if {("kind",), ("metadata",)} <= set(document.repeated_keys):
        second = Location(file, document.line(document.repeated_keys[0]))
        raise KdoctorError(f"{second}: a second object starts here with no --- before it")
    if isinstance(document.value, dict) and set(document.value) == _HELM_PULL_NOTICE:
        return
    for path, body in objects_in(document.value):
        first_key = tuple(body)[:1] if isinstance(body, dict) else ()
        if fault := _fault(body):
            where, cause = fault
            raise KdoctorError(f"{file}:{document.line(path + (where or first_key))}: {cause}")
        yield Manifest(body, Location(file, document.line(path + first_key)))


def objects_in(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """The value itself or, for a List, its items, each with its place in the document."""
    kind = str(value.get("kind")) if isinstance(value, dict) else ""
    if not (kind.endswith("List") and isinstance(value.get("items", "") or [], list)):
        yield path, value
    elif "items" not in value and kind != "List":
        yield path, value  # a custom kind, such as AllowList
    else:
        for index, item in enumerate(value.get("items") or ()):
            if kind != "List" and isinstance(item, dict) and "kind" not in item:
                # The server's own lists, such as a PodList, state their items' type only once.
                item = item | {"apiVersion": value.get("apiVersion"), "kind": kind[: -len("List")]}
            yield from objects_in(item, (*path, "items", index))


def _fault(body: object) -> tuple[KeyPath, str] | None:
    """Where and why this is not what a Manifest promises."""
    if not isinstance(body, dict):
        found = "a list" if isinstance(body, list) else "a bare value"
        return (), f"expected a Kubernetes object, but found {found}"
    metadata = body.get("metadata") or {}
    if not isinstance(metadata, dict):
        return ("metadata",), "metadata must be a map"
    identity: dict[KeyPath, object] = {(key,): body.get(key) for key in ("apiVersion", "kind")}
    for key in ("name", "generateName", "namespace"):
        identity["metadata", key] = metadata.get(key)
    for path, value in identity.items():
        if not isinstance(value, str | None):
            return path, f"{'.'.join(map(str, path))} must be a string, so put it in quotes"
        if value and "{{" in value:
            return path, UNRENDERED
    missing = [key for key in ("apiVersion", "kind") if not body.get(key)]
    if not (missing or metadata.get("name") or metadata.get("generateName")):
        missing = ["metadata.name"]
    return ((), f"the object has no {' and no '.join(missing)}") if missing else None
