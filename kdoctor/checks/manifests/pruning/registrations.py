"""APIServices and webhooks that the change leaves without their Service."""

from collections.abc import Iterator

from kdoctor.checks.manifests.input.incoming import incoming, incoming_by_key
from kdoctor.checks.manifests.input.placing import Incoming
from kdoctor.checks.manifests.pruning.dropped import is_doomed
from kdoctor.facts.admission.registrations import Registration, registrations, registrations_in
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.apiservices import ApiService
from kdoctor.resources.crds import CONVERSION
from kdoctor.resources.services import SERVICES, ServiceRef, services_by_key
from kdoctor.resources.sweep import listing
from kdoctor.resources.webhooks import WEBHOOK_CONFIGURATIONS, WebhookConfiguration

CODES = {
    "manifest-leaves-registration": Code(
        "The manifests redefine or drop a Service, but lack an APIService or webhook that points "
        "at it. If the new version no longer serves that API or webhook, calls to it fail. "
        "kubectl apply does not remove it.",
        "Delete it as part of the upgrade, unless the new version registers it by itself.",
    ),
    "manifest-service-missing": Code(
        "A conversion webhook, a webhook or an APIService in the manifests points at a Service "
        "that neither exists nor is among them.",
        "Correct the Service's name or namespace, or install what provides it first.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Finding]:
    manifests = incoming_by_key(snapshot)
    for each in registrations(snapshot):
        service, key = manifests.get(each.service.key), each.object.key
        # CRDs are often shipped apart from their controller, and must never be tidied away.
        if (
            service
            and each.part != CONVERSION
            and not (key in manifests or is_doomed(snapshot, key))
        ):
            yield _left_behind(each, service)
    for item in incoming(snapshot):
        for each in _new_registrations(item):
            if _will_be_missing(snapshot, each.service):
                yield _without_service(snapshot, item, each)


def _left_behind(registration: Registration, service: Incoming) -> Finding:
    summary = "Unless the new version still serves it, delete it as part of the upgrade"
    return Finding(
        code="manifest-leaves-registration",
        severity="warning",
        object=registration.object,
        part=f"left:{registration.part}",
        location=service.manifest.location,
        message=f"{registration} may go stale: the manifests redefine its {service.ref}, "
        "but leave it out.",
        evidence=(f"once it is stale, {registration.effect}",),
        fix=Fix.manual(summary),
    )


def _new_registrations(item: Incoming) -> Iterator[Registration]:
    kind, shaped = item.ref.kind, item.manifest.shaped
    shape = WebhookConfiguration if kind in WEBHOOK_CONFIGURATIONS else None
    found = item.crd or (shaped(ApiService) if item.ref.is_api_service else shape and shaped(shape))
    return registrations_in(item.ref, found) if found else iter(())


def _will_be_missing(snapshot: Snapshot, service: ServiceRef) -> bool:
    if service.key in incoming_by_key(snapshot) or not snapshot.has(SERVICES):
        return False
    return service.key not in services_by_key(snapshot) or is_doomed(snapshot, service.key)


def _without_service(snapshot: Snapshot, item: Incoming, registration: Registration) -> Finding:
    blocks, effect = registration.blocks, registration.effect
    if item.crd:  # a chart of CRDs is installed before its controller
        resource = snapshot.discovery.named(item.ref.name)
        has_objects = resource and snapshot.objects(listing(snapshot, resource, None))
        blocks = bool(has_objects) and len(item.crd.spec.versions) > 1
        effect = "its objects become unreadable" if blocks else "no object can be converted"
    service = registration.service
    alike = [
        each.ref("", "Service") for each in snapshot.objects(SERVICES) if service.resembles(each)
    ]
    alike += [
        e.ref for e in incoming(snapshot) if (e.ref.kind, e.ref.name) == ("Service", service.name)
    ]
    return item.finding(
        "manifest-service-missing",
        "error" if blocks else "warning",
        "",
        *([f"it may be meant for {some(dict.fromkeys(map(str, alike)))}"] if alike else []),
        message=f"{registration} points at the Service {service}, which will not exist; "
        f"then {effect}.",
        part=f"service:{registration.part}",
        details=registration.details | {"cause": f"the Service {service}"},
        fix=CODES["manifest-service-missing"].fix,
    )
