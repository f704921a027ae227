"""What a running pod was given when it started, and its replacement would no longer find."""

from collections.abc import Iterator
from typing import NamedTuple

from kdoctor.checks.upgrade.returning.successors import next_spec, replaced
from kdoctor.checks.upgrade.sampling import THE_REST
from kdoctor.facts.admission.records import last_written
from kdoctor.facts.workloads.drained import Replicas
from kdoctor.facts.workloads.missing_inputs import Input, absence, input_fault, inputs_of, is_absent
from kdoctor.model.cause import Cause, combined
from kdoctor.model.check import Code
from kdoctor.model.findings import Advice, Finding, Fix, Result, Untested
from kdoctor.model.grouping import distinct
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, all_of, derived
from kdoctor.model.words import count, some
from kdoctor.resources.drains import names_of
from kdoctor.resources.pod_start import PodStart
from kdoctor.resources.pods import claims_in

CODES = {
    "pod-input-gone": Code(
        "The workload's pods run, but a new one would need a Secret, a ConfigMap, a key, a claim, "
        "a ServiceAccount, a PriorityClass or a RuntimeClass that is gone. A missing pull secret "
        "is a warning, since the image may be public.",
        "Create it again before the drain, or take it out of the pod's template.",
    ),
}
_LISTS = {
    "Secret": names_of("secrets"),
    "ConfigMap": names_of("configmaps"),
    "ServiceAccount": names_of("serviceaccounts"),
    "PersistentVolumeClaim": names_of("persistentvolumeclaims"),
    "PriorityClass": names_of("priorityclasses.scheduling.k8s.io"),
    "RuntimeClass": names_of("runtimeclasses.node.k8s.io"),
}
INPUTS = tuple(_LISTS.values())
_MOST_LOOKED_INTO = 100


class _Doubt(NamedTuple):
    pod: PodStart
    needed: Input
    is_listed: bool


def run(snapshot: Snapshot) -> Iterator[Result]:
    doubts = [(each, list(_in_doubt(snapshot, each))) for each in replaced(snapshot)]
    # What is not listed comes before what may only have lost a key.
    doubts.sort(key=lambda pair: (not pair[1], all(each.is_listed for each in pair[1])))
    if rest := sum(bool(those) for _, those in doubts[_MOST_LOOKED_INTO:]):
        says = f"the Secrets and ConfigMaps of {count(rest, 'workload')}, which have changed"
        yield Untested(None, "untested", f"{says} ({THE_REST}).")
    yield from all_of(
        _judged(snapshot, each, those if number < _MOST_LOOKED_INTO else [])
        for number, (each, those) in enumerate(doubts)
    )


def _judged(snapshot: Snapshot, each: Replicas, doubts: list[_Doubt]) -> Iterator[Finding]:
    faults = (_fault(snapshot, doubt) for doubt in doubts)
    causes = all_of([_of_claims(snapshot, each), _unadmitted(snapshot, each), *faults])
    if causes:
        yield _finding(each, combined(*distinct(causes, lambda cause: cause.says)))
    else:
        yield from _of_pull_secrets(snapshot, each)


def _fault(snapshot: Snapshot, doubt: _Doubt) -> Iterator[Cause]:
    if cause := input_fault(snapshot, doubt.pod, doubt.needed):
        yield cause


def lacks_a_class_or_account(snapshot: Snapshot, each: Replicas) -> bool:
    return any(_unadmitted(snapshot, each))


@derived
def _listed(snapshot: Snapshot, kind: str) -> dict[tuple[str | None, str], Metadata] | None:
    if not (snapshot.has(query := _LISTS[kind]) and snapshot.discovery.named(query.resource)):
        return None
    return {(e.metadata.namespace, e.name): e.metadata for e in snapshot.objects(query)}


def _is_gone(snapshot: Snapshot, ref: ObjectRef) -> bool:
    """It may have been created, with its pod, after its list was read."""
    return _is_unlisted(snapshot, ref) and is_absent(snapshot, ref)


def _is_unlisted(snapshot: Snapshot, ref: ObjectRef) -> bool:
    listed = _listed(snapshot, ref.kind)
    return bool(ref.name) and listed is not None and (ref.namespace, ref.name) not in listed


def _in_doubt(snapshot: Snapshot, each: Replicas) -> Iterator[_Doubt]:
    """What the lists lack, and what was written after the pod had read its keys."""
    meta, spec = each.pod.metadata, next_spec(snapshot, each.pod)
    pod = PodStart(meta, spec)
    for needed in inputs_of(pod):
        listed, source = _listed(snapshot, needed.kind), needed.source
        if listed is None or needed.kind == "ServiceAccount":
            continue
        found = listed.get((meta.namespace, source.secret_name or source.name))
        if found is None:
            yield _Doubt(pod, needed, False)
        elif source.keys:
            born, written = meta.creation_timestamp or snapshot.now, last_written(found)
            if spec is not each.pod.spec or not written or written >= born:
                yield _Doubt(pod, needed, True)


def _unadmitted(snapshot: Snapshot, each: Replicas) -> Iterator[Cause]:
    spec = next_spec(snapshot, each.pod)
    account = "" if spec.service_account_name == "default" else spec.service_account_name
    for ref in (
        ObjectRef("", "ServiceAccount", each.ref.namespace, account),
        ObjectRef("scheduling.k8s.io", "PriorityClass", None, spec.priority_class_name),
        ObjectRef("node.k8s.io", "RuntimeClass", None, spec.runtime_class_name),
    ):
        if _is_gone(snapshot, ref):
            yield absence(snapshot, ref)


def _of_claims(snapshot: Snapshot, each: Replicas) -> Iterator[Cause]:
    home, claims = each.ref.namespace, _listed(snapshot, "PersistentVolumeClaim") or {}
    volumes = [one for pod in each.pods for one in next_spec(snapshot, pod).volumes]
    for name in dict.fromkeys(claims_in(volumes)):
        ref = ObjectRef("", "PersistentVolumeClaim", home, name)
        if _is_gone(snapshot, ref):
            yield absence(snapshot, ref)
        elif (meta := claims.get((home, name))) and meta.deletion_timestamp:
            cure = "Copy the data out of the running pod, or set the volume's reclaim policy to "
            advice = Advice(f"{cure}Retain", snapshot.options.kubectl("describe", ref))
            yield Cause(f"{ref} has been deleted, and goes as soon as its pod does", (advice,))


def _finding(each: Replicas, cause: Cause) -> Finding:
    return Finding(
        code="pod-input-gone",
        severity="error",
        object=each.ref,
        message=f"{each.ref} runs, but a new pod would not start as the old one did: {cause.says}.",
        evidence=cause.evidence,
        details=cause.details,
        fix=cause.manual_fix(),
    )


def _of_pull_secrets(snapshot: Snapshot, each: Replicas) -> Iterator[Finding]:
    names = next_spec(snapshot, each.pod).image_pull_secrets
    refs = [ObjectRef("", "Secret", each.ref.namespace, one.name) for one in names]
    if refs and all(_is_unlisted(snapshot, ref) for ref in refs):
        yield Finding(
            code="pod-input-gone",
            severity="warning",
            minor=True,
            object=each.ref,
            message=f"{each.ref} names the pull secret {some(e.name for e in refs)}, which does "
            "not exist, so another node may be unable to pull its images.",
            fix=Fix.manual("Create the Secret, unless the images need no login"),
        )
