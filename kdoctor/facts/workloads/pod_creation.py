"""Why a workload's controller cannot create a pod."""

import re
from dataclasses import replace

from kdoctor.facts.objects.remarks import remarks_on
from kdoctor.facts.workloads.missing_inputs import absence, is_absent
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice, Blocker
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import Refusal, classify, own_words
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted
from kdoctor.resources.pod_start import NEEDS
from kdoctor.resources.webhooks import ADMISSION_INPUTS

_PREAMBLE = re.compile(
    r"^(\(combined from similar events\): )?"
    r"(Error creating: |(?i:create) .{0,600}? failed error: )?"
    r'(\w+ "[^"]*" is forbidden: |Internal error occurred: )?'
)
_CONDITION, _EVENT = "condition ReplicaFailure", "Warning Event FailedCreate"
_MAY_BE_MISSING = {
    "serviceaccount": "serviceaccounts",
    "priorityclass": "priorityclasses.scheduling.k8s.io",
    "runtimeclass": "runtimeclasses.node.k8s.io",
}


def why_not_created(snapshot: Snapshot, ref: ObjectRef, by_events: bool = True) -> Cause | None:
    """Events outlast their cause, so they count only `by_events`."""
    sources = (_CONDITION, _EVENT) if by_events else (_CONDITION,)
    said = _last_refusal(snapshot, ref, sources)
    if not said and ref.kind == "Deployment":  # its condition lags behind its ReplicaSet's
        said = next((_last_refusal(snapshot, e, sources) for e in _replica_sets(snapshot, ref)), "")
    return explained(snapshot, ref, said, classify(said)) if said else None


def _last_refusal(snapshot: Snapshot, ref: ObjectRef, sources: tuple[str, ...]) -> str:
    return next((each.text for each in remarks_on(snapshot, ref) if each.source in sources), "")


def _replica_sets(snapshot: Snapshot, ref: ObjectRef) -> list[ObjectRef]:
    """The newest first."""
    sets = snapshot.objects(Objects("replicasets.apps", KubeObject, ref.namespace, optional=NEEDS))
    own = [e for e in sets if any(o.name == ref.name for o in e.metadata.owner_references)]
    own.sort(key=lambda each: snapshot.age_of(each.metadata))
    return [each.ref("apps", "ReplicaSet") for each in own]


def _services_of(snapshot: Snapshot, webhook: str) -> list[Blocker]:
    queries = [replace(each, optional=NEEDS) for each in ADMISSION_INPUTS]
    snapshot.need(*queries)
    hooks = (
        hook for query in queries for each in snapshot.objects(query) for hook in each.webhooks
    )
    services = (hook.client_config.service for hook in hooks if hook.name == webhook)
    return [Blocker(each.object) for each in services if each]


def explained(snapshot: Snapshot, ref: ObjectRef, said: str, refusal: Refusal) -> Cause:
    """Why the server refuses a pod of this workload."""
    said, options = _PREAMBLE.sub("", said), snapshot.options

    def cause(says: str, cure: str, command: str, *blockers: Blocker) -> Cause:
        return Cause(says, (Advice(cure, command),), is_fault=True, blocked_by=blockers)

    describe = options.kubectl("describe", ref)
    if refusal.by == "failed-call":
        says = f"the webhook {refusal.name} cannot be called: {quoted(said.rpartition(': ')[2])}"
        check = options.command("kdoctor", "check", "webhooks")
        return cause(says, "Repair the webhook", check, *_services_of(snapshot, refusal.name))
    if refusal.by in ("webhook", "policy"):
        says = f"the {refusal.by} {refusal.name} denies it: {quoted(own_words(said))}"
        return cause(says, f"Change the pod's template as the {refusal.by} demands", describe)
    if refusal.has("quota"):
        quotas = options.command("kubectl", "describe", "quota", namespace=ref.namespace)
        cure = "Raise the quota, or make the pod's requests and limits fit it"
        return cause(f"a ResourceQuota forbids it: {quoted(said)}", cure, quotas)
    if refusal.has("pod-security"):
        cure = "Make the pod's template meet the level that its namespace enforces"
        # Each broken rule has its details in brackets, and a quote of several would be cut.
        rules = said if said in quoted(said) else re.sub(r" \([^()]*\)", "", said)
        found = cause(f"Pod Security forbids it: {quoted(rules)}", cure, describe)
        return found if rules == said else replace(found, evidence=(said,))
    for kind, name in refusal.missing:
        if resource := snapshot.discovery.named(_MAY_BE_MISSING.get(kind.lower(), "")):
            home = ref.namespace if resource.namespaced else None
            needed = ObjectRef(resource.group, resource.kind, home, name)
            if is_absent(snapshot, needed):
                return absence(snapshot, needed)
            retry = Advice("Wait for its controller to try again, which may take minutes", describe)
            return Cause(f"{needed} was missing at the last attempt", (retry,))
    return cause(f"the server says {quoted(said)}", "Remove the cause of that refusal", describe)
