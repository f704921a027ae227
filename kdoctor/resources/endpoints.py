"""The endpoints of a Service."""

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.resources.services import ServiceRef


class Readiness(Shape, frozen=True):
    ready: bool = True


class Endpoint(Shape, frozen=True):
    conditions: Readiness = Readiness()


class Address(Shape, frozen=True):
    ip: str = ""


class Subset(Shape, frozen=True):
    addresses: tuple[Address, ...] = ()


class Endpoints(KubeObject, frozen=True):
    """An EndpointSlice, or the older Endpoints."""

    stored_as = "Endpoints"
    endpoints: tuple[Endpoint, ...] = ()
    subsets: tuple[Subset, ...] = ()

    @property
    def any_ready(self) -> bool:
        return any(each.conditions.ready for each in self.endpoints) or any(
            subset.addresses for subset in self.subsets
        )


def endpoint_queries(ref: ServiceRef) -> list[Objects[Endpoints]]:
    label = f"kubernetes.io/service-name={ref.name}"
    return [
        Objects("endpointslices.discovery.k8s.io", Endpoints, ref.namespace, labels=label),
        Objects("endpoints", Endpoints, ref.namespace, ref.name),
    ]
