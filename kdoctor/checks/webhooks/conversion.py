"""Conversion webhooks that cannot be answered. Each one hides a whole type."""

from collections.abc import Iterator

from kdoctor.analysis.admission.backends import Backend, blames_certificate, webhook_fault
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.queries import Probe
from kdoctor.model.snapshot import Snapshot, all_of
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


def run(snapshot: Snapshot) -> Iterator[Finding]:
    converted = (crd for crd in snapshot.objects(CRDS) if crd.converts_by_webhook)
    yield from all_of(_dead_converter(snapshot, crd) for crd in converted if crd.established)


def _dead_converter(snapshot: Snapshot, crd: Crd) -> Iterator[Finding]:
    config = crd.spec.conversion.webhook.client_config
    fault = webhook_fault(snapshot, config)
    failure = _failure(snapshot, crd, probe=fault is None)
    if blames_certificate(failure):
        fault = fault or Backend("bad-certificate", "its certificate is not accepted")
    elif failure:
        fault = fault or Backend("unreachable", "it gives no good answer")
    if fault is None:
        return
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
        fix=CODES["conversion-webhook-dead"].fix,
    )


def _failure(snapshot: Snapshot, crd: Crd, probe: bool) -> str:
    """What the server says of the webhook when it lists the objects, at one version or at all."""
    if not crd.served_versions:
        return ""
    stored = listing(snapshot, resource_of(crd), snapshot.options.namespace)
    others = crd.served_versions[1:] if probe else ()
    probes = [Probe(f"{crd.spec.group}/{version}", crd.spec.names.plural) for version in others]
    snapshot.need(stored, *probes)
    said = [snapshot.answer(stored).message, *(snapshot.trial(each).message for each in probes)]
    return next((each for each in said if "conversion webhook" in each), "")
