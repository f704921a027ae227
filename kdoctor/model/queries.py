"""What a check can ask about a cluster. The engine fetches; the snapshot holds the answers."""

import hashlib
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, TypeVar

from msgspec import Struct, json
from msgspec.structs import asdict

from kdoctor.model.logs.excerpt import Excerpt
from kdoctor.model.operations import Json, Operation, Write
from kdoctor.model.options import Options
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import DryRunResult, Refusal
from kdoctor.model.rehearsal import Rehearsal
from kdoctor.model.release import Release
from kdoctor.model.shapes import KubeObject

S = TypeVar("S", bound=KubeObject, covariant=True)


@dataclass(frozen=True)
class Objects(Generic[S]):
    """The objects of one type (`plural.group`), with the fields that `shape` declares."""

    resource: str
    shape: type[S]
    namespace: str | None = None
    name: str | None = None
    labels: str | None = None  # `key=value`
    fresh: bool = False  # never from the watch cache
    not_before: datetime | None = None  # by the server's clock: a second look, to see what moves
    optional: str = ""  # what it tests: if unread, a note says that, and the run stays complete
    fields: str = ""  # a field selector, which only saves work: the answer may hold more
    version: str = ""  # instead of the one that needs no conversion
    quoting: str = ""  # for Events: the type that they are about, whose secret values they lose
    with_releases: bool = False  # for Helm's records: the deployed ones will be asked for next

    @cached_property
    def key(self) -> str:
        """Snapshot files store answers under this."""
        parts = [self.resource, self.shape.stored_name(), self.namespace, self.name, self.labels]
        when = ["fresh" if self.fresh else "", "again" if self.not_before else ""]
        return "|".join(part or "" for part in [*parts, *when, self.fields, self.version]).rstrip(
            "|"
        )

    @property
    def answer_type(self) -> Any:
        return list[self.shape]  # type: ignore[name-defined]

    def selects(self, item: KubeObject) -> bool:
        meta = item.metadata
        key, _, value = (self.labels or "").partition("=")
        return (
            (meta.namespace is None or self.namespace in (None, meta.namespace))
            and self.name in (None, meta.name)
            and (not key or meta.labels.get(key) == value)
        )


@dataclass(frozen=True)
class Sweep:
    """The metadata of every object of every type, within `-n` unless `whole_cluster`."""

    whole_cluster: bool = False


SWEEP = Sweep()


@dataclass(frozen=True)
class Digest:
    """Something that is worked out from whole objects as they are read, which are then dropped."""

    resource: str
    namespace: str | None
    optional: str
    version: str = field(default="", kw_only=True)  # as in `Objects`
    only: str = field(default="", kw_only=True)  # the name of the one object to read
    answer_type: ClassVar[Any]
    one_at_a_time: ClassVar[bool] = False  # its answer is a map, merged from those of each object
    reads_secrets: ClassVar[bool] = False  # one, by name; its answer must hold none of the data

    @property
    def key(self) -> str:
        """One that snapshot files store spells out its own, which outlasts a renaming."""
        own = (each.name for each in fields(self) if each.compare and each.name != "optional")
        return "|".join([type(self).__name__, *(str(getattr(self, name)) for name in own)])

    def of(self, objects: list[Json]) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class HelmRevision:
    """The release stored in one Secret or ConfigMap."""

    record: ObjectRef
    answer_type = Release

    @property
    def resource(self) -> str:
        return f"{self.record.kind.lower()}s"

    @property
    def key(self) -> str:
        return f"helm|{self.resource}|{self.record.namespace}|{self.record.name}"


@dataclass(frozen=True)
class RecordDigest:
    """Like a `Digest`, of a release's manifests or of the CRDs in its chart's crds/ folder."""

    revision: HelmRevision
    optional: str
    part: ClassVar[Literal["manifests", "crds", "values"]]
    answer_type: ClassVar[Any]

    @property
    def resource(self) -> str:
        return self.revision.resource

    @property
    def key(self) -> str:
        return f"{self.part}|{self.revision.key}"

    def of(self, objects: list[Json]) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class KnownKeys(RecordDigest):
    """The positions of those keys of values that a release's chart knows."""

    keys: tuple[tuple[str, ...], ...]
    part = "values"
    answer_type = list[int]


LONGEST_WRITE_SECONDS = 34  # the API server ends every write by then, whatever its timeout


