"""APIServices: the registrations of aggregated APIs."""

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, join_api_version
from kdoctor.model.shapes import Condition, Conditions, KubeObject, Shape
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.services import ServiceRef


class ApiServiceSpec(Shape, frozen=True):
    group: str = ""
    version: str = ""
    service: ServiceRef | None = None


class ApiService(KubeObject, frozen=True):
    stored_as = "ApiService"
    spec: ApiServiceSpec = ApiServiceSpec()
    status: Conditions = Conditions()

    @property
    def object(self) -> ObjectRef:
        return self.ref("apiregistration.k8s.io", "APIService")

    @property
    def api_version(self) -> str:
        return join_api_version(self.spec.group, self.spec.version)

    @property
    def is_built_in(self) -> bool:
        return self.metadata.labels.get("kube-aggregator.kubernetes.io/automanaged") == "onstart"

    @property
    def availability(self) -> Condition:
        return self.status.condition("Available")


API_SERVICES = Objects("apiservices.apiregistration.k8s.io", ApiService)


def failing_apis(snapshot: Snapshot) -> set[str]:
    down = (api for api, _ in aggregated(snapshot) if api.availability.status == "False")
    return {*snapshot.discovery.failed, *(api.api_version for api in down)}


def aggregated(snapshot: Snapshot) -> list[tuple[ApiService, ServiceRef]]:
    """The APIServices that have a backend of their own."""
    return [(api, api.spec.service) for api in snapshot.objects(API_SERVICES) if api.spec.service]
