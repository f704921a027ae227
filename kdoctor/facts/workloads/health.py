"""Why a workload is not ready, and the first thing to do about it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kdoctor.facts.objects.remarks import remarks_on, told
from kdoctor.facts.workloads.workloads import SCALED_TO_ZERO, Workload, pod_sets
from kdoctor.model.cause import Cause, logs_command
from kdoctor.model.findings import Advice
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived
from kdoctor.model.words import quoted
from kdoctor.resources.pod_health import PodHealth, pod_health

CRASHES = "crashes"  # the `part` of a finding about a workload that does
_TELLS = re.compile(r"(?i)error|fatal|panic|fail|unable")
_STARTING = ("ContainerCreating", "PodInitializing", "")


class Crash(NamedTuple):
    pod: PodHealth
    container: str
    message: str  # the termination message, which may be the end of the log
    ending: str  # `exit code 1`
    was_restarted: bool


def crashes(pod: PodHealth) -> Iterator[Crash]:
    for container in pod.containers:
        if crash := container.crash:
            is_telling = crash.reason not in ("", "Error")
            ending = crash.reason if is_telling else f"exit code {crash.exit_code}"
            was_restarted = container.last_state.terminated is not None
            yield Crash(pod, container.name, crash.message, ending, was_restarted)


def crash_logs(snapshot: Snapshot, crash: Crash) -> str:
    earlier = ["--previous"] if crash.was_restarted else []
    return snapshot.options.kubectl("logs", crash.pod.object, "-c", crash.container, *earlier)


def termination_summary(crash: Crash) -> str:
    lines = [line for line in crash.message.splitlines() if line.strip()]
    telling = [line for line in lines if _TELLS.search(line)] or lines
    return f"{crash.ending}: {quoted(telling[-1])}" if telling else crash.ending


@derived
def why_down(snapshot: Snapshot, ref: ObjectRef) -> Cause:
    def cause(says: str, summary: str, command: str) -> Cause:
        return Cause(says and f"{ref} {says}", (Advice(summary, command),))

    kubectl = snapshot.options.kubectl
    own = next((each for each in pod_sets(snapshot) if each.ref == ref), None)
    if own and own.state == SCALED_TO_ZERO:
        start = f"Start {ref}, unless it was stopped on purpose"
        return cause("", start, kubectl("scale", ref, "--replicas=1"))
    pods = _pods_of(snapshot, ref, own)
    if crash := next((each for pod in pods for each in crashes(pod)), None):
        says = f"crashes with {termination_summary(crash)}"
        return cause(says, f"Fix the crash of {ref}", crash_logs(snapshot, crash))
    for pod in pods:
        if why := _why_not_started(pod):
            look = kubectl("describe", pod.object)
            return cause(f"cannot start: {why}", f"Get {ref} started", look)
    if own and own.ready:
        behind = f"Find out why the Service does not reach {ref}, which is ready"
        return cause("", behind, kubectl("describe", ref))
    if pods:
        return cause("", f"Find out why {ref} is not ready", logs_command(snapshot, ref))
    refused = [each for each in remarks_on(snapshot, ref) if "Fail" in each.source]
    says = f"has no pod, and {told(refused[0])}" if refused else ""
    return cause(says, f"Find out why {ref} is not running", kubectl("describe", ref))


def _pods_of(snapshot: Snapshot, ref: ObjectRef, own: Workload | None) -> list[PodHealth]:
    pods = snapshot.objects(pod_health(ref.namespace))
    if own:
        return [pod for pod in pods if own.has_pod(pod.object, pod.metadata.labels)]
    return [pod for pod in pods if ref.key == pod.object.key]


def _why_not_started(pod: PodHealth) -> str:
    if (scheduled := pod.status.condition("PodScheduled")).status == "False":
        return quoted(scheduled.message or scheduled.reason)
    waits = (each.state.waiting for each in pod.containers)
    stuck = (each for each in waits if each and each.reason not in _STARTING)
    return next((f"{each.reason} {quoted(each.message)}".removesuffix(' ""') for each in stuck), "")
