"""Failures that the objects of GitOps tools report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kdoctor.checks.controllers import operators
from kdoctor.facts.installations.health import Reporter, State, Trouble, Words
from kdoctor.facts.installations.tools import PARENTS, REPORTERS
from kdoctor.facts.workloads.complaints import complaint_about
from kdoctor.facts.workloads.logs import logs_of
from kdoctor.model.check import Code
from kdoctor.model.findings import Blocker, Finding, Fix
from kdoctor.model.grouping import by_first, reach
from kdoctor.model.logs.subjects import fingerprint
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of, derived, for_each, paired
from kdoctor.model.words import quoted, some

CODES = {
    "gitops-failing": Code(
        "An object of a GitOps tool, or its source, reports a failure, so what is in Git does not "
        "reach the cluster. An object that is suspended, still reconciling or only out of sync is "
        "not reported.",
        "Correct what its message names, in Git if that is where it comes from.",
    )
}
_PURPOSE = "failures that GitOps tools report"
_MOST_CONTROLLERS = 8  # Flux's all share one role
_FEW = 25  # so many are read by name


@dataclass(frozen=True)
class _Troubled:
    ref: ObjectRef
    reporter: Reporter
    state: State
    trouble: Trouble


def findings(snapshot: Snapshot) -> list[Finding]:
    subject = snapshot.options.inquiry.subject
    if subject and not any(subject.key[:2] == (each.group, each.kind) for each in REPORTERS):
        return []
    troubled = _troubled(snapshot)
    failing = {key for key, each in troubled.items() if _is_at_fault(snapshot, each)}
    waiters = by_first((ref.key, key) for key, e in troubled.items() for ref in e.trouble.waits_for)
    shown = reach(sorted(failing, key=str), lambda key: waiters.get(key, ()))
    at_work = (
        state.ref(reporter.group, reporter.kind)
        for key, (reporter, state) in _states(snapshot).items()
        if state.is_at_work and key not in troubled and not state.metadata.deletion_timestamp
    )
    retried = for_each(lambda each: _retried(snapshot, each), at_work)
    return [
        *for_each(lambda e: _finding(snapshot, troubled[e], shown), shown),
        *filter(None, retried),
    ]


def _retried(snapshot: Snapshot, ref: ObjectRef) -> Finding | None:
    """During each new attempt its status tells only of progress, but the log knows the last."""
    if snapshot.options.namespace not in (None, ref.namespace):
        return None
    controllers = operators.by_group(snapshot).get(ref.group, [])[:_MOST_CONTROLLERS]
    subject = fingerprint(ref.namespace, ref.name)
    failing = [
        each
        for each, own in paired(lambda e: logs_of(snapshot, e), controllers)
        for log in own
        for setback in (log.excerpt.setbacks if log.excerpt else ())
        if setback.subject == subject and setback.line.goes_on(snapshot.now)
    ]
    if not (cause := complaint_about(snapshot, failing, ref, None)):
        return None
    return Finding(
        code="gitops-failing",
        severity="warning",
        object=ref,
        message=f"{ref} is being tried again: {cause.says}.",
        details={"reason": "", "cause": cause.says},
        fix=cause.manual_fix(),
    )


def _query(snapshot: Snapshot, reporter: Reporter) -> Objects[State]:
    """What an object waits for often lies in another namespace."""
    query = Objects(reporter.resource, reporter.state, optional=_PURPOSE)
    return query if snapshot.has(query) else replace(query, namespace=snapshot.options.namespace)


@derived
def _states(snapshot: Snapshot) -> dict[Key, tuple[Reporter, State]]:
    def of_kind(reporter: Reporter) -> Iterator[tuple[Key, tuple[Reporter, State]]]:
        for each in snapshot.objects(_query(snapshot, reporter)):
            yield each.ref(reporter.group, reporter.kind).key, (reporter, each)

    return dict(all_of(of_kind(e) for e in REPORTERS if snapshot.discovery.named(e.resource)))


@derived
def _troubled(snapshot: Snapshot) -> dict[Key, _Troubled]:
    """A deletion that does not finish is the matter of the check `finalizers`."""
    return {
        key: _Troubled(state.ref(reporter.group, reporter.kind), reporter, state, trouble)
        for key, (reporter, state) in _states(snapshot).items()
        if not state.metadata.deletion_timestamp and (trouble := state.trouble(reporter.kind))
    }


def _is_at_fault(snapshot: Snapshot, it: _Troubled) -> bool:
    """As opposed to waiting for something that is on its way."""
    if _absent(snapshot, it) or _is_in_a_circle(snapshot, it):
        return True
    awaited = (_states(snapshot).get(ref.key) for ref in it.trouble.waits_for)
    return not (it.trouble.is_only_waiting or any(e and e[1].is_at_work for e in awaited))


def _absent(snapshot: Snapshot, it: _Troubled) -> list[ObjectRef]:
    read = {
        (each.group, each.kind)
        for each in REPORTERS
        if it.trouble.waits_for and snapshot.discovery.named(each.resource)
        if snapshot.has(Objects(each.resource, each.state, optional=_PURPOSE))
    }
    known = (ref for ref in it.trouble.waits_for if ref.key[:2] in read)
    return [ref for ref in known if ref.key not in _states(snapshot)]


def _is_in_a_circle(snapshot: Snapshot, it: _Troubled) -> bool:
    def awaited(key: Key) -> list[Key]:
        other = _troubled(snapshot).get(key)
        return [ref.key for ref in other.trouble.waits_for] if other else []

    return it.ref.key in reach(awaited(it.ref.key), awaited)


def _finding(snapshot: Snapshot, it: _Troubled, shown: dict[Key, None]) -> Finding:
    causes = [ref for ref in it.trouble.waits_for if ref.key in shown]
    if it.trouble.may_be_of_members:
        causes += (each for each in _members(snapshot, it) if each.key in shown)
    cure = CODES["gitops-failing"].cure.removesuffix(".")
    if absent := _absent(snapshot, it):
        says = f"waits for {some(absent)}, which does not exist"
    elif _is_in_a_circle(snapshot, it):
        says = f"waits for {some(causes)} and so, in a circle, for itself"
    elif causes:
        says = f"waits for {some(causes)}"
    else:
        words, reason = _words(snapshot, it), it.trouble.reason or "a failure"
        says = f"reports {reason}: {quoted(words)}" if words else f"reports {reason}"
        known = it.reporter.words.cures.items()
        cure = next((each for pattern, each in known if re.search(pattern, words)), cure)
    return Finding(
        code="gitops-failing",
        severity="warning",
        object=it.ref,
        message=f"{it.ref} {says}.",
        details={"reason": it.trouble.reason, "cause": says},
        blocked_by=tuple(Blocker(ref, "gitops-failing") for ref in causes),
        symptom=bool(causes) and not absent,
        fix=Fix.manual(cure, snapshot.options.kubectl("describe", it.ref)),
    )


def _members(snapshot: Snapshot, it: _Troubled) -> list[ObjectRef]:
    """The others in trouble that bear its marks."""
    marked = _by_mark(snapshot).get((it.reporter.resource, it.ref.name), ())
    return [ref for home, ref in marked if home in (None, it.ref.namespace) and ref != it.ref]


@derived
def _by_mark(snapshot: Snapshot) -> dict[tuple[str, str], list[tuple[str | None, ObjectRef]]]:
    """One that only waits, maybe for its parent, explains nothing."""
    return by_first(
        ((parent.resource, mark.name), (mark.namespace, each.ref))
        for each in _troubled(snapshot).values()
        if not each.trouble.is_only_waiting
        for parent in PARENTS
        if (mark := parent.named_by(each.state.metadata, snapshot.discovery.of(each.ref)))
    )


def _words(snapshot: Snapshot, it: _Troubled) -> str:
    name = it.ref.name if len(_troubled(snapshot)) <= _FEW else None
    query: Objects[Words] = Objects(
        it.reporter.resource, it.reporter.words, it.ref.namespace, name, optional=_PURPOSE
    )
    own = (each for each in snapshot.objects(query) if each.name == it.ref.name)
    return next((each.about(it.trouble) for each in own), "")
