"""Gather enough for later offline runs, whatever flags they are given."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from kdoctor.engine.examination import examine
from kdoctor.engine.gather import answered, fetch
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import report_on
from kdoctor.files.snapshot_file import save_snapshot
from kdoctor.model.options import Change, Options
from kdoctor.model.queries import Objects
from kdoctor.model.refs import minor_of
from kdoctor.model.report import Report
from kdoctor.model.source import Source
from kdoctor.resources.pod_health import PodHealth
from kdoctor.resources.pods import PODS
from kdoctor.resources.services import SERVICES
from kdoctor.resources.volumes import CLAIM_SETS, DISKS, SNAPSHOT_CONTENTS


def save(source: Source, registry: Registry, exclude: tuple[str, ...], file: Path) -> Report:
    """The report has no findings: it says what the snapshot covers."""
    snapshot = source.open(Options(exclude=exclude))
    # A target makes `upgrade` read its inputs, and a stuck deletion what grades its repair.
    target = minor_of(snapshot.cluster.version)
    options = Options(exclude=exclude, change=Change(target_minor=target), stuck_after=timedelta())
    snapshot = fetch(
        source,
        replace(snapshot, options=options),
        [PODS, SERVICES, DISKS, CLAIM_SETS, SNAPSHOT_CONTENTS],
    )
    exam = examine(source, snapshot, registry, ())
    for check in exam.checks.values():
        if check.reads_ahead:
            exam = replace(exam, snapshot=answered(source, exam.snapshot, check.reads_ahead)[0])
    # A run with other flags may have no label by which to read a workload's pods.
    lists = (each for each in exam.snapshot.queries if isinstance(each, Objects))
    whole = [replace(each, labels=None) for each in lists if each.shape is PodHealth]
    exam = replace(exam, snapshot=fetch(source, exam.snapshot, whole))
    save_snapshot(exam.snapshot, file)
    # Nobody asked about that target, so its answers are left out.
    answers = {each for question in exam.questions for each in question.untested}
    untested = tuple(each for each in exam.untested if each not in answers)
    return report_on(replace(exam, passed=(), untested=untested), [])
