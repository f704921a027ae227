"""The pods that make `kubectl drain` stop before it evicts anything."""

from collections.abc import Iterator

from kdoctor.facts.workloads.drained import drained_pods, workload_ref
from kdoctor.model.grouping import by_first, grouped
from kdoctor.model.preflight import CommandRefusal, Draining
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.drains import DrainPod, names_of

_DAEMON_SETS = names_of("daemonsets.apps")
# By flag: what is wrong with the pods, and what the flag does to them.
_FLAGS = {
    "--ignore-daemonsets": ("pods of a DaemonSet", "leaves those pods running"),
    "--delete-emptydir-data": ("pods with an emptyDir", "deletes the data in those volumes"),
    "--force": ("pods with no controller", "deletes those pods for good"),
}


def refusals(snapshot: Snapshot, command: Draining) -> Iterator[CommandRefusal]:
    lacking = [
        (pod, flag)
        for pod in drained_pods(snapshot)
        if not pod.finished
        for flag in _lacking(snapshot, command, pod)
    ]
    for node, pairs in grouped(lacking, lambda pair: pair[0].spec.node_name).items():
        by_flag = by_first((flag, workload_ref(snapshot, pod)) for pod, flag in pairs)
        names = {flag: some(dict.fromkeys(refs)) for flag, refs in by_flag.items()}
        has = "; ".join(f"{_FLAGS[flag][0]} ({those})" for flag, those in names.items())
        flags = "; and ".join(f"{flag}, which {_FLAGS[flag][1]}" for flag in by_flag)
        yield CommandRefusal(
            object=ObjectRef("", "Node", None, node),
            message=f"kubectl would cordon Node {node} and then evict nothing, since it has {has}.",
            cure=f"Add {flags}",
        )


def _lacking(snapshot: Snapshot, command: Draining, pod: DrainPod) -> Iterator[str]:
    owner = pod.controller
    is_orphan = owner is None
    if owner and (owner.api_version, owner.kind) == ("apps/v1", "DaemonSet"):
        sets = ((each.metadata.namespace, each.name) for each in snapshot.objects(_DAEMON_SETS))
        is_orphan = snapshot.has(_DAEMON_SETS) and (pod.metadata.namespace, owner.name) not in sets
        if not is_orphan:
            yield from [] if command.ignores_daemon_sets else ["--ignore-daemonsets"]
            return
    has_empty_dir = any(each.empty_dir is not None for each in pod.spec.volumes)
    if has_empty_dir and not command.deletes_empty_dirs:
        yield "--delete-emptydir-data"
    if is_orphan and not command.force:
        yield "--force"
