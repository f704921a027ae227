"""The fields in which a manifest differs from the object that it replaces, never their values."""

import base64
import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import json

from kdoctor.checks.manifests.deployers.kinds import DeployerKind
from kdoctor.checks.manifests.input.outlines import last_applied
from kdoctor.model.json_fields import KeyPath, value_at
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.resources.crd_schemas import Schema

Leaves = dict[KeyPath, Any]
Reader = Callable[[Json], Leaves]  # picks what matters from an object

_NO_SCHEMA = Schema()


class _Setting(NamedTuple):
    """The leaf of a switch, which is a change only when it goes from off to on."""

    is_on: bool
    is_on_by_default: bool


@dataclass(frozen=True)
class Differences(Digest):
    """By name, for each live object that has a manifest."""

    manifests: Mapping[str, Json] = field(compare=False, repr=False)
    read: Reader = field(compare=False, repr=False)
    answer_type = dict[str, list[str]]
    reads_secrets = True

    def of(self, objects: list[Json]) -> dict[str, list[str]]:
        return {
            name: _from_live(self.read, live, self.manifests[name])
            for live in objects
            if (name := live["metadata"]["name"]) in self.manifests
        }


def differences(read: Reader, old: Json, new: Json) -> list[str]:
    return _shown(_differing(read(old), read(new)))


def spec_leaves(kind: DeployerKind, root: Schema | None, namespace: str, body: Json) -> Leaves:
    """What is empty, or at its default, is left out: the server and controllers fill that in."""

    def walk(node: Any, path: KeyPath, schema: Schema) -> Iterator[tuple[KeyPath, Any]]:
        dotted = ".".join(each for each in path[1:] if isinstance(each, str))
        counts = any(f"{dotted}.".startswith(f"{each}.") for each in kind.fields)
        leads_on = not dotted or any(each.startswith(f"{dotted}.") for each in kind.fields)
        if dotted in kind.ignored or not (counts or leads_on):
            return
        default = kind.defaults.get(dotted, schema.default)
        if default == "{namespace}":
            default = namespace
        if dotted in kind.folders and isinstance(node, str):
            node = posixpath.normpath(f"./{node}")
        if path[-1] in kind.verbatim or not isinstance(node, dict | list):
            if node not in (None, default) and (node or default):
                yield path, node
        elif isinstance(node, dict):
            for key, value in node.items():
                yield from walk(value, (*path, key), schema.properties.get(key, _NO_SCHEMA))
        else:
            for index, item in enumerate(node):
                inner = list(walk(item, (*path, index), schema.items or _NO_SCHEMA))
                # Even an empty item counts, as does the generator `clusters: {}`.
                yield from inner or [
                    ((*path, index), sorted(item) if isinstance(item, dict) else 0)
                ]

    schema = (root or _NO_SCHEMA).properties.get("spec", _NO_SCHEMA)
    return dict(walk(body.get("spec"), ("spec",), schema)) | dict(_settings(kind, body))


def _settings(kind: DeployerKind, body: Json) -> Iterator[tuple[KeyPath, _Setting]]:
    for switch in kind.switches:
        path: KeyPath = ("spec", *switch.at.split("."))
        node = value_at(body, path)
        if isinstance(node, list):  # several switches share it
            path = (*path, 0, *map(str, (switch.on or switch.off)[:1]))
        if node is not None:
            yield path, _Setting(switch.is_on(node), bool(switch.off))


def data_leaves(body: Json) -> Leaves:
    """Of a ConfigMap or a Secret, as the server stores them."""
    leaves: Leaves = {}
    for section in ("binaryData", "data", "stringData"):
        entries = body.get(section)
        for key, value in entries.items() if isinstance(entries, dict) else ():
            text = "" if value is None else str(value)
            if section == "stringData":
                leaves["data", key] = base64.b64encode(text.encode(errors="replace")).decode()
            else:
                is_base64 = section == "binaryData" or body.get("kind", "Secret") == "Secret"
                leaves[section, key] = "".join(text.split()) if is_base64 else text
    return leaves


def _from_live(read: Reader, live: Json, manifest: Json) -> list[str]:
    live = {**live, "kind": manifest["kind"]}  # the items of a list may lack it
    was, now, last = read(live), read(manifest), read(last_applied(live))
    managers = [
        (each.get("manager", ""), each.get("fieldsV1") or {})
        for each in live["metadata"].get("managedFields") or ()
    ]
    # A GitOps tool may take over, and remove, what kubectl has set.
    appliers = {name for name, owned in managers if any(_owns(owned, path) for path in now)}
    applied = [owned for name, owned in managers if name in appliers or "kubectl" in name]

    def changes(path: KeyPath) -> bool:
        if path not in now:  # it stays if the server, a webhook or another manager has set it
            return not appliers or path in last or any(_owns(owned, path) for owned in applied)
        # Client-side apply drops the nulls in it.
        is_as_before = path in last and _same(last[path], now[path])
        return not (is_as_before and _same(_without_nulls(now[path]), was.get(path, {})))

    return _shown([path for path in _differing(was, now) if changes(path)])


def _owns(owned: Json, path: KeyPath) -> bool:
    for step in path:
        if isinstance(step, int):
            return True
        if f"f:{step}" not in owned:
            return False
        if not (owned := owned[f"f:{step}"]):
            break
    return True


def _differing(was: Leaves, now: Leaves) -> list[KeyPath]:
    return [path for path in {**now, **was} if _differs(was.get(path), now.get(path))]


def _differs(was: Any, now: Any) -> bool:
    if isinstance(setting := was or now, _Setting):
        was_on, is_on = (each.is_on if each else setting.is_on_by_default for each in (was, now))
        return is_on and not was_on
    return not _same(was, now)


def _same(one: Any, other: Any) -> bool:
    """To Python, `true` equals 1."""
    return json.encode(one, order="sorted") == json.encode(other, order="sorted")


def _without_nulls(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return node


def _shown(paths: list[KeyPath]) -> list[str]:
    names = ([each for each in path if isinstance(each, str)] for path in paths)
    return list(dict.fromkeys(".".join(each[:4]) for each in names))
