"""Why one object is not ready, and what blocks its deletion or would block it."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from kdoctor.commands.subjects import locate
from kdoctor.engine.commands import first_command
from kdoctor.engine.examination import Examination, examine
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import report_on
from kdoctor.model.check import says_what_is_wrong
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.options import Inquiry, Options
from kdoctor.model.refs import ObjectRef, crd_ref
from kdoctor.model.report import Report
from kdoctor.model.source import Source
from kdoctor.resources.crds import CONVERSION
from kdoctor.resources.subject import subject_entry


def why(
    source: Source, registry: Registry, options: Options, argument: str
) -> tuple[ObjectRef, Report]:
    snapshot = source.open(options)
    subject = locate(source, snapshot, argument, options.namespace or snapshot.default_namespace)
    within = subject.name if subject.is_namespace else subject.namespace
    options = structs.replace(
        options, namespace=within, inquiry=Inquiry(subject=subject, try_repairs=True)
    )
    names = [
        name
        for name, check in registry.checks.items()
        if check.shown_by_why or (check.explains and check.explains(subject))
    ]
    exam = examine(source, replace(snapshot, options=options), registry, names)
    every = exam.findings.values()
    faults = [each for each in every if says_what_is_wrong(exam.checks.values(), subject, each)]
    report = report_on(exam, [*faults, *(each for each in every if _is_about(exam, subject, each))])
    ids = {each.id for each in faults}
    first = [structs.replace(e, comes_first=True) for e in report.findings if e.id in ids]
    of_deletion = [each for each in report.findings if each.id not in ids]
    report = replace(report, findings=(*first, *of_deletion))
    entry = subject_entry(exam.snapshot)
    if not (entry and entry.metadata.deletion_timestamp):  # so `fix --only` has nothing to go by
        report = replace(report, next_command=first_command(report.findings) or report.next_command)
    else:
        awaited = (_awaited(subject, each) for each in of_deletion if not each.caused_by)
        report = replace(report, waits_for=tuple(dict.fromkeys(awaited)))
    named_a_cause = any(not each.symptom and each.severity != "info" for each in report.findings)
    if named_a_cause or report.ignored or subject.uid is None:
        return subject, report
    ruled_out = "; ".join(_ruled_out(exam, report))
    caveat = "" if report.complete else ", as far as the cluster could be read"
    return subject, replace(report, notes=(*report.notes, f"Ruled out{caveat}: {ruled_out}."))


def _awaited(subject: ObjectRef, finding: LinkedFinding) -> str:
    """Completes "The deletion waits for ..."."""
    if finalizer := finding.details.get("finalizer"):
        where = "" if finding.object.key == subject.key else f" from {finding.object}"
        return f"the removal of the finalizer {finalizer}{where}"
    if end := finding.details.get("graceEnds"):
        pod = "its containers" if finding.object.key == subject.key else finding.object
        when = f"{end[:10]} {end[11:16]} UTC"
        return f"{pod} to stop, or for the grace period to end at {when}"
    if node := finding.details.get("node"):
        return f"{finding.object} to stop on the node {node}"
    return f"Kubernetes to empty {finding.object}" if finding.symptom else str(finding.object)


def _is_about(exam: Examination, subject: ObjectRef, finding: LinkedFinding) -> bool:
    if finding.part == CONVERSION and subject.uid is None:  # which is why it could not be read
        resource = exam.snapshot.discovery.of(subject)
        return resource is not None and finding.object.key == crd_ref(resource.name).key
    check = exam.checks[finding.check]
    is_on_it = finding.object.key == subject.key or check.follows_subject
    return is_on_it and finding.code in check.shown_by_why


def _ruled_out(exam: Examination, report: Report) -> Iterator[str]:
    for name, check in exam.checks.items():
        if check.rules_out:
            own = (each for each in report.findings if each.check == name)
            yield from check.rules_out(exam.snapshot, [*own, *report.untested])