@dataclass(frozen=True)
class DryRun:
    """What the server would say to a change. Nothing is persisted."""

    change: Operation | Write
    key: str = field(init=False)
    answer_type = DryRunResult

    def __post_init__(self) -> None:
        # Snapshot files store answers under this.
        digest = hashlib.sha256(json.encode([type(self.change).__name__, asdict(self.change)]))
        object.__setattr__(self, "key", f"dry-run|{self.change.target}|{digest.hexdigest()[:16]}")


@dataclass(frozen=True)
class Replacement:
    """The pod that would take the place of a running one."""

    pod: ObjectRef
    template: ObjectRef | None  # the controller that has one. Otherwise the pod is copied.

    @property
    def key(self) -> str:
        return str(self.template or self.pod)


@dataclass(frozen=True)
class Replacements:
    """Dry runs of those pods, in order and for as long as `seconds` last. A run asks once."""

    wanted: tuple[Replacement, ...]
    seconds: float
    answer_type = dict[str, DryRunResult]
    optional = "whether the server admits new pods"
    resource = "pods"
    key = "replacements"


@dataclass(frozen=True)
class Probe:
    """Whether the API server can serve an API version, or one type at that version, right now."""

    api_version: str
    plural: str | None = None
    namespace: str | None = None
    name: str | None = None
    answer_type = DryRunResult

    @property
    def resource(self) -> str:
        return f"{self.plural or '*'}.{self.api_version.partition('/')[0]}"

    @property
    def key(self) -> str:
        only = f"|{self.namespace or ''}|{self.name or ''}".rstrip("|")
        return f"probe|{self.api_version}|{self.plural or ''}{only}"


@dataclass(frozen=True)
class Metric:
    """The labels of each series of one of the API server's metrics."""

    name: str
    optional: str
    answer_type = list[dict[str, str]]
    resource = "/metrics"

    @property
    def key(self) -> str:
        return f"metric|{self.name}"


@dataclass(frozen=True)
class Counters(Metric):
    """Of several metrics in one reading. Each series also has its `__name__` and `__value__`."""

    others: tuple[str, ...] = ()
    not_before: datetime | None = None  # as in `Objects`

    @property
    def key(self) -> str:
        return f"counters|{self.name}{'|again' if self.not_before else ''}"


@dataclass(frozen=True)
class KubeletMetric(Metric):
    """Of one node's kubelet. Each series also has its `__value__`."""

    node: str
    resource = "nodes/proxy"

    @property
    def key(self) -> str:
        return f"kubelet|{self.node}|{self.name}"


@dataclass(frozen=True)
class Log:
    """The telling lines at the end of one container's log."""

    pod: ObjectRef
    container: str
    previous: bool = False
    about: ObjectRef | None = None  # only the errors about this object
    has_ended: bool = False  # so it may have last words
    node: str = ""  # if that hangs, its other logs are not waited for
    answer_type = Excerpt
    optional = "what containers say in their logs"
    resource = "pods/log"

    @property
    def key(self) -> str:
        run = "previous" if self.previous else "current"
        return f"log|{self.pod}|{self.container}|{run}|{self.about or ''}"

    def command(self, options: Options) -> str:
        earlier = ["--previous"] if self.previous else []
        return options.kubectl("logs", self.pod, "-c", self.container, *earlier)


class Definitions(Struct, frozen=True):
    roots: dict[str, str]  # the name of each type's schema, by `apiVersion kind`
    schemas: dict[str, Json]  # a `$ref` in them is one of these names
    of_crds: tuple[str, ...] = ()  # those of `roots` that are served as only CRDs are


@dataclass(frozen=True)
class OpenApi:
    """The server's schemas: from v3 for one API version, or else all that v2 has."""

    api_version: str = ""
    answer_type = Definitions
    optional = "manifests against the server's schemas"
    resource = "/openapi"

    @property
    def key(self) -> str:
        return f"openapi|{self.api_version}"


_Read = Objects[Any] | Digest | HelmRevision | RecordDigest | Metric | Log | OpenApi
Fetch = _Read | Rehearsal | DryRun | Replacements | Probe
Query = Fetch | Sweep


def is_optional(query: Fetch) -> str:
    return "" if isinstance(query, Rehearsal | HelmRevision | DryRun | Probe) else query.optional


UNANSWERED = "unanswered"  # the reason for a dry run that got neither a yes nor a no


class Answer(Struct, frozen=True, omit_defaults=True):
    """A value, or the reason why there is none."""

    value: Any = None
    reason: str | None = None  # forbidden, timeout, excluded, ...
    message: str = ""
    refusal: Refusal | None = None  # if the server itself said no


WITHDRAWN = Answer(message="the type has gone, though discovery showed it")
