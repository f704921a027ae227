"""Containers that crash or keep restarting, and their last words."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from kdoctor.facts.workloads.complaints import Said, is_overcome, lack_in
from kdoctor.facts.workloads.lacks import Lack
from kdoctor.facts.workloads.logs import ContainerLog, hidden_in, live_pods, logs_of, said
from kdoctor.model.logs.excerpt import MOST_LINES, LogLine, excerpt_of
from kdoctor.model.logs.records import records_of
from kdoctor.model.queries import Log
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, quoted
from kdoctor.resources.pod_health import ContainerStatus, Detail, PodHealth

_TIMED_OUT = re.compile(r"(?i)timed? ?out|deadline exceeded")
_REPEATED = 3
_START = timedelta(seconds=30)
_LONGEST_RUN = timedelta(hours=1)
_SHORTEST_RECOVERY = timedelta(minutes=5)


class Crash(NamedTuple):
    pod: PodHealth
    container: ContainerStatus
    end: Detail

    @property
    def ending(self) -> str:
        is_telling = self.end.reason not in ("", "Error", "Completed")
        return self.end.reason if is_telling else f"exit code {self.end.exit_code}"

    @property
    def is_out_of_memory(self) -> bool:
        return self.end.reason == "OOMKilled"

    def is_a_pattern(self, snapshot: Snapshot) -> bool:
        """One that has ended once has no fault, unless it gave up and does not get ready again."""
        running = self.container.state.running
        if not running or self.container.restart_count > 1:
            return True
        return (
            not self.end.was_killed and snapshot.age(running.started_at or snapshot.now) >= _START
        )

    @property
    def log(self) -> Log:
        is_over = not self.container.state.terminated and self.container.last_state.terminated
        return Log(self.pod.object, self.container.name, bool(is_over), None, True, self.pod.node)

    def __str__(self) -> str:
        restarts = self.container.restart_count
        ended = (
            f"the container {self.container.name} of Pod {self.pod.name} ended with {self.ending}"
        )
        return f"{ended}, and has had {count(restarts, 'restart')}" if restarts else ended


class LastWords(NamedTuple):
    lack: Lack | None = None
    lines: tuple[LogLine, ...] = ()  # the last first
    was_read: bool = False  # its log
    is_overcome: bool = False  # it lacked something that is there by now
    recur: bool = False  # since its restart, it has met with such an error again

    @property
    def rest(self) -> list[str]:
        """What `quote` leaves out."""
        last = [f"at last, it logged {said(each)}" for each in self.lines[:1]]
        earlier = [f"before that, it logged {said(each)}" for each in self.lines[1:]]
        told = zip(self.lines, (*last, *earlier), strict=True)
        return [words for line, words in told if quoted(line.text) not in self.quote]

    @property
    def quote(self) -> str:
        if not self.lines:
            return ""
        last, *earlier = self.lines
        # A timeout does not say what was waited for.
        tried = [each for each in earlier if each.blame == "connection" and each.count > 1]
        if tried and last.blame != "connection" and _TIMED_OUT.search(last.text):
            return f"a timeout, after it logged {said(tried[0])}"
        return quoted(last.text) + hidden_in(last)


def crashes_of(snapshot: Snapshot, ref: ObjectRef) -> Iterator[Crash]:
    """Of containers that are down now, and then of those that are ready between two crashes."""
    statuses = [(pod, each) for pod in live_pods(snapshot, ref) for each in pod.containers]
    yield from (Crash(pod, each, each.crash) for pod, each in statuses if each.crash)
    for pod, each in statuses:
        if (end := each.last_state.terminated) and each.ready and _may_recur(snapshot, each, end):
            yield Crash(pod, each, end)


def _may_recur(snapshot: Snapshot, container: ContainerStatus, end: Detail) -> bool:
    """It has recovered once it has run for clearly longer than it did before."""
    ended = end.finished_at or snapshot.now
    last_run = ended - (end.started_at or ended - _SHORTEST_RECOVERY)
    started = (container.state.running and container.state.running.started_at) or ended
    is_young = snapshot.age(started) < max(2 * last_run, _SHORTEST_RECOVERY)
    return bool(container.restart_count) and last_run < _LONGEST_RUN and is_young


def restarts_repeatedly(crash: Crash) -> bool:
    return crash.container.restart_count >= _REPEATED


def last_words(snapshot: Snapshot, ref: ObjectRef, crash: Crash, with_logs: bool) -> LastWords:
    """From its log, or else from its termination message."""
    logs = logs_of(snapshot, ref) if with_logs else []
    its_own = [e for e in logs if (e.query.pod, e.status) == (crash.pod.object, crash.container)]
    its_own.sort(key=lambda each: each.query.key != crash.log.key)
    message = excerpt_of(records_of(crash.end.message), has_ended=True)
    ended = [each for each in its_own if each.query.has_ended and each.errors][:1]
    sources = ended or [ContainerLog(crash.log, crash.container, message)]
    lines = sorted(sources[0].errors, key=lambda each: not each.is_fatal)
    was_read = any(each.excerpt for each in its_own)
    if crash.is_out_of_memory:
        return LastWords(was_read=was_read)
    fatal: list[Said] = [(sources[0], line) for line in lines[:1] if line.is_fatal]
    lack = lack_in(snapshot, ref, fatal)
    blamed = [(sources[0], line) for line in lines[:1]]
    # What it kept failing at comes next, unless it died of something else.
    if not lack and (crash.end.was_killed or not fatal or lines[0].persists):
        others = (*sources, *its_own, *logs)
        tried = [(log, e) for log in others for e in (*log.claiming, *log.errors) if e.persists]
        lack = lack_in(snapshot, ref, tried) or lack_in(snapshot, ref, blamed)
        blamed += tried
    is_over = not lack and any(is_overcome(snapshot, ref, line) for _, line in blamed)
    since = (line for log in its_own if not log.query.has_ended for line in log.errors)
    recur = any(e.blame and e.count > 1 and e.blame in (o.blame for o in lines) for e in since)
    return LastWords(lack, tuple(lines[:MOST_LINES]), was_read, is_over, recur)
