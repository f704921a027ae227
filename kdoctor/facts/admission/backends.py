"""The health of the Service behind an APIService or a webhook, as far as the API shows it."""

import base64
import ssl
from dataclasses import dataclass, field, replace
from typing import Literal

from kdoctor.facts.admission.matching import AdmissionWebhook, fail_closed_webhooks
from kdoctor.facts.admission.target_ports import undeclared_port, unknown_port_name
from kdoctor.facts.workloads.agents import network_plugins
from kdoctor.facts.workloads.complaints import latest_errors
from kdoctor.facts.workloads.health import failure_of, why_down
from kdoctor.facts.workloads.logs import live_pods
from kdoctor.facts.workloads.missing_inputs import absent_among
from kdoctor.facts.workloads.old_secrets import old_certificate
from kdoctor.facts.workloads.workloads import Workload, pod_sets, selected
from kdoctor.model.cause import Cause, logs_command
from kdoctor.model.findings import Advice
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.refusal import Refusal
from kdoctor.model.shapes import Entry, Metadata
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import some
from kdoctor.resources.endpoints import Endpoints, slices_of
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.services import (
    SERVICES,
    ClientConfig,
    ServiceRef,
    routed_service,
    services_by_key,
)

NOT_ACCEPTED = "its certificate is not accepted"
State = Literal[
    "gone", "moved", "wrong-port", "down", "bad-certificate", "unreachable", "up", "unknown"
]


@dataclass(frozen=True)
class Backend:
    state: State
    problem: str = ""  # a clause: "its Service ops/api is gone"
    evidence: tuple[str, ...] = ()
    workloads: tuple[ObjectRef, ...] = ()
    moved_to: ObjectRef | None = None  # the only Service that resembles it
    refusal: Refusal = field(default_factory=Refusal)  # of a call to it


def webhook_fault(snapshot: Snapshot, config: ClientConfig) -> Backend | None:
    """What shows, without calling it, that a webhook cannot answer."""
    backend = backend_of(snapshot, config.service) if config.service else Backend("unknown")
    if backend.problem:
        return backend
    problem = _bundle_problem(snapshot, config.ca_bundle)
    return Backend("bad-certificate", problem) if problem else None


def failed_call(refusal: Refusal) -> Backend:
    """For a webhook that shows no fault until the API server calls it."""
    if refusal.has("bad-certificate"):
        problem = "it offers no certificate" if refusal.has("no-tls") else NOT_ACCEPTED
        return Backend("bad-certificate", problem, refusal=refusal)
    problem = "the API server's call to it times out or returns an error"
    return Backend("unreachable", problem, refusal=refusal)


@derived
def backend_of(snapshot: Snapshot, ref: ServiceRef) -> Backend:
    slices = slices_of(ref.namespace, ref.name, Endpoints)
    snapshot.need(SERVICES, slices)
    if not snapshot.has(SERVICES):
        return Backend("unknown", evidence=("Services could not be read",))
    service = services_by_key(snapshot).get(ref.key)
    if service is None:  # a gateway may drop items from a cluster-wide list
        inside = replace(SERVICES, namespace=ref.namespace, name=ref.name)
        if not snapshot.has(inside):
            return Backend("unknown", evidence=(f"Services in {ref.namespace} could not be read",))
        service = next(filter(ref.is_, snapshot.objects(inside)), None)
    if service is None:
        services = snapshot.objects(SERVICES)
        if lookalikes := [each.ref("", "Service") for each in services if ref.resembles(each)]:
            hint = f"it may have moved: there is {some(lookalikes)}"
            only = lookalikes[0] if len(lookalikes) == 1 else None
            return Backend("moved", f"its Service {ref} is gone", (hint,), moved_to=only)
        return Backend("gone", f"its Service {ref} is gone", (f"Service {ref} does not exist",))
    if service.spec.type == "ExternalName":
        return Backend("up", evidence=(f"Service {ref} is an alias for an outside host",))
    ports = [port.port for port in service.spec.ports]
    if ref.port not in ports:
        offered = f"Service {ref} offers {some(ports, 8) or 'no port'}"
        return Backend("wrong-port", f"its Service {ref} has no port {ref.port}", (offered,))
    queries = slices, Objects("endpoints", Endpoints, ref.namespace, ref.name)
    if any(each.any_ready for query in queries for each in snapshot.objects(query)):
        return Backend("up", evidence=(f"Service {ref} has a ready endpoint",))
    if not snapshot.has(*queries):
        return Backend("unknown", evidence=(f"the endpoints of {ref} could not be read",))
    return _down(snapshot, ref, service.spec.selector)


