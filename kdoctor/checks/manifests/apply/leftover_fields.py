"""Fields that a server-side apply leaves in the live object, and that make the result invalid.

An apply removes only what its own manager has set. What another manager has added stays, such as
the CA in a conversion block that the manifest no longer has, and so does a default.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from kdoctor.checks.manifests.apply.submissions import submission
from kdoctor.checks.manifests.input.incoming import applier_of
from kdoctor.checks.manifests.input.outlines import item_names
from kdoctor.checks.manifests.input.placing import Incoming, is_update
from kdoctor.model.field_sets import FieldPath, paths_in
from kdoctor.model.field_sets import value_at as owned_value
from kdoctor.model.findings import Fix
from kdoctor.model.json_fields import KeyPath, read_path, show_path, value_at
from kdoctor.model.operations import Json, Write
from kdoctor.model.queries import Digest, DryRun
from kdoctor.model.refusal import Refusal
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some

_SWITCHES = ("type", "strategy")  # they say which of their siblings may be set


class Leftover(Struct, frozen=True):
    path: str
    managers: list[str]  # none if it is a default


class Leftovers(Struct, frozen=True):
    fields: list[Leftover]
    patch: list[Json]  # a JSON patch that removes them


@dataclass(frozen=True)
class _LeftoversOf(Digest):
    """Of the live object, only paths and the names of managers are kept."""

    body: Json = field(compare=False)
    manager: str
    refused: tuple[KeyPath, ...]
    answer_type = Leftovers

    def of(self, objects: list[Json]) -> Leftovers:
        found = Leftovers([], [])
        for live in objects[:1]:
            owners = _owners(live)
            for scope in sorted(
                {each[:-1] for each in self.refused if len(each) > 2}, key=_pointer
            ):
                self._add(found, live, owners, scope)
        return found

    def _add(
        self, found: Leftovers, live: Json, owners: dict[KeyPath, list[str]], scope: KeyPath
    ) -> None:
        """`scope` is the map in which the server has refused a field."""
        if not isinstance(old := value_at(live, scope), dict):
            return
        new = _counterpart(live, self.body, scope)
        if any(_is_within(scope, each["path"]) for each in found.patch):
            return
        gone = (
            [(*scope, key) for key in old if key not in new] if isinstance(new, dict) else [scope]
        )
        removals = []
        for path in gone:
            beneath = {at: who for at, who in owners.items() if at[: len(path)] == path}
            staying = {at: [e for e in who if e != self.manager] for at, who in beneath.items()}
            leaves = [at for at in staying if not any(e[:-1] == at for e in staying)]
            left = [Leftover(show_path(at), staying[at]) for at in leaves if staying[at]]
            if not left and not beneath and path in self.refused:
                left = [Leftover(show_path(path), [])]
            found.fields.extend(left)
            removals += [{"op": "remove", "path": _pointer(path)}] if left else []
        if removals:
            found.patch.extend([*_guards(live, scope), *removals, *_switches(old, new, scope)])


def leftover_fields(
    snapshot: Snapshot, item: Incoming, refusal: Refusal
) -> tuple[list[str], Fix] | None:
    """Evidence and a cure, if the manifest is valid in itself."""
    applier = applier_of(snapshot, item)
    if not (applier.server_side and is_update(snapshot, item) and refusal.by == "server"):
        return None
    if not refusal.fields or refusal.has("immutable") or item.ref.kind == "Secret":
        return None
    refused = tuple(read_path(path) for path, _ in refusal.fields)
    query = _LeftoversOf(
        item.resource_name,
        item.ref.namespace,
        "fields that other managers leave behind",
        item.manifest.body,
        applier.manager,
        refused,
        version=item.manifest.version,
        only=item.ref.name,
    )
    found: Leftovers | None = snapshot.answer(query).value
    if not (found and found.fields):
        return None
    alone = snapshot.trial(submission(snapshot, item, "create"))
    if {*alone.refusal.fields} & {*refusal.fields}:
        return None
    lines = [_line(each, applier.title) for each in found.fields]
    write = Write("json-patch", item.ref, found.patch, version=item.manifest.version)
    summary = f"Remove {some(each.path for each in found.fields)} from the live object"
    if snapshot.trial(DryRun(write)).outcome != "accepted":
        return lines, Fix.manual(summary, snapshot.options.kubectl("edit", item.ref))
    patch = json.dumps(found.patch, separators=(",", ":"))
    command = snapshot.options.kubectl("patch", item.ref, "--type=json", "-p", patch)
    return lines, Fix.manual(f"{summary}, just before you apply this", command)


def _line(leftover: Leftover, tool: str) -> str:
    managers = some(f'"{each}"' for each in leftover.managers)
    whose = (
        f"the field manager {managers} has set it" if managers else "the server has filled it in"
    )
    return f"{leftover.path} stays, since {whose} and {tool} removes only its own fields"


def _owners(live: Json) -> dict[KeyPath, list[str]]:
    owners: dict[KeyPath, list[str]] = {}
    for entry in live["metadata"].get("managedFields") or ():
        for owned in paths_in(entry.get("fieldsV1") or {}):
            if owned[:1] not in (("f:metadata",), ("f:status",)):
                owners.setdefault(tuple(_steps(live, owned)), []).append(entry.get("manager", ""))
    return owners


def _steps(value: Any, owned: FieldPath) -> Iterator[str | int]:
    """With the positions of the items that `owned` selects."""
    for step in owned:
        inner = owned_value(value, (step,))
        items = value if isinstance(value, list) else []
        yield step[2:] if step.startswith("f:") else items.index(inner) if inner in items else -1
        value = inner


def _counterpart(live: Any, new: Any, path: KeyPath) -> Any:
    """The manifest may have an item at another position."""
    for step in path:
        own: str | int = step
        if isinstance(step, int) and isinstance(new, list):
            name, names = item_names(live)[step], item_names(new)
            own = names.index(name) if name in names else len(new)
        live, new = live[step], value_at(new, (own,))
    return new


def _guards(live: Json, path: KeyPath) -> Iterator[Json]:
    """A position may come to mean another item."""
    for length, step in enumerate(path, 1):
        at = (*path[:length], "name")
        if isinstance(step, int) and (name := value_at(live, at)):
            yield {"op": "test", "path": _pointer(at), "value": name}


def _switches(old: Json, new: Any, scope: KeyPath) -> Iterator[Json]:
    for key in _SWITCHES if isinstance(new, dict) else ():
        if isinstance(new.get(key), str) and new[key] != old.get(key):
            yield {"op": "add", "path": _pointer((*scope, key)), "value": new[key]}


def _is_within(path: KeyPath, pointer: str) -> bool:
    return f"{_pointer(path)}/".startswith(f"{pointer}/")


def _pointer(path: KeyPath) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
