"""What keeps a pod from being ready once its containers can run."""

from datetime import datetime

from kdoctor.facts.workloads import probes
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted, show_duration, some
from kdoctor.resources.pod_health import PodHealth
from kdoctor.resources.pod_start import PodStart


def why_unready(snapshot: Snapshot, pod: PodHealth, start: PodStart) -> Cause | None:
    for init in start.spec.init_containers:
        if init.name in start.running and init.restart_policy != "Always":
            age = time_since(snapshot, start.running[init.name])
            read = _log(snapshot, pod, init.name, "Find out what the init container waits for")
            return Cause(f"its init container {init.name} has not finished{age}", read)
    names = [e.name for e in pod.containers if not e.ready and (e.name in start.running or e.crash)]
    if names:
        return _of_probes(snapshot, pod, start, names)
    if held := _held_by_a_sidecar(snapshot, pod, start):
        return held
    for gate in start.spec.readiness_gates:
        condition = pod.status.condition(gate.condition_type)
        if condition.status != "True":
            said = f"says {quoted(condition.message)}" if condition.message else "is not met"
            cure = "Find out why the controller that sets this condition has not done so"
            return Cause(
                f"its readiness gate {condition.type} {said}", look_at(snapshot, pod, cure)
            )
    return None


def _held_by_a_sidecar(snapshot: Snapshot, pod: PodHealth, start: PodStart) -> Cause | None:
    """It is no sure fault, since a Job's containers may each have work of their own."""
    statuses = pod.status.container_statuses
    done = [e.name for e in statuses if e.state.terminated and not (e.crash or e.restart_count)]
    running = [each.name for each in statuses if each.name in start.running]
    if not (done and running):
        return None
    cure = (
        f"If {running[0]} is a sidecar, make it an init container with restartPolicy Always, or "
        "keep it out of this pod. The pod ends only when all its containers have"
    )
    says = f"its container {some(done)} has finished, but {some(running)} still runs"
    return Cause(says, look_at(snapshot, pod, cure))


def _of_probes(
    snapshot: Snapshot, pod: PodHealth, start: PodStart, names: list[str]
) -> Cause | None:
    running = [name for name in names if name in start.running]
    # The first two kill the container. Any probe fails on one that has crashed by itself.
    was_killed = any(e.crash and e.crash.was_killed for e in pod.containers)
    kinds = ["liveness", "startup"] if was_killed else []
    kinds += ["readiness", "startup"] if running else []
    name = (running or names)[0]
    read = _log(snapshot, pod, name, probes.CURE)
    if failed := probes.failed_probe(snapshot, pod, kinds):
        return Cause(f"the container {name} fails its {failed}", read)
    probed = (
        e for e in start.spec.all_containers if (e.readiness_probe, e.startup_probe) != (None, None)
    )
    return next(
        (
            Cause(f"the container {e.name} runs, and has not passed its probe", read)
            for e in probed
            if e.name in running
        ),
        None,
    )


def look_at(snapshot: Snapshot, pod: PodHealth, summary: str) -> tuple[Advice]:
    return (Advice(summary, snapshot.options.kubectl("describe", pod.object)),)


def _log(snapshot: Snapshot, pod: PodHealth, container: str, summary: str) -> tuple[Advice]:
    return (Advice(summary, snapshot.options.kubectl("logs", pod.object, "-c", container)),)


def time_since(snapshot: Snapshot, since: datetime | None) -> str:
    return f" after {show_duration(snapshot.age(since))}" if since else ""
