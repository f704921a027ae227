"""Registrations that point at a Service of the manifests but are no longer among them."""

from collections.abc import Iterator

from kdoctor.analysis.admission.registrations import Registration, registrations
from kdoctor.analysis.changes.incoming import Incoming, incoming_by_key, release_named_by
from kdoctor.analysis.installations.helm import RELEASE_NAME
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CONVERSION

CODES = {
    "manifest-leaves-registration": Code(
        "The manifests redefine a Service, but lack an APIService or webhook that points at it. "
        "If the new version no longer serves it, it goes stale; kubectl apply does not remove it.",
        "Delete it as part of the upgrade, unless the new version registers it by itself.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    manifests = incoming_by_key(snapshot)
    for registration in registrations(snapshot):
        service = manifests.get(registration.service.key)
        # CRDs are often shipped apart from their controller, and must never be tidied away.
        if service and registration.object.key not in manifests and registration.part != CONVERSION:
            yield _left_behind(snapshot, registration, service)


def _left_behind(snapshot: Snapshot, registration: Registration, service: Incoming) -> Finding:
    marks = registration.metadata.annotations
    release = release_named_by(snapshot, service.manifest)
    pruned = marks.get(RELEASE_NAME, "") == release and "helm.sh/resource-policy" not in marks
    summary = "Unless the new version still serves it, delete it as part of the upgrade"
    return Finding(
        code="manifest-leaves-registration",
        severity="info" if pruned else "warning",
        object=registration.object,
        part=f"left:{registration.part}",
        location=service.manifest.location,
        message=f"{registration} may go stale: the manifests redefine its {service.ref}, "
        "but leave it out.",
        evidence=(
            f"once it is stale, {registration.effect}",
            *(["`helm upgrade` removes it; `kubectl apply` does not"] if pruned else []),
        ),
        fix=None if pruned else Fix(safety="manual", summary=summary),
    )
