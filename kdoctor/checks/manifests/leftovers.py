"""Registrations that point at a Service of the manifests but are no longer among them."""

from collections.abc import Iterator

from kdoctor.evidence.incoming import incoming_by_key
from kdoctor.evidence.registrations import registrations
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.snapshot import Snapshot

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
        if service and registration.object.key not in manifests:
            yield Finding(
                code="manifest-leaves-registration",
                severity="warning",
                object=registration.object,
                part=f"left:{registration.part}",
                location=service.manifest.location,
                message=f"{registration} may go stale: the manifests redefine {service.ref}, "
                "which it points at, but do not hold it.",
                evidence=(f"if it does, {registration.effect}",),
                fix=Fix(
                    safety="manual", summary=CODES["manifest-leaves-registration"].cure.rstrip(".")
                ),
            )