def _down(snapshot: Snapshot, ref: ServiceRef, selector: dict[str, str]) -> Backend:
    problem = f"its Service {ref} has no ready endpoint"
    if not snapshot.has(*POD_SETS.values()):
        return Backend("down", problem)
    behind = selected(snapshot, ref.namespace, selector)
    evidence = [f"{workload.ref}, behind the Service, {workload.state}" for workload in behind]
    evidence = evidence or ["no workload matches the Service's selector"]
    return Backend("down", problem, tuple(evidence), tuple(each.ref for each in behind))


@derived
def _bundle_problem(snapshot: Snapshot, ca_bundle: str) -> str | None:
    """Why a `caBundle` can vouch for no certificate at all, as a clause."""
    if not ca_bundle:
        return None  # the server then uses its own roots, which we cannot see
    store = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        store.load_verify_locations(cadata=base64.b64decode(ca_bundle).decode("ascii", "ignore"))
    except (ValueError, ssl.SSLError):
        unreadable = store.cert_store_stats()["x509"] == 0
        return "its caBundle holds no certificate" if unreadable else None
    expiries = [str(authority["notAfter"]) for authority in store.get_ca_certs()]
    if len(expiries) < store.cert_store_stats()["x509"]:
        return None  # `ssl` shows no dates for certificates that are not authorities
    last = max(expiries, key=ssl.cert_time_to_seconds)
    expired = ssl.cert_time_to_seconds(last) < snapshot.now.timestamp()
    return f"the certificate in its caBundle expired on {last}" if expired else None


def backend_cause(
    snapshot: Snapshot,
    backend: Backend,
    service: ServiceRef | None,
    registration: ObjectRef,
    cure: str,
) -> Cause:
    """What is wrong with the workload behind it. `cure` holds for any backend in this state."""
    kubectl, summary = snapshot.options.kubectl, cure.removesuffix(".")
    if backend.state == "down" and backend.workloads:
        down = why_down(snapshot, backend.workloads[0])
        return replace(down, evidence=(*down.evidence, *backend.evidence), blocked_by=())
    if backend.state == "gone":
        advice = Advice(summary)
    elif service is None or backend.state in ("moved", "wrong-port"):
        advice = Advice(summary, kubectl("edit" if service else "describe", registration))
    elif backend.state == "down":
        look = kubectl("describe", service.object)
        advice = Advice("Find out what should be behind the Service", look)
    else:
        return _of_a_ready_backend(snapshot, backend, service, summary)
    return Cause(advice=(advice,), evidence=backend.evidence)


def _of_a_ready_backend(
    snapshot: Snapshot, backend: Backend, service: ServiceRef, summary: str
) -> Cause:
    """Why calls to it fail, the surest cause first."""
    if backend.refusal.has("no-tls"):
        cure = "Set its targetPort to the port that serves TLS, or turn on TLS in the backend"
        look = Advice(cure, snapshot.options.kubectl("describe", service.object))
        says = f"{service.object} leads to a port that does not speak TLS"
        return Cause(says, (look,), is_fault=True, evidence=backend.evidence)
    read = Advice(summary, logs_command(snapshot, service.object))
    if backend.problem == NOT_ACCEPTED and (old := _old_certificate(snapshot, service)):
        otherwise = Advice(f"If calls still fail, {summary[0].lower()}{summary[1:]}", read.command)
        return replace(old, advice=(*old.advice, otherwise), evidence=backend.evidence)
    port = _wrong_target_port(snapshot, service) if backend.refusal.has("no-listener") else None
    if port and port.is_fault:
        return replace(port, evidence=backend.evidence)
    if words := _own_words(snapshot, service):
        return replace(words, evidence=(*words.evidence, *backend.evidence), blocked_by=())
    if port:
        return replace(port, advice=(*port.advice, read), evidence=backend.evidence)
    return Cause(advice=(read,), evidence=backend.evidence)


