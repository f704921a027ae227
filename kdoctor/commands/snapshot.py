"""Gather enough for later offline runs, whatever flags they are given."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from kdoctor.checks.manifests.validation.live_comparison import SAVED_FIELDS
from kdoctor.engine.examination import examine
from kdoctor.engine.gather import fetch
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import report_on
from kdoctor.files.snapshot_file import save_snapshot
from kdoctor.model.options import Change, Options
from kdoctor.model.queries import Answer, OpenApi
from kdoctor.model.refs import join_api_version, minor_of
from kdoctor.model.report import Report
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source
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
    exam = replace(exam, snapshot=_with_evidence_for_manifests(source, exam.snapshot))
    save_snapshot(exam.snapshot, file)
    return report_on(exam, [])


def _with_evidence_for_manifests(source: Source, snapshot: Snapshot) -> Snapshot:
    """What stands in for their dry runs. An aggregated API is left out, since it may hang."""
    types = [each for each in snapshot.discovery.resources if each.built_in or each.custom]
    api_versions = {join_api_version(each.group, v) for each in types for v in each.versions}
    schemas = [OpenApi(each) for each in sorted(api_versions)]
    snapshot = fetch(source, snapshot, [*schemas, *SAVED_FIELDS.values()])
    has_no_v3 = snapshot.answer(OpenApi("v1")) == Answer()
    return fetch(source, snapshot, [OpenApi()]) if has_no_v3 else snapshot
