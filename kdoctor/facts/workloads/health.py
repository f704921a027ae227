"""Why a workload does not work, and the first thing to do about it."""

import re
from dataclasses import replace
from typing import Literal, NamedTuple

from kdoctor.facts.workloads.complaints import latest_errors, standing_lack
from kdoctor.facts.workloads.crashes import (
    Crash,
    LastWords,
    crashes_of,
    last_words,
    restarts_repeatedly,
)
from kdoctor.facts.workloads.kills import killed_by_kubelet, killed_unannounced
from kdoctor.facts.workloads.lacks import Lack
from kdoctor.facts.workloads.logs import live_pods, said
from kdoctor.facts.workloads.missing_inputs import absence, is_absent
from kdoctor.facts.workloads.rollouts import way_back
from kdoctor.facts.workloads.starting import Obstacle, besides, obstacles, why_not_started
from kdoctor.facts.workloads.workloads import SCALED_TO_ZERO, pod_sets
from kdoctor.model.cause import Cause, combined, logs_command
from kdoctor.model.findings import Advice
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot, derived

CRASHES = "crashes"  # the `part` of a finding about a workload that does not work
_NOT_LOGGED_IN = re.compile(r"Unauthorized|provide credentials")


class Failure(NamedTuple):
    """Of a workload whose containers have started."""

    shows_as: Literal["crashes", "restarts", "errors"]
    cause: Cause  # it completes "Deployment ops/operator ..."
    lack: Lack | None = None
    is_explained: bool = True  # by its log or its termination message

    @property
    def may_be_harmless(self) -> bool:
        """It runs on, and nothing shows that what it lacks hurts it."""
        return self.shows_as == "errors" and bool(self.lack and self.lack.may_do_without)


@derived
def failure_of(snapshot: Snapshot, ref: ObjectRef, with_logs: bool) -> Failure | None:
    for crash in list(crashes_of(snapshot, ref))[:1]:
        words = last_words(snapshot, ref, crash, with_logs)
        is_down = not crash.container.ready
        is_a_pattern = words.recur or crash.is_a_pattern(snapshot)
        is_news = is_a_pattern if is_down else restarts_repeatedly(crash)
        if words.lack or (is_news and (is_down or not words.is_overcome)):
            shows_as: Literal["crashes", "restarts"] = "crashes" if is_down else "restarts"
            is_explained = bool(words.lines or words.was_read or crash.is_out_of_memory)
            return Failure(
                shows_as, _crashing(snapshot, ref, crash, words), words.lack, is_explained
            )
    lack = standing_lack(snapshot, ref) if with_logs else None
    return Failure("errors", lack.cause, lack) if lack else None


def _crashing(snapshot: Snapshot, ref: ObjectRef, crash: Crash, words: LastWords) -> Cause:
    verb = "keeps restarting" if crash.container.ready else "crashes"
    if lack := words.lack:
        says = f"{verb}, since it {lack.cause.says}"
        return replace(lack.cause, says=says, evidence=(str(crash), *lack.cause.evidence))
    account = ObjectRef("", "ServiceAccount", ref.namespace, crash.pod.account)
    if _NOT_LOGGED_IN.search(words.quote) and is_absent(snapshot, account):
        gone = absence(snapshot, account, str(crash), f"it logged {words.quote}")
        cure = Advice(f"Apply {account} again, and then replace the pod, whose token stays void")
        return replace(gone, says=f"{verb}, since its {gone.says}", advice=(cure,))
    advice = Advice(f"Fix the crash of {ref}", crash.log.command(snapshot.options))
    says = f"{verb} with {words.quote or crash.ending}"
    evidence = (str(crash), *words.rest)
    if crash.is_out_of_memory:
        summary = f"Raise the memory limit of its container {crash.container.name}"
        advice = Advice(summary, snapshot.options.kubectl("describe", crash.pod.object))
    elif words.is_overcome:
        restart = snapshot.options.kubectl("delete", crash.pod.object)
        summary = "What it lacked is there by now. Wait for its next restart, or replace the pod"
        advice = Advice(summary, restart if ref.kind != "Pod" and ref.kind != "Job" else None)
    elif killed := _killed(snapshot, crash, words):
        if killed.is_fault:
            says, advice = f"{verb}: {killed.says}", killed.advice[0]
            evidence = (str(crash), *(f"it logged {said(each)}" for each in words.lines))
        else:
            evidence += (f"it was killed before, since {killed.says}",)
    cures = (advice, *filter(None, [way_back(snapshot, ref)]))
    return Cause(says, cures, is_fault=True, evidence=evidence)


def _killed(snapshot: Snapshot, crash: Crash, words: LastWords) -> Cause | None:
    """A kill that nobody owns up to says less than an error that it kept meeting."""
    is_telling = any(each.blame or each.persists for each in words.lines)
    unannounced = None if is_telling else killed_unannounced(snapshot, crash)
    return killed_by_kubelet(snapshot, crash) or unannounced


def other_trouble(
    snapshot: Snapshot, ref: ObjectRef, failure: Failure, is_ready: bool
) -> list[Obstacle]:
    """What the failure does not explain. One that a ready replica lives with explains nothing."""
    lasting = (e for e in obstacles(snapshot, ref) if e.has_lasted and not e.is_of_a_crash)
    if is_ready and failure.may_be_harmless:
        return list(lasting)
    return [each for each in lasting if each.cause.is_fault and not each.is_of_a_node]


@derived
def why_down(snapshot: Snapshot, ref: ObjectRef) -> Cause:
    """For a workload or a pod that is known to fail. What it says begins with its name."""

    def look(summary: str, command: str) -> Cause:
        return Cause(advice=(Advice(summary, command),))

    def named(cause: Cause | None) -> Cause | None:
        return cause and replace(cause, says=f"{ref} {cause.says}")

    kubectl = snapshot.options.kubectl
    sets = pod_sets(snapshot, ref.namespace, "why pods are not ready")
    own = next((each for each in sets if each.ref.key == ref.key), None)
    if own and own.state == SCALED_TO_ZERO:
        first = f"Start {ref}, unless it was stopped on purpose"
        return look(first, kubectl("scale", ref, "--replicas=1"))
    start = why_not_started(snapshot, ref)
    if failure := failure_of(snapshot, ref, True):
        cause = named(failure.cause) or Cause()
        others = other_trouble(snapshot, ref, failure, bool(own and own.ready))
        if others and failure.may_be_harmless:
            lead = besides(others[0].cause, others[1:])
            return replace(lead, evidence=(*lead.evidence, f"besides, it {failure.cause.says}"))
        return besides(cause, others)
    if start and obstacles(snapshot, ref)[0].cause.is_fault:
        return start
    if (errors := latest_errors(snapshot, ref)) or start:
        return combined(named(errors), start)
    if own and own.ready:
        behind = f"Find out why the Service does not reach {ref}, which is ready"
        return look(behind, kubectl("describe", ref))
    if live_pods(snapshot, ref):
        return look(f"Find out why {ref} is not ready", logs_command(snapshot, ref))
    return look(f"Find out why {ref} is not running", kubectl("describe", ref))
