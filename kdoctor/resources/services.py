"""Services, and the way that APIServices and webhooks point at them."""

from kdoctor.model.queries import Objects, S
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot, derived


class Port(Shape, frozen=True):
    port: int = 0


class ServiceSpec(Shape, frozen=True):
    type: str = "ClusterIP"
    ports: tuple[Port, ...] = ()
    selector: dict[str, str] = {}


class Service(KubeObject, frozen=True):
    stored_as = "Service"
    spec: ServiceSpec = ServiceSpec()


SERVICES = Objects("services", Service)


@derived
def services_by_key(snapshot: Snapshot) -> dict[Key, Service]:
    return {each.ref("", "Service").key: each for each in snapshot.objects(SERVICES)}


def slices_of(namespace: str | None, name: str, shape: type[S], optional: str = "") -> Objects[S]:
    """The EndpointSlices of one Service."""
    label = f"kubernetes.io/service-name={name}"
    return Objects(
        "endpointslices.discovery.k8s.io", shape, namespace, labels=label, optional=optional
    )


class ServiceRef(Shape, frozen=True):
    namespace: str = ""
    name: str = ""
    port: int = 443

    @property
    def key(self) -> Key:
        return "", "Service", self.namespace, self.name

    @property
    def object(self) -> ObjectRef:
        return ObjectRef(*self.key)

    @property
    def host(self) -> str:
        return f"{self.name}.{self.namespace}.svc"

    def is_(self, service: Service) -> bool:
        return (service.metadata.namespace, service.name) == (self.namespace, self.name)

    def resembles(self, service: Service) -> bool:
        """The same name elsewhere, or here with a release's prefix added or dropped."""
        if service.metadata.namespace != self.namespace:
            return service.name == self.name
        return service.name.endswith(f"-{self.name}") or self.name.endswith(f"-{service.name}")

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class ClientConfig(Shape, frozen=True):
    """A webhook's address. `url` is left out, since it can hold a token."""

    service: ServiceRef | None = None
    ca_bundle: str = ""
