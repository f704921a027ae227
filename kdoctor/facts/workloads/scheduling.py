"""Why a pod has no node. The scheduler says what kind of rule is in the way, but not which one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from kdoctor.facts.workloads.unbound_claims import why_unbound
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Requirement
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import quoted, some
from kdoctor.resources.placement import PLACES, Place, Taint
from kdoctor.resources.pod_health import PodHealth
from kdoctor.resources.pod_start import PodStart, StartSpec

_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")
_OF_HEALTH = "node.kubernetes.io/"  # the taints that stand for a node's conditions
_PREEMPTION = re.compile(r"(?s)\.? +(no new claims to deallocate, )?preemption: .*")
_INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")
_QUANTITY = re.compile(r"([\d.]+(?:[eE][-+]?\d{1,2})?)([numkMGTPE]?|[KMGTPE]i)")
_UNITS = {unit: Decimal(1000) ** (power - 3) for power, unit in enumerate([*"num", "", *"kMGTPE"])}
_UNITS |= {f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)}


def why_unscheduled(snapshot: Snapshot, pod: PodHealth, start: PodStart) -> Cause:
    scheduled = pod.status.condition("PodScheduled")
    look = snapshot.options.kubectl("describe", pod.object)
    if gates := [each.name for each in start.spec.scheduling_gates]:
        find = Advice("Find out why the controller that set the gate has not lifted it", look)
        return Cause(f"it is held by the scheduling gate {some(gates)}", (find,), is_fault=True)
    if scheduled.status != "False":
        name = start.spec.scheduler_name
        run = Advice(f"See that the scheduler {name} is running", look)
        return Cause(f"the scheduler {name} has not looked at it", (run,))
    said = _PREEMPTION.sub("", scheduled.message) or scheduled.reason
    found = claim_fault(snapshot, start) or (start.name and _of_nodes(snapshot, start.spec, said))
    if not found:
        room = Advice("Add a node that suits the pod, or relax what it asks for", look)
        return Cause(f"the scheduler says {quoted(said)}", (room,), is_fault=True)
    evidence = (*found.evidence, f"the scheduler says {quoted(said)}")
    return replace(found, is_fault=True, evidence=evidence)


def claim_fault(snapshot: Snapshot, pod: PodStart) -> Cause | None:
    refs = (ObjectRef("", "PersistentVolumeClaim", pod.metadata.namespace, e) for e in pod.claims)
    causes = for_each(lambda each: why_unbound(snapshot, each), refs)
    return next((each for each in causes if each and each.is_fault), None)


def _of_nodes(snapshot: Snapshot, spec: StartSpec, said: str) -> Cause | None:
    """Each step narrows the nodes, so a control plane's taint is not blamed for a full pool."""
    if not snapshot.has(PLACES):
        return None
    nodes = snapshot.objects(PLACES)
    listing = snapshot.options.command("kubectl", "get", "nodes", "--show-labels")
    if not nodes:
        return Cause("the cluster has no node", (Advice("Add a node", listing),))
    chosen = [node for node in nodes if _is_chosen(spec, node)]
    if not chosen:
        cure = "Add or label such a node, or correct the pod's template"
        return Cause(_unmatched(spec, nodes), (Advice(cure, listing),))
    tolerated = [node for node in chosen if not _barriers(spec, node)]
    if not tolerated:
        return _tainted(snapshot, spec, chosen, len(nodes))
    if short := _INSUFFICIENT.findall(said):
        return _too_small(snapshot, spec, tolerated, short)
    return None


def _is_chosen(spec: StartSpec, node: Place) -> bool:
    terms = spec.affinity.terms
    has_labels = spec.node_selector.items() <= node.metadata.labels.items()
    return has_labels and (not terms or any(each.matches(node) for each in terms))


def _unmatched(spec: StartSpec, nodes: Sequence[Place]) -> str:
    wanted = spec.node_selector.items()
    if not any(wanted <= node.metadata.labels.items() for node in nodes):
        rare = [e for e in wanted if not any(e in node.metadata.labels.items() for node in nodes)]
        labels = " and ".join(f"{key}={value}" for key, value in rare or wanted)
        return f"no node has {labels}, which its nodeSelector asks for"
    terms = (
        " and ".join(map(_spelled, term.match_expressions + term.match_fields))
        for term in spec.affinity.terms
    )
    also = "its nodeSelector and " if wanted else ""
    return f"no node matches {also}its node affinity, {' or '.join(terms)}"


