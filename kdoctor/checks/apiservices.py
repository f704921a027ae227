"""Aggregated APIs that fail, told apart by cause."""

from collections.abc import Iterator

from kdoctor.evidence.apiservices import API_SERVICES, ApiService, aggregated
from kdoctor.evidence.backends import Backend, backend_inputs, backend_of, blames_certificate
from kdoctor.evidence.gitops import comeback_notes
from kdoctor.evidence.services import ServiceRef
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.operations import DeleteObject
from kdoctor.model.queries import Probe, Query, Trial
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some

CODES = {
    "apiservice-service-gone": Code(
        "The APIService points at a Service that does not exist, usually after an uninstall. "
        "While any aggregated API fails, no namespace can finish deleting.",
        "Delete the APIService, or reinstall what served it.",
    ),
    "apiservice-service-moved": Code(
        "The APIService's Service is gone, but one with a similar name exists.",
        "Point spec.service at the new Service, or delete the APIService.",
    ),
    "apiservice-version-dropped": Code(
        "The backend is alive and answers 404 for this version: an upgrade dropped the API and "
        "left its registration.",
        "Delete this APIService only. Others on the same Service are still in use.",
    ),
    "apiservice-backend-down": Code(
        "The Service exists but has no ready endpoint.",
        "Get the workload behind the Service running again.",
    ),
    "apiservice-wrong-port": Code(
        "The Service does not offer the port that the APIService names.",
        "Make spec.service.port and the Service agree.",
    ),
    "apiservice-bad-certificate": Code(
        "The API server does not trust the backend's certificate, or it has expired.",
        "Renew the backend's certificate, or put its authority in spec.caBundle.",
    ),
    "apiservice-unreachable": Code(
        "The API server gets no good answer from the backend.",
        "Read the backend's logs, and check firewalls and network policies between the control "
        "plane and its pods.",
    ),
    "apiservice-stale-discovery": Code(
        "The backend answers, but the API server's discovery of it is stale, so clients see an "
        "empty group.",
        "It is retried within a minute or so. If it lasts, read the API server's logs.",
    ),
}
_ROUTINE = ("apiservice-service-gone", "apiservice-version-dropped")
_BY_BACKEND = {
    "gone": "apiservice-service-gone",
    "moved": "apiservice-service-moved",
    "wrong-port": "apiservice-wrong-port",
    "down": "apiservice-backend-down",
}


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    for api, service in aggregated(snapshot):
        # `Available` lags, and is worked out without verifying the certificate.
        if api.availability.status != "False":
            yield Probe(api.api_version)
        if _seems_to_fail(snapshot, api):
            yield from backend_inputs(snapshot, service)


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for api, service in aggregated(snapshot):
        if _seems_to_fail(snapshot, api):
            yield _finding(snapshot, api, service)


def _probe(snapshot: Snapshot, api: ApiService) -> Trial:
    query = Probe(api.api_version)
    return snapshot.trial(query) if snapshot.asked(query) else Trial("untested")


def _seems_to_fail(snapshot: Snapshot, api: ApiService) -> bool:
    return (
        api.availability.status == "False"
        or api.api_version in snapshot.discovery.failed
        or _probe(snapshot, api).outcome == "refused"
    )


def _finding(snapshot: Snapshot, api: ApiService, service: ServiceRef) -> Finding:
    backend = backend_of(snapshot, service)
    code, problem = _diagnose(api, service, backend, _probe(snapshot, api))
    routine = code in _ROUTINE and backend.state != "unknown"
    better = () if routine else (f"The better cure: {CODES[code].cure}",)
    return Finding(
        code=code,
        severity="error",
        object=api.object,
        part="availability",
        message=f"{api.object} fails, so no namespace can be deleted: {problem}.",
        evidence=(*backend.evidence, *_observations(snapshot, api, service)),
        details={"service": str(service), "workloads": [str(each) for each in backend.workloads]},
        fix=Fix(
            safety="routine" if routine else "risky",
            summary="Delete the APIService",
            operation=DeleteObject(api.object, api.metadata.resource_version),
            reversible=True,
            notes=(*better, *comeback_notes(api.metadata)),
            # No `since`: the condition dates the first failure, not the present cause.
        ),
    )


def _diagnose(
    api: ApiService, service: ServiceRef, backend: Backend, probe: Trial
) -> tuple[str, str]:
    condition = api.availability
    if backend.state in _BY_BACKEND:
        return _BY_BACKEND[backend.state], backend.problem
    if backend.state == "unknown" and condition.reason == "ServiceNotFound":
        return "apiservice-service-gone", f"its Service {service} is gone"
    if condition.message.endswith(": 404") or probe.status == 404:
        return "apiservice-version-dropped", f"its backend no longer serves {api.api_version}"
    if blames_certificate(condition.message + probe.message):
        return "apiservice-bad-certificate", "its backend's certificate is not accepted"
    if condition.status == "False" or probe.outcome == "refused":
        return "apiservice-unreachable", f"its backend {service} gives no good answer"
    return "apiservice-stale-discovery", "the server's discovery of it is stale"


def _observations(snapshot: Snapshot, api: ApiService, service: ServiceRef) -> Iterator[str]:
    condition, probe = api.availability, _probe(snapshot, api)
    if condition.status == "False":
        yield f"Available=False ({condition.reason}): {condition.message}"
    if probe.outcome == "refused":
        yield f"a request through the API server gives: {probe.message}"
    siblings = [
        other.name
        for other, its_service in aggregated(snapshot)
        if its_service == service and not _seems_to_fail(snapshot, other)
    ]
    if siblings:
        yield f"the same Service still serves {some(siblings)}"


CHECK = Check(
    name="apiservices",
    summary="Aggregated APIs that fail. One is enough to block the deletion of every namespace.",
    codes=CODES,
    inputs=(API_SERVICES,),
    follow_up=follow_up,
    run=run,
    examined=lambda snapshot: count(len(aggregated(snapshot)), "aggregated API"),
)
