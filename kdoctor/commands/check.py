"""Run the checks: once, or until the report is clean."""

import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kdoctor.checks import manifests
from kdoctor.commands.subjects import require_namespace
from kdoctor.engine.confinement import FallingBack, namespaces_of_change, without_needless_gaps
from kdoctor.engine.examination import examine
from kdoctor.engine.registry import Registry
from kdoctor.engine.reporting import report_on
from kdoctor.model.errors import UnreachableError
from kdoctor.model.findings import Unread
from kdoctor.model.manifest import Unrendered
from kdoctor.model.options import Options
from kdoctor.model.report import CLEAN, Gate, Report
from kdoctor.model.source import Source
from kdoctor.output.text import verdict

_PAUSE_SECONDS = 2.0


@dataclass(frozen=True)
class Job:
    """The arguments of `check` that are the same for every cluster."""

    registry: Registry
    names: Sequence[str]
    unrendered: Mapping[str, Sequence[Unrendered]]  # by flag
    gate: Gate
    wait_seconds: float


def check(source: Source, options: Options, job: Job, tell: Callable[[str], None]) -> Report:
    """The first report that passes the gate, or the last one when the wait is over."""
    deadline, told = time.monotonic() + job.wait_seconds, None
    while True:
        try:
            report = _with_unrendered(_report(source, options, job), job.unrendered, options)
            if job.gate.exit_code(report) == CLEAN or time.monotonic() >= deadline:
                return report
            news = verdict(report)
        except UnreachableError as error:
            if time.monotonic() >= deadline:
                raise
            news = str(error)
        if news != told:
            tell(f"{news} Waiting for that to change.")
            told = news
        time.sleep(max(0, min(_PAUSE_SECONDS, deadline - time.monotonic())))


def _report(source: Source, options: Options, job: Job) -> Report:
    snapshot = source.open(options)
    homes = namespaces_of_change(snapshot) if set(job.names) == {manifests.CHECK.name} else ()
    exam = examine(
        FallingBack(source, homes) if homes else source, snapshot, job.registry, job.names
    )
    if not job.wait_seconds:  # the wait may be for the namespace to go
        require_namespace(exam)
    report = report_on(exam, exam.own(job.names))
    if homes:
        return without_needless_gaps(report, exam.snapshot, homes)
    is_refused = any(gap.reason == "forbidden" for gap in report.unread)
    if is_refused and not job.names and namespaces_of_change(snapshot):
        hint = "`kdoctor check manifests` reads only what -f needs."
        return replace(report, notes=(*report.notes, hint))
    return report


def _with_unrendered(
    report: Report, folders: Mapping[str, Sequence[Unrendered]], options: Options
) -> Report:
    """A folder that was not rendered was not read, whichever check looked at the rest."""
    minor, home = options.change.target_minor, options.change.home
    target = ["--target-version", f"1.{minor}"] if minor else []
    target += ["--offline"] * options.change.offline
    for flag, each in ((key, folder) for key, those in folders.items() for folder in those):
        new = ["-f", "NEW"] * (flag == "--replaces")
        again = options.command("kdoctor", "check", *new, flag, "-", *target, namespace=home)
        command = f"{shlex.join(each.command)} | {again}"
        gap = Unread(str(each.folder), "unrendered", f"{each.why}, so run: {command}")
        report = replace(
            report, unread=(*report.unread, gap), next_command=report.next_command or command
        )
    return report
