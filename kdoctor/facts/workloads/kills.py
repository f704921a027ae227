"""Containers that were ended from outside, so that their last words are not the cause."""

import re

from kdoctor.facts.objects.remarks import events_about
from kdoctor.facts.workloads import probes
from kdoctor.facts.workloads.crashes import Crash
from kdoctor.model.cause import Cause
from kdoctor.model.findings import Advice
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.events import Event

_FOR_A_PROBE = re.compile(r"Container (\S+) failed (liveness|startup) probe")
_SIGKILL = 137


def killed_by_kubelet(snapshot: Snapshot, crash: Crash) -> Cause | None:
    """It is a fault if that ended this very run. The kubelet drops Events that come too often."""
    name, end = crash.container.name, crash.end

    def is_of_this_run(event: Event) -> bool:
        return bool(event.last_seen and end.started_at and event.last_seen >= end.started_at)

    def for_probe(probe: str, is_fault: bool) -> Cause:
        read = Advice(probes.CURE, crash.log.command(snapshot.options))
        return Cause(f"the container {name} fails its {probe}", (read,), is_fault=is_fault)

    events = events_about(snapshot, crash.pod.object)
    kills = [(event, found) for event in events if (found := _FOR_A_PROBE.match(event.message))]
    for event, found in kills:
        container, kind = found.groups()
        if container == name:
            probe = probes.failed_probe(snapshot, crash.pod, [kind]) or f"{kind} probe"
            return for_probe(probe, end.was_killed or is_of_this_run(event))
    for event in events:
        if event.reason == "FailedPostStartHook" and (end.was_killed or is_of_this_run(event)):
            cure = f"Correct that hook. Its output is in the kubelet's log on {crash.pod.node}"
            look = Advice(cure, snapshot.options.kubectl("describe", crash.pod.object))
            return Cause("a postStart hook of its pod fails", (look,), is_fault=True)
    # A failing probe names no container. If another was killed, it is that one's.
    if end.was_killed and not kills:
        failed = probes.failed_probe(snapshot, crash.pod, ["liveness", "startup"])
        return for_probe(failed, True) if failed else None
    return None


def killed_unannounced(snapshot: Snapshot, crash: Crash) -> Cause | None:
    """The runtime does not always say OOMKilled, as when only a child process was killed."""
    if crash.end.exit_code != _SIGKILL or crash.end.reason not in ("", "Error"):
        return None
    cure = "Find out what kills it. The usual causes are its memory limit and a liveness probe"
    look = Advice(cure, snapshot.options.kubectl("describe", crash.pod.object))
    return Cause(f"the container {crash.container.name} gets SIGKILL", (look,), is_fault=True)
