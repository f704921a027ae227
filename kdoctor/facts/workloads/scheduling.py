"""Why a pod has no node. The scheduler says what kind of rule is in the way, but not which one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

from kdoctor.facts.workloads.progress import scaling_for
from kdoctor.facts.workloads.unbound_claims import reach_of, why_unbound
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.quantities import UNITS, quantity
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import quoted, some
from kdoctor.resources.placement import OF_KUBERNETES, Taint
from kdoctor.resources.pod_health import PodHealth
from kdoctor.resources.pod_start import PodStart, StartSpec
from kdoctor.resources.scheduling import NODE_STATES, NodeState

CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")
_NODES = replace(NODE_STATES, optional="which nodes could take a pod")
_PREEMPTION = re.compile(r"(?s)\.? +(no new claims to deallocate, )?preemption: .*")
_LARGEST = Decimal(2**63)
_INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")


def why_unscheduled(snapshot: Snapshot, pod: PodHealth, start: PodStart) -> Cause:
    scheduled = pod.status.condition("PodScheduled")
    look = snapshot.options.kubectl("describe", pod.object)
    if gates := [each.name for each in start.spec.scheduling_gates]:
        find = Advice("Find out why the controller that set the gate has not lifted it", look)
        return Cause(f"it is held by the scheduling gate {some(gates)}", (find,), is_fault=True)
    # A pod whose volume is being made has been looked at, and has no condition to show it.
    found = claim_fault(snapshot, start)
    if scheduled.status != "False":
        name = start.spec.scheduler_name
        run = Advice(f"See that the scheduler {name} is running", look)
        if found:
            waited = snapshot.age_of(pod.metadata)
            return replace(found, is_fault=waited >= snapshot.options.stuck_after)
        return Cause(f"the scheduler {name} has not looked at it", (run,))
    said = _PREEMPTION.sub("", scheduled.message) or scheduled.reason
    of_scheduler = f"the scheduler says {quoted(said)}"
    scaling = None if found else scaling_for(snapshot, pod.object, pod.metadata.creation_timestamp)
    evidence = [f"the autoscaler says {quoted(scaling.words)}"] if scaling else []
    if scaling and scaling.is_under_way:
        wait = Advice("Wait for the new node", look)
        return Cause("an autoscaler is adding one", (wait,), evidence=(*evidence, of_scheduler))
    if found := found or (_of_nodes(snapshot, start, said) if start.name else None):
        return replace(found, is_fault=True, evidence=(*found.evidence, *evidence, of_scheduler))
    room = Advice("Add a node that suits the pod, or relax what it asks for", look)
    return Cause(of_scheduler, (room,), is_fault=True, evidence=tuple(evidence))


def _claims(pod: PodStart) -> list[ObjectRef]:
    return [ObjectRef("", "PersistentVolumeClaim", pod.metadata.namespace, e) for e in pod.claims]


def claim_fault(snapshot: Snapshot, pod: PodStart) -> Cause | None:
    causes = for_each(lambda each: why_unbound(snapshot, each), _claims(pod))
    return next((each for each in causes if each and each.is_fault), None)


def _of_nodes(snapshot: Snapshot, pod: PodStart, said: str) -> Cause | None:
    """Each step narrows the nodes, so a control plane's taint is not blamed for a full pool."""
    if not snapshot.has(_NODES):
        return None
    spec, nodes = pod.spec, snapshot.objects(_NODES)
    listing = snapshot.options.command("kubectl", "get", "nodes", "--show-labels")
    if not nodes:
        return Cause("the cluster has no node", (Advice("Add a node", listing),))
    chosen = [node for node in nodes if spec.chooses(node)]
    if not chosen:
        cure = "Add or label such a node, or correct the pod's template"
        return Cause(unmatched(spec, nodes), (Advice(cure, listing),))
    for claim, reach in for_each(lambda each: (each, reach_of(snapshot, each)), _claims(pod)):
        if not (chosen := [node for node in chosen if reach.allows(node)]):
            says = f"the volume of {claim} needs a node with {reach}, and the pod may use none"
            return Cause(says, (Advice("Add such a node, or bring it back", listing),))
    tolerated = [node for node in chosen if not barriers(spec, node)]
    if not tolerated:
        return _tainted(snapshot, spec, chosen, len(nodes))
    if short := _INSUFFICIENT.findall(said):
        return _too_small(snapshot, spec, tolerated, short)
    return None


