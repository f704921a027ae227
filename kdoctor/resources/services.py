"""Services, and the way that APIServices and webhooks point at them."""

from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.shapes import KubeObject, Present, Shape
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.resources.readiness import PURPOSE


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


class RoutedPort(Shape, frozen=True):
    name: str = ""
    port: int = 0
    target_port: int | str = 0


class _RoutedSpec(Shape, frozen=True):
    type: str = "ClusterIP"
    ports: tuple[RoutedPort, ...] = ()
    selector: dict[str, str] = {}


class _Balancer(Shape, frozen=True):
    ingress: tuple[Present, ...] = ()


class Balanced(Shape, frozen=True):
    load_balancer: _Balancer = _Balancer()


class RoutedService(KubeObject, frozen=True):
    stored_as = "RoutedService"
    spec: _RoutedSpec = _RoutedSpec()
    status: Balanced = Balanced()


def routed_service(snapshot: Snapshot, ref: ObjectRef) -> RoutedService | None:
    query = Objects("services", RoutedService, ref.namespace, ref.name, optional=PURPOSE)
    return next(iter(snapshot.objects(query)), None)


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
