"""The gentle cure for a backend that is installed, and does not answer."""

from kdoctor.facts.admission.backends import Backend
from kdoctor.facts.workloads.health import logs_command, trouble_of
from kdoctor.model.findings import Advice
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.services import ServiceRef


def backend_advice(
    snapshot: Snapshot,
    backend: Backend,
    service: ServiceRef | None,
    registration: ObjectRef,
    cure: str,
) -> tuple[tuple[str, ...], Advice]:
    """More evidence, and the advice. `cure` is what holds for any backend in this state."""
    kubectl, summary = snapshot.options.kubectl, cure.removesuffix(".")
    if backend.state == "down" and backend.workloads:
        trouble = trouble_of(snapshot, backend.workloads[0])
        return (f"{backend.workloads[0]} {trouble.says}",) * bool(trouble.says), trouble.advice
    if service is None or backend.state in ("moved", "wrong-port"):
        return (), Advice(summary, kubectl("edit" if service else "describe", registration))
    ref = ObjectRef(*service.key)
    if backend.state == "down":
        return (), Advice("Find out what should be behind the Service", kubectl("describe", ref))
    return (), Advice(summary, logs_command(snapshot, ref))