def unmatched(spec: StartSpec, nodes: Sequence[NodeState]) -> str:
    wanted = spec.node_selector.items()
    if not any(wanted <= node.metadata.labels.items() for node in nodes):
        rare = [e for e in wanted if not any(e in node.metadata.labels.items() for node in nodes)]
        labels = " and ".join(f"{key}={value}" for key, value in rare or wanted)
        return f"no node has {labels}, which its nodeSelector asks for"
    also = "its nodeSelector and " if wanted else ""
    return f"no node matches {also}its node affinity, {spec.affinity.node_affinity.required}"


def barriers(spec: StartSpec, node: NodeState) -> list[Taint]:
    """Without their times, so that those of several nodes are equal."""
    taints = [Taint(each.key, each.value, each.effect) for each in node.barriers]
    if node.spec.unschedulable and CORDON not in taints:
        taints.append(CORDON)
    return [each for each in taints if not spec.tolerates(each)]


def _tainted(snapshot: Snapshot, spec: StartSpec, chosen: list[NodeState], total: int) -> Cause:
    tally = Counter(taint for node in chosen for taint in barriers(spec, node))
    # A node's role is meant to keep pods out, so another taint is likelier to be the news.
    taint = min(tally, key=lambda each: (each.key.startswith("node-role."), -tally[each]))
    nodes = [each.object for each in chosen if taint in barriers(spec, each)]
    who = str(nodes[0]) if len(nodes) == 1 else f"each of {len(nodes)} nodes"
    evidence = [
        f"the pod's selector, affinity and volumes allow only {some(e.name for e in chosen)}"
    ]
    evidence = evidence if len(chosen) < total else []
    if others := [each for each in tally if each.key != taint.key]:
        evidence.append(f"the pod does not tolerate {some(others)} either")
    kubectl = snapshot.options.kubectl
    if taint == CORDON:
        lift = Advice(
            f"If the work on {nodes[0]} is over, uncordon it", kubectl("describe", nodes[0])
        )
        return Cause(
            f"{who} is cordoned, and no other node can take it", (lift,), evidence=(*evidence,)
        )
    is_unwell = taint.key.startswith(OF_KUBERNETES)
    cure = "Find out who set the taint. Remove it, or give the pod a toleration"
    return Cause(
        f"{who} has the taint {taint}, which the pod does not tolerate",
        (Advice(f"Repair {nodes[0]}" if is_unwell else cure, kubectl("describe", nodes[0])),),
        evidence=tuple(evidence),
        blocked_by=(Blocker(nodes[0]),) if is_unwell else (),
    )


def _too_small(
    snapshot: Snapshot, spec: StartSpec, nodes: list[NodeState], short: list[str]
) -> Cause | None:
    cure = "Lower the pod's requests, or add a node with room for them"
    advice = (Advice(cure, snapshot.options.command("kubectl", "describe", "nodes")),)
    asked = {name: amount for name in short if (amount := request_of(spec, name))}
    for name, amount in asked.items():
        most = max(amount_of(node.status.allocatable.get(name, "0")) for node in nodes)
        if amount > most:
            has = f"has more than {shown_amount(name, most)}" if most else "has any"
            says = f"it requests {shown_amount(name, amount)} of {name}, and no node for it {has}"
            return Cause(says, advice)
    requests = " and ".join(
        f"{shown_amount(name, amount)} of {name}" for name, amount in asked.items()
    )
    return Cause(f"it requests {requests}, and no node has that free", advice) if asked else None


def request_of(spec: StartSpec, name: str, part: str = "requests") -> Decimal:
    """Init containers run one at a time, but for sidecars, which stay."""
    staying = once = Decimal()
    for each in spec.all_containers:
        limit = each.resources.limits.get(name, "0")  # which a template's request defaults to
        amount = amount_of(getattr(each.resources, part).get(name, limit))
        if each in spec.init_containers and each.restart_policy != "Always":
            once = max(once, staying + amount)
        else:
            staying += amount
    of_the_pod = amount_of(getattr(spec.resources, part).get(name, "0"))
    return max(staying, once, of_the_pod) + amount_of(spec.overhead.get(name, "0"))


@lru_cache(1024)
def amount_of(written: str) -> Decimal:
    """An exponent may have any size."""
    return min(quantity(written) or Decimal(), _LARGEST)


def shown_amount(name: str, amount: Decimal) -> str:
    is_bytes = name in ("memory", "ephemeral-storage") or name.startswith("hugepages-")
    unit = next((e for e in ("Gi", "Mi") if is_bytes and amount >= UNITS[e]), "")
    return f"{round(amount / UNITS[unit], 1 if unit else 3).normalize():f}{unit}"
