"""Reads fields of objects that nothing has validated. One of the wrong type counts as missing."""

import re
from typing import Any

from kdoctor.model.manifest import Manifest
from kdoctor.model.operations import Json
from kdoctor.model.refs import ObjectRef

KUSTOMIZATION = "kustomize.toolkit.fluxcd.io", "Kustomization"
HELM_RELEASE = "helm.toolkit.fluxcd.io", "HelmRelease"
APPLICATION = "argoproj.io", "Application"
APPLICATION_SET = "argoproj.io", "ApplicationSet"
DEPLOYERS = KUSTOMIZATION, HELM_RELEASE, APPLICATION, APPLICATION_SET
SOURCES = "source.toolkit.fluxcd.io"
GENERATOR = "source.extensions.fluxcd.io", "ArtifactGenerator"


def at(node: Any, path: str) -> Any:
    for key in path.split("."):
        node = node.get(key) if isinstance(node, dict) else None
    return node


def text(node: Any, path: str) -> str:
    found = at(node, path)
    return "" if found is None or isinstance(found, dict | list) else str(found)


def mapping(node: Any, path: str) -> Json:
    return found if isinstance(found := at(node, path), dict) else {}


def items(node: Any, path: str) -> list[Any]:
    return found if isinstance(found := at(node, path), list) else []


def merged(under: Json, over: Json) -> Json:
    both = (k for k in over if isinstance(over[k], dict) and isinstance(under.get(k), dict))
    return under | over | {key: merged(under[key], over[key]) for key in both}


def with_marks(body: Json, marks: Json) -> Json:
    """`marks` may have `labels` and `annotations`."""
    sections = {key: mapping(marks, key) for key in ("labels", "annotations") if at(marks, key)}
    return merged(body, {"metadata": sections})


def ref_of(manifest: Manifest, home: str | None = None) -> ObjectRef:
    return ObjectRef(manifest.group, manifest.kind, manifest.namespace or home, manifest.name)


def type_of(thing: Manifest | ObjectRef) -> tuple[str, str]:
    return thing.group, thing.kind


def written(ref: ObjectRef) -> str:
    return f"{ref.kind.lower()}/{ref.namespace}/{ref.name}"


def glob(pattern: str, star: str = "[^/]*") -> re.Pattern[str]:
    """With `**`, `?`, `[a-z]` and `{a,b}`."""
    signs = {"**/": "(?:.*/)?", "**": ".*", "*": star, "?": "."}

    def translated(found: re.Match[str]) -> str:
        part = found[0]
        if part[0] == "{" and len(part) > 1:
            return f"(?:{'|'.join(glob(each, star).pattern for each in part[1:-1].split(','))})"
        if part[0] == "[" and len(part) > 1:
            return part.replace("[!", "[^")
        return signs.get(part) or re.escape(part)

    parts = r"(?s)\*\*/?|\{[^{}]*\}|\[!?(?:a-z|A-Z|0-9|\w)+\]|."
    return re.compile(re.sub(parts, translated, pattern))
