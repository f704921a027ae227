"""Everything that makes the API server call a Service, and so must not outlive it."""

from collections.abc import Iterator
from dataclasses import dataclass

from kdoctor.analysis.admission.matching import admission_webhooks
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.apiservices import API_SERVICES, aggregated
from kdoctor.resources.crds import CONVERSION, CRDS
from kdoctor.resources.services import ServiceRef
from kdoctor.resources.webhooks import ADMISSION_INPUTS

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
    for api, backend in aggregated(snapshot):
        yield Registration(api.object, api.metadata, "", backend, "no namespace can be deleted")
    for hook in admission_webhooks(snapshot):
        name, closed = hook.webhook.name, hook.webhook.fails_closed
        if service := hook.webhook.client_config.service:
            effect = f"all that it intercepts {'is refused' if closed else 'passes unchecked'}"
            yield Registration(hook.configuration, hook.metadata, name, service, effect, closed)
    for crd in snapshot.objects(CRDS):
        if service := crd.spec.conversion.webhook.client_config.service:
            effect = "its objects may become unreadable"
            yield Registration(crd.object, crd.metadata, CONVERSION, service, effect)
