"""Aggregated APIs that fail, told apart by cause."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.facts.admission.backends import (
    NOT_ACCEPTED,
    Backend,
    backend_cause,
    backend_of,
    problem_and_cause,
)
from kdoctor.facts.admission.returning_services import signs_of_return
from kdoctor.facts.installations.owners import may_be_reverted_by
from kdoctor.model.check import Check, Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import Probe
from kdoctor.model.refusal import DryRunResult, classify
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import count, some
from kdoctor.operations import DeleteObject
from kdoctor.resources.apiservices import API_SERVICES, ApiService, aggregated
from kdoctor.resources.services import ServiceRef
from kdoctor.resources.subject import subject_is

AVAILABILITY = "availability"  # the `part` of every finding here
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
        "left its registration, or the Service leads to the wrong process.",
        "If other APIs work on the same Service, delete this APIService only. If none does, first "
        "check the Service's selector and targetPort.",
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
        "Renew the backend's certificate, or put its CA certificate in spec.caBundle.",
    ),
    "apiservice-unreachable": Code(
        "The API server's requests to the backend time out or return an error.",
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


def run(snapshot: Snapshot) -> list[Finding]:
    apis = aggregated(snapshot)
    for_each(lambda each: _probe(snapshot, each[0]), apis)
    failing = (each for each in apis if _seems_to_fail(snapshot, each[0]))
    return for_each(lambda each: _finding(snapshot, *each), failing)


def _probe(snapshot: Snapshot, api: ApiService) -> DryRunResult:
    """`Available` lags, and ignores the certificate. But once it is False, no request gets by."""
    if api.availability.status == "False":
        return DryRunResult("untested")
    return snapshot.trial(Probe(api.api_version))


def _seems_to_fail(snapshot: Snapshot, api: ApiService) -> bool:
    return (
        api.availability.status == "False"
        or api.api_version in snapshot.discovery.failed
        or _probe(snapshot, api).outcome == "refused"
    )


def _finding(snapshot: Snapshot, api: ApiService, service: ServiceRef) -> Finding:
    backend = backend_of(snapshot, service)
    code, problem = _diagnose(api, service, backend, _probe(snapshot, api))
    if code == "apiservice-version-dropped" and not _healthy_siblings(snapshot, service):
        problem = f"port {service.port} of its Service {service} answers 404 for {api.api_version}"
    objections = tuple(_objections(snapshot, api, service, code))
    # While the API is unavailable, the server may take 30 s to notice that it has recovered.
    recheck = api.availability.status == "False" and not backend.problem
    notes = [*objections, *may_be_reverted_by(api.metadata)]
    if recheck:
        notes.append(
            "It is first annotated for a moment, so that the server asks the backend again."
        )
    seen = replace(backend, problem=NOT_ACCEPTED) if code.endswith("certificate") else backend
    if not backend.problem:
        seen = replace(seen, refusal=classify(api.availability.message))
    cause = backend_cause(snapshot, seen, service, api.object, CODES[code].cure)
    return Finding(
        code=code,
        advice=() if code in _ROUTINE else cause.advice,
        severity="error",
        object=api.object,
        part=AVAILABILITY,
        message=f"{api.object} fails, so no namespace can be deleted: "
        f"{problem_and_cause(problem, cause)}.",
        harm="namespaces",
        evidence=(*cause.evidence, *_observations(snapshot, api, service)),
        details={"service": str(service), "workloads": [str(each) for each in backend.workloads]}
        | cause.details,
        fix=Fix(
            safety="risky" if objections else "routine",
            operation=DeleteObject(api.object, api.metadata.resource_version),
            notes=tuple(notes),
            recheck=recheck,
        ),
    )


def _objections(
    snapshot: Snapshot, api: ApiService, service: ServiceRef, code: str
) -> Iterator[str]:
    """What keeps its deletion from being routine."""
    if code not in _ROUTINE:
        yield "Its backend may only need a repair. Deleting the APIService removes its API."
    elif backend_of(snapshot, service).state == "unknown":
        yield (
            f"The Service {service} could not be read, so the only evidence is the "
            "Available condition."
        )
    elif code == "apiservice-service-gone":
        yield from signs_of_return(snapshot, service, api.metadata, [api.spec.group])
    elif not _healthy_siblings(snapshot, service):
        look = snapshot.options.command(
            "kubectl", "describe", "service", service.name, namespace=service.namespace
        )
        yield (
            f"No other API works on this Service, so the wrong process may be answering. Check "
            f"the selector, and the targetPort of port {service.port}: `{look}`."
        )


def _healthy_siblings(snapshot: Snapshot, service: ServiceRef) -> list[str]:
    return [
        other.name
        for other, its_service in aggregated(snapshot)
        if its_service == service and other.availability.status == "True"
        if not _seems_to_fail(snapshot, other)
    ]


def _diagnose(
    api: ApiService, service: ServiceRef, backend: Backend, probe: DryRunResult
) -> tuple[str, str]:
    condition = api.availability
    if backend.state in _BY_BACKEND:
        return _BY_BACKEND[backend.state], backend.problem
    if backend.state == "unknown" and condition.reason == "ServiceNotFound":
        return "apiservice-service-gone", f"its Service {service} is gone"
    # The aggregator's condition has lost only credentials of a known form, and none of its words.
    reported = classify(condition.message)
    if reported.has("backend-404") or probe.status == 404:
        return "apiservice-version-dropped", f"its backend no longer serves {api.api_version}"
    if reported.has("bad-certificate") or probe.refusal.has("bad-certificate"):
        if reported.has("no-tls"):
            return "apiservice-bad-certificate", "its backend offers no certificate"
        return "apiservice-bad-certificate", "its backend's certificate is not accepted"
    if condition.status == "False" or probe.outcome == "refused":
        return "apiservice-unreachable", f"its backend {service} times out or returns an error"
    return "apiservice-stale-discovery", "the server's discovery of it is stale"


def _observations(snapshot: Snapshot, api: ApiService, service: ServiceRef) -> Iterator[str]:
    condition, probe = api.availability, _probe(snapshot, api)
    if condition.status == "False":
        yield f"Available=False ({condition.reason}): {condition.message}"
    if probe.outcome == "refused":
        yield f"a request through the API server gives: {probe.message}"
    if siblings := _healthy_siblings(snapshot, service):
        yield f"the same Service still serves {some(siblings)}"


CHECK = Check(
    name="apiservices",
    summary="Aggregated APIs that fail. One is enough to block the deletion of every namespace.",
    codes=CODES,
    inputs=(API_SERVICES,),
    explains_discovery=True,
    explains=lambda subject: CODES if subject.is_api_service else (),
    run=run,
    examined=lambda snapshot: count(len(aggregated(snapshot)), "aggregated API"),
    rules_out=lambda s, _: ["failing aggregated APIs"] if subject_is(s, "Namespace") else [],
)
