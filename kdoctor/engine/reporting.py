"""Turn an examination into a report that owns up to its gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from kdoctor.engine.commands import next_command, with_command
from kdoctor.engine.examination import Examination
from kdoctor.engine.ignores import baseline_notes, is_expired
from kdoctor.engine.link import symptoms_by_cause
from kdoctor.facts.admission.refusals import unanswered
from kdoctor.model.findings import Advice, LinkedFinding, Question, Unread, Untested
from kdoctor.model.grouping import grouped
from kdoctor.model.operations import Submission
from kdoctor.model.options import Change
from kdoctor.model.queries import UNANSWERED, DryRun, Log, is_optional
from kdoctor.model.refs import Key, split_api_version
from kdoctor.model.report import Report
from kdoctor.model.rules import InBaseline
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some
from kdoctor.resources.namespaces import NAMESPACES, is_missing

_NO_RIGHT = "{objects}. A dry run needs the same rights as the real change, and you lack them."


def report_on(exam: Examination, asked_for: Sequence[LinkedFinding]) -> Report:
    """The given findings and their causes."""
    snapshot, options = exam.snapshot, exam.snapshot.options
    change = options.change
    shown = [with_command(options, finding) for finding in exam.with_causes(asked_for)]
    findings = tuple(finding for finding in shown if finding.id not in exam.ignored)
    old = [each for each in shown if isinstance(exam.ignored.get(each.id), InBaseline)]
    return Report(
        cluster=snapshot.cluster,
        seen_at=None if options.change.offline else snapshot.now,
        findings=findings,
        ignored=tuple((each, exam.ignored[each.id]) for each in shown if each.id in exam.ignored),
        unread=(*(each for each in unread_in(snapshot) if _counts(snapshot, each)), *exam.gaps),
        untested=(*_untried(snapshot), *exam.untested, *_lacking_evidence(snapshot)),
        checks=tuple(exam.checks.values()),
        skipped=options.skip,
        excluded=options.exclude,
        examined=(*_swept(snapshot), *exam.examined),
        passed=exam.passed,
        target_minor=change.target_minor,
        questions=tuple(_with_gaps(snapshot, each) for each in exam.questions),
        notes=(*_notes(exam, shown), *baseline_notes(snapshot, findings)),
        old_causes=tuple(_old_causes(findings, old)),
        is_of_a_change=bool(change.files or change.manifests or change.uninstall),
        caveat=_skipped_target(exam) or _caveat(snapshot),
        next_command=next_command(options, findings),
    )


def _with_gaps(snapshot: Snapshot, question: Question) -> Question:
    lacked = [each for each in snapshot.queries if each.key in question.lacked]
    own = replace(snapshot, queries=lacked, swept=())
    reads = (each for each in lacked if not isinstance(each, DryRun))
    excluded = dict.fromkeys(e.resource for e in reads if own.answer(e).reason == "excluded")
    left_out = [Untested(None, "excluded", f"{each}, which you excluded.") for each in excluded]
    untested = (*question.untested, *_untried(own), *_lacking_evidence(own), *left_out)
    return structs.replace(question, unread=(*question.unread, *unread_in(own)), untested=untested)


def _old_causes(new: Sequence[LinkedFinding], old: Sequence[LinkedFinding]) -> Iterator[Advice]:
    """A new symptom cannot be fixed without its cause, which the baseline hides."""
    symptoms = symptoms_by_cause(new)
    for cause in (each for each in old if each.id in symptoms):
        objects = some(dict.fromkeys(each.object for each in symptoms[cause.id]))
        command = cause.fix.command if cause.fix else None
        said = f"The cause for {objects} is in the baseline: {cause.message}"
        yield Advice(f"{said} To fix it:" if command else said, command)


def unread_in(snapshot: Snapshot) -> list[Unread]:
    """One entry a type. A group whose discovery fails hides types that we cannot even name."""
    unread = {}
    for api_version, why in snapshot.discovery.failed.items() if snapshot.swept else ():
        resource = f"*.{split_api_version(api_version)[0]}"
        if not snapshot.excludes(resource):
            unread[resource] = Unread(resource, "discovery", f"{api_version}: {why}")
    for query in snapshot.queries:
        answer = snapshot.answer(query)
        if is_optional(query):
            continue
        if answer.reason and answer.reason != "excluded" and not isinstance(query, DryRun):
            unread.setdefault(query.resource, Unread(query.resource, answer.reason, answer.message))
        elif answer.reason == UNANSWERED and isinstance(query, DryRun):
            gap = unanswered(snapshot, query)
            unread.setdefault(gap.resource, gap)
    return [unread[resource] for resource in sorted(unread)]


def _counts(snapshot: Snapshot, gap: Unread) -> bool:
    """--offline leaves the cluster out on purpose."""
    return not (snapshot.options.change.offline and gap.reason == "offline")


def _swept(snapshot: Snapshot) -> Iterator[str]:
    if snapshot.swept:
        yield f"{count(len(snapshot.entries), 'object')} of {count(len(snapshot.swept), 'type')}"


def _untried(snapshot: Snapshot) -> Iterator[Untested]:
    for query in snapshot.dry_runs:
        if (trial := snapshot.trial(query)).outcome in ("forbidden", "untested"):
            reason = snapshot.answer(query).reason or trial.outcome
            summary = _NO_RIGHT if reason == "forbidden" else ""
            yield Untested(query.change.target, reason, trial.message, summary)


def _skipped_target(exam: Examination) -> str:
    minor = exam.snapshot.options.change.target_minor
    asked = Change(target_minor=minor)
    is_judged = any(e.implied_by and e.implied_by(asked, ()) for e in exam.checks.values())
    if minor and exam.snapshot.options.skip and not is_judged:
        return f"the upgrade to 1.{minor} was not judged, since its check is skipped"
    return ""


def _caveat(snapshot: Snapshot) -> str:
    change = snapshot.options.change
    untested = (
        "admission is" if change.rehearse else "admission and the server's full validation are"
    )
    if change.offline and change.manifests:
        return f"no cluster was asked, so {untested} untested"
    answered: dict[Key, bool] = {}
    for query in snapshot.dry_runs:
        if isinstance(query.change, Submission):
            key, outcome = query.change.target.key, snapshot.trial(query).outcome
            answered[key] = answered.get(key, False) or outcome in ("accepted", "refused")
    number = list(answered.values()).count(False)
    return f"{count(number, 'manifest')} got no dry run, so {untested} untested" if number else ""


def _notes(exam: Examination, shown: Sequence[LinkedFinding]) -> Iterator[str]:
    snapshot, namespace = exam.snapshot, exam.snapshot.options.namespace
    if snapshot.asked(NAMESPACES) and is_missing(snapshot, namespace):
        yield f"The namespace {namespace} does not exist."
    if namespace and not snapshot.options.inquiry.subject:
        inside = {finding.id for finding in (*shown, *exam.own(()))}
        outside = [
            f for f in exam.findings.values() if f.id not in inside and f.severity == "error"
        ]
        if outside:
            yield f"Left out by -n {namespace}: {count(len(outside), 'error')} outside it."
    for rule in snapshot.options.ignore:
        if is_expired(snapshot, rule):
            yield f"An ignore rule ended on {rule.until}: {rule.reason}"


def _lacking_evidence(snapshot: Snapshot) -> Iterator[Untested]:
    if snapshot.options.change.offline:
        also = "" if snapshot.options.change.rehearse else "the server's validation, and "
        yield Untested(None, "offline", f"{also}anything that needs a cluster (--offline).")
        return
    lacking = (each for each in snapshot.queries if is_optional(each) and not snapshot.has(each))
    for purpose, queries in grouped(lacking, is_optional).items():
        query, first = queries[0], snapshot.answer(queries[0])
        reason, why, command = first.reason or "", first.message or first.reason, ""
        if isinstance(query, Log) and reason not in ("excluded", "offline"):
            command = query.command(snapshot.options)
            why = f"{why}; see `{command}`"
        message = f"{purpose} ({why})."
        yield Untested(None, reason, message, minor=reason == "offline", command=command)
