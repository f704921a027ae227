"""Why an Ingress serves nothing. It has no conditions, so all that it names is looked up."""

from collections.abc import Iterator

from kdoctor.checks.controllers.subject.ingress_controllers import by_its_controller
from kdoctor.checks.controllers.subject.relatives import makers_of
from kdoctor.checks.controllers.subject.status import NOT_READY
from kdoctor.checks.controllers.subject.trouble import Follow, Trouble, stating
from kdoctor.facts.objects.remarks import remarks_on, told
from kdoctor.facts.workloads.missing_inputs import absence, absent_among
from kdoctor.facts.workloads.users import INGRESSES
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import some
from kdoctor.resources.readiness import PURPOSE
from kdoctor.resources.services import Balanced, routed_service

_NO_ADDRESS = "has no address"
_OLD_CLASS = "kubernetes.io/ingress.class"
_AN_ACTION = "use-annotation"  # as a port's name: the backend is a redirect or the like


class _Port(Shape, frozen=True):
    name: str = ""
    number: int = 0


class _Target(Shape, frozen=True):
    name: str = ""
    port: _Port = _Port()


class _Backend(Shape, frozen=True):
    service: _Target | None = None


class _Path(Shape, frozen=True):
    backend: _Backend = _Backend()


class _Http(Shape, frozen=True):
    paths: tuple[_Path, ...] = ()


class _Rule(Shape, frozen=True):
    http: _Http = _Http()


class _Tls(Shape, frozen=True):
    secret_name: str = ""


class _Spec(Shape, frozen=True):
    ingress_class_name: str = ""
    default_backend: _Backend = _Backend()
    rules: tuple[_Rule, ...] = ()
    tls: tuple[_Tls, ...] = ()

    @property
    def targets(self) -> list[_Target]:
        backends = (path.backend for rule in self.rules for path in rule.http.paths)
        services = (each.service for each in (*backends, self.default_backend))
        return [each for each in dict.fromkeys(services) if each and each.port.name != _AN_ACTION]


class RoutedIngress(KubeObject, frozen=True):
    stored_as = "RoutedIngress"
    spec: _Spec = _Spec()
    status: Balanced = Balanced()


def ingress_trouble(snapshot: Snapshot, ref: ObjectRef, follow: Follow) -> Trouble | None:
    query = Objects(INGRESSES, RoutedIngress, ref.namespace, ref.name, optional=PURPOSE)
    found = (
        e for ingress in snapshot.objects(query) for e in _troubles(snapshot, ref, ingress, follow)
    )
    return next(found, None)


def _troubles(
    snapshot: Snapshot, ref: ObjectRef, ingress: RoutedIngress, follow: Follow
) -> Iterator[Trouble]:
    """The surest first."""

    def because(below: Trouble, state: str = NOT_READY) -> Trouble:
        return Trouble(ref, state, Cause(f"{ref} {state}"), below)

    def missing(refs: list[ObjectRef]) -> Iterator[Trouble]:
        for each in absent_among(snapshot, refs):
            maker = follow(makers_of(snapshot, each)) if each.kind == "Secret" else None
            yield Trouble(each, "does not exist", absence(snapshot, each), maker)

    spec, home = ingress.spec, ref.namespace
    services = [ObjectRef("", "Service", home, each.name) for each in spec.targets]
    yield from map(because, missing(services))
    ports = for_each(
        lambda pair: _wrong_port(snapshot, ref, *pair), zip(services, spec.targets, strict=True)
    )
    yield from filter(None, ports)
    if below := follow(services):
        yield because(below)
    has_address = bool(ingress.status.load_balancer.ingress)
    # Some controllers go by the name alone, so an address outranks a missing class.
    if spec.ingress_class_name and not has_address:
        named = ObjectRef("networking.k8s.io", "IngressClass", None, spec.ingress_class_name)
        yield from (because(each, _NO_ADDRESS) for each in missing([named]))
    secrets = [ObjectRef("", "Secret", home, e.secret_name) for e in spec.tls if e.secret_name]
    yield from (because(each, "has no certificate") for each in missing(secrets))
    unaddressed = None if has_address else _without_address(snapshot, ref, ingress)
    if unaddressed and unaddressed.cause.is_fault:
        yield unaddressed
    class_name = spec.ingress_class_name or ingress.metadata.annotations.get(_OLD_CLASS)
    subject = snapshot.options.inquiry.subject
    # A mere doubt must not count against an object that owns or names the Ingress.
    if class_name and subject and subject.key == ref.key:
        yield from by_its_controller(snapshot, ref, class_name, follow, unaddressed)
    if unaddressed:
        yield unaddressed


def _wrong_port(
    snapshot: Snapshot, ref: ObjectRef, service: ObjectRef, target: _Target
) -> Trouble | None:
    found, wanted = routed_service(snapshot, service), target.port.name or target.port.number
    ports = found.spec.ports if found and found.spec.type != "ExternalName" else ()
    if not ports or any(wanted in (each.name, each.port) for each in ports):
        return None
    has = some(f"{each.port} ({each.name})" if each.name else each.port for each in ports)
    cure = Advice("Correct the port in its backend", snapshot.options.kubectl("describe", ref))
    says = stating(ref, NOT_READY, f"{service} has no port {wanted}, only {has}")
    return Trouble(ref, NOT_READY, Cause(says, (cure,), is_fault=True))


def _without_address(snapshot: Snapshot, ref: ObjectRef, ingress: RoutedIngress) -> Trouble:
    """No fault by itself, since some controllers publish none."""
    options = snapshot.options
    if failure := next((each for each in remarks_on(snapshot, ref) if each.failing), None):
        cure = Advice("Fix what it reports", options.kubectl("describe", ref))
        cause = Cause(stating(ref, _NO_ADDRESS, told(failure)), (cure,), is_fault=True)
        return Trouble(ref, _NO_ADDRESS, cause)
    why = "no controller has published one"
    summary = "See that the controller of its class runs, and publishes addresses"
    if not (ingress.spec.ingress_class_name or _OLD_CLASS in ingress.metadata.annotations):
        why, summary = f"it names no IngressClass, and {why}", "Set its ingressClassName"
    cure = Advice(summary, options.command("kubectl", "get", "ingressclasses"))
    return Trouble(ref, _NO_ADDRESS, Cause(stating(ref, _NO_ADDRESS, why), (cure,)))
