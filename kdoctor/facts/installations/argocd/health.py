"""What an Application reports."""

from typing import ClassVar

from msgspec.structs import force_setattr

from kdoctor.facts.installations.argocd.application import Application
from kdoctor.facts.installations.argocd.tracking import DOMAIN
from kdoctor.facts.installations.health import Reporter, State, Trouble, Words
from kdoctor.model.redaction import redact
from kdoctor.model.shapes import Conditions, Flags, Shape

_FAILED = ("Failed", "Error")
_USUAL_RETRIES = 5  # a sync without a limit on them stays Running for good
_SYNC_FAILED, _DEGRADED = "SyncFailed", "Degraded"


class _Summary(Shape, frozen=True):
    status: str = ""


class _Applied(Shape, frozen=True):
    hook_type: str = ""
    hook_phase: str = ""


class _SyncResult(Shape, frozen=True):
    resources: tuple[_Applied, ...] = ()


class _Operation(Shape, frozen=True):
    phase: str = ""
    retry_count: int = 0
    sync_result: _SyncResult = _SyncResult()

    @property
    def has_a_failed_hook(self) -> bool:
        return any(e.hook_type and e.hook_phase in _FAILED for e in self.sync_result.resources)


class _Status(Flags, frozen=True):
    health: _Summary = _Summary()
    sync: _Summary = _Summary()
    operation_state: _Operation = _Operation()


class ApplicationState(State, frozen=True):
    stored_as = "ApplicationState"
    status: _Status = _Status()

    def trouble(self, kind: str) -> Trouble | None:
        status, last = self.status, self.status.operation_state
        if self.metadata.annotations.get(f"{DOMAIN}/skip-reconcile", "").lower() == "true":
            return None
        if error := next((e.type for e in status.conditions if e.type.endswith("Error")), ""):
            return Trouble(error)
        # The last operation stays on record, even once the objects are as they should be.
        if last.phase in _FAILED and (status.sync.status != "Synced" or last.has_a_failed_hook):
            return Trouble(_SYNC_FAILED)
        if last.phase == "Running" and last.retry_count > _USUAL_RETRIES:
            return Trouble(_SYNC_FAILED)
        if status.health.status == _DEGRADED and last.phase != "Running":
            return Trouble(_DEGRADED, may_be_of_members=True)
        return None


class _Said(Shape, frozen=True):
    status: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "message", redact(self.message))


class _Member(Shape, frozen=True):
    kind: str = ""
    name: str = ""
    health: _Said = _Said()


class _Messages(Conditions, frozen=True):
    health: _Said = _Said()
    operation_state: _Said = _Said()
    resources: tuple[_Member, ...] = ()


class ApplicationWords(Words, frozen=True):
    stored_as = "ApplicationWords"
    cures: ClassVar[dict[str, str]] = {
        r"(?s)from live resource.*field not declared in schema": "The cluster has fields that this "
        "Argo CD is too old to know. Upgrade Argo CD or, from its version 2.10, annotate the "
        f"Application with {DOMAIN}/compare-options=ServerSideDiff=true",
        r"metadata\.annotations: Too long": "The object is too large for client-side apply. Add "
        "ServerSideApply=true to the Application's syncOptions",
    }
    status: _Messages = _Messages()

    def about(self, trouble: Trouble) -> str:
        status = self.status
        if trouble.reason == _SYNC_FAILED:
            return status.operation_state.message
        if trouble.reason != _DEGRADED:
            return status.condition(trouble.reason).message
        members = (each for each in status.resources if each.health.status == _DEGRADED)
        said = (f"{e.kind} {e.name}: {e.health.message or _DEGRADED}" for e in members)
        return next(said, status.health.message)


REPORTERS = (Reporter(Application.resource, Application.kind, ApplicationState, ApplicationWords),)
