"""Why the subject of `why` is not ready."""

from collections.abc import Iterable

from kdoctor.checks.controllers.subject.status import FAILED
from kdoctor.checks.controllers.subject.tracing import trouble_with
from kdoctor.checks.controllers.subject.trouble import Trouble
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Result, Severity
from kdoctor.model.queries import SWEEP
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.subject import subject_entry

NOT_READY = "not-ready"
CODES = {
    NOT_READY: Code(
        "The object that `why` was asked about is not ready, or has failed. The finding follows "
        "what it owns, selects or names, and its operator, down to the root cause. It is only "
        "info if the object was stopped on purpose, or if an Ingress shows no fault but its "
        "controller logs errors.",
        "Fix the root cause that the finding names, and ask again.",
    )
}


def with_readiness(snapshot: Snapshot, others: Iterable[Result]) -> list[Result]:
    """The check's other results, less what they would say again about the subject."""
    own = _readiness(snapshot)
    told = {each.object.key for each in own}
    return [*own, *(e for e in others if not (isinstance(e, Finding) and e.object.key in told))]


def _readiness(snapshot: Snapshot) -> list[Finding]:
    """Nothing is ready while it is deleted, and other checks say what holds that up."""
    subject = snapshot.options.inquiry.subject
    if subject is None or subject.uid is None or subject.is_crd or subject.is_api_service:
        return []
    snapshot.need(SWEEP)
    entry = subject_entry(snapshot)
    if entry and entry.metadata.deletion_timestamp:
        return []
    trouble = trouble_with(snapshot, subject)
    return [_finding(trouble)] if trouble else []


def _finding(trouble: Trouble) -> Finding:
    *above, root = chain = trouble.chain
    says = root.cause.says
    message = f"{trouble.ref} {trouble.state}, because {says}" if above else says
    links = [
        each.cause.says for each in above if each.cause.says != f"{trouble.ref} {trouble.state}"
    ]
    aside = (line for each in above for line in each.cause.evidence)
    return Finding(
        code=NOT_READY,
        severity=_severity(trouble),
        object=trouble.ref,
        message=f"{message}.",
        evidence=tuple(dict.fromkeys((*links, *root.cause.evidence, *aside))),
        details={"state": trouble.state, "cause": says, "chain": [str(each.ref) for each in chain]},
        advice=()
        if trouble.is_idle
        else next((e.cause.advice for e in chain[::-1] if e.cause.advice), ()),
    )


def _severity(trouble: Trouble) -> Severity:
    """A warning while it may only need time."""
    if trouble.is_idle or trouble.is_a_hint:
        return "info"
    is_fault = any(e.cause.is_fault or e.is_idle or e.state == FAILED for e in trouble.chain)
    return "error" if is_fault else "warning"
