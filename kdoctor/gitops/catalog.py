"""The objects that one side of the comparison defines, with the cluster's behind them."""

import base64
import binascii
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kdoctor.gitops.cluster import Cluster
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.kinds import type_of
from kdoctor.gitops.trees import Tree
from kdoctor.model.json_fields import at, mapping
from kdoctor.model.manifest import Manifest
from kdoctor.model.refs import ObjectRef


class Data(NamedTuple):
    """Of a ConfigMap or a Secret."""

    values: dict[str, str]
    sealed: dict[str, str]  # the encrypted text of those keys that have no value
    unknown: str = ""  # why not even its keys are known
    is_missing: bool = False


@dataclass(eq=False)
class Catalog:
    tree: Tree
    own_urls: set[str]  # as `address_of` gives them
    cluster: Cluster | None
    is_masked: bool  # Secrets have made-up values. See secrecy.py.
    before: "Catalog | None" = None  # of the base
    objects: dict[ObjectRef, Manifest] = field(default_factory=dict)
    makers: dict[ObjectRef, ObjectRef] = field(default_factory=dict)  # who renders each object
    rendered: set[ObjectRef] = field(default_factory=set)

    def find(self, ref: ObjectRef) -> Manifest | None:
        if ref in self.objects or not self.cluster:
            return self.objects.get(ref)
        live = self.cluster.get(ref)
        if not live or at(live.body, "metadata.ownerReferences"):  # whose labels may be copied
            return live
        was_defined = self.before and ref in self.before.objects
        return None if was_defined or self.cluster.manager_of(live) in self.rendered else live

    def all_of(self, group: str, kind: str) -> dict[ObjectRef, Manifest]:
        live = self.cluster.all_of(group, kind) if self.cluster else {}
        return live | {r: e for r, e in self.objects.items() if type_of(r) == (group, kind)}

    def data(self, ref: ObjectRef) -> Data:
        try:
            found = self.find(ref)
        except Unrenderable as error:
            return Data({}, {}, f"{ref} was not read: {error}")
        if not found:
            is_missing = bool(self.cluster or (self.before and ref in self.before.objects))
            return Data({}, {}, f"{ref} is not in the repository", is_missing)
        values = _values(found)
        sealed = {key: each for key, each in values.items() if each.startswith("ENC[")}
        if sealed and self.cluster:  # which has decrypted those that the change leaves alone
            old = self.before.objects.get(ref) if self.before else found
            try:
                live = self.cluster.get(ref)
            except Unrenderable:
                live = None
            same = (key for key in sealed if old and _values(old).get(key) == sealed[key])
            values |= {key: _values(live)[key] for key in same if live and key in _values(live)}
        sealed = {key: each for key, each in sealed.items() if values[key] == each}
        return Data({key: each for key, each in values.items() if key not in sealed}, sealed)

    def shown(self, ref: ObjectRef, node: Any) -> Any:
        """Something from that ConfigMap or Secret, as this side sees it."""
        is_secret = ref.kind == "Secret" or (
            ref in self.objects and "sops" in self.objects[ref].body
        )
        return _masked(node) if self.is_masked and is_secret else node


def _masked(node: Any) -> Any:
    """Of the same type and form, with each letter and digit changed."""
    if isinstance(node, dict):
        return {key: _masked(each) for key, each in node.items()}
    if isinstance(node, list):
        return [_masked(each) for each in node]
    if node is None or isinstance(node, bool) or node in ("true", "false"):
        return node
    if isinstance(node, int | float):
        return 2 if node == 1 else 1

    def other(found: re.Match[str]) -> str:
        usual, spare = "12" if found[0].isdigit() else "qz"
        return spare if found[0].lower() == usual else usual

    return re.sub(r"[^\W_]", other, node) or "q"


def _values(manifest: Manifest) -> dict[str, str]:
    values = {key: str(each) for key, each in mapping(manifest.body, "data").items()}
    if manifest.kind == "Secret":
        values = {key: _decoded(each) for key, each in values.items()}
    return values | {key: str(each) for key, each in mapping(manifest.body, "stringData").items()}


def _decoded(value: str) -> str:
    if value.startswith("ENC["):
        return value
    try:
        plain = base64.b64decode(value).decode(errors="replace")
    except (binascii.Error, ValueError):
        return ""
    return f"ENC[{value}]" if "ENC[AES256_GCM" in plain else plain  # a whole encrypted file
