"""What an eviction destroys: pods that nothing replaces, and data that stays behind."""

import re
from collections import Counter
from collections.abc import Iterator

from kdoctor.facts.workloads.drained import Replicas, draining, evicts, leaving_replicas
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import count, some
from kdoctor.resources.drains import RETRIED_JOBS, DrainVolume, RetriedJob

CODES = {
    "pod-not-replaced": Code(
        "Nothing creates this pod again after a drain: it has no controller, it runs only once, "
        "or its Job has no retry left. `kubectl drain` deletes a pod with no controller only with "
        "--force.",
        "Let it finish first, give it a controller, or save its manifest.",
    ),
    "pod-has-local-data": Code(
        "A drain deletes what is in an emptyDir, and what is in a hostPath stays on the old node. "
        "It is a warning if the volume's name suggests data, and info for scratch space.",
        "Copy the data that you need, or move it to a PersistentVolumeClaim.",
    ),
}
_OF_DATA = re.compile(r"(?i)(data(base|dir)?|(?<![a-z])db|storage|uploads?|persist\w*)(?![a-z])")
_OF_SCRATCH = re.compile(r"(?i)cache|te?mp|scratch|log|conf|cert|sock|run|plugin|meta|istio|shared")


def run(snapshot: Snapshot) -> Iterator[Finding]:
    scratch = []
    for each in leaving_replicas(snapshot):
        if loss := _not_replaced(snapshot, each):
            yield loss
        if data := next((e for e in each.pod.spec.volumes if _holds_data(each, e)), None):
            yield _of_data(each, data)
        elif any(e.empty_dir and not e.empty_dir.medium for e in each.pod.spec.volumes):
            scratch.append(each.ref)
    if scratch := list(dict.fromkeys(scratch)):
        yield Finding(
            code="pod-has-local-data",
            severity="info",
            object=scratch[0],
            part="scratch",
            message=f"A drain empties the emptyDir volumes of {some(scratch, 1)}.",
            evidence=(some(scratch, 50),) if len(scratch) > 1 else (),
            details={"workloads": list(map(str, scratch))},
        )


def _not_replaced(snapshot: Snapshot, each: Replicas) -> Finding | None:
    job = _jobs(snapshot).get(each.controller.uid) if each.controller else None
    by_node = Counter(pod.spec.node_name for pod in each.pods)
    at_once = len(each.pods) if draining(snapshot) else max(by_node.values())
    fix = Fix.manual("Let it finish before its node is drained")
    if each.controller is None:
        says = "has no controller, so a drain stops at it, or deletes it for good"
        manifest = snapshot.options.kubectl("get", each.ref, "-o", "yaml")
        fix = Fix.manual("Give it a controller, or save its manifest to create it again", manifest)
    elif job and job.fails_if_drained(at_once, evicts(snapshot)):
        says = f"fails if a drain evicts {count(at_once, 'pod')} of it, since it would not retry"
    elif not each.is_replaced:
        says = "has a pod that runs only once, and a drain interrupts it"
    else:
        return None
    # Such a pod has probably ended by the time of an upgrade.
    is_passing = bool(job or each.pod.spec.restart_policy == "Never") and not draining(snapshot)
    return Finding(
        code="pod-not-replaced",
        severity="warning",
        minor=is_passing,
        object=each.ref,
        message=f"{each.ref} {says}.",
        evidence=(f"it runs on Node {some(by_node)}",),
        fix=fix,
    )


@derived
def _jobs(snapshot: Snapshot) -> dict[str | None, RetriedJob]:
    return {each.metadata.uid: each for each in snapshot.objects(RETRIED_JOBS)}


def _holds_data(each: Replicas, volume: DrainVolume) -> bool:
    """By its name. A pod that has a claim keeps there what it needs."""
    spec, on_disk = each.pod.spec, volume.empty_dir and not volume.empty_dir.medium
    if not (on_disk or volume.host_path) or spec.restart_policy != "Always":
        return False
    if not _OF_DATA.search(volume.name) or _OF_SCRATCH.search(volume.name):
        return False
    mounts = (mount for container in spec.containers for mount in container.volume_mounts)
    is_written = any(mount.name == volume.name and not mount.read_only for mount in mounts)
    return is_written and not (on_disk and any(e.persistent_volume_claim for e in spec.volumes))


def _of_data(each: Replicas, volume: DrainVolume) -> Finding:
    fate = "an emptyDir, which a drain deletes"
    if volume.host_path:
        fate = f"the node's folder {volume.host_path.path}, which does not move with the pod"
    return Finding(
        code="pod-has-local-data",
        severity="warning",
        minor=not (volume.host_path or each.is_a("apps", "StatefulSet")),
        object=each.ref,
        message=f"{each.ref} keeps its volume {volume.name} in {fate}.",
        details={"volume": volume.name, "cause": "hostPath" if volume.host_path else "emptyDir"},
        fix=CODES["pod-has-local-data"].fix,
    )
