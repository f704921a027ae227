"""Pods that admission refuses for a fault of the cluster's: a broken policy or a missing class."""

from collections.abc import Iterator
from dataclasses import replace

from kdoctor.checks.controllers.blocked.blockage import Blockage
from kdoctor.checks.controllers.blocked.signs import may_lack_pods
from kdoctor.facts.admission.exemptions import Policy, parameter_of, policy_queries
from kdoctor.facts.admission.records import (
    Record,
    has_made_a_pod_since,
    is_gone,
    last_written,
    recorded_refusals,
    victims,
)
from kdoctor.facts.objects.remarks import remarks_on
from kdoctor.facts.workloads.missing_inputs import exists
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import grouped
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import classify, own_words
from kdoctor.model.snapshot import Snapshot, all_of, where
from kdoctor.model.words import quoted
from kdoctor.resources.failures import CLASSES, RECORDS
from kdoctor.resources.pod_sets import PodSet
from kdoctor.resources.sweep import metadata_of
from kdoctor.resources.webhooks import GROUP

_POLICY = "ValidatingAdmissionPolicy"


def blockages(snapshot: Snapshot) -> list[Blockage]:
    if not may_lack_pods(snapshot):
        return []
    faulty = (e for e in recorded_refusals(snapshot) if e.is_of_a_pod and _culprit(e))
    current = where(lambda each: _is_current(snapshot, each), faulty)
    return all_of(
        (_of_a_policy if culprit.kind == _POLICY else _of_a_class)(snapshot, culprit, records)
        for culprit, records in grouped(current, _culprit).items()
        if culprit
    )


def _is_current(snapshot: Snapshot, record: Record) -> bool:
    """After a rollback, or a change to its template, a ReplicaSet stays and wants no pod."""
    ref, resource = record.about, snapshot.discovery.of(record.about)
    if has_made_a_pod_since(snapshot, record) or is_gone(snapshot, ref):
        return False
    if not (resource and ref.group == "apps"):
        return True
    sets = snapshot.objects(Objects(resource.name, PodSet, ref.namespace, optional=RECORDS))
    return not any(e.name == ref.name and e.spec.replicas == 0 for e in sets)


def _culprit(record: Record) -> ObjectRef | None:
    """A policy that denies a pod as it was meant to is none."""
    refusal = record.failure.refusal
    if refusal.by == "policy" and refusal.has("no-params", "misconfigured", "bad-expression"):
        return ObjectRef(GROUP, _POLICY, None, refusal.name)
    return next((ObjectRef(CLASSES[kind], kind, None, n) for kind, n in refusal.missing), None)


def _of_a_class(snapshot: Snapshot, ref: ObjectRef, records: list[Record]) -> Iterator[Blockage]:
    if exists(snapshot, ref):
        return
    look = snapshot.options.listing(ref)
    cure = Advice(f"Create {ref} again, or take its name out of the pods' templates", look)
    evidence = (f"a pod was refused, says {records[0].told(snapshot)}",)
    yield Blockage(
        object=ref,
        reason="class",
        cause=Cause(f"{ref} does not exist", (cure,), evidence=evidence),
        victims=victims(snapshot, records),
        stops_all=False,
    )


def _of_a_policy(snapshot: Snapshot, ref: ObjectRef, records: list[Record]) -> Iterator[Blockage]:
    latest, refusal = records[0], records[0].failure.refusal
    queries = policy_queries(ref.name, refusal.binding)
    parts = [each for query in queries for each in snapshot.objects(query)]
    if snapshot.has(*queries) and len(parts) < len(queries):
        return
    if any((last_written(each.metadata) or latest.at) > latest.at for each in parts):
        return  # if that has not mended it, the next attempt will tell
    policy, binding = (*parts, Policy(), Policy())[:2]
    if not (cause := _fault(snapshot, ref, policy, binding, latest)):
        return
    texts = (each.text for each in remarks_on(snapshot, latest.about))
    words = next((f": {quoted(own_words(e))}" for e in texts if classify(e).name == ref.name), "")
    # Any other pod that got in since shows that the policy is limited to some.
    pods = metadata_of(snapshot, "pods", RECORDS)
    is_limited = any((each.creation_timestamp or latest.at) > records[-1].at for each in pods)
    hit = victims(snapshot, records)
    yield Blockage(
        object=ref,
        reason="policy",
        cause=replace(cause, evidence=(f"a pod was refused, says {latest.told(snapshot)}{words}",)),
        victims=hit,
        stops_all=len({each.namespace for each in hit}) > 1 and not is_limited,
    )


def _fault(
    snapshot: Snapshot, ref: ObjectRef, policy: Policy, binding: Policy, record: Record
) -> Cause | None:
    """None if what it missed is there by now."""
    refusal, kind = record.failure.refusal, policy.spec.param_kind.kind
    parameter = parameter_of(snapshot, policy, binding, record.about.namespace)
    look = snapshot.options.kubectl("get", ref, "-o", "yaml")
    if refusal.has("no-params"):
        lacked = "its parameter"
        if parameter and parameter.name:
            if exists(snapshot, parameter):
                return None
            lacked += f" {parameter}"
        cure = f"Create {lacked} again, or delete the binding {refusal.binding} if it is not wanted"
        return Cause(f"{ref} refuses pods, since {lacked} is gone", (Advice(cure, look),))
    if kind and not parameter:
        cure = f"Install the CRD of {kind} again, or delete the policy if it is not wanted"
        says = f"{ref} refuses pods, since the kind of its parameter, {kind}, is not served"
        return Cause(says, (Advice(cure, look),))
    fails = "an expression in it fails" if refusal.has("bad-expression") else "it is misconfigured"
    return Cause(f"{ref} refuses pods, since {fails}", (Advice("Correct the policy", look),))
