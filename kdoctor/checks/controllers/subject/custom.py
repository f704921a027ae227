"""Why a custom object is not ready: its parts, what it names, its operator, or its own words."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kdoctor.checks.controllers import operators
from kdoctor.checks.controllers.subject import relatives
from kdoctor.checks.controllers.subject.status import NOT_READY, State
from kdoctor.checks.controllers.subject.trouble import LOOK, Follow, Trouble, stating
from kdoctor.facts.controllers.verdict import Verdict, operator_of
from kdoctor.facts.objects.remarks import pauses_of, remarks_on, told
from kdoctor.facts.workloads.complaints import complaint_about
from kdoctor.facts.workloads.health import failure_of
from kdoctor.facts.workloads.missing_inputs import absence, absent_among
from kdoctor.model.cause import Cause, combined, logs_command
from kdoctor.model.findings import Advice
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.crds import CRDS
from kdoctor.resources.readiness import PURPOSE, Readiness, readiness
from kdoctor.resources.reported import Remark

_MOST_REMARKS = 2
_MOST_SUSPECTS = 3
_TELLS_OF_SUCCESS = re.compile(r"(?i)\bsucceeded\.?$")
_OF_READINESS = re.compile(r"(?i)\.status\.(conditions|phase|state|ready|health|status)")


class StatusPromise(Digest):
    """What one CRD says of its objects' status: `subresource`, and `column` if kubectl shows it."""

    answer_type = list[str]

    @property
    def key(self) -> str:
        return f"status-promise|{self.only}"

    def of(self, objects: list[Json]) -> list[str]:
        named = (each for each in objects if each["metadata"]["name"] == self.only)
        return [sign for crd in named for each in crd["spec"]["versions"] for sign in _signs(each)]


def _signs(version: dict[str, Any]) -> Iterator[str]:
    if "status" in (version.get("subresources") or ()):
        yield "subresource"
    columns = version.get("additionalPrinterColumns") or ()
    if any(_OF_READINESS.match(each.get("jsonPath", "")) for each in columns):
        yield "column"


def unstated(snapshot: Snapshot, entry: Entry, obj: Readiness, follow: Follow) -> State | None:
    """For an object whose status does not tell. Many types are only settings, and never get one."""
    ref = entry.ref
    if not obj.stated.has_status and _awaits_status(snapshot, entry):
        return State(NOT_READY, "it has no status, so no operator has looked at it", is_unseen=True)
    if any(_is_own_failure(each) for each in remarks_on(snapshot, ref)):
        return State("reports a failure")
    if not obj.stated.has_status and _complaint(snapshot, entry):
        return State("fails")
    if not obj.stated.has_status and _failing_operator(snapshot, entry):
        return State("may not be reconciled")
    part = follow(relatives.parts_of(snapshot, ref))
    return State(NOT_READY) if part and not part.is_idle else None


def _is_own_failure(remark: Remark) -> bool:
    return remark.failing and remark.source.startswith(("status", "annotation"))


def _complaint(snapshot: Snapshot, entry: Entry) -> Cause | None:
    return complaint_about(snapshot, _controllers(snapshot, entry), entry.ref, None)


def _controllers(snapshot: Snapshot, entry: Entry) -> list[ObjectRef]:
    """One that has lost its binding cannot be told by its rights, but by the role that is left."""
    verdict = operator_of(snapshot, entry)
    if verdict.workloads:
        return list(verdict.workloads)
    others = operators.by_group(snapshot).get(entry.resource.group, ())
    return list(dict.fromkeys((*verdict.suspects, *others)))


def _awaits_status(snapshot: Snapshot, entry: Entry) -> bool:
    promise = StatusPromise(CRDS.resource, None, PURPOSE, only=entry.resource.name)
    signs = snapshot.answer(promise).value or ()
    if "column" in signs:
        return True
    if not signs:
        return False
    others = snapshot.objects(readiness(entry.resource.name, entry.metadata.namespace))
    is_usual = any(each.stated.has_status for each in others)
    return is_usual or operator_of(snapshot, entry).state == "down"


def own_words(snapshot: Snapshot, ref: ObjectRef, state: State) -> list[Remark]:
    """Failures first, and among them the condition that says that it is not ready.

    After a rollback, that one tells only of the rollback's success. Then the fullest leads.
    """
    remarks = remarks_on(snapshot, ref)
    own = next((each for each in remarks if each.source == f"condition {state.condition}"), None)
    if own and _TELLS_OF_SUCCESS.search(own.text):
        others = (each for each in remarks if each != own and "Event" not in each.source)
        own = max(others, key=lambda each: (each.failing, len(each.text)), default=own)
    return sorted(remarks, key=lambda e: (not e.failing, "Event" in e.source, e != own))


def by_own_words(snapshot: Snapshot, ref: ObjectRef, state: State) -> Cause:
    remarks = own_words(snapshot, ref, state)[:_MOST_REMARKS]
    said = [*map(told, remarks)]
    first, *more = [state.detail, *said] if state.is_unseen or not said else said
    is_fault = not state.is_unseen and (ref.kind == "Node" or any(each.failing for each in remarks))
    cure = "Fix what it reports" if is_fault else LOOK
    return Cause(
        stating(ref, state.words, first),
        (Advice(cure, snapshot.options.kubectl("describe", ref)),),
        is_fault=is_fault,
        evidence=tuple(more),
    )


