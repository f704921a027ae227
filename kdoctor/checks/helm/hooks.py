"""The hook that a Helm release waits for, and what of the release still exists."""

from collections.abc import Iterator
from typing import NamedTuple

from kdoctor.facts.installations.helm.releases import object_ref
from kdoctor.facts.objects.remarks import remarks_on, told
from kdoctor.facts.workloads.health import failure_of, why_down
from kdoctor.model.findings import Advice
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.release import Release
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot

_GROUPS = {"Job": "batch", "Pod": ""}  # Helm waits for no other kind of hook


class Hook(NamedTuple):
    ref: ObjectRef
    exists: bool
    failure: str  # empty while it may yet succeed
    evidence: tuple[str, ...]
    advice: tuple[Advice, ...] = ()  # where the cause is known
    obstacle: str = ""  # why its pod cannot start; it begins with the hook's name


def unfinished_hook(snapshot: Snapshot, release: Release) -> Hook | None:
    refs = [
        ObjectRef(_GROUPS[each.kind], each.kind, each.namespace or release.namespace, each.name)
        for each in release.unfinished_hooks
        if each.kind in _GROUPS
    ]
    if not refs and release.status == "uninstalling":  # an older snapshot has only these names
        jobs = [ObjectRef("batch", "Job", release.namespace, name) for name in release.delete_hooks]
        refs = existing(snapshot, jobs)
    if not refs:
        return None
    ref = refs[0]
    if not existing(snapshot, [ref]):
        return Hook(ref, exists=False, failure="", evidence=())
    crash = failure_of(snapshot, ref, True)
    failed = [each for each in remarks_on(snapshot, ref) if "condition Fail" in each.source]
    if not (crash or failed):
        down = why_down(snapshot, ref)
        if down.is_fault:
            return Hook(ref, True, "", down.evidence, down.advice, down.says)
        return Hook(ref, True, "", tuple(filter(None, (down.says, *down.evidence))))
    conditions = [told(each) for each in failed[:1]]
    if not crash:
        return Hook(ref, True, conditions[0], ())
    words, evidence = f"it {crash.cause.says}", (*crash.cause.evidence, *conditions)
    advice = crash.cause.advice if crash.lack else ()
    if failed or ref.kind == "Pod":
        return Hook(ref, True, words, evidence, advice)
    return Hook(ref, True, "", (words, *evidence), advice)


def still_live(snapshot: Snapshot, release: Release) -> list[ObjectRef]:
    refs = (object_ref(snapshot, release, each) for each in release.objects if not each.kept)
    return existing(snapshot, list(refs))


def existing(snapshot: Snapshot, refs: list[ObjectRef]) -> list[ObjectRef]:
    """What cannot be read is taken to exist."""
    queries = dict(_lists(snapshot, refs))
    snapshot.need(*queries.values())
    return [
        ref
        for ref, query in queries.items()
        if not snapshot.has(query) or any(each.name == ref.name for each in snapshot.objects(query))
    ]


def _lists(
    snapshot: Snapshot, refs: list[ObjectRef]
) -> Iterator[tuple[ObjectRef, Objects[KubeObject]]]:
    for ref in refs:
        if resource := snapshot.discovery.of(ref):
            purpose = "which objects of a stuck Helm release exist"
            yield ref, Objects(resource.name, KubeObject, ref.namespace, optional=purpose)
