"""Finds the objects in what `-f` names: files, folders and standard input."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kdoctor.files import helm_output, kustomizations
from kdoctor.files.documents import Document
from kdoctor.files.folders import survey
from kdoctor.files.quick_yaml import parse_objects
from kdoctor.files.text import STDIN, as_text, line_at, read_once, read_text
from kdoctor.files.yaml_text import UNRENDERED
from kdoctor.model.errors import KdoctorError
from kdoctor.model.json_fields import KeyPath
from kdoctor.model.manifest import Manifest, Unrendered
from kdoctor.model.refs import Location

_GROUPS_OF_TOOLS = (kustomizations.GROUP, "builtin", "kind.x-k8s.io/", "skaffold/")
_HELM_PULL_NOTICE = {"Pulled", "Digest"}  # `helm template oci://...` can print it to stdout
_SEPARATOR = re.compile(r"^---(.+)", re.MULTILINE)
_ENCRYPTED = (
    "this is encrypted with SOPS, so decrypt it first: sops --decrypt FILE | kdoctor check -f -"
)


@dataclass
class ManifestInput:
    manifests: list[Manifest] = field(default_factory=list)
    unrendered: list[Unrendered] = field(default_factory=list)
    namespace: str | None = None  # where they go, if Helm's output says so


def read_manifests(
    sources: Sequence[str], render: Callable[[str], ManifestInput | None] = lambda _: None
) -> ManifestInput:
    """Every source must hold something, so that a failed `helm template` cannot pass."""
    parts = []
    for source in dict.fromkeys(sources):
        parts.append(render(source) or _read_source(source))
        if not (parts[-1].manifests or parts[-1].unrendered):
            raise KdoctorError(f"{STDIN if source == '-' else source} holds no manifests")
    return ManifestInput(
        [manifest for part in parts for manifest in part.manifests],
        list(dict.fromkeys(each for part in parts for each in part.unrendered)),
        _only({part.namespace for part in parts}),
    )


def read_rendered(text: str, file: str) -> list[Manifest]:
    """Of one text, which may hold none."""
    return _manifests(text, _documents(text, file), file)


def _read_source(source: str) -> ManifestInput:
    if not source:
        raise KdoctorError("-f needs a file, a folder or -, but its value is empty")
    if source == "-":
        return _read_stream(as_text(read_once(source, "-f"), STDIN), STDIN)
    if os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        return _read_folder(source)
    path = Path(source)
    if path.name in kustomizations.FILE_NAMES and (own := kustomizations.read_kustomization(path)):
        return ManifestInput(unrendered=[own.unrendered()])
    return _read_stream(read_text(path), source)


def _read_stream(text: str, file: str) -> ManifestInput:
    found = read_rendered(text, file)
    return ManifestInput(found, namespace=_only({*helm_output.release_namespaces(text)}))


def _read_folder(source: str) -> ManifestInput:
    folder = survey(source)
    found: list[Manifest] = []
    for path in folder.files:
        try:
            documents = _documents(text := read_text(path), str(path))
            if any(_meant_as_manifest(document.value, path) for document in documents):
                found += _manifests(text, documents, str(path), draft=path in folder.drafts)
        except KdoctorError as error:
            for each in folder.unrendered:
                if path in folder.drafts and each.folder in path.parents:
                    advice = f"{shlex.join(each.command)} | kdoctor check -f -"
                    raise KdoctorError(f"{error}; run: {advice}") from None
            raise
    return ManifestInput(found, folder.unrendered)


def _only(namespaces: set[str | None]) -> str | None:
    return namespaces.pop() if len(namespaces) == 1 else None


def _documents(text: str, file: str) -> list[Document]:
    """kubectl splits the text at each line that starts with `---`, before it reads any YAML."""
    text = helm_output.without_commentary(text)

    def bare(separator: re.Match[str]) -> str:
        if separator[1].strip()[:1] not in ("", "#"):
            line = line_at(text, separator.start())
            raise KdoctorError(f"{file}:{line}: kubectl accepts only a comment after ---")
        return "---"

    return parse_objects(_SEPARATOR.sub(bare, text), file)


def _meant_as_manifest(value: object, path: Path) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and {"apiVersion", "kind"} <= set(item) for item in value)
    if not isinstance(value, dict) or str(value.get("apiVersion")).startswith(_GROUPS_OF_TOOLS):
        return False
    signs = [key in value for key in ("apiVersion", "kind", "metadata")]
    # A chart's values often have a `kind` or `metadata` of their own.
    return all(signs) if "values" in path.stem else any(signs)


def _manifests(
    text: str, documents: list[Document], file: str, draft: bool = False
) -> list[Manifest]:
    starts = [each.line() for each in documents]
    origins = helm_output.templates(text, starts), helm_output.releases(text, starts)
    return [
        Manifest(body, Location(file, line, template), draft, printed)
        for document, template, printed in zip(documents, *origins, strict=True)
        for body, line in _bodies_in(document, file)
    ]


def _bodies_in(document: Document, file: str) -> Iterator[tuple[dict[str, Any], int]]:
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
        yield body, document.line(path + first_key)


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
        if value and value.startswith("ENC["):
            return path, _ENCRYPTED
    missing = [key for key in ("apiVersion", "kind") if not body.get(key)]
    if not (missing or metadata.get("name") or metadata.get("generateName")):
        missing = ["metadata.name"]
    if missing and "sops" in body:
        return (), _ENCRYPTED
    return ((), f"the object has no {' and no '.join(missing)}") if missing else None
