"""Which workloads call an API. The server's metric does not say, but their roles and logs do."""

from typing import NamedTuple

from kdoctor.facts.workloads import grants
from kdoctor.facts.workloads.logs import ContainerLog, logs_of
from kdoctor.facts.workloads.workloads import pod_sets
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.snapshot import Snapshot, for_each

_PURPOSE = "which workloads call removed APIs"
_MOST_READ = 10


class Suspect(NamedTuple):
    workload: ObjectRef
    log: ContainerLog | None  # in which its client has printed the server's warning


def suspects(snapshot: Snapshot, resource: Resource, api_version: str) -> list[Suspect]:
    """Those that may use the type, and first those whose own roles name it."""
    ranked = []
    for workload in pod_sets(snapshot, None, _PURPOSE):
        held = [e for e in grants.held_by(snapshot, workload.identity) if e.allows(resource, "")]
        if held and not workload.is_kdoctor:
            is_named = any(
                resource.plural in e.rule.resources for e in held if not e.is_for_viewers
            )
            ranked.append((not is_named, str(workload.ref), workload.ref))
    refs = [ref for *_, ref in sorted(ranked, key=lambda each: each[:2])]

    def read(ref: ObjectRef) -> Suspect:
        logs = logs_of(snapshot, ref)
        warned = f"{api_version} {resource.kind}"
        return Suspect(ref, next((e for e in logs if e.excerpt and warned in e.excerpt.apis), None))

    return for_each(read, refs[:_MOST_READ]) + [Suspect(ref, None) for ref in refs[_MOST_READ:]]