def problem_and_cause(problem: str, cause: Cause) -> str:
    return f"{problem}, and {cause.says}" if cause.says else problem


def _serving(snapshot: Snapshot, ref: ServiceRef) -> list[Workload]:
    service = services_by_key(snapshot).get(ref.key)
    selector = service.spec.selector if service else None
    return selected(snapshot, ref.namespace, selector, "what a failing backend logs")[:1]


def _wrong_target_port(snapshot: Snapshot, ref: ServiceRef) -> Cause | None:
    service = routed_service(snapshot, ref.object)
    if not (service and service.spec.selector):
        return None
    ports = [each for each in service.spec.ports if each.port == ref.port]
    pods = [pod.name for each in _serving(snapshot, ref) for pod in live_pods(snapshot, each.ref)]
    unknown = unknown_port_name(snapshot, ref.object, ports)
    cause = unknown or undeclared_port(snapshot, ref.object, ports, pods)
    leads = "leads nowhere" if unknown else "may lead to the wrong port"
    return cause and replace(cause, says=f"{ref.object} {leads}: {cause.says}")


def _old_certificate(snapshot: Snapshot, ref: ServiceRef) -> Cause | None:
    return next((old_certificate(snapshot, each.ref) for each in _serving(snapshot, ref)), None)


def _own_words(snapshot: Snapshot, ref: ServiceRef) -> Cause | None:
    """What the workloads behind a Service log, where they are ready and calls to them fail."""
    for each in _serving(snapshot, ref):
        failure = failure_of(snapshot, each.ref, True)
        if words := failure.cause if failure else latest_errors(snapshot, each.ref):
            return replace(words, says=f"{each.ref} {words.says}")
    return None


def locked_in(snapshot: Snapshot, hook: AdmissionWebhook) -> list[Workload]:
    """The workloads behind a webhook, if none of them can start a pod while it is down."""
    behind = _behind(snapshot, hook)
    return behind if all(_intercepts(snapshot, hook, each) for each in behind) else []


def inputs_locked_out(
    snapshot: Snapshot, hook: AdmissionWebhook, backend: Backend
) -> list[ObjectRef]:
    """What its backend lacks in order to start, and nobody can create while it is down."""
    causes = (why_down(snapshot, each) for each in backend.workloads[:1])
    needed = (blocker.object for each in causes for blocker in each.blocked_by)

    def is_refused(ref: ObjectRef) -> bool:
        new = Metadata(name=ref.name, namespace=ref.namespace)
        return _refuses_new(snapshot, hook, snapshot.discovery.of(ref), new)

    return list(filter(is_refused, absent_among(snapshot, needed)))


def agents_locked_out(snapshot: Snapshot, hook: AdmissionWebhook) -> list[Workload]:
    """The DaemonSets whose pods a webhook refuses, while its backend waits for a ready node."""
    causes = (why_down(snapshot, each.ref) for each in _behind(snapshot, hook)[:1])
    if not any(blocker.object.kind == "Node" for each in causes for blocker in each.blocked_by):
        return []
    daemons = (each for each in pod_sets(snapshot) if each.ref.kind == "DaemonSet")
    return [
        each
        for each in network_plugins(snapshot) or daemons
        if not (each.ready or live_pods(snapshot, each.ref)) and _intercepts(snapshot, hook, each)
    ]


def _behind(snapshot: Snapshot, hook: AdmissionWebhook) -> list[Workload]:
    """Nothing unless it refuses pods while it is down."""
    pods, ref = snapshot.discovery.named("pods"), hook.webhook.client_config.service
    if not (pods and ref and hook.webhook.fails_closed and hook.webhook.covers(pods, "CREATE")):
        return []
    service = services_by_key(snapshot).get(ref.key)
    return selected(snapshot, ref.namespace, service.spec.selector if service else None)


def _intercepts(snapshot: Snapshot, hook: AdmissionWebhook, workload: Workload) -> bool:
    new = Metadata(namespace=workload.ref.namespace, labels=workload.labels)
    return _refuses_new(snapshot, hook, snapshot.discovery.named("pods"), new)


def _refuses_new(
    snapshot: Snapshot, hook: AdmissionWebhook, kind: Resource | None, new: Metadata
) -> bool:
    return bool(kind and hook in fail_closed_webhooks(snapshot, Entry(kind, new), "CREATE"))
