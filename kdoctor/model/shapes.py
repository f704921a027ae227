"""The parts of an object that every type shares.

A shape lists the fields that a check reads. Nothing else is decoded, so nothing else can reach a
report or a snapshot.
"""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from sys import intern
from typing import Any, ClassVar, NamedTuple, TypeVar

from msgspec import Struct, ValidationError, convert, field
from msgspec.structs import force_setattr

from kdoctor.model.redaction import REDACTED, redact
from kdoctor.model.refs import ObjectRef, Resource, split_api_version

T = TypeVar("T")

TOKEN_OF = "kubernetes.io/service-account.name"  # on a Secret: whose token it is
PROVISIONER = "volume.kubernetes.io/storage-provisioner"  # on a claim: whom it waits for
# Any other annotation may copy a Secret, as kubectl's last-applied-configuration does.
_HARMLESS_ANNOTATIONS = frozenset(
    {
        "argocd.argoproj.io/deletion-approved",
        "argocd.argoproj.io/sync-options",
        "argocd.argoproj.io/tracking-id",
        "helm.sh/hook",
        "helm.sh/resource-policy",
        "karpenter.sh/do-not-disrupt",
        TOKEN_OF,
        "meta.helm.sh/release-name",
        "meta.helm.sh/release-namespace",
        PROVISIONER,
    }
)
_SWITCHES = frozenset({"", "true", "false", "enabled", "disabled", "paused", "skip", "ignore"})


class Shape(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """Base class for a piece of an object. Fields are snake_case here and camelCase there."""


class Present(Shape, frozen=True):
    """A field of which only its presence matters."""


class Named(Shape, frozen=True):
    name: str = ""


class OwnerReference(Shape, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    block_owner_deletion: bool = False

    @property
    def group(self) -> str:
        return split_api_version(self.api_version)[0]


class _OwnedMetadata(Shape, frozen=True):
    finalizers: dict[str, Any] | None = field(default=None, name="f:finalizers")


class _OwnedFields(Shape, frozen=True):
    metadata: _OwnedMetadata | None = field(default=None, name="f:metadata")


class Writer(Shape, frozen=True):
    """One entry of `managedFields`."""

    manager: str = ""
    operation: str = "Update"
    api_version: str = ""
    time: datetime | None = None
    subresource: str = ""
    fields_v1: _OwnedFields | None = None

    def __post_init__(self) -> None:
        # A cluster has a hundred thousand of these, and they differ in little but their time.
        force_setattr(self, "manager", intern(self.manager))
        force_setattr(self, "operation", intern(self.operation))
        force_setattr(self, "api_version", intern(self.api_version))
        if (owned := self.fields_v1) and not (owned.metadata and owned.metadata.finalizers):
            force_setattr(self, "fields_v1", None)

    def added(self, finalizer: str) -> bool:
        owned = self.fields_v1 and self.fields_v1.metadata and self.fields_v1.metadata.finalizers
        return f'v:"{finalizer}"' in (owned or ())


class Metadata(Shape, frozen=True):
    name: str = ""
    namespace: str | None = None
    uid: str | None = None
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    deletion_grace_period_seconds: int | None = None
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[OwnerReference, ...] = ()
    managed_fields: tuple[Writer, ...] = ()
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}

    def __post_init__(self) -> None:
        for key, value in self.annotations.items():
            if key not in _HARMLESS_ANNOTATIONS and value.lower() not in _SWITCHES:
                self.annotations[key] = REDACTED
        # Neighbours in a list have most of these in common, so one copy serves them all.
        force_setattr(self, "labels", _shared_map(*self.labels.items()))
        force_setattr(self, "annotations", _shared_map(*self.annotations.items()))
        if self.owner_references:
            force_setattr(self, "owner_references", _shared_owners(*self.owner_references))
        force_setattr(self, "namespace", self.namespace and intern(self.namespace))

    @property
    def last_write(self) -> datetime | None:
        return max((each.time for each in self.managed_fields if each.time), default=None)


@lru_cache(1024)
def _shared_map(*items: tuple[str, str]) -> dict[str, str]:
    return {intern(key): intern(value) for key, value in items}


@lru_cache
def _shared_owners(*owners: OwnerReference) -> tuple[OwnerReference, ...]:
    return owners


class Phase(Shape, frozen=True):
    """A status of which only the phase is read."""

    phase: str = ""


class KubeObject(Shape, frozen=True):
    """An object's metadata. Subclass it to read more fields."""

    # Its name in snapshot files. It is not inherited, and outlasts a renaming of the class.
    stored_as: ClassVar[str] = "KubeObject"
    # Whether a snapshot that lacks newer fields will do, since their defaults assume the worst.
    defaults_are_safe: ClassVar[bool] = False
    metadata: Metadata = Metadata()

    @classmethod
    def stored_name(cls) -> str:
        return vars(cls).get("stored_as") or f"{cls.__module__}.{cls.__name__}"

    @property
    def name(self) -> str:
        return self.metadata.name

    def ref(self, group: str, kind: str) -> ObjectRef:
        meta = self.metadata
        return ObjectRef(group, kind, meta.namespace, meta.name, meta.uid)


class Entry(NamedTuple):
    """An object of any type, as the sweep sees it."""

    resource: Resource
    metadata: Metadata

    @property
    def ref(self) -> ObjectRef:
        resource, meta = self
        return ObjectRef(resource.group, resource.kind, meta.namespace, meta.name, meta.uid)


class Flag(Shape, frozen=True):
    """A condition without its words, which may quote a Secret."""

    type: str = ""
    status: str = ""


class Flags(Shape, frozen=True):
    """A `status` of whose conditions only that much is read."""

    conditions: tuple[Flag, ...] = ()

    def state_of(self, name: str) -> str:
        """True, False or Unknown; empty if there is no such condition."""
        return next((each.status for each in self.conditions if each.type == name), "")


class Condition(Flag, frozen=True):
    reason: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        if self.message:
            force_setattr(self, "message", redact(self.message))


class Conditions(Flags, frozen=True):
    """A `status` that has conditions, with their words."""

    conditions: tuple[Condition, ...] = ()

    def condition(self, name: str) -> Condition:
        return next((each for each in self.conditions if each.type == name), Condition(name))


class Requirement(Shape, frozen=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        if self.operator in ("Exists", "DoesNotExist"):
            return (self.key in labels) == (self.operator == "Exists")
        return (labels.get(self.key) in self.values) == (self.operator == "In")


class LabelSelector(Shape, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            requirement.matches(labels) for requirement in self.match_expressions
        )


def to_shape(data: Any, shape: type[T]) -> T:
    """Go and YAML both write null for an empty list or map, where shapes expect nothing."""
    try:
        return convert(data, shape)
    except ValidationError:
        return convert(without_nulls(data), shape)


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value if item is not None]
    return value
