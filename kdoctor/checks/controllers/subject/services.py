"""Why a Service leads nowhere."""

import re
from dataclasses import replace

from kdoctor.checks.controllers.subject.relatives import selected_by, workload_above
from kdoctor.checks.controllers.subject.trouble import Follow, Trouble, stating
from kdoctor.facts.admission.target_ports import undeclared_port, unknown_port_name
from kdoctor.facts.objects.remarks import remarks_on, told
from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import LabelSelector
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.crds import CRDS
from kdoctor.resources.endpoints import Endpoints, Slice, slices_of
from kdoctor.resources.readiness import PURPOSE
from kdoctor.resources.services import routed_service
from kdoctor.resources.sweep import listing

_NO_ENDPOINT = "has no ready endpoint"
_OUT_OF_ADDRESSES = re.compile(r"(?i)allocat|no available|pool")


def service_trouble(snapshot: Snapshot, ref: ObjectRef, follow: Follow) -> Trouble | None:
    slices = slices_of(ref.namespace, ref.name, Slice, PURPOSE)
    older = Objects("endpoints", Endpoints, ref.namespace, ref.name, optional=PURPOSE)
    snapshot.need(slices, older)
    service = routed_service(snapshot, ref)
    was_read = snapshot.has(slices) or snapshot.has(older)
    if not was_read or service is None or service.spec.type == "ExternalName":
        return None
    if not any(each.any_ready for each in (*snapshot.objects(slices), *snapshot.objects(older))):
        return _without_endpoints(snapshot, ref, service.spec.selector, follow)
    ports, selector = service.spec.ports, service.spec.selector
    if selector and (unknown := unknown_port_name(snapshot, ref, ports)):
        return _trouble(ref, _NO_ENDPOINT, unknown)
    if service.spec.type == "LoadBalancer" and not service.status.load_balancer.ingress:
        failures = (told(each) for each in remarks_on(snapshot, ref) if each.failing)
        why, cure = next(failures, ""), "Fix what its controller reports"
        if not why:
            why = "no controller has given it a load balancer"
            cure = "See that the cluster has a controller for load balancers, and that it works"
        elif _OUT_OF_ADDRESSES.search(why) and (unset := _unconfigured(snapshot)):
            why, cure = f"{why}, and {unset[0]}", unset[1]
        return _fault(snapshot, ref, "has no external address", why, cure)
    pods = selected_by(snapshot, ref, LabelSelector(selector) if selector else None)
    undeclared = undeclared_port(snapshot, ref, ports, [each.ref.name for each in pods])
    return _trouble(ref, "may lead to the wrong port", undeclared) if undeclared else None


def _unconfigured(snapshot: Snapshot) -> tuple[str, str] | None:
    """A clause and a cure, if what assigns addresses has no object of any of its own types."""
    snapshot.need(replace(CRDS, optional=PURPOSE))
    for workload in pod_sets(snapshot, None, PURPOSE):
        rights = grants.own_rights(snapshot, workload.identity)
        if not any(each.writes and "services/status" in each.rule.resources for each in rights):
            continue
        own = [
            each
            for each in snapshot.discovery.resources
            if each.custom
            and any(e.allows(each) and each.group in e.rule.api_groups for e in rights)
        ]
        queries = [replace(listing(snapshot, each, None), optional=PURPOSE) for each in own]
        if own and snapshot.has(*queries) and not any(map(snapshot.objects, queries)):
            kinds = some((each.kind for each in own), 8)
            return (
                f"{workload.ref}, which assigns addresses, has no object of its own types",
                f"Configure it with the objects that it reads: {kinds}",
            )
    return None


def _without_endpoints(
    snapshot: Snapshot, ref: ObjectRef, selector: dict[str, str], follow: Follow
) -> Trouble:
    if not selector:
        why = "it has no selector, and nothing has written its endpoints"
        return _fault(snapshot, ref, _NO_ENDPOINT, why, "Find out what should be behind it")
    nearby = [each for each in pod_sets(snapshot, ref.namespace, PURPOSE) if not each.batch]
    pods = selected_by(snapshot, ref, LabelSelector(selector))
    behind = [each.ref for each in nearby if selector.items() <= each.labels.items()]
    behind += (workload_above(snapshot, each) for each in pods)
    if below := follow(behind):
        return Trouble(ref, _NO_ENDPOINT, Cause(f"{ref} {_NO_ENDPOINT}"), below)
    # The pod of a Job that has succeeded stays, and is no endpoint.
    if serving := [each for each in behind if each.kind != "Job"]:
        why = f"it selects {serving[0]}, which Kubernetes has not listed as an endpoint"
        return _fault(snapshot, ref, _NO_ENDPOINT, why, "See that kube-controller-manager runs")
    labels = ",".join(f"{key}={value}" for key, value in selector.items())
    alike = sorted(
        (
            each
            for each in nearby
            if each.ref.name == ref.name or each.labels.items() & selector.items()
        ),
        key=lambda each: (-len(each.labels.items() & selector.items()), each.ref.name != ref.name),
    )
    near_misses = [
        f"the pods of {each.ref} have "
        + (f"{key}={each.labels[key]}" if key in each.labels else f"no label {key}")
        for each in alike[:1]
        for key, value in selector.items()
        if each.labels.get(key) != value
    ]
    why = f"its selector {labels} matches {f'only the pods of {behind[0]}' if behind else 'no pod'}"
    cure = "Correct the selector, or deploy its pods"
    return _fault(snapshot, ref, _NO_ENDPOINT, why, cure, *near_misses)


def _fault(
    snapshot: Snapshot, ref: ObjectRef, state: str, why: str, cure: str, *evidence: str
) -> Trouble:
    advice = (Advice(cure, snapshot.options.kubectl("describe", ref)),)
    return _trouble(ref, state, Cause(why, advice, is_fault=True, evidence=evidence))


def _trouble(ref: ObjectRef, state: str, why: Cause) -> Trouble:
    return Trouble(ref, state, replace(why, says=stating(ref, state, why.says)))
