"""Failures that Events and statuses record, classified as they are read.

No message is kept, so a whole cluster's can be read without the Secrets that they may quote.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import field
from msgspec.structs import force_setattr

from kdoctor.model.json_fields import last_change
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import Refusal, classify, how_a_call_failed
from kdoctor.model.shapes import KubeObject, Metadata, OwnerReference, Shape
from kdoctor.resources.events import Occurrence

RECORDS = "failures that Events and conditions record"
NO_SANDBOX = "FailedCreatePodSandBox"
CLASSES = {"PriorityClass": "scheduling.k8s.io", "RuntimeClass": "node.k8s.io"}
_WORTH_CLASSIFYING = re.compile(
    "|".join(["failed calling webhook", "ValidatingAdmissionPolicy", *CLASSES])
)
_OF_THE_NETWORK = re.compile(r"(?i)set ?up network for|networkPlugin|pod network sandbox")
_PLUGIN = re.compile(r'(?:plugin type=|failed to find plugin )\\?"([\w.-]{1,60})\\?"')
_PLUGIN_IS_OUT = re.compile(
    r"(?i)failed to find plugin|no such file or directory|connection refused|unable to connect"
    r"|unauthorized|not initialized"
)
_DEEPEST = 4
_MOST_FAILURES = 4


class Failure(Shape, frozen=True):
    """A request that admission refused."""

    refusal: Refusal = Refusal()
    how: str = ""  # the call to a webhook failed
    at: datetime | None = None


class SandboxFailure(Shape, frozen=True):
    """A pod got no sandbox."""

    is_of_the_network: bool = False  # otherwise of the container runtime
    plugin: str = ""
    is_out: bool = False  # the plugin is absent or does not answer, whatever the pod


class _Subject(OwnerReference, frozen=True):
    namespace: str | None = None


class WarningEvent(Occurrence, frozen=True):
    stored_as = "WarningEvent"
    involved_object: _Subject = _Subject()
    reason: str = ""
    message: str = ""
    failure: Failure | None = field(default=None, name="kdoctor.io/failure")
    sandbox: SandboxFailure | None = field(default=None, name="kdoctor.io/sandbox")

    def __post_init__(self) -> None:
        text, meta = self.message, self.metadata
        force_setattr(self, "failure", _failure(text, self.last_seen) or self.failure)
        if self.reason == NO_SANDBOX and text:
            force_setattr(self, "sandbox", _sandbox_failure(text))
        force_setattr(self, "message", "")
        kept = Metadata(meta.name, meta.namespace, creation_timestamp=meta.creation_timestamp)
        force_setattr(self, "metadata", kept)

    @property
    def about(self) -> ObjectRef:
        it = self.involved_object
        return ObjectRef(it.group, it.kind, it.namespace or None, it.name, it.uid or None)


def _sandbox_failure(text: str) -> SandboxFailure:
    if not _OF_THE_NETWORK.search(text):
        return SandboxFailure()
    plugin = next(reversed(_PLUGIN.findall(text)), "")  # the last is the delegate
    return SandboxFailure(True, plugin, bool(_PLUGIN_IS_OUT.search(text)))


def warning_events(namespace: str | None) -> Objects[WarningEvent]:
    return Objects("events", WarningEvent, namespace, optional=RECORDS, fields="type=Warning")


class FailingStatus(KubeObject, frozen=True):
    """An object of any type, with the refusals that its status tells of."""

    stored_as = "FailingStatus"
    status: Any = None
    failures: tuple[Failure, ...] = field(default=(), name="kdoctor.io/failures")

    def __post_init__(self) -> None:
        found = dict.fromkeys((*_failures_in(self.status, 0), *self.failures))
        force_setattr(self, "failures", tuple(found)[:_MOST_FAILURES])
        force_setattr(self, "status", None)


def _failures_in(node: Any, depth: int) -> Iterator[Failure]:
    if isinstance(node, list):
        yield from (failure for item in node for failure in _failures_in(item, depth + 1))
    if not isinstance(node, dict) or depth > _DEEPEST:
        return
    for key, value in node.items():
        if isinstance(value, str):
            if _WORTH_CLASSIFYING.search(value) and (failure := _failure(value, last_change(node))):
                yield failure
        elif key != "history":
            yield from _failures_in(value, depth + 1)


def _failure(text: str, at: datetime | None) -> Failure | None:
    if not _WORTH_CLASSIFYING.search(text):
        return None
    said = classify(text)
    missing = tuple(each for each in said.missing if said.by == "server" and each[0] in CLASSES)
    if not (missing or said.by in ("failed-call", "policy")):
        return None
    names = Refusal(said.by, said.faults, said.name, said.binding, said.host, missing=missing)
    return Failure(names, how_a_call_failed(text), at)
