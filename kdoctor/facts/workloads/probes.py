"""Probes that fail, by the kubelet's Events."""

import re
from collections.abc import Iterable

from kdoctor.facts.objects.remarks import remarks_on
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import quoted
from kdoctor.resources.pod_health import PodHealth

CURE = "Find out why the container fails its probe, or correct the probe"
_FAILED = re.compile(r"(?s)(Liveness|Readiness|Startup) probe (?:failed|errored)[^:]*:? ?(.*)")


def failed_probe(snapshot: Snapshot, pod: PodHealth, kinds: Iterable[str]) -> str | None:
    """The first of these that fails, as `liveness probe: "..."`. No container is named in it."""
    found = (_FAILED.match(each.text) for each in remarks_on(snapshot, pod.object))
    answers = {each[1].lower(): each[2] for each in reversed([*filter(None, found)])}
    for kind in kinds:
        if kind in answers:
            return f"{kind} probe" + (f": {quoted(answers[kind])}" if answers[kind].strip() else "")
    return None
