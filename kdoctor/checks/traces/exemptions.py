"""The exemptions that kdoctor has written into webhooks, policies and bindings."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from kdoctor.model.exemption_marks import (
    CONDITIONS,
    EXCLUDED_RULES,
    NAMESPACE_TESTS,
    PREFIX,
    entries_at,
    name_for,
)
from kdoctor.model.operations import Json
from kdoctor.model.passage import Passage
from kdoctor.model.queries import Digest


class Exemption(Struct, frozen=True, omit_defaults=True):
    holder: str  # the name of the configuration, policy or binding
    uid: str | None
    name: str
    entry: Json  # of a match condition, just the name
    passage: Passage | None  # None if someone has edited it
    webhook: str = ""
    is_certain: bool = True  # that kdoctor wrote it


class Exemptions(Digest):
    """Other people's expressions are not kept."""

    answer_type = list[Exemption]

    @property
    def key(self) -> str:
        return f"exemptions|{self.resource}"

    def of(self, objects: list[Json]) -> list[Exemption]:
        return [each for obj in objects for each in (*_conditions(obj), *_exclusions(obj))]


def _conditions(obj: Json) -> Iterator[Exemption]:
    lists = {each["name"]: each.get("matchConditions") for each in obj.get("webhooks") or ()}
    for webhook, conditions in (lists or {"": entries_at(obj, CONDITIONS)}).items():
        for each in conditions or ():
            if (name := each["name"]).startswith(PREFIX):
                meta, passage = obj["metadata"], None
                with suppress(ValueError):
                    if name == name_for(each["expression"]):
                        passage = Passage.parse(each["expression"])
                yield Exemption(
                    meta["name"], meta.get("uid"), name, {"name": name}, passage, webhook
                )


def _exclusions(obj: Json) -> Iterator[Exemption]:
    meta, rules = obj["metadata"], entries_at(obj, EXCLUDED_RULES)
    is_ours = any(each.get("manager") == "kdoctor" for each in meta.get("managedFields") or ())
    for entry in (*entries_at(obj, NAMESPACE_TESTS), *rules):
        name, passage = name_for(entry), _passage(entry)
        is_marked = name in (meta.get("annotations") or {})
        if is_marked or (is_ours and passage and entry in rules):
            yield Exemption(meta["name"], meta.get("uid"), name, entry, passage, "", is_marked)


def _passage(entry: Json) -> Passage | None:
    """None unless the exclusion has a form that kdoctor writes."""
    match entry:
        case {"operator": "NotIn", "values": [*namespaces]}:
            return Passage(namespaces=tuple(namespaces))
        case {
            "operations": ["UPDATE" | "DELETE" as verb],
            "apiGroups": [group],
            "apiVersions": ["*"],
            "resources": [plural],
            "resourceNames": [*names],
            "scope": "*",
        } if "*" not in group + plural:
            return Passage(verb, (f"{plural}.{group}".rstrip("."),), names=tuple(names))
    return None