def _spelled(each: Requirement) -> str:
    values = f" ({some(each.values)})" if each.values else ""
    return f"{each.key} {each.operator}{values}"


def _barriers(spec: StartSpec, node: Place) -> list[Taint]:
    taints = dict.fromkeys(
        (*node.spec.taints, _CORDON) if node.spec.unschedulable else node.spec.taints
    )
    return [
        taint
        for taint in taints
        if taint.effect != "PreferNoSchedule"
        if not any(each.tolerates(taint) for each in spec.tolerations)
    ]


def _tainted(snapshot: Snapshot, spec: StartSpec, chosen: list[Place], total: int) -> Cause:
    tally = Counter(taint for node in chosen for taint in _barriers(spec, node))
    # A node's role is meant to keep pods out, so another taint is likelier to be the news.
    taint = min(tally, key=lambda each: (each.key.startswith("node-role."), -tally[each]))
    nodes = [each.ref("", "Node") for each in chosen if taint in _barriers(spec, each)]
    who = str(nodes[0]) if len(nodes) == 1 else f"each of {len(nodes)} nodes"
    evidence = [f"the pod's selector or affinity allows only {some(e.name for e in chosen)}"]
    evidence = evidence if len(chosen) < total else []
    if others := [each for each in tally if each.key != taint.key]:
        evidence.append(f"the pod does not tolerate {some(others)} either")
    kubectl = snapshot.options.kubectl
    if taint == _CORDON:
        lift = Advice(
            f"If the work on {nodes[0]} is over, uncordon it", kubectl("describe", nodes[0])
        )
        return Cause(
            f"{who} is cordoned, and no other node can take it", (lift,), evidence=(*evidence,)
        )
    is_unwell = taint.key.startswith(_OF_HEALTH)
    cure = "Find out who set the taint. Remove it, or give the pod a toleration"
    return Cause(
        f"{who} has the taint {taint}, which the pod does not tolerate",
        (Advice(f"Repair {nodes[0]}" if is_unwell else cure, kubectl("describe", nodes[0])),),
        evidence=tuple(evidence),
        blocked_by=(Blocker(nodes[0]),) if is_unwell else (),
    )


def _too_small(
    snapshot: Snapshot, spec: StartSpec, nodes: list[Place], short: list[str]
) -> Cause | None:
    cure = "Lower the pod's requests, or add a node with room for them"
    advice = (Advice(cure, snapshot.options.command("kubectl", "describe", "nodes")),)
    asked = {name: amount for name in short if (amount := _request(spec, name))}
    for name, amount in asked.items():
        most = max(_amount(node.status.allocatable.get(name, "0")) for node in nodes)
        if amount > most:
            has = f"has more than {_shown(name, most)}" if most else "has any"
            says = f"it requests {_shown(name, amount)} of {name}, and no node for it {has}"
            return Cause(says, advice)
    requests = " and ".join(f"{_shown(name, amount)} of {name}" for name, amount in asked.items())
    return Cause(f"it requests {requests}, and no node has that free", advice) if asked else None


def _request(spec: StartSpec, name: str) -> Decimal:
    """Init containers run one at a time, but for sidecars, which stay."""
    staying = once = Decimal()
    for each in spec.all_containers:
        amount = _amount(each.resources.requests.get(name, "0"))
        if each in spec.init_containers and each.restart_policy != "Always":
            once = max(once, staying + amount)
        else:
            staying += amount
    return max(staying, once)


def _amount(quantity: str) -> Decimal:
    found = _QUANTITY.fullmatch(quantity)
    return Decimal(found[1]) * _UNITS[found[2]] if found else Decimal()


def _shown(name: str, amount: Decimal) -> str:
    is_bytes = name in ("memory", "ephemeral-storage") or name.startswith("hugepages-")
    unit = next((e for e in ("Gi", "Mi") if is_bytes and amount >= _UNITS[e]), "")
    return f"{round(amount / _UNITS[unit], 1 if unit else 3).normalize():f}{unit}"
