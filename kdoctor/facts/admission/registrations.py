"""Everything that makes the API server call a Service, and so must not outlive it."""

from collections.abc import Iterator
from dataclasses import dataclass

from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.apiservices import API_SERVICES, ApiService
from kdoctor.resources.crds import CONVERSION, CRDS, Crd
from kdoctor.resources.services import ServiceRef
from kdoctor.resources.webhooks import (
    ADMISSION_INPUTS,
    GROUP,
    WEBHOOK_CONFIGURATIONS,
    WebhookConfiguration,
)

REGISTRATION_INPUTS = (API_SERVICES, CRDS, *ADMISSION_INPUTS)


@dataclass(frozen=True)
class Registration:
    object: ObjectRef
    metadata: Metadata
    part: str  # the webhook, or nothing for an APIService
    service: ServiceRef
    effect: str  # of going stale
    blocks: bool = True

    @property
    def details(self) -> dict[str, str]:
        is_admission = self.part and not self.object.is_crd
        return {"service": str(self.service)} | ({"webhook": self.part} if is_admission else {})

    def __str__(self) -> str:
        return f"The {self.part} webhook of {self.object}" if self.part else str(self.object)


def registrations(snapshot: Snapshot) -> Iterator[Registration]:
    for api in snapshot.objects(API_SERVICES):
        yield from registrations_in(api.object, api)
    for kind, query in WEBHOOK_CONFIGURATIONS.items():
        for each in snapshot.objects(query):
            yield from registrations_in(each.ref(GROUP, kind), each)
    for crd in snapshot.objects(CRDS):
        yield from registrations_in(crd.object, crd)


def registrations_in(ref: ObjectRef, obj: KubeObject) -> Iterator[Registration]:
    meta = obj.metadata
    if isinstance(obj, ApiService) and obj.spec.service:
        yield Registration(ref, meta, "", obj.spec.service, "no namespace can be deleted")
    if isinstance(obj, Crd) and (service := obj.spec.conversion.webhook.client_config.service):
        yield Registration(ref, meta, CONVERSION, service, "its objects may become unreadable")
    for hook in obj.webhooks if isinstance(obj, WebhookConfiguration) else ():
        if service := hook.client_config.service:
            yield Registration(ref, meta, hook.name, service, hook.if_dead, hook.fails_closed)
