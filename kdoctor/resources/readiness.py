"""What an object of any type says about its readiness, and the objects that it names.

Its `spec` and `status` are read, never kept. It holds no messages: `Reported` has those.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import ValidationError, field
from msgspec.structs import force_setattr

from kdoctor.model.json_fields import at, mapping, maps
from kdoctor.model.operations import Json
from kdoctor.model.queries import Objects
from kdoctor.model.redaction import hiding, redact
from kdoctor.model.refs import split_api_version
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.shapes import Flag, Flags, KubeObject, LabelSelector, Metadata, Shape, to_shape

PURPOSE = "whether the object is ready"
_PHASE_FIELDS = ("phase", "state", "status", "health")
_PHASE = re.compile(r"[A-Za-z][A-Za-z _-]{0,60}")
_NAME = re.compile(r"[a-z\d][a-z\d.-]{0,252}")
_REFERS = re.compile(
    r"(\w*?)(?:Key)?(?:Refs?|Reference|Name)|(service|secret|configMap|target)|dependsOn"
)
# Any other string may be private, and must reach neither a snapshot nor a request.
_HOLDS_A_NAME = re.compile(r"(?i)(secret|configMap|service|serviceAccount|class|cluster)Name$")
_PER_PARENT = ("parents", "ancestors", "listeners")  # where the Gateway API keeps conditions
_FREE_FORM = ("metadata", "values", "template", "podTemplate", "history", "operationState")
_MOST_NAMED = 200
_DEEPEST = 10


class StatedCondition(Flag, frozen=True):
    generation: int | None = None


class Mention(Shape, frozen=True):
    """An object that it names. Without a `kind`, the `field`, such as `issuer`, hints at one."""

    name: str
    kind: str = ""
    field: str = ""
    group: str | None = None
    namespace: str | None = None
    is_bare: bool = False  # a string, as `secretName` is, and not a map


class Stated(Flags, frozen=True):
    has_status: bool = False
    conditions: tuple[StatedCondition, ...] = ()
    phase: str = ""
    ready: bool | None = None
    counts: dict[str, int] = {}  # the numbers in its status
    replicas: int | None = None
    is_paused: bool = False  # or suspended
    is_cordoned: bool = False
    updates_by_hand: bool = False
    revision: str = ""  # which all pods of a StatefulSet should have
    selector: LabelSelector | None = None
    mentions: tuple[Mention, ...] = ()


class _Metadata(Metadata, frozen=True):
    generation: int = 0


class Readiness(KubeObject, frozen=True):
    stored_as = "Readiness"
    metadata: _Metadata = _Metadata()
    spec: Any = None
    status: Any = None
    stated: Stated = field(default=Stated(), name="kdoctor.io/stated")

    def __post_init__(self) -> None:
        if self.spec is not None or self.status is not None:
            force_setattr(self, "stated", _stated(_map(self.spec), self.status))
        force_setattr(self, "spec", None)
        force_setattr(self, "status", None)


def readiness(resource: str, namespace: str | None, name: str | None = None) -> Objects[Readiness]:
    return Objects(resource, Readiness, namespace, name, optional=PURPOSE)


def _map(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _number(value: Any) -> int | None:
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def _stated(spec: Json, written: Any) -> Stated:
    status = _map(written)
    with hiding(SecretValues([spec])):
        phase = redact(_phase(status))
    mentions = dict.fromkeys(_mentions([spec, status.get("resources")], "", 0))
    return Stated(
        has_status=written is not None,  # an empty one is a controller's word that none is due
        conditions=tuple(_conditions(status)),
        phase=phase,
        ready=ready if isinstance(ready := status.get("ready"), bool) else None,
        counts={key: value for key, value in status.items() if _number(value) is not None},
        replicas=_number(spec.get("replicas")),
        is_paused=spec.get("paused") is True or spec.get("suspend") is True,
        is_cordoned=spec.get("unschedulable") is True,
        updates_by_hand=at(spec, "updateStrategy.type") == "OnDelete",
        revision=_revision(spec, status),
        selector=_selector(mapping(spec, "selector")),
        mentions=tuple(islice(mentions, _MOST_NAMED)),
    )


def _revision(spec: Json, status: Json) -> str:
    partition = at(spec, "updateStrategy.rollingUpdate.partition")
    revision = status.get("updateRevision")
    return revision if isinstance(revision, str) and not partition else ""


def _phase(status: Json) -> str:
    values = (status.get(key) for key in _PHASE_FIELDS)
    words = (each.get("status") if isinstance(each, dict) else each for each in values)
    return next((each for each in words if isinstance(each, str) and _PHASE.fullmatch(each)), "")


def _conditions(status: Json) -> Iterator[StatedCondition]:
    parts = (part for key in _PER_PARENT for part in maps(status, key))
    for holder in (status, *parts):
        for each in maps(holder, "conditions"):
            state = str(each.get("status", True)).capitalize()  # Argo CD's have no status
            # Such as an autoscaler's, whose workload is scaled to zero.
            is_off = str(each.get("reason")).endswith("Disabled") and each.get("type") != "Ready"
            if isinstance(kind := each.get("type"), str) and not is_off:
                known = state if state in ("True", "False") else "Unknown"
                yield StatedCondition(kind, known, _number(each.get("observedGeneration")))


def _selector(selector: Json) -> LabelSelector | None:
    is_full = "matchLabels" in selector or "matchExpressions" in selector
    try:
        shaped = to_shape(selector if is_full else {"matchLabels": selector}, LabelSelector)
    except ValidationError:  # a custom object may mean something else by the word
        return None
    return None if shaped == LabelSelector() else shaped


def _mentions(node: Any, key: str, depth: int) -> Iterator[Mention]:
    if depth > _DEEPEST:
        return
    for item in node if isinstance(node, list) else ():
        yield from _mentions(item, key, depth)
    fields = {k: v for k, v in _map(node).items() if isinstance(v, str)}
    name = node if isinstance(node, str) and _HOLDS_A_NAME.search(key) else fields.get("name")
    refers = _REFERS.fullmatch(key)
    if name and _NAME.fullmatch(name) and (refers or "kind" in fields):
        version = fields.get("apiVersion")
        yield Mention(
            name,
            fields.get("kind", ""),
            (refers[1] or refers[2] or key) if refers else "",
            split_api_version(version)[0]
            if version
            else fields.get("group", fields.get("apiGroup")),
            fields.get("namespace"),
            is_bare=isinstance(node, str),
        )
    for inner, value in _map(node).items():
        if inner not in _FREE_FORM:
            yield from _mentions(value, inner, depth + 1)
