"""What is behind a Service."""

from kdoctor.model.queries import Objects, S
from kdoctor.model.shapes import KubeObject, Named, Shape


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


class Slice(Endpoints, frozen=True):
    stored_as = "Slice"
    ports: tuple[Named, ...] = ()


def slices_of(namespace: str | None, name: str, shape: type[S], optional: str = "") -> Objects[S]:
    """The EndpointSlices of one Service."""
    label = f"kubernetes.io/service-name={name}"
    return Objects(
        "endpointslices.discovery.k8s.io", shape, namespace, labels=label, optional=optional
    )
