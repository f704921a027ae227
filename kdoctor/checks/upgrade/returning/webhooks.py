"""Webhooks that fail closed, and that a drain takes down."""

from collections.abc import Iterator

from kdoctor.checks.upgrade.budgets import are_paced
from kdoctor.checks.upgrade.results import is_clear
from kdoctor.facts.admission.backends import locked_in
from kdoctor.facts.admission.matching import AdmissionWebhook, admission_webhooks
from kdoctor.facts.workloads.drained import (
    draining,
    is_drained,
    knows_the_pods,
    pods_matching,
    workload_ref,
)
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Passed, Result
from kdoctor.model.grouping import grouped
from kdoctor.model.shapes import LabelSelector
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.pod_sets import POD_SETS
from kdoctor.resources.pods import Pod
from kdoctor.resources.services import SERVICES, services_by_key
from kdoctor.resources.webhooks import ADMISSION_INPUTS, Verb

CODES = {
    "webhook-locks-itself-out": Code(
        "The webhook fails closed and intercepts the creation of its own pods. If a drain or a "
        "failure removes all its pods, they cannot be created again. Neither can any other pod "
        "that the webhook intercepts. It is an error if one drain takes them all.",
        "Leave its own namespace or pods out, with a namespaceSelector or an objectSelector.",
    ),
    "webhook-down-in-drain": Code(
        "The webhook fails closed, and one drain evicts all its pods. Until one is ready again, "
        "all that it intercepts is refused. It is a warning if the drain itself needs such "
        "requests, as for new pods, and otherwise info.",
        "Run two replicas on different nodes, with a PodDisruptionBudget.",
    ),
}
_IN_A_DRAIN: dict[str, tuple[str, Verb, str]] = {
    "new pods": ("pods", "CREATE", ""),
    "evictions": ("pods", "CREATE", "eviction"),
    "the removal of stopped pods": ("pods", "DELETE", ""),
    "the scheduling of pods": ("pods", "CREATE", "binding"),
    "changes to nodes": ("nodes", "UPDATE", ""),
    "new nodes": ("nodes", "CREATE", ""),
}


def run(snapshot: Snapshot) -> Iterator[Result]:
    snapshot.need(SERVICES, *ADMISSION_INPUTS)
    hooks = [each for each in admission_webhooks(snapshot) if each.webhook.fails_closed]
    found: list[Finding] = []
    by_service = grouped(hooks, lambda each: each.webhook.client_config.service)
    for those in by_service.values():
        pods = _evicted_together(snapshot, those[0])
        lockouts = [e for hook in those for e in _lockout(snapshot, hook, pods)]
        found += lockouts or ([_outage(snapshot, those, pods)] if pods else [])
    yield from found
    is_known = snapshot.has(SERVICES, *ADMISSION_INPUTS, *POD_SETS.values())
    if hooks and is_known and is_clear(found) and not draining(snapshot):
        checked = count(len(admission_webhooks(snapshot)), "webhook")
        yield Passed(f"No webhook intercepts the creation of its own pods ({checked} checked).")


def _evicted_together(snapshot: Snapshot, hook: AdmissionWebhook) -> list[Pod]:
    """Its ready pods, if one drain takes them all at once."""
    ref = hook.webhook.client_config.service
    service = ref and services_by_key(snapshot).get(ref.key)
    if not (ref and service and service.spec.selector and knows_the_pods(snapshot)):
        return []
    behind = pods_matching(snapshot, ref.namespace, LabelSelector(service.spec.selector))
    pods = [each for each in behind if each.ready and not each.metadata.deletion_timestamp]
    if any(each.stays_in_a_drain for each in pods):
        return []
    nodes = {each.spec.node_name for each in pods}
    is_one_drain = len(nodes) == 1 or draining(snapshot)
    is_taken = "" not in nodes and all(is_drained(snapshot, each) for each in pods)
    return pods if is_one_drain and is_taken and not are_paced(snapshot, pods) else []


def _where(snapshot: Snapshot, pods: list[Pod]) -> str:
    nodes = some(sorted({each.spec.node_name for each in pods}))
    has = "its only ready pod" if len(pods) == 1 else f"all its {len(pods)} ready pods"
    return f"{workload_ref(snapshot, pods[0])} has {has} on Node {nodes}"


def _lockout(snapshot: Snapshot, hook: AdmissionWebhook, pods: list[Pod]) -> Iterator[Finding]:
    if not (behind := locked_in(snapshot, hook)) or (draining(snapshot) and not pods):
        return
    evidence = [
        f"{each.ref} is behind it, with {count(each.replicas, 'replica')}" for each in behind
    ]
    then = "One drain evicts them all, and then" if pods else "If a drain evicts them all,"
    yield Finding(
        code="webhook-locks-itself-out",
        severity="error" if pods else "warning",
        object=hook.configuration,
        part=f"lockout:{hook.webhook.name}",
        message=f"The webhook {hook.webhook.name} in {hook.configuration} intercepts the "
        f"creation of its own pods. {then} none can start again.",
        evidence=(_where(snapshot, pods),) if pods else tuple(evidence),
        details={"webhook": hook.webhook.name},
        fix=CODES["webhook-locks-itself-out"].fix,
    )


def _outage(snapshot: Snapshot, hooks: list[AdmissionWebhook], pods: list[Pod]) -> Finding:
    hit = {
        says: hook
        for says, (name, verb, part) in _IN_A_DRAIN.items()
        for hook in reversed(hooks)
        if (resource := snapshot.discovery.named(name))
        and hook.webhook.covers(resource, verb, part)
    }
    hook = next(iter(hit.values()), hooks[0])
    refused = some(hit) if hit else "what it intercepts"
    return Finding(
        code="webhook-down-in-drain",
        severity="warning" if hit else "info",
        object=hook.configuration,
        part=f"drain:{hook.webhook.name}",
        message=f"The webhook {hook.webhook.name} fails closed, and {_where(snapshot, pods)}. "
        f"While a drain moves that, the server refuses {refused}.",
        details={"webhook": hook.webhook.name},
        fix=CODES["webhook-down-in-drain"].fix if hit else None,
    )
