"""Conversion webhooks that cannot be answered. Each one hides a whole type."""

from collections.abc import Iterator

from kdoctor.analysis.admission.backends import (
    Backend,
    backend_inputs,
    blames_certificate,
    webhook_fault,
)
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import Probe, Query
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CONVERSION, CRDS, Crd, resource_of
from kdoctor.resources.sweep import listing

CODES = {
    "conversion-webhook-dead": Code(
        "The CRD's conversion webhook cannot be answered. Objects stored in another version than "
        "the one asked for cannot be read, which stalls namespace deletion and garbage collection.",
        "Bring the webhook back, if only until every object is migrated. Setting the strategy to "
        "None is the last resort: it drops, for good, the fields that differ between versions.",
    ),
}


def _converted(snapshot: Snapshot) -> list[Crd]:
    return [crd for crd in snapshot.objects(CRDS) if crd.converts_by_webhook and crd.established]


def _probes(crd: Crd) -> list[Probe]:
    return [Probe(f"{crd.spec.group}/{v}", crd.spec.names.plural) for v in crd.served_versions[1:]]


def follow_up(snapshot: Snapshot) -> Iterator[Query]:
    for crd in _converted(snapshot):
        config = crd.spec.conversion.webhook.client_config
        needed = list(backend_inputs(snapshot, config.service))
        yield from needed
        if crd.served_versions:
            yield listing(snapshot, resource_of(crd), snapshot.options.namespace)
        if snapshot.asked(*needed) and not webhook_fault(snapshot, config):
            yield from _probes(crd)


def run(snapshot: Snapshot) -> Iterator[Finding]:
    for crd in _converted(snapshot):
        config = crd.spec.conversion.webhook.client_config
        failure = next(
            (each for each in _failures(snapshot, crd) if "conversion webhook" in each), ""
        )
        problem = (
            "its certificate is not accepted"
            if blames_certificate(failure)
            else "it gives no good answer"
        )
        fault = webhook_fault(snapshot, config) or (
            Backend("unreachable", problem) if failure else None
        )
        if fault is None:
            continue
        in_use = len({*crd.served_versions, *crd.status.stored_versions}) > 1
        yield Finding(
            code="conversion-webhook-dead",
            severity="error" if in_use or failure else "warning",
            object=crd.object,
            part=CONVERSION,
            reaches_namespace=bool(failure) and crd.spec.scope == "Namespaced",
            message=f"The conversion webhook of {crd.object} cannot be answered: {fault.problem}.",
            evidence=(
                *fault.evidence,
                f"objects may be stored as {', '.join(crd.status.stored_versions)}",
                *([f"listing them gives: {failure}"] if failure else []),
            ),
            details={"service": str(config.service or "") or None},
            fix=Fix(safety="manual", summary=CODES["conversion-webhook-dead"].cure.rstrip(".")),
        )


def _failures(snapshot: Snapshot, crd: Crd) -> Iterator[str]:
    if crd.served_versions:
        yield snapshot.answer(
            listing(snapshot, resource_of(crd), snapshot.options.namespace)
        ).message
    yield from (snapshot.trial(probe).message for probe in _probes(crd) if snapshot.asked(probe))
