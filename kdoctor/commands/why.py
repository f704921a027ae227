"""What blocks one object's deletion, or would block it."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from kdoctor.commands.subjects import locate
from kdoctor.engine.commands import first_command
from kdoctor.engine.examination import Examination, examine
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import report_on
from kdoctor.model.findings import LinkedFinding
from kdoctor.model.operations import Write
from kdoctor.model.options import Inquiry, Options
from kdoctor.model.queries import DryRun
from kdoctor.model.refs import ObjectRef, crd_ref
from kdoctor.model.report import Report
from kdoctor.model.shapes import Entry
from kdoctor.model.source import Source
from kdoctor.operations import DeleteObject
from kdoctor.resources.crds import CONVERSION
from kdoctor.resources.sweep import by_uid


def why(
    source: Source, registry: Registry, options: Options, argument: str
) -> tuple[ObjectRef, Report]:
    snapshot = source.open(options)
    subject = locate(source, snapshot, argument, options.namespace or snapshot.default_namespace)
    within = subject.name if subject.is_namespace else subject.namespace
    options = structs.replace(
        options, namespace=within, inquiry=Inquiry(subject=subject, try_repairs=True)
    )
    names = [name for name, check in registry.checks.items() if check.shown_by_why]
    exam = examine(source, replace(snapshot, options=options), registry, names)
    report = report_on(
        exam, [each for each in exam.findings.values() if _is_about(exam, subject, each)]
    )
    entry = _entry(exam, subject)
    if not (entry and entry.metadata.deletion_timestamp):  # so `fix --only` has nothing to go by
        report = replace(report, next_command=first_command(report.findings) or report.next_command)
    else:
        awaited = (_awaited(subject, each) for each in report.findings if not each.caused_by)
        report = replace(report, waits_for=tuple(dict.fromkeys(awaited)))
    named_a_cause = any(not each.symptom and each.severity != "info" for each in report.findings)
    if named_a_cause or report.ignored or subject.uid is None:
        return subject, report
    ruled_out = "; ".join(_ruled_out(exam, subject, report))
    caveat = "" if report.complete else ", as far as the cluster could be read"
    return subject, replace(report, notes=(*report.notes, f"Ruled out{caveat}: {ruled_out}."))


def _awaited(subject: ObjectRef, finding: LinkedFinding) -> str:
    """Completes "The deletion waits for ..."."""
    if finalizer := finding.details.get("finalizer"):
        where = "" if finding.object.key == subject.key else f" from {finding.object}"
        return f"the removal of the finalizer {finalizer}{where}"
    if node := finding.details.get("node"):
        return f"{finding.object} to stop on the node {node}"
    return f"Kubernetes to empty {finding.object}" if finding.symptom else str(finding.object)


def _entry(exam: Examination, subject: ObjectRef) -> Entry | None:
    return by_uid(exam.snapshot).get(subject.uid) if exam.snapshot.swept else None


def _is_about(exam: Examination, subject: ObjectRef, finding: LinkedFinding) -> bool:
    if finding.part == CONVERSION and subject.uid is None:  # which is why it could not be read
        resource = exam.snapshot.discovery.of(subject)
        return resource is not None and finding.object.key == crd_ref(resource.name).key
    check = exam.checks[finding.check]
    is_on_it = finding.object.key == subject.key or check.follows_subject
    return is_on_it and finding.code in check.shown_by_why


def _ruled_out(exam: Examination, subject: ObjectRef, report: Report) -> Iterator[str]:
    snapshot = exam.snapshot
    entry = _entry(exam, subject)
    if "finalizers" in exam.checks and entry:
        verdicts = {
            each.details["controller"] for each in report.findings if each.check == "finalizers"
        }
        if verdicts <= {"running"}:
            yield "finalizers whose controller is missing" if verdicts else "finalizers"
    untried = any(each.object.kind.endswith("WebhookConfiguration") for each in report.untested)
    probes = (snapshot.trial(each) for each in snapshot.dry_runs if isinstance(each.change, Write))
    untried |= any(each.outcome in ("forbidden", "untested") for each in probes)
    if "webhooks" in exam.checks and not untried:
        yield "webhooks that do not answer"
    deletion = DryRun(DeleteObject(entry.ref)) if entry else None
    if deletion and snapshot.asked(deletion) and snapshot.trial(deletion).outcome == "accepted":
        yield "a refusal of the delete request"
    if subject.is_namespace and "apiservices" in exam.checks:
        yield "failing aggregated APIs"
    if subject.kind in ("Namespace", "Pod") and "pods" in exam.checks:
        yield "pods on lost nodes"
