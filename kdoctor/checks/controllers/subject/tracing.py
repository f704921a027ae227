"""Follow an object that is not ready down to the root cause."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from kdoctor.checks.controllers.subject import custom, relatives
from kdoctor.checks.controllers.subject.ingresses import ingress_trouble
from kdoctor.checks.controllers.subject.services import service_trouble
from kdoctor.checks.controllers.subject.status import (
    FAILED,
    NOT_READY,
    READY,
    State,
    has_pods,
    state_of,
)
from kdoctor.checks.controllers.subject.trouble import LOOK, Follow, Trouble, stating
from kdoctor.facts.objects.remarks import events_about, told
from kdoctor.facts.workloads.health import why_down
from kdoctor.facts.workloads.missing_inputs import absence, is_absent
from kdoctor.facts.workloads.own_pods import has_ended, is_ready, pods_of
from kdoctor.facts.workloads.pod_creation import why_not_created
from kdoctor.facts.workloads.starting import why_not_started
from kdoctor.facts.workloads.unbound_claims import why_unbound
from kdoctor.facts.workloads.users import INGRESSES
from kdoctor.facts.workloads.workloads import SCALED_TO_ZERO
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import distinct
from kdoctor.model.refs import Key, ObjectRef, Resource
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot, derived, for_each, paired
from kdoctor.model.words import quoted
from kdoctor.resources.readiness import Readiness, readiness
from kdoctor.resources.sweep import by_key

_DEEPEST = 6
_MOST_FOLLOWED = 3  # of one object's relatives that are not ready
_SAME_RUN = timedelta(seconds=5)
_REVISION = "controller-revision-hash"
_ROUTES = "gateway.networking.k8s.io"
_MADE = ("Secret", "ConfigMap")
_WITHOUT_STATUS = (*_MADE, "ServiceAccount", "Namespace")


def trouble_with(snapshot: Snapshot, ref: ObjectRef, above: tuple[Key, ...] = ()) -> Trouble | None:
    """None if it is ready, or if nothing that could be read says otherwise."""
    follow = partial(_follow, snapshot, (*above, ref.key))
    resource = _type_with_status(snapshot, ref)
    if resource and resource.name == "services":
        return service_trouble(snapshot, ref, follow)
    if resource and resource.name == INGRESSES:
        return ingress_trouble(snapshot, ref, follow)
    if resource and resource.name == "persistentvolumeclaims":
        cause = why_unbound(snapshot, ref)
        return Trouble(ref, "is not bound", cause, is_idle=not cause.is_fault) if cause else None
    obj = _read(snapshot, ref, alone=not above)
    if resource is None or obj is None:
        return None
    if resource.name == "cronjobs.batch":
        return _of_cron_job(snapshot, ref, obj, follow)
    return _by_status(snapshot, Entry(resource, obj.metadata), obj, follow)


def _type_with_status(snapshot: Snapshot, ref: ObjectRef) -> Resource | None:
    return None if not ref.group and ref.kind in _WITHOUT_STATUS else snapshot.discovery.of(ref)


def _by_status(snapshot: Snapshot, entry: Entry, obj: Readiness, follow: Follow) -> Trouble | None:
    ref, resource = entry.ref, entry.resource
    state = state_of(ref, obj)
    if state is None and not resource.built_in:
        state = custom.unstated(snapshot, entry, obj, follow)
    if state == READY and ref.group == _ROUTES:  # a route's conditions ignore endpoints
        named = relatives.named_by(snapshot, ref, obj.stated.mentions)
        below = follow(each for each in named if each.kind == "Service")
        return below and Trouble(ref, NOT_READY, Cause(f"{ref} {NOT_READY}"), below)
    if state is None or state == READY:
        return None
    if state.is_idle:
        return _idle(snapshot, ref, state.words)
    if has_pods(ref):
        trouble = _of_workload(snapshot, ref, state, follow)
        return _with_stale_pod(snapshot, trouble, obj.stated.revision)
    if resource.built_in:
        return Trouble(ref, state.words, custom.by_own_words(snapshot, ref, state))
    return custom.custom_trouble(snapshot, entry, obj, state, follow)


def _read(snapshot: Snapshot, ref: ObjectRef, alone: bool = False) -> Readiness | None:
    """Relatives come in numbers, so one list serves all of a type."""
    resource = _type_with_status(snapshot, ref)
    if resource is None:
        return None
    name = ref.name if alone or resource.name == "nodes" else None
    return _by_name(snapshot, resource.name, ref.namespace, name).get(ref.name)


@derived
def _by_name(
    snapshot: Snapshot, resource: str, namespace: str | None, name: str | None
) -> dict[str, Readiness]:
    return {each.name: each for each in snapshot.objects(readiness(resource, namespace, name))}


def _follow(
    snapshot: Snapshot, above: tuple[Key, ...], refs: Iterable[ObjectRef]
) -> Trouble | None:
    """The one whose root cause is surest."""
    new = [each for each in distinct(refs, lambda e: e.key) if each.key not in above]
    if len(above) > _DEEPEST:
        return None
    ranked = sorted(paired(lambda each: _odds(snapshot, each), new), key=lambda pair: -pair[1])
    looked = for_each(lambda pair: trouble_with(snapshot, pair[0], above), ranked[:_MOST_FOLLOWED])
    found = [each for each in looked if each]
    return max(found, key=lambda e: (e.chain[-1].cause.is_fault, not e.is_idle), default=None)


def _odds(snapshot: Snapshot, ref: ObjectRef) -> int:
    """By its status alone: 0 if it is ready, 1 if that does not tell, and 2 if it is not."""
    obj = _read(snapshot, ref)
    state = obj and state_of(ref, obj)
    if obj is None or state == READY:
        return 0
    return 2 if state and not state.is_idle else 1


def _idle(snapshot: Snapshot, ref: ObjectRef, state: str) -> Trouble:
    advice = why_down(snapshot, ref).advice if state == SCALED_TO_ZERO else ()
    return Trouble(ref, state, Cause(f"{ref} {state}", advice), is_idle=True)


def _of_workload(snapshot: Snapshot, ref: ObjectRef, state: State, follow: Follow) -> Trouble:
    # An eviction kills the containers, which then look as if they had crashed.
    stopped = why_not_started(snapshot, ref) if state.words == FAILED else None
    down = stopped if stopped and stopped.is_fault else why_down(snapshot, ref)
    own = f"condition {state.condition}"
    remarks = custom.own_words(snapshot, ref, state) if state.condition else []
    said = [*(told(each) for each in remarks if each.source == own), *filter(None, [state.detail])]
    if not down.says:
        look = Advice(LOOK, snapshot.options.kubectl("describe", ref))
        says = stating(ref, state.words, said[0] if said else "")
        return Trouble(ref, state.words, Cause(says, (look,), evidence=tuple(said[1:])))
    # A pod's own condition only lists its containers.
    cause = down if ref.kind == "Pod" else replace(down, evidence=(*down.evidence, *said[:1]))
    below = None
    for needed in (each.object for each in down.blocked_by[:1]):
        if needed.kind in _MADE:
            below = follow(relatives.makers_of(snapshot, needed))
        elif needed.kind == "Service" and is_absent(snapshot, needed):
            below = Trouble(needed, "does not exist", replace(absence(snapshot, needed), advice=()))
        elif needed.kind in ("Service", "Node"):
            below = follow([needed])
    return Trouble(ref, state.words, cause, below)


def _with_stale_pod(snapshot: Snapshot, trouble: Trouble, revision: str) -> Trouble:
    """A StatefulSet waits for a broken pod to be ready before it gives it a mended template."""
    unready = (e for e in pods_of(snapshot, trouble.ref) if not (is_ready(e) or has_ended(e)))
    stale = (e for e in unready if e.metadata.labels.get(_REVISION, revision) != revision)
    if not (revision and trouble.cause.is_fault and (pod := next(stale, None))):
        return trouble
    why = f"Pod {pod.name} has an older template, and is not replaced while it is not ready"
    cure = "If the template has been mended, delete the pod. Its claims stay, and its emptyDir goes"
    cause = replace(
        trouble.cause,
        says=f"{trouble.cause.says}; {why}",
        advice=(Advice(cure, snapshot.options.kubectl("delete", pod.object)),),
    )
    return replace(trouble, cause=cause)


def _of_cron_job(
    snapshot: Snapshot, ref: ObjectRef, obj: Readiness, follow: Follow
) -> Trouble | None:
    if obj.stated.is_paused:
        return _idle(snapshot, ref, "is suspended")
    jobs = relatives.parts_of(snapshot, ref)
    if (last := follow(jobs)) and not last.is_idle:
        return Trouble(ref, "does not work", Cause(f"{last.ref} is its latest Job"), last)
    latest = by_key(snapshot)[jobs[0].key].metadata.creation_timestamp if jobs else None
    for event in events_about(snapshot, ref):
        if latest and event.last_seen and event.last_seen <= latest + _SAME_RUN:
            break
        if event.reason == "FailedCreate" and (refused := why_not_created(snapshot, ref)):
            state = "cannot create a Job"
            return Trouble(ref, state, replace(refused, says=stating(ref, state, refused.says)))
        is_skipped = event.reason == "JobAlreadyActive" and _is_active(snapshot, jobs)
        if event.type == "Warning" or is_skipped:
            state, said = "starts no Job", f"its Event {event.reason} says {quoted(event.message)}"
            look = Advice(LOOK, snapshot.options.kubectl("describe", ref))
            return Trouble(ref, state, Cause(stating(ref, state, said), (look,)))
    return None


def _is_active(snapshot: Snapshot, jobs: list[ObjectRef]) -> bool:
    return any((job := _read(snapshot, each)) and job.stated.counts.get("active") for each in jobs)