def custom_trouble(
    snapshot: Snapshot, entry: Entry, obj: Readiness, state: State, follow: Follow
) -> Trouble:
    ref = entry.ref
    own = by_own_words(snapshot, ref, state)

    def because(below: Trouble, *evidence: str) -> Trouble:
        return Trouble(ref, state.words, replace(own, evidence=evidence), below)

    def leading(cause: Cause) -> Trouble:
        says = stating(ref, state.words, cause.says)
        quoted = own.says.partition(": ")[2]
        evidence = (*cause.evidence, *filter(None, [quoted]), *own.evidence)
        return Trouble(ref, state.words, replace(cause, says=says, evidence=evidence))

    if pause := next(filter(None, pauses_of(snapshot, entry)), None):
        summary = "Find out why it was paused, and unpause it if that is safe"
        return leading(replace(pause, advice=(Advice(summary, pause.advice[0].command),)))
    verdict = operator_of(snapshot, entry)
    below = None if state.is_unseen else _relative(snapshot, ref, obj, state, follow)
    if below:
        return because(below, *(verdict.evidence[:1] if verdict.state in ("down", "gone") else ()))
    if verdict.state == "down" and (operator := follow(verdict.workloads[:1])):
        named = replace(operator.cause, says=f"its operator {operator.cause.says}")
        return because(replace(operator, cause=named))
    complaint = _complaint(snapshot, entry)
    is_terse = any(" " not in each.text for each in own_words(snapshot, ref, state)[:1])
    if complaint and (is_terse or not own.is_fault):
        return leading(complaint)
    if not own.is_fault and (operator := _failing_operator(snapshot, entry)):
        return because(operator)
    if verdict.state == "gone" and not own.is_fault:
        cure = Advice(f"Install the operator for {entry.resource.name}")
        return leading(
            Cause("it has no operator", (cure,), is_fault=True, evidence=verdict.evidence)
        )
    if complaint:
        own = replace(own, advice=complaint.advice)
    return Trouble(ref, state.words, _with_operator(snapshot, combined(own, complaint), verdict))


def _failing_operator(snapshot: Snapshot, entry: Entry) -> Trouble | None:
    """One that is Ready, but restarts or lacks a right. A suspect may have lost its binding."""
    is_known = bool(operator_of(snapshot, entry).workloads)
    for each in _controllers(snapshot, entry)[: 1 if is_known else _MOST_SUSPECTS]:
        failure = failure_of(snapshot, each, True)
        if failure and not failure.may_be_harmless and (is_known or failure.lack):
            says = f"its operator {each} {failure.cause.says}"
            return Trouble(each, "does not work", replace(failure.cause, says=says))
    return None


def _with_operator(snapshot: Snapshot, cause: Cause, verdict: Verdict) -> Cause:
    if not verdict.workloads:
        lead = "its operator is gone, so this will not change: " if verdict.state == "gone" else ""
        return replace(cause, evidence=(*cause.evidence, lead + verdict.evidence[0]))
    operator = verdict.workloads[0]
    read = Advice("Read its operator's log", logs_command(snapshot, operator))
    return replace(
        cause,
        evidence=(*cause.evidence, f"its operator {operator} is ready"),
        advice=cause.advice if cause.is_fault else (read,),
    )


def _relative(
    snapshot: Snapshot, ref: ObjectRef, obj: Readiness, state: State, follow: Follow
) -> Trouble | None:
    """What it merely names may be its output, so that counts only if its failure is about it."""
    failures = [each.text for each in own_words(snapshot, ref, state) if each.failing]
    named = relatives.named_by(snapshot, ref, obj.stated.mentions)
    blamed = [each for each in named if any(_is_about(text, each) for text in failures)]
    for each in absent_among(snapshot, blamed):
        if not _is_output(obj, each):
            maker = follow(relatives.makers_of(snapshot, each))
            return Trouble(each, "does not exist", absence(snapshot, each), maker)
    pods = relatives.selected_by(snapshot, ref, obj.stated.selector)
    parts = [*relatives.parts_of(snapshot, ref), *relatives.labelled_for(snapshot, ref)]
    parts += (relatives.workload_above(snapshot, each) for each in pods)
    if found := follow(blamed):
        return found
    found = follow(parts if failures else [*parts, *named])
    return None if found is None or found.is_idle else found


def _is_about(text: str, ref: ObjectRef) -> bool:
    """By its name; or by its kind, as in "the issuer is not ready", if that is a custom one."""
    has_name = re.search(rf"(?<![\w.-]){re.escape(ref.name)}(?![\w-])", text)
    return bool(has_name or ("." in ref.group and ref.kind.lower() in text.lower()))


def _is_output(obj: Readiness, ref: ObjectRef) -> bool:
    """A Certificate names the Secret that it is to make, and says that this is missing."""
    return any(
        e.name == ref.name and e.is_bare and e.field == "secret" for e in obj.stated.mentions
    )
